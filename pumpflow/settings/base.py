"""What every group of settings shares."""

import difflib
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, model_validator

Kind = Literal["vibration", "snapshot"]

NORMAL = "normal"
UNKNOWN = "unknown"
BAD_DATA = "bad data"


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
