"""The page of `classify --report`."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import groupby

import numpy as np

from runtime.clock import WallClock
from runtime.diary.decoder import Segment
from runtime.output import format_duration, format_time
from runtime.recognizer import Prediction
from runtime.report.colours import get_mode_colour
from runtime.report.page import (
    Html,
    join_html,
    render_bar,
    render_rejection,
    render_swatch,
    render_table,
    render_tag,
    write_page,
)
from runtime.report.plot import COLUMN_COUNT, Columns
from runtime.report.text import sum_time_by_mode
from runtime.sensors import ChunkedRecording
from runtime.smoother import Smoother
from runtime.spec import ModelSpec

MAX_LISTED_SEGMENTS = 200
MAX_TRIPS_WITH_SIGNALS = 20
_HEIGHT = 100
_MAX_BRIDGED_S = 3.0  # a slow sensor's samples are joined up to this far apart
_LANES = {
    "accelerometer": ("Acceleration", "m/s²"),
    "linear_acceleration": ("Acceleration without gravity", "m/s²"),
    "gyroscope": ("Rotation rate", "rad/s"),
    "magnetometer": ("Magnetic field", "µT"),
    "pressure": ("Pressure", "hPa"),
}
_EVIDENCE_LANES = {  # the units of the cues, in their order, and then of the ride's stops
    "Vibration": "m/s²",
    "Sway": "m/s²",
    "Jerk": "m/s³",
    "Heave": "m/s³",
    "Turning": "0 to 1",
    "Cornering": "of the time",
    "Magnetic change": "µT/s",
    "Stops in the ride so far": "a minute",
}
_MIN_PLOTTED_PROBABILITY = 0.1
_Curves = dict[str, np.ndarray]


class TripReport:
    """Gathers a section for each recording, so that none has to stay in memory."""

    def __init__(self, recording_count: int, spec: ModelSpec) -> None:
        self._spec = spec
        self._shows_signals = recording_count <= MAX_TRIPS_WITH_SIGNALS
        self._title = "Trip" if recording_count == 1 else f"{recording_count:,} trips"
        self._sections: list[Html] = []

    def add_trip(
        self,
        name: str,
        recording: ChunkedRecording,
        predictions: list[Prediction],
        segments: list[Segment],
        warnings: list[str],
    ) -> None:
        columns = Columns(predictions, segments)
        spans = _find_mode_spans(columns)
        backdrop = _render_backdrop(spans, columns)
        to_text = partial(_format_clock_time, recording.clock)
        probabilities, evidence = _replay_smoother(self._spec, predictions, columns.prediction_indices)
        parts = [render_tag("h2", name), _render_ribbon(spans, columns, to_text)]
        parts.append(_render_probability_lane(probabilities, backdrop))
        if self._shows_signals:
            envelopes = {
                sensor: e for sensor, e in columns.compute_envelopes(recording).items() if not np.isnan(e).all()
            }
            if "accelerometer" in envelopes:
                envelopes.pop("linear_acceleration", None)
            bridged_columns = _MAX_BRIDGED_S / columns.column_s
            parts += [_render_signal_lane(sensor, e, bridged_columns, backdrop) for sensor, e in envelopes.items()]
            parts += [_render_evidence_lane(*item, backdrop) for item in evidence.items() if np.isfinite(item[1]).any()]
        ticks = (render_tag("span", to_text(columns.get_time_s(quarter * COLUMN_COUNT / 4))) for quarter in range(5))
        parts.append(render_tag("div", *ticks, class_="axis"))
        if columns.breaks:
            parts.append(
                render_tag("p", "A dashed line marks a long gap or a reset of the clock, which takes no width.")
            )
        parts.append(
            render_tag("div", _render_modes_table(segments), _render_segments_table(segments, to_text), class_="pair")
        )
        parts += [render_tag("p", warning) for warning in warnings]
        self._sections.append(render_tag("section", *parts, class_="trip"))

    def add_refusal(self, name: str, cause: str) -> None:
        self._sections.append(render_rejection(name, cause))

    def write(self, path: str | os.PathLike[str], model: str) -> None:
        note = "" if self._shows_signals else f" · Signals are drawn for up to {MAX_TRIPS_WITH_SIGNALS} recordings."
        write_page(path, self._title, f"Model: {model}{note}", self._sections)


def _find_mode_spans(columns: Columns) -> list[tuple[str, int, int]]:
    """Return the mode, first column and width of each block of one colour."""
    spans, first = [], 0
    for mode, members in groupby(columns.modes):
        spans.append((mode, first, width := len(list(members))))
        first += width
    return spans


def _render_ribbon(spans: list[tuple[str, int, int]], columns: Columns, to_text: Callable[[float], str]) -> Html:
    blocks = (
        render_tag(
            "span",
            render_tag("b", mode),
            style=f"flex:{width};--colour:{get_mode_colour(mode)}",
            title=f"{mode} from {to_text(columns.get_time_s(first))}",
        )
        for mode, first, width in spans
    )
    return render_tag("div", *blocks, class_="ribbon")


def _render_backdrop(spans: list[tuple[str, int, int]], columns: Columns) -> Html:
    outlines: dict[str, str] = {}
    for mode, first, width in spans:
        outlines[mode] = outlines.get(mode, "") + f"M{first} 0h{width}v{_HEIGHT}h-{width}z"
    tints = [
        render_tag("path", d=outline, fill=get_mode_colour(mode), class_="tint") for mode, outline in outlines.items()
    ]
    return join_html(
        [*tints, render_tag("path", d="".join(f"M{x} 0v{_HEIGHT}" for x in columns.breaks), class_="break")]
    )


def _format_clock_time(clock: WallClock | None, time_s: float) -> str:
    """Return the time of day at `time_s` if there is a `clock`, and else the recording's own time."""
    with suppress(OverflowError, ValueError):  # an outlier timestamp past the year 9999
        if clock:
            return f"{clock.at(time_s + 0.5):%H:%M:%S}"
    return format_time(time_s)


