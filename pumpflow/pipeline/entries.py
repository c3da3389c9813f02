"""What a manifest says of each file: its time, and whether it is a recording, a copy of one, or quarantined."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from pumpflow.errors import RecordingError, cause_of
from pumpflow.pipeline.listing import File
from pumpflow.readers.names import time_in_name
from pumpflow.settings.reading import ReadOptions
from pumpflow.settings.spec import Spec
from pumpflow.store.manifest import Entry, natural

COPY_GAP = timedelta(seconds=10)


def quarantined(file: File, error: Exception) -> Entry:
    if isinstance(error, OSError):
        # That is no fault of the content, so it is tried again even if the file stays the same.
        return Entry(file.name, "", "quarantined", f"it cannot be opened: {cause_of(error)}")
    return Entry(file.name, file.stamp, "quarantined", str(error))


def dated(entry: Entry, file: File, options: ReadOptions) -> Entry:
    """A recording's time is that in its content, else that in its name, else the file system's."""
    if entry.time_source == "content":
        return entry
    if named := time_in_name(file.name, options):
        return entry._replace(time=named, time_source="name")
    return entry._replace(time=datetime.fromtimestamp(file.modified, UTC), time_source="file system")


def updated(
    file: File, hashed: Entry, content: Entry | None, previous: Entry | None, spec: Spec
) -> Entry | None:
    """The entry of a new or changed file. `content` is that of any file with its hash, if one has been read."""
    if not hashed.sha256:
        return hashed
    if previous and previous.sha256 == hashed.sha256:
        return previous._replace(stamp=file.stamp)  # only touched, so it keeps its time
    if content is None:
        return previous  # outside the span, or still being written
    entry = content._replace(file=file.name, stamp=content.stamp and file.stamp)
    try:
        entry = dated(entry, file, spec.read_options) if entry.sha256 else entry
    except RecordingError as error:
        return quarantined(file, error)
    has_grown = previous and spec.kind == "snapshot" and 0 < previous.rows < entry.rows
    return (
        entry._replace(time_source="last append")
        if has_grown and entry.time_source == "file system"
        else entry
    )


def arranged(entries: Sequence[Entry]) -> list[Entry]:
    """As the manifest lists them: in name order, with what only all of them together can tell."""
    return sorted(_mark_duplicates(_undo_copy_order(entries)))


def _undo_copy_order(entries: Sequence[Entry]) -> list[Entry]:
    """A copy writes numbered files in any order. Within one burst, their times are dealt out again by name."""
    bursts: list[list[Entry]] = []
    undated = [
        (re.sub(r"\d+", "", e.file), e.time, e) for e in entries if e.time and e.time_source == "file system"
    ]
    last = None
    for series, time, entry in sorted(undated):
        if last is None or series != last[0] or time - last[1] > COPY_GAP:
            bursts.append([])
        bursts[-1].append(entry)
        last = series, time
    dealt = {
        name: entry.time
        for burst in bursts
        for name, entry in zip(sorted((e.file for e in burst), key=natural), burst, strict=True)
    }
    return [entry._replace(time=dealt[entry.file]) if entry.file in dealt else entry for entry in entries]


def _mark_duplicates(entries: Sequence[Entry]) -> list[Entry]:
    """Of the files with one content, the best dated and earliest is the recording."""
    marked = [entry for entry in entries if not entry.sha256]
    seen = set()
    for entry in sorted(
        (e for e in entries if e.sha256), key=lambda e: (e.time_source == "file system", e.order)
    ):
        marked.append(entry._replace(status="duplicate" if entry.sha256 in seen else "accepted"))
        seen.add(entry.sha256)
    return marked
