"""SHL's continuous recordings: the days of the preview and complete releases, and the 2023 challenge."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from runtime.sensors import ACCELERATION_SENSORS, AXIS_COUNTS
from runtime.spec import SignalSpec
from train.data.releases.find import SHL_PREFIXES
from train.data.releases.label_codes import Sink, compute_label_codes, get_start_times, interpolate_invalid
from train.data.releases.parts import Part
from train.data.releases.slicing import MAX_LAG_S, Slicer
from train.data.releases.text import Table, zip_tables

_MOTION_WIDTH, _LABEL_WIDTH = 23, 8
_FIRST_COLUMNS = {"accelerometer": 1, "gyroscope": 4, "magnetometer": 7, "linear_acceleration": 17, "pressure": 20}
_MAX_SKEW_MS = 1000


class _Samples(NamedTuple):
    time_ms: np.ndarray
    values: np.ndarray  # (samples, channels)
    label: np.ndarray


def select_sensors(part: Part, signal: SignalSpec) -> tuple[str, ...]:
    """Return the sensors of `part` that are needed to build windows for `signal`."""
    requested = set(signal.sensors)
    if "linear_acceleration" not in requested.intersection(part.sensors):
        requested.add("accelerometer")  # to derive it from, or to time the windows by
    if not requested.intersection(part.sensors, ACCELERATION_SENSORS):
        requested.add("linear_acceleration")
    return tuple(sensor for sensor in part.sensors if sensor in requested)


def validate_labels(table: Table, values: np.ndarray) -> np.ndarray:
    """Return `values` as int8. Raise InputError, naming the line of `table`, unless all are integers from 0 to 8."""
    table.check((values >= 0) & (values <= 8) & (values == values.round()), "labels are whole numbers from 0 to 8")
    return values.astype(np.int8)


def parse_continuous(part: Part, signal: SignalSpec, sink: Sink) -> Counter[str]:
    """Pass the windows of `part` to `sink`, and return fault counts."""
    sensors = select_sensors(part, signal)
    stream = _Stream(signal, sensors, sink)
    for samples in _read_samples(part, sensors):
        reset_indices = np.flatnonzero(np.diff(samples.time_ms) < 0) + 1
        for first, stop in pairwise([0, *reset_indices, len(samples.time_ms)]):
            stream.push(_Samples(*(column[first:stop] for column in samples)))
    stream.finish()
    return stream.slicer.faults


def _read_samples(part: Part, sensors: tuple[str, ...]) -> Iterator[_Samples]:
    if part.layout == "days":
        columns = [_FIRST_COLUMNS[sensor] + axis for sensor in sensors for axis in range(AXIS_COUNTS[sensor])]
        tables = [Table(part.files["motion"], _MOTION_WIDTH, [0, *columns])]
    else:
        tables = [Table(part.files[SHL_PREFIXES[sensor]], 4, range(4)) for sensor in sensors]
    tables.append(Table(part.files["label"], _LABEL_WIDTH if part.layout == "days" else 2, [0, 1]))
    for chunks in zip_tables(tables):
        time_ms = chunks[0][:, 0]
        tables[0].check(np.isfinite(time_ms), "its time is not a number")
        for table, rows in zip(tables[1:], chunks[1:], strict=True):
            table.check(np.abs(rows[:, 0] - time_ms) <= _MAX_SKEW_MS, f"its time is not that of {tables[0].path.name}")
        values = np.vstack([rows[:, 1:].T for rows in chunks[:-1]]).T if len(chunks) > 2 else chunks[0][:, 1:]
        yield _Samples(time_ms, values, validate_labels(tables[-1], chunks[-1][:, 1]))


class _Stream:
    """Pushes samples to the slicer, and buffers their labels until their windows are emitted."""

    def __init__(self, signal: SignalSpec, sensors: tuple[str, ...], sink: Sink) -> None:
        self._signal, self._sink, self.slicer = signal, sink, Slicer(signal, sensors)
        self._zero_ms, self._latest_ms = 0.0, np.inf
        self._recent: list[np.ndarray] = []  # time, label and invalidity of each sample

    def push(self, samples: _Samples) -> None:
        """Add `samples`, whose times are non-decreasing. If they precede the previous ones, start a new stream."""
        if samples.time_ms[0] < self._latest_ms:
            self.finish()
            self._zero_ms = samples.time_ms[0]  # seconds since the epoch would round the samples off the grid
        self._latest_ms = samples.time_ms[-1]
        time_s = (samples.time_ms - self._zero_ms) / 1000
        incoming = [time_s, samples.label, interpolate_invalid(samples.values)]
        self._recent = list(map(np.concatenate, zip(self._recent, incoming, strict=True))) if self._recent else incoming
        self.slicer.push(time_s, samples.values)
        self._emit_windows()
        kept = self._recent[0].searchsorted(time_s[-1] - 2 * MAX_LAG_S - self._signal.window_s)
        self._recent = [column[kept:] for column in self._recent]

    def finish(self) -> None:
        self.slicer.flush()
        self._emit_windows()
        self._recent = []

    def _emit_windows(self) -> None:
        if windows := self.slicer.windows:
            start_s = get_start_times(windows)
            label_codes = compute_label_codes(start_s, self._signal.window_s, *self._recent)
            self._sink(windows, label_codes, start_s + self._zero_ms / 1000)
            windows.clear()
