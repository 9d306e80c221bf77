"""A network's training configuration, `Recipe`, and its batch generator, `Feed`."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import Any, Protocol

import keras
import numpy as np

from runtime.errors import InputError
from runtime.labels import Role, infer_role
from runtime.spec import ModelSpec, SignalSpec, SmootherSpec
from train.checkpoint import Checkpoint
from train.data.modes import get_families
from train.data.splits import Split
from train.data.window_set import WindowSet
from train.networks.augment import augment
from train.networks.inputs import Blueprint

_GOLDEN_RATIO = (5**0.5 - 1) / 2
_SYNTHETIC_FRACTION = 0.2  # of the stationary windows


class Feed:
    """Samples batches of (window, present): every label equally often, and within a label every window equally often.

    A batch depends only on the seed and its step, so a resumed run gets the batches of an uninterrupted one.
    """

    def __init__(self, windows: WindowSet, recipe: "Recipe", seed: int) -> None:
        self._windows, self.recipe, self._seed = windows, recipe, seed
        self.roles = np.array(recipe.get_roles(windows.labels))  # by label index
        self.families = np.array(recipe.get_families(windows.labels))  # by label index
        shuffled = np.random.default_rng(seed).permutation(len(windows))
        self._order = shuffled[np.argsort(windows.label[shuffled], kind="stable")]
        weights = self._compute_weights()
        self._cumulative = np.cumsum(weights[self._order]) / weights.sum()

    def trained_part(self, model: keras.Model) -> keras.Model:
        """Return the part of `model` that takes these batches. Call it before sampling."""
        return model

    def draw(self, step: int, size: int) -> tuple[Any, np.ndarray]:
        """Return the inputs and targets of `step`, for `size` windows."""
        indices, signal = self._sample_indices(step, size), self.recipe.signal
        batch, labels = self._windows.batch(indices, signal.sensors), self._windows.label[indices]
        if self.recipe.augments_samples:
            rng = np.random.default_rng([self._seed, step])
            augment(batch, self._sample_synthetic_rows(labels, rng), signal, rng)
        return batch, labels

    def steps(self, first_step: int) -> Iterator[tuple[tuple[np.ndarray, ...], np.ndarray]]:
        """Yield the inputs and targets of each step from `first_step`, using `recipe.feed_thread_count` threads."""

        def sample_step(step: int) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
            inputs, targets = self.draw(step, self.recipe.batch_size)
            return tuple(inputs), targets.astype(np.int32) if targets.dtype == np.int64 else targets  # JAX has no int64

        if self.recipe.feed_thread_count == 1:
            yield from map(sample_step, count(first_step))
        with ThreadPoolExecutor(self.recipe.feed_thread_count) as pool:
            futures = (pool.submit(sample_step, step) for step in count(first_step))
            pending = deque(islice(futures, self.recipe.feed_thread_count))
            for future in futures:
                pending.append(future)
                yield pending.popleft().result()

    def _sample_synthetic_rows(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the rows of a batch with `labels` to replace with synthetic stationary windows."""
        return np.flatnonzero(self._is_stationary(labels) & (rng.random(len(labels)) < _SYNTHETIC_FRACTION))

    def _is_stationary(self, labels: np.ndarray) -> np.ndarray:
        return self.roles[labels] == "stationary"

    def _compute_weights(self) -> np.ndarray:
        """Return each window's relative sampling probability."""
        return 1 / np.bincount(self._windows.label)[self._windows.label]

    def _sample_indices(self, step: int, size: int) -> np.ndarray:
        """Return the indices of the `size` windows of `step`."""
        # Multiples of the golden ratio are a low-discrepancy sequence, both within a batch and over a run.
        positions = (np.arange(step * size, (step + 1) * size) * _GOLDEN_RATIO) % 1
        return self._order[self._cumulative[:-1].searchsorted(positions)]


class ProxyModel(Protocol):
    """A cheaper model to pretrain on the same batches, whose weights can be copied into the full network."""

    model: keras.Model

    def copy_weights_back(self) -> None: ...


def clone_with_shared_layers(model: keras.Model, precision: str = "float32") -> keras.Model:
    """Return a new model of the layers of `model`, so that compiling it leaves no optimizer in the checkpoint."""
    return keras.models.clone_model(model, clone_function=lambda layer: layer)


