"""A classifier as the subject of a scan."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from feint.attacks.engine.goals import NO_LABEL, TINY, Goal, Thresholds
from feint.attacks.engine.referee import Case
from feint.data.examples import Dataset, Example, read_examples
from feint.data.labels import match_labels, match_several
from feint.data.pairs import Pair
from feint.errors import FeintError
from feint.models.function_classifier import PROBES
from feint.models.protocols import Floats, Refittable, Trainable
from feint.runs.scan.subjects import FAST_BUDGET, FUNCTION_BUDGET, Subject, transformer_budget
from feint.runs.scan.summary import Origin
from feint.tasks.base import Task
from feint.tasks.classification.aims import class_named
from feint.tasks.classification.setup import OTHER_ROWS, ClassifierSetup


@dataclass(frozen=True)
class OtherLabels(Goal):
    """Any label of a multi-label model goes on or off. To an honest user, one label too many is a failure too."""

    thresholds: Thresholds
    true: Sequence[str]

    @property
    def gold(self) -> str:
        return ", ".join(self.true) or NO_LABEL

    def margin(self, output: Floats) -> float:
        leads = zip(self.thresholds.labels, self.thresholds.leads(output).tolist(), strict=True)
        return min(lead if label in self.true else -lead or -TINY for label, lead in leads)

    def read(self, output: Floats) -> str:
        return ", ".join(self.thresholds.on(output)) or NO_LABEL


class ClassifierSubject(Subject):
    setup: ClassifierSetup

    def __init__(self, task: Task, model: Any) -> None:
        super().__init__(task, model)
        classifier = self.setup.model
        self.classes = classifier.labels
        self.can_be_hardened = isinstance(classifier, Trainable | Refittable)
        self.loading_queries = 2 * len(PROBES) + (OTHER_ROWS + 1) * (task.options.only_label is not None)
        self.training_rows: Sequence[Example] = ()

    def case(self, index: int) -> Case:
        return self._case(self.setup, index)

    def _case(self, setup: ClassifierSetup, index: int) -> Case:
        case, aim = setup.case(index), setup.aim
        if case.goal is None or aim.thresholds is None or aim.watched or not setup.model.multi_label:
            return case
        return replace(case, goal=partial(_same_labels, aim.thresholds, setup.data.examples[index]))

    def speed_up(self) -> None:
        self.setup.fast_copy = self.setup.model.untimed_copy(self.setup.data.inputs)

    def usual_budget(self) -> int:
        model = self.setup.model
        if model.window is None:
            return FAST_BUDGET if model.fast else FUNCTION_BUDGET
        lengths = [len(example.text) + len(example.other or "") for example in self.setup.data.examples]
        return FAST_BUDGET if model.fast else transformer_budget(lengths)

    @cached_property
    def _example_by_text(self) -> dict[str, Example]:
        return {example.text: example for example in reversed(self.setup.data.examples)}

    def pair_case(self, pair: Pair) -> Case | None:
        """A pair has its own label, or else that of the same text in the data, or else the model's answer."""
        setup = self.setup
        example = self._example_by_text.get(pair.before)
        if example is None and len(setup.data.fields) > 1:
            return None
        example = example or Example(pair.id, pair.before, None)
        if pair.labels:
            labels = tuple(self._class_named(pair, label) for label in pair.labels)
            example = replace(example, label=", ".join(labels), several=labels)
        return self._case(replace(setup, data=replace(setup.data, examples=[example], labelled=False)), 0)

    def _class_named(self, pair: Pair, label: str) -> str:
        model = self.setup.model
        if len(pair.labels) > 1 and not model.multi_label:
            raise FeintError(f"{pair.place}: expected one label, found several")
        numbered = {str(index): name for index, name in enumerate(model.labels) if model.ordered}
        mapping = self.setup.label_mapping or ({} if numbered.keys() & set(model.labels) else numbered)
        try:
            return class_named("pairs", label, model, mapping)
        except FeintError:
            raise FeintError(f"{pair.place}: label {label!r:.60} is none of the model's classes") from None

    def read_training_rows(self, train: Any) -> None:
        options, model = self.task.options, self.setup.model
        rows: Dataset = read_examples(train, options.text_column, options.label_column, options.encoding)
        rows = rows.editing(options.field)
        if model.multi_label:
            rows, _ = match_several(rows, model.labels, self.setup.label_mapping)
        else:
            rows.require_single_labels()
            rows, _ = match_labels(rows, model.labels, self.setup.label_mapping, model.ordered)
        self.training_rows = [example for example in rows.examples if example.label is not None]
        if not self.training_rows:
            raise FeintError(f"{rows.source}: --train needs labels; name their column with --label-column")

    def origin(self, cause: str, label: str) -> Origin | None:
        patterns = [_as_a_word(word) for word in cause.split()]
        inside: list[bool] = []
        outside: list[bool] = []
        for example in self.training_rows:
            holds_cause = all(pattern.search(example.text) for pattern in patterns)
            (inside if label in example.several else outside).append(holds_cause)
        if not inside or not outside:
            return None
        return Origin(label, sum(inside) / len(inside), sum(outside) / len(outside), len(inside), len(outside))


def _same_labels(thresholds: Thresholds, example: Example, logits: Floats) -> Goal:
    return OtherLabels(thresholds, thresholds.on(logits) if example.label is None else example.several)


def _as_a_word(word: str) -> re.Pattern[str]:
    """A sign such as an emoji counts wherever it stands, and a word only where it is not part of a longer one."""
    opening = r"(?<!\w)" if word[0].isalnum() else ""
    closing = r"(?!\w)" if word[-1].isalnum() else ""
    return re.compile(opening + re.escape(word) + closing, re.IGNORECASE)
