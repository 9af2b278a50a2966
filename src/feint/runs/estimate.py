"""`--dry-run`: what a run would take. The model is asked nothing, and nothing is written."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from feint.attacks.goals import Goal
from feint.attacks.protocols import Attack
from feint.attacks.referee import Referee
from feint.attacks.scheduler import drive
from feint.data.splits import sample
from feint.tasks.task import Task

ATTACKED_ROWS = 30
MEASURED_ROWS = 256
AMOUNTS = ("queries", "most_queries", "requests", "input_tokens", "output_tokens")


class _NeverFooled(Goal):
    gold = ""

    def margin(self, output: Any) -> float:
        return 1.0

    def read(self, output: Any) -> str:
        return ""


def queries_if_robust(task: Task, attack: Attack, max_queries: int) -> int:
    """The cost against a model that is never fooled, worked out on a few rows. Successes make a run cheaper."""
    cases = (task.case(row, task.field_of(attack)) for row in sample(range(len(task.ids)), ATTACKED_ROWS, 0))
    referees = (Referee(replace(case, goal=lambda _: _NeverFooled()), max_queries, task.options.seed) for case in cases)
    finished = drive((referee.run(attack.run) for referee in referees), lambda batch: [None] * len(batch))
    return round(len(task.ids) * fmean(outcome.queries for _, outcome in finished))


def estimate_attack(task: Task, attack: Attack, max_queries: int) -> dict[str, Any]:
    queries, most = queries_if_robust(task, attack, max_queries), len(task.ids) * max_queries
    return estimate(task, task.loading_queries + queries, task.loading_queries + most)


def added_up(estimates: Sequence[dict[str, Any]]) -> dict[str, Any]:
    known = {name: [one[name] for one in estimates if one[name] is not None] for name in AMOUNTS}
    return {
        "dry_run": True,
        "model": " and ".join(dict.fromkeys(one["model"] for one in estimates)) or "two finished runs",
        **{name: sum(amounts) if amounts or not estimates else None for name, amounts in known.items()},
        "warnings": [warning for one in estimates for warning in one["warnings"]],
    }


def estimate(task: Task, queries: int, most: int) -> dict[str, Any]:
    """Only an endpoint has requests and tokens. They are those of some rows as they stand, scaled up."""
    cases = [case for case in map(task.case, sample(range(len(task.ids)), MEASURED_ROWS, 0)) if not case.fault]
    usage = task.model.estimate([case.model_input(case.text) for case in cases]) if cases else None
    cap = task.model.max_total_queries
    return {
        "dry_run": True,
        "model": task.model.name,
        "queries": queries,
        "most_queries": most,
        **{name: usage and round(getattr(usage, name) * queries / len(cases)) for name in AMOUNTS[2:]},
        "warnings": [f"one command stops at the endpoint's max_total_queries of {cap}"] * (queries > (cap or queries)),
    }
