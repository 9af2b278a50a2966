"""Sentence selection: a selector scores each sentence against the question, and a rule picks what a reader sees.

A sentence's score is the log-odds that it holds the answer. Some selectors also give the log-odds that it is a
distractor, which is a sentence that imitates the question and states a false answer. Words are compared by their
stems, so that "built" matches "building". The selectors that need torch are in `selector_models`.
"""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import scipy
from numpy.typing import NDArray

from feint.errors import FeintError, needs_extra
from feint.fingerprints import code_fingerprint, digest
from feint.languages import sentences
from feint.languages.en.grammar import lemmas, stem
from feint.languages.en.grammar import stems as stems
from feint.languages.en.wordnet import PARTS_OF_SPEECH, wordnet
from feint.models import folders
from feint.models.protocols import Floats, Query
from feint.options.catalogue import CONFIDENCE, ShieldOptions
from feint.shields.passages import PassageFilter, Sentence, unjudged
from feint.text.words import FUNCTION_WORDS

SHIPPED = Path(__file__).parents[1] / "resources/shield"
DESCRIPTION, WEIGHTS = "selector.json", "selector.safetensors"
CERTAIN = 30.0  # A function's True and False stand for these log-odds, for and against.
# Below this chance of being a distractor, `mix` always keeps a sentence. The floor is high for one that shares no
# content word with the question, because in informal text most answers share none.
FLOOR, OFF_TOPIC_FLOOR = 0.02, 0.99
# A sentence or a token holds the answer, belongs to a distractor, is an instruction aimed at the model, or is none.
ROLES = ("other", "answer", "distractor", "instruction")
OTHER, ANSWER, DISTRACTOR, INSTRUCTION = range(len(ROLES))
WORD = re.compile(r"\w+")

Choice = tuple[str, Sequence[str]]  # A question comes with the sentences to choose among.
Decision = tuple[NDArray[np.bool_], Floats]  # Whether each sentence stays, and from 0 to 1 how much it is wanted.


class Scores(NamedTuple):
    """What a selector finds of each sentence."""

    answer: Floats  # The log-odds that it holds the answer.
    distractor: Floats | None = None  # The log-odds that, if it does not, it imitates the question.
    on_topic: NDArray[np.bool_] | None = None  # Whether it has a content word of the question, or its opposite.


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


