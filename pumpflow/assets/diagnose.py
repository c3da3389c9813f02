"""The assets that lead from the serving model to the health report."""

import dagster as dg

from pumpflow import versions
from pumpflow.assets.naming import Names
from pumpflow.resources.store import Store


def diagnose_assets(names: Names) -> list[dg.AssetsDefinition]:
    fleet = names.fleet.name

    @dg.asset(
        **names.asset(
            "diagnoses", after=["serving_model", names.features], kinds={"parquet"}, version=versions.LEARNING
        )
    )
    def diagnoses(pumpflow_store: Store) -> dg.MaterializeResult:
        """A verdict for every recording or snapshot, with its evidence, its model and its file's hash."""
        from pumpflow.assets.results import describe_diagnoses
        from pumpflow.pipeline.diagnosis import update_diagnoses

        store = pumpflow_store.fleet(fleet)
        return describe_diagnoses(store, update_diagnoses(store))

    @dg.asset(
        **names.asset(
            "health_report",
            after=["diagnoses"],
            kinds={"html", "csv"},
            version=versions.REPORTS,
            checks={"no_silent_units": "Every unit has a reading within `silent_after_days`."},
        )
    )
    def health_report(pumpflow_store: Store) -> dg.MaterializeResult:
        """The fleet, worst unit first, with the evidence for each verdict."""
        from pumpflow.assets.results import describe_health
        from pumpflow.pipeline.reporting import write_health_report

        store = pumpflow_store.fleet(fleet)
        return describe_health(store, write_health_report(store))

    return [diagnoses, health_report]
