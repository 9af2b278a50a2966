"""What an attack, a variation and a search are.

An attack changes a text by a list of edits. A variation offers edits of one kind. A search picks among them: it is
a generator that yields the edits to try, and is sent a margin for each. A margin is one number from the model's
output, and is negative when the model is fooled. The referee (`referee.py`) answers a search, keeps it to its
budget of queries, and confirms its result.

A variation writes `slots`. A search gets all their ways from `for_target`, and a draw gets a few from `typical`. Both
ask the slots only for the `variants` that are wanted, so `only` and `in_language` just make a copy with other ones.
"""

import inspect
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from copy import copy
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple, Protocol, Self, TypeVar

from feint.errors import FeintError
from feint.fingerprints import code_fingerprint, described
from feint.languages.language import ENGLISH, Language
from feint.options.catalogue import MAX_CHANGE, MAX_QUERIES
from feint.text.edits import Edit, Edits, edits_between, in_order, overlap
from feint.text.words import allowed_changes, count_changed_words
from feint.user_code import seeded_globally

# These are the reasons for which a search gives up.
BUDGET, EXHAUSTED, NO_CANDIDATES = "budget", "exhausted", "no candidates"
CAPPED = "capped"  # This key of `Target.details` says that a part of the search ran out of its own budget.
UNTRIED = "untried"  # A record has this detail if its budget or its language left a search next to nothing to try.
T = TypeVar("T")
Scorer = Callable[[Sequence[Any]], Sequence[Any]]  # A batch function, from inputs to one output for each.


@dataclass
class Target:
    """The text under attack, and what a search may know about it."""

    text: str
    visible: int  # The model reads no further than this offset.
    rng: random.Random
    gold: str | None = None  # The true label or answer.
    margin: float = 0.0  # The margin of the text as it is.
    budget: int = 0  # The queries that are left.
    inputs: Mapping[str, Any] = field(default_factory=dict)  # The example's other fields.
    details: dict[str, Any] = field(default_factory=dict)  # Whatever the search puts here is recorded.
    window: int | None = None  # The most tokens that the model reads, where that is known.
    output: Any = None  # What the model said to the text as it is.
    planted: list[str] = field(default_factory=list)  # A search adds the false answers it plants, for the goal to see.
    # This gives the true label's probability under edits that have been scored already.
    chance: Callable[[Edits], float] = lambda edits: 1.0
    language: Language = ENGLISH
    is_surveyed: bool = False  # It is one of the rows from which the attack learns what to try first on the others.
    # For each request that has been answered, whether that scored any edits that could be a result.
    attempts: list[bool] = field(default_factory=list)

    def reads(self, edit: Edit) -> bool:
        """Whether the model reads far enough to meet the edit."""
        return edit.start < self.visible or edit.end <= self.visible or self.visible >= len(self.text)

    def is_changed_by(self, edits: Edits) -> bool:
        """Whether one of the edits changes something that the model reads."""
        for edit in edits:  # noqa: SIM110 (A scan asks this a million times, and `any` takes twice as long.)
            if self.text[edit.start : edit.end] != edit.replacement and self.reads(edit):
                return True
        return False


class LabelledText(NamedTuple):
    text: str
    labels: tuple[str, ...]  # These are the data's own names. A row without a label has none.


class Consult(NamedTuple):
    """A request to a batch function other than the model under attack, such as a language model."""

    helper: Scorer
    inputs: list[Any]


class Slopes(NamedTuple):
    """A request for the gradient's estimate of what each of these one-word changes does to the margin."""

    options: list[Edits]


# A list of edits is answered with their margins. Once the budget is spent, there are fewer than were asked for.
# A `Consult` asks another model, such as a language model, and costs no query.
Request = list[Edits] | Slopes | Consult
Steps = Generator[Request, list[Any], T]
# A search under way. It returns the edits that it settled on, or none, and the referee then checks them.
Searching = Steps[Edits]
Start = Callable[[Target], Searching]  # A function that begins a search.
# The ways to change one place in a text, such as the synonyms of one word. A search uses at most one of them.
Slot = Sequence[Edits]
Findings = Iterable[tuple[str, Mapping[str, Any]]]  # The gold label and the details of each surveyed row.


