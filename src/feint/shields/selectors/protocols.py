"""What a selector is, and the pairs that the learned ones read.

A selector scores each sentence of a passage against a question, and a rule turns the scores into the sentences that
a reader gets to see. A distractor is a sentence that imitates the question and states a false answer. Words are
compared by their stems, so that "built" matches "building".
"""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from feint.models.protocols import Floats
from feint.text import grammar
from feint.text.grammar import stem
from feint.text.lexicon import PARTS_OF_SPEECH, wordnet
from feint.text.words import FUNCTION_WORDS

OTHER, ANSWER, DISTRACTOR = range(3)  # These are the roles that a sentence can have for a question.
WORD = re.compile(r"\w+")

Choice = tuple[str, Sequence[str]]  # A question comes with the sentences to choose among.


class Scores(NamedTuple):
    """What a selector finds of each sentence."""

    answer: Floats  # The log-odds that it holds the answer.
    distractor: Floats | None = None  # The log-odds that, if it does not, it imitates the question.
    on_topic: NDArray[np.bool_] | None = None  # Whether it has a content word of the question, or its opposite.

    def only(self, chosen: list[bool]) -> "Scores":
        """The scores of the chosen sentences alone."""
        return Scores._make(None if values is None else values[chosen] for values in self)


class Selector(Protocol):
    """A function that scores a passage's sentences against a question, passed as `selector=`."""

    def __call__(self, question: str, sentences: list[str], /) -> Sequence[float]:
        """Say how likely each sentence is to hold the answer.

        Args:
            question: The question.
            sentences: The sentences of all its passages.

        Returns:
            A number for each sentence, higher for a likelier one. The shield keeps the best `keep` of them, or else
            reads them as log-odds and keeps enough to hold `confidence`. With True and False, it keeps those that
            are True, or all if none is.
        """


class Decision(NamedTuple):
    kept: list[bool]
    scores: list[float]  # From 0 to 1: how much the rule wants each sentence.


class Rule(Protocol):
    """From a selector's scores to the sentences that a reader gets to see."""

    reason: ClassVar[str]  # This says why it drops a sentence.

    def config(self) -> str:
        """Whatever decides its choices, for the shield's fingerprint."""

    def decide(self, scores: Scores) -> Decision: ...


class BatchSelector(ABC):
    """A selector that scores many questions at once. The order of the sentences never changes their scores."""

    revision = 1  # It rises whenever the selector's choices change.
    rule: Rule | None = None  # Without a rule of its own, the best sentences are kept.

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Changes when its scores would."""

    @abstractmethod
    def score(self, choices: Sequence[Choice]) -> list[Scores]: ...


class Pair(NamedTuple):
    question: str
    sentence: str
    elsewhere: frozenset[str]  # These stems of the question or the sentence occur in other sentences too.


def stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, WORD.findall(text)))


@lru_cache(maxsize=200_000)
def opposite_stems(word: str) -> frozenset[str]:
    word = word.lower()
    readings = ((lemma, pos) for pos in PARTS_OF_SPEECH for lemma in (word, *grammar.lemmas(word, pos)))
    return frozenset(stem(other) for reading in readings for other in wordnet().opposites(*reading))


def pairs(question: str, sentences: Sequence[str]) -> list[Pair]:
    """The question paired with each sentence. A repeated sentence counts once, or copies would support each other."""
    question_stems = stems(question)
    stems_of = {sentence: stems(sentence) for sentence in sentences}
    counts = Counter(key for keys in stems_of.values() for key in keys)
    elsewhere = {
        sentence: frozenset(key for key in question_stems | keys if counts[key] > (key in keys))
        for sentence, keys in stems_of.items()
    }
    return [Pair(question, sentence, elsewhere[sentence]) for sentence in sentences]


def echoes(question: str, sentences: Sequence[str]) -> NDArray[np.bool_]:
    """Whether each sentence is on topic: it repeats a content word of the question, or has the opposite of one.

    If the question has only function words, as "Who is it?" does, every sentence counts.
    """
    words = [word for word in WORD.findall(question) if word.lower() not in FUNCTION_WORDS]
    asked = frozenset(map(stem, words)).union(*map(opposite_stems, words)) - FUNCTION_WORDS
    return np.array([not asked or not asked.isdisjoint(stems(sentence)) for sentence in sentences])
