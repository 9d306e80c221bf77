"""Directories, archives and workbooks as lists of members."""

import io
import os
import re
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING, NamedTuple, TextIO

from runtime.errors import InputError
from runtime.readers.streams import check_size, open_content, read_excerpt

if TYPE_CHECKING:
    from zipfile import ZipFile

MAX_MEMBERS = 10_000
TABLE_SUFFIXES = (".csv", ".tsv")
WHOLE_SUFFIXES = (".zip", ".npz", ".xlsx", ".xls", ".json", ".jsonl")  # each holds a whole recording
HIDDEN_PREFIXES = (".", "~$", "__MACOSX")  # `~$` marks a spreadsheet's lock file
_MAX_NESTING_DEPTH = 4
_MAX_EMPTY_CELLS = 2_000_000  # the workbook reader allocates 32 bytes for each
_MAX_EMPTY_CELLS_PER_VALUE = 10


class Member(NamedTuple):
    """A file in a directory, an archive or a workbook."""

    path: PurePosixPath  # relative to its container
    open: Callable[[], IO[bytes]]
    directory_name: str = ""  # of the directory that holds it
    is_excerpt: bool = False  # `text` yields only its first and last lines

    @property
    def stem(self) -> str:
        return PurePosixPath(self.path.name.lower().removesuffix(".gz")).stem

    @property
    def suffix(self) -> str:
        return get_data_suffix(self.path.name)

    @contextmanager
    def open_text(self, faults: Counter[str]) -> Iterator[TextIO]:
        """Yield the content as text, and count a truncated gzip stream in `faults`."""
        with self.open() as file:
            content = open_content(file, faults)
            text = io.TextIOWrapper(read_excerpt(content) if self.is_excerpt else content, "utf-8-sig", "replace")
            try:
                yield text
            finally:
                text.detach()


def get_data_suffix(name: str) -> str:
    """Return the suffix of the file `name` in lower case, ignoring `.gz`; empty for a hidden file."""
    return "" if name.startswith(HIDDEN_PREFIXES) else PurePosixPath(name.lower().removesuffix(".gz")).suffix


def has_data_suffix(name: str) -> bool:
    """Return whether the file `name` has the suffix of a supported format."""
    return get_data_suffix(name) in TABLE_SUFFIXES + WHOLE_SUFFIXES


def make_member(path: Path, directory: Path) -> Member:
    """Return the file at `path` as a member of `directory`."""
    relative_path = PurePosixPath(path.relative_to(directory).as_posix())
    return Member(relative_path, partial(_open_file, path), Path(os.path.abspath(path)).parent.name)  # noqa: PTH100


def make_seekable_member(path: Path, stack: ExitStack) -> Member:
    """Return `path` as a member. A pipe, or `-` for standard input, is copied to a file that lasts as `stack` does."""
    if path.is_file() and str(path) != "-":
        return make_member(path, path.parent)
    from tempfile import TemporaryDirectory

    pipe = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
    copy = Path(stack.enter_context(TemporaryDirectory())) / "standard input"
    with copy.open("wb") as file:
        while chunk := pipe.read(2**20):
            file.write(chunk)
            check_size(file.tell(), file.tell())
    return make_member(copy, copy.parent)._replace(directory_name="")


def list_directory_members(directory: Path) -> list[Member]:
    """Return the data files of `directory` and of its `meta`, or of its only subdirectory if it has no data file."""
    for _ in range(_MAX_NESTING_DEPTH):
        paths = sorted(path for path in directory.iterdir() if not path.name.startswith(HIDDEN_PREFIXES))
        subdirectories = [path for path in paths if path.is_dir()]
        if len(subdirectories) != 1 or subdirectories[0].name == "meta" or any(has_data_suffix(p.name) for p in paths):
            paths += sorted(directory.glob("meta/*"))
            return [make_member(path, directory) for path in paths if has_data_suffix(path.name) and path.is_file()]
        directory = subdirectories[0]
    return []


@contextmanager
def open_zip(member: Member) -> Iterator["ZipFile"]:
    """Yield `member` as an archive, after checking the declared sizes, which zipfile never exceeds."""
    from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

    try:
        with member.open() as file, ZipFile(file) as archive:
            entries = archive.infolist()
            if len(entries) > MAX_MEMBERS:
                raise InputError(f"an archive may hold {MAX_MEMBERS:,} files; this one holds {len(entries):,}")
            check_size(sum(entry.file_size for entry in entries), file.seek(0, os.SEEK_END))
            if any(entry.flag_bits & 1 or entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
                raise InputError("the archive is encrypted or packed by an unusual method: unpack it first")
            yield archive
    except (BadZipFile, EOFError, NotImplementedError, UnicodeDecodeError, zlib.error) as error:
        raise InputError(f"the archive is damaged or cut short ({error}): copy or export it again") from error


def list_zip_members(archive: "ZipFile") -> list[Member]:
    """Return the data files of `archive`, sorted by path."""
    names = {PurePosixPath(name.replace("\\", "/")): name for name in archive.namelist()}
    paths = [path for path in sorted(names) if has_data_suffix(path.name)]
    return [Member(path, partial(archive.open, names[path]), path.parent.name) for path in paths]


def check_sheet_ranges(workbook: "ZipFile") -> None:
    """Raise InputError if a stray cell makes the used range of a sheet of the .xlsx `workbook` mostly empty."""
    for name in workbook.namelist():
        if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            continue
        value_count, row_count, columns = 0, 0, {b"A"}
        with workbook.open(name) as file:
            remainder = b""
            while block := file.read(2**20):
                xml, _, remainder = (remainder[-100:] + block).rpartition(b"<")
                # A self-closing cell has only a style, and is outside the used range.
                if cells := re.findall(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', xml):
                    value_count, row_count = value_count + len(cells), max(row_count, int(cells[-1][1]))
                    columns.update(dict(cells))
        last_column = max(columns, key=lambda letters: (len(letters), letters))
        column_count = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(last_column)))
        if row_count * column_count > max(_MAX_EMPTY_CELLS, _MAX_EMPTY_CELLS_PER_VALUE * value_count):
            raise InputError(
                f"a sheet has {value_count:,} values but reaches row {row_count:,} and column {last_column.decode()}: "
                "delete the stray cells outside its table"
            )


def list_sheet_members(workbook_file: Member) -> list[Member]:
    """Return each sheet of the Excel workbook `workbook_file` as a CSV file with the sheet's name."""
    import csv

    from python_calamine import CalamineError, CalamineWorkbook

    members = []
    try:
        with workbook_file.open() as file, CalamineWorkbook.from_filelike(file) as workbook:
            for name in workbook.sheet_names:
                text = io.StringIO()
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                csv.writer(text, lineterminator="\n").writerows(sheet.iter_rows())
                members.append(Member(PurePosixPath(f"{name}.csv"), partial(io.BytesIO, text.getvalue().encode())))
    except CalamineError as error:
        raise InputError(f"the workbook cannot be read ({error}): export it again") from error
    return members


def _open_file(path: Path) -> IO[bytes]:
    check_size(size := path.stat().st_size, size)
    return path.open("rb")
