"""Labelled texts, from a file or from Python."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from feint.data.cells import as_text, encodable, is_integer, text_fault
from feint.data.columns import HEADERS, TEXT_COLUMNS, choose_columns, chosen_names, without_unknown_header
from feint.data.formats import Data as Data
from feint.data.formats import as_table as as_table
from feint.data.formats.frames import PYTHON_LIST
from feint.data.label_cells import clean_label, label_cells, label_key, row_labels
from feint.data.limits import length_fault
from feint.data.tables import ClassName, Row, Table, column_key, listing
from feint.errors import FeintError
from feint.progress import warn
from feint.seeds import digest


@dataclass(frozen=True, slots=True)
class Example:
    """One row of classification data. Its `label` is None if nobody has labelled it."""

    id: str
    text: str
    label: str | None
    place: str = ""  # Where the row stands in its source, such as "line 7".
    placeholder: bool = False  # The label was written as -1, null or the like, which mostly means "unlabelled".
    several: tuple[str, ...] = ()  # The labels one by one, as a multi-label model needs them.
    other: str | None = None  # In a pair, this is the text that is not edited.
    fault: str | None = None  # Why the row cannot be scored, although the rest of its file can.
    written: str | None = None  # The label in the file, if it is a placeholder or was tidied, as 01 is to 1.
    no_class_applies: bool = False  # The labels are an empty list or a row of zeros, which is not the same as none.


@dataclass(frozen=True)
class Dataset:
    """The examples of one source, with what holds for all of them."""

    source: str
    examples: list[Example]
    labelled: bool = True  # False means that the data have no label column at all.
    fields: tuple[str, ...] = ("text",)  # A pair has its two columns here, in the order that the model reads them.
    side: int = 0  # The index of the field that is edited.
    several_at: str | None = None  # The place of the first row with a list of several labels.
    numbers: Mapping[str, int] | None = None  # Each label's index, where the data number their classes too.
    first_words_are_labels: bool = False  # It was a guess that each plain line opens with a label.

    @property
    def field(self) -> str:
        """The name of the field that is edited."""
        return self.fields[self.side]

    def other_fields(self, example: Example) -> dict[str, str]:
        """The text of a pair that is not edited, under its field's name."""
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
        """These examples, with this field of each pair as the one that is edited."""
        if field is None or column_key(field) == self.field:
            return self
        if column_key(field) not in self.fields:
            raise FeintError(f"--field {field}: choose from {', '.join(self.fields)}")
        swapped = [replace(example, text=str(example.other), other=example.text) for example in self.examples]
        return replace(self, examples=swapped, side=1 - self.side)

    @property
    def multi_label(self) -> bool:
        """Whether a row lists several labels, or says that none applies."""
        return bool(self.several_at) or any(example.no_class_applies for example in self.examples)

    def require_single_labels(self) -> None:
        if self.several_at:
            raise FeintError(
                f"{self.source}, {self.several_at}: expected one label, found several; "
                "those need a multi-label model, or --threshold in `feint attack`"
            )

    @property
    def texts(self) -> list[str]:
        return [example.text for example in self.examples]

    @property
    def fingerprint(self) -> str:
        """A hash of the content, by which a resumed run knows that its data are the same."""
        return digest([(e.id, self.model_input(e, e.text), e.label) for e in self.examples])

    def having(self, examples: Iterable[Example]) -> "Dataset":
        """The same source and layout, with other examples."""
        return replace(self, examples=list(examples))

    def unlabelled_warning(self) -> str | None:
        """A message that names the rows without a label, if there are any."""
        skipped = [example for example in self.examples if example.label is None and not example.fault]
        if not skipped or not self.labelled:
            return None
        mark = next((example.written for example in skipped if example.placeholder), None)
        hint = f"; if {mark} is a class, name it in --labels" if mark else ""
        return f"{self.source}: skipped {len(skipped)} row(s) without a label ({_places(skipped)}){hint}"

    def for_classes(self, classes: Iterable[str]) -> "Dataset":
        """These rows, with the labels that the file alone left in doubt settled by a model's classes.

        A placeholder such as -1 or null is a label if there is such a class, and otherwise none. Labels that
        were tidied into one, such as 01 and 1, are told apart again if they are separate classes.
        """
        names = set(classes)
        if not names:
            return self
        classes_by_key = Counter(map(label_key, names))
        minus_one_may_be_meant = self._minus_one_may_be_one_of(len(names))

        def settled(example: Example) -> Example:
            if example.written is None:
                return example
            namesakes = classes_by_key[label_key(example.written)]
            if (example.placeholder and namesakes) or (example.written in names and namesakes > 1):
                return replace(example, label=example.written, several=(example.written,))
            if example.placeholder and not (example.label == "-1" and minus_one_may_be_meant):
                return replace(example, label=None)
            return example

        return self.having(map(settled, self.examples))

    def _minus_one_may_be_one_of(self, class_count: int) -> bool:
        """Whether the other labels are numbers that leave a class over for -1, as in -1, 0, 1 for three classes.

        Skipping -1 would then shift the rest onto the wrong classes, so it stays and the labels fail to match.
        """
        others = {example.label for example in self.examples if example.label and not example.placeholder}
        if not all(map(is_integer, others)) or len(others) >= class_count:
            return False
        return len(others) + 1 == class_count or others <= {"0", "1"}

    def with_labels_only(self) -> "Dataset":
        """The rows that can be trained on. The others are named in a warning."""
        rows = [replace(example, label="") if example.no_class_applies else example for example in self.examples]
        usable = (example for example in rows if example.label is not None and not example.fault)
        # A placeholder that is still a label now stays one, so that matching never leaves a row without.
        kept = self.having(
            replace(example, placeholder=False) if example.placeholder else example for example in usable
        )
        if not kept.examples:
            raise FeintError(f"{self.source}: no labels found; name their column with --label-column")
        if message := self.having(rows).unlabelled_warning():
            warn(message)
        if faulty := [example for example in self.examples if example.fault]:
            warn(f"{self.source}: skipped {len(faulty)} row(s) ({_places(faulty)}): {faulty[0].fault}")
        return kept


