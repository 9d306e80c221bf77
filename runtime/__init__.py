"""Sensors in, modes out, without Keras or TensorFlow."""

from typing import TYPE_CHECKING, Any

from runtime.errors import InputError
from runtime.model import Model
from runtime.recognizer import Prediction, Recognizer
from runtime.sensors import Recording, Samples
from runtime.windowing.errors import ImplausibleError, TooSlowError

if TYPE_CHECKING:
    from runtime.diary.finding import Leg, find_legs

__all__ = [
    "ImplausibleError",
    "InputError",
    "Leg",
    "Model",
    "Prediction",
    "Recognizer",
    "Recording",
    "Samples",
    "TooSlowError",
    "find_legs",
]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that a program on a device does not pay for the file readers."""
    if name not in ("Leg", "find_legs"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from runtime.diary import finding

    return getattr(finding, name)
