"""Questions with their passages: SQuAD and MRQA files, the exports of evaluation tools, or any table."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from feint.data import documents, tables
from feint.data.formats import Data, as_table
from feint.data.tables import NAMES, Row, Table, as_text, encodable, is_blank, keyed, listing, parsed, text_fault
from feint.errors import FeintError
from feint.fingerprints import digest
from feint.options.catalogue import DataOptions
from feint.progress import warn

# An attack that may add a passage edits all of them as one text, with this between them. Unicode's paragraph separator
# stands on a line of its own here, which no real passage has.
PASSAGE_BREAK = "\n\u2029\n"
KNOWN = NAMES["questions"]
WRAPPERS = (*KNOWN["inputs"], *KNOWN["outputs"])


def _spellings(names: Sequence[str], wrappers: Sequence[str]) -> list[str]:
    """Each name by itself, and as in "inputs.question" and "input_question"."""
    dotted = [*names, *(f"{wrapper}.{name}" for wrapper in wrappers for name in names if "." not in name)]
    return list(dict.fromkeys([*dotted, *(name.replace(".", "_") for name in dotted)]))


RANKS = {
    role: [_spellings(rank, KNOWN["inputs"] if role == "question" else WRAPPERS) for rank in KNOWN[role]]
    for role in ("question", "context", "answer")
}
COLUMNS = {role: [name for rank in ranks for name in rank] for role, ranks in RANKS.items()}
HEADERS = (*COLUMNS["question"], *COLUMNS["context"], *COLUMNS["answer"], "_expected")

MODEL_WRITTEN = "model-written"  # `feint questions` marks its rows so, in the column "origin".
MOVED = "the answers of {} question(s) had a wrong offset and were located anew"
ABSENT = "the answers of {} question(s) are not in their passage"
AMBIGUOUS = "the answers of {} question(s) have a wrong offset and stand in several places, so they are not trained on"
EMPTY = "{} question(s) have an empty context"
UNSCORED = "{} question(s) come without a right answer, and are not scored"
EASIER = "{} question(s) are model-written, and may be easier than those of real users"
# A wrong offset points at one of several occurrences if that is this many times nearer than the next.
CLEARLY_NEARER = 4
_PYTHON_LIST = re.compile(r"\s*\[[\[{]?(?:'|\w+\(\w+=)")
_LIST_OR_OBJECT = re.compile(r"""\s*(\{\s*["']|\[\s*[\]{"'])""")
_JSON_LIST = re.compile(r"""\s*\[\s*['"{\[]""")
# promptfoo writes a check as "type: value".
_CHECK = re.compile(r"([a-z][a-z\d-]*)(?:\([\d.]+\))?:(.*)|((?:not|is|contains)-[a-z-]+)", re.DOTALL)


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
    def texts(self) -> list[str]:
        return [question.text for question in self.questions]

    @property
    def labelled(self) -> bool:
        return any(question.answers is not None for question in self.questions)

    @property
    def all_answerable(self) -> bool:
        return self.labelled and all(question.answers != () for question in self.questions)


def holds_questions(table: Table, options: DataOptions) -> bool:
    """Whether rows have a question with its context or its answer, and no option asks to classify them."""
    if options.question_column or options.context_column or options.answer_column:
        return True
    if options.text_column or not table.find(COLUMNS["question"]):
        return False
    has_labels = options.label_column or table.find(NAMES["columns"]["label"])
    has_answers = table.find(COLUMNS["answer"])
    if table.find(COLUMNS["context"]):
        # A name such as "input" serves both tasks.
        return bool(table.find(RANKS["question"][0]) or has_answers or not has_labels)
    return bool(has_answers and not (has_labels or options.no_labels or table.find(["text"])))


def read_questions(data: Data, options: DataOptions, needs_context: bool = True) -> Questions:
    """The questions in the data, with a warning for answers that do not stand where the data say."""
    table = flattened(as_table(data, HEADERS, options))
    columns = _choose_columns(table, options, needs_context)
    questions = []
    ids_by_problem: dict[str, list[str]] = defaultdict(list)
    for name, row in zip(_ids(table), table.rows, strict=True):
        cells = row.cells if needs_context else {**row.cells, columns.context: row.cells.get(columns.context) or ""}
        try:
            question, given_start = _question(name, cells, columns, options.no_labels)
        except ValueError as error:
            raise FeintError(f"{table.source}, {row.place}, question {name}: {error}") from error
        questions.append(question)
        if not "".join(question.passages).strip():
            ids_by_problem[EMPTY] += [name] * needs_context
        elif question.answers and question.span is None:
            found = any(_occurrences(answer, question.passages) for answer in question.answers)
            ids_by_problem[AMBIGUOUS if found else ABSENT].append(name)
        elif question.span and given_start not in (None, question.span.start):
            ids_by_problem[MOVED].append(name)
        if columns.answer and question.answers is None:
            ids_by_problem[UNSCORED].append(name)
        if row.cells.get("origin") == MODEL_WRITTEN:
            ids_by_problem[EASIER].append(name)
    _announce(table, columns, options.no_labels)
    for problem, ids in ids_by_problem.items():
        if ids:
            warn(f"{table.source}: {problem.format(len(ids))} ({', '.join(ids[:3])})")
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


# One flat row for each question


def is_nested(table: Table) -> bool:
    return "paragraphs" in table.columns or "qas" in table.columns


def flattened(table: Table) -> Table:
    """A row for each question, with its article under "title" and wrapped fields as in "inputs.question"."""
    if is_nested(table):
        if not (rows := list(_question_rows(table))):
            raise FeintError(f"{table.source}: holds no questions")
        return replace(table, rows=rows)
    if table.find((*WRAPPERS, "assert", "_expected", "_expected1")):
        return table.mapped(_unwrapped)
    return table


def _question_rows(table: Table) -> Iterator[Row]:
    # An MRQA file opens with a line that describes the data set, and its official scorer goes by "qid".
    is_mrqa = any(set(row.cells) == {"header"} for row in table.rows)
    for article in table.rows:
        if set(article.cells) == {"header"}:
            continue
        title = article.cells.get("title") or article.place
        parent = {"paragraphs": [article.cells]} if "qas" in article.cells else article.cells
        for number, paragraph in _children(table, parent, "paragraphs", article.place):
            place = f"{article.place}, paragraph {number}"
            for order, cells in _children(table, paragraph, "qas", place):
                if "qid" in cells and (is_mrqa or "id" not in cells):
                    cells["id"] = cells.pop("qid")
                yield Row(f"{place}, entry {order}", {**cells, "context": paragraph.get("context"), "title": title})


def _children(table: Table, parent: Mapping[str, Any], key: str, place: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """The objects that are listed under a key, numbered from 1."""
    items = parent.get(key)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise FeintError(f"{table.source}, {place}: {key!r} must be a list of objects")
    return enumerate(map(keyed, items), 1)


def _unwrapped(cells: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    checks: list[Any] | None = None
    for name, cell in cells.items():
        if name in WRAPPERS and isinstance(fields := parsed(cell), dict):
            flat |= {f"{name}.{key}": value for key, value in keyed(fields).items()}
        elif re.fullmatch(r"_expected\d*", name) or (name == "assert" and isinstance(cell, list)):
            checks = [*(checks or ()), *(cell if isinstance(cell, list) else [cell])]
        else:
            flat[name] = cell
    if checks is not None:
        # A reply must pass all the checks, so two answers are no alternatives, and neither is the answer.
        answers = [answer for answer in map(_checked_answer, checks) if not is_blank(answer)]
        flat["expected"] = answers[0] if len(answers) == 1 else None
    return flat


def _checked_answer(check: object) -> object:
    """The answer that one of promptfoo's checks asks for, if it asks for one."""
    if isinstance(check, dict):
        return check.get("value") if check.get("type") in KNOWN["answer_checks"] else None
    if isinstance(check, str) and (found := _CHECK.fullmatch(check.strip())):
        return found[2] if found[1] in KNOWN["answer_checks"] else None
    return check


# Which columns hold what


def _choose_columns(table: Table, options: DataOptions, needs_context: bool) -> Columns:
    if options.text_column:
        raise FeintError("--text-column is for texts to classify, and goes with no option for questions")
    if options.answer_column and (options.label_column or options.no_labels):
        raise FeintError("--answer-column goes with neither --label-column nor --no-labels")
    question = _column(table, "--question-column", options.question_column, "question")
    if question is None:
        raise FeintError(f"{table.source}: holds no questions; choose --question-column from {listing(table.columns)}")
    context = _column(table, "--context-column", options.context_column, "context", [question])
    if context is None and needs_context:
        raise FeintError(
            f"{table.source}: its questions have no passages; choose --context-column from {listing(table.columns)}. "
            "If the model finds its own, pass --pipeline; to classify the rows, pass --text-column"
        )
    flag = "--label-column" if options.label_column else "--answer-column"
    chosen = options.label_column or options.answer_column
    answer = None if options.no_labels else _column(table, flag, chosen, "answer", [question, context])
    # Where nobody has filled the column in, a blank does not mean "no answer".
    if answer is None or not table.filled([answer]):
        if chosen:
            raise FeintError(f"{table.source}: {flag} {chosen} is empty in every row")
        return Columns(question, context or "", None, None)
    # Offsets belong to the usual answer column, and would mislead for another beside it.
    has_offsets = table.filled(("answers", "answer", "answer_text"))[:1] in ([], [answer])
    return Columns(question, context or "", answer, table.find(["answer_start"]) if has_offsets else None)


def _column(table: Table, flag: str, chosen: str | None, role: str, taken: Sequence[str | None] = ()) -> str | None:
    """The column that the user chose, or else the one with the best of the usual names."""
    if chosen is not None:
        if (column := table.column(flag, chosen)) in taken:
            raise FeintError(f"{table.source}: {flag} {chosen} names a column that has another use")
        return column
    ranks = [[name for name in rank if name not in taken] for rank in RANKS[role]]
    for rank in ranks:
        if filled := table.filled(rank):
            if rival := next((name for name in filled if table.cells(name) != table.cells(filled[0])), None):
                raise FeintError(table.in_doubt(filled[0], rival, f"the {role}", flag))
            return filled[0]
    return table.find(name for rank in ranks for name in rank)


def _announce(table: Table, columns: Columns, no_labels: bool) -> None:
    answer = [columns.answer, columns.answer_start, None if no_labels else table.find(["is_impossible"])]
    article = {"article": ["title"]} if table.find(["title"]) else {}
    table.announce(question=[columns.question], context=[columns.context], answer=answer, **article)
    unused = table.filled(table.unused_columns([columns.question, columns.context, "id", "title", "origin"]))
    if unused and not any(answer) and not no_labels:
        warn(f"{table.source}: none of {listing(unused)} was taken for the right answers; see --answer-column")


# One row's question, passages and answers


def _ids(table: Table) -> list[str]:
    """Predictions are keyed by id, so a repeated one is refused rather than renumbered."""
    seen: dict[str, str] = {}
    for row in table.rows:
        name = encodable(str(row.cells.get("id") or "").strip())
        if name and seen.setdefault(name, row.place) != row.place:
            raise FeintError(f"{table.source}, {row.place}, question {name}: {seen[name]} has the same id")
    return table.ids


def _question(name: str, cells: Mapping[str, Any], columns: Columns, no_labels: bool) -> tuple[Question, int | None]:
    """A row's question, and the offset that the row gives for its answer."""
    text = cells.get(columns.question)
    match text:
        case [{"role": "user", "content": said}] | [{"role": "system"}, {"role": "user", "content": said}]:
            text = said
    if not isinstance(text, str) or not text.strip():
        raise ValueError("the question is missing, empty or not one text")
    given_passages = _passages(cells.get(columns.context), columns.context)
    passages = tuple(encodable(as_text(passage)) for passage in given_passages)
    article = encodable(str(cells.get("title") or digest(passages)))
    impossible = not no_labels and str(cells.get("is_impossible")).lower() in ("true", "1", "1.0")
    answer_cell = cells.get(columns.answer) if columns.answer else None
    start_cell = cells.get(columns.answer_start) if columns.answer_start else None
    answers = [] if impossible else _answers(answer_cell, start_cell)
    fault = text_fault(text, *given_passages, answer_cell, *(answer for answer, _ in answers))
    located = ((_locate(answer, start, passages), start) for answer, start in answers)
    span, start = next((pair for pair in located if pair[0]), (None, None))
    gold = None if answer_cell is None and not impossible else tuple(encodable(answer) for answer, _ in answers)
    return Question(name, encodable(as_text(text)), passages, gold, span, article, fault), start


def _passages(context: object, column: str) -> list[str]:
    """The passages in a cell: one, a list of them, or such a list written out as text. There is always one."""
    if isinstance(context, str):
        # Under a name in the singular, a passage may itself be JSON, or a quotation in brackets.
        lists = column.endswith("s") or "retriev" in column
        opens_as_list = _PYTHON_LIST.match(context) or (lists and _JSON_LIST.match(context))
        listed = parsed(context) if opens_as_list else tables.listed_texts(context)
        if opens_as_list and not isinstance(listed, list):
            raise ValueError(f"{column!r} looks like a list, but cannot be read as a list of texts: {context!r:.60}")
        context = [context] if listed is None else listed
    try:
        return list(documents.texts_of(documents.as_list(context))) or [""]
    except FeintError as error:
        raise ValueError(f"the context must be a text or a list of texts; {error}") from None


def _answers(value: Any, start: Any) -> list[tuple[str, int | None]]:
    """(text, offset) pairs from SQuAD's list of objects, Hugging Face's object of lists, or plain cells."""
    if isinstance(value, str) and _LIST_OR_OBJECT.match(value) and isinstance(value := parsed(value), str):
        raise ValueError(f"the answers look like a list or an object, but cannot be read as one: {value!r:.60}")
    if isinstance(value, Mapping):
        if "text" not in value:
            raise ValueError("an answer has no 'text'")
        value, start = value["text"], value.get("answer_start")
    if isinstance(value, list | tuple):
        starts = start if isinstance(start, list | tuple) and start else [None] * len(value)
        if len(starts) != len(value):
            raise ValueError(f"{len(value)} answer texts, but {len(starts)} offsets")
        return [pair for item, offset in zip(value, starts, strict=True) for pair in _answers(item, offset)]
    answer = as_text(value, "expected a text as the answer (to classify the rows, pass --text-column)").strip()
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
