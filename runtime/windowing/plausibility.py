"""Validates one sensor's samples in a window: could a working sensor have measured them, in our units?"""

import math
from typing import NamedTuple

import numpy as np

from runtime.sensors import ACCELERATION_SENSORS, GRAVITY_M_S2, SENSOR_TABLE

ZEROS, FROZEN, IMPLAUSIBLE = "zeros", "frozen", "implausible"
_MIN_FROZEN_COUNT = 10
_MAX_UNCHANGED_S = 60.0  # of a held sensor; real barometers repeat themselves for many seconds
_MAX_IMPLAUSIBLE_FRACTION = 0.1
# In vigorous motion the mean vector is unreliable: a turning arm shortens it to 2 m/s², a swing lengthens it to 13.
_VIGOROUS_M_S2 = 13.0
_MIN_GRAVITY_M_S2, _MIN_VIGOROUS_GRAVITY_M_S2 = 3.0, 1.5
# Steps of this size resolve an accelerometer's own noise, so it cannot hold one value. Smaller ones are rounding.
_FINE_STEPS_M_S2 = (1e-4, 0.015)
_MAX_STEPS_TO_1_G = 260


class Problem(NamedTuple):
    kind: str
    text: str  # follows the sensor's name
    measured: float = 0.0


_ONLY_ZEROS = Problem(ZEROS, "reads only zeros")
_ONE_VALUE = Problem(FROZEN, "is frozen at one value")


class SensorValidator:
    """Validates one sensor of one stream, with the history that a single window lacks."""

    def __init__(self, sensor: str) -> None:
        self._name, self._sensor = sensor, SENSOR_TABLE[sensor]
        self._has_varied = self._has_fine_steps = False
        self._held_value, self._held_since_s = math.nan, 0.0
        self._window_count = self._implausible_count = 0
        self._implausible: Problem | None = None

    def validate_window(self, values: np.ndarray, start_s: float) -> Problem | None:
        """Return the problem with the (axes, samples) `values` of the window at `start_s`, or None."""
        is_stuck = self._is_held_too_long(values, start_s) if self._sensor.is_held else _is_stuck(values)
        length = math.sqrt(np.vdot(values, values) / values.shape[1])  # the root mean square
        if not length or (is_stuck and not any(_get_middle_vector(values))):
            return _ONLY_ZEROS
        problem = self._check_length(length)
        if self._name in ACCELERATION_SENSORS:
            problem = problem or self._check_gravity(values, length)
        elif not self._sensor.plausible_range[0]:
            problem = self._apply_history(problem)
        if self._name == "accelerometer" and not problem:
            self._update_step_size(values)
            is_stuck = is_stuck and not self._is_coarse_and_at_rest(_get_middle_vector(values))
        return problem or (_ONE_VALUE if is_stuck else None)

    def _check_length(self, length: float) -> Problem | None:
        low, high = self._sensor.plausible_range
        if low <= length <= high:
            return None
        text = f"is implausible, at {format_number(length)} {self._sensor.unit} where phones measure "
        text += f"{format_number(low)} to {format_number(high)}: check its unit"
        if self._name == "accelerometer" and length < low:
            text += " (1 g is 9.81 m/s^2), or name it linear_acceleration if it is without gravity"
        return Problem(IMPLAUSIBLE, text, length)

    def _check_gravity(self, values: np.ndarray, length: float) -> Problem | None:
        """Return a problem if gravity is wrongly present or absent in both halves of `values`."""
        is_total, half = self._name == "accelerometer", values.shape[1] // 2
        if half < _MIN_FROZEN_COUNT or not (is_total or GRAVITY_M_S2 - 1 < length <= _VIGOROUS_M_S2):
            return None
        # By halves, since turning the phone over cancels the mean of the whole window.
        steady = [math.hypot(*sums) / half for sums in values[:, : 2 * half].reshape(3, 2, half).sum(2).T.tolist()]
        if is_total and max(steady) < (_MIN_VIGOROUS_GRAVITY_M_S2 if length > _VIGOROUS_M_S2 else _MIN_GRAVITY_M_S2):
            return Problem(IMPLAUSIBLE, "is implausible, with no gravity in it: name it linear_acceleration", length)
        if not is_total and all(abs(mean - GRAVITY_M_S2) < 1 for mean in steady):
            return Problem(IMPLAUSIBLE, "is implausible, with gravity in it: name it accelerometer", length)
        return None

    def _apply_history(self, problem: Problem | None) -> Problem | None:
        """Return `problem`, or the last one while over a tenth of windows had one: low motion passes in any unit."""
        self._window_count += 1
        if problem:
            self._implausible_count += 1
            self._implausible = problem
        is_distrusted = self._implausible_count > _MAX_IMPLAUSIBLE_FRACTION * self._window_count
        return self._implausible if is_distrusted else problem

    def _is_held_too_long(self, values: np.ndarray, start_s: float) -> bool:
        first, last = values.item(0, 0), values.item(0, -1)
        if not first == last == self._held_value or (values != values[:, :1]).any():
            self._held_value, self._held_since_s = last, start_s
        return start_s - self._held_since_s >= _MAX_UNCHANGED_S

    def _update_step_size(self, values: np.ndarray) -> None:
        if not self._has_fine_steps:
            steps = np.abs(np.diff(values))
            self._has_varied |= bool(steps.any())
            self._has_fine_steps = bool(((steps > _FINE_STEPS_M_S2[0]) & (steps < _FINE_STEPS_M_S2[1])).any())

    def _is_coarse_and_at_rest(self, vector: list[float]) -> bool:
        """Return whether a constant `vector` can be a resting phone whose sensor rounds away all noise."""
        if self._has_fine_steps or abs(math.hypot(*vector) - GRAVITY_M_S2) > 1:
            return False
        if self._has_varied:
            return True
        # Without history, test whether the three values are whole multiples of one coarse step.
        multiples = np.outer(np.arange(1, _MAX_STEPS_TO_1_G + 1), vector) / max(map(abs, vector))
        return bool((np.abs(multiples - np.rint(multiples)) < 0.004).all(axis=1).any())


def format_number(number: float) -> str:
    """Return `number` with three significant digits and no exponent, as the Java core formats it."""
    return np.format_float_positional(number, precision=3, unique=False, fractional=False, trim="-")


def _get_middle_vector(values: np.ndarray) -> list[float]:
    vector: list[float] = values[:, values.shape[1] // 2].tolist()
    return vector


def _is_stuck(values: np.ndarray) -> bool:
    """Return whether one vector repeats over two thirds of `values`. Real apps repeat one for 2.8 s."""
    count = values.shape[1]
    middle, reach = count // 2, count // 4
    if count < _MIN_FROZEN_COUNT:
        return False
    if values.item(0, middle) not in (values.item(0, middle - reach), values.item(0, middle + reach)):
        return False  # such a run holds the middle sample and one of these two
    others = np.flatnonzero((values != values[:, middle, None]).any(axis=0))
    run = int(others[others > middle].min(initial=count)) - int(others[others < middle].max(initial=-1)) - 1
    return run >= _MIN_FROZEN_COUNT and 3 * run > 2 * count
