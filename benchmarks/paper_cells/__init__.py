"""For each paper, the cells that `papers.py` can run, and the tables that it makes of their results."""

from collections.abc import Callable, Mapping
from typing import Any

Result = dict[str, Any]
Cells = dict[str, Callable[[], Result]]  # in the order in which to run them
Results = Mapping[str, Result]  # of the cells that have run
NOT_RUN = "not run"
NO_TABLE = "Not run."  # This stands in the place of a whole table or figure.


def beside(ours: str | None, paper: float | None) -> str:
    return (ours or NOT_RUN) + ("" if paper is None else f" ({paper:.2f})")
