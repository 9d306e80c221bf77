"""What the cues say about a ride: whether there is one, its family, and its mode. Training fits the terms."""

import math
from collections.abc import Iterable, Sequence

from runtime.cues import Cues
from runtime.spec import ModelSpec, Term

# A feature is log10(cue + floor). Each floor is about the cue's level at rest, so that sensor noise counts for little.
_FLOOR_BY_FEATURE = {"sway": 0.03, "jerk": 0.02, "heave": 0.005, "turning": 0.005, "cornering": 0.005, "magnetic": 0.3}
_VIBRATION_FLOOR_M_S2 = 0.01
_ENTER_STOP_DECADES, _EXIT_STOP_DECADES = 0.4, 0.275  # of vibration, below its usual level
_LEVEL_MEMORY_WINDOWS = 50
_LEVEL_EXPECTILE = 0.8
_HALF_EVIDENCE_S = 300.0  # the duration at which a ride's features count half
_MAX_LOG_FACTOR = 7.0  # of the cues, for a vehicle against rest

Features = dict[str, float]  # by name; one that is undefined is absent


def compute_features(cues: Iterable[float]) -> Features:
    """Return the features of the averaged `cues`, which are in the order of `Cues` from sway to magnetic change."""
    pairs = zip(_FLOOR_BY_FEATURE.items(), cues, strict=True)
    return {name: math.log10(cue + floor) for (name, floor), cue in pairs if cue == cue} | {"bias": 1.0}


def compute_recent_features(cues: Cues) -> Features:
    """Return the features of the last 40 s."""
    return compute_features(cues[1:-1])


def compute_logit(terms: Sequence[Term], features: Features) -> float:
    """Return the sum of the `terms` whose feature is among `features`."""
    logit = 0.0
    for name, weight, offset, low, high in terms:
        if (value := features.get(name)) is not None:
            logit += weight * (low if value < low else high if value > high else value) + offset
    return logit


def normalize(weights: list[float]) -> list[float]:
    total = sum(weights)
    return [weight / total for weight in weights]


class FamilyEvidence:
    """Combines a window's probabilities with the cues of the last 40 s. Plain lists beat NumPy on so few numbers."""

    def __init__(self, spec: ModelSpec) -> None:
        self._ride = spec.ride
        self.families = list(dict.fromkeys(spec.family_by_label))
        self.roles = [spec.get_role(family) for family in self.families]
        self.members = [
            [i for i, family in enumerate(spec.family_by_label) if family == name] for name in self.families
        ]
        self._stationary = [index for index, role in enumerate(self.roles) if role == "stationary"]

    def compute_probabilities(self, probabilities: Sequence[float], cues: Cues) -> list[float]:
        """Return each family's probability. `cues` only move probability among rest and the vehicle families."""
        ride = self._ride
        result = [sum([probabilities[index] for index in indices]) for indices in self.members]
        terms_by_family = ride.stabilized if cues.stabilized else ride.unstabilized
        if not terms_by_family or math.isnan(cues.sway_m_s2):
            return result
        features = compute_recent_features(cues)
        logits = {
            index: compute_logit(terms_by_family[family], features)
            for index, family in enumerate(self.families)
            if family in terms_by_family
        }
        if not logits:
            return result
        best = max(logits.values())
        # Squared, since a logit near neutral is ambiguous: a cruising train and a handled phone both give one.
        excess = best - ride.neutral_logit
        vehicle = min((ride.vehicle_power if excess > 0 else -ride.rest_power) * excess**2, _MAX_LOG_FACTOR)
        factors = dict.fromkeys(self._stationary, 1.0)
        factors |= {index: math.exp(vehicle + ride.family_power * (logit - best)) for index, logit in logits.items()}
        total = sum([result[index] for index in factors])
        # With the floor, an overconfident network cannot override the cues.
        weights = [(result[index] + ride.window_floor) * factor for index, factor in factors.items()]
        for index, probability in zip(factors, normalize(weights), strict=True):
            result[index] = total * probability
        return result


