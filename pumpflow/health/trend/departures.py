"""Holds each track's warning from the reading that raises it until the track has recovered."""

from dataclasses import dataclass

import numpy as np

from pumpflow.arrays import Floats, Integers
from pumpflow.health import thresholds
from pumpflow.health.trend.evidence import Baseline, Evidence
from pumpflow.health.trend.series import Flags


@dataclass
class Departure:
    """One track's warning. Positions count the running readings."""

    onset: int
    raised: int
    bar: float
    """The unrest below which a reading is calm."""
    calm: int = 0
    """How many calm readings in a row it has had."""


class Departures:
    """The warnings of one point, carried from one block of readings to the next."""

    def __init__(self, baseline: Baseline, rows: Integers, trusted: Flags) -> None:
        self._baseline, self._rows, self._trusted = baseline, rows, trusted
        self._open: dict[int, Departure] = {}
        self._last_quiet = np.full(baseline.track_count, -1)

    def advance(
        self, evidence: Evidence, block: slice, positions: Integers, anew: Integers
    ) -> tuple[Integers, Integers]:
        """Follow the `block` of the evidence, whose readings are at these `positions`.

        `anew` is, for each of them, the position after the latest reading that was vouched for. No warning
        lasts across such a reading.

        Returns the lines of the evidence that warn somewhere in the block, and for each of them and each
        reading the onset of its departure, or -1 where it does not warn.
        """
        self._open = {track: each for track, each in self._open.items() if each.raised >= anew[0]}
        raised, quiet = evidence.score[:, block] > 1, evidence.quiet[:, block]
        accused = raised.any(axis=1)
        lines = np.flatnonzero(
            accused | np.isin(evidence.tracks, list(self._open)) if self._open else accused
        )
        onsets = np.full((len(lines), len(positions)), -1, np.int32)
        for line, onset in zip(lines, onsets, strict=True):
            track, at = evidence.tracks.item(line), 0
            unrest = np.where(raised[line], 1, evidence.unrest[line, block])
            while at < len(positions):
                if track not in self._open:
                    at += int(raised[line, at:].argmax())
                    if not raised[line, at]:
                        break
                    before = quiet[line, :at].nonzero()[0]
                    last_quiet = positions[before[-1]] if len(before) else self._last_quiet[track]
                    # A jump can accuse inside the tolerance. It has recovered when it is halfway back.
                    bar = thresholds.CALM_SCORE * np.fmin(evidence.unrest[line, block][at], 1)
                    self._open[track] = Departure(max(last_quiet + 1, anew[at]), positions[at], bar)
                departure, stop = self._open[track], int(anew.searchsorted(anew[at], "right"))
                end = at + self._recovery(track, departure, unrest[at:stop], positions[at:stop])
                onset[at:end] = departure.onset
                if end < len(positions):
                    del self._open[track]
                at = end
        seen = quiet.any(axis=1)
        self._last_quiet[evidence.tracks[seen]] = positions[-1 - quiet[:, ::-1].argmax(axis=1)[seen]]
        return lines, onsets

    def _recovery(self, track: int, departure: Departure, unrest: Floats, positions: Integers) -> int:
        """How many of these readings pass before the departure clears: all of them, if it does not."""
        calm = (unrest < departure.bar) & self._trusted[positions]
        restless = unrest >= departure.bar
        if not calm.any():
            departure.calm *= not restless.any()
            return len(unrest)
        calm &= self._baseline.comparable(track, self._rows[departure.raised], self._rows[positions])
        total = departure.calm + np.cumsum(calm)
        streak = total - np.maximum.accumulate(np.where(restless, total, 0))
        needed = np.clip(
            (positions - departure.raised) // 4, thresholds.RECOVERY_READINGS, self._baseline.longest_recovery
        )
        departure.calm = streak[-1]
        cleared = calm & (streak >= needed)
        return int(cleared.argmax()) if cleared.any() else len(unrest)
