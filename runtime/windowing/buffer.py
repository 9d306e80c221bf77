"""One sensor's recent samples, in fixed memory, with invalid samples dropped and counted."""

import math
from collections import Counter
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from runtime.windowing.batch import CLOSE_S, MAX_COUNT, MAX_STAMPING_S, SAME_S, SampleArray

# A timestamp this far from the one before is accepted only once the next sample follows it.
JUMP_S = 5.0
# Beyond any sensor's range in our units, and small enough that no model overflows float32.
MAX_MAGNITUDE = 1e5
_BULK_COUNT = 8


class ClockListener(Protocol):
    def on_clock_reset(self, new_time_s: float) -> None: ...

    def on_clock_stall(self, interval_s: float) -> None: ...


class SampleBuffer:
    """A ring that slides its samples to the front instead of wrapping, so that a window is one contiguous view."""

    __slots__ = (
        "_batch",
        "_checked_count",
        "_faults",
        "_is_plain",
        "_listener",
        "_outlier",
        "axis_count",
        "capacity",
        "closed_s",
        "count",
        "first_s",
        "latest_s",
        "time_s",
        "values",
        "wake_s",
    )

    def __init__(self, axis_count: int, capacity: int, faults: Counter[str], listener: ClockListener | None) -> None:
        self.axis_count = axis_count
        self.capacity = capacity
        self.time_s = np.empty(capacity)
        self.values = np.empty((axis_count, capacity))
        self._faults = faults
        self._listener = listener
        self.clear()

    def clear(self) -> None:
        """Drop all samples and reset the clock."""
        self.count = 0
        self.first_s = self.latest_s = -math.inf
        self.closed_s = -math.inf  # end of the last window cut: a sample before it came too late for that window
        self.wake_s = -math.inf  # a sample at or past this time may complete a window
        self._checked_count = 0
        self._outlier: tuple[float, np.ndarray] | None = None
        self._batch: SampleArray | None = None  # from the first shared timestamp on
        self._is_plain = True  # neither an outlier nor a batch is pending

    def add(self, time_s: float, values: Any) -> None:
        """Add one sample, or count it as a fault if `time_s` is invalid or out of order."""
        if self._is_plain and SAME_S < time_s - self.latest_s <= JUMP_S:
            self._append(time_s, values)
            return
        if not math.isfinite(time_s):
            self._faults["invalid samples"] += 1
            return
        if self._batch is not None and (self._batch.count == MAX_COUNT or self._batch.is_ended_by(time_s)):
            self.release_batch()
        if self._batch is None:
            self._resolve_outlier(time_s)
            if 0 <= time_s - self.latest_s <= SAME_S:
                self._begin_batches(time_s)
        if self._batch is None:
            self._insert_sample(time_s, values)
        else:
            self._batch.add(time_s, values)

    def extend(self, time_s: np.ndarray, values: np.ndarray) -> None:
        """Add (samples,) times and (samples, axes) values, at most half the capacity, as `add` would one by one."""
        if self._batch is None and self._append_all(time_s, values, SAME_S):
            return
        with np.errstate(invalid="ignore", over="ignore"):
            steps_s = time_s[1:] - time_s[:-1]
        breaks = np.flatnonzero(~((steps_s > CLOSE_S) & (steps_s <= JUMP_S))) + 1
        times_s = time_s.tolist()
        for first, stop in pairwise([0, *breaks.tolist(), len(times_s)]):
            if stop - first > _BULK_COUNT:  # the inside of a clean run is in no batch
                self.add(times_s[first], values[first])
                self.release_batch()
                inside = slice(first + 1, stop - 1)
                first = inside.stop if self._append_all(time_s[inside], values[inside], CLOSE_S) else inside.start
            for index in range(first, stop):
                self.add(times_s[index], values[index])

    def release_batch(self) -> None:
        """Assign times to the samples of the pending batch, if any, and append them."""
        batch = self._batch
        if batch is None or not batch.count:
            return
        if batch.is_duplicate_sample():
            self._faults["duplicate timestamps"] += 1
            batch.count = 1
        if batch.count == 1:
            self._insert_sample(batch.last_s, batch.values[0])
        else:
            if batch.count == MAX_COUNT and self._listener is not None:
                self._listener.on_clock_stall((batch.last_s - batch.first_s) / (batch.count - 1))
            since_s = batch.last_s - self.latest_s
            time_s = batch.spread_times(since_s if abs(since_s) <= JUMP_S else None)
            values = batch.values[batch.count - len(time_s) : batch.count]
            if not self._append_all(time_s, values, 0.0):
                for sample_time_s, sample in zip(time_s.tolist(), values, strict=True):
                    self._insert_sample(sample_time_s, sample)
        batch.count = 0

    def reserve(self, capacity: int) -> None:
        """Grow the buffer to `capacity` samples."""
        if capacity > self.capacity:
            time_s, values = np.empty(capacity), np.empty((self.axis_count, capacity))
            time_s[: self.count], values[:, : self.count] = self.time_s[: self.count], self.values[:, : self.count]
            self.capacity, self.time_s, self.values = capacity, time_s, values

    def drop_invalid(self) -> None:
        """Remove NaN, infinite and absurd values. Done per window, which is far cheaper than per sample."""
        first = self._checked_count
        unchecked = self.values[:, first : self.count]
        if unchecked.size and not np.abs(unchecked).max() < MAX_MAGNITUDE:
            valid = (np.abs(unchecked) < MAX_MAGNITUDE).all(axis=0)
            stop = first + int(valid.sum())
            self._faults["invalid samples"] += self.count - stop
            self.time_s[first:stop] = self.time_s[first : self.count][valid]
            self.values[:, first:stop] = unchecked[:, valid]
            self.count = stop
        self._checked_count = self.count

    def drop_before(self, time_s: float) -> None:
        """Free the samples before `time_s`, once there are enough to be worth a copy."""
        if self.count > 2048 and self.time_s[max(1024, self.count // 2)] < time_s:
            self._drop_oldest(int(self.time_s[: self.count].searchsorted(time_s)))

    def finish(self) -> None:
        """Count the invalid samples and the outlier that are pending at the end of the stream."""
        self.drop_invalid()
        if self._outlier is not None:
            self._faults["wild timestamps"] += 1
            self._outlier = None

    def _begin_batches(self, time_s: float) -> None:
        """Start batching at `time_s`, moving back the samples of its batch that no window has used."""
        self._batch, self._is_plain = SampleArray(self.axis_count), False
        first, next_s = self.count, time_s
        while first and self.count - first < MAX_COUNT - 1:
            before_s = self.time_s.item(first - 1)
            if before_s <= self.closed_s or next_s - before_s > CLOSE_S or time_s - before_s > MAX_STAMPING_S:
                break
            first, next_s = first - 1, before_s
        for index in range(first, self.count):
            self._batch.add(self.time_s.item(index), self.values[:, index])
        self.count, self._checked_count = first, min(first, self._checked_count)
        self.latest_s = self.time_s.item(first - 1) if first else -math.inf

    def _insert_sample(self, time_s: float, values: Any) -> None:
        self._resolve_outlier(time_s)
        if self.latest_s == -math.inf:
            self._append(time_s, values)
            self.first_s = time_s
        elif abs(time_s - self.latest_s) > JUMP_S:
            self._outlier, self._is_plain = (time_s, np.array(values, np.float64)), False
        elif time_s > self.latest_s:
            self._append(time_s, values)
        else:
            self._faults["duplicate timestamps" if time_s == self.latest_s else "backward timestamps"] += 1

    def _append_all(self, time_s: np.ndarray, values: np.ndarray, min_step_s: float) -> bool:
        """Append all samples and return True, if their times rise by over `min_step_s` without a jump."""
        size = len(time_s)
        if size < 2 or self._outlier is not None:
            return False
        first_s, last_s = time_s.item(0), time_s.item(-1)
        follows = min_step_s < first_s - self.latest_s <= JUMP_S or self.latest_s == -math.inf
        if not (follows and first_s >= self.closed_s and math.isfinite(last_s - first_s)):
            return False
        if np.count_nonzero(time_s[1:] > time_s[:-1] + min_step_s) < size - 1:
            return False
        if last_s - first_s > JUMP_S and np.diff(time_s).max() > JUMP_S:
            return False
        if self.count + size > self.capacity:
            self._handle_overflow()
        self.time_s[self.count : self.count + size] = time_s
        self.values[:, self.count : self.count + size] = values.T
        self.count += size
        if self.latest_s == -math.inf:
            self.first_s = first_s
        self.latest_s = last_s
        return True

    def _append(self, time_s: float, values: Any) -> None:
        if self.count == self.capacity:
            self._handle_overflow()
        count = self.count
        self.values[:, count] = values
        self.time_s[count] = self.latest_s = time_s
        self.count = count + 1
        if time_s < self.closed_s:
            self._faults["late samples"] += 1

    def _resolve_outlier(self, next_time_s: float) -> None:
        """Drop the pending outlier, or accept it as a gap or clock reset if `next_time_s` follows it."""
        if self._outlier is None:
            return
        time_s, values = self._outlier
        self._outlier, self._is_plain = None, self._batch is None
        if next_time_s < time_s or abs(next_time_s - self.latest_s) <= JUMP_S:
            self._faults["wild timestamps"] += 1
            return
        if time_s < self.latest_s:
            if self._listener is not None:
                self._listener.on_clock_reset(time_s)
            self.clear()
            self.first_s = time_s
        self._append(time_s, values)

    def _handle_overflow(self) -> None:
        self._faults["samples that overflowed the buffer"] += self.capacity // 2
        self._drop_oldest(self.capacity // 2)

    def _drop_oldest(self, dropped_count: int) -> None:
        kept_count = self.count - dropped_count
        self.time_s[:kept_count] = self.time_s[dropped_count : self.count]
        self.values[:, :kept_count] = self.values[:, dropped_count : self.count]
        self.count = kept_count
        self._checked_count = max(0, self._checked_count - dropped_count)
