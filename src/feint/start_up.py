"""Word lists and language models load when they are first asked for, and a run's time leaves that out."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_seconds: list[float] = []  # There is one entry for each loading, of which those inside another are left out.
_depth = 0


@contextmanager
def loading() -> Iterator[None]:
    """A block, or a function, that loads something once."""
    global _depth
    started, was_collecting = time.monotonic(), gc.isenabled()
    _depth += 1
    gc.disable()  # Loading makes many objects and no garbage, and looking for some would take half of its time.
    try:
        yield
    finally:
        _depth -= 1
        if was_collecting:
            gc.enable()
        if not _depth:
            _seconds.append(time.monotonic() - started)


def stopwatch() -> Callable[[], float]:
    """A function that gives the seconds from now on, without those spent on loading."""
    started, earlier = time.monotonic(), len(_seconds)
    return lambda: max(0.0, time.monotonic() - started - sum(_seconds[earlier:]))
