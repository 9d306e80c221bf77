"""Fast windowing of SHL, whose samples are already on the models' grid, so that windows are array slices."""

from collections import Counter
from itertools import pairwise

import numpy as np

from runtime.sensors import get_channel_slices
from runtime.spec import SignalSpec
from runtime.windowing.resample import remove_gravity
from runtime.windowing.validation import WindowValidator
from runtime.windowing.windower import Window, Windower

_TOLERANCE_S = 1e-9
# Each sensor is pushed `_BATCH_S` at a time, so the windower's lag limit must exceed that.
_BATCH_S, MAX_LAG_S = 40.0, 60.0


class Slicer:
    """Appends to `windows` what the runtime's windower would.

    Falls back to that windower at the first off-grid sample, or the first window with a sensor that fails validation.
    """

    def __init__(self, signal: SignalSpec, sensors: tuple[str, ...]) -> None:
        self.windows: list[Window] = []
        self._signal, self._channels = signal, get_channel_slices(sensors)
        self._windower = Windower(signal, self.windows.append, signal.window_s, MAX_LAG_S)
        self.faults = self._windower.faults
        self._validator = WindowValidator(Counter(), [])
        self._is_on_grid = True
        self._remainder: tuple[np.ndarray, np.ndarray] | None = None  # the samples from the next window's start

    def push(self, time_s: np.ndarray, values: np.ndarray) -> None:
        """Add valid (samples, channels) `values` at non-decreasing `time_s`."""
        if self._remainder:
            time_s = np.concatenate([self._remainder[0], time_s])
            values = np.concatenate([self._remainder[1].T, values.T], axis=1).T  # each channel stays contiguous
            self._remainder = None
        self._is_on_grid &= bool(np.abs(np.diff(time_s) - 1 / self._signal.rate_hz).max(initial=0) < _TOLERANCE_S)
        if not self._is_on_grid:
            self._resample(time_s, values)
            return
        size = self._signal.sample_count
        # Retain one whole window, from which the fallback windower estimates the sample interval and detects a gap.
        stop = max((len(time_s) - 1) // size - 1, 0) * size
        valid_count = size * self._count_valid_windows(time_s[:stop:size], values[:stop])
        self._slice(time_s[:valid_count:size], values[:valid_count])
        self._remainder, self._is_on_grid = (time_s[valid_count:], values[valid_count:]), valid_count == stop

    def flush(self) -> None:
        if self._remainder:
            self._resample(*self._remainder)
        self._windower.flush()
        self._is_on_grid, self._remainder = True, None

    def _count_valid_windows(self, start_s: np.ndarray, values: np.ndarray) -> int:
        """Return the number of leading windows at `start_s` in which every sensor passes validation."""
        size = self._signal.sample_count
        for index, window_start_s in enumerate(start_s.tolist()):
            rows = values[index * size : (index + 1) * size].T
            logged = {sensor: rows[channels] for sensor, channels in self._channels.items()}
            if len(self._validator.select_valid_sensors(logged, window_start_s)) < len(logged):
                return index
        return len(start_s)

    def _resample(self, time_s: np.ndarray, values: np.ndarray) -> None:
        for first, stop in pairwise([0, *np.flatnonzero(np.diff(np.floor(time_s / _BATCH_S))) + 1, len(time_s)]):
            for sensor, channels in self._channels.items():
                self._windower.push(sensor, time_s[first:stop], values[first:stop, channels])

    def _slice(self, start_s: np.ndarray, values: np.ndarray) -> None:
        signal = self._signal
        rows = values.T.reshape(values.shape[1], len(start_s), signal.sample_count)
        logged = {sensor: rows[channels] for sensor, channels in self._channels.items()}
        rates_hz = dict.fromkeys(logged, signal.rate_hz)
        if "linear_acceleration" in signal.sensors and "linear_acceleration" not in logged:
            logged["linear_acceleration"] = remove_gravity(logged["accelerometer"], signal)
        sliced = np.zeros((len(start_s), signal.sample_count, signal.channel_count), np.float32)
        for sensor, channels in get_channel_slices(signal.sensors).items():
            if sensor in logged:
                for channel, axis in enumerate(logged[sensor], channels.start):
                    sliced[:, :, channel] = axis
        present = np.tile(np.array([sensor in logged for sensor in signal.sensors], np.float32), (len(start_s), 1))
        self.windows += map(Window, start_s.tolist(), sliced, present, [rates_hz] * len(start_s))
