"""The event loop from a source to the outputs and the recorder."""

import math
import time
from collections.abc import Callable, Iterable
from typing import Any

from runtime.console import escape_control_characters
from runtime.live.events import TICK_S, End, Event, Fault, LogMessage, SampleBatch
from runtime.live.faults import FaultLog
from runtime.live.outputs import ConsoleOutput, Output
from runtime.live.phone import Phone, Settings
from runtime.live.recorder import Recorder
from runtime.recognizer import Prediction, Recognizer


class Stream:
    """Any number of phones on one thread, sharing one model."""

    def __init__(
        self,
        settings: Settings,
        console: ConsoleOutput,
        recorder: Recorder | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        Recognizer(settings.model, settings.hop_s)  # validates `hop_s` before the first phone connects
        self.phones: dict[str, Phone] = {}
        self.outputs: list[Output] = [console]
        self.window_count = 0
        self.settings, self._console, self.recorder, self._clock = settings, console, recorder, clock
        self._faults = FaultLog(console.log_message)
        # Timeouts count only the time spent waiting for the source, so a slow disk or pipe triggers none.
        self._wait_time_s = 0.0

    def report_fault(self, fault: Fault) -> None:
        """Count and log `fault`. Thread-safe."""
        self._faults.add(fault, self._clock())

    def run(self, source: Iterable[Event]) -> None:
        """Handle every event of `source`, then flush the phones and close their recordings."""
        checked_s = -TICK_S
        try:
            waiting_since_s = self._clock()
            for event in source:
                now_s = self._clock()
                self._wait_time_s += now_s - waiting_since_s
                self._handle_event(event, now_s)
                if now_s - checked_s >= TICK_S:
                    checked_s = now_s
                    self._check_phones(now_s)
                waiting_since_s = self._clock()
            for phone in self.phones.values():
                self._write_predictions(phone, phone.flush())
            self._update_outputs()
        finally:
            self._console.close()
            for phone in list(self.phones.values()):
                self._remove_phone(phone, self._clock())
            self._faults.log_totals()

    def _handle_event(self, event: Event, now_s: float) -> None:
        match event:
            case SampleBatch(name, sensors, is_late=is_late):
                if name not in self.phones:
                    self.phones[name] = Phone(name, self.settings, self._console.log_message, self._wait_time_s)
                phone = self.phones[name]
                if self.recorder:
                    phone.recording_error = self._call_recorder(now_s, self.recorder.write, event, now_s)
                if sensors and not is_late:
                    self._write_predictions(phone, phone.push_samples(sensors, self._wait_time_s))
            case End(name) if name in self.phones:
                phone = self.phones[name]
                self._write_predictions(phone, phone.flush() + phone.emit_unknown())
                self._remove_phone(phone, now_s)
            case Fault():
                self._faults.add(event, now_s)
            case LogMessage(text):
                self._console.log_message(escape_control_characters(text))

    def _check_phones(self, now_s: float) -> None:
        for phone in self.phones.values():
            self._write_predictions(phone, phone.check_timeouts(self._wait_time_s))
            phone.log_faults(now_s)
        self._update_outputs()

    def _write_predictions(self, phone: Phone, predictions: list[Prediction]) -> None:
        if predictions:
            self.window_count += sum(bool(prediction.rates_hz) for prediction in predictions)
            for output in self.outputs:
                output.write_predictions(phone.name, predictions)

    def _update_outputs(self) -> None:
        for output in self.outputs:
            output.update_phones(self.phones.values())

    def _remove_phone(self, phone: Phone, now_s: float) -> None:
        del self.phones[phone.name]
        if self.recorder:
            self._call_recorder(now_s, self.recorder.close, phone.name)
        phone.log_faults(math.inf)

    def _call_recorder(self, now_s: float, action: Callable[..., None], *arguments: Any) -> str:
        """Call `action` with `arguments`, and return the message of its OSError, or ""."""
        try:
            action(*arguments)
        except OSError as error:
            self._faults.add(Fault("batches not recorded", f"{error.strerror}; classification continues"), now_s)
            return str(error.strerror)
        return ""
