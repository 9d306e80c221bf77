"""Choose the file to ship for each platform."""

from collections.abc import Sequence
from pathlib import Path

from convert.formats.tflite import list_operator_names
from convert.results import ExportedFile

MOBILE, ONNX_RUNTIME, MICRO = "Android or Raspberry Pi", "ONNX Runtime", "TFLite Micro"
_LATENCY_TIE_RATIO = 1.25  # a smaller difference may not hold on the target's processor
_LATENCY_TIE_MS = 0.5  # a smaller difference is within timing noise, and is negligible once a window
# The builtins with a float32 kernel in TFLite Micro. WHILE is omitted: recurrent layers need tensors that grow.
_MICRO_OPERATORS = """
    ABS ADD ADD_N AVERAGE_POOL_2D BATCH_MATMUL BATCH_TO_SPACE_ND BROADCAST_TO CONCATENATION CONV_2D COS
    DEPTHWISE_CONV_2D DIV ELU EXP EXPAND_DIMS FULLY_CONNECTED GATHER HARD_SWISH L2_NORMALIZATION LEAKY_RELU LOG LOGISTIC
    MAXIMUM MAX_POOL_2D MEAN MINIMUM MIRROR_PAD MUL NEG PACK PAD PADV2 PRELU REDUCE_MAX REDUCE_MIN RELU RELU6 RESHAPE
    RSQRT SIN SLICE SOFTMAX SPACE_TO_BATCH_ND SPLIT SPLIT_V SQRT SQUARE SQUARED_DIFFERENCE SQUEEZE STRIDED_SLICE SUB SUM
    TANH TRANSPOSE TRANSPOSE_CONV UNPACK
"""


def choose_targets(files: Sequence[ExportedFile], float_paths: Sequence[Path]) -> dict[str, Path | None]:
    """Return the best of the written `files` for each platform, or None. `float_paths` are the unquantized ones."""
    tflite, onnx = (
        [file for file in files if file.path.suffix == suffix and not file.failure] for suffix in (".tflite", ".onnx")
    )
    # TFLite Micro has neither float16 weights nor int8 weights with float activations, which int8 files use.
    micro = [
        file
        for file in tflite
        if file.path in float_paths and set(list_operator_names(file.path.read_bytes())) <= {*_MICRO_OPERATORS.split()}
    ]
    return {MOBILE: _choose_file(tflite), ONNX_RUNTIME: _choose_file(onnx), MICRO: _choose_file(micro)}


def _choose_file(files: Sequence[ExportedFile]) -> Path | None:
    """Return the smallest of `files` that is about as fast as the fastest."""
    if not files:
        return None
    fastest_ms = min(file.latency_ms or 0 for file in files)
    limit_ms = max(_LATENCY_TIE_RATIO * fastest_ms, fastest_ms + _LATENCY_TIE_MS)
    return min((file for file in files if (file.latency_ms or 0) <= limit_ms), key=lambda file: file.size_kb or 0).path
