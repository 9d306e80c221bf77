import numpy as np
import pytest
from numpy.testing import assert_allclose

from runtime import InputError
from runtime.simulate import save_npz, simulate_trip
from runtime.spec import SignalSpec
from tests.releases.layouts import THREE_SENSORS, make_htc_samples, write_htc
from tests.releases.reading import compute_runtime_windows, get_labels, get_values, load_path

PAPER_SENSORS = ("linear_acceleration", "gyroscope", "magnetometer", "pressure")
TABLES = ["bicycle/1.txt", "vehicle/MRT/1.txt", "vehicle/motorcycle/1.txt", "vehicle/HSR/1.txt"]
LOGS = [
    "data_raw_training/3_Bike/1_Pocket/a/b/1.log",
    "data_raw_testing/7_MRT/2_Hand/1.log",
    "data_raw_training/4_Motor/1_Pocket/1.log",
    "data_raw_training/9_HSR/1_Pocket/1.log",
]


@pytest.mark.parametrize("names", [TABLES, LOGS])
def test_both_layouts_are_resampled_by_their_timestamps(tmp_path, names):
    for seed, name in enumerate(names):
        write_htc(tmp_path / "HTC" / name, make_htc_samples("bike", 16, seed))
    assert sorted(get_labels(load_path(tmp_path))) == ["bike"] * 3 + ["subway"] * 3
    samples = make_htc_samples("bike", 16, seed=0)
    tagged = {name: [row for row in samples if row[1] == name[0].upper()] for name in THREE_SENSORS}
    expected = compute_runtime_windows(
        {sensor: np.array([xyz for _, _, xyz in rows]) for sensor, rows in tagged.items()},
        {sensor: np.array([time_ns / 1e9 for time_ns, _, _ in rows]) for sensor, rows in tagged.items()},
    )
    assert_allclose(get_values(load_path(tmp_path, labels=("bike",))), expected, atol=1e-5)
    assert load_path(tmp_path, SignalSpec(sensors=PAPER_SENSORS)).store.shape == (6, 500, 9)


def test_logs_have_positions_and_folds(tmp_path):
    for seed, name in enumerate([*LOGS, "data_raw_training/3_Bike/2_Hand/a/b/1.log"]):
        write_htc(tmp_path / name, make_htc_samples("bike", 6, seed))
    assert get_labels(load_path(tmp_path, positions=("pocket",))) == ["bike"]
    assert get_labels(load_path(tmp_path, folds=(3,))) == ["subway"]
    assert load_path(tmp_path, folds=(1,)).groups().tolist() == [0, 0]


@pytest.mark.parametrize("name", [TABLES[0], LOGS[0]])
def test_nan_windows_are_dropped_and_empty_files_ignored(tmp_path, capsys, name):
    samples = make_htc_samples("bike", 16)
    samples[1000][2][1] = float("nan")
    write_htc(tmp_path / name, samples)
    (tmp_path / name).with_stem("0").touch()
    assert len(load_path(tmp_path)) == 2
    assert "1 NaN" in capsys.readouterr().err


def test_a_trip_in_other_units_is_skipped_and_the_others_stay(tmp_path, capsys):
    write_htc(tmp_path / TABLES[0], make_htc_samples("bike", 6))
    in_g = [(time_ns, tag, np.divide(xyz, 9.8)) for time_ns, tag, xyz in make_htc_samples("bike", 16, seed=1)]
    write_htc(tmp_path / TABLES[1], in_g)
    assert get_labels(load_path(tmp_path)) == ["bike"]
    assert "1.txt: " in capsys.readouterr().err


def test_an_unknown_mode_is_skipped_with_a_note(tmp_path, capsys):
    for seed, name in enumerate([LOGS[0], "data_raw_training/11_Ferry/1_Pocket/1.log"]):
        write_htc(tmp_path / name, make_htc_samples("bus", 6, seed))
    assert get_labels(load_path(tmp_path)) == ["bike"]
    assert "11_Ferry: its name is not one of" in capsys.readouterr().err


def test_paths_with_a_tilde_are_skipped_but_the_release_may_lie_under_one(tmp_path):
    names = ["1_Pocket/1.log", "1_Pocket/~1.log", "1_Pocket/a~/1.log", "2_Hand~/1.log"]
    for seed, name in enumerate(names):
        write_htc(tmp_path / "DOWNLO~1/data_raw_training/3_Bike" / name, make_htc_samples("bike", 6, seed))
    assert get_labels(load_path(tmp_path)) == ["bike"]


def test_own_recordings_in_directories_of_the_same_names_are_not_detected_as_htc(tmp_path):
    for seed, name in enumerate(["still", "walk", "vehicle/car"]):
        save_npz(simulate_trip([("walk", 6)], seed=seed), tmp_path / name / "trip.npz")
    assert load_path(tmp_path).labels == ("still", "walk", "vehicle")
    with pytest.raises(InputError, match="--positions applies to SHL and HTC"):
        load_path(tmp_path, positions=("hips",))
