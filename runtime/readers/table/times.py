"""Dates and times of day, as apps spell them, to seconds that continue through midnight and daylight saving."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from runtime.clock import ClockMark, WallClock
from runtime.readers.table.date_words import parse_date_words, split_words
from runtime.readers.table.zones import extract_zone

EPOCH = WallClock((ClockMark(0.0, datetime(1970, 1, 1, tzinfo=UTC)),), has_zone=False)
EPOCH_RANGE_S = (1e9, 4e9)  # 2001 to 2096
_DAY_S, _HOUR_S = 86400, 3600
_MAX_LATE_S = 180  # a row that is out of order can step back this far
_FIELD_NAMES = {"d": "day", "m": "month", "y": "year"}
# For each line: the text up to the hour, hour, minute, second, its fraction, milliseconds as a fourth field, the rest.
# Only after a date may dots or dashes replace the colons.
_LINE = re.compile(
    r"^(?:(.{0,60}?(?<![\d:])(?=\d\d?:)|.{8,60}?[ T_-](?=\d\d[.-]\d\d[.-]\d\d(?![^:\n]*:\d\d?:)))"
    r"(\d\d?)[:.-](\d\d?)[:.-](\d\d?)(?:[.,](\d+)|(?:[:_]|-(?=\d{3}\b))(\d{1,9})(?![\d:]))?(?![\d:])(.{0,60})|.*)$",
    re.MULTILINE,
)


class _Context(NamedTuple):
    """What the text around a time of day says."""

    dates: dict[str, date]  # by the order of the fields, such as "dmy": 01/02/2024 has two
    has_digits: bool
    period_start_hour: int | None
    zone: tzinfo | None


def is_clock_time(cell: str) -> bool:
    """Return whether `cell` holds hours, minutes and seconds."""
    return bool(_LINE.findall(cell)[0][1])


def has_date(cell: str) -> bool:
    """Return whether `cell` has digits before its time of day."""
    return any(map(str.isdigit, _LINE.findall(cell)[0][0]))


def make_epoch_mark(time_s: float, unix_s: float, zone: tzinfo | None = None) -> ClockMark | None:
    """Return the mark that puts `time_s` at `unix_s` in `zone`, or None if either is implausible."""
    is_date = EPOCH_RANGE_S[0] < unix_s < EPOCH_RANGE_S[1] and abs(time_s) < EPOCH_RANGE_S[1]
    return ClockMark(time_s, datetime.fromtimestamp(unix_s, zone or UTC)) if is_date else None


class ClockTimeParser:
    """Parses a column from top to bottom. Times with an offset count from 1970, and others from the first midnight.

    `first_dates` is shared by the tables of a recording, and set by the first. Times without an offset are in UTC if
    `is_utc`, and else follow the rules of `local_zone`, which is this machine's if None.
    """

    def __init__(self, first_dates: dict[str, date], is_utc: bool, local_zone: tzinfo | None) -> None:
        self.error = ""  # why the first unreadable cell is unreadable
        self._first_dates, self._local_zone = first_dates, local_zone
        self._default_zone = UTC if is_utc else None
        self._orders: set[str] = set()  # of the date's fields, that are still possible
        self._marks: list[tuple[float, dict[str, datetime]]] = []
        self._notes: list[str] = []
        self._day = 0
        # Of the latest minute:
        self._local_s: float | None = None  # as displayed, from the first midnight
        self._time_s = 0.0
        self._zone: tzinfo | None = None

    def parse_cells(self, cells: list[str]) -> np.ndarray:
        """Return the seconds of each of `cells`, or NaN for one that is not understood."""
        times_s, minute, minute_s = [], None, np.nan
        for before, hours, minutes, seconds, fraction, millis, after in _LINE.findall("\n".join(cells)):
            if not hours:
                times_s.append(np.nan)
                continue
            if (before, hours, minutes, after) != minute:
                minute = before, hours, minutes, after
                try:
                    minute_s = self._start_minute(
                        _parse_context(before, after, self._local_zone), int(hours), int(minutes)
                    )
                except ValueError as error:
                    minute_s, self.error = np.nan, self.error or str(error)
            second_s = float(f"{seconds}.{fraction or millis.zfill(3)}")
            times_s.append(minute_s + second_s if second_s < 61 else np.nan)
        return np.array(times_s)

    def get_wall_clock(self) -> WallClock | None:
        """Return the clock of the cells so far, or None if they have no dates or ambiguous ones."""
        readings = {tuple(ClockMark(t, datetimes[order]) for t, datetimes in self._marks) for order in self._orders}
        if len(readings) != 1:
            return None
        return WallClock(readings.pop(), has_zone=self._zone is not None and self._zone is not UTC)

    def get_notes(self) -> list[str]:
        """Return a sentence for each thing about the dates that was skipped or assumed."""
        if self._orders and self.get_wall_clock() is None:
            orders = " or ".join("-".join(_FIELD_NAMES[field] for field in order) for order in sorted(self._orders))
            return [f"its dates are left out, as their order is ambiguous ({orders}): write them as 2025-06-03"]
        return self._notes

    def _start_minute(self, context: _Context, hour: int, minute: int) -> float:
        """Return the seconds at the start of the next row's minute. Raise ValueError if it is impossible."""
        if context.period_start_hour is not None:
            if hour > 12 and not context.period_start_hour:
                raise ValueError(f"the hour {hour} is not before noon")
            hour = hour % 12 + context.period_start_hour
        if minute > 59:
            raise ValueError(f"the minute must be under 60; got {minute}")
        of_day_s, zone = _HOUR_S * hour + 60 * minute, context.zone or self._default_zone
        self._advance_day(context, of_day_s)
        local_s = self._day * _DAY_S + of_day_s
        datetimes = {
            order: datetime.combine(context.dates[order], time()) + timedelta(0, of_day_s) for order in self._orders
        }
        time_s = float(local_s)
        if len(set(datetimes.values())) == 1 and not isinstance(zone, timezone):
            time_s, local = self._apply_zone_rules(next(iter(datetimes.values())), of_day_s, zone)
            datetimes = dict.fromkeys(datetimes, local)
        elif isinstance(zone, timezone):
            time_s -= zone.utcoffset(None).total_seconds()
            if len(self._first_dates) == 1:
                time_s += (next(iter(self._first_dates.values())) - date(1970, 1, 1)).days * _DAY_S
        if self._local_s is None or zone != self._zone or time_s - self._time_s != local_s - self._local_s:
            self._marks.append((time_s, {order: local.replace(tzinfo=zone) for order, local in datetimes.items()}))
        self._local_s, self._time_s, self._zone = local_s, time_s, zone
        return time_s

    def _advance_day(self, context: _Context, of_day_s: int) -> None:
        """Set the day's index from the date in `context`, or without dates from a step back over midnight."""
        dates = context.dates
        if self._local_s is None:
            self._orders = set(dates)
            if not self._first_dates.keys() & dates.keys():
                self._first_dates.update(dates)
            if context.has_digits and not dates:
                self._notes.append("its dates are left out, as they lack a valid day, month and year after 1971")
        orders = self._orders & dates.keys() & self._first_dates.keys()
        if days := {order: (dates[order] - self._first_dates[order]).days for order in orders}:
            self._day = min(days.values(), key=lambda day: abs(day - self._day))  # 01/02 to 02/02 is a day, not a month
            self._orders = {order for order, day in days.items() if day == self._day}
        elif self._orders:
            raise ValueError("its date is missing, invalid, or in another order than those above it")
        elif self._local_s is not None:
            step_s = self._day * _DAY_S + of_day_s - self._local_s
            self._day += (step_s < -_DAY_S / 2) - (step_s > _DAY_S - _MAX_LATE_S)

    def _apply_zone_rules(self, local: datetime, of_day_s: int, zone: tzinfo | None) -> tuple[float, datetime]:
        """Return the seconds of the naive `local` in `zone` or else the local zone, and `local` with its fold set."""
        rules = zone or self._local_zone
        first_midnight = local - timedelta(self._day, of_day_s)
        origin_s = 0.0 if zone else first_midnight.replace(tzinfo=rules).timestamp()
        first_s, second_s = (local.replace(tzinfo=rules, fold=fold).timestamp() - origin_s for fold in (0, 1))
        if second_s < first_s and not zone:
            self._notes.append(f"{local:%Y-%m-%d %H:%M} is skipped in the assumed zone: set --timezone or TZ")
            self._local_zone = timezone(local - datetime.fromtimestamp(first_s + origin_s, UTC).replace(tzinfo=None))
        elif second_s > first_s and self._local_s is None:
            self._notes.append(f"{local:%Y-%m-%d %H:%M} occurs twice as daylight saving ends, and the first is assumed")
        elif second_s > first_s and first_s < self._time_s - _MAX_LATE_S:
            return second_s, local.replace(fold=1)
        return first_s, local


