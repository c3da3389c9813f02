"""The console and the reports in Chromium."""

import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.plant import COMMAND

pytestmark = pytest.mark.services
UNIT = "/fleets/pumps/units/P%203"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def console(changed):
    with subprocess.Popen(
        [*COMMAND, "serve", changed.folder, "--port", "0"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            yield re.search(r"http://127.0.0.1:\d+", server.stderr.readline())[0]
        finally:
            server.terminate()


@pytest.fixture
def tab(browser):
    """A tab that must see no error, and so no breach of the content security policy."""
    page, complaints = browser.new_page(), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    yield page
    page.close()
    assert complaints == []


def test_from_the_plant_to_a_finding_that_is_learnt(console, tab):
    tab.goto(console)
    tab.get_by_role("searchbox").fill("motor")
    tab.keyboard.press("Enter")
    expect(tab.locator("tbody tr")).to_have_count(1)
    tab.get_by_role("link", name="P 3").click()
    point = tab.locator("figure.broad .pointer_marks path").nth(13)
    point.hover(force=True)
    expect(tab.locator(".tip")).to_contain_text(re.compile(r"\d\d:\d\d: \d"))
    point.click(force=True)

    tab.get_by_role("link", name="Orders").click()
    spectrum = tab.locator("figure", has=tab.get_by_role("heading", name="Spectrum", exact=True))
    last_label = spectrum.locator(".role-axis-label").first.locator("text").last
    spectrum.scroll_into_view_if_needed()
    expect(last_label).to_have_text(re.compile(r"^1[56]$"))
    spectrum.get_by_role("button", name="Zoom in").click()
    expect(last_label).to_have_text(re.compile(r"^[78]"))

    tab.get_by_role("link", name="Alerts").click()
    tab.get_by_role("link", name="P 3").click()
    tab.get_by_label("Your name").first.fill("night shift")
    tab.get_by_role("button", name="Acknowledge").click()
    tab.get_by_role("radio", name="A fault").check()
    tab.locator("[name=fault]").fill("worn <i>")
    tab.get_by_role("button", name="Close the alert").click()
    expect(tab.locator(".log li").first).to_contain_text(
        re.compile("found worn <i> at pump.*night shift", re.DOTALL)
    )
    expect(tab.get_by_role("status")).to_contain_text("being brought up to date")
    expect(tab.get_by_role("status")).to_have_text("Saved.", timeout=120_000)
    tab.get_by_role("link", name="Plant").click()
    expect(tab.locator("tbody tr").first).to_contain_text("worn <i>")


@pytest.mark.parametrize("width", [390, 1280])
def test_every_page_fits_draws_its_charts_and_asks_no_other_host(console, tab, width):
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.set_viewport_size({"width": width, "height": 6000})
    pages = [
        "/",
        "/alerts",
        "/queue",
        "/models",
        "/data",
        "/fleets/pumps/models/v1",
        "/fleets/pumps/units/a%3Fb%23c",
    ]
    for path in [*pages, UNIT, f"{UNIT}/readings/evidence", f"{UNIT}/order"]:
        tab.goto(console + path)
        expect(tab.locator(".plot:not(:has(svg))")).to_have_count(0, timeout=30_000)
        assert tab.evaluate("document.documentElement.scrollWidth") <= width, path
    assert all(url.startswith(console) for url in requests)


@pytest.mark.parametrize("name", ["health.html", "evaluation.html"])
def test_a_report_opens_alone_on_a_phone(tab, undisturbed, tmp_path, name):
    alone, requests = tmp_path / name, []
    shutil.copy(undisturbed.store.fleet.reports / name, alone)
    tab.on("request", lambda request: requests.append(request.url))
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(alone.as_uri())
    assert tab.get_by_role("img").last.bounding_box()["height"] > 150
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390
    assert requests == [alone.as_uri()]
