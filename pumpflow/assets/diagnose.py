"""The assets that lead from a fleet's features and models to its health report."""

import dagster as dg

from pumpflow import versions
from pumpflow.assets.naming import Names
from pumpflow.resources.store import Store


def baselines_asset(names: Names) -> dg.AssetsDefinition:
    """Both the retraining and the diagnosis begin with this one."""

    @dg.asset(**names.asset("baselines", after=[names.features], kinds={"parquet"}, version=versions.JUDGING))
    def baselines(pumpflow_store: Store) -> dg.MaterializeResult:
        """Each point's own baseline, and how each reading compares with it, its signatures and its limits."""
        from pumpflow.assets.results import describe_baselines
        from pumpflow.pipeline.diagnose.baselines import update_baselines

        store = pumpflow_store.fleet(names.fleet.name)
        return describe_baselines(store, update_baselines(store))

    return baselines


def diagnose_assets(names: Names) -> list[dg.AssetsDefinition]:
    fleet = names.fleet.name

    @dg.asset(
        **names.asset(
            "diagnoses",
            after=["serving_model", "life_model", "baselines", names.features],
            kinds={"parquet"},
            version=versions.JUDGING,
        )
    )
    def diagnoses(pumpflow_store: Store) -> dg.MaterializeResult:
        """Every reading's verdict, symptoms and level; and in the record, where each unit stands now."""
        from pumpflow.assets.results import describe_diagnoses
        from pumpflow.pipeline.diagnose.diagnoses import update_diagnoses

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
        from pumpflow.pipeline.reports.writing import write_health_report

        store = pumpflow_store.fleet(fleet)
        return describe_health(store, write_health_report(store))

    return [diagnoses, health_report]
