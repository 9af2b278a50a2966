"""How each task's figures and records are shown. A task names its view, and its page's template, in `report`."""

from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from feint.attacks.engine.records import Record
from feint.reports.listing import Fractions
from feint.reports.opening import Conclusion, Tile
from feint.reports.pairs import Line, Pair
from feint.reports.views import classification, reading
from feint.reports.wording import Figure, Table
from feint.tasks.choosing import TASKS


class View(Protocol):
    def figures(self, summary: Any) -> list[Figure]:
        """The figures that the task adds to those of every run."""

    def compared_figures(self, summary: Any) -> list[Figure]:
        """Those of them that a comparison and a pull request show."""

    def heading_lines(self, summary: Any) -> Iterator[str]:
        """What is said under the heading of a run or an evaluation."""

    def findings(self, summary: Any) -> Iterator[str]: ...

    def conclusion(self, summary: Any) -> Conclusion: ...

    def tiles(self, summary: Any) -> list[Tile]: ...

    def fractions(self, record: Record) -> Fractions:
        """The record's part in those of the task's own figures that a page recounts."""

    def listed(self, records: Iterable[Record]) -> list[Record]:
        """The records that a page lists, in its order."""

    def pair(self, record: Record) -> Pair: ...

    def input_lines(self, record: Record) -> list[Line]:
        """What two models were both given."""

    def outcome_lines(self, record: Record, model: str) -> list[Line]:
        """What one of two models made of it, before and under the attack."""

    def failure(self, record: Record) -> tuple[str, str]:
        """The input and the attack, in brief."""

    def evaluation(self, result: Any) -> tuple[Table, list[str]]: ...


VIEWS: dict[str, View] = {"classification": classification, "reading": reading}


def view_of(task: str) -> View:
    return VIEWS[TASKS[task].report]
