"""Location fixes reduced to a track: validated, without impossible jumps, and averaged over 5 s bins.

Positions are Earth-centred Cartesian coordinates, so no step needs a special case for a pole or the antimeridian.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from runtime.location import Fixes

BIN_S = 5.0
GOOD_ACCURACY_M = 30.0  # satellite positioning; Wi-Fi and cell positions are coarser
_DEFAULT_ACCURACY_M = 10.0  # sources that give none, such as GPX, log satellite fixes
_MIN_ACCURACY_M, _MAX_ACCURACY_M = 3.0, 5000.0
_MAX_SPEED_M_S = 350.0  # an airliner with a tailwind
_MAX_ACCELERATION_M_S2 = 3.0
_MAX_OUTLIER_S = 60.0
_MAX_PASS_COUNT = 8
_BLOCK_SIZE = 2**14  # fixes; bounds the temporary arrays


class Track(NamedTuple):
    time_s: np.ndarray
    position_m: np.ndarray  # (points, 3)
    accuracy_m: np.ndarray
    speed_time_s: np.ndarray  # separate, since a source may give speed without coordinates
    speed_m_s: np.ndarray  # the lowest reported in each bin


def build_track(fixes: Fixes) -> Track:
    """Return the track of `fixes`. Each bin's position is the mean of its fixes, weighted by inverse variance."""
    firsts = range(0, max(len(fixes.time_s), 1), _BLOCK_SIZE)
    return join_tracks([_build_block(Fixes(*(column[i : i + _BLOCK_SIZE] for column in fixes))) for i in firsts])


def _build_block(fixes: Fixes) -> Track:
    import pymap3d

    time_s, latitude_deg, longitude_deg, accuracy_m, speed_m_s = fixes
    accuracy_m = np.where(accuracy_m > 0, np.maximum(accuracy_m, _MIN_ACCURACY_M), _DEFAULT_ACCURACY_M)
    has_speed = (speed_m_s >= 0) & (speed_m_s < _MAX_SPEED_M_S) & (accuracy_m <= GOOD_ACCURACY_M)
    starts = _find_bin_starts(time_s[has_speed])
    speeds = (time_s[has_speed][starts] // BIN_S + 0.5) * BIN_S, np.minimum.reduceat(speed_m_s[has_speed], starts)

    is_valid = (np.abs(latitude_deg) <= 90) & (np.abs(longitude_deg) <= 360) & (accuracy_m <= _MAX_ACCURACY_M)
    is_valid &= (latitude_deg != 0) | (longitude_deg != 0)  # loggers write 0, 0 before their first fix
    position_m = np.column_stack(pymap3d.geodetic2ecef(latitude_deg[is_valid], longitude_deg[is_valid], 0.0))
    time_s, accuracy_m = time_s[is_valid], accuracy_m[is_valid]
    for _ in range(_MAX_PASS_COUNT):
        is_outlier = _find_outliers(time_s, position_m, accuracy_m)
        if not is_outlier.any():
            break
        time_s, position_m, accuracy_m = time_s[~is_outlier], position_m[~is_outlier], accuracy_m[~is_outlier]

    starts, weights = _find_bin_starts(time_s), accuracy_m[:, None] ** -2
    means = np.add.reduceat(np.column_stack([time_s, position_m]) * weights, starts) / np.add.reduceat(weights, starts)
    # Consecutive errors are correlated, so a mean is no more accurate than its best fix.
    return Track(means[:, 0], means[:, 1:], np.minimum.reduceat(accuracy_m, starts), *speeds)


def join_tracks(tracks: Sequence[Track]) -> Track:
    """Return one track in time order, with each time of `tracks` once."""
    time_s, position_m, accuracy_m, speed_time_s, speed_m_s = map(np.concatenate, zip(*tracks, strict=True))
    time_s, order = np.unique(time_s, return_index=True)
    speed_time_s, speed_order = np.unique(speed_time_s, return_index=True)
    return Track(time_s, position_m[order], accuracy_m[order], speed_time_s, speed_m_s[speed_order])


def convert_to_degrees(position_m: np.ndarray) -> np.ndarray:
    """Return the WGS 84 (longitude, latitude) of each row of `position_m`."""
    import pymap3d

    latitude_deg, longitude_deg, _ = pymap3d.ecef2geodetic(*position_m.T)
    return np.column_stack([longitude_deg, latitude_deg])


def measure_steps(position_m: np.ndarray) -> np.ndarray:
    """Return the distance in metres from each row of `position_m` to the next."""
    return np.linalg.norm(np.diff(position_m, axis=0), axis=1)


def _find_bin_starts(time_s: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(time_s // BIN_S, prepend=-np.inf))


def _find_outliers(time_s: np.ndarray, position_m: np.ndarray, accuracy_m: np.ndarray) -> np.ndarray:
    """Return a mask of the fixes in runs that impossible jumps separate from runs of greater weight.

    A long run is an outlier only if the track jumps back afterwards. A one-way jump ends a stale position.
    """
    if len(time_s) < 2:
        return np.zeros(len(time_s), bool)
    step_m, step_s = measure_steps(position_m), np.maximum(np.diff(time_s), 0.5)
    neighbourhoods = np.lib.stride_tricks.sliding_window_view(np.pad(step_m / step_s, 4, "reflect"), 9)
    # The lower quartile of the nearby speeds, since each outlier inflates two of them.
    max_speed_m_s = 2 * np.sort(neighbourhoods)[:, 2] + _MAX_ACCELERATION_M_S2 * step_s
    max_step_m = np.minimum(max_speed_m_s, _MAX_SPEED_M_S) * step_s + 2 * (accuracy_m[:-1] + accuracy_m[1:])
    jumps = np.flatnonzero(step_m > max_step_m)
    if not len(jumps):
        return np.zeros(len(time_s), bool)
    firsts, lasts = np.append(0, jumps + 1), np.append(jumps, len(time_s) - 1)
    weights = np.pad(np.add.reduceat(accuracy_m**-2, firsts), 1, constant_values=np.inf)
    is_lighter = (weights[1:-1] <= weights[:-2]) & (weights[1:-1] < weights[2:])
    vectors_m = position_m[jumps + 1] - position_m[jumps]
    net_jump_m = np.linalg.norm(vectors_m[:-1] + vectors_m[1:], axis=1)
    jumps_back = np.pad(net_jump_m < np.minimum(step_m[jumps[:-1]], step_m[jumps[1:]]) / 2, 1)
    is_short = time_s[lasts] - time_s[firsts] <= _MAX_OUTLIER_S
    return np.repeat(is_lighter & (is_short | jumps_back), lasts - firsts + 1)
