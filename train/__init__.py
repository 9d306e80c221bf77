"""Train, fine-tune and score models. Keras is imported only when one of these functions needs it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from train.api import fine_tune, fit
    from train.cross_validation import CrossValidation, crossval
    from train.data.load import DataChoice
    from train.evaluation import ModelScores, evaluate
    from train.fitting.types import NoBetterError, OldMode, Trained

__all__ = [
    "CrossValidation",
    "DataChoice",
    "ModelScores",
    "NoBetterError",
    "OldMode",
    "Trained",
    "crossval",
    "evaluate",
    "fine_tune",
    "fit",
]
_MODULES = ("data.load", "fitting.types", "api", "evaluation", "cross_validation")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'train' has no attribute {name!r}")
    modules = (import_module(f"train.{module}") for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return __all__
