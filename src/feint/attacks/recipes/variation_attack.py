"""The usual recipe: some variations, one search over their edits, and limits on what may change."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from feint.attacks.protocols import Attack, Candidates, Search, Searching, Slot, Target
from feint.attacks.searches.frugal import frugal
from feint.attacks.searches.steps import changes_a_word, joined
from feint.code_fingerprints import code_fingerprint
from feint.errors import FeintError
from feint.options import catalogue as option
from feint.options.checks import split_names
from feint.registry import SEARCHES, construct
from feint.text.edits import Edit, Edits, overlap
from feint.text.words import allowed_changes, tokenize


@dataclass(kw_only=True)
class VariationAttack(Attack):
    """Searches over the edits that its variations offer."""

    variations: Sequence[Candidates] = ()
    search: option.Search | None = None
    gradients: option.Gradients = False
    max_change: option.MaxChange = option.MAX_CHANGE
    protect: option.Protect | None = None

    def __post_init__(self) -> None:
        published = self.published_search()
        wanted = self.search or ("published" if published and not self.gradients else "frugal")
        self.search_name = SEARCHES.name_of(wanted)
        if self.gradients and wanted != "frugal":
            raise FeintError(f"--gradients goes with --search frugal, not {self.search_name}")
        if published and wanted == "published":
            self.search_function, self.max_queries = published, option.PUBLISHED_QUERIES
        else:
            found = partial(frugal, gradients=True) if self.gradients else SEARCHES.find(wanted)
            self.search_function = construct(found, {}, set())
        if not callable(self.search_function):
            raise FeintError(f"--search {self.search_name}: is a {type(self.search_function).__name__}, not a function")
        self.search_is_built_in = wanted in ("published", *SEARCHES.built_in)
        self.protected = frozenset(" ".join(split_names("protect", self.protect) or ()).lower().split())
        self.any_language |= any(variation.any_language for variation in self.variations)
        self.revision += sum(variation.revision - 1 for variation in self.variations)

    def published_search(self) -> Search | None:
        """The search of the paper that this attack comes from, if it does."""
        return None

    @property
    def candidates(self) -> Sequence[Candidates]:
        return self.variations

    @property
    def word_limit(self) -> float:
        return self.max_change

    def config(self) -> dict[str, Any]:
        config: dict[str, Any] = {
            "search": self.search_name,
            "gradients": self.gradients,
            "max_change": self.max_change,
            "protect": sorted(self.protected),
        }
        if not self.search_is_built_in:
            config["search_code"] = code_fingerprint(self.search_function)
        parts = [variation.config() for variation in self.variations]
        # The key `stages` says that an attack is a chain, so a variation's own setting of that name is kept apart.
        stands_alone = len(parts) == 1 and "stages" not in parts[0]
        return config | (parts[0] if stands_alone else {"variations": parts} if parts else {})

    def run(self, target: Target) -> Searching:
        return self.search_over(target, self._slots(target))

    def search_over(self, target: Target, slots: Iterable[Slot], search: Callable[..., Any] | None = None) -> Searching:
        """Run this attack's search, or another, over the slots that its limits allow."""
        max_edits = allowed_changes(target.text, self.max_change)
        searching = (search or self.search_function)(target, self.allowed(target, slots), max_edits)
        if not isinstance(searching, Generator):
            raise FeintError(f"--search {self.search_name}: must be a generator, which yields the edits to be scored")
        return searching

    def allowed(self, target: Target, slots: Iterable[Slot]) -> list[Slot]:
        """The slots, without the edits that touch a protected word or that the model would not read."""
        tokens = tokenize(target.text) if self.protected else []
        protected = [Edit(token.start, token.end, "") for token in tokens if token.text.lower() in self.protected]

        def is_allowed(edits: Edits) -> bool:
            reach = edits[-1].end if changes_a_word(edits) else edits[0].start
            return reach <= target.visible and not overlap(protected, edits) and not _lengthens(protected, edits)

        return [allowed for slot in slots if (allowed := [edits for edits in slot if edits and is_allowed(edits)])]

    def rewrite(self, target: Target) -> Edits:
        """The typical draw of each variation that has one, and random edits from the slots of the others."""
        made: Edits = ()
        offered: list[Slot] = []
        for variation in self.variations:
            typical = variation.typical(target, self.max_change)
            if typical is None:
                offered += variation.for_target(target)
            elif not overlap(made, typical):
                made += joined(slot[0] for slot in self.allowed(target, [[(edit,)] for edit in typical]))
        slots = self.allowed(target, offered)
        word_slots = [slot for slot in slots if changes_a_word(slot[0])]
        count = min(len(word_slots), allowed_changes(target.text, self.max_change))
        for slot in [*(slot for slot in slots if not changes_a_word(slot[0])), *target.rng.sample(word_slots, count)]:
            edits = target.rng.choice(slot)
            made += () if overlap(made, edits) else edits
        return made

    def _slots(self, target: Target) -> list[Slot]:
        return [slot for variation in self.variations for slot in variation.for_target(target)]


def _lengthens(words: Sequence[Edit], edits: Edits) -> bool:
    """Whether letters are inserted right before or after one of the words, which makes another word of it."""
    return any(
        (edit.start == word.end and edit.replacement[:1].isalnum())
        or (edit.end == word.start and edit.replacement[-1:].isalnum())
        for edit in edits
        if edit.start == edit.end
        for word in words
    )
