"""How long a window waits for a sensor, by the clock of acceleration."""

import math

from runtime.sensors import ACCELERATION_SENSORS
from runtime.spec import SignalSpec
from runtime.windowing.buffer import SampleBuffer

MAX_CHUNK_S = 61.0  # a minute, and the step from the chunk before


class Watermark:
    """Decides when no more samples can arrive for a window, allowing `max_lag_s` between sensors."""

    def __init__(self, buffers: dict[str, SampleBuffer], signal: SignalSpec, max_lag_s: float) -> None:
        self.chunks_s: dict[str, tuple[float, float]] = {}  # the time span of each sensor's last array
        self._buffers, self._signal, self._max_lag_s = buffers, signal, max_lag_s

    def is_on_other_clock(self, sensor: str, reference: str) -> bool:
        """Return whether `sensor` is further from `reference` than any two chunks of one stream can be."""
        buffer, reference_buffer = self._buffers[sensor], self._buffers[reference]
        distance_s = max(buffer.first_s - reference_buffer.latest_s, reference_buffer.first_s - buffer.latest_s)
        is_reference_valid = reference_buffer.count > (1 if buffer.count > 1 else 0)  # one stray sample sets no clock
        return buffer.latest_s > -math.inf and is_reference_valid and distance_s > MAX_CHUNK_S

    def get_clock_sensors(self) -> tuple[str, ...]:
        """Return the acceleration sensors whose times advance the stream."""
        is_apart = self.is_on_other_clock("linear_acceleration", "accelerometer")
        return ("accelerometer",) if is_apart else ACCELERATION_SENSORS

    def _get_watermark_s(self, sensor: str) -> float:
        """Return the time that the other sensors should have reached; their long chunks follow that of `sensor`."""
        buffer = self._buffers[sensor]
        from_s, until_s = self.chunks_s.get(sensor, (0.0, math.nan))
        if until_s != buffer.latest_s:
            return buffer.latest_s
        if from_s > until_s:  # the clock was reset within the chunk
            from_s = -math.inf
        return max(from_s, until_s - MAX_CHUNK_S - self._max_lag_s) if until_s - from_s > self._max_lag_s else until_s

    def must_wait(self, start_s: float) -> bool:
        """Return whether samples may still arrive for the window at `start_s`, and set each buffer's `wake_s`."""
        end_s, hold_s = start_s + self._signal.window_s, self._signal.max_hold_s
        due_s = -math.inf
        for buffer in self._buffers.values():
            buffer.wake_s = math.inf
            if buffer.latest_s < end_s:
                # A sensor that is silent through the window's first `hold_s` is absent, whatever comes later.
                needed_s = end_s if buffer.latest_s >= start_s - hold_s else start_s + hold_s
                due_s = max(due_s, end_s, needed_s + self._max_lag_s)
                buffer.wake_s = end_s
        for sensor in self.get_clock_sensors():
            buffer = self._buffers[sensor]
            if buffer.latest_s >= due_s and self._get_watermark_s(sensor) >= due_s:
                return False
            buffer.wake_s = min(buffer.wake_s, due_s)
        return True
