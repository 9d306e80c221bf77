"""Window probabilities in, a steady mode out. Causal, with every constant in seconds."""

import math
from typing import NamedTuple

from runtime.cues import Cues
from runtime.ride import FamilyEvidence, Ride, normalize
from runtime.spec import UNKNOWN, ModelSpec

_NO_CUES = Cues()


class Smoothed(NamedTuple):
    mode: str
    family: str
    confidence: float  # of the mode, or of the family while the mode is unknown


class Smoother:
    """A sticky forward filter over families, which holds its state during a stop, and a `Ride` within the family."""

    def __init__(self, spec: ModelSpec) -> None:
        self._spec, self._constants, self._window_s = spec, spec.smoother, spec.signal.window_s
        self._evidence = evidence = FamilyEvidence(spec)
        self._is_ridden = [role in ("cycle", "vehicle") for role in evidence.roles]
        self._is_stationary = [role == "stationary" for role in evidence.roles]
        self.reset()

    def reset(self) -> None:
        """Forget every earlier window."""
        self._belief: list[float] = []  # by family
        self._recent_support: list[float] = []  # by family, an exponentially weighted sum of its log support
        self._family: int | None = None
        self._is_confident = False
        self._member: int | None = None
        self.ride = Ride(self._spec)
        self._time_s = -math.inf
        self._stop_timer_s = 0.0

    def update(self, time_s: float, probabilities: list[float], cues: Cues = _NO_CUES) -> Smoothed:
        """Return the estimate after the window that ends at `time_s`."""
        constants = self._constants
        evidence = self._evidence.compute_probabilities(probabilities, cues)
        elapsed_s = time_s - self._time_s
        if not 0 < elapsed_s < constants.mode_memory_s:  # the first window, or the first after a long gap
            self.reset()
            # Few streams start during a ride, and a phone in a resting hand looks much like one on a smooth train.
            priors = [constants.start_share if is_ridden else 1.0 for is_ridden in self._is_ridden]
            self._belief = normalize([prior * value for prior, value in zip(priors, evidence, strict=True)])
        elif not self._update_stop_timer(elapsed_s, evidence):
            self._update_belief(elapsed_s, evidence)
        self._time_s = time_s
        family = self._select_family()
        confidence = self._compute_confidence(family)
        threshold = constants.exit_confidence if self._is_confident else constants.enter_confidence
        self._is_confident = confidence >= threshold
        mode, probability = self._select_mode(family, probabilities, cues)
        if not self._is_confident:
            return Smoothed(UNKNOWN, UNKNOWN, confidence)
        return Smoothed(mode, self._evidence.families[family], confidence * probability)

    def compute_mode_probabilities(self) -> dict[str, float]:
        """Return each label's probability after the last `update`. That of the named mode is its confidence."""
        return {
            self._spec.labels[member]: self._compute_confidence(family) * probability
            for family, members in enumerate(self._evidence.members)
            for member, probability in zip(members, self.ride.compute_probabilities(members), strict=True)
        }

    def _update_stop_timer(self, elapsed_s: float, evidence: list[float]) -> bool:
        """Return True to skip the filter update for a stationary window, as at a red light.

        The timer grows by the time in motion, up to `max_stop_s` when ridden and `max_pause_s` otherwise.
        """
        if self._family is None or self._is_stationary[self._family]:
            self._stop_timer_s = 0.0
            return False
        top = evidence.index(max(evidence))
        is_ridden, timer_s = self._is_ridden[self._family], self._stop_timer_s
        if self._is_stationary[top]:
            timer_s = max(timer_s - elapsed_s, 0.0)
        elif self._is_ridden[top] == is_ridden:
            timer_s += min(elapsed_s, self._window_s)
        self._stop_timer_s = min(timer_s, self._constants.max_stop_s if is_ridden else self._constants.max_pause_s)
        return self._is_stationary[top] and self._stop_timer_s > 0

    def _update_belief(self, elapsed_s: float, evidence: list[float]) -> None:
        constants, is_stationary, is_ridden = self._constants, self._is_stationary, self._is_ridden
        persistence = math.exp(-elapsed_s / constants.dwell_s)
        ridden_belief = sum([value for value, flag in zip(self._belief, is_ridden, strict=True) if flag])
        stationary_belief = sum([value for value, flag in zip(self._belief, is_stationary, strict=True) if flag])
        stopped = constants.stop_share * sum([v for v, flag in zip(evidence, is_stationary, strict=True) if flag])
        # Overlapping windows share their samples, so each counts only for its new part.
        power = constants.evidence_weight * min(elapsed_s / self._window_s, 1.0)
        decay = math.exp(-elapsed_s / constants.confidence_memory_s)
        for family, members in enumerate(self._evidence.members):
            # Vehicles are boarded and left on foot, so a change without a walk is unlikely.
            no_walk = ridden_belief * (is_ridden[family] or is_stationary[family])
            no_walk += stationary_belief * is_ridden[family]
            arrival = (1 - persistence) / len(evidence) * (1 - no_walk * (1 - constants.transfer_share))
            # Per member, or a family would gain on every window just by having more modes.
            support = evidence[family] / len(members) + is_ridden[family] * stopped + constants.probability_floor
            self._belief[family] = (persistence * self._belief[family] + arrival) * support**power
            log_support = constants.confidence_weight * power * math.log(support)
            self._recent_support[family] = decay * self._recent_support[family] + log_support
        self._belief = normalize(self._belief)

    def _select_family(self) -> int:
        """Return the likeliest family, unless it is within `switch_ratio` of the current one."""
        constants, belief, roles, current = self._constants, self._belief, self._evidence.roles, self._family
        if current is not None and max(belief) <= constants.switch_ratio * belief[current]:
            return current
        self._family = family = belief.index(max(belief))
        self._member = None
        self._recent_support = [math.log(value + constants.probability_floor) for value in belief]
        if roles[family] != "vehicle":
            self.ride = Ride(self._spec, constants.mode_memory_s)
        elif current is None or roles[current] != "vehicle":  # between road and rail, it is still the same ride
            self.ride = Ride(self._spec)
        return family

    def _compute_confidence(self, family: int) -> float:
        """The filter treats windows as independent, so its belief is near 1 even when wrong. Recent support is not."""
        if not self._constants.confidence_weight:
            return self._belief[family]
        return 1 / sum([math.exp(support - self._recent_support[family]) for support in self._recent_support])

    def _select_mode(self, family: int, probabilities: list[float], cues: Cues) -> tuple[str, float]:
        """Return the mode and its probability within `family`; unknown and 1 while no vehicle is likely enough."""
        constants, members, labels = self._constants, self._evidence.members[family], self._spec.labels
        is_vehicle = self._evidence.roles[family] == "vehicle"
        if len(members) == 1 and not is_vehicle:
            return labels[members[0]], 1.0
        self.ride.add(self._time_s, probabilities, cues)
        within = self.ride.compute_probabilities(members)
        if self._member is None or within[self._member] < constants.exit_mode_share:
            is_likely = max(within) >= constants.enter_mode_share or not is_vehicle
            self._member = within.index(max(within)) if is_likely else None
        return (UNKNOWN, 1.0) if self._member is None else (labels[members[self._member]], within[self._member])
