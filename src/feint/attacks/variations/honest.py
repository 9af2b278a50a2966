"""What the honest variations share. Each is one way in which people write the same message differently.

A kind, such as `capitals`, has variants, such as upper case and lower case. `scan` and `augment` take one typical draw
of a kind, which is what an honest writer might do. An attack searches over all that the kind offers.
"""

import random
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple, Self

from feint.attacks.protocols import Slot, Target, Variation
from feint.errors import FeintError
from feint.seeds import digest
from feint.text.edits import Edit, Edits, in_order, overlap
from feint.text.words import allowed_changes


class Way(NamedTuple):
    """One way to change a text: the edits, and the variant that they belong to."""

    variant: str
    edits: Edits


def by_place(ways: Iterable[Way]) -> list[list[Way]]:
    """The ways in groups, one for each word at which their last edit starts."""
    groups = defaultdict(list)
    for way in ways:
        groups[way.edits[-1].start].append(way)
    return [groups[start] for start in sorted(groups)]


class HonestVariation(Variation):
    """A change that a person makes without meaning harm, and that leaves the label as it is."""

    kind: str  # Its name as an attack, and the `kind` of its edits.
    variants: tuple[str, ...]
    adds_sentence = False
    may_change_label = False  # For some tasks it does, as another number may for a billing router.
    typical_share = 1.0  # A typical draw changes at most this share of the words. A habit shows wherever it can.

    @abstractmethod
    def ways(self, text: str, rng: random.Random) -> Iterable[Iterable[Way]]:
        """For each place in the text that can change, the ways to change it."""

    def way(self, variant: str, *changes: tuple[int, int, str]) -> Way:
        """A way that makes these changes together. Each is a start, an end and a replacement."""
        return Way(variant, tuple(Edit(*change, self.kind) for change in changes))

    def only(self, variants: Iterable[str]) -> Self:
        """A copy that offers just these of its variants."""
        narrowed = copy(self)
        narrowed.variants = tuple(variants)
        if unknown := [variant for variant in narrowed.variants if variant not in self.variants]:
            raise FeintError(f"{self.kind} has no variant {unknown[0]!r}")
        return narrowed

    def draw(self, text: str, rng: random.Random, variant: str | None = None) -> Way | None:
        """One typical change, of the given variant or of a random one. None if there is nothing to change."""
        places = self._places(text, rng, self.variants if variant is None else [variant])
        if not places:
            return None
        variant = rng.choice(list(dict.fromkeys(way.variant for ways in places for way in ways)))
        slots = [slot for ways in places if (slot := [way.edits for way in ways if way.variant == variant])]
        made: Edits = ()
        for slot in rng.sample(slots, min(len(slots), allowed_changes(text, self.typical_share))):
            edits = rng.choice(slot)
            made += () if overlap(made, edits) else edits
        return Way(variant, in_order(made))

    def typical(self, target: Target, max_change: float) -> Edits:
        limited = copy(self)
        limited.typical_share = min(self.typical_share, max_change)
        way = limited.draw(target.text, target.rng)
        return way.edits if way else ()

    def slots(self, text: str, rng: random.Random) -> Iterator[Slot]:
        for ways in self._places(text, rng, self.variants):
            yield list(dict.fromkeys(way.edits for way in ways))

    def for_target(self, target: Target) -> Iterable[Slot]:
        """It sees the whole text, so that nothing is signed off in the middle of one that the model cuts short."""
        for slot in self.slots(target.text, target.rng):
            if seen := [edits for edits in slot if edits[0].start <= target.visible]:
                yield [tuple(edit for edit in edits if edit.start <= target.visible) for edits in seen]

    def config(self) -> dict[str, Any]:
        return {"variants": digest(self.variants)}

    def _places(self, text: str, rng: random.Random, variants: Sequence[str]) -> list[list[Way]]:
        """The ways of these variants that change something. A blank text has no meaning to keep."""
        wanted = set(variants)

        def is_offered(way: Way) -> bool:
            return way.variant in wanted and any(text[edit.start : edit.end] != edit.replacement for edit in way.edits)

        places = self.ways(text, rng) if text.strip() else ()
        return [offered for ways in places if (offered := list(filter(is_offered, ways)))]
