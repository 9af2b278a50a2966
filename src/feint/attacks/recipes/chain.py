"""Chains: several attacks in turn, each on the examples that survive the ones before it. `--attack a,b` makes one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from feint.attacks.protocols import (
    UNTRIED,
    Attack,
    Findings,
    LabelledText,
    Request,
    Searching,
    Start,
    Steps,
    Target,
    is_attempt,
)
from feint.attacks.search import capped, intercepted
from feint.languages.language import Language
from feint.text.edits import Edits

RESERVED_QUERIES = 2  # One scores the clean text, and one confirms a success.


@dataclass
class Chain(Attack):
    attacks: Sequence[Attack]
    stages: list[str] = field(init=False)  # The summary has the figures after each of these.

    def __post_init__(self) -> None:
        attacks = self.attacks
        self.stages = distinct([attack.name for attack in attacks])
        self.name = ",".join(self.stages)
        self.max_queries = RESERVED_QUERIES + sum(attack.max_queries - RESERVED_QUERIES for attack in attacks)
        for flag in ("fixed_budget", "needs_only_label", "whole_context", "edits_question"):
            setattr(self, flag, any(getattr(attack, flag) for attack in attacks))

    def works_in(self, language: Language) -> bool:
        return any(attack.works_in(language) for attack in self.attacks)

    @property
    def survey_stages(self) -> Sequence[int]:
        return max((attack.survey_stages for attack in self.attacks), key=sum)

    def read_rows(self, rows: Iterable[LabelledText]) -> None:
        rows = list(rows)
        for attack in self.attacks:
            attack.read_rows(rows)

    def run(self, target: Target) -> Searching:
        return self._in_turn([attack.run for attack in self.attacks], target)

    def survey(self, target: Target) -> Searching:
        return self._in_turn([attack.survey for attack in self.attacks], target)

    def learn(self, findings: Findings) -> None:
        findings = list(findings)
        for attack in self.attacks:
            attack.learn(findings)

    def rewrite(self, target: Target) -> Edits:
        """The rewrite of a random stage that finds something to change."""
        attacks = [attack for attack in self.attacks if attack.works_in(target.language)]
        return next(filter(None, (attack.rewrite(target) for attack in target.rng.sample(attacks, len(attacks)))), ())

    def _in_turn(self, starts: Sequence[Start], target: Target) -> Searching:
        """A budget that the user gives is split as the usual budgets are, and what a stage leaves goes to the next."""
        usual = [attack.max_queries - RESERVED_QUERIES for attack in self.attacks]
        has_usual_budget = target.budget == sum(usual)
        usual = [queries * one.works_in(target.language) for one, queries in zip(self.attacks, usual, strict=True)]
        random_state = target.rng.getstate()
        closest: Edits = ()
        planting: dict[str, Any] = {}  # What the closest try planted, which a later stage would overwrite.
        for index, start in enumerate(starts):
            if not usual[index]:
                continue
            target.rng.setstate(random_state)  # Each stage then makes the choices that it would make alone.
            queries = usual[index] if has_usual_budget else max(1, target.budget * usual[index] // sum(usual[index:]))
            edits = yield from _stage(start, target, queries)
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


def _stage(start: Start, target: Target, queries: int) -> Searching:
    """One stage on its part of the budget. A row has not withstood a stage that could not afford a single edit."""
    is_starved, has_attempted = target.budget == 0, False

    def answer(request: Request) -> Steps[list[Any]]:
        nonlocal is_starved, has_attempted
        reply = yield request
        if isinstance(request, list):
            is_starved = is_starved or bool(request)
            has_attempted = has_attempted or any(map(is_attempt, request[: len(reply)]))
        return reply

    edits = yield from intercepted(capped(start, target, queries), answer)
    if is_starved and not has_attempted:
        target.details[UNTRIED] = True
    return edits


def distinct(names: Sequence[str]) -> list[str]:
    """Two functions may have one name, and each stage needs its own."""
    repeats = (names[: index + 1].count(name) for index, name in enumerate(names))
    return [name if count == 1 else f"{name}-{count}" for name, count in zip(names, repeats, strict=True)]
