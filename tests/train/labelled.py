"""Windows that have labels and origins, but no samples."""

import numpy as np

from train.data.window_set import Origin, WindowSet


def make_window_set(recordings, carried=None):
    """From (label, group, fold, window count) for each recording. `carried` is by group."""
    origin = np.repeat(np.arange(len(recordings)), [count for *_, count in recordings])
    labels, label = np.unique([str(label) for label, *_ in recordings], return_inverse=True)
    origins = tuple(
        Origin(str(index), str(group), fold, str(index), (carried or {}).get(group, ""))
        for index, (_, group, fold, _) in enumerate(recordings)
    )
    rows = np.arange(len(origin))
    store, present = np.zeros((len(rows), 1, 1), np.float32), np.ones((len(rows), 1), bool)
    columns = (rows, present, label[origin], origin, 5.0 * rows, 100.0 + 0 * rows)
    return WindowSet(("pressure",), tuple(labels.tolist()), origins, store, *columns)
