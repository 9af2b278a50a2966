"""`--prune`: dropping what is beside the question, as Provence does (Chirkova et al. 2025), to save the reader's time.

The tagger already says how likely each sentence is to hold the answer, so this costs no further pass of a model.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from feint.shields.passages import Sentence

IRRELEVANT = "irrelevant"


@dataclass(frozen=True)
class Pruning:
    """`benchmarks/pruning.py --split dev` shows how these were chosen."""

    least_words: int = 200  # The likeliest sentences stay until they have so many words,
    chance: float = 0.1  # and so does any other with this chance of holding the answer.

    def pruned(self, judged: Sequence[Sentence], chances: Sequence[float]) -> list[Sentence]:
        """The pieces of one query's passages, each of which has a chance of holding the answer."""
        left = [index for index, sentence in enumerate(judged) if sentence.reason is None]
        previous = dict(zip(left[1:], left, strict=False))
        kept: set[int] = set()
        words = 0
        for index in sorted(left, key=lambda index: -chances[index]):
            if words >= self.least_words and chances[index] < self.chance:
                break
            # The sentence before often says who "he" or "it" is.
            for other in {index, previous.get(index, index)} - kept:
                if judged[other].passage == judged[index].passage:
                    kept.add(other)
                    words += len(judged[other].text.split())
        return [
            sentence
            if sentence.reason or index in kept
            else Sentence(*sentence[:4], chances[index]).because(IRRELEVANT)
            for index, sentence in enumerate(judged)
        ]
