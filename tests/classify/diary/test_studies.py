import os
import pty
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest

from runtime import InputError, Recognizer, Recording, find_legs
from runtime.diary import finding, inference
from runtime.diary.workers import open_pool, run_on_processes, run_serially
from runtime.readers.errors import NotARecordingError, SeveralRecordingsError
from runtime.readers.samples import select_samples
from runtime.simulate import save_npz, simulate_trip
from runtime.spec import SignalSpec
from runtime.windowing.errors import ImplausibleError, TooGappyError, TooShortError, TooSlowError
from tests.classify.diary.files import write_recording, write_rotated
from tests.readers import synthetic_exports as apps

STILL, WALK = ("still", 40), ("walk", 40)
EXPECTED = [
    ("a.csv", "still"),
    ("a.csv", "walk"),
    ("c.csv", "walk"),
    ("pi_20250603-000000.csv", "walk"),
    ("pi_20250603-000000.csv", "still"),
]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    write_recording(directory / "a.csv", STILL, WALK)
    (directory / "b.csv").write_text("not a recording\n")
    write_recording(directory / "one file" / "c.csv", WALK)
    write_rotated(directory / "one file" / "rotated", "pi", datetime(2025, 6, 3, tzinfo=UTC), [WALK], [WALK, STILL])
    (directory / "one file" / "up").symlink_to(directory)
    return directory


def find_modes(study, model, **options):
    with pytest.warns(UserWarning, match=r"Skipped .*(b\.csv: no header|up: it links)"):
        return [(os.path.split(leg.recording)[1], leg.mode) for leg in find_legs(study, model, **options)]


def test_a_bad_file_does_not_stop_a_study_on_threads(study, threshold_model):
    with ThreadPoolExecutor(3) as threads:
        assert find_modes(study, threshold_model, executor=threads) == EXPECTED


@pytest.mark.system
def test_a_study_runs_on_a_dask_cluster(study, threshold_model):
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    local = {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}, "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options, **local) as cluster, Client(cluster) as client:
        assert find_modes(study, threshold_model, executor=client.get_executor()) == EXPECTED


def test_the_command_uses_processes_and_shows_a_bar_on_a_terminal(study, threshold_model):
    controller, terminal = pty.openpty()
    command = [sys.executable, "-m", "runtime", "legs", study, "--model", threshold_model, "--format", "csv"]
    result = subprocess.run([*command, "--jobs", "2"], stdout=subprocess.PIPE, stderr=terminal, text=True, timeout=60)
    os.close(terminal)
    output = b""
    with suppress(OSError):
        while chunk := os.read(controller, 4096):
            output += chunk
    os.close(controller)
    rows = [line.split(",") for line in result.stdout.splitlines()[1:]]
    assert (result.returncode, [(os.path.split(row[0])[1], row[6]) for row in rows]) == (1, EXPECTED)
    for expected in (b"]  4/4", b"b.csv: no header", b"1 of 5 files could not be used"):
        assert expected in output


def test_a_task_that_kills_its_process_does_not_stop_the_rest():
    tasks = [partial(abs, -1), partial(os._exit, 1), partial(int, "x"), *[os.getpid] * 3]
    first, killed, failed, *process_ids = run_on_processes(2, tasks)
    assert (first, "died" in str(killed), "ValueError" in str(failed)) == (1, True, True)
    assert [isinstance(number, int) and number != os.getpid() for number in process_ids] == [True] * 3


def test_a_dead_process_of_a_shared_pool_is_an_input_error():
    with pytest.raises(InputError, match="died"), open_pool(2) as run_tasks:
        list(run_tasks([partial(os._exit, 1)]))


def test_independent_batches_give_the_predictions_of_one_stream(monkeypatch):
    monkeypatch.setattr(inference, "_BATCH_WINDOW_COUNT", 1)
    trip = simulate_trip([("bus", 70), ("walk", 12), ("train", 110)], 50)
    trip = Recording({name: select_samples(s, abs(s.time_s - 140) > 6) for name, s in trip.sensors.items()})
    recognizer = Recognizer()
    expected = list(recognizer.iterate_predictions(trip, smooth=False))
    reference = inference.make_model_reference(recognizer.model)
    actual = list(inference.predict_on_pool(run_serially, reference, recognizer, trip))
    assert [prediction[:-1] for prediction in actual] == [prediction[:-1] for prediction in expected]
    np.testing.assert_allclose([p.cues for p in actual], [p.cues for p in expected], rtol=1e-9, atol=1e-12)


def test_one_timeline_on_two_processes_gives_the_legs_and_errors_of_one(tmp_path, threshold_model, monkeypatch):
    monkeypatch.setattr(finding, "_MIN_SHARED_BYTES", 0)
    monkeypatch.setattr(inference, "_BATCH_WINDOW_COUNT", 5)
    monkeypatch.setattr(finding, "open_pool", pool_spy := Mock(wraps=open_pool))
    paths = write_rotated(tmp_path, "pi", datetime(2025, 6, 3, tzinfo=UTC), [STILL, WALK], [WALK] * 3, [WALK, STILL])
    lines = paths[1].read_text().splitlines(keepends=True)
    paths[1].write_text("".join([*lines[:600], *["damaged\n"] * 1200, *lines[1800:]]))
    results = []
    for process_count in (1, 2):
        with pytest.warns(UserWarning, match=f"{paths[1].name}: 1,200 lines cannot be read"):
            results.append(find_legs(tmp_path, threshold_model, jobs=process_count))
    pool_spy.assert_called_once_with(2)
    assert results[0] == results[1] and (results[0][0].start_s, results[0][-1].end_s) == (0, 280)


def raise_error(error):
    raise error


def test_every_error_type_crosses_a_process_boundary():
    errors = [
        InputError("a"),
        NotARecordingError("b"),
        SeveralRecordingsError("b"),
        TooShortError("c"),
        TooGappyError("d"),
        ImplausibleError("e", "gyroscope", 2.0),
        TooSlowError(2.0, SignalSpec()),
    ]
    assert {type(error) for error in errors} >= {t for t in InputError.__subclasses__() if "runtime." in t.__module__}
    received = run_on_processes(2, [partial(raise_error, error) for error in errors])
    assert [(type(e), str(e), vars(e)) for e in received] == [(type(e), str(e), vars(e)) for e in errors]


def test_a_slow_file_among_others_is_reported_as_slow(tmp_path, threshold_model):
    write_recording(tmp_path / "a.csv", WALK)
    save_npz(apps.simulate_walk(30, rate_hz=2), tmp_path / "slow.npz")
    with pytest.warns(UserWarning, match=r"slow\.npz: acceleration was logged at 2 Hz"):
        assert len(find_legs(tmp_path, threshold_model, jobs=2)) == 1
