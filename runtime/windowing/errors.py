"""Why samples gave no window."""

import numpy as np

from runtime.errors import InputError
from runtime.sensors import ACCELERATION_SENSORS, ChunkedRecording
from runtime.spec import SignalSpec
from runtime.windowing.batch import CLOSE_S, SAME_S
from runtime.windowing.plausibility import format_number

_MIN_STEP_COUNT = 8  # fewer say nothing about a clock
_RESTART_S = 0.5  # a shorter step back is a sample out of order


class TooSlowError(InputError):
    """Acceleration comes more slowly than the model needs."""

    def __init__(self, rate_hz: float, signal: SignalSpec) -> None:
        super().__init__(
            f"acceleration was logged at {format_number(rate_hz)} Hz, and the model needs at least "
            f"{format_number(signal.min_rate_hz)} Hz: raise the sampling rate in the logging app's settings "
            "to 50 or 100 Hz (every 20 or 10 ms)" + (", or else check the unit of time" if rate_hz < 0.9 else "")
        )
        self._arguments = (rate_hz, signal)

    def __reduce__(self) -> tuple[object, ...]:
        """Return the constructor's arguments for pickle, whose default would pass the message."""
        return type(self), self._arguments, self.__dict__


class TooShortError(InputError):
    """The recording is empty, or shorter than one window."""


class TooGappyError(InputError):
    """Acceleration has a gap in every window."""


class ImplausibleError(InputError):
    """No phone measures such acceleration, or at such times. Nearly always a unit is wrong."""

    def __init__(self, message: str, sensor: str = "time", measured: float = 0.0) -> None:
        super().__init__(message)
        self.sensor = sensor  # or "time"
        self.measured = measured  # the vector's RMS length in our unit, or the seconds between samples


def make_interval_error(interval_s: float) -> ImplausibleError:
    """Return the error for samples that are `interval_s` apart."""
    if not interval_s:
        return ImplausibleError("timestamps hardly advance: save them with more digits")
    advice = "check their unit (1000 ms is 1 s)" + (", or else raise the sampling rate" if interval_s > 1 else "")
    message = f"timestamps are implausible, at {format_number(interval_s)} s between samples: {advice}"
    return ImplausibleError(message, "time", interval_s)


def add_unit_hint(error: InputError, recording: ChunkedRecording) -> InputError:
    """Return `error`, with the unit hint of `recording` appended if it is about implausible values."""
    if isinstance(error, ImplausibleError) and recording.unit_hint:
        return ImplausibleError(f"{error}; {recording.unit_hint}", error.sensor, error.measured)
    return error


def explain_no_windows(recording: ChunkedRecording, signal: SignalSpec) -> InputError:
    """Return the error that names why `recording` gave no window under `signal`."""
    sensors = next(recording.pieces(), {})
    logged = [sensors[sensor] for sensor in ACCELERATION_SENSORS if sensor in sensors]
    times_s = [time_s[np.isfinite(time_s) & np.isfinite(values).all(axis=1)] for time_s, values in logged]
    time_s = max(times_s, key=len, default=np.empty(0))
    if not len(time_s):
        found = ", ".join(sensor for sensor in sensors if sensor not in ACCELERATION_SENSORS) or "nothing"
        advice = "record the accelerometer too"
        if count := recording.faults["invalid samples"]:
            advice = f"{count:,} samples lack a time or a value, so look for an empty column, or else {advice}"
        return InputError(f"it has no acceleration (found: {found}): {advice}")
    with np.errstate(over="ignore"):
        return add_unit_hint(_explain_times(time_s, signal), recording)


def _explain_times(time_s: np.ndarray, signal: SignalSpec) -> InputError:
    steps_s = np.diff(time_s)
    if len(steps_s) >= _MIN_STEP_COUNT and np.count_nonzero(steps_s < 0) > np.count_nonzero(steps_s > 0):
        return InputError("its timestamps run backward: put the oldest row first")
    interval_s = _measure_interval_s(np.maximum(steps_s, 0))
    if len(steps_s) >= _MIN_STEP_COUNT and not SAME_S <= interval_s <= signal.max_hold_s:
        return make_interval_error(interval_s)
    if interval_s * signal.accepted_rate_hz > 1:
        return TooSlowError(1 / interval_s, signal)
    firsts = np.concatenate([[0], np.flatnonzero(steps_s < -_RESTART_S) + 1])
    longest_s = (np.maximum.reduceat(time_s, firsts) - time_s[firsts]).max()
    if longest_s >= signal.window_s:
        return TooGappyError(
            f"its acceleration never runs for {signal.window_s:g} s at {signal.min_rate_hz:g} Hz or more "
            f"without a gap of over {max(signal.gap_s, signal.gap_intervals * interval_s):.2g} s"
        )
    if len(firsts) > 1:
        return InputError(
            f"its clock restarts, and none of its {len(firsts)} clips lasts one {signal.window_s:g} s window: "
            f"the longest has {longest_s:.2f} s"
        )
    return TooShortError(f"its acceleration lasts {longest_s:.2f} s, shorter than one {signal.window_s:g} s window")


def _measure_interval_s(steps_s: np.ndarray) -> float:
    """Return the median of `steps_s`, or their mean if samples come in batches."""
    if not len(steps_s):
        return 0.0
    is_batched = np.mean(steps_s <= CLOSE_S) > 0.25
    return float(steps_s.mean() if is_batched else np.median(steps_s))
