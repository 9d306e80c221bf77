import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# The workers already fill the cores, so the idle threads of a library's pool would only spin.
for variable in ("OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"):
    os.environ.setdefault(variable, "1")
# A full collection traverses every object of Keras and its traced graphs, so make it rare.
gc.set_threshold(50_000, 20, 20)

JAVA_DIRECTORIES = {"android", "web"}


def pytest_collection_modifyitems(items):
    """Group `items` by file; a free worker takes the next group, and runs its tests in order.

    The tests that share Maven, build/ and the APK form one group. It is the longest, and is collected first.
    """
    for item in items:
        directory = item.path.parent.name
        group = "java" if directory in JAVA_DIRECTORIES else f"{directory}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture
def few_lite_batches(monkeypatch):
    """Make tcmh-lite train on 8 augmented batches in turn, since augmenting one costs far more than its step."""
    monkeypatch.setattr("train.networks.lite.feed._CACHED_BATCH_COUNT", 8)


@pytest.fixture
def few_simulated_windows(monkeypatch):
    """Make conversion calibrate and check parity on 8 simulated windows, one for each mode."""
    monkeypatch.setattr("convert.reference._SIMULATED_WINDOW_COUNT", 8)
    monkeypatch.setattr("convert.reference._CALIBRATION_WINDOW_COUNT", 8)


@pytest.fixture(scope="session")
def shared():
    """Return the directory of real recordings beside the checkout."""
    path = Path(__file__).parents[2] / "shared"
    if not path.is_dir():
        pytest.skip("the real recordings in ../shared are absent")
    return path
