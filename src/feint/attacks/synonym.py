"""`synonym`: a greedy search over WordNet synonyms. It needs no model but the one attacked."""

from dataclasses import dataclass
from typing import Any

from feint.attacks.greedy import greedy
from feint.attacks.protocols import Search, Target
from feint.text.edits import Edits
from feint.text.synonyms import synonym_slots
from feint.text.words import count_words


@dataclass(frozen=True)
class SynonymAttack:
    max_change: float  # as a share of the words; one edit is always allowed
    name = "synonym"

    @property
    def options(self) -> dict[str, Any]:
        return {"max_change": self.max_change}

    def search(self, target: Target) -> Search:
        return greedy(target, list(synonym_slots(target.text, target.visible)), self._max_edits(target))

    def rewrite(self, target: Target) -> Edits:
        slots = list(synonym_slots(target.text, target.visible))
        picked = target.rng.sample(slots, min(len(slots), self._max_edits(target)))
        return tuple(edit for slot in picked for edit in target.rng.choice(slot))

    def _max_edits(self, target: Target) -> int:
        return max(1, int(self.max_change * count_words(target.text) + 1e-9))
