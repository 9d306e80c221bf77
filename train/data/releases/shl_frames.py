"""The SHL challenges of 2018, 2019, 2020 and 2024: a file for each axis, and a frame of samples on each line."""

from collections import Counter

import numpy as np

from runtime.errors import InputError
from runtime.sensors import get_channel_slices
from runtime.spec import SignalSpec
from train.data.releases.find import list_frame_keys
from train.data.releases.label_codes import Sink, compute_label_codes, get_start_times, interpolate_invalid
from train.data.releases.parts import Part
from train.data.releases.shl import select_sensors, validate_labels
from train.data.releases.slicing import Slicer
from train.data.releases.text import Table, zip_tables

_RATE_HZ = 100
_SHUFFLED_WIDTH = 6000  # samples a line, in 2018


def parse_frames(part: Part, signal: SignalSpec, sink: Sink) -> Counter[str]:
    """Pass the windows of `part` to `sink`, and return fault counts."""
    channels = get_channel_slices(select_sensors(part, signal))
    labels = Table(part.files["label"])
    frame_s = labels.width / _RATE_HZ
    if frame_s % signal.window_s:
        raise InputError(f"{labels.path}, line 1: {labels.width:,} samples are no whole {signal.window_s:g} s windows")
    ranks = _read_ranks(part, labels.width)
    tables = [Table(part.files[key], labels.width) for sensor in channels for key in list_frame_keys(sensor)]
    slicer = Slicer(signal, tuple(channels))
    windows = slicer.windows
    for *axes, label in zip_tables([*tables, labels]):
        if ranks is not None and labels.row_count > len(ranks):
            break
        frames = np.array(axes)  # (channels, frames, samples)
        values = frames.reshape(len(frames), -1).T
        is_invalid = interpolate_invalid(values)
        # No window spans two frames, so frames in any order can be windowed as one recording.
        time_s = np.arange(len(values)) / _RATE_HZ
        slicer.push(time_s, values)
        slicer.flush()
        start_s = get_start_times(windows)
        label_codes = compute_label_codes(
            start_s, signal.window_s, time_s, validate_labels(labels, label).ravel(), is_invalid
        )
        frame = (start_s // frame_s).astype(int)
        line = labels.row_count - len(label) + frame
        sink(windows, label_codes, (line if ranks is None else ranks[line]) * frame_s + start_s % frame_s)
        windows.clear()
    if ranks is not None and len(ranks) != labels.row_count:
        raise InputError(f"{part.files['order']} has {len(ranks):,} numbers, and needs one for each line of Label.txt")
    return slicer.faults


def _read_ranks(part: Part, width: int) -> np.ndarray | None:
    """Return each line's zero-based index in time order, or None if `part` has no order file."""
    if "order" not in part.files:
        if width == _SHUFFLED_WIDTH:
            raise InputError(
                f"{part.files['label'].parent} holds the shuffled frames of SHL 2018: put their order file "
                "(train_order.txt or test_order.txt) there too"
            )
        return None
    table = Table(part.files["order"])
    order = table.take(2**62)
    is_first = np.zeros(order.size, bool)
    is_first[np.unique(order, return_index=True)[1]] = True
    is_valid = np.isin(order, np.arange(1, order.size + 1)) & is_first.reshape(order.shape)
    table.check(is_valid, f"the order must have each number from 1 to {order.size:,} once")
    return order.ravel() - 1
