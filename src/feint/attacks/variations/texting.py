"""`texting`: the informal spelling of chats and comments."""

import random
import re
from collections.abc import Iterator

from feint.attacks.variations.honest import HonestVariation, Way, by_place
from feint.attacks.variations.listed import listed_ways
from feint.text import grammar
from feint.text.prose import ordinary_words, prose_words
from feint.text.spelling_errors import is_english_word
from feint.text.words import Token, match_case

STRESSED = frozenset("so very really too way never ever please still long much always totally".split())
STRONG_FEELING = 0.25  # People stretch a word whose sentiment, from -1 to 1, is at least this far from 0.
LONGEST_STRETCHED = 9
_SYLLABLE = re.compile(r"[aeiou]+(?!$)")


class Texting(HonestVariation):
    """Spells as in a chat: "pls", "u", "wanna", "nothin" or "sooo"."""

    kind = "texting"
    variants = ("abbreviations", "spelling by ear", "run-together words", "dropped g", "stretched letters")
    typical_share = 0.2
    example = ("Please send me a new card.", "Pls send me a new card.")

    def ways(self, text: str, rng: random.Random) -> list[list[Way]]:
        return by_place([*listed_ways(self, text), *self._dropped_gs(text), *self._stretched(text)])

    def _dropped_gs(self, text: str) -> Iterator[Way]:
        for word in ordinary_words(text):
            lower = word.text.lower()
            is_participle = lower.endswith("ing") and any(base != lower for base in grammar.lemmas(lower, "VERB"))
            if is_participle:
                # The apostrophe keeps "robing" from becoming "robin".
                ending = "'" if is_english_word(lower[:-1]) else ""
                yield self.way("dropped g", (word.start, word.end, word.text[:-1] + ending))

    def _stretched(self, text: str) -> Iterator[Way]:
        short = (word for word in ordinary_words(text) if len(word.text) <= LONGEST_STRETCHED)
        felt = [word for word in short if abs(grammar.polarity(word.text.lower())) >= STRONG_FEELING]
        for word in dict.fromkeys([*felt, *(word for word in prose_words(text) if word.text.lower() in STRESSED)]):
            for spelt in _stretchings(word):
                yield self.way("stretched letters", (word.start, word.end, match_case(spelt, word.text)))


def _stretchings(token: Token) -> Iterator[str]:
    """The last letter is stretched or, in a short word, the first vowel, which mostly has the stress there."""
    word = token.text.lower()
    yield word + 2 * word[-1]
    vowels = list(_SYLLABLE.finditer(word))
    if 1 <= len(vowels) <= 2 and len(word) <= 7:
        start = vowels[0].start()
        yield word[:start] + 2 * word[start] + word[start:]
