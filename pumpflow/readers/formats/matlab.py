"""MATLAB files of every version, through mat-io, which also reads tables and timetables."""

import warnings
from typing import Any, BinaryIO

import matio
import numpy as np
import pandas as pd
from matio.utils.matclass import MatConvertWarning

from pumpflow.readers import limits
from pumpflow.readers.access import local_path
from pumpflow.readers.formats.arrays import table_of_arrays
from pumpflow.readers.tabular.cells import as_text
from pumpflow.readers.tabular.table import Table
from pumpflow.settings.base import Kind
from pumpflow.settings.reading import ReadOptions

# It remarks on every conversion, such as rounding a time to nanoseconds.
warnings.filterwarnings("ignore", category=MatConvertWarning)


def read(file: BinaryIO, kind: Kind, options: ReadOptions) -> Table:
    with local_path(file) as path:
        variables = matio.load_from_mat(path, add_table_attrs=True)
    plain = {name: _plain(value) for name, value in variables.items() if not name.startswith("__")}
    return table_of_arrays(plain, kind, options)


def _plain(value: Any) -> Any:
    """Structs, cell arrays and tables as mappings of arrays."""
    if isinstance(value, pd.DataFrame):
        return _table(value)
    if isinstance(value, pd.Categorical):
        return np.asarray(value).astype(str)
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "OVT" or not value.size:
        return value
    if value.dtype.names and value.size == 1:
        return {name: _plain(value[name].item()) for name in value.dtype.names}
    items = value.reshape(-1)
    if not value.dtype.names and all(map(_is_text, items)):
        return np.array(["".join(np.ravel(item)) for item in items], dtype=str)
    if value.size > limits.COLUMNS:
        return None
    if value.dtype.names:
        return {f"item {i + 1}": _plain(items[i : i + 1]) for i in range(len(items))}
    return {f"item {i + 1}": _plain(item) for i, item in enumerate(items)}


def _is_text(item: Any) -> bool:
    return isinstance(item, str) or (isinstance(item, np.ndarray) and item.dtype.kind == "U")


def _table(frame: pd.DataFrame) -> dict[str, Any]:
    units = frame.attrs.get("VariableUnits", [])
    units = list(units) if len(units) == frame.shape[1] else [""] * frame.shape[1]
    columns = {}
    if isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex):
        columns["time"] = frame.index.to_numpy()
    for (name, column), unit in zip(frame.items(), units, strict=True):
        values = column.to_numpy()
        if values.dtype.kind == "O":
            values = np.array(
                ["".join(np.ravel(c)) if _is_text(c) else as_text(c) for c in values], dtype=str
            )
        columns[f"{name} [{unit}]" if unit else str(name)] = values
    return columns
