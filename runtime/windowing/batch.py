"""Samples with one timestamp, because they were stamped on arrival or in whole seconds."""

import math
from typing import Any

import numpy as np

MAX_RATE_HZ = 2500
SAME_S = 1 / MAX_RATE_HZ  # a step this short shows that a sensor is stamped in batches
CLOSE_S = 0.0015  # a clock in milliseconds ticks on while a batch is being stamped
MAX_STAMPING_S = 0.25
MAX_COUNT = MAX_RATE_HZ  # a whole second
_MAX_INTERVAL_RATIO = 1.75  # below 2, which is what one lost batch gives
_MAX_DELAY_S = 0.25


class SampleArray:
    """The samples at the newest timestamp, buffered until a later one shows that they are complete."""

    def __init__(self, axis_count: int) -> None:
        self.count = 0
        self.values = np.empty((MAX_COUNT, axis_count))
        self.first_s = self.last_s = math.nan
        self._typical_interval_s = 0.0

    def is_ended_by(self, time_s: float) -> bool:
        """Return whether a sample at `time_s` belongs to a later batch."""
        return not (0 <= time_s - self.last_s <= CLOSE_S and time_s - self.first_s <= MAX_STAMPING_S)

    def add(self, time_s: float, values: Any) -> None:
        self.values[self.count] = values
        if not self.count:
            self.first_s = time_s
        self.last_s = time_s
        self.count += 1

    def is_duplicate_sample(self) -> bool:
        return self.count == 2 and self.first_s == self.last_s and bool((self.values[0] == self.values[1]).all())

    def spread_times(self, since_s: float | None) -> np.ndarray:
        """Return evenly spaced times that end at the timestamp, `since_s` after the previous sample (None if none).

        If samples were lost, the typical interval is kept and the rest is a gap. Without any interval, only the last
        sample gets a time.
        """
        interval_s = typical_s = self._typical_interval_s
        if since_s is not None:
            own_s = since_s / self.count
            if not typical_s or own_s <= max(_MAX_INTERVAL_RATIO * typical_s, typical_s + _MAX_DELAY_S / self.count):
                interval_s = own_s
            if own_s > 0:
                self._typical_interval_s = (
                    typical_s + (min(own_s, 3 * typical_s) - typical_s) / 4 if typical_s else own_s
                )
        elif not typical_s:
            return np.array([self.last_s])
        return self.last_s - max(interval_s, 0.0) * np.arange(self.count - 1, -1, -1)
