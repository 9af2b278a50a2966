"""The user's own code: importing what `path/to/file.py:name` names, and seeding it."""

import importlib.util
import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from feint.errors import FeintError
from feint.storage import checksum

MODULE_PREFIX = "feint_user_"


def names_a_python_file(wanted: object) -> bool:
    if not isinstance(wanted, str | os.PathLike):
        return False
    return str(wanted).endswith(".py") or str(wanted).rpartition(":")[0].endswith(".py")


def import_from_file(wanted: str) -> tuple[Any, str]:
    """Run the file as Python would run a script beside its imports. Returns the named object and a checksum."""
    file, _, name = wanted.rpartition(":")
    if wanted.endswith(".py") or not name:
        raise FeintError(f"{wanted}: name the function too, as in {Path(wanted).name}:function")
    path = Path(file).resolve()
    if not path.is_file():
        raise FeintError(f"{file}: no such file")
    specification = importlib.util.spec_from_file_location(f"{MODULE_PREFIX}{path.stem}", path)
    assert specification
    module = sys.modules[specification.name] = importlib.util.module_from_spec(specification)
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    try:
        # Python's cache of compiled files misses an edit that keeps the size and comes within the same second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise FeintError(f"{file}: failed when imported: {type(error).__name__}: {error}") from error
    if name not in vars(module):
        raise FeintError(f"{file}: defines no function called {name!r}")
    return vars(module)[name], checksum(path)


@contextmanager
def seeded_globally(rng: random.Random) -> Iterator[None]:
    """Users' code draws from Python's and NumPy's global generators. The caller's state is put back afterwards."""
    import numpy as np  # `feint --help` is spared this import.

    python_state = random.getstate()
    numpy_state = np.random.get_state()
    random.seed(seed := rng.getrandbits(32))
    np.random.seed(seed)
    try:
        yield
    except SystemExit as error:
        raise RuntimeError(f"it called sys.exit({error.code!r})") from error
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
