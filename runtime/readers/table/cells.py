"""Lines of delimited text to columns. orjson parses plain numbers, and `_parse_cell` every other spelling."""

import csv
import math
import re
import struct
import unicodedata
from bisect import bisect_left
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import orjson

_BEYOND_FLOAT32 = "1e99"  # for the cells that pressure leaves empty: a number, but an invalid sample if ever used
_MISSING_VALUES = {"", "na", "n/a", "#n/a", "null", "none", "-"}
_NUMBER_BY_DECIMAL_SIGN = {
    sign: re.compile(rf"[-+]?(?=[{sign}]?\d)(\d*|[1-9]\d{{0,2}}([{other}' ]\d{{3}})+)([{sign}]\d*)?(e[-+]?\d+)?", re.I)
    for sign, other in (".,", ",.")
}

Columns = dict[int, np.ndarray]  # by index: float64 with NaN for an empty cell, or objects for a column of text


class Layout(NamedTuple):
    """How to parse a table's lines. Columns are given by their index."""

    delimiter: str
    decimal_sign: str
    headings: list[str]
    number_columns: list[int]
    text_columns: list[int]
    optional_columns: list[int]  # numbers too, but an unreadable cell is NaN and its row is kept
    fractional_columns: set[int]  # those that show the decimal sign
    min_cell_count: int
    codes: dict[str, int]  # numbers that replace words, so that our own format is plain numbers

    @property
    def used_columns(self) -> list[int]:
        return self.number_columns + self.text_columns + self.optional_columns


class Block(NamedTuple):
    columns: Columns
    line_count: int
    comments: list[tuple[int, str]]  # each with the number of the block's rows before it
    errors: dict[int, str]  # by the index of a line that was skipped


def parse_block(text: str, layout: Layout) -> Block:
    """Return the columns of `text`, which is whole lines, by the fastest method that fits it."""
    delimiter, used = layout.delimiter, layout.used_columns
    if delimiter != ";" and ";" in text:
        text = text.replace(";\n", "\n")
    width, ending = text.count(delimiter, 0, text.index("\n")) + 1, delimiter + "\n"
    if width > max(used) + 1 and text.endswith(ending) and text.count(ending) == text.count("\n"):
        text, width = text.replace(ending, "\n"), width - 1
    if max(used) < width <= len(layout.headings) and '"' not in text and "#" not in text:
        coded = f",{_BEYOND_FLOAT32},{_BEYOND_FLOAT32}\n".join(text.split(",,\n")) if layout.codes else text
        for word, code in layout.codes.items():
            coded = coded.replace(word, str(code).rjust(len(word)))  # at the same length, this takes a single pass
        rows = None if layout.text_columns else _parse_plain_numbers(coded, delimiter, layout.decimal_sign, width)
        if rows is not None:
            return Block({index: rows[:, index] for index in used}, len(rows), [], {})
        cells, line_count = text.replace("\n", f"{delimiter}\n{delimiter}").split(delimiter), text.count("\n")
        if len(cells) - 1 == line_count * (width + 1) and cells[width :: width + 1].count("\n") == line_count:
            columns, bad_rows = _convert_cells({index: cells[index : -1 : width + 1] for index in used}, layout)
            if not bad_rows and f"\n{delimiter * (width - 1)}\n" not in f"\n{text}":  # a spreadsheet's empty row
                return Block(columns, line_count, [], {})
    return _parse_by_line(text.split("\n")[:-1], layout)


def split_cells(line: str, delimiter: str) -> list[str]:
    """Return the cells of `line`, unquoted and stripped."""
    line = line if delimiter == ";" else line.removesuffix(";")
    if '"' in line:
        with suppress(csv.Error):
            return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    return list(map(str.strip, line.split(None if delimiter == " " else delimiter)))


def parse_localized_number(cell: str, decimal_sign: str) -> float:
    """Return the value of `cell`, which may have thousands separators. Raise ValueError if it is not a number."""
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("\u2019", "'")
    if not _NUMBER_BY_DECIMAL_SIGN[decimal_sign].fullmatch(cell):
        raise ValueError(cell)
    return float(re.sub(rf"[^-+\deE{decimal_sign}]", "", cell).replace(",", "."))


