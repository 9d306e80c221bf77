"""Reorders each phone's messages by number, and converts them to sample batches."""

import math
from collections import deque
from collections.abc import Iterator

from runtime.live.events import UNIX_CLOCK, End, Event, Fault, SampleBatch
from runtime.live.sources.push.message import Message
from runtime.readers.apps.sensor_logger_conventions import GRAVITY, SENSOR_NAMES, UNCALIBRATED_NAMES
from runtime.readers.samples import add_gravity
from runtime.sensors import Samples

REORDER_TIMEOUT_S = 2.5
MAX_BUFFERED_MESSAGES = 64
MAX_BUFFERED_SAMPLES = 20_000
_MAX_GAPS = 1000


class Session:
    """One recording by one phone."""

    def __init__(self, first: Message) -> None:
        self.phone, self.id = first.phone, first.session_id
        self._end_s = -math.inf
        self._buffered: dict[int, tuple[float, Message]] = {}  # by number, with the time of arrival
        self._next_number = 0
        self._has_started = False  # joining a recording midway does not count as missing messages
        self._gaps: deque[range] = deque(maxlen=_MAX_GAPS)  # the numbers that timed out
        self._received_names: set[str] = set()

    def add_message(self, message: Message, now_s: float) -> Iterator[Event]:
        is_behind = message.number < self._next_number
        # Newer samples under an earlier number mean that the counter was reset, which must not stop the stream.
        if message.number in self._buffered or (is_behind and message.end_s <= self._end_s):
            yield from self.add_late_message(message)
            return
        if is_behind:
            self._next_number = message.number
            self._gaps.clear()
        self._buffered[message.number] = (now_s, message)
        yield from self.release_messages(now_s)

    def add_late_message(self, message: Message) -> Iterator[Event]:
        """Yield `message` as a batch that is only recorded, unless it is a duplicate."""
        number = message.number
        if number >= self._next_number and number not in self._buffered:
            self._advance_past(number)
        elif gap := next((gap for gap in self._gaps if number in gap), None):
            self._gaps.remove(gap)
            self._gaps.extend(filter(None, [range(gap.start, number), range(number + 1, gap.stop)]))
        else:
            yield Fault("repeated messages", f"number {number} from {self.phone}")
            return
        yield Fault("late messages", f"number {number} from {self.phone} gives no mode")
        yield from self._emit_batch(message, is_late=True)

    def release_messages(self, now_s: float) -> Iterator[Event]:
        """Yield the buffered messages that are next in sequence, or whose predecessor has timed out at `now_s`."""
        while self._buffered:
            number = min(self._buffered)
            if number != self._next_number:
                if self._can_wait(now_s):
                    return
                if self._has_started:
                    yield Fault("breaks in the messages", f"number {self._next_number} from {self.phone} is missing")
            _, message = self._buffered.pop(number)
            self._advance_past(number)
            if message.readings:
                self._end_s = message.end_s
            yield from self._emit_batch(message, is_late=False)

    def _emit_batch(self, message: Message, is_late: bool) -> Iterator[SampleBatch]:
        sensors = self._select_sensors(message.readings)
        if sensors or message.location:
            yield SampleBatch(self.phone, sensors, UNIX_CLOCK, message.label, is_late, message.location)

    def _advance_past(self, number: int) -> None:
        if number > self._next_number:
            self._gaps.append(range(self._next_number, number))
        self._next_number, self._has_started = number + 1, True

    def _can_wait(self, now_s: float) -> bool:
        return (
            now_s - min(arrived_s for arrived_s, _ in self._buffered.values()) < REORDER_TIMEOUT_S
            and len(self._buffered) <= MAX_BUFFERED_MESSAGES
            and sum(message.sample_count for _, message in self._buffered.values()) <= MAX_BUFFERED_SAMPLES
        )

    def _select_sensors(self, readings: dict[str, Samples]) -> dict[str, Samples]:
        # Decided over the whole session, so that a message which lacks a sensor does not select a fallback.
        self._received_names.update(readings)
        available = {SENSOR_NAMES[name] for name in self._received_names if name in SENSOR_NAMES}
        sensors = {SENSOR_NAMES[name]: samples for name, samples in readings.items() if name in SENSOR_NAMES}
        gravity = sensors.pop(GRAVITY, None)
        if "accelerometer" not in available and available >= {GRAVITY, "linear_acceleration"}:
            available.add("accelerometer")
            if gravity is not None and "linear_acceleration" in sensors:
                total = add_gravity(sensors["linear_acceleration"], gravity)
                if len(total.time_s):
                    sensors["accelerometer"] = total
        for name, sensor in UNCALIBRATED_NAMES.items():
            if name in readings and sensor not in available:
                sensors[sensor] = readings[name]
        return sensors


class Sessions:
    """The current session of each phone."""

    def __init__(self) -> None:
        self._by_phone: dict[str, Session] = {}
        self._previous: dict[str, Session] = {}

    def add_message(self, message: Message, now_s: float, is_sequential: bool = False) -> Iterator[Event]:
        """Yield the events that `message` releases. `is_sequential` means that its sender awaits each reply."""
        session, previous = self._by_phone.get(message.phone), self._previous.get(message.phone)
        if session is None or message.session_id != session.id:
            if not message.sample_count:  # the app's test button, which must not end a recording
                return
            if previous and message.session_id == previous.id:
                yield from previous.add_late_message(message)
                return
            yield from self.end_session(message.phone)
            if session:
                self._previous[message.phone] = session
            session = self._by_phone[message.phone] = Session(message)
        yield from session.add_message(message, now_s)
        if is_sequential:
            yield from session.release_messages(math.inf)

    def is_current(self, message: Message) -> bool:
        """Return True if `message` belongs to the current session of its phone."""
        session = self._by_phone.get(message.phone)
        return session is not None and session.id == message.session_id

    def has_session(self, phone: str, session_id: str) -> bool:
        """Return True if `session_id` is the current or the previous session of `phone`."""
        return any(phone in known and known[phone].id == session_id for known in (self._by_phone, self._previous))

    def release_messages(self, now_s: float) -> Iterator[Event]:
        for session in self._by_phone.values():
            yield from session.release_messages(now_s)

    def end_session(self, phone: str) -> Iterator[Event]:
        self._previous.pop(phone, None)
        if session := self._by_phone.pop(phone, None):
            yield from session.release_messages(math.inf)
            yield End(phone)
