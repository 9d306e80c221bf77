import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

# An operator version that tflite-runtime 2.14 registers, for those that need more than version 1.
OLD_RUNTIME_VERSIONS = {
    "CONV_2D": 7,
    "DEPTHWISE_CONV_2D": 2,
    "FULLY_CONNECTED": 10,
    "DEQUANTIZE": 5,
    "ADD": 5,
    "PAD": 4,
    "MAX_POOL_2D": 3,
}
NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


def assert_old_runtime_has_every_operator(content):
    for operator in schema.ModelT.InitFromPackedBuf(content).operatorCodes:
        name = NAMES[operator.builtinCode]
        assert name != "CUSTOM" and operator.version <= OLD_RUNTIME_VERSIONS.get(name, 1), (name, operator.version)


def list_operators(content):
    """Return each operator's name in the .tflite file `content`, and whether its result is int8."""
    model = schema.ModelT.InitFromPackedBuf(content)
    (graph,) = model.subgraphs
    return [
        (
            NAMES[model.operatorCodes[operator.opcodeIndex].builtinCode],
            graph.tensors[operator.outputs[0]].type == schema.TensorType.INT8,
        )
        for operator in graph.operators
    ]


def predict_with_micro(path, batch, arena_bytes=256 * 1024):
    """Return TFLite Micro's output for each window of `batch`. Skip the test on a platform without its wheel."""
    interpreter = pytest.importorskip("tflite_micro").runtime.Interpreter.from_file(str(path), arena_size=arena_bytes)
    outputs = []
    for inputs in zip(*batch, strict=True):
        for index, array in enumerate(inputs):
            interpreter.set_input(array[None], index)
        interpreter.invoke()
        outputs.append(interpreter.get_output(0)[0])
    return np.array(outputs)
