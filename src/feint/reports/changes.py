"""What became of each example from one model to the next, and what a comparison shows, in plain words."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from feint.attacks.engine.records import Record
from feint.data.metrics import PairedTest
from feint.reports import wording as say
from feint.reports.opening import Conclusion, Step, Tile, Tone, count
from feint.reports.pairs import Pair, shown_kinds
from feint.reports.views import View
from feint.runs.comparison import Comparison
from feint.runs.folder import RunFolder

FIXED, WORSE, PARTLY_FIXED, SAME = "fixed", "got worse", "partly fixed", "same"


class Change(NamedTuple):
    """One example under model A, and under model B."""

    a: Record
    b: Record

    @property
    def outcome(self) -> str:
        """An example is at best right and unfooled, then right but fooled, and at worst wrong from the start."""
        before, after = (record.was_right + (record.status == "held") for record in self)
        if before == after:
            return SAME
        return WORSE if after < before else FIXED if self.b.status == "held" else PARTLY_FIXED


def changes_between(first: RunFolder, second: RunFolder) -> list[Change]:
    after = {record.id: record for record in second.records()}
    return [Change(record, after[record.id]) for record in first.records() if record.status != "skipped"]


def to_json(comparison: Comparison, changes: Sequence[Change]) -> dict[str, Any]:
    return {
        **comparison.to_json(),
        "fixed": [change.a.id for change in changes if change.outcome == FIXED],
        "worsened": [change.a.id for change in changes if change.outcome == WORSE],
    }


def changed_pair(change: Change, view: View) -> Pair:
    kinds = sorted({kind for record in change if record.status == "fooled" for kind in shown_kinds(record)})
    lines = [*view.input_lines(change.a), *view.outcome_lines(change.a, "A"), *view.outcome_lines(change.b, "B")]
    return Pair(change.a.id, change.outcome, kinds, " · ".join([change.outcome, *kinds]), lines)


def comparison_conclusion(comparison: Comparison, changes: Sequence[Change]) -> Conclusion:
    robust, clean = _direction(comparison.robust), _direction(comparison.clean)
    attack = f"the {comparison.a.attack} attack"
    headline = {
        1: f"B withstands {attack} better than A",
        0: f"Under {attack}, B is not clearly better or worse than A",
        -1: f"B withstands {attack} worse than A",
    }[robust]
    if clean:
        joint = "and" if clean == robust else "but"
        headline += f", {joint} it is {'more' if clean > 0 else 'less'} accurate with no attack"
    outcomes = Counter(change.outcome for change in changes)
    details = [f"Of {count(len(changes), 'example')}, B fixed {outcomes[FIXED]:,}, and {outcomes[WORSE]:,} got worse."]
    if not clean:
        details.append("With no attack, these rows show no clear difference between the two.")
    steps = [Step("Read the examples that got worse.", link="#group=got+worse")] if outcomes[WORSE] else []
    tone: Tone = "bad" if min(robust, clean) < 0 else "good" if robust else "unsure"
    if tone == "bad":
        steps.append(Step("Keep A, unless what B gains matters more to you than what it loses."))
    elif tone == "good":
        steps.append(Step("Before you switch to B, try it on changes that it was not made for:", "feint scan B DATA"))
    else:
        steps.append(Step("A small difference takes more rows to show:", "feint compare A B --data MORE_DATA"))
    return Conclusion(headline, tone, details, steps)


def _direction(test: PairedTest) -> int:
    return 0 if not test.is_significant else 1 if test.change > 0 else -1


def comparison_tiles(comparison: Comparison, view: View) -> list[Tile]:
    def shift(first: say.Figure, second: say.Figure) -> say.Figure:
        intervals = f"{first.interval} → {second.interval}" if first.interval else ""
        return say.Figure(f"{first.name}, A → B", f"{first.value} → {second.value}", intervals)

    def judged(test: PairedTest) -> str:
        return f"{say.change(test)}: {'more than chance would give' if test.is_significant else 'it may be chance'}."

    clean, robust, _ = map(shift, say.accuracies(comparison.a), say.accuracies(comparison.b))
    scores = map(shift, view.compared_figures(comparison.a), view.compared_figures(comparison.b))
    return [
        Tile(clean, f"The share that is right with no attack. Change: {judged(comparison.clean)}"),
        Tile(robust, f"The share that is right both before and after the attack. Change: {judged(comparison.robust)}"),
        *(Tile(score, "How far the answers' words overlap with the true answers', from 0 to 100.") for score in scores),
    ]
