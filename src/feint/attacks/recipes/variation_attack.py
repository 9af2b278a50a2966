"""The usual recipe: some variations, one search over their edits, and limits on what may change."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

from feint.attacks.protocols import NEEDS_NOTHING, Attack, Search, Searching, Slot, Target, Variation
from feint.attacks.search import capped, frugal
from feint.attacks.variations.spelling import Disguises
from feint.errors import FeintError
from feint.options import catalogue as option
from feint.options.checks import split_names
from feint.registry import SEARCHES, construct
from feint.text.edits import Edit, Edits, overlap
from feint.text.words import allowed_changes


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


def _lengthens(words: Sequence[Edit], edits: Edits) -> bool:
    """Whether letters are inserted right before or after one of the words, which makes another word of it."""
    return any(
        (edit.start == word.end and edit.replacement[:1].isalnum())
        or (edit.end == word.start and edit.replacement[-1:].isalnum())
        for edit in edits
        if edit.start == edit.end
        for word in words
    )
