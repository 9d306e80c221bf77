"""What the ends of a file say about its phone, sensor and time span."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from runtime.diary.timelines.timeline import Source
from runtime.errors import InputError
from runtime.readers import ReadOptions
from runtime.readers.errors import NotARecordingError
from runtime.readers.exports import LOCATION_NAME, remove_sensor_words
from runtime.readers.spool import Spool
from runtime.readers.table.headings import find_mentioned_sensor
from runtime.sensors import Samples

LOCATION = "location"  # in place of a sensor, for a file that has nothing else
MAX_CLOCK_DRIFT_S = 5.0
_HEAD_SAMPLES = 64
_ZONE_STEP_S = 900  # every zone's offset is a multiple of it
_DATE_TIME = re.compile(r"\d{4}-?\d\d-?\d\d[-+\d_:.tz ]*")
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Summary(NamedTuple):
    """Times are those of the samples of `sensor`."""

    source: Source
    device: str | None  # as the file states it
    implied_device: str | None  # as its path implies it
    sensor: str  # the first that it has, which is acceleration if it has any
    shift_s: float  # from the source's clock to that of the times below
    unix_offset_s: float | None  # from the latter to Unix time; None if it is undated
    start_s: float
    end_s: float
    head_end_s: float
    head_hashes: np.ndarray  # of its samples until `head_end_s`
    start_count: int  # of samples at `start_s`, which exceeds 1 with timestamps in whole seconds

    @property
    def phone(self) -> str | None:
        return self.device or self.implied_device

    def shares_clock(self, other: "Summary") -> bool:
        """Return False if both summaries are dated, and one timestamp means different times in them."""
        if self.unix_offset_s is None or other.unix_offset_s is None:
            return True
        return abs(self.unix_offset_s - other.unix_offset_s) <= MAX_CLOCK_DRIFT_S


def summarize_source(source: Source, options: ReadOptions) -> Summary:
    """Return the summary of `source`, from an excerpt if that can be read. Raise InputError if it has no samples."""
    with suppress(InputError), source.open(options, is_excerpt=True) as spool:
        if not any(track.restarts for track in spool.tracks.values()):  # the lines in between may date the restart
            return _summarize_spool(source, spool, options)
    with source.open(options) as spool:
        return _summarize_spool(source, spool, options)


def hash_samples(samples: Samples, shift_s: float) -> np.ndarray:
    """Return a 64-bit hash of the timestamp plus `shift_s`, and the values, of each of `samples`."""
    hashes = hash_times(samples.time_s + shift_s)
    for axis in samples.values.T:
        hashes = (hashes ^ (axis + np.float32(0)).view(np.uint32)) * _HASH_MULTIPLIER  # adding 0 turns -0.0 into 0.0
    return hashes


def hash_times(time_s: np.ndarray) -> np.ndarray:
    """Return a uniformly distributed 64-bit hash of each of `time_s`, rounded to 0.1 ms."""
    bits = (time_s.round(4) + 0.0).view(np.uint64)
    hashes: np.ndarray = (bits ^ (bits >> np.uint64(32))) * _HASH_MULTIPLIER
    return hashes


def find_phone_directory(path: Path) -> Path | None:
    """Return the directory above that of the file `path`, if the latter is named for a sensor."""
    name = path.parent.name.lower()
    return path.parent.parent if find_mentioned_sensor(name) or LOCATION_NAME.search(name) else None


def _summarize_spool(source: Source, spool: Spool, options: ReadOptions) -> Summary:
    sensor = next(iter(spool.tracks), LOCATION)
    if spool.tracks:
        blocks = spool.read_blocks(spool.tracks[sensor])
    elif spool.location:
        blocks = iter([Samples(spool.location.time_s, np.empty((len(spool.location.time_s), 0), np.float32))])
    else:
        raise NotARecordingError("it has no valid sample of a supported sensor")
    first = next(blocks)
    start_s, end_s = float(first.time_s.min()), float(first.time_s.max())
    for block in blocks:
        start_s, end_s = min(start_s, float(block.time_s.min())), max(end_s, float(block.time_s.max()))
    head_count = min(_HEAD_SAMPLES, math.ceil(len(first.time_s) / 4))  # an excerpt's second half is from the end
    head = Samples(first.time_s[:head_count], first.values[:head_count])
    head_end_s, unix_offset_s, shift_s = float(head.time_s[-1]), None, 0.0
    if spool.clock:
        with suppress(OverflowError, ValueError):  # an outlier timestamp has no date
            unix_offset_s = round(spool.clock.at(head_end_s, options.zone).timestamp() - head_end_s, 3)
        # Local times count from each file's own first midnight, so only Unix time compares between files.
        if unix_offset_s and unix_offset_s % _ZONE_STEP_S == 0 and spool.clock.marks[0].moment.tzinfo is None:
            shift_s, unix_offset_s = unix_offset_s, 0.0
    devices = (spool.device, _infer_device(source, spool.is_native))
    times_s = (start_s + shift_s, end_s + shift_s, head_end_s + shift_s)
    start_count = int(np.count_nonzero(first.time_s == start_s))
    return Summary(source, *devices, sensor, shift_s, unix_offset_s, *times_s, hash_samples(head, shift_s), start_count)


def _infer_device(source: Source, is_native: bool) -> str | None:
    """Return the path of `source` without its sensor and its date, for layouts that keep one phone's files so."""
    stem = source.path.name.lower().partition(".")[0]
    undated_stem = _DATE_TIME.sub("", stem)
    if not source.files and (directory := find_phone_directory(source.path)):
        return str(directory / remove_sensor_words(source.path.parent.name.lower()) / undated_stem)
    return str(source.path.parent / undated_stem) if is_native and undated_stem != stem else None
