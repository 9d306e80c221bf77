"""The date and time of day at each second of a recording."""

from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np


class ClockMark(NamedTuple):
    time_s: float  # on the clock of the samples
    moment: datetime  # naive where the file gives local time without an offset


@dataclass(frozen=True)
class WallClock:
    """Each mark holds until the next, and the first also for what came before it."""

    marks: tuple[ClockMark, ...]
    has_zone: bool = True  # False if the file does not say where it was recorded, as with seconds since 1970

    def at(self, time_s: float, zone: tzinfo | None = None) -> datetime:
        """Return the date and time at `time_s`, with the offset of `zone`, else of the file, else of this machine."""
        moment = self.as_logged(time_s)
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=zone)
        return moment.astimezone(zone or (moment.tzinfo if self.has_zone else None))

    def as_logged(self, time_s: float) -> datetime:
        """Return the date and time at `time_s` as the file would write it, so perhaps without an offset."""
        mark = self.marks[max(bisect_right(self._start_times_s, time_s) - 1, 0)]
        elapsed = timedelta(seconds=time_s - mark.time_s)
        if mark.moment.tzinfo is None:
            return (mark.moment + elapsed).replace(fold=mark.moment.fold)
        # A sum of local times would ignore daylight saving.
        return (mark.moment.astimezone(UTC) + elapsed).astimezone(mark.moment.tzinfo)

    def to_time_s(self, unix_s: np.ndarray, zone: tzinfo | None = None) -> np.ndarray:
        """Return the sample clock's time at each of `unix_s`, or NaN where that clock was stopped.

        `zone`, or else this machine's, applies to marks without an offset.
        """
        starts_s = np.array([mark.time_s for mark in self.marks])
        marks_unix_s = np.array([m.replace(tzinfo=m.tzinfo or zone).timestamp() for _, m in self.marks])
        order = marks_unix_s.argsort(kind="stable")
        indices = order[np.maximum(marks_unix_s[order].searchsorted(unix_s, "right") - 1, 0)]
        time_s = unix_s - marks_unix_s[indices] + starts_s[indices]
        return np.where(time_s < np.append(starts_s[1:], np.inf)[indices], time_s, np.nan)

    @cached_property
    def _start_times_s(self) -> list[float]:
        """For each mark, the earliest time among it and later marks: a sorted list even if the clock was reset."""
        return list(accumulate((mark.time_s for mark in reversed(self.marks)), min))[::-1]


def find_zone(name: object) -> tzinfo | None:
    """Return the zone with a `name` such as Europe/Amsterdam, or None if this machine does not know it."""
    with suppress(KeyError, OSError, ValueError):
        return ZoneInfo(str(name))
    return None
