"""The store for samples as they are read. Beyond `MEMORY_BYTES`, it is a temporary file."""

import copy
import os
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np

from runtime.clock import WallClock
from runtime.errors import InputError
from runtime.location import Fixes
from runtime.sensors import Recording, Samples
from runtime.windowing.buffer import JUMP_S

MEMORY_BYTES = 16 * 2**20
PIECE_SAMPLES = 2**15
_DISK_DIRECTORY = "/var/tmp"  # /tmp may be memory, as it is on a Raspberry Pi


def get_temporary_directory() -> str | None:
    """Return the directory for samples, or None for the system's default."""
    return _DISK_DIRECTORY if "TMPDIR" not in os.environ and os.access(_DISK_DIRECTORY, os.W_OK) else None


@dataclass
class Track:
    """Where one sensor's samples lie in the spool, and how to read them back."""

    axis_count: int
    extents: list[tuple[int, int]] = field(default_factory=list)  # (first byte, sample count)
    last_times_s: np.ndarray = field(default_factory=lambda: np.empty(0))
    steps_back: bool = False
    restarts: bool = False  # its clock jumps back and stays there
    has_signal: bool = False  # some value is not zero
    skips_zeros: bool = False
    factor: float = 1.0


class Spool:
    """A recording that need not fit in memory; see `runtime.sensors.ChunkedRecording`. Close it after use."""

    def __init__(self) -> None:
        self.tracks: dict[str, Track] = {}
        self.faults: Counter[str] = Counter()
        self.clock: WallClock | None = None
        self.device: str | None = None
        self.notes: list[str] = []
        self.unit_hint = ""
        self.location: Fixes | None = None
        self.is_native = False  # it was read from the project's own CSV format
        self._file: Any = SpooledTemporaryFile(MEMORY_BYTES, dir=get_temporary_directory())  # noqa: SIM115

    def close(self) -> None:
        self._file.close()

    def save_copy(self, path: Path) -> "Spool":
        """Write the samples to `path`, and return a copy without them that can be pickled. See `attach_samples`."""
        with path.open("wb") as file:
            self._file.seek(0)
            shutil.copyfileobj(self._file, file)
        detached = copy.copy(self)
        detached._file = None
        return detached

    def attach_samples(self, path: Path) -> None:
        """Read the samples from `path`, which `save_copy` wrote."""
        self._file = path.open("rb")

    def add(self, name: str, time_s: np.ndarray, values: np.ndarray) -> None:
        """Append `values` of shape (samples, axes) to the track `name`. Drop and count rows with NaN or infinity."""
        with np.errstate(over="ignore"):
            time_s, values = np.ascontiguousarray(time_s, np.float64), np.ascontiguousarray(values, np.float32)
        if not (np.isfinite(values).all() and np.isfinite(time_s).all()):
            valid = np.isfinite(values).all(axis=1) & np.isfinite(time_s)
            self.faults["invalid samples"] += len(valid) - int(valid.sum())
            time_s, values = time_s[valid], values[valid]
        if not len(time_s):
            return
        track = self.tracks.setdefault(name, Track(values.shape[1]))
        track.has_signal = track.has_signal or bool(values.any())
        times_s = np.concatenate([track.last_times_s, time_s])
        if (times_s[1:] < times_s[:-1]).any():
            # The median of three neighbours ignores one outlier timestamp but follows a real jump.
            median_s = np.sort([times_s[:-2], times_s[1:-1], times_s[2:]], axis=0)[1]
            track.steps_back = True
            track.restarts |= bool((median_s[1:] < median_s[:-1] - JUMP_S).any())
        track.last_times_s = times_s[-3:].copy()
        try:
            track.extents.append((self._file.seek(0, os.SEEK_END), len(time_s)))
            self._file.write(time_s.data)
            self._file.write(values.data)
            self._file.flush()
        except OSError as error:
            raise InputError(f"no room for a temporary file ({error.strerror}): set TMPDIR to another disk") from error

    def read_blocks(self, track: Track, extents: slice = slice(None)) -> Iterator[Samples]:
        """Yield the samples of each of the `extents` of `track`."""
        for first_byte, count in track.extents[extents]:
            time_s, values = np.empty(count), np.empty((count, track.axis_count), np.float32)
            self._file.seek(first_byte)
            self._file.readinto(time_s.data)
            self._file.readinto(values.data)
            if track.factor != 1:
                with np.errstate(over="ignore"):
                    values *= track.factor
            if track.skips_zeros and not values[:, 0].all():
                time_s, values = time_s[values.any(axis=1)], values[values.any(axis=1)]
            if len(time_s):
                yield Samples(time_s, values)

    def read_track(self, track: Track) -> Samples:
        """Return all samples of `track` in memory."""
        count, filled = sum(count for _, count in track.extents), 0
        time_s, values = np.empty(count), np.empty((count, track.axis_count), np.float32)
        for block in self.read_blocks(track):
            stop = filled + len(block.time_s)
            time_s[filled:stop], values[filled:stop], filled = *block, stop
        return Samples(time_s[:filled], values[:filled])

    def read_recording(self) -> Recording:
        """Return a copy of the recording in memory."""
        sensors = {sensor: self.read_track(track) for sensor, track in self.tracks.items()}
        return Recording(sensors, self.faults, self.clock, self.device, self.notes, self.unit_hint, self.location)

    def pieces(self, names: tuple[str, ...] | None = None) -> Iterator[dict[str, Samples]]:
        """Yield consecutive chunks of the tracks `names`, by default all. If a clock restarts, there is one chunk."""
        tracks = {name: self.tracks[name] for name in names or self.tracks}
        if any(track.restarts for track in tracks.values()):
            yield {name: self.read_track(track) for name, track in tracks.items()}
            return
        unread = {name: self.read_blocks(track) for name, track in tracks.items()}
        pending: dict[str, Samples] = {}
        while unread:
            for name in list(unread):
                blocks = [pending[name]] if name in pending else []
                while name in unread and sum(len(block.time_s) for block in blocks) < PIECE_SAMPLES:
                    if block := next(unread[name], None):
                        blocks.append(block)
                    else:
                        del unread[name]
                if blocks:
                    pending[name] = Samples(*map(np.concatenate, zip(*blocks, strict=True)))
            until_s = min((np.sort(pending[name].time_s[-3:])[1] for name in unread), default=np.inf)
            piece = {}
            for name, (time_s, values) in pending.items():
                if count := np.count_nonzero(time_s <= until_s):  # not a binary search, which an outlier would mislead
                    piece[name] = Samples(time_s[:count], values[:count])
                    pending[name] = Samples(time_s[count:], values[count:])
            yield piece
