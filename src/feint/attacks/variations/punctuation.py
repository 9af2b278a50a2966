"""`punctuation`: marks that are left out, repeated or exchanged."""

import random
import re
from collections.abc import Iterator

from feint.attacks.variations.honest import HonestVariation, Way
from feint.text.marks import dropped_marks, marks
from feint.text.prose import ends_open, matches, prose_words

# Without their apostrophes, "we're", "I'll" and "she'd" would be other words, so they are not among these.
_APOSTROPHE = re.compile(
    r"(?i)\b(?:\w+ ?n['’]t|i ?['’](?:m|ve)|(?:you|they) ?['’](?:re|ve|ll)|(?:that|what|there|it) ?['’]s)\b"
)


class Punctuation(HonestVariation):
    """Leaves out punctuation marks, or repeats them."""

    kind = "punctuation"
    variants = (
        *("no marks", "no commas", "no final mark", "no apostrophes", "no hyphens", "final full stop"),
        *("repeated marks", "dots", "dashes for commas", "exclamation mark"),
    )
    any_language = True
    example = ("Where is my card?", "Where is my card???")

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        end = len(text.rstrip())
        words = prose_words(text)
        stops, commas = marks(text, "."), marks(text, ",")
        dropped = list(dropped_marks(text, ".,;:!?"))
        ends_in_a_word = ends_open(text) and any(word.end == end for word in words[-1:])
        yield [
            self.way("no marks", *dropped),
            self.way("no final mark", *(change for change in dropped if change[1] == end)),
            self.way("final full stop", *[(end, end, ".")] * ends_in_a_word),
            self.way(
                "repeated marks", *((mark.start, mark.end, mark.text + 2 * mark.text[-1]) for mark in marks(text, "!?"))
            ),
            *(self.way("dots", *((mark.start, mark.end, dots) for mark in stops)) for dots in ("..", "...", "....")),
            self.way("exclamation mark", *((mark.start, end, "!") for mark in stops if mark.start == end - 1)),
        ]
        yield [
            self.way("no commas", *dropped_marks(text, ",")),
            self.way("dashes for commas", *((mark.start, mark.end, _dash(text, mark.start)) for mark in commas)),
        ]
        for found in matches(_APOSTROPHE, text):
            yield [self.way("no apostrophes", (*found.span(), re.sub("['’ ]", "", found[0])))]
        for word in words:
            parts = word.text.split("-")
            if word.text.islower() and min(map(len, parts)) > 2:
                yield [self.way("no hyphens", (word.start, word.end, " ".join(parts)))]


def _dash(text: str, offset: int) -> str:
    return "-" if text[offset - 1] == " " else " -"
