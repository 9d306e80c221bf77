"""Refit a checkpoint's last layer on a few recordings, with replay of its base classes to limit forgetting.

A checkpoint stores a Gaussian mixture of each class's embeddings, which are the inputs of its last layer. A cluster
is a mean and its principal directions, from which no window can be reconstructed.
"""

from collections.abc import Mapping
from dataclasses import replace

import keras
import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from threadpoolctl import threadpool_limits

from runtime.errors import InputError
from train.checkpoint import Checkpoint
from train.data.modes import get_families
from train.data.window_set import WindowSet
from train.fitting.types import OldMode, TrainingOptions
from train.networks.recipe import Feed, Recipe
from train.recipes import get_recipe
from train.roles import override_labels, rename_labels

NEW_DATA_WEIGHT = 0.6  # within a class that both the new windows and the base model have
_REPLAY_ARRAYS = ("replay_labels", "replay_shares", "replay_means", "replay_directions")
_CLUSTER_COUNT, _DIRECTION_COUNT = 6, 10
_MIN_CLUSTER_SIZE = 16
_EMBEDDING_BATCH_SIZE = 64
_SAMPLES_PER_CLUSTER = 120
_L2_PENALTY = 2e-3  # on the change of each weight, for standardized features
_MAX_REFIT_COUNT = 8


def refit_last_layer(
    base: Checkpoint, windows: WindowSet, options: TrainingOptions, new_data_weight: float = NEW_DATA_WEIGHT
) -> Checkpoint:
    """Return a copy of `base` with its last layer refitted on `windows`. Its labels are the base's, then new ones."""
    _validate_replay_arrays(base)
    base_count, base_weights = len(base.spec.labels), _get_last_weights(base)
    labels = tuple(dict.fromkeys([*base.spec.labels, *windows.labels]))
    spec = replace(base.spec, labels=labels, families=get_families(labels[base_count:]) | base.spec.families)
    spec = override_labels(spec, options.roles, options.families)
    recipe = get_recipe(base).with_labels_of(spec)
    embeddings, new_labels = compute_embeddings(base.model, windows.relabel(labels), recipe, options.seed)
    replayed, cluster_labels, cluster_weights = _sample_replay(base, _SAMPLES_PER_CLUSTER, options.seed)
    cluster = np.repeat(np.arange(len(cluster_labels)), _SAMPLES_PER_CLUSTER)
    replay_rows = slice(len(embeddings), None)

    features = np.vstack([embeddings, *replayed])
    features = np.column_stack([features, np.ones(len(features))])  # for the bias
    sample_labels = np.append(new_labels, cluster_labels[cluster])
    # Replay targets are the base model's probabilities, so predictions far from the new data stay as they are.
    targets = np.eye(len(labels))[sample_labels]
    targets[replay_rows, :base_count] = softmax(features[replay_rows] @ base_weights, axis=1)
    sample_weights = np.append(
        new_data_weight / np.bincount(new_labels)[new_labels],
        (1 - new_data_weight) * cluster_weights[cluster] / _SAMPLES_PER_CLUSTER,
    )
    sample_weights /= np.bincount(sample_labels, sample_weights)[sample_labels] * len(labels)  # classes weigh the same

    def compute_cluster_recalls(weights: np.ndarray) -> np.ndarray:
        return (_predict_labels(replayed, weights) == cluster_labels[:, None]).mean(axis=1)

    initial = np.column_stack([base_weights, *[base_weights.mean(axis=1)] * (len(labels) - base_count)])
    # The limit is per cluster, since a new class can take all of one city's subway windows and none of the others'.
    for _ in range(_MAX_REFIT_COUNT):
        weights = _fit_softmax_regression(features, targets, sample_weights, initial)
        exceeds_limit = compute_cluster_recalls(base_weights) - compute_cluster_recalls(weights) > options.max_loss
        if not exceeds_limit.any():
            break
        sample_weights[replay_rows][exceeds_limit[cluster]] *= 2
    arrays = _merge_replay_clusters(base.arrays, fit_replay_clusters(embeddings, new_labels), new_data_weight)
    fingerprints = base.fingerprints | windows.fingerprints()
    return Checkpoint(_replace_last_weights(base.model, weights), spec, fingerprints, base.arrays | arrays)


