"""Small tables of text and numbers, such as manifests and corrected legs, as spreadsheets save them."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from runtime.errors import InputError
from runtime.labels import normalize_label
from runtime.readers.table.cells import parse_localized_number
from runtime.spec import UNKNOWN

MAX_BYTES = 64 * 2**20
_MAX_TITLE_ROWS = 100
# What R, pandas, spreadsheets and people write for a missing value. A label without letters or digits is one too.
_MISSING_LABELS = {"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "#name?", "#ref!", "#value!"}


class Row(NamedTuple):
    line_number: int
    cells: dict[str, str]  # by normalized heading, as in `start_s`


class Sheet(NamedTuple):
    headings: list[str]
    rows: list[Row]
    separator: str


def read_sheet(path: Path, is_header: Callable[[list[str]], bool]) -> Sheet | None:
    """Return the rows below the first one that `is_header` accepts under any separator; None if there is none."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than a table of labels may be ({MAX_BYTES // 2**20} MB)")
    try:
        text = path.read_text("utf-8-sig")
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            for _, cells in zip(range(_MAX_TITLE_ROWS), reader, strict=False):
                if is_header(headings := _normalize_headings(cells)):
                    lines = ((reader.line_num, cells) for cells in reader)
                    return Sheet(headings, list(_parse_rows(path, headings, lines)), separator)
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} must be saved as CSV in UTF-8: {error}") from error
    return None


def find_decimal_signs(cells: Iterable[str], separator: str) -> str:
    """Return the decimal signs that are consistent with all `cells`. Only a cell such as 1.234 allows both."""
    signs_of_cells = {"".join(_parse_under_each_sign(cell)) for cell in cells}
    if len(certain := signs_of_cells & {".", ","}) == 1:
        return certain.pop()
    return "." if separator == "," and not certain else ".,"


def parse_number(cell: str, signs: str) -> float:
    """Return the value of `cell` under the decimal `signs`. An InputError's message is to follow the column's name."""
    values = _parse_under_each_sign(cell)
    if not values:
        raise InputError(f"must be a number; got {cell!r}. A spreadsheet may have taken it for a date or a time")
    if len(set(values.values())) == 1:
        return values.popitem()[1]
    if len(signs) > 1:
        raise InputError(f"is {cell!r}, which may be {values['.']:g} or {values[',']:g}: give it two decimals")
    return values[signs]


def parse_label(cell: str) -> str:
    """Return the normalized label in `cell`, or `UNKNOWN` for a missing value such as `NA`, and for a `?`."""
    label = normalize_label(unescape_formula(cell))
    is_missing = label in _MISSING_LABELS or "?" in label or not any(map(str.isalnum, label))
    return UNKNOWN if is_missing else label


def unescape_formula(cell: str) -> str:
    """Return `cell` without the apostrophe that keeps a spreadsheet from evaluating it."""
    return re.sub(r"^'(?=[-=+@])", "", cell)


def find_listed_path(name: str, directory: Path, searches_cwd: bool = True) -> Path:
    """Return the absolute path that `name` has in the table's `directory` or, if `searches_cwd`, in the current one."""
    roots = dict.fromkeys([directory.absolute(), *([Path.cwd()] if searches_cwd else [])])
    paths = [path for root in roots if (path := _find_any_normal_form(root, name.replace("\\", "/")))]
    if not paths:
        raise InputError(f"{name} does not exist in {' or '.join(map(str, roots))}")
    if not paths[0].samefile(paths[-1]):
        raise InputError(f"{name} is both in {directory} and in the current directory: give its full path")
    # The last component stays unresolved: readers identify some sensors by a file's name, which a link may change.
    return paths[0].parent.resolve() / paths[0].name


def _find_any_normal_form(root: Path, name: str) -> Path | None:
    """Return `root / name` in the Unicode normal form that exists. macOS writes NFD, and keyboards NFC."""
    spellings = (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))
    return next(filter(os.path.exists, (root / spelling for spelling in spellings)), None)  # which never raises


def _parse_under_each_sign(cell: str) -> dict[str, float]:
    """Return the value of `cell` by each decimal sign that makes it a number."""
    values = {}
    for sign in ".,":
        with suppress(ValueError):
            values[sign] = parse_localized_number(cell, sign)
    return values


def _normalize_headings(cells: list[str]) -> list[str]:
    return ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]


def _parse_rows(path: Path, headings: list[str], lines: Iterable[tuple[int, list[str]]]) -> Iterator[Row]:
    for line_number, cells in lines:
        if "".join(cells[len(headings) :]).strip():
            raise InputError(
                f"{path}, line {line_number}: it has more cells than the header; "
                "put quotes around a cell that holds the separator"
            )
        if "".join(cells).strip() and _normalize_headings(cells) != headings:  # concatenated files repeat the header
            yield Row(
                line_number, dict.fromkeys(headings, "") | dict(zip(headings, map(str.strip, cells), strict=False))
            )
