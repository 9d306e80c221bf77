"""What a column's heading, or a file's name, says that it holds."""

import re
from functools import lru_cache
from typing import NamedTuple

from runtime.readers.units import TIME, find_unit, get_quantity, normalize_name
from runtime.sensors import AXIS_COUNTS, GRAVITY, SENSOR_TABLE

SENSOR = "sensor"  # a column that names each row's sensor
DATE = "date"  # or a whole date and time
DEVICE = "device"  # a column that names each row's phone
QUANTITIES = {name: get_quantity(sensor.unit) for name, sensor in SENSOR_TABLE.items()}
QUANTITIES |= {TIME: TIME, GRAVITY: QUANTITIES["accelerometer"]}
_ACCELERATION = "acc(e|el|eleration|elerometer)?"
# A sensor that is not listed here goes by its own name.
_SENSOR_PATTERNS = {name: normalize_name(name) for name in SENSOR_TABLE} | {
    "accelerometer": f"(total)?{_ACCELERATION}((with|including)g(ravity)?)?|gf|gforce",
    "linear_acceleration": (
        f"(l|lin|linear|user|body){_ACCELERATION}|lin|linear|{_ACCELERATION}((without|no)g(ravity)?|linear|user)"
    ),
    GRAVITY: f"(gra|grav|gravity)({_ACCELERATION})?",
    "gyroscope": "gyr|gyro(scope|rotation)?|rotationrate|angularvelocity",
    "magnetometer": "(mag|magn|magnet|(geo)?magnetic)(field)?|magneto(meter)?",
    "pressure": "(air|atmospheric|barometric)?pressure|press|baro|barometer",
}
_SENSOR_BY_LETTER = {"a": "accelerometer", "g": "gyroscope", "w": "gyroscope", "b": "magnetometer", "m": "magnetometer"}
_TIME_NAME = re.compile(
    r"(date|elapsed|epoch|unix)?time(stamp)?(since[a-z]+|since1970|elapsed)?|(seconds)?elapsed|epoch"
    r"|(milli|micro|nano)?seconds|millis|micros|nanos"
)
# The first match in a heading is its unit.
_TIME_UNIT = re.compile("millis|micros|nanos|seconds")
_OTHER_SENSOR = re.compile(
    "orientation|rotation(vector)?|attitude|quaternion|euler|compass|light|gps|location|position"
)
_OTHER_COLUMNS = {
    SENSOR: re.compile("sensor(type|name)?"),
    DATE: re.compile(DATE),
    DEVICE: re.compile("(device|phone)(id|name)?|(key)?sourceid"),
}
_RAW = {"raw", "uncalibrated", "uncal"}
_CALIBRATED = {"calibrated", "cal"}
_FILLERS = {"axis", "sensor", "value", *_CALIBRATED, *_RAW}
_BRACKETED = re.compile(r"(.*?)[(\[]([^()\[\]]*)[)\]]\W*")
# Long words are found even where a heading has lost its capitals.
_WORD_BREAK = re.compile(
    r"[_.()\[\]:-]|(?<=[a-z])(?=[A-Z])|(?i:(?=user|acceleration|gravity|rotation|magnet|pressure|timestamp)|(?<=^cal)(?=mag|gyr|acc))"
)
_MAX_HEADING_CHARACTERS = 80


class Column(NamedTuple):
    content: str | None  # TIME, SENSOR, DATE, DEVICE or a sensor; None for a bare x, y or z
    axis: int = 0
    unit: str = ""  # as written
    prefix: str = ""  # unrecognised leading words, such as a chip's name
    calibration: int = 0  # 1 if the heading says calibrated, -1 if it says raw
    sign: int = 1
    is_held: bool = False  # the app repeats the last value in other sensors' rows

    @property
    def rank(self) -> tuple[int, bool]:
        """The sort key among columns for one sensor: the lowest is read."""
        return -self.calibration, bool(self.prefix)

    @property
    def is_value(self) -> bool:
        """Whether the column holds a sensor's values."""
        return self.content not in (TIME, *_OTHER_COLUMNS)


