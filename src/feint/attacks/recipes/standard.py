"""`standard`: the figure to publish. Each attack meets only what the one before it left standing."""

from typing import Any

from feint.attacks.protocols import Attack, Findings, Searching, Start, Target
from feint.attacks.recipes.aside import AsideAttack
from feint.attacks.recipes.natural import NaturalAttack
from feint.attacks.recipes.variation_attack import VariationAttack
from feint.attacks.searches.wrappers import in_turn
from feint.attacks.variations.synonyms import Synonyms
from feint.attacks.variations.typos import Typos
from feint.text.edits import Edits

BUDGETS = {"natural": 400, "synonym": 400, "typo": 200}


class ThoroughNatural(NaturalAttack):
    """A figure to publish must not rest on a guess about which asides matter, so this tries them all."""

    revision = 3
    aside_type = AsideAttack


class StandardAttack(Attack):
    """The figure to publish: natural, then synonym, then typo, each with a fixed budget."""

    max_queries = sum(BUDGETS.values()) + 2  # The clean text and the confirmation come on top.
    fixed_budget = True
    survey_stages = AsideAttack.survey_stages
    revision = ThoroughNatural.revision
    example = ("The film is very good.", "The flim is very good.")

    def __init__(self, device: str = "auto") -> None:
        self.natural = ThoroughNatural(device=device)
        self.later = [VariationAttack(variations=[variation]) for variation in (Synonyms(), Typos())]

    def config(self) -> dict[str, Any]:
        return {**self.natural.config(), "stages": list(BUDGETS), "budgets": list(BUDGETS.values())}

    def run(self, target: Target) -> Searching:
        return self._stages(self.natural.run, target)

    def survey(self, target: Target) -> Searching:
        return self._stages(self.natural.survey, target)

    def learn(self, findings: Findings) -> None:
        self.natural.learn(findings)

    def rewrite(self, target: Target) -> Edits:
        return target.rng.choice([*self.later, self.natural]).rewrite(target)

    def _stages(self, first: Start, target: Target) -> Searching:
        starts = (first, *(attack.run for attack in self.later))
        index, edits = yield from in_turn(zip(starts, BUDGETS.values(), strict=True), target)
        if edits:
            target.details["stage"] = list(BUDGETS)[index]
        return edits
