"""A goal is a margin: one number from the model's output, negative when the model is fooled."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from feint.models.protocols import Floats


class Goal(Protocol):
    @property
    def gold(self) -> str: ...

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

    def margin(self, output: Floats) -> float:
        index = self.labels.index(self.gold)
        gap = float(output[index] - np.delete(output, index).max())
        return gap if gap or output.argmax() == index else -sys.float_info.min  # a tie goes to the first

    def read(self, output: Floats) -> str:
        return self.labels[int(output.argmax())]
