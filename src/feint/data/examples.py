"""Texts to classify: which columns hold them and their labels, and each label as the file gives it.

`read_data` is the entry point for data of either kind.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from feint.data import questions, tables
from feint.data.formats import PYTHON_LIST, as_table
from feint.data.formats import Data as Data
from feint.data.tables import NAMES, Table, as_text, column_key, encodable, is_integer, listing, text_fault
from feint.errors import FeintError
from feint.fingerprints import digest
from feint.options.catalogue import DataOptions
from feint.progress import warn

TEXT_COLUMNS, PAIRS, LABEL_COLUMNS = (NAMES["columns"][role] for role in ("text", "pair", "label"))
HEADERS = (*TEXT_COLUMNS, *LABEL_COLUMNS, *(name for pair in PAIRS for name in pair))
ALL_HEADERS = (*HEADERS, *questions.HEADERS)
LABELS = NAMES["labels"]
# Two words, or a stretch of a script without spaces, such as Thai or Chinese.
_PHRASE = re.compile(r"[^\W\d]\W*\s\W*[^\W\d]|[\u0e00-\u0eff\u3040-\u9fff]{4}")


@dataclass(frozen=True, slots=True)
class Example:
    """One row of classification data. Its `label` is None if nobody has labelled it."""

    id: str
    text: str
    label: str | None
    place: str = ""  # Where the row stands in its source, such as "line 7".
    several: tuple[str, ...] = ()  # The labels one by one, as a multi-label model needs them.
    other: str | None = None  # In a pair, this is the text that is not edited.
    fault: str | None = None  # Why the row cannot be scored, although the rest of its file can.
    written: str | None = None  # The label in the file, if it is a placeholder or was tidied, as 01 is to 1.
    no_class_applies: bool = False  # The labels are an empty list or a row of zeros, which is not the same as none.

    @property
    def placeholder(self) -> bool:
        """Whether the label was written as -1, null or the like, which mostly means "unlabelled"."""
        return is_placeholder(self.written)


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
                "those need a multi-label model, or --threshold in `feint scan` or `feint attack`"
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
        kept = self.having(replace(row, written=None) if row.placeholder else row for row in usable)
        if not kept.examples:
            raise FeintError(f"{self.source}: no labels found; name their column with --label-column")
        if message := self.having(rows).unlabelled_warning():
            warn(message)
        if faulty := [example for example in self.examples if example.fault]:
            warn(f"{self.source}: skipped {len(faulty)} row(s) ({_places(faulty)}): {faulty[0].fault}")
        return kept


def _places(examples: list[Example]) -> str:
    return ", ".join(example.place for example in examples[:5]) + (", ..." if len(examples) > 5 else "")


def read_table(data: Data, options: DataOptions) -> Table:
    """The rows of either kind of data. Every reader takes them in place of the data, so a file is read only once."""
    table = as_table(data, ALL_HEADERS, options)
    flat = questions.flattened(table)
    return flat if questions.is_nested(table) or questions.holds_questions(flat, options) else table


def read_data(data: Data, options: DataOptions | None = None) -> Dataset | questions.Questions:
    """Examples to classify or questions to answer, whichever the data hold."""
    options = options or DataOptions()
    table = read_table(data, options)
    if questions.holds_questions(table, options):
        return questions.read_questions(table, options)
    return read_examples(table, options)


def read_examples(data: Data, options: DataOptions | None = None) -> Dataset:
    """One example for each row. A line on standard error says which columns were used."""
    options = options or DataOptions()
    table = as_table(data, HEADERS, options)
    fields, label_columns = _choose_columns(table, options)
    texts_by_row = table.each(lambda row: tuple(_text(row, field) for field in fields))
    # A caller's own strings go to the model as they are, and it is for the model to fail on them.
    is_checked = not _is_plain_list(table)
    cells = label_cells(table, label_columns)
    classes = table.classes.get(label_columns[0], []) if len(label_columns) == 1 else []
    labels = row_labels(cells, classes)
    examples = []
    for row, row_id, texts, label in zip(table.rows, table.ids, texts_by_row, labels, strict=True):
        if is_checked and (fault := text_fault(*map(row.cells.get, fields))):
            texts, label["fault"] = tuple(map(encodable, texts)), fault
        other = texts[0] if len(texts) == 2 else None
        examples.append(Example(row_id, texts[-1], place=row.place, other=other, **label))
    table.announce(text=fields, label=label_columns)
    unused = table.unused_columns([*fields, "id"])
    if unused and table.has_header and not label_columns and not options.no_labels:
        warn(f"{table.source}: no column was taken for labels (unused: {listing(unused)}); see --label-column")
    return Dataset(
        table.source,
        examples,
        labelled=bool(label_columns),
        fields=tuple(fields) if len(fields) == 2 else ("text",),
        side=len(fields) - 1,
        several_at=next((row.place for row, cell in zip(table.rows, cells, strict=True) if _items(cell)[1:]), None),
        numbers={str(clean_label(name)): index for index, name in enumerate(classes)} or None,
    )


def _items(cell: object) -> list[object]:
    return cell if isinstance(cell, list) else [cell]


def _text(cells: Mapping[str, object], column: str) -> str:
    problem = f"has no text under {column!r}"
    if column not in cells:
        raise ValueError(problem)
    return as_text(cells[column], problem)


def _is_plain_list(table: Table) -> bool:
    """Whether the data are a Python list of texts, with or without labels."""
    return table.format == PYTHON_LIST and set(table.columns) <= {"text", "label"}


# Which columns hold the texts, and which the labels


class UnclearTextColumn(FeintError):
    """The message asks for `--text-column`."""


def _choose_columns(table: Table, options: DataOptions) -> tuple[list[str], list[str]]:
    """One text column or the two of a pair, and no label column, one, or several that hold 0 or 1."""
    texts = table.named_columns("--text-column", options.text_column)
    labels = table.named_columns("--label-column", options.label_column)
    if len(texts) > 2:
        raise FeintError(f"--text-column {options.text_column}: name one column, or the two of a pair")
    if repeated := [name for name, count in Counter([*texts, *labels]).items() if count > 1]:
        raise FeintError(f"{table.source}: --text-column and --label-column name the column {repeated[0]!r} twice")
    if table.has_header:
        labels = labels or _label_column(table, texts, options.no_labels)
        texts = texts or _text_columns(table, labels)
    else:
        texts, labels = _unnamed_columns(table, texts, labels, options.no_labels)
    for column in texts:
        if not table.filled([column]) and not _is_plain_list(table):
            raise UnclearTextColumn(
                f"{table.source}: the text column {column!r} is empty in every row; "
                f"choose another of {listing(table.columns)} with --text-column"
            )
    return texts, [] if options.no_labels else labels


def _label_column(table: Table, texts: list[str], no_labels: bool) -> list[str]:
    """The column with a usual name. A second one is a rival, unless it is the same labels in other words."""
    usual = [name for name in LABEL_COLUMNS if name in table.columns and name not in texts]
    usual = table.filled(usual) or usual
    for rival in [] if no_labels else usual[1:]:
        # Beside "label", a category or a rating is just more about the row, but "gold" makes it a prediction.
        if usual[0] in ("label", "labels") and not rival.startswith("gold"):
            continue
        first, second = ([str(cell) for cell in table.cells(name)] for name in (usual[0], rival))
        if not len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True))):
            raise FeintError(table.in_doubt(usual[0], rival, "the labels", "--label-column, or pass --no-labels"))
    return usual[:1]


def _text_columns(table: Table, labels: list[str]) -> list[str]:
    """A pair or a column with a usual name, or else the only column that holds more than numbers, if it is prose."""
    if _is_plain_list(table) and "text" in table.unused_columns(labels):
        return ["text"]
    free = [name for name in table.unused_columns([*labels, "id"]) if not _holds_numbers(table, name)]
    if pair := next((list(pair) for pair in PAIRS if set(free).issuperset(pair)), None):
        return pair
    usual = [name for name in TEXT_COLUMNS if name in free]
    for rival in usual[1:]:
        if _holds_prose(table, rival) and table.cells(rival) != table.cells(usual[0]):
            both = ",".join(name for name in free if name in (usual[0], rival))
            options = f"--text-column; for a pair, --text-column {both}"
            raise UnclearTextColumn(table.in_doubt(usual[0], rival, "the texts", options))
    if usual or (len(free) == 1 and _holds_prose(table, free[0])):
        return usual[:1] or free
    raise _no_text_column(table)


def _unnamed_columns(table: Table, texts: list[str], labels: list[str], no_labels: bool) -> tuple[list[str], list[str]]:
    """Without a header, a lone column is the text. Of two, the label is the one that repeats itself or is shorter."""
    place, chosen = f"{table.source}, {table.rows[0].place}", bool(texts)
    free = table.unused_columns([*texts, *labels])
    if not texts:
        worded = [name for name in free if not _holds_numbers(table, name)]
        if not worded or len(free) > (1 if labels else 2):
            raise _no_text_column(table)
        texts = [max(worded, key=lambda name: sum(map(len, {str(cell) for cell in table.cells(name)})))]
        free.remove(texts[0])
    if not labels and len(texts) == len(free) == 1:
        labels = free
        values = [clean_label(cell) for cell in table.cells(free[0])]
        if not no_labels and len(set(values)) == len(values) > 5:
            raise UnclearTextColumn(
                f"{place}: column {free[0]} differs in every row, so it could hold ids, texts or labels; "
                "choose with --text-column and --label-column, or pass --no-labels"
            )
    if _may_be_a_header(table, texts[0], labels[0] if len(labels) == 1 else None):
        if not chosen:
            raise UnclearTextColumn(
                f"{place}: could be a header or a row of data. Pass --text-column "
                f"{table.rows[0].cells[texts[0]]!r:.60} if it is a header, or --text-column {texts[0]} if it is data"
            )
        warn(f"{place}: read as data; if it is a header, give the columns by their names")
    return texts, labels


def _may_be_a_header(table: Table, text: str, label: str | None) -> bool:
    """Whether the first row is unlike the others: in its label or, without labels, as a lone word above phrases."""
    first_text, *other_texts = (str(cell) for cell in table.cells(text))
    if label is None:
        return first_text.strip().isidentifier() and len(other_texts) > 1 and all(map(_PHRASE.search, other_texts))
    first, *others = map(clean_label, table.cells(label))
    if first is None or tables.is_number(first) or first in others:
        return False
    numbered = bool(others) and all(other is None or tables.is_number(other) for other in others)
    return numbered or len(first_text.split()) < 3 or len({first, *others}) <= len(table.rows) / 2


def _holds_numbers(table: Table, column: str) -> bool:
    """Whether a column holds numbers, dates or times and nothing else, which nobody would have a model read."""
    filled = (str(cell).strip() for cell in table.cells(column) if not tables.is_blank(cell))
    return bool(table.filled([column])) and all(
        (re.fullmatch(r"[\W\dTZeE]*+", cell) and re.search(r"\d", cell)) or is_placeholder(cell) for cell in filled
    )


def _holds_prose(table: Table, column: str) -> bool:
    """Whether most cells are different phrases, and so neither categories, file names, dates nor people's names."""
    texts = [cell for cell in table.cells(column)[:1000] if isinstance(cell, str) and cell.strip()]
    phrases = [text for text in texts if _PHRASE.search(text) and not text.istitle()]
    phrases = [text for text in phrases if sum(map(str.isalpha, text)) > 2 * sum(map(str.isdigit, text))]
    return len(phrases) > len(texts) / 2 and len(set(phrases)) >= min(len(phrases) / 2, 20)


