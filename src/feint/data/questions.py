"""Questions with their passages: SQuAD JSON, Hugging Face style JSON Lines, or a table."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from feint.data import documents
from feint.data.cells import as_text, encodable, listed_texts, text_fault
from feint.data.columns import named_columns
from feint.data.formats.nested_questions import flattened, is_nested
from feint.data.limits import length_fault
from feint.data.tables import Table, listing
from feint.errors import FeintError
from feint.progress import note, warn
from feint.seeds import digest

QUESTION_COLUMNS = ("question", "query")
CONTEXT_COLUMNS = ("context", "passage", "passages", "contexts", "paragraph")
ANSWER_COLUMNS = ("answers", "answer", "answer_text")
# Beside one of these, a column called "answer" often holds what some model said.
GOLD_COLUMNS = ("gold_answer", "ground_truth", "ground_truths")
HEADERS = (*QUESTION_COLUMNS, *CONTEXT_COLUMNS, *ANSWER_COLUMNS, *GOLD_COLUMNS)
MODEL_WRITTEN = "model-written"  # `feint questions` marks its rows so, in the column "origin".
MOVED = "had a wrong offset and were located anew"
ABSENT = "are not in their passage"
AMBIGUOUS = "have a wrong offset and stand in several places, so they are scored but not trained on"
# A wrong offset points at one of several occurrences if that is this many times nearer than the next.
CLEARLY_NEARER = 4
_PYTHON_LIST = re.compile(r"\s*\[[\[{]?(?:'|\w+\(\w+=)")
_JSON_LIST = re.compile(r"""\s*\[\s*['"{\[]""")


class Span(NamedTuple):
    """Where an answer stands: the index of its passage, and its characters there."""

    passage: int
    start: int
    end: int


@dataclass(frozen=True)
class Question:
    """A question, the passages that a reader gets with it, and its gold answers."""

    id: str
    text: str
    passages: tuple[str, ...]
    answers: tuple[str, ...] | None  # Empty means that it has no answer, and None that nobody has said.
    span: Span | None = None  # The place of the first answer that stands in a passage.
    article: str = ""  # Questions on one article stay on one side of a split.
    fault: str | None = None  # Why the question cannot be asked, although the rest of its file can.


class Columns(NamedTuple):
    """The names of the columns that questions are read from."""

    question: str
    context: str
    answer: str | None
    answer_start: str | None


@dataclass(frozen=True)
class Questions:
    """The questions of one source."""

    source: str
    questions: list[Question]

    @property
    def fingerprint(self) -> str:
        """A hash of the content, by which a resumed run knows that its data are the same."""
        return digest([(q.id, q.text, q.passages, q.answers, q.span) for q in self.questions])

    @property
    def labelled(self) -> bool:
        return any(question.answers is not None for question in self.questions)

    @property
    def all_answerable(self) -> bool:
        return self.labelled and all(question.answers != () for question in self.questions)


def holds_questions(table: Table) -> bool:
    """Whether a table has a question and a context column, or nests them as SQuAD does."""
    columns = set(table.columns)
    paired = columns.intersection(QUESTION_COLUMNS) and columns.intersection(CONTEXT_COLUMNS)
    return bool(paired) or is_nested(table)


def to_questions(
    table: Table, label_column: str | None = None, no_labels: bool = False, needs_context: bool = True
) -> Questions:
    """The questions of a table, with a warning for answers that do not stand where the data say.

    `label_column` names the column of gold answers, and with `no_labels` none is read.
    """
    if not holds_questions(table) and (needs_context or not table.find(QUESTION_COLUMNS)):
        wanted = "question and context columns" if needs_context else "a question column"
        raise FeintError(
            f"{table.source}: holds no questions: expected SQuAD JSON, or {wanted}; it has {listing(table.columns)}"
        )
    table = flattened(table) if is_nested(table) else table
    if not table.rows:
        raise FeintError(f"{table.source}: holds no questions")
    columns = _choose_columns(table, label_column, no_labels)
    questions = []
    without_text = []
    ids_by_problem: dict[str, list[str]] = defaultdict(list)
    for name, row in zip(_ids(table), table.rows, strict=True):
        cells = row.cells if needs_context else {**row.cells, columns.context: row.cells.get(columns.context) or ""}
        try:
            question, given_start = _question(name, cells, columns, no_labels)
        except ValueError as error:
            raise FeintError(f"{table.source}, {row.place}, question {name}: {error}") from error
        questions.append(question)
        if not "".join(question.passages).strip():
            without_text.append(name)
        elif question.answers and question.span is None:
            found = any(_occurrences(answer, question.passages) for answer in question.answers)
            ids_by_problem[AMBIGUOUS if found else ABSENT].append(name)
        elif question.span and given_start not in (None, question.span.start):
            ids_by_problem[MOVED].append(name)
    _announce(table, columns, no_labels)
    for problem, ids in ids_by_problem.items():
        warn(f"{table.source}: the answers of {len(ids)} question(s) {problem} ({', '.join(ids[:3])})")
    if without_text and needs_context:
        warn(f"{table.source}: {len(without_text)} question(s) have an empty context ({', '.join(without_text[:3])})")
    if written := sum(row.cells.get("origin") == MODEL_WRITTEN for row in table.rows):
        note(f"{table.source}: {written} question(s) are {MODEL_WRITTEN}, and may be easier than those of real users")
    return Questions(table.source, questions)


def to_row(question: Question) -> dict[str, Any]:
    """A question as Hugging Face lays out SQuAD. An answer that is not in its passage has offset -1."""
    context = question.passages[0] if len(question.passages) == 1 else list(question.passages)
    row: dict[str, Any] = {"id": question.id, "title": question.article, "question": question.text, "context": context}
    if question.answers is not None:
        near = question.span.start if question.span else 0
        spans = [next(iter(_occurrences(answer, question.passages, near)), None) for answer in question.answers]
        row["answers"] = {"text": list(question.answers), "answer_start": [s.start if s else -1 for s in spans]}
    return row


def _choose_columns(table: Table, label_column: str | None, no_labels: bool) -> Columns:
    question = table.find(QUESTION_COLUMNS) or QUESTION_COLUMNS[0]
    context = table.find(CONTEXT_COLUMNS) or CONTEXT_COLUMNS[0]
    if no_labels:
        return Columns(question, context, None, None)
    usual = _first_filled(table, ANSWER_COLUMNS)
    gold = _first_filled(table, GOLD_COLUMNS)
    if label_column is not None:
        named = named_columns(table, "answer", label_column)
        answer = _first_filled(table, tuple(named))
        if len(named) > 1 or answer in (None, question, context):
            raise FeintError(f"{table.source}: --label-column {label_column} must name one column that holds answers")
    elif usual and gold and any(row.cells.get(usual) != row.cells.get(gold) for row in table.rows):
        raise FeintError(
            f"{table.source}: either {usual!r} or {gold!r} could hold the right answers; "
            f"choose one, as in --label-column {gold}"
        )
    else:
        answer = usual or gold
    # Offsets belong to the usual answer column, and would mislead for another beside it.
    has_offsets = answer is not None and usual in (None, answer)
    return Columns(question, context, answer, table.find(("answer_start",)) if has_offsets else None)


def _first_filled(table: Table, names: tuple[str, ...]) -> str | None:
    """The first of these columns that holds anything. Where nobody has filled one in, blank is not "no answer"."""
    return next((name for name in names if any(row.cells.get(name) not in (None, "") for row in table.rows)), None)


def _announce(table: Table, columns: Columns, no_labels: bool) -> None:
    answer_columns = [columns.answer, columns.answer_start, None if no_labels else table.find(("is_impossible",))]
    context = [columns.context] if table.has_column(columns.context) else []
    roles = {"question": [columns.question], "context": context, "answer": list(filter(None, answer_columns))}
    if table.has_column("title"):
        roles["article"] = ["title"]
    table.announce(roles)


def _ids(table: Table) -> list[str]:
    """Predictions are keyed by id, so a repeated one is refused rather than renumbered."""
    seen: dict[str, str] = {}
    for row in table.rows:
        name = encodable(str(row.cells.get("id") or "").strip())
        if name and seen.setdefault(name, row.place) != row.place:
            raise FeintError(f"{table.source}, {row.place}, question {name}: {seen[name]} has the same id")
    return table.row_ids() or [str(index + 1) for index in range(len(table.rows))]


def _question(name: str, cells: Mapping[str, Any], columns: Columns, no_labels: bool) -> tuple[Question, int | None]:
    """A row's question, and the offset that the row gives for its answer."""
    text = cells.get(columns.question)
    if not isinstance(text, str) or not text.strip():
        raise ValueError("the question is missing or empty")
    given_passages = _passages(cells.get(columns.context), columns.context)
    if too_long := length_fault(max(text, *given_passages, key=len)):
        raise ValueError(too_long)
    passages = tuple(map(encodable, given_passages))
    article = encodable(str(cells.get("title") or digest(passages)))
    impossible = not no_labels and str(cells.get("is_impossible")).lower() in ("true", "1", "1.0")
    answer_cell = cells.get(columns.answer) if columns.answer else None
    start_cell = cells.get(columns.answer_start) if columns.answer_start else None
    answers = [] if impossible else _answers(answer_cell, start_cell)
    fault = text_fault(text, *given_passages, answer_cell, *(answer for answer, _ in answers))
    located = ((_locate(answer, start, passages), start) for answer, start in answers)
    span, start = next((pair for pair in located if pair[0]), (None, None))
    gold = None if answer_cell is None and not impossible else tuple(encodable(answer) for answer, _ in answers)
    return Question(name, encodable(text), passages, gold, span, article, fault), start


def _passages(context: object, column: str) -> list[str]:
    """The passages in a cell: one, a list of them, or a list of texts written out as text. There is always one."""
    if isinstance(context, str):
        listed = listed_texts(context)
        # Under a name in the singular, a passage may itself be JSON, or a quotation in brackets.
        opens_as_list = _PYTHON_LIST.match(context) or (column.endswith("s") and _JSON_LIST.match(context))
        if listed is None and opens_as_list:
            raise ValueError(f"{column!r} looks like a list, but cannot be read as a list of texts: {context!r:.60}")
        context = [context] if listed is None else listed
    try:
        return list(documents.texts_of(documents.as_list(context))) or [""]
    except FeintError as error:
        raise ValueError(f"the context must be a text or a list of texts; {error}") from None


def _answers(value: Any, start: Any) -> list[tuple[str, int | None]]:
    """(text, offset) pairs from SQuAD's list of objects, Hugging Face's object of lists, or plain cells."""
    if isinstance(value, str) and re.match(r"""\s*(\{\s*["']|\[\s*[\]{"'])""", value):
        try:
            value = listed_texts(value) or json.loads(value)
        except (ValueError, RecursionError):
            raise ValueError(f"the answers look like a list or an object, but are not JSON: {value!r:.60}") from None
    if isinstance(value, Mapping):
        if "text" not in value:
            raise ValueError("an answer has no 'text'")
        value, start = value["text"], value.get("answer_start")
    if isinstance(value, list | tuple):
        starts = start if isinstance(start, list | tuple) and start else [None] * len(value)
        if len(starts) != len(value):
            raise ValueError(f"{len(value)} answer texts, but {len(starts)} offsets")
        return [pair for item, offset in zip(value, starts, strict=True) for pair in _answers(item, offset)]
    try:
        answer = as_text(value).strip()
    except ValueError as error:
        raise ValueError(
            f"expected a text as the answer, {error}. To classify these rows, pass --text-column and --label-column"
        ) from None
    if not answer:
        return []
    try:
        return [(answer, None if start in (None, "") or start != start else int(float(start)))]
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"answer_start must be a number, not {start!r:.40}") from None


def _locate(answer: str, start: int | None, passages: tuple[str, ...]) -> Span | None:
    """The answer at its offset, or else where that offset clearly points. Without one, its first occurrence."""
    start = None if start is None or start < 0 else start
    found = _occurrences(answer, passages, start)
    if start is not None and found[1:] and CLEARLY_NEARER * abs(found[0].start - start) > abs(found[1].start - start):
        return None
    return found[0] if found else None


def _occurrences(answer: str, passages: tuple[str, ...], start: int | None = None) -> list[Span]:
    """The answer at `start`, or else wherever it stands as whole words, nearest first."""
    for index, passage in enumerate(passages):
        if start is not None and passage.startswith(answer, start):
            return [Span(index, start, start + len(answer))]
    for pattern in (whole := rf"(?<!\w){re.escape(answer)}(?!\w)", f"(?i){whole}"):
        if found := [Span(i, *match.span()) for i, p in enumerate(passages) for match in re.finditer(pattern, p)]:
            return sorted(found, key=lambda span: abs(span.start - (start or 0)))
    return []
