"""Legs: decoded segments with a trip number, dates and distance."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from runtime.diary.decoder import Segment
from runtime.diary.routes import Route
from runtime.labels import Role, infer_role
from runtime.spec import UNKNOWN, ModelSpec

DEFAULT_MIN_STAY_S = 300.0
TOLERANCE_S = 0.011  # times are written with two decimals


class Leg(NamedTuple):
    recording: str
    trip: int | None  # from 1 in each recording; None for a stay
    start_s: float
    end_s: float
    started_at: datetime | None  # with an offset; None where the file has no clock
    finished_at: datetime | None
    mode: str
    family: str
    confidence: float
    distance_m: float | None = None  # None without usable fixes
    mean_speed_m_s: float | None = None
    co2_kg: float | None = None

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


class Diary(NamedTuple):
    """The legs of one timeline."""

    recording: str
    legs: list[Leg]
    routes: list[Route | None]  # one for each leg
    assumes_zone: bool  # neither the file nor the user named a time zone, so the times are in this machine's
    faults: Counter[str]
    notes: list[str]  # such as which sensors were skipped, and why


def resolve_role(spec: ModelSpec, family: str) -> Role:
    """Return the role of `family` in `spec`. For a name that `spec` lacks, as in a corrected table, infer it."""
    return spec.get_role(family) if family in spec.family_by_label else infer_role(family)


def is_travel(spec: ModelSpec, family: str) -> bool:
    """Return True unless `family` is stationary or marks a gap."""
    return family != UNKNOWN and resolve_role(spec, family) != "stationary"


def has_clock_reset(legs: Sequence[Leg] | Sequence[Segment]) -> bool:
    """Return True if any of `legs` starts before the previous one ends."""
    return any(legs[index].start_s < legs[index - 1].end_s - TOLERANCE_S for index in range(1, len(legs)))


def make_legs(
    recording: str,
    segments: Sequence[Segment],
    spec: ModelSpec,
    min_stay_s: float,
    get_datetime: Callable[[float], datetime] | None = None,
) -> list[Leg]:
    """Return a leg without distance for each of `segments`. `get_datetime` maps the recording's clock to dates."""

    def get_rounded_datetime(time_s: float) -> datetime | None:
        return get_datetime(time_s + 0.5).replace(microsecond=0) if get_datetime else None

    return [
        Leg(
            recording,
            trip,
            # A spreadsheet may read three decimals as thousands. Adding 0.0 turns -0.0 into 0.0.
            round(float(segment.start_s), 2) + 0.0,
            round(float(segment.end_s), 2) + 0.0,
            get_rounded_datetime(segment.start_s),
            get_rounded_datetime(segment.end_s),
            segment.mode,
            segment.family,
            round(float(segment.confidence), 2) + 0.0,
        )
        for segment, trip in zip(segments, _number_trips(segments, spec, min_stay_s), strict=True)
    ]


def _number_trips(segments: Sequence[Segment], spec: ModelSpec, min_stay_s: float) -> list[int | None]:
    """Return each segment's trip number. A clock reset, or `min_stay_s` without travel, ends a trip."""
    trips: list[int | None] = [None] * len(segments)
    trip, last_travel_index = 0, None
    for index, segment in enumerate(segments):
        if index and segment.start_s < segments[index - 1].end_s - TOLERANCE_S:
            last_travel_index = None
        if not is_travel(spec, segment.family):
            continue
        if last_travel_index is None or (
            segment.start_s - segments[last_travel_index].end_s >= max(min_stay_s, TOLERANCE_S)
        ):
            trip, last_travel_index = trip + 1, index
        trips[last_travel_index : index + 1] = [trip] * (index + 1 - last_travel_index)
        last_travel_index = index
    return trips
