// Draws the charts, and follows a background update. Every page and form also works without it.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Vega's own tooltip adds styles to the page, which the content security policy forbids.
function showTip(_handler, event, _item, text) {
  const tip = document.querySelector(".tip");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${event.clientY + 16}px`;
}

function addZoom(plot, view) {
  const whole = view.scale("x").domain().map(Number);
  const show = (range) => view.signal("zoom_x", range).runAsync();
  const scaled = (factor) => {
    const [low, high] = view.scale("x").domain().map(Number);
    // A history keeps its latest end in sight, and a spectrum its lowest.
    const width = Math.min((high - low) * factor, whole[1] - whole[0]);
    const start = plot.dataset.open ? high - width : low;
    const from = Math.min(Math.max(start, whole[0]), whole[1] - width);
    return [from, from + width];
  };
  const bar = Object.assign(document.createElement("div"), { className: "zoom screen" });
  for (const [text, title, range] of [
    ["+", "Zoom in. Drag to pan, or hold Ctrl and scroll.", () => scaled(0.5)],
    ["−", "Zoom out", () => scaled(2)],
    ["↺", "Show all", () => whole],
  ]) {
    const button = Object.assign(document.createElement("button"), { textContent: text, title, ariaLabel: title });
    button.addEventListener("click", () => show(range()));
    bar.append(button);
  }
  plot.before(bar);
}

async function draw(plot) {
  const caption = plot.parentElement.querySelector("figcaption");
  try {
    let spec = plot.dataset.spec && JSON.parse(plot.dataset.spec);
    if (!spec) ({ spec, caption: caption.textContent } = await (await fetch(plot.dataset.url)).json());
    if (!spec) return;
    // `ast` makes Vega interpret its expressions, where it would otherwise call eval.
    const options = { actions: false, defaultStyle: false, ast: true, renderer: "svg", tooltip: showTip };
    const { view } = await vegaEmbed(plot, spec, options);
    plot.ariaLabel = plot.parentElement.querySelector("h3").textContent; // Vega has put its own there
    if (spec.width === "container") addZoom(plot, view);
    let pressedAt = 0;
    plot.addEventListener("pointerdown", (event) => (pressedAt = event.clientX));
    view.addEventListener("click", (event, item) => {
      const wasDragged = Math.abs(event.clientX - pressedAt) > 4;
      if (item?.datum?.link && plot.dataset.open && !wasDragged) location.assign(plot.dataset.open + item.datum.link);
    });
  } catch (error) {
    caption.textContent = "The chart could not be loaded.";
    throw error;
  } finally {
    plot.classList.remove("waiting");
  }
}

const watcher = new IntersectionObserver(
  (seen) => seen.filter((each) => each.isIntersecting).forEach(({ target }) => (watcher.unobserve(target), draw(target))),
  { rootMargin: "600px" },
);
all(".plot").forEach((plot) => watcher.observe(plot));

all("form.filters :is(select, [type=date])").forEach((field) => field.addEventListener("change", () => field.form.submit()));
all("[data-back]").forEach((link) => link.addEventListener("click", (event) => (event.preventDefault(), history.back())));
all("[name=who]").forEach((field) => {
  field.value = localStorage.getItem("who") ?? "";
  field.addEventListener("change", () => localStorage.setItem("who", field.value));
});

let isTyping = false;
addEventListener("input", () => (isTyping = true));
async function followUpdate(notice) {
  const running = await fetch("/updating").then((answer) => answer.json(), () => true);
  if (running) setTimeout(followUpdate, 1000, notice);
  else if (isTyping) notice.replaceChildren("The update has finished. Reload the page to see its results.");
  else location.reload();
}
all(".updating").forEach(followUpdate);
