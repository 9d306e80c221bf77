"""`train.fit` and `train.fine_tune`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from runtime.console import log_message
from runtime.errors import InputError
from runtime.labels import normalize_label
from train.backend import start_keras
from train.data.load import Data, DataChoice, load_windows
from train.data.splits import split_windows
from train.fitting.types import MAX_LOSS, Trained, TrainingOptions

DEFAULT_CHECKPOINT = "build/model.keras"


def fit(
    data: Data,
    *,
    model: str | None = None,
    out: str | os.PathLike[str] = DEFAULT_CHECKPOINT,
    split: Literal["group", "random", "none"] = "group",
    test_fold: int | None = None,
    epochs: float | None = None,
    minutes: float | None = None,
    families: Mapping[str, str] | None = None,
    roles: Mapping[str, str] | None = None,
    family_only: Sequence[str] = (),
    paper: bool = False,
    seed: int = 0,
) -> Trained:
    """Train a model of the labels in `data`, write its checkpoint to `out`, and back up any file that is there.

    `model` names a network to train from random weights. Without it, a small data set adapts the bundled model.
    `split` and `test_fold` select the test windows, and `epochs` and `minutes` set the budget. `families` and `roles`
    override the defaults by label, as in {"e-scooter": "bike"} and {"desk": "stationary"}. The vehicle labels
    in `family_only` train their family and get no output. `paper` selects the network's published protocol.

    Raises NoBetterError, and does not write `out`, if the model is no better than chance.
    """
    choice = DataChoice.from_data(data)
    options = TrainingOptions(split, test_fold, epochs, minutes, seed, families or {}, roles or {})
    start_keras()
    from train.fitting.files import lock_output
    from train.fitting.methods import save_if_accepted, train_default_model, train_new_network
    from train.recipes import DEFAULT_RECIPE, find_paper_recipe, find_recipe

    recipe = find_paper_recipe(model) if paper else None if model is None else find_recipe(model)
    if family_only := tuple(map(normalize_label, family_only)):
        if recipe is None:
            raise InputError(f"--family-only applies to a new network: add --model {DEFAULT_RECIPE.name}")
        recipe = recipe.with_family_only(family_only)
    with lock_output(Path(out)) as files:
        windows = load_windows(choice, (recipe or DEFAULT_RECIPE).training_signal)
        if missing := [label for label in family_only if label not in windows.labels]:
            raise InputError(f"--family-only names {', '.join(missing)}, but the data has {', '.join(windows.labels)}")
        if recipe:
            candidate = train_new_network(recipe, windows, options, files)
        else:
            candidate = train_default_model(windows, options, files)
        recorded = {"model": model, "paper": paper, "family_only": family_only, "max_loss": None}
        return save_if_accepted(candidate, files, _describe_options(choice, options) | recorded)


def fine_tune(
    model: str | os.PathLike[str],
    data: Data,
    *,
    out: str | os.PathLike[str] = DEFAULT_CHECKPOINT,
    split: Literal["group", "random", "none"] = "group",
    test_fold: int | None = None,
    families: Mapping[str, str] | None = None,
    roles: Mapping[str, str] | None = None,
    max_loss: float | None = None,
    all_layers: bool = False,
    epochs: float | None = None,
    minutes: float | None = None,
    seed: int = 0,
) -> Trained:
    """Adapt `model`, a bundled name or a checkpoint, to `data`. It keeps its labels, and gains any new ones.

    The last layer is refitted up to eight times, until no cluster of a base class loses more recall than `max_loss`
    (0.1 if None). `all_layers` instead trains the whole network, within `epochs` or `minutes`, on data that has all
    its labels. The other parameters are those of `fit`.

    Raises NoBetterError, and does not write `out`, if the result is no better than `model` or than chance.
    """
    choice, loss_limit = DataChoice.from_data(data), MAX_LOSS if max_loss is None else max_loss
    options = TrainingOptions(split, test_fold, epochs, minutes, seed, families or {}, roles or {}, loss_limit)
    if not all_layers and (epochs or minutes):
        raise InputError(
            "--from refits one layer in seconds, so it takes --epochs and --minutes only with --all-layers"
        )
    if all_layers and max_loss is not None:
        raise InputError("--max-loss applies to a refit of the last layer, so it cannot go with --all-layers")
    start_keras()
    from train.checkpoint import find_checkpoint, load_checkpoint
    from train.fitting.files import lock_output
    from train.fitting.methods import save_if_accepted, train_all_layers, train_last_layer
    from train.recipes import get_recipe

    path, description = find_checkpoint(model if isinstance(model, str) else Path(model))
    with lock_output(Path(out)) as files:
        log_message(f"Starting from {description}")
        base = load_checkpoint(path)
        recipe, modes = get_recipe(base), base.spec.labels
        windows = load_windows(choice, recipe.training_signal if all_layers else recipe.signal, known_labels=modes)
        if all_layers and not set(modes) <= set(windows.labels) <= {*modes, *recipe.non_modes}:
            raise InputError(f"--all-layers needs data with exactly the modes {', '.join(modes)}")
        parts = split_windows(windows, split, seed, test_fold).drop_slow_held_out(recipe.signal)
        recorded = _describe_options(choice, options) | {"from": Path(model).name, "all_layers": all_layers}
        if all_layers:
            return save_if_accepted(train_all_layers(base, parts, options, files), files, recorded | {"max_loss": None})
        return save_if_accepted(train_last_layer(base, windows, parts, options), files, recorded)


def _describe_options(choice: DataChoice, options: TrainingOptions) -> dict[str, Any]:
    """Return the options to record in a checkpoint. Checkpoints are shared, so only the data's base name is stored."""
    data_options = {name: value for name, value in asdict(choice).items() if name != "path"}
    return {"data": choice.path.resolve().name} | data_options | asdict(options)
