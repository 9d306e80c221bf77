"""Timestamped samples in, windows out. Training, files and live streams all come through here."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from runtime.errors import InputError
from runtime.sensors import (
    ACCELERATION_SENSORS,
    AXIS_COUNTS,
    SENSOR_TABLE,
    SENSORS,
    ChunkedRecording,
    get_channel_slices,
)
from runtime.spec import SignalSpec
from runtime.windowing.batch import MAX_RATE_HZ
from runtime.windowing.buffer import SampleBuffer
from runtime.windowing.errors import add_unit_hint
from runtime.windowing.interleave import find_other_clocks, iterate_time_slices, split_at_clock_resets
from runtime.windowing.resample import Coverage, get_median, measure_coverage, remove_gravity, resample_sensor
from runtime.windowing.validation import WindowValidator
from runtime.windowing.watermark import MAX_CHUNK_S, Watermark

DEFAULT_MAX_LAG_S = 2.0
_SPARSE_COUNT = 16
_BUFFERED_RATE_HZ = 2000
_SLICE_SAMPLES = 4096


class Window(NamedTuple):
    start_s: float
    values: np.ndarray  # (samples, channels) float32; zeros for an absent sensor
    present: np.ndarray  # (sensors,) float32, 1 or 0
    rates_hz: dict[str, float]  # of the sensors that delivered throughout


class Windower:
    """Calls `on_window` for each window as soon as no sensor can change it any more.

    Windows start at the first sample of acceleration, one every `hop_s`, and restart after each gap.
    """

    def __init__(
        self,
        signal: SignalSpec,
        on_window: Callable[[Window], None],
        hop_s: float,
        max_lag_s: float = DEFAULT_MAX_LAG_S,
    ) -> None:
        if not 1 / signal.rate_hz <= hop_s < math.inf:
            raise InputError(f"the hop must be at least {1 / signal.rate_hz:g} s; got {hop_s}")
        if not 0 <= max_lag_s <= 60:
            raise InputError(f"max_lag_s must be from 0 to 60; got {max_lag_s}")
        self.faults: Counter[str] = Counter()
        self.window_count = 0
        self.notes: list[str] = []
        self.validator = WindowValidator(self.faults, self.notes)
        self._signal, self._on_window, self._hop_s = signal, on_window, hop_s
        self._channels = get_channel_slices(signal.sensors)
        capacity = 2 * round(_BUFFERED_RATE_HZ * (signal.window_s + max_lag_s + signal.max_hold_s) + _SLICE_SAMPLES)
        self._buffers = {
            sensor: SampleBuffer(
                AXIS_COUNTS[sensor], capacity, self.faults, self if sensor in ACCELERATION_SENSORS else None
            )
            for sensor in SENSORS
            if sensor in signal.sensors or sensor in ACCELERATION_SENSORS
        }
        self._watermark = Watermark(self._buffers, signal, max_lag_s)
        self._failure_count = 0
        self._reset_position()

    def push(self, sensor: str, time_s: Any, values: Any) -> None:
        """Add one sample, or an array of samples, of one sensor."""
        buffer = self._buffers.get(sensor)
        if buffer is None:
            if sensor not in SENSORS:
                raise InputError(f"the sensor must be one of {', '.join(SENSORS)}; got {sensor!r}")
            return
        if isinstance(time_s, float):
            try:
                if buffer.axis_count == 1 or len(values) == 3:
                    buffer.add(float(time_s), values)
                    if time_s >= buffer.wake_s:
                        self._cut_windows()
                    return
            except (TypeError, ValueError):
                _convert_to_arrays(sensor, time_s, values)  # raises InputError if the sample is malformed
                raise
        time_s, values = _convert_to_arrays(sensor, time_s, values)
        if 3 * len(time_s) > buffer.capacity:  # room for this chunk, the one that waits, and the one not yet freed
            minute_count = np.count_nonzero(time_s >= time_s.item(-1) - MAX_CHUNK_S)
            buffer.reserve(3 * min(int(minute_count), round(MAX_RATE_HZ * MAX_CHUNK_S)))
        from_s = buffer.latest_s
        for first in range(0, len(time_s), _SLICE_SAMPLES):
            buffer.extend(time_s[first : first + _SLICE_SAMPLES], values[first : first + _SLICE_SAMPLES])
            if buffer.latest_s >= buffer.wake_s:
                self._watermark.chunks_s[sensor] = (from_s, buffer.latest_s)
                self._cut_windows()

    def push_recording(self, recording: ChunkedRecording) -> None:
        """Cut a whole recording, its sensors interleaved so that none is late, and end the stream.

        Raises InputError at the end if its acceleration is mostly implausible, or frozen throughout.
        """
        for _ in self.iterate_recording(recording):
            pass

    def iterate_recording(self, recording: ChunkedRecording) -> Iterator[None]:
        """Do what `push_recording` does, but yield after each window that it cuts before the end."""
        self.faults.update(recording.faults)
        self.notes += recording.notes
        other_clocks = find_other_clocks(recording, min_span_s=self._signal.window_s / 2)
        for sensor, reference in other_clocks.items():
            if sensor in self._buffers:
                self.validator.note_other_clock(sensor, reference)
        for chunk in recording.pieces():
            used = {sensor: chunk[sensor] for sensor in self._buffers if sensor in chunk and sensor not in other_clocks}
            for index, segment in enumerate(split_at_clock_resets(used)):
                if index:
                    self.faults["clock resets"] += 1
                    self._drain_buffers()
                for sensors in iterate_time_slices(segment, _SLICE_SAMPLES):
                    for sensor, samples in sensors.items():
                        self._buffers[sensor].extend(*samples)
                    while self._cut_next_window():
                        yield
        if error := self.flush().get_final_error():
            raise add_unit_hint(error, recording)

    def flush(self) -> WindowValidator:
        """Cut the windows that were waiting for a late sensor, start a new stream, and return the old validator."""
        self._drain_buffers()
        ended, self.validator = self.validator, WindowValidator(self.faults, self.notes)
        return ended

    def on_clock_reset(self, new_time_s: float) -> None:
        """Cut the remaining windows, and clear the buffers that are ahead of `new_time_s`."""
        self.faults["clock resets"] += 1
        self._cut_windows(is_final=True)
        for buffer in self._buffers.values():
            if buffer.latest_s > new_time_s + self._signal.window_s:
                buffer.clear()
            buffer.closed_s = buffer.wake_s = -math.inf
        self._reset_position()

    def on_clock_stall(self, interval_s: float) -> None:
        """Set the validator's error for timestamps that are only `interval_s` apart."""
        self.validator.set_interval_error(interval_s)

    def _drain_buffers(self) -> None:
        for buffer in self._buffers.values():
            buffer.release_batch()
        self._cut_windows(is_final=True)
        for buffer in self._buffers.values():
            buffer.finish()
            buffer.clear()
        self._watermark.chunks_s.clear()
        self._failure_count = 0
        self._reset_position()

    def _reset_position(self) -> None:
        self._anchor_s: float | None = None  # the first window's start in this gap-free segment
        self._hop_count = 0
        self._search_after_s = dict.fromkeys(ACCELERATION_SENSORS, -math.inf)

    def _cut_windows(self, is_final: bool = False) -> None:
        while self._cut_next_window(is_final):
            pass

    def _cut_next_window(self, is_final: bool = False) -> bool:
        """Cut or reject one window and return True, or return False if that needs more samples."""
        start_s = self._find_next_start_s()
        if start_s == math.inf:
            for sensor, buffer in self._buffers.items():
                buffer.wake_s = -math.inf if sensor in ACCELERATION_SENSORS else math.inf
            return False
        if not is_final and self._watermark.must_wait(start_s):
            return False
        self._cut_window(start_s, is_final)
        return True

    def _find_next_start_s(self) -> float:
        if self._anchor_s is not None:
            return self._anchor_s + self._hop_count * self._hop_s
        # Recomputed each time, since the other acceleration sensor may yet deliver an earlier sample.
        start_s = math.inf
        for sensor in self._watermark.get_clock_sensors():
            buffer, after_s = self._buffers[sensor], self._search_after_s[sensor]
            buffer.drop_invalid()
            index = buffer.time_s[: buffer.count].searchsorted(after_s, "right")
            if index < buffer.count:
                start_s = min(start_s, buffer.time_s.item(index))
        return start_s

    def _cut_window(self, start_s: float, is_final: bool) -> None:
        signal = self._signal
        coverages = {}
        for sensor, buffer in self._buffers.items():
            if buffer.count:
                buffer.drop_invalid()
                buffer.drop_before(start_s - signal.max_hold_s)
                time_s = buffer.time_s[: buffer.count]
                coverages[sensor] = measure_coverage(time_s, start_s, signal, SENSOR_TABLE[sensor].is_held)
        acceleration = {sensor: coverages[sensor] for sensor in ACCELERATION_SENSORS if sensor in coverages}
        rate_hz = max((coverage.rate_hz for coverage in acceleration.values() if coverage.reaches_edges), default=0.0)
        if not rate_hz:
            if self._anchor_s is not None and not is_final:
                self.faults["gaps"] += 1
            self._anchor_s, self._hop_count = None, 0
            for sensor in ACCELERATION_SENSORS:
                self._search_after_s[sensor] = coverages[sensor].unbroken_until_s if sensor in coverages else start_s
            self._count_failure(start_s)
            return

        if self._anchor_s is None:
            self._anchor_s = start_s
        self._hop_count += 1
        if rate_hz < signal.accepted_rate_hz:
            self.validator.reject_too_slow(rate_hz, signal)
        elif rate_hz > MAX_RATE_HZ:
            self.validator.reject_too_fast(rate_hz)
        else:
            self._validate_window(start_s, coverages)

    def _count_failure(self, start_s: float) -> None:
        """Count a window with a gap, and set an error if every step is one, as with times in milliseconds."""
        self._failure_count += 1
        if self._failure_count % _SPARSE_COUNT == 0:
            for sensor in ACCELERATION_SENSORS:
                buffer = self._buffers[sensor]
                stop = int(buffer.time_s[: buffer.count].searchsorted(start_s, "right"))
                steps_s = np.diff(buffer.time_s[max(0, stop - _SPARSE_COUNT) : stop])
                if len(steps_s) >= _SPARSE_COUNT / 4 and (interval_s := get_median(steps_s)) > self._signal.max_hold_s:
                    self.validator.set_interval_error(interval_s)

    def _validate_window(self, start_s: float, coverages: dict[str, Coverage]) -> None:
        signal = self._signal
        delivered = {
            sensor: self._buffers[sensor].values[:, coverage.used]
            for sensor, coverage in coverages.items()
            if coverage.rate_hz and (sensor not in ACCELERATION_SENSORS or coverage.rate_hz >= signal.accepted_rate_hz)
        }
        usable = self.validator.select_valid_sensors(delivered, start_s)
        if not usable:
            return
        reference = "accelerometer" if "accelerometer" in delivered else "linear_acceleration"
        for sensor, buffer in self._buffers.items():
            buffer.closed_s = start_s + signal.window_s
            if sensor in coverages and sensor not in delivered:
                if self._watermark.is_on_other_clock(sensor, reference):
                    self.validator.note_other_clock(sensor, reference)
                elif sensor in self._channels:
                    self.faults[f"windows without {sensor}"] += 1
        self.window_count += 1
        self._on_window(self._assemble_window(start_s, {sensor: coverages[sensor] for sensor in usable}))

    def _assemble_window(self, start_s: float, delivered: dict[str, Coverage]) -> Window:
        signal = self._signal
        rows = np.zeros((signal.channel_count, signal.sample_count))  # time last, so that each step runs along memory
        present = np.zeros(len(signal.sensors), np.float32)
        for index, (sensor, channels) in enumerate(self._channels.items()):
            is_derived = sensor == "linear_acceleration" and sensor not in delivered
            source = "accelerometer" if is_derived else sensor
            if source not in delivered:
                continue
            buffer, coverage, out = self._buffers[source], delivered[source], rows[channels]
            if is_derived and source in signal.sensors[:index]:
                out[:] = rows[self._channels[source]]
            else:
                resample_sensor(
                    buffer.time_s[coverage.used] - start_s,
                    buffer.values[:, coverage.used],
                    coverage.rate_hz,
                    signal,
                    out,
                )
            if is_derived:
                out[:] = remove_gravity(out, signal)
            present[index] = 1
        rates_hz = {sensor: coverage.rate_hz for sensor, coverage in delivered.items()}
        return Window(start_s, rows.T.astype(np.float32, order="C"), present, rates_hz)


def cut_windows(recording: ChunkedRecording, signal: SignalSpec, hop_s: float | None = None) -> list[Window]:
    """Return all windows of a short `recording`, one every `hop_s`, which defaults to the window's length."""
    windows: list[Window] = []
    Windower(signal, windows.append, hop_s or signal.window_s).push_recording(recording)
    return windows


def _convert_to_arrays(sensor: str, time_s: Any, values: Any) -> tuple[np.ndarray, np.ndarray]:
    axis_count = AXIS_COUNTS[sensor]
    try:
        time_s, values = np.asarray(time_s, np.float64), np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{sensor} times and values must be numbers: {error}") from error
    if time_s.ndim == 1 and values.shape == (len(time_s), axis_count):
        return time_s, values
    has_axes_last = axis_count == 1 or values.size == 0 or values.shape[-1:] == (axis_count,)
    if values.size != time_s.size * axis_count or not has_axes_last:
        raise InputError(
            f"{sensor} takes {axis_count} value(s) for each time; got times of shape {time_s.shape} "
            f"and values of shape {values.shape}"
        )
    return time_s.reshape(-1), values.reshape(-1, axis_count)
