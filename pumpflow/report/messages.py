"""The words of a notification. They are plain text, which Apprise escapes for services that take HTML or Markdown."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote
from zoneinfo import ZoneInfo

from pumpflow.health.alerts import Alert, Grounds
from pumpflow.settings.project import Fleet, Project

MOST_LISTED = 20


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    type: Literal["info", "warning", "failure"]


def message(alerts: Sequence[Alert], fleet: Fleet) -> Message:
    """One alert in full, or a digest of several, which come the worst first."""
    worst, console = alerts[0], fleet.project.settings.console_url
    if len(alerts) == 1:
        title, lines = _headline(worst), _details(worst, fleet)
    else:
        counts = ", ".join(f"{count} {level}" for level, count in Counter(a.level for a in alerts).items())
        title = f"{fleet.name}: {len(alerts)} alerts ({counts})"
        lines = [line for alert in alerts[:MOST_LISTED] for line in (*_details(alert, fleet), "")]
        more = len(alerts) - MOST_LISTED
        lines.append(f"{more} more: {console}/" if more > 0 else f"The plant: {console}/")
    body = "\n".join(map(_inert, lines))
    return Message(_inert(title), body, "failure" if worst.level == "alarm" else "warning")


def trial_message(project: Project) -> Message:
    body = f"Alerts of {project.folder.name} will arrive here. The console: {project.settings.console_url}/"
    return Message("pumpflow: a test message", _inert(body), "info")


def time_left(alert: Grounds) -> str:
    days = (alert.remaining_days, alert.remaining_days_low, alert.remaining_days_high)
    return "" if None in days else "{:.0f} days ({:.0f} to {:.0f})".format(*days)


def _headline(alert: Alert) -> str:
    what = "".join([f", {alert.fault}" * bool(alert.fault), f" at {alert.point}" * bool(alert.point)])
    return f"{alert.unit} ({alert.fleet}): {alert.level}{what}"


def _details(alert: Alert, fleet: Fleet) -> list[str]:
    console, zone = fleet.project.settings.console_url, ZoneInfo(fleet.settings.timezone)
    facts = {
        "Unit": f"{alert.unit} ({alert.fleet})",
        "Level": alert.level,
        "Point": alert.point,
        "Fault": alert.fault or "not named",
        "Evidence": alert.evidence,
        "Since": alert.since and f"{alert.since.astimezone(zone):%Y-%m-%d %H:%M %Z}",
        "Action": alert.action,
        "Time left": time_left(alert) or "no estimate",
        "Alert": f"{console}/alerts/{alert.id}",
        "History": f"{console}/fleets/{alert.fleet}/units/{quote(alert.unit, safe='')}",
    }
    return [f"{name}: {fact}" for name, fact in facts.items() if fact]


def _inert(line: str) -> str:
    """A line that no name in it can break into two, or turn into a mention of a chat's members."""
    line = "".join(each if each.isprintable() else " " for each in line)
    return re.sub(r"(?i)(?<=@)(?=everyone|here|channel|all\b)|(?<=<)(?=[@!#])", "\u200b", line)
