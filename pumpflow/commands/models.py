"""`pumpflow models` and `pumpflow promote`."""

from typing import Annotated

import typer

from pumpflow.commands.terminal import (
    FleetOption,
    JsonOption,
    ProjectArgument,
    echo,
    exit_if_broken,
    print_json,
    print_table,
)
from pumpflow.errors import PumpflowError


def models(project: ProjectArgument, fleet: FleetOption = None, json: JsonOption = False) -> None:
    """List the model versions, newest first."""
    from pumpflow.pipeline.opening import open_store
    from pumpflow.settings.project import load_project
    from pumpflow.store.models import read_card, read_serving, version_names

    fleets, mistakes = load_project(project).divide(fleet)
    for store in map(open_store, fleets):
        serving = read_serving(store)
        rows = []
        for card in (read_card(store, name) for name in reversed(version_names(store))):
            serves = serving is not None and serving.version == card.version
            pinned = serving is not None and serves and serving.pinned
            if json:
                print_json(
                    {"fleet": store.fleet.name, "serving": serves, "pinned": pinned}
                    | card.model_dump(mode="json")
                )
            rows.append(
                [
                    card.version,
                    "pinned" if pinned else "serving" if serves else "",
                    f"{card.created:%Y-%m-%d %H:%M} UTC",
                    card.training_set.recipe.recipe,
                    sum(card.training_set.readings.values()),
                    None if card.score is None else f"{card.score:.3f}",
                    f"{'passed' if card.decision.passed else 'failed'}: {card.decision.reason}",
                ]
            )
        if not json:
            print_table(
                ["version", "state", "created", "recipe", "readings", "macro-F1", "comparison"],
                rows,
                store.fleet.name,
            )
            echo()
    exit_if_broken(mistakes)


def promote(
    project: ProjectArgument,
    version: Annotated[str | None, typer.Argument(help="The version to pin, such as v3.")] = None,
    fleet: FleetOption = None,
    rollback: Annotated[
        bool, typer.Option("--rollback", help="Pin the last good version before the serving one.")
    ] = False,
    unpin: Annotated[
        bool, typer.Option("--unpin", help="Go back to the newest version that passed.")
    ] = False,
) -> None:
    """Pin a model version, roll back, or return to automatic promotion."""
    from pumpflow.pipeline.opening import open_store
    from pumpflow.settings.project import load_project
    from pumpflow.store.models import newest_passed, read_serving, serve

    if bool(version) + rollback + unpin != 1:
        raise PumpflowError(
            "give one of a version, --rollback and --unpin; `pumpflow models` lists the versions"
        )
    store = open_store(load_project(project).fleet(fleet))
    if rollback:
        current = read_serving(store)
        version = newest_passed(store, before=current.version) if current else None
        if not version:
            raise PumpflowError(f"the fleet {store.fleet.name} has no earlier version to roll back to")
    serving = serve(store, pin=version and f"v{version.lower().removeprefix('v')}", unpin=unpin)
    if serving is None:
        raise PumpflowError(f"the fleet {store.fleet.name} has no model yet; `pumpflow run` trains one")
    state = (
        "pinned until `pumpflow promote --unpin`" if serving.pinned else "and better models will replace it"
    )
    echo(
        f"{serving.version} is serving, {state}. The sensor or `pumpflow run` brings the stored verdicts up to date."
    )
