"""A manifest: a row for each recording, or for each of its legs, as `tcmh legs` writes them."""

import math
import re
import unicodedata
from datetime import datetime
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from runtime.console import log_message
from runtime.errors import InputError
from runtime.readers.spreadsheet import (
    Sheet,
    find_decimal_signs,
    find_listed_path,
    parse_label,
    parse_number,
    read_sheet,
    unescape_formula,
)
from runtime.spec import UNKNOWN
from train.data.entry import Entry, Leg

_PATH_COLUMNS, _LABEL_COLUMNS, _TIME_COLUMNS = ("path", "recording"), ("label", "mode"), ("start_s", "end_s")
_ROUNDING_S = 0.011  # legs are written with two decimals


class _Line(NamedTuple):
    leg: Leg
    number: int
    name: str
    group: str
    fold: int | None
    carried: str
    device: str


def read_manifest(manifest: Path) -> list[Entry]:
    """Return an entry, without its timeline, for each recording that `manifest` labels."""
    sheet = read_sheet(
        manifest, lambda headings: all(_find_column(headings, names) for names in (_PATH_COLUMNS, _LABEL_COLUMNS))
    )
    if sheet is None:
        raise InputError(f"{manifest} needs a header with the columns path and label, or recording and mode")
    _check_headings(manifest, sheet.headings)
    lines_by_path: dict[Path, list[_Line]] = {}
    for path, line in _parse_lines(manifest, sheet):
        lines_by_path.setdefault(path, []).append(line)
    entries = [
        _make_entry(manifest, path, sorted(lines, key=lambda line: line[:2])) for path, lines in lines_by_path.items()
    ]
    if count := sum(line.leg.label == UNKNOWN for lines in lines_by_path.values() for line in lines):
        log_message(f"Left out {count:,} row(s) of {manifest} whose label is {UNKNOWN}, empty, NA or ?.")
    return [entry for entry in entries if entry.legs]


def _find_column(headings: list[str], names: tuple[str, ...]) -> str:
    return next((name for name in names if name in headings), "")


def _check_headings(manifest: Path, headings: list[str]) -> None:
    """Raise InputError if the `headings` of `manifest` repeat a column, or bound legs without start_s and end_s."""
    for name in (*_PATH_COLUMNS, *_LABEL_COLUMNS, *_TIME_COLUMNS, "group", "fold"):
        if headings.count(name) > 1:
            raise InputError(f"{manifest} has two columns named {name}: keep one")
    bounds = [
        heading for heading in headings if re.match(r"(start(ed)?|begin|end|stop|finish(ed)?)(_|time|$)", heading)
    ]
    # Otherwise a leg's label would go to its whole recording.
    if not set(_TIME_COLUMNS) <= set(headings) and (len(bounds) > 1 or set(_TIME_COLUMNS) & set(headings)):
        raise InputError(
            f"{manifest} has {' and '.join(bounds)}, but a leg needs both start_s and end_s, in seconds on the "
            "recording's clock. If each row is a whole recording, remove those columns"
        )


def _parse_lines(manifest: Path, sheet: Sheet) -> list[tuple[Path, _Line]]:
    """Return each row of `sheet` with the path that it names. An InputError names the line of `manifest`."""
    path_column, label_column = (
        _find_column(sheet.headings, _PATH_COLUMNS),
        _find_column(sheet.headings, _LABEL_COLUMNS),
    )
    numbers = (cells.get(column, "") for _, cells in sheet.rows for column in (*_TIME_COLUMNS, "confidence"))
    signs = find_decimal_signs(numbers, sheet.separator)
    # `recording` is a path as it was given to `legs`, so it may also be relative to the current directory.
    find_path = cache(partial(find_listed_path, directory=manifest.parent, searches_cwd=path_column == "recording"))
    parsed, conflicts = [], []
    for number, cells in sheet.rows:
        try:
            name, label = unescape_formula(cells[path_column]).replace("\\", "/"), parse_label(cells[label_column])
            if not name or not (cells[label_column] or "start_s" in cells):
                raise InputError(f"every row needs a {path_column} and a {label_column}")
            leg = Leg(
                _parse_time_s(cells, "start_s", signs, -math.inf), _parse_time_s(cells, "end_s", signs, math.inf), label
            )
            if leg.end_s <= leg.start_s:
                raise InputError(f"end_s must be after start_s; got {cells['start_s']} and {cells['end_s']}")
            if _has_conflicting_dates(cells, leg):
                conflicts.append(number)
            group, carried = (unicodedata.normalize("NFC", cells.get(key, "").lower()) for key in ("group", "carried"))
            line = _Line(leg, number, name, group, _parse_fold(cells.get("fold", "")), carried, cells.get("device", ""))
            parsed.append((find_path(name), line))
        except InputError as error:
            raise InputError(f"{manifest}, line {number}: {error}") from None
    if conflicts:
        log_message(
            f"In {len(conflicts):,} row(s) of {manifest}, such as line {conflicts[0]}, started_at and finished_at "
            "disagree with start_s and end_s. Only start_s and end_s are used."
        )
    return parsed


def _has_conflicting_dates(cells: dict[str, str], leg: Leg) -> bool:
    """Return whether the dates in `cells` give `leg` another duration. Others than ISO dates may lack seconds."""
    try:
        start, end = (datetime.fromisoformat(cells.get(column, "")) for column in ("started_at", "finished_at"))
    except ValueError:
        return False
    return bool(start.tzinfo and end.tzinfo) and abs((end - start).total_seconds() - (leg.end_s - leg.start_s)) > 2


def _parse_time_s(cells: dict[str, str], column: str, signs: str, default_s: float) -> float:
    try:
        return parse_number(cells[column], signs) if cells.get(column) else default_s
    except InputError as error:
        raise InputError(f"{column} {error}") from None


def _parse_fold(cell: str) -> int | None:
    whole, _, decimals = cell.replace(",", ".").partition(".")  # spreadsheets and pandas write 1.0
    if cell and (not whole.isdecimal() or decimals.strip("0")):
        raise InputError(f"fold must be a whole number or empty; got {cell!r}")
    return int(whole) if cell else None


def _make_entry(manifest: Path, path: Path, lines: list[_Line]) -> Entry:
    """Return the entry for `path` from its `lines`, which are in time order."""
    name = min(lines, key=lambda line: line.number).name
    for before, after in pairwise(lines):
        if after.leg.start_s < before.leg.end_s - _ROUNDING_S:
            first, second = sorted((before.number, after.number))
            cause = "is listed twice" if before.leg[:2] == after.leg[:2] else f"has a leg that overlaps line {first}"
            raise InputError(f"{manifest}, line {second}: {name} {cause}")
    groups, folds = {line.group for line in lines} - {""}, {line.fold for line in lines} - {None}
    for column, values in (("group", groups), ("fold", folds)):
        if len(values) > 1:
            raise InputError(
                f"{manifest}: {name} is in the {column}s {' and '.join(sorted(map(str, values)))}, "
                "but a recording must stay on one side of a split"
            )
    legs: list[Leg] = []
    for leg in (line.leg for line in lines if line.leg.label != UNKNOWN):
        if legs and legs[-1].label == leg.label and leg.start_s <= legs[-1].end_s + _ROUNDING_S:
            legs[-1] = legs[-1]._replace(end_s=leg.end_s)
        else:
            legs.append(leg)
    carried = "+".join(sorted({line.carried for line in lines} - {""}))
    device = next(filter(None, (line.device for line in lines)), "")
    return Entry(path, name, tuple(legs), next(iter(groups), ""), next(iter(folds), None), carried, device)
