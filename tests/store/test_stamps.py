from datetime import UTC, datetime

import pytest

from pumpflow.pipeline.ingest.entries import moved
from pumpflow.store.manifest import Entry
from pumpflow.store.stamps import remote_file, size_in

NOON, LATER = (datetime(2026, 1, 4, hour, tzinfo=UTC) for hour in (12, 13))


@pytest.mark.parametrize(
    ("before", "after", "modified"),
    [
        ({"ETag": '"a"', "LastModified": NOON}, {"ETag": '"b"', "LastModified": NOON}, NOON),
        ({"etag": "a", "last_modified": NOON}, {"etag": "b", "last_modified": NOON}, NOON),
        ({"modify": "20260104120000"}, {"modify": "20260104130000"}, NOON),
        ({"mtime": NOON.timestamp(), "ino": 1}, {"mtime": NOON.timestamp(), "ino": 2}, NOON),
        ({"updated": "2026-01-04T12:00:00.000Z"}, {"updated": "2026-01-04T12:00:00.001Z"}, NOON),
        ({"modify": "Jan 4 12:00"}, {"modify": "Jan 4 13:00"}, None),
        ({"revision": 1}, {"revision": 2}, None),
    ],
)
def test_an_overwrite_of_the_same_size_changes_the_stamp_and_a_read_does_not(before, after, modified):
    old, read, new = (
        remote_file("a", {"size": 5, **info}) for info in (before, before | {"atime": 9}, after)
    )
    assert old.stamp == read.stamp != new.stamp
    assert (size_in(old.stamp), old.modified) == (5, modified.timestamp() if modified else 0)


@pytest.mark.parametrize(
    ("stamps", "name", "is_moved"),
    [
        (("5:100:100", "5:100:200"), "b.wav", True),
        (("5:100:100", "5:200:200"), "b.wav", False),
        (('5:"tag"', '5:"tag"'), "old/a.wav", True),
        (('5:"tag"', '5:"tag"'), "b.wav", False),
    ],
)
def test_a_logger_that_repeats_itself_is_not_taken_for_a_moved_file(stamps, name, is_moved):
    old, new = (
        Entry("a.wav", stamps[0], "accepted", time=NOON),
        Entry(name, stamps[1], "accepted", time=LATER),
    )
    assert moved(old, new) == is_moved
