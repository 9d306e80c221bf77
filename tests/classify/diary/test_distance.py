from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runtime import find_legs
from runtime.diary.routes import find_routes
from runtime.diary.track import build_track
from runtime.location import Fixes
from tests.classify.diary.fixes import METRES_PER_DEGREE, make_fixes, remove_fixes

COMMUTE = [("stationary", 600), ("on_foot", 300), ("vehicle", 600), ("on_foot", 300)]
COMMUTE_SPEEDS = [(0, 600), (1.4, 300), (15, 600), (1.4, 300)]


def measure_legs(fixes, *legs):
    """Return the distance of each of `legs`, which are (role, seconds)."""
    spans_s = np.array(list(pairwise(accumulate((duration_s for _, duration_s in legs), initial=0.0))))
    return [route and route.distance_m for route in find_routes(build_track(fixes), spans_s, [r for r, _ in legs])]


@pytest.mark.parametrize(
    ("name", "low_km", "high_km"),
    [
        ("phyphox-car", 15.5, 16.3),
        ("phyphox-train", 26.4, 31),
        ("phyphox-subway", 5.9, 8),
        ("sensor-logger-bike", 1.4, 1.65),
    ],
)
def test_real_recordings_have_their_known_distance(shared, name, low_km, high_km):
    legs = find_legs(shared / "recordings/with-location" / name)
    assert low_km <= sum(leg.distance_m or 0 for leg in legs) / 1000 <= high_km


@settings(max_examples=25)
@given(seed=st.integers(0, 1000), accuracy_m=st.sampled_from([3, 10, 25]), longitude_deg=st.sampled_from([31, 179.95]))
def test_noise_and_the_antimeridian_add_no_distance(seed, accuracy_m, longitude_deg):
    options = {"accuracy_m": accuracy_m, "noise_m": accuracy_m / 1.5, "longitude_deg": longitude_deg, "seed": seed}
    distances_m = measure_legs(make_fixes(*COMMUTE_SPEEDS, **options), *COMMUTE)
    assert distances_m[0] == 0
    assert distances_m[1:] == pytest.approx([420, 9000, 420], abs=20 + 3 * accuracy_m)


@pytest.mark.parametrize("indices", [[0], [300], [-1], [100, 102, 104], range(200, 230), range(200, 350)], ids=str)
@pytest.mark.parametrize("jump_m", [150, 50_000])
def test_impossible_jumps_are_rejected(indices, jump_m):
    fixes = make_fixes((1.4, 600), noise_m=2)
    fixes.latitude_deg[list(indices)] += jump_m / METRES_PER_DEGREE
    assert measure_legs(fixes, ("on_foot", 600)) == [pytest.approx(840, rel=0.02)]


def test_the_jump_after_a_stale_position_counts():
    fixes = make_fixes((20, 600))
    fixes.longitude_deg[200:400] = fixes.longitude_deg[200]
    assert measure_legs(fixes, ("vehicle", 600)) == [pytest.approx(12_000, rel=0.01)]


def test_coarse_fixes_do_not_lengthen_a_walk():
    fixes = make_fixes((1.4, 600))
    fixes.latitude_deg[200:400] += 900 / METRES_PER_DEGREE
    fixes.accuracy_m[200:400] = 300
    assert measure_legs(fixes, ("on_foot", 600)) == [pytest.approx(840, rel=0.02)]


def test_laps_and_flights_keep_their_length():
    fixes = make_fixes((0, 1257))
    angles = fixes.time_s * 3 / 60  # ten laps of 60 m radius at 3 m/s
    laps = fixes._replace(
        latitude_deg=60 * np.sin(angles) / METRES_PER_DEGREE, longitude_deg=9 + 60 * np.cos(angles) / METRES_PER_DEGREE
    )
    assert measure_legs(laps, ("on_foot", 1257)) == [pytest.approx(3771, rel=0.05)]
    assert measure_legs(make_fixes((250, 3600)), ("vehicle", 3600)) == [pytest.approx(900_000, rel=0.01)]


def test_a_tunnel_is_attributed_to_the_ride():
    fixes = remove_fixes(make_fixes(*COMMUTE_SPEEDS), 780, 1620)
    assert measure_legs(fixes, *COMMUTE) == pytest.approx([0, 420, 9000, 420], rel=0.12)


@pytest.mark.parametrize(
    ("start_s", "end_s", "is_measured"),
    [
        (0, 2000, [False] * 4),
        (1100, 2000, [True, True, False, False]),
        (0, 900, [False, False, True, True]),
        (590, 910, [True, False, True, True]),
    ],
)
def test_a_leg_without_fixes_has_no_distance(start_s, end_s, is_measured):
    distances_m = measure_legs(remove_fixes(make_fixes(*COMMUTE_SPEEDS), start_s, end_s), *COMMUTE)
    assert [distance_m is not None for distance_m in distances_m] == is_measured


def test_unusable_fixes_give_no_distance():
    round_trip = remove_fixes(make_fixes((0, 60), (15, 300), (-15, 300), (0, 60)), 55, 665)
    assert measure_legs(round_trip, ("stationary", 60), ("vehicle", 600), ("stationary", 60)) == [0, None, 0]
    assert measure_legs(make_fixes((1.4, 300), accuracy_m=1400, noise_m=300), ("on_foot", 300)) == [None]


@settings(max_examples=60)
@given(st.lists(st.tuples(st.floats(-500, 2500), *[st.floats() | st.floats(-80, 80)] * 4), max_size=12))
def test_any_fixes_give_a_finite_distance_or_none(rows):
    fixes = Fixes(*np.array(sorted(rows)).reshape(-1, 5).T)
    assert all(distance_m is None or 0 <= distance_m < 1e9 for distance_m in measure_legs(fixes, *COMMUTE))
