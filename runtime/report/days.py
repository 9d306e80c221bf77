"""A diary's legs split at local midnight."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby
from typing import NamedTuple

from runtime.diary.legs import Leg
from runtime.spec import UNKNOWN


class LegSlice(NamedTuple):
    """The part of a leg within one day."""

    leg_index: int
    leg: Leg  # with the times of the slice, and distance and CO2 in proportion to its duration
    is_continuation: bool


class Day(NamedTuple):
    date: date | None  # None for a recording without a wall clock
    slices: list[LegSlice]


def split_days(legs: list[Leg]) -> list[Day]:
    """Return the days of `legs` in order. Days that lie wholly within a gap are omitted."""
    slices = (leg_slice for index, leg in enumerate(legs) for leg_slice in _split_leg(index, leg))
    groups = groupby(slices, lambda leg_slice: leg_slice.leg.started_at and leg_slice.leg.started_at.date())
    return [Day(day, list(members)) for day, members in groups]


def add_seconds(start: datetime, elapsed_s: float) -> datetime:
    """Return the local time `elapsed_s` after `start`, across any daylight saving change."""
    return (start.astimezone(UTC) + timedelta(seconds=round(elapsed_s))).astimezone(start.tzinfo)


def _split_leg(index: int, leg: Leg) -> Iterator[LegSlice]:
    if not (leg.started_at and leg.finished_at):
        yield LegSlice(index, leg, False)
        return
    started_at, offset_s = leg.started_at, 0.0
    while offset_s < leg.duration_s:
        midnight = datetime.combine(started_at.date() + timedelta(days=1), time(), started_at.tzinfo)
        stop_s = midnight.timestamp() - leg.started_at.timestamp()
        is_last = stop_s > leg.duration_s - 1  # dates are rounded to the second
        stop_s = leg.duration_s if is_last else stop_s
        fraction = (stop_s - offset_s) / leg.duration_s
        clipped = leg._replace(
            start_s=leg.start_s + offset_s,
            end_s=leg.start_s + stop_s,
            started_at=started_at,
            finished_at=leg.finished_at if is_last else midnight,
            distance_m=leg.distance_m and leg.distance_m * fraction,
            co2_kg=leg.co2_kg and leg.co2_kg * fraction,
        )
        yield LegSlice(index, clipped, offset_s > 0)
        if leg.family == UNKNOWN and not is_last:  # a clock may jump by decades
            last_day = add_seconds(leg.started_at, leg.duration_s).date()
            midnight = max(midnight, datetime.combine(last_day, time(), started_at.tzinfo))
            stop_s = midnight.timestamp() - leg.started_at.timestamp()
        started_at, offset_s = midnight, stop_s
