"""JSON: Sensor Logger's export, a log of its push messages, or our own lines of `sensor`, `time_s` and `values`."""

import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, TextIO

import numpy as np
import orjson

from runtime.errors import InputError
from runtime.readers.apps.sensor_logger import APP_NAMES, ELAPSED, apply_metadata, convert_tracks
from runtime.readers.apps.sensor_logger_conventions import LOCATION, get_value_fields, parse_location
from runtime.readers.errors import NotARecordingError
from runtime.readers.location import make_fixes
from runtime.readers.samples import sort_late_samples
from runtime.readers.spool import PIECE_SAMPLES, Spool
from runtime.readers.table.parser import BLOCK_CHARACTERS, MAX_LINE_CHARACTERS, TRUNCATED, UNREADABLE, read_lines
from runtime.readers.units import normalize_name
from runtime.sensors import AXIS_COUNTS

_UP_TO_LAST_RECORD = re.compile(r"(.*\})\s*,(?=\s*\{)", re.DOTALL)
_FIELDS = {name: get_value_fields(name) for name in APP_NAMES}


def read_json(text: TextIO, is_array: bool, platform: str | None, spool: Spool) -> None:
    """Read `text`, an array if `is_array` and else lines, into `spool`. `platform` is used if no metadata names one."""
    pending: dict[tuple[str, int], array[float]] = defaultdict(lambda: array("d"))  # rows of time and values
    metadata, senders, is_ours, origins = {}, set(), False, list[tuple[float, float]]()
    location_rows = array("d")
    for count, record in enumerate((_iterate_array if is_array else _iterate_lines)(text, spool.faults), 1):
        try:
            if "payload" in record:
                senders.add(record.get("deviceId"))
                for reading in record["payload"]:
                    if (name := reading["name"]) in _FIELDS:
                        values = [reading["values"][field] for field in _FIELDS[name]]
                        pending[name, len(values)].extend(_parse_numbers([float(reading["time"]) / 1e9, *values]))
                    elif name == LOCATION:
                        location_rows.extend([float(reading["time"]) / 1e9, *parse_location(reading["values"])])
            elif "time_s" in record:
                row = _parse_numbers([record["time_s"], *np.ravel(record["values"])])
                if len(row) != 1 + AXIS_COUNTS[record["sensor"]]:
                    raise ValueError
                pending[record["sensor"], len(row) - 1].extend(row)
                is_ours = True
            elif (name := record["sensor"].lower()) in _FIELDS:
                row = _parse_numbers([record[ELAPSED], *map(record.get, _FIELDS[name])])
                pending[name, len(row) - 1].extend(row)
                if len(origins) < 5:
                    origins.append((row[0], _parse_numbers([record.get("time")])[0]))
            elif name == LOCATION:
                location_rows.extend([float(record[ELAPSED]), *parse_location(record)])
            elif name == "metadata":
                metadata = {normalize_name(key): value for key, value in record.items()}
        except (AttributeError, KeyError, TypeError, ValueError):
            spool.faults[UNREADABLE] += 1
        if not count % 256 and sum(map(len, pending.values())) > 4 * PIECE_SAMPLES:
            _flush_rows(pending, spool)
    _flush_rows(pending, spool)
    if len(senders) > 1:
        raise InputError(f"it holds the messages of {len(senders)} phones: split it by deviceId")
    if not spool.tracks:
        raise NotARecordingError(
            "its JSON holds no motion sensor: expected Sensor Logger's export, or lines such as "
            '{"sensor": "accelerometer", "time_s": 0.01, "values": [0.1, 0.2, 9.8]}'
        )
    spool.location = make_fixes(location_rows)
    if senders:  # push messages can arrive out of order
        sort_late_samples(spool, is_one_clock=True)
        metadata["deviceid"] = senders.pop()
    if not is_ours:
        convert_tracks(spool, metadata, platform)
        apply_metadata(spool, metadata, origins)


def _flush_rows(pending: "dict[tuple[str, int], array[float]]", spool: Spool) -> None:
    for (name, axis_count), numbers in pending.items():
        rows = np.frombuffer(numbers).reshape(-1, 1 + axis_count)
        spool.add(name, rows[:, 0], rows[:, 1:])
    pending.clear()


def _parse_numbers(cells: list[Any]) -> list[float]:
    try:
        return list(map(float, cells))
    except (TypeError, ValueError):
        return [math.nan if cell in (None, "") else float(cell) for cell in cells]


def _iterate_array(text: TextIO, faults: Counter[str]) -> Iterator[Any]:
    """Yield the records of the array in `text`, parsed a block at a time to keep memory flat."""
    pending = ""
    while block := text.read(BLOCK_CHARACTERS):
        pending += block
        if (match := _UP_TO_LAST_RECORD.match(pending)) and (records := _parse_json(match[1] + "]")) is not None:
            yield from records
            pending = "[" + pending[match.end() :]
        elif len(pending) > MAX_LINE_CHARACTERS:
            break
    records = _parse_json(pending)
    if records is None and (block or pending.count("}") > 1):
        raise InputError("its JSON is damaged, or is not an array of flat records: export it again")
    if records is None:
        faults[TRUNCATED] += 1
    yield from records or []


def _iterate_lines(text: TextIO, faults: Counter[str]) -> Iterator[Any]:
    while block := read_lines(text):
        lines = block.split("\n")
        for index, line in enumerate(lines):
            if (record := _parse_json(line)) is not None:
                yield record
            elif line.strip():
                faults[TRUNCATED if index == len(lines) - 1 else UNREADABLE] += 1


def _parse_json(document: str) -> Any:
    try:
        return orjson.loads(document)
    except orjson.JSONDecodeError:
        return None
