"""What the shipped int8 files must do. Tables here are generated differently from those in training."""

import csv
from itertools import groupby

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

from runtime import Model, Recognizer, Recording, Samples
from runtime.readers import read_recording
from runtime.simulate import DEMO_LEGS, MOTIONS, simulate_trip
from train.data.degrade import degrade
from train.data.modes import PAPER_MODES


def list_window_modes(model, recordings):
    return np.array([one.window_mode for recording in recordings for one in Recognizer(model).classify(recording)])


def transform_values(recording, change):
    sensors = recording.sensors.items()
    return Recording({name: Samples(time_s, change(name, values)) for name, (time_s, values) in sensors})


@pytest.fixture(scope="module", params=["simulated", "real"])
def recordings(request):
    if request.param == "simulated":
        return [simulate_trip([(mode, 30)], seed=seed) for mode in MOTIONS for seed in range(8)]
    corpus = request.getfixturevalue("shared") / "corpus"
    with (corpus / "manifest.csv").open() as manifest:
        rows = [row for row in csv.DictReader(manifest) if row["group"] in ("nl-iphones-a", "nl-iphone-c")]
    return [read_recording(corpus / row["path"]) for row in rows]


@pytest.mark.parametrize("name", ["tcmh", "tcmh-lite"])
def test_a_bundled_model_has_the_papers_modes_and_fits_its_size(name):
    model = Model(name)
    assert (model.spec.name, model.spec.labels) == (name, PAPER_MODES)
    assert model.path.stat().st_size <= {"tcmh": 700_000, "tcmh-lite": 300_000}[name]


@pytest.mark.parametrize("noise_m_s2", [0.002, 0.01, 0.03, 0.08])
def test_a_phone_on_a_table_is_still_whatever_its_noise_floor(noise_m_s2):
    rng, tables = np.random.default_rng(7), []
    for rate_hz in (25, 50, 100, 200):
        for sensor_count in (1, 2, 3, 4):
            time_s = np.arange(50 * rate_hz) / rate_hz
            facing = Rotation.random(random_state=rng)
            at_rest = {
                "accelerometer": (facing.apply([0, 0, 9.8]), noise_m_s2),
                "gyroscope": (rng.normal(0, 0.002, 3), noise_m_s2 / 8),
                "magnetometer": (facing.apply([0, 19, -45]), 0.2 + 8 * noise_m_s2),
                "pressure": (np.array([987.0]), 0.02),
            }
            sensors = {}
            for name, (level, noise) in list(at_rest.items())[:sensor_count]:
                smoothed = lfilter([0.8], [1, -0.2], rng.laplace(0, noise / 2**0.5, (len(time_s), len(level))), axis=0)
                sensors[name] = Samples(time_s, level + smoothed)
            tables.append(Recording(sensors))
    assert np.mean(list_window_modes(Model(), tables) == "still") >= 0.98


def test_a_table_is_still_in_a_browsers_coarse_samples():
    time_s = np.arange(1800) / 60
    levels = {"accelerometer": [0, 0.1, 9.8], "linear_acceleration": [0, 0, 0], "gyroscope": [0, 0, 0]}
    table = Recording({name: Samples(time_s, np.tile(level, (1800, 1))) for name, level in levels.items()})
    assert set(list_window_modes(Model(), [table])) == {"still"}


@pytest.mark.parametrize(
    ("name", "mode"),
    [("walk-arm-swing.csv", "walk"), ("walk-phone-held-flat.zip", "walk"), ("table-in-magnetic-hum.csv", "still")],
)
def test_a_phone_in_the_hand_or_in_a_magnetic_hum_is_not_riding(shared, name, mode):
    assert {one.mode for one in Recognizer().classify(read_recording(shared / "cases" / name))} == {mode}


@pytest.mark.parametrize("mode", ["still", "walk", "run"])
def test_a_log_at_10_hz_is_classified(mode):
    logs = [degrade(simulate_trip([(mode, 30)], seed=seed), rate_hz=10) for seed in range(8)]
    assert np.mean(list_window_modes(Model(), logs) == mode) >= 0.9


def test_turning_the_phone_changes_hardly_a_label(recordings):
    model, rotation = Model(), Rotation.from_rotvec([2.1, -0.7, 0.9]).as_matrix()
    turned = [
        transform_values(one, lambda name, values: values if name == "pressure" else values @ rotation)
        for one in recordings
    ]
    assert np.mean(list_window_modes(model, turned) == list_window_modes(model, recordings)) >= 0.99


@pytest.mark.parametrize(("name", "step"), [("tcmh-lite", 1), ("tcmh", 8)])
def test_altitude_and_weather_change_hardly_a_label(recordings, name, step):
    model, recordings = Model(name), recordings[::step]
    higher = [transform_values(one, lambda name, values: values - 50 * (name == "pressure")) for one in recordings]
    assert np.mean(list_window_modes(model, higher) == list_window_modes(model, recordings)) >= 0.99


@pytest.mark.parametrize("name", ["tcmh", "tcmh-lite"])
def test_the_mask_alone_decides_that_a_sensor_is_absent(name):
    model = Model(name)
    window = model.spec.golden[1].make_window(model.spec.signal)
    present = np.ones(len(model.spec.signal.sensors), np.float32)
    present[-3:] = 0
    emptied = window.copy()
    emptied[:, -7:] = 0
    np.testing.assert_allclose(model.predict(window, present), model.predict(emptied, present), atol=1e-6)


@pytest.mark.parametrize(("name", "seed_count"), [("tcmh", 10), ("tcmh-lite", 30)])
def test_the_demo_trip_reads_as_its_legs_on_nearly_every_seed(name, seed_count):
    """By family, since one minute of a simulated ride cannot tell a car from a bus."""
    model, correct_count = Model(name), 0
    expected = [model.spec.families.get(mode, mode) for mode, _ in DEMO_LEGS]
    for seed in range(seed_count):
        families = [
            one.family for one in Recognizer(model).classify(simulate_trip(seed=seed)) if one.family != "unknown"
        ]
        correct_count += [family for family, _ in groupby(families)] == expected
    assert correct_count >= 0.9 * seed_count
