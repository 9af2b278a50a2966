"""`nationality`: a person of another nationality, as in CheckList's tests (Ribeiro et al. 2020).

Only people change. A language, a currency or a cuisine may be what the text is about.
"""

import random
import re
from collections.abc import Iterator

from feint.attacks.variations.honest import HonestVariation, Way
from feint.text.prose import any_of, matches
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
_NATIONALITY = any_of(NATIONALITIES)
_PERSON_FOLLOWS = re.compile(rf"(?i) (?:{'|'.join(_PEOPLE)})s?\b")
_PERSON_IS = re.compile(rf"(?i)\b(?:i|he|she|we|{'|'.join(_PEOPLE)})(?: am| is| are| was| ?['’](?:m|s|re)) $")
_CLAUSE_ENDS = re.compile(r" ?[.,!?]|\s*$| and\b| but\b")


class Nationalities(HonestVariation):
    """Gives a person another nationality."""

    kind = "nationality"
    variants = NATIONALITIES
    may_change_label = True
    example = ("My French friend sent the money.", "My Nigerian friend sent the money.")

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        tokens = tokenize(text)
        indices = {token.start: index for index, token in enumerate(tokens)}
        for found in filter(_is_of_a_person, matches(_NATIONALITY, text)):
            index = indices[found.start()]
            yield [Way(other, swap(tokens, index, other.lower(), self.kind)) for other in NATIONALITIES]


def _is_of_a_person(found: re.Match[str]) -> bool:
    """As in "a French friend" or "my friend is French"."""
    text, (start, end) = found.string, found.span()
    is_said_of_one = _PERSON_IS.search(text, max(0, start - 20), start) and _CLAUSE_ENDS.match(text, end)
    return bool(is_said_of_one or _PERSON_FOLLOWS.match(text, end))
