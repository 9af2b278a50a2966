"""`aside`: one harmless remark before or after the text.

A survey tries every remark on a few rows. The other rows then get the most damaging remarks first.

`natural` spends fewer queries on them. A few remarks do nearly all the harm to a class, so a handful of rows get every
remark, a dozen more get the best of them, and all the others get the best of those, for as long as they come near to
flipping. The stages are fixed, so that workers and a resumed run choose alike. The numbers were chosen on SST-2 dev,
with DistilBERT.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from math import inf
from statistics import fmean
from typing import Any

from feint.attacks.protocols import Attack, Findings, Searching, Target, Variation
from feint.attacks.variations.remarks import Asides
from feint.languages.language import Language
from feint.options import catalogue as option
from feint.text.edits import Edits

# What one row's survey records: its margin under "margin", and that with each remark under "asides".
Survey = Mapping[str, Any]


# A row gets at most so many of its class's worst remarks: while it is surveyed, and after that.
SURVEYED, LATER = 14, 16
# A later row is given up once it has had so many remarks, if each has left it more than this share of its margin.
LEAST_TRIES, SAFE_SHARE = 3, 0.5
ENOUGH_ROWS = 3  # With fewer surveyed rows of its class, a later row also gets those that moved other classes most.
FROM_OTHER_CLASSES = 40


@dataclass
class AsideAttack(Attack):
    """Adds one harmless remark, such as a greeting or an apology, before or after the text."""

    asides: option.Asides | Asides | None = None
    thorough: bool = True  # Otherwise it tries only those that earlier rows give reason to try.
    name = "aside"
    needs = Asides.needs

    def __post_init__(self) -> None:
        self.asides = self.variation = self.asides if isinstance(self.asides, Asides) else Asides(self.asides)
        self.learn(())

    @property
    def candidates(self) -> Sequence[Variation]:
        return [self.variation]

    @property
    def survey_stages(self) -> Sequence[int]:
        return (24,) if self.thorough else (4, 12)

    def survey(self, target: Target) -> Searching:
        """Try the remarks all at once, and record each one's margin."""
        ranking = self._ranking(target.language)
        if ranking.surveys and not self.thorough:
            remarks = ranking.likeliest(target, SURVEYED, 1)
        else:
            remarks = ranking.usable(target.rng.sample(ranking.variants, len(ranking.variants)), target)
        margins = yield list(remarks.values())
        tried = {aside: margin for aside, margin in zip(remarks, margins, strict=False) if margin < inf}
        target.details["survey"] = {"margin": target.margin, "asides": tried}
        if min(margins, default=0) >= 0:
            return ()
        # Stopping at the first success would have taken this many queries, with the clean text and the confirmation.
        target.details["fooled_at"] = 2 + next(count for count, margin in enumerate(margins, 1) if margin < 0)
        return remarks[min(tried, key=tried.__getitem__)]

    def learn(self, findings: Findings) -> None:
        self._findings = [(gold, details["survey"]) for gold, details in findings if "survey" in details]
        self._rankings: dict[Language, Ranking] = {}

    def _ranking(self, language: Language) -> "Ranking":
        if language not in self._rankings:
            self._rankings[language] = Ranking(self.variation.in_language(language), self._findings, self.thorough)
        return self._rankings[language]

    def run(self, target: Target) -> Searching:
        ranking = self._ranking(target.language)
        may_give_up = not self.thorough and len(ranking.surveys.get(target.gold, ())) >= ENOUGH_ROWS
        seen: list[float] = []
        for edits in ranking.likeliest(target, LATER, ENOUGH_ROWS).values():
            if not (margins := (yield [edits])):
                break
            if margins[0] < 0:
                return edits
            seen += margins
            # A model that returns only labels keeps one margin until it flips, so that says nothing of how near it is.
            has_moved = any(margin != target.margin for margin in seen)
            if may_give_up and has_moved and len(seen) >= LEAST_TRIES and min(seen) > SAFE_SHARE * target.margin:
                break
        return ()

    def rewrite(self, target: Target) -> Edits:
        way = self.variation.typical(target)
        return way.edits if way else ()


class Ranking:
    """One language's remarks, ranked for each class, since what harms a positive text often helps a negative one."""

    def __init__(self, asides: Asides | None, findings: Iterable[tuple[str, Survey]], thorough: bool) -> None:
        self.asides, self.thorough = asides, thorough
        self.variants = asides.variants if asides else ()
        self.surveys: dict[str | None, list[Survey]] = {}
        for gold, survey in findings:
            if survey["asides"].keys() <= set(self.variants):
                self.surveys.setdefault(gold, []).append(survey)
        self._worst_first = {label: self._ranked(surveys) for label, surveys in self.surveys.items()}
        self._overall = self._ranked(chain(*self.surveys.values()))

    def _ranked(self, surveys: Iterable[Survey]) -> list[str]:
        """Where a remark that fewer rows got was dropped early, its mean says less, so each has a zero added."""
        harm = {
            row.aside: (row.flipped, row.mean_drop)
            if self.thorough
            else (0, row.mean_drop * row.tried / (row.tried + 1))
            for row in damage(surveys)
        }
        return sorted(self.variants, key=lambda aside: harm.get(aside, (0, 0.0)), reverse=True)

    def likeliest(self, target: Target, count: int, enough_rows: int) -> dict[str, Edits]:
        if self.thorough or not self.surveys:
            return self.usable(self._worst_first.get(target.gold, self._overall), target)
        own = self.usable(self._worst_first.get(target.gold, ()), target, count)
        if len(self.surveys.get(target.gold, ())) >= enough_rows:
            return own
        # What helps one class harms another, so both ends of the ranking count.
        both_ends = dict.fromkeys(chain(*zip(self._overall, self._overall[::-1], strict=True)))
        return own | self.usable(both_ends, target, FROM_OTHER_CLASSES)

    def usable(self, asides: Iterable[str], target: Target, most: int | None = None) -> dict[str, Edits]:
        """Each with its edits. None goes where the model does not read, and a blank text has no meaning to keep."""
        ways = (self.asides.adding(aside, target.text) for aside in asides if self.asides and target.text.strip())
        return dict(islice((way for way in ways if target.reads(way.edits[0])), most))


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
        Damage(aside, len(pairs), sum(new < 0 for _, new in pairs), fmean(old - new for old, new in pairs))
        for aside, pairs in margins.items()
    ]
    return sorted(rows, key=lambda row: (-row.flipped / row.tried, -row.mean_drop, row.aside))
