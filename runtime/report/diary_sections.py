"""The parts of the diary page that show one timeline."""

import math
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import groupby

from runtime.diary.legs import Diary, Leg
from runtime.diary.totals import ModalSplit, compute_modal_split
from runtime.output import format_duration, format_warnings
from runtime.report.colours import get_mode_colour
from runtime.report.days import Day, LegSlice, add_seconds, split_days
from runtime.report.leg_formats import format_utc_offsets
from runtime.report.map import render_map
from runtime.report.page import Html, join_html, render_swatch, render_table, render_tag
from runtime.report.text import format_distance, format_split
from runtime.spec import UNKNOWN, ModelSpec

_UNSURE_BELOW = 0.7
_HALF_DAY_S = 43200
_TICK_STEPS_S = (60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 14400, 21600)
_MAX_TICK_COUNT = 5  # as many as fit a phone


class TimelineSections:
    """Renders `diary` under `name`. Its legs have the page-wide ids from `first_id`, and selectors offer `modes`."""

    def __init__(self, diary: Diary, name: str, first_id: int, spec: ModelSpec, modes: Sequence[str]) -> None:
        self.diary, self.days = diary, split_days(diary.legs)
        self._name, self._first_id, self._spec, self._modes = name, first_id, spec, modes

    def render_index_entry(self) -> Html:
        links = (
            render_tag("a", _format_day(day.date) if day.date else "Undated", href=f"#day-{self._first_id}-{index}")
            for index, day in enumerate(self.days)
        )
        return render_tag("li", render_tag("b", self._name), *links)

    def render_unsure_leg(self, index: int, shows_name: bool) -> Html:
        """Return the row of the leg at `index` for the list of least sure legs, with a link to it in its day."""
        leg = self.diary.legs[index]
        parts = [self._name if shows_name else "", _format_day(leg.started_at) if leg.started_at else ""]
        link = render_tag(
            "a", ", ".join(filter(None, parts)) or "Show in context", href=f"#leg-{self._first_id + index}"
        )
        return self._render_leg(index, leg, link)

    def render_days(self) -> Iterator[Html]:
        """Yield a section for each day. The last also lists the timeline's warnings."""
        warnings = format_warnings(self.diary.recording, self.diary.faults, self.diary.notes)
        for index, day in enumerate(self.days):
            legs = [leg_slice.leg for leg_slice in day.slices]
            title = f"{day.date:%A} {day.date.day} {day.date:%B %Y}" if day.date else self._name
            clock = "The file has no clock, so times are the recording's own."
            split = compute_modal_split(legs, self._spec)
            summary = [
                self._render_map(day),
                render_split(split) if split.total_by_mode else render_tag("p", "No trips."),
            ]
            groups = groupby(day.slices, lambda leg_slice: leg_slice.leg.trip)
            trips = render_tag("div", *(self._render_trip(list(slices)) for _, slices in groups))
            yield render_tag(
                "section",
                render_tag("h2", title),
                render_tag("p", f"{self._name} · {self._describe_zone(legs)}" if day.date else clock),
                render_tag("div", *map(self._render_block, day.slices), class_="ribbon"),
                render_tag("div", *_render_ticks(legs), class_="ticks"),
                render_tag("div", trips, render_tag("div", *summary), class_="pair"),
                *(render_tag("p", warning) for warning in warnings if day is self.days[-1]),
                id=f"day-{self._first_id}-{index}",
            )

    def _describe_zone(self, legs: list[Leg]) -> str:
        names = dict.fromkeys(getattr(leg.started_at and leg.started_at.tzinfo, "key", "") for leg in legs)
        zone = ", ".join([*filter(None, names), format_utc_offsets(legs)])
        return f"{zone} (assumed: the file names no time zone)" if self.diary.assumes_zone else zone

    def _make_attributes(self, index: int) -> dict[str, str]:
        """Return the attributes through which corrections.js recolours an element of the leg at `index`."""
        colour = get_mode_colour(self.diary.legs[index].mode)
        return {"data_leg": str(self._first_id + index), "style": f"--colour:{colour}"}

    def _render_block(self, leg_slice: LegSlice) -> Html:
        leg, attributes = leg_slice.leg, self._make_attributes(leg_slice.leg_index)
        attributes["style"] += f";flex:{leg.duration_s:.1f}"
        title = f"From {_format_start(leg)}, for {format_duration(leg.duration_s)}"
        class_ = "gap" if leg.family == UNKNOWN else "unsure" if is_unsure(leg) else ""
        return render_tag("span", render_tag("b", leg.mode), title=title, class_=class_, **attributes)

    def _render_map(self, day: Day) -> Html:
        routes = [
            (route, f"From {_format_start(leg)}", self._make_attributes(index))
            for index, leg, _ in day.slices
            if (route := self.diary.routes[index])
        ]
        return render_map(routes) if routes else Html()

    def _render_trip(self, slices: list[LegSlice]) -> Html:
        """Return a heading and the rows of `slices`, which are one day's part of a trip or of a stay."""
        first, last, legs = slices[0], slices[-1], self.diary.legs
        trip, remarks = first.leg.trip, []
        if first.is_continuation or (trip and first.leg_index and legs[first.leg_index - 1].trip == trip):
            remarks.append("continued from the day before")
        next_trips = [leg.trip for leg in legs[last.leg_index + 1 : last.leg_index + 2]]
        if last.leg.end_s < legs[last.leg_index].end_s - 0.5 or (trip and next_trips == [trip]):
            remarks.append("continues past midnight")
        times = f"{_format_start(first.leg)} to {_format_time(last.leg.finished_at, last.leg.end_s)}"
        is_gap = all(leg_slice.leg.family == UNKNOWN for leg_slice in slices)
        name = f"Trip {trip}" if trip else "No data" if is_gap else "Stay"
        heading = render_tag("h3", name, " ", render_tag("span", ", ".join([times, *remarks])))
        rows = (
            self._render_leg(index, leg, **({} if is_continuation else {"id": f"leg-{self._first_id + index}"}))
            for index, leg, is_continuation in slices
        )
        return join_html([heading, render_tag("ol", *rows, class_="legs")])

    def _render_leg(self, index: int, leg: Leg, link: str = "", **attributes: str) -> Html:
        options = (render_tag("option", mode, **({"selected": ""} if mode == leg.mode else {})) for mode in self._modes)
        duration = f"{leg.duration_s:.0f} s" if leg.duration_s < 60 else f"{leg.duration_s / 60:,.0f} min"
        lengths = [duration, format_distance(leg.distance_m or None)]
        return render_tag(
            "li",
            link,
            render_tag("time", _format_start(leg)),
            render_tag("select", *options, aria_label=f"Mode from {_format_start(leg)}", autocomplete="off"),
            render_tag("span", ", ".join(text.replace(" ", "\N{NO-BREAK SPACE}") for text in lengths if text)),
            render_tag("mark", f"{leg.confidence:.0%} sure") if is_unsure(leg) else "",
            **self._make_attributes(index) | attributes,
        )


