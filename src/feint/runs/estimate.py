"""`--dry-run`: what a run would take. The model is asked nothing, and nothing is written."""

from collections.abc import Sequence
from typing import Any

from feint.attacks.protocols import Attack
from feint.data.splits import sample
from feint.options.groups import RunOptions
from feint.runs.attack import Driver
from feint.tasks.task import Task

MEASURED_ROWS = 256
AMOUNTS = ("queries", "most_queries", "requests", "input_tokens", "output_tokens")


def estimate_attack(task: Task, attack: Attack, options: RunOptions) -> dict[str, Any]:
    """`queries` are those against a model that is never fooled. Each success makes the run cheaper."""
    driver = Driver(task, attack, options.max_queries or attack.max_queries, task.options.seed)
    most = task.loading_queries + len(task.ids) * driver.max_queries
    return estimate(task, task.loading_queries + driver.queries_if_robust(), most)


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
