"""How well `legs` and the live smoother tell days that are spliced from recordings of unseen sources.

    python -m benchmarks.spliced_days ../shared/corpus "build/seed0-fold{fold}.tflite"

Splices are not real transitions: nobody boards, and the phone changes from one leg to the next.
"""

import csv
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from runtime import Model, Prediction, Recognizer, Recording, Samples
from runtime.console import handle_user_errors, log_message
from runtime.diary.decoder import decode_segments
from runtime.diary.scores import LegScores, Span, join_spans, score_legs
from runtime.readers import read_recording
from runtime.sensors import ACCELERATION_SENSORS
from runtime.spec import ModelSpec
from train.scoring.tables import print_table

TRIPS_PER_DAY = 6
MAIN_MODES = ("run", "bike", "car", "bus", "train", "subway")
DURATIONS_S = {"still": (120, 900), "walk": (45, 300)} | dict.fromkeys(MAIN_MODES, (120, 900))  # shortest, longest
MAX_GAP_S = 10.0
MIN_EXCERPT_S = 20.0
MIN_RATE_HZ = 15.0


class Day(NamedTuple):
    spec: ModelSpec
    true: list[Span]
    predictions: list[Prediction]


class Excerpt(NamedTuple):
    path: Path
    start_s: float
    end_s: float


Excerpts = dict[str, list[list[Excerpt]]]  # by mode, then by source


read_cached = cache(read_recording)


def find_excerpts(corpus: Path, fold: int) -> Excerpts:
    """Return each recording's longest excerpt without a gap, of the sources that have enough of a mode for a leg."""
    found: dict[tuple[str, str], list[Excerpt]] = {}
    with (corpus / "manifest.csv").open(encoding="utf-8") as manifest:
        for row in csv.DictReader(manifest):
            mode, path = row["label"], corpus / row["path"]
            if int(row["fold"]) != fold or mode not in DURATIONS_S or float(row["rate_hz"]) < MIN_RATE_HZ:
                continue
            sensors = read_cached(path).sensors
            time_s = next(sensors[sensor].time_s for sensor in ACCELERATION_SENSORS if sensor in sensors)
            longest_s = max(np.split(time_s, np.flatnonzero(np.diff(time_s) > MAX_GAP_S) + 1), key=np.ptp)
            if np.ptp(longest_s) >= MIN_EXCERPT_S:
                found.setdefault((mode, row["group"]), []).append(Excerpt(path, *longest_s[[0, -1]]))
    by_mode: Excerpts = {}
    for (mode, _), excerpts in found.items():
        if sum(excerpt.end_s - excerpt.start_s for excerpt in excerpts) >= DURATIONS_S[mode][0]:
            by_mode.setdefault(mode, []).append(excerpts)
    return by_mode


def plan_day(modes: list[str], rng: np.random.Generator) -> Iterator[str]:
    """Yield stays and trips alternately. A trip has up to two main legs, with a walk before, between and after."""
    yield "still"
    for _ in range(TRIPS_PER_DAY):
        yield "walk"
        for _ in range(rng.choice(3, p=[0.1, 0.6, 0.3])):
            yield from (str(rng.choice(modes)), "walk")
        yield "still"


def sample_leg(excerpts: list[Excerpt], duration_s: float, rng: np.random.Generator) -> Iterator[Excerpt]:
    """Yield up to `duration_s` of `excerpts`, from as few recordings as possible."""
    for index in rng.permutation(len(excerpts)):
        path, first_s, last_s = excerpts[index]
        taken_s = min(duration_s, last_s - first_s)
        from_s = first_s + rng.random() * (last_s - first_s - taken_s)
        yield Excerpt(path, from_s, from_s + taken_s)
        duration_s -= taken_s
        if duration_s < MIN_EXCERPT_S:
            return