def estimate_forgetting(base: Checkpoint, tuned: Checkpoint, seed: int) -> tuple[OldMode, ...]:
    """Return each base class's recall under `base` and `tuned`, on replay samples that the refit did not use."""
    replayed, cluster_labels, cluster_weights = _sample_replay(base, 4 * _SAMPLES_PER_CLUSTER, [seed, 1])
    base_predictions, predictions = (_predict_labels(replayed, _get_last_weights(each)) for each in (base, tuned))
    was_correct, is_correct = base_predictions == cluster_labels[:, None], predictions == cluster_labels[:, None]
    before, after = was_correct.mean(axis=1), is_correct.mean(axis=1)
    modes = []
    for index in np.unique(cluster_labels):
        rows = cluster_labels == index
        weights = cluster_weights[rows] / cluster_weights[rows].sum()
        lost = np.bincount(predictions[rows].ravel(), (weights[:, None] * (was_correct & ~is_correct)[rows]).ravel())
        modes.append(
            OldMode(
                base.spec.labels[index],
                recall_before=float(weights @ before[rows]),
                recall_after=float(weights @ after[rows]),
                worst_loss=float((before - after)[rows].max(initial=0)),
                lost_to=tuned.spec.labels[lost.argmax()] if lost.any() else None,
            )
        )
    return tuple(modes)


def select_classes(base: Checkpoint, base_label_by_label: Mapping[str, str]) -> Checkpoint:
    """Return a copy of `base` whose outputs are the values of `base_label_by_label`, renamed to its keys."""
    base_indices = [base.spec.labels.index(label) for label in base_label_by_label.values()]
    clusters, indices = np.nonzero(base.arrays["replay_labels"][:, None] == base_indices)
    arrays = {name: base.arrays[name][clusters] for name in _REPLAY_ARRAYS}
    return Checkpoint(
        _replace_last_weights(base.model, _get_last_weights(base)[:, base_indices]),
        rename_labels(base.spec, base_label_by_label),
        base.fingerprints,
        base.arrays | arrays | {"replay_labels": indices.astype(np.float32)},
    )


