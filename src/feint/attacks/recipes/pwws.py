"""`pwws`: probability weighted word saliency (Ren et al., ACL 2019), step for step, to compare with the literature.

feint attack MODEL test.csv --attack pwws
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import scipy

from feint.attacks.protocols import Candidates, Search, Searching, Slot, Target, Variation
from feint.attacks.recipes.variation_attack import VariationAttack
from feint.attacks.searches.steps import saliencies
from feint.options.catalogue import MaxChange
from feint.text.edits import Edit, Edits
from feint.text.lexicon import wordnet
from feint.text.words import STOP_WORDS, match_case, tokenize


class SynsetMates(Variation):
    """Every word that shares a WordNet synset with this one, in any sense, and uninflected."""

    def config(self) -> dict[str, Any]:
        return {}

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Edit]]:
        for start, end, word in tokenize(text):
            if word.lower() not in STOP_WORDS:
                yield [Edit(start, end, match_case(mate, word), "synonym") for mate in _mates(word.lower())]


@lru_cache(maxsize=100_000)
def _mates(word: str) -> list[str]:
    return sorted({other for synset in wordnet().synsets_of(word) for other in synset.words} - {word})


def algorithm_1(target: Target, slots: Sequence[Slot], max_edits: int) -> Searching:
    """Equation numbers are the paper's."""
    saliency = yield from saliencies(target, slots)  # Eq. 6
    options = [edits for slot in slots for edits in slot]
    scored = set(options[: len((yield options))])
    scored_slots = ([edits for edits in slot if edits in scored] for slot in slots)
    best = [min(slot, key=target.chance) for slot in scored_slots if slot]  # Eq. 4
    weights = scipy.special.softmax(saliency) if saliency else ()  # Eq. 8
    harm = [weight * (target.chance(()) - target.chance(edits)) for weight, edits in zip(weights, best, strict=False)]
    made: Edits = ()
    for index in sorted(range(len(harm)), key=lambda index: -harm[index])[:max_edits]:  # Eq. 7
        made += best[index]
        margins = yield [made]
        if not margins:
            break
        if margins[0] < 0:
            return made
    return ()


@dataclass(kw_only=True)
class PWWS(VariationAttack):
    """The synonym attack of Ren et al. (2019), to compare with the literature."""

    variations: Sequence[Candidates] = (SynsetMates(),)
    max_change: MaxChange = 1.0

    def published_search(self) -> Search:
        return algorithm_1
