"""What a user knows of a machine: its speed, its parts, and the limits on its measures."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from pumpflow.settings.base import Settings

SeverityClass = Literal["I", "II", "III", "IV"]
FASTEST_RPM = 500_000

_Count = Annotated[int, Field(ge=2, le=1000)]


class Bearing(Settings):
    """A rolling bearing whose inner ring turns with the shaft, by its geometry or by its orders."""

    name: str | None = None
    """What symptoms call it, such as "drive end"."""
    point: str | None = None
    """The only point at which it is looked for; by default every point."""
    balls: int | None = Field(None, ge=3, le=200)
    """The number of balls or rollers in one row."""
    ball_mm: PositiveFloat | None = None
    pitch_mm: PositiveFloat | None = None
    angle: float = Field(0, ge=0, le=90)
    """The contact angle in degrees."""
    bpfo: float | None = Field(None, gt=1, le=100)
    """How often in a revolution a ball passes one spot of the outer race."""
    bpfi: float | None = Field(None, gt=1, le=100)
    """The same for the inner race."""
    bsf: float | None = Field(None, gt=0.5, le=100)
    """How often in a revolution a ball spins. A damaged one knocks twice as often."""
    ftf: float | None = Field(None, gt=0.2, le=0.5)
    """How often in a revolution the cage turns; by default it follows from `bpfo` and `bpfi`."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        geometry = (self.balls, self.ball_mm, self.pitch_mm)
        if any((self.bpfo, self.bpfi, self.bsf, self.ftf)):
            if any(geometry) or self.angle:
                raise ValueError("give a bearing's geometry or its orders, not both")
            if self.bpfo and self.bpfi and self.bpfo > self.bpfi:
                raise ValueError("bpfo cannot exceed bpfi; are the two swapped?")
        elif not (self.balls and self.ball_mm and self.pitch_mm):
            raise ValueError("a bearing needs balls, ball_mm and pitch_mm, or its orders bpfo, bpfi and bsf")
        elif self.ball_mm > 1.02 * self.pitch_mm * math.sin(math.pi / self.balls):  # 2 % for rounding
            raise ValueError(
                f"{self.balls} balls of {self.ball_mm:g} mm do not fit on a pitch circle of "
                f"{self.pitch_mm:g} mm; both sizes are diameters"
            )
        return self

    @property
    def orders(self) -> dict[str, float]:
        """How often in a revolution each part knocks when it is damaged, for the parts where that is known."""
        outer, inner, spin, cage = self.bpfo, self.bpfi, self.bsf, self.ftf
        if self.balls and self.ball_mm and self.pitch_mm:
            ratio = self.ball_mm / self.pitch_mm * math.cos(math.radians(self.angle))
            outer, inner = self.balls * (1 - ratio) / 2, self.balls * (1 + ratio) / 2
            spin = self.pitch_mm / self.ball_mm * (1 - ratio**2) / 2
        if outer and inner and not cage:
            cage = outer / (outer + inner)
        known = {"outer race": outer, "inner race": inner, "rolling element": spin and 2 * spin, "cage": cage}
        return {fault: order for fault, order in known.items() if order}


class Tachometer(Settings):
    """The channel that gives the shaft's speed, as pulses or in r/min. A bare name means `channel`."""

    channel: str = Field(min_length=1)
    pulses: int = Field(1, ge=1, le=10_000)
    """Pulses in a revolution."""


class Machine(Settings):
    """A `machine` table. Every part is on the one shaft whose speed is `rpm`."""

    rpm: float | tuple[float, float] | None = None
    """The speed, or the range [low, high] in which it lies."""
    pistons: _Count | None = None
    vanes: _Count | None = None
    teeth: _Count | None = None
    bearings: tuple[Bearing, ...] = ()
    tachometer: Tachometer | None = None
    severity_class: SeverityClass = "III"
    """The class of ISO 10816-1 whose zones judge the vibration velocity."""

    @field_validator("rpm", mode="before")
    @classmethod
    def _possible_speed(cls, rpm: Any) -> Any:
        if rpm is None:
            return None
        ends = rpm if isinstance(rpm, list | tuple) else (rpm, rpm)
        if len(ends) != 2 or any(isinstance(end, bool) or not isinstance(end, int | float) for end in ends):
            raise ValueError("give a speed such as 1480, or a range such as [900, 1550]")
        if not all(1 <= end <= FASTEST_RPM for end in ends):
            raise ValueError(f"a speed must lie between 1 and {FASTEST_RPM:,} r/min")
        if ends[0] > ends[1]:
            raise ValueError("the lower speed of a range comes first")
        return ends[0] if ends[0] == ends[1] else rpm

    @field_validator("tachometer", mode="before")
    @classmethod
    def _bare_channel(cls, tachometer: Any) -> Any:
        return {"channel": tachometer} if isinstance(tachometer, str) else tachometer

    def at(self, point: str) -> "Machine":
        """The machine with only the bearings that apply at a point."""
        here = tuple(b for b in self.bearings if b.point is None or b.point.casefold() == point.casefold())
        return self if here == self.bearings else self.model_copy(update={"bearings": here})

    def overridden_by(self, other: "Machine") -> "Machine":
        """This machine with the keys that `other` states in place of its own."""
        return self.model_copy(update={key: getattr(other, key) for key in other.model_fields_set})


class Limit(Settings):
    """The values between which a measure should stay. A bare number means `high`."""

    low: float | None = None
    """Below this the unit is to be inspected."""
    high: float | None = None
    """Above this the unit is to be inspected."""
    alarm_low: float | None = None
    alarm_high: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_number(cls, table: Any) -> Any:
        return {"high": table} if isinstance(table, int | float) and not isinstance(table, bool) else table

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        given = [v for v in (self.alarm_low, self.low, self.high, self.alarm_high) if v is not None]
        if not given:
            raise ValueError("a limit needs at least one of low, high, alarm_low and alarm_high")
        if given != sorted(given):
            raise ValueError("the values must rise in the order alarm_low, low, high, alarm_high")
        return self