def _replay_smoother(spec: ModelSpec, predictions: list[Prediction], indices: np.ndarray) -> tuple[_Curves, _Curves]:
    """Return each mode's live probability, and the evidence by its caption, at the `predictions` in `indices`."""
    smoother, plotted, rows = Smoother(spec), set(indices.tolist()), {}
    for index, prediction in enumerate(predictions):
        smoother.update(prediction.end_s, [prediction.probabilities[label] for label in spec.labels], prediction.cues)
        if index in plotted:
            is_vehicle = spec.get_role(prediction.family) == "vehicle"
            stop_rate = smoother.ride.compute_features().get("stops", np.nan) ** 2 if is_vehicle else np.nan
            rows[index] = [*smoother.compute_mode_probabilities().values(), *prediction.cues[:-1], stop_rate]
    curves = np.array([rows[index] for index in indices.tolist()]).T
    labels = smoother.compute_mode_probabilities()
    return dict(zip(labels, curves, strict=False)), dict(zip(_EVIDENCE_LANES, curves[len(labels) :], strict=True))


def _trace_steps(values: np.ndarray, high: float) -> str:
    """Return an SVG path through `values`, one for each column, on a scale from 0 to `high`. NaN leaves a gap."""
    path, column, is_joined = "", 0, False
    for height, same in groupby(np.where(np.isnan(values), -1, _to_heights(np.nan_to_num(values), 0, high)).tolist()):
        width = len(list(same))
        if height >= 0:
            path += f"V{height}h{width}" if is_joined else f"M{column} {height}h{width}"
        column, is_joined = column + width, height >= 0
    return path


def _render_probability_lane(probabilities: _Curves, backdrop: Html) -> Html:
    shown = {mode: values for mode, values in probabilities.items() if values.max() >= _MIN_PLOTTED_PROBABILITY}
    curves = (
        render_tag("path", d=_trace_steps(values, 1), class_="confidence", style=f"stroke:{get_mode_colour(mode)}")
        for mode, values in shown.items()
    )
    legend = render_tag("div", *(render_tag("span", render_swatch(mode)) for mode in shown), class_="lane")
    return join_html([_render_lane("Live probability of each mode", "0 to 100%", backdrop, join_html(curves)), legend])


def _render_evidence_lane(caption: str, values: np.ndarray, backdrop: Html) -> Html:
    high = float(np.nanmax(values))
    curve = render_tag("path", d=_trace_steps(values, high), class_="confidence")
    return _render_lane(caption, f"0 to {high:.2g} {_EVIDENCE_LANES[caption]}", backdrop, curve)


def _render_signal_lane(sensor: str, envelope: np.ndarray, bridged_columns: float, backdrop: Html) -> Html:
    low, high = np.nanmin(envelope), np.nanmax(envelope)
    filled = np.flatnonzero(~np.isnan(envelope[0]))
    outline = ""
    for part in np.split(filled, np.flatnonzero(np.diff(filled) > max(1, bridged_columns)) + 1):
        heights = _to_heights(np.concatenate([envelope[1, part], envelope[0, part[::-1]]]), low, high)
        outline += "M" + " ".join(f"{x} {y}" for x, y in zip([*part, *part[::-1]], heights, strict=True)) + "z"
    name, unit = _LANES[sensor]
    digits = 2 if high - low < 10 else 0
    return _render_lane(
        name,
        f"{low:z.{digits}f} to {high:z.{digits}f} {unit}",
        backdrop,
        render_tag("path", d=outline, class_="signal"),
    )


def _to_heights(values: np.ndarray, low: float, high: float) -> list[int]:
    return np.rint(_HEIGHT * (0.95 - 0.9 * (values - low) / (high - low or 1))).astype(int).tolist()


def _render_lane(name: str, scale: str, backdrop: Html, curve: Html) -> Html:
    box = f"0 0 {COLUMN_COUNT} {_HEIGHT}"
    plot = render_tag(
        "svg", render_tag("title", name), backdrop, curve, viewBox=box, preserveAspectRatio="none", role="img"
    )
    return join_html([render_tag("div", render_tag("span", name), render_tag("span", scale), class_="lane"), plot])


def _render_modes_table(segments: list[Segment]) -> Html:
    seconds = sum_time_by_mode(segments)
    total_s = sum(seconds.values())
    rows = (
        [
            render_swatch(mode),
            format_duration(time_s),
            render_bar(f"{time_s / total_s:.0%}", time_s / total_s, get_mode_colour(mode)),
        ]
        for mode, time_s in seconds.items()
    )
    return render_tag("div", render_tag("h3", "Time in each mode"), render_table(["Mode", "Time", "Share"], rows))


def _render_segments_table(segments: list[Segment], to_text: Callable[[float], str]) -> Html:
    longest = sorted(range(len(segments)), key=lambda index: -segments[index].duration_s)[:MAX_LISTED_SEGMENTS]
    rows = (
        [
            render_swatch(segment.mode),
            to_text(segment.start_s),
            to_text(segment.end_s),
            f"{segment.confidence:.0%}",
        ]
        for segment in (segments[index] for index in sorted(longest))
    )
    title = "Segments" if len(longest) == len(segments) else f"The longest {len(longest)} of {len(segments):,} segments"
    return render_tag("div", render_tag("h3", title), render_table(["Mode", "Start", "End", "Confidence"], rows))
