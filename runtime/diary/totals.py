"""The modal split by time, distance and trips."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from runtime.diary.legs import Leg, is_travel
from runtime.spec import ModelSpec


class Total(NamedTuple):
    time_s: float
    distance_m: float | None  # over the legs that have one; None if none has
    trip_count: int  # each trip counts for its main mode only
    co2_kg: float | None


class ModalSplit(NamedTuple):
    total_by_mode: dict[str, Total]  # by descending time
    total: Total
    notes: list[str]  # what the distance and CO2 totals exclude


def compute_modal_split(legs: Iterable[Leg], spec: ModelSpec) -> ModalSplit:
    """Return the totals of the `legs` that are travel."""
    travel = [leg for leg in legs if is_travel(spec, leg.family)]
    legs_by_mode, legs_by_trip = defaultdict(list), defaultdict(list)
    for leg in travel:
        legs_by_mode[leg.mode].append(leg)
        legs_by_trip[leg.recording, leg.trip].append(leg)
    trip_counts = Counter(map(_find_main_mode, legs_by_trip.values()))
    totals = {mode: _sum_legs(members, trip_counts[mode]) for mode, members in legs_by_mode.items()}
    measured = [leg for leg in travel if leg.distance_m is not None]
    notes = []
    if 0 < len(measured) < len(travel):
        notes.append(
            f"Distance and CO2 exclude {len(travel) - len(measured):,} of {len(travel):,} legs without usable location."
        )
    if modes := sorted({leg.mode for leg in measured if leg.co2_kg is None}):
        notes.append(f"CO2 excludes modes without a factor: {', '.join(modes)}. Set factors with --co2-factors.")
    by_time = dict(sorted(totals.items(), key=lambda item: -item[1].time_s))
    return ModalSplit(by_time, _sum_legs(travel, len(legs_by_trip)), notes)


def _sum_legs(legs: Sequence[Leg], trip_count: int) -> Total:
    distances_m = [leg.distance_m for leg in legs if leg.distance_m is not None]
    emissions_kg = [leg.co2_kg for leg in legs if leg.co2_kg is not None]
    time_s = sum(leg.duration_s for leg in legs)
    return Total(
        time_s, sum(distances_m) if distances_m else None, trip_count, sum(emissions_kg) if emissions_kg else None
    )


def _find_main_mode(legs: Sequence[Leg]) -> str:
    """Return the mode of one trip's `legs` with the greatest distance, or the longest time if a leg has no distance."""
    has_distances = all(leg.distance_m is not None for leg in legs)
    length_by_mode: dict[str, float] = defaultdict(float)
    for leg in legs:
        length_by_mode[leg.mode] += (leg.distance_m or 0) if has_distances else leg.duration_s
    return max(length_by_mode, key=length_by_mode.__getitem__)
