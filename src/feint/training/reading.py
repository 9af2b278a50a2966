"""Plain training of a reader: cross-entropy on the first and the last token of each answer."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import torch
from torch import nn

from feint.data.answers import f1
from feint.data.questions import Question
from feint.errors import FeintError
from feint.models.readers import query_for
from feint.models.span_reader import Ends, SpanReader, Window
from feint.training import plain
from feint.training.method import Figures, Phase, Update, adam, step_rng


class ReaderTraining:
    def __init__(
        self, reader: SpanReader, train: Sequence[Question], dev: Sequence[Question], settings: plain.Settings
    ) -> None:
        self.reader, self.dev = reader, {"dev_f1": dev}
        queries = [query_for(question) for question in train]
        self.examples = [  # a window without the answer has "no answer"
            (window, window.positions(gold) or (window.null, window.null))
            for window in reader.windows(queries)
            if (gold := queries[window.query].gold)
        ]
        if not self.examples:
            raise FeintError("no training question has an answer that stands in its passage")
        self.dev_reader = reader.abstaining(any(not question.answers for question in dev))
        self.lengths = [min(len(window), reader.longest_lesson) for window, _ in self.examples]
        self.modules = reader.module
        self.optimizers = {"reader": adam(reader.module, settings.learning_rate)}
        self.phases = [Phase("train", settings.epochs, settings.patience, decay=True)]

    def lessons(self, rows: list[int]) -> list[tuple[Window, Ends]]:
        rng = step_rng()
        return [self.reader.lesson(*self.examples[row], rng) for row in rows]

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        windows, ends = zip(*self.lessons(rows), strict=True)
        logits = self.reader.forward(windows)
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), torch.tensor(ends, device=logits.device).flatten())
        update("reader", loss)
        return {"loss": loss.item()}

    def dev_score(self, phase: str) -> Figures:
        """F1, as a share."""
        figures = {}
        for name, questions in self.dev.items():
            answers = self.dev_reader.read([query_for(question) for question in questions])
            figures[name] = fmean(f1(a.text, q.answers or ()) / 100 for a, q in zip(answers, questions, strict=True))
        return figures

    def save(self, folder: Path) -> None:
        self.reader.save(folder)
