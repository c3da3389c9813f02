"""What every group of settings shares."""

import difflib
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, model_validator

Kind = Literal["vibration", "snapshot"]

NORMAL = "normal"
UNKNOWN = "unknown"
BAD_DATA = "bad data"
STOPPED = "stopped"
LEARNING = "learning"


@dataclass(frozen=True)
class Traits:
    """What follows from a fleet's kind."""

    has_waveforms: bool
    """If so, a file is one reading, and is cut into windows and decomposed. If not, each row is a reading."""
    features_asset: str
    baseline_readings: int


TRAITS: dict[Kind, Traits] = {
    "vibration": Traits(has_waveforms=True, features_asset="energy_features", baseline_readings=10),
    "snapshot": Traits(has_waveforms=False, features_asset="sensor_features", baseline_readings=30),
}


class Settings(BaseModel):
    """An immutable table of settings in which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _suggest_nearest_key(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                (nearest,) = difflib.get_close_matches(key.lower(), cls.model_fields, n=1, cutoff=0)
                raise ValueError(f"unknown key {key!r}; did you mean {nearest!r}?")
        return table
