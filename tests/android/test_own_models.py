"""External Keras models with other operators than the bundled ones, in the interpreter that the app ships."""

import pytest
from keras import layers

import convert
from tests.convert.test_external_models import LABELS, SENSORS, save_model

pytestmark = pytest.mark.system


def apply_recurrent_layers(features):
    return layers.LSTM(24)(layers.GRU(24, return_sequences=True)(layers.Conv1D(24, 3, strides=4)(features)))


def apply_convolutions(features):
    for _ in range(3):
        features = layers.Conv1D(32, 3, padding="causal", activation="relu")(features)
    return features


@pytest.mark.parametrize(
    ("body", "method"), [(apply_recurrent_layers, "general converter"), (apply_convolutions, "integer convolutions")]
)
def test_external_network_passes_the_self_test(java, tmp_path, body, method):
    path = save_model(tmp_path / "own.keras", body)
    export = convert.export(path, labels=LABELS, sensors=SENSORS, rate_hz=20, integer=True, out=tmp_path)
    files = [file for file in export.files if file.path.suffix == ".tflite"]
    assert files[-1].method.endswith(method)
    for file in files:
        reply = java("self_test", model=file.path)
        assert reply.get("passed"), reply
