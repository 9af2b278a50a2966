"""Drills: short phrases around the words that carry a text's label, with that word misspelt or swapped.

In a whole text, a transformer can answer from the other words, and learns little about the edited one. In a phrase it
cannot, and a phrase costs a quarter as much. The answer to learn is what the model first said to the clean phrase.
"""

import random
from collections.abc import Sequence

import torch

from feint.hardening.ranked_edits import EditRanker
from feint.models.protocols import Trainable
from feint.text.edits import Edits, apply, overlap
from feint.text.words import tokenize
from feint.training.targets import Targets

WORDS_PER_TEXT = 2
REACH = 2  # A phrase has at most so many tokens on either side of its word.


class Drills:
    def __init__(
        self, model: Trainable, original: Trainable, ranker: EditRanker, targets: Targets, per_word: int
    ) -> None:
        """`original` is a copy of the model from before hardening."""
        self.model = model
        self.original = original
        self.ranker = ranker
        self.targets = targets
        self.per_word = per_word

    def loss(self, rows: list[int], worst: Sequence[Sequence[Edits]], rng: random.Random) -> torch.Tensor:
        """`worst` has each row's most harmful edits, which show the words that carry its label."""
        clean, edited = [], []
        for row, harmful in zip(rows, worst, strict=True):
            text = self.ranker.data.examples[row].text
            tokens = tokenize(text)
            for edits in harmful[:WORDS_PER_TEXT]:
                start = _before([token.start for token in tokens], edits[0].start, rng.randint(0, REACH))
                end = -_before([-token.end for token in tokens[::-1]], -edits[-1].end, rng.randint(0, REACH))
                clean.append(text[start:end])
                others = [
                    other
                    for other in self.ranker.candidates(row).edits
                    if overlap(other[-1:], edits[-1:]) and start <= other[0].start and other[-1].end <= end
                ]
                for drawn in [edits, *rng.choices(others or [edits], k=self.per_word - 1)]:
                    edited.append(apply(text[:end], drawn)[start:])
        with torch.no_grad():
            before = self.original.forward(self.original.encode(clean)).repeat_interleave(self.per_word, dim=0)
        return self.targets.divergence(before, self.model.forward(self.model.encode(edited)))


def _before(starts: Sequence[int], offset: int, count: int) -> int:
    """Where the token starts that stands `count` places before the one at this offset."""
    return min([offset, *[start for start in starts if start <= offset][-count - 1 :]])
