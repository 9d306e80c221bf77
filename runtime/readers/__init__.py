"""Readers that turn a file or an export into a recording. They detect the format from the content."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import tzinfo
from pathlib import Path

from runtime.errors import InputError
from runtime.readers.containers import (
    TABLE_SUFFIXES,
    WHOLE_SUFFIXES,
    Member,
    check_sheet_ranges,
    list_directory_members,
    list_sheet_members,
    list_zip_members,
    make_member,
    make_seekable_member,
    open_zip,
)
from runtime.readers.dispatch import read_tables
from runtime.readers.errors import NotARecordingError
from runtime.readers.exports import export_files, is_named_as_one_export, is_recording, make_several_recordings_error
from runtime.readers.gpx import read_gpx
from runtime.readers.json_records import read_json
from runtime.readers.npz import read_npz
from runtime.readers.options import ReadOptions, parse_timezone
from runtime.readers.samples import finalize_tracks, get_quantile
from runtime.readers.spool import Spool
from runtime.readers.streams import open_content, read_excerpt
from runtime.readers.table.times import EPOCH, EPOCH_RANGE_S
from runtime.readers.units import parse_units
from runtime.sensors import ChunkedRecording, Recording

__all__ = ["ReadOptions", "export_files", "is_recording", "open_recording", "open_spool", "read_recording"]

_XLS_MAGIC = b"\xd0\xcf\x11\xe0"
_ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")
_ERROR_BY_UNSUPPORTED_MAGIC = {
    b"SQLite format 3\0": "it is an SQLite database: export it as CSV, which in Sensor Logger is the zip export",
    b"PAR1": "it is a Parquet file: export it as CSV, which in Sensor Logger is the zip export",
}
_MAX_ARCHIVE_DEPTH = 2  # a zip that holds a workbook


def read_recording(
    path: str | os.PathLike[str],
    units: str | None = None,
    columns: str | None = None,
    rate_hz: float | None = None,
    timezone: str | tzinfo | None = None,
    *,
    only: Collection[Path] = (),
) -> Recording:
    """Return the recording at `path`: a file, an export's directory, or `-` for standard input.

    `units`, `columns`, `rate_hz` and `timezone` are the command line's options. `only` selects files in a directory,
    as `export_files` lists them. The message of an InputError names the cause but not `path`.
    """
    with open_spool(Path(path), ReadOptions(units, columns, rate_hz, parse_timezone(timezone)), only) as spool:
        return spool.read_recording()


@contextmanager
def open_recording(
    path: str | os.PathLike[str],
    units: str | None = None,
    columns: str | None = None,
    rate_hz: float | None = None,
    timezone: str | tzinfo | None = None,
) -> Iterator[ChunkedRecording]:
    """Yield what `read_recording` returns, with the samples in a temporary file so that memory use is constant."""
    with open_spool(Path(path), ReadOptions(units, columns, rate_hz, parse_timezone(timezone))) as spool:
        yield spool


@contextmanager
def open_spool(
    path: Path, options: ReadOptions, only: Collection[Path] = (), is_excerpt: bool = False
) -> Iterator[Spool]:
    """Yield the spool of the recording at `path`. With `is_excerpt`, it may lack all but the first and last samples."""
    options.check()
    with closing(Spool()) as spool:
        try:
            with ExitStack() as stack:
                if only:
                    tables = [make_member(file, path)._replace(is_excerpt=is_excerpt) for file in only]
                    read_tables(tables, options, spool)
                elif path.is_dir():
                    _read_members(list_directory_members(path), options, spool, 0, is_excerpt)
                else:
                    _read_file(make_seekable_member(path, stack), options, spool, 0, is_excerpt)
        except OSError as error:
            raise InputError(error.strerror or str(error)) from error
        except MemoryError as error:
            raise InputError("it is too large for this machine's memory: split it") from error
        if spool.clock is None and _has_epoch_times(spool):
            spool.clock = EPOCH
        yield spool


def _has_epoch_times(spool: Spool) -> bool:
    """Return whether the timestamps in `spool` are plausible as Unix time."""
    samples = next((block for track in spool.tracks.values() for block in spool.read_blocks(track)), spool.location)
    return samples is not None and EPOCH_RANGE_S[0] < get_quantile(samples.time_s, 0.5) < EPOCH_RANGE_S[1]


def _read_members(members: list[Member], options: ReadOptions, spool: Spool, depth: int, is_excerpt: bool) -> None:
    """Fill `spool` from the `members` of a container, which must be one recording."""
    tables = [member._replace(is_excerpt=is_excerpt) for member in members if member.suffix in TABLE_SUFFIXES]
    if not members:
        raise NotARecordingError(
            "it holds no recording: expected CSV, zip, JSON, Excel or .npz files directly inside it"
        )
    if len(members) == 1 and members[0].suffix in WHOLE_SUFFIXES:
        _read_file(members[0], options, spool, depth, is_excerpt)
    elif len(tables) < len(members) and not is_named_as_one_export(members):
        raise make_several_recordings_error(members)
    else:
        read_tables(tables, options, spool, is_one_export=is_named_as_one_export(members))


def _read_file(member: Member, options: ReadOptions, spool: Spool, depth: int, is_excerpt: bool) -> None:
    """Fill `spool` from `member`, which lies within `depth` archives, with the reader that its first bytes select."""
    with member.open() as file:
        magic = file.read(16)
    for prefix, message in _ERROR_BY_UNSUPPORTED_MAGIC.items():
        if magic.startswith(prefix):
            raise InputError(message)
    if magic.startswith(_XLS_MAGIC):
        return read_tables(list_sheet_members(member), options, spool)
    if magic.startswith(_ZIP_MAGICS):
        if depth == _MAX_ARCHIVE_DEPTH:
            raise InputError("it is an archive of archives: unpack it first")
        with open_zip(member) as archive:
            names = archive.namelist()
            if any(name.endswith(".npy") for name in names):
                return read_npz(archive, spool, first_sensor_only=is_excerpt)
            if "xl/workbook.xml" in names:
                check_sheet_ranges(archive)
                return read_tables(list_sheet_members(member), options, spool)
            return _read_members(list_zip_members(archive), options, spool, depth + 1, is_excerpt)
    with member.open_text(Counter()) as text:
        start = "".join(text.read(1024).split())
    if start.startswith("<") and re.search(r"<(\w+:)?gpx", start):
        with member.open() as file:
            content = open_content(file, spool.faults)
            spool.location, spool.clock = read_gpx(read_excerpt(content, b"<trkpt") if is_excerpt else content), EPOCH
        return None
    is_json_array = start.startswith(("[{", "[]"))
    member = member._replace(is_excerpt=is_excerpt and not is_json_array)
    if not is_json_array and not start.startswith("{"):
        return read_tables([member], options, spool)
    with member.open_text(spool.faults) as text:
        read_json(text, is_json_array, parse_units(options.units).platform, spool)
    return finalize_tracks(spool)
