"""Labelled texts, from a file or from Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from feint.data.formats import read_table
from feint.data.tables import Row, Table, column_key
from feint.errors import FeintError
from feint.progress import warn
from feint.seeds import digest
from feint.storage import PathLike

TEXT_COLUMNS = (
    "text", "sentence", "review", "review_text", "comment_text", "comment", "message", "content",
    "tweet", "body", "utterance", "query", "question", "input", "document",
)  # fmt: skip
LABEL_COLUMNS = (
    "label", "labels", "class", "target", "sentiment", "category", "intent", "polarity", "stars",
    "rating", "gold", "y",
)  # fmt: skip

Data = PathLike | Iterable[str | Sequence[Any] | Mapping[str, Any]]


@dataclass(frozen=True)
class Example:
    id: str
    text: str
    label: str | None
    place: str = ""
    minus_one: bool = False  # its label was -1, which is taken for none unless the model has such a class


@dataclass(frozen=True)
class Dataset:
    source: str
    examples: list[Example]
    labelled: bool = True  # False: the data have no label column at all

    @property
    def texts(self) -> list[str]:
        return [example.text for example in self.examples]

    @property
    def fingerprint(self) -> str:
        return digest([(example.id, example.text, example.label) for example in self.examples])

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
        kept = self.having(example for example in self.examples if example.label is not None)
        if not kept.examples:
            raise FeintError(f"{self.source}: no labels found; name their column with --label-column")
        if message := self.unlabelled_warning():
            warn(message)
        return kept


def as_table(data: Data, headers: Iterable[str | None], encoding: str | None = None) -> Table:
    """A file's rows, or those of a Python list of texts, (text, label) pairs or mappings."""
    if isinstance(data, str | os.PathLike):
        known = {column_key(name) for name in headers if name and not name.isdigit()}
        return read_table(Path(data), known, encoding)
    if hasattr(data, "columns"):
        raise FeintError('a data frame is not read directly; pass frame.to_dict("records")')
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
    table = as_table(data, (*TEXT_COLUMNS, *LABEL_COLUMNS, text_column, label_column), encoding)
    return to_examples(table, text_column, label_column)


def to_examples(table: Table, text_column: str | None, label_column: str | None) -> Dataset:
    text, label = _choose_columns(table, text_column, label_column)
    labels = [_label(table, row, label) for row in table.rows]
    if not table.has_header and label and labels.count(labels[0]) == 1 and len(set(labels)) <= len(labels) / 2:
        warn(f"{table.source}, {table.rows[0].place}: taken for a header, since no other row has its label")
        table, labels = replace(table, rows=table.rows[1:]), labels[1:]
    missing = "" if _minus_one_is_a_class(labels) else "-1"
    examples = []
    for row, name, value in zip(table.rows, row_ids(table), labels, strict=True):
        if text not in row.cells or isinstance(row.cells[text], list | dict):
            raise FeintError(f"{table.source}, {row.place}: has no text under {text!r}")
        content = "" if row.cells[text] is None else str(row.cells[text])
        examples.append(Example(name, content, None if value == missing else value, row.place, value == missing))
    return Dataset(table.source, examples, labelled=label is not None)


def row_ids(table: Table) -> list[str]:
    """The data's own ids if every row has a different one, else row numbers from 1."""
    own = [str(row.cells.get("id", "")).strip() for row in table.rows]
    return own if all(own) and len(set(own)) == len(own) else [str(n + 1) for n in range(len(own))]


def _choose_columns(table: Table, text_column: str | None, label_column: str | None) -> tuple[str, str | None]:
    text = table.find("text", TEXT_COLUMNS, text_column)
    label = table.find("label", tuple(name for name in LABEL_COLUMNS if name != text), label_column)
    others = [name for name in table.columns if name not in (text, label, "id")]
    if text is None and len(others) == 1 and (label or not table.has_header):
        text = others.pop()
    if not table.has_header and len(table.columns) == 2 and label is None:
        text, label = _headless_columns(table, text)
    if text is None:
        raise FeintError(
            f"{table.source}: cannot tell which column holds the text. Its first row is "
            f"{table.rows[0].cells!r:.200}; choose by name or number with --text-column and --label-column"
        )
    if label is None and others and table.has_header:
        warn(f"{table.source}: none of {', '.join(others)} was taken for labels; see --label-column")
    return text, label


def _headless_columns(table: Table, text: str | None) -> tuple[str | None, str | None]:
    """Of two unnamed columns the longer is the text, unless the first row may be an unknown header."""
    length = {name: sum(len(row.cells[name]) for row in table.rows) for name in table.columns}
    text = text or max(length, key=length.__getitem__)
    (label,) = (name for name in table.columns if name != text)
    first, *rest = (row.cells for row in table.rows)
    if len(first[text].split()) < 3 and all(cells[label] != first[label] for cells in rest):
        return None, None
    return text, label


def _label(table: Table, row: Row, column: str | None) -> str | None:
    value = row.cells.get(column) if column else None
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, list | dict):
        raise FeintError(f"{table.source}, {row.place}: expected one label, found {value!r:.60}")
    return clean_label(value)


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
