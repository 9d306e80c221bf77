"""A table of delimited text: its header, wherever that is, and its rows."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TextIO

import numpy as np

from runtime.errors import InputError
from runtime.readers.table.cells import Columns, Layout, parse_block, split_cells
from runtime.readers.units import normalize_name

TRUNCATED = "truncated last lines"
UNREADABLE = "unreadable lines"
MAX_UNREADABLE_FRACTION = 0.05
BLOCK_CHARACTERS = 2**17  # small enough for a block's cells to stay in the processor's cache
BATCH_ROWS = 2**15
MAX_LINE_CHARACTERS = 2**20
_DELIMITERS = ",;\t| "
_MAX_TITLE_LINES = 100
_MAX_HEADER_CHARACTERS = 2**14
_SAMPLE_LINES = 50
_LAST_SIGN = re.compile(r"([.,])[^.,]*$")


class Table:
    """The header is the first line that `is_header` accepts, under the delimiter that gives it most cells.

    Where `headings` are given, the line that it accepts is the first row.
    """

    def __init__(self, text: TextIO, is_header: Callable[[list[str]], bool], headings: list[str] | None = None) -> None:
        self._text = text
        self.headings: list[str] = []  # stays empty if there is no header
        self.titles: list[str] = []  # the lines above it
        self.comments: list[str] = []  # the lines below it that start with #, as far as it has been read
        self.comment_rows: list[int] = []  # the number of rows before each of them
        self.first_rows: list[list[str]] = []  # each at least as long as the header
        while len(self.titles) < _MAX_TITLE_LINES and (whole_line := text.readline(_MAX_HEADER_CHARACTERS)):
            line = whole_line.rstrip("\n")
            for delimiter in sorted(filter(line.__contains__, _DELIMITERS), key=lambda d: (d == " ", -line.count(d))):
                if "\0" not in line and is_header(cells := split_cells(line, delimiter)):
                    self.headings, self._delimiter = headings or cells, delimiter
                    self._first_block = (whole_line if headings else "") + read_lines(text)
                    self._first_line_number = len(self.titles) + (1 if headings else 2)
                    lines = self._first_block.lstrip("\n").split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
                    self.first_rows = self._split_rows(lines)
                    return
            self.titles.append(line)

    def find_columns(self, *names: str) -> list[int]:
        """Return the index of each of `names` among the headings, ignoring case and punctuation."""
        headings = list(map(normalize_name, self.headings))
        return [headings.index(normalize_name(name)) for name in names]

    def get_first_cells(self, index: int) -> list[str]:
        """Return the non-empty cells of column `index` in `first_rows`."""
        return [row[index] for row in self.first_rows if row[index]]

    def parse_first_rows(self, indices: list[int]) -> np.ndarray:
        """Return the columns `indices` of the first block as a (rows, columns) array, without consuming it."""
        lines = self._first_block[: self._first_block.rfind("\n") + 1] or "\n"
        layout = Layout(self._delimiter, ".", self.headings, indices, [], [], set(), 0, {})
        return stack_columns(parse_block(lines, self._detect_decimal_sign(lines, layout)).columns, indices)

    def read_batches(
        self,
        faults: Counter[str],
        number_columns: list[int],
        text_columns: list[int],
        is_ragged: bool = False,
        codes: dict[str, int] | None = None,
        optional_columns: Sequence[int] = (),
    ) -> Iterator[Columns]:
        """Yield the columns, about `BATCH_ROWS` rows at a time, and count the skipped lines in `faults`.

        With `is_ragged`, a row may end after its text columns. `codes` are for our own format, in which every whole
        line ends in a newline. `Layout` describes the kinds of column. Raises InputError for too many unreadable lines.
        """
        min_cell_count = 1 + max(text_columns if is_ragged else number_columns + text_columns)
        column_kinds = number_columns, text_columns, list(optional_columns)
        layout = Layout(self._delimiter, ".", self.headings, *column_kinds, set(), min_cell_count, codes or {})
        pending: list[Columns] = []
        line_number, row_count, next_batch_at = self._first_line_number, 0, BATCH_ROWS
        unreadable_count, first_error = 0, ""
        for text in self._read_blocks(faults, ends_every_line=bool(codes)):
            # A table can start with any number of rows of whole numbers.
            may_have_commas = "," in text if self._delimiter != "," else '"' in text
            if not row_count or (may_have_commas and not layout.fractional_columns):
                layout = self._detect_decimal_sign(text, layout)
            block = parse_block(text, layout)
            if block.errors and not first_error:
                first_error = f"line {line_number + min(block.errors)} {block.errors[min(block.errors)]}"
            self.comments += [line for _, line in block.comments]
            self.comment_rows += [row_count + row_index for row_index, _ in block.comments]
            line_number += block.line_count
            row_count += len(block.columns[layout.used_columns[0]])
            unreadable_count += len(block.errors)
            if unreadable_count > max(10_000, MAX_UNREADABLE_FRACTION * line_number):
                break
            pending.append(block.columns)
            if row_count >= next_batch_at:
                yield _concatenate_blocks(pending)
                pending, next_batch_at = [], row_count + BATCH_ROWS
        if unreadable_count > max(2, MAX_UNREADABLE_FRACTION * line_number) or (unreadable_count and not row_count):
            raise InputError(f"{unreadable_count:,} lines cannot be read; {first_error}")
        if unreadable_count:
            faults[UNREADABLE] += unreadable_count
        if row_count > next_batch_at - BATCH_ROWS:
            yield _concatenate_blocks(pending)

    def _split_rows(self, lines: list[str]) -> list[list[str]]:
        rows = (split_cells(line, self._delimiter) + [""] * len(self.headings) for line in lines)
        return [row for row in rows if any(row) and not row[0].startswith("#")]

    def _detect_decimal_sign(self, text: str, layout: Layout) -> Layout:
        """Return `layout` with the decimal sign that most numbers have in lines sampled evenly from `text`."""
        lines = text.rstrip("\n").split("\n")
        rows = self._split_rows(lines[:: -1 - len(lines) // _SAMPLE_LINES])
        cells = {index: [row[index] for row in rows] for index in layout.number_columns + layout.optional_columns}
        signs = Counter(match[1] for column in cells.values() for match in map(_LAST_SIGN.search, column) if match)
        sign = "," if signs[","] > signs["."] else "."
        return layout._replace(decimal_sign=sign, fractional_columns={i for i in cells if sign in "".join(cells[i])})

    def _read_blocks(self, faults: Counter[str], ends_every_line: bool) -> Iterator[str]:
        """Yield the table's text in whole lines, and count a truncated last line in `faults`."""
        block, previous_block = self._first_block, ""
        while block.endswith("\n"):
            yield block
            block, previous_block = read_lines(self._text), block
        whole, newline, last_line = block.rpartition("\n")
        if newline:
            yield whole + newline
        if last_line.strip():
            previous_line = (previous_block + whole).rstrip("\n").rpartition("\n")[2]
            if not ends_every_line and self._is_complete(last_line, previous_line):
                yield last_line + "\n"
            else:
                faults[TRUNCATED] += 1

    def _is_complete(self, line: str, previous_line: str) -> bool:
        """Return whether `line`, which lacks a newline, has the cells and last number format of `previous_line`."""
        cells, previous = (split_cells(text, self._delimiter) for text in (line, previous_line))
        if not previous_line or len(cells) != len(previous):
            return len(cells) >= len(self.headings)
        patterns = (r"\d", r"[.,]\d", r"\d[eE][-+]?\d")
        return all(re.search(pattern, cells[-1]) for pattern in patterns if re.search(pattern, previous[-1]))


def has_columns(headings: list[str], *names: str) -> bool:
    """Return whether all `names` are among `headings`, ignoring case and punctuation."""
    return set(map(normalize_name, names)) <= set(map(normalize_name, headings))


def stack_columns(columns: Columns, indices: list[int]) -> np.ndarray:
    """Return the `columns` at `indices` as a (rows, columns) array."""
    return np.column_stack([columns[index] for index in indices])


def read_lines(text: TextIO) -> str:
    """Return the next block of lines from `text`. Only the last can end without a newline."""
    block, rest = text.read(BLOCK_CHARACTERS), text.readline(MAX_LINE_CHARACTERS)
    if len(rest) == MAX_LINE_CHARACTERS:
        raise InputError(f"it has a line of over {MAX_LINE_CHARACTERS:,} characters")
    return block + rest


def _concatenate_blocks(blocks: list[Columns]) -> Columns:
    return {index: np.concatenate([block[index] for block in blocks]) for index in blocks[0]}
