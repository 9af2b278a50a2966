"""A reader is a batch function from questions with their passages to answers."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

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

    def __call__(self, pairs: Iterable[tuple[str, str | Sequence[str]]]) -> list[Answer]:
        """Answer (question, context) pairs. A context is one passage or a list of them."""
        if isinstance(pairs, str):
            raise FeintError("a reader takes a list of pairs: reader([(question, context)])")
        return self.read([Query(question, as_passages(context)) for question, context in pairs])


def as_passages(context: str | Iterable[str]) -> tuple[str, ...]:
    return (context,) if isinstance(context, str) else tuple(context)


def query_for(question: Question) -> Query:
    """The query for a row of the data, with its right span where that is known."""
    return Query(question.text, question.passages, NO_ANSWER if question.answers == () else question.span)
