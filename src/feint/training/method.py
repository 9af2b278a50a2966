"""What the training loop asks of a method."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import nn

Figures = dict[str, float]
# Back-propagate a loss, and take one step with the optimiser of that name.
Update = Callable[[str, torch.Tensor], None]


@dataclass(frozen=True)
class Phase:
    """A stretch of training.

    With `patience`, the phase ends after that many epochs without a better dev score, and goes
    back to its best weights. With `decay`, learning rates warm up and then fall to zero. Under
    a time limit, the phases divide the time by their `share`.
    """

    name: str
    epochs: int
    patience: int | None = None
    decay: bool = False
    share: float = 1.0
    scored: bool = True  # on the dev rows, after each epoch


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


def worth(dev: Figures) -> float:
    """What picks the best checkpoint: the sum of its dev figures.

    The first, the figure on clean data, counts double: a defence must not buy its gains with clean accuracy.
    """
    return next(iter(dev.values())) + sum(dev.values())


def step_rng() -> random.Random:
    """Randomness that follows from the seed that the loop sets before each step."""
    return random.Random(int(torch.randint(2**62, ())))


def divergence(logits: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    """The mean of KL(p ‖ q), where p comes from the first logits and q from the second."""
    p, q = (own.to(torch.promote_types(own.dtype, torch.float32)).log_softmax(1) for own in (logits, other))
    return nn.functional.kl_div(q, p, reduction="batchmean", log_target=True)


def adam(module: nn.Module, learning_rate: float, own_rates: Mapping[torch.Tensor, float] = {}) -> torch.optim.Adam:
    usual = [own for own in module.parameters() if own.requires_grad and own not in own_rates]
    groups: list[dict[str, Any]] = [{"params": usual}, *({"params": [p], "lr": rate} for p, rate in own_rates.items())]
    return torch.optim.Adam(groups, learning_rate, fused=True)