def _places(examples: list[Example]) -> str:
    return ", ".join(example.place for example in examples[:5]) + (", ..." if len(examples) > 5 else "")


def read_examples(
    data: Data,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    no_labels: bool = False,
) -> Dataset:
    """Classification data from a file or from Python. The options are those of `read_data`."""
    table = as_table(data, (*HEADERS, *chosen_names(text_column, label_column)), encoding, label_column, no_labels)
    return to_examples(table, text_column, label_column, no_labels)


def to_examples(table: Table, text_column: str | None, label_column: str | None, no_labels: bool = False) -> Dataset:
    """One example for each row of a table. A line on standard error says which columns were used."""
    fields, label_columns = choose_columns(table, text_column, label_column)
    table = without_unknown_header(table, fields, label_columns)
    if no_labels:
        label_columns = []
    cells = label_cells(table, label_columns)
    ids = table.row_ids() or [str(index + 1) for index in range(len(table.rows))]
    examples = []
    for row, row_id, cell, row_label in zip(table.rows, ids, cells, row_labels(cells), strict=True):
        texts = [_text(table, row, field) for field in fields]
        label_fault = text_fault(*_items(cell)) if row_label.label else None
        if label_fault:
            # A broken label would match no class, and so stop the whole run.
            row_label = row_label._replace(label=None, several=(), written=None)
        # A caller's own strings go to the model as they are, and it is for the model to fail on them.
        fault = (
            label_fault if _is_plain_list(table) else text_fault(*(row.cells[field] for field in fields)) or label_fault
        )
        texts = texts if _is_plain_list(table) else [encodable(text) for text in texts]
        other = texts[0] if len(texts) == 2 else None
        examples.append(Example(row_id, texts[-1], place=row.place, other=other, fault=fault, **row_label._asdict()))
    for field in fields:
        _require_some_text(table, field)
    table.announce({"text": fields, "label": label_columns})
    _warn_of_unused_columns(table, fields, label_columns, text_column is None, no_labels)
    lists = ((row, cell) for row, cell in zip(table.rows, cells, strict=True) if isinstance(cell, list))
    parts = (part for cell in cells for part in _items(cell))
    return Dataset(
        table.source,
        examples,
        labelled=bool(label_columns),
        fields=tuple(fields) if len(fields) == 2 else ("text",),
        side=len(fields) - 1,
        several_at=next((row.place for row, labels in lists if len(labels) > 1), None),
        numbers={str(clean_label(part)): part.number for part in parts if isinstance(part, ClassName)} or None,
        first_words_are_labels=table.first_words_are_labels,
    )


def _items(cell: object) -> list[object]:
    return cell if isinstance(cell, list) else [cell]


def _text(table: Table, row: Row, column: str) -> str:
    missing = f"{table.source}, {row.place}: has no text under {column!r}"
    if column not in row.cells:
        raise FeintError(missing)
    try:
        text = as_text(row.cells[column])
    except ValueError as error:
        raise FeintError(f"{missing}: {error}") from None
    if fault := length_fault(text):
        raise FeintError(f"{table.source}, {row.place}: {fault}")
    return text


def _is_plain_list(table: Table) -> bool:
    """Whether the data are a Python list of texts, with or without labels."""
    return table.format == PYTHON_LIST and set(table.columns) <= {"text", "label"}


def _require_some_text(table: Table, column: str) -> None:
    """A column that is empty throughout is the wrong one, except in a list that has no other to choose."""
    if _is_plain_list(table):
        return
    if not any(as_text(row.cells[column]).strip() for row in table.rows):
        raise FeintError(
            f"{table.source}: the text column {column!r} is empty in every row; "
            f"choose another of {listing(table.columns)} with --text-column"
        )


def _warn_of_unused_columns(
    table: Table, fields: list[str], label_columns: list[str], text_was_guessed: bool, no_labels: bool
) -> None:
    """Warn where a column that was passed over may well hold the labels, or the other text of a pair."""
    unused = table.unused_columns([*fields, *label_columns, "id"])
    if unused and table.has_header and not label_columns and not no_labels:
        warn(f"{table.source}: none of {listing(unused)} was taken for labels; see --label-column")
    rivals = [name for name in unused if name in TEXT_COLUMNS]
    if rivals and text_was_guessed and len(fields) == 1:
        pair = ",".join(name for name in table.columns if name in (fields[0], rivals[0]))
        warn(f"{table.source}: the model does not get {rivals[0]!r}; for a pair, pass --text-column {pair}")
