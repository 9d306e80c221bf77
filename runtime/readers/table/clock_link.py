"""The relation between a table's sample clock and a column of dates beside it."""

from contextlib import suppress

import numpy as np

from runtime.clock import ClockMark, WallClock
from runtime.windowing.buffer import JUMP_S

_MAX_DRIFT_S = 2.0
_MAX_JUMPS_PER_BATCH = 1000


class ClockLink:
    """The sample clock stops while the phone sleeps and resets when it reboots; the wall clock does neither.

    After a reset the sample clock is shifted to continue, so that each of its times has one wall-clock time.
    """

    def __init__(self) -> None:
        self._anchors: list[tuple[float, float]] = []  # one instant on the shifted sample clock and the wall clock
        self._shift_s = 0.0
        self._previous = (-np.inf, -np.inf)  # the last row that was no outlier, before shifting

    def add_rows(self, time_s: np.ndarray, wall_s: np.ndarray) -> np.ndarray:
        """Follow the next rows on both clocks, and return the seconds to add to each row's sample times."""
        shifts_s = np.full(len(time_s), self._shift_s)
        rows = np.flatnonzero(np.isfinite(time_s) & np.isfinite(wall_s))
        time_s, wall_s = time_s[rows], wall_s[rows]
        if not len(rows) or (wall_s[-1] == wall_s[0] and np.ptp(time_s) > _MAX_DRIFT_S):
            return shifts_s  # a constant date, such as that of the export, is no clock
        is_confirmed = np.abs(np.diff(wall_s - time_s)) <= _MAX_DRIFT_S  # by the next row, unlike an outlier
        is_confirmed = np.append(is_confirmed, len(rows) == 1 and not self._anchors)  # a table may have one row
        rows, time_s, wall_s = (column[is_confirmed] for column in (rows, time_s, wall_s))
        jumps = np.flatnonzero(np.abs(np.diff(wall_s - time_s, prepend=np.inf)) > _MAX_DRIFT_S)
        for index in jumps[:_MAX_JUMPS_PER_BATCH].tolist():
            previous_s, previous_wall_s = (time_s[index - 1], wall_s[index - 1]) if index else self._previous
            step_s, wall_step_s = time_s[index] - previous_s, wall_s[index] - previous_wall_s
            if step_s < -_MAX_DRIFT_S and abs(wall_step_s - step_s) > _MAX_DRIFT_S:
                self._shift_s += float((wall_step_s if wall_step_s > 0 else JUMP_S) - step_s)
                shifts_s[rows[index] :] = self._shift_s
            self._add_anchor(time_s.item(index) + self._shift_s, wall_s.item(index))
        if len(rows):
            self._previous = (time_s.item(-1), wall_s.item(-1))
        return shifts_s

    def get_wall_clock(self, column_clock: WallClock) -> WallClock | None:
        """Return the wall clock of the shifted sample times, given that of the date column; None without rows."""
        marks = []
        for index, (time_s, wall_s) in enumerate(self._anchors):
            until_s = self._anchors[index + 1][0] if index + 1 < len(self._anchors) else np.inf
            with suppress(OverflowError):  # an outlier
                marks.append(ClockMark(time_s, column_clock.as_logged(wall_s)))
            later = (ClockMark(mark.time_s - wall_s + time_s, mark.moment) for mark in column_clock.marks)
            marks += [mark for mark in later if time_s < mark.time_s < until_s]
        return WallClock(tuple(marks), column_clock.has_zone) if marks else None

    def _add_anchor(self, time_s: float, wall_s: float) -> None:
        if not self._anchors or abs(wall_s - self._anchors[-1][1] - time_s + self._anchors[-1][0]) > _MAX_DRIFT_S:
            self._anchors.append((time_s, wall_s))
