"""A reader as the subject of a scan. Its questions are varied, and sentences are planted in its passages."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from feint.attacks.engine.referee import Case, Outcome
from feint.data.pairs import Pair
from feint.models.readers import Query
from feint.options.checks import refuse
from feint.runs.scan.kinds import PlantingKind
from feint.runs.scan.rows import Row
from feint.runs.scan.subjects import ENDPOINT_BUDGET, Kinds, Subject, transformer_budget
from feint.tasks.answering.context import AttackedContext
from feint.tasks.answering.setup import ReaderSetup
from feint.tasks.base import Task

PLANTINGS = ("distractor", "instruction", "poison")


class ReaderSubject(Subject):
    setup: ReaderSetup

    def __init__(self, task: Task, model: Any) -> None:
        super().__init__(task, model)
        self.loading_queries = 1  # A function is asked one sample question.

    def case(self, index: int) -> Case:
        question, case = self.setup.data.questions[index], self.setup.case(index)
        return replace(
            case,
            text=question.text,
            field_name="question",
            inputs={"passages": list(question.passages), "answers": case.inputs["answers"]},
            model_input=lambda text: Query(text, question.passages),
        )

    def details(self, case: Case, outcome: Outcome) -> dict[str, Any]:
        """A field that joins all of a question's passages starts at the first."""
        return super().details(case, outcome) | ({"passage": 0} if case.field_name == "passages" else {})

    def usual_budget(self) -> int:
        if self.setup.model.weights_are_hidden:
            return ENDPOINT_BUDGET  # A function may well hold a whole pipeline.
        return transformer_budget([sum(map(len, question.passages)) for question in self.setup.data.questions])

    def all_kinds(self) -> Kinds:
        kinds = super().all_kinds()
        risky = [kind.name for kind in kinds.tried if kind.may_change_label]
        kinds.tried = [kind for kind in kinds.tried if kind.name not in risky]
        kinds.skipped = dict.fromkeys(risky, "it would change what a question asks")
        has_several_passages = any(question.passages[1:] for question in self.setup.data.questions)
        for attack in map(self.task.build_attack, PLANTINGS):
            if attack.whole_context and not has_several_passages:
                kinds.skipped[attack.name] = "each question has one passage, so no reader could tell which is true"
            else:
                kinds.tried.append(PlantingKind(attack, partial(self._with_passages, attack.whole_context)))
        return kinds

    @cached_property
    def _index_by_id(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.setup.ids)}

    def _with_passages(self, whole: bool, row: Row) -> Row:
        return replace(row, case=self._passage_case(self._index_by_id[row.id], whole))

    def _passage_case(self, index: int, whole: bool) -> Case:
        question = self.setup.data.questions[index]
        context = AttackedContext(question, whole)
        return replace(
            self.setup.case(index),
            text=context.text,
            field_name=context.field,
            inputs=context.other_fields,
            model_input=lambda text: Query(question.text, context.passages_with(text)),
        )

    @cached_property
    def _case_by_text(self) -> dict[str, Case]:
        indices = reversed(range(len(self.setup.ids)))
        return {case.text: case for index in indices for case in (self._passage_case(index, False), self.case(index))}

    def pair_case(self, pair: Pair) -> Case | None:
        """A pair rewrites one of the data's questions, or the passage that answers one."""
        return self._case_by_text.get(pair.before)

    def read_training_rows(self, train: Any) -> None:
        refuse(["train"], self.task.subject)
