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
    calm: int = 0
    """How many calm readings in a row it has had."""


class Departures:
    """The warnings of one point, carried from one block of readings to the next."""

    def __init__(self, baseline: Baseline, rows: Integers, trusted: Flags) -> None:
        self._baseline, self._rows, self._trusted = baseline, rows, trusted
        self._open: dict[int, Departure] = {}
        self._last_quiet = np.full(baseline.track_count, -1)

    def reset(self, position: int) -> None:
        """Drop every warning: the reading at this position is known to be healthy."""
        self._open.clear()
        self._last_quiet[:] = position

    def advance(self, evidence: Evidence, block: slice, start: int) -> tuple[Integers, Integers]:
        """Follow the `block` of the evidence, whose first reading is at position `start`.

        Returns the lines of the evidence that warn somewhere in the block, and for each of them and each
        reading the onset of its departure, or -1 where it does not warn.
        """
        raised, quiet = evidence.score[:, block] > 1, evidence.quiet[:, block]
        lines = np.flatnonzero(raised.any(axis=1) | np.isin(evidence.tracks, list(self._open)))
        onsets = np.full((len(lines), raised.shape[1]), -1, np.int32)
        for line, onset in zip(lines, onsets, strict=True):
            self._follow(
                evidence.tracks[line], raised[line], quiet[line], evidence.unrest[line, block], start, onset
            )
        seen = quiet.any(axis=1)
        self._last_quiet[evidence.tracks[seen]] = (
            start + quiet.shape[1] - 1 - quiet[:, ::-1].argmax(axis=1)[seen]
        )
        return lines, onsets

    def _follow(
        self, track: int, raised: Flags, quiet: Flags, unrest: Floats, start: int, onsets: Integers
    ) -> None:
        at = 0
        while at < len(raised):
            if track not in self._open:
                if not raised[at:].any():
                    return
                at += int(raised[at:].argmax())
                before = np.flatnonzero(quiet[:at])
                last_quiet = start + before[-1] if len(before) else self._last_quiet[track]
                self._open[track] = Departure(last_quiet + 1, start + at)
            departure = self._open[track]
            end = at + self._recovery(track, departure, np.where(raised[at:], 1, unrest[at:]), start + at)
            onsets[at:end] = departure.onset
            if end < len(raised):
                del self._open[track]
            at = end

    def _recovery(self, track: int, departure: Departure, unrest: Floats, start: int) -> int:
        """How many of these readings pass before the departure clears: all of them, if it does not."""
        positions = np.arange(start, start + len(unrest))
        calm = (unrest < thresholds.CALM_SCORE) & self._trusted[positions]
        restless = unrest >= thresholds.CALM_SCORE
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
