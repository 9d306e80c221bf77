"""Check that an exported file gives the same output as Keras."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from runtime.model import Loader, load_interpreter
from runtime.sensors import DEFAULT_SENSORS
from runtime.simulate import MOTIONS, simulate_trip
from runtime.spec import SignalSpec
from runtime.windowing.windower import cut_windows
from train.data.window_set import Batch
from train.scoring.predict import make_interpreter_predictor
from train.scoring.scores import Scores

FLOAT_TOLERANCE = 1e-5
MIN_AGREEMENT = 0.99
MAX_MACRO_F1_CHANGE = 0.005
FULL_WINDOW_COUNT = 2000
# With fewer windows, one near tie would decide the check. The top label may then differ where Keras's probabilities
# of the two labels are within this margin, and macro-F1 is reported but not checked.
_TIE_MARGIN = 0.05


@dataclass(frozen=True)
class Reference:
    """Windows, with Keras's probabilities for them."""

    batch: Batch
    probabilities: np.ndarray
    description: str
    true_labels: np.ndarray | None = None


@dataclass(frozen=True)
class Parity:
    """The fields of `ExportedFile` that compare it with Keras."""

    max_error: float | None
    agreement: float | None
    macro_f1_change: float | None
    failure: str | None


def check_parity(content: bytes, reference: Reference, int8: bool, load: Loader = load_interpreter) -> Parity:
    """Return how the model file `content` differs from `reference`, under the int8 or the float limits."""
    probabilities, expected = predict_with_file(content, reference.batch, load), reference.probabilities
    if not np.isfinite(probabilities).all():
        return Parity(None, None, None, "it gives probabilities that are not finite")
    labels, expected_labels = probabilities.argmax(axis=1), expected.argmax(axis=1)
    max_error = float(np.abs(probabilities - expected).max())
    agreement = float(np.mean(labels == expected_labels))
    macro_f1_change = None
    if reference.true_labels is not None:
        names = [str(index) for index in range(expected.shape[1])]
        after, before = (Scores.count(names, reference.true_labels, top).macro_f1 for top in (labels, expected_labels))
        macro_f1_change = after - before

    is_full = len(expected) >= FULL_WINDOW_COUNT
    margins = expected.max(axis=1) - expected[np.arange(len(expected)), labels]
    failure = None
    if not int8 and max_error > FLOAT_TOLERANCE:
        failure = f"a probability is {max_error:.1e} from Keras's, over the limit of {FLOAT_TOLERANCE:.0e}"
    elif int8 and (agreement if is_full else np.mean(margins < _TIE_MARGIN)) < MIN_AGREEMENT:
        failure = f"it agrees with Keras on {agreement:.1%} of windows, under the limit of {MIN_AGREEMENT:.0%}"
    elif int8 and is_full and macro_f1_change is not None and abs(macro_f1_change) > MAX_MACRO_F1_CHANGE:
        failure = f"its macro-F1 is {macro_f1_change:+.2%} from Keras's, over the limit of {MAX_MACRO_F1_CHANGE:.1%}"
    return Parity(max_error, agreement, macro_f1_change, failure)


def predict_with_file(content: bytes, batch: Batch, load: Loader = load_interpreter) -> np.ndarray:
    """Return the output of the model file `content` for each window of `batch`, from its real interpreter."""
    return make_interpreter_predictor(load(content)[1])(batch)


def simulate_batch(signal: SignalSpec, window_count: int, seed: int, required_sensors: Sequence[str] = ()) -> Batch:
    """Return windows of every simulated mode at several rates. Sensors outside `required_sensors` may be absent."""
    rng = np.random.default_rng(seed)
    kept = {"accelerometer", *required_sensors} - {"linear_acceleration"}  # which the windower can derive
    windows = []
    for mode in np.resize(list(MOTIONS), window_count):
        sensors = [sensor for sensor in DEFAULT_SENSORS if sensor in kept or rng.random() < 0.7]
        rate_hz = float(rng.choice([25, 50, 100]))
        trip = simulate_trip([(mode, math.ceil(signal.window_s))], rate_hz, sensors, int(rng.integers(2**31)))
        windows += cut_windows(trip, signal)[:1]
    return Batch.from_windows(windows)
