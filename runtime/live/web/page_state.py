"""The state that the pages show. The stream's thread writes it, and the server's thread reads it."""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from runtime.console import escape_control_characters
from runtime.live.outputs import Output
from runtime.live.phone import Phone
from runtime.output import format_mode
from runtime.recognizer import Prediction
from runtime.report.colours import get_mode_colour
from runtime.spec import UNKNOWN

TIMELINE_S = 600.0
ENDED_RETENTION_S = 3600.0
_NO_DATA = "no data"


class Timeline(NamedTuple):
    """Stores durations rather than times, because a phone's clock may jump or reset."""

    spans: tuple[tuple[str, float], ...] = ()  # modes and their seconds, the oldest first
    end_s: float = float("inf")  # of the last window, on the phone's clock
    updated_s: float = 0.0  # on this machine's monotonic clock

    def append_span(self, mode: str, duration_s: float) -> "Timeline":
        """Return a copy that ends with `duration_s` of `mode`, trimmed to the last TIMELINE_S."""
        spans = list(self.spans)
        if spans and spans[-1][0] == mode:
            duration_s += spans.pop()[1]
        spans.append((mode, min(duration_s, TIMELINE_S)))
        excess_s = sum(length_s for _, length_s in spans) - TIMELINE_S
        while excess_s >= spans[0][1]:
            excess_s -= spans.pop(0)[1]
        spans[0] = spans[0][0], spans[0][1] - max(excess_s, 0.0)
        return self._replace(spans=tuple(spans))


class PageState(Output):
    def __init__(self, phones: Mapping[str, Phone], labels: Sequence[str], is_recording: bool) -> None:
        self.settings = {"labels": labels, "is_recording": is_recording}
        self._phones = phones
        self._timelines: dict[str, Timeline] = {}

    def write_predictions(self, phone: str, predictions: Sequence[Prediction]) -> None:
        timeline = self._timelines.get(phone, Timeline())
        for prediction in predictions:
            start_s, end_s = prediction.start_s, prediction.end_s
            if end_s > start_s:
                if start_s > timeline.end_s + 1:
                    timeline = timeline.append_span(_NO_DATA, start_s - timeline.end_s)
                elif end_s > timeline.end_s:
                    start_s = timeline.end_s
                timeline = timeline.append_span(format_mode(prediction.mode, prediction.family), end_s - start_s)
                timeline = timeline._replace(end_s=end_s, updated_s=time.monotonic())
        self._timelines[phone] = timeline

    def update_phones(self, phones: Collection[Phone]) -> None:
        for name in self._timelines.keys() - self._phones.keys():
            if time.monotonic() - self._timelines[name].updated_s > ENDED_RETENTION_S:
                del self._timelines[name]

    def clear_timeline(self, name: str) -> None:
        self._timelines.pop(name, None)

    def get_validation_error(self, name: str) -> str:
        return self._phones[name].validation_error if name in self._phones else ""

    def describe_phones(self) -> list[dict[str, Any]]:
        return [self.describe_phone(name) for name in sorted({*self._timelines, *self._phones})]

    def describe_phone(self, name: str) -> dict[str, Any]:
        """Return the JSON state of the phone `name`, as card.js renders it."""
        phone, timeline = self._phones.get(name), self._timelines.get(name, Timeline())
        latest = phone.latest if phone else None
        state: dict[str, Any] = {
            "name": escape_control_characters(name),
            "mode": UNKNOWN,
            "problem": phone.error_message if phone else "its recording has ended",
            "recording_problem": phone.recording_error if phone else "",
        }
        if latest and latest.rates_hz:
            state |= {
                "mode": format_mode(latest.mode, latest.family),
                "confidence": latest.confidence if latest.mode != UNKNOWN else None,
                "probabilities": [
                    (label, probability, get_mode_colour(label)) for label, probability in latest.probabilities.items()
                ],
            }
        elif timeline.spans:
            timeline = timeline.append_span(_NO_DATA, time.monotonic() - timeline.updated_s)
        state["timeline"] = [
            (mode, round(length_s, 1), "" if mode == _NO_DATA else get_mode_colour(mode))
            for mode, length_s in timeline.spans
        ]
        return state | {"colour": get_mode_colour(state["mode"])}
