"""A release's windows, in which several phones may have recorded simultaneously."""

from dataclasses import dataclass

import numpy as np

from train.data.window_set import WindowSet


@dataclass(frozen=True, kw_only=True)
class ReleaseWindows(WindowSet):
    """Within a group, `start_s` is on one clock for all positions."""

    data_set: str

    def moments(self) -> np.ndarray:
        # Windows start a whole window apart, so those that round to the same second are from different phones.
        second = np.round(self.start_s - self.start_s.min()).astype(np.int64)
        return self.groups() * (second.max() + 1) + second
