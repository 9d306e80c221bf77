from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from runtime import Recording, Samples, find_legs
from runtime.diary.decoder import decode_segments
from runtime.diary.speed import compute_role_costs
from runtime.diary.track import build_track
from runtime.simulate import simulate_trip
from tests.classify.diary.fixes import make_fixes, remove_fixes
from tests.classify.diary.windows import SPEC, make_predictions


def decode_roles(fixes, *segments):
    get_role_costs = partial(compute_role_costs, build_track(fixes))
    return [
        SPEC.get_role(s.family)
        for s in decode_segments(SPEC, make_predictions(*segments), get_role_costs=get_role_costs)
    ]


@pytest.mark.parametrize("label", ["still", "walk"])
@pytest.mark.parametrize("reports_speed", [False, True])
def test_nobody_is_still_or_walks_at_15_m_s(label, reports_speed):
    fixes = make_fixes((15, 300), noise_m=3)
    if reports_speed:
        fixes = fixes._replace(latitude_deg=np.nan * fixes.time_s, speed_m_s=np.full(301, 15.0))
    assert decode_roles(fixes, (label, 300)) == ["vehicle"]


@pytest.mark.parametrize("label", ["bus", "bike"])
def test_a_ride_that_stays_within_50_m_is_none(label):
    assert decode_roles(make_fixes((0, 600), noise_m=5), ("still", 100), (label, 400), ("still", 100)) == ["stationary"]


def test_a_stop_a_tunnel_and_a_descent_stay_in_their_ride():
    fixes = make_fixes((15, 200), (0, 180), (15, 200))
    assert decode_roles(fixes, ("train", 200), ("still", 180), ("train", 200)) == ["vehicle"]
    assert decode_roles(remove_fixes(make_fixes((15, 300), (-15, 300)), 10, 590), ("car", 600)) == ["vehicle"]
    assert decode_roles(make_fixes((16, 300)), ("bike", 300)) == ["cycle"]


def test_a_ride_next_to_a_stay_keeps_its_first_and_last_metres():
    fixes = make_fixes((0, 400), (4, 300), (0, 400))
    assert decode_roles(fixes, ("still", 400), ("bike", 300), ("still", 400)) == ["stationary", "cycle", "stationary"]


def test_coarse_fixes_and_zero_speeds_are_no_evidence():
    assert decode_roles(make_fixes((0, 600), accuracy_m=1400, noise_m=900), ("still", 600)) == ["stationary"]
    assert decode_roles(make_fixes((0, 600), accuracy_m=100), ("subway", 600)) == ["vehicle"]
    assert decode_roles(make_fixes((10, 600))._replace(speed_m_s=np.zeros(601)), ("car", 600)) == ["vehicle"]


def test_location_corrects_the_legs_of_a_recording():
    recording = simulate_trip([("still", 120)], rate_hz=25)
    assert [(leg.mode, leg.distance_m) for leg in find_legs(recording)] == [("still", None)]
    [leg] = find_legs(replace(recording, location=make_fixes((30, 120))))
    assert leg.family in ("road", "rail")
    assert leg.mean_speed_m_s == pytest.approx(30, rel=0.05)


def test_location_is_ignored_across_a_clock_reset():
    time_s, values = simulate_trip([("still", 240)], rate_hz=25).sensors["accelerometer"]
    recording = Recording({"accelerometer": Samples(time_s % 120, values)})
    legs = find_legs(recording)
    assert len(legs) == 2
    assert find_legs(replace(recording, location=make_fixes((30, 120)))) == legs
