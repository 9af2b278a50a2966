"""`texting`: the informal spelling of chats and comments."""

import random
import re
from collections.abc import Iterator

from feint.attacks.variations.honest import HonestVariation, Way, by_place
from feint.attacks.variations.listed import listed_ways
from feint.text import grammar
from feint.text.prose import is_name, ordinary_words, prose_words
from feint.text.spelling_errors import is_english_word
from feint.text.words import Token, match_case

# People stretch these words, for emphasis.
STRESSED = frozenset(
    """so very really too way never ever please still long slow much always totally finally forever love loved hate
    good great nice cool best cute sweet funny happy amazing awesome beautiful gorgeous perfect huge bad boring dull
    dumb stupid awful terrible horrible worst ugly sad crazy weird lame wrong tired annoying sorry help why
    yes""".split()
)
_SYLLABLE = re.compile(r"[aeiou]+(?!$)")


class Texting(HonestVariation):
    """Spells as in a chat: "pls", "u", "wanna", "nothin" or "sooo"."""

    kind = "texting"
    variants = ("abbreviations", "spelling by ear", "run-together words", "dropped g", "stretched letters")
    typical_share = 0.2
    example = ("Please send me a new card.", "Pls send me a new card.")

    def ways(self, text: str, rng: random.Random) -> list[list[Way]]:
        # The stretched words share one slot, since a text seldom has two.
        return [*by_place([*listed_ways(self, text), *self._dropped_gs(text)]), list(self._stretched(text))]

    def _dropped_gs(self, text: str) -> Iterator[Way]:
        for word in ordinary_words(text):
            lower = word.text.lower()
            is_participle = lower.endswith("ing") and any(base != lower for base in grammar.lemmas(lower, "VERB"))
            if is_participle:
                # The apostrophe keeps "robing" from becoming "robin".
                ending = "'" if is_english_word(lower[:-1]) else ""
                yield self.way("dropped g", (word.start, word.end, word.text[:-1] + ending))

    def _stretched(self, text: str) -> Iterator[Way]:
        for word in prose_words(text):
            is_stressed = word.text.lower() in STRESSED and not is_name(text, word.start, word.end)
            for spelt in _stretchings(word) if is_stressed else ():
                yield self.way("stretched letters", (word.start, word.end, match_case(spelt, word.text)))


def _stretchings(token: Token) -> Iterator[str]:
    """The last letter is stretched or, in a short word, the first vowel, which mostly has the stress there."""
    word = token.text.lower()
    yield word + 2 * word[-1]
    vowels = list(_SYLLABLE.finditer(word))
    if 1 <= len(vowels) <= 2 and len(word) <= 7 and vowels[0].start() > 0:
        start = vowels[0].start()
        yield word[:start] + 2 * word[start] + word[start:]
