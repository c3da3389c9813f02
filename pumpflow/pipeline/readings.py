"""A unit's readings from the store: in order, each once, labelled, and screened for what cannot be trusted."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from pumpflow.arrays import Flags, Integers, Texts, Times
from pumpflow.health import thresholds
from pumpflow.health.episodes import Places
from pumpflow.health.readings import Readings, as_times, misdated, screened
from pumpflow.health.summing_up import Rejected
from pumpflow.pipeline.entered import Entered
from pumpflow.readers.labels import Labelled, label_readings
from pumpflow.readers.names import ending, time_in_name
from pumpflow.readers.points import find_points
from pumpflow.readers.tabular.columns import listed
from pumpflow.settings.base import NORMAL
from pumpflow.settings.project import Fleet
from pumpflow.signal.features.orders import without_stale_orders
from pumpflow.signal.rows import Measures
from pumpflow.store import tables
from pumpflow.store.files import read_table
from pumpflow.store.fleet import UnitFiles
from pumpflow.store.manifest import Entry, entries_of, natural


class Loaded(NamedTuple):
    readings: Readings
    entries: list[Entry]
    problems: list[str]
    """What is wrong with the unit's labels."""


def load_readings(unit: UnitFiles, fleet: Fleet, entered: Entered) -> Loaded:
    entries = entries_of(read_table(unit.manifest))
    measures = without_stale_orders(
        tables.read_rows(unit.measures, Measures), fleet.described(unit.name).machine
    )
    # A file that was delivered twice is one reading, but a label may name either copy.
    files, rows, source = _delivered(measures, [e for e in entries if e.status in ("accepted", "duplicate")])
    names = np.array([entry.file for entry in files], object)[source]
    time = np.where(
        np.isnat(measures.time[rows]), as_times([entry.time for entry in files])[source], measures.time[rows]
    )

    uses = Counter(entry.file for entry in files)
    traits = [(e.grown, e.is_dated, e.archived, uses[e.file] > 1) for e in files]
    grown, dated, archived, reused = np.array(traits, bool).reshape(-1, 4)[source].T
    # A log that comes back after a while corrects what was archived of it, just as if it had been overwritten.
    current = np.ones(len(rows), bool)
    for name in {entry.file for entry in files if not entry.archived and uses[entry.file] > 1}:
        same = (names == name) & dated
        current[same & archived] = ~np.isin(time[same & archived], time[same & ~archived])
    if not current.all():
        rows, source, names, time, grown, dated, reused = (
            column[current] for column in (rows, source, names, time, grown, dated, reused)
        )
    labelled = _label(entered, unit.name, names, time, measures.label[rows], grown | reused, grown & ~dated)
    problems = labelled.problems
    first, torn = _first_copies(measures.identity[rows], labelled.label, labelled.vouched)
    if len(torn):
        places = listed([f"{unit.name}/{name}" for name in dict.fromkeys(names[torn])])
        problems.append(f"{len(torn)} readings have copies under other labels, and are not used: {places}")

    arrived = (np.array([entry.arrived_s for entry in files]) * 1e6).astype("M8[us]")[source]
    moment, wrong_clock = misdated(time[first], arrived[first], measures.row[rows[first]])
    by_name = np.argsort(np.argsort([natural(entry.file) for entry in files], kind="stable"))
    order = np.lexsort([measures.row[rows[first]], by_name[source[first]], time[first], moment])
    chosen = first[order]
    if not np.array_equal(rows[chosen], np.arange(len(measures))):
        measures = measures.take(rows[chosen])
    own: dict[str, Any] = {
        "time": time[chosen],
        "label": labelled.label[chosen],
        "doubt": np.where(wrong_clock[order] != "", wrong_clock[order], measures.doubt),
        "file": names[chosen],
        "point": np.array([entry.point for entry in files], object)[source[chosen]],
        "dated": dated[chosen],
        "moment": moment[order],
        "vouched": labelled.vouched[chosen],
        "entered": np.zeros(len(chosen), bool),
        "muted": np.zeros(len(chosen), bool),
    }
    readings = Readings(**vars(measures) | own)
    for span in entered.spans.get(unit.name, ()):
        within = Places(readings.point, readings.time, readings.identity).within(span)
        readings.label[within], readings.vouched[within] = span.label, span.label == NORMAL
        readings.entered[within] = True
    return Loaded(
        screened(readings, entered.events.get(unit.name, ()), fleet.traits.has_waveforms), entries, problems
    )


