"""The sensing policy's costs and scores beside continuous sensing, on 24-hour days spliced from the corpus.

python -m benchmarks.android_days CORPUS [--model 'build/fold{fold}/model-int8.tflite']
"""

import csv
import tempfile
from collections import defaultdict
from itertools import groupby
from pathlib import Path

import click
import numpy as np

from android_demo import toolchain
from runtime import Model
from runtime.console import handle_user_errors, log_message
from runtime.native_logs import suppress_native_logs
from runtime.sensors import SENSORS
from runtime.spec import UNKNOWN
from tests.android.bionic import unpack_interpreter
from tests.android.days import CONTINUOUS, DAY_S, PHONES, Days, compile_replay, replay_days, save_clip

SEED = 1
MAX_GAP_S = 1
TRAVEL_S = 7200
LEAD_IN_S, LEAD_OUT_S = 180, 60  # the rest around each trip that continuous sensing replays
TRIPS_A_DAY = 4
INDOOR_WALKS_A_DAY = 12  # of 15 to 60 s
FALSE_TRIGGERS_A_DAY = 30
VEHICLES = ("car", "bus", "train", "subway")
# The probability of each kind of trip, and its legs with their fractions of its time.
TRIPS = (
    (0.25, (("walk", 3), ("still", 2), ("transit", 8), ("walk", 3))),
    (0.20, (("walk", 3), ("still", 2), ("transit", 7), ("walk", 2), ("still", 1), ("transit", 7), ("walk", 3))),
    (0.10, (("walk", 1), ("car", 12), ("walk", 2))),
    (0.10, (("vehicle", 12), ("walk", 2))),
    (0.15, (("walk", 1), ("bike", 12), ("walk", 1))),
    (0.10, (("walk", 1),)),
    (0.10, (("walk", 1), ("run", 4), ("walk", 1))),
)


class Splicer:
    """Builds `days` and `trips` from the recordings of one fold. Each leg is from one source."""

    def __init__(self, corpus, fold, directory):
        self.days, self.trips, self.rng = Days(), [], np.random.default_rng([SEED, fold])
        self.clips = defaultdict(lambda: defaultdict(list))  # by label and source
        with (corpus / "manifest.csv").open(encoding="utf-8") as manifest:
            for row in csv.DictReader(manifest):
                is_usable = "accelerometer" in row["sensors"] and float(row["minutes"]) >= 0.6
                if is_usable and row["fold"] == str(fold) and row["label"] not in ("tram", "other"):
                    sensors = _read_without_gaps(corpus / row["path"], is_mirrored=row["label"] == "still")
                    self.clips[row["label"]][row["group"]].append(save_clip(sensors, directory / row["path"]))

    def add_day(self):
        midnight_s, rng = self.days.end_s, self.rng
        movements = [(False, fraction * TRAVEL_S) for fraction in rng.dirichlet([8] * TRIPS_A_DAY)]
        movements += [(True, duration_s) for duration_s in rng.uniform(15, 60, INDOOR_WALKS_A_DAY)]
        self._add_leg("still", 7 * 3600)
        for index, fraction in zip(rng.permutation(len(movements)), rng.dirichlet([3] * len(movements)), strict=True):
            is_indoor, duration_s = movements[index]
            if is_indoor:
                self._add_leg("walk", duration_s)
            else:
                self._add_trip(duration_s)
            self._add_leg("still", 300 + fraction * 12 * 3600)
        self._add_leg("still", midnight_s + DAY_S - self.days.end_s)
        for start_s in midnight_s + rng.uniform(7 * 3600, 23 * 3600, FALSE_TRIGGERS_A_DAY):
            self.days.motions.append((start_s, start_s + 2, 1.5))

    def _add_trip(self, duration_s):
        _, legs = TRIPS[self.rng.choice(len(TRIPS), p=[probability for probability, _ in TRIPS])]
        lengths = np.array([fraction for _, fraction in legs]) * self.rng.uniform(0.6, 1.4, len(legs))
        first = len(self.days.legs)
        for (kind, _), length in zip(legs, lengths, strict=True):
            labels = {"vehicle": VEHICLES, "transit": VEHICLES[1:]}.get(kind, [kind])
            self._add_leg(str(self.rng.choice(labels)), duration_s * length / lengths.sum())
        self.trips.append(self.days.legs[first:])
        self.days.continuous_spans.append((self.days.legs[first].start_s - LEAD_IN_S, self.days.end_s + LEAD_OUT_S))

    def _add_leg(self, label, duration_s):
        rng, sources = self.rng, list(self.clips[label].values())
        clips = sources[rng.integers(len(sources))]
        clips = [clips[index] for index in rng.permutation(len(clips))[: 1 if label == "still" else None]]
        trigger_s = None if label == "still" else rng.uniform(5, 15)
        if label in VEHICLES:  # one ride in three is too smooth for the sensor
            trigger_s = rng.uniform(15, 90) if rng.random() < 2 / 3 else None
        skipped_s = rng.uniform(0, max(clips[0].duration_s - duration_s, 0))
        self.days.add_leg(label, duration_s, clips, trigger_s, skipped_s)


