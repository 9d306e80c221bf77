"""The source that reads every IIO motion sensor and barometer as one phone."""

import os
import select
import threading
import time
from collections.abc import Generator
from contextlib import closing, suppress
from io import FileIO
from pathlib import Path

import numpy as np

from runtime.errors import InputError
from runtime.live.closable_queue import ClosableQueue
from runtime.live.events import (
    TICK_S,
    Event,
    Fault,
    LogMessage,
    SampleBatch,
    Source,
    create_clock_from_now,
    format_local_device,
)
from runtime.live.sources.iio.device import MIN_POLLED_RATE_HZ, TIMESTAMP, Device
from runtime.live.sources.iio.scan import ScanLayout
from runtime.sensors import Samples

NAME = "iio"
RETRY_S = 2.0
BUFFER_TIMEOUT_S = 2.0
_PERMISSION_ADVICE = "install deploy/99-tcmh-iio.rules, as docs/raspberry-pi.md shows"
# Monotonic times in seconds, and raw values by channel.
Readings = Generator[tuple[np.ndarray, dict[str, np.ndarray]], None, None]


class BufferTimeoutError(Exception):
    """The buffer delivers no data. A driver offers one for any declared interrupt, even if it is not wired."""


def read_iio(root: Path, stop_event: threading.Event) -> Source:
    queue: ClosableQueue[Event] = ClosableQueue(capacity=256)
    epoch_s = time.time() - time.monotonic()
    threads = []
    try:
        for device in _find_devices(root / "sys/bus/iio/devices"):
            node = root / "dev" / device.directory.name
            try:
                layout = device.start()
                if layout and not os.access(node, os.R_OK):
                    device.stop()
                    raise InputError(f"cannot read {node}: {_PERMISSION_ADVICE}")
            except PermissionError as error:
                raise InputError(f"cannot set {error.filename}: {_PERMISSION_ADVICE}") from error
            threads.append(threading.Thread(target=_read_device, args=(device, layout, node, epoch_s, queue)))
            threads[-1].start()
            yield _describe_device(device, layout)
        yield from queue.drain(stop_event)
    finally:
        queue.close()
        for thread in threads:
            thread.join()


def _find_devices(directory: Path) -> list[Device]:
    """Return the devices in `directory` that have a supported sensor. Each sensor goes to its first device."""
    devices: list[Device] = []
    assigned_sensors: set[str] = set()
    for device in map(Device, sorted(directory.glob("iio:device*"))):
        device.channels = {
            sensor: channels for sensor, channels in device.channels.items() if sensor not in assigned_sensors
        }
        assigned_sensors.update(device.channels)
        if device.channels:
            devices.append(device)
    if "accelerometer" not in assigned_sensors:
        raise InputError(
            f"{directory} has no accelerometer (found: {', '.join(sorted(assigned_sensors)) or 'nothing'}): "
            "load the board's kernel driver, usually with a dtoverlay line in config.txt"
        )
    return devices


def _describe_device(device: Device, layout: ScanLayout | None) -> LogMessage:
    read_method = "buffered" if layout else f"polled at up to {device.polled_rate_hz:.0f} Hz"
    text = f"Reading {device.name} ({read_method}): {', '.join(device.channels)}"
    if not layout and "accelerometer" in device.channels and device.polled_rate_hz < MIN_POLLED_RATE_HZ:
        text += (
            f". For {MIN_POLLED_RATE_HZ:g} Hz or more, wire its interrupt pin or speed up the bus, "
            f"and {_PERMISSION_ADVICE}"
        )
    return LogMessage(text)


def _read_device(
    device: Device, layout: ScanLayout | None, node: Path, epoch_s: float, queue: ClosableQueue[Event]
) -> None:
    """Put the batches of `device` into `queue` until it closes, restarting the device after each failure."""
    needs_start = False
    while not queue.is_closed:
        try:
            if needs_start:
                was_buffered, layout = bool(layout), device.start()
                if was_buffered != bool(layout):
                    queue.put(_describe_device(device, layout))
            with closing(_read_buffer(node, layout, queue) if layout else _poll_device(device, queue)) as readings:
                for time_s, raw in readings:
                    values = device.convert_values(raw)
                    sensors = {sensor: Samples(time_s + epoch_s, values[sensor]) for sensor in values}
                    clock = create_clock_from_now(time.monotonic() + epoch_s)
                    queue.put(SampleBatch(NAME, sensors, clock, device=format_local_device(NAME)))
        except BufferTimeoutError:
            needs_start, device.has_buffer_timed_out = True, device.can_poll
            advice = "Polling it instead" if device.can_poll else "Retrying"
            detail = f"{device.name} delivers nothing, as when its interrupt pin is not wired. {advice}"
            queue.put(Fault("silent buffers", detail))
        except (OSError, ValueError) as error:
            needs_start = True
            queue.put(Fault("failed reads", f"{device.name}: {error}. Retrying"))
            time.sleep(RETRY_S if layout else TICK_S / 4)  # one corrupt I2C transfer must not invalidate a window
    if layout:
        with suppress(OSError):  # the device may be gone
            device.stop()


def _read_buffer(node: Path, layout: ScanLayout, queue: ClosableQueue[Event]) -> Readings:
    with _open_nonblocking(node) as buffer:
        unread, previous_s = b"", time.monotonic()
        while not queue.is_closed:
            time.sleep(TICK_S)  # the kernel gathers scans meanwhile, which is far cheaper than waking for each
            if not select.select([buffer], [], [], 0)[0]:
                if time.monotonic() - previous_s > BUFFER_TIMEOUT_S:
                    raise BufferTimeoutError
                continue
            chunk, now_s = buffer.read(4096 * layout.size), time.monotonic()
            if chunk == b"":
                raise OSError(f"{node} has ended")
            unread += chunk or b""
            scan_count = len(unread) // layout.size
            if scan_count:
                raw, unread = layout.decode(unread[: scan_count * layout.size]), unread[scan_count * layout.size :]
                yield (
                    raw[TIMESTAMP] / 1e9 if TIMESTAMP in raw else np.linspace(previous_s, now_s, scan_count + 1)[1:],
                    raw,
                )
                previous_s = now_s


def _poll_device(device: Device, queue: ClosableQueue[Event]) -> Readings:
    due_s = time.monotonic()
    while not queue.is_closed:
        times_s: list[float] = []
        rows = []
        try:
            while not times_s or times_s[-1] - times_s[0] < TICK_S:
                due_s = max(due_s + 1 / device.rate_hz, time.monotonic())
                time.sleep(max(due_s - time.monotonic(), 0))
                rows.append(device.poll())
                times_s.append(time.monotonic())
        finally:  # what was read before a failure is still valid
            if rows:
                yield np.array(times_s), {channel: np.array([row[channel] for row in rows]) for channel in rows[0]}


def _open_nonblocking(node: Path) -> FileIO:
    return FileIO(os.open(node, os.O_RDONLY | os.O_NONBLOCK))
