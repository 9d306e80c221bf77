"""The source of `stream browser` and `stream sensor-logger`: converts posted bodies to events and replies."""

import math
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import Any

from runtime.errors import InputError
from runtime.live.closable_queue import ClosableQueue
from runtime.live.events import TICK_S, Event, Fault, Source
from runtime.live.recorder import validate_directory_label
from runtime.live.sources.push.message import Message, parse_message
from runtime.live.sources.push.names import PhoneNames
from runtime.live.sources.push.session import Sessions
from runtime.live.web.page_state import PageState
from runtime.live.web.server import BAD_MESSAGES, Post, Reply
from runtime.spec import UNKNOWN

MAX_PHONES = 200
PHONE_TIMEOUT_S = 300.0
_USER_ERROR_STATUS = 499  # Sensor Logger displays the text of a reply with this status


def receive_pushes(posts: ClosableQueue[Post], receiver: "Receiver", stop_event: threading.Event) -> Source:
    """Yield the events of `posts`, and set the reply of each, until `stop_event` is set."""
    with closing(posts):
        checked_s = 0.0
        for post in posts.drain(stop_event):
            now_s = time.monotonic()
            if now_s - checked_s >= TICK_S:
                checked_s = now_s
                yield from receiver.check_timeouts(now_s)
            if post is None:
                yield None
            else:
                post.reply.set_result((yield from receiver.handle_post(post, now_s)))
        yield from receiver.check_timeouts(math.inf, is_last=True)


class Receiver:
    """Yields a message's events before it returns the reply, so the reply can report their result."""

    def __init__(self, page_state: PageState, keeps_location: bool = False, reserved_names: Iterable[str] = ()) -> None:
        self._page_state, self._keeps_location = page_state, keeps_location
        self._sessions = Sessions()
        self._names = PhoneNames(self._sessions, reserved_names)
        self._last_message_s: dict[str, float] = {}  # by phone, least recent first

    def handle_post(self, post: Post, now_s: float) -> Generator[Event, None, Reply]:
        try:
            if post.route not in ("ios", "android", "browser"):
                raise InputError("the URL must end in /ios or /android")
            message = parse_message(
                post.body, has_ios_conventions=post.route == "ios", keeps_location=self._keeps_location
            )
        except InputError as error:
            yield Fault(BAD_MESSAGES, f"from {post.sender}: {error}")
            return Reply(_USER_ERROR_STATUS, str(error))
        # A session ID is valid only with its own token and client, since Sensor Logger's travel unencrypted.
        client = "page" if post.route == "browser" else "app"
        message = message._replace(session_id=f"{post.phone}:{client}:{message.session_id}")
        name = self._names.resolve_name(post, message)
        self._last_message_s.pop(name, None)
        if len(self._last_message_s) >= MAX_PHONES:
            yield Fault("messages from too many phones", f"{MAX_PHONES} are connected already")
            return Reply(_USER_ERROR_STATUS, f"this server takes up to {MAX_PHONES} phones at once")
        self._last_message_s[name] = now_s
        self._names.acquire_name(name, post, message)
        if name != (post.phone or message.phone):
            yield Fault("messages under another phone's name", f"from {post.sender}, kept apart as {name}")
        message = message._replace(phone=name)
        if message.bad_record_count:
            detail = f"{message.bad_record_count} from {message.phone} lack a name, a time or a value"
            yield Fault("messages with bad records", detail)
        if post.route == "browser":
            return (yield from self._handle_page_message(message, now_s))
        yield from self._sessions.add_message(message._replace(label=""), now_s)
        is_own_state = message.readings and self._sessions.is_current(message)
        validation_error = self._page_state.get_validation_error(message.phone) if is_own_state else ""
        return Reply(_USER_ERROR_STATUS, validation_error) if validation_error else Reply(200, "OK")

    def check_timeouts(self, now_s: float, is_last: bool = False) -> Iterator[Event]:
        """Yield the messages whose predecessor timed out, and, unless `is_last`, end the idle phones' sessions."""
        yield from self._sessions.release_messages(now_s)
        last_message_s = self._last_message_s
        while (
            last_message_s
            and not is_last
            and now_s - last_message_s[oldest := next(iter(last_message_s))] > PHONE_TIMEOUT_S
        ):
            del last_message_s[oldest]
            self._names.release_name(oldest)
            yield from self._sessions.end_session(oldest)

    def _handle_page_message(self, message: Message, now_s: float) -> Generator[Event, None, Reply]:
        """Return the state that the session of `message` has produced, and whether its samples were saved."""
        try:
            label, label_error = validate_directory_label(message.label), ""
        except InputError as error:  # the samples are still recorded, without a label
            label, label_error = "", str(error)
        message = message._replace(label=label)
        state: dict[str, Any] = {"mode": UNKNOWN, "is_saved": False}
        is_recording = self._page_state.settings["is_recording"]
        if message.readings:
            if not self._sessions.is_current(message):
                yield from self._sessions.end_session(message.phone)
                self._page_state.clear_timeline(message.phone)
            yield from self._sessions.add_message(message, now_s, is_sequential=True)
            state = self._page_state.describe_phone(message.phone)
            state["is_saved"] = is_recording and not state["recording_problem"] and not label_error
        return Reply(200, state | {"is_recording": is_recording, "label_problem": label_error})
