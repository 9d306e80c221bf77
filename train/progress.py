"""Progress on standard error: a bar on a terminal, and a periodic line in a log, also while a call blocks."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich import progress
from rich.console import Console

from runtime.console import log_message

Item = TypeVar("Item")
_LOG_INTERVAL_S = 20.0


def track_progress(items: Sequence[Item], description: str) -> Iterator[Item]:
    """Yield each of `items`, and show the fraction done beside `description`."""
    with open_progress_bar(description) as show_progress:
        for count, item in enumerate(items, 1):
            yield item
            show_progress(count / len(items), description)


@contextmanager
def open_progress_bar(initial_status: str = "starting") -> Iterator[Callable[[float, str], None]]:
    """Yield a function that sets the fraction done and the status. A background thread displays them."""
    console = Console(stderr=True)
    if console.is_terminal:
        status_column = progress.TextColumn("{task.description}", markup=False)
        columns = (progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn(), status_column)
        with progress.Progress(*columns, console=console, transient=True) as bar:
            task = bar.add_task(initial_status, total=1)
            yield lambda fraction, status: bar.update(task, completed=fraction, description=status)
        return
    started_s, stopped, latest = time.monotonic(), threading.Event(), (0.0, initial_status)

    def set_progress(fraction: float, status: str) -> None:
        nonlocal latest
        latest = (fraction, status)

    def log_progress() -> None:
        while not stopped.wait(_LOG_INTERVAL_S):
            fraction, status = latest
            log_message(f"{fraction:4.0%} after {time.monotonic() - started_s:.0f} s: {status}")

    threading.Thread(target=log_progress, daemon=True).start()
    try:
        yield set_progress
    finally:
        stopped.set()