@lru_cache(maxsize=256)
def _parse_context(before: str, after: str, local_zone: tzinfo | None) -> _Context:
    """Return what the text `before` and `after` a time of day says. Raise ValueError if a word is not understood."""
    zone, after = extract_zone(after, local_zone)
    text = f"{before} {after}"
    month, period_start_hour = parse_date_words(split_words(text))
    return _Context(_parse_dates(text, month), any(map(str.isdigit, text)), period_start_hour, zone)


def _parse_dates(text: str, named_month: int | None) -> dict[str, date]:
    """Return the dates that the numbers in `text` and `named_month` can mean, by the order of their fields."""
    numbers = re.findall(r"\d+", re.sub(r"^\s*(\d{4})(\d\d)(\d\d)(?!\d)", r"\1-\2-\3", text))
    if named_month:
        numbers.insert(1, str(named_month))
    if len(numbers) != 3:
        return {}
    if len(numbers[0]) == 4:
        orders = ["ymd"]
    elif named_month or re.search(r"\d\.\d+\.\d|\d\. \d+\. \d{4}", text):
        orders = ["dmy"]
    else:
        orders = ["dmy", "mdy"] if len(numbers[2]) == 4 else ["dmy", "mdy", "ymd"]
    dates = {}
    for order in orders:
        year, month, day = (int(numbers[order.index(field)]) for field in "ymd")
        with suppress(ValueError, OverflowError):
            if 1971 < (found := date(year + 2000 * (year < 100), month, day)).year < 2200:
                dates[order] = found
    return dates
