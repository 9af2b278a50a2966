"""`capitals`: the same words in another letter case. Links and codes keep theirs."""

import random
from collections.abc import Callable, Iterable, Iterator

from feint.attacks.variations.honest import HonestVariation, Way
from feint.text.prose import ordinary_words, prose_words
from feint.text.words import Token, starts_sentence, tokenize

READ_OTHERWISE = ("US", "IT", "WHO")  # In lower case, these are other words.


class Capitals(HonestVariation):
    """Writes the text in upper case, lower case or with other capitals, or one word in upper case."""

    kind = "capitals"
    variants = ("upper case", "lower case", "title case", "sentence case", "one word in upper case")
    any_language = True
    example = ("My card has not arrived.", "MY CARD HAS NOT ARRIVED.")

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        tokens, words = tokenize(text), prose_words(text)
        openers = {token for index, token in enumerate(tokens) if starts_sentence(tokens, index) or token.text == "i"}
        lowerable = [word for word in words if word.text not in READ_OTHERWISE or text.isupper()]
        plain = [word for word in words if word.text.islower()]
        yield [
            self._recased("upper case", words, str.upper),
            self._recased("lower case", lowerable, str.lower),
            self._recased("title case", plain, str.capitalize),
            self._recased("sentence case", [word for word in plain if word in openers], str.capitalize),
            *(self._recased("one word in upper case", [word], str.upper) for word in ordinary_words(text)),
        ]

    def _recased(self, variant: str, words: Iterable[Token], recase: Callable[[str], str]) -> Way:
        changes = ((word.start, word.end, recase(word.text)) for word in words if recase(word.text) != word.text)
        return self.way(variant, *changes)
