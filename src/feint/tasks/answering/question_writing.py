"""Writing a test set from passages, with the round trip of Alberti et al. (2019) as its check.

A phrase of a sentence is picked as the answer, and a writer makes a question for it. A reader then answers that from
the whole passage, and the question stays only if the reader finds that phrase again.
"""

import random
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from feint.attacks.passages.parsing import WH_WORDS
from feint.data.answers import RIGHT, answer_words, contains, f1
from feint.data.folders import Excerpt
from feint.data.questions import Question, Span
from feint.errors import ModelUnavailable
from feint.models.readers import Answer, Query, Reader
from feint.progress import progress
from feint.tasks.answering.answer_phrases import answer_phrases
from feint.text import sentences

WRITER_PROMPT = "{context}\n\n{question}"  # The writer is asked like a reader, with its task as the question.
TASK = 'Write a question about this text whose answer is "{answer}".'
SENTENCE_WORDS = range(7, 61)  # A shorter sentence seldom states a fact, and a longer one is seldom a sentence.
LONGEST_ANSWER = 10  # In words.
BATCH = 8
TRIES_PER_QUESTION = 10  # A writer that gives nothing of use is not kept going through a large folder.
# A user who has not read the passage could not ask such a question.
_NEEDS_THE_PASSAGE = re.compile(
    r"(?i)\b(?:(?:th(?:e|is)) (?:text|passage|sentence|article|author|writer|speaker|narrator|context)|the following"
    r"|main idea|best title|he|she|him|his|her|they|them|this|these)\b"
)


class Source(NamedTuple):
    """A sentence to ask about, and the phrase of it to ask for."""

    excerpt: Excerpt
    sentence: str
    answer: str

    @property
    def task(self) -> Query:
        return Query(TASK.format(answer=self.answer), (self.sentence,))


@dataclass
class QuestionWriter:
    writer: Reader
    reader: Reader
    left_out: Counter[str] = field(default_factory=Counter)  # The count of questions for each reason.
    _asked: set[tuple[str, ...]] = field(default_factory=set)

    def write(self, excerpts: Sequence[Excerpt], limit: int, seed: int) -> list[Question]:
        """At most `limit` questions, spread over the passages."""
        sources = islice(_sources(excerpts, random.Random(seed)), limit * TRIES_PER_QUESTION)
        questions: list[Question] = []
        with progress("write questions", limit) as advance:
            while len(questions) < limit and (batch := list(islice(sources, BATCH))):
                for source, text, span in self._checked(batch)[: limit - len(questions)]:
                    file, passage = source.excerpt
                    answers = (passage[span.start : span.end],)
                    questions.append(Question(str(len(questions) + 1), text, (passage,), answers, span, file))
                    advance(1)
        return questions

    def _checked(self, sources: list[Source]) -> list[tuple[Source, str, Span]]:
        replies = self._ask(self.writer, [source.task for source in sources])
        written = [(source, _first_question(reply.text)) for source, reply in zip(sources, replies, strict=True)]
        written = [(source, text) for source, text in written if self._is_usable(text)]
        read = self._ask(self.reader, [Query(text, (source.excerpt.text,)) for source, text in written])
        kept = []
        for (source, text), answer in zip(written, read, strict=True):
            span = _place(answer, source.excerpt.text)
            agrees = f1(answer.text, [source.answer]) >= RIGHT or contains(answer.text, [source.answer])
            if span is None or not agrees:
                self.left_out["the reader did not answer them from their passage"] += 1
            elif contains(text, [answer.text]) or len(answer.text.split()) > LONGEST_ANSWER:
                self.left_out["their answer was long or stood in the question"] += 1
            else:
                kept.append((source, text, span))
        return kept

    def _is_usable(self, text: str) -> bool:
        words = tuple(answer_words(text))
        if not set(words) & set(WH_WORDS) or _NEEDS_THE_PASSAGE.search(text):
            self.left_out["they were no questions that stand alone"] += 1
            return False
        if words in self._asked:
            self.left_out["they were repeats"] += 1
            return False
        self._asked.add(words)
        return True

    def _ask(self, model: Reader, queries: list[Query]) -> list[Answer]:
        """A single failure costs its own question, and not those that are written already."""
        outputs = model.outputs(queries) if queries else []
        failures = [output for output in outputs if isinstance(output, Exception)]
        if failures and (len(failures) == BATCH or isinstance(failures[0], ModelUnavailable)):
            raise failures[0]
        return [Answer("") if isinstance(output, Exception) else output for output in outputs]


def _sources(excerpts: Sequence[Excerpt], rng: random.Random) -> Iterator[Source]:
    """A random sentence of each passage, then a second of each, and so on. Then come the sentences' other phrases."""
    by_passage = []
    for excerpt in rng.sample(excerpts, len(excerpts)):
        texts = [piece.text for piece in sentences.split(excerpt.text) if len(piece.text.split()) in SENTENCE_WORDS]
        statements = [text for text in rng.sample(texts, len(texts)) if not text.endswith("?")]
        by_passage.append(_sources_in(excerpt, statements, rng))
    return _in_turn(by_passage)


def _sources_in(excerpt: Excerpt, statements: list[str], rng: random.Random) -> Iterator[Source]:
    """This is lazy, so that a large folder's passages are tagged only as far as they are needed."""
    by_sentence = []
    for text in statements:
        phrases = answer_phrases(text)
        by_sentence.append([Source(excerpt, text, phrase) for phrase in rng.sample(phrases, len(phrases))])
    yield from _in_turn(by_sentence)


def _in_turn(groups: Sequence[Iterable[Source]]) -> Iterator[Source]:
    waiting = deque(map(iter, groups))
    while waiting:
        if source := next(group := waiting.popleft(), None):
            waiting.append(group)
            yield source


def _first_question(reply: str) -> str:
    """A chat model may put a label before its question, or the answer behind it."""
    found = re.search(r"[^\n?:]+\?", reply)
    return found[0].strip(' *"“') if found else ""


def _place(answer: Answer, passage: str) -> Span | None:
    """Where the answer stands in the passage. A reader that writes its answer gives no offsets."""
    if answer.start is not None and answer.end is not None:
        return Span(0, answer.start, answer.end)
    text = answer.text.rstrip(".")
    found = re.search(rf"(?i)(?<!\w){re.escape(text)}(?!\w)", passage) if text else None
    return Span(0, *found.span()) if found else None
