"""The decision tree, random forest and support vector machine of the paper's Table 2.

The paper does not name their features. Here they are the usual statistics and band energies of each window.
"""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from runtime.sensors import get_channel_slices
from train.data.splits import Split
from train.data.window_set import Batch, WindowSet
from train.networks.recipe import Feed
from train.scoring.scores import Scores
from train.study.networks import build_row_recipe
from train.study.protocol import Protocol
from train.study.results import Result

# A forest's memory grows with its training set, and a support vector machine's time with the square of it.
MAX_WINDOWS = {"dt": 500_000, "rf": 500_000, "svm": 50_000}
_BAND_EDGES = (1, 3, 5, 10, 15, 25, 50, 100)  # in cycles a window: 0.2 to 20 Hz, and all above
_CHUNK_SIZE = 1024


def run_classical(row: str, split: Split, protocol: Protocol) -> Result:
    """Fit the estimator `row` on `split.train`, and return its test scores and size."""
    features, labels = _build_training_set(split.train, protocol, min(protocol.training_windows, MAX_WINDOWS[row]))
    if row == "svm":
        estimator = make_pipeline(StandardScaler(), SVC(kernel="rbf")).fit(features, labels)
        multiply_adds = estimator[-1].support_vectors_.size + estimator[-1].dual_coef_.size
        parameters = multiply_adds + estimator[-1].intercept_.size
    else:
        forest = RandomForestClassifier(50, n_jobs=-1, random_state=protocol.seed)
        estimator = forest if row == "rf" else DecisionTreeClassifier(criterion="gini", random_state=protocol.seed)
        estimator.fit(features, labels)
        parameters = sum(tree.tree_.node_count for tree in getattr(estimator, "estimators_", [estimator]))
        multiply_adds = 0  # trees only compare
    test = split.test
    starts = range(0, len(test), _CHUNK_SIZE)
    chunks = (test.batch(slice(start, start + _CHUNK_SIZE), protocol.sensors) for start in starts)
    predicted = np.concatenate([estimator.predict(extract_features(batch, protocol)) for batch in chunks])
    return Result(Scores.count(test.labels, test.label, predicted).to_document(), parameters, multiply_adds)


def extract_features(batch: Batch, protocol: Protocol) -> np.ndarray:
    """Return the mean and the log deviation, range and band energies of each axis and magnitude in `batch`."""
    series = []
    for channels in get_channel_slices(protocol.sensors).values():
        axes = batch.window[..., channels].swapaxes(1, 2)
        if axes.shape[1] > 1:
            series += [axes, np.linalg.norm(axes, axis=1, keepdims=True)]
        else:
            series.append(axes - axes[..., :1] if protocol.augment else axes)
    signals = np.concatenate(series, axis=1, dtype=np.float64)  # (windows, series, samples)
    mean = signals.mean(axis=2, keepdims=True)
    power = np.abs(np.fft.rfft(signals - mean, norm="forward")) ** 2
    spreads = [signals.std(axis=2, keepdims=True), np.ptp(signals, axis=2, keepdims=True)]
    sizes = np.concatenate([*spreads, np.sqrt(np.add.reduceat(power, _BAND_EDGES, axis=2))], axis=2)
    features = np.concatenate([mean, np.log(sizes + 1e-4)], axis=2).reshape(len(signals), -1)
    return np.hstack([features, batch.present], dtype=np.float32)


def _build_training_set(windows: WindowSet, protocol: Protocol, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the features and labels of the first `count` windows that every network trains on."""
    feed = Feed(windows, build_row_recipe("tcmh", protocol), protocol.seed)
    batches = (feed.draw(step, protocol.batch_size) for step in range(count // protocol.batch_size))
    features, labels = zip(*((extract_features(batch, protocol), labels) for batch, labels in batches), strict=True)
    return np.concatenate(features), np.concatenate(labels)
