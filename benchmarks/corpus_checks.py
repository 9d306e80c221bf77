"""What validation removes from real recordings, which should be no window and only broken sensors.

python -m benchmarks.corpus_checks ../shared/corpus
"""

from collections import Counter
from pathlib import Path

import click

from runtime.readers import read_recording
from runtime.spec import SignalSpec
from runtime.windowing.windower import Windower


@click.command()
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--hop", "hop_s", default=5.0, help="Seconds from one window to the next.")
def main(corpus: Path, hop_s: float) -> None:
    totals: Counter[str] = Counter()
    for path in sorted(corpus.glob("*/*.npz")):
        windower = Windower(SignalSpec(min_rate_hz=1), lambda window: None, hop_s)  # as training cuts them
        windower.push_recording(read_recording(path))
        rejected = {kind: count for kind, count in windower.faults.items() if "frozen" in kind or "implausible" in kind}
        for message in (*windower.notes, *(f"{kind}: {count}" for kind, count in rejected.items())):
            click.echo(f"{path.relative_to(corpus)}: {message}")
        totals.update(recordings=1, windows=windower.window_count, rejected=sum(rejected.values()))
        totals["recordings with a note"] += bool(windower.notes)
    click.echo(", ".join(f"{name}: {count:,}" for name, count in totals.items()))


if __name__ == "__main__":
    main()
