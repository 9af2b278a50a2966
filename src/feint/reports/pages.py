"""The page in a trained model's folder: the verdict on a hardening, and the learning curves."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from feint.hardening.check import Check
from feint.reports import wording as say
from feint.reports.charts import Chart, line_chart
from feint.reports.closing import closing_tables
from feint.reports.opening import Conclusion, Step, Tone
from feint.reports.rendering import write_page

History = Sequence[Mapping[str, Any]]  # One row of figures for each epoch.
CURVES = (  # Each chart has a title, its meaning, whether its figures are shares, and a test for their names.
    (
        "Dev figures",
        "How the model did on rows kept out of training, after each epoch: one pass over the training rows.",
        True,
        lambda name: name.startswith("dev_") and not name.endswith("loss"),
    ),
    (
        "Loss and reward",
        "The loss is how wrong the model is, and should fall. A reward is the harm that a learning attacker does.",
        False,
        lambda name: name.endswith(("loss", "reward")),
    ),
    (
        "The generator's mix of actions",
        "How often the learning attacker chose each kind of edit.",
        True,
        lambda name: name.startswith("action_"),
    ),
)
COMPARE = "feint compare OLD NEW --data TEST"
OUTCOMES: dict[str, tuple[Tone, Step]] = {
    "hardened": ("good", Step("Confirm it on rows that training never saw:", COMPARE)),
    "narrow": (
        "unsure",
        Step(
            "Train on the widest mix if you have not, and put a shield before the model for the rest:",
            "feint harden OLD TRAIN --against broad --out NEW",
        ),
    ),
    "unchanged": ("unsure", Step("Keep the old model, unless a test on more rows shows a gain:", COMPARE)),
    "worse": (
        "bad",
        Step("Keep the old model, and try a shield, which needs no training:", "feint scan OLD DATA --shield"),
    ),
}


def write_training_page(
    path: Path, name: str, method: str, history: History, check: Mapping[str, Any] | None = None
) -> None:
    """`check` is that of a hardening, as the model's card stores it."""
    names = list(dict.fromkeys(key for row in history for key in row))
    checked = msgspec.convert(check, Check) if check else None
    write_page(
        path,
        "training.html",
        name=name,
        method=method,
        check=checked,
        tables=closing_tables(checked) if checked else [],
        conclusion=_verdict(checked) if checked else _unchecked(history),
        history=history,
        charts=_charts(history, names),
        columns=[key for key in names if key not in ("phase", "epoch", "kept") and not key.startswith("action_")],
    )


def _verdict(check: Check) -> Conclusion:
    """The verdict's first clause is the headline. An older check has no `outcome`."""
    tone, step = OUTCOMES[check.outcome or ("hardened" if check.helped else "unchanged")]
    headline, *reasons = re.split(r"[.:] ", check.verdict, maxsplit=1)
    if check.outcome == "narrow":
        headline = "Hardening helped only against what it trained on"
        reasons = [check.verdict]
    return Conclusion(headline.removesuffix("."), tone, [*map(say.capitalised, reasons)], [step])


def _unchecked(history: History) -> Conclusion:
    kept = next((row for row in reversed(history) if row.get("kept")), history[-1] if history else {})
    headline = "The model is trained"
    if "dev_accuracy" in kept:
        headline += f", and gets {kept['dev_accuracy']:.0%} of the held-out rows right"
    details = ["It was not compared with an earlier model under attack, so this page has no verdict on robustness."]
    return Conclusion(headline, "unsure", details, [Step("Find out what breaks it:", "feint scan MODEL DATA")])


def _charts(history: History, names: Sequence[str]) -> list[tuple[Chart, str]]:
    charts = []
    for title, meaning, shares, is_drawn in CURVES:
        series = {
            key.removeprefix("action_").replace("_", " "): [
                (epoch, row[key]) for epoch, row in enumerate(history, 1) if key in row
            ]
            for key in filter(is_drawn, names)
        }
        if series:
            charts.append((line_chart(title, "epoch, counted over all phases", series, shares), meaning))
    return charts
