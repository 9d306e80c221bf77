"""Select the devices, precision and batch size for training, and compile a model for them."""

import math
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

import keras

from runtime.errors import InputError
from train.backend import count_gpus, query_gpus
from train.networks.recipe import Recipe

PRECISIONS = ("float32", "mixed_float16", "mixed_bfloat16")
_BFLOAT16_COMPUTE_CAPABILITY = 8.0  # Ampere
_GPU_MIB_PER_WINDOW = 96
_MIN_STEP_COUNT = 400  # a larger batch must leave at least this many updates
_MAX_FEED_THREAD_COUNT = 8


@dataclass(frozen=True)
class Devices:
    names: tuple[str, ...] = ()  # that share each batch; empty for the backend's default device
    precision: str = "float32"
    uses_xla: bool = False


def find_devices(batch_size: int) -> Devices:
    """Return the devices for `batch_size`: with TensorFlow, as many GPUs as divide it evenly.

    The precision is TCMH_PRECISION, else bfloat16 if the GPUs have it, else float32. It is never float16 by default:
    attention scores on real windows come within a factor of four of its largest value, 65,504.
    """
    has_bfloat16 = count_gpus() and min(query_gpus("compute_cap"), default=0) >= _BFLOAT16_COMPUTE_CAPABILITY
    precision = os.environ.get("TCMH_PRECISION") or ("mixed_bfloat16" if has_bfloat16 else "float32")
    if precision not in PRECISIONS:
        raise InputError(f"TCMH_PRECISION must be one of {', '.join(PRECISIONS)}; got {precision!r}")
    count = max((count for count in range(2, count_gpus() + 1) if batch_size % count == 0), default=0)
    backend = keras.backend.backend()
    names = tuple(f"gpu:{index}" for index in range(count if backend == "tensorflow" else 0))
    # Keras cannot compile a step that TensorFlow distributes.
    return Devices(names, precision, backend == "jax" or (backend == "tensorflow" and count_gpus() > 0 and not names))


def scale_recipe(recipe: Recipe, window_count: float) -> Recipe:
    """Return `recipe` sized for the GPU, or unchanged without a GPU or a `gpu_batch_size`.

    The batch grows by the largest power of two that `gpu_batch_size`, the GPU's memory and the budget of
    `window_count` allow, and the learning rates by the square root of that factor.
    """
    if not recipe.gpu_batch_size or not count_gpus():
        return recipe
    memory_limit = min(query_gpus("memory.total"), default=0) / _GPU_MIB_PER_WINDOW
    limit = min(recipe.gpu_batch_size, memory_limit, window_count / _MIN_STEP_COUNT)
    factor = 2 ** int(math.log2(max(limit / recipe.batch_size, 1)))
    return replace(
        recipe,
        batch_size=factor * recipe.batch_size,
        learning_rate=math.sqrt(factor) * recipe.learning_rate,
        pretraining_learning_rate=math.sqrt(factor) * recipe.pretraining_learning_rate,
        feed_thread_count=min(os.cpu_count() or 1, _MAX_FEED_THREAD_COUNT),
    )


def compile_model(
    devices: Devices, model: keras.Model, recipe: Recipe, create_optimizer: Callable[[], keras.Optimizer]
) -> keras.Model:
    """Return the compiled `recipe.fast_view` of `model`. On one device it shares the weights; on several, a copy."""
    with _create_mirrored_scope(devices.names) if devices.names else nullcontext():
        if devices.names:
            original, model = model, keras.models.clone_model(model)
            model.set_weights(original.get_weights())
            for copy, weight in zip(model.weights, original.weights, strict=True):
                copy.regularizer = weight.regularizer
        compiled, optimizer = recipe.fast_view(model, devices.precision), create_optimizer()
        if devices.precision == "mixed_float16":
            optimizer = keras.optimizers.LossScaleOptimizer(optimizer)  # or small gradients would underflow
        supports_jit = all(layer.supports_jit for layer in model.layers)  # cuDNN's LSTM does not
        compiled.compile(optimizer, recipe.loss, jit_compile=devices.uses_xla and supports_jit)
        optimizer.build(compiled.trainable_variables)
    return compiled


def _create_mirrored_scope(names: tuple[str, ...]) -> AbstractContextManager:
    import tensorflow as tf

    return tf.distribute.MirroredStrategy(names).scope()
