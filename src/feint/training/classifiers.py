"""Plain training of a torch classifier, towards one class for each row or any number of labels.

A margin is the log-odds of a row's right answer. Unlike the loss, it keeps its gradient where the model is sure.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from feint.data.examples import Dataset
from feint.errors import FeintError
from feint.models.loading import load_trainable
from feint.models.protocols import Batch, Classifier, Floats, Trainable
from feint.models.torch_modules import device_of, seeded
from feint.text.words import count_words
from feint.training.job import Figures, Result, Schedule, TrainingRequest, schedule_for
from feint.training.loop import Phase, Update, adam, fit, step_rng
from feint.training.splits import Splits, gold_of, sound_logits
from feint.user_code import seeded_globally


def train_classifier(request: TrainingRequest) -> Result:
    rows = Splits(request, partial(load_to_train, request, new_head=True), needs_labels=True)
    schedule = schedule_for(rows.model, len(rows.train.examples), request.options)
    build = partial(PlainTraining, rows.model, rows.train, rows.dev, schedule)
    return fit(request, {**rows.recipe, "method": "plain"}, build, schedule)


def load_to_train(request: TrainingRequest, train: Dataset, new_head: bool = False) -> Trainable:
    """The model that the request names, with seeded weights wherever it has none yet."""
    with seeded(request.seed):
        return load_trainable(request.model, request.model_options, train, request.options.vectors, new_head)


class PlainTraining:
    def __init__(self, model: Trainable, train: Dataset, dev: Dataset, schedule: Schedule) -> None:
        self.model = model
        self.texts = train.texts
        self.inputs = train.inputs  # For pairs, `texts` has only the side that is edited.
        self.targets = targets_of(model, train)
        self.gold = self.targets.gold
        self.dev = dev
        self.dev_targets = targets_of(model, dev)
        self.lengths = [count_words(row.text) + count_words(row.other or "") for row in train.examples]
        self.phases = [Phase("train", schedule.epochs, schedule.patience)]
        self.modules = nn.ModuleDict({"classifier": model.module})
        self.optimizers = {"classifier": adam(model.module, schedule.learning_rate)}

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        return {"loss": self.learn(self.model.encode([self.inputs[row] for row in rows]), rows, update)}

    def learn(self, batch: Batch, rows: list[int], update: Update) -> float:
        """One update of the classifier, on these rows or on rewrites of them."""
        loss = self.targets.loss(self.model.forward(batch), rows)
        update("classifier", loss)
        return loss.item()

    def dev_score(self, phase: str) -> Figures:
        return self.dev_targets.dev_figures(sound_logits(self.model, self.dev.inputs))

    def save(self, folder: Path) -> None:
        self.model.save(folder)


class LossTraining(PlainTraining):
    """Training by the user's own loss."""

    def __init__(
        self, model: Trainable, train: Dataset, dev: Dataset, schedule: Schedule, loss: Callable[..., Any], name: str
    ) -> None:
        super().__init__(model, train, dev, schedule)
        self.loss, self.name = loss, name

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        model, name = self.model, self.name
        texts = [self.texts[row] for row in rows]
        labels = self.gold[rows].to(device_of(model.module))
        try:
            with seeded_globally(step_rng()):
                loss = self.loss(lambda batch: model.forward(model.encode(list(batch))), texts, labels)
        except Exception as error:
            raise FeintError(f"--method {name}: failed with {type(error).__name__}: {error}") from error
        if not (isinstance(loss, torch.Tensor) and loss.numel() == 1 and loss.requires_grad):
            raise FeintError(f"--method {name}: returned {loss!r:.80}; expected one number, as a tensor with gradients")
        update("classifier", loss)
        return {"loss": loss.item()}


class Targets:
    """What a classifier is trained towards, where each row has one class."""

    def __init__(self, model: Classifier, data: Dataset) -> None:
        self.gold = torch.tensor(gold_of(model, data))

    def loss(self, logits: torch.Tensor, rows: list[int]) -> torch.Tensor:
        """The mean loss of these rows, given their logits."""
        return nn.functional.cross_entropy(logits, self.gold[rows].to(logits.device))

    def margins(self, logits: torch.Tensor, rows: list[int]) -> torch.Tensor:
        is_gold = nn.functional.one_hot(self.gold[rows].to(logits.device), logits.shape[1]).bool()
        return logits[is_gold] - logits.masked_fill(is_gold, -torch.inf).logsumexp(1)

    def divergence(self, logits: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
        """How far the second outputs are from the first, on average."""
        return divergence(logits, other)

    def dev_figures(self, logits: Floats) -> Figures:
        """How well the logits of all the rows fit, with accuracy first."""
        return {"dev_accuracy": float((logits.argmax(1) == self.gold.numpy()).mean())}


class SeveralLabels(Targets):
    """Each label is a question of its own, with the answer yes or no. A row's loss is the sum over its labels."""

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
    return SeveralLabels(model, data) if model.multi_label else Targets(model, data)


def divergence(logits: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    """The mean of KL(p ‖ q), where p comes from the first logits and q from the second, in float32 at least."""
    log_p = logits.to(torch.promote_types(logits.dtype, torch.float32)).log_softmax(1)
    log_q = other.to(torch.promote_types(other.dtype, torch.float32)).log_softmax(1)
    return nn.functional.kl_div(log_q, log_p, reduction="batchmean", log_target=True)
