"""The driver attacks the examples that a run has not finished yet, and makes their records."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from feint.attacks.engine.overlapping import drive_overlapping
from feint.attacks.engine.records import Record
from feint.attacks.engine.referee import Referee, make_record
from feint.attacks.engine.scheduler import MAX_JOBS, Scorer, drive
from feint.attacks.protocols import Attack
from feint.data.splits import sample
from feint.tasks.base import Setup


@dataclass(frozen=True)
class Driver:
    setup: Setup
    attack: Attack
    max_queries: int
    seed: int
    max_jobs: int = MAX_JOBS
    stored_replies: Scorer | None = None  # Searches ask this in the model's place. Confirmations never do.

    def attack_rows(self, rows: Sequence[int], survey: bool) -> Iterator[Record]:
        """The records of these rows, made in this process, as they finish."""
        start = self.attack.survey if survey else self.attack.run
        fresh = self.setup.score
        model = self.stored_replies or fresh
        cases = (replace(self.setup.case(row), fresh=fresh) for row in rows)
        jobs = (Referee(case, self.max_queries, self.seed).run(start) for case in cases)
        if (calls := self.setup.model.concurrency) > 1:
            finished = drive_overlapping(jobs, model, self.max_jobs, calls, remote=(model, fresh))
        else:
            finished = drive(jobs, model, self.max_jobs)
        for case, outcome in finished:
            outcome.details |= self.setup.details(case, outcome)
            yield make_record(case, outcome, self.attack.name)

    def records(self, earlier: Iterable[Record] = (), spread: "Spread" = attack_rows) -> Iterator[Record]:
        """The records of every row that the `earlier` ones leave. The attack's survey comes first."""
        ids = self.setup.ids
        done: set[str] = set()
        surveyed: list[Record] = []

        def noted(record: Record) -> Record:
            done.add(record.id)
            if "survey" in record.details:
                surveyed.append(record)
            return record

        for record in earlier:
            noted(record)
        stages = self.attack.survey_stages
        survey_rows = sample(range(len(ids)), sum(stages), self.seed)
        if stages[1:]:  # A sample keeps the order of the file, which may be sorted by label.
            survey_rows = random.Random(self.seed).sample(survey_rows, len(survey_rows))
        for end in accumulate(stages):
            yield from map(noted, spread(self, [row for row in survey_rows[:end] if ids[row] not in done], True))
            # A resumed run may hold records of a later stage, which this one must not learn from.
            ids_so_far = {ids[row] for row in survey_rows[:end]}
            so_far = sorted((record for record in surveyed if record.id in ids_so_far), key=lambda record: record.id)
            self.attack.learn((str(record.gold), record.details) for record in so_far)
        yield from spread(self, [row for row, name in enumerate(ids) if name not in done], False)


# This decides where rows are attacked: it is given the driver, the rows, and whether they belong to the survey.
Spread = Callable[[Driver, Sequence[int], bool], Iterator[Record]]
