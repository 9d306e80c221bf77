"""Decides which sensors a window may use, and when a stream is rejected."""

from collections import Counter

import numpy as np

from runtime.errors import InputError
from runtime.sensors import ACCELERATION_SENSORS, SENSORS
from runtime.spec import SignalSpec
from runtime.windowing.errors import ImplausibleError, TooSlowError, make_interval_error
from runtime.windowing.plausibility import IMPLAUSIBLE, ZEROS, Problem, SensorValidator

_NAMES = {"accelerometer": "total acceleration", "linear_acceleration": "linear acceleration"}


class WindowValidator:
    """The validation state of one stream. It persists across gaps and clock resets."""

    def __init__(self, faults: Counter[str], notes: list[str]) -> None:
        self.passed_count = 0
        self.error: InputError | None = None  # set at each rejection, unless more windows have passed
        self._faults, self._notes = faults, notes
        self._validators = {sensor: SensorValidator(sensor) for sensor in SENSORS}
        self._noted: set[tuple[str, str]] = set()
        self._implausible_count = 0
        self._implausible: ImplausibleError | None = None
        self._frozen: InputError | None = None

    def select_valid_sensors(self, values: dict[str, np.ndarray], start_s: float) -> list[str]:
        """Return the sensors whose (axes, samples) `values` the window may use; none if no acceleration is valid."""
        problems = {
            sensor: problem
            for sensor, samples in values.items()
            if (problem := self._validators[sensor].validate_window(samples, start_s))
        }
        # Linear acceleration is made from the accelerometer, so it cannot replace one that is wrong.
        for sensor, other in zip(ACCELERATION_SENSORS, reversed(ACCELERATION_SENSORS), strict=True):
            if problem := problems.get(sensor):
                is_replaceable = sensor != "accelerometer" or problem.kind == ZEROS
                if not (is_replaceable and other in values and other not in problems):
                    self._reject_window(sensor, problem)
                    return []
        for sensor, problem in problems.items():
            self._add_note(sensor, problem.kind, f"is left out where it {problem.text}")
        self.passed_count += 1
        if self._implausible_count <= self.passed_count:
            self.error = None
        return [sensor for sensor in values if sensor not in problems]

    def note_other_clock(self, sensor: str, reference: str) -> None:
        """Add a note that the times of `sensor` never overlap those of `reference`."""
        self._add_note(sensor, "clock", f"is left out: its times never overlap those of {_NAMES[reference]}")

    def reject_too_slow(self, rate_hz: float, signal: SignalSpec) -> None:
        """Count a window at `rate_hz`, and set `error` unless a window has passed."""
        self._faults["windows with too slow acceleration"] += 1
        if not self.passed_count:
            self.error = TooSlowError(rate_hz, signal)

    def reject_too_fast(self, rate_hz: float) -> None:
        """Count a window at an impossible `rate_hz` as implausible."""
        self._reject_implausible(make_interval_error(1 / rate_hz), "timestamps")

    def set_interval_error(self, interval_s: float) -> None:
        """Set `error` for an `interval_s` that can never fill a window, unless a window has passed."""
        if not self.passed_count:
            self.error = make_interval_error(interval_s)

    def get_final_error(self) -> InputError | None:
        """Return why the whole stream is unusable, as far as its values show, or None."""
        if self._implausible_count > self.passed_count:
            return self._implausible
        return None if self.passed_count else self._frozen

    def _reject_window(self, sensor: str, problem: Problem) -> None:
        message = f"{_NAMES[sensor]} {problem.text}"
        if problem.kind == IMPLAUSIBLE:
            self._reject_implausible(ImplausibleError(message, sensor, problem.measured), "acceleration")
        else:
            self._faults["windows with frozen acceleration"] += 1
            self._frozen = InputError(f"{message}: the sensor, or the app that logs it, has stopped working")
            self._add_note(sensor, "refused", f"gives no mode where it {problem.text}")

    def _reject_implausible(self, error: ImplausibleError, subject: str) -> None:
        self._faults[f"windows with implausible {subject}"] += 1
        self._implausible_count += 1
        self._implausible = error
        if self._implausible_count > self.passed_count:
            self.error = error

    def _add_note(self, sensor: str, kind: str, text: str) -> None:
        if (sensor, kind) not in self._noted:
            self._noted.add((sensor, kind))
            self._notes.append(f"{_NAMES.get(sensor, sensor)} {text}")
