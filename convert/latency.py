"""Time model files against each other."""

import math
import sys
import time
from collections.abc import Sequence

import numpy as np

from runtime.model import Predict

_ROUND_COUNT = 7
_MAX_BURST_CALL_COUNT, _MAX_BURST_S = 50, 0.03
# The interpreters run on the calling thread, so its CPU time excludes other processes. Windows counts it too coarsely.
_clock = time.perf_counter if sys.platform == "win32" else time.thread_time


def measure_latencies_ms(predictors: Sequence[Predict], window: np.ndarray, present: np.ndarray) -> list[float]:
    """Return the time of one call of each of `predictors`: the lowest mean over several interleaved bursts."""
    latencies_ms = [math.inf] * len(predictors)
    for _ in range(_ROUND_COUNT):
        for index, predict in enumerate(predictors):
            predict(window, present)  # warms the caches
            start_s, call_count = _clock(), 0
            while not call_count or (call_count < _MAX_BURST_CALL_COUNT and _clock() - start_s < _MAX_BURST_S):
                predict(window, present)
                call_count += 1
            latencies_ms[index] = min(latencies_ms[index], 1000 * (_clock() - start_s) / call_count)
    return latencies_ms
