"""The effect of GPS speed on decoded legs, over the corpus recordings that have it. All of them are vehicle rides.

python -m benchmarks.speed_evidence ../shared/corpus [MODEL]
"""

import csv
from collections import Counter
from functools import partial
from pathlib import Path

import click
import numpy as np

from runtime import Recognizer
from runtime.diary.decoder import decode_segments
from runtime.diary.speed import compute_role_costs
from runtime.diary.track import build_track
from runtime.errors import InputError
from runtime.location import Fixes
from runtime.model import DEFAULT_MODEL
from runtime.readers import read_recording
from runtime.spec import UNKNOWN


@click.command()
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("model", default=DEFAULT_MODEL)
def main(corpus: Path, model: str) -> None:
    recognizer = Recognizer(model)
    spec, totals_s = recognizer.model.spec, Counter[tuple[str, str]]()
    for row in csv.DictReader((corpus / "manifest.csv").read_text().splitlines()):
        with np.load(corpus / row["path"]) as arrays:
            if "speed" not in arrays:
                continue
            time_s, speed_m_s = arrays["speed_time"], arrays["speed"].ravel()
        try:
            predictions = recognizer.classify(read_recording(corpus / row["path"]))
        except InputError as error:
            click.echo(f"{row['path']}: skipped: {error}")
            continue
        track = build_track(Fixes(time_s, *np.full((3, len(time_s)), np.nan), speed_m_s))
        family = spec.families.get(row["label"], "rail")  # the corpus has trams, and the models have none
        for condition, costs in (("without", None), ("with", partial(compute_role_costs, track))):
            times_s: Counter[str] = Counter()
            for segment in decode_segments(spec, predictions, get_role_costs=costs):
                times_s["all"] += segment.duration_s * (segment.family != UNKNOWN)
                times_s["vehicle"] += segment.duration_s * (spec.get_role(segment.family) == "vehicle")
                times_s["family"] += segment.duration_s * (segment.family == family)
            totals_s.update({(condition, name): value_s for name, value_s in times_s.items()})
            click.echo(f"{row['path']}, {condition} speed: {format_shares(times_s)}")
    for condition in ("without", "with"):
        times_s = Counter({name: value_s for (key, name), value_s in totals_s.items() if key == condition})
        click.echo(f"All, {condition} speed: {format_shares(times_s)}")


def format_shares(times_s: Counter[str]) -> str:
    vehicle, family = (times_s[name] / times_s["all"] for name in ("vehicle", "family"))
    return f"{times_s['all'] / 60:.0f} min, {vehicle:.1%} in a vehicle, {family:.1%} in the right family"


if __name__ == "__main__":
    main()
