"""The training loop: pretraining, the learning rate schedule, validation, and recovery from non-finite steps."""

import hashlib
import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import keras
import numpy as np

from runtime.console import log_message
from train.checkpoint import Checkpoint
from train.data.splits import Split
from train.fitting.devices import Devices, compile_model
from train.fitting.files import RunFiles
from train.fitting.types import TrainingOptions
from train.networks.recipe import Feed, ProxyModel, Recipe
from train.progress import open_progress_bar
from train.scoring.predict import make_keras_predictor, predict_windows
from train.scoring.scores import Scores

_VALIDATION_FRACTIONS = (0.2, 0.4, 0.6, 0.75, 0.9, 1.0)  # of the budget
_WARM_UP_FRACTION = 0.03
_MAX_ROLLBACK_COUNT = 5
_PRETRAINING_TIME_FRACTION = 0.7
_MAX_PRETRAINING_WINDOW_COUNT = 200_000
_PRETRAINING_WARM_UP_STEPS = 30
_PRETRAINING_FIRST_STEP = 10**7  # of the feed, so that pretraining and training sample different batches
_COMPILING = "compiling the training step"


class Snapshots:
    """Keeps the last finite variables of a model and its optimizer: in memory to roll back to, on disk to resume."""

    def __init__(self, files: RunFiles, settings: str) -> None:
        self._files = files
        self.state, self._saved_arrays = files.load_state(settings)
        self.best_weights: list[np.ndarray] = []

    @property
    def learning_rate_factor(self) -> float:
        return 0.5**self.state.rollback_count

    @property
    def has_diverged(self) -> bool:
        return self.state.rollback_count >= _MAX_ROLLBACK_COUNT

    def attach_model(self, model: keras.Model) -> None:
        """Track the compiled `model`. The first model attached receives the variables of the resume file."""
        self._variables = [*model.variables, *model.optimizer.variables]  # with the state of dropout's generators
        arrays, self._saved_arrays = self._saved_arrays, []
        self._assign_variables(arrays)
        self._finite_arrays, self.best_weights = self._read_variables(), arrays[len(self._variables) :]

    def check_variables(self) -> None:
        """Take a snapshot if every variable is finite. Otherwise restore the last one and count a rollback."""
        arrays = self._read_variables()
        if all(np.isfinite(array).all() for array in arrays):
            self._finite_arrays = arrays
            return
        self._assign_variables(self._finite_arrays)
        self.state.rollback_count += 1
        action = "stops, and keeps its best weights" if self.has_diverged else "continues at half the learning rate"
        step = self.state.step or self.state.head_start_step
        log_message(f"Warning: the weights were not finite at step {step:,} and were rolled back. Training {action}.")

    def save_if_due(self) -> None:
        """Write the resume file if its save interval has passed."""
        if self._files.is_save_due():
            self.check_variables()
            self._files.save_state(self.state, [*self._finite_arrays, *self.best_weights])

    def _read_variables(self) -> list[np.ndarray]:
        return [np.array(variable.numpy()) for variable in self._variables]

    def _assign_variables(self, arrays: list[np.ndarray]) -> None:
        for variable, array in zip(self._variables, arrays, strict=False):
            variable.assign(array)


def run_steps(
    checkpoint: Checkpoint, split: Split, recipe: Recipe, options: TrainingOptions, devices: Devices, files: RunFiles
) -> int:
    """Train `checkpoint.model` in place, leave the best weights in it, and return the step count."""
    assert options.epochs
    window_count, timeout_s = options.epochs * len(split.train), 60 * (options.minutes or math.inf)
    settings = (options, recipe.batch_size, recipe.pretraining_window_count, sorted(recipe.without), devices.precision)
    snapshots = Snapshots(files, _hash_run(checkpoint, split, settings))
    feed, state = recipe.feed(split.train, recipe, options.seed), snapshots.state
    trained_submodel = feed.trained_part(checkpoint.model)
    if recipe.relative and not state.step:
        count = recipe.pretraining_window_count or min(round(window_count), _MAX_PRETRAINING_WINDOW_COUNT)
        pretrain_proxy(
            recipe.relative(checkpoint.model), feed, count, _PRETRAINING_TIME_FRACTION * timeout_s, snapshots
        )
    create_optimizer = partial(
        keras.optimizers.Adam, recipe.learning_rate, weight_decay=recipe.weight_decay, global_clipnorm=1.0
    )
    validation = split.validation.sample(recipe.validation_size, options.seed)

    with open_progress_bar(_COMPILING) as show_progress, warnings.catch_warnings():
        # Attention's key bias cancels in the softmax: its gradient is zero, and a fast view may omit it.
        warnings.filterwarnings("ignore", r"Gradients do not exist for variables \[('[^']*key/bias'(, )?)+\]")
        compiled = compile_model(devices, trained_submodel, recipe, create_optimizer)
        # On one device and in float32, as the model will be exported. The views share the checkpoint's weights.
        trained_view, view = (recipe.fast_view(model, "float32") for model in (trained_submodel, checkpoint.model))

        def score_weights(weights: list[np.ndarray]) -> float:
            if not len(validation):
                return 0.0  # so that the latest weights are kept
            trained_view.set_weights(weights)
            sensors, batch_size = recipe.signal.sensors, recipe.batch_size
            probabilities = predict_windows(make_keras_predictor(view), validation, sensors, batch_size=batch_size)
            return Scores.count(validation.labels, validation.label, probabilities.argmax(axis=1)).macro_f1

        snapshots.attach_model(compiled)
        step_count, remaining_s = max(window_count / recipe.batch_size, 1), max(timeout_s - state.head_start_s, 1e-3)
        callback = _TrainingCallback(snapshots, recipe, step_count, remaining_s, score_weights, show_progress)
        batches = feed.steps(state.step)
        compiled.fit(
            batches, epochs=10**9, steps_per_epoch=recipe.callback_steps, callbacks=[callback], shuffle=False, verbose=0
        )
    trained_view.set_weights(snapshots.best_weights)
    return state.step


