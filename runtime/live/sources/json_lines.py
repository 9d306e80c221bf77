"""One sample a line: {"sensor": "gyroscope", "time_s": 12.34, "values": [0.1, 0.0, -0.2]}."""

import math
import os
import threading
from array import array
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson

from runtime.live.closable_queue import ClosableQueue
from runtime.live.events import (
    UNIX_CLOCK,
    Event,
    Fault,
    SampleBatch,
    Source,
    create_clock_from_now,
    format_local_device,
)
from runtime.sensors import AXIS_COUNTS, SENSORS, UNITS, Samples
from runtime.windowing.buffer import JUMP_S

NAME = "stdin"
MAX_LINE_BYTES = 2**16
_BAD_LINES = "bad lines"
UNITS_ADVICE = "Lines take time in s, " + ", ".join(f"{sensor} in {unit}" for sensor, unit in UNITS.items())


def read_json_lines(descriptor: int, stop_event: threading.Event) -> Source:
    """Yield the samples read from `descriptor`. Times other than Unix time are dated on arrival, after each reset."""
    clock, previous_s = UNIX_CLOCK, math.inf
    for event in _read_events(descriptor, stop_event):
        if isinstance(event, SampleBatch):
            time_s = max(samples.time_s.item(-1) for samples in event.sensors.values())
            if time_s < previous_s - JUMP_S:
                clock = UNIX_CLOCK if 1e9 < time_s < 1e10 else create_clock_from_now(time_s)
            event, previous_s = event._replace(clock=clock, device=format_local_device(NAME)), time_s
        yield event


def _read_events(descriptor: int, stop_event: threading.Event) -> Source:
    queue: ClosableQueue[bytes | OSError] = ClosableQueue(capacity=4)
    threading.Thread(target=_read_chunks, args=(descriptor, queue), daemon=True).start()
    line_count, partial_line = 0, b""
    try:
        for chunk in queue.drain(stop_event):
            if isinstance(chunk, OSError):
                raise chunk
            if chunk is None:
                yield None
                continue
            *lines, partial_line = (partial_line + chunk).split(b"\n")
            partial_line = partial_line[: MAX_LINE_BYTES + 1]  # enough to reject the line once it is complete
            yield from _parse_lines(lines, line_count + 1)
            line_count += len(lines)
        if not stop_event.is_set():
            yield from _parse_lines([partial_line], line_count + 1)
    finally:
        queue.close()


def _read_chunks(descriptor: int, queue: ClosableQueue[bytes | OSError]) -> None:
    # Unbuffered: a buffered reader would wait for more input, and hold a lock that Python needs in order to exit.
    try:
        while (chunk := os.read(descriptor, 2**16)) and queue.put(chunk):
            pass
    except OSError as error:
        queue.put(error)
    queue.close()


def _parse_lines(lines: list[bytes], first_line_number: int) -> Iterator[Event]:
    numbers = {sensor: array("d") for sensor in SENSORS}  # a time, then its values, for each sample
    for line_number, line in enumerate(lines, first_line_number):
        if len(line) > MAX_LINE_BYTES:
            yield Fault(_BAD_LINES, f"line {line_number} is longer than {MAX_LINE_BYTES} bytes")
            continue
        try:
            sample = orjson.loads(line.removeprefix(b"\xef\xbb\xbf"))
            sensor, values = _get_sensor_name(sample), sample["values"]
            row = [sample["time_s"], *values] if isinstance(values, list) else [sample["time_s"], values]
            if len(row) != 1 + AXIS_COUNTS[sensor]:
                raise TypeError
            numbers[sensor].fromlist([*map(float, row)])
        except orjson.JSONDecodeError as error:
            if line.strip():
                yield Fault(_BAD_LINES, f"line {line_number} is not JSON: {error.msg}")
        except (KeyError, TypeError, ValueError):
            yield Fault(_BAD_LINES, f"line {line_number}: {_describe_parse_error(sample)}")
    tables = {sensor: np.array(flat).reshape(-1, 1 + AXIS_COUNTS[sensor]) for sensor, flat in numbers.items() if flat}
    if tables:
        yield SampleBatch(NAME, {sensor: Samples(table[:, 0], table[:, 1:]) for sensor, table in tables.items()})


def _get_sensor_name(sample: dict[str, Any]) -> str:
    return str(sample["sensor"]).strip().lower()


def _describe_parse_error(sample: Any) -> str:
    if not isinstance(sample, dict) or not sample.keys() >= {"sensor", "time_s", "values"}:
        return 'a line must be like {"sensor": "gyroscope", "time_s": 12.34, "values": [0.1, 0.0, -0.2]}'
    sensor = _get_sensor_name(sample)
    if sensor not in SENSORS:
        return f"the sensor must be one of {', '.join(SENSORS)}; got {sample['sensor']!r:.40}"
    return f"{sensor} takes one number in time_s and {AXIS_COUNTS[sensor]} in values"
