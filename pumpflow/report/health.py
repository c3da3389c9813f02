"""`health.html` and `health.csv`: the fleet, worst unit first.

Each unit's charts are drawn apart from the page, so that they can be kept until the unit changes.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime, tzinfo

from pumpflow.health.standing import Standing
from pumpflow.report import unit_charts
from pumpflow.report.pages import is_known, render
from pumpflow.report.unit_charts import History, Sensors, Waveform

CHART_BYTES = 17_500_000
"""Once the charts have taken this much, the remaining units, which are the healthiest, go without."""
_FINE, _COARSE = 480, 110
"""The points of a line. A large fleet is drawn coarsely, but for its worst units, so that a thousand fit."""
_SMALL_FLEET, _WORST = 300, 25

LEVEL_KEYS = {
    "alarm": ("▲", "a known fault, or severe damage"),
    "inspect": ("◆", "a lasting departure"),
    "watch": ("■", "an odd reading or two"),
    "no data": ("○", "silent, stopped or bad data"),
    "learning": ("…", "no baseline or model yet"),
    "ok": ("✓", "healthy"),
}
"""Each level's sign and meaning."""

_COLUMNS = (
    *("unit", "level", "verdict", "confidence", "since", "agreeing", "readings", "latest", "last_seen"),
    *("silent", "health_index", "evidence", "nearest", "file", "row", "model", "recordings", "quarantined"),
    *("point", "reason", "action", "remaining_days", "remaining_days_low", "remaining_days_high"),
)
# Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[-+=@－＋＝＠])")


@dataclass(frozen=True)
class ReadingLine:
    """A line of the table of a unit's latest readings."""

    time: datetime
    file: str
    row: int
    verdict: str
    best_match: str | None
    confidence: float | None
    health_index: float | None
    evidence: str


@dataclass(frozen=True)
class Vibration:
    """A unit's latest usable recording, and what it is set against."""

    file: str
    latest: Waveform
    healthy: Waveform | None
    healthy_source: str
    """Whose recordings the healthy ones are, in words."""


@dataclass(frozen=True)
class Detail:
    """All that is drawn for one unit."""

    history: History
    readings: Sequence[ReadingLine]
    """The latest few, newest first."""
    signals: Vibration | Sensors | None
    missing: str = ""
    """What could not be drawn, and why."""


@dataclass(frozen=True)
class Drawn:
    """A unit's markup: the first for its row of the list, the others for its own section."""

    sparkline: str
    readings: str
    charts: str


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


def draw_unit(detail: Detail, zone: tzinfo, points: int) -> Drawn:
    signals, charts = detail.signals, [unit_charts.trends(detail.history, zone, points)]
    if isinstance(signals, Vibration):
        channel = unit_charts.telling_channel(signals.latest, signals.healthy)
        for chart in (unit_charts.decomposition, unit_charts.spectra):
            charts.append(chart(signals.latest, channel, points, signals.healthy))
    elif signals:
        charts.append(unit_charts.sensor_strips(signals, points))
    figures = render(
        "unit_charts.html",
        zone,
        missing=detail.missing,
        charts=charts,
        vibration=signals if isinstance(signals, Vibration) else None,
        sensors=signals if isinstance(signals, Sensors) else None,
        most_sensors=unit_charts.MOST_SENSORS,
    )
    readings = render("unit_readings.html", zone, readings=detail.readings, snapshots=not detail.history.rms)
    return Drawn(str(unit_charts.sparkline(detail.history).markup()), readings, figures)


def health_page(health: Health, drawn: Callable[[str, int], Drawn | None]) -> str:
    """`drawn` gives a unit's markup from its name and the points of a line, as far as the page has room."""
    sections: dict[str, Drawn] = {}
    size = without = 0
    for rank, unit in enumerate(health.units):
        points = _FINE if len(health.units) <= _SMALL_FLEET or rank < _WORST else _COARSE
        if unit.verdict and size > CHART_BYTES:
            without += 1
        elif unit.verdict and (found := drawn(unit.unit, points)):
            sections[unit.unit] = found
            size += sum(len(part.encode()) for part in astuple(found))
    return render(
        "health.html",
        health.zone,
        page=health,
        sections=sections,
        without_charts=without,
        levels=LEVEL_KEYS,
        counts=Counter(unit.level for unit in health.units),
    )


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