def _no_text_column(table: Table) -> FeintError:
    return UnclearTextColumn(
        f"{table.source}, {table.rows[0].place}: cannot tell which column holds the text in "
        f"{table.rows[0].cells!r:.200}; choose by name or number with --text-column and --label-column, "
        "or for questions with --question-column, --context-column and --answer-column"
    )


# A row's label as the file gives it, before a model's classes are known


def clean_label(value: object) -> str | None:
    """A label as text: without padding, `1` for `1.0` or `1,0`, and None for a blank. `1,000` stays as it is."""
    label = _spelling(value)
    if re.fullmatch(r"-?\d(?:\.\d+)?[eE]\+0\d", label) and float(label).is_integer():  # NumPy and Excel may write 1 so.
        return str(int(float(label)))
    whole, _, fraction = label.replace(",", ".").partition(".")
    if is_integer(whole) and not fraction.strip("0") and not label.endswith(",000"):
        return str(int(whole))
    return label or None


def _spelling(cell: object) -> str:
    text = ", ".join(map(str, cell)) if isinstance(cell, list) else "" if cell is None or cell != cell else str(cell)
    return encodable(text.strip())


def label_key(label: object) -> str:
    """A label without what people vary when they type it."""
    key = unicodedata.normalize("NFKC", clean_label(label) or "").casefold()
    return re.sub(r"[\s_]+", " ", key.removesuffix(".") or key)


