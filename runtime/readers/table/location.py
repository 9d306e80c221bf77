"""Which columns of a table hold location, and their rows as fixes."""

import re
from typing import NamedTuple

import numpy as np

from runtime.readers.table.cells import Columns
from runtime.readers.units import normalize_name

_SPEED_FACTORS = {"ms": 1.0, "mps": 1.0, "kmh": 1 / 3.6, "kph": 1 / 3.6, "mph": 0.44704, "knots": 1852 / 3600}
_PREFIX = "(?:location|gps|gnss|value|data|double)?"
# By field of `Fixes`, after the time. The group is the unit.
_HEADINGS = [
    re.compile(f"{_PREFIX}(?:lat|latitude)(deg|degrees|wgs84)?"),
    re.compile(f"{_PREFIX}(?:lon|long|lng|longitude)(deg|degrees|wgs84)?"),
    re.compile(f"{_PREFIX}(?:(?:horizontal)?accuracy|hacc)(m|meters|metres)?"),
    re.compile(f"{_PREFIX}(?:speed|velocity)({'|'.join(_SPEED_FACTORS)})"),
]
_SPEED_WITHOUT_UNIT = ("valuespeed", "doublespeed")  # RADAR-base's and AWARE's, in m/s


class LocationColumns(NamedTuple):
    indices: list[int | None]  # of latitude, longitude, accuracy and speed
    speed_factor: float  # to m/s

    @property
    def used_columns(self) -> list[int]:
        return [index for index in self.indices if index is not None]

    def extract_values(self, batch: Columns) -> np.ndarray:
        """Return the (rows, 4) location values of `batch`, with NaN for a column that the table lacks."""
        missing = np.full(len(batch[self.used_columns[0]]), np.nan)
        values = np.column_stack([missing if index is None else batch[index] for index in self.indices])
        values[:, 3] *= self.speed_factor
        return values


def find_location_columns(headings: list[str], has_motion: bool) -> LocationColumns | None:
    """Return the location columns among `headings`, or None without both coordinates or both accuracy and speed.

    With `has_motion`, a plain `accuracy` is the motion sensor's, and is skipped.
    """
    names = [f"{name}ms" if name in _SPEED_WITHOUT_UNIT else name for name in map(normalize_name, headings)]
    names = ["" if has_motion and name == "accuracy" else name for name in names]
    indices = [next((i for i, name in enumerate(names) if pattern.fullmatch(name)), None) for pattern in _HEADINGS]
    if None in indices[:2] and None in indices[2:]:
        return None
    speed_match = None if indices[3] is None else _HEADINGS[3].fullmatch(names[indices[3]])
    return LocationColumns(indices, _SPEED_FACTORS[speed_match[1]] if speed_match else 1.0)
