"""Attacks that edit single words: each is a set of candidates under the greedy search.

None needs any model but the one attacked.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from feint.attacks.greedy import Slot, greedy
from feint.attacks.protocols import Search, Target
from feint.text import misspellings
from feint.text.edits import Edit, Edits
from feint.text.synonyms import swap, synonym_slots
from feint.text.words import Token, count_words, swappable, tokenize

Candidates = Callable[[Target], Iterable[Slot]]
PER_WORD = 8  # character edits tried on one word
PADDING = "."


@dataclass(frozen=True)
class WordAttack:
    name: str
    candidates: Candidates
    max_change: float  # as a share of the words; one edit is always allowed
    protect: frozenset[str] = frozenset()  # in lower case
    settings: Mapping[str, Any] = field(default_factory=dict)  # whatever else decides the candidates

    @property
    def options(self) -> dict[str, Any]:
        return {"max_change": self.max_change, "protect": sorted(self.protect), **self.settings}

    def search(self, target: Target) -> Search:
        return greedy(target, self._slots(target), self._max_edits(target))

    def rewrite(self, target: Target) -> Edits:
        slots = self._slots(target)
        picked = target.rng.sample(slots, min(len(slots), self._max_edits(target)))
        return tuple(edit for slot in picked for edit in target.rng.choice(slot))

    def _slots(self, target: Target) -> list[Slot]:
        kept = [token for token in tokenize(target.text) if token.text.lower() in self.protect]
        return [
            slot
            for slot in self.candidates(target)
            if slot and not any(token.start <= slot[0][-1].start < token.end for token in kept)
        ]

    def _max_edits(self, target: Target) -> int:
        return max(1, int(self.max_change * count_words(target.text) + 1e-9))


class DisguiseAttack(WordAttack):
    """Where no disguised word gets through, it pads the text out of the model's window."""

    def search(self, target: Target) -> Search:
        padding = (Edit(0, 0, f"{PADDING} " * (target.window or 0), "padding"),)
        # Scored first, since the search may spend the whole budget.
        margins = yield [padding] if target.window and target.text.strip() else []
        edits = yield from super().search(target)
        return edits or (padding if margins and margins[0] < 0 else ())


def wordnet_synonyms(target: Target) -> Iterator[Slot]:
    return synonym_slots(target.text, target.visible)


def listed_synonyms(table: Mapping[str, Sequence[str]]) -> Candidates:
    """The user's own replacements, as written: only letter case and a preceding "a" or "an" are fitted."""

    def candidates(target: Target) -> Iterator[Slot]:
        tokens = _visible_tokens(target)
        for index, token in enumerate(tokens):
            # An article that the table may replace cannot also be mended, or two edits would overlap.
            start = index if index and tokens[index - 1].text.lower() in table else 0
            yield [swap(tokens[start:], index - start, word, "lexicon") for word in table.get(token.text.lower(), ())]

    return candidates


def typos(target: Target) -> Iterator[Slot]:
    tokens = _visible_tokens(target)
    for index, token in enumerate(tokens):
        if swappable(tokens, index) and len(token.text) > 3:  # a shorter word is lost with one slip
            yield [(edit,) for edit in misspellings.spread(misspellings.typos(token), PER_WORD, target.rng)]


def disguises(target: Target) -> Iterator[Slot]:
    for token in _visible_tokens(target):
        if token.text.replace("-", "").isalpha() and len(token.text) > 1:
            yield [(edit,) for edit in misspellings.spread(misspellings.disguises(token), PER_WORD, target.rng)]


def _visible_tokens(target: Target) -> list[Token]:
    return [token for token in tokenize(target.text) if token.end <= target.visible]
