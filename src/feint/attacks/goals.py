"""A goal is a margin: one number from the model's output, negative when the model is fooled."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from feint.data.answers import RIGHT, f1
from feint.models.protocols import Floats
from feint.models.readers import Answer


class Goal(Protocol):
    @property
    def gold(self) -> str: ...

    def is_right(self, output: Any) -> bool:
        """Only an example that the model has right is attacked."""

    def margin(self, output: Any) -> float: ...

    def read(self, output: Any) -> str:
        """The output as people say it: a label or an answer."""


@dataclass(frozen=True)
class WrongLabel:
    """Any label but the true one comes out on top.

    The margin is the log-odds against the best rival, so rescaling the logits changes no choice.
    """

    labels: Sequence[str]
    gold: str

    def is_right(self, output: Floats) -> bool:
        return self.read(output) == self.gold

    def margin(self, output: Floats) -> float:
        return _lead(output, self.labels.index(self.gold))

    def read(self, output: Floats) -> str:
        return self.labels[int(output.argmax())]


@dataclass(frozen=True)
class TargetLabel(WrongLabel):
    """One chosen label comes out on top. A change to any other is no success."""

    target: str

    def margin(self, output: Floats) -> float:
        return -_lead(output, self.labels.index(self.target))


def _lead(logits: Floats, index: int) -> float:
    """By how much a class beats its best rival. It is never 0, since a tie goes to the first class."""
    gap = float(logits[index] - np.delete(logits, index).max())
    return gap or (sys.float_info.min if logits.argmax() == index else -sys.float_info.min)


@dataclass(frozen=True)
class WrongAnswer:
    """The reader's F1 falls below 50. No `answers` means that "no answer" is right."""

    answers: Sequence[str]

    @property
    def gold(self) -> str:
        return self.answers[0] if self.answers else ""

    def is_right(self, output: Answer) -> bool:
        return self.margin(output) >= 0

    def margin(self, output: Answer) -> float:
        return f1(output.text, self.answers) - RIGHT

    def read(self, output: Answer) -> str:
        return output.text
