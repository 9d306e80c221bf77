"""A model file, loaded in its interpreter."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from runtime.errors import InputError
from runtime.metadata import read_spec

DEFAULT_MODEL = "tcmh-lite"
BUNDLED_DIR = Path(__file__).parent / "models"
MAX_MODEL_BYTES = 256 * 2**20

# (samples, channels) window and (sensors,) mask -> (labels,) probabilities, all float32
Predict = Callable[[np.ndarray, np.ndarray], np.ndarray]
# A file's content -> the package that runs it, and its function
Loader = Callable[[bytes], tuple[str, Predict]]


class Model:
    """A bundled name, or a .tflite or .onnx file, on one thread. Recognizers of one thread can share it."""

    def __init__(self, name_or_path: str | os.PathLike[str] = DEFAULT_MODEL) -> None:
        bundled = {path.name.removesuffix("-int8.tflite"): path for path in sorted(BUNDLED_DIR.glob("*.tflite"))}
        self.path = bundled.get(str(name_or_path), Path(name_or_path))
        self.description = f"bundled {name_or_path}" if str(name_or_path) in bundled else str(name_or_path)
        if not self.path.is_file():
            raise InputError(f"the model must be a file or one of {', '.join(bundled)}; got {name_or_path}")
        if self.path.suffix.lower() == ".keras":
            raise InputError(
                f"{self.path} is a checkpoint: export it first with `python -m convert {self.path} --int8`"
            )
        if self.path.stat().st_size > MAX_MODEL_BYTES:
            raise InputError(f"{self.path} is larger than a model may be ({MAX_MODEL_BYTES // 2**20} MB)")
        content = self.path.read_bytes()
        try:
            self.spec = read_spec(content)
        except InputError as error:
            raise InputError(f"cannot use the model {self.path}: {error}") from error
        self.interpreter_name, self.predict = load_interpreter(content)


def load_interpreter(content: bytes) -> tuple[str, Predict]:
    """Return the package that runs the TFLite or ONNX model `content`, and its prediction function."""
    return load_tflite(content) if content[4:8] == b"TFL3" else load_onnx(content)


def load_tflite(content: bytes) -> tuple[str, Predict]:
    if find_spec("ai_edge_litert"):
        from ai_edge_litert.interpreter import Interpreter

        package = "ai-edge-litert"
    else:  # 32-bit ARM has only its predecessor
        from tflite_runtime.interpreter import Interpreter

        package = "tflite-runtime"
    interpreter = Interpreter(model_content=content, num_threads=1)
    interpreter.allocate_tensors()
    inputs = sorted(interpreter.get_input_details(), key=lambda details: len(details["shape"]))
    present_tensor, window_tensor = (interpreter.tensor(details["index"]) for details in inputs)
    output_tensor = interpreter.tensor(interpreter.get_output_details()[0]["index"])

    def predict(window: np.ndarray, present: np.ndarray) -> np.ndarray:
        window_tensor()[0] = window
        present_tensor()[0] = present
        interpreter.invoke()
        return output_tensor().flatten()

    return package, predict


def load_onnx(content: bytes) -> tuple[str, Predict]:
    if not find_spec("onnxruntime"):
        raise InputError('ONNX models need the onnx extra: run `pip install ".[onnx]"` in the tcmh checkout')
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])

    def predict(window: np.ndarray, present: np.ndarray) -> np.ndarray:
        return session.run(None, {"window": window[None], "present": present[None]})[0].ravel()

    return "onnxruntime", predict
