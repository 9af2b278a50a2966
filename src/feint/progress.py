"""How a command is getting on. All is said on standard error, so standard output stays a program's to parse."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

from rich.console import Console

from feint.errors import printable

LOG_SECONDS = 30
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_warnings: ContextVar[list[str] | None] = ContextVar("warnings", default=None)
_loading_seconds: list[float] = []  # There is one entry for each loading, of which those inside another are left out.
_loading_depth = 0
# A thread that works for a run has the run's event here, and sends an endpoint no more paid requests once it is set.
run_has_ended: ContextVar[Event | None] = ContextVar("run_has_ended", default=None)


def note(message: str) -> None:
    console.print(printable(message))


def warn(message: str) -> None:
    """Say something that bears on the figures. It stands in the result's `warnings` too."""
    if (noted := _warnings.get()) is not None:
        noted.append(message)
    console.print(f"warning: {printable(message)}", style="yellow")


@contextmanager
def noting_warnings() -> Iterator[None]:
    """The block is one call of a public function, whose result gets the `warnings_so_far`."""
    outer = _warnings.set([])
    try:
        yield
    finally:
        _warnings.reset(outer)


def warnings_so_far(*others: str) -> list[str]:
    """Those of the call that is under way, and then any `others`, each once."""
    return list(dict.fromkeys([*(_warnings.get() or ()), *others]))


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar on a terminal, or writes an occasional line to a log."""
    if console.is_terminal:
        from rich.markup import escape
        from rich.progress import MofNCompleteColumn, Progress, TimeRemainingColumn

        columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeRemainingColumn())
        with Progress(*columns, console=console, transient=True) as bar:
            task = bar.add_task(escape(printable(title)), total=total, completed=done)
            yield lambda steps: bar.advance(task, steps)
        return

    logged = time.monotonic()

    def advance(steps: int) -> None:
        nonlocal done, logged
        done += steps
        if time.monotonic() - logged > LOG_SECONDS:
            logged = time.monotonic()
            note(f"{title}: {done}/{total}")

    yield advance


@contextmanager
def loading() -> Iterator[None]:
    """A block, or a function, that loads something once, such as a word list. A run's time leaves that out."""
    global _loading_depth
    started, was_collecting = time.monotonic(), gc.isenabled()
    _loading_depth += 1
    gc.disable()  # Loading makes many objects and no garbage, and looking for some would take half of its time.
    try:
        yield
    finally:
        _loading_depth -= 1
        if was_collecting:
            gc.enable()
        if not _loading_depth:
            _loading_seconds.append(time.monotonic() - started)


def stopwatch() -> Callable[[], float]:
    """A function that gives the seconds from now on, without those spent on loading."""
    started, earlier = time.monotonic(), len(_loading_seconds)
    return lambda: max(0.0, time.monotonic() - started - sum(_loading_seconds[earlier:]))
