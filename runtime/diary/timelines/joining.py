"""A timeline's files read as one recording, in which time that several files cover counts once."""

import math
from bisect import bisect_right
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from runtime.clock import ClockMark, WallClock
from runtime.diary.decoder import MAX_GAP_S
from runtime.diary.timelines.timeline import Part, Source, Timeline
from runtime.diary.workers import LazyRunner
from runtime.errors import InputError
from runtime.location import Fixes
from runtime.readers import ReadOptions
from runtime.readers.location import merge_fixes
from runtime.readers.spool import PIECE_SAMPLES, Spool, get_temporary_directory
from runtime.readers.streams import UNFINISHED_GZIP
from runtime.readers.table.parser import TRUNCATED
from runtime.sensors import SENSORS, Samples

OVERLAPPING = "samples that another file covers"
_ROUNDING_S = 1e-6  # of a shifted timestamp
_MAX_COVERED_STEP_S = 0.25  # a longer step between samples is a gap, which another file may fill


@contextmanager
def open_timeline(
    timeline: Timeline, options: ReadOptions, errors: dict[str, InputError], run_tasks: LazyRunner | None = None
) -> Iterator[Spool]:
    """Yield the recording of `timeline`, with its samples, wall clock and location all on the timeline's clock.

    A file that cannot be read is a gap, and is added to `errors` by name. If that leaves no sample, the error of the
    first file is raised instead. With `run_tasks`, several files are parsed at once.
    """
    first = timeline.parts[0]
    if len(timeline.parts) == 1 and not first.shift_s:
        with first.source.open(options) as spool:
            _add_location(spool, timeline, options, errors)
            yield spool
        return
    with closing(Spool()) as spool:
        sources = [part.source for part in timeline.parts]
        with closing(
            _read_on_pool(sources, options, run_tasks) if run_tasks else _read_serially(sources, options)
        ) as outcomes:
            _join_parts(spool, zip(timeline.parts, outcomes, strict=True), errors)
        if not spool.tracks and first.source.name in errors:
            raise errors.pop(first.source.name)
        _add_location(spool, timeline, options, errors)
        yield spool


def join_clocks(clocks: Sequence[tuple[float, WallClock]]) -> WallClock | None:
    """Return one clock that follows each of `clocks` from the start time that it is paired with."""
    if len(clocks) < 2:
        return clocks[0][1] if clocks else None
    marks: list[ClockMark] = []
    for start_s, clock in clocks:
        with suppress(OverflowError):  # an outlier timestamp has no date
            first = ClockMark(start_s, clock.as_logged(start_s))
            del marks[bisect_right(marks, start_s, key=lambda mark: mark.time_s) :]
            marks += [first, *(mark for mark in clock.marks if mark.time_s > start_s)]
    return WallClock(tuple(marks), all(clock.has_zone for _, clock in clocks)) if marks else None


def _read_serially(sources: list[Source], options: ReadOptions) -> Generator[Spool | InputError, None, None]:
    """Yield the spool or the error of each of `sources`. A spool is open until the next is requested."""
    for source in sources:
        try:
            with source.open(options) as spool:
                yield spool
        except InputError as error:
            yield error


def _read_on_pool(
    sources: list[Source], options: ReadOptions, run_tasks: LazyRunner
) -> Generator[Spool | InputError, None, None]:
    """Yield what `_read_serially` does. The workers pass the samples in files, which keeps memory flat."""
    with TemporaryDirectory(dir=get_temporary_directory(), ignore_cleanup_errors=True) as directory:
        paths = [Path(directory, str(index)) for index in range(len(sources))]
        tasks = (partial(_save_source, source, options, path) for source, path in zip(sources, paths, strict=True))
        for path, outcome in zip(paths, run_tasks(tasks), strict=True):
            if isinstance(outcome, InputError):
                yield outcome
                continue
            outcome.attach_samples(path)
            with closing(outcome):
                yield outcome
            path.unlink()


def _save_source(source: Source, options: ReadOptions, path: Path) -> Spool:
    with source.open(options) as spool:
        return spool.save_copy(path)


def _join_parts(joined: Spool, parts: Iterable[tuple[Part, Spool | InputError]], errors: dict[str, InputError]) -> None:
    """Fill `joined` from the spools of `parts`, and add their errors to `errors`."""
    mergers = {sensor: _TrackMerger(joined, sensor) for sensor in SENSORS}
    clocks, locations = [], []
    for part, spool in parts:
        if isinstance(spool, InputError):
            errors[part.source.name] = spool
            continue
        for sensor in spool.tracks:
            mergers[sensor].add_track(spool, part.shift_s)
        joined.faults.update(spool.faults)
        joined.notes += [note for note in spool.notes if note not in joined.notes]
        if spool.faults[TRUNCATED] or spool.faults[UNFINISHED_GZIP]:
            joined.notes.append(f"{part.source.name} is truncated; its complete rows are used")
        joined.device, joined.unit_hint = joined.device or spool.device, joined.unit_hint or spool.unit_hint
        if spool.clock:
            marks = tuple(mark._replace(time_s=mark.time_s + part.shift_s) for mark in spool.clock.marks)
            clocks.append((part.start_s, WallClock(marks, spool.clock.has_zone)))
        if spool.location:
            locations.append(spool.location._replace(time_s=spool.location.time_s + part.shift_s))
    joined.tracks = {sensor: joined.tracks[sensor] for sensor in SENSORS if sensor in joined.tracks}
    joined.clock, joined.location = join_clocks(clocks), merge_fixes(locations)