def pretrain_proxy(proxy: ProxyModel, feed: Feed, window_count: int, timeout_s: float, snapshots: Snapshots) -> None:
    """Train `proxy.model` for `window_count` windows or `timeout_s`, then copy its weights into the full network."""
    model, state, recipe = proxy.model, snapshots.state, feed.recipe
    step_count, learning_rate = max(window_count // recipe.batch_size, 1), recipe.pretraining_learning_rate
    # Muon orthogonalizes each kernel's update, and needs about half of Adam's steps here.
    optimizer = keras.optimizers.Muon(learning_rate, momentum=0.9, weight_decay=0.03, global_clipnorm=1.0)
    model.compile(optimizer, recipe.loss)
    optimizer.build(model.trainable_variables)
    snapshots.attach_model(model)
    started_s, mean_loss = time.monotonic() - state.head_start_s, None
    with open_progress_bar("compiling the pretraining step") as show_progress:
        for inputs, targets in feed.steps(_PRETRAINING_FIRST_STEP + state.head_start_step):
            step, state.head_start_s = state.head_start_step, time.monotonic() - started_s
            fraction = max(step / step_count, state.head_start_s / timeout_s)
            if fraction >= 1 or snapshots.has_diverged:
                break
            schedule = min((step + 1) / _PRETRAINING_WARM_UP_STEPS, 1, 2 * (1 - fraction))
            optimizer.learning_rate = learning_rate * schedule * snapshots.learning_rate_factor
            model.reset_metrics()
            loss = float(model.train_on_batch(list(inputs), targets))
            state.head_start_step += 1
            if math.isfinite(loss):
                mean_loss = loss if mean_loss is None else 0.99 * mean_loss + 0.01 * loss
                show_progress(fraction, f"pretraining step {step + 1:,}, loss {mean_loss:.3f}")
            else:
                snapshots.check_variables()
            snapshots.save_if_due()
    snapshots.check_variables()
    proxy.copy_weights_back()


@dataclass(eq=False)
class _TrainingCallback(keras.callbacks.Callback):
    """Sets the learning rate, validates, saves and stops. A Keras epoch is `recipe.callback_steps` steps."""

    snapshots: Snapshots
    recipe: Recipe
    step_count: float
    timeout_s: float
    score_weights: Callable[[list[np.ndarray]], float]
    show_progress: Callable[[float, str], None]

    def __post_init__(self) -> None:
        super().__init__()
        self._state = self.snapshots.state
        self._started_s = time.monotonic() - self._state.elapsed_s
        self._first_progress: tuple[float, float] | None = None  # elapsed time and fraction, once compiled

    def on_epoch_begin(self, epoch: int, logs: dict | None = None) -> None:
        fraction = self._get_budget_fraction()
        warm_up = min(1.0, 0.1 + fraction / _WARM_UP_FRACTION) * self.snapshots.learning_rate_factor
        learning_rate = self.recipe.learning_rate * warm_up * (1 + math.cos(math.pi * fraction)) / 2
        self.model.optimizer.learning_rate = learning_rate

    def on_epoch_end(self, epoch: int, logs: dict) -> None:
        state, snapshots = self._state, self.snapshots
        state.step += self.recipe.callback_steps
        state.elapsed_s = time.monotonic() - self._started_s
        fraction = self._get_budget_fraction()
        due_count = sum(fraction >= threshold for threshold in _VALIDATION_FRACTIONS)
        is_validation_due = due_count > state.validation_count
        if is_validation_due or not math.isfinite(logs["loss"]):
            snapshots.check_variables()
        if is_validation_due or snapshots.has_diverged:
            state.validation_count = due_count
            self.show_progress(fraction, f"validating at step {state.step:,}")
            weights = self.model.get_weights()
            if (score := self.score_weights(weights)) >= state.best_score:
                state.best_score, snapshots.best_weights = score, weights
        if fraction == 1 or snapshots.has_diverged:
            self.model.stop_training = True
        else:
            snapshots.save_if_due()
        best = f", best validation macro-F1 {state.best_score:.1%}" if state.best_score > 0 else ""
        status = f"{self._format_time_left(fraction)}step {state.step:,}, loss {logs['loss']:.3f}{best}"
        self.show_progress(fraction, status)

    def _format_time_left(self, fraction: float) -> str:
        """Return the remaining time, extrapolated from the speed since the first callback."""
        self._first_progress = self._first_progress or (self._state.elapsed_s, fraction)
        first_s, first_fraction = self._first_progress
        if fraction == first_fraction:
            return ""
        remaining_s = (self._state.elapsed_s - first_s) * (1 - fraction) / (fraction - first_fraction)
        minutes, seconds = divmod(round(remaining_s), 60)
        return f"{minutes}:{seconds:02} left, "

    def _get_budget_fraction(self) -> float:
        return min(1.0, max(self._state.step / self.step_count, self._state.elapsed_s / self.timeout_s))


def _hash_run(checkpoint: Checkpoint, split: Split, settings: tuple) -> str:
    """Return a digest of `settings`, the windows of `split` and the initial `checkpoint`."""
    identity = (checkpoint.spec, sorted(checkpoint.fingerprints), settings, keras.backend.backend())
    digest = hashlib.sha256(repr(identity).encode())
    for array in (split.train.row, split.train.label, split.validation.row, *checkpoint.model.get_weights()):
        digest.update(array.tobytes())
    return digest.hexdigest()
