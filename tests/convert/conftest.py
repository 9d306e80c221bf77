import pytest

from train.backend import start_keras

start_keras()


@pytest.fixture(scope="session")
def tcmh():
    from train.checkpoint import BUNDLED_DIR, load_checkpoint

    return load_checkpoint(BUNDLED_DIR / "tcmh.keras")
