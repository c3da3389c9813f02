"""Units of measurement: their spellings, and conversion between those of one quantity."""

import re
import unicodedata
from functools import lru_cache

_QUANTITIES = {
    "acceleration": {
        "m/s² mps2 ms2 m_s2 m/s/s ms-2 m*s-2 m.s-2 m/sec2": 1.0,
        "g gs g's gn": 9.80665,
        "mg": 9.80665e-3,
        "mm/s²": 1e-3,
        "cm/s²": 1e-2,
        "in/s²": 0.0254,
        "ft/s²": 0.3048,
    },
    "velocity": {"m/s": 1.0, "mm/s": 1e-3, "in/s ips": 0.0254},
    "length": {"m": 1.0, "mm": 1e-3, "µm um": 1e-6, "mil mils": 2.54e-5, "ft": 0.3048},
    "pressure": {
        "mPa": 1e-3,
        "Pa": 1.0,
        "hPa mbar": 1e2,
        "kPa": 1e3,
        "MPa N/mm²": 1e6,
        "bar": 1e5,
        "psi": 6894.757293168,
        "kgf/cm² kg/cm²": 98066.5,
        "inHg": 3386.389,
    },
    "voltage": {"V volt volts": 1.0, "mV": 1e-3},
    "current": {"A amp amps": 1.0, "mA": 1e-3},
    "force": {"N newton newtons": 1.0, "kN": 1e3, "lbf": 4.4482216152605},
    "power": {"mW": 1e-3, "W": 1.0, "kW": 1e3, "MW": 1e6},
    "speed": {"rpm r/min 1/min u/min rev/min min-1": 1.0},
    "mass flow": {"kg/s": 1.0, "kg/h kg/hr": 1 / 3600, "lb/h lb/hr pph": 0.45359237 / 3600},
    "flow": {"l/min lpm": 1.0, "l/s": 60.0, "m³/h": 1000 / 60},
    "temperature": {"K": 1.0, "°C degc c celsius": 1.0, "°F degf f": 5 / 9, "°R degr": 5 / 9},
    "time": {
        "s sec secs second seconds": 1.0,
        "ms msec millis millisecond milliseconds": 1e-3,
        "µs us usec micros microsecond microseconds": 1e-6,
        "ns nanosecond nanoseconds": 1e-9,
        "min minute minutes": 60.0,
        "h hr hrs hour hours": 3600.0,
        "days day": 86400.0,
    },
}
_ZERO_KELVIN = {"°C": 273.15, "°F": 459.67 * 5 / 9}
_NO_UNIT = {"", "-", "--", "none", "n/a", "unitless", "1"}
_OTHER_UNITS = re.compile(
    r"k?hz|db\w?|psi[ag]|bar[ag]|nm|kg|m?l|gpm|pps|deg|degrees|rad|kts?|mach|pct|percent|ratio|counts?|eu|cycles?"
    r"|y{2,4}-mm-dd|hh:mm(?::ss)?|sequence|samples?|utc|.{0,8}[%°].{0,8}|[a-zμ()*]{1,6}\d?/[a-z()*/]{1,6}\d?"
)


def _key(text: str) -> str:
    text = re.sub(r"[\s^]|\*\*", "", unicodedata.normalize("NFKC", text.replace("º", "°")))
    # Case is ignored, except where it tells milli from mega. "mpa" and "MPA" are the usual MPa.
    return re.sub(r"^m(?=Pa|W|N|Hz)", "milli", text).lower().replace("−", "-")


_KNOWN = {
    _key(spelling): (spellings.split()[0], quantity, size)
    for quantity, units in _QUANTITIES.items()
    for spellings, size in units.items()
    for spelling in spellings.split()
}


@lru_cache(maxsize=4096)
def tidy_unit(text: str | None) -> str | None:
    """A unit in its usual spelling, without brackets; None where `text` states none."""
    text = (text or "").strip()
    if text[:1] + text[-1:] in ("[]", "()"):
        text = text[1:-1].strip()
    key = _key(text)
    return None if key in _NO_UNIT else _KNOWN[key][0] if key in _KNOWN else text


@lru_cache(maxsize=4096)
def is_unit(text: str) -> bool:
    """Whether `text` reads as a unit rather than as a name."""
    key = _key(text)
    if text in ("a", "c", "f", "k", "n", "v", "w"):  # as units they are capitals
        return False
    return key in _KNOWN or key in _NO_UNIT - {"1"} or bool(_OTHER_UNITS.fullmatch(key))


def conversion(source: str | None, target: str | None) -> tuple[float, float] | None:
    """The factor and offset that bring values to `target`; None if it cannot be done.

    A unit that is not stated is taken to be the other one.
    """
    if source is None or target is None or source == target or _key(source) == _key(target):
        return 1.0, 0.0
    old, new = _KNOWN.get(_key(source)), _KNOWN.get(_key(target))
    if old is None or new is None or old[1] != new[1]:
        return None
    return old[2] / new[2], (_ZERO_KELVIN.get(old[0], 0) - _ZERO_KELVIN.get(new[0], 0)) / new[2]


@lru_cache(maxsize=4096)
def in_seconds(unit: str | None) -> float | None:
    """The length of a unit of time; None for any other."""
    known = _KNOWN.get(_key(unit or ""))
    return known[2] if known and known[1] == "time" else None
