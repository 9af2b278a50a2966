"""`place`: another city or country, as in CheckList's invariance tests (Ribeiro et al. 2020)."""

import random
import re
from collections.abc import Iterator
from functools import cache

from feint.attacks.variations.honest import HonestVariation, Way
from feint.text.prose import any_of, matches, word_lists

PLACES_TRIED = 12
# After these words, a place is where something happens, and no part of a title or of a team's name.
_PREPOSITION = re.compile(r"(?i)\b(?:in|to|from|near|around|across|through|via|visit|visiting|visited|leaving|left) $")
_NAME_GOES_ON = re.compile(r",? [A-Z][a-z]|(?i: city| times| state)\b")


class Places(HonestVariation):
    """Names another city or country."""

    kind = "place"
    variants = ("city", "country")
    may_change_label = True
    example = ("I lost my card in Madrid.", "I lost my card in Nairobi.")

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        mentions = list(matches(_any_place(), text))
        # Two places may depend on each other, as a city does on its country.
        if len({found[0].lower() for found in mentions}) != 1:
            return
        first = mentions[0]
        is_a_setting = _PREPOSITION.search(text, max(0, first.start() - 10), first.start())
        if not is_a_setting or _NAME_GOES_ON.match(text, first.end()):
            return
        for variant, places in word_lists("places").items():
            if first[0].title() in places:
                yield [
                    self.way(variant, *((*found.span(), _cased_like(other, found[0])) for found in mentions))
                    for other in rng.sample(places, PLACES_TRIED)
                ]


@cache
def _any_place() -> re.Pattern[str]:
    return any_of([place for places in word_lists("places").values() for place in places])


def _cased_like(place: str, old: str) -> str:
    return place.lower() if old.islower() else place.upper() if old.isupper() else place
