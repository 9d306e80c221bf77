import pytest

from tests.classify.diary.files import EVENING, write_recording
from tests.classify.diary.fixes import make_fixes, write_gpx


@pytest.fixture(scope="session")
def located(tmp_path_factory):
    """Return a recording from 23:58 with a GPX file: a 60 s stay, 200 m on foot, a 320 s stay, and 100 m on foot."""
    path = tmp_path_factory.mktemp("located") / "ada.csv"
    write_recording(path, ("still", 60), ("walk", 160), ("still", 320), ("walk", 80), moment=EVENING)
    write_gpx(path.with_suffix(".gpx"), make_fixes((0, 60), (1.25, 160), (0, 320), (1.25, 80), noise_m=0.5), EVENING)
    return path