def is_placeholder(label: str | None) -> bool:
    """Whether it stands where nobody has given a label, unless the model has a class of that name."""
    return label is not None and (label.lower() in LABELS["blank_words"] or label in LABELS["blank_marks"])


def label_cells(table: Table, columns: list[str]) -> list[object]:
    """For each row a label, a list of labels or None."""
    if len(columns) > 1:
        return _ticked_columns(table, columns)
    cells = table.each(lambda row: _checked(row.get(columns[0])) if columns else None)
    return _positions_of_ones(cells) or cells


def row_labels(cells: list[object], classes: Container[str] = ()) -> Iterator[dict[str, Any]]:
    """For each cell, the fields of `Example` that concern its label.

    Whether a mark such as -1 is a class depends on the other cells, unless the data list their `classes`.
    """
    labels = [*map(clean_label, cells)]
    counts = Counter(labels)
    likely_classes = {mark for mark in LABELS["blank_marks"] if _looks_like_a_class(mark, counts)}
    for cell, label in zip(cells, labels, strict=True):
        if fault := text_fault(*_items(cell)) if label else None:
            cell = label = None  # A broken label would match no class, and so stop the whole run.
        written = None if (spelling := _spelling(cell)) in (label, "") else spelling
        if is_placeholder(label) and cell not in classes:
            written, label = label, label if label in likely_classes else None
        empty = cell in ([], "[]")
        yield {"label": label, "several": _parts(cell), "written": written, "fault": fault, "no_class_applies": empty}


