"""What the witness needs from a baseline, whether that is one of waveforms or of snapshots."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Protocol

from pumpflow.arrays import Floats, Integers
from pumpflow.health.trend.series import Flags


class Course(Enum):
    """Where a deviation is heading."""

    NEW = "not yet confirmed"
    RISING = "still rising"
    STEADY = "not growing fast"
    HELD = "not yet shown to have recovered"


@dataclass(frozen=True)
class Evidence:
    """How consecutive running readings differ from the baseline.

    A track is one thing that is followed, such as a channel's band or a sensor's scatter. The arrays are
    (tracks, readings) unless they say otherwise, and NaN where a reading does not show the track.
    """

    tracks: Integers
    """(tracks,): each track's number, which stays the same when the baseline is refitted."""
    score: Floats
    """The evidence gathered up to each reading, in tolerances. Above 1 it raises a warning."""
    single: Floats
    """The score of each reading taken alone. It may cover only the first tracks."""
    unrest: Floats
    """The score by which recovery is judged."""
    size: Floats
    """How large the deviation is, in the unit that the baseline's words use."""
    quiet: Flags
    """The track is at its baseline, so any later departure began after this reading."""
    grave: Flags
    """(readings,): the deviation is large enough for an alarm, if its score is too."""
    novel: Flags
    """(readings,): the reading shows conditions or sensors that the baseline has yet to learn."""
    deviations: Floats
    """(sources, readings), as in `Trend.deviations`."""
    warming: Flags | None = None
    """(readings,): the machine is still cold after a stop, so the reading is neither judged nor learnt."""
    suspects: Callable[[Integers], Integers] | None = None
    """Gives for some readings the one source that moves while the others stay put, or -1."""


class Baseline(Protocol):
    """What is healthy at one point. `rows` are ascending positions in its series."""

    sources: tuple[str, ...]
    """The channels or sensors. Track number t belongs to source `t % len(sources)`."""
    track_count: int
    memory: int
    """How many earlier readings the evidence of a reading draws on."""
    lately: int
    """How many readings back a departure is compared, to tell whether it is still rising."""
    longest_recovery: int
    """The most calm readings that a warning needs to clear."""
    longest_wording: int
    """The most readings for which a symptom's words may stand before they are renewed."""

    def weigh(self, rows: Integers, past: Integers | None = None) -> Evidence:
        """Compare these readings with what has been learnt so far.

        Each draws on at most `past` of the readings before it, or else on all of them.
        """

    def learn(self, rows: Integers, novel: Flags) -> None:
        """Take these readings for healthy."""

    def accept(self, rows: Integers, evidence: Evidence, before: Integers) -> None:
        """Learn readings that a person vouched for, however far they depart. `before` led up to the last of them."""

    def comparable(self, track: int, accused: int, rows: Integers) -> Flags:
        """Which of `rows` would show the departure that the reading `accused` showed on this track."""

    def words(self, track: int, size: float, course: Course) -> str:
        """Say what has changed, by how much, and where it is heading."""
