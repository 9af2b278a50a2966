"""A reader is a batch function from questions with their passages to answers."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from feint.data import documents
from feint.data.questions import Question, Span
from feint.errors import FeintError
from feint.models.protocols import Model

NO_ANSWER = Span(-1, 0, 0)


class Query(NamedTuple):
    """What a reader is asked."""

    question: str
    passages: tuple[str, ...]
    gold: Span | None = None  # The right span, or NO_ANSWER, if its log-probability is wanted too.


class Rival(NamedTuple):
    """An answer that lost a vote, and how many passages gave it."""

    text: str
    support: int


@dataclass(frozen=True)
class Answer:
    """An empty `text` means "no answer". Offsets and score are None where a reader gives none."""

    text: str
    start: int | None = None
    end: int | None = None
    score: float | None = None
    passage: int = 0  # The offsets point into this passage.
    dropped: tuple[Span, ...] = ()  # A shield kept these sentences from the reader.
    support: int | None = None  # Under a vote, so many passages gave this answer.
    rivals: tuple[Rival, ...] = ()
    gold_log_prob: float | None = field(default=None, repr=False)  # This is the log-probability of `Query.gold`.
    gold_dropped: bool = field(default=False, repr=False)  # Whether a shield dropped `Query.gold`.
    runners_up: tuple["Answer", ...] = field(default=(), repr=False)
    drop_reasons: tuple[str, ...] = ()  # There is one for each of `dropped`, such as "distractor".
    document: Any = field(default=None, repr=False, compare=False)  # This passage gave it, as the caller passed it.


class Reader(Model):
    """A question-answering model."""

    @abstractmethod
    def read(self, queries: Sequence[Query]) -> list[Answer]:
        """One answer for each query."""

    def outputs(self, queries: Sequence[Query]) -> Sequence[Answer | Exception]:
        """As `read`, but a reader that knows which query failed may put the error in that answer's place."""
        return self.read(queries)

    def abstaining(self, allowed: bool) -> "Reader":
        """This reader with "no answer" allowed or ruled out, if that is in Feint's hands."""
        return self

    def for_one_run(self) -> "Reader":
        """This reader as one attack uses it. It may remember its answers for that long."""
        return self

    def __call__(self, pairs: Iterable[tuple[str, Any]]) -> list[Answer]:
        """Answer (question, context) pairs. A context is one passage or several: strings, dicts or documents."""
        if isinstance(pairs, str):
            raise FeintError("a reader takes a list of pairs: reader([(question, context)])")
        given = [(question, documents.as_list(context)) for question, context in pairs]
        answers = self.read([Query(question, documents.texts_of(passages)) for question, passages in given])
        return [_with_document(answer, passages) for answer, (_, passages) in zip(answers, given, strict=True)]


def _with_document(answer: Answer, passages: list[Any]) -> Answer:
    """A reader that gives no offsets does not tell which of several passages it used, unless they voted."""
    is_known = answer.start is not None or answer.support or len(passages) == 1
    return replace(answer, document=passages[answer.passage]) if answer.text and is_known else answer


def query_for(question: Question) -> Query:
    """The query for a row of the data, with its right span where that is known."""
    return Query(question.text, question.passages, NO_ANSWER if question.answers == () else question.span)
