"""What the rest of Feint asks of a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

from feint.attacks.building import AttackBuilder
from feint.attacks.engine.records import Record
from feint.attacks.engine.referee import Case, Outcome
from feint.attacks.protocols import Attack, Target
from feint.data.groups import Groups
from feint.errors import FeintError
from feint.models.protocols import Model
from feint.options.checks import refuse
from feint.options.groups import AttackOptions, Options
from feint.tasks.manifest import Job, Manifest
from feint.tasks.summary import Summariser
from feint.text.edits import Edits

Row = dict[str, Any]


class Setup(ABC):
    """A model with the rows that it is attacked on."""

    model: Model
    ids: Sequence[str]

    @abstractmethod
    def manifest(self) -> Manifest[Job]:
        """The run's manifest, without the parts that describe the attack."""

    def start(self, earlier_backend: str | None) -> str | None:
        """Get ready to score, on the back end that an earlier start chose if there was one. Returns the back end."""
        return None

    @abstractmethod
    def case(self, index: int) -> Case: ...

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

    def gated_class(self, label: str) -> str:
        """The key of `per_class` that `--min-recall` means by this label."""
        return label


@dataclass(frozen=True)
class RowScore:
    """How the model did on one labelled row. Only a reader has an exact match and an F1."""

    id: str
    right: bool
    exact_match: float | None = None
    f1: float | None = None


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """A model's figures on the data as they are. Each task adds its own."""

    task: str
    model: str
    data: str
    examples: int
    skipped: int
    errors: int
    warnings: list[str]
    scores: list[RowScore] = field(default_factory=list)  # `--by` splits these.


class Rewritable(NamedTuple):
    """A row for `augment`: the text to rewrite, and the function that makes an output row of its edits."""

    target: Target
    row: Callable[[Edits], Row]
    fault: str | None  # Why the row cannot be rewritten, if it cannot.


class Task(ABC):
    """The user's rows, and all that depends on whether they are texts to label or questions to answer."""

    name: ClassVar[str]  # As manifests and summaries store it.
    subject: ClassVar[str]  # As messages say it.
    foreign_options: ClassVar[tuple[type | str, ...]]  # These belong to another task, and are refused.
    job_type: ClassVar[type[Job]]
    summariser: ClassVar[type[Summariser]]
    evaluation_type: ClassVar[type[Evaluation]]
    # Higher layers look these names up.
    report: ClassVar[str]
    default_attack: ClassVar[str]
    default_augmentation: ClassVar[str]

    def __init__(self, data: Any, options: Options) -> None:
        refuse(options.given(*self.foreign_options), self.subject)
        self.data = data
        self.options = options
        self.groups: Groups | None = None  # The group of each row, where `--by` names a column.

    @classmethod
    @abstractmethod
    def sample(cls) -> Self:
        """The task with one made-up row, on which an attack can be shown."""

    @classmethod
    @abstractmethod
    def replaying(
        cls, source: str, failures: Sequence[Record], manifest: Manifest[Any], model: Any, options: Options
    ) -> Setup:
        """Another model with the rows of a run's failures."""

    @abstractmethod
    def prepare(self, model: Any, attack: Attack) -> Setup:
        """Load the model, and match it with the rows."""

    @abstractmethod
    def evaluate(self, model: Any) -> tuple[Evaluation, dict[str, str | None]]:
        """The model's figures, and what it said to each id."""

    @abstractmethod
    def rewritables(self, attack: Attack) -> Iterator[Rewritable]: ...

    @staticmethod
    @abstractmethod
    def call_rewriter(function: Callable[..., Any], target: Target) -> list[str]:
        """Call the user's own attack on an example, and return the new texts that its result stands for."""

    @abstractmethod
    def trainer(self, model: Any) -> str:
        """The name of what `feint train` runs for this model."""

    @abstractmethod
    def default_method(self, model: Any) -> str:
        """The name of what `feint harden` runs for this model."""

    def build_attack(self, wanted: object) -> Attack:
        """The attack. One of the usual options that none of its parts takes is refused."""
        given = self.options.given(AttackOptions)
        builder = AttackBuilder(self.name, self.call_rewriter, {**given, **self.options.others}, self.options.device)
        attack = builder.build(wanted)
        refuse([name for name in given if name not in builder.used], f"--attack {attack.name}")
        self.options.taken.update(builder.used)
        return attack


def as_texts(result: Any) -> list[str]:
    """A function's rewrite, or its several rewrites, as a list. None means that it has nothing to offer."""
    if isinstance(result, set | frozenset):
        result = sorted(result, key=str)  # A set has no order of its own, and a run must repeat exactly.
    is_several = isinstance(result, Iterable) and not isinstance(result, str | bytes | Mapping)
    texts = [] if result is None else list(result) if is_several else [result]
    if not all(isinstance(text, str) for text in texts):
        raise FeintError(f"it returned {result!r:.80}; expected a text or a list of texts")
    return texts
