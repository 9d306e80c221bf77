"""The Java sensing policy in simulated phones, with a model that is always right."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from runtime.spec import ModelSpec
from tests.android.days import DAY_S, PHONES, Days, compile_replay, replay_days, save_clip
from tests.android.traces import save_spec

pytestmark = pytest.mark.system

LABELS = ("still", "walk", "bus", "train")
SPEC = ModelSpec("oracle", LABELS, families={"bus": "road", "train": "rail"})
ACTIVE = [key for key in PHONES if key[1] == "active"]
WITH_TRIGGER = [key for key, phone in PHONES.items() if phone.has_trigger]
COMMUTE = [("walk", 500), ("still", 240), ("bus", 1200), ("walk", 300), ("train", 960), ("walk", 400)]
COMMUTE_LEGS = [(label, seconds, None if label == "still" else 10) for label, seconds in COMMUTE]


@pytest.fixture(scope="module")
def simulate(tmp_path_factory):
    """A function from legs of (label, seconds, latency of significant motion) to Days and a result by phone."""
    directory, rng = tmp_path_factory.mktemp("days"), np.random.default_rng(0)
    libraries, time_s = compile_replay(directory), np.arange(15_000) / 25
    values = {label: rng.normal([x, 0, 9], 0.02, (len(time_s), 3)) for x, label in enumerate(LABELS)}
    values["dead"] = np.zeros((len(time_s), 3))
    clips = {label: save_clip({"accelerometer": (time_s, values[label])}, directory / label) for label in values}

    def simulate(*legs, phones=ACTIVE, spec=SPEC):
        days = Days()
        for label, duration_s, trigger_s in legs:
            days.add_leg(label, duration_s, [clips[label]], trigger_s)
        results = replay_days(days, map(PHONES.get, phones), save_spec(spec, directory), libraries, directory)
        return days, dict(zip(phones, results, strict=True))

    return simulate


@pytest.fixture(scope="module")
def commuter_day(simulate):
    night, work, evening = (("still", hours * 3600, None) for hours in (8, 9, 5))
    return simulate(night, *COMMUTE_LEGS, work, *COMMUTE_LEGS, evening, phones=PHONES)


def get_family_changes(result):
    return [next(group) for _, group in groupby(result.transitions, lambda transition: transition.family)]


def get_gyroscope_runs(result):
    """Return the (start, duration) in seconds of each run of plans with the gyroscope on."""
    runs = (list(plans) for is_on, plans in groupby(result.plans, lambda plan: "gyroscope" in plan.sensors) if is_on)
    return [(plans[0].start_s, plans[-1].end_s - plans[0].start_s) for plans in runs]


@pytest.mark.parametrize("phone", PHONES, ids=", ".join)
def test_two_hours_of_travel_stay_within_the_budgets(commuter_day, phone):
    costs = commuter_day[1][phone].costs
    assert costs["wake_lock"][0] < 3600
    assert costs["alarms"][0] < 240
    assert costs["gyroscope"][0] < 1800
    assert costs["linear_acceleration"] == [0]


@pytest.mark.parametrize("phone", WITH_TRIGGER, ids=", ".join)
def test_every_leg_is_reported_once_and_dated_to_its_start(commuter_day, phone):
    days, results = commuter_day
    changes = [change for change in get_family_changes(results[phone]) if change.family != "still"]
    legs = [leg for leg in days.legs if leg.label != "still"]
    assert [change.family for change in changes] == [SPEC.families.get(leg.label, leg.label) for leg in legs]
    for change, leg in zip(changes, legs, strict=True):
        assert 0 < change.reported_s - leg.start_s < (90 if phone in ACTIVE else 300)
        assert abs(change.time_s - leg.start_s) < (45 if phone in ACTIVE else 270)  # a wait may pass unobserved


def test_quota_that_misses_most_trips_is_reported_once_as_a_problem(commuter_day):
    for key, result in commuter_day[1].items():
        lacks_wake_ups = not PHONES[key].has_trigger and key[1] in ("frequent", "rare", "restricted")
        assert ["battery optimization" in problem for problem in result.problems] == [True] * lacks_wake_ups


def test_ride_whose_mode_stays_unknown_is_revised_to_the_likeliest_at_its_end(simulate):
    smoother = replace(SPEC.smoother, enter_mode_share=0.999)
    spec = replace(SPEC, labels=(*LABELS, "car"), families=SPEC.families | {"car": "road"}, smoother=smoother)
    for result in simulate(("walk", 300, 10), ("bus", 900, 40), ("walk", 300, 10), spec=spec)[1].values():
        _, ride, revision, walk = result.transitions
        assert (ride.mode, revision.mode, walk.mode) == ("unknown", "bus", "walk")
        assert (revision.family, revision.time_s, revision.reported_s) == ("road", ride.time_s, walk.reported_s)


def test_walk_after_a_ride_is_dated_by_its_triggers_when_the_budget_delays_the_look(simulate):
    days, results = simulate(("bus", 8 * 3600, 40), ("walk", 1500, 10), phones=[("significant motion alone", "rare")])
    (result,) = results.values()
    walk, start_s = result.transitions[-1], days.legs[1].start_s
    assert walk.mode == "walk"
    assert walk.reported_s - start_s > 60
    assert walk.time_s == pytest.approx(start_s, abs=20)


def test_renaming_every_label_gives_identical_plans(simulate):
    roles = {"a": "stationary", "b": "on_foot", "c": "vehicle", "d": "vehicle"}
    renamed = ModelSpec("renamed", tuple(roles), families={"c": "x", "d": "y"}, roles=roles)
    legs = [("still", 3600, None), *COMMUTE_LEGS, ("bus", 900, None), ("still", 7200, None)]
    phones = [*ACTIVE, ("significant motion alone", "rare")]
    expected, actual = (simulate(*legs, phones=phones, spec=spec)[1] for spec in (SPEC, renamed))
    for phone in phones:
        assert actual[phone].plans == expected[phone].plans
        assert {"a", "b", "x", "y"} <= {transition.family for transition in actual[phone].transitions}


def test_gyroscope_stays_off_on_foot_and_at_rest_until_a_vehicle_may_be_awaited(simulate):
    legs = [("still", 3600, None), ("walk", 40, 10), ("still", 3600, None), ("walk", 1800, 10)]
    # Without significant motion a walk's length is unknown, so it may have been a trip.
    for result in simulate(*legs, phones=[key for key in ACTIVE if key in WITH_TRIGGER])[1].values():
        assert result.transitions[-1].mode == "walk"
        assert result.costs["gyroscope"] == result.costs["magnetometer"] == [0]
    for result in simulate(*legs, ("still", 7200, None))[1].values():
        assert 0 < result.costs["gyroscope"][0] < 120


def test_gyroscope_runs_unbroken_only_while_a_ride_is_in_doubt(simulate):
    for result in simulate(("walk", 300, 10), ("bus", 3600, 40))[1].values():
        ((start_s, duration_s),) = (run for run in get_gyroscope_runs(result) if run[1] > 12)
        assert start_s < 400
        assert 40 <= duration_s < 90


def test_departure_too_smooth_for_the_trigger_is_found_in_doze_and_survives_a_stop(simulate):
    days, results = simulate(("still", 7200, None), ("train", 2400, None), ("still", 60, None), ("train", 2400, None))
    for result in results.values():
        rest, ride = get_family_changes(result)
        assert (rest.family, ride.family) == ("still", "rail")
        assert ride.reported_s - days.legs[1].start_s < 1100


def test_ride_that_ends_without_a_walk_is_over_within_minutes(simulate):
    long_ride = simulate(("bus", 4 * 3600, 10), ("still", 7200, None))[1]  # long enough to lengthen the pauses
    short_ride = simulate(("bus", 900, 10), ("still", 3600, None))[1]
    for phone in ACTIVE:
        assert get_family_changes(short_ride[phone])[-1].reported_s - 900 < 420
        ride, rest = get_family_changes(long_ride[phone])
        assert (ride.family, rest.family) == ("road", "still")
        assert rest.reported_s - 4 * 3600 < 2400


@pytest.mark.parametrize("label", ["still", "walk", "bus"])
def test_day_of_unbroken_motion_stays_under_google_plays_limits(simulate, label):
    results = simulate((label, DAY_S, 5), phones=[*ACTIVE, ("significant motion alone", "rare")])[1]
    for phone, result in results.items():
        assert max(result.costs["wake_lock"]) < 7200
        assert max(result.costs["gyroscope"]) < 1800
        families = [change.family for change in get_family_changes(result) if change.family != "unknown"]
        assert set(families) == {SPEC.families.get(label, label)}
        assert len(families) == 1 or phone not in ACTIVE  # the family expires between hourly alarms


def test_dead_accelerometer_is_reported_backs_off_and_can_recover(simulate):
    for result in simulate(("walk", 300, 10), ("dead", 7200, None), ("walk", 1500, 10))[1].values():
        assert [transition.mode for transition in result.transitions] == ["walk", "unknown", "walk"]
        assert result.transitions[1].time_s == pytest.approx(300, abs=70)
        assert result.problems == ["total acceleration reads only zeros", None]
        assert result.costs["wake_lock"][0] < 600
