"""The judge: from what the witnesses say of each reading to the level of each point, and of the unit.

1. `ok` must be earned, by a recent and sound reading of the running machine that a model or a baseline vouches for.
2. Only evidence of health lowers a level, or an overhaul. Each witness holds its own level, so only the witness
   that raised one can lower it.
3. No witness silences another.
4. The worst point sets the unit's level.
5. A reading's level depends only on that reading and on earlier ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from pumpflow.arrays import Flags, Floats, Integers, Texts
from pumpflow.health import thresholds
from pumpflow.health.readings import Readings, Stretch, as_times
from pumpflow.health.symptoms import Severity, Symptom, Testimony
from pumpflow.health.thresholds import Patience
from pumpflow.settings.base import Kind


class Level(IntEnum):
    """How a point or a unit stands. Worse is larger."""

    OK = 0
    LEARNING = 1
    NO_DATA = 2
    WATCH = 3
    INSPECT = 4
    ALARM = 5

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


LEVELS = {str(level): level for level in reversed(Level)}
"""The levels by name, the worst first."""
SEEN_EARLIER = "seen earlier: "
_LEVEL_OF_SEVERITY = np.array([Level.OK, Level.WATCH, Level.INSPECT, Level.ALARM], np.int8)


@dataclass(frozen=True)
class Heard:
    """A witness's testimony, and how the judge weighs it."""

    testimony: Testimony
    patience: Patience
    vouches: Flags | bool = False
    """For which readings its finding of health earns `ok`."""
    uses_labels: bool = False


@dataclass(frozen=True)
class Judged:
    """An entry for each of a unit's readings."""

    point_level: NDArray[np.int8]
    level: NDArray[np.int8]
    """The unit's level after the reading."""
    severity: NDArray[np.int8]
    """The worst that any witness says of the reading itself."""
    earned: Flags
    """Whether a witness vouches for the reading."""
    onset: Integers
    """For a warning, the position of the reading at which it began."""
    health_index: Floats
    symptoms: Texts
    """A tuple for each reading: its own symptoms, and earlier ones that still stand."""


def hold(severity: NDArray[np.int8], patience: Patience) -> tuple[NDArray[np.int8], Integers]:
    """The severity that one witness holds after each of a point's readings, and where that began."""
    spoke = np.flatnonzero(severity != Severity.ABSTAINS)
    said = severity[spoke]
    confirmed = np.where(patience.at_once & (said == Severity.ALARM), Severity.INSPECT, Severity.HEALTHY)
    for bad in (Severity.INSPECT, Severity.ALARM):
        confirmed[(said >= bad) & (_among_latest(said >= bad, patience.among) >= patience.needs)] = bad
    cleared = _among_latest(said <= patience.calm, patience.clears) == patience.clears
    # Each episode starts above all that came before it, so that one running maximum serves them all.
    floor = np.cumsum(cleared) * len(Severity)
    held = np.maximum.accumulate(confirmed + floor) - floor
    odd = said > Severity.HEALTHY
    if patience.calm == Severity.HEALTHY:
        odd |= _among_latest(said >= Severity.INSPECT, thresholds.LATEST) > 1
    held = np.maximum(held, odd * Severity.WATCH)

    bad_ones = np.r_[np.flatnonzero(said >= Severity.INSPECT), len(said)]
    first = bad_ones[np.searchsorted(bad_ones, np.maximum(_last(cleared), 0))]
    latest = np.searchsorted(spoke, np.arange(len(severity)), "right") - 1  # -1 picks what is appended below
    return np.r_[held, Severity.HEALTHY].astype(np.int8)[latest], np.r_[spoke, 0][np.r_[first, len(said)]][
        latest
    ]


