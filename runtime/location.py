"""Location fixes. They are optional, serve the diary, and never reach a model."""

from typing import NamedTuple

import numpy as np


class Fixes(NamedTuple):
    """Columns of equal length, in time order. NaN marks a value that the source does not give."""

    time_s: np.ndarray  # on the clock of the recording's samples
    latitude_deg: np.ndarray
    longitude_deg: np.ndarray
    accuracy_m: np.ndarray  # horizontal
    speed_m_s: np.ndarray
