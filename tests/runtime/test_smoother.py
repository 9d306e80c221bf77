from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime import InputError
from runtime.smoother import Smoother
from runtime.spec import ModelSpec, SmootherSpec
from train.data.modes import PAPER_MODES, get_families

SPEC = ModelSpec("test", PAPER_MODES, families=get_families(PAPER_MODES))


def make_probabilities(mode):
    return np.where(np.array(PAPER_MODES) == mode, 0.86, 0.02)


def smooth(legs, hop_s=5, spec=SPEC):
    """Each window's probabilities are the mean of its five seconds'."""
    seconds = np.concatenate(
        [[make_probabilities(mode) if isinstance(mode, str) else mode] * length for mode, length in legs]
    )
    smoother = Smoother(spec)
    ends = range(5, len(seconds) + 1, hop_s)
    return [smoother.update(end, seconds[end - 5 : end].mean(axis=0).tolist()) for end in ends]


def list_modes(steps):
    """A window that straddles two legs may be `unknown`."""
    return [mode for mode, _ in groupby(step.mode for step in steps if step.mode != "unknown")]


def test_one_step_matches_the_arithmetic_done_by_hand():
    smoother = Smoother(
        ModelSpec("test", ("a", "b"), smoother=SmootherSpec(5 / np.log(2), 0.5, 0.0, confidence_weight=0))
    )
    smoother.update(5, [0.9, 0.1])
    # Half stays: the prior is (0.7, 0.3). The evidence is the square root, (0.6, 0.8).
    assert smoother.update(10, [0.36, 0.64]).confidence == pytest.approx(0.42 / 0.66)


@pytest.mark.parametrize("hop_s", [1, 5])
@pytest.mark.parametrize(
    ("legs", "expected"),
    [
        ([("walk", 60), ("bike", 5), ("walk", 60)], ["walk"]),
        ([("car", 120), ("still", 70), ("car", 60)], ["car"]),
        ([("car", 120), ("still", 180)], ["car", "still"]),
        ([("car", 10), ("still", 70)], ["car", "still"]),
        ([("bike", 120), ("still", 60), ("bike", 30)], ["bike"]),
        ([("train", 120), ("bus", 10), ("train", 30)], ["train"]),
        ([("walk", 60), ("still", 25), ("walk", 20)], ["walk"]),
        ([("walk", 60), ("still", 50)], ["walk", "still"]),
        ([("walk", 40), ("bus", 90), ("still", 30), ("walk", 30), ("run", 30)], ["walk", "bus", "walk", "run"]),
    ],
    ids=[
        "one wrong window",
        "a red light",
        "parking",
        "a false start",
        "a cyclist waits",
        "rough track",
        "a crossing",
        "standing",
        "a trip",
    ],
)
def test_events_are_the_same_at_either_hop(legs, expected, hop_s):
    assert list_modes(smooth(legs, hop_s)) == expected


def test_flat_probabilities_give_unknown():
    assert {(step.mode, step.family) for step in smooth([(np.full(8, 1 / 8), 60)])} == {("unknown", "unknown")}


def test_smoother_names_the_family_when_it_cannot_name_the_mode():
    step = smooth([(np.array([0.02, 0.02, 0.01, 0.01, 0.48, 0.42, 0.02, 0.02]), 60)])[-1]
    assert (step.mode, step.family) == ("unknown", "road") and step.confidence > 0.9


def test_a_long_ride_makes_the_family_certain_but_not_a_guess_within_it():
    last = smooth([(np.array([0, 0, 0, 0, 0.7, 0.3, 0, 0]), 600)])[-1]
    assert (last.mode, last.family, round(last.confidence, 2)) == ("car", "road", 0.7)


def test_confidence_falls_when_the_windows_stop_supporting_the_mode():
    steps = smooth([("walk", 60), (np.full(8, 1 / 8), 90)])
    assert steps[11].confidence > 0.99 and steps[16].confidence < 0.9 and steps[-1].mode == "unknown"


@pytest.mark.parametrize("resumed_s", [5, 400])
def test_smoother_resets_when_the_clock_goes_back_or_after_a_long_gap(resumed_s):
    smoother = Smoother(SPEC)
    for time_s in range(100, 200, 5):
        smoother.update(time_s, make_probabilities("car").tolist())
    assert smoother.update(resumed_s, make_probabilities("still").tolist()).mode == "still"


def test_a_vehicle_is_unnamed_again_when_its_probability_falls():
    steps = smooth([(np.eye(8)[4], 60), (np.eye(8)[5], 300)])
    assert [mode for mode, _ in groupby(step.mode for step in steps)] == ["car", "unknown", "bus"]


@pytest.mark.parametrize(("label", "family", "role"), [("hiking", "walk", "on_foot"), ("e-scooter", "bike", "cycle")])
def test_a_label_in_a_family_has_its_role_and_is_never_unknown(label, family, role):
    spec = ModelSpec("test", (*PAPER_MODES[:-1], label), families=SPEC.families | {label: family})
    probabilities = 0.55 * np.eye(8)[7] + 0.45 * np.eye(8)[PAPER_MODES.index(family)]
    assert spec.roles[label] == spec.roles[family] == role
    assert smooth([(probabilities, 60)], spec=spec)[-1][:2] == (label, family)


@given(st.lists(st.tuples(st.sampled_from(PAPER_MODES), st.integers(5, 120)), min_size=1, max_size=8))
def test_renaming_every_label_changes_only_the_names(legs):
    names = {name: name[::-1] + "_" for name in (*PAPER_MODES, "road", "rail")} | {"unknown": "unknown"}
    renamed = ModelSpec(
        "test",
        tuple(names[label] for label in SPEC.labels),
        families={names[label]: names[family] for label, family in SPEC.families.items()},
        roles={names[label]: role for label, role in SPEC.roles.items()},
    )
    expected = [(names[mode], names[family], confidence) for mode, family, confidence in smooth(legs)]
    assert smooth(legs, spec=renamed) == expected


@pytest.mark.parametrize(
    ("label", "role"),
    [("sitting", "stationary"), ("Brisk walking", "on_foot"), ("cycling", "cycle"), ("e-scooter", "cycle"),
     ("sitting in a bus", "vehicle"), ("motorbike", "vehicle"), ("cart", "none"), ("other", "none")],
)  # fmt: skip
def test_a_role_is_inferred_from_the_words_of_a_label(label, role):
    assert ModelSpec("test", (label,)).roles == {label: role}


@pytest.mark.parametrize(
    ("roles", "cause"), [({"car": "boat"}, "must be one of"), ({"car": "cycle", "bus": "vehicle"}, "share one role")]
)
def test_invalid_roles_are_rejected(roles, cause):
    with pytest.raises(InputError, match=cause):
        ModelSpec("test", PAPER_MODES, families=SPEC.families, roles=roles)
