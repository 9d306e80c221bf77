"""TCMH's two costly operations as matrix products, with gradients that pass over memory less often than autodiff's."""

from typing import Any

from keras import ops


def convolve_causally(features: Any, kernel: Any, bias: Any, dilation: int) -> Any:
    """Convolve (steps, batch, in) `features` with a (taps, in, out) `kernel`. With time first, a delay is a view."""
    step_count, (tap_count, width, filter_count) = features.shape[0], kernel.shape
    max_delay = (tap_count - 1) * dilation

    def stack_taps(signal: Any, padding: list[int], starts: range) -> Any:
        padded = ops.pad(signal, [padding, [0, 0], [0, 0]])
        return ops.concatenate([_flatten_to_rows(padded[start : start + step_count]) for start in starts], axis=1)

    @ops.custom_gradient
    def convolve(features: Any, taps: Any, bias: Any) -> tuple[Any, Any]:
        def compute_gradients(upstream: Any) -> tuple[Any, Any, Any]:
            later = stack_taps(upstream, [0, max_delay], range(max_delay, -1, -dilation))
            features_gradient = ops.matmul(later, ops.transpose(ops.concatenate(ops.split(taps, tap_count), axis=1)))
            taps_gradient = ops.matmul(ops.transpose(_flatten_to_rows(features)), later)
            return (
                ops.reshape(features_gradient, (step_count, -1, width)),
                ops.concatenate(ops.split(taps_gradient, tap_count, axis=1)),
                ops.sum(_flatten_to_rows(upstream), axis=0),
            )

        earlier = stack_taps(features, [max_delay, 0], range(0, max_delay + 1, dilation))
        return ops.reshape(ops.add(ops.matmul(earlier, taps), bias), (step_count, -1, filter_count)), compute_gradients

    return convolve(
        features, _flatten_to_rows(kernel), ops.ravel(bias)
    )  # tensors, since a custom gradient takes no variables


@ops.custom_gradient
def compute_attention(queries: Any, features: Any) -> tuple[Any, Any]:
    """Return softmax(queries featuresᵀ) features. Shapes are (batch, rows, width) and (batch, steps, width)."""
    weights = ops.softmax(ops.matmul(queries, _transpose_matrices(features)))
    mixed = ops.matmul(weights, features)

    def compute_gradients(upstream: Any) -> tuple[Any, Any]:
        # The softmax's gradient subtracts from each row its weighted mean, which is upstream · mixed. One more column
        # lets the product do that.
        means = ops.sum(upstream * mixed, axis=-1, keepdims=True)
        extended = ops.pad(features, [[0, 0], [0, 0], [0, 1]], constant_values=-1)
        scores_gradient = weights * ops.matmul(
            ops.concatenate([upstream, means], axis=-1), _transpose_matrices(extended)
        )
        features_gradient = ops.matmul(_transpose_matrices(weights), upstream) + ops.matmul(
            _transpose_matrices(scores_gradient), queries
        )
        return ops.matmul(scores_gradient, features), features_gradient

    return mixed, compute_gradients


def _flatten_to_rows(signal: Any) -> Any:
    return ops.reshape(signal, (-1, signal.shape[-1]))


def _transpose_matrices(matrices: Any) -> Any:
    return ops.transpose(matrices, (0, 2, 1))
