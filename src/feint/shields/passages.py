"""A shield takes distractors and planted instructions out of passages before a reader sees them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from typing import Any, ClassVar, NamedTuple

from feint.data.questions import Span
from feint.models.readers import NO_ANSWER, Answer, Query, Reader
from feint.seeds import digest
from feint.shields.selectors.protocols import BatchSelector, Decision, Rule
from feint.shields.wrapping import WrappingReader
from feint.text import sentences
from feint.text.edits import Edits, apply, before_deletions, moved
from feint.text.sentences import Piece

REMEMBERED_QUERIES = 10_000


class _Values(NamedTuple):
    passage: int
    start: int
    end: int
    text: str
    score: float  # From 0 to 1: how much the shield wants it kept.


class Sentence(_Values):
    """A sentence, clause or line that a shield judged. It unpacks as five values, and a dropped one has a `reason`."""

    reason: str | None = None

    def __repr__(self) -> str:
        return super().__repr__().removesuffix(")") + (f", reason={self.reason!r})" if self.reason else ")")

    def because(self, reason: str) -> "Sentence":
        dropped = Sentence(*self)
        dropped.reason = reason
        return dropped


@dataclass(frozen=True)
class Filtered:
    """`passages` are the cleaned texts, one for each that came in, and empty where nothing was left."""

    passages: list[Any]
    dropped: list[Sentence]
    kept: list[Sentence]  # A named selector always keeps lists, tables and headings, and does not list them here.


class PassageFilter(ABC):
    """Decides what of a question's passages a reader gets to see."""

    closes_up: ClassVar[bool] = False  # Whether a line that it leaves empty goes too.

    @property
    @abstractmethod
    def revision(self) -> int:
        """It rises whenever the filter's choices change."""

    @property
    @abstractmethod
    def identity(self) -> tuple[str, str]:
        """The fingerprint of its model, and the settings that act on that model's scores."""

    @abstractmethod
    def judge(self, queries: Sequence[Query]) -> list[list[Sentence]]:
        """For each query, the pieces of its passages in order. Those that are to go have a `reason`."""

    def filter(self, queries: Sequence[Query]) -> list[tuple[Filtered, list[Edits]]]:
        """For each query, what is left of its passages, and the deletions that led there."""
        return [
            _applied(query.passages, judged, self.closes_up)
            for query, judged in zip(queries, self.judge(queries), strict=True)
        ]


@dataclass(frozen=True)
class SentenceFilter(PassageFilter):
    """A selector and the rule that acts on its scores."""

    selector: BatchSelector
    rule: Rule

    @property
    def revision(self) -> int:
        return self.selector.revision

    @property
    def identity(self) -> tuple[str, str]:
        return self.selector.fingerprint, self.rule.config()

    def judge(self, queries: Sequence[Query]) -> list[list[Sentence]]:
        pieces_by_query = [
            [(index, piece) for index, passage in enumerate(query.passages) for piece in sentences.split(passage)]
            for query in queries
        ]
        choices = [
            (query.question, [piece.text for _, piece in pieces])
            for query, pieces in zip(queries, pieces_by_query, strict=True)
            if pieces
        ]
        all_scores = iter(self.selector.score(choices) if choices else ())
        results = []
        for pieces in pieces_by_query:
            # Lists, tables and headings are context for the selector, and always stay.
            is_prose = [piece.prose for _, piece in pieces]
            scores = next(all_scores).only(is_prose) if pieces else None
            decision = self.rule.decide(scores) if scores and any(is_prose) else Decision([], [])
            judged = []
            for (index, piece), stays, score in zip(compress(pieces, is_prose), *decision, strict=True):
                sentence = Sentence(index, piece.start, piece.end, piece.text, score)
                judged.append(sentence if stays else sentence.because(self.rule.reason))
            results.append(judged)
        return results


