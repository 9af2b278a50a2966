"""Labelled texts, from a file or from Python."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from feint.data.columns import HEADERS, choose_columns, chosen_names
from feint.data.formats import read_table
from feint.data.formats.frames import frame_table, is_frame
from feint.data.limits import length_fault
from feint.data.tables import ClassName, Row, Table, column_key
from feint.errors import FeintError
from feint.progress import warn
from feint.seeds import digest
from feint.storage import PathLike

TICKED = ("1", "true", "yes", "x")

Data = PathLike | Iterable[str | Sequence[Any] | Mapping[str, Any]]


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    text: str
    label: str | None
    place: str = ""
    minus_one: bool = False  # its label was -1, which is taken for none unless the model has such a class
    several: tuple[str, ...] = ()  # its labels, for a multi-label model
    other: str | None = None  # in a pair, the text that is not edited


@dataclass(frozen=True)
class Dataset:
    source: str
    examples: list[Example]
    labelled: bool = True  # False: the data have no label column at all
    fields: tuple[str, ...] = ("text",)  # or the columns of a pair, in the order that the model reads them
    side: int = 0  # which of them is edited
    several_at: str | None = None  # the place of the first row with a list of several labels
    numbers: Mapping[str, int] | None = None  # of the labels, where the data number their classes too

    @property
    def field(self) -> str:
        return self.fields[self.side]

    def other_fields(self, example: Example) -> dict[str, str]:
        return {} if example.other is None else {self.fields[1 - self.side]: example.other}

    def model_input(self, example: Example, text: str) -> str | tuple[str, str]:
        """What the model reads, with `text` in the edited field."""
        if example.other is None:
            return text
        return (example.other, text) if self.side else (text, example.other)

    @property
    def inputs(self) -> list[str | tuple[str, str]]:
        return [self.model_input(example, example.text) for example in self.examples]

    def editing(self, field: str | None) -> "Dataset":
        if field is None or column_key(field) == self.field:
            return self
        if column_key(field) not in self.fields:
            raise FeintError(f"--field {field}: choose from {', '.join(self.fields)}")
        turned = [replace(example, text=str(example.other), other=example.text) for example in self.examples]
        return replace(self, examples=turned, side=1 - self.side)

    def require_single_labels(self) -> None:
        if self.several_at:
            raise FeintError(
                f"{self.source}, {self.several_at}: expected one label, found several; "
                "only `feint attack` takes those, with a multi-label model or --threshold"
            )

    @property
    def texts(self) -> list[str]:
        return [example.text for example in self.examples]

    @property
    def fingerprint(self) -> str:
        return digest([(e.id, self.model_input(e, e.text), e.label) for e in self.examples])

    def having(self, examples: Iterable[Example]) -> "Dataset":
        return replace(self, examples=list(examples))

    def unlabelled_warning(self) -> str | None:
        places = [example.place for example in self.examples if example.label is None]
        if not places or not self.labelled:
            return None
        shown = ", ".join(places[:5]) + (", ..." if len(places) > 5 else "")
        hint = "; if -1 is a class, name it in --labels" * any(e.minus_one and not e.label for e in self.examples)
        return f"{self.source}: skipped {len(places)} row(s) without a label ({shown}){hint}"

    def for_classes(self, classes: Iterable[str]) -> "Dataset":
        """These rows, with -1 as a label after all if it is one of the classes."""
        if "-1" not in classes:
            return self
        return self.having(replace(e, label="-1") if e.minus_one else e for e in self.examples)

    def with_labels_only(self) -> "Dataset":
        """The rows that can be trained or scored on. The others are named in a warning."""
        self.require_single_labels()
        kept = self.having(example for example in self.examples if example.label is not None)
        if not kept.examples:
            raise FeintError(f"{self.source}: no labels found; name their column with --label-column")
        if message := self.unlabelled_warning():
            warn(message)
        return kept


def as_table(data: Data, headers: Iterable[str | None], encoding: str | None = None) -> Table:
    """The rows of a file, a data frame, or a Python list of texts, (text, label) pairs or mappings."""
    if isinstance(data, str | os.PathLike):
        known = {column_key(name) for name in headers if name and not name.isdigit()}
        return read_table(Path(data), known, encoding)
    if is_frame(data):
        return frame_table(data)
    if isinstance(data, Mapping) or not isinstance(data, Iterable):
        raise FeintError(f"data are a file's name, a list of rows or a data frame, not a {type(data).__name__}")
    rows = []
    for number, item in enumerate(data, 1):
        if isinstance(item, Mapping):
            cells = {column_key(name): value for name, value in item.items()}
        elif isinstance(item, str):
            cells = {"text": item}
        elif isinstance(item, Sequence) and len(item) == 2:
            cells = {"text": item[0], "label": item[1]}
        else:
            raise FeintError(f"data, item {number}: expected a text, a (text, label) pair or a mapping")
        rows.append(Row(f"item {number}", cells))
    if not rows:
        raise FeintError("the data hold no rows")
    return Table("data", rows)


def read_examples(
    data: Data, text_column: str | None = None, label_column: str | None = None, encoding: str | None = None
) -> Dataset:
    table = as_table(data, (*HEADERS, *chosen_names(text_column, label_column)), encoding)
    return to_examples(table, text_column, label_column)


def to_examples(table: Table, text_column: str | None, label_column: str | None) -> Dataset:
    fields, columns = choose_columns(table, text_column, label_column)
    cells = [_label_cell(table, row, columns) for row in table.rows]
    labels = [clean_label(", ".join(map(str, cell)) if isinstance(cell, list) else cell) for cell in cells]
    if not table.has_header and columns and labels.count(labels[0]) == 1 and len(set(labels)) <= len(labels) / 2:
        warn(f"{table.source}, {table.rows[0].place}: taken for a header, since no other row has its label")
        table, labels, cells = replace(table, rows=table.rows[1:]), labels[1:], cells[1:]
    missing = "" if _minus_one_is_a_class(labels) else "-1"
    examples = []
    for row, name, label, cell in zip(table.rows, row_ids(table), labels, cells, strict=True):
        *other, text = (_text(table, row, field) for field in fields)
        unknown = label == missing
        examples.append(Example(name, text, None if unknown else label, row.place, unknown, _parts(cell), *other))
    listed = next((row.place for row, c in zip(table.rows, cells, strict=True) if isinstance(c, list) and c[1:]), None)
    paired = len(fields) == 2
    flat = (part for cell in cells for part in (cell if isinstance(cell, list) else [cell]))
    numbers = {str(clean_label(part)): part.number for part in flat if isinstance(part, ClassName)}
    names = tuple(fields) if paired else ("text",)
    return Dataset(table.source, examples, bool(columns), names, int(paired), listed, numbers or None)


def _text(table: Table, row: Row, column: str) -> str:
    if column not in row.cells or isinstance(row.cells[column], list | dict):
        raise FeintError(f"{table.source}, {row.place}: has no text under {column!r}")
    text = "" if row.cells[column] is None or row.cells[column] != row.cells[column] else str(row.cells[column])
    if fault := length_fault(text):
        raise FeintError(f"{table.source}, {row.place}: {fault}")
    return text


def row_ids(table: Table) -> list[str]:
    """The data's own ids if every row has a different one, else row numbers from 1."""
    own = ["" if row.cells.get("id") is None else str(row.cells["id"]).strip() for row in table.rows]
    return own if all(own) and len(set(own)) == len(own) else [str(n + 1) for n in range(len(own))]


