"""The EEMD kernel: an ensemble's trials sifted side by side, one in each vector lane."""

from collections import namedtuple

import numpy as np
from numba import cfunc, njit, types

from pumpflow.signal.lanes import WIDTH, add_lanes, any_lane, fma, load, spread, store, where

FLAT = 5e-7
inlined = njit(
    forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False
)

Front = namedtuple("Front", "time value pivot carry")
Piece = namedtuple("Piece", "time value slope bend jerk next_bend")


@inlined
def pick_front(m, a, b):
    return Front(where(m, a[0], b[0]), where(m, a[1], b[1]), where(m, a[2], b[2]), where(m, a[3], b[3]))


@inlined
def pick_piece(m, a, b):
    return Piece(
        where(m, a[0], b[0]),
        where(m, a[1], b[1]),
        where(m, a[2], b[2]),
        where(m, a[3], b[3]),
        where(m, a[4], b[4]),
        where(m, a[5], b[5]),
    )


@inlined
def heading(rising, step):
    return (step > FLAT) | (rising & (step > -FLAT))


@inlined
def eliminate(front, time, value, turning, rows, row):
    gap = time - front.time
    chord = (value - front.value) / gap
    pivot = fma(gap, 2, front.pivot)
    factor = gap / pivot
    offset = (chord - front.carry) / pivot
    store(rows, 4 * row, where(turning, gap, 0))
    store(rows, 4 * row + 1, chord)
    store(rows, 4 * row + 2, factor)
    store(rows, 4 * row + 3, offset)
    return Front(time, value, gap * (2 - factor), fma(gap, offset, chord))


@inlined
def substitute(bend, time, value, rows, row):
    gap = load(rows, 4 * row)
    next_bend = load(rows, 4 * row + 3) - load(rows, 4 * row + 2) * bend
    slope = fma(gap, fma(bend, 2, next_bend), load(rows, 4 * row + 1))
    return Piece(time, value, slope, 3 * bend, (bend - next_bend) / gap, next_bend)


@inlined
def height(piece, time):
    u = time - piece.time
    return fma(fma(fma(piece.jerk, u, piece.bend), u, piece.slope), u, piece.value)


@inlined
def outermost(upper, a, b):
    return where(upper ^ (a < b), a, b)


@inlined
def sift(mode, n, rows, alive):
    zero = spread(0)
    start = load(mode, 0)
    rising0 = rising = load(mode, 1) > start
    first = second = seen = zero
    for t in range(1, n - 1):
        value = load(mode, t)
        now = heading(rising, load(mode, t + 1) - value)
        first = where(seen < 1, value, first)
        second = where(seen < 2, value, second)
        seen = where(now ^ rising, seen + 1, seen)
        rising = now
        if not any_lane(alive & (seen < 3)):
            break
    alive = alive & (seen > 2)
    if not any_lane(alive):
        return alive
    rising = rising0
    due = Front(zero, first, spread(np.inf), zero)
    other = Front(zero, where(rising ^ (start < second), second, start), spread(np.inf), zero)
    time = zero
    for t in range(1, n - 1):
        time = time + 1
        value = load(mode, t)
        now = heading(rising, load(mode, t + 1) - value)
        turning = now ^ rising
        rising = now
        new = eliminate(due, time, value, turning, rows, t)
        due, other = pick_front(turning, other, due), pick_front(turning, new, other)
    time = time + 1
    end = outermost(rising, load(mode, n - 1), due.value)
    eliminate(due, time, end, alive, rows, n - 1)
    eliminate(other, time, other.value, alive, rows, n)
    older = substitute(zero, time, other.value, rows, n)
    newer = substitute(zero, time, end, rows, n - 1)
    store(mode, n - 1, where(alive, fma(end + other.value, -0.5, load(mode, n - 1)), 0))
    for t in range(n - 2, 0, -1):
        time = time - 1
        value = load(mode, t)
        store(mode, t, where(alive, fma(height(older, time) + height(newer, time), -0.5, value), 0))
        turning = load(rows, 4 * t) > 0
        new2 = substitute(older.next_bend, time, value, rows, t)
        older, newer = pick_piece(turning, newer, older), pick_piece(turning, new2, newer)
    store(mode, 0, where(alive, fma(height(older, zero) + height(newer, zero), -0.5, start), 0))
    return alive


F = types.CPointer(types.float32)
I = types.intp


@cfunc(types.void(F, F, F, F, F, F, I, I, I, I, I), error_model="numpy", cache=True)
def ensemble(windows, noise, imfs, mode, rest, rows, count, n, n_imfs, trials, sifts):
    for window in range(count):
        for trial in range(0, trials, WIDTH):
            for t in range(n):
                store(rest, t, spread(0))
                for lane in range(min(WIDTH, trials - trial)):
                    rest[t * WIDTH + lane] = windows[window * n + t] + noise[t * trials + trial + lane]
            for t in range(n):
                store(mode, t, load(rest, t))
            alive = spread(1) > 0
            for imf in range(n_imfs):
                for _ in range(sifts):
                    alive = sift(mode, n, rows, alive)
                if not any_lane(alive):
                    break
                at = (window * n_imfs + imf) * n
                for t in range(n):
                    imfs[at + t] = add_lanes(imfs[at + t], load(mode, t))
                    left = load(rest, t) - load(mode, t)
                    store(rest, t, left)
                    store(mode, t, left)
