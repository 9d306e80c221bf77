"""The parser of an uploaded body."""

from typing import NamedTuple

import numpy as np
import orjson

from runtime.errors import InputError
from runtime.location import Fixes
from runtime.readers.apps.sensor_logger_conventions import (
    LOCATION,
    SENSOR_NAMES,
    UNCALIBRATED_NAMES,
    get_scale,
    get_value_fields,
    parse_location,
)
from runtime.readers.location import make_fixes
from runtime.sensors import Samples

MAX_ID_LENGTH = 100
_FIELDS = {name: get_value_fields(name) for name in SENSOR_NAMES | UNCALIBRATED_NAMES}


class Message(NamedTuple):
    phone: str
    session_id: str
    number: int
    readings: dict[str, Samples]  # by the app's names, in tcmh's units and signs
    bad_record_count: int
    label: str  # the phone page's addition to Sensor Logger's format
    location: Fixes | None = None

    @property
    def sample_count(self) -> int:
        fix_count = len(self.location.time_s) if self.location else 0
        return fix_count + sum(len(samples.time_s) for samples in self.readings.values())

    @property
    def end_s(self) -> float:
        return max((samples.time_s.item(-1) for samples in self.readings.values()), default=-np.inf)


def parse_message(body: bytes, has_ios_conventions: bool, keeps_location: bool = False) -> Message:
    """Return the message in `body`, or raise InputError. Location records are skipped unless `keeps_location`."""
    try:
        document = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise InputError(f"the body is not JSON: {error.msg}") from error
    match document:
        case {"deviceId": str(phone), "sessionId": str(session_id), "messageId": int(number), "payload": list(payload)}:
            if not 0 < len(phone) <= MAX_ID_LENGTH or len(session_id) > MAX_ID_LENGTH:
                raise InputError(f"deviceId and sessionId must have from 1 to {MAX_ID_LENGTH} characters")
        case _:
            raise InputError("the body must have Sensor Logger's deviceId, sessionId, messageId and payload")

    numbers: dict[str, list[float]] = {name: [] for name in _FIELDS}  # a time, then its values, for each record
    location_rows: list[list[float]] = []
    bad_record_count = 0
    for record in payload:
        try:
            name = record["name"]
            if name in numbers:
                values, time_s = record["values"], float(record["time"]) / 1e9
                if name == "barometer":
                    numbers[name] += time_s, float(values["pressure"])
                else:
                    numbers[name] += time_s, float(values["x"]), float(values["y"]), float(values["z"])
            elif keeps_location and name == LOCATION:
                location_rows.append([float(record["time"]) / 1e9, *parse_location(record["values"])])
        except (AttributeError, KeyError, TypeError, ValueError):
            bad_record_count += 1
    readings = {}
    for name, flat in numbers.items():
        if flat:
            table = np.array(flat).reshape(-1, 1 + len(_FIELDS[name]))
            readings[name] = Samples(table[:, 0], table[:, 1:] * get_scale(name, has_ios_conventions))
    location = make_fixes(location_rows) if location_rows else None
    return Message(phone, session_id, number, readings, bad_record_count, str(document.get("label") or ""), location)
