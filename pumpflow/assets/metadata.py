"""Values for Dagster's UI. Users' text goes into tables and plain text, never into Markdown."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import dagster as dg
import pyarrow as pa

from pumpflow.report.charts import Chart
from pumpflow.store.files import open_table

MOST_ROWS = 50


def path(place: Path) -> dg.MetadataValue:
    return dg.MetadataValue.path(str(place))


def columns(source: pa.Schema | Path) -> dg.TableSchema:
    """Of a schema, or of a parquet file."""
    if not isinstance(schema := source, pa.Schema):
        with open_table(source) as table:
            schema = table.schema_arrow
    return dg.TableSchema([dg.TableColumn(field.name, str(field.type)) for field in schema])


def table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> dg.MetadataValue:
    rest = iter(rows)
    shown = [list(map(str, row)) for row in islice(rest, MOST_ROWS)]
    if more := sum(1 for _ in rest):
        shown.append([f"and {more:,} more", *[""] * (len(names) - 1)])
    records = [dg.TableRecord(dict(zip(names, row, strict=True))) for row in shown]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(name) for name in names]))


def picture(chart: Chart) -> dg.MetadataValue:
    """An image that holds its own bytes. Base64 keeps the names in it out of the Markdown."""
    try:
        data = b64encode(chart.svg(titled=True).encode()).decode()
    except OSError as error:  # a picture is no reason to fail the run
        return dg.MetadataValue.text(str(error))
    return dg.MetadataValue.md(f"![picture](data:image/svg+xml;base64,{data})")


def check(name: str, passed: bool, **metadata: dg.MetadataValue | float | str) -> dg.AssetCheckResult:
    """A check that warns: none of ours is a reason to withhold the other units' verdicts."""
    return dg.AssetCheckResult(
        check_name=name, passed=bool(passed), severity=dg.AssetCheckSeverity.WARN, metadata=metadata
    )
