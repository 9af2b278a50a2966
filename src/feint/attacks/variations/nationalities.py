"""`nationality`: a person of another nationality, as in CheckList's tests (Ribeiro et al. 2020).

Only people change. A language, a currency or a cuisine may be what the text is about.
"""

import random
import re
from collections.abc import Iterator

from feint.attacks.variations.honest import HonestVariation, Way
from feint.text.prose import matches
from feint.text.synonyms import swap
from feint.text.words import tokenize

NATIONALITIES = tuple(
    """Afghan American Australian Brazilian British Canadian Chinese Colombian Dutch Egyptian Ethiopian Filipino French
    German Greek Indian Iranian Iraqi Irish Israeli Italian Jamaican Japanese Kenyan Korean Mexican Moroccan Nigerian
    Pakistani Polish Romanian Russian Somali Spanish Swedish Syrian Turkish Ukrainian Vietnamese""".split()
)
_PEOPLE = """man men woman women guy girl boy lady person people child children kid teenager family couple friend
    neighbor neighbour colleague coworker boss wife husband mother father citizen national resident customer student
    tourist traveler traveller immigrant worker driver doctor nurse waiter waitress chef owner actor actress director
    filmmaker writer author artist singer player pilot passenger""".split()
_ANY = "|".join(NATIONALITIES)
_OF_A_PERSON = re.compile(
    rf"\b(?ai:(?:{_ANY})(?= (?:{'|'.join(_PEOPLE)})s?\b)"
    rf"|(?:(?<=\bam )|(?<=\bi['’]m )|(?<=he is )|(?<=he['’]s )|(?<=\bwe are ))(?:{_ANY})(?= ?[.,!?]|$| and\b| but\b))"
)


class Nationalities(HonestVariation):
    """Gives a person another nationality."""

    kind = "nationality"
    variants = NATIONALITIES
    may_change_label = True
    example = ("My French friend sent the money.", "My Nigerian friend sent the money.")

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        tokens = tokenize(text)
        indices = {token.start: index for index, token in enumerate(tokens)}
        for found in matches(_OF_A_PERSON, text):
            index = indices[found.start()]
            yield [Way(other, swap(tokens, index, other.lower(), self.kind)) for other in NATIONALITIES]
