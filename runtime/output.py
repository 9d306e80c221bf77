"""Predictions as lines for standard output, and faults as lines for standard error."""

import csv
import io
import json
import time
from collections.abc import Mapping, Sequence

import click

from runtime.console import escape_control_characters
from runtime.recognizer import Prediction
from runtime.spec import UNKNOWN


class Writer:
    """Writes the predictions of any number of recordings or phones, in any order."""

    def __init__(self, labels: Sequence[str], events_only: bool) -> None:
        self._labels, self._events_only = labels, events_only

    def write(self, recording: str, predictions: Sequence[Prediction]) -> None:
        """Print `predictions` and flush. `recording` is a path, or a phone's name."""
        selected = [prediction for prediction in predictions if prediction.changed or not self._events_only]
        if selected:
            click.echo(self._format_lines(recording, selected), nl=False)

    def _format_lines(self, recording: str, predictions: Sequence[Prediction]) -> str:
        raise NotImplementedError


class JsonlWriter(Writer):
    def _format_lines(self, recording: str, predictions: Sequence[Prediction]) -> str:
        lines = (
            {
                "recording": recording,
                "start_s": round(prediction.start_s, 6) + 0.0,  # adding 0.0 turns -0.0 into 0.0
                "end_s": round(prediction.end_s, 6) + 0.0,
                "window_mode": prediction.window_mode,
                "probabilities": prediction.probabilities,
                "mode": prediction.mode,
                "confidence": prediction.confidence,
                "family": prediction.family,
            }
            for prediction in predictions
        )
        return "".join(json.dumps(line) + "\n" for line in lines)


class CsvWriter(Writer):
    _has_header = False

    def _format_lines(self, recording: str, predictions: Sequence[Prediction]) -> str:
        text = io.StringIO()
        rows = csv.writer(text, lineterminator="\n")
        if not self._has_header:
            self._has_header = True
            fields = ["recording", "start_s", "end_s", "window_mode", "mode", "confidence", "family"]
            rows.writerow(fields + [f"p_{escape_control_characters(label)}" for label in self._labels])
        name = escape_formula(recording)
        rows.writerows(
            [
                name,
                round(prediction.start_s, 6) + 0.0,
                round(prediction.end_s, 6) + 0.0,
                escape_formula(prediction.window_mode),
                escape_formula(prediction.mode),
                f"{prediction.confidence:.6f}",
                escape_formula(prediction.family),
                *(f"{prediction.probabilities.get(label, 0):.6f}" for label in self._labels),
            ]
            for prediction in predictions
        )
        return text.getvalue()


class TableWriter(Writer):
    """Fixed columns, since a stream's rows are not known in advance. A heading marks each change of recording."""

    _recording: str | None = None

    def _format_lines(self, recording: str, predictions: Sequence[Prediction]) -> str:
        width = max(map(len, [*self._labels, UNKNOWN]))
        mode_width = max(width, len("road vehicle"))
        lines = []
        if recording != self._recording:
            lines += [
                ("" if self._recording is None else "\n")
                + click.style(escape_control_characters(recording), bold=True),
                f"{'start':>9} {'end':>9}  {'mode':{mode_width}}  {'confidence':15}  {'family':{width}}  this window",
            ]
            self._recording = recording
        for prediction in predictions:
            mode = escape_control_characters(format_mode(prediction.mode, prediction.family))
            family, window_mode = (
                escape_control_characters(prediction.family),
                escape_control_characters(prediction.window_mode),
            )
            lines.append(
                f"{format_time(prediction.start_s):>9} {format_time(prediction.end_s):>9}  {mode:{mode_width}}  "
                f"{prediction.confidence:4.0%} {'#' * round(10 * prediction.confidence):10}  {family:{width}}  "
                f"{window_mode:{width}} {prediction.probabilities.get(prediction.window_mode, 0):4.0%}"
            )
        return "\n".join(lines) + "\n"


_WRITERS = {"table": TableWriter, "jsonl": JsonlWriter, "csv": CsvWriter}
FORMATS = tuple(_WRITERS)
_EPOCH_FROM_S = 1e9  # 2001; no uptime clock reaches it


def make_writer(output_format: str, labels: Sequence[str], events_only: bool = False) -> Writer:
    return _WRITERS[output_format](labels, events_only)


def format_mode(mode: str, family: str) -> str:
    """Return `mode` for display, or a name such as "road vehicle" if only `family` is known."""
    return f"{family} vehicle" if mode == UNKNOWN and family != UNKNOWN else mode


def format_faults(recording: str, faults: Mapping[str, int]) -> str:
    """Return one line with the nonzero counts in `faults`; empty if there are none."""
    counts = ", ".join(f"{kind}: {count:,}" for kind, count in sorted(faults.items()) if count)
    return f"Faults in {escape_control_characters(recording)}: {counts}" if counts else ""


def format_warnings(recording: str, faults: Mapping[str, int], notes: Sequence[str]) -> list[str]:
    """Return a line for each distinct entry of `notes`, and one for `faults`."""
    lines = [escape_control_characters(f"Note on {recording}: {note}") for note in dict.fromkeys(notes)]
    return [*lines, *filter(None, [format_faults(recording, faults)])]


def format_time(time_s: float) -> str:
    """Return `time_s` as H:MM:SS, or as the local time of day if it is a Unix timestamp."""
    if _EPOCH_FROM_S < time_s < 10 * _EPOCH_FROM_S:
        return time.strftime("%H:%M:%S", time.localtime(round(time_s)))
    return format_duration(time_s)


def format_duration(time_s: float) -> str:
    """Return `time_s` as H:MM:SS."""
    minutes, seconds = divmod(abs(round(time_s)), 60)
    return f"{'-' if round(time_s) < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def escape_formula(text: str) -> str:
    """Return `text` with an apostrophe in front if a spreadsheet would evaluate it, and with controls escaped."""
    return ("'" if text.lstrip().startswith(("=", "+", "-", "@")) else "") + escape_control_characters(text)
