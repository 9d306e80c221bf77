"""The file formats. A new one is a module here and an entry in `FORMATS`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from convert.formats import onnx, tflite
from convert.graph import Graph
from runtime.model import Loader, load_onnx, load_tflite

Serializer = Callable[[bytes], bytes]  # from the metadata line to the whole file


class Format(NamedTuple):
    write_graph: Callable[[Graph, bytes, bool], bytes]  # (optimized graph, metadata line, int8)
    convert_function: Callable[[Any, bool], Serializer]  # (TensorFlow function of one window, int8)
    load: Loader  # in the interpreter that users will run it in
    runs_fixed_point: bool = False  # whether `write_graph` takes nodes with a quantization `scale`


FORMATS = {
    ".tflite": Format(tflite.write_tflite, tflite.convert_tflite, load_tflite, runs_fixed_point=True),
    ".onnx": Format(onnx.write_onnx, onnx.convert_onnx, load_onnx),
}
