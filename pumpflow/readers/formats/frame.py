"""A DataFrame, understood as a file with the same columns would be."""

import pandas as pd
import pyarrow as pa

from pumpflow.errors import RecordingError
from pumpflow.readers.formats.arrow import to_numpy
from pumpflow.readers.recording import Recording
from pumpflow.readers.tabular.assemble import assemble
from pumpflow.readers.tabular.table import Table
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions


def read_frame(frame: pd.DataFrame, kind: Kind, options: ReadOptions) -> Recording:
    if isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex):
        frame = frame.rename_axis("time").reset_index(allow_duplicates=True)
    elif frame.index.name is not None:
        frame = frame.reset_index(allow_duplicates=True)
    try:
        block = [to_numpy(pa.array(column), options) for _, column in frame.items()]
    except pa.ArrowException as error:
        raise RecordingError(f"a column of the DataFrame mixes types: {error}") from error
    headings = ["" if isinstance(name, int) else str(name) for name in frame.columns]
    return assemble(Table(headings, iter([block])), kind, options)
