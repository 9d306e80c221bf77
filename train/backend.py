"""Initialize the Keras backend and query its GPUs. Call `start_keras` before any import that needs Keras."""

import ctypes
import logging
import os
import platform
import re
import subprocess
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from runtime.console import log_message
from runtime.errors import InputError
from runtime.native_logs import suppress_native_logs

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def require_extra(module: str, extra: str) -> None:
    """Raise InputError, with the command that installs `extra`, if `module` is not installed."""
    if find_spec(module) is None:
        raise InputError(f'this needs {module}: run `pip install ".[{extra}]"` in the tcmh checkout')


def start_keras() -> None:
    """Import Keras with its native logs suppressed, and configure oneDNN and malloc for speed."""
    require_extra("keras", "train")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if platform.machine() == "x86_64":
        # TensorFlow leaves oneDNN off on older processors, where it still halves the cost of attention.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
        os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "4096")  # TCMH has more shapes than the default 1024
    if platform.libc_ver()[0] == "glibc":
        # Each step frees and reallocates hundreds of megabytes; returning them to the kernel doubles its time.
        for parameter in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(parameter, 2**30)
    logging.getLogger("tensorflow").addFilter(_is_not_about_retracing)
    warnings.filterwarnings("ignore", r"Explicitly requested dtype .*int64")  # JAX uses int32, which holds any label
    with suppress_native_logs():
        import keras

        keras.ops.zeros(1)  # device discovery logs too


def _is_not_about_retracing(record: logging.LogRecord) -> bool:
    """Return False for the warning that TensorFlow logs from the sixth model that it traces."""
    return "tf.function retracing" not in record.getMessage()


def count_gpus() -> int:
    """Return the number of GPUs that the Keras backend can use."""
    import keras

    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        return len(tf.config.list_logical_devices("GPU"))
    return sum(not device.startswith("cpu") for device in keras.distribution.list_devices())


def query_gpus(field: str) -> list[float]:
    """Return the numeric `field` that nvidia-smi reports for each visible GPU, or [] if it reports none."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    arguments = [f"--query-gpu={field}", "--format=csv,noheader,nounits"]
    # A container or a job scheduler can number the devices differently from nvidia-smi: then all of them count.
    output = (visible and _run_nvidia_smi(*arguments, f"--id={visible}")) or _run_nvidia_smi(*arguments)
    return [float(value) for value in re.findall(r"^\d+(?:\.\d+)?$", output, re.MULTILINE)]


def warn_unusable_gpu() -> None:
    """Log a warning if the machine has an NVIDIA GPU that Keras cannot use, unless CUDA_VISIBLE_DEVICES hides it."""
    if count_gpus() or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return
    if _run_nvidia_smi("-L").startswith("GPU "):
        log_message(
            "Warning: this machine has an NVIDIA GPU, but Keras cannot use it, so training runs on the CPU. On Linux "
            'or WSL2, run `pip install "jax[cuda13]"` and set KERAS_BACKEND=jax, or for TensorFlow run '
            '`pip install ".[gpu]"` in the tcmh checkout.'
        )


def _run_nvidia_smi(*arguments: str) -> str:
    """Return the standard output of nvidia-smi, or "" if it is missing or fails."""
    try:
        return subprocess.run(["nvidia-smi", *arguments], capture_output=True, text=True, timeout=10, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return ""


@contextmanager
def disable_tensor_float32() -> Iterator[None]:
    """Use full float32 products in the block. TensorFloat-32 changes probabilities by about 3e-4."""
    import keras

    if keras.backend.backend() == "jax":
        import jax

        with jax.default_matmul_precision("highest"):
            yield
        return
    import tensorflow as tf

    was_enabled = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    try:
        yield
    finally:
        tf.config.experimental.enable_tensor_float_32_execution(was_enabled)
