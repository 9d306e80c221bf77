"""A feed for a network on raw samples that must generalize to unseen phones."""

import numpy as np

from runtime.errors import InputError
from train.data.window_set import Batch, WindowSet
from train.networks.augment import SensorImputer, augment, compute_balanced_weights, vary_phones
from train.networks.recipe import Feed, Recipe

# Higher than the defaults, since imputation gives every window the environment sensors.
_DROP_PROBABILITIES = {"accelerometer": 0.1, "gyroscope": 0.3, "magnetometer": 0.55, "pressure": 0.7}


class VariedFeed(Feed):
    """Balances groups, imputes sensors and varies phones. Windows too slow for the network serve only imputation."""

    def __init__(self, windows: WindowSet, recipe: Recipe, seed: int) -> None:
        fast = windows.subset(windows.is_fast_enough(recipe.signal))
        if too_slow := [windows.labels[label] for label in np.setdiff1d(windows.label, fast.label)]:
            raise InputError(
                f"{recipe.name} needs acceleration at {recipe.signal.min_rate_hz:g} Hz or more, and every training "
                f"recording of {', '.join(too_slow)} is slower: record faster, or exclude it with --labels"
            )
        super().__init__(fast, recipe, seed)
        self._imputer = SensorImputer(windows)

    def draw(self, step: int, size: int) -> tuple[Batch, np.ndarray]:
        indices, signal, rng = (
            self._sample_indices(step, size),
            self.recipe.signal,
            np.random.default_rng([self._seed, step]),
        )
        batch, labels = self._windows.batch(indices, signal.sensors), self._windows.label[indices]
        if self.recipe.augments_samples:
            self._imputer.impute(batch, labels, signal.sensors, rng)
            vary_phones(batch, signal, rng)
            augment(batch, self._sample_synthetic_rows(labels, rng), signal, rng, _DROP_PROBABILITIES)
        return batch, labels

    def _compute_weights(self) -> np.ndarray:
        return compute_balanced_weights(self._windows)
