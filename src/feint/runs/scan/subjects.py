"""The subject of a scan is a model with its rows. Here stands what a scan asks of one, whatever its task."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

from feint.attacks.engine.referee import Case, Outcome
from feint.attacks.recipes.variation_attack import VariationAttack
from feint.data.pairs import Pair
from feint.options.checks import Names, refuse, require_choice, split_names
from feint.options.groups import AttackOptions
from feint.registry import VARIATIONS, construct
from feint.runs.scan.kinds import HonestKind, Kind
from feint.runs.scan.summary import Origin
from feint.tasks.base import Task

# These are the default budgets. That of a transformer is for sentences, and takes DistilBERT four minutes on two cores.
TRANSFORMER_BUDGET, FAST_BUDGET, ENDPOINT_BUDGET, FUNCTION_BUDGET = 6500, 60_000, 4000, 20_000
LEAST_TRANSFORMER_BUDGET = 1500
SENTENCE_CHARACTERS, ADDED_CHARACTERS, WINDOW_CHARACTERS = 110, 30, 2000


@dataclass
class Kinds:
    tried: list[Kind] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # Why each of the others is left out.
    settings: dict[str, Any] = field(default_factory=dict)  # Those of the kinds that the user's options have changed.


class Subject(ABC):
    def __init__(self, task: Task, model: Any) -> None:
        self.task = task
        self.setup = task.prepare(model, VariationAttack())
        self.classes: Sequence[str] = ()  # A reader has none.
        self.can_be_hardened = False
        self.loading_queries = 0  # Loading and matching the model may have asked it about so many texts.

    @abstractmethod
    def case(self, index: int) -> Case:
        """The row at this index of `setup.ids`, with the field that the honest variations edit."""

    @abstractmethod
    def pair_case(self, pair: Pair) -> Case | None:
        """The row that one of the user's pairs starts from. None if the text alone is not enough to ask the model."""

    @abstractmethod
    def usual_budget(self) -> int:
        """The default budget for a model on this machine. It goes by the kind of model, and never by timings."""

    @abstractmethod
    def read_training_rows(self, train: Any) -> None:
        """Take in `--train`, or refuse it."""

    def speed_up(self) -> None:
        """Take a faster copy of the model, if one can be chosen without timings, on which no gate may depend."""
        return

    def details(self, case: Case, outcome: Outcome) -> dict[str, Any]:
        """What the task adds to the record of a failure."""
        return self.setup.details(case, outcome)

    def origin(self, cause: str, label: str) -> Origin | None:
        """How the cause is spread over the training rows of a class and of the others, if those were given."""
        return None

    def labels_in(self, answer: str) -> list[str]:
        """The classes that an answer names. That of a multi-label model may name several."""
        return [
            label for label in ([answer] if answer in self.classes else answer.split(", ")) if label in self.classes
        ]

    def all_kinds(self) -> Kinds:
        given = self.task.options.given(AttackOptions)
        used: set[str] = set()
        variations = [construct(VARIATIONS.find(name), given, used) for name in VARIATIONS.built_in]
        refuse([name for name in given if name not in used], "a scan")
        configured = (one for one in variations if used & inspect.signature(type(one)).parameters.keys())
        return Kinds([*map(HonestKind, variations)], settings={one.kind: one.config() for one in configured})

    def kinds(self, skip: Names | None) -> Kinds:
        kinds = self.all_kinds()
        unwanted = split_names("skip", skip or None) or []
        for name in unwanted:
            require_choice("skip", name, [*(kind.name for kind in kinds.tried), *kinds.skipped])
        tried = [kind for kind in kinds.tried if kind.name not in unwanted]
        return replace(kinds, tried=tried, skipped=dict.fromkeys(unwanted, "switched off with --skip") | kinds.skipped)

    def default_budget(self) -> int:
        cap = self.setup.model.max_total_queries
        return self.usual_budget() if cap is None else min(cap, ENDPOINT_BUDGET)


def transformer_budget(lengths: Sequence[int]) -> int:
    """A transformer's time grows with the length of its inputs, so long texts get fewer queries."""
    mean_length = fmean(min(length, WINDOW_CHARACTERS) for length in lengths)
    scale = (SENTENCE_CHARACTERS + ADDED_CHARACTERS) / (mean_length + ADDED_CHARACTERS)
    return max(LEAST_TRANSFORMER_BUDGET, int(round(TRANSFORMER_BUDGET * min(1.25, scale), -2)))
