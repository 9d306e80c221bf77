"""The page of `legs --report`: totals, the least sure legs, an index, and a section for each participant's day."""

import json
import os
from collections.abc import Sequence
from itertools import accumulate, takewhile
from pathlib import Path

from runtime.diary.building import DiaryOptions
from runtime.diary.legs import Diary, Leg
from runtime.diary.totals import compute_modal_split
from runtime.output import escape_formula, format_duration
from runtime.report.colours import get_mode_colour
from runtime.report.diary_sections import TimelineSections, is_unsure, render_split
from runtime.report.leg_formats import format_cells
from runtime.report.page import Html, render_metrics, render_tag, write_page
from runtime.report.text import format_distance, format_mass
from runtime.spec import UNKNOWN, ModelSpec

_VISIBLE_UNSURE_COUNT = 5


def write_diary_page(
    path: str | os.PathLike[str],
    diaries: Sequence[Diary],
    error_by_path: dict[str, str],
    options: DiaryOptions,
    model_description: str,
) -> None:
    """Write the page to `path`, with a map for each day that has routes. Selectors offer every known mode."""
    spec, legs = options.spec, [leg for diary in diaries for leg in diary.legs]
    modes = list(dict.fromkeys([*spec.labels, *options.co2_factors, *(leg.mode for leg in legs), UNKNOWN]))
    names = _strip_common_directory([diary.recording for diary in diaries])
    first_ids = accumulate((len(diary.legs) for diary in diaries), initial=0)
    timelines = [TimelineSections(*item, spec, modes) for item in zip(diaries, names, first_ids, strict=False)]
    has_index = sum(len(timeline.days) for timeline in timelines) > 1
    index = render_tag("ul", *(timeline.render_index_entry() for timeline in timelines), class_="index")
    sections = [
        _render_toolbar(legs, spec, modes, has_index),
        _render_totals(legs, spec, has_index),
        _render_unsure_legs(timelines),
        render_tag("section", render_tag("h2", "Participants and days"), index, id="index") if has_index else Html(),
        _render_errors(error_by_path),
        *(section for timeline in timelines for section in timeline.render_days()),
    ]
    directory = Path(__file__).parent
    style, script = directory / "diary.css", directory / "corrections.js"
    write_page(path, "Travel diary", f"Model: {model_description}", sections, style, script)


def _strip_common_directory(paths: list[str]) -> list[str]:
    parts = [Path(path).parts for path in paths]
    levels = zip(*(path_parts[:-1] for path_parts in parts), strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [str(Path(*path_parts[depth:])) for path_parts in parts]


def _render_toolbar(legs: list[Leg], spec: ModelSpec, modes: list[str], has_index: bool) -> Html:
    """Return the save button, in an element that holds the table for corrections.js."""
    details = [
        {
            "name": mode,
            "cell": escape_formula(mode),
            "family": escape_formula(spec.families.get(mode, mode)),
            "colour": get_mode_colour(mode),
        }
        for mode in modes
    ]
    table = {"columns": Leg._fields, "rows": list(map(format_cells, legs)), "modes": details}
    return render_tag(
        "div",
        render_tag("a", "Index", href="#index") if has_index else "",
        render_tag("span", id="status", role="status"),
        render_tag("button", "Save corrected table", id="save", type="button"),
        id="toolbar",
        data_table=json.dumps(table, separators=(",", ":")),
    )


def _render_totals(legs: list[Leg], spec: ModelSpec, shows_split: bool) -> Html:
    split = compute_modal_split(legs, spec)
    metrics = {
        "trips": f"{split.total.trip_count:,}",
        "travelling": format_duration(split.total.time_s),
        "recorded": format_duration(sum(leg.duration_s for leg in legs if leg.family != UNKNOWN)),
        "travelled": format_distance(split.total.distance_m),
        "CO₂e": format_mass(split.total.co2_kg),
    }
    return render_tag(
        "section",
        render_metrics({name: value for name, value in metrics.items() if value}),
        render_split(split) if shows_split else "",
        render_tag(
            "p",
            "To correct a leg, select its mode and save the table. Trips and totals are updated by ",
            render_tag("code", "tcmh legs corrected.csv"),
            ".",
            class_="hint",
        ),
    )


def _render_unsure_legs(timelines: list[TimelineSections]) -> Html:
    unsure = [
        (leg.confidence, timeline, index)
        for timeline in timelines
        for index, leg in enumerate(timeline.diary.legs)
        if is_unsure(leg)
    ]
    unsure.sort(key=lambda item: item[0])
    rows = [timeline.render_unsure_leg(index, shows_name=len(timelines) > 1) for _, timeline, index in unsure]
    visible, folded = rows[:_VISIBLE_UNSURE_COUNT], rows[_VISIBLE_UNSURE_COUNT:]
    more = render_tag(
        "details", render_tag("summary", f"{len(folded):,} more"), render_tag("ol", *folded, class_="legs")
    )
    children = [render_tag("h2", "Least sure legs"), render_tag("ol", *visible, class_="legs"), more if folded else ""]
    return render_tag("section", *children, id="unsure") if rows else Html()


def _render_errors(error_by_path: dict[str, str]) -> Html:
    items = [render_tag("li", render_tag("b", path), f": {cause}") for path, cause in error_by_path.items()]
    summary = render_tag("summary", f"{len(items):,} file{'s' * (len(items) > 1)} could not be used", class_="bad")
    return render_tag("section", render_tag("details", summary, render_tag("ul", *items))) if items else Html()
