"""A user's whole retrieval pipeline as a reader. It has its own documents, and is given only those that are planted.

feint attack app.py:ask questions.jsonl --pipeline --attack poison --match contains
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from feint.data import documents
from feint.errors import FeintError
from feint.models.function_reader import PROBE, FunctionReader
from feint.models.readers import Answer, Query
from feint.models.sources import as_function, is_name
from feint.user_code import names_a_python_file

RETRIEVED_KEYS = ("passages", "documents", "context")


@dataclass(frozen=True)
class PipelineAnswer(Answer):
    retrieved: tuple[str, ...] | None = None  # The texts that its retriever found, if the pipeline tells them.


class PipelineReader(FunctionReader):
    """Wraps `f(question, planted) -> answer`, where `planted` is a list of texts: the passages of a query.

    An answer is a text, None, or a mapping with `answer` and, if known, the `passages` that were retrieved.
    """

    probe = Query(PROBE.question, ())

    def __init__(self, model: Any) -> None:
        function = as_function(model) if names_a_python_file(model) or not is_name(model) else None
        if function is None or not _can_be_called(function.function):
            raise FeintError("--pipeline: name a function of the question and the planted documents, as in app.py:ask")
        super().__init__(function)

    def results(self, queries: Sequence[Query]) -> list[Any]:
        return [self.function(query.question, list(query.passages)) for query in queries]

    def _answer(self, result: Any, query: Query) -> Answer | Exception:
        answer = super()._answer(result, Query(query.question, ()))
        if isinstance(answer, Exception):
            return answer
        key = next((key for key in RETRIEVED_KEYS if isinstance(result, Mapping) and result.get(key) is not None), None)
        retrieved = None if key is None else documents.texts_of(documents.as_list(result[key]))
        return PipelineAnswer(answer.text, score=answer.score, retrieved=retrieved)


def _can_be_called(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind("question", [])
    except (TypeError, ValueError):
        return False
    return True