@dataclass(frozen=True)
class Recipe:
    name: str
    build: Callable[[Blueprint], keras.Model]  # (window, present) to probabilities, ending in a Dense softmax
    signal: SignalSpec
    smoother: SmootherSpec = SmootherSpec()  # noqa: RUF009 - frozen
    feed: type[Feed] = Feed
    # Returns a faster model with the same weights and function, which may compute in the given precision.
    fast_view: Callable[[keras.Model, str], keras.Model] = clone_with_shared_layers
    relative: Callable[[keras.Model], ProxyModel] | None = None  # returns the proxy that pretrains a new model
    # Called once with the best weights and the seed: to calibrate, or to store statistics for conversion.
    finish: Callable[[Checkpoint, Split, "Recipe", int], Checkpoint] | None = None
    loss: str | Callable[[Any, Any], Any] = "sparse_categorical_crossentropy"  # of the feed's targets
    non_modes: tuple[str, ...] = ()  # labels without an output; the feed indexes them after the modes
    ingredients: tuple[str, ...] = ()  # the ablation flags
    without: frozenset[str] = frozenset()  # the ingredients that this run disables
    roles: dict[str, Role] = field(default_factory=dict)  # by label; `with_labels_of` sets it and `families`
    families: dict[str, str] = field(default_factory=dict)
    paper: "Recipe | None" = None  # the published protocol, which --paper selects
    augments_samples: bool = True
    epochs: float = 100
    step_count: int | None = None  # a default budget that is the same for any amount of data, instead of `epochs`
    batch_size: int = 16
    gpu_batch_size: int | None = None  # the largest batch on a GPU; setting it requires a thread-safe feed
    feed_thread_count: int = 1
    learning_rate: float = 1e-3
    weight_decay: float | None = None
    pretraining_learning_rate: float = 5e-3
    pretraining_window_count: int | None = None  # if None, as many as the budget has, up to a limit
    callback_steps: int = 10  # between updates of the learning rate and checks of the budget
    validation_size: int = 1000  # windows, at most; with 0, they are trained on and the last weights are kept
    example_count: int = 4096  # windows that normalization statistics are computed on
    embedding_count: int = 1024  # windows that a last-layer refit and the replay clusters are computed on
    slowest_rate_hz: float | None = None  # of training recordings, if below the minimum for inference

    @property
    def training_signal(self) -> SignalSpec:
        return replace(self.signal, min_rate_hz=self.slowest_rate_hz or self.signal.min_rate_hz)

    def with_labels_of(self, spec: ModelSpec) -> "Recipe":
        """Return a copy whose feed and blueprint use the roles and families of `spec`."""
        return replace(self, roles=spec.roles, families=dict(zip(spec.labels, spec.family_by_label, strict=True)))

    def with_family_only(self, labels: Sequence[str]) -> "Recipe":
        """Return a copy in which the vehicle `labels` get no output, and their windows train only their family."""
        if labels and not self.non_modes:
            raise InputError(f"--family-only needs a network that supports labels without an output; got {self.name}")
        if invalid := [label for label in labels if infer_role(label) != "vehicle"]:
            raise InputError(f"--family-only takes labels of vehicles, such as tram; got {', '.join(invalid)}")
        return replace(self, non_modes=(*self.non_modes, *labels))

    def get_roles(self, labels: Sequence[str]) -> tuple[Role, ...]:
        """Return the role of each of `labels`, inferred for a label that `roles` lacks."""
        return tuple(self.roles.get(label) or infer_role(label) for label in labels)

    def get_families(self, labels: Sequence[str]) -> tuple[str, ...]:
        """Return the family of each of `labels`, or its default family if `families` lacks it."""
        families = get_families(labels) | self.families
        return tuple(families.get(label, label) for label in labels)

    def select_modes(self, labels: Sequence[str]) -> tuple[str, ...]:
        """Return those of `labels` that get an output."""
        return tuple(label for label in labels if label not in self.non_modes)

    def get_default_epochs(self, window_count: int) -> float:
        """Return the default budget, in epochs of `window_count` windows."""
        return self.step_count * self.batch_size / window_count if self.step_count else self.epochs

    def disable_ingredients(self, ingredients: Sequence[str]) -> "Recipe":
        """Return a copy with `ingredients` disabled. Raise InputError for a name that is not in `self.ingredients`."""
        if unknown := [name for name in ingredients if name not in self.ingredients]:
            known = ", ".join(self.ingredients) or "it has none"
            raise InputError(f"--without takes ingredients of {self.name}: {known}; got {', '.join(unknown)}")
        return replace(self, without=frozenset(ingredients))
