"""Fingerprints of values, settings and code, by which work is resumed only as it was begun. Seeds are made alike."""

import dataclasses
import dis
import hashlib
import inspect
import json
import os
import sys
from collections.abc import Collection, Iterator, Mapping, Set
from functools import cache, partial
from pathlib import Path
from types import CodeType
from typing import Any

from feint.errors import FeintError
from feint.storage import checksum
from feint.user_code import MODULE_PREFIX

# This covers all of a source file or a list. A longer file is compressed, and ends in its own checksum, or holds
# trained weights, none of which stay the same. Reading those whole would be a tenth of a short run.
BYTES_HASHED = 2**17
DEPTH = 2  # The functions that a function uses count too, and those that they use.
LONGEST_LISTED = 40  # A setting with more items than this is described by its digest.


def digest(*parts: object) -> str:
    """A short, stable hash of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def derive_seed(*parts: object) -> int:
    """A 60-bit seed that depends on these JSON values alone, and never on order or process."""
    return int(digest(*parts)[:15], 16)


@cache
def own_code() -> str:
    """The fingerprint of Feint itself: of its source, and of the tables and weights that it ships."""
    folders = ((folder, names) for folder, _, names in os.walk(Path(__file__).parent) if "__pycache__" not in folder)
    return digest(sorted(_size_and_end(f"{folder}/{name}") for folder, names in folders for name in names))


def _size_and_end(path: str) -> tuple[int, str]:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (Making paths would double the time.)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - BYTES_HASHED))
        return size, hashlib.sha256(file.read()).hexdigest()


def described(setting: object) -> Any:
    """Any setting as JSON values, which change when it does.

    A path stands for what its file holds, and one of Feint's own objects for its fields. The user's code says what
    counts in its `config()`, if it has one.
    """
    if isinstance(setting, os.PathLike):
        return checksum(Path(setting))[:16] if Path(setting).is_file() else os.fspath(setting)
    if isinstance(setting, str | int | float | None):
        return setting
    if hasattr(setting, "tolist"):
        return described(setting.tolist())
    if isinstance(setting, Mapping | list | tuple | Set):
        items = _described_items(setting)
        return items if len(items) <= LONGEST_LISTED else digest(items)
    if not _is_ours(setting):
        return _users_config(setting) if _has_own_config(setting) else {"code": code_fingerprint(setting)}
    if inspect.isroutine(setting) or inspect.isclass(setting):
        return setting.__name__
    fields = [field.name for field in dataclasses.fields(setting)] if dataclasses.is_dataclass(setting) else None
    names = (
        [name for name in getattr(setting, "__dict__", ()) if not name.startswith("_")] if fields is None else fields
    )
    return {name: described(getattr(setting, name)) for name in names}


def _described_items(items: Collection[Any]) -> Any:
    if isinstance(items, Mapping):
        return {str(key): described(item) for key, item in items.items()}
    return sorted(map(described, items), key=digest) if isinstance(items, Set) else [*map(described, items)]


def _is_ours(value: object) -> bool:
    return (getattr(value, "__module__", None) or "").startswith("feint.")


def _has_own_config(value: object) -> bool:
    config = getattr(value, "config", None)
    return inspect.ismethod(config) and not _is_ours(config)


def _users_config(piece: Any) -> Any:
    config = piece.config()
    try:
        return json.loads(json.dumps(config))
    except TypeError as error:
        raise FeintError(f"{type(piece).__name__}: its config() must hold only JSON values: {error}") from error


def code_fingerprint(code: object) -> str:
    """That of the user's own function or object, and of a `file.py:name` with its whole file.

    It covers code and the settings that it holds. It leaves out what changes as the code runs, such as a counter or a
    log of calls, or the same function could never resume its own run.
    """
    module = sys.modules.get(getattr(code, "__module__", ""))
    from_file = module is not None and module.__name__.startswith(MODULE_PREFIX)
    return digest(
        _code_and_settings(code, DEPTH), checksum(Path(str(module.__file__))) if module and from_file else None
    )


def _code_and_settings(code: object, depth: int) -> Any:
    if isinstance(code, partial):
        return [_code_and_settings(code.func, depth), _settings((*code.args, *sorted(code.keywords.items())), depth)]
    if inspect.ismethod(code):
        return [code.__name__, _code_and_settings(code.__self__, depth)]
    if inspect.isfunction(code):
        named = {step.argval for step in _instructions(code.__code__) if step.opname == "LOAD_GLOBAL"}
        used_globals = {name: code.__globals__[name] for name in named & code.__globals__.keys()}
        values = {**used_globals, **inspect.getclosurevars(code).nonlocals, **(code.__kwdefaults__ or {})}
        return [_compiled(code.__code__), _settings((code.__defaults__, *_unassigned(values, [code])), depth)]
    methods = {name: item for name, item in vars(type(code)).items() if inspect.isfunction(item)}
    later_methods = [method for name, method in methods.items() if not name.endswith("init__")]
    attributes = _unassigned(getattr(code, "__dict__", {}), later_methods)
    name = getattr(code, "__qualname__", type(code).__qualname__)
    return [name, [_compiled(method.__code__) for method in methods.values()], _settings(attributes, depth)]


def _unassigned(values: Mapping[str, Any], functions: list[Any]) -> tuple[tuple[str, Any], ...]:
    """The variables or attributes to which these functions never assign, be it the whole or an item."""
    steps = [step for function in functions for step in _instructions(function.__code__)]
    assigned = {step.argval for step in steps if step.opname in ("STORE_DEREF", "STORE_GLOBAL", "STORE_ATTR")}
    # A cache is filled by `cache[text] = ...` or by `cache.setdefault(...)`.
    for owner, key, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "STORE_SUBSCR" or key.argval == "setdefault":
            assigned.add(owner.argval)
    return tuple((name, values[name]) for name in sorted(values) if name not in assigned)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of the code, and of the lambdas, comprehensions and functions inside it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _compiled(code: CodeType) -> Any:
    constants = [_compiled(item) if isinstance(item, CodeType) else _settings(item, 0) for item in code.co_consts]
    return [code.co_code.hex(), code.co_names, constants]


def _settings(value: object, depth: int) -> Any:
    """What counts of a value. Of the containers that can change, only a table of words does."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, tuple):
        return [_settings(item, depth) for item in value]
    if isinstance(value, frozenset):
        return sorted(digest(_settings(item, depth)) for item in value)
    if isinstance(value, dict):
        return sorted(digest(key, item) for key, item in value.items() if isinstance(key, str) and _is_words(item))
    return (
        _code_and_settings(value, depth - 1)
        if depth and (inspect.isfunction(value) or isinstance(value, partial))
        else None
    )


def _is_words(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, list | tuple) and all(isinstance(item, str) for item in value))
