from dataclasses import replace

import numpy as np
import pytest

from runtime import Prediction
from runtime.spec import ModelSpec
from tests.train.labelled import make_window_set
from train.data.modes import PAPER_MODES, get_families
from train.scoring.scores import NO_ANSWER, Scores
from train.scoring.smoothed import Predicted
from train.scoring.summary import Evaluation
from train.scoring.tables import print_breakdowns, print_table
from train.scoring.transitions import measure_transitions

SPEC = ModelSpec("test", PAPER_MODES, families=get_families(PAPER_MODES))


def script_predictions(windows, steps):
    """Return predictions with the (mode, family, confidence) of `steps`, so that scores can be worked by hand."""

    class Scripted(Predicted):
        def smooth(self, indices, start_s):
            return [predict(*steps[index], time_s) for index, time_s in zip(indices, start_s, strict=True)]

    def predict(mode, family, confidence, time_s):
        probabilities = {label: float(label == (mode if mode != "unknown" else family)) for label in PAPER_MODES}
        return Prediction(time_s, time_s + 5, mode, probabilities, mode, confidence, family, False, {})

    return Scripted(SPEC, windows, np.full((len(windows), 8), 1 / 8))


def test_scores_match_a_case_worked_by_hand():
    scores = Scores.count("abc", np.array([0, 0, 0, 1, 1]), np.array([0, 0, 1, 1, NO_ANSWER]))
    assert scores.accuracy == 0.6
    np.testing.assert_allclose([scores.precision, scores.recall], [[1, 1 / 2, 0], [2 / 3, 1 / 2, 0]])
    assert scores.macro_f1 == pytest.approx((0.8 + 0.5) / 2)  # c has no windows


def test_every_headline_matches_a_case_worked_by_hand():
    recordings = [
        ("bus", "a", 1, 4),
        ("walk", "b", 1, 4),
        ("walk", "c", 1, 2),
        ("bike", "c", 1, 2),
        ("other", "d", 1, 4),
    ]
    walk, bike, unknown = ("walk", "walk", 0.95), ("bike", "bike", 0.99), ("unknown", "unknown", 0.3)
    steps = [
        *[("unknown", "road", 0.95), ("unknown", "road", 0.5), ("car", "road", 0.6), ("bus", "road", 0.9)],
        *[walk, walk, walk, bike],
        *[walk, unknown],
        *[bike, bike],
        *[walk, ("walk", "walk", 0.89), unknown, ("other", "other", 1.0)],
    ]
    result = Evaluation.measure([script_predictions(make_window_set(recordings, {"b": "hand", "c": "pocket"}), steps)])
    metrics = {
        name: value for name, value in result.headlines().items() if "window" not in name and name not in result.rides
    }
    assert metrics == pytest.approx(
        {
            "macro-F1, smoothed": 100 * (0.4 + 0.8 + 0.8) / 3,  # bus, walk, bike
            "macro-F1, families": 100 * (1 + 0.8 + 0.8) / 3,  # the family is right while the mode is unknown
            "recall of walk, %": 200 / 3,
            "walk right in the hand, %": 75,
            "recall of bike, %": 100,
            "other given a confident mode, %": 25,
        }
    )
    assert result.confident == {"walk": (4, 4), "bike": (2, 3), "bus": (1, 1), "road": (1, 1)}
    assert {group: views["smoothed"].accuracy for group, views in result.by_group.items()} == {
        "a": 0.25,
        "b": 0.75,
        "c": 0.75,
    }
    assert list(result.by_carried) == ["hand", "pocket"]


def test_pooled_parts_keep_their_own_labels():
    wider = replace(SPEC, labels=("tram", *PAPER_MODES), families=get_families(("tram", *PAPER_MODES)))
    parts = [
        Predicted(SPEC, make_window_set([("tram", "a", 1, 2)]), np.eye(8)[[7, 7]]),
        Predicted(wider, make_window_set([("tram", "b", 2, 2)]), np.eye(9)[[0, 0]]),
    ]
    result = Evaluation.measure(parts)
    labels = np.array(result.scores["window"].labels)
    assert labels[result.probabilities.argmax(axis=1)].tolist() == ["subway", "subway", "tram", "tram"]
    assert result.scores["window"].accuracy == 0.5
    assert result.answers.true_family.tolist() == ["rail"] * 4


def test_spliced_trips_give_the_delay_and_the_false_changes():
    windows = make_window_set([("still", "a", None, 36), ("walk", "a", None, 36), ("other", "a", None, 36)])
    predicted = ["walk", "still"] + ["still"] * 34 + ["still", "walk"] + ["walk"] * 34 + ["run"] * 36
    predicted[10:20] = ["bike"] * 10
    part = script_predictions(windows, [(mode, mode, 1.0) for mode in predicted])
    # In either order, the second window after the splice is right, and there is one false change in six minutes.
    assert measure_transitions([part]) == (10.0, 10.0, 1)


def test_many_groups_print_as_the_worst_ones(capsys):
    windows = make_window_set([("walk", f"day{index}", None, 1) for index in range(50)])
    print_breakdowns(
        [Evaluation.measure([script_predictions(windows, [("walk",) * 2 + (1,)] * 49 + [("run", "run", 1)])])]
    )
    table = capsys.readouterr().out
    assert "the worst 40 of 50" in table and table.count("day") == 40 and table.index("day49") < table.index("day0")


def test_a_table_escapes_control_characters(capsys):
    print_table(["\x1b[2J"], [["\x1b]0;title\x07[b]"]])
    table = capsys.readouterr().out
    assert "\x1b" not in table and r"\x1b]0;title\x07[b]" in table


def test_ride_metrics_weigh_each_source_equally():
    recordings = [("bus", "a", 1, 40), ("car", "b", 1, 4), ("tram", "c", 1, 2), ("still", "d", 1, 10)]
    bus, car, still = ("bus", "road", 0.9), ("car", "road", 0.9), ("still", "still", 0.9)
    road, rail = ("unknown", "road", 0.9), ("unknown", "rail", 0.9)
    steps = [*[bus] * 38, road, car, *[still, still, bus, car], *[rail, bus], *[still] * 9, rail]
    result = Evaluation.measure([script_predictions(make_window_set(recordings), steps)])
    assert {name: value for name, value in result.rides.items() if "confidence" not in name} == pytest.approx(
        {
            "ride time shown as stationary, %": 50 / 3,
            "rest shown as a vehicle, %": 10,
            "ride time with the right family, %": (100 + 50 + 50) / 3,
            "tram time with the right family, %": 50,
            "a named vehicle is right, where the family is, %": 100 * (38 / 40 + 1 / 4) / (39 / 40 + 2 / 4),
            "a vehicle is named, after 3 minutes of a ride, %": 75,
            "rides of 3 minutes or more with the right mode in legs, %": 100,
        }
    )
    assert "tram" not in result.scores["smoothed"].labels and result.scores["families"].support.sum() == 56