def _label_cell(table: Table, row: Row, columns: list[str]) -> object:
    """A label or a list of them. Of several columns, the names of those that are ticked."""
    if len(columns) > 1:
        marks = {name: (clean_label(row.cells.get(name)) or "0").lower() for name in columns}
        if odd := [name for name, mark in marks.items() if mark not in (*TICKED, "0", "false", "no", "-1")]:
            raise FeintError(f"{table.source}, {row.place}: expected 0 or 1 under {odd[0]!r}, not {marks[odd[0]]!r}")
        return [name for name, mark in marks.items() if mark in TICKED]
    value = row.cells.get(columns[0]) if columns else None
    if isinstance(value, dict):
        raise FeintError(f"{table.source}, {row.place}: expected a label, found {value!r:.60}")
    return value


def _parts(cell: object) -> tuple[str, ...]:
    """The labels in a cell, if it is read as holding several: a list, "joy, love" or "['joy', 'love']"."""
    parts = re.split(r"[,;|]", cell.strip("[] ")) if isinstance(cell, str) else cell
    names = (
        clean_label(p.strip("'\" ") if isinstance(p, str) else p)
        for p in (parts if isinstance(parts, list) else [cell])
    )
    return tuple(filter(None, names))


def clean_label(value: object) -> str | None:
    """A label as text: without padding, `1` for `1.0`, None for a blank."""
    label = "" if value is None or value != value else str(value).strip()
    whole, _, fraction = label.replace(",", ".").partition(".")
    if whole.lstrip("+-").isdecimal() and not fraction.strip("0"):
        return str(int(whole))
    return None if label.lower() in ("", "nan", "n/a", "#n/a", "null") else label


def _minus_one_is_a_class(labels: list[str | None]) -> bool:
    """-1 usually marks a row nobody labelled, but polarity data use it for "negative"."""
    count = labels.count("-1")
    polar = set(labels) - {None} == {"-1", "1"} and count > 1
    return polar or len(labels) > count >= max(5, len(labels) / 5)
