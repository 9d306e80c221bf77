"""What Sensor Logger's names, signs and units mean, in its files and in its HTTP push alike."""

import math
from collections.abc import Mapping
from typing import Any

from runtime.sensors import GRAVITY, GRAVITY_M_S2

# By the app's name in lower case. Its "accelerometer" is without gravity.
SENSOR_NAMES = {
    "totalacceleration": "accelerometer",
    "accelerometer": "linear_acceleration",
    "gravity": GRAVITY,
    "gyroscope": "gyroscope",
    "magnetometer": "magnetometer",
    "barometer": "pressure",
}
# Fallbacks, for a sensor that nothing above gives.
UNCALIBRATED_NAMES = {
    "accelerometeruncalibrated": "accelerometer",
    "gyroscopeuncalibrated": "gyroscope",
    "magnetometeruncalibrated": "magnetometer",
}
# The sensors whose sign or unit depends on the platform, unless the app's "standardisation" is on.
IOS_SCALES = {"accelerometer": -1.0, "gravity": -1.0, "accelerometeruncalibrated": -GRAVITY_M_S2}
LOCATION = "location"
LOCATION_FIELDS = ("latitude", "longitude", "horizontalAccuracy", "speed", "speedAccuracy")


def get_value_fields(name: str) -> tuple[str, ...]:
    """Return the columns or keys that hold the values of sensor `name`, in our order."""
    return ("pressure",) if name == "barometer" else ("x", "y", "z")


def get_scale(name: str, has_ios_conventions: bool) -> float:
    """Return the factor that converts the values of sensor `name` to our units and Android's signs."""
    return IOS_SCALES.get(name, 1.0) if has_ios_conventions else 1.0


def parse_location(values: Mapping[str, Any]) -> list[float]:
    """Return the latitude, longitude, accuracy and speed in a location record's `values`, with NaN for a missing one.

    Android writes a speed of 0 with a `speedAccuracy` of 0 when it has none. Raises TypeError or ValueError for a value
    that is not a number.
    """
    *location, speed_accuracy = (
        math.nan if values.get(key) in (None, "") else float(values[key]) for key in LOCATION_FIELDS
    )
    if location[-1] == speed_accuracy == 0:
        location[-1] = math.nan
    return location
