"""Measure each branch's attention inputs, from which conversion approximates its attention."""

import keras
import numpy as np
from keras import layers

from train.data.window_set import Batch
from train.networks.attention_moments import compute_moment_arrays
from train.networks.tcmh.network import BRANCH_PREFIX


def measure_moments(model: keras.Model, examples: Batch) -> dict[str, np.ndarray]:
    """Return the checkpoint arrays for each branch of `model`, measured on `examples`."""
    arrays: dict[str, np.ndarray] = {}
    for branch in model.layers:
        if not branch.name.startswith(BRANCH_PREFIX):
            continue
        attention = next((layer for layer in branch.layers if isinstance(layer, layers.MultiHeadAttention)), None)
        channel, present = map(keras.ops.convert_to_numpy, _build_branch_input_model(model, branch)(list(examples)))
        if attention is not None and present.any():
            features = keras.Model(branch.inputs[0], attention.input[0])(channel[present[:, 0] > 0])
            arrays |= compute_moment_arrays(branch.name, keras.ops.convert_to_numpy(features))
    return arrays


def _build_branch_input_model(model: keras.Model, branch: keras.Model) -> keras.Model:
    """Return the part of `model` that computes the inputs of `branch`."""
    (entry,) = (entry for entry in model.get_config()["layers"] if entry["name"] == branch.name)
    input_names = [tensor["config"]["keras_history"][0] for tensor in entry["inbound_nodes"][0]["args"][0]]
    operations = {operation.name: operation for operation in model.operations}
    return keras.Model(model.inputs, [operations[name].output for name in input_names])
