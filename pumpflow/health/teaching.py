"""Which readings a label would teach the most.

Each unit offers one reading, the one behind its level, since its neighbours would teach the same. Those that the
model understands least come first. Repeats of one verdict sink, so that the list covers different faults.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from pumpflow.health.standing import Standing
from pumpflow.settings.base import BAD_DATA, NORMAL, STOPPED, UNKNOWN

_SURE = 0.9


class Question(NamedTuple):
    unit: Standing
    worth: float
    """From 0 to 1."""
    why: str


def questions(units: Iterable[Standing], known: Collection[str]) -> list[Question]:
    """The most useful first. `known` holds the labels that the serving model has learnt."""
    asked, ranked = Counter[str | None](), []
    for question in sorted(filter(None, (_question(unit, known) for unit in units)), key=_rank):
        asked[question.unit.verdict] += 1
        ranked.append(question._replace(worth=question.worth / asked[question.unit.verdict] ** 0.5))
    return sorted(ranked, key=_rank)


def _rank(question: Question) -> tuple[float, tuple[int, float, str]]:
    return -question.worth, question.unit.urgency


def _question(unit: Standing, known: Collection[str]) -> Question | None:
    if unit.file is None or unit.verdict in (BAD_DATA, STOPPED):
        return None
    if unit.is_warned and unit.verdict == UNKNOWN:
        return Question(unit, 1, "It departs from healthy, and nothing can name the cause.")
    if unit.is_warned and unit.verdict not in known and unit.verdict != NORMAL:
        return Question(unit, 0.8, f"It looks like {unit.verdict}, of which no model has an example.")
    if unit.confidence is not None and unit.confidence < _SURE:
        return Question(
            unit, 1 - unit.confidence, f"The model is only {unit.confidence:.0%} sure of {unit.verdict}."
        )
    if unit.level == "watch":
        return Question(
            unit, 0.2, "It is odd. If the machine is sound, a label widens what counts as healthy."
        )
    return None
