"""Decoder costs for the roles that good location fixes rule out."""

import numpy as np

from runtime.diary.track import BIN_S, GOOD_ACCURACY_M, Track
from runtime.labels import ROLES, Role

MAX_SPEED_M_S: dict[Role, float] = {"stationary": 3.0, "on_foot": 8.0, "cycle": 25.0}
CONFINED_S = 240.0  # longer than a stop at a station or a signal
_CONFINED_RADIUS_M = 50.0
_CONFINED_MARGIN_S = 30.0  # exempt at each end, where a real ride covers its last or first 50 m
_IMPOSSIBLE_COST = 5.0  # nats; more than any one window's evidence
_FAST_CYCLE_M_S, _FAST_CYCLE_COST = 12.0, 1.0  # possible downhill, so a window that looks like cycling overrides it
_MAX_INTERVAL_S = 45.0  # between fixes that still describe the time between them


def compute_role_costs(track: Track, start_s: np.ndarray, end_s: np.ndarray) -> np.ndarray:
    """Return (windows, len(ROLES)) costs in nats for the windows from `start_s` to `end_s`; 0 without good fixes."""
    centre_s = (start_s + end_s) / 2
    is_used = track.accuracy_m <= GOOD_ACCURACY_M
    is_used &= (track.time_s > start_s.min() - 2 * CONFINED_S) & (track.time_s < end_s.max() + 2 * CONFINED_S)
    time_s, position_m = track.time_s[is_used], track.position_m[is_used]
    speed_m_s = np.zeros(len(centre_s))  # a lower bound
    before, after, has_fixes = _find_neighbours(track.speed_time_s, centre_s, 0.0)
    speed_m_s[has_fixes] = np.minimum(track.speed_m_s[before], track.speed_m_s[after])
    before, after, has_fixes = _find_neighbours(time_s, centre_s, BIN_S)
    accuracy_m = track.accuracy_m[is_used]
    moved_m = np.linalg.norm(position_m[after] - position_m[before], axis=1) - accuracy_m[before] - accuracy_m[after]
    speed_m_s[has_fixes] = np.maximum(speed_m_s[has_fixes], moved_m / (time_s[after] - time_s[before]))

    costs = np.zeros((len(centre_s), len(ROLES)))
    costs[speed_m_s > _FAST_CYCLE_M_S, ROLES.index("cycle")] = _FAST_CYCLE_COST
    for role, limit_m_s in MAX_SPEED_M_S.items():
        costs[speed_m_s > limit_m_s, ROLES.index(role)] = _IMPOSSIBLE_COST
    is_confined = _is_confined(time_s, position_m, centre_s)
    for role in ("cycle", "vehicle"):
        costs[is_confined, ROLES.index(role)] = _IMPOSSIBLE_COST
    return costs


def _find_neighbours(time_s: np.ndarray, centre_s: np.ndarray, margin_s: float) -> tuple[np.ndarray, ...]:
    """Return the indices of the `time_s` that bracket each `centre_s` ± `margin_s`, and a mask of those with a pair."""
    before = time_s.searchsorted(centre_s - margin_s, "right") - 1
    after = time_s.searchsorted(centre_s + margin_s)
    has_pair = (before >= 0) & (after < len(time_s))
    has_pair[has_pair] = time_s[after[has_pair]] - time_s[before[has_pair]] <= _MAX_INTERVAL_S + 2 * margin_s
    return before[has_pair], after[has_pair], has_pair


def _is_confined(time_s: np.ndarray, position_m: np.ndarray, centre_s: np.ndarray) -> np.ndarray:
    """Return a mask of the `centre_s` within some `CONFINED_S` of gapless fixes that stay near the first of them."""
    lasts = time_s.searchsorted(time_s + CONFINED_S)
    firsts = np.flatnonzero(lasts < len(time_s))
    gap_counts = np.cumsum(np.diff(time_s, prepend=time_s[:1]) > _MAX_INTERVAL_S)
    firsts = firsts[gap_counts[lasts[firsts]] == gap_counts[firsts]]
    for offset in range(int((lasts[firsts] - firsts).max(initial=0)), 0, -1):
        moved_m = position_m[np.minimum(firsts + offset, lasts[firsts])] - position_m[firsts]
        firsts = firsts[np.einsum("ij,ij->i", moved_m, moved_m) <= _CONFINED_RADIUS_M**2]
    started_counts = time_s[firsts].searchsorted(centre_s - _CONFINED_MARGIN_S, "right")
    return started_counts > time_s[lasts[firsts]].searchsorted(centre_s + _CONFINED_MARGIN_S)