def judge(
    readings: Readings,
    stretches: Sequence[Stretch],
    witnesses: Sequence[Heard],
    stopped: Flags,
    kind: Kind,
    silent_after: timedelta,
) -> Judged:
    count, trusted = len(readings), readings.trusted
    held, severity = np.zeros(count, np.int8), np.full(count, Severity.ABSTAINS, np.int8)
    earned, index = np.zeros(count, bool), np.full(count, np.nan)
    onsets = np.full((2, count), count)  # by the witnesses that use no labels, and by those that do
    symptoms: dict[int, tuple[Symptom, ...]] = {}
    for witness in witnesses:
        said, strength = witness.testimony.severity.copy(), witness.testimony.strength
        if (said == Severity.ABSTAINS).all():
            continue
        severity = np.maximum(severity, said)
        index = np.fmax(index, np.where(witness.vouches | (strength > 1), strength, np.nan))
        said[(said <= witness.patience.calm) & ~trusted] = Severity.ABSTAINS
        earned |= (said == Severity.HEALTHY) & witness.vouches
        standing = dict(witness.testimony.symptoms)
        for rows in (stretch.rows for stretch in stretches):
            own, began = hold(said[rows], witness.patience)
            held[rows], warns = np.maximum(held[rows], own), own >= Severity.INSPECT
            onset = onsets[int(witness.uses_labels)]
            onset[rows[warns]] = np.minimum(onset[rows[warns]], rows[began[warns]])
            _carry(standing, rows[warns], rows[_last(said[rows] >= Severity.INSPECT)[warns]])
        _merge(symptoms, standing)

    point_level = _LEVEL_OF_SEVERITY[held]
    counted = trusted & ~stopped
    for rows in (stretch.rows for stretch in stretches):
        point_level[rows] = np.maximum(
            point_level[rows], _without_symptoms(readings, rows, earned, stopped, kind)
        )
        # A reading that is still under a warning is not drawn as healthy.
        beyond = _last(index[rows] > 1)
        lifted = (held[rows] >= Severity.INSPECT) & (index[rows] <= 1) & (beyond >= 0)
        index[rows[lifted]] = index[rows[beyond[lifted]]]
    listed = np.empty(count, object)
    listed.fill(())
    listed[list(symptoms)] = np.fromiter(symptoms.values(), object, len(symptoms))
    level = _worst_point(readings, stretches, point_level, counted, silent_after)
    # Labels may bring a warning forward, but they do not move an onset that was found without them.
    return Judged(point_level, level, severity, earned, np.where(onsets[0] < count, *onsets), index, listed)


def _without_symptoms(
    readings: Readings, rows: Integers, earned: Flags, stopped: Flags, kind: Kind
) -> Integers:
    """The level that a stretch would have if no witness saw anything wrong."""
    sound, running = readings.sound[rows], ~stopped[rows]
    latest = _last(sound & running & ~readings.muted[rows])
    failing = np.arange(len(rows)) - _last(sound) >= thresholds.BAD_READINGS[kind]
    never_ran = _last(sound & running) < 0
    vouched_for = (latest >= 0) & earned[rows][latest]
    return np.select([failing | never_ran, vouched_for], [Level.NO_DATA, Level.OK], Level.LEARNING)


def _worst_point(
    readings: Readings,
    stretches: Sequence[Stretch],
    point_level: NDArray[np.int8],
    counted: Flags,
    silent_after: timedelta,
) -> NDArray[np.int8]:
    """After each reading, the worst level among the points that had been heard from by then."""
    points: dict[str, NDArray[np.int8]] = {}
    for stretch in stretches:
        level = points.setdefault(stretch.point, np.full(len(readings), -1, np.int8))
        if stretch.began:
            start = np.searchsorted(readings.moment, as_times([stretch.began])[0])
            level[start:] = np.where(level[start:] < 0, -1, Level.NO_DATA)
        if len(stretch.rows):
            own = np.zeros(len(readings), bool)
            own[stretch.rows] = True
            start, fresh = stretch.rows[0], _last(own & counted)
            silent = (fresh >= 0) & (readings.moment - readings.moment[fresh] > np.timedelta64(silent_after))
            level[start:] = np.maximum(point_level[_last(own)], silent * Level.NO_DATA)[start:]
    return np.max([*points.values(), np.zeros(len(readings), np.int8)], axis=0)


def _carry(symptoms: dict[int, tuple[Symptom, ...]], rows: Integers, sources: Integers) -> None:
    """Give each of those readings that has no symptom of its own the symptoms of its source."""
    earlier: dict[int, tuple[Symptom, ...]] = {}
    for row, source in zip(rows[rows != sources].tolist(), sources[rows != sources].tolist(), strict=True):
        if source not in earlier:
            earlier[source] = tuple(
                replace(each, text=SEEN_EARLIER + each.text, earlier=True) for each in symptoms[source]
            )
        symptoms.setdefault(row, earlier[source])


def _merge(symptoms: dict[int, tuple[Symptom, ...]], more: dict[int, tuple[Symptom, ...]]) -> None:
    both = {row: ranked(symptoms[row] + more[row]) for row in symptoms.keys() & more.keys()}
    symptoms |= more | both


def ranked(symptoms: Sequence[Symptom]) -> tuple[Symptom, ...]:
    return tuple(sorted(symptoms, key=lambda symptom: symptom.rank))


def _last(flags: Flags) -> Integers:
    """For each position, the latest one up to it that is flagged, or -1."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), -1))


def _among_latest(flags: Flags, count: int) -> Integers:
    """For each position, how many of the `count` that end there are flagged."""
    totals = np.cumsum(flags)
    return totals - np.r_[np.zeros(count, np.intp), totals][: len(totals)]
