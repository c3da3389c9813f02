"""Which features a fleet needs: the layout of its model, and the specs to keep up to date."""

import random
from itertools import cycle, islice, zip_longest

from pumpflow.digest import digest
from pumpflow.errors import PumpflowError, RecordingError, cause_of
from pumpflow.readers.names import is_recording
from pumpflow.readers.recording import Recording
from pumpflow.settings.project import Fleet
from pumpflow.settings.reading import Layout
from pumpflow.settings.spec import Spec
from pumpflow.store.files import Document, read_document, write_document
from pumpflow.store.fleet import FleetStore
from pumpflow.store.listing import Subfolders, list_top
from pumpflow.store.models import serving_card
from pumpflow.store.stamps import File

SAMPLE_FILES = 32
SAMPLE_BYTES = 2**27
MOST_FAILURES = 100
# Past this many files a fleet keeps its layout: a stray file must not have years of history decomposed again.
SETTLED_FILES = 100


class FoundLayout(Document):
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
    specs = [current_spec(store), card.spec if card and card.training_set.has_labels else None]
    return list({spec.key: spec for spec in specs if spec and spec.kind == store.fleet.kind}.values())


def settle_layout(store: FleetStore) -> None:
    """Find the fleet's channels and rate from a sample of its files, unless they are known."""
    fleet = store.fleet
    with store.lock("layout"):
        found = _found(store)
        if found and found.files >= SETTLED_FILES:
            return
        folders = Subfolders(fleet.recordings)
        units = {unit: _readable(fleet, folders, unit) for unit in list_top(fleet).units}
        count = sum(map(len, units.values()))
        listing = digest([(unit, file.name, file.stamp) for unit, files in units.items() for file in files])
        if found and found.listing == listing:
            return
        layout = found.layout if found else _layout_of_model(store)
        # Archived recordings have features in the old layout only, so with those a fleet keeps it.
        if not layout or not (store.recorded_units() or (found and count < found.files)):
            try:
                layout = _sample(fleet, units)
            except PumpflowError:
                if not layout:  # otherwise the files are quarantined, each with its own reason
                    raise
        write_document(
            store.layout,
            FoundLayout(layout=layout, options=layout_options(fleet), listing=listing, files=count),
        )


def _layout_of_model(store: FleetStore) -> Layout | None:
    """The serving model's layout, if today's settings allow it."""
    card, fleet = serving_card(store), store.fleet
    if not card or (card.spec.kind, card.spec.read_options) != (fleet.kind, fleet.read_options):
        return None
    return card.spec.layout if fleet.settings.fleet_rate_hz in (None, card.spec.layout.rate_hz) else None


def _readable(fleet: Fleet, folders: Subfolders, unit: str) -> list[File]:
    try:
        return [file for file in folders.recordings(fleet, unit) if is_recording(file.name)]
    except PumpflowError:  # that unit's own ingest reports it
        return []


def _sample(fleet: Fleet, units: dict[str, list[File]]) -> Layout:
    """The layout of some files of each unit. Every unit has the same say, however many files it has."""
    from pumpflow.readers.files import read
    from pumpflow.signal.layout import common_layout
    from pumpflow.signal.machine.speed import split_speed

    shuffled = random.Random(0).sample
    turns = [[(unit, file) for file in shuffled(files, len(files))] for unit, files in units.items()]
    sampled: dict[str, list[Recording]] = {}
    causes, size = [], 0
    for unit, file in (pair for turn in zip_longest(*shuffled(turns, len(turns))) for pair in turn if pair):
        path = fleet.recordings / unit / file.name
        try:
            recording = read(path, fleet.kind, fleet.read_options)
            common_layout([recording], fleet.kind, None)
        except (RecordingError, OSError) as error:
            causes.append(f"\n  {path}: {cause_of(error)}")
            if len(causes) == MOST_FAILURES:
                break
            continue
        if fleet.traits.has_waveforms:
            recording = split_speed(recording, fleet.described(unit).machine)[0]
        sampled.setdefault(unit, []).append(recording)
        size += file.size
        if sum(map(len, sampled.values())) == SAMPLE_FILES or size > SAMPLE_BYTES:
            break
    if not sampled:
        raise PumpflowError(f"no file in {fleet.recordings} can be used as a recording{''.join(causes[:5])}")
    most = max(map(len, sampled.values()))
    votes = [recording for own in sampled.values() for recording in islice(cycle(own), most)]
    return common_layout(votes, fleet.kind, fleet.settings.fleet_rate_hz)


def _found(store: FleetStore) -> FoundLayout | None:
    found = read_document(store.layout, FoundLayout)
    return found if found and found.options == layout_options(store.fleet) else None


def layout_options(fleet: Fleet) -> str:
    return digest(
        fleet.kind, fleet.read_options.model_dump_json(exclude_defaults=True), fleet.settings.fleet_rate_hz
    )
