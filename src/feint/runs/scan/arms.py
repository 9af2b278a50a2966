"""An arm, as in an experiment, is what one rate is measured for: a kind, or some of its variants, on some rows."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from feint.data.metrics import interval
from feint.runs.scan.kinds import Kind
from feint.runs.scan.rows import Change, Row, Trial
from feint.runs.scan.summary import Evidence
from feint.seeds import derive_seed


@dataclass(eq=False)
class Arm:
    kind: Kind
    variants: tuple[str, ...]
    rows: list[Row]  # They stand in a random order, so the first so many are a fair sample.
    seed: int
    variant: str | None = None  # The name of its one variant, if it stands for that and not for the kind.
    whole: "Arm | None" = None  # The arm of the whole kind, if this is what remains when variants are taken out.
    draws: list[Trial] = field(default_factory=list)  # The typical draws on the first of its rows.
    cause: str | None = None
    evidence: Evidence | None = None

    @property
    def failures(self) -> int:
        return sum(trial.failed for trial in self.draws)

    @property
    def changed(self) -> list[Trial]:
        return [trial for trial in self.draws if trial.change.edits]

    @property
    def uncertainty(self) -> float:
        """The width of its rate's interval."""
        low, high = interval(self.failures, len(self.draws)) or (0.0, 1.0)
        return high - low

    def rng(self, row: Row, purpose: str = "draw") -> random.Random:
        return random.Random(derive_seed(self.seed, row.id, self.kind.name, self.variant, purpose))

    def draw(self, row: Row) -> Change:
        """The whole kind's draw is kept wherever it fell on one of this arm's variants, as that costs no query."""
        if self.whole:
            change = self.whole.draw(row)
            if not change.edits or change.variant in self.variants:
                return change
        return self.kind.draw(row, self.variants, self.rng(row, "redraw" if self.whole else "draw"))

    def next_draws(self, count: int) -> list[Change]:
        return [self.draw(row) for row in self.rows[len(self.draws) : len(self.draws) + count]]

    def of_variant(self, variant: str, rows: Sequence[Row]) -> "Arm":
        return Arm(self.kind, (variant,), list(rows), self.seed, variant)

    def without(self, variants: Sequence[str | None]) -> "Arm":
        rest = tuple(variant for variant in self.variants if variant not in variants)
        return Arm(self.kind, rest, list(self.rows), self.seed, rest[0] if len(rest) == 1 else None, whole=self)
