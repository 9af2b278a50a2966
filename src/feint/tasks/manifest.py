"""A run's `manifest.json`: the job that decides its results, and what else a reader of the run wants to know."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from feint.storage import FORMAT

TaskName = Literal["classification", "reading"]
NotTried = dict[str, dict[str, str]]  # By a language's code, the kinds that cannot work in it, with what each needs.


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that decides a run's results, but for Feint's own code. A run resumes only while this stays the same."""

    task: TaskName
    model: str  # The fingerprints of the model and of the texts.
    texts: str
    attack: str = ""
    attack_options: dict[str, Any] = field(default_factory=dict)
    max_queries: int = 0
    seed: int | None = 0
    languages: list[str] = field(default_factory=lambda: ["en"])  # The codes of the data's, commonest first.
    language_option: str | None = None  # The fingerprint of `--language`, with any packs that it names.
    # These are a classifier's,
    labels: list[str] = field(default_factory=list)
    data: str | None = None  # The fingerprint of the texts with their labels.
    aimed: bool = False
    target: str | None = None
    thresholds: dict[str, float] | None = None
    watched: list[str] = field(default_factory=list)
    fallback: dict[str, float] | None = None  # The label, with the confidence under which it is the answer.
    fields: list[str] = field(default_factory=list)
    field: str = ""
    # and these a reader's.
    match: str | None = None  # The match, with the fingerprint of any judge. None stands for the default.
    pipeline: bool | None = None  # The model retrieves its own passages.

    def __post_init__(self) -> None:
        if self.task == "classification" and not (self.labels and self.field in self.fields):
            raise ValueError("a classifier's job needs `labels`, and a `field` among its `fields`")

    @property
    def match_name(self) -> str | None:
        return self.match and self.match.split()[0]

    def comparable(self) -> dict[str, Any]:
        """What two runs must share for their figures to be compared."""
        names = ("task", "texts", "languages", "attack", "attack_options", "max_queries")
        return {name: getattr(self, name) for name in (*names, "aimed", "field", "match", "pipeline")}


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format: int = FORMAT
    job: Job
    model: str  # The names of the model and of the data.
    data: str
    rows: int
    warnings: list[str]
    labelled: bool = True
    backend: str | None = None
    versions: dict[str, str] = field(default_factory=dict)
    # The fields below are stored only where they say something.
    code: str | None = None  # The fingerprint of the Feint that made the run.
    checksum: str | None = None  # That of the model's file, if it is one.
    commit: str | None = None  # The model's commit on the Hugging Face hub.
    unsteady: bool | None = None  # The model is known to give one text different outputs.
    other_rows_alike: bool | None = None  # The model says to any other text what it says to the one class attacked.
    label_mapping: dict[str, str] | None = None  # From the data's labels to a classifier's classes.
    exported: str | None = None  # The checksum of a scan's rows to label, by which the user's edits are noticed.
    abstain: bool | None = None  # Whether a reader was allowed to say "no answer".
    not_tried: NotTried | None = None

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None or name == "backend"}
