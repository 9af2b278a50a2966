"""What the training loop asks of a method."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import nn

Figures = dict[str, float]
# Back-propagate a loss, and take one step with the optimiser of that name.
Update = Callable[[str, torch.Tensor], None]


@dataclass(frozen=True)
class Phase:
    """A stretch of training.

    With `patience`, the phase ends after that many epochs without a better dev score, and goes
    back to its best weights. With `decay`, learning rates warm up and then fall to zero.
    """

    name: str
    epochs: int
    patience: int | None = None
    decay: bool = False


class Method(Protocol):
    @property
    def phases(self) -> Sequence[Phase]: ...

    @property
    def modules(self) -> nn.Module:
        """Everything that learns."""

    @property
    def optimizers(self) -> Mapping[str, torch.optim.Optimizer]: ...

    @property
    def lengths(self) -> Sequence[int]:
        """The length of each training example, by which the loop forms batches."""

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        """Learn from these examples. The figures are averaged into the learning curves."""


def adam(module: nn.Module, learning_rate: float) -> torch.optim.Adam:
    return torch.optim.Adam([p for p in module.parameters() if p.requires_grad], learning_rate, fused=True)
