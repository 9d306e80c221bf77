"""Training batches for tcmh-lite's classifier: augmented windows, passed through the fixed front end."""

from functools import cached_property
from typing import Any

import keras
import numpy as np
from keras import ops

from train.data.stationary import generate_stationary_batch
from train.data.window_set import Batch, WindowSet
from train.networks import augment as phones
from train.networks.lite import augment as people
from train.networks.lite.augment import HAS_FIELD, HAS_GYROSCOPE, HAS_MOTION, HAS_PRESSURE, HAS_TOTAL, TOTAL
from train.networks.lite.front_end import FRONT_END_NAME
from train.networks.lite.network import CLASSIFIER_NAME, ENSEMBLE_SIZE
from train.networks.recipe import Feed, Recipe

# What `--without` can ablate.
INGREDIENTS = (
    *("rhythm", "pace", "handling", "handled-stops", "arm-swing", "varied-phones", "slow-polling", "dropped-sensors"),
    *("table-tops", "slow-recordings", "silenced-motion"),
)
_CACHED_BATCH_COUNT = 400  # augmenting a batch costs far more than learning from it, so later steps reuse these
_SLOW_FRACTION = 0.2
_LABEL_SMOOTHING = 0.03
# Relative weights in a batch. Rest and walking vary the most, with how the phone is carried.
_STATIONARY_WEIGHT, _WALKING_WEIGHT, _RUNNING_WEIGHT, _FAMILY_WEIGHT, _NON_MODE_WEIGHT = 1.4, 1.7, 0.65, 1.2, 0.35
_RUNNING_ENERGY_M2_S4 = 90.0  # of a label's median window: walks have about 25, and runs about 280
_ENERGY_WINDOW_COUNT = 200
_HANDLED_ENERGY_M2_S4 = (0.02, 6.0)
_HANDLED_TILT_RAD_S, _HANDLED_STOP_ACCEPTANCE = 0.08, 0.3
_MAX_HAND_COUNT = 4000
_POLLING_STEPS = (10, 10, 10, 6, 5, 4, 3, 2)  # from 10 Hz, the default of research apps, to 50


def compute_acceptance_loss(accepted: Any, probabilities: Any) -> Any:
    """Return the label-smoothed cross-entropy of the `accepted` outputs together; with none, the target is uniform."""
    log_accepted = ops.log(ops.sum(accepted * probabilities, axis=1) + 1e-9)
    weight = ops.max(accepted, axis=1) * (1 - _LABEL_SMOOTHING)
    return -weight * log_accepted - (1 - weight) * ops.mean(ops.log(probabilities + 1e-9), axis=1)