class Search(Protocol):
    """A way to combine edits until the model is fooled: a generator function, passed as `search=`."""

    def __call__(self, target: Target, slots: Sequence[Slot], max_edits: int, /) -> Searching:
        """Yield a list of candidates, each a tuple of edits, and be sent the margin of each.

        A margin is negative when the model is fooled. The reply is shorter than the list once the budget is spent.

        Args:
            target: The example: its `text`, its `margin` as it is, the queries left in its `budget`, and a seeded
                `rng`.
            slots: For each place that can change, the ways to change it, each a tuple of edits.
            max_edits: How many of the slots may be used together.

        Returns:
            The edits that fool the model, or `()`. Feint checks them, and keeps to the budget.
        """


def is_attempt(edits: Edits) -> bool:
    """Whether the edits could be a result. A probe only measures how much a word matters."""
    return bool(edits) and edits[-1].kind != "probe"


class Way(NamedTuple):
    """One way to change a text: the edits, and the variant that they belong to."""

    variant: str
    edits: Edits


Change = tuple[int, int, str]  # An edit without its kind, which is then the variation's name.
Changes = Iterable[Change | Edit]  # Those that make up one way.
# What a slot holds: a function from the wanted variants to their ways. A draw needs only a few of a text's hundreds of
# ways, so none is built before it is asked for.
Offer = Callable[[Collection[str]], Iterable[Changes]]
# What a variation or an attack may need. A report says it of those that it did not try.
NEEDS_ENGLISH, NEEDS_PACK, NEEDS_NOTHING = "English", "a language pack", ""


def offer(variant: str, ways: Iterable[Changes]) -> Offer:
    """The offer of some ways of one variant. They are read once at most, so generators will do."""
    return lambda variants: ways if variant in variants else ()


def _shuffled(items: Iterable[T], rng: random.Random) -> list[T]:
    """This is quicker than `rng.sample`."""
    return sorted(items, key=lambda _: rng.random())


def first_line(documented: object) -> str:
    """That of its own docstring, and never of one that it inherits."""
    return inspect.cleandoc(documented.__doc__ or "").partition("\n")[0]


