"""Synthetic location fixes along the equator, where a degree of longitude has a known length."""

from datetime import UTC, timedelta

import numpy as np

from runtime.location import Fixes

METRES_PER_DEGREE = 111_319.49
LONGITUDE_DEG = 31.4159


def make_fixes(*segments, accuracy_m=5.0, noise_m=0.0, longitude_deg=LONGITUDE_DEG, seed=0):
    """Return 1 Hz fixes, without reported speed, for eastward `segments` of (speed in m/s, seconds)."""
    east_m = np.cumsum([0.0, *(speed_m_s for speed_m_s, duration_s in segments for _ in range(duration_s))])
    errors_m = np.random.default_rng(seed).normal(size=(2, len(east_m))) * noise_m
    longitudes_deg = (longitude_deg + (east_m + errors_m[0]) / METRES_PER_DEGREE + 180) % 360 - 180
    time_s = np.arange(len(east_m), dtype=float)
    return Fixes(time_s, errors_m[1] / METRES_PER_DEGREE, longitudes_deg, accuracy_m + 0 * time_s, np.nan * time_s)


def remove_fixes(fixes, start_s, end_s):
    return Fixes(*(column[(fixes.time_s < start_s) | (fixes.time_s >= end_s)] for column in fixes))


def write_gpx(path, fixes, started_at):
    points = (
        f'<trkpt lat="{latitude_deg:.7f}" lon="{longitude_deg:.7f}">'
        f"<time>{started_at.astimezone(UTC) + timedelta(seconds=time_s):%Y-%m-%dT%H:%M:%SZ}</time></trkpt>\n"
        for time_s, latitude_deg, longitude_deg, *_ in zip(*fixes, strict=True)
    )
    path.write_text(f'<gpx version="1.1"><trk><trkseg>\n{"".join(points)}</trkseg></trk></gpx>\n')
