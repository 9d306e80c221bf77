"""Windows on disk: one append-only file, and an index entry for each part that is complete in it.

An entry is written only after its windows are synced, so a kill loses one part at most. Indexed windows are never
overwritten, so a training run that has the file mapped is unaffected by another run that updates the cache.
"""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock, Timeout

from runtime.console import log_message
from runtime.files import write_atomically
from runtime.sensors import ACCELERATION_SENSORS
from runtime.spec import SignalSpec
from runtime.windowing.windower import Window
from train.data.releases.label_codes import DROP_REASONS, Sink
from train.data.releases.parts import Part, Release

FORMAT_VERSION = 3  # increment whenever a reader or the windower would give other windows
PartParser = Callable[[Part, SignalSpec, Sink], Counter[str]]


class CachedPart(NamedTuple):
    first_row: int
    records: np.ndarray  # one for each window, kept or dropped; the kept ones are in the file in this order
    faults: dict[str, int]

    @property
    def row_count(self) -> int:
        return int(is_kept(self.records["label_code"]).sum())


def is_kept(label_codes: np.ndarray) -> np.ndarray:
    return np.array([code not in DROP_REASONS for code in range(max(DROP_REASONS) + 1)])[label_codes]


@contextmanager
def open_cache(release: Release, signal: SignalSpec) -> Iterator["Cache"]:
    """Yield the cache of `release` for `signal`. Block while another process has it open."""
    home = os.environ.get("TCMH_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tcmh"
    directory = Path(home) / f"{release.data_set.lower()}-{_hash_repr((FORMAT_VERSION, release.root, signal))}"
    directory.mkdir(parents=True, exist_ok=True)
    lock = FileLock(directory / "lock")
    try:
        acquired = lock.acquire(blocking=False)
    except Timeout:
        log_message(f"Waiting for another process that is using {directory}.")
        acquired = lock.acquire()
    with acquired:
        yield Cache(directory, release, signal)


class Cache:
    def __init__(self, directory: Path, release: Release, signal: SignalSpec) -> None:
        self.directory, self._path, self._signal = directory, directory / "windows.f32", signal
        self._row_bytes = 4 * signal.sample_count * signal.channel_count
        self._record_type = np.dtype(
            [("label_code", "i1"), ("start_s", "<f8"), ("rate_hz", "<f4"), ("present", "?", (len(signal.sensors),))]
        )
        self._entry_paths = {part.name: directory / f"part-{_hash_file_status(part)}.npz" for part in release.parts}
        stored_paths = list(directory.glob("part-*.npz"))
        try:
            self._entries = {path: _read_entry(path) for path in stored_paths}
        except (BadZipFile, EOFError, ValueError):
            self._entries = {}
        self._row_count = max((entry.first_row + entry.row_count for entry in self._entries.values()), default=0)
        current_count = sum(entry.row_count for entry in filter(None, map(self.get, release.parts)))
        size = self._path.stat().st_size if self._path.exists() else 0
        if size < self._row_count * self._row_bytes or 2 * current_count < self._row_count or not self._entries:
            # Corrupt, or mostly stale. Unlinking, unlike truncating, leaves other processes' maps intact.
            for path in (*stored_paths, self._path):
                path.unlink(missing_ok=True)
            self._entries, self._row_count = {}, 0

    def get(self, part: Part) -> CachedPart | None:
        """Return the entry of `part`, or None if it is absent or its files have changed."""
        return self._entries.get(self._entry_paths[part.name])

    def add(self, part: Part, parse: PartParser) -> CachedPart:
        """Append the windows that `parse` gives for `part`, and return its new entry."""
        chunks = [np.empty(0, self._record_type)]
        with self._path.open("ab", buffering=2**20) as file:
            file.truncate(self._row_count * self._row_bytes)  # discards the rows of an interrupted run
            faults = parse(part, self._signal, lambda *batch: chunks.append(self._write_windows(file, *batch)))
            file.flush()
            os.fsync(file.fileno())
        entry = CachedPart(self._row_count, np.concatenate(chunks), dict(faults))
        with write_atomically(self._entry_paths[part.name]) as partial:
            np.savez(partial, first_row=entry.first_row, records=entry.records, faults=json.dumps(faults))
        self._entries[self._entry_paths[part.name]] = entry
        self._row_count += entry.row_count
        return entry

    def map_windows(self) -> np.ndarray:
        """Return all stored windows as a read-only memory map."""
        shape = (self._row_count, self._signal.sample_count, self._signal.channel_count)
        return np.memmap(self._path, np.float32, "r", shape=shape)

    def _write_windows(
        self, file: BinaryIO, windows: Sequence[Window], label_codes: np.ndarray, start_s: np.ndarray
    ) -> np.ndarray:
        """Write the kept `windows` to `file`, and return a record for every window."""
        records = []
        for window, keep, code, time_s in zip(windows, is_kept(label_codes), label_codes, start_s, strict=True):
            if keep:
                file.write(window.values.data)
            rate_hz = max(window.rates_hz.get(sensor, 0.0) for sensor in ACCELERATION_SENSORS)
            records.append((code, time_s, rate_hz, window.present))
        return np.array(records, self._record_type)


def _read_entry(path: Path) -> CachedPart:
    with path.open("rb") as file, np.load(file) as arrays:
        return CachedPart(int(arrays["first_row"]), arrays["records"], json.loads(str(arrays["faults"])))


def _hash_file_status(part: Part) -> str:
    """Return a hash that changes with the size or modification time of any file of `part`."""
    statuses = {key: path.stat() for key, path in part.files.items()}
    return _hash_repr((part.name, [(key, status.st_size, status.st_mtime_ns) for key, status in statuses.items()]))


def _hash_repr(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
