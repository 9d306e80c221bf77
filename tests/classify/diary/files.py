"""Recordings in the project's own format, with modes that the threshold model tells apart."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from runtime.readers.native import FIRST_LINE, HEADER, format_clock_line, format_device_line

RATE_HZ = 20
AMSTERDAM = ZoneInfo("Europe/Amsterdam")
EVENING = datetime(2025, 6, 3, 23, 58, tzinfo=AMSTERDAM)


def make_rows(*segments, start_s=0.0, seed=0):
    """Return rows of time_s,x,y,z. Each of `segments` is ("still", "walk" or None for a gap, seconds)."""
    rows, rng = [], np.random.default_rng(seed)
    for mode, duration_s in segments:
        time_s = start_s + np.arange(duration_s * RATE_HZ if mode else 0) / RATE_HZ
        values = rng.normal([0, 0, 9.8], 0.01, (len(time_s), 3))
        values[:, 2] += (mode == "walk") * 4 * np.sin(2 * np.pi * 2 * time_s)
        rows += [f"{t:.2f},{x:.4f},{y:.4f},{z:.4f}" for t, (x, y, z) in zip(time_s, values, strict=True)]
        start_s += duration_s
    return rows


def write_recording(path, *segments, start_s=0.0, moment=None, device=None, seed=0):
    """Write the rows of `segments` to `path`, dated `moment` at `start_s` if that is given, and return `path`."""
    lines = [FIRST_LINE, HEADER, *([f"{format_clock_line(start_s, moment)} {moment.tzinfo}"] if moment else [])]
    lines += [format_device_line(device)] if device else []
    lines += [f"accelerometer,{row}" for row in make_rows(*segments, start_s=start_s, seed=seed)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def write_rotated(directory, phone, moment, *files, has_clock=True):
    """Write and return a file for each list of segments in `files`, on one continuous clock that starts at `moment`."""
    paths, start_s = [], 0.0
    for segments in files:
        now = (moment.astimezone() + timedelta(seconds=start_s)).astimezone(moment.tzinfo)
        path = directory / f"{phone}_{now:%Y%m%d-%H%M%S}.csv"
        clock = now if has_clock else None
        paths.append(write_recording(path, *segments, start_s=start_s, moment=clock, seed=[*path.name.encode()]))
        start_s += sum(duration_s for _, duration_s in segments)
    return paths
