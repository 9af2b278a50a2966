"""The rows that a scan varies, and what came of one change to one of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any, NamedTuple

from feint.attacks.engine.goals import Goal
from feint.attacks.engine.referee import Case
from feint.text.edits import Edits, apply
from feint.text.grammar import looks_english


@dataclass(frozen=True, eq=False, repr=False)
class Row:
    """A row that the model has right, with the field that is edited."""

    id: str
    case: Case
    output: Any  # The model's output on the row as it is.
    goal: Goal

    @property
    def text(self) -> str:
        return self.case.text

    @property
    def visible(self) -> int:
        return len(self.text) if self.case.visible is None else self.case.visible

    @cached_property
    def margin(self) -> float:
        return self.goal.margin(self.output)

    @cached_property
    def is_english(self) -> bool:
        return looks_english(self.text)


class Change(NamedTuple):
    """Some edits to a row."""

    row: Row
    edits: Edits
    variant: str | None = None  # A search does not say which variants its edits belong to.
    details: Mapping[str, Any] = {}
    queries: int = 1  # So many texts were tried to find it.

    @property
    def text(self) -> str:
        return apply(self.row.text, self.edits)


@dataclass(frozen=True, slots=True)
class Reading:
    """What the model made of a changed row. Its margin is negative if the model is now wrong."""

    margin: float = inf
    answer: str | None = None
    details: dict[str, Any] | None = None  # What the task adds to the record of a failure.
    error: str | None = None


class Trial(NamedTuple):
    change: Change
    reading: Reading

    @property
    def row(self) -> Row:
        return self.change.row

    @property
    def failed(self) -> bool:
        return self.reading.margin < 0
