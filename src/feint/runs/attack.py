"""An attack on a task's rows: the driver that makes their records, and the run that keeps those in a folder.

`--dry-run` only estimates what a run would take. The model is asked nothing, and nothing is written.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import accumulate
from statistics import fmean
from typing import Any

from feint.attacks.goals import Goal
from feint.attacks.protocols import Attack, Scorer
from feint.attacks.referee import Record, Referee, ReplayAttack, make_record
from feint.attacks.scheduler import MAX_JOBS, drive
from feint.data.splits import sample
from feint.errors import FeintError
from feint.options.catalogue import AttackOptions, GateOptions, RunOptions
from feint.options.checks import refuse
from feint.progress import note, progress, stopwatch
from feint.runs import workers
from feint.runs.folder import REPLIES, RESULTS, SUMMARY, Replies, RunFolder, json_line, key_of
from feint.runs.gate import Gate
from feint.runs.resuming import opened, settle
from feint.tasks.task import Task

ATTACKED_ROWS = 30
MEASURED_ROWS = 256
AMOUNTS = ("queries", "most_queries", "requests", "input_tokens", "output_tokens")


@dataclass(frozen=True)
class Driver:
    """Attacks the rows of a task that has its model."""

    task: Task
    attack: Attack
    max_queries: int
    seed: int
    max_jobs: int = MAX_JOBS
    stored_replies: Scorer | None = None  # Searches ask this in the model's place. Confirmations never do.

    def attack_rows(self, rows: Sequence[int], survey: bool) -> Iterator[Record]:
        """The records of these rows, made in this process, as they finish."""
        start = self.attack.survey if survey else self.attack.run
        fresh = self.task.score
        field = self.task.field_of(self.attack)
        model = self.stored_replies or fresh
        cases = (replace(self.task.case(row, field), fresh=fresh) for row in rows)
        jobs = (Referee(case, self.max_queries, self.seed).run(start) for case in cases)
        calls = self.task.model.concurrency
        for case, outcome in drive(jobs, model, self.max_jobs, calls, remote=(model, fresh) if calls > 1 else ()):
            outcome.details |= self.task.details(case, outcome)
            yield make_record(case, outcome, self.attack.name)

    def records(self, earlier: Iterable[Record] = (), spread: workers.Workers | None = None) -> Iterator[Record]:
        """The records of every row that the `earlier` ones leave. The attack's survey comes first."""
        ids = self.task.ids
        done: set[str] = set()
        surveyed: list[Record] = []

        def noted(record: Record) -> Record:
            done.add(record.id)
            if "survey" in record.details:
                surveyed.append(record)
            return record

        def attacked(rows: Iterable[int], survey: bool) -> Iterator[Record]:
            work, left = partial(self.attack_rows, survey=survey), [row for row in rows if ids[row] not in done]
            return spread.map(work, left) if spread else work(left)

        for record in earlier:
            noted(record)
        stages = self.attack.survey_stages
        survey_rows = sample(range(len(ids)), sum(stages), self.seed)
        if stages[1:]:  # A sample keeps the order of the file, which may be sorted by label.
            survey_rows = random.Random(self.seed).sample(survey_rows, len(survey_rows))
        for end in accumulate(stages):
            yield from map(noted, attacked(survey_rows[:end], survey=True))
            # A resumed run may hold records of a later stage, which this one must not learn from.
            ids_so_far = {ids[row] for row in survey_rows[:end]}
            so_far = sorted((record for record in surveyed if record.id in ids_so_far), key=lambda record: record.id)
            self.attack.learn((str(record.gold), record.details) for record in so_far)
        yield from attacked(range(len(ids)), survey=False)


