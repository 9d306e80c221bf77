"""On a fake device tree, with a named pipe for each buffer."""

import os
import struct
import threading
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime import InputError, Recording, Samples
from runtime.live.events import Fault, LogMessage, SampleBatch
from runtime.live.sources.iio import device as device_module
from runtime.live.sources.iio import reader
from runtime.live.sources.iio.scan import ChannelType, ScanLayout
from tests.live.helpers import (
    TEST_TIMEOUT_S,
    RunningStream,
    assert_classified_as_file,
    concatenate_batches,
    simulate_mode,
)

ACCELERATION_SCALE, ROTATION_SCALE = 0.002392, 0.000532724


def make_device(root, name, attributes, channel_types=()):
    directory = root / "sys/bus/iio/devices" / name
    for index, (channel, channel_type) in enumerate(channel_types):
        scanned = f"scan_elements/in_{channel}"
        attributes |= {f"{scanned}_en": 1, f"{scanned}_index": index, f"{scanned}_type": channel_type}
        attributes |= {"buffer/enable": 0, "buffer/length": 2}
    for attribute, value in attributes.items():
        (directory / attribute).parent.mkdir(parents=True, exist_ok=True)
        (directory / attribute).write_text(f"{value}\n")
    if channel_types:
        (root / "dev").mkdir(exist_ok=True)
        os.mkfifo(root / "dev" / name)
    return directory


def list_axis_channels(kind, channel_type):
    return [(f"{kind}_{axis}", channel_type) for axis in "xyz"]


def build_raw_attributes(kind, values):
    return {f"in_{kind}_{axis}_raw": value for axis, value in zip("xyz", values, strict=True)}


def read_until(source, condition):
    events = []
    for _, event in zip(range(300), source, strict=False):
        events.append(event)
        if condition(events):
            return events
    pytest.fail(f"`condition` was never met: {events[:10]}")


def collect_samples(events):
    return concatenate_batches(event for event in events if isinstance(event, SampleBatch))


def test_an_mpu6050_is_configured_classified_and_disabled(tmp_path):
    attributes = {
        "name": "mpu6050",
        "current_timestamp_clock": "realtime",
        "sampling_frequency": 50,
        "sampling_frequency_available": "10 20 50 100 200 500",
        "in_accel_scale": 0.000598,
        "in_accel_scale_available": "0.000598 0.001196 0.002392 0.004785",
        "in_anglvel_scale": 0.000133090,
        "in_anglvel_scale_available": "0.000133090 0.000266181 0.000532724 0.001064724",
        "trigger/current_trigger": "",
    }
    imu = "be:s16/16>>0"
    types = [
        *list_axis_channels("accel", imu),
        ("temp", imu),
        *list_axis_channels("anglvel", imu),
        ("timestamp", "le:s64/64>>0"),
    ]
    directory = make_device(tmp_path, "iio:device0", attributes, types)
    make_device(tmp_path, "trigger0", {"name": "mpu6050-dev0"})
    recording = simulate_mode(7, sensors=["accelerometer", "gyroscope"])
    time_s, scales = recording.sensors["gyroscope"].time_s, np.repeat([ACCELERATION_SCALE, ROTATION_SCALE], 3)
    raw = np.round(np.hstack([samples.values for samples in recording.sensors.values()]) / scales).astype(int)
    scans = [struct.pack(">6h4x", *row) + struct.pack("<q", 10**7 * index) for index, row in enumerate(raw)]

    timeout_name = "runtime.live.sources.iio.reader.BUFFER_TIMEOUT_S"
    with RunningStream("iio", f"--iio-root={tmp_path}", "--silence=60", raised_timeout=timeout_name) as stream:
        stream.wait_for_stderr("mpu6050 (buffered): accelerometer, gyroscope")
        expected = {
            "buffer/enable": "1",
            "trigger/current_trigger": "mpu6050-dev0",
            "sampling_frequency": "100",
            "current_timestamp_clock": "monotonic",
            "scan_elements/in_temp_en": "0",
        }
        assert {name: (directory / name).read_text().strip() for name in expected} == expected
        with (tmp_path / "dev/iio:device0").open("wb", buffering=0) as node:
            node.write(b"".join(scans))
            stream.wait_until(lambda: stream.windows)
            assert stream.stop() == 0
    assert (directory / "buffer/enable").read_text() == "0\n"
    parts = np.hsplit(raw * scales, 2)
    measured = Recording({sensor: Samples(time_s, part) for sensor, part in zip(recording.sensors, parts, strict=True)})
    assert_classified_as_file(stream.windows, measured, stream.windows[0]["start_s"], tolerance=0.05)


