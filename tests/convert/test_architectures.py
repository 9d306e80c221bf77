"""Common architectures for sensor data, through both formats, in float and int8."""

import keras
import numpy as np
import pytest
from keras import layers

import convert
from convert.parity import simulate_batch
from convert.targets import MICRO
from runtime import Model
from tests.convert.operators import assert_old_runtime_has_every_operator, predict_with_micro

SHAPE = (20, 3)


def make_normalization():
    layer = layers.Normalization()
    layer.adapt(np.random.default_rng(0).normal([1, -2, 5], [3, 4, 6], (8, *SHAPE)))
    return layer


def make_convolution():
    return layers.Conv1D(8, 3, activation="relu")


def make_block(function, width=3):
    """Return `function` as a nested functional model."""
    features = keras.Input((SHAPE[0], width))
    return keras.Model(features, function(features))


def apply_residual_block(x):
    return layers.ReLU()(layers.Add()([x, layers.Conv1D(3, 3, padding="causal", dilation_rate=2)(x)]))


def apply_squeeze_and_excitation(x):
    return layers.Multiply()([x, layers.Dense(3, "sigmoid")(layers.GlobalAveragePooling1D(keepdims=True)(x))])


def apply_transformer_encoder(x):
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 4)(x, x))
    return x + layers.Dense(3)(layers.Dense(8, "gelu")(x))


def apply_shared_layer_and_causal_attention(x):
    shared = layers.Dense(3)
    return layers.MultiHeadAttention(2, 4)(layers.ReLU(max_value=0.5)(shared(shared(x))), x, use_causal_mask=True)


def apply_additive_attention(x):
    return layers.AdditiveAttention()([x, layers.Attention()([x, x])])


TUNED = {
    "normalization": lambda: [make_normalization(), make_convolution(), layers.GlobalMaxPooling1D()],
    "perceptron": lambda: [layers.Flatten(), layers.Dense(32, "relu"), layers.Dropout(0.5)],
    "pooled convolutions": lambda: [
        make_convolution(),
        layers.MaxPooling1D(),
        layers.Permute((2, 1)),
        layers.Flatten(),
    ],
    "residual": lambda: [make_block(apply_residual_block)],
    "squeeze and excitation": lambda: [make_block(apply_squeeze_and_excitation)],
    "nested sequential": lambda: [keras.Sequential([make_normalization(), keras.Sequential([make_convolution()])])],
    "self-attention": lambda: [make_block(lambda x: layers.MultiHeadAttention(2, 4)(x, x))],
}
STOCK = {
    "normalization and LSTM": lambda: [make_normalization(), layers.LSTM(16)],
    "convolution and GRU": lambda: [make_convolution(), layers.GRU(20, return_sequences=True)],
    "bidirectional": lambda: [layers.Bidirectional(layers.LSTM(4))],
    "simple RNN": lambda: [layers.SimpleRNN(4)],
    "batch normalization": lambda: [make_convolution(), layers.BatchNormalization(moving_mean_initializer="ones")],
    "group normalization": lambda: [make_convolution(), layers.GroupNormalization(2), layers.PReLU()],
    "separable": lambda: [layers.SeparableConv1D(8, 3, activation="swish"), layers.DepthwiseConv1D(3, dilation_rate=2)],
    "two-dimensional": lambda: [
        layers.Reshape((*SHAPE, 1)),
        layers.Conv2D(4, 2),
        layers.MaxPooling2D(),
        layers.Flatten(),
    ],
    "encoder and decoder": lambda: [layers.ZeroPadding1D(), layers.Conv1DTranspose(4, 3, 2), layers.UpSampling1D()],
    "time-distributed": lambda: [
        layers.Reshape((2, 10, 3)),
        layers.TimeDistributed(make_convolution()),
        layers.Flatten(),
    ],
    "transformer": lambda: [make_block(apply_transformer_encoder)],
    "shared layer and causal attention": lambda: [make_block(apply_shared_layer_and_causal_attention)],
    "additive attention": lambda: [make_block(apply_additive_attention)],
}


@pytest.mark.parametrize("name", TUNED | STOCK)
def test_an_architecture_converts_to_four_files_that_match_keras(name, tmp_path, few_simulated_windows):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input(SHAPE), layers.Rescaling(0.1), *(TUNED | STOCK)[name]()])
    if len(model.output_shape) == 3:
        model.add(layers.GlobalAveragePooling1D())
    model.add(layers.Dense(3, "softmax"))
    model.save(tmp_path / "model.keras")
    options = {"labels": ("still", "walk", "car"), "sensors": ("accelerometer",), "rate_hz": 20}
    result = convert.export(tmp_path / "model.keras", out=tmp_path, int8=True, **options)

    assert [file.failure for file in result.files] == [None] * 4
    assert {file.method.startswith("tuned graph") for file in result.files} == {name in TUNED}
    batch = simulate_batch(Model(result.files[0].path).spec.signal, 3, seed=9)
    expected = model(batch.window)
    for file, tolerance in zip(result.files, (1e-5, 1e-5, 0.03, 0.03), strict=True):
        np.testing.assert_allclose(list(map(Model(file.path).predict, *batch)), expected, atol=tolerance)
    assert_old_runtime_has_every_operator(result.files[2].path.read_bytes())
    assert result.targets[MICRO] or name in STOCK
    if result.targets[MICRO]:
        np.testing.assert_allclose(predict_with_micro(result.targets[MICRO], batch), expected, atol=1e-5)