def _applied(passages: Sequence[str], judged: Sequence[Sentence], close_up: bool) -> tuple[Filtered, list[Edits]]:
    dropped = [sentence for sentence in judged if sentence.reason]
    kept = [sentence for sentence in judged if not sentence.reason]
    dropped_by_passage: list[list[Piece]] = [[] for _ in passages]
    for index, start, end, text, _ in dropped:
        dropped_by_passage[index].append(Piece(start, end, text, prose=True))
    deletions = [sentences.removal(*both, close_up) for both in zip(passages, dropped_by_passage, strict=True)]
    return Filtered(list(map(apply, passages, deletions)), dropped, kept), deletions


class ShieldedReader(WrappingReader):
    """A reader behind a sentence filter. Its offsets point into the passages as they came in."""

    def __init__(self, reader: Reader, sentence_filter: PassageFilter) -> None:
        super().__init__([reader])
        self.reader = reader
        self.sentence_filter = sentence_filter
        self.name = f"{reader.name} (shielded)"
        self.revision = sentence_filter.revision
        self._remembered: dict[Query, Answer | Exception] | None = None

    @property
    def fingerprint(self) -> str:
        return digest(self.reader.fingerprint, *self.sentence_filter.identity)

    def abstaining(self, allowed: bool) -> "ShieldedReader":
        return ShieldedReader(self.reader.abstaining(allowed), self.sentence_filter)

    def for_one_run(self) -> "ShieldedReader":
        """Attacked copies of a passage often shorten to the same text, which the reader then gets only once."""
        reader = ShieldedReader(self.reader, self.sentence_filter)
        reader._remembered = {}
        return reader

    def outputs(self, queries: Sequence[Query]) -> list[Answer | Exception]:
        results = self.sentence_filter.filter(queries)
        shortened = [
            Query(query.question, tuple(filtered.passages), _gold_after(query.gold, deletions))
            for query, (filtered, deletions) in zip(queries, results, strict=True)
        ]
        return [
            answer
            if isinstance(answer, Exception)
            else replace(
                _restored(answer, query.passages, deletions),
                dropped=tuple(Span(sentence.passage, sentence.start, sentence.end) for sentence in filtered.dropped),
                drop_reasons=tuple(str(sentence.reason) for sentence in filtered.dropped),
                gold_dropped=query.gold is not None and short.gold is None,
            )
            for query, short, (filtered, deletions), answer in zip(
                queries, shortened, results, self._answers(shortened), strict=True
            )
        ]

    def _answers(self, queries: Sequence[Query]) -> list[Answer | Exception]:
        """The reader's answers. A query with nothing left of its passages needs no reader."""
        known = {} if self._remembered is None else self._remembered
        new = [query for query in dict.fromkeys(queries) if query not in known and "".join(query.passages).strip()]
        known.update(zip(new, self.reader.outputs(new) if new else (), strict=True))
        answers = [known.get(query, Answer("")) for query in queries]
        for oldest in list(islice(known, max(0, len(known) - REMEMBERED_QUERIES))):
            del known[oldest]
        return answers


def _gold_after(gold: Span | None, deletions: Sequence[Edits]) -> Span | None:
    """Where the true answer stands in the shortened passages; None if it was dropped."""
    if gold is None or gold == NO_ANSWER:
        return gold
    place = moved(gold.start, gold.end, deletions[gold.passage])
    return place and Span(gold.passage, *place)


def _restored(answer: Answer, passages: Sequence[str], deletions: Sequence[Edits]) -> Answer:
    """The answer with its offsets in the passages as they came in."""
    others: Iterable[Answer] = (_restored(other, passages, deletions) for other in answer.runners_up)
    answer = replace(answer, runners_up=tuple(others))
    if answer.start is None or answer.end is None:
        return answer
    start, end = before_deletions(answer.start, answer.end, deletions[answer.passage])
    text = passages[answer.passage][start:end].rstrip()
    return replace(answer, text=text, start=start, end=start + len(text))