def compute_embeddings(
    model: keras.Model, windows: WindowSet, recipe: Recipe, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the last layer's inputs for an augmented sample of `windows`, and their label indices.

    It uses the default feed and the whole model, so it also works for a checkpoint of an older architecture.
    """
    is_fast = windows.is_fast_enough(recipe.signal)
    feed = Feed(windows.subset(is_fast | ~np.isin(windows.label, windows.label[is_fast])), recipe, seed)
    body = recipe.fast_view(_replace_last_layer(model, keras.layers.Identity()), "float32")
    count = min(recipe.embedding_count, 8 * len(windows))
    batches = [feed.draw(step, _EMBEDDING_BATCH_SIZE) for step in range(-(-count // _EMBEDDING_BATCH_SIZE))]
    embeddings = np.concatenate([body.predict_on_batch(list(inputs)) for inputs, _ in batches])
    return embeddings.astype(np.float64), np.concatenate([labels for _, labels in batches])


def fit_replay_clusters(embeddings: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Return the checkpoint arrays that describe a Gaussian mixture of the `embeddings` of each of `labels`."""
    from sklearn.cluster import KMeans

    clusters = []
    for label in np.unique(labels):
        rows = embeddings[labels == label]
        cluster_count = int(np.clip(len(np.unique(rows, axis=0)) // _MIN_CLUSTER_SIZE, 1, _CLUSTER_COUNT))
        assignments = KMeans(cluster_count, random_state=0).fit_predict(rows)
        for cluster in np.unique(assignments):
            members = rows[assignments == cluster]
            variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(members.T, bias=True)))
            scaled_directions = (directions * np.sqrt(np.maximum(variances, 0))).T[-_DIRECTION_COUNT:]
            clusters.append((label, len(members) / len(rows), members.mean(axis=0), scaled_directions))
    columns = zip(*clusters, strict=True)
    return {name: np.array(column, np.float32) for name, column in zip(_REPLAY_ARRAYS, columns, strict=True)}


def get_last_layer(model: keras.Model) -> keras.layers.Dense:
    layer = model.layers[-1]
    return get_last_layer(layer) if isinstance(layer, keras.Model) else layer


def _validate_replay_arrays(checkpoint: Checkpoint) -> None:
    if not checkpoint.is_finished:
        raise InputError("this checkpoint is from an unfinished run, so it has no replay arrays: train it again")
    labels, weights, means, directions = (checkpoint.arrays.get(name, np.zeros(0)) for name in _REPLAY_ARRAYS)
    shape = (labels.size, get_last_layer(checkpoint.model).kernel.shape[0])
    shapes_match = labels.shape == weights.shape == shape[:1] and means.shape == directions.shape[::2] == shape
    if not shapes_match or not np.isin(labels, range(len(checkpoint.spec.labels))).all():
        raise InputError("this checkpoint's replay arrays are damaged, so it cannot be fine-tuned")


def _sample_replay(checkpoint: Checkpoint, sample_count: int, seed: int | list[int]) -> tuple[np.ndarray, ...]:
    """Return (clusters, `sample_count`, width) embeddings, and each cluster's label index and weight in its class."""
    labels, weights, means, directions = (checkpoint.arrays[name].astype(np.float64) for name in _REPLAY_ARRAYS)
    offsets = np.random.default_rng(seed).normal(size=(len(labels), sample_count, directions.shape[1])) @ directions
    return means[:, None] + offsets, labels.astype(int), weights


def _merge_replay_clusters(
    old: dict[str, np.ndarray], new: dict[str, np.ndarray], new_weight: float
) -> dict[str, np.ndarray]:
    """Return the clusters of both, in which `new` has `new_weight` of each class that both have."""
    arrays = {name: np.concatenate([old[name], new[name]]) for name in _REPLAY_ARRAYS}
    weights = np.concatenate([(1 - new_weight) * old["replay_shares"], new_weight * new["replay_shares"]])
    labels = arrays["replay_labels"].astype(int)
    return arrays | {"replay_shares": (weights / np.bincount(labels, weights)[labels]).astype(np.float32)}


def _predict_labels(embeddings: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (embeddings @ weights[:-1] + weights[-1]).argmax(axis=-1)


def _fit_softmax_regression(
    features: np.ndarray, targets: np.ndarray, sample_weights: np.ndarray, initial: np.ndarray
) -> np.ndarray:
    """Return the weights that minimize the cross-entropy plus an L2 penalty on their distance from `initial`."""
    scale = features.std(axis=0) + 0.1 * features.std(axis=0).mean()
    scaled, initial_logits = features / scale, features @ initial

    def compute_loss_and_gradient(flat_change: np.ndarray) -> tuple[float, np.ndarray]:
        change = flat_change.reshape(initial.shape)
        log_probabilities = log_softmax(initial_logits + scaled @ change, axis=1)
        loss = -sample_weights @ (targets * log_probabilities).sum(axis=1) + _L2_PENALTY * (change**2).sum()
        errors = sample_weights[:, None] * (np.exp(log_probabilities) - targets)
        return loss, (scaled.T @ errors + 2 * _L2_PENALTY * change).ravel()

    with threadpool_limits(1):  # NumPy's and SciPy's thread pools would spin-wait against each other
        solution = minimize(
            compute_loss_and_gradient, np.zeros(initial.size), jac=True, method="L-BFGS-B", options={"maxiter": 200}
        )
    return initial + solution.x.reshape(initial.shape) / scale[:, None]


def _get_last_weights(checkpoint: Checkpoint) -> np.ndarray:
    """Return the last layer's (width + 1, labels) kernel, with the bias as its last row."""
    return np.vstack(get_last_layer(checkpoint.model).get_weights())


def _replace_last_weights(model: keras.Model, weights: np.ndarray) -> keras.Model:
    layer = keras.layers.Dense(weights.shape[1], activation="softmax", name="tuned_modes")
    tuned_model = _replace_last_layer(model, layer)
    layer.set_weights([weights[:-1], weights[-1]])
    layer.trainable = get_last_layer(model).trainable
    return tuned_model


def _replace_last_layer(model: keras.Model, new_layer: keras.Layer) -> keras.Model:
    """Return a model that ends in `new_layer`, and shares every other layer with `model`."""
    old_layer = get_last_layer(model)

    def clone_layer(layer: keras.Operation) -> keras.Operation:
        if isinstance(layer, keras.Model) and get_last_layer(layer) is old_layer:
            return keras.models.clone_model(layer, clone_function=clone_layer)
        return new_layer if layer is old_layer else layer

    return clone_layer(model)
