"""Self-attention's four projections, folded into two. Training and export both use this identity.

With X of shape (steps, width), each head's scores are (X Wq Wkᵀ + bq Wkᵀ) Xᵀ / √key_size, since terms that are constant
along a row cancel in the softmax. The output is Σ softmax(scores) X (Wv Wo) + Σ bv Wo + bo, since each row sums to 1.
So keys and values are X itself for every head.
"""

from typing import Any, NamedTuple

from keras import layers, ops


class FoldedAttention(NamedTuple):
    query_kernel: Any  # (width, heads, width)
    query_bias: Any  # (heads, width)
    output_kernel: Any  # (heads, width, width)
    output_bias: Any  # (width,)


def fold_attention(layer: layers.MultiHeadAttention) -> FoldedAttention:
    query, value, output = layer.query_dense, layer.value_dense, layer.output_dense
    # One product per head, since TensorFlow's einsum takes far longer over matrices this small.
    keys = ops.transpose(ops.multiply(layer.key_dense.kernel, layer.key_dim**-0.5), (1, 2, 0))
    queries = ops.concatenate([query.kernel, ops.expand_dims(query.bias, 0)])
    values = ops.concatenate([value.kernel, ops.expand_dims(value.bias, 0)])
    to_scores = ops.transpose(ops.matmul(ops.transpose(queries, (1, 0, 2)), keys), (1, 0, 2))
    to_output = ops.matmul(ops.transpose(values, (1, 0, 2)), output.kernel)
    return FoldedAttention(
        to_scores[:-1], to_scores[-1], to_output[:, :-1], ops.add(ops.sum(to_output[:, -1], axis=0), output.bias)
    )
