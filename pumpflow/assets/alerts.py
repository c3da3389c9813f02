"""The asset that brings a fleet's warnings to people."""

import dagster as dg

from pumpflow import versions
from pumpflow.assets.naming import Names
from pumpflow.resources.store import Store


def alerts_asset(names: Names) -> dg.AssetsDefinition:
    @dg.asset(**names.asset("alerts", after=["diagnoses"], kinds={"json"}, version=versions.JUDGING))
    def alerts(pumpflow_store: Store) -> dg.MaterializeResult:
        """An alert for each episode on a unit, which stays open until a person closes it. Each is sent once."""
        from pumpflow.assets.metadata import path, table
        from pumpflow.pipeline.alerts import alerts as read_alerts
        from pumpflow.pipeline.notifications import notify
        from pumpflow.pipeline.raising import update_alerts

        store = pumpflow_store.fleet(names.fleet.name)
        added, failures = update_alerts(store), notify(store)
        live = read_alerts(store)
        rows = ((each.id, each.unit, each.level, each.state, each.fault, each.evidence) for each in live)
        return dg.MaterializeResult(
            metadata={
                "dagster/row_count": len(live),
                "opened": sum(entry.kind == "opened" for entry in added),
                "escalated": sum(entry.kind == "escalated" for entry in added),
                "not_notified": "; ".join(map(str, failures)) or "nobody",
                "path": path(store.alerts),
                "worst_first": table(["id", "unit", "level", "state", "fault", "evidence"], rows),
            }
        )

    return alerts
