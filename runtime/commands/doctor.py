"""python -m runtime doctor"""

import platform
import statistics
import struct
import time
from importlib.metadata import version

import click
import numpy as np

from runtime.commands.options import model_option
from runtime.console import escape_control_characters, handle_user_errors, log_message
from runtime.errors import InputError
from runtime.model import Model
from runtime.native_logs import suppress_native_logs

# The maximum difference in a probability. int8 rounding differs by processor: see docs/raspberry-pi.md.
TOLERANCE = 0.01


@click.command()
@model_option
@click.option("--latency/--no-latency", "measures_latency", default=True, help="Time the model, for up to a second.")
@handle_user_errors()
def doctor(model_name: str, measures_latency: bool) -> None:
    """Check the model's outputs on this machine against its golden values, and measure its latency."""
    _print_row("Machine", f"{platform.system()} on {platform.machine()}, {8 * struct.calcsize('P')}-bit")
    _print_row("Python", f"{platform.python_version()}, with NumPy {np.__version__}")
    with suppress_native_logs():
        model = Model(model_name)
    _print_row(
        "Model", f"{model.description}, {model.path.stat().st_size / 1000:,.0f} kB: {', '.join(model.spec.labels)}"
    )
    _print_row("Interpreter", f"{model.interpreter_name} {version(model.interpreter_name)}")
    golden, signal = model.spec.golden, model.spec.signal
    if not golden:
        raise InputError("the model holds no golden values to check: export it again with `python -m convert`")

    sensor_mask = np.ones(len(signal.sensors), np.float32)
    if measures_latency:
        latency_ms = 1000 * _measure_median_latency_s(model, golden[0].make_window(signal), sensor_mask)
        _print_row("Latency", f"{latency_ms:.3g} ms a window (median, one thread)")
    difference = np.abs(
        [model.predict(case.make_window(signal), sensor_mask) - case.probabilities for case in golden]
    ).max()
    has_passed = difference <= TOLERANCE  # False for NaN
    _print_row(
        "Golden values",
        f"{'pass' if has_passed else 'FAIL'}: {len(golden)} cases differ by up to {difference:.2g} "
        f"(allowed: {TOLERANCE:g})",
    )
    if np.ptp([case.probabilities for case in golden], axis=0).max() <= TOLERANCE:
        log_message(
            "This model's golden cases all have the same output, so the check is weak: a constant model could pass it."
        )
    if not has_passed:
        raise InputError(
            f"the model's outputs differ from those saved at export: reinstall {model.interpreter_name}, "
            "or use the float export"
        )


def _measure_median_latency_s(model: Model, window: np.ndarray, sensor_mask: np.ndarray) -> float:
    model.predict(window, sensor_mask)  # the first call prepares the kernels
    durations_s: list[float] = []
    while len(durations_s) < 200 and sum(durations_s) < 1:
        start_s = time.perf_counter()
        model.predict(window, sensor_mask)
        durations_s.append(time.perf_counter() - start_s)
    return statistics.median(durations_s)


def _print_row(heading: str, value: str) -> None:
    click.echo(f"{heading:15}{escape_control_characters(value)}")
