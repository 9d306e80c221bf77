"""The per-phone state of a stream: its recognizer, timeouts and latest prediction."""

from collections.abc import Callable
from typing import NamedTuple

from runtime.console import escape_control_characters
from runtime.errors import InputError
from runtime.live.faults import Throttle
from runtime.live.steps import split_into_time_steps
from runtime.model import Model
from runtime.output import format_faults, format_mode
from runtime.recognizer import Prediction, Recognizer
from runtime.sensors import ACCELERATION_SENSORS, Samples
from runtime.spec import UNKNOWN
from runtime.windowing.errors import ImplausibleError
from runtime.windowing.windower import DEFAULT_MAX_LAG_S

DEFAULT_SILENCE_S = 5.0
# Samples that span more than this are pushed in steps, or the sensors pushed last would count as late.
_STEP_S = 0.75 * DEFAULT_MAX_LAG_S
_MAX_BATCH_PERIOD_S = 120.0
_FROZEN_WINDOWS = "windows with frozen acceleration"


class Settings(NamedTuple):
    model: Model
    hop_s: float = 1.0
    silence_s: float = DEFAULT_SILENCE_S
    raises_on_wrong_units: bool = False  # for standard input, whose writer cannot change its units


class Phone:
    """Every `now_s` is on the stream's clock, not the sensors'."""

    def __init__(self, name: str, settings: Settings, log_message: Callable[[str], None], now_s: float) -> None:
        model, hop_s, self._silence_s, self._ends_on_wrong_units = settings
        self.name = name
        self.recognizer = Recognizer(model, hop_s)
        self.latest: Prediction | None = None
        self.error_message = ""  # why there is no prediction
        self.validation_error = ""  # the same text, if the samples failed validation
        self.recording_error = ""
        self._log_message, self._throttle, self._logged_fault_count = log_message, Throttle(), 0
        self._window_timeout_s = model.spec.signal.window_s + DEFAULT_MAX_LAG_S + hop_s
        self._logged_notes: set[str] = set()
        self._batch_period_s = 0.0
        self._last_sample_s = self._last_acceleration_s = self._last_window_s = now_s
        self._frozen_count = 0  # frozen windows counted before the latest prediction
        self._is_flushed = False

    @property
    def mode(self) -> str:
        return self.latest.mode if self.latest else UNKNOWN

    @property
    def display_mode(self) -> str:
        return format_mode(self.latest.mode, self.latest.family) if self.latest else UNKNOWN

    def push_samples(self, sensors: dict[str, Samples], now_s: float) -> list[Prediction]:
        """Return the predictions of the windows that `sensors` completes."""
        start_times_s, end_times_s = ([samples.time_s.item(end) for samples in sensors.values()] for end in (0, -1))
        span_s = max(end_times_s) - min(start_times_s)
        self._last_sample_s = now_s
        if sensors.keys() & ACCELERATION_SENSORS:
            # The timeout must exceed the batch period, which an app may set to 30 s.
            self._batch_period_s = span_s if 0 < span_s <= _MAX_BATCH_PERIOD_S else 0.0
            self._last_acceleration_s = now_s
            if self._is_flushed:
                self._is_flushed, self._last_window_s, self.error_message, self.validation_error = False, now_s, "", ""
        predictions = []
        for step in (
            [sensors] if 0 <= span_s <= _STEP_S else (step for _, step in split_into_time_steps(sensors, _STEP_S))
        ):
            for sensor, samples in step.items():
                try:
                    predictions += self.recognizer.push(sensor, *samples)
                except InputError as error:
                    self._set_validation_error(error)
        if predictions:
            self._last_window_s, self.error_message, self.validation_error = now_s, "", ""
            self._frozen_count = self.recognizer.faults[_FROZEN_WINDOWS]
        return self._update_latest(predictions)

    def check_timeouts(self, now_s: float) -> list[Prediction]:
        """Return the pending predictions and `unknown` if acceleration or windows have timed out at `now_s`."""
        timeout_s = self._silence_s + self._batch_period_s
        if self._is_flushed:
            return []
        if now_s - self._last_acceleration_s > timeout_s:
            predictions = self.flush() + self.emit_unknown()
            has_other_sensors = now_s - self._last_sample_s < timeout_s - self._silence_s / 2
            self._set_error_message(
                "no acceleration is coming: turn on the accelerometer" if has_other_sensors else "data has stopped"
            )
            return predictions
        if self.validation_error or now_s - self._last_window_s > timeout_s + self._window_timeout_s:
            is_frozen = self.recognizer.faults[_FROZEN_WINDOWS] > self._frozen_count
            cause = "frozen at one value" if is_frozen else "too slow or has too many gaps to fill a window"
            self._set_error_message(self.error_message or f"acceleration is {cause}")
            return self.emit_unknown()
        return []

    def flush(self) -> list[Prediction]:
        self._is_flushed = True
        try:
            return self._update_latest(self.recognizer.flush())
        except InputError as error:
            self._set_validation_error(error)
            return []

    def emit_unknown(self) -> list[Prediction]:
        """Return a zero-length `unknown` prediction at the end of the last window, unless it is one already."""
        if self.latest is None or self.latest.window_mode == UNKNOWN:
            return []
        end_s, zero_probabilities = self.latest.end_s, dict.fromkeys(self.latest.probabilities, 0.0)
        return self._update_latest(
            [Prediction(end_s, end_s, UNKNOWN, zero_probabilities, UNKNOWN, 0.0, UNKNOWN, True, {})]
        )

    def log_faults(self, now_s: float) -> None:
        for text in self.recognizer.notes:
            if text not in self._logged_notes:
                self._logged_notes.add(text)
                self._log_message(f"{escape_control_characters(self.name)}: {text}")
        faults = self.recognizer.faults
        if faults.total() != self._logged_fault_count and self._throttle.try_acquire(now_s):
            self._logged_fault_count = faults.total()
            self._log_message(format_faults(self.name, faults))

    def _set_validation_error(self, error: InputError) -> None:
        if self._ends_on_wrong_units and isinstance(error, ImplausibleError) and self.latest is None:
            raise error
        self.validation_error = self.validation_error or str(error)  # keep the first: each one quotes different values
        self._set_error_message(self.validation_error)

    def _set_error_message(self, error_message: str) -> None:
        if error_message != self.error_message:
            self.error_message = error_message
            self._log_message(f"No mode for {escape_control_characters(self.name)}: {error_message}")

    def _update_latest(self, predictions: list[Prediction]) -> list[Prediction]:
        # The recognizer does not see the results of `emit_unknown`, so the first `changed` is recomputed.
        if predictions:
            first, family = predictions[0], self.latest.family if self.latest else UNKNOWN
            predictions[0] = first._replace(changed=(first.mode, first.family) != (self.mode, family))
            self.latest = predictions[-1]
        return predictions
