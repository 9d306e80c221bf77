"""Each window's label code: 1 to 8 are SHL's codes for the paper's modes, and the others are drop reasons."""

from collections.abc import Callable, Sequence

import numpy as np

from runtime.windowing.buffer import MAX_MAGNITUDE
from runtime.windowing.windower import Window

NULL, MIXED, NAN = 0, 9, 10
DROP_REASONS = {NULL: "null", MIXED: "mixed-label", NAN: "NaN"}
_TOLERANCE_S = 1e-4

# Receives windows, their label codes, and their start times on the release's clock.
Sink = Callable[[Sequence[Window], np.ndarray, np.ndarray], None]


def interpolate_invalid(values: np.ndarray) -> np.ndarray:
    """Interpolate the invalid entries of (samples, channels) `values` in place, and return a mask of their rows.

    The windower would skip those rows and shift its windows, which could then not be matched across positions.
    """
    is_invalid = np.zeros(len(values), bool)
    for channel in values.T:
        if not (channel.min() > -MAX_MAGNITUDE and channel.max() < MAX_MAGNITUDE):
            is_bad = ~(np.abs(channel) < MAX_MAGNITUDE)
            good = np.flatnonzero(~is_bad)
            channel[is_bad] = np.interp(np.flatnonzero(is_bad), good, channel[good]) if len(good) else 0
            is_invalid |= is_bad
    return is_invalid


def compute_label_codes(
    start_s: np.ndarray, window_s: float, time_s: np.ndarray, label: np.ndarray, is_invalid: np.ndarray
) -> np.ndarray:
    """Return the label code of each window at `start_s`, from the per-sample `time_s`, `label` and `is_invalid`."""
    first, stop = time_s.searchsorted([start_s - _TOLERANCE_S, start_s + window_s - _TOLERANCE_S])
    changes, invalid = np.flatnonzero(np.diff(label)) + 1, np.flatnonzero(is_invalid)
    is_mixed = changes.searchsorted(stop) > changes.searchsorted(first, "right")
    has_nan = invalid.searchsorted(stop) > invalid.searchsorted(first)
    return np.select([is_mixed, label[first] == NULL, has_nan], [MIXED, NULL, NAN], label[first]).astype(np.int8)


def get_start_times(windows: Sequence[Window]) -> np.ndarray:
    return np.array([window.start_s for window in windows])
