"""`aside` as an honest variation: each remark of `asides.py` is a variant."""

import random
import re
from collections.abc import Iterator

from feint.attacks.variations.asides import read_asides
from feint.attacks.variations.greetings import Greetings
from feint.attacks.variations.honest import HonestVariation, Way
from feint.attacks.variations.sign_offs import SignOffs
from feint.attacks.variations.signatures import Signatures
from feint.options import catalogue as option

# These remarks suit only a forum, or could be read as part of a review. A scan must be sound on any text.
_SUITS_FEW_TEXTS = re.compile(r"(?i)\b(?:(?:re)?post(?:er|ing)?|readers?|writer|own words)\b")


class Remarks(HonestVariation):
    """Adds one harmless remark, such as an apology, before or after the text."""

    kind = "aside"
    adds_sentence = True
    example = ("My card has not arrived.", "My card has not arrived. Sorry for any typos.")

    def __init__(self, asides: option.Asides | None = None) -> None:
        self.asides = read_asides(asides)
        self.any_language = self.asides.any_language
        usable = (aside for aside in self.asides.remarks if self.asides.from_user or _is_for_a_scan(aside.remark))
        self.variants = tuple(map(str, usable))

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        yield [Way(str(aside), self.asides.edits(aside, text)) for aside in self.asides.remarks]


def _is_for_a_scan(remark: str) -> bool:
    """A remark that another kind has too would be found twice."""
    is_elsewhere = remark in (*Greetings.variants, *SignOffs.variants, *Signatures.variants)
    return not is_elsewhere and not _SUITS_FEW_TEXTS.search(remark)
