"""Offline decoding of window probabilities into segments of one mode.

A hidden Markov model over families holds what is known of travel, and Viterbi's algorithm finds its likeliest path.
Costs are in nats, the unit of the windows' log probabilities.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import NamedTuple, Protocol

import numpy as np

from runtime.cues import Cues
from runtime.labels import ROLES
from runtime.ride import FamilyEvidence, Ride
from runtime.spec import UNKNOWN, ModelSpec

MAX_GAP_S = 120.0  # a longer gap could hide a whole leg
_BLOCK_WINDOW_COUNT = 2048  # hours, where rival paths merge within minutes; it keeps a month's memory flat
_FAMILY_ODDS_FACTOR = 2.7  # on left-out sources, a segment's family is right more often than its mean window says

# (start_s, end_s) of some windows -> (windows, ROLES) extra costs, from evidence outside the model such as speed
RoleCosts = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Timed(Protocol):
    """What the decoder reads of a `Prediction`."""

    @property
    def start_s(self) -> float: ...
    @property
    def end_s(self) -> float: ...
    @property
    def probabilities(self) -> dict[str, float]: ...
    @property
    def cues(self) -> Cues: ...


class Segment(NamedTuple):
    start_s: float
    end_s: float
    mode: str
    family: str
    confidence: float  # the chance that `mode` is right; 0 for a gap

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


class Travel(NamedTuple):
    """The constants of the hidden Markov model."""

    floor: float = 0.03  # added to each likelihood, so that no window counts for more than 3.5 nats
    change_cost: float = 6.0  # of any boundary: legs last
    ride_cost: float = 6.0  # more at each end of a ride: rides last longer
    # At most `change_cost`, or it would pay to invent a walk.
    no_walk_cost: float = 6.0  # more at an end where nobody walks: vehicles are boarded on foot
    edge_cost: float = 6.0  # between a ride and rest at either end of a recording, which cannot be a stop
    stop_likelihood: float = 0.5  # of a window that looks stationary, in a ride: a stop is not a stay
    halt_likelihood: float = 0.15  # and on foot, as at a crossing
    handling_likelihood: float = 0.07  # of a window that looks like a vehicle, in a stay: phones are picked up


class _Step(NamedTuple):
    window: Timed
    run: int  # changes at each long gap and each reset of the clock
    weight: float  # overlapping windows share their samples, so each counts only for its new part


class _Decoded(NamedTuple):
    window: Timed
    family: int
    evidence: list[float]  # the window's probability of each family
    costs: list[float]  # by family


def decode_segments(
    spec: ModelSpec,
    predictions: Iterable[Timed],
    travel: Travel = Travel(),  # noqa: B008
    get_role_costs: RoleCosts | None = None,
) -> Iterator[Segment]:
    """Yield contiguous segments from one phone's `predictions`, which are in the order in which they were made.

    A long gap is a segment of `unknown`. After a reset of the clock the segments start again from the new time.
    """
    model = _MarkovModel(spec, travel, get_role_costs)
    end_s = math.inf
    for _, steps in groupby(_iterate_steps(predictions), lambda step: step.run):
        previous: Segment | None = None
        for family, windows in groupby(
            model.split_off_edge_stays(model.find_path(steps)), lambda decoded: decoded.family
        ):
            segment = model.make_segment(family, windows)
            if previous:
                boundary_s = (previous.end_s + segment.start_s) / 2  # the middle of an overlap or of a short gap
                yield previous._replace(end_s=boundary_s)
                segment = segment._replace(start_s=boundary_s)
            elif segment.start_s > end_s:
                yield Segment(end_s, segment.start_s, UNKNOWN, UNKNOWN, 0.0)
            previous = segment
        if previous:
            yield previous
            end_s = previous.end_s


def _iterate_steps(predictions: Iterable[Timed]) -> Iterator[_Step]:
    run, end_s = 0, -math.inf
    for window in predictions:
        if window.end_s <= end_s or window.start_s > end_s + MAX_GAP_S:
            run, end_s = run + 1, -math.inf
        yield _Step(window, run, min((window.end_s - end_s) / (window.end_s - window.start_s), 1.0))
        end_s = window.end_s


class _MarkovModel:
    def __init__(self, spec: ModelSpec, travel: Travel, get_role_costs: RoleCosts | None) -> None:
        self._spec, self._travel, self._get_role_costs = spec, travel, get_role_costs
        self._evidence = FamilyEvidence(spec)
        roles, count = np.array(self._evidence.roles), len(self._evidence.roles)
        is_stationary, is_vehicle, is_on_foot = roles == "stationary", roles == "vehicle", roles == "on_foot"
        self._is_ridden = is_vehicle | (roles == "cycle")
        self._stationary = np.flatnonzero(is_stationary).tolist()
        self._role_indices = [ROLES.index(role) for role in roles]

        emissions = np.eye(count)  # (what a window looks like, what it is)
        emissions[np.ix_(is_stationary, self._is_ridden)] = travel.stop_likelihood
        emissions[np.ix_(is_stationary, is_on_foot)] = travel.halt_likelihood
        emissions[np.ix_(is_vehicle, is_stationary)] = travel.handling_likelihood
        # Per member, or a family would gain on every window just by having more modes.
        self._emissions = emissions / [[len(members)] for members in self._evidence.members]

        ends = self._is_ridden[:, None] * (travel.ride_cost + travel.no_walk_cost * ~is_on_foot)
        self._change_costs = (travel.change_cost + ends + ends.T) * (1 - np.eye(count))
        self._start_costs = -math.log(spec.smoother.start_share) * self._is_ridden

    def find_path(self, steps: Iterator[_Step]) -> Iterator[_Decoded]:
        """Yield each window with its family: forward through `steps`, then backward, a block at a time."""
        costs = self._start_costs
        pending: list[tuple[Timed, list[float], list[float], list[int]]] = []
        while True:
            block = list(islice(steps, _BLOCK_WINDOW_COUNT))
            if block:
                costs = self._advance(costs, block, pending)
            path = [int(costs.argmin())]
            for *_, sources in reversed(pending):
                path.append(sources[path[-1]])
            settled_count = len(pending) - len(block)
            for (window, evidence, window_costs, _), family in zip(
                pending[:settled_count], reversed(path[:-1]), strict=False
            ):
                yield _Decoded(window, family, evidence, window_costs)
            del pending[:settled_count]
            if not block:
                return

    def _advance(self, costs: np.ndarray, block: list[_Step], pending: list) -> np.ndarray:
        """Return the cost of each family after `block`, and append each window's back pointers to `pending`."""
        windows = [step.window for step in block]
        evidence = [self._evidence.compute_probabilities(self._list_probabilities(w), w.cues) for w in windows]
        window_costs = -np.log(evidence @ self._emissions + self._travel.floor)
        if self._get_role_costs:
            start_s, end_s = np.array([(window.start_s, window.end_s) for window in windows]).T
            window_costs += self._get_role_costs(start_s, end_s)[:, self._role_indices]
        window_costs *= [[step.weight] for step in block]
        before = np.empty_like(window_costs)
        for index, window_cost in enumerate(window_costs):
            before[index] = costs
            costs = (costs + self._change_costs).min(axis=1) + window_cost
        sources = (before[:, None] + self._change_costs).argmin(axis=2)
        pending += zip(windows, evidence, window_costs.tolist(), sources.tolist(), strict=True)
        return costs

    def split_off_edge_stays(self, path: Iterator[_Decoded]) -> Iterator[_Decoded]:
        """Yield `path`, but with rest at its start or end as a stay, where it is part of a ride there.

        A stop lies between two parts of a ride. The Markov model cannot tell, and saves a boundary by extending it.
        """
        ride: list[_Decoded] = []
        for index, (family, windows) in enumerate(groupby(path, lambda decoded: decoded.family)):
            yield from ride
            ride = []
            if self._is_ridden[family]:
                ride = list(windows) if index else self._relabel_leading_rest(list(windows))
            else:
                yield from windows
        yield from self._relabel_leading_rest(ride[::-1])[::-1]

    def _relabel_leading_rest(self, ride: list[_Decoded]) -> list[_Decoded]:
        """Return `ride` with its first windows as stationary, if that saves more than `edge_cost`."""
        for family in self._stationary if len(ride) > 1 else ():
            savings = np.cumsum([one.costs[one.family] - one.costs[family] for one in ride[:-1]])
            if savings.max() > self._travel.edge_cost:
                stop = int(savings.argmax()) + 1
                return [one._replace(family=family) for one in ride[:stop]] + ride[stop:]
        return ride

    def _list_probabilities(self, window: Timed) -> list[float]:
        return [window.probabilities[label] for label in self._spec.labels]

    def make_segment(self, family: int, windows: Iterable[_Decoded]) -> Segment:
        """Return the segment of `windows`, with the likeliest mode of `family`."""
        members, ride = self._evidence.members[family], Ride(self._spec)
        start_s, support, total = math.inf, 0.0, 0.0
        stops = self._stationary if self._is_ridden[family] else []
        for window, _, evidence, _ in windows:
            start_s = min(start_s, window.start_s)
            support, total = support + evidence[family], total + 1 - sum([evidence[stop] for stop in stops])
            if len(members) > 1:
                ride.add(window.end_s, self._list_probabilities(window), window.cues)
        within = ride.compute_probabilities(members) if len(members) > 1 else [1.0]
        mode = self._spec.labels[members[within.index(max(within))]]
        mean = min(support / max(total, 1e-9), 1.0)  # the family's probability, stops aside
        confidence = _FAMILY_ODDS_FACTOR * mean / (_FAMILY_ODDS_FACTOR * mean + 1 - mean) * max(within)
        return Segment(start_s, window.end_s, mode, self._evidence.families[family], confidence)
