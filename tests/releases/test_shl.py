import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from runtime import InputError
from runtime.spec import SignalSpec
from tests.releases import layouts
from tests.releases.layouts import THREE_SENSORS, simulate_labelled_trip, write_continuous, write_day, write_frames
from tests.releases.reading import compute_runtime_windows, get_labels, get_values, load_path
from train.data.releases import load as release_load
from train.data.splits import split_windows

LEGS = [("walk", 10), ("subway", 10)]


def select_three_sensors(values):
    return {sensor: values[sensor] for sensor in THREE_SENSORS}


def test_a_day_gives_the_windows_that_inference_would(tmp_path):
    values, labels = simulate_labelled_trip([("walk", 60), ("subway", 75)])
    write_day(tmp_path / "SHLDataset_preview_v1/User1/220617", values, labels)
    windows = load_path(tmp_path)
    assert get_labels(windows) == ["walk"] * 12 + ["subway"] * 15
    assert isinstance(windows.store, np.memmap)
    assert_allclose(get_values(windows), compute_runtime_windows(values), atol=1e-5)
    assert_allclose(get_values(windows)[1, :, 3:6], values["linear_acceleration"][500:1000], atol=1e-5)
    assert_allclose(windows.start_s, layouts.EPOCH_MS / 1000 + 5 * np.arange(27), rtol=0, atol=1e-3)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=st.dictionaries(st.integers(1, 2999), st.sampled_from([7, 400, 9_000, 100_000]), max_size=3))
def test_gaps_and_jitter_are_windowed_as_at_inference(tmp_path_factory, steps):
    values, labels = simulate_labelled_trip([("bike", 30)])
    steps_ms = np.full(3000, 10.0)
    steps_ms[list(steps)] = list(steps.values())
    time_ms = steps_ms.cumsum()
    directory = tmp_path_factory.mktemp("shl")
    write_continuous(directory, values, labels, layouts.EPOCH_MS + time_ms)
    expected = compute_runtime_windows(select_three_sensors(values), (time_ms - time_ms[0]) / 1000)
    assert_allclose(get_values(load_path(directory)), expected, atol=1e-4)


def test_null_mixed_and_nan_windows_are_dropped_and_counted(tmp_path, capsys):
    values, labels = simulate_labelled_trip([(None, 10), ("walk", 7), ("run", 23)])
    values["pressure"][2499] = np.nan
    values["accelerometer"][3000:3100] = np.nan
    write_day(tmp_path / "User1/220617", values, labels)
    for _ in ("parsed", "cached"):
        windows = load_path(tmp_path)
        assert get_labels(windows) == ["walk", "run", "run"]
        assert_allclose(windows.start_s - layouts.EPOCH_MS / 1000, [10, 25, 35], atol=1e-3)
        assert np.isfinite(get_values(windows)).all()
        assert "kept 3 windows; dropped 2 null, 1 mixed-label, 2 NaN" in capsys.readouterr().err
    assert len(load_path(tmp_path, SignalSpec(sensors=("linear_acceleration", "gyroscope")))) == 5


def test_a_clock_that_steps_back_starts_new_windows(tmp_path):
    values, labels = simulate_labelled_trip(LEGS)
    write_continuous(tmp_path, values, labels, np.tile(layouts.make_times_ms(1000), 2))
    assert sorted(get_labels(load_path(tmp_path))) == ["subway", "subway", "walk", "walk"]


@pytest.fixture
def preview(tmp_path):
    for seed, day in enumerate(["User1/220617", "User1/m220617", "User1/260617", "User2/220617", "User3/070717"]):
        for index, position in enumerate(["Hips", "Bag"][: 1 if day == "User3/070717" else 2]):
            time_ms = layouts.make_times_ms(2000, layouts.EPOCH_MS + 10**6 * seed)
            write_day(tmp_path / day, *simulate_labelled_trip(LEGS, 10 * seed + index), position, time_ms)
    return tmp_path


