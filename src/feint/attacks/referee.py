"""What no attack may get wrong: the query budget, the count, and whether a success is real."""

import random
from collections.abc import Callable, Generator, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from feint.attacks.goals import Goal
from feint.attacks.protocols import BUDGET, EXHAUSTED, NO_CANDIDATES, Search, Target
from feint.attacks.scheduler import Job
from feint.seeds import derive_seed
from feint.text.edits import Edits, apply, in_order


@dataclass(frozen=True)
class Case:
    """One example, ready to be attacked."""

    id: str
    text: str  # the field that is edited
    goal: Callable[[Any], Goal] | None  # from the output on the unedited text; None skips the example
    gold: str | None = None  # as the data give it
    field_name: str = "text"
    inputs: Mapping[str, Any] = field(default_factory=dict)
    visible: int | None = None
    window: int | None = None
    model_input: Callable[[str], Hashable] = str  # from an edited text


@dataclass
class Outcome:
    status: str = "held"  # or fooled, wrong, skipped, error
    goal: Goal | None = None
    before: Any = None
    after: Any = None
    edits: Edits = ()
    queries: int = 0
    stopped: str | None = None
    details: dict[str, Any] = field(default_factory=dict)


class ModelFailure(Exception):
    pass


def seeded_rng(seed: int, text: str, inputs: Mapping[str, Any]) -> random.Random:
    """An example's own randomness, which no order, batch size or neighbour can change."""
    return random.Random(derive_seed(seed, text, inputs))


class Referee:
    """Stands between one search and the model."""

    def __init__(self, case: Case, max_queries: int, seed: int) -> None:
        self.case, self.max_queries, self.seed = case, max_queries, seed
        self.outputs: dict[str, Any] = {}
        self.outcome = Outcome()

    def run(self, start: Callable[[Target], Search]) -> Job[Any, tuple[Case, Outcome]]:
        try:
            yield from self._attack(start)
        except ModelFailure as failure:
            self.outcome.status = "error"
            self.outcome.details["error"] = str(failure)
        return self.case, self.outcome

    def _attack(self, start: Callable[[Target], Search]) -> Job[Any, None]:
        case, outcome = self.case, self.outcome
        if case.goal is None:
            outcome.status = "skipped"
            return
        yield from self._ask([case.text])
        outcome.before = outcome.after = self.outputs[case.text]
        goal = outcome.goal = case.goal(outcome.before)
        if not goal.is_right(outcome.before):
            outcome.status = "wrong"
            return

        visible = len(case.text) if case.visible is None else case.visible
        rng = seeded_rng(self.seed, case.text, case.inputs)
        margin = goal.margin(outcome.before)
        target = Target(
            case.text, visible, rng, goal.gold, margin, self._left, case.inputs, outcome.details, case.window
        )
        edits = yield from self._search(start(target), target, goal)
        attacked = apply(case.text, edits)
        if attacked == case.text:
            return
        if attacked not in self.outputs and outcome.queries == self.max_queries:
            outcome.stopped = BUDGET
            return
        if attacked not in self.outputs or goal.margin(self.outputs[attacked]) < 0:
            yield from self._ask([attacked])  # the confirmation, for which one query was kept back
        outcome.edits, outcome.after, outcome.stopped = in_order(edits), self.outputs[attacked], EXHAUSTED
        if goal.margin(outcome.after) < 0:
            outcome.status, outcome.stopped = "fooled", None

    def _search(self, search: Search, target: Target, goal: Goal) -> Generator[list[Any], list[Any], Edits]:
        """Answer the search until it ends. Once the budget is spent its answers are short, then empty."""
        self.outcome.stopped = NO_CANDIDATES
        try:
            proposals = next(search)
            while True:
                texts = [apply(self.case.text, edits) for edits in proposals]
                new = [text for text in dict.fromkeys(texts) if text not in self.outputs]
                if len(new) > self._left:
                    self.outcome.stopped = BUDGET
                    texts, new = texts[: texts.index(new[self._left])], new[: self._left]
                elif texts and self.outcome.stopped == NO_CANDIDATES:
                    self.outcome.stopped = EXHAUSTED
                yield from self._ask(new)
                target.budget = self._left
                proposals = search.send([goal.margin(self.outputs[text]) for text in texts])
        except StopIteration as finished:
            return finished.value

    @property
    def _left(self) -> int:
        return max(0, self.max_queries - self.outcome.queries - 1)

    def _ask(self, texts: list[str]) -> Job[Any, None]:
        if not texts:
            return
        self.outcome.queries += len(texts)
        replies = yield [self.case.model_input(text) for text in texts]
        for text, reply in zip(texts, replies, strict=True):
            if isinstance(reply, Exception):
                raise ModelFailure(f"{type(reply).__name__}: {reply}")
            self.outputs[text] = reply
