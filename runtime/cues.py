"""Physical measurements over the last 40 s of motion, which no single window shows.

A hand returns to where it was, while a vehicle accelerates and turns for many seconds at a time. The gyroscope removes
the phone's own rotation, which would otherwise move gravity between the axes and look like acceleration.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from runtime.sensors import ACCELERATION_SENSORS, AXIS_COUNTS, get_channel_slices
from runtime.spec import SignalSpec

HISTORY_FRAME_COUNT = 40  # a frame lasts about 1 s
_MIN_FRAME_COUNT = 8  # of valid frames, for a cue to be defined
_BLOCKS_PER_FRAME = 5  # gyroscope integration steps; ten give the same sway
_SWAY_FRAME_COUNT = 3
_MAX_GAP_S = 0.1  # between windows; the attitude is lost across a longer gap
_MAX_ROTATION_RAD_S = 0.4  # in faster rotation, the attitude's error moves gravity more than a vehicle sways
_MAX_STEP_M_S2 = 1.5  # no vehicle changes its acceleration faster: the phone was moved
# An uncalibrated gyroscope is not used. It makes gravity drift, or the steps longer than they are without it.
_MAX_DRIFT_M_S2, _MAX_STABILIZED_RATIO = 3.5, 1.5
_MAX_TILT_RAD_S = 0.05  # above it, yaw is the hand's and not the vehicle's
_CORNER_RAD_S = 0.08  # of yaw: a street corner exceeds it, and the curves of a railway do not
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).transpose(0, 2, 1).reshape(3, 9)  # vector -> cross-product matrix
_IDENTITY = np.eye(3)
_NO_FRAME = (math.nan,) * 10
_NO_MOTION = (math.nan,) * 9
# The history's columns: a frame's step of acceleration as measured and as stabilized, then values that are averaged.
_RAW, _STABILIZED, _AVERAGED, _COLUMN_COUNT = slice(0, 3), slice(3, 6), slice(6, 12), 12


class Cues(NamedTuple):
    """NaN marks a cue that the sensors, or the time so far, cannot show."""

    vibration_m_s2: float = math.nan  # RMS within a frame; the median of this window alone
    sway_m_s2: float = math.nan  # RMS of sustained acceleration: starting, braking and cornering
    jerk_m_s3: float = math.nan  # mean change of acceleration; rail vehicles limit it
    heave_m_s3: float = math.nan  # mean change of the norm of acceleration
    turning: float = math.nan  # mean square of the yaw rate, relative to a corner's and capped at 1
    cornering: float = math.nan  # fraction of the time above that rate
    magnetic_change_ut_s: float = math.nan  # mean change of the field's norm
    stabilized: float = 0.0  # 1 if the phone's rotation was removed from sway and jerk


class _Layout(NamedTuple):
    """Where the cues' inputs are, in a window with a given mask of sensors."""

    vibration_axes: slice | None
    selector: np.ndarray  # (channels, 9): selects acceleration, rotation and field
    absences: np.ndarray  # (9,): NaN where the sensor is absent, and else 0
    can_stabilize: bool


