import numpy as np

from runtime import Recording, Samples
from runtime.spec import SignalSpec
from runtime.windowing.windower import Windower
from train.data.load import DataChoice, load_windows

SIGNAL = SignalSpec()


def load_path(path, signal=SIGNAL, **choices):
    return load_windows(DataChoice(path, **choices), signal)


def get_labels(windows):
    return [windows.labels[index] for index in windows.label]


def get_values(windows):
    return windows.batch(slice(None), SIGNAL.sensors).window


def compute_runtime_windows(values, time_s=None):
    """Return the windows that inference builds from `values`. `time_s` is one array, or one for each sensor."""
    if time_s is None:
        time_s = np.arange(len(values["gyroscope"])) / 100
    times_s = time_s if isinstance(time_s, dict) else dict.fromkeys(values, time_s)
    windows = []
    recording = Recording({sensor: Samples(times_s[sensor], values[sensor]) for sensor in values})
    Windower(SIGNAL, windows.append, SIGNAL.window_s).push_recording(recording)
    return np.array([window.values for window in windows])


def edit_line(path, number, change):
    lines = path.read_text().split("\n")
    lines[number - 1] = change(lines[number - 1])
    path.write_text("\n".join(lines))
