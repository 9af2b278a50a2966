"""Plain training of a classifier: cross-entropy on the examples as they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from feint.data.examples import Dataset
from feint.models.protocols import Batch, Classifier, Trainable
from feint.text.words import count_words
from feint.training.method import Figures, Phase, Update, adam


@dataclass(frozen=True)
class Settings:
    epochs: int  # at most
    patience: int  # epochs without a better dev score before training stops
    batch_size: int
    learning_rate: float
    precision: str = "fp32"  # or "bf16", for the arithmetic; the weights stay in fp32
    max_minutes: float | None = None


def class_indices(model: Classifier, data: Dataset) -> torch.Tensor:
    return torch.tensor([model.labels.index(str(example.label)) for example in data.examples])


def accuracy(model: Classifier, texts: Sequence[str], gold: torch.Tensor) -> float:
    return float((model.logits(texts).argmax(1) == gold.numpy()).mean())


class Plain:
    def __init__(self, model: Trainable, train: Dataset, dev: Dataset, settings: Settings) -> None:
        self.model, self.dev = model, dev
        self.texts, self.gold = train.texts, class_indices(model, train)
        self.dev_gold = class_indices(model, dev)
        self.lengths = [count_words(text) for text in self.texts]
        self.phases = [Phase("train", settings.epochs, settings.patience)]
        self.modules = nn.ModuleDict({"classifier": model.module})
        self.optimizers = {"classifier": adam(model.module, settings.learning_rate)}

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        return {"loss": self.learn(self.model.encode([self.texts[row] for row in rows]), rows, update)}

    def learn(self, batch: Batch, rows: list[int], update: Update) -> float:
        """One update of the classifier, on these rows or on rewrites of them."""
        logits = self.model.forward(batch)
        loss = nn.functional.cross_entropy(logits, self.gold[rows].to(logits.device))
        update("classifier", loss)
        return loss.item()

    def dev_score(self, phase: str) -> Figures:
        return {"dev_accuracy": accuracy(self.model, self.dev.texts, self.dev_gold)}

    def save(self, folder: Path) -> None:
        self.model.save(folder)
