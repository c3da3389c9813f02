"""Which features a fleet needs: the layout that its files share, and the specs to keep up to date."""

import random
from collections.abc import Iterator
from pathlib import Path

from pumpflow.digest import digest
from pumpflow.errors import PumpflowError, RecordingError, cause_of
from pumpflow.pipeline.listing import File, list_top, list_unit
from pumpflow.readers.names import is_recording
from pumpflow.settings.project import Fleet
from pumpflow.settings.reading import Layout
from pumpflow.settings.spec import Spec
from pumpflow.store.files import Record, read_record, write_record
from pumpflow.store.fleet import FleetStore
from pumpflow.store.models import serving_card

SAMPLE_FILES = 32
SAMPLE_BYTES = 2**27
MOST_FAILURES = 100
# Past this many files a fleet keeps its layout: a stray file must not have years of history decomposed again.
SETTLED_FILES = 100


class FoundLayout(Record):
    """The layout that was found, and what it was found from."""

    layout: Layout
    options: str
    listing: str
    files: int


def current_spec(store: FleetStore) -> Spec | None:
    """The spec of today's settings; None until `settle_layout` has looked at the files with them."""
    found = _found(store)
    return Spec.of(store.fleet, found.layout) if found else None


def wanted_specs(store: FleetStore) -> list[Spec]:
    """Today's spec, and the serving model's as long as that differs."""
    card = serving_card(store)
    specs = [current_spec(store), card.spec if card else None]
    return list({spec.key: spec for spec in specs if spec and spec.computable}.values())


def settle_layout(store: FleetStore) -> None:
    """Find the fleet's channels and rate from a sample of its files, unless they are known."""
    fleet = store.fleet
    with store.lock("layout"):
        found = _found(store)
        if found and found.files >= SETTLED_FILES:
            return
        files = [
            (unit, file)
            for unit in list_top(fleet).units
            for file in _readable(fleet, unit)
            if is_recording(file.name)
        ]
        listing = digest([(unit, file.name, file.stamp) for unit, file in files])
        if found and found.listing == listing:
            return
        random.Random(0).shuffle(files)
        try:
            layout = _sample(
                fleet, ((fleet.recordings / unit / file.name, file.size) for unit, file in files)
            )
        except PumpflowError:
            if not found:
                raise
            layout = found.layout  # the files are then quarantined, each with its own reason
        write_record(
            store.layout,
            FoundLayout(layout=layout, options=_options(fleet), listing=listing, files=len(files)),
        )


def _readable(fleet: Fleet, unit: str) -> list[File]:
    try:
        return list_unit(fleet, unit) or []
    except PumpflowError:  # that unit's own ingest reports it
        return []


def _sample(fleet: Fleet, files: Iterator[tuple[Path, int]]) -> Layout:
    from pumpflow.readers.files import read
    from pumpflow.signal.layout import common_layout

    recordings, causes, size = [], [], 0
    for path, file_size in files:
        try:
            recording = read(path, fleet.kind, fleet.read_options)
            common_layout([recording], fleet.kind, None)
        except (RecordingError, OSError) as error:
            causes.append(f"\n  {path}: {cause_of(error)}")
            if len(causes) == MOST_FAILURES:
                break
            continue
        recordings.append(recording)
        size += file_size
        if len(recordings) == SAMPLE_FILES or size > SAMPLE_BYTES:
            break
    if not recordings:
        raise PumpflowError(f"no file in {fleet.recordings} can be used as a recording{''.join(causes[:5])}")
    return common_layout(recordings, fleet.kind, fleet.settings.fleet_rate_hz)


def _found(store: FleetStore) -> FoundLayout | None:
    found = read_record(store.layout, FoundLayout)
    return found if found and found.options == _options(store.fleet) else None


def _options(fleet: Fleet) -> str:
    return digest(
        fleet.kind, fleet.read_options.model_dump_json(exclude_defaults=True), fleet.settings.fleet_rate_hz
    )
