"""Legs from a corrected table: the CSV of `legs`, edited on the page or in a spreadsheet."""

import os
import re
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from runtime.diary.building import DiaryOptions
from runtime.diary.decoder import Segment
from runtime.diary.legs import TOLERANCE_S, Leg, is_travel, make_legs, resolve_role
from runtime.errors import InputError
from runtime.readers.spreadsheet import find_decimal_signs, parse_label, parse_number, read_sheet, unescape_formula
from runtime.spec import UNKNOWN

_REQUIRED_COLUMNS = ("recording", "mode", "start_s", "end_s")
_NUMBER_COLUMNS = ("start_s", "end_s", "confidence", "distance_m")
_HEADER_BYTES = 2**14
_MAX_LEG_S = 366 * 86400
_MAX_DATE_ERROR_S = 2.0
_MAX_RESTART_OFFSET_S = 5.0


class CorrectedLegs(NamedTuple):
    """One timeline's rows."""

    legs: list[Leg]
    has_location: bool  # some row has a distance
    assumes_zone: bool
    notes: list[str]


class _Row(NamedTuple):
    line_number: int
    leg: Leg
    assumes_zone: bool


def is_leg_table(path: Path) -> bool:
    """Return True if `path` is a file with an early line that names a recording, a mode and a start or end."""
    if not (os.access(path, os.R_OK) and path.is_file()):
        return False
    with path.open("rb") as file:
        start = file.read(_HEADER_BYTES).lower().replace(b"\0", b"")  # so that UTF-16 gets the table reader's error
    lines = (set(re.findall(rb"[a-z]+", line)) for line in start.splitlines() if b"recording" in line)
    return any({b"recording", b"mode"} <= words and {b"start", b"end"} & words for words in lines)


def read_leg_table(path: Path, options: DiaryOptions) -> dict[str, CorrectedLegs]:
    """Return the legs of each recording in the table at `path`, with families and trips recomputed from the modes."""
    sheet = read_sheet(path, lambda headings: set(_REQUIRED_COLUMNS) <= set(headings))
    if sheet is None or not sheet.rows:
        raise InputError(f"a table of legs needs the columns {', '.join(_REQUIRED_COLUMNS)}, and at least one row")
    if repeated := [name for name in Leg._fields if sheet.headings.count(name) > 1]:
        raise InputError(f"two columns are named {repeated[0]}: keep one")
    numbers = (cells.get(column, "") for _, cells in sheet.rows for column in _NUMBER_COLUMNS)
    signs = find_decimal_signs(numbers, sheet.separator)
    rows_by_recording: dict[str, list[_Row]] = {}
    for line_number, cells in sheet.rows:
        try:
            row = _parse_row(line_number, cells, signs, options)
        except InputError as error:
            raise InputError(f"line {line_number}: {error}") from None
        rows_by_recording.setdefault(row.leg.recording, []).append(row)
    return {name: _build_legs(_sort_rows(rows), options) for name, rows in rows_by_recording.items()}


def _parse_row(line_number: int, cells: dict[str, str], signs: str, options: DiaryOptions) -> _Row:
    def parse_cell(column: str) -> float | None:
        try:
            return parse_number(cells[column], signs) if cells.get(column, "") not in ("", "NA") else None
        except InputError as error:
            raise InputError(f"{column} {error}") from None

    start_s, end_s, confidence, distance_m = map(parse_cell, _NUMBER_COLUMNS)
    if start_s is None or end_s is None or not cells["recording"]:
        raise InputError("every row needs recording, start_s and end_s")
    mode = parse_label(cells["mode"])
    family = options.spec.families.get(mode, mode)
    # The Android app names only the family of a ride whose mode it could not tell.
    if mode == UNKNOWN and (stated := parse_label(cells.get("family", ""))) in options.spec.families.values():
        family = stated
    if not 0 < end_s - start_s < (1e12 if family == UNKNOWN else _MAX_LEG_S):
        raise InputError(f"end_s must be after start_s, by at most a year; got {cells['start_s']} and {cells['end_s']}")
    if not (0 <= (confidence or 0) <= 1 and 0 <= (distance_m or 0) < 1e9):
        raise InputError("confidence must be from 0 to 1, and distance_m from 0 to 1e9")
    dates = [_parse_datetime(cells, column) for column in ("started_at", "finished_at")]
    assumes_zone = options.zone is None and any(date and not date.tzinfo for date in dates)
    started_at, finished_at = (date and _convert_zone(date, options.zone) for date in dates)
    confidence = float(family != UNKNOWN) if confidence is None else confidence
    recording = unescape_formula(cells["recording"])
    leg = Leg(recording, None, start_s, end_s, started_at, finished_at, mode, family, confidence, distance_m)
    return _Row(line_number, leg, assumes_zone)


