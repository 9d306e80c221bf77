"""Recordings to windows, through the runtime's own readers and windower."""

import hashlib
import tempfile
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np

from runtime.console import log_message
from runtime.diary.timelines import open_timeline
from runtime.diary.timelines.planning import format_skipped
from runtime.diary.timelines.timeline import format_names
from runtime.errors import InputError
from runtime.readers import ReadOptions
from runtime.readers.spool import Spool
from runtime.sensors import ACCELERATION_SENSORS, ChunkedRecording, Recording
from runtime.spec import SignalSpec
from runtime.windowing.errors import TooGappyError, TooSlowError, explain_no_windows
from runtime.windowing.windower import Window, Windower
from train.data.entry import Entry, Leg
from train.data.modes import sort_labels
from train.data.window_set import Origin, WindowSet
from train.progress import track_progress

Degrade = Callable[[Recording], Recording]
_MAX_OVERHANG_S = 0.5  # of a window past its leg, since spreadsheets round times to whole seconds


def cut_recordings(
    entries: Sequence[Entry], signal: SignalSpec, reading: ReadOptions, degrade: Degrade | None = None
) -> WindowSet:
    """Return the windows of all usable `entries`. `degrade` changes each recording's sensors or rates first."""
    labels = sort_labels(leg.label for entry in entries for leg in entry.legs)
    # Windows go to a temporary file, so that memory does not bound the data.
    with tempfile.TemporaryFile() as store_file:
        cutter = _WindowCutter(signal, labels, store_file, reading, degrade)
        for entry in track_progress(entries, "Reading recordings"):
            cutter.add_entry(entry)
        cutter.log_warnings()
        if not (count := len(cutter.rows)):
            raise InputError("no recording gave a window; {}: {}".format(*next(iter(cutter.errors.items()))))
        store_file.flush()
        store = np.memmap(store_file, np.float32, "r", shape=(count, signal.sample_count, signal.channel_count))
    present, label, origin, start_s, rate_hz = map(np.array, zip(*cutter.rows, strict=True))
    origins, skipped = tuple(cutter.origins.values()), tuple((name, str(e)) for name, e in cutter.errors.items())
    columns = (np.arange(count), present, label, origin, start_s, rate_hz)
    return WindowSet(signal.sensors, labels, origins, store, *columns, skipped=skipped)


@contextmanager
def open_entry(entry: Entry, reading: ReadOptions, degrade: Degrade | None) -> Iterator[ChunkedRecording]:
    """Yield the recording of `entry` as `cut_recordings` reads it."""
    with open_timeline(entry.timeline, reading, {}) as spool:
        yield degrade(spool.read_recording()) if degrade else spool


class _WindowCutter:
    """Appends the labelled windows of one entry after another to `store_file`."""

    def __init__(
        self,
        signal: SignalSpec,
        labels: tuple[str, ...],
        store_file: IO[bytes],
        reading: ReadOptions,
        degrade: Degrade | None,
    ) -> None:
        self._signal, self._labels, self._store_file = signal, labels, store_file
        self._reading, self._degrade = reading, degrade
        self.origins: dict[str, Origin] = {}  # by fingerprint
        self.rows: list[tuple] = []  # for each window, the columns of a WindowSet from `present` on
        self.errors: dict[str, InputError] = {}  # by the name of a skipped recording
        self._faults: Counter[str] = Counter()
        self._names_by_note: dict[str, list[str]] = {}

    def add_entry(self, entry: Entry) -> None:
        """Store the windows of `entry`, or else add it to `errors`."""
        first_count, signal = len(self.rows), self._signal
        try:
            with open_timeline(entry.timeline, self._reading, self.errors) as spool:
                self._add_windows(entry, spool)
        except InputError as error:  # validation may fail after some windows
            self.errors[entry.name] = error
            del self.rows[first_count:]
            self._store_file.seek(first_count * signal.sample_count * signal.channel_count * np.float32().itemsize)

    def log_warnings(self) -> None:
        """Log the skipped recordings, the readers' notes and the fault counts."""
        # A logging app's settings affect many recordings alike, so those of one cause share a line.
        common_causes: dict[type, str] = {
            TooSlowError: f"too slow for this model (acceleration under {self._signal.min_rate_hz:g} Hz)",
            TooGappyError: f"the acceleration has a gap in every {self._signal.window_s:g} s",
        }
        for line in format_skipped({name: common_causes.get(type(e), str(e)) for name, e in self.errors.items()}):
            log_message(line)
        for note, names in self._names_by_note.items():
            log_message(f"In {format_names(names)}: {note}")
        if counts := [f"{count:,} {kind}" for kind, count in self._faults.most_common()]:
            log_message(f"In the recordings used: {', '.join(counts)}.")

    def _add_windows(self, entry: Entry, spool: Spool) -> None:
        signal, first_count = self._signal, len(self.rows)
        fingerprint = _compute_fingerprint(spool)
        if fingerprint in self.origins:  # a copy could land on the other side of a split
            raise InputError(f"it repeats {self.origins[fingerprint].name}")
        recording: ChunkedRecording = self._degrade(spool.read_recording()) if self._degrade else spool
        starts_s: list[float] = []

        def store_window(window: Window) -> None:
            if entry.is_timed and starts_s and window.start_s <= starts_s[-1]:
                raise InputError("its clock restarts, so start_s and end_s cannot tell which part they mean")
            starts_s.append(window.start_s)
            if leg := _find_enclosing_leg(entry.legs, window.start_s, window.start_s + signal.window_s):
                self._store_file.write(window.values.data)
                rate_hz = max(window.rates_hz.get(sensor, 0.0) for sensor in ACCELERATION_SENSORS)
                label = self._labels.index(leg.label)
                self.rows.append((window.present > 0, label, len(self.origins), window.start_s, rate_hz))

        windower = Windower(signal, store_window, signal.window_s)
        windower.push_recording(recording)
        if not starts_s:
            raise explain_no_windows(recording, signal)
        if len(self.rows) == first_count:
            raise InputError(f"none of its legs holds a whole window of {signal.window_s:g} s")
        timed, device = entry if entry.is_timed else None, entry.device or spool.device or ""
        self.origins[fingerprint] = Origin(
            entry.name, entry.group, entry.fold, fingerprint, entry.carried, timed, device
        )
        self._faults += windower.faults
        for note in dict.fromkeys(windower.notes):
            self._names_by_note.setdefault(note, []).append(entry.name)


def _find_enclosing_leg(legs: Sequence[Leg], start_s: float, end_s: float) -> Leg | None:
    """Return the one of `legs` that holds the window from `start_s` to `end_s`, if any."""
    index = bisect_right(legs, start_s + _MAX_OVERHANG_S, key=lambda leg: leg.start_s) - 1
    return legs[index] if index >= 0 and end_s <= legs[index].end_s + _MAX_OVERHANG_S else None


def _compute_fingerprint(spool: Spool) -> str:
    """Return a digest of the acceleration values in `spool`. Checkpoints store it."""
    digest = hashlib.sha256()
    for sensor in filter(spool.tracks.__contains__, ACCELERATION_SENSORS):
        for block in spool.read_blocks(spool.tracks[sensor]):
            digest.update(block.values.data)
    return digest.hexdigest()[:16]
