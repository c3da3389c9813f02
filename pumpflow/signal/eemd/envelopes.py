"""The algebra of an envelope: a cubic spline through the maxima or the minima, one spline in each lane.

Call a sixth of the spline's second derivative its *bend*. With ``gap`` and ``chord`` the width and the mean
slope of an interval, the spline's slope at the interval's ends is

    left:   chord - gap * (2 * left_bend + right_bend)
    right:  chord + gap * (2 * right_bend + left_bend)

Equal slopes at every knot make a tridiagonal system, which `eliminate` and `substitute` solve a knot at a
time (Thomas's algorithm).
"""

from typing import NamedTuple

import numpy as np

from pumpflow.signal.eemd.lanes import Lanes, inlined, where


class Knot(NamedTuple):
    time: Lanes
    value: Lanes


class Front(NamedTuple):
    """All that the knots so far say of the latest: the slope there is ``slope + stiffness * bend``."""

    time: Lanes
    value: Lanes
    slope: Lanes
    stiffness: Lanes


class Link(NamedTuple):
    """A knot, whose bend will be ``offset - factor * the next knot's bend``."""

    time: Lanes
    value: Lanes
    offset: Lanes
    factor: Lanes


class Cubic(NamedTuple):
    """``value + slope * u + 3 * bend * u² + jerk * u³``, where ``u`` counts samples from ``time``."""

    time: Lanes
    value: Lanes
    slope: Lanes
    bend: Lanes
    jerk: Lanes


@inlined
def eliminate(front: Front, knot: Knot) -> tuple[Front, Link]:
    """Advance the front to the next knot, and link the knot that it leaves to that one."""
    gap = knot.time - front.time
    chord = (knot.value - front.value) / gap
    inverse_pivot = 1 / (front.stiffness + (gap + gap))
    offset, factor = (chord - front.slope) * inverse_pivot, gap * inverse_pivot
    # The next pivot waits on this, so it is one step from the division rather than two through the factor.
    stiffness = (gap + gap) - (gap * gap) * inverse_pivot
    ahead = Front(knot.time, knot.value, chord + gap * offset, stiffness)
    return ahead, Link(front.time, front.value, offset, factor)


@inlined
def substitute(link: Link, right: Knot | Cubic, right_bend: Lanes) -> Cubic:
    """The spline from the link's knot to the next, whose bend is now known."""
    gap = right.time - link.time
    inverse = 1 / gap
    bend = link.offset - link.factor * right_bend
    slope = (right.value - link.value) * inverse - gap * (bend + bend + right_bend)
    return Cubic(link.time, link.value, slope, bend, (right_bend - bend) * inverse)


@inlined
def last_cubic(front: Front, end: Front, last_time: int) -> Cubic:
    """The spline's last piece. ``end`` is the front that enters from the right, where time runs backwards."""
    knot = Knot(last_time - end.time, end.value)
    arrived, link = eliminate(front, knot)
    return substitute(link, knot, (0 - arrived.slope - end.slope) / (arrived.stiffness + end.stiffness))


@inlined
def add_cubics(a: Cubic, b: Cubic) -> Cubic:
    """Their sum, about ``a.time``: Horner's rule moves ``b`` there."""
    u = a.time - b.time
    step = b.jerk * u
    second = 3 * b.bend + step
    first = b.slope + second * u
    slope = first + (second + step) * u
    return Cubic(
        a.time, a.value + (b.value + first * u), a.slope + slope, a.bend + b.bend + step, a.jerk + b.jerk
    )


@inlined
def mirrored_fronts(end: Knot, extrema: tuple[Knot, ...], count: Lanes) -> tuple[Front, Front]:
    """Where the first extremum's envelope starts, and the second's, by PyEMD's rule (Rilling et al., 2003).

    Each envelope gets two knots beyond its first, mirrored about the first extremum. The axis is the end
    itself if those would not reach it, or if the end lies outside the envelopes, which also makes it a knot.
    ``extrema`` are the first five, of which ``count`` are real. Time counts inwards from the end.
    """
    first, second, third, fourth, fifth = extrema
    inside = (end.value - second.value) * (first.value - second.value) > 0
    shortest = where(count < 4, second.time, where(count < 5, third.time, fourth.time))
    about_first = inside & (2 * first.time < shortest + 1)
    axis = where(about_first, first.time, 0)

    # With no fifth extremum, the piece passes through the third instead. That alone would leave the
    # mirrored knot's bend undetermined, which the slight stretch avoids.
    fifth = where(count < 5, _mirror(Knot(third.time * 1.001, third.value), axis), fifth)
    near = _not_a_knot(where(about_first, fifth, third), where(about_first, third, first), first, axis)
    far = _not_a_knot(where(inside, fourth, second), where(inside, second, end), second, axis)
    # With no fourth, the end is a natural one: infinitely stiff, so without a bend.
    natural = inside & (count < 4)
    return near, Front(
        far.time, far.value, where(natural, 0, far.slope), where(natural, np.inf, far.stiffness)
    )


@inlined
def _mirror(knot: Knot, axis: Lanes) -> Knot:
    return Knot(2 * axis - knot.time, knot.value)


@inlined
def _not_a_knot(outer: Knot, inner: Knot, first: Knot, axis: Lanes) -> Front:
    """The front at ``inner``'s image, given that one cubic joins ``first`` and both images."""
    outer, inner = _mirror(outer, axis), _mirror(inner, axis)
    outer_gap, gap = inner.time - outer.time, first.time - inner.time
    chord = (first.value - inner.value) / gap
    curvature = (chord - (inner.value - outer.value) / outer_gap) / (outer_gap + gap)
    # Equal gaps fix the bend outright. A very large stiffness says the same, and keeps the slope finite.
    skew = gap - outer_gap
    reach = outer_gap * gap / where(skew * skew > 0, skew, 1e-6 * gap)
    return Front(inner.time, inner.value, chord - curvature * (gap + reach), 3 * reach)