class LiteFeed(Feed):
    def __init__(self, windows: WindowSet, recipe: Recipe, seed: int) -> None:
        # A slow window can train only the environment branch.
        has_field = windows.has("magnetometer") & ("slow-recordings" not in recipe.without)
        super().__init__(windows.subset(windows.is_fast_enough(recipe.signal) | has_field), recipe, seed)
        self._cached_batches: dict[tuple[int, int], tuple[tuple[np.ndarray, ...], np.ndarray]] = {}

    def trained_part(self, model: keras.Model) -> keras.Model:
        self._hands, self._mode_count = self._find_hands(), model.output.shape[-1]
        self._hand_probabilities = phones.compute_balanced_weights(self._hands)
        self._front_end = model.get_layer(FRONT_END_NAME)
        return model.get_layer(CLASSIFIER_NAME)

    def draw(self, step: int, size: int) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        """Return the classifier's inputs for `step`, and the degree to which each output is accepted.

        Each window is repeated for each member of the ensemble, with that member alone enabled.
        """
        step %= _CACHED_BATCH_COUNT
        if (step, size) not in self._cached_batches:
            batch, accepted = self._augment(self._sample_indices(step, size), np.random.default_rng([self._seed, step]))
            features = self._front_end.predict_on_batch(list(batch))
            self._cached_batches[step, size] = (*features, batch.present), accepted
        inputs, accepted = self._cached_batches[step, size]
        member_weights = np.kron(np.eye(ENSEMBLE_SIZE, dtype=np.float32), inputs[-1][:, HAS_MOTION, None])
        *repeated, accepted = (np.tile(array, (ENSEMBLE_SIZE, 1)) for array in (*inputs, accepted))
        return (*repeated, member_weights), accepted

    def _augment(self, indices: np.ndarray, rng: np.random.Generator) -> tuple[Batch, np.ndarray]:
        windows, signal = self._windows.subset(indices), self.recipe.signal
        batch, labels = windows.batch(slice(None), signal.sensors), windows.label.copy()
        is_fast, is_run = windows.is_fast_enough(signal), self._is_running[labels]
        is_stationary, is_walk = self._is_stationary(labels), (self.roles[labels] == "on_foot") & ~is_run
        is_vehicle = self.roles[labels] == "vehicle"

        def select_rows(ingredient: str, probability: float | np.ndarray) -> np.ndarray:
            return np.flatnonzero(
                (rng.random(len(labels)) < probability) & is_fast & (ingredient not in self.recipe.without)
            )

        speeds = np.ones(len(labels))
        rows = select_rows("pace", 1.0)
        speeds[rows] = np.exp(rng.normal(0, 0.1, len(rows)))
        # A run at a pace that nobody runs at stands for jumping, or for shaking the phone.
        rows = select_rows("pace", 0.2 * is_run)
        speeds[rows] = np.where(rng.random(len(rows)) < 0.7, *rng.uniform([0.35, 1.7], [0.68, 2.5], (len(rows), 2)).T)
        accepted = self._get_accepted()[labels]
        accepted[rows] = 0
        people.change_pace(batch, speeds)
        people.attenuate_motion(batch, select_rows("pace", 0.4 * is_walk), rng)
        is_handled = people.compute_tilt_rates_rad_s(batch) > _HANDLED_TILT_RAD_S
        if len(self._hands):
            rows = select_rows("handling", np.where(is_stationary, 0.5, 0.15))
            hands = rng.choice(len(self._hands), len(rows), p=self._hand_probabilities)
            people.add_handling(batch, rows, self._hands.batch(hands, signal.sensors), rng)
            is_handled[rows] = True
        people.swing_arm(
            batch, select_rows("arm-swing", 0.2 * is_walk * batch.present[:, HAS_TOTAL]), signal.rate_hz, rng
        )
        if "varied-phones" not in self.recipe.without:
            phones.vary_phones(batch, signal, rng)
        if len(rows := select_rows("table-tops", 0.15 * is_stationary)):
            batch.window[rows], batch.present[rows] = generate_stationary_batch(signal, len(rows), rng)
            people.add_hum(batch, rows[len(rows) // 4 :], signal.rate_hz, rng)
        slowed = np.array_split(rng.permutation(select_rows("slow-polling", 0.45)), len(_POLLING_STEPS))
        for step, rows in zip(_POLLING_STEPS, slowed, strict=True):
            people.poll_slowly(batch, rows, step)

        present = batch.present
        if "dropped-sensors" not in self.recipe.without:
            present[select_rows("dropped-sensors", 0.15), HAS_TOTAL] = 0
            present[rng.random(len(labels)) < np.where(present[:, HAS_TOTAL], 0.3, 0.7), HAS_GYROSCOPE] = 0
            # Often, or the field explains rail away and the motion branch never learns it.
            present[select_rows("dropped-sensors", 0.6), HAS_FIELD] = 0
            present[rng.random(len(labels)) < 0.5, HAS_PRESSURE] = 0
        present[:, HAS_MOTION] = is_fast
        # The environment branch predicts alone now and then, as it must on slow recordings.
        present[select_rows("silenced-motion", 0.15 * present[:, HAS_FIELD]), HAS_MOTION] = 0

        if "handled-stops" not in self.recipe.without:
            # Passengers use their phones at stops too. Unless `still` is accepted, handling itself means a vehicle.
            # Without gravity the network cannot see a tilt, and would learn to doubt every gentle ride.
            is_passenger = is_handled & is_vehicle & (present[:, HAS_TOTAL] > 0)
            is_stop = self._is_stationary(np.arange(self._mode_count))
            accepted += _HANDLED_STOP_ACCEPTANCE * np.outer(is_passenger, is_stop)
        return batch, accepted

    def _get_accepted(self) -> np.ndarray:
        """Return (labels, outputs): 1 for a label's own output or, for a family-only vehicle, those of its family."""
        families = self.families
        accepted = np.eye(len(families), self._mode_count, dtype=np.float32)
        accepted[self._mode_count :] = np.equal.outer(families[self._mode_count :], families[: self._mode_count])
        return accepted

    @cached_property
    def _is_running(self) -> np.ndarray:
        """By label index, whether it is on foot and as vigorous as a run. The two gaits are varied differently."""
        is_running = np.zeros(len(self.roles), bool)
        for label in np.flatnonzero(self.roles == "on_foot"):
            windows = self._windows.subset(self._windows.label == label).sample(_ENERGY_WINDOW_COUNT, 0)
            energies = windows.batch(slice(None), ("linear_acceleration",)).window.var(axis=1).sum(axis=1)
            is_running[label] = np.mean(energies > _RUNNING_ENERGY_M2_S4) > 0.5 if len(windows) else False
        return is_running

    def _find_hands(self) -> WindowSet:
        """Return windows of people at rest whose phone moves."""
        windows, signal = self._windows, self.recipe.signal
        is_stationary = self._is_stationary(windows.label)
        still = windows.subset(
            is_stationary & windows.has("accelerometer") & (windows.rate_hz > 1.8 * signal.min_rate_hz)
        )
        still = still.sample(_MAX_HAND_COUNT, self._seed)
        energies = still.batch(slice(None), signal.sensors).window[..., TOTAL].var(axis=1).sum(axis=1)
        return still.subset((energies > _HANDLED_ENERGY_M2_S4[0]) & (energies < _HANDLED_ENERGY_M2_S4[1]))

    def _compute_weights(self) -> np.ndarray:
        """Return each window's sampling weight. A family's modes are equal, among fast windows and among slow ones."""
        windows, recipe = self._windows, self.recipe
        families = np.unique(self.families, return_inverse=True)[1]
        member_counts = np.bincount(families)[families]
        label_weights = np.ones(len(families))
        label_weights[self.roles == "on_foot"] = _WALKING_WEIGHT
        label_weights[self._is_running] = _RUNNING_WEIGHT
        label_weights[self.roles == "stationary"] = _STATIONARY_WEIGHT
        label_weights[np.isin(windows.labels, recipe.non_modes)] = _NON_MODE_WEIGHT
        label_weights = np.where(member_counts > 1, _FAMILY_WEIGHT / member_counts, label_weights)
        weights, is_fast = label_weights[windows.label], windows.is_fast_enough(recipe.signal)
        for mask, weight in ((is_fast, 1 - _SLOW_FRACTION), (~is_fast, _SLOW_FRACTION)):
            if mask.any():
                weights[mask] *= weight * phones.compute_balanced_weights(windows.subset(mask))
        return weights