def _parse_by_line(lines: list[str], layout: Layout) -> Block:
    rows, comments, errors = {}, {}, {}
    width = len(layout.headings)
    for index, line in enumerate(lines):
        cells = split_cells(line, layout.delimiter)
        if not any(cells) or cells == layout.headings:
            continue
        if cells[0].startswith("#"):
            comments[index] = line
        elif any(cells[width:]) or len(cells) < layout.min_cell_count:
            errors[index] = f"has {len(cells)} cells and the header has {width}: {line[:80]!r}"
        else:
            rows[index] = cells + [""] * (width - len(cells))
    cells_by_column = {index: [row[index] for row in rows.values()] for index in layout.used_columns}
    columns, bad_rows = _convert_cells(cells_by_column, layout)
    words = f"one of {', '.join(layout.codes)}, and " if layout.codes else ""
    for index in np.array(list(rows), int)[list(bad_rows)].tolist():
        errors[index] = f"should hold {words}numbers such as 9{layout.decimal_sign}81: {lines[index][:80]!r}"
        del rows[index]
    columns = {index: np.delete(column, list(bad_rows)) for index, column in columns.items()}
    row_lines = list(rows)
    return Block(columns, len(lines), [(bisect_left(row_lines, i), line) for i, line in comments.items()], errors)


def _convert_cells(cells_by_column: dict[int, list[str]], layout: Layout) -> tuple[Columns, set[int]]:
    """Return the columns as arrays, and the indices of the rows in which a required number is unreadable."""
    columns, bad_rows = {index: np.array(cells_by_column[index], object) for index in layout.text_columns}, set()
    for index in layout.number_columns + layout.optional_columns:
        cells, filled = cells_by_column[index], slice(None)
        column = columns[index] = np.full(len(cells), np.nan)
        if not all(cells):
            filled = np.fromiter(map(bool, cells), bool, len(cells))  # type: ignore[assignment]
        line = "\t".join(filter(None, cells)) + "\n"
        if (row := _parse_plain_numbers(line, "\t", layout.decimal_sign, len(column[filled]))) is not None:
            column[filled] = row[0]
            continue
        is_fractional = index in layout.fractional_columns
        for row_index, cell in enumerate(cells):
            try:
                code = layout.codes and layout.codes.get(cell.strip().lower())
                column[row_index] = code or _parse_cell(cell.strip(), layout.decimal_sign, is_fractional)
            except ValueError:
                if index not in layout.optional_columns:
                    bad_rows.add(row_index)
    return columns, bad_rows


def _parse_plain_numbers(text: str, delimiter: str, decimal_sign: str, width: int) -> np.ndarray | None:
    """Return `text` as a (lines, width) array, or None if it holds anything else. As JSON it parses fastest."""
    if decimal_sign == ",":
        if "." in text or delimiter == ",":
            return None
        text = text.replace(",", ".")
    if delimiter != ",":
        if "," in text:
            return None
        text = text.replace(delimiter, ",")
    with suppress(orjson.JSONDecodeError, struct.error):
        cells: list[Any] = orjson.loads(b"[%b0]" % text.encode().replace(b"\n", b",null,"))  # a null ends each line
        line_count, leftover = divmod(len(cells) - 1, width + 1)
        if not leftover and cells[width :: width + 1].count(None) == line_count:
            del cells[-1], cells[width :: width + 1]
            return np.frombuffer(struct.Struct(f"{len(cells)}d").pack(*cells)).reshape(-1, width)
    return None


def _parse_cell(cell: str, decimal_sign: str, is_fractional: bool) -> float:
    """Return the value of `cell`, or NaN for a missing one. Raise ValueError if it is unreadable or ambiguous."""
    if cell.lower() in _MISSING_VALUES:
        return math.nan
    if decimal_sign == "." or "." not in cell:
        try:
            return float(cell.replace("−", "-").replace(decimal_sign, "."))
        except ValueError:
            pass
    if is_fractional and decimal_sign not in cell:  # among numbers like 7.294, the cell 7,294 may be either
        raise ValueError(cell)
    return parse_localized_number(cell, decimal_sign)