def _add_location(spool: Spool, timeline: Timeline, options: ReadOptions, errors: dict[str, InputError]) -> None:
    """Add to `spool` the fixes that the location files of `timeline` have for its time span."""
    sources = dict.fromkeys(source for part in timeline.parts for source in part.location_sources)
    if not sources or spool.clock is None:
        return
    start_s, end_s = timeline.start_s - MAX_GAP_S / 2, timeline.end_s + MAX_GAP_S / 2
    locations = [spool.location]
    for source in sources:
        try:
            fixes = _read_unix_fixes(source, options, source.path.stat().st_mtime_ns)
        except (InputError, OSError) as error:
            errors[source.name] = InputError(str(error))
            continue
        if fixes:
            time_s = spool.clock.to_time_s(fixes.time_s, options.zone)
            is_inside = (start_s <= time_s) & (time_s <= end_s)
            locations.append(Fixes(*(column[is_inside] for column in fixes._replace(time_s=time_s))))
    spool.location = merge_fixes(locations)


@lru_cache(maxsize=1)  # consecutive sections often share one long track
def _read_unix_fixes(source: Source, options: ReadOptions, modified_ns: int) -> Fixes | None:
    """Return the fixes of `source` in Unix time, or None if it has no dated ones. `modified_ns` is a cache key."""
    with source.open(options) as spool:
        fixes, clock = spool.location, spool.clock
    if not (fixes and clock):
        return None
    unix_offset_s = clock.at(fixes.time_s[0], options.zone).timestamp() - fixes.time_s[0]
    return fixes._replace(time_s=fixes.time_s + round(unix_offset_s, 3))


class _TrackMerger:
    """Adds one sensor's samples to a spool, file by file, except where an earlier file has samples."""

    def __init__(self, spool: Spool, sensor: str) -> None:
        self._spool, self._sensor = spool, sensor
        self._starts_s: list[float] = []  # of the track's extents
        self._covered_until_s = -math.inf

    def add_track(self, source: Spool, shift_s: float) -> None:
        """Add the sensor's samples in `source`, with `shift_s` added to their times."""
        track, end_s = source.tracks[self._sensor], -math.inf
        for time_s, values in source.read_blocks(track):
            samples = Samples(time_s + shift_s, values)
            # After a clock restart, equal timestamps are different times.
            if track.restarts or samples.time_s[:3].min() > self._covered_until_s + _ROUNDING_S:
                self._append(samples)
            else:
                self._merge(samples)
            end_s = float(samples.time_s[-1])
        self._covered_until_s = max(self._covered_until_s, end_s)

    def _append(self, samples: Samples) -> None:
        for first in range(0, len(samples.time_s), PIECE_SAMPLES):
            time_s, values = (array[first : first + PIECE_SAMPLES] for array in samples)
            self._spool.add(self._sensor, time_s, values)
            self._starts_s.append(float(np.median(time_s[:3])))  # the median ignores an outlier

    def _merge(self, new: Samples) -> None:
        """Rewrite the extents around `new` with those of its samples that they do not cover."""
        track = self._spool.tracks[self._sensor]
        first = max(bisect_right(self._starts_s, float(np.median(new.time_s[:3]))) - 2, 0)
        stop = max(bisect_right(self._starts_s, float(np.median(new.time_s[-3:]))), first) + 1
        old = Samples(*map(np.concatenate, zip(*self._spool.read_blocks(track, slice(first, stop)), strict=True)))
        is_kept = ~self._mark_covered(new, old)
        self._spool.faults[OVERLAPPING] += len(is_kept) - int(is_kept.sum())
        if not is_kept.any():
            return
        time_s, values = (np.concatenate([ours, theirs[is_kept]]) for ours, theirs in zip(old, new, strict=True))
        order = time_s.argsort(kind="stable")
        later_extents, later_starts_s = track.extents[stop:], self._starts_s[stop:]
        del track.extents[first:], self._starts_s[first:]
        track.last_times_s = np.empty(0)
        self._append(Samples(time_s[order], values[order]))
        track.extents += later_extents
        self._starts_s += later_starts_s

    def _mark_covered(self, new: Samples, old: Samples) -> np.ndarray:
        """Return a mask of the `new` samples that lie at, or closely between, the `old` samples of earlier files."""
        old_s = np.concatenate([[-np.inf], np.sort(old.time_s[old.time_s <= self._covered_until_s]), [np.inf]])
        index = old_s.searchsorted(new.time_s - _ROUNDING_S)
        is_covered: np.ndarray = old_s[index] - old_s[index - 1] <= _MAX_COVERED_STEP_S
        is_covered |= old_s[index] <= new.time_s + _ROUNDING_S
        # A file may end among samples that share a timestamp.
        if not (np.diff(old.time_s).all() and np.diff(new.time_s).all()):
            is_last, last_values = new.time_s == self._covered_until_s, old.values[old.time_s == self._covered_until_s]
            is_covered[is_last] = (new.values[is_last, None] == last_values).all(axis=2).any(axis=1)
        return is_covered
