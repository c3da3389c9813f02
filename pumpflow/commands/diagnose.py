"""`pumpflow diagnose`."""

import os
from typing import Annotated

import typer

from pumpflow.commands.terminal import FleetOption, JsonOption, ProjectArgument, print_json, print_table, warn
from pumpflow.errors import PumpflowError


def diagnose(
    project: ProjectArgument,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Recordings of the fleet's kind.")],
    fleet: FleetOption = None,
    unit: Annotated[
        str, typer.Option(metavar="NAME", help="Whose files they are, to use that unit's baseline.")
    ] = "",
    point: Annotated[str, typer.Option(metavar="NAME", help="Where on the unit they were measured.")] = "",
    rpm: Annotated[
        float | None, typer.Option(help="The shaft's speed, if the files do not state it.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Give verdicts and symptoms for files, storing nothing. It needs no model and no earlier recording."""
    from concurrent.futures import ThreadPoolExecutor

    from pumpflow.diagnoser import Diagnosis, load_model
    from pumpflow.settings.base import BAD_DATA

    model = load_model(project, fleet)
    unread, table = [], []

    def judge(file: str) -> list[Diagnosis]:
        try:
            return model.diagnose(file, unit=unit, point=point, rpm=rpm)
        except PumpflowError as error:
            unread.append(file)
            warn(f"error: {error}")
            return [Diagnosis(0, BAD_DATA, None, 0.0, None, str(error), None, model.version)]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for file, found in zip(files, pool.map(judge, files), strict=True):
            for d in found:
                if json:
                    print_json({"file": file, **vars(d), "symptoms": [each.as_dict() for each in d.symptoms]})
                else:
                    table.append(
                        [
                            file,
                            d.row,
                            d.verdict,
                            f"{d.confidence:.2f}" if d.best_match else None,
                            d.best_match,
                            d.nearest,
                            d.evidence,
                        ]
                    )
    if table:
        print_table(
            ["file", "row", "verdict", "confidence", "best match", "nearest labelled", "evidence"], table
        )
    if unread:
        raise typer.Exit(1)
