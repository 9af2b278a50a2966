"""A record is what became of one example under attack. It is one line of `results.jsonl`, and can be replayed."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from feint.attacks.protocols import Attack, Target
from feint.fingerprints import digest
from feint.languages.language import ENGLISH, Language
from feint.text.edits import Edit, Edits

Status = Literal["fooled", "held", "wrong", "skipped", "error"]


@dataclass
class Record:
    id: str
    status: Status
    gold: str | None  # The true label or answer.
    before: str | None  # What the model said to the original, and then to the attacked text.
    after: str | None
    attack: str
    field: str  # The name of the field that was edited.
    original: str
    inputs: dict[str, Any]  # The example's other fields.
    attacked: str | None
    edits: Edits
    queries: int
    stopped: str | None  # Why a search gave up.
    details: dict[str, Any]  # Whatever else the attack and the task note.

    @property
    def was_right(self) -> bool:
        """Whether the model was right before the attack. An error during the search does not undo that."""
        return self.status in ("fooled", "held") or (self.status == "error" and self.before is not None)

    @property
    def language(self) -> str:
        """The code of the row's language."""
        return self.details.get("language", ENGLISH.code)

    @property
    def kinds(self) -> list[str]:
        """The kinds of its edits, in alphabetical order."""
        return sorted({edit.kind for edit in self.edits})

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "edits": [edit._asdict() for edit in self.edits]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Record":
        return msgspec.convert({**stored, "edits": [Edit(**edit) for edit in stored["edits"]]}, cls)


def language_detail(language: Language) -> dict[str, str]:
    """What a record's details say of its language, which is English where they say nothing."""
    return {} if language.is_english else {"language": language.code}


@dataclass(init=False)
class ReplayAttack(Attack):
    """Saved edits, tried again as they are. This measures how failures transfer to another model, with no search."""

    edits: str  # Their digest.
    name = "replay"
    max_queries = 8  # For the clean text and the saved one, and to ask a model that may answer at random again.

    def __init__(self, failures: Iterable[Record]) -> None:
        self.failures = {digest(record.original, record.inputs): record for record in failures}
        self.edits = digest([record.to_json()["edits"] for record in self.failures.values()])

    def rewrite(self, target: Target) -> Edits:
        record = self.failures[digest(target.text, target.inputs)]
        if "planted" in record.details:
            target.details["planted"] = record.details["planted"]
            target.planted += record.details["planted"]
        return record.edits
