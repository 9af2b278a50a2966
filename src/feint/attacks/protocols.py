"""What an attack, a variation and a search are.

An attack changes a text by a list of edits. A variation offers edits of one kind. A search picks among them: it is
a generator that yields the edits to try, and is sent a margin for each. A margin is one number from the model's
output, and is negative when the model is fooled. The referee (`engine/referee.py`) answers a search, keeps it to its
budget of queries, and confirms its result.
"""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

from feint.attacks.engine.scheduler import Consult
from feint.code_fingerprints import code_fingerprint
from feint.options.catalogue import MAX_QUERIES
from feint.text.edits import Edit, Edits
from feint.text.words import tokenize
from feint.user_code import seeded_globally

# These are the reasons for which a search gives up.
BUDGET, EXHAUSTED, NO_CANDIDATES = "budget", "exhausted", "no candidates"
CAPPED = "capped"  # This key of `Target.details` says that a part of the search ran out of its own budget.
UNTRIED = "untried"  # A record has this detail if its budget ran out before a search had tried any edit.
T = TypeVar("T")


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
    # This gives the true label's probability under edits that have been scored already.
    chance: Callable[[Edits], float] = lambda edits: 1.0


class LabelledText(NamedTuple):
    text: str
    labels: tuple[str, ...]  # These are the data's own names. A row without a label has none.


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


class Candidates(ABC):
    """A source of slots, which may look at the whole example."""

    revision = 1
    task = "classification"
    any_language = False  # Its edits make sense in texts that are not English.
    whole_context = False  # It may edit any of a question's passages, and not just the one with the answer.
    example: tuple[str, str] | None = None  # A text and its rewrite, for `feint list-attacks`.

    @abstractmethod
    def for_target(self, target: Target) -> Iterable[Slot]: ...

    def typical(self, target: Target, max_change: float) -> Edits | None:
        # This is what one writer would do to the text. None leaves it to the attack, which picks among the slots.
        return None

    def config(self) -> dict[str, Any]:
        """Whatever decides its edits, as JSON values. A run resumes only while this stays the same."""
        return {"code": code_fingerprint(self)}


class Variation(Candidates):
    """One kind of small change to a text. Write `slots`, and pass the class or an instance as `attack=`.

    Feint's searches then combine its edits, within `max_change` and around the `protect`ed words.
    """

    @abstractmethod
    def slots(self, text: str, rng: random.Random) -> Iterable[Iterable[Edit | Edits]]:
        """For each place in the text that can change, the ways to change it.

        Args:
            text: As much of the text as the model reads.
            rng: The source of every random choice, so that a run repeats exactly.

        Returns:
            A list for each place. Its items are `Edit`s, or tuples of edits that go together.
        """

    def for_target(self, target: Target) -> Iterable[Slot]:
        text = target.text
        if target.visible < len(text):
            text = text[: max((token.end for token in tokenize(text) if token.end <= target.visible), default=0)]
        with seeded_globally(copy(target.rng)):
            slots = self.slots(text, target.rng)
            return [[(way,) if isinstance(way, Edit) else tuple(way) for way in slot] for slot in slots]


class Attack(ABC):
    """A recipe for fooling a model. The first line of its docstring is what `feint list-attacks` shows."""

    name = ""
    revision = 1  # It rises whenever the attack's choices change, so that old and new records are never mixed.
    task = "classification"
    max_queries = MAX_QUERIES  # The budget for one example, unless the user gives another.
    fixed_budget = False  # Its figures are for publishing, so neither its budget nor its back end may change.
    any_language = False
    whole_context = False  # It may edit any of a question's passages, and not just the one with the answer.
    example: tuple[str, str] | None = None  # A text and its rewrite, where making one would need a download.
    # An attack may try everything on a few rows first, to learn what to try first on the rest.
    # These are the numbers of rows in each stage of that survey. It learns after each.
    survey_stages: Sequence[int] = ()

    @abstractmethod
    def config(self) -> dict[str, Any]:
        """Whatever decides its results, as JSON values. A run resumes only while this stays the same."""

    @abstractmethod
    def run(self, target: Target) -> Searching:
        """Search for edits that fool the model."""

    @abstractmethod
    def rewrite(self, target: Target) -> Edits:
        """One seeded rewrite, made without the model."""

    @property
    def candidates(self) -> Sequence[Candidates]:
        """What it can lend to another search, as in `aside+typo`, or to training."""
        return ()

    @property
    def word_limit(self) -> float:
        """The share of a text's words that it may change."""
        return 1.0

    def read_rows(self, rows: Iterable[LabelledText]) -> None:
        """Take in all of the user's rows, also those that will not be attacked. It is called before any other use."""
        return

    def survey(self, target: Target) -> Searching:
        return self.run(target)

    def learn(self, findings: Findings) -> None:
        """Take in all that the survey has found so far."""
        return
