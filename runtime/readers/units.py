"""The units that files may use, and what `--units` says."""

import math
import unicodedata
from typing import NamedTuple

from runtime.errors import InputError
from runtime.sensors import GRAVITY_M_S2, SENSOR_TABLE

TIME, ACCELERATION, ROTATION, FIELD, PRESSURE = "time", "acceleration", "rotation rate", "magnetic field", "pressure"
PLATFORMS = ("ios", "android")
# By quantity: spellings, of which messages show the first, and the factor that gives our unit.
_SPELLINGS = {
    TIME: {
        "s sec secs seconds": 1.0,
        "ms msec millis milliseconds": 1e-3,
        "us micros microseconds": 1e-6,
        "ns nanos nanoseconds": 1e-9,
    },
    ACCELERATION: {"m/s^2 m/s/s mps2 m/sec^2": 1.0, "g": GRAVITY_M_S2, "mg": GRAVITY_M_S2 / 1000},
    ROTATION: {"rad/s rad/sec radians/s": 1.0, "deg/s deg/sec degrees/s dps": math.pi / 180},
    FIELD: {"uT microtesla microteslas": 1.0, "nT": 1e-3, "mT": 1e3, "gauss": 100.0},
    PRESSURE: {"hPa mbar millibars hectopascals": 1.0, "Pa pascals": 0.01, "kPa kilopascals": 10.0},
}
# A sensor of a quantity that is not listed takes its own unit alone.
_SPELLINGS |= {
    name: {sensor.unit: 1.0}
    for name, sensor in SENSOR_TABLE.items()
    if all(sensor.unit != next(iter(factors)).split()[0] for factors in _SPELLINGS.values())
}


class Unit(NamedTuple):
    quantity: str
    factor: float


class StatedUnits(NamedTuple):
    factors: dict[str, float]  # by quantity
    platform: str | None = None


def normalize_name(text: str) -> str:
    """Return the lower-case letters and digits of `text`, so that `m/s²` is `m_s2` and `Acc X` is `accx`."""
    plain = unicodedata.normalize("NFKC", text).lower().replace("μ", "u").replace("°", "deg")
    return "".join(filter(str.isalnum, plain))


_UNITS = {
    normalize_name(spelling): Unit(quantity, factor)
    for quantity, factors in _SPELLINGS.items()
    for spellings, factor in factors.items()
    for spelling in spellings.split()
}
OUR_FACTORS = dict.fromkeys(_SPELLINGS, 1.0)


def find_unit(text: str) -> Unit | None:
    """Return the unit that `text` spells, or None."""
    return _UNITS.get(normalize_name(text))


def get_quantity(unit: str) -> str:
    """Return the quantity that `unit` measures."""
    return _UNITS[normalize_name(unit)].quantity


def get_unit_factors(quantity: str) -> dict[str, float]:
    """Return the factor to our unit of `quantity`, by the name that messages show for each unit."""
    return {spellings.split()[0]: factor for spellings, factor in _SPELLINGS[quantity].items()}


def parse_units(option: str | None) -> StatedUnits:
    """Return the units in an `option` such as `ms,g,deg/s`. Raise InputError for an unknown or conflicting one."""
    factors: dict[str, float] = {}
    platform = None
    for word in (option or "").replace(",", " ").split():
        unit = find_unit(word)
        if word.lower() in PLATFORMS:
            platform = word.lower()
        elif unit is None:
            known = "; ".join(", ".join(get_unit_factors(quantity)) for quantity in _SPELLINGS)
            raise InputError(f"--units takes a list, such as ms,g,deg/s, out of {known}; got {word!r}")
        elif factors.setdefault(unit.quantity, unit.factor) != unit.factor:
            raise InputError(f"--units takes one unit of {unit.quantity}; got {option!r}")
    return StatedUnits(factors, platform)
