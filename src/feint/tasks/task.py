"""What the rest of Feint asks of a task, and the one place where a task is chosen."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pkgutil import resolve_name
from statistics import fmean
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

from feint.attacks.names import AttackBuilder
from feint.attacks.protocols import Attack, Scorer, Target, Variation
from feint.attacks.referee import Case, Outcome, Record, seeded_rng
from feint.attacks.scheduler import score_all
from feint.data.examples import Data, Dataset, read_data, read_table
from feint.data.metrics import RIGHT, f1
from feint.data.pairs import Pair
from feint.data.questions import read_questions
from feint.data.splits import Groups, to_groups
from feint.errors import FeintError
from feint.fingerprints import digest, own_code
from feint.languages.detection import SAMPLED, UNKNOWN, Languages
from feint.languages.language import Language
from feint.models.endpoint_settings import Usage
from feint.models.protocols import FasterCopy, Model
from feint.options.catalogue import AttackOptions, DataOptions, GoalOptions, Group, ModelOptions, ShieldOptions
from feint.options.checks import refuse
from feint.progress import progress, warn, warnings_so_far
from feint.tasks.summary import Facts, Figures, Job, Manifest, NotTried, Summariser, Tally, TaskName, mean, rate
from feint.text.edits import Edits

OutputRow = dict[str, Any]
Input = TypeVar("Input", bound=Hashable)
VERSIONED = ("feint", "torch", "transformers")  # A manifest has the versions of those that are in use.
CHUNK = 256  # The progress bar moves after so many inputs.
# These are a scan's default budgets. That of a transformer is for sentences.
TRANSFORMER_BUDGET, LEAST_TRANSFORMER_BUDGET, ENDPOINT_BUDGET = 6500, 1500, 4000
SENTENCE_CHARACTERS, ADDED_CHARACTERS, WINDOW_CHARACTERS = 110, 30, 2000


class Rewritable(NamedTuple):
    """A row for `augment`: the text to rewrite, and the function that makes an output row of its edits."""

    target: Target
    row: Callable[[Edits], OutputRow]
    fault: str | None  # Why the row cannot be rewritten, if it cannot.


class Task(ABC):
    """The user's rows and their model, and all that depends on whether those are texts to label or questions."""

    name: ClassVar[TaskName]  # As manifests and summaries store it.
    subject: ClassVar[str]  # As messages say it.
    foreign_options: ClassVar[tuple[str, ...]]  # These belong to another task, and are refused.
    summariser: ClassVar[type[Summariser]]
    default_attack: ClassVar[str]
    default_augmentation: ClassVar[str]
    plantings: ClassVar[tuple[str, ...]] = ()  # The attacks that a scan tries beside the variations.
    # A task has these once it is given its model by `load`.
    model: Model
    ids: Sequence[str]
    classes: Sequence[str] = ()  # A reader has none.
    can_be_hardened = False
    tries_obedience = False  # Every question is tried for a planted answer, also one that is wrong from the start.
    fast_copy: FasterCopy | None = None  # `score` asks this in the model's place,
    exact: Scorer  # and this then asks the model itself.
    loading_queries = 0  # Loading and matching the model may have asked it about so many texts.
    meter: Usage | None = None  # It has been counting since before the model was loaded.
    rows_in_file: int | None = None  # The data's rows, where only a sample of them was read.

    def __init__(self, data: Any, options: DataOptions) -> None:
        self.refuse_foreign(options)
        self.take(data)
        self.options = replace(options, others={})  # A task goes to workers, and those may be any objects.
        self.groups: Groups | None = None  # The group of each row, where `--by` names a column.

    def take(self, data: Any) -> None:
        """Take these rows for the whole file. A sample that is scored later keeps the languages of all."""
        self.data, texts = data, data.texts
        self._some_texts = texts[:: len(texts) // SAMPLED + 1]
        vars(self).pop("languages", None)

    @cached_property
    def languages(self) -> Languages:
        return Languages.of(self._some_texts, self.options.language).checked(self._some_texts)

    def not_tried(self, pieces: Iterable[Attack | Variation]) -> NotTried:
        """Which of these cannot work in each of the data's languages. A chain or a joint attack counts by its parts."""
        parts = list(_parts(pieces))
        lacking = {
            language.code: {
                part.name: part.needs
                for part in parts
                if not (part.works_in(language) if isinstance(part, Attack) else part.in_language(language))
            }
            for language in ([Language(UNKNOWN)] if self.languages.is_mistaken else self.languages.all)
        }
        return {code: needs for code, needs in lacking.items() if needs}

    def refuse_foreign(self, *groups: Group) -> None:
        for group in groups:
            refuse(group.given(*self.foreign_options), self.subject)

    # Without a model

    @classmethod
    @abstractmethod
    def sample(cls) -> Self:
        """The task with one made-up row, on which an attack can be shown."""

    def attack(self, wanted: object, options: AttackOptions, device: str = "auto") -> Attack:
        """The attack. One of the usual options that none of its parts takes is refused."""
        self.refuse_foreign(options)
        given = options.given()
        builder = AttackBuilder(self.name, self.call_rewriter, {**given, **options.others}, device)
        attack = builder.build(wanted)
        refuse([name for name in given if name not in builder.used], f"--attack {attack.name}")
        options.taken.update(builder.used)
        return attack

    @staticmethod
    @abstractmethod
    def call_rewriter(function: Callable[..., Any], target: Target) -> list[str]:
        """Call the user's own attack on an example, and return the new texts that its result stands for."""

    @abstractmethod
    def rewritables(self, attack: Attack) -> Iterator[Rewritable]: ...

    def target(self, text: str) -> Target:
        """A text that is to be rewritten without a model."""
        rng = seeded_rng(self.options.seed, text, {})
        return Target(text, len(text), rng, language=self.languages.of_text(text))

    def rewritten_rows(self, attack: Attack) -> list[OutputRow]:
        """One seeded rewrite of each row. A row on which the attack fails stays as it was, and gets an `error`."""
        rewritables = list(self.rewritables(attack))
        rows = []
        with progress("augment", len(rewritables)) as advance:
            for target, make_row, fault in rewritables:
                try:
                    rows.append({**make_row(()), "error": fault} if fault else make_row(attack.rewrite(target)))
                except Exception as error:  # The attack may be the user's own code.
                    rows.append({**make_row(()), "error": f"{type(error).__name__}: {error}"})
                advance(1)
        if failed := [row for row in rows if "error" in row]:
            message = (
                f"the attack failed on {len(failed)} of {len(rows)} rows; id {failed[0]['id']}: {failed[0]['error']}"
            )
            if len(failed) == len(rows):
                raise FeintError(message)
            warn(message)
        return rows

    @abstractmethod
    def trainer(self, model: Any) -> str:
        """The name of what `feint train` runs for this model."""

    # With a model

    @abstractmethod
    def load(self, model: Any, loading: ModelOptions, shield: ShieldOptions, goal: GoalOptions) -> Self:
        """This task with the model, behind any shield, and with those of the rows that are to be scored."""

    @classmethod
    @abstractmethod
    def of_failures(cls, source: str, failures: Sequence[Record], run: Manifest) -> "Task":
        """The task with the rows of a run's failures. Any model that it loads is judged as in that run."""

    def ready_for(self, attack: Attack, options: AttackOptions) -> None:
        """Refuse an attack that cannot be made on this model, and find out what its summary needs."""
        return

    def speed_up(self, backend: str) -> str | None:
        """Score on this `--backend` from now on. Returns the one that is used, for a model that has several."""
        refuse(["backend"] if backend not in ("auto", "torch") else [], self.subject)
        return None

    @abstractmethod
    def evaluate(self) -> tuple[Figures, dict[str, str | None]]:
        """The model's figures on the rows as they are, and what it said to each id."""

    def _evaluated(self, scores: dict[str, Facts], warnings: Iterable[str]) -> Figures:
        """The figures of the labelled rows' scores, with those of each group and language."""
        figures = {"task": self.name, "model": self.model.name, "data": self.data.source, **_means(scores.values())}
        figures |= {"skipped": len(self.ids) - len(scores), "warnings": warnings_so_far(*warnings)}
        if self.groups:
            figures |= {"by_column": self.groups.column, "by": means_by(self.groups, scores)}
        if self.languages.all[1:]:
            codes = (self.languages.of_text(text).code for text in self.data.texts)
            figures["by_language"] = means_by(Groups("language", dict(zip(self.ids, codes, strict=True))), scores)
        return figures

    def manifest(self, attack: str, settings: dict[str, Any], max_queries: int) -> Manifest:
        """The manifest of a run of this attack, or of a scan."""
        languages = self.languages
        job = Job(
            task=self.name,
            model=self.model.fingerprint,
            attack=attack,
            attack_options=settings,
            max_queries=max_queries,
            seed=self.options.seed,
            languages=[language.code for language in languages.all],
            language_option=digest([language.own_pack for language in languages.all]) if languages.is_told else None,
            **self._job_fields(),
        )
        return Manifest(
            job=job,
            model=self.model.name,
            data=self.data.source,
            rows=len(self.ids),
            code=own_code(),
            checksum=self.model.checksum,
            commit=self.model.commit,
            unsteady=not getattr(self.model, "steady", True) or None,
            versions={name: str(sys.modules[name].__version__) for name in VERSIONED if sys.modules.get(name)},
            **self._manifest_fields(),
        )

    @abstractmethod
    def _job_fields(self) -> dict[str, Any]: ...

    @abstractmethod
    def _manifest_fields(self) -> dict[str, Any]: ...

    def field_of(self, attack: Attack) -> str | None:
        """Which field of a row the attack edits."""
        return None

    @abstractmethod
    def case(self, index: int, field: str | None = None) -> Case:
        """The row at this index of `ids`, with one field to edit: by default, the one that a user has written."""

    @abstractmethod
    def score(self, inputs: Sequence[Any]) -> Sequence[Any]:
        """The model's output for each input, or the error that it raised."""

    @abstractmethod
    def stored(self, output: Any) -> Any:
        """The model's output as JSON values."""

    @abstractmethod
    def restored(self, stored: Any) -> Any:
        """The model's output, from the JSON values that it was stored as."""

    @abstractmethod
    def details(self, case: Case, outcome: Outcome) -> dict[str, Any]:
        """What this task adds to a record."""

    @property
    def usage(self) -> Usage | None:
        """What endpoints have been sent so far, if anything."""
        return self.meter if self.meter and self.meter.requests else None

    def gated_class(self, label: str) -> str:
        """The key of `per_class` that `--min-recall` means by this label."""
        return label

    # For a scan

    def ready_for_scan(self, train: Any) -> None:
        """Judge rows as an honest user would from now on, and take in `--train`."""
        refuse([] if train is None else ["train"], self.subject)

    @abstractmethod
    def scan_budget(self) -> int:
        """The default budget for a model on this machine. It goes by the kind of model, and never by timings."""

    @abstractmethod
    def pair_case(self, pair: Pair) -> Case | None:
        """The row that one of the user's pairs starts from. None if the text alone is not enough to ask the model."""

    def is_same_answer(self, first: str, second: str) -> bool:
        """An answer that is no class may well come in other words."""
        return first == second or (not self.classes and f1(first, [second]) >= RIGHT)

    def why_not(self, kind: Any) -> str | None:
        """Why a scan leaves out this variation or planting unless it is named, if it does."""
        return None

    def holders(self, cause: str, label: str) -> tuple[list[bool], list[bool]]:
        """Whether each of a class's training rows holds the cause, and whether each of the others does."""
        return [], []


def _parts(pieces: Iterable[Attack | Variation]) -> Iterator[Attack | Variation]:
    for piece in pieces:
        inner = getattr(piece, "parts", ()) or getattr(piece, "attacks", ()) or getattr(piece, "candidates", ())
        yield from _parts(inner) if inner else [piece]


def _means(rows: Iterable[Facts]) -> Figures:
    tally = Tally()
    for facts in rows:
        tally.add({"examples": 1, **facts})
    figures = {"examples": tally["examples"], **rate("accuracy", tally["right"], tally["examples"])}
    for name, scores in tally.scores.items():
        figures |= mean(name, scores)
    return figures


def means_by(groups: Groups, scores: dict[str, Facts]) -> dict[str, Figures]:
    """`scores` says for each id whether the model was `right`, and has any scores whose means are wanted."""
    return {name: _means(map(scores.__getitem__, ids)) for name, ids in groups.split(scores, str).items()}


def transformer_budget(lengths: Sequence[int]) -> int:
    """A transformer's time grows with the length of its inputs, so long texts get fewer queries."""
    mean_length = fmean(min(length, WINDOW_CHARACTERS) for length in lengths)
    scale = (SENTENCE_CHARACTERS + ADDED_CHARACTERS) / (mean_length + ADDED_CHARACTERS)
    return max(LEAST_TRANSFORMER_BUDGET, int(round(TRANSFORMER_BUDGET * min(1.25, scale), -2)))


def outputs(
    inputs: Sequence[Input], model: Callable[[Sequence[Input]], Sequence[Any]], faults: Sequence[str | None] = ()
) -> list[Any]:
    """The output for each input, or the exception that it raised. A model that fails on all of them is refused.

    `faults` says for each input why it cannot be scored, if it cannot. That is then its exception.
    """
    distinct = sorted(dict.fromkeys(inputs), key=lambda item: len(str(item)))
    found: dict[Input, Any] = {}
    with progress("predict", len(distinct)) as advance:
        for start in range(0, len(distinct), CHUNK):
            chunk = distinct[start : start + CHUNK]
            found |= score_all(chunk, model)
            advance(len(chunk))
    if found and all(isinstance(output, Exception) for output in found.values()):
        raise FeintError(f"the model failed on every example: {found[inputs[0]]!r}")
    faults = faults or [None] * len(inputs)
    return [FeintError(fault) if fault else found[item] for item, fault in zip(inputs, faults, strict=True)]


def error_warnings(ids: Sequence[str], results: Sequence[Any]) -> list[str]:
    failed = [(name, result) for name, result in zip(ids, results, strict=True) if isinstance(result, Exception)]
    return [f"{len(failed)} example(s) ended in an error; id {name}: {error!r}" for name, error in failed[:1]]


class _Tasks(dict[str, str]):
    """The tasks by name. Each is imported only when it is looked up, since no run needs both."""

    def __getitem__(self, name: str) -> Any:
        return resolve_name(f"feint.tasks.{super().__getitem__(name)}")


TASKS = _Tasks(classification="classification.task:Classification", reading="answering.task:Answering")


def read_task(data: Data, options: DataOptions, pipeline: bool = False) -> Task:
    """A `pipeline` has its own documents, so its questions need no context."""
    table = read_table(data, options)
    if pipeline:
        refuse(options.given("text_column"), "a pipeline")
    rows = read_questions(table, options, needs_context=False) if pipeline else read_data(table, options)
    task = TASKS["classification" if isinstance(rows, Dataset) else "reading"](rows, options)
    task.groups = None if options.by is None else to_groups(table, options.by)
    return task


def read_dev(dev: Data | None, task: Task) -> Any:
    """The dev rows that go with a task's training rows, if the user has named any."""
    if dev is None:
        return None
    rows = read_data(dev, task.options)
    if type(rows) is not type(task.data):
        holds = "holds no questions" if isinstance(rows, Dataset) else "holds questions"
        raise FeintError(f"{rows.source}: {holds}, unlike {task.data.source}")
    return rows
