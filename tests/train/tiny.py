"""Simulated data sets, and a TCMH small enough to train in a test."""

from dataclasses import replace
from functools import partial

from click.testing import CliRunner

from runtime.simulate import save_npz, simulate_trip
from runtime.spec import SignalSpec
from train.networks.tcmh.network import TcmhShape, build_tcmh
from train.networks.tcmh.recipe import TCMH

SHAPE = TcmhShape(filters=8, dilations=(1, 8), head_count=2, key_size=8, merge_filters=8)
TINY = replace(
    TCMH,
    build=partial(build_tcmh, shape=SHAPE),
    signal=SignalSpec(sensors=("linear_acceleration", "pressure")),
    relative=None,
    batch_size=8,
    learning_rate=1e-2,
    callback_steps=2,
    embedding_count=64,
)


def write_trips(directory, motion_by_label, trip_count=4, duration_s=30, first_seed=0):
    for index, (label, motion) in enumerate(motion_by_label.items()):
        for trip in range(trip_count):
            sensors = ("accelerometer", "gyroscope", "magnetometer", "pressure")[: 4 - trip % 3]
            recording = simulate_trip([(motion, duration_s)], 50, sensors, seed=first_seed + 100 * index + trip)
            save_npz(recording, directory / label / f"{trip}.npz")
    return directory


def invoke_command(command, *arguments, status=0):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result
