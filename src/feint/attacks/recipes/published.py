"""Two attacks as their papers have them, to compare with the literature.

`pwws` is that of Ren et al. (ACL 2019), and `deepwordbug` that of Gao et al. (2018), with its Replace-1 score.

    feint attack MODEL test.csv --attack pwws
"""

import random
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import scipy

from feint.attacks.protocols import Searching, Slot, Steps, Target, Variation
from feint.attacks.recipes.variation_attack import VariationAttack
from feint.attacks.search import UNKNOWN_WORD, score, word_probes
from feint.languages.en.wordnet import wordnet
from feint.languages.language import listed
from feint.text.edits import Edit, Edits
from feint.text.words import is_spelt_out, match_case, tokenize

STOP_WORDS = frozenset(listed("stop-words"))


class SynsetMates(Variation):
    """Every word that shares a WordNet synset with this one, in any sense, and uninflected."""

    name = "pwws"
    any_language = False
    typical_share = word_limit = 1.0

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Edit]]:
        for start, end, word in tokenize(text):
            if word.lower() not in STOP_WORDS:
                yield [Edit(start, end, match_case(mate, word), "synonym") for mate in _mates(word.lower())]


@lru_cache(maxsize=100_000)
def _mates(word: str) -> list[str]:
    return sorted({other for synset in wordnet().synsets_of(word) for other in synset.words} - {word})


def saliencies(target: Target, slots: Sequence[Slot]) -> Steps[list[float]]:
    """How much probability the true label loses when each slot's word becomes an unknown one."""
    probes = word_probes(target, slots, UNKNOWN_WORD)
    margins = yield probes
    return [target.chance(()) - target.chance(edits) for edits in probes[: len(margins)]]


def algorithm_1(target: Target, slots: Sequence[Slot], max_edits: int) -> Searching:
    """Probability weighted word saliency, step for step. Equation numbers are the paper's."""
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

    variations: Sequence[Variation] = (SynsetMates(),)
    published_search = staticmethod(algorithm_1)


MAX_EDITS = 30  # This is the paper's limit on the edit distance.


class CharacterBugs(Variation):
    """The paper's four transformers, each at a random place in the word: swap, substitute, delete and insert."""

    name = "deepwordbug"
    typical_share = word_limit = 1.0

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Edit]]:
        for start, end, word in filter(is_spelt_out, tokenize(text)):
            if word.lower() not in STOP_WORDS:
                swapped = rng.randrange(start, end - 1)
                replaced, deleted, inserted = (rng.randrange(start, end) for _ in range(3))
                yield [
                    Edit(swapped, swapped + 2, text[swapped : swapped + 2][::-1], "swap"),
                    Edit(replaced, replaced + 1, rng.choice(string.ascii_letters), "substitution"),
                    Edit(deleted, deleted + 1, "", "deletion"),
                    Edit(inserted, inserted + 1, rng.choice(string.ascii_letters) + text[inserted], "insertion"),
                ]


def weightiest_words_first(target: Target, slots: Sequence[Slot], max_edits: int) -> Searching:
    """The words that matter most to the model each get their most harmful edit, until it is fooled."""
    saliency = yield from saliencies(target, slots)
    made: Edits = ()
    margin = target.margin
    for index in sorted(range(len(saliency)), key=lambda index: -saliency[index]):
        scored = yield from score(made, slots[index])
        if not scored and not target.budget:
            break
        if scored and scored[0].margin <= margin:
            margin, made = scored[0].margin, made + scored[0].edits
        if margin < 0 or len(made) >= min(max_edits, MAX_EDITS):
            break
    return made if margin < 0 else ()


@dataclass(kw_only=True)
class DeepWordBug(VariationAttack):
    """The character attack of Gao et al. (2018), to compare with the literature."""

    variations: Sequence[Variation] = (CharacterBugs(),)
    published_search = staticmethod(weightiest_words_first)
