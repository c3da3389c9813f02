"""How a unit's folder differs from its manifest. This lists and never hashes, so a sensor can afford it."""

from collections.abc import Sequence
from typing import NamedTuple

from pumpflow import versions
from pumpflow.digest import digest
from pumpflow.readers.names import READERS, ending
from pumpflow.settings.project import Fleet
from pumpflow.settings.spec import Spec
from pumpflow.signal.features.groups import GROUPS, ORDER_GROUPS
from pumpflow.store.files import names_in
from pumpflow.store.fleet import UnitFiles
from pumpflow.store.journal import journal_digest
from pumpflow.store.listing import stamps_in
from pumpflow.store.manifest import Entry, Inputs
from pumpflow.store.stamps import File


class Changes(NamedTuple):
    kept: list[Entry]
    """Those whose files are unchanged, or still being written."""
    fresh: list[File]
    gone: list[Entry]


def compare(files: Sequence[File], entries: Sequence[Entry], fleet: Fleet, settle_s: float) -> Changes:
    """A file that is still being written is left for later, unless it is a log, which may never hold still."""
    before = {entry.file: entry for entry in entries if not entry.archived}
    kept, fresh = [], []
    for file in files:
        entry = before.pop(file.name, None)
        if (entry is None or entry.stamp != file.stamp) and (
            file.holds_still(settle_s) or is_log(file, fleet)
        ):
            fresh.append(file)
        elif entry:
            kept.append(entry)
    return Changes(kept, fresh, list(before.values()))


def is_log(file: File, fleet: Fleet) -> bool:
    """Whether the file is text with a reading a line, so that any number of its first lines can be used."""
    return not fleet.traits.has_waveforms and READERS.get(ending(file.name)) == "text"


def measuring(spec: Spec) -> str:
    """A digest of all that a recording's measures depend on, but for its machine."""
    options, layout = spec.read_options.model_dump_json(exclude_defaults=True), spec.layout
    parts = (spec.kind, options, layout.channels, layout.measured_in, spec.window_s)
    return digest(parts, versions.READING, versions.MEASURES, [group.tag for group in ORDER_GROUPS])


def fleet_inputs(fleet: Fleet, spec: Spec) -> str:
    """A digest of the settings and versions that every unit's ingest depends on."""
    settings = fleet.settings
    return digest(measuring(spec), settings.points, settings.keep_imfs, [group.tag for group in GROUPS])


def inputs_of(
    unit: UnitFiles,
    fleet: Fleet,
    specs: Sequence[Spec],
    shared: str = "",
    stamps: dict[str, str] | None = None,
    journal: Sequence[str] | None = None,
) -> Inputs:
    """Today's inputs of a unit's ingest. A caller that has `fleet_inputs` or the listings can hand them in."""
    stamps = stamps_in(unit.folder) if stamps is None else stamps
    tables = [unit.measures, *(unit.features(spec) for spec in specs if spec.traits.has_waveforms)]
    machine = fleet.described(unit.name).machine.model_dump_json(exclude_defaults=True)
    return Inputs(
        settings=digest(shared or fleet_inputs(fleet, specs[0]), machine),
        journal=journal_digest(names_in(unit.journal) if journal is None else journal),
        tables={path.name: stamps.get(path.name, "") for path in tables},
    )
