"""Self-attention in the optimized graph: always folded, and optionally pooled or of lower rank."""

from typing import Any, NamedTuple

import keras
import numpy as np

from convert import graph
from convert.graph import Node, UnsupportedOperationError
from train.networks.attention_moments import Moments
from train.networks.folding import fold_attention


class Approximation(NamedTuple):
    query_stride: int = 1  # queries are the means of this many steps, and each output is repeated as often
    key_stride: int = 1  # the same for keys and values, which suits only nearly uniform attention weights
    key_rank: int | None = None  # the dimensions kept of the keys: features of one channel vary in few
    value_rank: int | None = None

    def __str__(self) -> str:
        pooled = "attention" if self.key_stride > 1 else "attention with queries"
        stride = f"{pooled} over every {self.query_stride} steps" if self.query_stride > 1 else "attention"
        return stride + (f" of rank {self.key_rank} and {self.value_rank}" if self.key_rank else "")


EXACT = Approximation()
FASTEST_FIRST = (Approximation(5, 5), Approximation(5, 1, 8, 16), Approximation(5), Approximation(1, 1, 8, 16))
_MIN_POOLED_STEP_COUNT = 100  # attention over fewer steps is cheap without pooling


def lower_self_attention(
    layer: Any, features: Node, *others: Node, approximation: Approximation, moments: Moments | None
) -> Node:
    """Return the output of the MultiHeadAttention `layer` for `features`. Lower ranks need the input's `moments`."""
    if any(other is not features for other in others) or len(features.shape) != 3:
        raise UnsupportedOperationError("attention other than of one sequence to itself")
    query_kernel, query_bias, output_kernel, output_bias = map(keras.ops.convert_to_numpy, fold_attention(layer))
    _, step_count, width = features.shape
    pooled = {
        stride: graph.pool("average_pool", features, stride, stride)
        for stride in (approximation.query_stride, approximation.key_stride)
        if stride > 1 and step_count >= _MIN_POOLED_STEP_COUNT and step_count % stride == 0
    }
    queries = pooled.get(approximation.query_stride, features)
    keys = values = pooled.get(approximation.key_stride, features)
    remainder = None
    if moments and approximation.key_rank and approximation.value_rank:
        # A softmax ignores the keys' mean, so only what varies within a window needs keeping.
        affine = np.concatenate([query_kernel, query_bias[None]])
        query_moment = np.einsum("ihj,ik,khl->jl", affine, moments.overall, affine, optimize=True)
        shrink, expand = _fit_projection(moments.within_window, query_moment, approximation.key_rank)
        keys = graph.dense(keys, shrink, is_sensitive=True)
        query_kernel, query_bias = query_kernel @ expand.T, query_bias @ expand.T

        # The values' mean passes through any softmax, so what the projection loses of it is added back exactly.
        output_moment = np.einsum("hij,hkj->ik", output_kernel, output_kernel)
        shrink, expand = _fit_projection(moments.within_window, output_moment, approximation.value_rank)
        values = graph.dense(values, shrink, is_sensitive=True)
        residual_kernel = (np.eye(width) - shrink @ expand) @ output_kernel.sum(axis=0)
        remainder = graph.dense(graph.reduce("mean", features, 1, keepdims=True), residual_kernel, is_sensitive=True)
        output_kernel = expand @ output_kernel

    is_low_rank, query_count = remainder is not None, queries.shape[1]
    queries = graph.dense(queries, query_kernel.reshape(width, -1), query_bias.ravel(), is_sensitive=is_low_rank)
    # All heads are rows of one product, so nothing is transposed.
    scores = graph.matmul(graph.reshape(queries, (1, -1, keys.shape[-1])), keys, transpose_right=True)
    mixed = graph.reshape(graph.matmul(graph.elementwise("softmax", scores), values), (1, query_count, -1))
    output = graph.dense(mixed, output_kernel.reshape(-1, width), output_bias, is_sensitive=is_low_rank)
    if remainder is not None:
        output = graph.elementwise("add", output, remainder)
    if query_count == step_count:
        return output
    return graph.reshape(graph.concatenate([output] * approximation.query_stride, -1), features.shape)


def _fit_projection(covariance: np.ndarray, importance: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the (width, rank) and (rank, width) factors with the least `importance`-weighted error on `covariance`."""
    variances, directions = np.linalg.eigh(covariance)
    # The floor keeps directions that the examples never took from being amplified.
    deviations = np.sqrt(np.maximum(variances, 0) + 1e-4 * variances.max() + 1e-12)
    deviations /= deviations.max()
    covariance_root = directions * deviations
    kept = np.linalg.eigh(covariance_root.T @ importance @ covariance_root)[1][:, -rank:]
    return (directions / deviations) @ kept, (covariance_root @ kept).T
