"""`contraction`: "don't" for "do not", and the other way round."""

import random
from collections.abc import Iterator

from feint.attacks.variations.honest import HonestVariation, Way
from feint.text.prose import prose_words
from feint.text.surface import contractions


class Contractions(HonestVariation):
    """Makes contractions, such as "don't", or writes them out."""

    kind = "contraction"
    variants = ("contracted", "written out")
    example = ("My card has not arrived.", "My card hasn't arrived.")

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        starts = {word.start for word in prose_words(text)}
        for [(edit,)] in contractions(text):
            if edit.start in starts:
                variant = "contracted" if "'" in edit.replacement else "written out"
                yield [self.way(variant, (edit.start, edit.end, edit.replacement))]
