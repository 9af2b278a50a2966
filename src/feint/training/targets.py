"""What a classifier is trained towards: one class for each row, or any number of labels.

A margin is the log-odds of a row's right answer. Unlike the loss, it keeps its gradient where the model is sure.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from feint.data.examples import Dataset
from feint.errors import FeintError
from feint.models.protocols import Classifier, Floats, Text
from feint.training.method import Figures, divergence


class Targets(ABC):
    gold: torch.Tensor  # It has an entry for each row.

    @abstractmethod
    def loss(self, logits: torch.Tensor, rows: list[int]) -> torch.Tensor:
        """The mean loss of these rows, given their logits."""

    @abstractmethod
    def margins(self, logits: torch.Tensor, rows: list[int]) -> torch.Tensor: ...

    @abstractmethod
    def divergence(self, logits: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
        """How far the second outputs are from the first, on average."""

    @abstractmethod
    def dev_figures(self, logits: Floats) -> Figures:
        """How well the logits of all the rows fit, with accuracy first."""


class OneClass(Targets):
    def __init__(self, model: Classifier, data: Dataset) -> None:
        index_of = {label: index for index, label in enumerate(model.labels)}
        self.gold = torch.tensor([index_of[str(example.label)] for example in data.examples])

    def loss(self, logits: torch.Tensor, rows: list[int]) -> torch.Tensor:
        return nn.functional.cross_entropy(logits, self.gold[rows].to(logits.device))

    def margins(self, logits: torch.Tensor, rows: list[int]) -> torch.Tensor:
        is_gold = nn.functional.one_hot(self.gold[rows].to(logits.device), logits.shape[1]).bool()
        return logits[is_gold] - logits.masked_fill(is_gold, -torch.inf).logsumexp(1)

    def divergence(self, logits: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
        return divergence(logits, other)

    def dev_figures(self, logits: Floats) -> Figures:
        return {"dev_accuracy": float((logits.argmax(1) == self.gold.numpy()).mean())}


class SeveralLabels(Targets):
    """Each label is a question of its own, with the answer yes or no. A row's loss is the sum over its labels."""

    def __init__(self, model: Classifier, data: Dataset) -> None:
        self.gold = torch.tensor([[int(label in row.several) for label in model.labels] for row in data.examples])

    def loss(self, logits: torch.Tensor, rows: list[int]) -> torch.Tensor:
        gold = self.gold[rows].to(logits.device).float()
        return nn.functional.binary_cross_entropy_with_logits(logits.float(), gold, reduction="sum") / len(rows)

    def margins(self, logits: torch.Tensor, rows: list[int]) -> torch.Tensor:
        """As in an attack, a row's labels are to be turned off, and on a row without any, one is to be turned on."""
        is_gold = self.gold[rows].to(logits.device).bool()
        return torch.where(is_gold.any(1), (logits * is_gold).sum(1), -logits.logsumexp(1))

    def divergence(self, logits: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
        def as_two_classes(log_odds: torch.Tensor) -> torch.Tensor:
            return nn.functional.pad(log_odds.reshape(-1, 1), (1, 0))

        return logits.shape[1] * divergence(as_two_classes(logits), as_two_classes(other))

    def dev_figures(self, logits: Floats) -> Figures:
        """A row is right if just its labels are on. The second figure already rises while no label is on yet."""
        gold = self.gold.numpy().astype(bool)
        top_is_gold = gold[np.arange(len(gold)), logits.argmax(1)][gold.any(1)]
        return {
            "dev_accuracy": float(((logits >= 0) == gold).all(1).mean()),
            "dev_top_label_accuracy": float(top_is_gold.sum() / max(1, len(top_is_gold))),
        }


def targets_of(model: Classifier, data: Dataset) -> Targets:
    """The rows' labels must be the model's own class names."""
    return SeveralLabels(model, data) if model.multi_label else OneClass(model, data)


def sound_logits(model: Classifier, inputs: Sequence[Text]) -> Floats:
    """The logits of a model in training, which may have diverged."""
    logits = model.logits(inputs)
    if np.isnan(logits).any():
        raise FeintError(f"training diverged: the output of {model.name} is NaN. No model was saved")
    return logits