def splice_day(excerpts: Excerpts, rng: np.random.Generator) -> tuple[Recording, list[Span]]:
    """Return a day and its true legs. Splices fall at any time, so windows straddle them."""
    parts: dict[str, list[Samples]] = {}
    true, now_s = [], 0.0
    for mode in plan_day([mode for mode in MAIN_MODES if mode in excerpts], rng):
        start_s, source = now_s, excerpts[mode][rng.integers(len(excerpts[mode]))]
        for path, from_s, until_s in sample_leg(source, rng.uniform(*DURATIONS_S[mode]), rng):
            for sensor, (time_s, values) in read_cached(path).sensors.items():
                kept = slice(*time_s.searchsorted([from_s, until_s]))
                parts.setdefault(sensor, []).append(Samples(time_s[kept] - from_s + now_s, values[kept]))
            now_s += until_s - from_s
        true.append((start_s, now_s, mode))
    sensors = {sensor: Samples(*map(np.concatenate, zip(*its, strict=True))) for sensor, its in parts.items()}
    return Recording(sensors), true


def classify_days(corpus: Path, model_name: str, fold: int, day_count: int) -> Iterator[Day]:
    model = Model(model_name)
    excerpts = find_excerpts(corpus, fold)
    for day in range(day_count):
        recording, true = splice_day(excerpts, np.random.default_rng([fold, day]))
        yield Day(model.spec, true, Recognizer(model).classify(recording))
    read_cached.cache_clear()


def score_days(days: list[Day], found: list[list[tuple[float, float, str, str]]]) -> tuple[LegScores, LegScores]:
    """Return the scores by mode and by family, from each day's (start_s, end_s, mode, family)."""
    families = days[0].spec.families
    pairs = list(zip((day.true for day in days), found, strict=True))
    by_mode = score_legs((true, join_spans(span[:3] for span in spans)) for true, spans in pairs)
    by_family = score_legs(
        ([(*span[:2], families.get(span[2], span[2])) for span in true], join_spans((*s[:2], s[3]) for s in spans))
        for true, spans in pairs
    )
    return by_mode, by_family


def format_metrics(by_mode: LegScores, by_family: LegScores) -> dict[str, str]:
    error_s, lateness_s = by_mode.median_boundary_error_s, by_mode.median_lateness_s
    return {
        "median boundary error, s": "none" if error_s is None else f"{error_s:.1f}",
        "median lateness, s": "none" if lateness_s is None else f"{lateness_s:+.1f}",
        f"missed boundaries, of {by_mode.boundary_count}": str(by_mode.missed_boundary_count),
        f"legs for each of {by_mode.true_leg_count} true ones": f"{by_mode.legs_per_true_leg:.2f}",
        "macro-F1 by time": f"{100 * by_mode.macro_f1:.1f}",
        "macro-F1 by time, families": f"{100 * by_family.macro_f1:.1f}",
    } | {f"F1 of {mode}": f"{100 * by_mode.f1_by_mode[mode]:.0f}" for mode in DURATIONS_S if mode in by_mode.f1_by_mode}


@click.command()
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("models")
@click.option("--fold", "folds", type=int, multiple=True, default=(2, 3), show_default=True, help="May be repeated.")
@click.option("--days", "day_count", type=click.IntRange(1), default=10, show_default=True, help="For each fold.")
@handle_user_errors()
def main(corpus: Path, models: str, folds: tuple[int, ...], day_count: int) -> None:
    """MODELS is a .tflite or .onnx path in which {fold} stands for the fold that the model has not seen.

    The decoder's constants were chosen on all four folds, so these are development scores.
    """
    if "{fold}" not in models:
        log_message("MODELS has no {fold}: one model is scored on every fold, and it may have been trained on them.")
    days = [
        day for fold in folds for day in classify_days(corpus, models.replace("{fold}", str(fold)), fold, day_count)
    ]
    legs = format_metrics(
        *score_days(days, [[s[:4] for s in decode_segments(day.spec, day.predictions)] for day in days])
    )
    live = format_metrics(
        *score_days(days, [[(p.start_s, p.end_s, p.mode, p.family) for p in d.predictions] for d in days])
    )
    hours = sum(day.true[-1][1] for day in days) / 3600
    print(f"{len(days)} spliced days, {hours:.0f} hours, folds {', '.join(map(str, folds))}; not real transitions")
    print_table(["metric", "legs", "live smoother"], ([name, legs[name], live[name]] for name in legs))


if __name__ == "__main__":
    main()
