"""Fault counts, logged with exponential backoff."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable

from runtime.console import escape_control_characters
from runtime.live.events import Fault
from runtime.output import format_faults

FIRST_INTERVAL_S = 10.0
MAX_INTERVAL_S = 3600.0


class Throttle:
    """A rate limiter that admits the first call at once, and later ones at intervals that double."""

    def __init__(self) -> None:
        self._due_s = 0.0
        self._interval_s = FIRST_INTERVAL_S

    def try_acquire(self, now_s: float) -> bool:
        """Return True, and start the next interval, if the current interval has elapsed at `now_s`."""
        if now_s < self._due_s:
            return False
        has_expired = now_s > self._due_s + MAX_INTERVAL_S
        self._interval_s = FIRST_INTERVAL_S if has_expired else self._interval_s
        self._due_s = now_s + self._interval_s
        self._interval_s = min(2 * self._interval_s, MAX_INTERVAL_S)
        return True


class FaultLog:
    """Thread-safe counts of the faults of sources and outputs."""

    def __init__(self, log_message: Callable[[str], None]) -> None:
        self.counts: Counter[str] = Counter()
        self._log_message = log_message
        self._throttles: defaultdict[str, Throttle] = defaultdict(Throttle)
        self._lock = threading.Lock()

    def add(self, fault: Fault, now_s: float) -> None:
        with self._lock:
            self.counts[fault.kind] += 1
            if self._throttles[fault.kind].try_acquire(now_s):
                kind = fault.kind[0].upper() + fault.kind[1:]
                self._log_message(
                    f"{kind} ({self.counts[fault.kind]:,} so far): {escape_control_characters(fault.detail)}"
                )

    def log_totals(self) -> None:
        with self._lock:
            if self.counts:
                self._log_message(format_faults("the stream", self.counts))
