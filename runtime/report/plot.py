"""A trip reduced to a fixed number of columns, so that ten hours take no more room than a minute.

Runs of segments stand side by side. Long gaps take no width, so a clock jump of days squeezes nothing.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from runtime.diary.decoder import Segment
from runtime.recognizer import Prediction
from runtime.sensors import ACCELERATION_SENSORS, ChunkedRecording
from runtime.spec import UNKNOWN
from runtime.windowing.buffer import JUMP_S, MAX_MAGNITUDE
from runtime.windowing.interleave import WatermarkedSamples, split_at_clock_resets

COLUMN_COUNT = 800


class Columns:
    def __init__(self, predictions: Sequence[Prediction], segments: Sequence[Segment]) -> None:
        known = [segment for segment in segments if segment.mode != UNKNOWN]
        breaks = [index for index in range(1, len(known)) if known[index].start_s != known[index - 1].end_s]
        runs = [(known[first].start_s, known[stop - 1].end_s) for first, stop in pairwise([0, *breaks, len(known)])]
        self._starts_s, self._ends_s = np.array(runs).T
        self._offsets_s = np.cumsum([0, *(self._ends_s - self._starts_s)])
        self.column_s = self._offsets_s[-1] / COLUMN_COUNT
        self.breaks = sorted({round(offset_s / self.column_s) for offset_s in self._offsets_s[1:-1]})

        centers_s = (np.arange(COLUMN_COUNT) + 0.5) * self.column_s
        known_ends_s = np.cumsum([segment.duration_s for segment in known])
        self.modes = [known[index].mode for index in known_ends_s.searchsorted(centers_s)]
        ends_s, run = [], 0
        for prediction in predictions:
            ends_s.append(self._offsets_s[run] + prediction.end_s - self._starts_s[run])
            run += prediction.end_s == self._ends_s[run]
        self.prediction_indices = np.searchsorted(ends_s, centers_s)

    def get_time_s(self, column: float) -> float:
        """Return the recording's time at the left edge of `column`."""
        position_s = column * self.column_s
        run = int(self._offsets_s[1:-1].searchsorted(position_s, "right"))
        return self._starts_s[run] + position_s - self._offsets_s[run]

    def compute_envelopes(self, recording: ChunkedRecording) -> dict[str, np.ndarray]:
        """Return each sensor's lowest and highest magnitude in each column, as (2, columns); NaN if it has none."""
        envelopes: dict[str, np.ndarray] = {}
        # After a reset the same times recur, so runs are grouped by the clock that they are on.
        clocks = np.split(np.arange(len(self._starts_s)), np.flatnonzero(self._starts_s[1:] < self._ends_s[:-1]) + 1)
        latest_s = -np.inf
        for segment in (segment for piece in recording.pieces() for segment in split_at_clock_resets(piece)):
            if watermarks_s := [segment[sensor][1] for sensor in ACCELERATION_SENSORS if sensor in segment]:
                is_reset = min(watermark_s[0] for watermark_s in watermarks_s) < latest_s - JUMP_S
                if is_reset and clocks and latest_s > self._ends_s[clocks[0][-1]] - JUMP_S:
                    del clocks[0]
                latest_s = max(watermark_s[-1] for watermark_s in watermarks_s)
            for sensor, samples in segment.items() if clocks else ():
                envelope = envelopes.setdefault(sensor, np.full((2, COLUMN_COUNT), np.nan))
                runs, watermark_s = clocks[0], samples[1]
                for run in runs[(self._starts_s[runs] <= watermark_s[-1]) & (self._ends_s[runs] > watermark_s[0])]:
                    self._extend_envelope(envelope, run, samples)
        return envelopes

    def _extend_envelope(self, envelope: np.ndarray, run: int, samples: WatermarkedSamples) -> None:
        start_s, end_s, offset_s = self._starts_s[run], self._ends_s[run], self._offsets_s[run]
        columns = np.arange(int(offset_s / self.column_s), COLUMN_COUNT)
        edges_s = start_s - offset_s + columns * self.column_s
        columns, edges_s = columns[edges_s < end_s], edges_s[edges_s < end_s]
        bounds = samples[1].searchsorted([*np.maximum(edges_s, start_s), end_s])
        values = samples[0].values[bounds[0] : bounds[-1]]
        magnitudes = np.sqrt(np.einsum("ij,ij->i", values, values))
        magnitudes[~(magnitudes < MAX_MAGNITUDE)] = np.nan
        is_filled = np.diff(bounds) > 0
        firsts, filled = bounds[:-1][is_filled] - bounds[0], columns[is_filled]
        for extremes, extreme in zip(envelope, (np.fmin, np.fmax), strict=True):
            extremes[filled] = extreme(extremes[filled], extreme.reduceat(magnitudes, firsts))