class Ride:
    """The one estimator of a mode within its family, for live streams and for legs. Its memory is constant."""

    def __init__(self, spec: ModelSpec, memory_s: float = math.inf) -> None:
        """The windows' probabilities are averaged with the time constant `memory_s`, and the cues over all time."""
        self._spec, self._window_s = spec, spec.signal.window_s
        self._decay = math.exp(-self._window_s / memory_s)
        self._end_s = -math.inf
        self._probability_sums = [1e-12] * len(spec.labels)  # uniform, before the first window
        self._cue_sums, self._cue_counts = [0.0] * len(_FLOOR_BY_FEATURE), [0] * len(_FLOOR_BY_FEATURE)
        self._window_count = self._stop_count = 0
        self._level, self._is_stopped = 0.0, False

    def add(self, end_s: float, probabilities: Sequence[float], cues: Cues) -> None:
        """Count the window that ends at `end_s`, unless it overlaps the last one, so that the hop changes nothing."""
        if end_s - self._end_s < 0.999 * self._window_s:
            return
        self._end_s, floor = end_s, self._spec.smoother.probability_floor
        pairs = zip(self._probability_sums, probabilities, strict=True)
        self._probability_sums = [self._decay * total + probability + floor for total, probability in pairs]
        for index, cue in enumerate(cues[1:-1]):  # from sway to magnetic change
            if cue == cue:
                self._cue_sums[index] += cue
                self._cue_counts[index] += 1
        if not math.isnan(cues.vibration_m_s2):
            self._count_stops(math.log10(cues.vibration_m_s2 + _VIBRATION_FLOOR_M_S2))

    def compute_features(self) -> Features:
        """Return the features of the ride so far."""
        pairs = zip(self._cue_sums, self._cue_counts, strict=True)
        features = compute_features([total / count if count else math.nan for total, count in pairs])
        if self._window_count:
            features["stops"] = math.sqrt(self._stop_count * 60 / (self._window_count * self._window_s))
        return features

    @property
    def evidence_weight(self) -> float:
        """From 0 to 1: the features of a short ride are noisy."""
        duration_s = self._window_count * self._window_s
        return duration_s / (duration_s + _HALF_EVIDENCE_S)

    def compute_probabilities(self, members: Sequence[int]) -> list[float]:
        """Return the probability of each label index in `members`, which are one family, given that family.

        The windows of one ride all err alike, so they are averaged and not multiplied. A label without terms, such as
        one that fine-tuning added, keeps that average. A family-only vehicle takes its part of the probability.
        """
        spec, ride = self._spec, self._spec.ride
        labels = [spec.labels[member] for member in members]
        averages = dict(zip(labels, normalize([self._probability_sums[member] for member in members]), strict=True))
        fitted = {label: average for label, average in averages.items() if label in ride.modes}
        if not fitted:
            return list(averages.values())
        total, family, features = sum(fitted.values()), spec.families.get(labels[0]), self.compute_features()
        family_only = [label for label, name in ride.family_only.items() if name == family and label not in spec.labels]
        weights = {
            label: average**ride.window_power
            * math.exp(self.evidence_weight * compute_logit(ride.modes[label], features))
            for label, average in (fitted | dict.fromkeys(family_only, total / len(fitted))).items()
        }
        scale = total / sum(weights.values())
        return [scale * weights[label] if label in fitted else average for label, average in averages.items()]

    def _count_stops(self, level: float) -> None:
        """Count each fall of the log vibration `level` below its usual value, which is a running expectile."""
        self._window_count += 1
        rate = 2 * (_LEVEL_EXPECTILE if level > self._level else 1 - _LEVEL_EXPECTILE)
        rate /= min(self._window_count, _LEVEL_MEMORY_WINDOWS)
        self._level += (level - self._level) * (rate if self._window_count > 1 else 1.0)
        was_stopped = self._is_stopped
        self._is_stopped = self._level - level > (_EXIT_STOP_DECADES if was_stopped else _ENTER_STOP_DECADES)
        self._stop_count += self._is_stopped and not was_stopped