class Variation(ABC):
    """One kind of small change to a text. Write `slots`, and pass the class or an instance.

    `scan`, `augment` and `harden` take typical draws from it, which are what one writer might do. `attack` searches
    over all that it offers, within `max_change` and around the `protect`ed words.

    Attributes:
        name: What reports call it. By default, that is the name of the class.
        variants: The sorts of change that a scan rates separately. An edit belongs to the one that is its `kind`.
        adds_sentence: It adds a sentence, and leaves the text itself alone.
        may_change_label: For some tasks it does, as another number may for a billing router.
        any_language: Its edits make sense in texts that are not English. With `False`, it is not tried on those.
        language: The language of the text that `slots` is given. Its `code` is "de" for German.
        typical_share: A typical draw changes at most this share of the words.
    """

    name = ""
    description = ""  # By default, the first line of the class's own docstring.
    variants: tuple[str, ...] = ()
    adds_sentence = False
    may_change_label = False
    any_language = True
    language: Language = ENGLISH
    typical_share = MAX_CHANGE
    word_limit = MAX_CHANGE  # A search changes at most this share of the words, unless the user gives another.
    reads_whole_text = False  # It needs to see the true end, also of a text that the model cuts short.
    needs = NEEDS_NOTHING  # How a report explains that `variants_in` gave None.
    _left_out: frozenset[str] = frozenset()  # The variants that `only` took away.
    _is_indivisible = False  # A way keeps even those of its edits that the model does not read.

    def __init_subclass__(cls) -> None:
        cls.description = vars(cls).get("description") or first_line(cls)
        cls.needs = cls.needs if cls.any_language else NEEDS_ENGLISH

    @abstractmethod
    def slots(self, text: str, rng: random.Random) -> Iterable[Iterable[Edit | Edits | Offer]]:
        """For each place in the text that can change, the ways to change it.

        Args:
            text: As much of the text as the model reads.
            rng: The source of every random choice, so that a run repeats exactly.

        Returns:
            A list for each place. Its items are `Edit`s, or tuples of edits that go together.
        """

    def config(self) -> dict[str, Any]:
        """Whatever decides its edits, as JSON values. A run resumes only while this stays the same."""
        return described(self) if _is_built_in(self) else {"code": code_fingerprint(self)}

    def variants_in(self, language: Language) -> Collection[str] | None:
        """Its variants in a language, or None if that lacks what it needs."""
        return self.variants if self.any_language or language.is_english else None

    def way(self, variant: str, *changes: Change | Edit) -> Offer:
        """The offer of one way, which makes these changes together."""
        return offer(self._variant_among([variant]), [changes])

    def having(self, **attributes: object) -> Self:
        """A copy with these attributes, even of a frozen dataclass."""
        changed = copy(self)
        vars(changed).update(attributes)
        return changed

    def only(self, variants: Iterable[str]) -> Self:
        """A copy that offers just these of its variants, in any language."""
        wanted, own = tuple(variants), {*(self.variants or [self.name])}
        if unknown := set(wanted) - own:
            raise FeintError(f"{self.name} has no variant {min(unknown)!r}")
        return self.having(variants=wanted, _left_out=self._left_out | own.difference(wanted))

    def in_language(self, language: Language) -> Self | None:
        """The variation as it works in a language, or None if it cannot."""
        if (variants := self.variants_in(language)) is None:
            return None
        if language == self.language or not isinstance(self.language, Language):  # The user's may have the name too.
            return self
        if self._left_out and not (variants := [variant for variant in variants if variant in self.variants]):
            return None
        return self.having(language=language, variants=tuple(variants))

    def for_target(self, target: Target) -> list[Slot]:
        """The slots for a search. A change of the whole text stops where the model stops reading."""
        if (own := self.in_language(target.language)) is None:
            return []
        variants, is_cut = own._variants_to_ask(), target.visible < len(target.text) and not self._is_indivisible
        slots: list[Slot] = []
        for slot in own._offers(target):
            ways = filter(target.is_changed_by, [self._edits(way) for offered in slot for way in offered(variants)])
            slots.append(list(dict.fromkeys(tuple(filter(target.reads, way)) if is_cut else way for way in ways)))
        return list(filter(None, slots))

    def typical(
        self, target: Target, max_change: float | None = None, is_allowed: Callable[[Edits], bool] | None = None
    ) -> Way | None:
        """A draw for an example: a random variant that can change it, at random places, each in a random way.

        It keeps to the ways that are allowed. `max_change` takes the place of `typical_share`.
        """
        if (own := self.in_language(target.language)) is None or not (slots := own._offers(target)):
            return None
        rng, share = target.rng, self.typical_share if max_change is None else max_change
        most = allowed_changes(target.text[: target.visible], share) if len(slots) > 1 else 1
        slots = _shuffled(slots, rng)

        def one_way_of_each_slot(variant: str) -> Iterator[Edits]:
            for slot in slots:
                ways = [way for offered in slot for way in offered([variant])]
                while ways:
                    edits = self._edits(ways.pop(rng.randrange(len(ways))))
                    if target.is_changed_by(edits) and (not is_allowed or is_allowed(edits)):
                        yield edits
                        break

        for variant in _shuffled(own._variants_to_ask(), rng):
            made: Edits = ()
            for edits in islice(one_way_of_each_slot(variant), most):
                made += () if overlap(made, edits) else edits
            if made:
                return Way(variant, in_order(made))
        return None

    def draw(self, text: str, rng: random.Random, variant: str | None = None) -> Way | None:
        """One typical change, of the given variant or of a random one. None if there is nothing to change."""
        language = self.language if isinstance(self.language, Language) else ENGLISH
        own = self if variant is None else self.only([variant])
        return own.typical(Target(text, len(text), rng, language=language))

    def _offers(self, target: Target) -> list[list[Offer]]:
        """The `slots` of an example, with an offer for each plain edit. A blank text has no meaning to keep."""
        text = target.text
        if not text.strip():
            return []
        if target.visible < len(text) and not self.reads_whole_text:
            ends = (token.end for token in target.language.tokens(text) if token.end <= target.visible)
            text = text[: max(ends, default=0)]
        with nullcontext() if _is_built_in(self) else seeded_globally(copy(target.rng)):
            return [list(map(self._as_offer, slot)) for slot in self.slots(text, target.rng)]

    def _as_offer(self, way: Edit | Edits | Offer) -> Offer:
        if callable(way):
            return way
        edits = (way,) if isinstance(way, Edit) else tuple(way)
        return offer(self._variant_among([edit.kind for edit in edits]), [edits])

    def _edits(self, changes: Changes) -> Edits:
        return tuple([change if isinstance(change, Edit) else Edit(*change, self.name) for change in changes])

    def _variant_among(self, kinds: Iterable[str]) -> str:
        """Edits of no listed kind make up a variant that has the variation's own name."""
        return next((kind for kind in kinds if kind in self.variants or kind in self._left_out), self.name)

    def _variants_to_ask(self) -> Collection[str]:
        """The user's list may leave some of their edits out, and Feint's own never does."""
        if self.variants and _is_built_in(self):
            return self.variants
        return dict.fromkeys([*self.variants, self.name])