def test_days_are_groups_users_are_folds_and_positions_can_be_chosen(preview):
    windows = load_path(preview)
    groups = {origin.group for origin in windows.origins}
    assert groups == {"user1/220617", "user1/260617", "user2/220617", "user3/070717"}
    assert (len(windows), len(load_path(preview, positions=("bag",))), len(load_path(preview, folds=(2, 3)))) == (
        36,
        16,
        12,
    )
    assert set(get_labels(load_path(preview, labels=("subway",)))) == {"subway"}
    with pytest.raises(InputError, match=r"requests hand, but .* has the positions bag, hips"):
        load_path(preview, positions=("hand",))
    with pytest.raises(InputError, match="--labels names car"):
        load_path(preview, labels=("car",))


def test_simultaneous_positions_stay_on_one_side_of_any_split(preview):
    for seed, position in enumerate(["Hand", "Torso"]):
        write_day(
            preview / "User4/220617",
            *simulate_labelled_trip([("car", 40)], seed),
            position,
            layouts.make_times_ms(4000, 0),
        )
    for windows in (load_path(preview), load_path(preview, folds=(4,))):  # one group alone is split by time
        for kind in ("random", "group"):
            *sides, _ = split_windows(windows, kind, seed=1)
            assert sum(map(len, sides)) == len(windows) > len(sides[0])
            assert sum(len(set(side.start_s)) for side in sides) == len(set(windows.start_s))


def test_a_copied_day_is_used_once(tmp_path, capsys):
    for day in ("User1/220617", "User1/220617 copy"):
        write_day(tmp_path / day, *simulate_labelled_trip(LEGS))
    assert len(load_path(tmp_path)) == 4
    assert "it duplicates User1/220617/Hips_Motion.txt" in capsys.readouterr().err


@pytest.mark.parametrize("order_is_beside", [False, True])
def test_2018_is_sorted_by_its_order_file(tmp_path, monkeypatch, order_is_beside):
    monkeypatch.setattr(release_load, "GROUP_DURATION_S", 120)
    values, labels = simulate_labelled_trip([("still", 60), ("walk", 62), ("car", 58)])
    write_frames(tmp_path / "train", values, labels, 6000, order=[2, 3, 1])
    if order_is_beside:
        (tmp_path / "train/train_order.txt").rename(tmp_path / "train_order.txt")
    windows = load_path(tmp_path)
    assert get_labels(windows) == ["still"] * 12 + ["walk"] * 12 + ["car"] * 11
    assert_allclose(get_values(windows), np.delete(compute_runtime_windows(values), 24, axis=0), atol=1e-5)
    assert windows.groups().tolist() == [0] * 24 + [1] * 11


def test_2019_groups_its_positions_by_time(tmp_path, monkeypatch):
    monkeypatch.setattr(release_load, "GROUP_DURATION_S", 10)
    for seed, directory in enumerate(["a/train/Bag", "b/train/Hips", "validate/Hips", "test"]):
        write_frames(tmp_path / directory, *simulate_labelled_trip(LEGS, seed))
    (tmp_path / "test/Label.txt").unlink()
    windows = load_path(tmp_path)
    assert windows.groups().tolist() == [0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 3, 3]
    assert len(split_windows(windows, "group", 0, test_fold=2).test) == 4
    hips = load_path(tmp_path, positions=("hips",), folds=(1,))
    assert_allclose(get_values(hips), compute_runtime_windows(simulate_labelled_trip(LEGS, 1)[0]), atol=1e-5)


def test_2023_derives_linear_acceleration_and_has_no_pressure(tmp_path):
    values, labels = simulate_labelled_trip(LEGS)
    write_continuous(tmp_path / "train/Hand", values, labels)
    windows = load_path(tmp_path, positions=("hand",))
    assert "pressure" not in windows.sensors
    assert get_labels(windows) == ["walk", "walk", "subway", "subway"]
    assert_allclose(get_values(windows), compute_runtime_windows(select_three_sensors(values)), atol=1e-5)


def test_2024_takes_zeros_for_a_missing_sensor(tmp_path, capsys):
    values, labels = simulate_labelled_trip(LEGS)
    values["gyroscope"][500:1000] = values["accelerometer"][1000:1500] = 0
    write_frames(tmp_path / "validation/Torso", values, labels, separator=",", sensors=THREE_SENSORS)
    windows = load_path(tmp_path)
    assert windows.present.tolist() == [[True] * 4, [True, True, False, True], [True] * 4]
    assert_allclose(get_values(windows), compute_runtime_windows(select_three_sensors(values)), atol=1e-5)
    assert "1 windows with frozen acceleration" in capsys.readouterr().err
