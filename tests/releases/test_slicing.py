from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from runtime import Recording, Samples
from runtime.windowing.windower import Windower
from tests.releases import layouts
from tests.releases.reading import SIGNAL
from train.data.releases.slicing import MAX_LAG_S, Slicer

VALUES, _ = layouts.simulate_labelled_trip([("walk", 40)])


@settings(max_examples=60)
@given(
    sensors=st.sampled_from([tuple(VALUES), layouts.THREE_SENSORS, ("linear_acceleration", "pressure")]),
    count=st.sampled_from([499, 500, 501, 1000, 3500, 3777, 4000]),
    cuts=st.sets(st.integers(1, 3999), max_size=6),
    offsets_ms=st.dictionaries(st.integers(1, 3999), st.sampled_from([-10, -3, 4, 100, 900]), max_size=2),
)
def test_slicing_gives_the_runtimes_windows_and_faults(sensors, count, cuts, offsets_ms):
    time_s = np.cumsum([10 + offsets_ms.get(index, 0) for index in range(count)]) / 1000
    expected = []
    windower = Windower(SIGNAL, expected.append, SIGNAL.window_s, MAX_LAG_S)
    windower.push_recording(Recording({sensor: Samples(time_s, VALUES[sensor][:count]) for sensor in sensors}))

    slicer, values = Slicer(SIGNAL, sensors), np.hstack([VALUES[sensor] for sensor in sensors])
    for first, stop in pairwise([0, *sorted(cut for cut in cuts if cut < count), count]):
        slicer.push(time_s[first:stop], values[first:stop])
    slicer.flush()

    assert slicer.faults == windower.faults
    for actual_window, expected_window in zip(slicer.windows, expected, strict=True):
        assert abs(actual_window.start_s - expected_window.start_s) < 1e-9
        assert_array_equal(actual_window.present, expected_window.present)
        assert_allclose(actual_window.values, expected_window.values, rtol=2e-7, atol=1e-9)
