import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime import InputError, Recording, Samples
from runtime.simulate import save_npz, simulate_trip
from runtime.spec import SignalSpec
from tests.train.labelled import make_window_set
from train.data.degrade import degrade
from train.data.load import DataChoice, load_windows
from train.data.splits import choose_folds, split_windows
from train.networks.recipe import Feed, Recipe
from train.recipes import RECIPES


def test_slow_broken_and_repeated_recordings_are_skipped_with_a_warning(tmp_path, capsys):
    save_npz(simulate_trip([("walk", 20)]), tmp_path / "walk" / "a.npz")
    shutil.copytree(tmp_path / "walk", tmp_path / "walking")
    save_npz(simulate_trip([("car", 20)], rate_hz=5), tmp_path / "car" / "slow.npz")
    for seed in range(2):
        time_s, values = simulate_trip([("car", 20)], seed=seed).sensors["accelerometer"]
        save_npz(Recording({"accelerometer": Samples(time_s + time_s // 3, values)}), tmp_path / "car" / f"{seed}.npz")
    (tmp_path / "car" / "broken.npz").write_bytes(b"PK\3\4 cut short")
    windows = load_windows(DataChoice(tmp_path), SignalSpec())
    assert (windows.labels, len(windows)) == (("walk",), 4)
    assert dict(windows.skipped).keys() == {"walking/a.npz", *(f"car/{n}.npz" for n in (0, 1, "slow", "broken"))}
    notes = capsys.readouterr().err
    assert "car/slow.npz: too slow" in notes and "Skipped car/broken.npz" in notes and "repeats walk/a.npz" in notes
    assert "car/0.npz, car/1.npz: the acceleration has a gap in every 5 s" in notes
    assert len(load_windows(DataChoice(tmp_path), RECIPES["tcmh-lite"].training_signal)) == 8


def test_a_label_that_the_data_lacks_is_refused(trips):
    with pytest.raises(InputError, match="wlak"):
        load_windows(DataChoice(trips, labels=("still", "wlak")), SignalSpec())


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 7), st.none(), st.integers(1, 60)), min_size=1),
    st.integers(0, 99),
)
def test_a_grouped_split_trains_every_label_and_divides_a_group_only_by_time(recordings, seed):
    windows = make_window_set(recordings)
    parts = split_windows(windows, "group", seed)[:3]
    assert sorted(np.concatenate([part.row for part in parts])) == list(windows.row)
    assert set(parts[0].label) == set(windows.label)
    single_group_labels = [
        label for label in set(windows.label) if len(set(windows.groups()[windows.label == label])) == 1
    ]
    groups = [set(part.groups()[~np.isin(part.label, single_group_labels)]) for part in parts]
    assert sum(map(len, groups)) == len(set.union(*groups))
    for label in single_group_labels:
        assert (np.diff(np.concatenate([part.start_s[part.label == label] for part in parts])) > 0).all()


def test_the_random_split_is_three_one_one_and_called_optimistic():
    split = split_windows(make_window_set([(0, "a", 1, 60), (1, "b", 2, 40), (1, "c", 0, 9)]), "random", 0)
    assert [len(part) for part in split[:3]] == [69, 20, 20]  # fold 0 is for training only
    assert "optimistic" in split.name


def test_a_test_fold_is_held_out_whole_and_must_hold_whole_groups():
    recordings = [(label, group, group // 2, 10) for label in range(2) for group in range(8)]
    split = split_windows(make_window_set(recordings), "group", 0, test_fold=2)
    assert len(split.test) == 40 and split.test.in_folds([2]).all()
    with pytest.raises(InputError, match="both inside and outside"):
        split_windows(make_window_set([*recordings, (0, 4, 3, 5)]), "group", 0, test_fold=2)


def test_groups_are_assigned_to_folds_only_where_the_manifest_has_none():
    recordings = [(label, f"{day}-{label}", None, 10) for day in range(5) for label in range(2)]
    fold_of_group = choose_folds(make_window_set(recordings), may_assign=True)
    for label in "01":
        assert sorted(fold for group, fold in fold_of_group.items() if group.endswith(label)) == [1, 2, 3, 4, 5]
    with pytest.raises(InputError, match="fold column"):
        choose_folds(make_window_set(recordings), may_assign=False)
    given = [(0, "a", 3, 5), (0, "b", 4, 5), (0, "slow", 0, 5)]
    assert choose_folds(make_window_set(given), may_assign=True) == {"a": 3, "b": 4}
    with pytest.raises(InputError, match="both inside and outside"):
        choose_folds(make_window_set([*given, (0, "a", 4, 5)]), may_assign=True)


def test_batches_balance_the_labels():
    windows = make_window_set([(0, "a", None, 900), (1, "b", None, 30), (2, "c", None, 3)])
    source = Feed(windows, Recipe("test", None, SignalSpec(sensors=("pressure",))), 0)
    assert np.abs(np.bincount(source.draw(5, 300)[1]) - 100).max() <= 2


def test_degrading_changes_the_rate_and_sensors_but_keeps_gaps():
    recording = simulate_trip([("walk", 10)])
    time_s, _ = recording.sensors["gyroscope"]
    time_s[500:] += 3
    ((sensor, samples),) = degrade(recording, ("gyroscope",), 25).sensors.items()
    assert sensor == "gyroscope" and sorted(set(np.diff(samples.time_s).round(2))) == [0.04, 3.04]
