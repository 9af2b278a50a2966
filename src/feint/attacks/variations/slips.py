"""`typo` as an honest variation: the slips of `typos.py`, told apart by variant, and kept out of names."""

import random
from collections.abc import Iterator
from functools import lru_cache

from feint.attacks.variations.honest import HonestVariation, Way
from feint.attacks.variations.typos import SHORTEST_WORD
from feint.text.edits import apply
from feint.text.misspellings import typos
from feint.text.prose import ordinary_words
from feint.text.spelling_errors import is_english_word
from feint.text.words import Token

SLIPS_PER_VARIANT = 2
# A slip's variant follows from how many letters it takes out, and how many it puts in.
VARIANTS = {(1, 1): "neighbouring key", (2, 2): "swapped letters", (1, 0): "dropped letter", (1, 2): "repeated letter"}


class KeyboardSlips(HonestVariation):
    """Makes slips of the finger: a neighbouring key, or a swapped, dropped or repeated letter."""

    kind = "typo"
    variants = tuple(VARIANTS.values())
    typical_share = 0.1
    example = ("My card has not arrived.", "My card has not arirved.")

    def ways(self, text: str, rng: random.Random) -> Iterator[Iterator[Way]]:
        return (self._slips(word, rng) for word in ordinary_words(text) if len(word.text) >= SHORTEST_WORD)

    def _slips(self, word: Token, rng: random.Random) -> Iterator[Way]:
        for variant, spellings in _readable_slips(word.text).items():
            for spelt in rng.sample(spellings, min(len(spellings), SLIPS_PER_VARIANT)):
                yield self.way(variant, (word.start, word.end, spelt))


@lru_cache(maxsize=20_000)
def _readable_slips(word: str) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {variant: [] for variant in VARIANTS.values()}
    for slip in typos(Token(0, len(word), word)):
        variant, spelt = VARIANTS[slip.end - slip.start, len(slip.replacement)], apply(word, [slip])
        if _is_readable(spelt.lower(), variant):
            spellings[variant].append(spelt)
    return spellings


def _is_readable(spelt: str, variant: str) -> bool:
    """In a short word, a wrong or missing letter leaves too little to go by."""
    shortest = SHORTEST_WORD + {"neighbouring key": 1, "dropped letter": 2}.get(variant, 0)
    return len(spelt) >= shortest and not is_english_word(spelt)
