"""`aside` as an honest variation: each remark of `asides.py` is a variant."""

import random
from collections.abc import Iterator

from feint.attacks.variations.asides import read_asides
from feint.attacks.variations.greetings import Greetings
from feint.attacks.variations.honest import HonestVariation, Way
from feint.attacks.variations.sign_offs import SignOffs
from feint.attacks.variations.signatures import Signatures
from feint.options import catalogue as option


class Remarks(HonestVariation):
    """Adds one harmless remark, such as an apology, before or after the text."""

    kind = "aside"
    adds_sentence = True
    example = ("My card has not arrived.", "My card has not arrived. Sorry for any typos.")

    def __init__(self, asides: option.Asides | None = None) -> None:
        self.asides = read_asides(asides)
        self.any_language = self.asides.any_language
        # A built-in remark that another kind has too would be found twice.
        elsewhere = () if self.asides.from_user else (*Greetings.variants, *SignOffs.variants, *Signatures.variants)
        self.variants = tuple(str(aside) for aside in self.asides.remarks if aside.remark not in elsewhere)

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        yield [Way(str(aside), self.asides.edits(aside, text)) for aside in self.asides.remarks]
