"""Raw samples in the order in which a phone would deliver them."""

import numpy as np

from runtime.metadata import encode_metadata, write_checksum
from runtime.sensors import SENSORS, Recording, Samples
from runtime.simulate import simulate_trip

ROW = np.dtype([("time_s", "<f8"), ("sensor", "<i4"), ("values", "<f4", 3)])


def to_trace(recording, batch_s=None):
    """Return the samples of `recording` interleaved by time; with `batch_s`, each sensor delivers that much at once."""
    parts = []
    for sensor, (time_s, values) in recording.sensors.items():
        part = np.zeros(len(time_s), ROW)
        part["time_s"], part["sensor"] = time_s, SENSORS.index(sensor)
        part["values"][:, : values.shape[1]] = values
        parts.append(part)
    trace = np.concatenate(parts)
    return trace[np.argsort(trace["time_s"] // batch_s if batch_s else trace["time_s"], kind="stable")]


def add_jitter(recording, rng):
    """Return `recording` on a boot clock, with uneven intervals, a slower magnetometer and a much slower barometer."""
    sensors, boot_s = {}, rng.uniform(0, 1e6)
    for sensor, (time_s, values) in recording.sensors.items():
        kept = slice(None, None, {"magnetometer": 2, "pressure": 13}.get(sensor, 1))
        noise_s = rng.uniform(-0.4, 0.4, len(time_s)) * (time_s[1] - time_s[0])
        sensors[sensor] = Samples((boot_s + time_s + noise_s)[kept], values[kept])
    return Recording(sensors)


def cut_gap(trace, from_s, until_s, sensors=SENSORS):
    """Return `trace` with a gap in `sensors`, timed from its first sample."""
    offset_s = trace["time_s"] - trace["time_s"][0]
    is_chosen = np.isin(trace["sensor"], [SENSORS.index(sensor) for sensor in sensors])
    return trace[~(is_chosen & (offset_s >= from_s) & (offset_s < until_s))]


def generate_faulty_trace(seed):
    """Return a trace of any rate and sensors, with gaps, late batches, bad samples and perhaps a clock reset."""
    rng = np.random.default_rng(seed)
    sensors = [SENSORS[rng.integers(2)], *(sensor for sensor in SENSORS if rng.random() < 0.6)]
    rate_hz = rng.choice([12, 15, 16, 50, 100, 104, 125, 200, 416])
    recording = simulate_trip([("walk", 25), ("bus", 25)], rate_hz, sensors, seed)
    trace = to_trace(add_jitter(recording, rng) if rng.random() < 0.8 else recording, rng.choice([0, 1, 3]))
    for _ in range(rng.integers(5)):
        from_s = rng.uniform(1, 45)
        stopped = SENSORS if rng.random() < 0.4 else rng.choice(SENSORS, 2)
        trace = cut_gap(trace, from_s, from_s + rng.choice([0.2, 0.3, 1, 4, 7]), stopped)
    trace["values"][rng.integers(len(trace), size=4), 0] = [np.nan, np.inf, 1e9, -1e5]
    trace["time_s"][rng.integers(len(trace), size=5)] += [np.nan, 1e4, -1e4, -0.5, 0.1]
    if rng.random() < 0.3:
        trace["time_s"][len(trace) // 2 :] -= 1000
    repeats = np.ones(len(trace), int)
    repeats[rng.integers(len(trace), size=3)] = 2
    return trace.repeat(repeats)


def save_trace(trace, directory):
    trace.tofile(directory / "trace.bin")
    return directory / "trace.bin"


def save_spec(spec, directory):
    """Write a model file with `spec` and no network, for scripted outputs, and return its path."""
    (directory / "spec.bin").write_bytes(write_checksum(b"\xff\x00{\n" + encode_metadata(spec) + b"\x80\n"))
    return directory / "spec.bin"
