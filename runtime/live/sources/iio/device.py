"""One device's directory under /sys/bus/iio/devices."""

import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from runtime.live.sources.iio.scan import ChannelType, ScanLayout
from runtime.sensors import GRAVITY_M_S2

RATE_HZ = 100.0
PRESSURE_RATE_HZ = 5.0
MIN_POLLED_RATE_HZ = 50.0
_MAX_OVERSAMPLING_FACTOR = 32
TIMESTAMP = "in_timestamp"
PREFIXES = {
    "accelerometer": "in_accel",
    "gyroscope": "in_anglvel",
    "magnetometer": "in_magn",
    "pressure": "in_pressure",
}
_UNIT_FACTORS = {"magnetometer": 100.0, "pressure": 10.0}  # from gauss and kPa
# Drivers start at their narrowest range, often 2 g and 250 deg/s, which running exceeds.
_MIN_RANGES = {"accelerometer": 7.9 * GRAVITY_M_S2, "gyroscope": 17.0}


class Device:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.name = self._read_attribute("name") or directory.name
        self.channels = {}  # by sensor
        for sensor, prefix in PREFIXES.items():
            channels = [prefix] if sensor == "pressure" else [f"{prefix}_{axis}" for axis in "xyz"]
            if all(self._is_scanned(channel) or self._get_value_path(channel).exists() for channel in channels):
                self.channels[sensor] = channels
        self.has_buffer_timed_out = False
        self.polled_rate_hz = 0.0
        self._oversampling_factor = 1  # a polled chip's sampling rate divided by `rate_hz`
        self._conversions: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    @property
    def rate_hz(self) -> float:
        return PRESSURE_RATE_HZ if list(self.channels) == ["pressure"] else RATE_HZ

    @property
    def can_poll(self) -> bool:
        return all(
            self._get_value_path(channel).exists() for channels in self.channels.values() for channel in channels
        )

    def start(self) -> ScanLayout | None:
        """Configure the device. Return its buffer's layout, or None if it must be polled."""
        channels = [channel for channels in self.channels.values() for channel in channels]
        trigger = self._find_trigger()
        if self.has_buffer_timed_out or trigger == "" or not all(map(self._is_scanned, channels)):
            self._start_polling()
            return None

        self.stop()
        self._set_rates(self.rate_hz)
        if self._is_scanned(TIMESTAMP) and (self.directory / "current_timestamp_clock").exists():
            self._write_attribute(
                "current_timestamp_clock", "monotonic"
            )  # a Pi's wall clock jumps when it finds the network
            channels.append(TIMESTAMP)
        for enable_path in self.directory.glob("scan_elements/*_en"):
            self._write_attribute(
                f"scan_elements/{enable_path.name}", int(enable_path.name.removesuffix("_en") in channels)
            )
        channels.sort(key=lambda channel: int(self._read_attribute(f"scan_elements/{channel}_index")))
        types = {
            channel: ChannelType.parse(self._read_attribute(f"scan_elements/{channel}_type")) for channel in channels
        }
        for sensor in self.channels.keys() & _MIN_RANGES:
            min_scale = _MIN_RANGES[sensor] / 2 ** (types[self.channels[sensor][0]].bit_count - 1)
            for attribute_prefix in (PREFIXES[sensor], *self.channels[sensor]):
                self._select_value(f"{attribute_prefix}_scale", f"{PREFIXES[sensor]}_scale_available", min_scale)
        self._read_conversions(is_polled=False)
        if trigger:
            self._write_attribute("trigger/current_trigger", trigger)
        self._write_attribute("buffer/length", 2048)
        self._write_attribute("buffer/enable", 1)
        return ScanLayout(types)

    def stop(self) -> None:
        self._write_attribute("buffer/enable", 0)

    def poll(self) -> dict[str, float]:
        """Return the current raw value of each channel."""
        channels = (channel for channels in self.channels.values() for channel in channels)
        return {channel: float(self._get_value_path(channel).read_text()) for channel in channels}

    def convert_values(self, raw: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Return (samples, axes) arrays by sensor, in tcmh's units and the board's frame, from `raw` by channel."""
        return {
            sensor: (np.column_stack([raw[channel] for channel in self.channels[sensor]]) + offsets) @ matrix
            for sensor, (offsets, matrix) in self._conversions.items()
        }

    def _start_polling(self) -> None:
        """Double the chip's sampling rate until polling is fast enough, and set `polled_rate_hz`.

        ST's drivers sleep for several sample periods per axis. A higher rate adds noise, so it is raised no further.
        """
        if self.has_buffer_timed_out:
            self.stop()  # a driver rejects single reads while its buffer is on
        while True:
            with suppress(PermissionError):  # polling needs no more than read access
                self._set_rates(self._oversampling_factor * self.rate_hz)
            self.polled_rate_hz = min(self._measure_poll_rate_hz(), self.rate_hz)
            if (
                self.polled_rate_hz >= min(1.2 * MIN_POLLED_RATE_HZ, self.rate_hz)
                or self._oversampling_factor >= _MAX_OVERSAMPLING_FACTOR
            ):
                break
            self._oversampling_factor *= 2
        self._read_conversions(is_polled=True)

    def _measure_poll_rate_hz(self) -> float:
        """Return the rate of the median of three polls; the first may have to wake the chip."""
        durations_s = []
        for _ in range(3):
            start_s = time.monotonic()
            with suppress(OSError, ValueError):  # the stream's own polls report these
                self.poll()
            durations_s.append(time.monotonic() - start_s)
        return 1 / max(sorted(durations_s)[1], 1e-6)

    def _read_conversions(self, is_polled: bool) -> None:
        for sensor, channels in self.channels.items():
            prefix = PREFIXES[sensor]
            offsets, scales = np.zeros(len(channels)), np.ones(len(channels))
            for axis, channel in enumerate(channels):
                if not (is_polled and self._get_value_path(channel).name.endswith("_input")):  # which is scaled already
                    offsets[axis] = float(self._read_attribute(f"{channel}_offset", f"{prefix}_offset") or 0)
                    scales[axis] = float(self._read_attribute(f"{channel}_scale", f"{prefix}_scale") or 1)
            matrix = np.diag(scales * _UNIT_FACTORS.get(sensor, 1.0))
            mounting = self._read_attribute(f"{prefix}_mount_matrix", "in_mount_matrix", "mount_matrix")
            if mounting and sensor != "pressure":
                matrix = matrix @ np.array([row.split(",") for row in mounting.split(";")], float).T
            self._conversions[sensor] = offsets, matrix

    def _find_trigger(self) -> str | None:
        """Return the name of the buffer's trigger: None if it needs none, and "" if none is available."""
        if not (self.directory / "trigger").is_dir():
            return None
        names = {path.read_text().strip() for path in self.directory.parent.glob("trigger*/name")}
        default_names = {f"{self.name}-dev{self.directory.name.removeprefix('iio:device')}", f"{self.name}-trigger"}
        return self._read_attribute("trigger/current_trigger") or min(names & default_names, default="")

    def _set_rates(self, min_rate_hz: float) -> None:
        for attribute_prefix in ("", *(f"{PREFIXES[sensor]}_" for sensor in self.channels)):
            self._select_value(
                f"{attribute_prefix}sampling_frequency", f"{attribute_prefix}sampling_frequency_available", min_rate_hz
            )

    def _select_value(self, attribute: str, choices_attribute: str, minimum: float) -> None:
        """Set `attribute` to the smallest available value of at least `minimum`, or else to the largest."""
        choices_text = self._read_attribute(choices_attribute, choices_attribute.split("_", 2)[-1])
        if choices_text and (self.directory / attribute).exists():
            choices = sorted(choices_text.strip("[]").split(), key=float)
            if choices_text.startswith("["):  # [minimum step maximum]
                lowest, _, highest = map(float, choices_text.strip("[]").split())
                choices = [f"{min(max(minimum, lowest), highest):f}"]
            self._write_attribute(
                attribute, next((choice for choice in choices if float(choice) >= minimum), choices[-1])
            )

    def _is_scanned(self, channel: str) -> bool:
        return (self.directory / f"scan_elements/{channel}_en").exists()

    def _get_value_path(self, channel: str) -> Path:
        processed = self.directory / f"{channel}_input"
        return processed if processed.exists() else self.directory / f"{channel}_raw"

    def _read_attribute(self, *attributes: str) -> str:
        """Return the text of the first of `attributes` that exists, or ""."""
        paths = (self.directory / attribute for attribute in attributes)
        return next((path.read_text().strip() for path in paths if path.exists()), "")

    def _write_attribute(self, attribute: str, value: object) -> None:
        (self.directory / attribute).write_text(f"{value}\n")
