import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from runtime.simulate import save_npz, simulate_trip
from tests.train.tiny import invoke_command
from train import recipes
from train.commands.crossval import crossval_command
from train.cross_validation import crossval


def test_the_folds_that_were_left_out_are_pooled(trips, tmp_path, monkeypatch, few_lite_batches):
    lite = recipes.RECIPES["tcmh-lite"]
    # With one view of each fold's model, all conditions share one traced graph.
    monkeypatch.setitem(recipes.RECIPES, "tcmh-lite", replace(lite, fast_view=cache(lite.fast_view)))
    save_npz(simulate_trip([("run", 20)], seed=77), tmp_path / "jumps.npz")
    rows = [f"{path},{path.parent.name},{1 + int(path.stem) % 2},hand" for path in trips.glob("*/*.npz")]
    (tmp_path / "manifest.csv").write_text("\n".join(["path,label,fold,carried", *rows, "jumps.npz,other,1,"]))
    options = ["--labels", "still,walk,run", "--seeds", 1, "--epochs", 300, "--conditions", "--out", tmp_path]
    tables = invoke_command(crossval_command, "--data", tmp_path, *options).stdout
    for heading in ("families at 10 Hz", "walk right in the hand", "other given a confident", "by group", "by carried"):
        assert heading in tables

    scores = json.loads((tmp_path / "scores.json").read_text())
    (pooled,) = scores["seeds"]
    assert pooled["window_count"] == 72 and pooled["accuracy"] > 0.9 and pooled["labels"] == ["still", "walk", "run"]
    assert pooled["other"]["window_count"] == 4 and len(pooled["by_group"]) == 12
    assert 60 <= scores["at_10_hz"][0]["window_count"] <= 72
    assert "three_sensors_window" in scores["conditions"]["25 Hz"]
    assert "three_sensors_window" not in scores["conditions"]["accelerometer alone"]
    with np.load(tmp_path / "seed0.npz") as saved:
        is_right = saved["labels"][saved["probabilities"].argmax(axis=1)] == saved["true_mode"]
        assert is_right.sum() == round(72 * pooled["accuracy"]) and len(is_right) == 76


def test_fine_tuning_is_scored_on_days_that_it_left_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = ["recording,start_s,end_s,mode"]
    for day in range(2):
        save_npz(simulate_trip([("still", 30), ("run", 30)], 50, seed=day), tmp_path / f"day{day}.npz")
        rows += [f"day{day}.npz,0,30,still", f"day{day}.npz,30,60,skipping"]
    (tmp_path / "legs.csv").write_text("\n".join(rows))
    result = crossval("legs.csv", base="tcmh-lite", seeds=1)
    before, after = (one.to_document()["per_mode"]["skipping"]["recall"] for one in (result.before, result.seeds[0]))
    assert before == 0 and after > 0.5
    assert [set(part.windows.origin) for part in result.seeds[0].predicted] == [{0}, {1}]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["day0.npz", "day1.npz", "legs.csv"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "fold column"),
        (["--without", "luck"], "--without takes"),
        (["--from", "tcmh-lite", "--epochs", 1], "cannot go with it"),
        (["--from", "tcmh-lite", "--model", "tcmh"], "--from is a tcmh-lite"),
    ],
)
def test_a_user_error_gets_one_message(trips, arguments, cause):
    assert cause in invoke_command(crossval_command, *arguments, "--data", trips, status=1).stderr
