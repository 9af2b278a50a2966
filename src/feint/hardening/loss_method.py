"""A hardening method that is just a loss, such as the user's own function."""

from dataclasses import dataclass
from typing import Any

import torch

from feint.code_fingerprints import code_fingerprint
from feint.data.examples import Dataset
from feint.errors import FeintError
from feint.hardening.classifiers import ClassifierMethod
from feint.hardening.protocols import HardeningMethod
from feint.hardening.threats import Threats
from feint.models.devices import device_of
from feint.models.protocols import Trainable
from feint.options import catalogue as option
from feint.training.classifiers import PlainTraining
from feint.training.method import Figures, Learner, Schedule, Update, step_rng
from feint.user_code import seeded_globally


@dataclass
class LossMethod(ClassifierMethod):
    """The loss makes its own edits, so `against` names only those that choose the checkpoint and end the hardening."""

    loss: HardeningMethod
    against: option.Against | None = None
    asides: option.Asides | None = None
    lexicon: option.Lexicon | None = None

    def __post_init__(self) -> None:
        if not callable(self.loss):
            raise FeintError(f"--method: expected a function, not a {type(self.loss).__name__}")
        self.threats = Threats(self.against or "synonyms", self.asides, self.lexicon)

    def config(self) -> dict[str, Any]:
        return {"code": code_fingerprint(self.loss)}

    def learner(self, model: Trainable, train: Dataset, dev: Dataset, schedule: Schedule) -> Learner:
        return LossTraining(model, train, dev, schedule, self)


class LossTraining(PlainTraining):
    def __init__(self, model: Trainable, train: Dataset, dev: Dataset, schedule: Schedule, method: LossMethod) -> None:
        super().__init__(model, train, dev, schedule)
        self.method = method

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        model, name = self.model, self.method.name
        texts = [self.texts[row] for row in rows]
        labels = self.gold[rows].to(device_of(model.module))
        try:
            with seeded_globally(step_rng()):
                loss = self.method.loss(lambda batch: model.forward(model.encode(list(batch))), texts, labels)
        except Exception as error:
            raise FeintError(f"--method {name}: failed with {type(error).__name__}: {error}") from error
        if not (isinstance(loss, torch.Tensor) and loss.numel() == 1 and loss.requires_grad):
            raise FeintError(f"--method {name}: returned {loss!r:.80}; expected one number, as a tensor with gradients")
        update("classifier", loss)
        return {"loss": loss.item()}
