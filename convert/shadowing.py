"""Detect a user's module that has the name of one of tcmh's top-level packages. Imports none of them."""

from importlib.util import find_spec
from pathlib import Path


def find_shadowing_module() -> str | None:
    """Return the path of a foreign module that `import train` or `import runtime` would load, without running it."""
    root = Path(__file__).parents[1]
    for name in ("train", "runtime"):
        spec = find_spec(name)
        if spec and spec.origin and Path(spec.origin).resolve() != (root / name / "__init__.py").resolve():
            return spec.origin
    return None
