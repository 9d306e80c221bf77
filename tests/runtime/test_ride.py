"""The ride evidence and its fitting, on generated rides."""

from dataclasses import replace

import numpy as np
import pytest

from runtime import Model, Prediction, Recognizer
from runtime.cues import Cues
from runtime.diary.decoder import decode_segments
from runtime.metadata import encode_metadata, read_spec, write_checksum
from runtime.readers import read_recording
from runtime.ride import Ride
from runtime.smoother import Smoother
from runtime.spec import ModelSpec, RideSpec, SignalSpec, Term
from train.data.window_set import Origin, WindowSet
from train.fitting.rides import fit_rides

SIGNAL = SignalSpec(sensors=("accelerometer",))
RIDE = RideSpec(
    unstabilized={"road": (Term("sway", 5, 5, -2, 0),)},
    modes={"car": (Term("stops", -4, 2, 0, 2),), "bus": (Term("stops", 4, -2, 0, 2),)},
)
SPEC = ModelSpec("test", ("car", "bus", "still"), SIGNAL, families={"car": "road", "bus": "road"}, ride=RIDE)
EVEN = [0.5, 0.5, 0.0]


def generate_cues(has_stops, sway_m_s2=0.5):
    """Return five minutes of cues. With stops, the last 20 s of each minute are calm."""
    return [Cues(0.02 if has_stops and index % 12 >= 8 else 0.5, sway_m_s2) for index in range(60)]


def smooth(spec, probabilities, cues):
    smoother = Smoother(spec)
    return [smoother.update(5 * index + 5, probabilities, one) for index, one in enumerate(cues)]


@pytest.mark.parametrize(("has_stops", "expected"), [(True, 1.0), (False, 0.0)])
@pytest.mark.parametrize("hop_s", [1, 5])
def test_stops_are_counted_at_any_hop(has_stops, expected, hop_s):
    ride, cues = Ride(SPEC), generate_cues(has_stops)
    for time_s in range(0, 300, hop_s):
        ride.add(time_s, EVEN, cues[time_s // 5])
    assert ride.compute_features()["stops"] ** 2 == pytest.approx(expected)


@pytest.mark.parametrize(("has_stops", "mode"), [(True, "bus"), (False, "car")])
def test_a_vehicle_is_named_once_the_ride_shows_it_and_its_leg_agrees(has_stops, mode):
    cues = generate_cues(has_stops)
    steps = smooth(SPEC, EVEN, cues)
    assert steps[2][:2] == ("unknown", "road") and steps[-1].mode == mode
    by_label = dict(zip(SPEC.labels, EVEN, strict=True))
    predictions = [Prediction(5 * i, 5 * i + 5, "", by_label, "", 0, "", False, {}, one) for i, one in enumerate(cues)]
    [leg] = decode_segments(SPEC, predictions)
    assert (leg.mode, leg.confidence) == (mode, pytest.approx(steps[-1].confidence, abs=0.02))


@pytest.mark.parametrize(
    ("probabilities", "sway_m_s2", "family"),
    [([0.05, 0.05, 0.9], 0.5, "road"), ([0.05, 0.05, 0.9], 0.05, "still"), ([0.45, 0.45, 0.1], 0.0, "still")],
    ids=["a passenger's hand", "a seated person's hand", "a vibrating appliance"],
)
def test_sway_overrules_the_windows(probabilities, sway_m_s2, family):
    assert smooth(SPEC, probabilities, generate_cues(False, sway_m_s2))[-1].family == family


@pytest.mark.parametrize(("weight", "family"), [(1e3, "road"), (-1e3, "still")])
def test_extreme_fitted_weights_do_not_overflow(weight, family):
    spec = replace(SPEC, ride=replace(RIDE, unstabilized={"road": (Term("bias", weight, 0, 1, 1),)}))
    assert smooth(spec, [0.25, 0.25, 0.5], generate_cues(False))[-1].family == family


def test_a_label_without_terms_keeps_its_window_average():
    spec = replace(SPEC, labels=("car", "bus", "van"), families=SPEC.families | {"van": "road"})
    last = smooth(spec, [0.1, 0.1, 0.8], generate_cues(True))[-1]
    assert (last.mode, last.confidence) == ("van", pytest.approx(0.8, abs=0.01))


def test_a_ride_like_a_family_only_vehicle_is_not_named_until_that_has_an_output():
    ride = replace(RIDE, modes=RIDE.modes | {"van": (Term("stops", 12, -6, 0, 2),)}, family_only={"van": "road"})
    spec = replace(SPEC, ride=ride)
    assert smooth(spec, EVEN, generate_cues(True))[-1][:2] == ("unknown", "road")
    spec = replace(spec, labels=("car", "bus", "van"), families=SPEC.families | {"van": "road"})
    assert smooth(spec, [1 / 3] * 3, generate_cues(True))[-1].mode == "van"


def generate_windows(label, seed):
    """Return four minutes of noise. Vehicles surge, and a bus stops."""
    windows = np.random.default_rng(seed).normal(0, 0.3, (48, 500, 3))
    windows[(label == "bus") & (np.arange(48) % 12 >= 8)] /= 20
    windows[..., 0] += (label != "still") * np.sin(np.arange(24000) / 300).reshape(48, 500)
    return np.float32(windows + np.array([0, 0, 9.8]))


def fit_generated(spec, group_count):
    store = np.concatenate([generate_windows(SPEC.labels[index % 3], index) for index in range(9)])
    rows = np.arange(len(store))
    origins = tuple(Origin(str(index), str(index // 3 % group_count), None, "") for index in range(9))
    columns = (np.ones((len(rows), 1), bool), rows // 48 % 3, rows // 48, 5.0 * rows, np.full(len(rows), 100))
    return fit_rides(spec, WindowSet(SIGNAL.sensors, SPEC.labels, origins, store, rows, *columns))


def test_fitting_learns_the_cues_that_separate_the_classes():
    spec = replace(SPEC, ride=fit_generated(SPEC, 3))
    weights = {
        name: {t.feature: t.weight for t in terms} for name, terms in (spec.ride.modes | spec.ride.unstabilized).items()
    }
    assert weights["bus"]["stops"] > 1 and weights["car"]["stops"] < -1 and weights["road"]["sway"] > 1
    assert not spec.ride.stabilized and set(weights["bus"]) == {"stops"}  # sway is no road feature
    assert read_spec(write_checksum(encode_metadata(spec))) == spec
    assert fit_generated(replace(SPEC, labels=("car", "still")), 3).family_only == {"bus": "road"}


def test_fitting_learns_nothing_from_one_source():
    assert fit_generated(SPEC, 1) == RideSpec()


def test_a_real_subway_ride_gets_one_mode_at_either_hop_and_in_its_leg(shared):
    """The bundled model was trained on this ride, so this tests consistency and not accuracy."""
    model, recording = Model(), read_recording(shared / "corpus" / "nl-iphones-a" / "subway-01.npz")
    modes = set()
    for hop_s in (1, 5):
        predictions = Recognizer(model, hop_s).classify(recording)
        modes |= {one.mode for one in [*predictions, *decode_segments(model.spec, predictions)] if one.family == "rail"}
    assert len(modes - {"unknown"}) == 1
