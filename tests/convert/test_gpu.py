"""No GPU is needed: these check what is asked of TensorFlow, and what the user is told."""

import pytest
import tensorflow as tf

from convert.reference import load_reference
from train.backend import count_gpus, warn_unusable_gpu
from train.checkpoint import BUNDLED_DIR, load_checkpoint


def test_the_reference_is_computed_without_tensor_float_32(monkeypatch):
    checkpoint, settings = load_checkpoint(BUNDLED_DIR / "tcmh-lite.keras"), set()
    is_enabled, predict = tf.config.experimental.tensor_float_32_execution_enabled, checkpoint.model.predict_on_batch
    monkeypatch.setattr(
        checkpoint.model, "predict_on_batch", lambda batch: settings.add(is_enabled()) or predict(batch)
    )
    load_reference(checkpoint, None, int8=False)
    assert settings == {False} and is_enabled()


@pytest.mark.skipif(count_gpus() > 0, reason="this machine's GPU works")
@pytest.mark.parametrize(
    ("listing", "visible", "expects_warning"),
    [("GPU 0: Any", None, True), ("GPU 0: Any", "", False), ("failed", None, False)],
)
def test_a_gpu_that_keras_cannot_use_is_reported(tmp_path, monkeypatch, capsys, listing, visible, expects_warning):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listing}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    warn_unusable_gpu()
    assert ('".[gpu]"' in capsys.readouterr().err) == expects_warning
