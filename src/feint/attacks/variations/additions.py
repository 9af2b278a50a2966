"""The common part of the variations that put something before or after a text, and leave the text itself alone."""

import random
from collections.abc import Iterator

from feint.attacks.variations.honest import HonestVariation, Way
from feint.text.prose import ends_open, in_style


class Addition(HonestVariation):
    """Each variant is the very text that is added. One text gets one of them."""

    leading: tuple[str, ...] = ()  # These variants go before the text, and the others after it.

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        yield [self._added(variant, text) for variant in self.variants]

    def _added(self, variant: str, text: str) -> Way:
        addition = in_style(variant, text)
        if variant in self.leading:
            return self.way(variant, (0, 0, addition + ("" if text[0].isspace() else " ")))
        # After a text with no final mark, a sentence starts on a new line, or the two would read as one.
        gap = "" if text[-1].isspace() else "\n" if self.adds_sentence and ends_open(text) else " "
        return self.way(variant, (len(text), len(text), gap + addition))