def _label(
    entered: Entered, unit: str, files: Texts, time: Times, own: Texts, rewritten: Flags, timeless: Flags
) -> Labelled:
    """Nobody can vouch for readings to come, be it by a far date or by naming a file that is written to again."""
    soon, lines = datetime.now(UTC) + 2 * thresholds.CLOCK_AHEAD, entered.labels.get(unit, ())
    lines = tuple(
        replace(x, until=None) if x.label == NORMAL and x.until and x.until > soon else x for x in lines
    )
    # An interval would give every row of an undated log the label of its newest.
    time = np.where(timeless, np.datetime64("NaT"), time)
    overhauls = [event.time for event in entered.events.get(unit, ()) if event.event == "overhaul"]
    labelled = label_readings(lines, files, time, own, overhauls)
    if lines and rewritten.any():
        ended = [line for line in lines if line.until]
        labelled.vouched[rewritten] &= label_readings(ended, files, time, own).vouched[rewritten]
    if timeless.any() and any(line.since or line.until for line in lines):
        logs = listed([f"{unit}/{name}" for name in dict.fromkeys(files[timeless])])
        labelled.problems.append(f"intervals do not apply to logs that grow and have no time column: {logs}")
    return labelled


def _delivered(measures: Measures, entries: Sequence[Entry]) -> tuple[list[Entry], Integers, Integers]:
    """The files, the best copies first; and for each reading of each, its row of `measures` and its file."""
    starts = measures.starts()
    spans = dict(
        zip(
            measures.recording[starts],
            zip(starts, np.diff(starts, append=len(measures)), strict=True),
            strict=True,
        )
    )
    files = sorted(
        (e for e in entries if e.sha256 in spans), key=lambda e: (e.status != "accepted", e.archived, e.time)
    )
    first, counts = np.array([spans[entry.sha256] for entry in files], np.intp).reshape(-1, 2).T
    source = np.repeat(np.arange(len(files)), counts)
    return files, np.arange(len(source)) + (first - np.cumsum(counts) + counts)[source], source


def _first_copies(identity: Integers, label: Texts, vouched: Flags) -> tuple[Integers, Integers]:
    """The first copy of each reading, which takes the label of any other; and those whose copies disagree."""
    _, first, group = np.unique(identity, return_index=True, return_inverse=True)
    original = first[group]
    others = np.flatnonzero((original != np.arange(len(identity))) & (label != ""))
    free = others[label[original[others]] == ""]
    label[original[free]] = label[free]
    vouched[original[others[vouched[others]]]] = True
    torn = np.unique(original[others[label[others] != label[original[others]]]])
    label[torn], vouched[torn] = "", False
    return np.sort(first), torn


def baseline_readings(unit: UnitFiles, fleet: Fleet) -> Readings:
    """The readings that each point's present baseline was learnt from."""
    marks = read_table(unit.baselines, columns=["identity", "in_force", "vouched"])
    identity, in_force, vouched = (tables.to_numpy(column) for column in marks.columns)
    readings = load_readings(unit, fleet, Entered()).readings
    readings = readings.take(np.isin(readings.identity, identity[in_force]))
    return replace(readings, vouched=np.isin(readings.identity, identity[vouched]))


def point_of(name: str, entries: Sequence[Entry], fleet: Fleet) -> str:
    """The point that a file of that name has, or would have, in a unit."""
    if known := next((entry for entry in entries if entry.file == name), None):
        return known.point
    files = [(entry.file, entry.time if entry.is_dated else None) for entry in entries if entry.sha256]
    return find_points([*files, (name, time_in_name(name, fleet.read_options))], fleet.settings.points)[-1]


def rejected_files(entries: Sequence[Entry]) -> list[Rejected]:
    """The files that were meant as recordings, but are unreadable or repeat another. A README is neither."""
    accepted = [entry for entry in entries if entry.status == "accepted"]
    others = [entry for entry in entries if entry.status in ("quarantined", "duplicate") and entry.time]
    if not others:
        return []
    endings, names = {ending(entry.file) for entry in accepted}, {entry.file for entry in accepted}
    latest = {entry.point: entry.sha256 for entry in sorted(accepted, key=lambda entry: entry.order)}
    rejected = []
    for entry in others:
        assert entry.time
        if entry.status == "quarantined" and (not endings or ending(entry.file) in endings):
            reason = f"{entry.file} is quarantined: {entry.reason}"
            rejected.append(Rejected(entry.point, entry.time, reason, entry.file in names))
        elif entry.status == "duplicate" and (entry.is_dated or entry.sha256 == latest.get(entry.point)):
            rejected.append(Rejected(entry.point, entry.time, f"{entry.file} repeats an earlier recording"))
    return rejected