def _read_without_gaps(path, is_mirrored):
    """Return (times, values) by sensor from `path`. `is_mirrored` appends the reverse, so that a loop is continuous."""
    with np.load(path) as arrays:
        sensors = {name: (arrays[f"{name}_time"], arrays[name]) for name in SENSORS if name in arrays}
    logged_s = sensors["accelerometer"][0]
    steps_s = np.diff(logged_s, prepend=logged_s[0])
    closed_s = np.cumsum(np.where(steps_s > MAX_GAP_S, np.median(steps_s), steps_s))
    for name, (time_s, values) in sensors.items():
        after = np.minimum(np.searchsorted(logged_s, time_s), len(logged_s) - 1)
        is_kept = (logged_s[0] < time_s) & (time_s <= logged_s[-1]) & (steps_s[after] <= MAX_GAP_S)
        sensors[name] = (np.interp(time_s[is_kept], logged_s, closed_s), values[is_kept])
    last_s = closed_s[-1]
    for name, (time_s, values) in sensors.items() if is_mirrored else ():
        is_kept = time_s < last_s
        time_s, values = time_s[is_kept], values[is_kept]
        sensors[name] = (np.concatenate([time_s, 2 * last_s - time_s[::-1]]), np.concatenate([values, values[::-1]]))
    return sensors


def score_replay(splicer, result, spec):
    """Return lists of `result`'s costs and errors, to be pooled over folds. Times are the transitions' own."""
    names = sorted({UNKNOWN, *spec.labels, *spec.families.values()})
    families, modes = np.full((2, round(splicer.days.end_s)), names.index(UNKNOWN), np.int8)
    for family_name, group in groupby(result.transitions, lambda transition: transition.family):
        revisions = list(group)  # the last one's mode stands for the whole leg
        families[round(revisions[0].time_s) :] = names.index(family_name)
        modes[round(revisions[0].time_s) :] = names.index(revisions[-1].mode)
    travel_names = {name for name in names if name != UNKNOWN and spec.get_role(name) != "stationary"}
    is_travel, is_rest = np.isin(names, list(travel_names))[families], np.zeros(len(families), bool)
    for leg in splicer.days.legs:
        is_rest[round(leg.start_s) : round(leg.end_s)] = leg.label not in travel_names
    values = defaultdict(list, result.costs)
    values["false_travel_s"] = list((is_travel & is_rest).reshape(-1, DAY_S).sum(axis=1))
    for trip in splicer.trips:
        for leg in (leg for leg in trip if leg.label in travel_names):
            span = slice(round(leg.start_s), round(leg.end_s))
            family = names.index(spec.families.get(leg.label, leg.label))
            values["family"].append((family, np.bincount(families[span], minlength=len(names))))
            values["mode"].append((names.index(leg.label), np.bincount(modes[span], minlength=len(names))))
            if leg.end_s - leg.start_s >= 180:
                values["is_found"].append(is_travel[span].mean() > 0.5)
                values["has_family"].append((families[span] == family).mean() > 0.5)
        delays_s = (
            transition.reported_s - trip[0].start_s
            for transition in result.transitions
            if trip[0].start_s < transition.reported_s < trip[-1].end_s and transition.family in travel_names
        )
        values["delay_s"].append(next(delays_s, np.inf))
    return values


