"""Sensor samples in, modes out."""

import os
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from runtime.cues import Cues, CueTracker
from runtime.errors import InputError
from runtime.model import DEFAULT_MODEL, Model
from runtime.sensors import ChunkedRecording
from runtime.smoother import Smoother
from runtime.spec import UNKNOWN
from runtime.windowing.errors import explain_no_windows
from runtime.windowing.validation import WindowValidator
from runtime.windowing.windower import DEFAULT_MAX_LAG_S, Window, Windower

_BATCH_WINDOW_COUNT = 64  # one stage at a time keeps its code and weights in the CPU cache


class Prediction(NamedTuple):
    start_s: float
    end_s: float
    window_mode: str  # of this window alone
    probabilities: dict[str, float]  # of this window alone, by label
    mode: str  # smoothed; may be "unknown"
    confidence: float
    family: str  # "road", "rail", another mode, or "unknown"; can be known when the mode is not
    changed: bool  # the mode-change event: `mode` or `family` differs from the previous prediction's
    rates_hz: dict[str, float]  # real rates of the sensors that delivered throughout the window
    cues: Cues = Cues()  # physical measurements over the last 40 s


class Recognizer:
    """Classifies one phone's stream. The hop defaults to the window's length. Not thread-safe."""

    def __init__(
        self,
        model: str | os.PathLike[str] | Model = DEFAULT_MODEL,
        hop_s: float | None = None,
        max_lag_s: float = DEFAULT_MAX_LAG_S,
    ) -> None:
        self.model = model if isinstance(model, Model) else Model(model)
        signal = self.model.spec.signal
        self._windower = Windower(signal, self._add_window, signal.window_s if hop_s is None else hop_s, max_lag_s)
        self._smoother = Smoother(self.model.spec)
        self._cue_tracker = CueTracker(signal)
        self._last_mode = (UNKNOWN, UNKNOWN)
        self._ready: list[Prediction] = []
        self._missing_sensor: str | None = None
        self._pending: list[Window] | None = None  # collects the windows during `iterate_windows`

    @property
    def faults(self) -> Counter[str]:
        """The counts of dropped samples and missed windows so far, by kind."""
        return self._windower.faults

    @property
    def notes(self) -> list[str]:
        """Which sensors have been skipped, and why: one sentence for each sensor and cause in a stream."""
        return self._windower.notes

    def push(self, sensor: str, time_s: Any, values: Any) -> list[Prediction]:
        """Add one sample or an array of samples; return the predictions that they complete.

        Raises ImplausibleError while most windows are what no phone measures, and TooSlowError while the stream has
        never been fast enough. Pushing may go on afterwards.
        """
        windower = self._windower
        windower.push(sensor, time_s, values)
        return self._take_ready(windower.validator) if self._ready or windower.validator.error else []

    def flush(self) -> list[Prediction]:
        """End the stream: return the windows that were still waiting. The next push starts a new stream."""
        ended = self._windower.flush()
        self._reset_mode()
        if ended.error:
            self._ready = []  # they belong to the stream that is rejected
        return self._take_ready(ended)

    def classify(self, recording: ChunkedRecording) -> list[Prediction]:
        """Return the predictions of `recording` as a stream of its own, or raise InputError with why it has none."""
        return list(self.iterate_predictions(recording))

    def iterate_predictions(self, recording: ChunkedRecording, smooth: bool = True) -> Iterator[Prediction]:
        """Yield what `classify` returns, a batch at a time. InputError may follow some predictions.

        Without `smooth`, for a caller that decodes the windows itself, `mode` and `family` are unknown.
        """
        windows = self.iterate_windows(recording)
        try:
            while batch := list(islice(windows, _BATCH_WINDOW_COUNT)):
                yield from self.classify_windows(batch, smooth)
        finally:
            windows.close()
            self._reset_mode()

    def iterate_windows(self, recording: ChunkedRecording) -> Generator[Window, None, None]:
        """Start a new stream, and yield the windows of `recording` that the model takes. Raise InputError if none."""
        self._windower.flush()
        self._reset_mode()
        window_count, self._missing_sensor = 0, None
        pending = self._pending = list[Window]()
        try:
            for _ in chain(self._windower.iterate_recording(recording), [None]):  # its end completes windows too
                window_count += len(pending)
                yield from pending
                pending.clear()
        finally:
            self._pending = None
        if not window_count and self._missing_sensor:
            raise InputError(f"the model requires the sensor {self._missing_sensor}, and no window has it")
        if not window_count:
            raise explain_no_windows(recording, self.model.spec.signal)

    def classify_windows(self, windows: Sequence[Window], smooth: bool = True) -> list[Prediction]:
        """Return the predictions of the stream's next `windows`."""
        outputs = [self.model.predict(window.values, window.present).tolist() for window in windows]
        return [self._make_prediction(*pair, smooth) for pair in zip(windows, outputs, strict=True)]

    def _reset_mode(self) -> None:
        self._smoother.reset()
        self._cue_tracker.reset()
        self._last_mode = (UNKNOWN, UNKNOWN)

    def _take_ready(self, validator: WindowValidator) -> list[Prediction]:
        error, validator.error = validator.error, None
        if error:
            raise error
        ready, self._ready = self._ready, []
        return ready

    def _add_window(self, window: Window) -> None:
        spec = self.model.spec
        for sensor in spec.required_sensors:
            if not window.present[spec.signal.sensors.index(sensor)]:
                self._missing_sensor = sensor
                note = f"windows without {sensor} get no mode, because the model requires that sensor"
                self.faults["windows without a required sensor"] += 1
                if note not in self.notes:
                    self.notes.append(note)
                return
        if self._pending is None:
            self._ready += self.classify_windows([window])
        else:
            self._pending.append(window)

    def _make_prediction(self, window: Window, probabilities: list[float], smooth: bool) -> Prediction:
        spec = self.model.spec
        end_s = window.start_s + spec.signal.window_s
        window_mode = spec.labels[probabilities.index(max(probabilities))]
        is_on_foot = spec.roles[window_mode] == "on_foot"
        cues = self._cue_tracker.update(window.start_s, window.values, window.present, is_on_foot)
        mode, family, confidence = (
            self._smoother.update(end_s, probabilities, cues) if smooth else (UNKNOWN, UNKNOWN, 0.0)
        )
        changed, self._last_mode = (mode, family) != self._last_mode, (mode, family)
        return Prediction(
            start_s=window.start_s,
            end_s=end_s,
            window_mode=window_mode,
            probabilities=dict(zip(spec.labels, probabilities, strict=True)),
            mode=mode,
            confidence=confidence,
            family=family,
            changed=changed,
            rates_hz=window.rates_hz,
            cues=cues,
        )
