"""What a manifest says of each file: its time, and whether it is a recording, a copy of one, or quarantined."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from pumpflow.errors import RecordingError, cause_of
from pumpflow.health.thresholds import CLOCK_RESET
from pumpflow.readers.names import is_recording, time_in_name
from pumpflow.readers.points import find_points
from pumpflow.settings.reading import ReadOptions
from pumpflow.settings.spec import Spec
from pumpflow.store.manifest import Entry, natural
from pumpflow.store.stamps import BROKEN_LINK, File, writing_in

COPY_GAP = timedelta(seconds=10)


def quarantined(file: File, error: Exception, options: ReadOptions) -> Entry:
    entry = Entry(file.name, file.stamp, "quarantined", str(error), arrived_s=arrival(file))
    if isinstance(error, OSError):
        # That is no fault of the content, so it is tried again even if the file stays the same.
        entry = entry._replace(
            stamp=file.stamp * (file.stamp == BROKEN_LINK), reason=f"it cannot be opened: {cause_of(error)}"
        )
    with suppress(RecordingError):
        return dated(entry, file, options)
    return entry._replace(time=datetime.fromtimestamp(file.modified, UTC), time_source="file system")


def arrival(file: File, stated: datetime | None = None) -> float:
    """The time of writing survives a restore from backup, so it is taken where it can be believed."""
    latest = min(file.changed or time.time(), time.time())
    earliest = max(stated.timestamp() if stated else latest, latest - CLOCK_RESET.total_seconds())
    return file.modified if earliest <= file.modified <= latest else latest


def dated(entry: Entry, file: File, options: ReadOptions) -> Entry:
    """A recording's time is that in its content, else that in its name, else the file system's."""
    if entry.time_source == "content":
        return entry
    if named := time_in_name(file.name, options):
        return entry._replace(time=named, time_source="name")
    return entry._replace(time=datetime.fromtimestamp(file.modified, UTC), time_source="file system")


def updated(file: File, content: Entry, previous: Entry | None, spec: Spec) -> Entry:
    """The entry of a new or changed file. `content` is that of any file with the same hash."""
    if not content.sha256:
        return content._replace(file=file.name, stamp=content.stamp and file.stamp)
    same = previous if previous and previous.sha256 == content.sha256 else None
    if same and not same.is_dated:
        content = content._replace(time=same.time, time_source=same.time_source)  # it was only touched
    else:
        try:
            content = dated(content, file, spec.read_options)
        except RecordingError as error:
            return quarantined(file, error, spec.read_options)
    is_longer = previous and not spec.traits.has_waveforms and 0 < previous.rows < content.rows
    return content._replace(
        file=file.name,
        stamp=file.stamp,
        arrived_s=same.arrived_s if same else arrival(file, content.last_time or content.time),
        archived=False,
        grown=bool(previous and (previous.grown or is_longer)),
    )


def moved(old: Entry, new: Entry) -> bool:
    """Whether a file with an earlier one's content is that very file, and not a logger repeating itself."""
    # An object store dates a moved file anew, so there only its own name can tell.
    was, now = (writing_in(entry.stamp) or entry.file.rpartition("/")[2] for entry in (old, new))
    return old.file == new.file or old.time == new.time or (not old.archived and was == now)


def arranged(entries: Sequence[Entry], patterns: Mapping[str, Sequence[str]]) -> list[Entry]:
    """As the manifest lists them: in name order, with what only all of them together can tell."""
    entries = sorted(
        _mark_duplicates(_undo_copy_order(entries)), key=lambda e: (e.file, e.archived, e.sha256)
    )
    counted = [e for e in entries if e.status != "forgotten" and is_recording(e.file)]
    files = [(entry.file, entry.time if entry.is_dated else None) for entry in counted]
    # One long log in a folder of its own recurs in time just as a series of files does.
    logs = [(e.file, e.time, e.last_time) for e in counted if e.time and e.last_time and e.last_time > e.time]
    files += [
        (file, first + (last - first) * tenth / 10)
        for file, first, last in logs
        if "/" in file
        for tenth in range(1, 11)
    ]
    points = dict(zip((file for file, _ in files), find_points(files, patterns), strict=True))
    return [
        e if e.point == points.get(e.file, "") else e._replace(point=points.get(e.file, "")) for e in entries
    ]


def _undo_copy_order(entries: Sequence[Entry]) -> list[Entry]:
    """A copy writes numbered files in any order. Within one burst, their times are dealt out again by name."""
    undated = [
        (re.sub(r"\d+", "", entry.file), entry.time, place)
        for place, entry in enumerate(entries)
        if entry.time and entry.sha256 and entry.time_source == "file system" and not entry.grown
    ]
    bursts: list[list[int]] = []
    last = None
    for series, written, place in sorted(undated):
        if last is None or series != last[0] or written - last[1] > COPY_GAP:
            bursts.append([])
        bursts[-1].append(place)
        last = series, written
    dealt = list(entries)
    for burst in bursts:
        for place, turn in zip(
            sorted(burst, key=lambda place: natural(entries[place].file)), burst, strict=True
        ):
            if place != turn:
                dealt[place] = entries[place]._replace(time=entries[turn].time)
    return dealt


def _mark_duplicates(entries: Sequence[Entry]) -> list[Entry]:
    """Of the files with one content, the best dated and earliest is the recording."""
    alike: dict[str, list[Entry]] = {}
    marked = []
    for entry in entries:
        if entry.status in ("accepted", "duplicate"):
            alike.setdefault(entry.sha256, []).append(entry)
        else:
            marked.append(entry)
    for files in alike.values():
        first, *copies = sorted(files, key=lambda e: (not e.is_dated, e.order)) if files[1:] else files
        marked.append(first if first.status == "accepted" else first._replace(status="accepted"))
        marked += [copy._replace(status="duplicate") for copy in copies]
    return marked