def run_attack(
    task: Task, attack: Attack, options: RunOptions, attacking: AttackOptions, limits: GateOptions, *caveats: str
) -> RunFolder:
    """Attack every row that the folder has no record of. The `caveats` become warnings of the run."""
    gate, is_gated = Gate(limits, task), bool(limits.given())
    if attack.fixed_budget:
        refuse(options.given("max_queries"), f"--attack {attack.name}, whose budgets are fixed")
        if options.backend not in ("auto", "torch"):
            raise FeintError(f"--backend {options.backend}: `standard` always runs at the model's own precision")
    # `auto` goes by the processor, and neither a published figure nor a gate may depend on that.
    if options.backend == "auto" and (attack.fixed_budget or is_gated):
        options = replace(options, backend="torch")
    task.ready_for(attack, attacking)
    driver = Driver(task, attack, options.max_queries or attack.max_queries, task.options.seed)
    if cap := task.model.max_total_queries:
        # Unfinished rows are paid for again, so no more are started at once than can finish under the endpoint's cap.
        driver = replace(driver, max_jobs=max(1, min(MAX_JOBS, cap // driver.max_queries - 1)))
        queries = queries_if_robust(task, attack, driver.max_queries)
        note(f"{task.model.name}: about {queries} queries in all, and fewer the more it is fooled")
    manifest = task.manifest(attack.name, attack.config(), driver.max_queries)
    manifest = replace(manifest, warnings=[*caveats, *manifest.warnings], not_tried=task.not_tried([attack]) or None)
    characters = sum(map(len, task.data.texts))

    with workers.started(options, task.model, characters) as spread, opened(task, manifest, options, is_gated) as run:
        if done := run.count_records():
            note(f"{run.path}: {done} of {manifest.rows} examples are done already")
        elapsed = stopwatch()
        with (
            run.appending(REPLIES) as append_replies,
            run.appending(RESULTS) as append,
            progress(f"attack {attack.name}", manifest.rows, done) as advance,
        ):
            if cap:
                driver = replace(driver, stored_replies=partial(_paying_once, task, Replies(run, append_replies)))
            for record in driver.records(run.records(), spread):
                append(json_line(record.to_json()))
                advance(1)
        (run.path / REPLIES).unlink()  # The records now hold all that matters.
        seconds = elapsed()
        settle(run, task, manifest, options)
        summary = run.summary()
        own = {"seconds": summary["seconds"] + seconds, "usage": task.usage and asdict(task.usage)}
        run.store(SUMMARY, {**summary, **own, "gate": gate.verdict(summary)})
    return run


def _paying_once(task: Task, replies: Replies, inputs: Sequence[Any]) -> list[Any]:
    """Score as the task does, but ask an endpoint only about new inputs. An error is not stored."""
    keys = [*map(key_of, inputs)]
    new = {key: item for key, item in zip(keys, inputs, strict=True) if key not in replies.known}
    outputs = dict(zip(new, task.score(list(new.values())) if new else (), strict=True))
    replies.add({key: {"output": task.stored(one)} for key, one in outputs.items() if not isinstance(one, Exception)})
    return [outputs[key] if key in outputs else task.restored(replies.known[key]["output"]) for key in keys]


def replay_of(saved: RunFolder) -> tuple[Task, Attack]:
    """The rows of a run's failures, as yet without a model, and the attack that makes their edits again."""
    failures = [record for record in saved.records() if record.status == "fooled"]
    if saved.is_scan:
        # A replay has one record for each row, and edits a reader's passages.
        first_of_row = {record.id: record for record in reversed(failures) if "passages" not in record.inputs}
        failures = list(first_of_row.values())
    if not failures:
        raise FeintError(f"{saved.path}: holds no failure to replay")
    failures.sort(key=lambda record: (len(record.id), record.id))
    attack = ReplayAttack(failures)
    attack.edits_question = failures[0].field == "question"
    return saved.task.of_failures(str(saved.path), failures, saved.manifest), attack


class _NeverFooled(Goal):
    gold = ""

    def margin(self, output: Any) -> float:
        return 1.0

    def read(self, output: Any) -> str:
        return ""


def queries_if_robust(task: Task, attack: Attack, max_queries: int) -> int:
    """The cost against a model that is never fooled, worked out on a few rows. Successes make a run cheaper."""
    cases = (task.case(row, task.field_of(attack)) for row in sample(range(len(task.ids)), ATTACKED_ROWS, 0))
    referees = (Referee(replace(case, goal=lambda _: _NeverFooled()), max_queries, task.options.seed) for case in cases)
    finished = drive((referee.run(attack.run) for referee in referees), lambda batch: [None] * len(batch))
    return round(len(task.ids) * fmean(outcome.queries for _, outcome in finished))


def estimate_attack(task: Task, attack: Attack, max_queries: int, limits: GateOptions) -> dict[str, Any]:
    """The limits are checked as in a run. Under one on planted answers, a row that is lost gets a second search."""
    searches = 1 if Gate(limits, task).max_planted_rate is None else 2
    queries, most = queries_if_robust(task, attack, max_queries), searches * len(task.ids) * max_queries
    return estimate(task, task.loading_queries + queries, task.loading_queries + most)


def added_up(estimates: Sequence[dict[str, Any]]) -> dict[str, Any]:
    known = {name: [one[name] for one in estimates if one[name] is not None] for name in AMOUNTS}
    return {
        "dry_run": True,
        "model": " and ".join(dict.fromkeys(one["model"] for one in estimates)) or "two finished runs",
        **{name: sum(amounts) if amounts or not estimates else None for name, amounts in known.items()},
        "warnings": [warning for one in estimates for warning in one["warnings"]],
    }


def estimate(task: Task, queries: int, most: int) -> dict[str, Any]:
    """Only an endpoint has requests and tokens. They are those of some rows as they stand, scaled up."""
    cases = [case for case in map(task.case, sample(range(len(task.ids)), MEASURED_ROWS, 0)) if not case.fault]
    usage = task.model.estimate([case.model_input(case.text) for case in cases]) if cases else None
    cap = task.model.max_total_queries
    return {
        "dry_run": True,
        "model": task.model.name,
        "queries": queries,
        "most_queries": most,
        **{name: usage and round(getattr(usage, name) * queries / len(cases)) for name in AMOUNTS[2:]},
        "warnings": [f"one command stops at the endpoint's max_total_queries of {cap}"] * (queries > (cap or queries)),
    }
