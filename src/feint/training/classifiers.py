"""Plain training of a classifier: cross-entropy on the examples as they are."""

from functools import partial
from pathlib import Path

from torch import nn

from feint.data.examples import Dataset
from feint.models.loading import load_trainable
from feint.models.protocols import Batch, Trainable
from feint.text.words import count_words
from feint.training.method import Figures, Phase, Schedule, Update, adam
from feint.training.request import Result, TrainingRequest, schedule_for
from feint.training.splits import classifier_and_splits
from feint.training.targets import sound_logits, targets_of


def train_classifier(request: TrainingRequest) -> Result:
    options = request.options
    load = partial(load_trainable, request.model, options, vectors=options.vectors, new_head=True)
    model, train, dev, recipe, _ = classifier_and_splits(load, request)
    schedule = schedule_for(model, len(train.examples), options)
    return request.fit({**recipe, "method": "plain"}, partial(PlainTraining, model, train, dev, schedule), schedule)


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
