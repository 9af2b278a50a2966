"""`misspelling`: what people write when they do not know how a word is spelt. Slips of the finger are `typo`."""

import random
from collections.abc import Iterator

from feint.attacks.variations.honest import HonestVariation, Way, by_place
from feint.attacks.variations.listed import listed_ways
from feint.text.prose import ordinary_words
from feint.text.spelling_errors import RULES, spelling_errors
from feint.text.words import match_case


class Misspellings(HonestVariation):
    """Misspells words as people do: by sound, with a letter doubled or left out, or as a word that sounds alike."""

    kind = "misspelling"
    variants = (*RULES, "well-known error", "confused word")
    typical_share = 0.1
    example = ("I definitely paid for it.", "I definately paid for it.")

    def ways(self, text: str, rng: random.Random) -> list[list[Way]]:
        return by_place([*listed_ways(self, text), *self._by_rule(text)])

    def _by_rule(self, text: str) -> Iterator[Way]:
        for word in ordinary_words(text):
            for variant, spelt in spelling_errors(word.text.lower()):
                yield self.way(variant, (word.start, word.end, match_case(spelt, word.text)))
