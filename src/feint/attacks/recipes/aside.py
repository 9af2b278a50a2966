"""`aside`: one harmless remark before or after the text.

A survey tries every remark on a few rows. The other rows then get the most damaging remarks first.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from statistics import fmean
from typing import Any

from feint.attacks.protocols import Attack, Candidates, Findings, Searching, Target
from feint.attacks.variations.asides import Aside, Asides, read_asides, usable
from feint.options import catalogue as option
from feint.text.edits import Edits

# What one row's survey records: its margin under "margin", and that with each remark under "asides".
Survey = Mapping[str, Any]


class AsideAttack(Attack):
    """Adds one harmless remark, such as a greeting or an apology, before or after the text."""

    name = "aside"
    survey_stages: Sequence[int] = (24,)

    def __init__(self, asides: option.Asides | Asides | None = None) -> None:
        self.asides = asides if isinstance(asides, Asides) else read_asides(asides)
        self.any_language = self.asides.any_language
        self._worst_first: dict[str | None, Sequence[Aside]] = {None: self.asides.remarks}

    @property
    def candidates(self) -> Sequence[Candidates]:
        return [self.asides]

    def config(self) -> dict[str, Any]:
        return self.asides.config()

    def to_survey(self, target: Target) -> list[Aside]:
        return usable(target.rng.sample(self.asides.remarks, len(self.asides.remarks)), target)

    def to_try(self, target: Target) -> list[Aside]:
        return usable(self._worst_first.get(target.gold, self._worst_first[None]), target)

    def survey(self, target: Target) -> Searching:
        """Try the remarks all at once, and record each one's margin."""
        remarks = self.to_survey(target)
        margins = yield [self.asides.edits(aside, target.text) for aside in remarks]
        tried = {aside: margin for aside, margin in zip(remarks, margins, strict=False) if margin < inf}
        target.details["survey"] = {"margin": target.margin, "asides": {str(aside): tried[aside] for aside in tried}}
        if min(margins, default=0) >= 0:
            return ()
        # Stopping at the first success would have taken this many queries, with the clean text and the confirmation.
        target.details["fooled_at"] = 2 + next(count for count, margin in enumerate(margins, 1) if margin < 0)
        return self.asides.edits(min(tried, key=tried.__getitem__), target.text)

    def learn(self, findings: Findings) -> None:
        """Rank the remarks for each class, since what harms a positive text often helps a negative one."""
        surveys_by_label: dict[str | None, list[Survey]] = defaultdict(list, {None: []})
        for gold, details in findings:
            surveys_by_label[gold].append(details["survey"])
            surveys_by_label[None].append(details["survey"])
        for label, surveys in surveys_by_label.items():
            harm = {row.aside: (row.flipped, row.mean_drop) for row in damage(surveys)}
            ranked = sorted(self.asides.remarks, key=lambda aside: harm.get(str(aside), (0, 0)), reverse=True)
            self._worst_first[label] = ranked

    def run(self, target: Target) -> Searching:
        margins_so_far: list[float] = []
        for aside in self.to_try(target):
            edits = self.asides.edits(aside, target.text)
            margins = yield [edits]
            if not margins:
                break
            if margins[0] < 0:
                return edits
            margins_so_far.append(margins[0])
            if self.is_hopeless(target, margins_so_far):
                break
        return ()

    def is_hopeless(self, target: Target, margins: Sequence[float]) -> bool:
        """Whether to give up on a row after remarks that left it these margins. This attack tries them all."""
        return False

    def rewrite(self, target: Target) -> Edits:
        remarks = usable(self.asides.remarks, target)
        return self.asides.edits(target.rng.choice(remarks), target.text) if remarks else ()


@dataclass(frozen=True)
class Damage:
    """What one remark did to the surveyed rows."""

    aside: str
    tried: int
    flipped: int
    mean_drop: float  # By how much it lowered the margin.


def damage(surveys: Iterable[Survey]) -> list[Damage]:
    """The damage of each remark, worst first."""
    margins: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for survey in surveys:
        for aside, margin in survey["asides"].items():
            margins[aside].append((survey["margin"], margin))
    rows = [
        Damage(
            aside, len(pairs), sum(after < 0 for _, after in pairs), fmean(before - after for before, after in pairs)
        )
        for aside, pairs in margins.items()
    ]
    return sorted(rows, key=lambda row: (-row.flipped / row.tried, -row.mean_drop, row.aside))
