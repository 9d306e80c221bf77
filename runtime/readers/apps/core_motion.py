"""Apps that log Apple's Core Motion values unchanged: acceleration in g, with the opposite sign to Android's."""

import numpy as np

from runtime.readers.table.headings import QUANTITIES, Column, strip_unit
from runtime.readers.table.parser import Table
from runtime.readers.units import ACCELERATION, FIELD, PRESSURE, ROTATION, TIME

MAX_GRAVITY_IN_G = 3.0  # a longer gravity vector is in m/s²
_UNITS = {TIME: "s", ACCELERATION: "g", ROTATION: "rad/s", FIELD: "uT", PRESSURE: "kPa"}
_SENSORLOG_HEADINGS = {"accelerometeraccelerationx", "motionuseraccelerationx"}
_WATCH_HEADINGS = {"secondselapsed", "rotationratex", "gravityx", "gravityy", "gravityz", "accelerationx"}


def adjust_columns(table: Table, columns: dict[int, Column]) -> dict[int, Column] | None:
    """Return `columns` with Core Motion's units and signs, or None if no such app wrote `table`.

    The apps are SensorLog, a logger with `accelUserX` columns, and Sensor Logger on a watch.
    """
    names = set(map(strip_unit, table.headings))
    is_sensorlog, units, sign = bool(names & _SENSORLOG_HEADINGS), _UNITS, -1
    if names >= _WATCH_HEADINGS and "devicelocation" not in names:  # that is a headphone, with mixed units
        gravity = table.parse_first_rows([index for index, column in columns.items() if column.content == "gravity"])
        linear = {
            i: c._replace(content="linear_acceleration") for i, c in columns.items() if c.content == "accelerometer"
        }
        columns = columns | linear
        units = _UNITS | {TIME: ""}  # its `time` is in nanoseconds
        if (np.abs(gravity) > MAX_GRAVITY_IN_G).any():  # the app's standardisation is on
            units, sign = units | {ACCELERATION: "m/s^2"}, 1
    elif "acceluserx" in names:
        units = {}
    elif not is_sensorlog:
        return None
    adjusted = {}
    for index, column in columns.items():
        quantity = QUANTITIES.get(column.content or "", "")
        if is_sensorlog and quantity in (ROTATION, FIELD) and not column.prefix:  # the `motion` columns are calibrated
            column = column._replace(calibration=-1)
        unit = column.unit or units.get(quantity, "")
        adjusted[index] = column._replace(unit=unit, sign=sign if quantity == ACCELERATION else 1)
    return adjusted
