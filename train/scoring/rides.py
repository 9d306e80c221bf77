"""How well rides are recognised, by source: each mode of each group has the same weight, however long it is."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from runtime.diary.decoder import decode_segments
from runtime.spec import UNKNOWN
from train.data.modes import OTHER
from train.scoring.smoothed import Predicted

_LONG_RIDE_S = 180.0
_CONFIDENCE_RANGES = {0.6: (0.5, 0.7), 0.8: (0.7, 0.85), 0.9: (0.85, 0.95)}
_STATIONARY = "ride time shown as stationary, %"
_FALSE_RIDE = "rest shown as a vehicle, %"
_FAMILY = "ride time with the right family, %"
_PRECISION = "a named vehicle is right, where the family is, %"
_COVERAGE = "a vehicle is named, after 3 minutes of a ride, %"
_WHOLE_RIDES = "rides of 3 minutes or more with the right mode in legs, %"

_Outcome = tuple[str, bool, bool]  # the metric, whether the case counts in its denominator, and in its numerator


def measure_rides(parts: Sequence[Predicted]) -> dict[str, float]:
    """Return the metrics that the data of `parts` allows, as percentages by name."""
    outcomes: dict[str, dict[tuple[str, str], list[tuple[bool, bool]]]] = defaultdict(lambda: defaultdict(list))
    for part in parts:
        windows, true_modes, true_families = part.windows, part.get_true_modes(), part.get_true_families()
        for run in windows.split_runs():
            mode, group = str(true_modes[run[0]]), windows.origins[windows.origin[run[0]]].group
            if mode != OTHER:
                for metric, is_counted, is_hit in _iterate_outcomes(part, run, mode, str(true_families[run[0]])):
                    outcomes[metric][mode, group].append((is_counted, is_counted and is_hit))
    metrics = {}
    for metric in sorted(outcomes, key=lambda name: ("legs" in name, name)):
        counted, hit = np.sum([np.mean(cases, axis=0) for cases in outcomes[metric].values()], axis=0)
        if counted:
            metrics[metric] = float(100 * hit / counted)
    return metrics


def _iterate_outcomes(part: Predicted, run: np.ndarray, mode: str, family: str) -> Iterator[_Outcome]:
    """Yield the outcomes of the consecutive windows `run`, whose true label is `mode`."""
    spec, predictions = part.spec, [part.predictions[index] for index in run]
    role, has_output = spec.get_role(family), mode in spec.labels
    role_by_family = {name: spec.get_role(name) for name in (*spec.family_by_label, UNKNOWN)}
    for one in predictions:
        if role == "stationary":
            yield _FALSE_RIDE, True, role_by_family[one.family] == "vehicle"
        elif role == "vehicle":
            is_named = one.mode != UNKNOWN and role_by_family[one.family] == "vehicle"
            yield _STATIONARY, True, role_by_family[one.family] == "stationary"
            yield _FAMILY, True, one.family == family
            yield _PRECISION, is_named and one.family == family, one.mode == mode
            if not has_output:
                yield f"{mode} time with the right family, %", True, one.family == family
            elif one.start_s - predictions[0].start_s >= _LONG_RIDE_S:
                yield _COVERAGE, True, is_named
    segments = [segment for segment in decode_segments(spec, predictions) if segment.mode != UNKNOWN]
    durations_s: Counter[str] = Counter()
    for segment in segments:
        durations_s[segment.mode] += round(segment.duration_s)
        for center, (low, high) in _CONFIDENCE_RANGES.items():
            yield (
                f"legs with a confidence near {center} that are right, %",
                low <= segment.confidence < high,
                segment.mode == mode,
            )
    if role == "vehicle" and has_output and len(run) * spec.signal.window_s >= _LONG_RIDE_S:
        yield _WHOLE_RIDES, True, durations_s.most_common(1)[0][0] == mode
