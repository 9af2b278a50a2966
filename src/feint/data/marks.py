"""The file of marks that a report's page exports: the pairs that a reviewer found invalid.

A pair is invalid when the change altered the true label or answer, so that the model was not at fault.
"""

import os
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from feint.data.formats.json_files import parse_json
from feint.data.tables import read_text
from feint.errors import FeintError
from feint.storage import FORMAT, PathLike


@dataclass(frozen=True, kw_only=True)
class InvalidPair:
    id: str | int | None = None  # This is for people. Another file may number the same rows differently.
    original: str
    attacked: str


@dataclass(frozen=True)
class Marks:
    invalid: list[InvalidPair] = field(default_factory=list)

    @cached_property
    def _texts(self) -> set[tuple[str, str]]:
        return {(pair.original, pair.attacked) for pair in self.invalid}

    def covers(self, original: str, attacked: str | None) -> bool:
        """Whether this very change to this very text is marked invalid."""
        return (original, attacked) in self._texts

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "invalid": [asdict(pair) for pair in self.invalid]}


def read_marks(file: PathLike | None) -> Marks:
    """The marks in a file. Without a file there are none."""
    if file is None:
        return Marks()
    if not isinstance(file, str | os.PathLike):
        raise FeintError(f"--marks: expected the name of a file, found {file!r:.60}")
    path = Path(file)
    stored = parse_json(path, read_text(path, None))
    if not isinstance(stored, dict) or "invalid" not in stored:
        raise FeintError(f'{path}: is no file of marks: it has no "invalid" list. A report\'s page exports one')
    if stored.get("format", FORMAT) != FORMAT:
        raise FeintError(f"{path}: has format {stored['format']!r:.20}, and this Feint reads format {FORMAT}")
    try:
        return Marks(msgspec.convert(stored["invalid"], list[InvalidPair]))
    except msgspec.ValidationError as error:
        raise FeintError(f'{path}: its "invalid" list is damaged: {error}') from error
