"""`natural`: what an honest person might have written instead.

It tries surface forms such as contractions, then word swaps that fit the sentence, then asides. Asides come last, so
that their many successes do not hide the other kinds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from feint.attacks.protocols import Candidates, Findings, Searching, Start, Target
from feint.attacks.recipes.aside import AsideAttack
from feint.attacks.recipes.likely_asides import LikelyAsides
from feint.attacks.recipes.variation_attack import VariationAttack
from feint.attacks.searches.frugal import frugal
from feint.attacks.searches.wrappers import in_turn, vetted, without_scheduler
from feint.attacks.variations.swaps import Swaps
from feint.options import catalogue as option
from feint.text.edits import Edits
from feint.text.surface import surface_slots

BUDGET_SHARES = (0.1, 0.6, 1.0)  # Surface forms, swaps and asides may each use at most this much of the budget.


@dataclass(kw_only=True)
class NaturalAttack(VariationAttack):
    """What an honest person might have written: other spellings, words that fit, and harmless remarks."""

    asides: option.Asides | None = None
    device: str = "auto"
    revision = 5
    aside_type: ClassVar[type[AsideAttack]] = LikelyAsides
    example = ("The film is very good, and I do not regret it.", "The movie is very good, and I don't regret it.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.aside_attack = self.aside_type(self.asides)
        self.survey_stages = self.aside_attack.survey_stages
        self.any_language = self.aside_attack.any_language
        self.swaps = Swaps(self.device)

    @property
    def candidates(self) -> Sequence[Candidates]:
        """Its swaps are sound only once its own search has checked them, so it lends none."""
        return ()

    def config(self) -> dict[str, Any]:
        return super().config() | self.swaps.config() | self.aside_attack.config()

    def run(self, target: Target) -> Searching:
        return self._each_kind(self.aside_attack.run, target)

    def survey(self, target: Target) -> Searching:
        edits = yield from self._each_kind(self.aside_attack.survey, target)
        target.details.pop("fooled_at", None)  # That count leaves out what the other kinds cost.
        return edits

    def learn(self, findings: Findings) -> None:
        self.aside_attack.learn(findings)

    def rewrite(self, target: Target) -> Edits:
        """A swap that fits or, failing that, a surface form or an aside."""
        swaps = [edits for slot in self.allowed(target, without_scheduler(self.swaps.slots(target))) for edits in slot]
        for edits in target.rng.sample(swaps, len(swaps)):
            if without_scheduler(self.swaps.fits(target.text, edits[-1])):
                return edits
        forms = self.allowed(target, surface_slots(target.text))
        return target.rng.choice(target.rng.choice(forms)) if forms else self.aside_attack.rewrite(target)

    def _each_kind(self, add_aside: Start, target: Target) -> Searching:
        budgets = [max(1, int(share * target.budget)) for share in BUDGET_SHARES]
        _, edits = yield from in_turn(zip((self._respell, self._swap, add_aside), budgets, strict=True), target)
        return edits

    def _respell(self, target: Target) -> Searching:
        # A gradient says nothing about punctuation or letter case.
        return self.search_over(target, surface_slots(target.text), frugal if self.gradients else None)

    def _swap(self, target: Target) -> Searching:
        slots = yield from self.swaps.slots(target)
        fits = partial(self.swaps.fits, target.text)
        return (yield from vetted(partial(self.search_over, target, slots), target, fits))