def test_devices_without_a_trigger_or_buffer_are_polled_in_our_units(tmp_path):
    accelerometer = build_raw_attributes("accel", [100, 200, 300]) | {
        "trigger/current_trigger": "",
        "in_accel_scale": 0.01,
    }
    accelerometer |= {"in_accel_offset": -100, "in_accel_mount_matrix": "0, 1, 0; -1, 0, 0; 0, 0, 1"}
    make_device(tmp_path, "iio:device0", accelerometer, list_axis_channels("accel", "le:s16/16>>0"))
    scales = {"in_magn_x_scale": 0.001, "in_magn_y_scale": 0.001, "in_magn_z_scale": 0.002}
    make_device(tmp_path, "iio:device1", build_raw_attributes("magn", [100, 200, -200]) | scales)
    make_device(tmp_path, "iio:device2", {"in_pressure_input": 101.325, "in_pressure_scale": 0.5})
    make_device(tmp_path, "iio:device3", build_raw_attributes("accel", [9, 9, 9]))
    make_device(tmp_path, "iio:device4", {"in_humidityrelative_raw": 40})
    with closing(reader.read_iio(tmp_path, threading.Event())) as source:
        sensors = collect_samples(read_until(source, lambda events: len(collect_samples(events)) == 3))
    expected = {"accelerometer": [1, 0, 2], "magnetometer": [10, 20, -40], "pressure": [1013.25]}
    for sensor, (time_s, values) in sensors.items():
        assert values == pytest.approx(np.tile(expected[sensor], (len(time_s), 1)))
        assert (np.diff(time_s) > 0).all()


def test_a_buffer_without_timestamps_survives_a_failed_read(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "RETRY_S", 0.0)
    monkeypatch.setattr(reader, "BUFFER_TIMEOUT_S", TEST_TIMEOUT_S)
    make_device(tmp_path, "iio:device0", {}, list_axis_channels("accel", "le:s12/16>>4"))
    with closing(reader.read_iio(tmp_path, threading.Event())) as source:
        events = [next(source)]
        for _ in range(2):
            (tmp_path / "dev/iio:device0").write_bytes(struct.pack("<3h", -16, 32 + 15, 48) * 10)
            events += read_until(source, lambda events: isinstance(events[-1], SampleBatch))
            events += read_until(source, lambda events: isinstance(events[-1], Fault))
    time_s, values = collect_samples(events)["accelerometer"]
    assert values.tolist() == [[-1, 2, 3]] * 20
    assert (np.diff(time_s) > 0).all()


def test_a_buffer_that_times_out_is_reported_disabled_and_polled(tmp_path, monkeypatch):
    """An MPU-6050 on four wires: the driver offers a trigger for the interrupt pin, which is not wired."""
    monkeypatch.setattr(reader, "BUFFER_TIMEOUT_S", 0.1)
    attributes = {"name": "mpu6050", "trigger/current_trigger": "", "in_accel_scale": 0.000598}
    attributes |= {"in_accel_scale_available": "0.000598 0.002392"} | build_raw_attributes("accel", [0, 0, 4100])
    directory = make_device(tmp_path, "iio:device0", attributes, list_axis_channels("accel", "be:s16/16>>0"))
    make_device(tmp_path, "trigger0", {"name": "mpu6050-dev0"})
    with closing(reader.read_iio(tmp_path, threading.Event())) as source:
        buffered, fault, polled, batch = filter(None, read_until(source, collect_samples))
        assert (directory / "buffer/enable").read_text() == "0\n"
    assert "(buffered)" in buffered.text and "(polled" in polled.text
    assert "mpu6050 delivers nothing" in fault.detail and "Polling it instead" in fault.detail
    assert batch.sensors["accelerometer"].values[0] == pytest.approx([0, 0, 4100 * ACCELERATION_SCALE])


