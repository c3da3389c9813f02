from datetime import UTC, datetime

import pytest

from pumpflow.errors import PumpflowError
from pumpflow.readers.events import Event, read_events
from pumpflow.settings.reading import ReadOptions

CLEAN = "unit,time,event,note\nPümp 1,2024-03-31,overhaul,new seals\n007,2024-04-02 14:30,failure,\n"
EVENTS = [
    ("Pümp 1", datetime(2024, 3, 31, tzinfo=UTC), "overhaul", "new seals", True),
    ("007", datetime(2024, 4, 2, 14, 30, tzinfo=UTC), "failure", "", False),
]


@pytest.fixture
def events_of(tmp_path):
    def run(content, **settings):
        path = tmp_path / "events.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_events(path, ReadOptions(**settings))

    return run


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.replace(",", ";").replace("\n", ";\r\n").encode("cp1252"),
        CLEAN.replace("2024-03-31", "45382").replace("2024-04-02 14:30", "45384.6041666667"),
        "Maintenance log\n\n" + CLEAN + ",,,\n",
        "Event,Date,Unit,Comment\nOverhauled,31/03/2024,Pümp 1,new seals\nFAILED,02/04/2024 2:30 PM,007\n",
        "unit,date,time,event,note\nPümp 1,31.03.2024,,rebuilt,new seals\n007,02.04.2024,14:30,breakdown\n",
    ],
)
def test_every_form_reads_as_the_clean_file(events_of, content):
    events, problems = events_of(content)
    assert ([(e.unit, e.time, e.event, e.note, e.whole_day) for e in events], problems) == (EVENTS, [])


def test_a_point_a_note_with_commas_and_the_fleets_zone(events_of):
    content = "unit,time,event,point,note\nP1,2024-03-31,sensor_change,DE,glued, not screwed\n"
    time = datetime(2024, 3, 30, 23, tzinfo=UTC)
    assert events_of(content, timezone="Europe/Berlin") == (
        [Event(2, "P1", time, "sensor change", "glued, not screwed", "DE", whole_day=True)],
        [],
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("P1,2024-03-01,no failure", "'no failure' is not an event"),
        ("P1,2024-03-01,overhaul planned", "'overhaul planned' is not an event"),
        ("P1,soon,overhaul", "'soon' is not a date"),
        ("P1,2024-02-30,overhaul", "'2024-02-30' is not a date"),
        ("P1,01/02/2024,overhaul", "in '01/02/2024' the day and the month could be swapped"),
        (",2024-03-01,overhaul", "it names no unit"),
        ('P1,2024-03-01,"overhaul', "its quotes do not pair up"),
    ],
)
def test_a_bad_line_does_not_stop_the_others(events_of, line, cause):
    events, (problem,) = events_of(f"unit,time,event\n{line}\nP2,2024-03-05,overhaul\n")
    assert [(event.number, event.unit) for event in events] == [(3, "P2")]
    assert problem.startswith(f"events.csv line 2: {cause}")


def test_a_file_needs_its_header_unless_it_is_empty(events_of):
    assert events_of("") == ([], [])
    with pytest.raises(PumpflowError, match=r"events\.csv, line 1: it needs a header .* unit, time, event"):
        events_of("P1,2024-03-01,overhaul\n")