def compute_macro_f1(counts_by_leg):
    """Return the macro-F1 in percent from (true index, seconds by predicted index) pairs, over the true classes."""
    confusion = np.zeros((len(counts_by_leg[0][1]),) * 2)
    for true_index, counts in counts_by_leg:
        confusion[true_index] += counts
    is_true = confusion.any(axis=1)
    return 100 * np.mean(2 * confusion.diagonal()[is_true] / (confusion.sum(0) + confusion.sum(1))[is_true])


def format_metrics(values, is_continuous):
    """Return the table's cells by title, from pooled `values`. Continuous sensing is replayed only around trips."""

    def format_daily(name, divisor=1):
        return "" if is_continuous else f"{np.mean(values[name]) / divisor:.0f} ({np.max(values[name]) / divisor:.0f})"

    return {
        "Wake lock, min": format_daily("wake_lock", 60),
        "Alarms": format_daily("alarms"),
        "Motion wake-ups": format_daily("triggers"),
        "Gyroscope, min": format_daily("gyroscope", 60),
        "Accelerometer, min": format_daily("accelerometer", 60),
        "Legs found": f"{sum(values['is_found'])}/{len(values['is_found'])}",
        "Right family": str(sum(values["has_family"])),
        "Family F1": f"{compute_macro_f1(values['family']):.1f}",
        "Mode F1": f"{compute_macro_f1(values['mode']):.1f}",
        "Median delay, s": f"{np.median(values['delay_s']):.0f}",
        "False travel, min": format_daily("false_travel_s", 60),
    }


@click.command()
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "model_name", default="tcmh-lite", help="A .tflite file; {fold} stands for the fold's number.")
@click.option("--folds", default="1,2", show_default=True, help="The policy was tuned on 3,4.")
@click.option("--days", "day_count", default=7, show_default=True, help="Consecutive days for each fold.")
@handle_user_errors()
def main(corpus: Path, model_name: str, folds: str, day_count: int) -> None:
    """Print each simulated phone's daily mean (and maximum) costs, and its scores while travelling."""
    phones = {("continuous", ""): CONTINUOUS} | PHONES
    pooled = {key: defaultdict(list) for key in phones}
    with tempfile.TemporaryDirectory() as temporary:
        directory = Path(temporary)
        libraries = compile_replay(directory)
        native_dir = unpack_interpreter(toolchain.TFLITE.find_in(toolchain.fetch_build_libraries()), directory)
        for fold in map(int, folds.split(",")):
            with suppress_native_logs():
                model = Model(model_name.replace("{fold}", str(fold)))
            splicer = Splicer(corpus, fold, directory)
            sources = sorted({source for by_source in splicer.clips.values() for source in by_source})
            log_message(f"Fold {fold}, {model.description}: {', '.join(sources)}")
            for _ in range(day_count):
                splicer.add_day()
            results = replay_days(splicer.days, phones.values(), model.path.resolve(), libraries, directory, native_dir)
            for key, result in zip(phones, results, strict=True):
                for name, values in score_replay(splicer, result, model.spec).items():
                    pooled[key][name] += values
    if "{fold}" not in model_name:
        log_message("One model served every fold. If it was trained on these sources, the accuracies are optimistic.")
    rows = {key: format_metrics(pooled[key], phone.is_continuous) for key, phone in phones.items()}
    titles = next(iter(rows.values()))
    for cells in [("Phone", "Bucket", *titles), *((*key, *row.values()) for key, row in rows.items())]:
        click.echo(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