class ListedVariation(Variation):
    """One whose variants are listed in each language's data, where its `variants_in` finds them."""

    def __init__(self) -> None:
        self.variants = tuple(self.variants_in(ENGLISH) or ())


# The task says how the user's function is called on an example, and which new texts its result stands for.
Caller = Callable[[Callable[..., Any], Target], Sequence[str]]


@dataclass
class FunctionVariation(Variation):
    """The user's function from a text to its rewrites. Each becomes the smallest edits that make it.

    A rewrite is used whole or not at all, since a part of one might not keep the meaning.
    """

    function: Callable[..., Any]
    call: Caller
    max_change: float | None = None
    word_limit = 1.0
    _is_indivisible = True

    def __post_init__(self) -> None:
        self.description = first_line(self.function) or "Your own function."

    def slots(self, text: str, rng: random.Random) -> list[list[Offer]]:
        return self._offers(Target(text, len(text), rng))

    def _offers(self, target: Target) -> list[list[Offer]]:
        if not target.text.strip():
            return []
        with seeded_globally(target.rng):
            texts = self.call(self.function, target)
        # A blank text has lost its meaning, so a wrong answer to it is no fault of the model's.
        rewrites = [edits_between(target.text, text, "rewrite") for text in dict.fromkeys(texts) if text.strip()]
        if self.max_change is not None:
            most = allowed_changes(target.text, self.max_change)
            rewrites = [edits for edits in rewrites if count_changed_words(target.text, edits) <= most]
        return [[offer(self.name, rewrites)]]


def _is_built_in(variation: Variation) -> bool:
    return type(variation).__module__.startswith("feint.")


@dataclass(eq=False)
class Attack(ABC):
    """A recipe for fooling a model. The first line of its docstring is what `feint list-attacks` shows.

    It is a dataclass, whose fields are whatever decides its results.
    """

    name = ""
    task = "classification"
    max_queries = MAX_QUERIES  # The budget for one example, unless the user gives another.
    fixed_budget = False  # Its figures are for publishing, so neither its budget nor its back end may change.
    needs_only_label = False  # It keeps the true label only for a class that someone wants to hide, such as spam.
    needs = NEEDS_NOTHING  # What a language must be or have.
    whole_context = False  # It may edit any of a question's passages, and not just the one with the answer.
    edits_question = False  # Against a reader, it edits the question and not a passage.

    def config(self) -> dict[str, Any]:
        """Its fields, as JSON values. A run resumes only while these stay the same."""
        return described(self)

    def works_in(self, language: Language) -> bool:
        """Whether the language has what it needs. On any other text, it has nothing to try."""
        if self.candidates:
            return any(variation.in_language(language) for variation in self.candidates)
        return self.needs != NEEDS_ENGLISH or language.is_english

    def run(self, target: Target) -> Searching:
        """Search for edits that fool the model. An attack without a search tries its one rewrite."""
        edits = self.rewrite(target)
        yield [edits]
        return edits

    @abstractmethod
    def rewrite(self, target: Target) -> Edits:
        """One seeded rewrite, made without the model."""

    @property
    def candidates(self) -> Sequence[Variation]:
        """The variations that it can lend to another search, as in `aside+typo`, or to a scan or to training."""
        return ()

    @property
    def survey_stages(self) -> Sequence[int]:
        """The rows in each stage of its survey, on which it tries everything to learn what to try first on the rest."""
        return ()

    def read_rows(self, rows: Iterable[LabelledText]) -> None:
        """Take in all of the user's rows, also those that will not be attacked. It is called before any other use."""
        return

    def survey(self, target: Target) -> Searching:
        """Run on one of the rows that `survey_stages` asks for."""
        target.is_surveyed = True
        return self.run(target)

    def learn(self, findings: Findings) -> None:
        """Take in all that the survey has found so far. It is called after each stage."""
        return
