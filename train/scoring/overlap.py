"""What is known about a model having seen the data that it is scored on."""

import numpy as np

from train.data.window_set import WindowSet


def compute_seen_fraction(windows: WindowSet, fingerprints: frozenset[str]) -> float:
    """Return the fraction of `windows` whose whole recording is among `fingerprints`. An excerpt does not match."""
    return float(np.array([origin.fingerprint in fingerprints for origin in windows.origins])[windows.origin].mean())


def describe_overlap(seen_fraction: float | None) -> str:
    if seen_fraction is None:
        return "overlap with training unknown (only a checkpoint lists what it has seen)"
    if seen_fraction:
        return f"at least {seen_fraction:.0%} of the windows are from recordings that the model has seen (optimistic)"
    return "no exact copy of a training recording (a piece of one, or the same phone or person, would go unnoticed)"