def _checked(cell: object) -> object:
    """A cell that holds a label or a list of labels. A label is a text, a number, true or false."""
    for item in _items(cell):
        if not isinstance(item, bool):
            as_text(item, "expected a label")
    return cell


def _ticked_columns(table: Table, columns: list[str]) -> list[object]:
    """For each row, the names of the columns that hold 1.

    A row of zeros has a label: no class applies. A row of -1 has none, and neither has a blank row,
    unless the file leaves cells blank in place of writing 0.
    """
    ticked, unticked = set(LABELS["ticked"]), set(LABELS["unticked"])
    stated = ticked | unticked

    def mark(row: Mapping[str, object], name: str) -> str:
        found = (clean_label(_checked(row.get(name))) or "").lower()
        if found and found not in stated and not is_placeholder(found):
            raise ValueError(f"expected 0 or 1 under {name!r}, not {found!r:.60}")
        return found

    rows = table.each(lambda row: [mark(row, name) for name in columns])
    used = set().union(*rows)
    blank_is_zero = bool(used & ticked) and not used & unticked
    return [
        [name for name, found in zip(columns, marks, strict=True) if found in ticked]
        if stated.intersection(marks) or (blank_is_zero and not any(marks))
        else None
        for marks in rows
    ]


def _positions_of_ones(cells: list[object]) -> list[object] | None:
    """Class numbers, if the cells are lists such as [0, 1, 1] with a place for each class.

    A list of labels would not repeat one, so the two kinds cannot be mistaken for each other.
    """
    vectors = [cell for cell in cells if isinstance(cell, list)]
    if len(set(map(len, vectors))) != 1 or not all(item in (0, 1) for vector in vectors for item in vector):
        return None
    if all(len(set(vector)) == len(vector) for vector in vectors):
        return None
    return [[index for index, item in enumerate(cell) if item] if isinstance(cell, list) else cell for cell in cells]


def _parts(cell: object) -> tuple[str, ...]:
    """The labels in a cell, if it is read as holding several: a list, "joy, love" or "['joy', 'love']"."""
    if isinstance(cell, str):
        cell = tables.listed_texts(cell) or [part.strip("'\" ") for part in re.split(r"[,;|]", cell.strip("[] "))]
    return tuple(filter(None, map(clean_label, _items(cell))))


def _looks_like_a_class(mark: str, counts: Counter[str | None]) -> bool:
    """Whether a mark is a class as far as the file alone can tell: polarity data write "negative" as -1 or -."""
    others = {label for label in counts if label and label != mark and label.lower() not in LABELS["blank_words"]}
    polar = others == {"1"} and counts[mark] > 1 if mark == "-1" else len(others) == 1 or "+" in others
    return polar or counts.total() > counts[mark] >= max(5, counts.total() / 5)
