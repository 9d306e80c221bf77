"""Convert Keras models to verified .tflite and .onnx files."""

from typing import TYPE_CHECKING, Any

from convert.results import Export, ExportedFile
from convert.shadowing import find_shadowing_module

if TYPE_CHECKING:
    from convert.exporting import export

__all__ = ["Export", "ExportedFile", "export"]


def __getattr__(name: str) -> Any:
    """Return `export`, imported on first use. Raise ImportError if that import would execute a user's module."""
    if name != "export":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if path := find_shadowing_module():
        raise ImportError(f"{path} has the name of a package that convert.export() needs: rename it", path=path)
    from convert.exporting import export

    return export