def _parse_datetime(cells: dict[str, str], column: str) -> datetime | None:
    try:
        return datetime.fromisoformat(cells[column]) if cells.get(column, "") not in ("", "NA") else None
    except ValueError:
        raise InputError(f"{column} must be like 2025-06-03T07:52:00+02:00, or empty; got {cells[column]!r}") from None


def _convert_zone(date: datetime, zone: tzinfo | None) -> datetime:
    """Return `date` in `zone`, else with its own offset, else in this machine's zone."""
    return (date if date.tzinfo else date.replace(tzinfo=zone)).astimezone(zone or date.tzinfo)


def _has_consistent_dates(leg: Leg) -> bool:
    if not (leg.started_at and leg.finished_at):
        return False
    return abs(leg.finished_at.timestamp() - leg.started_at.timestamp() - leg.duration_s) <= _MAX_DATE_ERROR_S


def _sort_rows(rows: list[_Row]) -> list[_Row]:
    """Return one recording's `rows` in time order. Raise InputError for an overlap that is not a clock reset."""
    by_start = sorted(rows, key=lambda row: row.leg.start_s)
    overlaps = [pair for pair in pairwise(by_start) if pair[1].leg.start_s < pair[0].leg.end_s - TOLERANCE_S]
    if not overlaps:
        return by_start
    # `legs` itself writes overlapping times only for an undated file whose clock restarts.
    restart_s = by_start[0].leg.start_s + _MAX_RESTART_OFFSET_S
    if len({row.leg for row in rows}) == len(rows) and all(
        after.start_s >= before.end_s - TOLERANCE_S or (after.start_s <= restart_s and not after.started_at)
        for before, after in pairwise(row.leg for row in rows)
    ):
        return rows
    first, second = sorted(row.line_number for row in overlaps[0])
    raise InputError(f"line {second}: the leg overlaps that of line {first}")


def _build_legs(rows: list[_Row], options: DiaryOptions) -> CorrectedLegs:
    """Return the legs of `rows`. Dates that disagree with `start_s` and `end_s` are recomputed from a nearby row."""
    given = [row.leg for row in rows]
    segments = [Segment(leg.start_s, leg.end_s, leg.mode, leg.family, leg.confidence) for leg in given]
    legs = make_legs(given[0].recording, segments, options.spec, options.min_stay_s)
    reference = next(filter(_has_consistent_dates, given), None) or next((leg for leg in given if leg.started_at), None)
    redated = []
    for index, (line_number, leg, _) in enumerate(rows):
        dates = [leg.started_at, leg.finished_at]
        if _has_consistent_dates(leg):
            reference = leg
        elif reference and (origin := reference.started_at):
            redated.append(line_number)
            offsets = (timedelta(seconds=round(time_s - reference.start_s)) for time_s in (leg.start_s, leg.end_s))
            try:
                dates = [(origin.astimezone(UTC) + offset).astimezone(origin.tzinfo) for offset in offsets]
            except OverflowError:
                raise InputError(f"line {line_number}: start_s or end_s is out of the range of dates") from None
        distance_m = leg.distance_m
        if is_travel(options.spec, leg.family):
            distance_m = distance_m or None  # the 0 of a stay that was corrected to travel
        elif distance_m is not None:
            distance_m = 0.0 if resolve_role(options.spec, leg.family) == "stationary" else None
        legs[index] = legs[index]._replace(started_at=dates[0], finished_at=dates[1], distance_m=distance_m)
    note = (
        f"the dates of {len(redated):,} row(s), such as line {min(redated, default=0)}, disagreed with start_s and "
        "end_s, and were recomputed from them"
    )
    has_location = any(leg.distance_m is not None for leg in given)
    return CorrectedLegs(legs, has_location, any(row.assumes_zone for row in rows), [note] if redated else [])
