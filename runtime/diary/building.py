"""A diary from legs and a track. Recordings and corrected tables share these steps."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from runtime.diary.emissions import get_co2_factor
from runtime.diary.legs import TOLERANCE_S, Diary, Leg, has_clock_reset, resolve_role
from runtime.diary.routes import Route, find_routes
from runtime.diary.track import Track, join_tracks
from runtime.errors import InputError
from runtime.spec import UNKNOWN, ModelSpec


@dataclass(frozen=True)
class DiaryOptions:
    spec: ModelSpec
    zone: tzinfo | None
    min_stay_s: float
    co2_factors: Mapping[str, float]  # kg per km, by mode

    def __post_init__(self) -> None:
        if not self.min_stay_s >= 0:
            raise InputError(f"the shortest stay must be 0 s or more; got {self.min_stay_s}")


def build_diary(
    legs: list[Leg],
    tracks: list[Track],
    options: DiaryOptions,
    assumes_zone: bool,
    faults: Counter[str],
    notes: list[str],
) -> Diary:
    """Return the diary of one timeline's `legs`. A distance that its `tracks` give replaces the leg's own."""
    roles = [resolve_role(options.spec, leg.family) for leg in legs]
    routes: list[Route | None] = [None] * len(legs)
    if tracks and has_clock_reset(legs):
        notes = [*notes, "location was not used, because the clock is reset and a fix's time is ambiguous"]
    elif tracks:
        routes = find_routes(join_tracks(tracks), np.array([(leg.start_s, leg.end_s) for leg in legs]), roles)
        routes = [None if leg.family == UNKNOWN else route for leg, route in zip(legs, routes, strict=True)]
    measured = []
    for leg, role, route in zip(legs, roles, routes, strict=True):
        if (distance_m := route.distance_m if route else leg.distance_m) is not None:
            factor = get_co2_factor(options.co2_factors, leg.mode, role)
            leg = leg._replace(
                distance_m=round(distance_m, 1),
                mean_speed_m_s=round(distance_m / max(leg.duration_s, TOLERANCE_S), 2),
                co2_kg=None if factor is None else round(factor * distance_m / 1000, 5) + 0.0,
            )
        measured.append(leg)
    return Diary(legs[0].recording, measured, routes, assumes_zone, faults, notes)
