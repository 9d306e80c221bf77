"""Location fixes from any source's columns, with each app's values for "none" replaced by NaN."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from runtime.location import Fixes


def make_fixes(rows: ArrayLike) -> Fixes | None:
    """Return the valid `rows`, whose columns are the fields of `Fixes`, in time order; None if there are none.

    An accuracy of 0 or less and a negative speed become NaN. A row is dropped if it has no time, has coordinates that
    are out of range or both zero, has neither coordinates nor speed, or repeats the previous row.
    """
    time_s, latitude_deg, longitude_deg, accuracy_m, speed_m_s = (
        np.asarray(rows, float).reshape(-1, len(Fixes._fields)).T
    )
    has_speed = np.isfinite(speed_m_s) & (speed_m_s >= 0)
    is_valid = (
        (np.abs(latitude_deg) <= 90) & (np.abs(longitude_deg) <= 180) & ((latitude_deg != 0) | (longitude_deg != 0))
    )
    is_valid |= ~np.isfinite(latitude_deg) & ~np.isfinite(longitude_deg) & has_speed
    is_valid &= np.isfinite(time_s)
    columns = [column[is_valid] for column in (time_s, latitude_deg, longitude_deg, accuracy_m, speed_m_s)]
    for column in columns:
        column[np.isinf(column)] = np.nan
    columns[3][columns[3] <= 0] = columns[4][columns[4] < 0] = np.nan
    return _sort_fixes(columns)


def merge_fixes(parts: Iterable[Fixes | None]) -> Fixes | None:
    """Return the fixes of all `parts`, which share one clock, in time order and without duplicates."""
    return _sort_fixes([np.concatenate(columns) for columns in zip(*filter(None, parts), strict=True)])


def _sort_fixes(columns: list[np.ndarray]) -> Fixes | None:
    """Return `columns` in time order without repeated rows, or None if they are empty. They are replaced in place.

    One column is copied at a time, since a month has millions of fixes.
    """
    if not columns or not len(columns[0]):
        return None
    order, is_changed = columns[0].argsort(kind="stable"), np.zeros(len(columns[0]), bool)
    for column in columns:
        is_changed |= mark_changed_rows(column[order, None])
    order = order[is_changed]
    for index, column in enumerate(columns):
        columns[index] = column[order]
    return Fixes(*columns)


def mark_changed_rows(table: np.ndarray) -> np.ndarray:
    """Return a mask of the rows of `table` that differ from the previous row, with NaN equal to NaN."""
    is_changed = np.ones(len(table), bool)
    is_changed[1:] = ((table[1:] != table[:-1]) & ~(np.isnan(table[1:]) & np.isnan(table[:-1]))).any(axis=1)
    return is_changed
