"""A long recording is spooled to disk, and gives the same windows as from memory."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime import InputError
from runtime.readers import open_recording, read_recording, spool
from runtime.readers.table import parser
from runtime.simulate import save_npz
from tests.readers import synthetic_exports as apps
from tests.readers.synthetic_exports import cut_default_windows, write_lines

TRIP = apps.simulate_walk(16, rate_hz=25)
WRITERS = {
    "phyphox": lambda path: apps.write_phyphox(path, TRIP, pauses=[(6.0, 30.0)]),
    "sensor logger": lambda path: apps.write_sensor_logger(path, apps.make_app_records(TRIP, "ios")),
    "json": lambda path: apps.write_sensor_logger_json(path, apps.make_app_records(TRIP, "ios")),
    "ours": lambda path: write_lines(path, apps.format_native_lines(TRIP)),
}


@pytest.mark.parametrize("form", WRITERS)
def test_pieces_give_the_windows_of_the_whole(tmp_path, monkeypatch, form):
    path = WRITERS[form](tmp_path / "trip")
    expected = cut_default_windows(read_recording(path))
    for module, name in ((spool, "MEMORY_BYTES"), (spool, "PIECE_SAMPLES"), (parser, "BATCH_ROWS")):
        monkeypatch.setattr(module, name, 30)
    monkeypatch.setattr(parser, "BLOCK_CHARACTERS", 2000)
    with open_recording(path) as recording:
        windows = cut_default_windows(recording)
        assert len(list(recording.pieces())) > 5 or form == "json"
    assert [window.start_s for window in windows] == [window.start_s for window in expected]
    np.testing.assert_array_equal([window.values for window in windows], [window.values for window in expected])


@given(steps=st.lists(st.lists(st.sampled_from([0, 0.01, 0.02, -0.01, 1, 60, -60]), max_size=60), max_size=3))
def test_pieces_hold_every_sample_once_and_in_order(steps):
    times_s = {f"sensor {index}": np.cumsum(sensor_steps) for index, sensor_steps in enumerate(steps) if sensor_steps}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "PIECE_SAMPLES", 6)
        store = spool.Spool()
        for name, time_s in times_s.items():
            for block_s in np.array_split(time_s, 9):
                store.add(name, block_s, block_s[:, None])
        pieces = list(store.pieces())
    store.close()
    for name, time_s in times_s.items():
        np.testing.assert_array_equal(np.concatenate([piece[name].time_s for piece in pieces if name in piece]), time_s)


def test_memory_does_not_grow_with_the_recording(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 2**20)
    values = np.tile(TRIP.sensors["accelerometer"].values, (5000, 1))  # 40 MB with its times
    np.savez(tmp_path / "a.npz", accelerometer=values, accelerometer_time=np.arange(len(values)) / 25)
    tracemalloc.start()
    with open_recording(tmp_path / "a.npz") as recording:
        count = sum(len(piece["accelerometer"].time_s) for piece in recording.pieces())
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == len(values)
    assert peak_bytes < 8 * 2**20


def test_a_temporary_file_that_cannot_be_written_names_the_remedy(tmp_path, monkeypatch):
    save_npz(TRIP, tmp_path / "a.npz")
    monkeypatch.setattr(spool, "MEMORY_BYTES", 100)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    with pytest.raises(InputError, match="set TMPDIR"):
        read_recording(tmp_path / "a.npz")
