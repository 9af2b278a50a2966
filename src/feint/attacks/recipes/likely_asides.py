"""The asides of `natural`: only those that earlier rows give reason to try.

A few remarks do nearly all the harm to a class. So a handful of rows get every remark, a dozen more get the best of
them, and all the others get the best of those, for as long as they come near to flipping. The stages are fixed, so
that workers and a resumed run choose alike. The numbers were chosen on SST-2 dev, with DistilBERT.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from feint.attacks.protocols import Findings, Target
from feint.attacks.recipes.aside import AsideAttack, Survey, damage
from feint.attacks.variations.asides import Aside, Asides, usable
from feint.options import catalogue as option

# A row gets at most so many of its class's worst remarks: while it is surveyed, and after that.
SURVEYED, LATER = 14, 16
# A later row is given up once it has had so many remarks, if each has left it more than this share of its margin.
LEAST_TRIES, SAFE_SHARE = 3, 0.5
ENOUGH_ROWS = 3  # With fewer surveyed rows of its class, a later row also gets those that moved other classes most.
FROM_OTHER_CLASSES = 40


class LikelyAsides(AsideAttack):
    survey_stages = (4, 12)

    def __init__(self, asides: option.Asides | Asides | None = None) -> None:
        super().__init__(asides)
        self._surveys: dict[str | None, list[Survey]] = {}
        self._most_moving: Sequence[Aside] = self.asides.remarks

    def learn(self, findings: Findings) -> None:
        self._surveys = defaultdict(list)
        for gold, details in findings:
            self._surveys[gold].append(details["survey"])
        self._worst_first = {label: self._by_mean_drop(surveys) for label, surveys in self._surveys.items()}
        # What helps one class harms another, so both ends of the ranking count.
        pooled = self._by_mean_drop([*chain(*self._surveys.values())])
        self._most_moving = list(dict.fromkeys(chain(*zip(pooled, pooled[::-1], strict=True))))

    def _by_mean_drop(self, surveys: Sequence[Survey]) -> list[Aside]:
        """A remark that fewer rows got was dropped early, and its mean says less, so each has a zero added."""
        drops = {row.aside: row.mean_drop * row.tried / (row.tried + 1) for row in damage(surveys)}
        return sorted(self.asides.remarks, key=lambda aside: -drops.get(str(aside), 0.0))

    def to_survey(self, target: Target) -> list[Aside]:
        return self._likeliest(target, SURVEYED, 1) if self._surveys else super().to_survey(target)

    def to_try(self, target: Target) -> list[Aside]:
        return self._likeliest(target, LATER, ENOUGH_ROWS) if self._surveys else usable(self.asides.remarks, target)

    def is_hopeless(self, target: Target, margins: Sequence[float]) -> bool:
        is_ranked = self._rows_surveyed(target) >= ENOUGH_ROWS
        # A model that returns only labels keeps one margin until it flips, so that says nothing of how near it is.
        has_moved = any(margin != target.margin for margin in margins)
        return is_ranked and has_moved and len(margins) >= LEAST_TRIES and min(margins) > SAFE_SHARE * target.margin

    def _rows_surveyed(self, target: Target) -> int:
        """How many rows of its class were surveyed."""
        return len(self._surveys.get(target.gold, ()))

    def _likeliest(self, target: Target, count: int, enough_rows: int) -> list[Aside]:
        own = usable(self._worst_first.get(target.gold, ()), target)[:count]
        if self._rows_surveyed(target) >= enough_rows:
            return own
        return list(dict.fromkeys([*own, *usable(self._most_moving, target)[:FROM_OTHER_CLASSES]]))
