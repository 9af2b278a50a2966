"""An attack is a list of edits on the user's own string."""

from collections.abc import Iterable
from typing import NamedTuple


class Edit(NamedTuple):
    """Put `replacement` in the place of `text[start:end]`. Offsets count code points of the original."""

    start: int
    end: int
    replacement: str
    kind: str


Edits = tuple[Edit, ...]


def in_order(edits: Iterable[Edit]) -> Edits:
    """Sort by place. Insertions at one place keep the order they came in."""
    return tuple(sorted(edits, key=lambda edit: (edit.start, edit.end)))


def apply(text: str, edits: Iterable[Edit]) -> str:
    """The text with the edits made, and every other character as it was."""
    pieces: list[str] = []
    cursor = 0
    for edit in in_order(edits):
        if not cursor <= edit.start <= edit.end <= len(text):
            raise ValueError(f"{edit} overlaps another edit or lies outside the text")
        pieces += [text[cursor : edit.start], edit.replacement]
        cursor = edit.end
    return "".join([*pieces, text[cursor:]])
