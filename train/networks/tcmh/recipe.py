"""How TCMH is trained: for use on any phone, or as in the paper."""

from dataclasses import replace
from functools import partial

from runtime.sensors import DEFAULT_SENSORS
from runtime.spec import SignalSpec
from train.checkpoint import Checkpoint
from train.data.splits import Split
from train.networks.recipe import Recipe
from train.networks.tcmh.fast_view import build_fast_view
from train.networks.tcmh.moments import measure_moments
from train.networks.tcmh.network import build_paper_tcmh, build_tcmh
from train.networks.tcmh.tied import TiedTcmh
from train.networks.varied_feed import VariedFeed

PAPER_SIGNAL = SignalSpec(sensors=("linear_acceleration", "gyroscope", "magnetometer", "pressure"))
_MOMENT_WINDOW_COUNT = 256


def _add_attention_moments(checkpoint: Checkpoint, split: Split, recipe: Recipe, seed: int) -> Checkpoint:
    examples, _ = recipe.feed(split.train, recipe, seed).draw(0, _MOMENT_WINDOW_COUNT)
    return replace(checkpoint, arrays=checkpoint.arrays | measure_moments(checkpoint.model, examples))


PAPER = Recipe(
    "tcmh",
    partial(build_paper_tcmh, absolute_pressure=True),
    PAPER_SIGNAL,
    fast_view=build_fast_view,
    finish=_add_attention_moments,
    augments_samples=False,
)
TCMH = Recipe(
    "tcmh",
    build_tcmh,
    SignalSpec(sensors=DEFAULT_SENSORS),
    feed=VariedFeed,
    fast_view=build_fast_view,
    relative=TiedTcmh,
    finish=_add_attention_moments,
    paper=PAPER,
    epochs=10,
    gpu_batch_size=256,
    learning_rate=1e-4,  # a higher one undoes the pretraining
    example_count=1,
    slowest_rate_hz=1.0,
)
