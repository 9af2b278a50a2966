"""Finding a run's twins: the same attack or scan on the same rows and model, with or without a shield or a vote."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import gettempdir
from typing import Generic, NamedTuple, TypeVar

from feint.errors import FeintError
from feint.runs.folder import SUMMARY, RunFolder

Figures = TypeVar("Figures")  # The summary of an attack, or that of a scan.
MAX_TWINS = 4
_DEFENCE = re.compile(r" \((?:shielded|voting)\)")
_SCRATCH_NAME = re.compile(r"feint-\w{8}")


class Twin(NamedTuple, Generic[Figures]):
    run: RunFolder
    summary: Figures


def is_temporary(run: RunFolder) -> bool:
    """Whether the run was given no folder of its own. A link to it would soon lead nowhere."""
    return run.path.parent == Path(gettempdir()) and bool(_SCRATCH_NAME.fullmatch(run.path.name))


def twins_of(run: RunFolder, read: Callable[[RunFolder], Figures]) -> list[Twin[Figures]]:
    """The newest finished twins in the folders beside this run, each with the summary that `read` gives."""
    if is_temporary(run):
        return []
    try:
        summaries = run.path.resolve().parent.glob(f"*/{SUMMARY}")
        finished = sorted(summaries, key=lambda path: path.stat().st_mtime, reverse=True)
    except OSError:  # Another process may have removed a folder meanwhile.
        return []
    return list(islice(_twins(run, [RunFolder(path.parent) for path in finished], read), MAX_TWINS))


def _twins(run: RunFolder, others: list[RunFolder], read: Callable[[RunFolder], Figures]) -> Iterator[Twin[Figures]]:
    manifest = run.manifest
    for other in others:
        with suppress(FeintError, OSError):  # A folder beside it may hold anything.
            beside = other.manifest
            is_same_model = _DEFENCE.sub("", beside.model) == _DEFENCE.sub("", manifest.model)
            is_same_attack = beside.job.comparable() == manifest.job.comparable()
            if is_same_model and is_same_attack and beside.model != manifest.model and not is_temporary(other):
                yield Twin(other, read(other))
