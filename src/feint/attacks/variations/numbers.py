"""`number`: a slightly different amount, as in CheckList's invariance tests (Ribeiro et al. 2020).

Sums of money, counts of things and the numbers of orders or rooms change. Ratings, years and codes stay, and so does a
text with two numbers, since it may compare them.
"""

import random
import re
from collections.abc import Iterator

from feint.attacks.variations.honest import HonestVariation, Way
from feint.text import grammar
from feint.text.prose import matches_outside_code
from feint.text.words import is_content_word, match_case

WORDS = "two three four five six seven eight nine ten".split()
NUMBERED = "order ticket invoice booking room seat table flight case number".split()
UNITS = "seconds minutes hours days nights weeks months years dollars euros pounds miles".split()
RATINGS = frozenset("stars points thumbs marks".split())
SHARES = (0.05, 0.1, 0.2, 0.25)  # A number moves up or down by these shares of itself, and by at least 1.
_NUMBER = re.compile(rf"\d+(?:\.\d{{2}})?|\b(?ai:{'|'.join(WORDS)})\b")
_MONEY = r"(?<=[$£€])[1-9][0-9]{0,5}|(?<!\S)[1-9][0-9]{0,5}(?= ?(?:[$£€]|USD|EUR|GBP))"
# A number in words often counts what the text goes on to name, so it changes only as a measure.
_IN_WORDS = rf"(?ai:{'|'.join(WORDS)})(?= (?:{'|'.join(UNITS)})\b)"
_COUNT = rf"(?<!\S)(?:[1-9][0-9]{{0,2}}|{_IN_WORDS})(?= (?P<noun>[a-z]+)\b)"
_REFERENCE = "|".join(rf"(?<=\b(?ai:{word}) )[1-9][0-9]{{1,11}}" for word in NUMBERED)
_AMOUNT = re.compile(rf"(?:{_MONEY}|{_REFERENCE}|{_COUNT})(?![\w/%-]|[,:]\d|\.\d{{3}})")


class Numbers(HonestVariation):
    """Changes a sum of money, a count or an order's number a little."""

    kind = "number"
    variants = ("larger", "smaller")
    may_change_label = True
    example = ("I was charged $20 for it.", "I was charged $24 for it.")

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        if len(_NUMBER.findall(text)) != 1:
            return
        for found in matches_outside_code(_AMOUNT, text):
            if found["noun"] is None or _is_counted(found["noun"]):
                yield [self.way(variant, (*found.span(), other)) for variant, other in _nearby(found[0])]


def _is_counted(word: str) -> bool:
    is_plural = any(base != word for base in grammar.lemmas(word, "NOUN"))
    return is_plural and is_content_word(word) and word not in RATINGS


def _nearby(written: str) -> Iterator[tuple[str, str]]:
    """Numbers close by, written as this one is. None is below 2, since the noun after it is a plural."""
    number = int(written) if written.isdecimal() else WORDS.index(written.lower()) + 2
    for step in sorted({max(1, round(share * number)) for share in SHARES}):
        for variant, other in (("larger", number + step), ("smaller", number - step)):
            if other >= 2 and written.isdecimal():
                yield variant, str(other)
            elif 2 <= other < len(WORDS) + 2:
                yield variant, match_case(WORDS[other - 2], written)
