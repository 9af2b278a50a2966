"""Adversarial retraining of a reader on generated distractors (after Wang and Bansal 2018).

Use it when you own the reader's weights and cannot afford a shield's time at inference. Distractors
go to random places and plant varied answers, or the reader would learn to skip the last sentence.

    feint harden distilbert/distilbert-base-cased-distilled-squad questions.json --out models/reader
"""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import torch
from torch import nn

from feint.attacks.distractors.attack import DistractorAttack, rewritten
from feint.attacks.distractors.harvest import harvest
from feint.attacks.referee import seeded_rng
from feint.data.answers import f1
from feint.data.questions import Question
from feint.errors import FeintError
from feint.models.readers import Query, query_for
from feint.models.transformer_reader import TransformerReader, Window
from feint.training import plain
from feint.training.method import Figures, Phase, Update, adam

ATTACKED = 0.8  # the share of training questions that get a distractor


class Retraining:
    def __init__(
        self,
        reader: TransformerReader,
        train: Sequence[Question],
        dev: Sequence[Question],
        settings: plain.Settings,
        seed: int,
    ) -> None:
        self.reader = reader
        attack = DistractorAttack(extra=harvest(train))
        mixed = (rewritten(q, attack, seed) if seeded_rng(seed, q.id, {}).random() < ATTACKED else q for q in train)
        self.examples = _targets(reader, [query_for(question) for question in mixed])
        if not self.examples:
            raise FeintError("no training question has an answer that stands in its passage")
        self.dev = {"dev_f1": dev, "dev_attacked_f1": [rewritten(q, DistractorAttack(), seed) for q in dev]}
        self.dev_reader = reader.abstaining(any(not question.answers for question in dev))
        self.lengths = [len(window) for window, _ in self.examples]
        self.modules = reader.module
        self.optimizers = {"reader": adam(reader.module, settings.learning_rate)}
        self.phases = [Phase("retrain", settings.epochs, settings.patience, decay=True)]

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        windows, ends = zip(*(self.examples[row] for row in rows), strict=True)
        logits = self.reader.forward(windows)
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), torch.tensor(ends, device=logits.device).flatten())
        update("reader", loss)
        return {"loss": loss.item()}

    def dev_score(self, phase: str) -> Figures:
        """F1 as a share, on the dev questions and on one distracted copy of each."""
        figures = {}
        for name, questions in self.dev.items():
            answers = self.dev_reader.read([query_for(question) for question in questions])
            figures[name] = fmean(f1(a.text, q.answers or ()) / 100 for a, q in zip(answers, questions, strict=True))
        return figures

    def save(self, folder: Path) -> None:
        self.reader.save(folder)


def _targets(reader: TransformerReader, queries: Sequence[Query]) -> list[tuple[Window, tuple[int, int]]]:
    """Each window with its answer's first and last position. One without the answer has "no answer"."""
    return [
        (window, window.positions(gold) or (window.null, window.null))
        for window in reader.windows(queries)
        if (gold := queries[window.query].gold)
    ]
