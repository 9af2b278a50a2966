"""`spacing`: spaces that are doubled, missing or of another sort, and line breaks."""

import random
from collections.abc import Iterator
from itertools import pairwise

from feint.attacks.variations.honest import HonestVariation, Way
from feint.text.marks import marks
from feint.text.prose import prose_words
from feint.text.spelling_errors import is_english_word
from feint.text.words import FUNCTION_WORDS, NEGATIONS, Token

WORDS_PER_LINE = 7


class Spacing(HonestVariation):
    """Doubles or drops spaces, or breaks lines."""

    kind = "spacing"
    variants = (
        *("double spaces", "no-break spaces", "line breaks", "space around the text"),
        *("space before marks", "no space after marks", "missing space"),
    )
    typical_share = 0.1
    any_language = True
    example = ("Hello, where is my card?", "Hello,where is my card?")

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        words = prose_words(text)
        neighbours = [(left, right) for left, right in pairwise(words) if text[left.end : right.start] == " "]
        gaps = [(left.end, right.start) for left, right in neighbours]
        yield [
            self.way("double spaces", *((*gap, "  ") for gap in gaps)),
            self.way("no-break spaces", *((*gap, "\u00a0") for gap in gaps)),
            self.way("line breaks", *((*gap, "\n") for gap in gaps[WORDS_PER_LINE - 1 :: WORDS_PER_LINE])),
            self.way("space around the text", (0, 0, " "), (len(text), len(text), " \n")),
        ]
        starts, ends = {word.start for word in words}, {word.end for word in words}
        attached = [mark for mark in marks(text, ".,;:!?") if mark.start in ends]
        yield [
            self.way("space before marks", *((mark.start, mark.start, " ") for mark in attached)),
            self.way(
                "no space after marks", *((mark.end, mark.end + 1, "") for mark in attached if mark.end + 1 in starts)
            ),
        ]
        # These share one slot, since a text with several missing spaces no longer looks honest.
        joinable = (pair for pair in neighbours if _can_run_together(*pair))
        yield [self.way("missing space", (left.start, right.end, left.text + right.text)) for left, right in joinable]


def _can_run_together(left: Token, right: Token) -> bool:
    """A reader parts two words at once if one is a small, common one, as in "thecard". A negation stays in sight."""
    pair = {left.text, right.text}
    joined = left.text + right.text
    is_plain = joined.isalpha() and joined.islower() and min(map(len, pair)) > 1 and not pair & NEGATIONS
    has_small_word = any(word in FUNCTION_WORDS and len(word) <= 4 for word in pair)
    return is_plain and has_small_word and all(map(is_english_word, pair)) and not is_english_word(joined)
