"""Count a network's arithmetic, as its stock Keras layers compute it."""

import math

import keras
from keras import layers


def count_multiply_adds(layer: keras.Layer) -> int:
    """Return the multiply-adds of the matrix products and convolutions that `layer` computes for one window."""
    if isinstance(layer, keras.Model):
        return sum(map(count_multiply_adds, layer.layers))
    if isinstance(layer, layers.Conv1D | layers.Conv2D | layers.Dense):
        return math.prod(layer.output.shape[1:-1]) * math.prod(layer.kernel.shape)
    if isinstance(layer, layers.LSTM):
        _, step_count, width = layer.input.shape
        return step_count * (width + layer.units) * 4 * layer.units
    if isinstance(layer, layers.MultiHeadAttention):
        _, step_count, width = layer.output.shape
        # Four projections, then the scores and their product with the values.
        return step_count * layer.num_heads * layer.key_dim * (4 * width + 2 * step_count)
    return 0
