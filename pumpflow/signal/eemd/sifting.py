"""The EEMD kernel: an ensemble's trials, sifted side by side, one in each vector lane.

Each trial has its extrema at other samples, yet no lane takes a branch or an address of its own:

- A *mark* is an integer for each sample, with a bit set for every lane that has an extremum there.
- A *span* is a run of samples in which no lane has two extrema. Its extrema make one vector of knots, so a
  spline takes one step a span; lanes without an extremum in it keep their state by a select.
- Maxima and minima alternate, so one step serves both envelopes. A lane holds the envelope that is *due* a
  knot and the *other*, and swaps them at each extremum. Their mean does not care which is the upper.

A sift is three passes: `_list_spans`, `_sweep_forward` and `_sweep_backward`.
"""

from typing import NamedTuple

import numpy as np

from pumpflow.signal.eemd.envelopes import (
    Cubic,
    Front,
    Knot,
    Link,
    add_cubics,
    eliminate,
    last_cubic,
    mirrored_fronts,
    substitute,
)
from pumpflow.signal.eemd.lanes import (
    Lanes,
    Mask,
    Pointer,
    inlined,
    load,
    spread,
    store,
    to_bits,
    to_mask,
    total,
    where,
)
from pumpflow.signal.eemd.processor import WIDTH

# A step this small, four roundings of a window of unit variance, does not change a trial's direction.
# Otherwise rounding would invent extrema on the crests of slow modes, and so would plateaus.
FLAT = 2.0**-21


class Work(NamedTuple):
    """Scratch arrays, each of ``samples + 1`` rows."""

    rest: Pointer  # [sample, lane]: the noisy window, less the IMFs found so far
    mode: Pointer  # [sample, lane]: the IMF being sifted out of it
    times: Pointer  # [span, lane]: the span's knots; after the forward sweep, a Link to each
    values: Pointer
    offsets: Pointer
    factors: Pointer
    marks: Pointer  # [sample]
    turns: Pointer  # [span]: its samples' marks together
    starts: Pointer  # [span]: its first sample


@inlined
def _mark(work: Work, t: int, step: Lanes, rising: int) -> int:
    """Going backwards, take the step onto sample ``t``. Mark the lanes that turn, and return those that rise."""
    now = to_bits(step > FLAT) | (rising & to_bits(step > -FLAT))
    work.marks[t + 1] = now ^ rising
    return now


@inlined
def _restart(work: Work, samples: int) -> None:
    """Make the rest the next mode, and mark its extrema."""
    rising, previous = 0, spread(0)
    for t in range(samples - 1, -1, -1):
        value = load(work.rest, t)
        store(work.mode, t, value)
        rising, previous = _mark(work, t, value - previous, rising), value


@inlined
def _list_spans(work: Work, samples: int) -> int:
    """Cut the window into as few spans as can be, and return their number.

    No processor could predict where a span ends, so every sample saves its span as if it were the last.
    """
    span = turns = work.starts[0] = 0
    time = spread(1)
    knot = Knot(time, time)
    for t in range(1, samples - 1):
        mark = work.marks[t]
        clash = (mark & turns) != 0
        work.starts[span + 1] = t
        span += clash
        turns = mark | (0 if clash else turns)
        knot = where(to_mask(mark), Knot(time, load(work.mode, t)), knot)
        store(work.times, span, knot.time)
        store(work.values, span, knot.value)
        work.turns[span] = turns
        time = time + 1
    return span + 1


@inlined
def _enter(work: Work, edge: int, span: int, step: int, spans: int, alive: Mask) -> tuple[Front, Front, Mask]:
    """The envelopes' fronts at the end sample ``edge``, and the lanes that have the three extrema to go on."""
    count = spread(0)
    first = second = third = fourth = fifth = Knot(count, count)
    while 0 <= span < spans and to_bits(alive & (count < 5)):
        knot = Knot((load(work.times, span) - edge) * step, load(work.values, span))
        first = where(count < 1, knot, first)
        second = where(count < 2, knot, second)
        third = where(count < 3, knot, third)
        fourth = where(count < 4, knot, fourth)
        fifth = where(count < 5, knot, fifth)
        count = where(to_mask(work.turns[span]), count + 1, count)
        span += step
    end = Knot(spread(0), load(work.mode, edge))
    near, far = mirrored_fronts(end, (first, second, third, fourth, fifth), count)
    return near, far, alive & (count > 2)


