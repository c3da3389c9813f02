"""Values for Dagster's UI. Users' text goes into tables and plain text, never into Markdown."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import dagster as dg
import pyarrow as pa

MOST_ROWS = 50


def path(place: Path) -> dg.MetadataValue:
    return dg.MetadataValue.path(str(place))


def columns(schema: pa.Schema) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(field.name, str(field.type)) for field in schema])


def table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> dg.MetadataValue:
    records = [
        dg.TableRecord(dict(zip(names, map(str, row), strict=True))) for row in islice(rows, MOST_ROWS)
    ]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(name) for name in names]))


def check(name: str, passed: bool, **metadata: dg.MetadataValue | float | str) -> dg.AssetCheckResult:
    """A check that warns: none of ours is a reason to withhold the other units' verdicts."""
    return dg.AssetCheckResult(
        check_name=name, passed=bool(passed), severity=dg.AssetCheckSeverity.WARN, metadata=metadata
    )