def is_unsure(leg: Leg) -> bool:
    return leg.family != UNKNOWN and leg.confidence < _UNSURE_BELOW


def render_split(split: ModalSplit) -> Html:
    """Return `split` as a table in which each cell has a share above its total."""
    headings, cells_by_mode = format_split(split)
    rows = [
        [render_swatch(mode), *(join_html([share, render_tag("small", value)]) for value, share in cells)]
        for mode, cells in cells_by_mode[:-1]
    ]
    table = render_table(["Mode", *(heading[0].upper() + heading[1:] for heading in headings)], rows, "split")
    notes = (render_tag("p", note) for note in split.notes)
    return render_tag("div", render_tag("h3", "Modal split"), table, *notes) if rows else Html()


def _render_ticks(legs: list[Leg]) -> Iterator[Html]:
    """Yield labels at round times along the ribbon of `legs`."""
    total_s = sum(leg.duration_s for leg in legs)
    fitting_s = (step_s for step_s in _TICK_STEPS_S if total_s <= step_s * _MAX_TICK_COUNT)
    step_s = next(fitting_s, _HALF_DAY_S * math.ceil(total_s / _MAX_TICK_COUNT / _HALF_DAY_S))
    offset_s, last_fraction = 0.0, -1.0
    for leg in legs:
        start = leg.started_at
        elapsed_s = -(3600 * start.hour + 60 * start.minute + start.second if start else leg.start_s) % step_s
        while elapsed_s < leg.duration_s:
            if last_fraction + 0.12 < (fraction := (offset_s + elapsed_s) / total_s) < 0.9:
                last_fraction = fraction
                label = _format_time(start and add_seconds(start, elapsed_s), leg.start_s + elapsed_s)
                yield render_tag("span", label, style=f"left:{fraction:z.2%}")
            elapsed_s += step_s
        offset_s += leg.duration_s


def _format_day(day: date) -> str:
    return f"{day:%a} {day.day} {day:%b}"


def _format_start(leg: Leg) -> str:
    return _format_time(leg.started_at, leg.start_s)


def _format_time(local_time: datetime | None, time_s: float) -> str:
    return f"{local_time:%H:%M}" if local_time else format_duration(time_s)
