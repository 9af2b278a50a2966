"""A run's `manifest.json`: the job that decides its results, and what else a reader of the run wants to know."""

from dataclasses import asdict, dataclass, field
from typing import Any, Generic, TypeVar

from feint.storage import FORMAT


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that decides a run's results. A run resumes only while this stays the same."""

    task: str
    model: str  # The fingerprints of the model and of the texts.
    texts: str
    attack: str = ""
    attack_options: dict[str, Any] = field(default_factory=dict)
    max_queries: int = 0
    seed: int | None = 0

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def identity(self) -> dict[str, Any]:
        """What a run must share with an earlier start, to be the same job."""
        return {**asdict(self), "attack_options": _without_limits(self.attack_options)}

    def resuming(self, earlier: "Job") -> "Job":
        """This job, with any choice that it leaves open made as the earlier start made it."""
        return self

    def comparable(self) -> dict[str, Any]:
        """What two runs must share for their figures to be compared."""
        identity = self.identity()
        return {name: identity[name] for name in ("task", "texts", "attack", "attack_options", "max_queries")}


def _without_limits(options: dict[str, Any]) -> dict[str, Any]:
    """The limits on `natural`'s swaps are no option of the user's. They change with its revision, which is apart."""
    kept = {name: value for name, value in options.items() if name != "swaps" or "language_models" not in options}
    is_chain = "stages" in kept and "attacks" in kept
    return kept | ({"attacks": [*map(_without_limits, kept["attacks"])]} if is_chain else {})


JobType = TypeVar("JobType", bound=Job, covariant=True)


@dataclass(frozen=True, kw_only=True)
class Manifest(Generic[JobType]):
    format: int = FORMAT
    job: JobType
    model: str  # The names of the model and of the data.
    data: str
    rows: int
    warnings: list[str]
    labelled: bool = True
    backend: str | None = None
    versions: dict[str, str] = field(default_factory=dict)
    # The fields below are stored only where they say something.
    checksum: str | None = None  # That of the model's file, if it is one.
    commit: str | None = None  # The model's commit on the Hugging Face hub.
    other_rows_alike: bool | None = None  # Rows of the classes left out get the same label as those attacked.
    label_mapping: dict[str, str] | None = None  # From the data's labels to a classifier's classes.
    abstain: bool | None = None  # Whether a reader was allowed to say "no answer".
    revisions: dict[str, int] | None = None  # Those of the attack and of the shield, where they are above 1.
    any_language: bool | None = None  # Whether the attack makes sense in texts that are not English.

    def to_json(self) -> dict[str, Any]:
        stored = {**asdict(self), "job": self.job.to_json()}
        return {name: value for name, value in stored.items() if value is not None or name == "backend"}


def implies_any_language(job: Job) -> bool:
    """What a manifest means when it has no `any_language`."""
    return job.attack in ("disguise", "deepwordbug", "replay") or "lexicon" in job.attack_options
