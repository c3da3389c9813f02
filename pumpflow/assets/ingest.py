"""The assets that are partitioned by unit."""

from typing import TYPE_CHECKING

import dagster as dg

from pumpflow import versions
from pumpflow.assets.naming import Names
from pumpflow.resources.compute import Compute
from pumpflow.resources.store import Store

if TYPE_CHECKING:
    from pumpflow.pipeline.ingest import Ingest


class Backfill(dg.Config):
    """Which of a unit's new recordings to take. By default, all."""

    since: str | None = None
    until: str | None = None
    settle_s: float = 0


def ingest_assets(names: Names) -> list[dg.AssetsDefinition]:
    is_vibration = names.fleet.kind == "vibration"

    def ingest(context: dg.AssetExecutionContext, store: Store, compute: Compute) -> "Ingest":
        from pumpflow.pipeline.ingest import Ingest

        return Ingest(store.fleet(names.fleet.name), context.partition_key, compute)

    @dg.asset(
        partitions_def=names.units,
        **names.asset(
            "raw_recordings",
            after=[],
            kinds={"file"},
            version=versions.READING,
            checks={
                "data_quality": "No file is quarantined, and at most a twentieth of the data is set aside."
            },
        ),
    )
    def raw_recordings(
        context: dg.AssetExecutionContext, config: Backfill, pumpflow_store: Store, pumpflow_compute: Compute
    ) -> dg.MaterializeResult:
        """The files in a unit's folder, each accepted, a duplicate, or quarantined with its reason."""
        from pumpflow.assets.results import describe_recordings
        from pumpflow.pipeline.tasks import Span

        unit = ingest(context, pumpflow_store, pumpflow_compute)
        fleet = unit.store.fleet
        entries = unit.read(Span.parse(config.since, config.until, fleet.read_options), config.settle_s)
        return describe_recordings(fleet.recordings / unit.unit, entries)

    @dg.asset(
        partitions_def=names.units,
        **names.asset(
            "imfs",
            after=["raw_recordings"],
            kinds={"dask", "parquet"},
            version=versions.EEMD,
            checks={"completeness": "Each window's IMFs and residue sum to the window."},
        ),
    )
    def imfs(
        context: dg.AssetExecutionContext, pumpflow_store: Store, pumpflow_compute: Compute
    ) -> dg.MaterializeResult:
        """Each window's intrinsic mode functions: a parquet file a recording, several for a long one."""
        from pumpflow.assets.results import describe_imfs

        unit = ingest(context, pumpflow_store, pumpflow_compute)
        return describe_imfs(unit.store, unit.unit, unit.decompose())

    @dg.asset(
        partitions_def=names.units,
        **names.asset(
            names.features,
            after=["imfs" if is_vibration else "raw_recordings"],
            kinds={"parquet"},
            version=versions.FEATURES,
        ),
    )
    def features(
        context: dg.AssetExecutionContext, pumpflow_store: Store, pumpflow_compute: Compute
    ) -> dg.MaterializeResult:
        """A unit's features, a row a window or snapshot, with the reason beside each row that is set aside."""
        from pumpflow.assets.results import describe_features

        return describe_features(ingest(context, pumpflow_store, pumpflow_compute).commit())

    return [raw_recordings, imfs, features] if is_vibration else [raw_recordings, features]
