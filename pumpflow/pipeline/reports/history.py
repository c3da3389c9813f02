"""A unit's stored history, read a few columns at a time, since it may have a million readings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pumpflow.arrays import Flags, Floats, Integers
from pumpflow.errors import PumpflowError
from pumpflow.health.alerts import alerts_of
from pumpflow.health.growth import growth
from pumpflow.health.judge import Level
from pumpflow.health.standing import Standing
from pumpflow.pipeline.entered import present_entries, read_entered
from pumpflow.pipeline.reports.places import places
from pumpflow.pipeline.survey import Survey
from pumpflow.report.health import ReadingLine
from pumpflow.report.unit_charts import Mark
from pumpflow.report.words import pace
from pumpflow.store import tables
from pumpflow.store.files import open_table, read_table
from pumpflow.store.fleet import FleetStore, UnitFiles

Marks = Mapping[str, Sequence[Mark]]
_BATCH = 8192
_LINE = ["time", "dated", "point", "level", "verdict", "best_match", "confidence", "health_index"]


def marks_of(survey: Survey) -> Marks:
    """Each unit's events and alerts, in time order."""
    marks = defaultdict[str, list[Mark]](list)
    for unit, events in read_entered(survey).events.items():
        marks[unit] += [Mark(event.time, event.event) for event in events]
    for alert in alerts_of(present_entries(survey), survey.store.fleet.name).values():
        marks[alert.unit].append(Mark(alert.opened, "alert"))
        if alert.closed and alert.found:
            marks[alert.unit].append(Mark(alert.closed, f"found {alert.found}"))
    return {unit: sorted(own, key=lambda mark: mark.time) for unit, own in marks.items()}


@dataclass(frozen=True)
class UnitHistory:
    """Every array has an entry for each reading, in the order of judgement."""

    store: FleetStore
    standing: Standing
    marks: Sequence[Mark] = ()

    @cached_property
    def files(self) -> UnitFiles:
        return self.store.unit(self.standing.unit)

    @cached_property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.store.fleet.settings.timezone)

    @cached_property
    def _table(self) -> pa.Table:
        columns = ["identity", "time", "dated", "point", "level", "health_index"]
        table = read_table(self.files.diagnoses, columns=columns) if self.files.diagnoses.exists() else None
        if not table:
            raise PumpflowError(f"{self.standing.unit} has no judged reading")
        return table

    def __len__(self) -> int:
        return len(self._table)

    @cached_property
    def identity(self) -> Integers:
        return self._table["identity"].to_numpy()

    @cached_property
    def health_index(self) -> Floats:
        return self._table["health_index"].to_numpy()

    @cached_property
    def levels(self) -> Integers:
        return pc.index_in(self._table["level"], pa.array([str(level) for level in Level])).to_numpy()

    @cached_property
    def is_dated(self) -> bool:
        return bool(pc.all(self._table["dated"]).as_py())

    @cached_property
    def time_s(self) -> Floats:
        """Unix time. A reading whose clock was wrong takes the time of the one before it."""
        time_s, now = self._table["time"].cast(pa.int64()).to_numpy() / 1e6, datetime.now(UTC).timestamp()
        return np.nan_to_num(np.fmax.accumulate(np.where(time_s > now + 86_400, np.nan, time_s)), nan=now)

    @cached_property
    def points(self) -> dict[str, Flags]:
        """Which readings each point has. The point that sets the unit's level comes first."""
        column = self._table["point"]
        names = sorted(column.unique().to_pylist(), key=lambda name: (name != self.standing.point, name))
        return {name: pc.equal(column, name).to_numpy() for name in names}

    def between(self, since: datetime | None, until: datetime | None) -> Integers:
        first = np.searchsorted(self.time_s, since.timestamp()) if since else 0
        return np.arange(
            first, np.searchsorted(self.time_s, until.timestamp(), "right") if until else len(self)
        )

    def beside(self, path: Path, columns: Sequence[str]) -> pa.Table:
        """Columns of the unit's baselines or measures, in the order of this history."""
        table = read_table(path, columns=["identity", *columns])
        if np.array_equal(table["identity"].to_numpy(), self.identity):
            return table
        return table.take(pc.index_in(self._table["identity"], table["identity"].combine_chunks()))

    def value_columns(self, path: Path) -> dict[str, str]:
        """The column that holds each sensor, measure or deviation in the unit's baselines or measures."""
        with open_table(path) as table:
            schema = table.schema_arrow
        names = tables.names_of(schema)
        return dict(zip(names, schema.names[len(schema) - len(names) :], strict=True))

    def values(self, path: Path, position: int) -> dict[str, float | None]:
        """One reading's sensors, measures or deviations."""
        columns = self.value_columns(path)
        (row,) = self.rows(path, [position], list(columns.values()))
        return {name: row[column] for name, column in columns.items()}

    def rows(self, path: Path, positions: Sequence[int], columns: Sequence[str]) -> list[dict[str, Any]]:
        """A few readings' rows of one of the unit's tables. It is streamed, since its texts may fill a gigabyte."""
        wanted, found = self.identity[list(positions)].tolist(), {}
        with open_table(path) as table:
            for batch in table.iter_batches(_BATCH, columns=["identity", *columns], use_threads=False):
                for place in np.flatnonzero(np.isin(batch["identity"].to_numpy(), wanted)):
                    (row,) = batch.slice(place, 1).to_pylist()
                    found[row["identity"]] = row
        if found.keys() != set(wanted):
            raise PumpflowError(f"{self.standing.unit} is being judged again; try once more in a moment")
        return [found[identity] for identity in wanted]

    def lines(self, positions: Sequence[int]) -> list[ReadingLine]:
        rows = self.rows(self.files.diagnoses, positions, [*_LINE, "file", "row"])
        where = places(self.store, self.standing.unit, [(row.pop("file"), row.pop("row")) for row in rows])
        for row in rows:
            if not row.pop("dated"):
                row["time"] = None
        return [ReadingLine(**row, place=place) for row, place in zip(rows, where, strict=True)]

    def position(self, identity: int | None = None) -> int:
        """Of the reading with that identity, or else of the one that bears the unit's level out."""
        if identity is None:
            table = self.beside(self.files.diagnoses, ["file", "row"])
            found = pc.and_(
                pc.equal(table["file"], self.standing.file), pc.equal(table["row"], self.standing.row)
            )
            return int(np.r_[len(self) - 1, np.flatnonzero(found.fill_null(False).to_numpy())][-1])
        if not len(found := np.flatnonzero(self.identity == identity)):
            raise PumpflowError(f"{self.standing.unit} has no such reading")
        return int(found[-1])

    def growth(self) -> str:
        """How fast a warned unit's departure grows, in words."""
        unit = self.standing
        if not (unit.is_warned and unit.since and unit.point in self.points):
            return ""
        episode = self.between(unit.since, None)
        episode = episode[self.points[unit.point][episode]]
        return pace(growth(self.time_s[episode] / 86_400, self.health_index[episode]))
