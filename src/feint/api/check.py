"""The table that ends a hardening: both models under fresh attacks, and what that shows."""

from collections.abc import Mapping, Sequence
from typing import Any

from feint.api.attack import attack
from feint.api.compare import compare
from feint.progress import note

SIGNIFICANT = 0.05


def before_and_after(
    models: Sequence[Any], rows: list[Any], attacks: Mapping[str, Mapping[str, Any]]
) -> dict[str, Any]:
    """`attacks` has the options of each run, by the title of its line."""
    lines = {}
    for title, options in attacks.items():
        note(f"checking both models against {title}")
        both = compare(*(attack(model, rows, **options) for model in models))
        for name, key in (("clean", "clean"), (title, "robust")):
            before, after = (both[side][f"{key}_accuracy"] for side in "ab")
            lines[name] = {"before": before, "after": after, "p_value": both[key]["p_value"]}
    return {"rows": len(rows), "accuracy": lines, **_verdict(lines, len(rows))}


def _verdict(lines: Mapping[str, Mapping[str, float]], rows: int) -> dict[str, Any]:
    sure = {name: line["after"] > line["before"] for name, line in lines.items() if line["p_value"] < SIGNIFICANT}
    attacks = [name for name in lines if name != "clean"]
    better, worse = ([name for name in attacks if sure.get(name) is up] for up in (True, False))
    if better:
        parts = [f"Hardening helped against {' and '.join(better)}."]
        if rest := [name for name in attacks if name not in sure]:
            parts.append(f"It did not help measurably against {' or '.join(rest)}.")
    else:
        parts = [f"Hardening did not help: no gain on these {rows} rows is beyond chance."]
    if worse:
        parts.append(f"The model is now weaker against {' and '.join(worse)}.")
    if sure.get("clean") is False:
        parts.append("It cost clean accuracy.")
    return {"helped": bool(better and not worse), "verdict": " ".join(parts)}
