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
from itertools import islice
from math import inf
from statistics import fmean
from typing import Any, NamedTuple

from feint.attacks.protocols import Attack, Findings, Searching, Target, Variation
from feint.attacks.variations.remarks import Asides
from feint.data.splits import in_turn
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


class Ranking(NamedTuple):
    worst_first: list[str]
    rows: int  # It rests on the surveys of so many.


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

    def learn(self, findings: Findings) -> None:
        self._surveys = [(gold, details["survey"]) for gold, details in findings if "survey" in details]
        self._rankings: dict[tuple[Language, str | None], Ranking] = {}

    def rewrite(self, target: Target) -> Edits:
        way = self.variation.typical(target)
        return way.edits if way else ()

    def run(self, target: Target) -> Searching:
        language = target.language
        asides = self.variation.in_language(language) or self.variation.having(language=language, variants=())
        return self._all_at_once(asides, target) if target.is_surveyed else self._worst_first(asides, target)

    def _all_at_once(self, asides: Asides, target: Target) -> Searching:
        """The survey of one row, which records each remark's margin."""
        if self._ranking(asides).rows and not self.thorough:
            remarks = self._likeliest(asides, target, SURVEYED, 1)
        else:
            remarks = _usable(asides, target.rng.sample(asides.variants, len(asides.variants)), target)
        margins = yield list(remarks.values())
        tried = {aside: margin for aside, margin in zip(remarks, margins, strict=False) if margin < inf}
        target.details["survey"] = {"margin": target.margin, "asides": tried}
        if min(margins, default=0) >= 0:
            return ()
        # Stopping at the first success would have taken this many queries, with the clean text and the confirmation.
        target.details["fooled_at"] = 2 + next(count for count, margin in enumerate(margins, 1) if margin < 0)
        return remarks[min(tried, key=tried.__getitem__)]

    def _worst_first(self, asides: Asides, target: Target) -> Searching:
        may_give_up = not self.thorough and self._ranking(asides, target.gold).rows >= ENOUGH_ROWS
        seen: list[float] = []
        for edits in self._likeliest(asides, target, LATER, ENOUGH_ROWS).values():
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

    def _likeliest(self, asides: Asides, target: Target, count: int, enough_rows: int) -> dict[str, Edits]:
        own, overall = self._ranking(asides, target.gold), self._ranking(asides)
        if self.thorough or not overall.rows:
            return _usable(asides, (own if own.rows else overall).worst_first, target)
        remarks = _usable(asides, own.worst_first, target, count if own.rows else 0)
        if own.rows < enough_rows:  # What helps one class harms another, so both ends of the ranking count.
            both_ends = dict.fromkeys(in_turn([overall.worst_first, overall.worst_first[::-1]]))
            remarks |= _usable(asides, both_ends, target, FROM_OTHER_CLASSES)
        return remarks

    def _ranking(self, asides: Asides, label: str | None = None) -> Ranking:
        """That of one class or of all, since what harms a positive text often helps a negative one."""
        if (key := (asides.language, label)) not in self._rankings:
            of_class = (survey for gold, survey in self._surveys if label in (None, gold))
            surveys = [survey for survey in of_class if survey["asides"].keys() <= set(asides.variants)]
            harm = {row.aside: self._harm(row) for row in damage(surveys)}
            worst_first = sorted(asides.variants, key=lambda aside: harm.get(aside, (0, 0.0)), reverse=True)
            self._rankings[key] = Ranking(worst_first, len(surveys))
        return self._rankings[key]

    def _harm(self, row: "Damage") -> tuple[int, float]:
        """Where a remark that fewer rows got was dropped early, its mean says less, so each has a zero added."""
        return (row.flipped, row.mean_drop) if self.thorough else (0, row.mean_drop * row.tried / (row.tried + 1))


def _usable(asides: Asides, variants: Iterable[str], target: Target, most: int | None = None) -> dict[str, Edits]:
    """Each with its edits. None goes where the model does not read, and a blank text has no meaning to keep."""
    ways = (asides.adding(variant, target.text) for variant in variants if target.text.strip())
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
