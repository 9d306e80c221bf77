"""Segments and totals as text."""

from collections.abc import Sequence

from runtime.console import escape_control_characters
from runtime.diary.decoder import Segment
from runtime.diary.totals import ModalSplit, Total
from runtime.output import format_duration, format_time


def format_distance(distance_m: float | None) -> str:
    if distance_m is None:
        return ""
    return f"{distance_m:.0f} m" if distance_m < 999.5 else f"{distance_m / 1000:,.1f} km"


def format_mass(mass_kg: float | None) -> str:
    return "" if mass_kg is None else f"{mass_kg:,.2f} kg"


def format_split(split: ModalSplit) -> tuple[list[str], list[tuple[str, list[tuple[str, str]]]]]:
    """Return the names of the measures that `split` has, and each one's (total, share) for each mode and for "all"."""
    formatters = {"time": format_duration, "distance": format_distance, "trips": "{:,}".format, "CO2": format_mass}
    headings = [heading for heading, value in zip(formatters, split.total, strict=True) if value is not None]

    def format_total(total: Total) -> list[tuple[str, str]]:
        return [
            ("", "") if value is None else (formatter(value), f"{value / overall:.0%}" if overall else "")
            for formatter, value, overall in zip(formatters.values(), total, split.total, strict=True)
            if overall is not None
        ]

    return headings, [
        (mode, format_total(total)) for mode, total in [*split.total_by_mode.items(), ("all", split.total)]
    ]


def format_travel_summary(split: ModalSplit) -> str:
    """Return `split` as the table that ends the output of `legs`."""
    if not split.total_by_mode:
        return "\nNo trips."
    headings, cells_by_mode = format_split(split)
    rows = [["mode", *(text for heading in headings for text in (heading, "share"))]]
    rows += [[mode, *(text for cell in cells for text in cell)] for mode, cells in cells_by_mode]
    return "\n".join(
        ["\nTravel by mode", align_columns(rows, left_index=0), *map(escape_control_characters, split.notes)]
    )


def format_segments_summary(recording: str, segments: Sequence[Segment]) -> str:
    """Return the list of `segments` and the time in each mode, which end the table of `classify`."""
    seconds = sum_time_by_mode(segments)
    width, total_s = max(map(len, seconds)), sum(seconds.values())
    lines = [f"\nSegments of {escape_control_characters(recording)}"]
    lines += [
        f"{format_time(segment.start_s):>9} {format_time(segment.end_s):>9}  "
        f"{escape_control_characters(segment.mode):{width}}  "
        f"{format_duration(segment.duration_s):>8}  confidence {segment.confidence:4.0%}"
        for segment in segments
    ]
    lines.append("\nTime in each mode")
    lines += [
        f"  {escape_control_characters(mode):{width}}  {format_duration(time_s):>8}  {time_s / total_s:4.0%}"
        for mode, time_s in seconds.items()
    ]
    return "\n".join(lines)


def sum_time_by_mode(segments: Sequence[Segment]) -> dict[str, float]:
    """Return the seconds of `segments` by mode, in descending order."""
    seconds: dict[str, float] = {}
    for segment in segments:
        seconds[segment.mode] = seconds.get(segment.mode, 0.0) + segment.duration_s
    return dict(sorted(seconds.items(), key=lambda item: -item[1]))


def align_columns(rows: list[list[str]], left_index: int) -> str:
    """Return `rows` as indented lines. Columns are right-aligned, except the one at `left_index`."""
    rows = [list(map(escape_control_characters, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    templates = [f"{{:{'<' if index == left_index else '>'}{width}}}" for index, width in enumerate(widths)]
    return "\n".join("  ".join(["", *templates]).format(*row).rstrip() for row in rows)
