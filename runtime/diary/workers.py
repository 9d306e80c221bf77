"""Runners that yield each task's result or error in order, so that a failed task does not stop the others."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Protocol, TypeVar

from runtime.errors import InputError

Result = TypeVar("Result")
_MAX_IN_FLIGHT = 256  # bounds the results that wait in memory
_MAX_PROCESSES = 61  # the limit on Windows
_PROCESS_DIED = "the process that read it died, perhaps for lack of memory"


class TaskRunner(Protocol):
    def __call__(self, tasks: Sequence[Callable[[], Result]], /) -> Iterator[Result | InputError]: ...


class LazyRunner(Protocol):
    """Takes tasks only as workers become free, so the tasks may hold large arguments."""

    def __call__(self, tasks: Iterable[Callable[[], Result]], /) -> Iterator[Result | InputError]: ...


def resolve_process_count(requested_count: int | None) -> int:
    """Return how many worker processes to use: `requested_count`, by default one for each core."""
    if multiprocessing.current_process().daemon:  # a daemon cannot start a process
        return 1
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(requested_count or core_count, _MAX_PROCESSES)


@contextmanager
def open_pool(process_count: int) -> Iterator[LazyRunner]:
    """Yield a runner on `process_count` processes. Raise InputError if one of them dies."""
    try:
        with ProcessPoolExecutor(process_count, initializer=_initialize_worker) as pool:
            yield partial(run_on_executor, pool, max_in_flight=process_count + 2)
    except BrokenExecutor as error:
        raise InputError(_PROCESS_DIED) from error


def make_runner(executor: Executor | None = None, process_count: int | None = None) -> TaskRunner:
    """Return a runner that uses `executor`, or else `process_count` processes, by default one for each core."""
    return partial(run_on_executor, executor) if executor else partial(run_on_processes, process_count)


def run_serially(tasks: Iterable[Callable[[], Result]]) -> Iterator[Result | InputError]:
    """Yield the outcome of each of `tasks`, run in this thread."""
    return map(_catch_errors, tasks)


def run_on_executor(
    executor: Executor, tasks: Iterable[Callable[[], Result]], max_in_flight: int = _MAX_IN_FLIGHT
) -> Iterator[Result | InputError]:
    """Yield the outcome of each of `tasks`, run on `executor`. At most `max_in_flight` tasks are taken in advance."""
    submitted = map(executor.submit, tasks)
    futures: deque[Future[Result]] = deque(islice(submitted, max_in_flight))
    try:
        while futures:
            yield _catch_errors(futures.popleft().result)
            futures.extend(islice(submitted, 1))
    finally:
        for future in futures:
            future.cancel()


def run_on_processes(process_count: int | None, tasks: Sequence[Callable[[], Result]]) -> Iterator[Result | InputError]:
    """Yield the outcome of each of `tasks`, run on up to `process_count` processes, by default one for each core."""
    process_count = min(resolve_process_count(process_count), len(tasks))
    if process_count < 2:
        yield from run_serially(tasks)
        return
    done_count, is_isolated = 0, False
    while done_count < len(tasks):
        # A process that dies breaks its pool. The next task then runs in isolation, to tell whether it was the cause.
        batch = tasks[done_count : done_count + 1] if is_isolated else tasks[done_count:]
        try:
            with ProcessPoolExecutor(min(process_count, len(batch)), initializer=_initialize_worker) as pool:
                for outcome in run_on_executor(pool, batch):
                    done_count += 1
                    yield outcome
            is_isolated = False
        except BrokenExecutor:
            if is_isolated:
                done_count += 1
                yield InputError(_PROCESS_DIED)
            is_isolated = not is_isolated


def _initialize_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker at once, without a traceback
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """Exit this process when its parent does. It would otherwise block on the task queue after a kill."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _catch_errors(task: Callable[[], Result]) -> Result | InputError:
    """Return the result of `task`, or its exception as an InputError."""
    try:
        return task()
    except BrokenExecutor:
        raise
    except InputError as error:
        error.__cause__ = error.__context__ = None  # a traceback would keep the samples in memory
        return error.with_traceback(None)
    except Exception as error:
        return InputError(f"{type(error).__name__}: {error}")
