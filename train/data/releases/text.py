"""Text files of numbers, parsed block by block on several cores, so that memory does not grow with the file."""

import codecs
import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from runtime.errors import InputError

Parsed = TypeVar("Parsed")
BLOCK_BYTES = 2**22
MAX_LINE_BYTES = 2**22  # SHL's longest lines have about 100,000
_THREAD_COUNT = min(os.cpu_count() or 1, 4)  # Polars spreads each block over more
_POOL = ThreadPoolExecutor(_THREAD_COUNT)
_LINE_END = b"-9e307"  # a sentinel that no file holds
_SEPARATORS_TO_NEWLINES = bytes.maketrans(b" \t,\r", b"\n" * 4)
_NUMBER = re.compile(rb"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)


class BadLineError(Exception):
    """Raised by a block's parser. Its arguments are the line's index in the block and the cause."""


def parse_blocks(path: Path, parse: Callable[[bytes], Parsed]) -> Iterator[Parsed]:
    """Yield `parse` of each block of whole lines in `path`, in order. Later blocks are parsed in the background."""
    pending: deque[tuple[int, Future[Parsed]]] = deque()
    spans = _find_block_spans(path)

    def read_and_parse(offset: int, size: int) -> Parsed:
        with path.open("rb") as file:
            file.seek(offset)
            block = file.read(size)
        return parse(block if block.endswith(b"\n") else block + b"\n")

    while True:
        for offset, size in islice(spans, _THREAD_COUNT + 2 - len(pending)):
            pending.append((offset, _POOL.submit(read_and_parse, offset, size)))
        if not pending:
            return
        offset, future = pending.popleft()
        try:
            yield future.result()
        except BadLineError as error:
            raise InputError(
                f"{path}, line {_get_line_number(path, offset) + error.args[0]}: {error.args[1]}"
            ) from None


def read_columns(block: bytes, delimiter: str, width: int, types: dict[int, Any]) -> pl.DataFrame | None:
    """Return the columns `types` of `block`, or None unless every line has `width` cells."""
    # Polars overlooks surplus cells after the columns that it is asked for. With none missing, their count shows them.
    parsed_types = {width - 1: pl.Float32} | types
    table = _read_csv(block, delimiter, width, parsed_types)
    if table is None or any(column.has_nulls() for column in table):
        return None
    delimiter_count = np.count_nonzero(np.frombuffer(block, np.uint8) == ord(delimiter))
    return table[list(map(str, types))] if delimiter_count == len(table) * (width - 1) else None


def _read_csv(block: bytes, delimiter: str, width: int, types: dict[int, Any]) -> pl.DataFrame | None:
    schema = {str(index): types.get(index, pl.String) for index in range(width)}
    try:
        return pl.read_csv(
            block, has_header=False, separator=delimiter, quote_char=None, schema=schema, columns=sorted(types)
        )
    except pl.exceptions.PolarsError:
        return None


class Table:
    """Rows of numbers between spaces, tabs or commas. Without a `width`, the first row sets it."""

    def __init__(self, path: Path, width: int | None = None, columns: Sequence[int] | None = None) -> None:
        self.path, self.row_count, self._columns = path, 0, columns
        first_line = next(_read_nonblank_lines(path), (0, b""))[1]
        self.width = width or len(_split_cells(first_line))
        self._delimiter = next((delimiter for delimiter in "\t," if delimiter.encode() in first_line), " ")
        self._blocks = (rows for rows in parse_blocks(path, self._parse) if len(rows))
        self._remainder = np.empty((0, len(columns) if columns else self.width))
        if not first_line:
            raise InputError(f"{path} is empty")

    def take(self, count: int | None = None) -> np.ndarray:
        """Return the next `count` rows, or one block if it is None; fewer at the end of the file."""
        chunks = [self._remainder] if len(self._remainder) else []
        while sum(map(len, chunks)) < (count or 1) and (rows := next(self._blocks, None)) is not None:
            chunks.append(rows)
        rows = np.concatenate(chunks) if len(chunks) > 1 else chunks[0] if chunks else self._remainder
        self._remainder = rows[count or len(rows) :]
        self.row_count += len(rows) - len(self._remainder)
        return rows[:count]

    def check(self, is_valid: np.ndarray, rule: str) -> None:
        """Raise InputError with `rule` for the first of the last taken rows where `is_valid` is False."""
        if not is_valid.all():
            row = self.row_count - len(is_valid) + int(is_valid.reshape(len(is_valid), -1).all(axis=1).argmin())
            raise InputError(f"{self.path}, line {self.get_line_number(row)}: {rule}")

    def get_line_number(self, row: int) -> int:
        return next(islice(_read_nonblank_lines(self.path), row, None))[0]

    def _parse(self, block: bytes) -> np.ndarray:
        if self._columns:
            table = read_columns(block, self._delimiter, self.width, dict.fromkeys(self._columns, pl.Float64))
            if table is not None:
                return table.to_numpy(writable=True)
        # As one long column, which takes uneven spacing, and since a CSV reader is slow on thousands of columns.
        cells = block.replace(b"\n", b" %b " % _LINE_END).translate(_SEPARATORS_TO_NEWLINES)
        column = _read_csv(cells, ",", 1, {0: pl.Float64})
        if column is None:
            raise self._find_bad_line(block)
        values = column.to_series().drop_nulls().to_numpy()
        is_end = values == float(_LINE_END)
        if not np.isin(np.diff(np.flatnonzero(is_end), prepend=-1) - 1, (0, self.width)).all():
            raise self._find_bad_line(block)
        return values[~is_end].reshape(-1, self.width)[:, self._columns or slice(None)]

    def _find_bad_line(self, block: bytes) -> BadLineError:
        for index, cells in enumerate(map(_split_cells, block.split(b"\n"))):
            for cell in cells:
                if not _NUMBER.fullmatch(cell):
                    return BadLineError(index, f"{cell[:30].decode(errors='replace')!r} is not a number")
            if len(cells) not in (0, self.width):
                return BadLineError(index, f"it has {len(cells):,} numbers, and should have {self.width:,}")
        return BadLineError(0, "this line or one soon after it has a number out of range")


def zip_tables(tables: Sequence[Table]) -> Iterator[list[np.ndarray]]:
    """Yield equally many rows of each of `tables`. Raise InputError if their lengths differ."""
    while True:
        first = tables[0].take()
        chunks = [first, *(table.take(len(first) or None) for table in tables[1:])]
        shortest, *_, longest = sorted(tables, key=lambda table: table.row_count)
        if shortest.row_count != longest.row_count:
            raise InputError(
                f"{shortest.path} ends at line {shortest.get_line_number(shortest.row_count - 1)}, "
                f"but {longest.path.name} is longer: they must match line for line"
            )
        if not len(first):
            return
        yield chunks


def _split_cells(line: bytes) -> list[bytes]:
    return [cell for cell in line.translate(_SEPARATORS_TO_NEWLINES).split(b"\n") if cell]


def _find_block_spans(path: Path) -> Iterator[tuple[int, int]]:
    """Yield the offset and size of each block of whole lines in `path`."""
    with path.open("rb") as file:
        offset, file_size = 3 if file.read(3) == codecs.BOM_UTF8 else 0, path.stat().st_size
        while offset < file_size:
            file.seek(offset + BLOCK_BYTES)
            if len(file.readline(MAX_LINE_BYTES)) == MAX_LINE_BYTES:
                line = _get_line_number(path, offset + BLOCK_BYTES)
                raise InputError(f"{path}, line {line}: it is longer than {MAX_LINE_BYTES // 2**20} MB")
            yield offset, file.tell() - offset
            offset = file.tell()


def _read_nonblank_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
            if line := line.removeprefix(codecs.BOM_UTF8).strip(b" \t,\r\n"):
                yield number, line


def _get_line_number(path: Path, offset: int) -> int:
    with path.open("rb") as file:
        sizes = (min(BLOCK_BYTES, offset - start) for start in range(0, offset, BLOCK_BYTES))
        return 1 + sum(file.read(size).count(b"\n") for size in sizes)
