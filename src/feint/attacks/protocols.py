"""What an attack, a variation and a search are.

An attack changes a text by a list of edits. A variation offers edits of one kind. A search picks among them: it is
a generator that yields the edits to try, and is sent a margin for each. A margin is one number from the model's
output, and is negative when the model is fooled. The referee (`engine/referee.py`) answers a search, keeps it to its
budget of queries, and confirms its result.
"""

import inspect
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import tee
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeVar

from feint.errors import FeintError
from feint.fingerprints import code_fingerprint, described
from feint.languages.language import ENGLISH, Language
from feint.options.catalogue import MAX_CHANGE, MAX_QUERIES
from feint.text.edits import Edit, Edits, edits_between, in_order, overlap
from feint.text.words import allowed_changes, count_changed_words, tokenize
from feint.user_code import seeded_globally

# These are the reasons for which a search gives up.
BUDGET, EXHAUSTED, NO_CANDIDATES = "budget", "exhausted", "no candidates"
CAPPED = "capped"  # This key of `Target.details` says that a part of the search ran out of its own budget.
UNTRIED = "untried"  # A record has this detail if its budget ran out before a search had tried any edit.
T = TypeVar("T")
Scorer = Callable[[Sequence[Any]], Sequence[Any]]  # A batch function, from inputs to one output for each.
Change = tuple[int, int, str]  # The start, end and replacement of an edit.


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

    def reads(self, edit: Change | Edit) -> bool:
        """Whether the model reads far enough to meet the edit."""
        return edit[0] < self.visible or edit[1] <= self.visible or self.visible >= len(self.text)

    def is_changed_by(self, edits: Iterable[Change | Edit]) -> bool:
        """Whether one of the edits changes something that the model reads."""
        for edit in edits:  # noqa: SIM110 (A scan asks this a million times, and `any` takes twice as long.)
            if self.text[edit[0] : edit[1]] != edit[2] and self.reads(edit):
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
    return bool(edits) and not any(edit.kind == "probe" for edit in edits)


class Way(NamedTuple):
    """One way to change a text: the edits, and the variant that they belong to."""

    variant: str
    edits: Edits


