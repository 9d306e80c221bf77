"""Synthetic data in the layouts of SHL and HTC."""

import numpy as np

from runtime.simulate import simulate_trip
from train.data.modes import PAPER_MODES

EPOCH_MS = 1_498_118_400_000
PREFIXES = {"accelerometer": "Acc", "linear_acceleration": "LAcc", "gyroscope": "Gyr", "magnetometer": "Mag"}
THREE_SENSORS = ("accelerometer", "gyroscope", "magnetometer")


def simulate_labelled_trip(legs, seed=0, rate_hz=100):
    """Return values by sensor, rounded as written, and each sample's SHL label. A mode of None in `legs` is null."""
    recording = simulate_trip([(mode or "still", seconds) for mode, seconds in legs], rate_hz, seed=seed)
    codes = [PAPER_MODES.index(mode) + 1 if mode else 0 for mode, _ in legs]
    labels = np.repeat(codes, [round(seconds * rate_hz) for _, seconds in legs])
    return {sensor: samples.values.astype(float).round(6) for sensor, samples in recording.sensors.items()}, labels


def write_table(path, rows, separator=" ", formats="%.6f"):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, rows, formats, separator)
    path.write_text(path.read_text().replace("nan", "NaN"))


def make_times_ms(count, start_ms=EPOCH_MS):
    return start_ms + 10.0 * np.arange(count)


def write_day(directory, values, labels, position="Hips", time_ms=None):
    time_ms = make_times_ms(len(labels)) if time_ms is None else time_ms
    unused = np.random.default_rng(0).normal(size=(len(labels), 9))
    columns = [
        *(time_ms, *(values[sensor] for sensor in THREE_SENSORS), unused[:, :7]),
        *(values["linear_acceleration"], values["pressure"], unused[:, 7:]),
    ]
    write_table(directory / f"{position}_Motion.txt", np.column_stack(columns), formats=["%.1f"] + ["%.6f"] * 22)
    write_table(directory / "Label.txt", np.column_stack([time_ms, labels, np.zeros((len(labels), 6))]), formats="%d")


def write_frames(directory, values, labels, width=500, separator=" ", order=None, sensors=(*PREFIXES, "pressure")):
    """Write one file per axis. With `order`, line i holds frame order[i], counted from 1."""
    lines = slice(None) if order is None else np.array(order) - 1
    write_table(directory / "Label.txt", labels.reshape(-1, width)[lines], formats="%d")
    for sensor in sensors:
        names = ["Pressure"] if sensor == "pressure" else [f"{PREFIXES[sensor]}_{axis}" for axis in "xyz"]
        for name, axis in zip(names, values[sensor].T, strict=True):
            write_table(directory / f"{name}.txt", axis.reshape(-1, width)[lines], separator)
    if order is not None:
        write_table(directory / "train_order.txt", order, formats="%d")


def write_continuous(directory, values, labels, time_ms=None):
    time_ms = make_times_ms(len(labels)) if time_ms is None else time_ms
    for sensor in THREE_SENSORS:
        rows = np.column_stack([time_ms, values[sensor]])
        write_table(directory / f"{PREFIXES[sensor]}.txt", rows, "\t", ["%d"] + ["%.6f"] * 3)
    write_table(directory / "Label.txt", np.column_stack([time_ms, labels]), "\t", "%d")


def make_htc_samples(mode, seconds, seed=0):
    """Return (time in ns, tag, x y z) in time order, at about 47 Hz with jitter."""
    values, _ = simulate_labelled_trip([(mode, seconds)], seed, rate_hz=47)
    rng, samples = np.random.default_rng(seed), []
    for sensor, tag in zip(THREE_SENSORS, "AGM", strict=True):
        time_ns = 86_400 * 10**9 + (np.arange(len(values[sensor])) + rng.uniform(0, 0.3, len(values[sensor]))) / 47e-9
        samples += [(int(time), tag, xyz) for time, xyz in zip(time_ns, values[sensor].tolist(), strict=True)]
    return sorted(samples)


def write_htc(path, samples):
    """Write `samples` as a log if `path` ends in .log, else as a table."""
    if path.suffix == ".log":
        lines = [f"06-22 08:00:00.120 D/Sensors( 412): {time} {tag}: {x} {y} {z}" for time, tag, (x, y, z) in samples]
        lines[::50] = [f"06-22 08:00:00.120 I/Battery( 97): level 80\n{line}" for line in lines[::50]]
    else:
        lines = [f"{time}\t{tag}\t{x}\t{y}\t{z}" for time, tag, (x, y, z) in samples]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
