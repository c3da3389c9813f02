"""`health.html` and `health.csv`: the fleet, worst unit first.

Each unit's charts are drawn apart from the page, so that they can be kept until the unit changes.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from pumpflow.health.standing import Standing
from pumpflow.report.charts import Chart
from pumpflow.report.pages import render
from pumpflow.report.words import is_known

MOST_DRAWN = 12
"""How many units get charts. Drawing more would slow a run down, and the console draws any unit."""

_COLUMNS = (
    *("unit", "level", "verdict", "confidence", "since", "agreeing", "readings", "latest", "last_seen"),
    *("silent", "health_index", "evidence", "nearest", "file", "row", "model", "recordings", "quarantined"),
    *("point", "reason", "action", "remaining_days", "remaining_days_low", "remaining_days_high"),
)
# Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[-+=@－＋＝＠])")


@dataclass(frozen=True)
class ReadingLine:
    """A line of a table of readings."""

    identity: int
    time: datetime | None
    """None if only the file has a date."""
    point: str
    place: str
    """The file, and where a snapshot is in it."""
    level: str
    verdict: str
    best_match: str | None
    confidence: float | None
    health_index: float | None


@dataclass(frozen=True)
class Detail:
    """What a page shows of a unit besides its standing."""

    readings: Sequence[ReadingLine]
    """The latest few, newest first."""
    charts: Sequence[Chart]
    signals: str = ""
    """Which recordings are drawn, or why they are not."""
    complete: bool = True


@dataclass(frozen=True)
class Drawn:
    """What is kept of a unit from one report to the next."""

    growth: str
    markup: str = ""
    """Its readings and charts."""


@dataclass(frozen=True)
class Health:
    fleet: str
    note: str
    zone: tzinfo
    now: datetime
    model: str | None
    diagnosed: bool
    """Whether the levels rest on today's readings, labels and model."""
    units: Sequence[Standing]
    """Worst first."""


def draw_unit(detail: Detail, zone: tzinfo) -> str:
    return render("detail.html", zone, detail=detail)


def health_page(health: Health, drawn: Callable[[Standing, bool], Drawn]) -> str:
    """`drawn` is asked about each unit that needs attention, and told whether its charts are wanted."""
    wanting = [unit for unit in health.units if unit.is_warned or unit.level == "watch"]
    return render(
        "health.html",
        health.zone,
        page=health,
        drawn={unit.unit: drawn(unit, rank < MOST_DRAWN) for rank, unit in enumerate(wanting)},
        without_charts=len(wanting[MOST_DRAWN:]),
        counts=Counter(unit.level for unit in health.units),
    )


def work_order(
    unit: Standing, growth: str, detail: Detail, alert: str | None, note: str, zone: tzinfo, now: datetime
) -> str:
    """A sheet for the mechanic. `alert` is the id of the alert that it answers."""
    page = Health(unit.fleet, note, zone, now, unit.model, True, [unit])
    return render("order.html", zone, page=page, unit=unit, growth=growth, detail=detail, alert=alert)


def health_csv(health: Health) -> bytes:
    """The list. It starts with a byte order mark, without which Excel misreads names that are not ASCII."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for unit in health.units:
        quarantined = "; ".join(f"{each.file}: {each.reason}" for each in unit.quarantined)
        row = vars(unit) | {"quarantined": quarantined}
        writer.writerow(_cell(row.get(column), health.zone) for column in _COLUMNS)
    return text.getvalue().encode("utf-8-sig")


def as_text(text: str) -> str:
    """The text for a spreadsheet's cell, with a quote in front of what would be taken for a formula."""
    return _FORMULA.sub(r"\1'", text)


def _cell(value: object, zone: tzinfo) -> object:
    if isinstance(value, str):
        return as_text(value)
    if isinstance(value, datetime):
        return value.astimezone(zone).isoformat(" ", "seconds")
    if isinstance(value, float):
        return round(value, 3) if is_known(value) else None
    return value
