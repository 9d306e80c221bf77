"""The route and distance of each leg, from a track.

Points are interpolated on *progress*, the distance expected from each leg's role, and not on time. So the length of a
tunnel goes to the ride, and not to the walks or the stay that share its gap in the fixes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from runtime.diary.speed import MAX_SPEED_M_S
from runtime.diary.track import GOOD_ACCURACY_M, Track, measure_steps
from runtime.labels import Role

_TYPICAL_SPEED_M_S: dict[Role, float] = {"stationary": 0.1, "on_foot": 1.4, "cycle": 4.5, "vehicle": 12.0, "none": 12.0}
_MAX_STAY_PROGRESS_M = 100.0
_MARGIN_S = 300.0  # fixes this long before the first leg or after the last still locate its end
_MAX_BRIDGED_S = 3600.0  # of travel without a fix
_MIN_COVERAGE = 0.8  # of a leg's duration
_TOLERANCE = 2.0  # in units of a fix's accuracy
_ANCHOR_INTERVAL = 256  # points; bounds the depth of the simplification


class Route(NamedTuple):
    distance_m: float
    position_m: np.ndarray  # (vertices, 3); one vertex for a stay


def find_routes(track: Track, spans_s: np.ndarray, roles: Sequence[Role]) -> list[Route | None]:
    """Return a route for each of the ordered (start, end) `spans_s`, or None where `track` has no usable fixes."""
    is_stay = np.array(roles) == "stationary"
    speeds_m_s = np.array([_TYPICAL_SPEED_M_S[role] for role in roles])
    speeds_m_s[is_stay] = np.minimum(speeds_m_s, _MAX_STAY_PROGRESS_M / np.diff(spans_s)[:, 0].clip(1))[is_stay]
    knots_s = np.concatenate([spans_s[0, :1] - _MARGIN_S, spans_s.ravel(), spans_s[-1, 1:] + _MARGIN_S])

    def integrate(leg_rates: np.ndarray, other_rate: float, time_s: np.ndarray) -> np.ndarray:
        rates = np.full(len(knots_s) - 1, other_rate)
        rates[1::2] = leg_rates
        return np.interp(time_s, knots_s, np.append(0, np.cumsum(rates * np.diff(knots_s))))

    indices = np.flatnonzero((track.time_s > knots_s[0]) & (track.time_s < knots_s[-1]))
    if not len(indices):
        return [None] * len(roles)
    progress_m = integrate(speeds_m_s, _TYPICAL_SPEED_M_S["none"], track.time_s[indices])
    is_kept = _is_informative(progress_m, track.accuracy_m[indices])
    progress_m, indices = progress_m[is_kept], indices[is_kept]
    time_s, position_m, accuracy_m = track.time_s[indices], track.position_m[indices], track.accuracy_m[indices]
    spans_m = integrate(speeds_m_s, _TYPICAL_SPEED_M_S["none"], spans_s)
    # A good point at a boundary stays a vertex, or the tolerance would move distance from one leg to the next.
    nearest = np.interp(spans_m.ravel(), progress_m, np.arange(len(progress_m))).round().astype(int)
    vertices = _simplify_path(progress_m, position_m, accuracy_m, nearest[accuracy_m[nearest] <= GOOD_ACCURACY_M])
    ends_m = _interpolate(spans_m, progress_m[vertices], position_m[vertices])
    inner_vertices = progress_m[vertices].searchsorted(spans_m)
    is_bridged = np.diff(integrate(~is_stay, 1.0, time_s)) <= _MAX_BRIDGED_S
    covered_s = np.diff(np.interp(spans_s, time_s, np.append(0, np.cumsum(np.diff(time_s) * is_bridged))))[:, 0]

    def find_route(index: int) -> Route | None:
        role, duration_s = roles[index], spans_s[index, 1] - spans_s[index, 0]
        if role == "stationary":
            first, stop = track.time_s.searchsorted(spans_s[index])
            best = first + np.argsort(track.accuracy_m[first:stop])[:1]
            return Route(0.0, track.position_m[best]) if len(best) else None
        path_m = np.vstack([ends_m[index, 0], position_m[vertices[slice(*inner_vertices[index])]], ends_m[index, 1]])
        distance_m = float(measure_steps(path_m).sum())
        first, stop = time_s.searchsorted(spans_s[index])
        error_m = np.median(accuracy_m[max(first - 1, 0) : stop + 1])
        is_significant = distance_m > _TOLERANCE * error_m
        if first == stop:  # only a ride through a tunnel is measured from the fixes around it
            is_usable = role == "vehicle" and is_significant and distance_m > _TYPICAL_SPEED_M_S["on_foot"] * duration_s
        else:
            is_usable = is_significant or error_m <= GOOD_ACCURACY_M
        is_usable &= covered_s[index] >= _MIN_COVERAGE * duration_s
        is_usable &= distance_m <= MAX_SPEED_M_S.get(role, np.inf) * duration_s
        return Route(distance_m, path_m) if is_usable else None

    return [find_route(index) for index in range(len(roles))]


def _is_informative(progress_m: np.ndarray, accuracy_m: np.ndarray) -> np.ndarray:
    """Return a mask without the coarse points that a better point, plus the progress between them, locates better."""
    error_m = _TOLERANCE * accuracy_m
    from_before_m = np.minimum.accumulate(error_m - progress_m) + progress_m
    from_after_m = np.minimum.accumulate((error_m + progress_m)[::-1])[::-1] - progress_m
    return accuracy_m <= np.maximum(np.minimum(from_before_m, from_after_m), GOOD_ACCURACY_M)


def _simplify_path(
    progress_m: np.ndarray, position_m: np.ndarray, accuracy_m: np.ndarray, fixed: np.ndarray
) -> np.ndarray:
    """Return the indices of a path within `_TOLERANCE` times each point's accuracy, by Douglas-Peucker.

    The indices in `fixed` are always kept. Each pass splits every segment at its worst point.
    """
    blocks = range(0, len(accuracy_m), _ANCHOR_INTERVAL)
    anchors = [first + accuracy_m[first : first + _ANCHOR_INTERVAL].argmin() for first in blocks]
    is_vertex = np.zeros(len(accuracy_m), bool)
    is_vertex[np.array([0, *anchors, *fixed, -1])] = True
    pending = np.arange(len(accuracy_m))  # the points of the segments that the last pass split
    while len(pending := pending[~is_vertex[pending]]):
        path_m = _interpolate(progress_m[pending], progress_m[is_vertex], position_m[is_vertex])
        errors = np.linalg.norm(position_m[pending] - path_m, axis=1) / accuracy_m[pending]
        starts = np.flatnonzero(np.diff(pending, prepend=-2) > 1)
        worst = np.repeat(np.maximum.reduceat(errors, starts), np.diff(starts, append=len(pending)))
        is_vertex[pending[(errors == worst) & (worst > _TOLERANCE)]] = True
        pending = pending[worst > _TOLERANCE]
    return np.flatnonzero(is_vertex)


def _interpolate(at_m: np.ndarray, progress_m: np.ndarray, position_m: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(at_m, progress_m, axis) for axis in position_m.T], axis=-1)
