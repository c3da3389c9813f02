"""`pumpflow status`, and the summary that ends a run."""

from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from pumpflow.commands.terminal import (
    FleetOption,
    JsonOption,
    ProjectArgument,
    echo,
    print_json,
    print_table,
    warn,
)

if TYPE_CHECKING:
    from pumpflow.report.standing import UnitStatus
    from pumpflow.store.fleet import FleetStore

MOST_WARNINGS = 10


def status(project: ProjectArgument, fleet: FleetOption = None, json: JsonOption = False) -> None:
    """Show each unit's verdict, worst unit first."""
    from pumpflow.pipeline.status import fleet_status
    from pumpflow.settings.project import load_project
    from pumpflow.store.fleet import FleetStore

    for each in load_project(project).select(fleet):
        found = fleet_status(FleetStore(each))
        if not found.units:
            warn(f"{each.name}: nothing is ingested with these settings yet; `pumpflow run` does that")
        elif not found.diagnosed:
            warn(
                f"{each.name}: some verdicts are not yet those of {found.model}; `pumpflow run` updates them"
            )
        if json:
            for unit in found.units:
                fields = asdict(unit)
                standing = fields.pop("standing") or {"verdict": None}
                print_json({**fields, "level": unit.level, **standing})
        elif found.units:
            models = sorted({unit.standing.model for unit in found.units if unit.standing})
            headers = ["unit", "level", "verdict", "confidence", "agree", "since", "recordings", "note"]
            zone = ZoneInfo(each.settings.timezone)
            print_table(
                headers,
                (_row(unit, zone) for unit in found.units),
                f"{each.name} (model {', '.join(models) or 'none'})",
            )
            for line in _quarantined(found.units):
                echo(line)
            echo()


def _row(unit: "UnitStatus", zone: ZoneInfo) -> list[object]:
    from pumpflow.settings.base import BAD_DATA

    standing = unit.standing
    if standing is None:
        return [unit.unit, unit.level, None, None, None, None, unit.recordings, None]
    notes = [f"latest reading: {standing.latest}"] * (standing.latest != standing.verdict)
    notes += [standing.evidence] * (standing.verdict == BAD_DATA)
    notes += [f"silent since {standing.last_seen.astimezone(zone):%Y-%m-%d}"] * unit.silent
    return [
        unit.unit,
        unit.level,
        standing.verdict,
        f"{standing.confidence:.2f}",
        f"{standing.agreeing} of {standing.readings}",
        f"{standing.since.astimezone(zone):%Y-%m-%d %H:%M}",
        unit.recordings,
        "; ".join(notes),
    ]


def _quarantined(units: list["UnitStatus"]) -> list[str]:
    return [
        f"quarantined: {unit.unit}/{file.file}: {file.reason}" for unit in units for file in unit.quarantined
    ]


def print_summary(store: "FleetStore") -> None:
    """How a fleet stands after a run, and what the user should mend."""
    from pumpflow.pipeline.status import fleet_status
    from pumpflow.report.standing import LEVELS
    from pumpflow.store import models
    from pumpflow.store.files import read_record

    name, found = store.fleet.name, fleet_status(store)
    gathered = read_record(store.training_set, models.TrainingSet)
    for warnings in (_quarantined(found.units), gathered.problems if gathered else ()):
        for line in warnings[:MOST_WARNINGS]:
            warn(f"{name}: {line}")
        if len(warnings) > MOST_WARNINGS:
            warn(f"{name}: and {len(warnings) - MOST_WARNINGS} more, which the reports list")
    levels = Counter(unit.level for unit in found.units)
    counts = ", ".join(f"{levels[level]} {level}" for level in LEVELS if levels[level])
    recordings = sum(unit.recordings for unit in found.units)
    echo(f"{name}: {counts or 'no units'}; recordings: {recordings}")
    if card := models.latest_card(store):
        score = "" if card.score is None else f" (held-out macro-F1 {card.score:.3f})"
        if card.version == found.model:
            echo(f"  model {card.version} is serving{score}")
        else:
            why = f"{found.model} is pinned" if card.decision.passed else card.decision.reason
            echo(f"  model {card.version}{score} is not promoted: {why}; `pumpflow promote` overrides that")
    if (report := store.fleet.reports / "health.html").exists():
        echo(f"  {report}")
