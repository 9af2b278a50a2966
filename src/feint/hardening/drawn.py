"""An attack made of typical draws of honest variations: what a model meets from users who mean no harm."""

import random
from collections.abc import Sequence
from typing import Any

from feint.attacks.protocols import Attack, Searching, Target
from feint.attacks.variations.honest import HonestVariation
from feint.text.edits import Edits
from feint.text.grammar import looks_english

DRAWS, DRAWS_AT_ONCE = 24, 4


class DrawnAttack(Attack):
    """Tries some draws, each of a random kind, and keeps the first that fools the model."""

    def __init__(self, name: str, kinds: Sequence[HonestVariation], draws: int = DRAWS) -> None:
        """A kind that stands in `kinds` several times is drawn that much more often."""
        self.name = name
        self.kinds = kinds
        self.draws = draws
        self.revision = 1 + sum(kind.revision - 1 for kind in kinds)

    def config(self) -> dict[str, Any]:
        return {"kinds": [[kind.kind, kind.config()] for kind in self.kinds], "revision": self.revision}

    def run(self, target: Target) -> Searching:
        for _ in range(self.draws // DRAWS_AT_ONCE):
            tries = list(dict.fromkeys(filter(None, (self.rewrite(target) for _ in range(DRAWS_AT_ONCE)))))
            margins = yield tries
            if min(margins, default=0) < 0:
                return tries[margins.index(min(margins))]
        return ()

    def rewrite(self, target: Target) -> Edits:
        return self.draw(target.text, target.rng)

    def draw(self, text: str, rng: random.Random) -> Edits:
        """A typical draw of a random one of the kinds that find something to change."""
        for kind in rng.sample(self.kinds, len(self.kinds)):
            if (kind.adds_sentence or kind.any_language or looks_english(text)) and (way := kind.draw(text, rng)):
                return way.edits
        return ()