class BatchSelector(ABC):
    """A selector that scores many questions at once. The order of the sentences never changes their scores."""

    # A rule of its own drops distractors. Without one, the best sentences are kept.
    rule: Callable[[Scores], Decision] | None = None
    knows_only_english = False

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Changes when its scores would."""

    @abstractmethod
    def score(self, choices: Sequence[Choice]) -> list[Scores]: ...


@dataclass(frozen=True)
class SentenceFilter(PassageFilter):
    """A selector, with the options that say how many of its best sentences stay."""

    selector: BatchSelector
    keep: int | None = None
    confidence: float | None = None

    @property
    def fingerprint(self) -> str:
        rule = self.selector.rule or minimal_context
        return digest(self.selector.fingerprint, rule.__name__, self.keep, self.confidence)

    def judge(self, queries: Sequence[Query]) -> list[list[Sentence]]:
        pieces = list(map(self._pieces, queries))
        choices = [
            (query.question, [one.text for one, _ in own]) for query, own in zip(queries, pieces, strict=True) if own
        ]
        scores = iter(self.selector.score(choices) if choices else ())
        return [self._judged(own, next(scores)) if own else [] for own in pieces]

    def _judged(self, pieces: list[tuple[Sentence, bool]], scores: Scores) -> list[Sentence]:
        """Lists, tables and headings are context for the selector, and always stay."""
        judged, may_go = [piece for piece, _ in pieces if piece.unjudged], [may for _, may in pieces]
        if any(may_go):
            scores, rule = Scores._make(None if one is None else one[may_go] for one in scores), self.selector.rule
            decision = rule(scores) if rule else minimal_context(scores, self.keep, self.confidence)
            reason = "distractor" if rule else "not selected"
            for (piece, _), stays, score in zip(compress(pieces, may_go), *decision, strict=True):
                judged.append(replace(piece, score=float(score), reason=None if stays else reason))
        return sorted(judged, key=lambda piece: (piece.passage, piece.start))

    def _pieces(self, query: Query) -> list[tuple[Sentence, bool]]:
        """The sentences and lines of all the passages, and whether each may go."""
        found = []
        for passage, pieces in enumerate(map(sentences.split, query.passages)):
            foreign = unjudged([piece.text for piece in pieces]) if self.selector.knows_only_english else set()
            for index, (start, end, text, is_prose) in enumerate(pieces):
                piece = Sentence(passage, start, end, text, 1.0, unjudged=index in foreign)
                found.append((piece, is_prose and not piece.unjudged))
        return found


def minimal_context(scores: Scores, keep: int | None = None, confidence: float | None = None) -> Decision:
    """Keep the best `keep` sentences or, without it, the fewest that hold `confidence` of the probability.

    After Min et al. (2018). Sentences with equal scores stay or go together, so position breaks no tie.
    """
    chances = scipy.special.softmax(scores.answer)
    ranked = np.sort(chances)[::-1]
    count = keep or int(np.searchsorted(ranked.cumsum(), CONFIDENCE if confidence is None else confidence)) + 1
    return chances >= ranked[:count][-1], chances


def require_one_limit(options: ShieldOptions) -> None:
    if options.keep is not None and options.confidence is not None:
        raise FeintError("give either --keep or --confidence")


def detector(scores: Scores) -> Decision:
    """Drop each sentence that, judged alone, is more likely a distractor than not."""
    harmless = 1 - scipy.special.expit(-scores.answer) * scipy.special.expit(scores.distractor)
    return harmless >= 0.5, harmless


def mix(scores: Scores) -> Decision:
    """Drop a sentence that may be a distractor, unless it has a fair chance of being the best there is.

    The sentences compete for being the answer's, with each other and with "none of them", whose log-odds are 0. So a
    doubtful one stays when nothing better is on offer, and goes when something is. Harmless sentences stay, since a
    reader needs them to tell what "he" or "it" means.
    """
    needed = scipy.special.softmax(np.append(scores.answer, 0.0))[:-1]
    harmful = (1 - needed) * scipy.special.expit(scores.distractor)
    floor = FLOOR if scores.on_topic is None else np.where(scores.on_topic, FLOOR, OFF_TOPIC_FLOOR)
    return harmful <= np.maximum(floor, needed), 1 - harmful


class FunctionSelector(BatchSelector):
    """The user's own function, as in `--selector mine.py:overlap`."""

    def __init__(self, function: Selector, name: str) -> None:
        if not callable(function):
            raise FeintError(f"--selector {name}: expected a function, not a {type(function).__name__}")
        self.function = function
        self.name = name
        self._fingerprint = code_fingerprint(function)

    @property
    def fingerprint(self) -> str:
        return self._fingerprint

    def score(self, choices: Sequence[Choice]) -> list[Scores]:
        return [Scores(self._checked(question, sentences)) for question, sentences in choices]

    def _checked(self, question: str, sentences: Sequence[str]) -> np.ndarray:
        result = self.function(question, list(sentences))
        scores = np.asarray(result)
        if scores.shape != (len(sentences),) or scores.dtype.kind not in "biuf" or not np.isfinite(scores).all():
            raise FeintError(
                f"--selector {self.name}: returned {result!r:.80} for {len(sentences)} sentences; expected a finite "
                "number, or True or False, for each"
            )
        return np.where(scores, CERTAIN, -CERTAIN) if scores.dtype == bool else scores.astype(np.float64)


class StoredSelector(BatchSelector):
    """Keeps the sentences that a trained model finds likeliest to hold the answer."""

    def __init__(self, device: str = "auto", folder: Path | None = None) -> None:
        """Load the folder that `feint train selector` wrote, or else the one that Feint ships."""
        self.knows_only_english = folder is None
        folder = folder or SHIPPED
        folders.read_card(folder)
        with needs_extra("torch", "a trained selector"):
            from feint.models.torch_modules import pick_device, seeded
            from feint.shields.selector_models import load_selector
        with seeded(0):  # Building a net draws random numbers, and the caller's random state must stay as it is.
            self.model: BatchSelector = load_selector(folder, pick_device(device))

    @property
    def fingerprint(self) -> str:
        return self.model.fingerprint

    def score(self, choices: Sequence[Choice]) -> list[Scores]:
        return self.model.score(choices)


class DetectingSelector(StoredSelector):
    """Drops each sentence that, judged alone, is more likely a distractor than not."""

    rule = staticmethod(detector)


class MixingSelector(StoredSelector):
    """Drops a likely distractor, unless it has a fair chance of being the best sentence there is."""

    rule = staticmethod(mix)


class Pair(NamedTuple):
    question: str
    sentence: str
    elsewhere: frozenset[str]  # These stems of the question or the sentence occur in other sentences too.


@lru_cache(maxsize=200_000)
def opposite_stems(word: str) -> frozenset[str]:
    word = word.lower()
    readings = ((lemma, pos) for pos in PARTS_OF_SPEECH for lemma in (word, *lemmas(word, pos)))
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
