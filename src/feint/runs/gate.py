"""Verdicts that a pipeline can act on. A broken run never passes."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

from feint.runs.summary import LOW_COVERAGE

MAX_ERRORS = 0.05  # as a share of the rows
Z = NormalDist().inv_cdf(0.95)  # each verdict is a one-sided test
FINEST = 0.01  # a drop that is surely smaller passes any limit
Summary = Mapping[str, Any]


@dataclass(frozen=True)
class Gate:
    min_robust_accuracy: float | None = None
    min_recall: Mapping[str, float] = field(default_factory=dict)  # by the model's class names
    min_f1: float | None = None

    def __bool__(self) -> bool:
        return self != Gate()

    def check(self, run: Summary) -> dict[str, Any]:
        wanted = {"robust accuracy": (run["robust_accuracy"], self.min_robust_accuracy)}
        wanted["robust F1"] = run.get("robust_f1"), self.min_f1
        for label, least in self.min_recall.items():
            wanted[f"recall of {label} under attack"] = run["per_class"].get(label, {}).get("robust_accuracy"), least
        missed = [
            f"{name} has no rows to be measured on" if found is None else f"{name} is {found:.4g}, below {least:g}"
            for name, (found, least) in wanted.items()
            if least is not None and (found is None or found < least)
        ]
        failures = [*missed, *faults(run)]
        return {"passed": not failures, "failures": failures}


def faults(run: Summary) -> Iterator[str]:
    """Why a run's figures cannot be trusted, whatever they are."""
    if run["errors"] > MAX_ERRORS * run["examples"]:
        yield f"{run['errors']} of {run['examples']} rows ended in an error"
    if run["skipped"] > run["examples"]:
        yield f"most rows ({run['skipped']}) were skipped for want of a label"
    if run.get("constant_output"):
        yield f"the model said {run['constant_output']!r} to every text"
    if run["coverage"] is None:
        yield "the model had no row right, so nothing was attacked"
    elif run["coverage"] < LOW_COVERAGE:
        yield f"the attack had something to try on only {run['coverage']:.0%} of the rows"
    if run.get("labelled") is False:
        yield "the model's own answers stood in for the labels, so even a wrong model could pass"


def judge_drop(comparison: Summary, max_drop: float) -> dict[str, Any]:
    """Whether robust accuracy fell from A to B by surely more than `max_drop`, surely not, or neither.

    The bounds are those of Agresti and Min (2005) for a difference of paired shares.
    """
    rows, test = comparison["a"]["examples"], comparison["robust"]
    lost, gained, total = test["lost"] + 0.5, test["gained"] + 0.5, rows + 2
    drop = (lost - gained) / total
    reach = Z * math.sqrt(lost + gained - (lost - gained) ** 2 / total) / total
    failures = [f"{side.upper()}: {fault}" for side in "ab" for fault in faults(comparison[side])]
    if drop - reach > max_drop:
        failures.append(f"robust accuracy fell by {-test['change']:.1%}, significantly more than {max_drop:.1%}")
    verdict = "failed" if failures else "passed" if drop + reach <= max(max_drop, FINEST) else "inconclusive"
    needed = max(rows + 1, math.ceil(total * (reach / max(min(FINEST, reach / 2), abs(drop - max_drop))) ** 2))
    return {
        "passed": not failures,
        "failures": failures,
        "verdict": verdict,
        "drop_bounds": [drop - reach, drop + reach],
        "rows_needed": needed if verdict == "inconclusive" else None,
    }
