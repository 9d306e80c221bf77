import numpy as np
import pytest

from runtime.spec import SignalSpec
from train.backend import start_keras
from train.data.window_set import Batch
from train.study.protocol import Protocol
from train.study.rows import EXPERIMENTS, ROWS, TCMH_CHANGES, select_rows

PAPER_SENSORS = ("linear_acceleration", "gyroscope", "magnetometer", "pressure")


def build_row(row, sensors=PAPER_SENSORS, window_s=5):
    start_keras()
    import keras

    from train.networks.inputs import Blueprint
    from train.study.networks import build_row_recipe

    keras.utils.set_random_seed(0)
    signal = SignalSpec(sensors, window_s=window_s)
    window = np.random.default_rng(0).normal(size=(4, signal.sample_count, signal.channel_count)).astype("f")
    examples = Batch(window, np.ones((4, len(sensors)), "f"))
    recipe = build_row_recipe(row, Protocol(None, sensors, 320, 32, 0, False, 0))
    return recipe.build(Blueprint(signal, 8, examples)), examples


def count_costs(model):
    from train.study.costs import count_multiply_adds

    return model.count_params(), count_multiply_adds(model)


def test_tcmh_has_the_size_of_the_papers_network():
    parameters, multiply_adds = count_costs(build_row("tcmh")[0])
    assert (parameters, round(multiply_adds / 1e6)) == (824_904, 687)


def test_msrlstm_has_its_published_size():
    assert build_row("msrlstm", window_s=3)[0].count_params() == 1_258_248


@pytest.mark.parametrize(
    ("row", "multiply_adds"),
    [
        ("cnn", 500 * 3 * 10 * 64 + 250 * 3 * 64 * 128 + 128 * 8),
        ("lstm", 500 * (10 + 128) * 512 + 128 * 8),
        ("cnn-lstm", 500 * 3 * 10 * 64 + 250 * (64 + 128) * 512 + 128 * 8),
    ],
)
def test_multiply_adds_are_those_worked_by_hand(row, multiply_adds):
    assert count_costs(build_row(row)[0])[1] == multiply_adds


def test_a_baseline_ignores_an_absent_sensor():
    model, (window, present) = build_row("cnn", window_s=0.2)
    present[:, 3] = 0
    changed = window + np.eye(10, dtype="f")[9] * np.arange(20, dtype="f")[:, None]
    assert np.array_equal(model([window, present]), model([changed, present]))
    assert not np.array_equal(model([window, present + 1]), model([changed, present + 1]))


def test_each_ablation_lacks_its_part_and_each_sweep_row_is_another_network():
    branches = {row: build_row(row, ("pressure",))[0].get_layer("branch_0") for row in EXPERIMENTS["ablations"]}
    kinds = {row: {type(layer).__name__ for layer in branch.layers} for row, branch in branches.items()}
    assert kinds["tcmh"] - kinds["no-attention"] == {"MultiHeadAttention"}
    assert kinds["tcmh"] - kinds["no-tcn"] == {"Conv1D", "Add", "ReLU"}
    from train.networks.tcmh.network import PAPER_SHAPE, TcmhShape

    assert TcmhShape(**TCMH_CHANGES["tcmh"]) == PAPER_SHAPE
    assert len({TcmhShape(**changes) for changes in TCMH_CHANGES.values()}) == 12 + 2 + 5


def test_rows_are_chosen_by_experiment_or_by_name():
    assert select_rows(["rf", "ablations", "tcmh"]) == ("rf", "tcmh", "no-tcn", "no-attention")
    assert select_rows([]) == ROWS
