"""Which weights become int8, and how."""

from typing import NamedTuple

import numpy as np

from convert.graph import Node

MIN_WEIGHT_COUNT = 1024  # below this, the scales take up what int8 would save
_MIN_INT8_SUM_LENGTH = 256  # in shorter sums, quantizing the input costs more time than int8 saves


class Int8Kernel(NamedTuple):
    values: np.ndarray  # int8, shaped like the float kernel
    scales: np.ndarray  # one for each output channel


def get_storage_type(node: Node, int8: bool) -> str:
    """Return the dtype of the kernel of the convolution or dense `node`, in an `int8` or a float file."""
    if not int8 or node.options["kernel"].size < MIN_WEIGHT_COUNT:
        return "float32"
    return "float16" if node.options.get("is_sensitive") else "int8"


def computes_in_int8(node: Node) -> bool:
    """Return True if `node` multiplies by its int8 kernel, with static or dynamic-range quantization of its input.

    Otherwise the interpreter dequantizes the kernel when it loads the file.
    """
    kernel = node.options["kernel"]
    is_long = kernel.size // kernel.shape[-1] >= _MIN_INT8_SUM_LENGTH
    return node.scale is not None or (node.kind == "convolution" and is_long)


def quantize_kernel(kernel: np.ndarray) -> Int8Kernel:
    """Return `kernel` in symmetric int8, with a scale for each index of its last axis."""
    peaks = np.abs(kernel).reshape(-1, kernel.shape[-1]).max(axis=0)
    scales = (np.maximum(peaks, 1e-12) / 127).astype(np.float32)
    return Int8Kernel(np.round(kernel / scales).astype(np.int8), scales)