@inlined
def _sweep_forward(work: Work, spans: int, due: Front, other: Front) -> tuple[Front, Front]:
    """Eliminate through both envelopes, replacing each knot with the link to it."""
    for span in range(spans):
        front, link = eliminate(due, Knot(load(work.times, span), load(work.values, span)))
        store(work.times, span, link.time)
        store(work.values, span, link.value)
        store(work.offsets, span, link.offset)
        store(work.factors, span, link.factor)
        turning = to_mask(work.turns[span])
        due, other = where(turning, other, due), where(turning, front, other)
    return due, other


@inlined
def _sweep_backward(work: Work, samples: int, spans: int, due: Cubic, other: Cubic, weight: Lanes) -> None:
    """Find the envelopes' pieces, take ``weight`` times their sum off the mode, and mark its new extrema."""
    t, time = samples - 1, spread(samples - 1)
    rising, previous = 0, spread(0)
    for span in range(spans - 1, -1, -1):
        # The sum is smooth to its second derivative, so across the due knot only its jerk changes.
        both = add_cubics(due, other)
        link = Link(
            load(work.times, span),
            load(work.values, span),
            load(work.offsets, span),
            load(work.factors, span),
        )
        turning = to_mask(work.turns[span])
        due, other = where(turning, other, due), where(turning, substitute(link, due, due.bend), other)
        left_jerk, second = due.jerk + other.jerk, 3 * both.bend
        start = work.starts[span]
        while t >= start:
            u = time - both.time
            jerk = where(u < 0, left_jerk, both.jerk)
            value = load(work.mode, t) - weight * (both.value + u * (both.slope + u * (second + u * jerk)))
            store(work.mode, t, value)
            rising, previous = _mark(work, t, value - previous, rising), value
            t, time = t - 1, time - 1


@inlined
def _sift(work: Work, samples: int, alive: Mask) -> Mask:
    """Take the mean of its envelopes off the mode. Returns the lanes that had extrema enough."""
    last = samples - 1
    spans = _list_spans(work, samples)
    due, other, alive = _enter(work, 0, 0, 1, spans, alive)
    near, far, alive = _enter(work, last, spans - 1, -1, spans, alive)
    due, other = _sweep_forward(work, spans, due, other)
    # A lane that is finished turns to NaN, which has no extrema and so costs the others nothing.
    weight = where(alive, 0.5, np.nan)
    _sweep_backward(work, samples, spans, last_cubic(other, near, last), last_cubic(due, far, last), weight)
    return alive


@inlined
def _add_imfs(work: Work, samples: int, sifts: int, imfs: Pointer, first_row: int, n_imfs: int) -> None:
    """Decompose the trials in ``work.rest``, and add their IMFs to ``n_imfs`` rows of ``imfs``."""
    alive = to_mask(-1)
    for row in range(first_row, first_row + n_imfs):
        _restart(work, samples)
        for _ in range(sifts):
            alive = _sift(work, samples, alive)
            if not to_bits(alive):
                return
        for t in range(samples):
            imf = load(work.mode, t)
            imfs[row * samples + t] += total(where(alive, imf, 0))
            store(work.rest, t, load(work.rest, t) - imf)


def ensemble(
    count: int,
    samples: int,
    trials: int,
    n_imfs: int,
    sifts: int,
    windows: Pointer,
    noises: Pointer,
    imfs: Pointer,
    rest: Pointer,
    mode: Pointer,
    times: Pointer,
    values: Pointer,
    offsets: Pointer,
    factors: Pointer,
    marks: Pointer,
    turns: Pointer,
    starts: Pointer,
) -> None:
    """Add every trial's IMFs to ``imfs[window, imf, sample]``. `native.py` compiles and calls this.

    A trial is ``windows[window, :] + noises[:, trial]``. The arrays after ``imfs`` are `Work`'s.
    """
    work = Work(rest, mode, times, values, offsets, factors, marks, turns, starts)
    for window in range(count):
        for trial in range(0, trials, WIDTH):
            for t in range(samples):
                store(rest, t, spread(0))  # spare lanes stay flat, so their first sift finishes them
                for lane in range(min(WIDTH, trials - trial)):
                    rest[t * WIDTH + lane] = windows[window * samples + t] + noises[t * trials + trial + lane]
            _add_imfs(work, samples, sifts, imfs, window * n_imfs, n_imfs)
