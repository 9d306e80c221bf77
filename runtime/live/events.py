"""The events that a live source yields to the stream."""

import platform
from collections.abc import Generator
from datetime import UTC, datetime
from typing import NamedTuple

from runtime.clock import ClockMark, WallClock
from runtime.location import Fixes
from runtime.sensors import Samples

TICK_S = 0.2
UNIX_CLOCK = WallClock((ClockMark(0.0, datetime(1970, 1, 1, tzinfo=UTC)),), has_zone=False)


def create_clock_from_now(time_s: float) -> WallClock:
    """Return a wall clock that maps the source's `time_s` to the current time."""
    return WallClock((ClockMark(time_s, datetime.now(UTC)),), has_zone=False)


def format_local_device(source_name: str) -> str:
    """Return a device name that distinguishes this machine's `source_name` from another machine's."""
    return f"{source_name}@{platform.node()}"


class SampleBatch(NamedTuple):
    phone: str
    sensors: dict[str, Samples]  # in tcmh's names and units; no value is empty
    clock: WallClock | None = None
    label: str = ""  # the subdirectory to record in
    is_late: bool = False  # later samples were already classified, so this batch is only recorded
    location: Fixes | None = None  # read by the recorder only
    device: str | None = None  # what identifies the phone in recorded files, if `phone` does not


class End(NamedTuple):
    """The phone's recording has ended. A later batch starts a new one, and no window spans both."""

    phone: str


class Fault(NamedTuple):
    kind: str  # from a fixed set, because each kind is counted for the lifetime of the stream
    detail: str


class LogMessage(NamedTuple):
    text: str


# None is a tick: an idle source yields one about every TICK_S, so that the stream can check its timeouts.
Event = SampleBatch | End | Fault | LogMessage | None
Source = Generator[Event, None, None]
