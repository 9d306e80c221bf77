"""Predictions written by hand."""

from runtime import Prediction
from runtime.spec import ModelSpec

LABELS = ("still", "walk", "run", "bike", "car", "bus", "train", "subway")
SPEC = ModelSpec("by hand", LABELS, families={"car": "road", "bus": "road", "train": "rail", "subway": "rail"})


def make_predictions(*legs, hop_s=5, start_s=0):
    """Return the predictions of `legs`, each (what its windows look like, seconds); None is a gap."""
    predictions = []
    for label, duration_s in legs:
        probabilities = {other: 0.93 if other == label else 0.01 for other in LABELS}
        for time_s in range(start_s, start_s + duration_s, hop_s) if label else ():
            predictions.append(Prediction(time_s, time_s + 5, label, probabilities, label, 0.9, label, False, {}))
        start_s += duration_s
    return predictions
