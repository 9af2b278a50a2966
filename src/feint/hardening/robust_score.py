"""The dev score by which a hardening keeps its best checkpoint: accuracy as it is, and under a fresh search."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from feint.attacks.engine.records import Record
from feint.attacks.protocols import Attack
from feint.data.examples import Dataset
from feint.data.splits import sample
from feint.errors import FeintError
from feint.hardening.aiming import TrainingAim
from feint.hardening.threats import Threats
from feint.models.protocols import Classifier, Text
from feint.runs.driver import Driver
from feint.tasks.classification.setup import ClassifierSetup
from feint.training.method import Figures

DEV_SHARE = 0.08  # Scoring one checkpoint may take this much of a time limit.


def attacked(setup: ClassifierSetup, attack: Attack, queries: int, seed: int) -> Iterator[Record]:
    """Each row's record. Every row is surveyed, so it meets the asides in a seeded order of its own."""
    return Driver(setup, attack, queries, seed).attack_rows(range(len(setup.ids)), survey=True)


@dataclass(frozen=True)
class RobustScore:
    threats: Threats
    aim: TrainingAim
    dev: Dataset
    rows: int  # So many of the dev rows are attacked.
    queries: int
    seed: int

    @property
    def attack_title(self) -> str:
        """What the robust figure is for, in words."""
        *others, last = self.threats.names
        names = f"{', '.join(others)} and {last} (the mean)" if others else last
        rows = f" on {', '.join(self.aim.only)} rows" if self.aim.only else ""
        return f"{names}{rows}, as trained on, with {self.queries} queries a row"

    def __call__(self, model: Classifier) -> Figures:
        rows = self.dev.having(sample(self.aim.rows(self.dev).examples, self.rows, self.seed))
        setup = ClassifierSetup(model, rows, self.aim.aim, fast_copy=model.untimed_copy(rows.inputs))
        held = []
        for name, attack in self.threats.attacks.items():
            records = list(attacked(setup, attack, self.queries, self.seed))
            errors = [record.details["error"] for record in records if record.status == "error"]
            if errors[1:] and len(errors) >= sum(record.status != "wrong" for record in records):
                raise FeintError(f"--against {name}: every dev row ended in an error; {errors[0]}")
            held += [record.status == "held" for record in records]
        clean = fmean(self.aim.right(model, self.dev))
        return {"dev_accuracy": clean, "dev_robust_accuracy": fmean(held)}


def affordable_texts(model: Classifier, texts: Sequence[Text], max_minutes: float) -> int:
    """How many texts one checkpoint can be scored on. It is a power of two, so that a restart seldom finds another."""
    batch = texts[:32]
    model.logits(batch)  # The first call is slower than the rest.
    started = time.monotonic()
    model.logits(batch)
    count = DEV_SHARE * 60 * max_minutes * len(batch) / max(time.monotonic() - started, 1e-6)
    return 2 ** int(math.log2(max(1, count)))
