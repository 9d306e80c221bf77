import pytest

from train.data.releases import text


@pytest.fixture(autouse=True)
def isolated_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TCMH_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """Shrink the block size, so that seconds of data span several blocks."""
    monkeypatch.setattr(text, "BLOCK_BYTES", 30_000)
