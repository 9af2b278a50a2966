"""A classifier and its data, as a task for the driver."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from feint.attacks.goals import WrongLabel
from feint.attacks.referee import Case, Outcome
from feint.data.examples import Dataset
from feint.models.protocols import Classifier, Floats, Windowed


def checked_logits(model: Classifier, texts: Sequence[str]) -> list[Floats | Exception]:
    return [
        row if np.isfinite(row).all() else ValueError(f"the model's output is not finite: {row.tolist()}")
        for row in model.logits(texts)
    ]


class ClassificationTask:
    def __init__(self, model: Classifier, data: Dataset) -> None:
        """The data's labels are the model's own class names. Without labels, its predictions stand in."""
        self.model, self.data = model, data
        self.ids = [example.id for example in data.examples]

    def case(self, index: int) -> Case:
        example, labels = self.data.examples[index], self.model.labels
        if example.label is None and self.data.labelled:
            return Case(example.id, example.text, None)
        return Case(
            example.id,
            example.text,
            lambda logits: WrongLabel(labels, example.label or labels[int(logits.argmax())]),
            example.label,
            visible=self.model.visible(example.text) if isinstance(self.model, Windowed) else None,
        )

    def score(self, inputs: Sequence[str]) -> Sequence[Any]:
        return checked_logits(self.model, inputs)

    def details(self, case: Case, outcome: Outcome) -> dict[str, Any]:
        return {"margin": outcome.goal.margin(outcome.before)} if outcome.goal else {}
