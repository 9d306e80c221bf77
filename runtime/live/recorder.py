"""Writes the raw samples of a stream, as one series of files per phone."""

import errno
import itertools
import math
import os
import re
import shutil
import time
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from runtime.console import escape_control_characters
from runtime.errors import InputError
from runtime.labels import normalize_label
from runtime.live.events import SampleBatch
from runtime.readers.native import FIRST_LINE, HEADER, format_clock_line, format_device_line, format_location_rows
from runtime.sensors import AXIS_COUNTS, Samples
from runtime.spec import UNKNOWN

ROTATE_AFTER_S = 3600.0
ROTATE_AFTER_BYTES = 256 * 2**20
SYNC_EVERY_S = 3.0
MIN_FREE_BYTES = 200 * 2**20  # a full disk would break other programs too
MAX_LABEL_LENGTH = 40
_CLOCK_TOLERANCE_S = 2.0


def validate_directory_label(text: str) -> str:
    """Return `text` normalized, or raise InputError unless it is empty or a safe directory name on every system.

    pages/label.js applies the same rule, so that the phone page can reject a label while offline.
    """
    label = normalize_label(text)
    is_plain = all(unicodedata.category(character)[0] in "LMN" or character in " -_" for character in label)
    if not is_plain or len(label) > MAX_LABEL_LENGTH or (label and not label[0].isalnum()):
        raise InputError(
            f"a label starts with a letter or digit, and has up to {MAX_LABEL_LENGTH} letters, digits, spaces, - or _"
        )
    if label == UNKNOWN:
        raise InputError(f"{UNKNOWN!r} cannot be a label, because it is the output for low confidence")
    return label


@dataclass
class OpenFile:
    file: BinaryIO
    label: str
    opened_s: float
    synced_s: float
    clock_offset_s: float = math.inf  # from the samples' time to Unix time, as the last clock line has it
    zone_offset: object = None


class Recorder:
    """Flushes each batch to the operating system, so a kill loses nothing. Never deletes or overwrites a file."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        if not os.access(directory, os.W_OK):
            raise InputError(f"cannot record in {directory}: no permission to write there")
        self._directory = directory
        self._files: dict[str, OpenFile] = {}

    def write(self, batch: SampleBatch, now_s: float) -> None:
        """Append `batch` to its phone's file. An OSError closes the file, so only a last row can be truncated."""
        phone = batch.phone
        try:
            current = self._files.get(phone)
            if current and (
                now_s - current.opened_s >= ROTATE_AFTER_S
                or current.file.tell() >= ROTATE_AFTER_BYTES
                or current.label != batch.label
            ):
                self.close(phone)
            if phone not in self._files:
                self._files[phone] = OpenFile(self._create_file(batch), batch.label, now_s, now_s)
            current = self._files[phone]
            _write_clock_line(current, batch)
            current.file.write(b"".join(_format_rows(sensor, samples) for sensor, samples in batch.sensors.items()))
            if batch.location:
                current.file.write(format_location_rows(batch.location).encode())
            current.file.flush()
            if now_s - current.synced_s >= SYNC_EVERY_S:  # a Pi in a vehicle loses power without warning
                current.synced_s = now_s
                os.fsync(current.file.fileno())
                self._check_free_space()
        except OSError:
            with suppress(OSError):
                self.close(phone)
            raise

    def close(self, phone: str) -> None:
        if current := self._files.pop(phone, None):
            with current.file as file:
                os.fsync(file.fileno())

    def _create_file(self, batch: SampleBatch) -> BinaryIO:
        self._check_free_space()
        directory = self._directory / batch.label
        directory.mkdir(exist_ok=True)
        name = re.sub("[^A-Za-z0-9]+", "-", Path(batch.phone).name).strip("-")  # a replay's name is its whole path
        stem = f"{name[-60:] or 'stream'}_{time.strftime('%Y%m%d-%H%M%S')}"
        for suffix in itertools.chain([""], map("_{}".format, itertools.count(2))):
            with suppress(FileExistsError):
                file = (directory / f"{stem}{suffix}.csv").open("xb")
                break
        device_line = format_device_line(escape_control_characters(batch.device or batch.phone))
        file.write(f"{FIRST_LINE}\n{device_line}\n{HEADER}\n".encode())
        return file

    def _check_free_space(self) -> None:
        if shutil.disk_usage(self._directory).free < MIN_FREE_BYTES:
            raise OSError(errno.ENOSPC, f"less than {MIN_FREE_BYTES // 2**20} MB is free")


def _write_clock_line(current: OpenFile, batch: SampleBatch) -> None:
    """Write a clock line to `current` if the offset or time zone of `batch` differs from the last one."""
    if batch.clock is None or not batch.sensors:
        return
    time_s = min(samples.time_s.item(0) for samples in batch.sensors.values())
    try:
        wall_time = batch.clock.at(time_s)
    except (ValueError, OverflowError, OSError):  # an outlier timestamp has no date; the next batch writes the line
        return
    offset_s = wall_time.timestamp() - time_s
    has_moved = (
        abs(offset_s - current.clock_offset_s) > _CLOCK_TOLERANCE_S or wall_time.utcoffset() != current.zone_offset
    )
    if has_moved and wall_time.year > 2000:  # an earlier one comes from a clock that was never set
        current.clock_offset_s, current.zone_offset = offset_s, wall_time.utcoffset()
        current.file.write(f"{format_clock_line(time_s, wall_time)}\n".encode())


def _format_rows(sensor: str, samples: Samples) -> bytes:
    # Nine digits hold all of a phone's float32, and `%a` all of a timestamp.
    row = sensor.encode() + (b",%a,%.9g,,\n" if AXIS_COUNTS[sensor] == 1 else b",%a,%.9g,%.9g,%.9g\n")
    return row * len(samples.time_s) % tuple(np.column_stack(samples).ravel().tolist())
