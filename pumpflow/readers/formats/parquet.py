"""Parquet files, through pyarrow."""

from typing import BinaryIO

import pyarrow.parquet as pq

from pumpflow.readers import limits
from pumpflow.readers.formats.arrow import to_numpy
from pumpflow.readers.notes import stated_rate, stated_rpm
from pumpflow.readers.tabular.table import Table, block_rows
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions


def read(file: BinaryIO, kind: Kind, options: ReadOptions) -> Table:
    parquet = pq.ParquetFile(file, pre_buffer=False, buffer_size=2**20)
    schema = parquet.schema_arrow
    limits.check(parquet.metadata.num_rows, limits.VALUES, "rows")
    batches = parquet.iter_batches(block_rows(len(schema)), use_threads=False)
    notes = [b" ".join(pair).decode(errors="replace") for pair in (schema.metadata or {}).items()]
    notes = [note.replace('"', "") for note in notes if not note.startswith("pandas ")]
    findings: list[str] = []
    return Table(
        # pandas names the columns of a bare array 0, 1, 2, ...
        [""] * len(schema) if schema.names == [str(i) for i in range(len(schema))] else schema.names,
        ([to_numpy(column, options) for column in batch.columns] for batch in batches),
        [(field.metadata or {}).get(b"unit", b"").decode(errors="replace") for field in schema],
        stated_rate(notes, options, findings),
        findings=findings,
        rpm=stated_rpm(notes),
    )
