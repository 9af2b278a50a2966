"""A classifier and its data, as a task for the driver."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from feint.attacks.goals import TargetLabel, WrongLabel
from feint.attacks.referee import Case, Outcome
from feint.data.examples import Dataset
from feint.models.protocols import Classifier, Floats, Windowed


def checked_logits(model: Classifier, texts: Sequence[str]) -> list[Floats | Exception]:
    def checked(row: Floats | Exception) -> Floats | Exception:
        if isinstance(row, Exception) or np.isfinite(row).all():
            return row
        return ValueError(f"the model's output is not finite: {row.tolist()}")

    return [checked(row) for row in getattr(model, "outputs", model.logits)(texts)]


class ClassificationTask:
    def __init__(self, model: Classifier, data: Dataset, target: str | None = None) -> None:
        """The data's labels are the model's own class names. Without labels, its predictions stand in."""
        self.model, self.data, self.target = model, data, target
        self.ids = [example.id for example in data.examples]

    def case(self, index: int) -> Case:
        example, labels = self.data.examples[index], self.model.labels
        if example.label is None and self.data.labelled:
            return Case(example.id, example.text, None)

        def goal(logits: Floats) -> WrongLabel:
            gold = example.label or labels[int(logits.argmax())]
            return WrongLabel(labels, gold) if self.target is None else TargetLabel(labels, gold, self.target)

        case = Case(example.id, example.text, goal, example.label)
        if isinstance(self.model, Windowed):
            return replace(case, visible=self.model.visible(example.text), window=self.model.window)
        return case

    def score(self, inputs: Sequence[str]) -> Sequence[Any]:
        return checked_logits(self.model, inputs)

    def details(self, case: Case, outcome: Outcome) -> dict[str, Any]:
        return {"margin": outcome.goal.margin(outcome.before)} if outcome.goal else {}
