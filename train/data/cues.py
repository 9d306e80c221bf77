"""The cues of labelled windows, as the runtime measures them."""

from collections.abc import Iterator

import numpy as np

from runtime.cues import Cues, CueTracker
from runtime.spec import SignalSpec
from train.data.window_set import WindowSet

_BATCH_SIZE = 512


def iterate_cues(
    windows: WindowSet, signal: SignalSpec, start_s: np.ndarray, is_on_foot: np.ndarray | None = None
) -> Iterator[Cues]:
    """Yield the cues of `windows`, taken as one stream in which they start at `start_s`."""
    tracker = CueTracker(signal)
    for first in range(0, len(windows), _BATCH_SIZE):
        batch = windows.batch(slice(first, first + _BATCH_SIZE), signal.sensors)
        for index, window in enumerate(zip(*batch, strict=True), first):
            yield tracker.update(start_s.item(index), *window, is_on_foot is not None and is_on_foot.item(index))
