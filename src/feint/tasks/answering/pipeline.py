"""`--pipeline`: an attack on a whole retrieval pipeline, whose own retriever decides whether a planted text is found.

The pipeline is given the passages that an attack has added or changed, and none when it is not under attack.
"""

from dataclasses import replace
from typing import Any

from feint.attacks.engine.referee import Case, Outcome
from feint.data import questions
from feint.data.answers import contains
from feint.data.formats import Data, as_table
from feint.data.questions import Questions
from feint.errors import FeintError
from feint.models.pipeline_reader import PipelineAnswer, PipelineReader
from feint.models.readers import Query
from feint.options.checks import refuse
from feint.options.groups import Options
from feint.tasks.answering.setup import ReaderSetup


def pipeline_questions(data: Data, options: Options) -> Questions:
    """The questions of a file or a Python value, which need no context."""
    refuse(options.given("text_column"), "a pipeline")
    table = as_table(data, (*questions.HEADERS, options.label_column), options.encoding)
    return questions.to_questions(table, options.label_column, options.no_labels, needs_context=False)


def load_pipeline(model: Any, options: Options) -> PipelineReader:
    if options.given("shield", "selector", "keep", "confidence", "vote", "prune"):
        raise FeintError(
            "--pipeline: Feint cannot reach what it retrieves; put the shield or the vote in your function"
        )
    refuse(options.given("prompt", "revision", "output"), "a pipeline")
    options.require_all_taken("this attack or a pipeline")
    return PipelineReader(model)


def without_passages(data: Questions) -> Questions:
    """The questions as a pipeline is asked them when nothing is planted."""
    return replace(data, questions=[replace(question, passages=(), span=None) for question in data.questions])


class PipelineSetup(ReaderSetup):
    is_pipeline = True

    def case(self, index: int) -> Case:
        context = self._contexts[self.ids[index]]
        originals = set(context.passages_with(context.text))

        def planted(text: str) -> Query:
            new = (passage.strip() for passage in context.passages_with(text) if passage not in originals)
            return Query(context.question.text, tuple(filter(None, new)))

        return replace(super().case(index), model_input=planted)

    def details(self, case: Case, outcome: Outcome) -> dict[str, Any]:
        """Where the pipeline tells what it retrieved, `retrieved` says whether the planted answer was in that."""
        details = super().details(case, outcome)
        before: PipelineAnswer = outcome.before
        after: PipelineAnswer = outcome.after
        if details and outcome.edits and after.retrieved is not None and "planted" in outcome.details:
            new = [text for text in after.retrieved if text not in (before.retrieved or ())]
            details["retrieved"] = any(contains(text, outcome.details["planted"]) for text in new)
        return details
