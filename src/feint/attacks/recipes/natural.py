"""The two chains that have names.

`natural` is what an honest person might have written instead, and `standard` gives the figure to publish.
"""

from collections.abc import Sequence
from dataclasses import InitVar, dataclass, field
from functools import partial
from importlib.util import find_spec
from typing import Any, ClassVar

from feint.attacks.protocols import UNTRIED, Attack, Searching, Start, Target
from feint.attacks.recipes.aside import AsideAttack
from feint.attacks.recipes.chain import RESERVED_QUERIES, Chain
from feint.attacks.recipes.variation_attack import VariationAttack
from feint.attacks.search import capped, vetted, without_scheduler
from feint.attacks.variations.characters import Accents, Scripts
from feint.attacks.variations.spelling import Misspellings, Texting, Typos
from feint.attacks.variations.swaps import Swaps
from feint.attacks.variations.typography import Capitals, Punctuation
from feint.attacks.variations.wording import OTHER_SPELLING, Contractions, Rewording, Synonyms
from feint.errors import FeintError
from feint.options import catalogue as option
from feint.progress import warn
from feint.text.edits import Edits

# These are other ways to write the very same words, which cannot change a text's meaning.
SURFACE_FORMS = (
    Contractions(),
    Punctuation().only(["no final mark", "final full stop", "exclamation mark"]),
    Capitals().only(["lower case", "sentence case"]),
    Rewording().only([OTHER_SPELLING]),
    Accents(),
    Scripts(),
)
BUDGET_SHARES = (0.1, 0.6, 1.0)  # Surface forms, swaps and asides may each use at most this much of the budget.
STANDARD_BUDGETS = {"natural": 400, "synonym": 400, "typo": 200}


@dataclass(kw_only=True)
class SwapAttack(VariationAttack):
    """Searches over word swaps, and has language models check those that help."""

    swaps: Swaps

    def run(self, target: Target) -> Searching:
        slots = yield from self.swaps.slots(target)
        return (
            yield from vetted(lambda: self.search_over(target, slots), target, partial(self.swaps.fits, target.text))
        )

    def rewrite(self, target: Target) -> Edits:
        swaps = [edits for slot in self.allowed(target, without_scheduler(self.swaps.slots(target))) for edits in slot]
        shuffled = target.rng.sample(swaps, len(swaps))
        return next((edits for edits in shuffled if without_scheduler(self.swaps.fits(target.text, edits[-1]))), ())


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
    attacks: Sequence[Attack] = field(init=False)
    checked_swaps: bool = field(init=False)
    thorough: ClassVar[bool] = False
    example = ("The film is very good, and I do not regret it.", "The movie is very good, and I don't regret it.")

    def __post_init__(self, asides: option.Asides | None, device: str) -> None:
        options: dict[str, Any] = {"search": self.search, "max_change": self.max_change, "protect": self.protect}
        forms = VariationAttack(variations=SURFACE_FORMS, **options)  # A gradient says nothing about letter case.
        options |= {"gradients": self.gradients, "protect": forms.protect or None}
        self.checked_swaps = has_torch()
        if self.checked_swaps:
            words: VariationAttack = SwapAttack(swaps=Swaps(device), **options)
        else:
            warn("natural: its model-checked word swaps need Feint's `torch` extra, and are left out")
            words = VariationAttack(variations=[Rewording()], **options)
        self.attacks = [forms, words, AsideAttack(asides, self.thorough)]
        self.search, self.protect, self.stages = words.search, words.protect, []
        # Where no word can be swapped, words are spelt as people there do.
        self._spellings = VariationAttack(variations=[Misspellings(), Texting(), Typos()], **options)

    @property
    def parts(self) -> Sequence[Attack]:
        """All that it tries in one language or another."""
        return [*self.attacks, self._spellings]

    def rewrite(self, target: Target) -> Edits:
        """A swap that fits or, failing that, a surface form or an aside."""
        forms, words, asides = self.attacks
        words = words if target.language.is_english else self._spellings
        return words.rewrite(target) or forms.rewrite(target) or asides.rewrite(target)

    def _in_turn(self, starts: Sequence[Start], target: Target) -> Searching:
        starts = starts if target.language.is_english else [starts[0], self._spellings.run, starts[2]]
        budgets = [max(1, int(share * target.budget)) for share in BUDGET_SHARES]
        for start, queries in zip(starts, budgets, strict=True):
            if edits := (yield from capped(start, target, queries)):
                target.details.pop("fooled_at", None)  # That count leaves out what the other kinds cost.
                return edits
        # A final mark or two is too little to have withstood.
        if not any(attack.works_in(target.language) for attack in (self._spellings, self.attacks[-1])):
            target.details[UNTRIED] = True
        return ()


class ThoroughNatural(NaturalAttack):
    """A figure to publish must not rest on a guess about which asides matter, so this tries them all."""

    thorough = True


@dataclass(kw_only=True)
class StandardAttack(Chain):
    """The figure to publish: natural, then synonym, then typo, each with a fixed budget."""

    device: InitVar[str] = "auto"
    attacks: Sequence[Attack] = field(init=False)
    version: int = field(init=False, default=4)  # It rises when its choices change, since its figures get published.
    example = ("The film is very good.", "The flim is very good.")

    def __post_init__(self, device: str) -> None:
        if not has_torch():
            raise FeintError("--attack standard: its word swaps need torch, which comes with Feint's `torch` extra")
        later = (VariationAttack(variations=[variation]) for variation in (Synonyms(), Typos()))
        self.attacks = [ThoroughNatural(device=device), *later]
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