class CueTracker:
    """Takes a stream's windows in order, at any hop, in constant memory."""

    def __init__(self, signal: SignalSpec) -> None:
        self._signal, self._has_gravity = signal, "accelerometer" in signal.sensors
        frame_count = max(round(signal.window_s), 1)
        self._block_size = max(signal.sample_count // (frame_count * _BLOCKS_PER_FRAME), 1)
        self._frame_size = self._block_size * _BLOCKS_PER_FRAME
        self.reset()

    def reset(self, resume_s: float = -math.inf) -> None:
        """Forget every earlier window, and ignore the samples before `resume_s`."""
        self._start_s = -math.inf  # of the last window
        self._end_s = resume_s  # of the last frame
        self._attitude = _IDENTITY
        self._previous: tuple[float, ...] = _NO_FRAME
        self._history = np.zeros((0, _COLUMN_COUNT))
        self._cues = Cues()

    def update(self, start_s: float, values: np.ndarray, present: np.ndarray, is_on_foot: bool = False) -> Cues:
        """Return the cues at the end of the (samples, channels) window `values`, which starts at `start_s`."""
        signal, size = self._signal, self._frame_size
        if is_on_foot:  # a walker sways as a vehicle does, and the last steps can fall in the next window
            self.reset(resume_s=start_s + 2 * signal.window_s)
        elif start_s <= self._start_s or start_s > self._end_s + HISTORY_FRAME_COUNT:
            self.reset()
        self._start_s, overlap_s = start_s, self._end_s - start_s
        if overlap_s < -_MAX_GAP_S:
            self._previous = _NO_FRAME
        layout = _get_layout(signal.sensors, tuple(present.tolist()))
        first = round(max(overlap_s, 0.0) * signal.rate_hz)
        stop = first + (len(values) - first) // size * size
        if layout.vibration_axes and stop > first:
            self._end_s = start_s + stop / signal.rate_hz
            blocks = _average_rows(values[first:stop].astype(np.float64), self._block_size).dot(layout.selector)
            rows = self._measure_frames(blocks + layout.absences, layout.can_stabilize)
            self._history = np.concatenate([self._history, rows])[-HISTORY_FRAME_COUNT:]
            self._cues = _summarize_history(self._history, _measure_vibration(values[:, layout.vibration_axes], size))
        return self._cues

    def _measure_frames(self, blocks: np.ndarray, can_stabilize: bool) -> list[tuple[float, ...]]:
        """Return a row of the history for each frame of `blocks`. Scalars are several times faster than arrays here."""
        stabilized = self._stabilize(blocks[:, :3], blocks[:, 3:6]) if can_stabilize else blocks[:, :3] * math.nan
        frames = _average_rows(np.concatenate([blocks, stabilized], axis=1), _BLOCKS_PER_FRAME).tolist()
        hypot, rows = math.hypot, []
        for x, y, z, rate_x, rate_y, rate_z, field_x, field_y, field_z, u, v, w in frames:
            norm = hypot(x, y, z) if self._has_gravity else math.nan
            rate, field = hypot(rate_x, rate_y, rate_z), hypot(field_x, field_y, field_z)
            yaw = abs(rate_x * x + rate_y * y + rate_z * z) / (norm or 1.0)
            yaw = yaw if rate * rate - yaw * yaw <= _MAX_TILT_RAD_S**2 else math.nan
            x0, y0, z0, u0, v0, w0, norm0, rate0, yaw0, field0 = self._previous
            self._previous = (x, y, z, u, v, w, norm, rate, yaw, field)
            raw_step, stabilized_step = (x - x0, y - y0, z - z0), (u - u0, v - v0, w - w0)
            lengths = hypot(*raw_step), hypot(*stabilized_step)
            motion: tuple[float, ...] = (*raw_step, *stabilized_step, *lengths, abs(norm - norm0))
            # min() ignores a NaN that comes second.
            if rate > _MAX_ROTATION_RAD_S or rate0 > _MAX_ROTATION_RAD_S or min(lengths) > _MAX_STEP_M_S2:
                motion = _NO_MOTION
            turn = min(yaw, yaw0) / _CORNER_RAD_S  # a vehicle's turn lasts longer than a frame
            turns = (math.nan, math.nan) if math.isnan(yaw + yaw0) else (min(turn, 1.0) ** 2, float(turn > 1))
            rows.append((*motion, *turns, abs(field - field0)))
        return rows

    def _stabilize(self, acceleration: np.ndarray, rotation_rad_s: np.ndarray) -> np.ndarray:
        """Return each block's `acceleration` in a reference frame that does not turn, and advance the attitude."""
        half_turns = rotation_rad_s * (self._block_size / self._signal.rate_hz / 2)
        # Cayley's transform: an exact rotation by nearly each half block's angle, without trigonometry.
        cross = (half_turns @ _CROSS).reshape(-1, 3, 3)
        scale = 1 / (1 + (half_turns * half_turns) @ np.full(3, 0.25))
        halves = _IDENTITY + (cross + cross @ cross / 2) * scale[:, None, None]
        attitudes = np.concatenate([self._attitude[None], halves[:-1]]) @ halves
        for shift in (2**power for power in range((len(halves) - 1).bit_length())):  # a prefix product in log steps
            attitudes[shift:] = attitudes[:-shift] @ attitudes[shift:]
        self._attitude = attitudes[-1] @ halves[-1]
        return (attitudes @ acceleration[..., None])[..., 0]


@cache
def _get_layout(sensors: tuple[str, ...], present: tuple[float, ...]) -> _Layout:
    """Return the layout of a window of `sensors` whose mask is `present`."""
    slices, identity = get_channel_slices(sensors), np.eye(sum(AXIS_COUNTS[name] for name in sensors))
    channels = {name: slices[name] for name, flag in zip(sensors, present, strict=True) if flag}
    # Some makers' linear acceleration keeps sustained acceleration and others' does not, so it stands in for total
    # acceleration only in a model that has nothing else.
    acceleration = "accelerometer" if "accelerometer" in sensors else "linear_acceleration"
    columns = [
        identity[:, channels[name]] if name in channels else np.zeros((len(identity), 3))
        for name in (acceleration, "gyroscope", "magnetometer")
    ]
    selector = np.hstack(columns)
    vibration_axes = next((channels[name] for name in ACCELERATION_SENSORS if name in channels), None)
    can_stabilize = acceleration in channels and "gyroscope" in channels
    return _Layout(vibration_axes, selector, np.where(selector.any(axis=0), 0, np.nan), can_stabilize)


def _summarize_history(history: np.ndarray, vibration_m_s2: float) -> Cues:
    is_valid = history == history
    known = np.where(is_valid, history, 0.0)
    ones = np.ones(len(history))
    counts = ones.dot(is_valid).tolist()
    pairs = zip(ones.dot(known).tolist(), counts, strict=True)
    means = [total / count if count >= _MIN_FRAME_COUNT else math.nan for total, count in pairs]
    raw_length, stabilized_length, *averaged = means[_AVERAGED]
    drift_m_s2 = math.hypot(*means[_STABILIZED]) * counts[_STABILIZED.start]
    is_stabilized = drift_m_s2 <= _MAX_DRIFT_M_S2 and stabilized_length <= _MAX_STABILIZED_RATIO * raw_length
    axes = _STABILIZED if is_stabilized else _RAW
    if counts[axes.start] < _MIN_FRAME_COUNT:
        return Cues(vibration_m_s2, math.nan, math.nan, *averaged)
    steps = (known[:, axes] - means[axes]) * is_valid[:, axes]  # the mean step is the gyroscope's bias
    sway = _get_sway_filter(len(steps)) @ steps
    jerk_m_s3 = sum(map(math.hypot, *steps.T.tolist())) / counts[axes.start]
    return Cues._make([vibration_m_s2, math.sqrt(np.vdot(sway, sway)), jerk_m_s3, *averaged, float(is_stabilized)])


def _measure_vibration(acceleration: np.ndarray, frame_size: int) -> float:
    """Return the median, over the frames of the (samples, 3) `acceleration`, of its RMS about the frame's mean."""
    frames = acceleration[: len(acceleration) // frame_size * frame_size].T.astype(np.float64, order="C")
    frames, averager = frames.reshape(3, -1, frame_size), _get_averager(frame_size)
    energies = sorted(((frames * frames) @ averager - (frames @ averager) ** 2).sum(axis=0).tolist())
    return math.sqrt(max(energies[len(energies) // 2], 0.0))


def _average_rows(rows: np.ndarray, size: int) -> np.ndarray:
    """Return the mean of each `size` consecutive `rows`. A product is several times faster than `mean` here."""
    return _get_averager(size) @ rows.reshape(-1, size, rows.shape[1])


@cache
def _get_averager(size: int) -> np.ndarray:
    return np.full(size, 1 / size)


@cache
def _get_sway_filter(frame_count: int) -> np.ndarray:
    """Return the matrix from steps of acceleration to sway, scaled so that the result's norm is its RMS.

    It sums the steps, removes their mean and linear trend, which hold gravity, and takes a moving average.
    """
    time = np.arange(frame_count) - (frame_count - 1) / 2
    detrend = np.eye(frame_count) - 1 / frame_count - np.outer(time, time) / (time @ time)
    average = sum(np.eye(frame_count - _SWAY_FRAME_COUNT + 1, frame_count, shift) for shift in range(_SWAY_FRAME_COUNT))
    return average @ detrend @ np.tri(frame_count) / _SWAY_FRAME_COUNT / math.sqrt(frame_count - _SWAY_FRAME_COUNT + 1)