@lru_cache(maxsize=1024)
def parse_heading(heading: str) -> Column | None:
    """Return the column that a `heading` such as `Acceleration x (m/s^2)` or `time_ms` names, or None if unknown."""
    if len(heading) > _MAX_HEADING_CHARACTERS:
        return None
    for content, pattern in _OTHER_COLUMNS.items():
        if pattern.fullmatch(strip_unit(heading)):
            return Column(content)
    if (bracketed := _BRACKETED.fullmatch(heading)) and (column := _match_suffix(bracketed[1], bracketed[2].strip())):
        return column
    words = _split_words(heading)
    for count in range(1, len(words) + 1):
        unit = " ".join(words[count:]).removeprefix("in ")
        if (not unit or find_unit(unit)) and (column := _match_suffix(" ".join(words[:count]), unit)):
            return column
    return None


def parse_sensor_cell(cell: str) -> Column | None:
    """Return a column of the sensor that a `cell` such as `gyr`, `A` or `TYPE_LINEAR_ACCELERATION` names, or None."""
    column = parse_heading(cell)
    if column and AXIS_COUNTS.get(column.content or "") == 1:
        return column
    return parse_heading(f"{cell} x") if cell else None


def strip_unit(heading: str) -> str:
    """Return `heading` normalized and without a unit in brackets."""
    return normalize_name(re.split(r"[(\[]", heading)[0])


def match_sensor_name(name: str) -> str | None:
    """Return the sensor that the whole of `name` spells, or None."""
    name = normalize_name(name)
    return next((sensor for sensor, pattern in _SENSOR_PATTERNS.items() if re.fullmatch(pattern, name)), None)


def find_mentioned_sensor(name: str) -> str | None:
    """Return the sensor that the longest run of words in a `name` such as `walk_linear_acc_2` spells, or None."""
    return next(filter(None, map(match_sensor_name, _join_adjacent_words(name))), None)


def find_unsupported_sensor(name: str) -> str | None:
    """Return the words in `name` that spell a sensor which no model takes, such as `orientation`, or None."""
    return next(filter(_OTHER_SENSOR.fullmatch, _join_adjacent_words(name.lower())), None)


def _join_adjacent_words(name: str) -> list[str]:
    words = re.findall(r"[^\W\d_]+", name)
    return ["".join(words[first : first + size]) for size in (3, 2, 1) for first in range(len(words) - size + 1)]


def _split_words(text: str) -> list[str]:
    return _WORD_BREAK.sub(" ", text).split()


def _match_suffix(name: str, unit: str) -> Column | None:
    """Return the column that the longest recognised suffix of `name` spells, or None."""
    words = list(map(normalize_name, _split_words(name)))
    is_raw = not _RAW.isdisjoint(words) or "uncalibrated" in "".join(words)
    calibration = -1 if is_raw else int(not _CALIBRATED.isdisjoint(words))
    words = [word for word in words if word and word not in _FILLERS]
    for first in range(len(words)):
        column = _match_name(re.sub("axis|uncalibrated", "", "".join(words[first:])), unit, has_prefix=first > 0)
        if not column:
            continue
        # A prefix may change the meaning, as in `angular_acceleration_x (rad/s^2)`, which the unit then shows.
        if not first or not unit or ((known := find_unit(unit)) and known.quantity == QUANTITIES[column.content or ""]):
            return column._replace(prefix="".join(words[:first]), calibration=calibration)
    return None


def _match_name(name: str, unit: str, has_prefix: bool) -> Column | None:
    if _TIME_NAME.fullmatch(name) or (name in ("t", "ts") and not has_prefix):
        stated = _TIME_UNIT.search(name)
        is_duration = has_prefix and name.endswith("seconds")
        return None if is_duration else Column(TIME, 0, unit or (stated[0] if stated else ""))
    sensor = "pressure" if name == "p" and not has_prefix else match_sensor_name(name)
    if sensor and AXIS_COUNTS.get(sensor) == 1:
        return Column(sensor, 0, unit)
    for axis, rest in ((name[-1:], name[:-1]), (name[:1], name[1:])):
        if axis in ("x", "y", "z"):
            sensor = match_sensor_name(rest) or (None if has_prefix else _SENSOR_BY_LETTER.get(rest))
            if sensor or not (rest or has_prefix):
                return Column(sensor, "xyz".index(axis), unit)
    return None
