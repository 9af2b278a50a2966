"""A function named as `path/to/file.py:name`."""

import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from feint.errors import FeintError
from feint.storage import checksum

MODULE_PREFIX = "feint_user_"


def names_a_function(spec: str) -> bool:
    return spec.endswith(".py") or spec.rpartition(":")[0].endswith(".py")


def import_function(spec: str) -> tuple[Callable[..., Any], str]:
    """Run the file as Python would run a script beside its imports. Returns the function and a checksum."""
    file, _, name = spec.rpartition(":")
    if spec.endswith(".py") or not name:
        raise FeintError(f"{spec}: name the function too, as in model.py:predict")
    path = Path(file).resolve()
    if not path.is_file():
        raise FeintError(f"{file}: no such file")
    found = importlib.util.spec_from_file_location(f"{MODULE_PREFIX}{path.stem}", path)
    assert found and found.loader
    module = sys.modules[found.name] = importlib.util.module_from_spec(found)
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    try:
        found.loader.exec_module(module)
    except Exception as error:
        raise FeintError(f"{file}: failed when imported: {type(error).__name__}: {error}") from error
    if not callable(function := getattr(module, name, None)):
        raise FeintError(f"{file}: defines no function called {name!r}")
    return function, checksum(path)