@pytest.mark.parametrize(
    ("choices", "periods_per_axis", "expected_rate", "expected_text"),
    [
        ("10 20 50 100 200 500", 0, "100", "polled at up to 100 Hz"),  # MPU-6050
        ("10 50 119 238 476 952", 3.5, "952", "polled at up to 71 Hz"),  # the Sense HAT's LSM9DS1
        ("12.5 26 52 104 208 416", 3.5, "416", "35 Hz): accelerometer. For 50 Hz or more, wire its interrupt pin"),
    ],
)
def test_a_polled_chip_gets_the_lowest_sufficient_rate(
    tmp_path, monkeypatch, choices, periods_per_axis, expected_rate, expected_text
):
    attributes = {"sampling_frequency": 10, "sampling_frequency_available": choices} | build_raw_attributes(
        "accel", [1, 2, 3]
    )
    rate_file, now_s = make_device(tmp_path, "iio:device0", attributes) / "sampling_frequency", 0.0

    def simulate_driver_poll(_):
        nonlocal now_s
        now_s += 3 * (0.001 + periods_per_axis / float(rate_file.read_text()))
        return {f"in_accel_{axis}": 1.0 for axis in "xyz"}

    monkeypatch.setattr(device_module.Device, "poll", simulate_driver_poll)
    monkeypatch.setattr(device_module, "time", SimpleNamespace(monotonic=lambda: now_s))
    with closing(reader.read_iio(tmp_path, threading.Event())) as source:
        log_message = next(source)
    assert isinstance(log_message, LogMessage) and expected_text in log_message.text
    assert rate_file.read_text().strip() == expected_rate


def test_a_missing_accelerometer_is_an_error_that_lists_the_sensors(tmp_path):
    make_device(tmp_path, "iio:device0", {"in_pressure_input": 101.325})
    with pytest.raises(InputError, match=r"no accelerometer \(found: pressure\)"):
        next(reader.read_iio(tmp_path, threading.Event()))


@st.composite
def draw_channel(draw):
    """Return a channel's type, a value, and its bytes with the padding bits set."""
    storage, order, is_signed = draw(st.sampled_from([8, 16, 32, 64])), draw(st.sampled_from("bl")), draw(st.booleans())
    bits = draw(st.integers(1, storage))
    shift = draw(st.integers(0, storage - bits))
    value = draw(st.integers(0, 2**bits - 1))
    stored = (2**storage - 1) & ~((2**bits - 1) << shift) | value << shift
    return (
        f"{order}e:{'s' if is_signed else 'u'}{bits}/{storage}>>{shift}",
        value - 2**bits if is_signed and value >= 2 ** (bits - 1) else value,
        stored.to_bytes(storage // 8, "big" if order == "b" else "little"),
    )


@given(st.lists(draw_channel(), min_size=1, max_size=6))
def test_any_layout_is_decoded(channels):
    scan = b""
    for _, _, stored in channels:
        scan += bytes(-len(scan) % len(stored)) + stored
    scan += bytes(-len(scan) % max(len(stored) for _, _, stored in channels))
    layout = ScanLayout({str(index): ChannelType.parse(text) for index, (text, _, _) in enumerate(channels)})
    assert [raw.tolist() for raw in layout.decode(scan * 2).values()] == [[value] * 2 for _, value, _ in channels]
