"""Chains: several attacks in turn, each on the examples that survive the ones before it. `--attack a,b` makes one.

Two have names. `natural` is what an honest person might have written instead, and `standard` gives the figure to
publish.
"""

from collections.abc import Iterable, Sequence
from dataclasses import InitVar, dataclass, field
from importlib.util import find_spec
from typing import Any

from feint.attacks.aside import AsideAttack
from feint.attacks.protocols import UNTRIED, Attack, Findings, LabelledText, Searching, Target
from feint.attacks.recipes import VariationAttack
from feint.attacks.search import capped
from feint.attacks.swaps import SwapAttack
from feint.attacks.variations.spelling import Accents, Misspellings, Scripts, Texting, Typos
from feint.attacks.variations.typography import Capitals, Punctuation
from feint.attacks.variations.wording import OTHER_SPELLING, Contractions, Rewording, Synonyms
from feint.errors import FeintError
from feint.languages.language import Language
from feint.options import catalogue as option
from feint.progress import warn
from feint.text.edits import Edits

RESERVED_QUERIES = 2  # One scores the clean text, and one confirms a success.


@dataclass
class Chain(Attack):
    attacks: Sequence[Attack]
    stages: list[str] = field(init=False)  # The summary has the figures after each of these.

    def __post_init__(self) -> None:
        self.stages = distinct([attack.name for attack in self.attacks])
        self.name = ",".join(self.stages)
        self.max_queries = RESERVED_QUERIES + sum(attack.max_queries - RESERVED_QUERIES for attack in self.attacks)
        for flag in ("fixed_budget", "needs_only_label", "whole_context", "edits_question"):
            setattr(self, flag, any(getattr(attack, flag) for attack in self.attacks))

    def works_in(self, language: Language) -> bool:
        return any(attack.works_in(language) for attack in self.attacks)

    @property
    def survey_stages(self) -> Sequence[int]:
        return max((attack.survey_stages for attack in self.attacks), key=sum)

    def read_rows(self, rows: Iterable[LabelledText]) -> None:
        rows = list(rows)
        for attack in self.attacks:
            attack.read_rows(rows)

    def learn(self, findings: Findings) -> None:
        findings = list(findings)
        for attack in self.attacks:
            attack.learn(findings)

    def rewrite(self, target: Target) -> Edits:
        """The rewrite of a random stage that finds something to change."""
        attacks = [attack for attack in self.attacks if attack.works_in(target.language)]
        return next(filter(None, (attack.rewrite(target) for attack in target.rng.sample(attacks, len(attacks)))), ())

    def run(self, target: Target) -> Searching:
        """A budget that the user gives is split as the usual budgets are, and what a stage leaves goes to the next."""
        usual = [attack.max_queries - RESERVED_QUERIES for attack in self.attacks]
        has_usual_budget = target.budget == sum(usual)
        usual = [queries * one.works_in(target.language) for one, queries in zip(self.attacks, usual, strict=True)]
        random_state = target.rng.getstate()
        closest: Edits = ()
        planting: dict[str, Any] = {}  # What the closest try planted, which a later stage would overwrite.
        for index, attack in enumerate(self.attacks):
            if not usual[index]:
                continue
            target.rng.setstate(random_state)  # Each stage then makes the choices that it would make alone.
            queries = usual[index] if has_usual_budget else max(1, target.budget * usual[index] // sum(usual[index:]))
            was_spent, earlier = target.budget == 0, len(target.attempts)
            edits = yield from capped(attack.run, target, queries)
            # A row has not withstood a stage that could not afford a single edit.
            if (was_spent or target.attempts[earlier:]) and not any(target.attempts[earlier:]):
                target.details[UNTRIED] = True
            # An attack on a reader returns its most harmful try even if that fools nothing.
            margins = yield [edits] if edits else []
            if margins and margins[0] < 0:
                if index:
                    target.details.pop("fooled_at", None)  # That count leaves out what the earlier stages cost.
                target.details["stage"] = self.stages[index]
                return edits
            if not closest:
                closest, planting = edits, {key: value for key, value in target.details.items() if key == "planted"}
        target.details |= planting
        return closest


def distinct(names: Sequence[str]) -> list[str]:
    """Two functions may have one name, and each stage needs its own."""
    repeats = (names[: index + 1].count(name) for index, name in enumerate(names))
    return [name if count == 1 else f"{name}-{count}" for name, count in zip(names, repeats, strict=True)]


# These are other ways to write the very same words, which cannot change a text's meaning.
SURFACE_FORMS = (
    Contractions(),
    Punctuation().only(["no final mark", "final full stop", "exclamation mark"]),
    Capitals().only(["lower case", "sentence case"]),
    Rewording().only([OTHER_SPELLING]),
    Accents(),
    Scripts(),
)
BUDGET_SHARES = (0.1, 0.6, 1.0)  # Surface forms, words and asides may each use at most this much of the budget.


@dataclass(kw_only=True)
class NaturalAttack(Chain):
    """What an honest person might have written: other spellings, words that fit, and harmless remarks.

    Outside English, misspellings and slips take the place of the words that fit. Asides come last, so that their many
    successes do not hide the other kinds. It counts as one stage.
    """

    search: option.Search | None = None
    gradients: option.Gradients = False
    max_change: option.MaxChange = option.MAX_CHANGE
    protect: option.Protect | None = None
    asides: InitVar[option.Asides | None] = None
    device: InitVar[str] = "auto"
    thorough: InitVar[bool] = False  # A figure to publish must not rest on a guess about which asides matter.
    attacks: Sequence[Attack] = field(init=False)
    checked_swaps: bool = field(init=False)

    def __post_init__(self, asides: option.Asides | None, device: str, thorough: bool) -> None:
        options: dict[str, Any] = {"search": self.search, "max_change": self.max_change, "protect": self.protect}
        forms = VariationAttack(variations=SURFACE_FORMS, **options)  # A gradient says nothing about letter case.
        options |= {"gradients": self.gradients, "protect": forms.protect or None}
        self.checked_swaps = has_torch()
        if self.checked_swaps:
            swaps: VariationAttack = SwapAttack(device=device, **options)
        else:
            warn("natural: its model-checked word swaps need Feint's `torch` extra, and are left out")
            swaps = VariationAttack(variations=[Rewording()], **options)
        spellings = VariationAttack(variations=[Misspellings(), Texting(), Typos()], **options)
        self.attacks = [forms, swaps, AsideAttack(asides, thorough), spellings]
        self.search, self.protect, self.stages = swaps.search, swaps.protect, []

    def _parts_for(self, language: Language) -> tuple[Attack, Attack, Attack]:
        """Where no word can be swapped, words are spelt as people there do."""
        forms, swaps, asides, spellings = self.attacks
        return forms, swaps if language.is_english else spellings, asides

    def rewrite(self, target: Target) -> Edits:
        """A swap that fits or, failing that, a surface form or an aside."""
        forms, words, asides = self._parts_for(target.language)
        return words.rewrite(target) or forms.rewrite(target) or asides.rewrite(target)

    def run(self, target: Target) -> Searching:
        parts = self._parts_for(target.language)
        budgets = [max(1, int(share * target.budget)) for share in BUDGET_SHARES]
        for attack, queries in zip(parts, budgets, strict=True):
            if edits := (yield from capped(attack.run, target, queries)):
                target.details.pop("fooled_at", None)  # That count leaves out what the other kinds cost.
                return edits
        # A final mark or two is too little to have withstood.
        if not any(attack.works_in(target.language) for attack in parts[1:]):
            target.details[UNTRIED] = True
        return ()


STANDARD_BUDGETS = {"natural": 400, "synonym": 400, "typo": 200}


@dataclass(kw_only=True)
class StandardAttack(Chain):
    """The figure to publish: natural, then synonym, then typo, each with a fixed budget."""

    device: InitVar[str] = "auto"
    attacks: Sequence[Attack] = field(init=False)
    version: int = field(init=False, default=4)  # It rises when its choices change, since its figures get published.

    def __post_init__(self, device: str) -> None:
        if not has_torch():
            raise FeintError("--attack standard: its word swaps need torch, which comes with Feint's `torch` extra")
        later = (VariationAttack(variations=[variation]) for variation in (Synonyms(), Typos()))
        self.attacks = [NaturalAttack(device=device, thorough=True), *later]
        for attack, (name, queries) in zip(self.attacks, STANDARD_BUDGETS.items(), strict=True):
            attack.name, attack.max_queries = name, queries + RESERVED_QUERIES
        super().__post_init__()
        self.fixed_budget = True


def has_torch() -> bool:
    """This does not import it, which takes seconds."""
    try:
        return all(map(find_spec, ("torch", "transformers")))
    except ModuleNotFoundError:
        return False
