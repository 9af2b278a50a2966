"""The table that ends a hardening: both models under fresh attacks, and the one verdict that follows from it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from statistics import fmean
from typing import Any

from feint.data.metrics import SIGNIFICANT, paired_test
from feint.models.protocols import Model
from feint.options.groups import GateOptions
from feint.progress import note
from feint.runs.attacking import run_attack
from feint.runs.comparison import compare_runs
from feint.tasks.base import Task

CLEAN, NEGATIONS = "clean", "negations noticed"
# A model is worse if it surely loses more than this: in clean accuracy, in one class, or on real changes of meaning.
CLEAN_DROP, CLASS_DROP, CONTRAST_DROP = 0.02, 0.05, 0.02
LARGE_DROP = 0.1  # So large a fall in clean accuracy is not put down to chance, however few the rows.
# Without labels, the old model is right by definition, and even a better one would differ from it this much.
DISAGREEMENT, CLASS_DISAGREEMENT = 0.1, 0.25
# A model that notices fewer negations than this has a task in which they do not matter, such as finding a topic.
FEWEST_NEGATIONS = 0.2


@dataclass(frozen=True)
class Change:
    """An accuracy before and after hardening, and the p-value of the difference."""

    before: float | None
    after: float | None
    p_value: float
    rows: int | None = None

    @classmethod
    def between(cls, before: Sequence[bool], after: Sequence[bool]) -> "Change":
        """From the outcomes of the same rows under both models."""
        return cls(fmean(before), fmean(after), paired_test(before, after).p_value, len(before))

    @property
    def gain(self) -> float:
        return (self.after or 0) - (self.before or 0)

    @property
    def rose(self) -> bool:
        return self.gain > 0 and self.p_value < SIGNIFICANT

    def fell(self, by: float = 0.0, among: int = 1) -> bool:
        """Whether it surely fell, and by more than this. Chance is allowed for `among` so many such figures."""
        return self.gain < -by and self.p_value < SIGNIFICANT / among


@dataclass(frozen=True)
class Check:
    rows: int  # So many rows were attacked.
    accuracy: dict[str, Change]  # Under "clean", and under the title of each attack.
    helped: bool = False
    verdict: str = ""
    # It is "hardened", "narrow" (better only against what it trained on), "unchanged" or "worse".
    outcome: str = ""
    held_out: list[str] = field(default_factory=list)  # The attacks whose variations training never saw.
    per_class: dict[str, Change] = field(default_factory=dict)  # Clean accuracy.
    contrast: dict[str, Change] = field(default_factory=dict)  # Real changes of meaning.
    labelled: bool = True  # Otherwise a row is right if it gets the answer that the old model gave.
    scored_against: str | None = None  # The attack that the robust dev figure is for.


def before_and_after(before: Model, after: Model, tasks: Mapping[str, Task]) -> dict[str, Any]:
    """The check of two readers. `tasks` has the rows and the attack for each line of the table, by the line's title."""
    accuracy = {}
    for title, task in tasks.items():
        note(f"checking both models against {title}")
        both = compare_runs(run_attack(task, before), run_attack(task, after), GateOptions())
        rows = both.a.examples
        accuracy[CLEAN] = Change(both.a.clean_accuracy, both.b.clean_accuracy, both.clean.p_value, rows)
        accuracy[title] = Change(both.a.robust_accuracy, both.b.robust_accuracy, both.robust.p_value, rows)
    return asdict(judged(Check(rows, accuracy)))


def judged(check: Check) -> Check:
    """The check with its verdict. A model that is worse in any way is not called hardened, whatever it gained."""
    better = [title for title, change in check.accuracy.items() if title != CLEAN and change.rose]
    unchanged = [title for title in check.accuracy if title not in (CLEAN, *better)]
    gains = f"Hardening helped against {_listed(better, 'and')}."
    if losses := _losses(check):
        gained = f" It gained against {_listed(better, 'and')}." if better else ""
        verdict = f"The model got worse, so keep the old one: {'; '.join(losses)}.{gained}"
        return replace(check, outcome="worse", verdict=verdict)
    if not better:
        verdict = f"Hardening did not help: no gain on these {check.rows} rows is beyond chance."
        return replace(check, outcome="unchanged", verdict=verdict)
    if check.held_out and not set(better) & set(check.held_out):
        verdict = f"{gains} The gain is narrow: it did not carry over measurably to {_listed(check.held_out, 'or')}."
        return replace(check, helped=True, outcome="narrow", verdict=verdict)
    sentences = [gains]
    if unchanged:
        sentences.append(f"It did not help measurably against {_listed(unchanged, 'or')}.")
    if check.labelled and check.accuracy[CLEAN].fell():
        sentences.append("It cost a little clean accuracy.")
    return replace(check, helped=True, outcome="hardened", verdict=" ".join(sentences))


def _losses(check: Check) -> list[str]:
    """Each way in which the model is worse than it was, as a clause."""
    clean, losses = check.accuracy[CLEAN], []
    if check.labelled and (clean.fell(CLEAN_DROP) or clean.gain < -LARGE_DROP):
        losses.append(f"clean accuracy fell {_fall(clean)}")
    if not check.labelled and clean.fell(DISAGREEMENT):
        losses.append(f"it changed its answer to {-clean.gain:.0%} of the clean texts")
    allowed = CLASS_DROP if check.labelled else CLASS_DISAGREEMENT
    for name, change in check.per_class.items():
        is_lost = not change.after and (change.before or 0) * (change.rows or 0) >= 3
        if is_lost or change.fell(allowed, among=len(check.per_class)):
            losses.append(f"the class {name} fell {_fall(change)}")
    for title, change in check.contrast.items():
        if change.fell(CONTRAST_DROP) and (title != NEGATIONS or (change.before or 0) >= FEWEST_NEGATIONS):
            losses.append(f"it misses real changes of meaning ({title} fell {_fall(change)})")
    if weaker := [title for title, change in check.accuracy.items() if title != CLEAN and change.fell()]:
        losses.append(f"it is now weaker against {_listed(weaker, 'and')}")
    return losses


def _fall(change: Change) -> str:
    return f"from {change.before or 0:.1%} to {change.after or 0:.1%}"


def _listed(titles: Sequence[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(titles[:-1]), titles[-1]])) if titles else ""
