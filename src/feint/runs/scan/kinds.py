"""A kind is one way to vary a row, as a scan uses it: for one typical draw, and for a search of the worst case."""

import inspect
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache

from feint.attacks.protocols import Attack, Searching, Target
from feint.attacks.recipes.variation_attack import VariationAttack
from feint.attacks.variations.honest import HonestVariation
from feint.runs.scan.rows import Change, Row


class Kind(ABC):
    name: str
    description: str
    variants: tuple[str, ...] = ()
    adds_sentence = False
    may_change_label = False
    revision = 1

    @abstractmethod
    def draw(self, row: Row, variants: tuple[str, ...], rng: random.Random) -> Change:
        """One typical change by one of these variants. It has no edits if there is nothing to change."""

    @abstractmethod
    def search(self, target: Target, variants: tuple[str, ...]) -> Searching:
        """Search these variants for edits that fool the model."""

    def edited_field(self, row: Row) -> Row:
        """The row with the field that this kind edits."""
        return row

    def suits(self, row: Row) -> bool:
        """Whether its edits make sense in the row's language."""
        return True


class HonestKind(Kind):
    """One of the built-in variations, on a classifier's text or a reader's question."""

    def __init__(self, variation: HonestVariation) -> None:
        self.name = variation.kind
        self.description = _first_line(variation)
        self.variants = variation.variants
        self.adds_sentence = variation.adds_sentence
        self.may_change_label = variation.may_change_label
        self.revision = variation.revision
        self._any_language = variation.any_language
        self._only: Callable[[Sequence[str]], HonestVariation] = cache(variation.only)

    def suits(self, row: Row) -> bool:
        """People put English greetings and signatures around texts in any language."""
        return self._any_language or self.adds_sentence or row.is_english

    def draw(self, row: Row, variants: tuple[str, ...], rng: random.Random) -> Change:
        way = self._only(variants).draw(row.text, rng) if self.suits(row) else None
        # No query is spent on edits that all lie past the model's window.
        if way is None or all(edit.start > row.visible for edit in way.edits):
            return Change(row, ())
        return Change(row, way.edits, way.variant)

    def search(self, target: Target, variants: tuple[str, ...]) -> Searching:
        return VariationAttack(variations=[self._only(variants)]).run(target)


class PlantingKind(Kind):
    """An attack that plants a sentence or a passage for a reader."""

    adds_sentence = True

    def __init__(self, attack: Attack, passages_of: Callable[[Row], Row]) -> None:
        self.name = attack.name
        self.description = _first_line(attack)
        self.revision = attack.revision
        self._attack = attack
        self._passages_of: Callable[[Row], Row] = cache(passages_of)

    def edited_field(self, row: Row) -> Row:
        return self._passages_of(row)

    def draw(self, row: Row, variants: tuple[str, ...], rng: random.Random) -> Change:
        target = target_of(self.edited_field(row), rng)
        edits = self._attack.rewrite(target)
        return Change(self.edited_field(row), edits, details=target.details)

    def search(self, target: Target, variants: tuple[str, ...]) -> Searching:
        return self._attack.run(target)


def target_of(row: Row, rng: random.Random, budget: int = 0) -> Target:
    case = row.case
    return Target(row.text, row.visible, rng, row.goal.gold, row.margin, budget, case.inputs, window=case.window)


def _first_line(documented: object) -> str:
    return (inspect.getdoc(type(documented)) or "").partition("\n")[0]
