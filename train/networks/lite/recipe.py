"""How tcmh-lite is trained."""

from runtime.spec import SignalSpec
from train.data.modes import OTHER
from train.networks.lite.feed import INGREDIENTS, LiteFeed, compute_acceptance_loss
from train.networks.lite.network import build_lite
from train.networks.recipe import Recipe

LITE = Recipe(
    "tcmh-lite",
    build_lite,
    SignalSpec(min_rate_hz=10.0),
    feed=LiteFeed,
    loss=compute_acceptance_loss,
    non_modes=(OTHER,),
    ingredients=INGREDIENTS,
    step_count=2000,
    batch_size=128,
    learning_rate=6e-3,
    weight_decay=0.2,
    callback_steps=25,
    validation_size=0,  # its budget is too short to overfit, and it needs every source to learn from
    example_count=1,
    embedding_count=4096,
    slowest_rate_hz=1.0,
)
