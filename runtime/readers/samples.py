"""Steps that several formats share, between their numbers and a finished recording."""

import numpy as np

from runtime.readers.spool import PIECE_SAMPLES, Spool
from runtime.sensors import GRAVITY, SENSORS, Samples

REPEATED = "repeated samples"
_MAX_GRAVITY_AGE_S = 1.0
_MAX_PERIOD_S = 0.5  # three of them must be shorter than a barometer's longest gap
_MIN_HELD_FRACTION = 0.25
_NEVER_ZERO = ("accelerometer", "magnetometer", "pressure")  # apps write zeros for these before they are ready


def select_samples(samples: Samples, selection: np.ndarray) -> Samples:
    """Return the `samples` at a mask or array of indices."""
    return Samples(samples.time_s[selection], samples.values[selection])


def drop_held_rows(samples: Samples, is_held: bool = False) -> Samples:
    """Return `samples` without the rows that are empty, or repeat the last value, because they are another sensor's.

    Unless `is_held`, repeats are dropped only if they fill over a quarter of the rows. A phone at rest also repeats
    values, so one that outlasts two of the sensor's periods is kept once a period: otherwise rest would be a gap.
    """
    if np.isnan(samples.values[:, 0]).any():
        samples = select_samples(samples, ~np.isnan(samples.values).all(axis=1))
    is_changed = np.ones(len(samples.time_s), bool)
    is_changed[1:] = np.logical_or.reduce([axis[1:] != axis[:-1] for axis in samples.values.T])
    if np.count_nonzero(is_changed) >= (1 if is_held else 1 - _MIN_HELD_FRACTION) * len(is_changed):
        return samples
    periods_s = np.diff(samples.time_s[is_changed])
    periods_s = periods_s[periods_s > 0]
    if not len(periods_s):
        return samples
    period_s = min(get_quantile(periods_s, 0.25), _MAX_PERIOD_S)
    last_change = np.maximum.accumulate(np.where(is_changed, np.arange(len(is_changed)), 0))
    age = np.floor((samples.time_s - samples.time_s[last_change]) / period_s + 1e-3)
    is_kept: np.ndarray = is_changed | ((age >= 3) & (np.diff(age, prepend=0) > 0))
    if not samples.values[0].any():  # zeros are placeholders until its first sample
        is_kept &= last_change > 0
    return select_samples(samples, is_kept)


def drop_repeated_samples(spool: Spool) -> None:
    """Drop and count the runs of samples that follow a step back in time and equal earlier samples exactly."""
    for name, track in list(spool.tracks.items()):
        if track.steps_back:
            samples = spool.read_track(track)
            order = np.lexsort((*samples.values.T, samples.time_s))
            is_copy = np.zeros(len(order), bool)
            time_s, values = select_samples(samples, order)
            is_copy[order[1:]] = (time_s[1:] == time_s[:-1]) & (values[1:] == values[:-1]).all(axis=1)
            indices, steps_back = np.arange(len(order)), np.diff(samples.time_s, prepend=-np.inf) < 0
            last_original = np.maximum.accumulate(np.where(is_copy, 0, indices))
            is_repeated = np.maximum.accumulate(np.where(steps_back, indices, 0)) > last_original
            if is_repeated.any():
                spool.faults[REPEATED] += int(is_repeated.sum())
                _replace_track(spool, name, samples, indices[~is_repeated])


def sort_late_samples(spool: Spool, is_one_clock: bool = False) -> None:
    """Sort each track by time. Unless `is_one_clock`, do so only if its late runs fit into earlier gaps."""
    drop_repeated_samples(spool)
    for name, track in list(spool.tracks.items()):
        if track.steps_back:
            samples = spool.read_track(track)
            order = np.argsort(samples.time_s, kind="stable")
            keeps_an_end = order[0] == 0 or order[-1] == len(order) - 1  # a clock that restarts moves both
            moves_runs = np.sum(np.diff(order) != 1) <= 3 * np.sum(np.diff(samples.time_s) < 0)
            if is_one_clock or (keeps_an_end and moves_runs):
                _replace_track(spool, name, samples, order)


def finalize_tracks(spool: Spool) -> None:
    """Drop repeated samples and placeholder zeros, and derive total acceleration from gravity if it is missing."""
    drop_repeated_samples(spool)
    tracks = spool.tracks
    for sensor in tracks.keys() & _NEVER_ZERO:
        tracks[sensor].skips_zeros = tracks[sensor].has_signal  # a track of only zeros is for validation to report
    if "accelerometer" in tracks and not tracks["accelerometer"].has_signal:
        del tracks["accelerometer"]
    if "accelerometer" not in tracks and {"linear_acceleration", GRAVITY} <= tracks.keys():
        for piece in spool.pieces(("linear_acceleration", GRAVITY)):
            if len(piece) == 2:
                spool.add("accelerometer", *add_gravity(piece["linear_acceleration"], piece[GRAVITY]))
    spool.tracks = {sensor: tracks[sensor] for sensor in SENSORS if sensor in tracks}


def add_gravity(linear: Samples, gravity: Samples) -> Samples:
    """Return `linear` plus interpolated `gravity`, without the samples that are over 1 s from one of `gravity`."""
    if np.array_equal(linear.time_s, gravity.time_s):
        return Samples(linear.time_s, linear.values + gravity.values)
    gravity = select_samples(gravity, np.argsort(gravity.time_s, kind="stable"))
    latest = np.maximum(gravity.time_s.searchsorted(linear.time_s, "right") - 1, 0)
    linear = select_samples(linear, np.abs(linear.time_s - gravity.time_s[latest]) <= _MAX_GRAVITY_AGE_S)
    at_samples = np.stack([np.interp(linear.time_s, gravity.time_s, axis) for axis in gravity.values.T], axis=1)
    return Samples(linear.time_s, linear.values + at_samples)


def measure_steady_magnitude(values: np.ndarray) -> float:
    """Return the median length of the means of 64 consecutive vectors in `values`: gravity, if they include it."""
    size = min(64, len(values))
    means = values[: len(values) - len(values) % size].reshape(-1, size, values.shape[1]).mean(axis=1, dtype=float)
    return get_quantile(np.linalg.norm(means, axis=1), 0.5)


def get_quantile(numbers: np.ndarray, fraction: float) -> float:
    """Return a quantile of `numbers` without interpolation, and without the modules that np.quantile imports."""
    index = int(fraction * (len(numbers) - 1))
    return float(np.partition(numbers, index)[index])


def _replace_track(spool: Spool, name: str, samples: Samples, indices: np.ndarray) -> None:
    del spool.tracks[name]
    for first in range(0, len(indices), PIECE_SAMPLES):
        spool.add(name, *select_samples(samples, indices[first : first + PIECE_SAMPLES]))
