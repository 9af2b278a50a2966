"""`--only-label` and `--threshold` in a hardening: which rows are attacked, and when an answer is right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from feint.data.examples import Dataset, Example
from feint.models.protocols import Classifier, Floats
from feint.options.groups import GoalOptions
from feint.tasks.classification.aims import Aim, take_aim
from feint.training.targets import sound_logits


@dataclass(frozen=True)
class TrainingAim:
    labels: Sequence[str]
    aim: Aim
    only: Sequence[str] = ()  # The classes whose rows are attacked. Without any, all rows are.

    @classmethod
    def of(cls, options: GoalOptions, model: Classifier, mapping: Mapping[str, str]) -> "TrainingAim":
        """`mapping` leads from the data's labels to the model's."""
        one_row_a_class = Dataset("", [Example(label, "", label, several=(label,)) for label in model.labels])
        aim, aimed = take_aim(options, model, one_row_a_class, mapping)
        return cls(model.labels, aim, [] if options.only_label is None else [row.id for row in aimed.examples])

    def config(self) -> dict[str, object]:
        thresholds = self.aim.thresholds and [round(value, 9) for value in self.aim.thresholds.log_odds]
        return {name: value for name, value in (("only_label", self.only), ("thresholds", thresholds)) if value}

    def covers(self, example: Example) -> bool:
        return not self.only or any(label in self.only for label in example.several)

    def rows(self, data: Dataset) -> Dataset:
        return data.having(filter(self.covers, data.examples))

    def answer(self, logits: Floats) -> list[str]:
        """The labels that these logits stand for. Where classes exclude each other, that is exactly one."""
        thresholds = self.aim.thresholds
        if thresholds and thresholds.multi_label:
            return thresholds.on(logits)
        return [self.labels[int((thresholds.leads(logits) if thresholds else logits).argmax())]]

    def answers(self, model: Classifier, data: Dataset) -> list[list[str]]:
        return list(map(self.answer, sound_logits(model, data.inputs)))

    def right(self, model: Classifier, data: Dataset) -> list[bool]:
        """For each row, whether the model gives it just its own labels."""
        answers = self.answers(model, data)
        return [set(answer) == set(row.several) for answer, row in zip(answers, data.examples, strict=True)]
