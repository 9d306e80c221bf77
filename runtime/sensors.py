"""The sensors, their units, and a recording of them. Axes and signs are Android's."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from runtime.clock import WallClock
from runtime.location import Fixes


class Sensor(NamedTuple):
    axis_count: int
    unit: str
    plausible_range: tuple[float, float]  # of the RMS length of its vector over a window, in `unit`
    is_held: bool = False  # it is slow and reports changes, so its last value stands for a while


# Add a new sensor at the end: Java's SensorKind has the same order.
# The upper limits are full scale on phones' sensors: 8 g, 2,000 °/s, 4,912 µT on all three axes, and 1,260 hPa.
SENSOR_TABLE = {
    "accelerometer": Sensor(3, "m/s^2", (5.0, 80.0)),
    "linear_acceleration": Sensor(3, "m/s^2", (0.0, 80.0)),
    "gyroscope": Sensor(3, "rad/s", (0.0, 35.0)),
    "magnetometer": Sensor(3, "uT", (1.0, 8600.0)),
    "pressure": Sensor(1, "hPa", (250.0, 1260.0), is_held=True),
}
SENSORS = tuple(SENSOR_TABLE)  # all that can be read, pushed and recorded; never a model's inputs
UNITS = {name: sensor.unit for name, sensor in SENSOR_TABLE.items()}
AXIS_COUNTS = {name: sensor.axis_count for name, sensor in SENSOR_TABLE.items()}
# What a model takes unless it names its own. Spelled out, so that a new entry in the table changes no model.
DEFAULT_SENSORS = ("accelerometer", "linear_acceleration", "gyroscope", "magnetometer", "pressure")
ACCELERATION_SENSORS = ("accelerometer", "linear_acceleration")
GRAVITY_M_S2 = 9.80665
GRAVITY = "gravity"  # an intermediate track: added to linear acceleration, it gives `accelerometer`


class Samples(NamedTuple):
    time_s: np.ndarray  # (samples,) float64
    values: np.ndarray  # (samples, axes)


@dataclass
class Recording:
    """Samples by sensor name, on one clock, in the order in which they were logged."""

    sensors: dict[str, Samples]
    faults: Counter[str] = field(default_factory=Counter)  # what the reader skipped, by kind
    clock: WallClock | None = None  # None if the file has no date
    device: str | None = None  # the phone's identifier, if the file has one
    notes: list[str] = field(default_factory=list)  # the reader's warnings
    unit_hint: str = ""  # for the message, should the values prove implausible
    location: Fixes | None = None

    def pieces(self) -> Iterator[dict[str, Samples]]:
        yield self.sensors


class ChunkedRecording(Protocol):
    """A recording that need not fit in memory. Every Recording is one."""

    faults: Counter[str]
    clock: WallClock | None
    device: str | None
    notes: list[str]
    unit_hint: str
    location: Fixes | None

    def pieces(self) -> Iterator[dict[str, Samples]]:
        """Yield consecutive chunks of samples, each cut at one time for all sensors."""


def get_channel_slices(sensors: tuple[str, ...]) -> dict[str, slice]:
    """Return the channels of each of `sensors` in a window that holds them in that order."""
    slices, first = {}, 0
    for sensor in sensors:
        slices[sensor] = slice(first, first + AXIS_COUNTS[sensor])
        first += AXIS_COUNTS[sensor]
    return slices
