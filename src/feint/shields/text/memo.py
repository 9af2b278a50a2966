"""A function's remembered results."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")
REMEMBERED = 50_000


class Memo(dict[Key, Value]):
    """A table that a function fills as keys are asked for. It starts again when it is full.

    Unlike `functools.lru_cache`, it gives the garbage collector nothing to look through, and `str.translate` takes it.
    """

    def __init__(self, function: Callable[[Key], Value]) -> None:
        self.function = function

    def __missing__(self, key: Key) -> Value:
        if len(self) >= REMEMBERED:
            self.clear()
        self[key] = value = self.function(key)
        return value


def remembered(function: Callable[[Key], Value]) -> Callable[[Key], Value]:
    return Memo(function).__getitem__
