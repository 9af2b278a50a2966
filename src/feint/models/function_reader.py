"""A Python function as a reader."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from feint.errors import FeintError
from feint.models.readers import Answer, Query, Reader
from feint.models.sources import ModelFunction
from feint.seeds import digest

SEPARATOR = "\n\n"
LONG_WORD = re.compile(r"\w{4,}")
PROBE = Query("Who built the mill?", ("The mill stands by a river. Ada Finch built the mill in 1850.",))


class FunctionReader(Reader):
    """Wraps `f(pairs) -> answers`, or `f(question, context) -> answer`.

    An answer is a text, None for "no answer", or a mapping with `answer` (or `text`) and, if known,
    `start` and `score`. Several passages reach the function as one context, a blank line between them.
    """

    probe = PROBE  # Its answer to this query stands for a function whose source is unknown.

    def __init__(self, model: ModelFunction) -> None:
        self.function = model.function
        self.name = model.name
        self.source = model.source
        self.checksum = model.checksum
        self.may_change_unseen = model.may_change_unseen
        self.max_total_queries = model.endpoint.max_total_queries if model.endpoint else None
        self.concurrency = model.endpoint.concurrency if model.endpoint else 1
        self.one_at_a_time = _takes_two_arguments(self.function)

    @property
    def fingerprint(self) -> str:
        try:
            probe = None if self.source else self.read([self.probe])[0].text
        except (Exception, SystemExit):
            probe = None
        return digest(self.source, self.name.rpartition(":")[2], probe)

    def read(self, queries: Sequence[Query]) -> list[Answer]:
        answers = self.outputs(queries)
        for answer in answers:
            if isinstance(answer, Exception):
                raise answer
        return cast(list[Answer], answers)

    def outputs(self, queries: Sequence[Query]) -> Sequence[Answer | Exception]:
        return list(map(self._answer, self.results(queries), queries))

    def results(self, queries: Sequence[Query]) -> list[Any]:
        """What the function returns for each query, as it stands."""
        pairs = [(query.question, SEPARATOR.join(query.passages)) for query in queries]
        results = [self.function(*pair) for pair in pairs] if self.one_at_a_time else self.function(pairs)
        if isinstance(results, str | Mapping | Answer):
            results = [results]  # Some libraries leave out the list around a single answer.
        if results is None or len(results := list(results)) != len(pairs):
            raise FeintError(f"{self.name}: must return one answer for each (question, context) pair")
        return results

    def _answer(self, result: Any, query: Query) -> Answer | Exception:
        """One result of the function as an answer, with offsets if it can be placed in one passage."""
        if isinstance(result, Exception):
            return result
        given = vars(result) if isinstance(result, Answer) else result
        given = given if isinstance(given, Mapping) else {"answer": given}
        text = given.get("answer", given.get("text", given))
        if not isinstance(text, str | None):
            raise FeintError(f"{self.name}: returned {result!r:.80}; expected a text or a mapping with 'answer'")
        answer = Answer((text or "").strip(), score=None if given.get("score") is None else float(given["score"]))
        context = SEPARATOR.join(query.passages)
        start = given.get("start")
        if start is None or not context.startswith(answer.text, int(start)):
            start = context.find(answer.text) if context.count(answer.text) == 1 else -1
        for index, passage in enumerate(query.passages):
            if answer.text and 0 <= start <= len(passage) - len(answer.text):
                return replace(answer, start=int(start), end=int(start) + len(answer.text), passage=index)
            start -= len(passage) + len(SEPARATOR)
        return answer


def is_reader(model: ModelFunction) -> bool:
    """Whether a function answers questions, for when there are no data to tell. A sample question decides."""
    if model.endpoint and model.endpoint.prompt:
        return "context" in model.endpoint.slots
    reader = FunctionReader(model)
    if reader.one_at_a_time:
        return True
    try:
        (result,) = reader.results([PROBE])
    except (Exception, SystemExit):
        return False
    if isinstance(result, Mapping):
        return "answer" in result or isinstance(result.get("text"), str)
    if isinstance(result, str):
        # A bare string may also be a classifier's label, but that is never empty and does not quote the passage.
        return not result.strip() or _quotes_the_passage(result.strip()) or _fails_on_a_single_text(model)
    return isinstance(result, Answer | None)


def _quotes_the_passage(answer: str) -> bool:
    """Very short strings do not count, since a label such as "1" or "a" is found in any text."""
    (passage,) = PROBE.passages
    shared_words = set(LONG_WORD.findall(answer.lower())) & set(LONG_WORD.findall(passage.lower()))
    return bool(shared_words) or (len(answer) > 2 and answer in passage)


def _fails_on_a_single_text(model: ModelFunction) -> bool:
    try:
        return isinstance(next(iter(model.function([PROBE.question]))), Exception)
    except (Exception, SystemExit):
        return True


def _takes_two_arguments(function: Callable[..., Any]) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # A function written in C may have no signature.
        return False
    return sum(item.default is item.empty and item.kind < item.VAR_POSITIONAL for item in parameters) == 2
