"""An optimized TCMH for training and scoring: the same weights, function and gradients, with less arithmetic."""

from functools import partial
from typing import Any

import keras
from keras import layers, ops

from train.backend import count_gpus
from train.networks.folding import fold_attention
from train.networks.tcmh.network import BRANCH_PREFIX
from train.networks.tcmh.products import compute_attention, convolve_causally


def build_fast_view(model: keras.Model, branch_precision: str = "float32") -> keras.Model:
    """Return a model that shares the weights of `model`, so that fitting it fits `model`.

    Only branches may compute in 16 bits: they hold nearly all the arithmetic, and see no values in physical units.
    """
    return _clone_optimized(model, "float32", branch_precision)


def skip_absent_rows(branch: layers.Layer) -> layers.Layer:
    """Return a layer that runs `branch` only on rows whose `present` is 1, or `branch` if shapes must be static."""
    can_skip = keras.backend.backend() == "tensorflow" and not count_gpus()  # XLA, on JAX and GPUs, needs fixed shapes
    return _SkippingBranch(branch) if can_skip else branch


def _clone_optimized(model: keras.Model, precision: str, branch_precision: str) -> keras.Model:
    replace_layer = partial(_replace_layer, precision, branch_precision, model.name.startswith(BRANCH_PREFIX))
    return keras.models.clone_model(model, clone_function=replace_layer, call_function=_call_layer)


def _call_layer(layer: keras.Operation, *inputs: Any, **options: Any) -> Any:
    """Call `layer`. Within a branch, time is the first axis from the first convolution to the pooling."""
    if getattr(layer, "plain", layer).name.startswith(BRANCH_PREFIX):
        # An absent barometer reads 0 hPa, a z-score of about -140, whose attention scores overflow float16. The
        # branch's output mask cannot remove the NaN that follows, so mask its input too.
        channel, present = inputs[0]
        return layer([ops.multiply(channel, ops.expand_dims(present, 1)), present])
    if isinstance(layer, _CausalConvolution | layers.MaxPooling1D):
        is_batch_first = inputs[0].shape[0] is None
        if is_batch_first == isinstance(layer, _CausalConvolution):
            return layer(ops.transpose(inputs[0], (1, 0, 2)))
    return layer(*inputs, **options)


def _replace_layer(
    precision: str, branch_precision: str, is_in_branch: bool, layer: keras.Operation
) -> keras.Operation:
    if isinstance(layer, keras.Model) and layer.name.startswith(BRANCH_PREFIX):
        return skip_absent_rows(_clone_optimized(layer, branch_precision, branch_precision))
    if isinstance(layer, layers.MultiHeadAttention) and layer.key_dim >= layer.query_dense.kernel.shape[0]:
        return _FoldedSelfAttention(layer, precision)
    if is_in_branch and isinstance(layer, layers.Conv1D):  # causal, or one step wide
        return _CausalConvolution(layer, precision)
    if precision != "float32" and isinstance(layer, layers.Layer) and not layer.weights:
        return type(layer).from_config(layer.get_config() | {"dtype": precision})
    return layer


class _ReplacementLayer(layers.Layer):
    def __init__(self, plain: layers.Layer, precision: str = "float32") -> None:
        super().__init__(dtype=precision)
        self.plain = plain
        self.built = True

    def compute_output_spec(self, *inputs: Any) -> Any:
        return self.plain.compute_output_spec(*inputs)


class _FoldedSelfAttention(_ReplacementLayer):
    def call(self, features: Any, _same_features: Any) -> Any:
        folded = fold_attention(self.plain)
        _, step_count, width = features.shape
        queries = ops.matmul(features, ops.reshape(folded.query_kernel, (width, -1))) + ops.ravel(folded.query_bias)
        # All heads are rows of one product: (steps × heads, width) by (width, steps).
        queries = ops.reshape(queries, (-1, step_count * self.plain.num_heads, width))
        mixed = ops.reshape(compute_attention(queries, features), (-1, step_count, self.plain.num_heads * width))
        return ops.matmul(mixed, ops.reshape(folded.output_kernel, (-1, width))) + folded.output_bias


class _CausalConvolution(_ReplacementLayer):
    """Takes and returns (steps, batch, width)."""

    def compute_output_spec(self, features: Any) -> Any:
        return keras.KerasTensor((*features.shape[:2], self.plain.filters), self.compute_dtype)

    def call(self, features: Any) -> Any:
        plain = self.plain
        return plain.activation(convolve_causally(features, plain.kernel, plain.bias, plain.dilation_rate[0]))


class _SkippingBranch(_ReplacementLayer):
    """Runs a branch only on the windows that have its sensor."""

    def call(self, inputs: list[Any]) -> Any:
        import tensorflow as tf

        channel, present = inputs
        window_count = tf.shape(present)[0]
        # An even count of at least 2, padded with absent rows, which the mask zeroes: oneDNN is a hundred times
        # slower on a batch of 1, and recompiles for every size.
        present_count = tf.math.count_nonzero(present, dtype=tf.int32)
        row_count = tf.minimum(tf.maximum(2, present_count + present_count % 2), window_count)
        rows = tf.math.top_k(present[:, 0], row_count).indices[:, None]
        features = self.plain([tf.gather_nd(channel, rows), tf.gather_nd(present, rows)])
        return tf.scatter_nd(rows, features, [window_count, *features.shape[1:]])
