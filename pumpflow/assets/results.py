"""What the ingest and diagnose assets tell Dagster."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import dagster as dg

from pumpflow.assets.metadata import check, columns, path, picture, table
from pumpflow.digest import digest
from pumpflow.health.judge import LEVELS
from pumpflow.health.standing import Standing
from pumpflow.pipeline.ingest.steps import Ingest
from pumpflow.pipeline.ingest.tasks import Decomposed
from pumpflow.pipeline.reports.waveforms import newest_decomposed
from pumpflow.pipeline.specs import current_spec
from pumpflow.report import painter
from pumpflow.report.signal_charts import imf_chart
from pumpflow.store import health, imfs, models
from pumpflow.store.fleet import FleetStore
from pumpflow.store.manifest import Entry, Summary
from pumpflow.store.notices import notices

if TYPE_CHECKING:
    from pumpflow.pipeline.diagnose.baselines import Updated

PICTURE_POINTS = 120  # Dagster keeps a picture for every ingest, so each must be small
MOST_INCOMPLETENESS = 1e-4  # float32 rounding stays a hundred times below this


def describe_recordings(ingest: Ingest, entries: Sequence[Entry]) -> dg.MaterializeResult:
    painter.start()  # it is ready by the time that a later asset has a picture to draw
    counts = Counter(entry.status for entry in entries)
    accepted = [entry for entry in entries if entry.status == "accepted"]
    set_aside = sum(entry.set_aside for entry in accepted) / max(sum(entry.rows for entry in accepted), 1)
    latest = sorted(accepted, key=lambda entry: entry.time or 0, reverse=True)
    findings = table(["file", "reason"], ((entry.file, entry.reason) for entry in entries if entry.reason))
    # Dagster shows only a check's latest result, whichever unit that run was for. So it speaks for all of them.
    flawed = notices(ingest.store.flawed)
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": len(accepted),
            "archived": sum(entry.archived for entry in accepted),
            "duplicates": counts["duplicate"],
            "quarantined": counts["quarantined"],
            "path": path(ingest.store.fleet.recordings / ingest.name),
            "latest": table(
                ["file", "point", "time", "sha256"], ((e.file, e.point, e.time, e.sha256) for e in latest)
            ),
        },
        data_version=dg.DataVersion(digest([entry.sha256 for entry in accepted])),
        check_results=[
            check(
                "data_quality",
                not flawed,
                share_set_aside=set_aside,
                findings=findings,
                units=table(["unit", "flaw"], flawed.items()),
            )
        ],
    )


def describe_imfs(ingest: Ingest, done: Sequence[Decomposed]) -> dg.MaterializeResult:
    checked = done or ingest.check_stored_imfs()
    worst, windows = (
        max((each.incompleteness for each in checked), default=0.0),
        sum(each.windows for each in checked),
    )
    latest = newest_decomposed(ingest.store, ingest.name) if done else None
    passed = worst <= MOST_INCOMPLETENESS and (windows > 0 or ingest.store.fleet.settings.keep_imfs == 0)
    return dg.MaterializeResult(
        metadata={
            "new_windows": sum(pack.windows for pack in done),
            "reused_windows": sum(pack.reused for pack in done),
            **({"latest_window": picture(imf_chart(latest, PICTURE_POINTS))} if latest else {}),
            "path": path(ingest.unit.imfs),
            "dagster/column_schema": columns(imfs.imfs_schema(ingest.store.fleet.settings.eemd.n_imfs)),
        },
        check_results=[check("completeness", passed, windows_checked=windows, largest_relative_gap=worst)],
    )


def describe_features(ingest: Ingest, summary: Summary) -> dg.MaterializeResult:
    unit, spec = ingest.unit, current_spec(ingest.store)
    features = unit.features(spec) if spec and spec.traits.has_waveforms else unit.measures
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": summary.rows,
            "set_aside": summary.set_aside,
            "path": path(features),
            "measures": path(unit.measures),
            "manifest": path(unit.manifest),
            "dagster/column_schema": columns(features),
        },
        data_version=dg.DataVersion(digest(spec and spec.key, summary.content)),
    )


def describe_baselines(store: FleetStore, updated: "Updated") -> dg.MaterializeResult:
    return dg.MaterializeResult(
        metadata=_updated(store, updated) | {"dagster/column_schema": columns(health.BASELINES)}
    )


def describe_diagnoses(store: FleetStore, updated: "Updated") -> dg.MaterializeResult:
    serving = models.read_serving(store)
    model = {"model_card": path(store.models / serving.version / models.CARD)} if serving else {}
    return dg.MaterializeResult(
        metadata={
            **_updated(store, updated),
            "model": serving.version if serving else "none yet",
            **model,
            "statements": path(store.statements),
            "dagster/column_schema": columns(health.DIAGNOSES),
        }
    )


def _updated(store: FleetStore, updated: "Updated") -> dict[str, int | dg.MetadataValue | dg.TableSchema]:
    failures = {"failures": table(["unit", "error"], updated.failures.items())} if updated.failures else {}
    return {
        "dagster/row_count": updated.readings,
        "units_updated": updated.units,
        "path": path(store.derived / "units"),
        **failures,
    }


def describe_health(store: FleetStore, units: Sequence[Standing]) -> dg.MaterializeResult:
    levels = Counter(unit.level for unit in units)
    silent = [(unit.unit, unit.last_seen) for unit in units if unit.silent]
    worst = (
        (
            u.unit,
            u.level,
            u.verdict,
            u.symptoms[0] if u.symptoms else u.reason,
            u.model,
            store.fleet.recordings / u.unit / (u.file or ""),
            "" if u.row is None or store.fleet.traits.has_waveforms else u.row + 1,
        )
        for u in units
    )
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": len(units),
            **{f"units_{level.replace(' ', '_')}": levels[level] for level in LEVELS},
            "path": path(store.fleet.reports / "health.html"),
            "worst_first": table(["unit", "level", "verdict", "why", "model", "file", "snapshot"], worst),
        },
        check_results=[check("no_silent_units", not silent, silent=table(["unit", "last seen"], silent))],
    )
