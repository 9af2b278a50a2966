"""The everyday equivalents that `natural` proposes, without its language models, which are too slow for training."""

import random
from collections.abc import Iterator
from typing import Any

from feint.attacks.protocols import Slot, Variation
from feint.text.paraphrases import everyday_words, phrase_slots
from feint.text.synonyms import swap, tagged
from feint.text.words import tokenize


class EverydayWords(Variation):
    def config(self) -> dict[str, Any]:
        return {"everyday": self.revision}

    def slots(self, text: str, rng: random.Random) -> Iterator[Slot]:
        tokens = tokenize(text)
        for index, (token, penn) in enumerate(zip(tokens, tagged(tokens), strict=True)):
            yield [swap(tokens, index, word, "swap") for word in everyday_words(token.text.lower(), penn)]
        yield from phrase_slots(text)
