"""The figures of a run, worked out from its records in one pass. Each task adds figures of its own."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from feint.attacks.engine.records import Record
from feint.attacks.engine.referee import CONTROL_FAILED, FALSE_ALARMS
from feint.attacks.protocols import BUDGET, NO_CANDIDATES, UNTRIED
from feint.data.metrics import interval, share
from feint.languages.detection import UNKNOWN
from feint.models.endpoint.settings import Usage
from feint.tasks.manifest import Manifest, NotTried

Interval = list[float] | None  # The bounds of a 95% interval.
LOW_COVERAGE = 0.5
MAX_ERRORS = 0.05  # With a larger share of errors, no gate passes.
FEWEST_TRIED = 5  # Nor does one pass on fewer rows than this.
MANY = 0.25
MARKED_INVALID = "marked invalid"  # It stands in `stopped` where a reviewer has ruled a failure out.


@dataclass(frozen=True, kw_only=True)
class Accuracies:
    examples: int
    clean_accuracy: float | None  # The share that is right before the attack.
    clean_accuracy_interval: Interval
    robust_accuracy: float | None  # The share that is right before and after it.
    robust_accuracy_interval: Interval
    success_rate: float | None  # The share that was fooled, of those that were right at first.
    success_rate_interval: Interval
    tried: int = 0  # Of the rows that were right at first, the attack had something to try on so many.
    tried_robust_accuracy: float | None = None  # The robust accuracy if all rows fared as those did. Gates judge this.


@dataclass(frozen=True)
class Floor:
    """The share of right answers that turn wrong when the model is asked about the unchanged text again."""

    rate: float
    interval: Interval
    rows: int
    failures: int

    @classmethod
    def of(cls, failed: Collection[bool]) -> "Floor | None":
        failures, rows = sum(failed), len(failed)
        return cls(failures / rows, interval(failures, rows), rows, failures) if rows else None


@dataclass(frozen=True)
class Stage:
    """Where a run stands after one of several attacks."""

    attack: str
    fooled: int
    robust_accuracy: float | None
    robust_accuracy_interval: Interval


@dataclass(frozen=True)
class GateResult:
    passed: bool
    failures: list[str]


@dataclass(frozen=True, kw_only=True)
class Summary(Accuracies):
    task: str
    model: str
    data: str
    labelled: bool
    attack: str
    mean_queries: float | None
    coverage: float | None  # The share on which the attack had something to try, of those that were right at first.
    fooled: int
    held: int
    wrong: int
    skipped: int
    errors: int
    truncated: int
    refused: int  # The edited texts that an endpoint declined to score.
    budget_curve: list[tuple[int, float]]  # The accuracy after each count of queries at which an example fell.
    per_class: dict[str, Accuracies]
    stages: list[Stage]
    warnings: list[str]
    floor: Floor | None = None  # A model has one if it answers at random.
    invalid: int = 0  # The failures that were marked invalid, and count as held.
    by_column: str | None = None
    # The figures of each value in that column, under the keys of the whole run.
    by: dict[str, dict[str, Any]] = field(default_factory=dict)
    languages: list[str] = field(default_factory=list)  # The codes of the data's, commonest first.
    by_language: dict[str, dict[str, Any]] = field(default_factory=dict)  # As `by`, where the rows have several.
    not_tried: NotTried = field(default_factory=dict)
    seconds: float = 0.0
    usage: Usage | None = None  # What the last command sent to endpoints.
    gate: GateResult | None = None

    def gated_figures(self) -> dict[str, tuple[str, float | None]]:
        """The title and value of each figure that a gate can test, by the name of its option."""
        return {"min_robust_accuracy": ("robust accuracy", self.robust_accuracy)}

    def on_tried_rows(self, option: str, robust: float | None) -> float | None:
        """A gated figure as it would be if all rows had fared as the tried ones did."""
        clean = getattr(self, "clean_f1" if option == "min_f1" else "clean_accuracy")
        return (
            None if robust is None else _extended(clean, robust, self.tried, self.examples * (self.clean_accuracy or 0))
        )

    def planting_failures(self, most: float) -> Iterator[str]:
        """Why the run does not show that at most this share of its rows give what was planted."""
        yield "nothing is planted in a classifier's texts"

    def faults(self) -> Iterator[str]:
        """Why these figures cannot be trusted, whatever they are."""
        if self.errors > MAX_ERRORS * self.examples:
            yield f"{self.errors} of {self.examples} rows ended in an error"
        if self.skipped > self.examples:
            yield f"most rows ({self.skipped}) were skipped for want of a label"
        if self.coverage is None:
            yield "the model had no row right, so nothing was attacked"
        elif self.coverage < LOW_COVERAGE:
            yield f"the attack had something to try on only {self.coverage:.0%} of the rows"
        elif self.tried < FEWEST_TRIED:
            yield f"only {self.tried} row(s) were right and could be attacked; a gate needs {FEWEST_TRIED}"
        if not self.labelled:
            yield "the model's own answers stood in for the labels, so even a wrong model could pass"


def _extended(clean: float, robust: float, tried: int, right: float) -> float | None:
    """A row with nothing to try is no evidence that a model holds, so it loses what the tried rows lose."""
    if tried == round(right):
        return robust
    return max(0.0, clean - (clean - robust) * right / tried) if tried else None


@dataclass
class Tally:
    """Clean and robust counts. An error counts as not robust."""

    examples: int = 0
    right: int = 0
    held: int = 0
    fooled: int = 0
    tried: int = 0

    def add(self, record: Record, was_tried: bool) -> None:
        self.examples += 1
        self.tried += record.was_right and was_tried
        self.right += record.was_right
        self.held += record.status == "held"
        self.fooled += record.status == "fooled"

    def accuracies(self) -> Accuracies:
        held = _extended(self.right, self.held, self.tried, self.right)
        return Accuracies(
            examples=self.examples,
            clean_accuracy=share(self.right, self.examples),
            clean_accuracy_interval=interval(self.right, self.examples),
            robust_accuracy=share(self.held, self.examples),
            robust_accuracy_interval=interval(self.held, self.examples),
            success_rate=share(self.fooled, self.right),
            success_rate_interval=interval(self.fooled, self.right),
            tried=self.tried,
            tried_robust_accuracy=None if held is None else share(held, self.examples),
        )


class Summariser(ABC):
    """Counts what every run has to say. Skipped rows stay out of every figure."""

    summary_type: ClassVar[type[Summary]]

    def __init__(self, manifest: Manifest[Any]) -> None:
        self.manifest = manifest
        self.languages: Counter[str] = Counter()
        self.tally = Tally()
        self.by_class: dict[str, Tally] = defaultdict(Tally)
        self.statuses: Counter[str] = Counter()
        self.stops: Counter[str | None] = Counter()
        self.fooled_at: Counter[int] = Counter()
        self.fooled_by_stage: Counter[str | None] = Counter()
        self.queries = self.truncated = self.refused = self.uncovered = 0
        self.first_error: str | None = None
        self.controls: list[bool] = []
        self.is_unsteady = bool(manifest.unsteady)

    @staticmethod
    @abstractmethod
    def classes_of(record: Record) -> Sequence[str]:
        """The keys of `per_class` under which a record counts."""

    def as_seen_by_class(self, record: Record, name: str) -> Record:
        """The record as it counts for one of its classes."""
        return record

    @abstractmethod
    def task_figures(self) -> dict[str, Any]:
        """The fields that the task's summary adds."""

    def is_covered(self, record: Record) -> bool:
        """Whether the attack had something apt to try on a row that the model has right."""
        job = self.manifest.job
        # A stored run of release 0.1.0 has English edits in any text, and notes the rows that are not English.
        needs_english = job.attack not in ("disguise", "deepwordbug", "replay") and "lexicon" not in job.attack_options
        foreign = record.details.get("english") is False and needs_english
        # Where `--language` names languages, only a row in another script has none of them.
        foreign |= job.language_option is not None and record.language == UNKNOWN and UNKNOWN not in job.languages
        refused = record.details.get("refused", 0)
        # The first query scores the text as it is. A search that had most of the others refused shows little.
        scored_edits = record.queries - 1 - refused - (CONTROL_FAILED in record.details)
        shows_little = scored_edits <= refused and (record.stopped == BUDGET or refused > 0)
        untried = record.status == "held" and (shows_little or UNTRIED in record.details)
        return not (record.stopped == NO_CANDIDATES or foreign or untried)

    def was_tried(self, record: Record) -> bool:
        """A row that fell was tried, whatever its language."""
        return record.status != "held" or self.is_covered(record)

    def add(self, record: Record) -> None:
        was_tried = self.was_tried(record)
        self.tally.add(record, was_tried)
        for name in self.classes_of(record):
            self.by_class[name].add(self.as_seen_by_class(record, name), was_tried)
        self.stops[record.stopped] += 1
        self.languages[record.language] += 1
        self.uncovered += record.was_right and not self.is_covered(record)
        self.refused += record.details.get("refused", 0)
        self.controls += [record.details[CONTROL_FAILED]] if CONTROL_FAILED in record.details else []
        self.is_unsteady = self.is_unsteady or FALSE_ALARMS in record.details
        self.queries += record.queries * record.was_right
        self.truncated += "cut_at" in record.details
        if record.status == "fooled":
            self.fooled_at[record.details.get("fooled_at", record.queries)] += 1
            self.fooled_by_stage[record.details.get("stage")] += 1
        if record.status == "error" and not self.first_error:
            self.first_error = f"id {record.id}: {record.details['error']}"

    def summarise(self, records: Iterable[Record]) -> Summary:
        for record in records:
            self.statuses[record.status] += 1
            if record.status != "skipped":
                self.add(record)
        manifest, right = self.manifest, self.tally.right
        return self.summary_type(
            **vars(self.tally.accuracies()),
            task=manifest.job.task,
            model=manifest.model,
            data=manifest.data,
            labelled=manifest.labelled,
            attack=manifest.job.attack,
            mean_queries=share(self.queries, right),
            coverage=share(right - self.uncovered, right),
            fooled=self.statuses["fooled"],
            held=self.statuses["held"],
            wrong=self.statuses["wrong"],
            skipped=self.statuses["skipped"],
            errors=self.statuses["error"],
            truncated=self.truncated,
            refused=self.refused,
            floor=Floor.of(self.controls) if self.is_unsteady or any(self.controls) else None,
            invalid=self.stops[MARKED_INVALID],
            budget_curve=list(self._budget_curve()),
            per_class={name: self.by_class[name].accuracies() for name in sorted(self.by_class)},
            stages=list(self._stages()),
            languages=manifest.job.languages,
            by_language={code: {} for code, _ in self.languages.most_common()} if len(self.languages) > 1 else {},
            not_tried=manifest.not_tried or {},
            warnings=[*manifest.warnings, *self.warnings()],
            **self.task_figures(),
        )

    def _budget_curve(self) -> Iterator[tuple[int, float]]:
        standing = self.tally.held + self.tally.fooled
        for queries in [1, *sorted(self.fooled_at)] if self.tally.examples else []:
            standing -= self.fooled_at[queries]
            yield queries, standing / self.tally.examples

    def _stages(self) -> Iterator[Stage]:
        standing, total = self.tally.held + self.tally.fooled, self.tally.examples
        for name in self.manifest.job.attack_options.get("stages", ()):
            standing -= self.fooled_by_stage[name]
            yield Stage(name, self.fooled_by_stage[name], share(standing, total), interval(standing, total))

    def warnings(self) -> Iterator[str]:
        right = self.tally.right
        if self.statuses.total() < self.manifest.rows:
            yield f"the run is unfinished: {self.statuses.total()} of {self.manifest.rows} examples are done"
        if self.first_error:
            yield f"{self.statuses['error']} example(s) ended in an error and count as not robust; {self.first_error}"
        if self.uncovered > right * LOW_COVERAGE:
            yield (
                f"low coverage: the attack had nothing apt to try on {self.uncovered} of {right} examples, so these "
                "figures do not show that the model is robust"
            )
        if self.stops[BUDGET] > right * MANY:
            yield f"{self.stops[BUDGET]} of {right} searches ran out of queries; a higher --max-queries may fool more"
        if invalid := self.stops[MARKED_INVALID]:
            yield f"{invalid} failure(s) are marked invalid and count as held, though a longer search might fool them"
        if self.refused:
            yield f"the endpoint refused {self.refused} edited text(s), which were passed over"
        if self.truncated:
            yield f"{self.truncated} text(s) are longer than the model's window; only the part it reads was searched"
