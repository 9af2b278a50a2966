"""Attack the examples that a run has not finished yet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from feint.attacks.protocols import Attack, Search, Surveying, Target
from feint.attacks.referee import Case, Outcome, Referee
from feint.attacks.scheduler import MAX_JOBS, drive
from feint.data.splits import sample
from feint.progress import note, progress
from feint.runs.folder import RunFolder
from feint.runs.records import Record, make_record


class Task(Protocol):
    """A model with its data: all that differs between attacking a classifier and attacking a reader."""

    @property
    def ids(self) -> Sequence[str]: ...

    def case(self, index: int) -> Case: ...

    def score(self, inputs: Sequence[Any]) -> Sequence[Any]: ...

    def details(self, case: Case, outcome: Outcome) -> dict[str, Any]:
        """What this task adds to a record."""


@dataclass(frozen=True)
class Driver:
    task: Task
    attack: Attack
    max_queries: int
    seed: int
    max_jobs: int = MAX_JOBS

    def run(self, folder: RunFolder, append: Callable[[Record], None]) -> None:
        ids = self.task.ids
        done = {record["id"] for record in folder.records()}
        if done:
            note(f"{folder.path}: {len(done)} of {len(ids)} examples are done already")
        with progress(f"attack {self.attack.name}", len(ids), len(done)) as advance:

            def finish(indices: Sequence[int], start: Callable[[Target], Search]) -> None:
                cases = (self.task.case(index) for index in indices if ids[index] not in done)
                jobs = (Referee(case, self.max_queries, self.seed).run(start) for case in cases)
                for case, outcome in drive(jobs, self.task.score, self.max_jobs):
                    outcome.details |= self.task.details(case, outcome)
                    append(make_record(case, outcome, self.attack.name))
                    done.add(case.id)
                    advance(1)

            if isinstance(self.attack, Surveying):
                finish(sample(range(len(ids)), self.attack.survey_rows, self.seed), self.attack.survey)
                self.attack.learn((record["gold"], record["details"]) for record in folder.records())
            finish(range(len(ids)), self.attack.search)
