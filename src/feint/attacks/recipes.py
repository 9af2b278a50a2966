"""The usual recipe: some variations, one search over their edits, and limits on what may change.

`disguise` is one, and so are two attacks as their papers have them, to compare with the literature: `pwws` is that of
Ren et al. (ACL 2019), and `deepwordbug` that of Gao et al. (2018), with its Replace-1 score.

    feint attack MODEL test.csv --attack pwws
"""

import random
import string
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, ClassVar

import numpy as np

from feint.attacks.protocols import NEEDS_NOTHING, Attack, Search, Searching, Slot, Steps, Target, Variation
from feint.attacks.search import UNKNOWN_WORD, capped, frugal, score, word_probes
from feint.attacks.variations import word_set
from feint.attacks.variations.spelling import Disguises
from feint.errors import FeintError
from feint.languages.en.wordnet import wordnet
from feint.languages.language import ENGLISH
from feint.options import catalogue as option
from feint.options.checks import split_names
from feint.registry import SEARCHES, construct
from feint.text.edits import Edit, Edits, overlap
from feint.text.words import allowed_changes, is_spelt_out, match_case, tokenize


@dataclass(kw_only=True)
class VariationAttack(Attack):
    """Searches over the edits that its variations offer."""

    variations: Sequence[Variation] = ()
    search: option.Search | None = None
    gradients: option.Gradients = False
    max_change: option.MaxChange | None = None
    protect: option.Protect | None = None
    search_function: Callable[..., Any] = field(init=False)
    published_search: ClassVar[Search | None] = None  # That of the paper that this attack comes from.

    def __post_init__(self) -> None:
        """The options become plain values, since the fields are the attack's config."""
        published = self.published_search
        wanted = self.search or ("published" if published and not self.gradients else "frugal")
        self.search = SEARCHES.name_of(wanted)
        if self.gradients and wanted != "frugal":
            raise FeintError(f"--gradients goes with --search frugal, not {self.search}")
        if published and wanted == "published":
            self.search_function, self.max_queries = published, option.PUBLISHED_QUERIES
        else:
            self.search_function = construct(SEARCHES.find(wanted), {}, set())
        if not callable(self.search_function):
            raise FeintError(f"--search {self.search}: is a {type(self.search_function).__name__}, not a function")
        self._drawn_share = self.max_change
        usual = min((variation.word_limit for variation in self.variations), default=option.MAX_CHANGE)
        self.max_change = self._limit = usual if self.max_change is None else self.max_change
        needs = dict.fromkeys(variation.needs for variation in self.variations)
        self.needs = " or ".join(needs) if all(needs) else NEEDS_NOTHING
        self.protect = self._protected = set(" ".join(split_names("protect", self.protect) or ()).lower().split())

    @property
    def candidates(self) -> Sequence[Variation]:
        return self.variations

    def run(self, target: Target) -> Searching:
        slots = [slot for variation in self.variations for slot in variation.for_target(target)]
        return self.search_over(target, slots)

    def search_over(self, target: Target, slots: Iterable[Slot]) -> Searching:
        """Run this attack's search over the slots that its limits allow."""
        max_edits = allowed_changes(target.text, self._limit)
        search = partial(frugal, gradients=True) if self.gradients else self.search_function
        searching = search(target, self.allowed(target, slots), max_edits)
        if not isinstance(searching, Generator):
            raise FeintError(f"--search {self.search}: must be a generator, which yields the edits to be scored")
        return searching

    def allowed(self, target: Target, slots: Iterable[Slot]) -> list[Slot]:
        """The slots, without the edits that touch a protected word."""
        is_allowed = self._spares_protected_words(target)
        return [allowed for slot in slots if (allowed := list(filter(is_allowed, slot)))]

    def rewrite(self, target: Target) -> Edits:
        """The typical draw of each variation, unless that overlaps an earlier one."""
        is_allowed = self._spares_protected_words(target)
        made: Edits = ()
        for variation in self.variations:
            if (way := variation.typical(target, self._drawn_share, is_allowed)) and not overlap(made, way.edits):
                made += way.edits
        return made

    def _spares_protected_words(self, target: Target) -> Callable[[Edits], bool] | None:
        if not self._protected:
            return None
        tokens = target.language.tokens(target.text)
        words = [Edit(token.start, token.end, "") for token in tokens if token.text.lower() in self._protected]
        return lambda edits: not overlap(words, edits) and not _lengthens(words, edits)


def _lengthens(words: Sequence[Edit], edits: Edits) -> bool:
    """Whether letters are inserted right before or after one of the words, which makes another word of it."""
    return any(
        (edit.start == word.end and edit.replacement[:1].isalnum())
        or (edit.end == word.start and edit.replacement[-1:].isalnum())
        for edit in edits
        if edit.start == edit.end
        for word in words
    )


@dataclass(kw_only=True)
class DisguiseAttack(VariationAttack):
    """Hides words from a filter, with look-alike letters, digits, signs, spaces or invisible characters."""

    variations: Sequence[Variation] = (Disguises(),)

    def run(self, target: Target) -> Searching:
        """Where no disguised word gets through, the last query pads the text out of the model's window."""
        edits = yield from capped(super().run, target, target.budget - 1)
        padding = (Edit(0, 0, ". " * (target.window or 0), "padding"),)
        margins = yield [padding] if target.window and target.text.strip() and not edits else []
        return padding if margins and margins[0] < 0 else edits


class SynsetMates(Variation):
    """Every word that shares a WordNet synset with this one, in any sense, and uninflected."""

    name = "pwws"
    any_language = False
    typical_share = word_limit = 1.0

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Edit]]:
        for start, end, word in tokenize(text):
            if word.lower() not in word_set("stop-words", ENGLISH):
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
    weights = np.exp(np.subtract(saliency, max(saliency, default=0)))
    weights /= weights.sum()  # Eq. 8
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
            if word.lower() not in word_set("stop-words", ENGLISH):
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
