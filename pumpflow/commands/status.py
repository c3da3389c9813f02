"""`pumpflow status`, and the summary that ends a run."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import typer

from pumpflow.commands.terminal import (
    CsvOption,
    FleetOption,
    JsonOption,
    ProjectArgument,
    echo,
    exit_if_broken,
    one_format,
    print_csv,
    print_json,
    print_table,
    warn,
)

if TYPE_CHECKING:
    from pumpflow.health.standing import Standing
    from pumpflow.store.fleet import FleetStore

MOST_WARNINGS = 10


def status(
    project: ProjectArgument,
    fleet: FleetOption = None,
    as_of: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Say what was said then. A date means the end of that day."),
    ] = None,
    json: JsonOption = False,
    csv: CsvOption = False,
) -> None:
    """Show each unit's level and what is wrong with it, the worst unit first."""
    from pumpflow.pipeline.opening import open_stores
    from pumpflow.pipeline.progress import is_judged
    from pumpflow.pipeline.status import fleet_status
    from pumpflow.pipeline.survey import Survey
    from pumpflow.readers.time.times import parse_until
    from pumpflow.settings.project import read_project

    one_format(json, csv)
    everyone: list[Standing] = []
    stores, mistakes = open_stores(read_project(project), fleet)
    for store in stores:
        each = store.fleet
        units = fleet_status(store, parse_until(as_of, each.read_options) if as_of else None)
        if not units and not each.mistake:
            warn(
                f"{each.name}: "
                + (
                    "nothing had been said by then"
                    if as_of
                    else "nothing is ingested yet; `pumpflow run` does that"
                )
            )
        elif not as_of and not each.mistake and not is_judged(Survey(store)):
            warn(f"{each.name}: its inputs have changed since it was judged; `pumpflow run` updates it")
        if csv:
            everyone += units
        elif json:
            for unit in units:
                print_json(unit.model_dump())
        elif units:
            models, zone = (
                sorted({unit.model for unit in units if unit.model}),
                ZoneInfo(each.settings.timezone),
            )
            headers = [
                "unit",
                "level",
                "verdict",
                "confidence",
                "agree",
                "since",
                "days left",
                "recordings",
                "note",
            ]
            print_table(
                headers,
                (_row(unit, zone) for unit in units),
                f"{each.name} (model {', '.join(models) or 'none'})",
            )
            for line in _quarantined(units):
                echo(line)
            echo()
    if csv:
        from pumpflow.pipeline import flat

        print_csv(flat.STATUS.names, [flat.status_table(everyone)])
    exit_if_broken(mistakes)


def _row(unit: "Standing", zone: ZoneInfo) -> list[object]:
    notes = [f"{each.point}: {each.text}".removeprefix(": ").partition("; ")[0] for each in unit.symptoms[:1]]
    notes += [unit.reason] * bool(unit.reason)
    notes += [f"latest reading: {unit.latest}"] * (unit.latest != unit.verdict and not unit.reason)
    if unit.silent and unit.last_seen:
        notes.append(f"last reading {unit.last_seen.astimezone(zone):%Y-%m-%d}")
    left = (unit.remaining_days, unit.remaining_days_low, unit.remaining_days_high)
    return [
        unit.unit,
        unit.level,
        unit.verdict,
        None if unit.confidence is None else f"{unit.confidence:.2f}",
        f"{unit.agreeing} of {unit.readings}" if unit.readings else None,
        unit.since and f"{unit.since.astimezone(zone):%Y-%m-%d %H:%M}",
        None if unit.remaining_days is None else "{:.0f} ({:.0f} to {:.0f})".format(*left),
        unit.recordings,
        "; ".join(notes),
    ]


def _quarantined(units: Sequence["Standing"]) -> list[str]:
    return [
        f"quarantined: {unit.unit}/{file.file}: {file.reason}" for unit in units for file in unit.quarantined
    ]


def print_summary(store: "FleetStore") -> None:
    """How a fleet stands after a run, and what the user should mend."""
    from pumpflow.health.alerts import alerts_of
    from pumpflow.health.judge import LEVELS
    from pumpflow.pipeline.progress import read_judged
    from pumpflow.pipeline.status import fleet_status
    from pumpflow.store import models
    from pumpflow.store.alerts import read_entries
    from pumpflow.store.files import read_document

    name, units = store.fleet.name, fleet_status(store)
    notes = (read_document(store.training_set, models.TrainingSet), read_judged(store))
    problems = list(dict.fromkeys(problem for note in notes if note for problem in note.problems))
    for warnings in (_quarantined(units), problems):
        for line in warnings[:MOST_WARNINGS]:
            warn(f"{name}: {line}")
        if len(warnings) > MOST_WARNINGS:
            warn(f"{name}: and {len(warnings) - MOST_WARNINGS} more, which the reports list")

    levels = Counter(unit.level for unit in units)
    counts = ", ".join(f"{levels[level]} {level}" for level in LEVELS if levels[level])
    archived = sum(unit.archived for unit in units)
    echo(
        f"{name}: {counts or 'no units'}; recordings: {sum(unit.recordings for unit in units)}"
        + f", {archived} of them archived" * bool(archived)
    )
    for points, count in Counter(tuple(unit.points) for unit in units if any(unit.points)).most_common(
        MOST_WARNINGS
    ):
        names = ", ".join(point or "(unnamed)" for point in points)
        echo(f"  measurement points of {count} unit{'s' * (count > 1)}: {names}")
    if count := sum(alert.state != "closed" for alert in alerts_of(read_entries(store), name).values()):
        echo(f"  {count} alert{' is' if count == 1 else 's are'} not closed; `pumpflow alerts` says more")
    if card := models.latest_card(store):
        serving, score = (
            models.read_serving(store),
            "" if card.score is None else f" (held-out macro-F1 {card.score:.3f})",
        )
        if serving and card.version == serving.version:
            echo(f"  model {card.version} is serving{score}")
        else:
            why = f"{serving.version} is pinned" if serving and card.decision.passed else card.decision.reason
            echo(f"  model {card.version}{score} is not promoted: {why}; `pumpflow promote` overrides that")
    if (report := store.fleet.reports / "health.html").exists():
        echo(f"  {report}")
