"""A weight-tied proxy model that pretrains TCMH several times faster.

In it, a sensor's axes share one temporal convolutional network, and attention is uniform, which is a mean over time.
Its weights are copied into TCMH, which then computes the same function, and training continues from there.
"""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from train.networks.inputs import LEVELS_NAME
from train.networks.tcmh.fast_view import skip_absent_rows
from train.networks.tcmh.network import BRANCH_PREFIX
from train.networks.tcmh.products import convolve_causally


class TiedTcmh:
    """`model` starts from the weights of a TCMH's first axes, and shares its last layer."""

    def __init__(self, tcmh: keras.Model) -> None:
        by_name = {layer.name: layer for layer in tcmh.layers if layer.name.startswith(BRANCH_PREFIX)}
        (self._merge,) = (layer for layer in tcmh.layers if isinstance(layer, layers.Conv1D))
        kernel, bias = self._merge.get_weights()
        kernels = np.split(kernel.sum(axis=0), len(by_name))  # its input is the same at every step
        inputs = [keras.Input(tensor.shape[1:]) for tensor in tcmh.inputs]
        normalized = tcmh.get_layer(LEVELS_NAME)(inputs)
        self._sensors: list[_TiedSensor] = []
        parts, first = [], 0
        for signal, flag in zip(normalized[::2], normalized[1::2], strict=True):
            axes = range(first, first + signal.shape[-1])
            sensor = _TiedSensor([by_name[f"{BRANCH_PREFIX}{axis}"] for axis in axes], [kernels[axis] for axis in axes])
            self._sensors.append(sensor)
            parts.append(skip_absent_rows(sensor)([signal, flag]))
            first = axes.stop
        self._offset = _Offset(bias)
        hidden = ops.relu(self._offset(sum(parts[1:], parts[0])))
        self.model = keras.Model(inputs, tcmh.layers[-1](hidden))

    def copy_weights_back(self) -> None:
        """Set the TCMH's weights so that it computes the function of `model`."""
        kernel = np.zeros(self._merge.kernel.shape, np.float32)
        kernel[(len(kernel) - 1) // 2] = np.concatenate(
            [part for sensor in self._sensors for part in sensor.copy_weights_back()]
        )
        self._merge.set_weights([kernel, self._offset.bias.numpy()])


class _Offset(layers.Layer):
    def __init__(self, bias: np.ndarray) -> None:
        super().__init__()
        self.bias = _add_weight(self, bias)

    def call(self, features: Any) -> Any:
        return ops.add(features, self.bias)


class _TiedSensor(layers.Layer):
    """Maps a sensor's signal and flag to its branches' contribution to the merging convolution."""

    def __init__(self, branches: list[keras.Model], merge_kernels: list[np.ndarray]) -> None:
        super().__init__()
        self._branch_layers = lambda: map(_get_branch_layers, branches)  # in a closure, or Keras would track them
        convolutions, attention = _get_branch_layers(branches[0])
        self._shapes = [(layer.kernel.shape, layer.dilation_rate[0]) for layer in convolutions]
        # Kernels are matrices here, since Muon takes no others.
        self.kernels = [_add_weight(self, layer.kernel.numpy().reshape(-1, layer.filters)) for layer in convolutions]
        self.biases = [_add_weight(self, layer.bias.numpy()) for layer in convolutions]
        self.offset = _add_weight(self, attention.output_dense.bias.numpy())
        # x and y are horizontal and so alike; the last axis is vertical.
        self.merge_kernels = [_add_weight(self, kernel) for kernel in merge_kernels[-2:]]
        self.built = True

    def compute_output_spec(self, inputs: list[Any]) -> Any:
        return keras.KerasTensor((None, self.merge_kernels[0].shape[1]))

    def call(self, inputs: list[Any]) -> Any:
        signal, flag = inputs
        _, step_count, axis_count = signal.shape

        def convolve(index: int, features: Any) -> Any:
            shape, dilation = self._shapes[index]
            kernel, bias = map(ops.convert_to_tensor, (self.kernels[index], self.biases[index]))
            return convolve_causally(features, ops.reshape(kernel, shape), bias, dilation)

        features = ops.reshape(ops.transpose(signal, (1, 0, 2)), (step_count, -1, 1))
        total = ops.relu(convolve(1, ops.relu(convolve(0, features))))
        features = ops.relu(ops.add(ops.multiply(features, self.kernels[-1]), self.biases[-1]) + total)
        for index in range(2, len(self._shapes) - 1, 2):
            branch = ops.relu(convolve(index + 1, ops.relu(convolve(index, features))))
            features, total = features + branch, total + branch
        width = total.shape[-1]
        pairs = ops.reshape(total[: step_count // 2 * 2], (step_count // 2, 2, -1, width))
        means = ops.reshape(
            ops.add(ops.mean(ops.maximum(pairs[:, 0], pairs[:, 1]), axis=0), self.offset), (-1, axis_count, width)
        )
        return flag * sum(
            ops.matmul(means[:, axis], self._get_merge_kernel(axis, axis_count)) for axis in range(axis_count)
        )

    def copy_weights_back(self) -> list[np.ndarray]:
        """Set the branches' weights, and return each one's part of the merging kernel."""
        branch_layers = list(self._branch_layers())
        for convolutions, attention in branch_layers:
            for layer, kernel, bias in zip(convolutions, self.kernels, self.biases, strict=True):
                layer.set_weights([kernel.numpy().reshape(layer.kernel.shape), bias.numpy()])
            # With no queries, attention is uniform; with this output kernel, it outputs the mean.
            values, output = attention.value_dense.kernel.numpy(), attention.output_dense
            inverse = np.linalg.pinv(values.reshape(len(values), -1).astype(np.float64))
            output.set_weights([inverse.reshape(output.kernel.shape), self.offset.numpy()])
            for variable in (*attention.query_dense.weights, attention.value_dense.bias):
                variable.assign(ops.zeros(variable.shape))
        return [self._get_merge_kernel(axis, len(branch_layers)).numpy() for axis in range(len(branch_layers))]

    def _get_merge_kernel(self, axis: int, axis_count: int) -> keras.Variable:
        return self.merge_kernels[-1 if axis == axis_count - 1 else 0]


def _get_branch_layers(branch: keras.Model) -> tuple[list[layers.Conv1D], layers.MultiHeadAttention]:
    """Return the causal convolutions of `branch` in order, then the first block's shortcut; and its attention."""
    convolutions = [layer for layer in branch.layers if isinstance(layer, layers.Conv1D)]
    (attention,) = (layer for layer in branch.layers if isinstance(layer, layers.MultiHeadAttention))
    return sorted(convolutions, key=lambda layer: layer.padding != "causal"), attention


def _add_weight(layer: layers.Layer, value: np.ndarray) -> keras.Variable:
    return layer.add_weight(shape=value.shape, initializer=lambda shape, dtype: ops.convert_to_tensor(value, dtype))
