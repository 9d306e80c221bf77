"""Accuracy on the same recordings as logged, and at the rate and precision of Chrome's motion events.

python benchmarks/browser_samples.py CORPUS [--model MODEL]
"""

import csv
from collections import defaultdict
from pathlib import Path

import click
import numpy as np
from sklearn.metrics import f1_score

from runtime import InputError, Recognizer, Recording, Samples
from runtime.commands.options import model_option
from runtime.readers import read_recording

BROWSER_RATE_HZ = 60
QUANTIZATION_STEPS = {"accelerometer": 0.1, "linear_acceleration": 0.1, "gyroscope": np.radians(0.1)}


def simulate_chrome_sampling(sensors: dict[str, Samples]) -> dict[str, Samples]:
    """Return `sensors` sampled and held at BROWSER_RATE_HZ and quantized, with their gaps preserved."""
    resampled = {}
    for sensor, (time_s, values) in sensors.items():
        event_s = np.arange(time_s[0], time_s[-1], 1 / BROWSER_RATE_HZ)
        latest = time_s.searchsorted(event_s, "right") - 1
        is_fresh = event_s - time_s[latest] < 0.1
        resampled[sensor] = Samples(
            event_s[is_fresh],
            np.round(values[latest[is_fresh]] / QUANTIZATION_STEPS[sensor]) * QUANTIZATION_STEPS[sensor],
        )
    return resampled


@click.command()
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@model_option
def main(corpus: Path, model_name: str) -> None:
    """Score the manifest's recordings that have total acceleration and rotation rate, at 45 Hz or more."""
    recognizer = Recognizer(model_name)
    spec = recognizer.model.spec
    labels, windows, recording_count = defaultdict(list), defaultdict(list), 0
    for row in csv.DictReader((corpus / "manifest.csv").read_text().splitlines()):
        if row["label"] not in spec.labels or float(row["rate_hz"]) < 45:
            continue
        logged = read_recording(corpus / row["path"]).sensors
        if not logged.keys() >= {"accelerometer", "gyroscope"}:
            continue
        motion = {sensor: samples for sensor, samples in logged.items() if sensor in QUANTIZATION_STEPS}
        variants = {
            "as logged": logged,
            "motion sensors only": motion,
            "as Chrome gives them": simulate_chrome_sampling(motion),
        }
        try:
            predictions = {name: recognizer.classify(Recording(sensors)) for name, sensors in variants.items()}
        except InputError as error:
            click.echo(f"Skipped {row['path']}: {error}", err=True)
            continue
        recording_count += 1
        for name, variant_predictions in predictions.items():
            labels[name] += [row["label"]] * len(variant_predictions)
            windows[name] += variant_predictions
    click.echo(f"{recording_count} recordings\n{'':22}windows  window F1  family F1")
    for name, variant_predictions in windows.items():
        families = [spec.family_by_label[spec.labels.index(label)] for label in labels[name]]
        scores = [
            f1_score(truth, predicted, labels=sorted(set(truth)), average="macro")
            for truth, predicted in (
                (labels[name], [p.window_mode for p in variant_predictions]),
                (families, [p.family for p in variant_predictions]),
            )
        ]
        click.echo(f"{name:22}{len(variant_predictions):7}  {scores[0]:9.3f}  {scores[1]:9.3f}")


if __name__ == "__main__":
    main()
