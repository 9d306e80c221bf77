"""How well a model finds the legs of recordings whose true legs are known."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from runtime.diary.decoder import decode_segments
from runtime.diary.scores import LegScores, Span, join_spans, score_legs
from runtime.errors import InputError
from runtime.model import Model
from runtime.readers import ReadOptions
from runtime.recognizer import Prediction, Recognizer
from train.data.cutting import Degrade, open_entry
from train.data.entry import Entry
from train.data.window_set import WindowSet
from train.progress import track_progress


class LegMetrics(NamedTuple):
    decoded: LegScores  # of the legs that `runtime legs` gives
    live: LegScores  # of the segments in which the live smoother keeps one mode

    def to_document(self) -> dict[str, Any]:
        return {name: scores._asdict() for name, scores in self._asdict().items()}


def format_leg_rows(document: dict[str, Any]) -> list[list[str]]:
    """Return the rows of `LegMetrics.to_document()`, under a header row."""
    true = document["decoded"]
    formats = {
        "macro_f1": ("macro-F1 by time", "{:.1%}"),
        "legs_per_true_leg": ("legs for each true one", "{:.2f}"),
        "median_boundary_error_s": ("median boundary error", "{:.1f} s"),
        "median_lateness_s": ("median bias (+ is late)", "{:+.1f} s"),
        "missed_boundary_count": ("boundaries missed", "{:,}"),
    }
    shown = list(formats.items())[: None if true["boundary_count"] else 2]
    return [
        [f"{true['true_leg_count']:,} true legs, {true['boundary_count']:,} boundaries", "legs", "live smoother"],
        *(
            [name, *("missed" if scores[key] is None else form.format(scores[key]) for scores in document.values())]
            for key, (name, form) in shown
        ),
    ]


def measure_legs(model: Model, windows: WindowSet, reading: ReadOptions, degrade: Degrade | None) -> LegMetrics | None:
    """Return the scores of the legs that `model` finds; None if no recording of `windows` has true legs.

    The recordings are classified again, whole, since the decoder also learns from the time that has no label.
    """
    entries = list(dict.fromkeys(origin.timed for origin in windows.origins if origin.timed))
    decoded, live = [], []
    for entry in track_progress(entries, "Finding legs"):
        predictions = _classify(Recognizer(model), entry, reading, degrade)
        if predictions and (true := _clip_true_legs(entry, model.spec.labels, predictions)):
            decoded.append((true, [segment[:3] for segment in decode_segments(model.spec, predictions)]))
            live.append((true, join_spans((step.start_s, step.end_s, step.mode) for step in predictions)))
    return LegMetrics(score_legs(decoded), score_legs(live)) if decoded else None


def _classify(recognizer: Recognizer, entry: Entry, reading: ReadOptions, degrade: Degrade | None) -> list[Prediction]:
    # An error was already reported when the entry's windows were cut.
    with suppress(InputError), open_entry(entry, reading, degrade) as recording:
        return recognizer.classify(recording)
    return []


def _clip_true_legs(entry: Entry, modes: Iterable[str], predictions: list[Prediction]) -> list[Span]:
    """Return the legs of `entry` in `modes`, clipped to the time of `predictions`, since a leg may be open-ended."""
    first_s, last_s = predictions[0].start_s, predictions[-1].end_s
    legs = ((max(start_s, first_s), min(end_s, last_s), label) for start_s, end_s, label in entry.legs)
    return [(start_s, end_s, label) for start_s, end_s, label in legs if start_s < end_s and label in modes]
