import pytest

from train.backend import start_keras

start_keras()


@pytest.fixture(scope="session")
def trips(tmp_path_factory):
    from tests.train.tiny import write_trips

    return write_trips(tmp_path_factory.mktemp("trips"), {"still": "still", "walk": "walk", "run": "run"})