# A way that is not yet built: its variant and its changes. A draw needs one of hundreds, so a generator may hold them.
Offer = tuple[str, Iterable[Change | Edit]]
# What a variation or an attack may need. A report says it of those that it did not try.
NEEDS_ENGLISH, NEEDS_PACK, NEEDS_NOTHING = "English", "a language pack", ""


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
    any_language = False
    language: Language = ENGLISH
    typical_share = MAX_CHANGE
    word_limit = MAX_CHANGE  # A search changes at most this share of the words, unless the user gives another.
    reads_whole_text = False  # It needs to see the true end, also of a text that the model cuts short.
    example: tuple[str, str] | None = None  # A text and its rewrite, for `feint list-attacks`.
    needs = NEEDS_ENGLISH  # What a language must be or have, unless `any_language` will do.
    found: tuple[str, ...] = ()  # The variants that a scan found to break a model,
    _found: Collection[str | None] = ()  # and those of all languages.
    _only: frozenset[str] | None = None
    _left_out: frozenset[str] = frozenset()

    def __init_subclass__(cls) -> None:
        cls.description = vars(cls).get("description") or first_line(cls)
        if Variation in cls.__bases__ and not cls.__module__.startswith("feint."):
            cls.any_language = vars(cls).get("any_language", True)  # The user wrote it for their own texts.
        cls.needs = NEEDS_NOTHING if cls.any_language else cls.needs

    @abstractmethod
    def slots(self, text: str, rng: random.Random) -> Iterable[Iterable[Edit | Edits | Way]]:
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

    def way(self, variant: str, *changes: Change) -> Way:
        """A way that makes these changes together."""
        return Way(variant, self._edits(changes))

    def having(self, **attributes: object) -> Self:
        """A copy with these attributes, even of a frozen dataclass."""
        changed = copy(self)
        vars(changed).update(attributes)
        return changed

    def only(self, variants: Iterable[str]) -> Self:
        """A copy that offers just these of its variants."""
        wanted, own = tuple(variants), self.variants or (self._own_name,)
        if unknown := set(wanted).difference(own):
            raise FeintError(f"{self._own_name} has no variant {min(unknown)!r}")
        return self.having(variants=wanted, _only=frozenset(wanted), _left_out=self._left_out | {*own} - {*wanted})

    def variants_in(self, language: Language) -> Collection[str] | None:
        """Its variants in a language, or None if that lacks what it needs."""
        return (*self.variants, *self._left_out) if self.any_language or language.is_english else None

    def in_language(self, language: Language) -> Self | None:
        """The variation as it works in a language, or None if it cannot."""
        if (offered := self.variants_in(language)) is None:
            return None
        if language == self.language or not isinstance(self.language, Language):  # The user's may have the name too.
            return self
        kept = tuple(variant for variant in offered if self._only is None or variant in self._only)
        if offered and not kept:
            return None
        found = {"found": tuple(variant for variant in kept if variant in self._found)} if self._found else {}
        return self.having(language=language, variants=kept, _left_out=frozenset(offered).difference(kept), **found)

    def draw(self, text: str, rng: random.Random, variant: str | None = None) -> Way | None:
        """One typical change, of the given variant or of a random one. None if there is nothing to change."""
        language = self.language if isinstance(self.language, Language) else ENGLISH
        own = self if variant is None else self.only([variant])
        return own.typical(Target(text, len(text), rng, language=language))

    def typical(
        self, target: Target, max_change: float | None = None, is_allowed: Callable[[Edits], bool] | None = None
    ) -> Way | None:
        """A draw for an example, from the ways that are allowed. `max_change` takes the place of `typical_share`."""

        def is_allowed_change(changes: Iterable[Change | Edit]) -> bool:
            return is_allowed is not None and is_allowed(edits := self._edits(changes)) and target.is_changed_by(edits)

        is_open = is_allowed_change if is_allowed else target.is_changed_by
        if not (offers := self._offers_by_variant(target, is_open)):
            return None
        rng, share = target.rng, self.typical_share if max_change is None else max_change
        variant = rng.choice(list(offers))
        slots = [slot for place in offers[variant].values() if (slot := list(filter(is_open, map(tuple, place))))]
        count = min(len(slots), allowed_changes(target.text[: target.visible], share)) if slots[1:] else 1
        made: Edits = ()
        for slot in rng.sample(slots, count):
            edits = self._edits(rng.choice(slot))
            made += () if overlap(made, edits) else edits
        return Way(variant, in_order(made))

    def _offers_by_variant(
        self, target: Target, is_open: Callable[[Iterable[Change | Edit]], bool]
    ) -> dict[str, dict[int, list[Iterable[Change | Edit]]]]:
        """The offers at each place, for each variant that has an open one. It builds no more than shows that."""
        offers: dict[str, dict[int, list[Iterable[Change | Edit]]]] = {}
        own = self.in_language(target.language)
        for number, place in enumerate(own._offered(target) if own else ()):
            for variant, changes in place:
                if variant in offers:
                    offers[variant].setdefault(number, []).append(changes)
                elif own and variant not in own._left_out:
                    changes, peeked = tee(changes)
                    if is_open(peeked):
                        offers[variant] = {number: [changes]}
        return offers

    def for_target(self, target: Target) -> list[Slot]:
        """The slots for a search. A change of the whole text stops where the model stops reading."""
        is_cut = target.visible < len(target.text)
        return [
            list(dict.fromkeys(tuple(filter(target.reads, way.edits)) if is_cut else way.edits for way in ways))
            for ways in self._ways(target)
        ]

    def _ways(self, target: Target) -> list[list[Way]]:
        """For each place, the ways that change something which the model reads."""
        if (own := self.in_language(target.language)) is None:
            return []
        built = (
            (Way(variant, self._edits(changes)) for variant, changes in place if variant not in own._left_out)
            for place in own._offered(target)
        )
        return [ways for place in built if (ways := [way for way in place if target.is_changed_by(way.edits)])]

    def offers(self, text: str, rng: random.Random) -> Iterable[Iterable[Offer]]:
        """The `slots`, in the form from which they are drawn."""
        return (map(self._as_way, slot) for slot in self.slots(text, rng))

    def _offered(self, target: Target) -> Iterable[Iterable[Offer]]:
        """A blank text has no meaning to keep."""
        text = target.text
        if not text.strip():
            return ()
        if target.visible < len(text) and not self.reads_whole_text:
            words = tokenize(text) if target.language.spaced else target.language.words(text)
            text = text[: max((word.end for word in words if word.end <= target.visible), default=0)]
        if _is_built_in(self):
            return self.offers(text, target.rng)
        with seeded_globally(copy(target.rng)):
            return [list(map(self._as_way, slot)) for slot in self.slots(text, target.rng)]

    def _edits(self, changes: Iterable[Change | Edit]) -> Edits:
        return tuple([change if isinstance(change, Edit) else Edit(*change, self.name) for change in changes])

    def _as_way(self, offered: Edit | Edits | Way) -> Way:
        if isinstance(offered, Way):
            return offered
        edits = (offered,) if isinstance(offered, Edit) else tuple(offered)
        listed = (edit.kind for edit in edits if edit.kind in self.variants or edit.kind in self._left_out)
        return Way(next(listed, self._own_name), edits)

    @property
    def _own_name(self) -> str:
        return self.name or type(self).__name__


class LazyVariation(Variation):
    """One that writes `offers` in place of `slots`, so that a draw builds only the edits that it makes."""

    def __init__(self) -> None:
        """Unless the class lists its variants, they come from the language's data."""
        self.variants = self.variants or tuple(self.variants_in(self.language) or ())

    @abstractmethod
    def offers(self, text: str, rng: random.Random) -> Iterable[Iterable[Offer]]:
        """For each place in the text that can change, the ways to change it."""

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        return ([Way(variant, self._edits(changes)) for variant, changes in place] for place in self.offers(text, rng))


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
    any_language = True
    word_limit = 1.0

    def __post_init__(self) -> None:
        self.description = first_line(self.function) or "Your own function."

    def slots(self, text: str, rng: random.Random) -> list[Slot]:
        return self.for_target(Target(text, len(text), rng))

    def for_target(self, target: Target) -> list[Slot]:
        return [[way.edits for way in ways] for ways in self._ways(target)]

    def _offered(self, target: Target) -> Iterable[Iterable[Offer]]:
        if not target.text.strip():
            return ()
        with seeded_globally(target.rng):
            texts = self.call(self.function, target)
        # A blank text has lost its meaning, so a wrong answer to it is no fault of the model's.
        rewrites = [edits_between(target.text, text, "rewrite") for text in dict.fromkeys(texts) if text.strip()]
        if self.max_change is not None:
            most = allowed_changes(target.text, self.max_change)
            rewrites = [edits for edits in rewrites if count_changed_words(target.text, edits) <= most]
        return [map(self._as_way, rewrites)]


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
    example: ClassVar[tuple[str, str] | None] = None  # A text and its rewrite, where making one needs a download.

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
        return self.run(target)

    def learn(self, findings: Findings) -> None:
        """Take in all that the survey has found so far. It is called after each stage."""
        return
