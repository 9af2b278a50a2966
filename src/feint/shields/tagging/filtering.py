"""The default shield's filter: it drops the distractors and the instructions that the tagger finds.

Each passage is tagged alone, so another passage can never count against a sentence. It can count for one: what looks
like a distractor stays if another passage says the same.
"""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Protocol

import numpy as np

from feint.models.readers import Query
from feint.seeds import digest
from feint.shields.passages import PassageFilter, Sentence
from feint.shields.selectors.protocols import stems
from feint.shields.tagging.cutting import stretches
from feint.shields.tagging.pruning import Pruning
from feint.shields.tagging.roles import ANSWER, DISTRACTOR, INSTRUCTION, ROLES, Tags
from feint.text import sentences
from feint.text.words import FUNCTION_WORDS

HARMS = [DISTRACTOR, INSTRUCTION]


class Tagging(Protocol):
    @property
    def fingerprint(self) -> str: ...

    def tag(self, pairs: Sequence[tuple[str, str]]) -> list[Tags]: ...


@dataclass(frozen=True)
class Thresholds:
    """`benchmarks/tune_shield.py` shows how these were chosen."""

    distractor: float = 0.2  # A stretch is dropped from this mean chance of being a distractor,
    instruction: float = 0.4  # or from this one of being an instruction.
    agreement: float = 0.5  # A sentence agrees with another that has this share of the words it adds to the question.


class TaggingFilter(PassageFilter):
    closes_up = True

    def __init__(self, tagger: Tagging, thresholds: Thresholds | None = None, pruning: Pruning | None = None) -> None:
        self.tagger = tagger
        self.pruning = pruning
        self.thresholds = thresholds or Thresholds()

    @property
    def revision(self) -> int:
        return 2

    @property
    def identity(self) -> tuple[str, str]:
        pruning = astuple(self.pruning) if self.pruning else ()
        return self.tagger.fingerprint, digest((*astuple(self.thresholds), *pruning))

    def judge(self, queries: Sequence[Query]) -> list[list[Sentence]]:
        pairs = list(dict.fromkeys((query.question, passage) for query in queries for passage in query.passages))
        tags = dict(zip(pairs, self.tagger.tag(pairs), strict=True))
        results = []
        for query in queries:
            judged = [
                sentence
                for index, passage in enumerate(query.passages)
                for sentence in self._judge_passage(index, passage, tags[query.question, passage])
            ]
            judged = [self._unless_agreed(sentence, judged, query.question) for sentence in judged]
            if self.pruning:
                tags_by_passage = [tags[query.question, passage] for passage in query.passages]
                chances = [_answer_chance(sentence, tags_by_passage[sentence.passage]) for sentence in judged]
                judged = self.pruning.pruned(query, judged, chances)
            results.append(judged)
        return results

    def _judge_passage(self, index: int, passage: str, tags: Tags) -> Iterator[Sentence]:
        harms = tags.chances[:, HARMS]
        thresholds = np.array([self.thresholds.distractor, self.thresholds.instruction])
        # The scale makes a token of which the tagger is sure weigh the same on both sides of any threshold.
        gains = (harms - thresholds) / np.where(harms > thresholds, 1 - thresholds, thresholds)
        for piece in sentences.split(passage):
            first, last = np.searchsorted(tags.starts, (piece.start, piece.end))
            if first == last:
                yield Sentence(index, piece.start, piece.end, piece.text, 1.0)
                continue
            starts = [0, *(tags.starts[first + 1 : last] - piece.start).tolist()]
            for tokens, goes in stretches(piece.text, starts, gains[first:last].max(1).tolist()):
                text = piece.text[starts[tokens.start] : [*starts, None][tokens.stop]].rstrip()
                start, rows = piece.start + starts[tokens.start], slice(first + tokens.start, first + tokens.stop)
                sentence = Sentence(
                    index, start, start + len(text), text, max(0.0, 1 - float(harms[rows].mean(0).sum()))
                )
                yield sentence.because(ROLES[HARMS[gains[rows].mean(0).argmax()]]) if goes else sentence

    def _unless_agreed(self, sentence: Sentence, judged: Sequence[Sentence], question: str) -> Sentence:
        """Only text that stays can vouch for a sentence, or copies of a distractor would save each other."""
        if sentence.reason != ROLES[DISTRACTOR]:
            return sentence
        added = stems(sentence.text) - stems(question) - FUNCTION_WORDS
        others = (other for other in judged if other.passage != sentence.passage and other.reason is None)
        agreed = any(len(added & stems(other.text)) > self.thresholds.agreement * len(added) for other in others)
        return Sentence(*sentence) if agreed else sentence


def _answer_chance(sentence: Sentence, tags: Tags) -> float:
    """What stays although it looks like a distractor is close to the question too, so that role counts as well."""
    first, last = np.searchsorted(tags.starts, (sentence.start, sentence.end))
    return float(tags.chances[first:last, [ANSWER, DISTRACTOR]].sum(1).mean()) if first < last else 0.0
