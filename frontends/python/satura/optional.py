"""Packages that only some features need."""

import importlib
from types import ModuleType


def require(module: str, purpose: str) -> ModuleType:
    """Imports an optional dependency, or raises an ImportError that says what to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(f"{purpose} needs {package}; install it with `pip install {package}`") from error
