"""What a report or a work order shows of one unit."""

from itertools import islice

from pumpflow.errors import PumpflowError
from pumpflow.health.thresholds import LATEST
from pumpflow.pipeline.reports.history import UnitHistory
from pumpflow.pipeline.reports.reading import Reading
from pumpflow.pipeline.reports.trends import Trends
from pumpflow.report.health import Detail

_POINTS = 400
_TRENDS_OF_WAVEFORMS, _TRENDS_OF_SNAPSHOTS = 2, 6
_SIGNALS = ("envelope", "spectrum", "imfs")


def unit_detail(history: UnitHistory) -> Detail:
    """The most telling trends, the signals of the reading behind the level, and its point's latest readings."""
    reading, has_waveforms = Reading(history, history.position()), history.store.fleet.traits.has_waveforms
    lines = history.lines(reading.of_point[-LATEST:][::-1].tolist())
    trends = islice(
        Trends(history).offers().values(), _TRENDS_OF_WAVEFORMS if has_waveforms else _TRENDS_OF_SNAPSHOTS
    )
    charts = [offer.make(_POINTS) for offer in trends]
    if not (offers := reading.offers()):
        return Detail(lines, charts)
    try:
        signals = [offers[key].make(_POINTS) for key in _SIGNALS]
    except PumpflowError as error:
        return Detail(
            lines, charts, f"The signals of {reading.line.place} are not drawn: {error}.", complete=False
        )
    against = (
        f"Grey is {reading.baseline[0]}, of its baseline."
        if reading.baseline
        else "It has no baseline to draw."
    )
    return Detail(
        lines,
        charts + signals,
        f"The signals are those of {reading.line.place}, {reading.channel}. {against}",
    )
