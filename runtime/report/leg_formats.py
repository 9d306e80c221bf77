"""The output formats of `legs`. Coordinates are personal data, so only geojson and trackintel hold any."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import click

from runtime.console import escape_control_characters
from runtime.diary.legs import Diary, Leg
from runtime.diary.routes import Route
from runtime.diary.track import convert_to_degrees
from runtime.output import escape_formula, format_duration
from runtime.report.text import align_columns, format_distance, format_mass


class LegFormat:
    """Formats one diary at a time, so that a study is never held in memory."""

    def __init__(self) -> None:
        self._is_first = True

    def format_diary(self, diary: Diary) -> str:
        """Return the text of `diary`, preceded on the first call by the format's header."""
        text = self._format(diary)
        self._is_first = False
        return text

    def format_footer(self) -> str:
        """Return the text that completes the output."""
        return ""

    def list_warnings(self) -> list[str]:
        """Return a line for each kind of leg that the format has omitted."""
        return []

    def _format(self, diary: Diary) -> str:
        raise NotImplementedError


class _Table(LegFormat):
    def _format(self, diary: Diary) -> str:
        rows = [["trip", "start", "end", "time", "mode", "confidence", "distance", "CO2"]]
        for leg in diary.legs:
            start, end = format_duration(leg.start_s), format_duration(leg.end_s)
            if leg.started_at and leg.finished_at:
                is_same_day = leg.finished_at.date() == leg.started_at.date()
                start = f"{leg.started_at:%Y-%m-%d %H:%M:%S}"
                end = f"{leg.finished_at:%H:%M:%S}" if is_same_day else f"{leg.finished_at:%Y-%m-%d %H:%M:%S}"
            confidence = f"{leg.confidence:.0%}" if leg.confidence else ""
            cells = [str(leg.trip or ""), start, end, format_duration(leg.duration_s), leg.mode, confidence]
            rows.append([*cells, format_distance(leg.distance_m), format_mass(leg.co2_kg)])
        if all(leg.distance_m is None for leg in diary.legs):
            rows = [row[:-2] for row in rows]
        offsets = format_utc_offsets(diary.legs)
        heading = click.style(escape_control_characters(diary.recording), bold=True) + (offsets and f"  ({offsets})")
        return ("" if self._is_first else "\n") + f"{heading}\n{align_columns(rows, left_index=4)}\n"


class _JsonLines(LegFormat):
    def _format(self, diary: Diary) -> str:
        return "".join(json.dumps(_to_record(leg)) + "\n" for leg in diary.legs)


class _Csv(LegFormat):
    def _format(self, diary: Diary) -> str:
        return _format_csv([*([Leg._fields] if self._is_first else []), *map(format_cells, diary.legs)])


class _GeoJson(LegFormat):
    """A FeatureCollection with a LineString for travel, a Point for a stay, and a null geometry without location."""

    def _format(self, diary: Diary) -> str:
        features = (
            json.dumps({"type": "Feature", "properties": _to_record(leg), "geometry": route and _to_geometry(route)})
            for leg, route in zip(diary.legs, diary.routes, strict=True)
        )
        return ('{"type": "FeatureCollection", "features": [\n' if self._is_first else ",\n") + ",\n".join(features)

    def format_footer(self) -> str:
        return "" if self._is_first else "\n]}\n"


class _Trackintel(LegFormat):
    """Triplegs for `trackintel.read_triplegs_csv`, which needs a valid line, and one UTC offset throughout."""

    _COLUMNS = ("trip", "started_at", "finished_at", *Leg._fields[Leg._fields.index("mode") :])
    _row_count = _omitted_count = 0

    def _format(self, diary: Diary) -> str:
        header = [["id", "user_id", *self._COLUMNS, "geom"]] if self._is_first else []
        return _format_csv([*header, *self._make_rows(diary)])

    def _make_rows(self, diary: Diary) -> Iterator[list[str]]:
        for leg, route in zip(diary.legs, diary.routes, strict=True):
            points = _list_points(route) if route else []
            if not (leg.started_at and leg.finished_at and len(set(points)) > 1):
                self._omitted_count += 1
                continue
            leg = leg._replace(started_at=leg.started_at.astimezone(UTC), finished_at=leg.finished_at.astimezone(UTC))
            cells = dict(zip(Leg._fields, format_cells(leg), strict=True))
            line = "LINESTRING (" + ", ".join(f"{longitude:.6f} {latitude:.6f}" for longitude, latitude in points) + ")"
            yield [str(self._row_count), cells["recording"], *(cells[column] for column in self._COLUMNS), line]
            self._row_count += 1

    def list_warnings(self) -> list[str]:
        warning = f"trackintel takes only travel with a route and dates, so {self._omitted_count:,} leg(s) are omitted."
        return [warning] if self._omitted_count else []


LEG_FORMATS: dict[str, type[LegFormat]] = {
    "table": _Table,
    "jsonl": _JsonLines,
    "csv": _Csv,
    "geojson": _GeoJson,
    "trackintel": _Trackintel,
}


def format_cells(leg: Leg) -> list[str]:
    """Return the fields of `leg` as CSV cells, with text escaped against formula injection."""
    values = _to_record(leg).values()
    return [
        escape_formula(value) if isinstance(value, str) else "" if value is None else str(value) for value in values
    ]


def format_utc_offsets(legs: Iterable[Leg]) -> str:
    """Return the distinct offsets of `legs`, as in "UTC+02:00, then UTC+01:00"; empty if they have no dates."""
    dates = (date for leg in legs for date in (leg.started_at, leg.finished_at) if date)
    return ", then ".join(dict.fromkeys(f"UTC{date.isoformat(timespec='seconds')[19:]}" for date in dates))


def _to_record(leg: Leg) -> dict[str, Any]:
    return {key: value.isoformat() if isinstance(value, datetime) else value for key, value in leg._asdict().items()}


def _to_geometry(route: Route) -> dict[str, Any]:
    points = _list_points(route)
    return {"type": "LineString", "coordinates": points} if points[1:] else {"type": "Point", "coordinates": points[0]}


def _list_points(route: Route) -> list[tuple[float, float]]:
    """Return the (longitude, latitude) vertices of `route`, rounded to about 0.1 m."""
    return list(map(tuple, (convert_to_degrees(route.position_m).round(6) + 0.0).tolist()))


def _format_csv(rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
