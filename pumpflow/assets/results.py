"""What the ingest and diagnose assets tell Dagster."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import dagster as dg

from pumpflow.assets.metadata import check, columns, path, picture, table
from pumpflow.digest import digest
from pumpflow.pipeline.status import FleetStatus
from pumpflow.pipeline.tasks import Decomposed
from pumpflow.pipeline.waveforms import newest_decomposed
from pumpflow.report.standing import LEVELS
from pumpflow.report.unit_charts import decomposition
from pumpflow.store import diagnoses, models, tables
from pumpflow.store.files import read_note
from pumpflow.store.fleet import FleetStore, UnitStore
from pumpflow.store.manifest import Entry, Summary

if TYPE_CHECKING:
    from pumpflow.pipeline.diagnosis import Updated

PICTURE_POINTS = 200  # Dagster keeps a picture for every ingest, so each is some ten kilobytes
MOST_SET_ASIDE = 0.05
MOST_INCOMPLETENESS = 1e-4  # float32 rounding stays a hundred times below this


def describe_recordings(folder: Path, entries: Sequence[Entry]) -> dg.MaterializeResult:
    counts = Counter(entry.status for entry in entries)
    accepted = [entry for entry in entries if entry.status == "accepted"]
    set_aside = sum(entry.set_aside for entry in accepted) / max(sum(entry.rows for entry in accepted), 1)
    latest = sorted(accepted, key=lambda entry: entry.order, reverse=True)
    findings = table(["file", "reason"], ((entry.file, entry.reason) for entry in entries if entry.reason))
    passed = not counts["quarantined"] and set_aside <= MOST_SET_ASIDE
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": len(accepted),
            "duplicates": counts["duplicate"],
            "quarantined": counts["quarantined"],
            "path": path(folder),
            "latest": table(["file", "time", "sha256"], ((e.file, e.time, e.sha256) for e in latest)),
        },
        data_version=dg.DataVersion(digest([entry.sha256 for entry in accepted])),
        check_results=[check("data_quality", passed, share_set_aside=set_aside, findings=findings)],
    )


def describe_imfs(store: FleetStore, unit: str, done: Sequence[Decomposed]) -> dg.MaterializeResult:
    worst = max((pack.incompleteness for pack in done), default=0.0)
    latest = newest_decomposed(store, unit) if done else None
    return dg.MaterializeResult(
        metadata={
            "new_windows": sum(pack.windows for pack in done),
            "reused_windows": sum(pack.reused for pack in done),
            **({"latest_window": picture(decomposition(latest, 0, PICTURE_POINTS))} if latest else {}),
            "path": path(store.imfs(unit)),
            "dagster/column_schema": columns(tables.imfs_schema(store.fleet.settings.eemd.n_imfs)),
        },
        check_results=[check("completeness", worst <= MOST_INCOMPLETENESS, largest_relative_gap=worst)],
    )


def describe_features(unit: UnitStore | None) -> dg.MaterializeResult:
    summary = unit and read_note(unit.manifest, Summary)
    if not unit or not summary:
        return dg.MaterializeResult(metadata={"dagster/row_count": 0, "note": "the unit has no folder"})
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": summary.rows,
            "set_aside": summary.set_aside,
            "path": path(unit.features),
            "manifest": path(unit.manifest),
            "dagster/column_schema": columns(tables.with_features(tables.INDEX, unit.spec)),
        },
        data_version=dg.DataVersion(digest(unit.spec.key, summary.content)),
    )


def describe_diagnoses(store: FleetStore, updated: "Updated") -> dg.MaterializeResult:
    model = {"model_card": path(store.models / updated.model / models.CARD)} if updated.model else {}
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": updated.readings,
            "units_updated": updated.units,
            "model": updated.model or "none yet",
            **model,
            "path": path(store.verdicts),
            "dagster/column_schema": columns(diagnoses.SCHEMA),
        }
    )


def describe_health(store: FleetStore, status: FleetStatus) -> dg.MaterializeResult:
    levels = Counter(unit.level for unit in status.units)
    judged = [(unit, unit.standing) for unit in status.units if unit.standing]
    silent = [(unit.unit, standing.last_seen) for unit, standing in judged if unit.silent]
    worst = (
        (
            u.unit,
            u.level,
            s.verdict,
            f"{s.confidence:.2f}",
            s.model,
            store.fleet.recordings / u.unit / s.file,
            s.row,
        )
        for u, s in judged
    )
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": len(status.units),
            **{f"units_{level.replace(' ', '_')}": levels[level] for level in LEVELS},
            "path": path(store.fleet.reports / "health.html"),
            "worst_first": table(["unit", "level", "verdict", "confidence", "model", "file", "row"], worst),
        },
        check_results=[check("no_silent_units", not silent, silent=table(["unit", "last seen"], silent))],
    )
