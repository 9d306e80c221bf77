"""What the Java recognizer keeps across `pause`, which the Python runtime does not have."""

import numpy as np
import pytest

from runtime.cues import Cues
from runtime.simulate import simulate_trip
from runtime.spec import ModelSpec, RideSpec, SmootherSpec, Term
from tests.android.test_core import ScriptedModel, classify_in_java
from tests.android.traces import cut_gap, to_trace

pytestmark = pytest.mark.system

# Only the ride's duration moves the probability of car, and the family's confidence is constant.
SPEC = ModelSpec(
    "paused",
    ("still", "car", "bus"),
    smoother=SmootherSpec(confidence_weight=0, enter_mode_share=0, exit_mode_share=0),
    families={"car": "road", "bus": "road"},
    ride=RideSpec(modes={"car": (Term("bias", 10, 0, 1, 1),), "bus": (Term("bias", 0, 0, 1, 1),)}),
)
STILL, ROAD = [1, 0, 0], [0, 0.5, 0.5]
TRACE = to_trace(simulate_trip([("car", 330)], 20))


def classify_with_pause(java, probabilities, directory):
    """Return the predictions of 20 s of TRACE and of 10 s after a pause of 300 s, with constant `probabilities`."""
    model = ScriptedModel(SPEC, [probabilities], directory)
    return classify_in_java(java, model, cut_gap(TRACE, 20, 320), 5, directory, script=model.script, pause_at_s=100)[0]


@pytest.mark.parametrize(("probabilities", "has_sway"), [(ROAD, True), (STILL, False)], ids=["ride", "rest"])
def test_pause_keeps_the_cues_only_during_a_ride(java, tmp_path, probabilities, has_sway):
    before, after = classify_with_pause(java, probabilities, tmp_path)[3:5]
    assert Cues(*before["cues"]).sway_m_s2 is not None
    assert (Cues(*after["cues"]).sway_m_s2 is not None) == has_sway


def test_ten_seconds_of_a_pause_count_as_the_rides_duration(java, tmp_path):
    confidences = [prediction["confidence"] for prediction in classify_with_pause(java, ROAD, tmp_path)]
    durations_s = np.array([20, 35, 40])
    expected = 1 / (1 + np.exp(-10 * durations_s / (durations_s + 300)))
    assert confidences[3:] == pytest.approx(expected, abs=0.005)
