"""Texts with their rewrites, as users hand them in: `--pairs` to test, and `--marks` on those that are invalid."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from feint.data.examples import LABEL_COLUMNS, is_placeholder, label_cells, row_labels
from feint.data.formats import Data, as_table, is_frame, parse_json
from feint.data.tables import NAMES, Row, Table, as_text, encodable, listed_texts, listing, read_text
from feint.errors import FeintError
from feint.options.catalogue import DataOptions
from feint.storage import FORMAT, PathLike

COLUMNS = NAMES["rewrites"]


@dataclass(frozen=True)
class Pair:
    """A text, with all the rewrites of it that belong to one test."""

    id: str
    place: str  # Where it first stands, for messages.
    test: str | None
    before: str
    labels: tuple[str, ...]
    afters: list[str] = field(default_factory=list)


def read_pairs(data: Data) -> list[Pair]:
    """The pairs in a file, a data frame or a list. A line on standard error says which columns were used."""
    if isinstance(data, Iterable) and not isinstance(data, str | os.PathLike | Mapping) and not is_frame(data):
        data = [{"texts": item} if isinstance(item, list | tuple) else item for item in data]
    table = as_table(data, [*COLUMNS["before"], *COLUMNS["after"], *COLUMNS["both"]], DataOptions())
    text_columns = _text_columns(table)
    table = replace(table, rows=[one for row in table.rows for one in _unnested(row, text_columns[-1])])
    test_column, label_column = table.find(COLUMNS["test"]), table.find(LABEL_COLUMNS)
    labels = row_labels(label_cells(table, [label_column] if label_column else []))
    texts = table.each(lambda cells: _texts(*map(cells.get, text_columns)))
    tests = table.each(lambda cells: encodable(as_text(cells.get(test_column or ""))).strip() or None)
    pairs: dict[tuple[str | None, str], Pair] = {}
    rows = zip(table.rows, labels, texts, tests, strict=True)
    for number, (row, label, (before, *afters), test) in enumerate(rows, 1):
        known_labels = () if is_placeholder(label["written"]) else label["several"]
        new = Pair(f"pair {number}", f"{table.source}, {row.place}", test, before, known_labels)
        pair = pairs.setdefault((test, before), new)
        pair.afters.extend(after for after in dict.fromkeys(afters) if after not in pair.afters)
    table.announce(pairs=text_columns, test=[test_column], label=[label_column])
    return list(pairs.values())


def _text_columns(table: Table) -> list[str]:
    """The column of the original and that of its rewrite, or one column that lists them all."""
    before, after = table.find(COLUMNS["before"]), table.find(COLUMNS["after"])
    if before and after:
        return [before, after]
    if listed := table.find(COLUMNS["both"]):
        return [listed]
    raise FeintError(
        f"{table.source}: --pairs needs the columns before and after, or a list under texts with the original first; "
        f"it has {listing(table.columns)}"
    )


def _unnested(row: Row, column: str) -> list[Row]:
    """CheckList keeps a whole test in one object, whose `data` are a list of such lists."""
    cell = row.cells.get(column)
    if not isinstance(cell, list) or not cell or not all(isinstance(item, list) for item in cell):
        return [row]
    return [Row(f"{row.place}, list {number}", {**row.cells, column: texts}) for number, texts in enumerate(cell, 1)]


def _texts(*cells: object) -> list[str]:
    """A text and its rewrites. The last of the cells may list several."""
    last = cells[-1] if isinstance(cells[-1], list) else listed_texts(cells[-1])
    texts = [encodable(as_text(cell)) for cell in (cells if last is None else [*cells[:-1], *last])]
    if len(texts) < 2 or not all(text.strip() for text in texts):
        raise ValueError("expected a text and at least one rewrite of it, none of them empty")
    return texts


# The file of marks that a report's page exports


@dataclass(frozen=True, kw_only=True)
class InvalidPair:
    """A change that altered the true label or answer, so that the model was not at fault."""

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

    def merged(self, other: "Marks") -> "Marks":
        """The marks of both, with each pair once."""
        pairs = {(pair.original, pair.attacked): pair for pair in [*self.invalid, *other.invalid]}
        return Marks(list(pairs.values()))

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
