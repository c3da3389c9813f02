"""What Dagster shows in place of a fleet whose settings have a mistake."""

import re

import dagster as dg

from pumpflow.automation.sensors import INTERVAL_S
from pumpflow.digest import digest
from pumpflow.resources.store import Store


def broken_fleet(name: str, mistake: str) -> dg.Definitions:
    """An asset that holds the message, and a sensor whose ticks fail with it."""
    # The name itself may be the mistake, or differ from another fleet's only where Dagster allows no difference.
    prefix = (
        name if re.fullmatch(r"\w+", name, re.ASCII) else re.sub(r"(?a)\W", "_", f"{name}_{digest(name)[:4]}")
    )

    @dg.sensor(
        name=f"{prefix}_settings",
        description=f"The fleet is not being watched.\n\n{_verbatim(mistake)}",
        minimum_interval_seconds=INTERVAL_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def settings(pumpflow_store: Store) -> dg.SkipReason:
        pumpflow_store.fleet(name)
        return dg.SkipReason("the settings have been edited: reload the definitions")

    asset = dg.AssetSpec(
        [prefix, "settings"],
        description=settings.description,
        group_name="broken_fleets",
        metadata={"error": mistake},
    )
    return dg.Definitions(assets=[asset], sensors=[settings])


def _verbatim(text: str) -> str:
    """A description is Markdown, in which an indented line is shown as it is."""
    return "\n".join(f"    {line}" for line in text.splitlines())
