"""Run the rows that a study's directory lacks, and update its tables and figures."""

from collections.abc import Sequence
from pathlib import Path

from runtime.console import log_message
from runtime.errors import InputError
from runtime.spec import SignalSpec
from train.backend import require_extra, start_keras
from train.data.load import DataChoice, load_windows
from train.data.releases.windows import ReleaseWindows
from train.data.splits import Split, split_windows
from train.progress import open_progress_bar
from train.study.protocol import Protocol, round_up_budget
from train.study.results import StudyDirectory
from train.study.rows import CLASSICAL, select_rows
from train.study.tables import write_tables

DEFAULT_EPOCHS = 2
_HTC_SENSORS = ("accelerometer", "gyroscope", "magnetometer")


def run_study(
    data: DataChoice,
    *,
    row_names: Sequence[str],
    split_kind: str,
    test_fold: int | None,
    epochs: float | None,
    window_count: int | None,
    batch_size: int,
    validation_windows: int,
    test_windows: int | None,
    augment: bool,
    seed: int,
    out: Path | None,
) -> StudyDirectory:
    """Train and score each of `row_names` on one split of `data`, and return the directory of the results."""
    rows = select_rows(row_names)
    if epochs and window_count:
        raise InputError("give the budget as --epochs or as --windows, not both")
    require_extra("matplotlib", "train")
    windows = load_windows(data, SignalSpec())  # with every sensor, so that all rows fraction one set of windows
    if len(windows.labels) < 2:
        raise InputError(f"a study needs at least two labels, and the data has only {windows.labels[0]}")
    split = split_windows(windows, split_kind, seed, test_fold)
    if not len(split.test):
        raise InputError("this split leaves no window to score: add recordings, or use --split random")
    split = split._replace(test=split.test.sample(test_windows or len(split.test), seed))
    start_keras()
    from train.networks.tcmh.recipe import PAPER_SIGNAL

    data_set = windows.data_set if isinstance(windows, ReleaseWindows) else None
    paper_sensors = _HTC_SENSORS if data_set == "HTC" else PAPER_SIGNAL.sensors
    sensors = tuple(sensor for sensor in paper_sensors if split.train.has(sensor).any())
    budget = round_up_budget(window_count or (epochs or DEFAULT_EPOCHS) * len(split.train), batch_size)
    protocol = Protocol(data_set, sensors, budget, batch_size, validation_windows, augment, seed)
    path = out or Path("build/study", split_kind if test_fold is None else f"fold-{test_fold}")
    directory = StudyDirectory(path, protocol.describe_settings(split))
    _run_rows(rows, split, protocol, directory)
    return directory


def _run_rows(rows: Sequence[str], split: Split, protocol: Protocol, directory: StudyDirectory) -> None:
    from train.study.classical import run_classical
    from train.study.figures import write_figures
    from train.study.networks import run_network

    missing = [row for row in rows if row not in directory.read_results()]
    if len(missing) < len(rows):
        log_message(f"Resuming: {len(rows) - len(missing)} of {len(rows)} rows are already in {directory.path}.")
    for number, row in enumerate(missing, 1):
        log_message(f"Row {number} of {len(missing)}: {row}")
        if row in CLASSICAL:
            with open_progress_bar(f"fitting and scoring {row}"):
                result = run_classical(row, split, protocol)
        else:
            result = run_network(row, split, protocol, directory.path)
        directory.write_result(row, result)
        write_tables(directory.path, directory.settings, directory.read_results())  # a study can take days
    with open_progress_bar("writing the tables and figures"):
        write_tables(directory.path, directory.settings, directory.read_results())
        write_figures(directory.path, directory.settings, directory.read_results())
