"""The assets that are partitioned by unit."""

from typing import TYPE_CHECKING

import dagster as dg

from pumpflow import versions
from pumpflow.assets.naming import Names
from pumpflow.resources.compute import Compute
from pumpflow.resources.store import Store

if TYPE_CHECKING:
    from pumpflow.pipeline.ingest.steps import Ingest


class Backfill(dg.Config):
    """Which of a unit's new recordings to take. By default, all."""

    since: str | None = None
    until: str | None = None
    settle_s: float = 0


def ingest_assets(names: Names) -> list[dg.AssetsDefinition]:
    has_waveforms = names.fleet.traits.has_waveforms

    def ingest(context: dg.AssetExecutionContext, store: Store, compute: Compute) -> "Ingest":
        from pumpflow.pipeline.ingest.steps import Ingest

        return Ingest(store.fleet(names.fleet.name), context.partition_key, compute)

    @dg.asset(
        partitions_def=names.units,
        **names.asset(
            "raw_recordings",
            after=[],
            kinds={"file"},
            version=versions.READING,
            checks={
                "data_quality": "No unit of the fleet has a quarantined file, or over 5 % of its data set aside."
            },
        ),
    )
    def raw_recordings(
        context: dg.AssetExecutionContext, config: Backfill, pumpflow_store: Store, pumpflow_compute: Compute
    ) -> dg.MaterializeResult:
        """The files in a unit's folder, each accepted, a duplicate, archived, or quarantined with its reason."""
        from pumpflow.assets.results import describe_recordings
        from pumpflow.pipeline.ingest.tasks import Span

        unit = ingest(context, pumpflow_store, pumpflow_compute)
        entries = unit.read(
            Span.parse(config.since, config.until, unit.store.fleet.read_options), config.settle_s
        )
        return describe_recordings(unit, entries)

    @dg.asset(
        partitions_def=names.units,
        **names.asset(
            "imfs",
            after=["raw_recordings"],
            kinds={"dask", "parquet"},
            version=versions.EEMD,
            checks={"completeness": "The IMFs that should be kept are there, and sum to their windows."},
        ),
    )
    def imfs(
        context: dg.AssetExecutionContext, pumpflow_store: Store, pumpflow_compute: Compute
    ) -> dg.MaterializeResult:
        """Each window's intrinsic mode functions: a parquet file a recording, several for a long one."""
        from pumpflow.assets.results import describe_imfs

        unit = ingest(context, pumpflow_store, pumpflow_compute)
        return describe_imfs(unit, unit.decompose())

    @dg.asset(
        partitions_def=names.units,
        **names.asset(
            names.features,
            after=["imfs" if has_waveforms else "raw_recordings"],
            kinds={"parquet"},
            version=versions.MEASURES,
        ),
    )
    def features(
        context: dg.AssetExecutionContext, pumpflow_store: Store, pumpflow_compute: Compute
    ) -> dg.MaterializeResult:
        """A unit's measures, a row a reading; and for waveforms the model's features, a row a window."""
        from pumpflow.assets.results import describe_features

        unit = ingest(context, pumpflow_store, pumpflow_compute)
        return describe_features(unit, unit.commit())

    return [raw_recordings, imfs, features] if has_waveforms else [raw_recordings, features]
