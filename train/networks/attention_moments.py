"""Second moments of an attention layer's input on the training data, for low-rank approximation in conversion.

A network may store these in its checkpoint, under the name of the nested model that holds the layer.
"""

from typing import NamedTuple

import numpy as np


class Moments(NamedTuple):
    within_window: np.ndarray  # (width, width) covariance about each window's own mean
    overall: np.ndarray  # (width + 1, width + 1) second moment of the features with a 1 appended


def compute_moment_arrays(model_name: str, features: np.ndarray) -> dict[str, np.ndarray]:
    """Return the checkpoint arrays that hold the moments of (windows, steps, width) `features`."""
    varying = features.astype(np.float64) - features.mean(axis=1, keepdims=True)
    extended = np.concatenate([features, np.ones_like(varying[..., :1])], axis=-1)
    rows = (part.reshape(-1, part.shape[-1]) for part in (varying, extended))
    moments = (part.T @ part / len(part) for part in rows)
    return {f"{model_name}_{name}": array for name, array in zip(Moments._fields, moments, strict=True)}


def find_moments(arrays: dict[str, np.ndarray], model_name: str) -> Moments | None:
    """Return the moments that `arrays` holds for `model_name`, or None."""
    names = [f"{model_name}_{name}" for name in Moments._fields]
    return Moments(*(arrays[name] for name in names)) if names[0] in arrays else None
