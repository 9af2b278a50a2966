"""Parts of the data: seeded samples, held-out rows, and the groups that `--by` makes.

A long file is sampled as it streams by, in memory that does not grow with it. Only the sampled lines are parsed, by
the readers that parse any other file.
"""

import codecs
import csv
import heapq
import os
import random
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO, TypeVar

from feint.data import formats
from feint.data.delimited import HEADER_WITHIN, TOTALS_CAPTION, header_names
from feint.data.examples import ALL_HEADERS, Dataset, Example, read_table
from feint.data.questions import Questions, is_nested
from feint.data.tables import LINE_BREAK, MAX_TEXT, Table, decoded, encodable, is_blank, opener, reading, suffix
from feint.errors import FeintError
from feint.fingerprints import digest
from feint.options.catalogue import DataOptions
from feint.progress import console, note, noting_warnings, warn, warnings_so_far

T = TypeVar("T")
DEV_SHARE = 0.1
BLANK = "(blank)"
MAX_GROUPS = 1000

SAMPLED_ROWS = 20_000
LONGEST_LINE = 16 * MAX_TEXT
_MAY_BE_TOTALS = re.compile(rf'[\s",;|]*+(?:{TOTALS_CAPTION.pattern})[ "]*+[,;|\t]', re.IGNORECASE)
# A quotation mark that opens a cell of TSV, and is not closed at that cell's end.
_STRAY_QUOTE = re.compile(r'"(?<![^\t]")(?!(?:[^"\t]|"")*+"(?:\t|\r?$))')


def sample(items: Sequence[T], limit: int | None, seed: int) -> list[T]:
    """At most `limit` items in their original order. A larger limit keeps all that a smaller one chose."""
    order = list(range(len(items)))
    random.Random(seed).shuffle(order)
    return [items[index] for index in sorted(order[:limit])]


def in_turn(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first item of each group, then the second of each, and so on. Any beginning of that treats them alike.

    No group is asked before its turn.
    """
    waiting = deque(map(iter, groups))
    while waiting:
        group = waiting.popleft()
        for item in islice(group, 1):
            waiting.append(group)
            yield item


def text_key(text: str) -> str:
    """A text without its letter case and spacing, by which copies of it are recognised."""
    return " ".join(text.casefold().split())


def row_key(row: Example) -> tuple[str, str]:
    """Many pairs may share one text, so a pair is a copy of another only if both of its texts are."""
    return text_key(row.text), text_key(row.other or "")


def copies_by_class(rows: Iterable[Example], seed: int) -> list[list[list[Example]]]:
    """For each class, its groups of copies of a row, in a seeded order. Whatever is held out comes from the front."""
    copies, by_class = defaultdict(list), defaultdict(list)
    for row in rows:
        copies[row_key(row)].append(row)
    for group in copies.values():
        by_class[group[-1].label].append(group)
    for groups in by_class.values():
        random.Random(seed).shuffle(groups)
    return list(by_class.values())


def hold_out(data: Dataset, seed: int) -> tuple[Dataset, Dataset]:
    """Training and dev rows: a tenth of each class, with copies of a text on one side.

    A class with a single text stays in training.
    """
    tenths = (own[: max(1, round(len(own) * DEV_SHARE))] for own in copies_by_class(data.examples, seed) if own[1:])
    dev = {id(row) for groups in tenths for group in groups for row in group}
    return (
        data.having(row for row in data.examples if id(row) not in dev),
        data.having(row for row in data.examples if id(row) in dev),
    )


def hold_out_articles(data: Questions, seed: int) -> tuple[Questions, Questions]:
    """Training and dev questions: a tenth of the articles, so that no passage is on both sides."""
    # A single article could not be split, so each of its passages then counts as one.
    if len({question.article for question in data.questions}) == 1:
        data = Questions(data.source, [replace(q, article=digest(q.passages)) for q in data.questions])
    articles = list(dict.fromkeys(question.article for question in data.questions))
    dev_articles = set(sample(articles, max(len(articles) > 1, round(len(articles) * DEV_SHARE)), seed))
    return (
        Questions(data.source, [q for q in data.questions if q.article not in dev_articles]),
        Questions(data.source, [q for q in data.questions if q.article in dev_articles]),
    )


@dataclass(frozen=True)
class Groups:
    column: str
    value_by_id: dict[str, str]

    def split(self, items: Iterable[T], id_of: Callable[[T], str]) -> dict[str, list[T]]:
        """The items of each group, in the order of the groups' names. An item of no row of the data is left out."""
        members = defaultdict(list)
        for item in items:
            if id_of(item) in self.value_by_id:
                members[self.value_by_id[id_of(item)]].append(item)
        return dict(sorted(members.items()))


def to_groups(table: Table, by: object) -> Groups:
    """The value that each row has in one more column, such as its language or channel."""
    column = table.column("--by", str(by))
    values = []
    for row, cell in zip(table.rows, table.cells(column), strict=True):
        if isinstance(cell, list | dict):
            raise FeintError(f"{table.source}, {row.place}: --by needs one value under {column!r}, not {cell!r:.60}")
        values.append(BLANK if is_blank(cell) else encodable(str(cell).strip()))
    if len(set(values)) > MAX_GROUPS:
        raise FeintError(f"{table.source}: --by {by} has {len(set(values))} values, and the most is {MAX_GROUPS}")
    return Groups(column, dict(zip(table.ids, values, strict=True)))


class _Record(NamedTuple):
    order: int  # So many records come before it.
    line: int  # The number of its first line.
    lines: list[str]
    is_doubtful: bool  # Only the reader can tell how many rows it makes.


def read_sample(data: formats.Data, options: DataOptions) -> Table:
    """As `read_table`, but of a longer file of lines only `SAMPLED_ROWS` rows, or `--limit` rows if those are more."""
    is_file = isinstance(data, str | os.PathLike) and os.path.isfile(data)  # noqa: PTH113
    if is_file and suffix(path := Path(str(data))) not in formats.LINE_FREE_SUFFIXES:
        data = _sample(path, max(SAMPLED_ROWS, options.limit or 0), options) or data
    return read_table(data, options)


def _sample(path: Path, size: int, options: DataOptions) -> Table | None:
    """None for a file that is read whole, since it is short or its rows are not lines, as with MRQA's questions."""
    with reading(path), opener(path)(path, "rb") as file:
        is_wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    encoding = options.encoding or ("utf-16" if is_wide else None)
    errors = "strict" if encoding else "surrogateescape"  # Every byte is kept, to be decoded as a whole file would be.
    with reading(path), opener(path)(path, "rt", encoding=encoding or "utf-8", errors=errors, newline="") as file:
        drawn, others, count = _draw(_records(path, file, options), size, random.Random(options.seed))
    if count <= size + HEADER_WITHIN:
        return None
    kept = sorted({record.order: record for record in (*drawn, *others)}.values())
    # Each line of the sample has its record here, and its number in the file.
    in_file = [(record, record.line + offset) for record in kept for offset in range(len(record.lines))]
    text = "".join(line for record in kept for line in record.lines)
    text = text.removeprefix("\ufeff") if encoding else decoded(path, text.encode(errors=errors))
    table = _parse(path, text, [line for _, line in in_file], options)
    if is_nested(table):
        return None
    # A record that was not parsed counts as one row. Those that were may make none, as a header does, or several.
    unparsed_before = {record.order: record.order - index for index, record in enumerate(kept)}
    chosen = {record.order for record in drawn}
    rows, ids = [], []
    for index, row in enumerate(table.rows):
        record, line = in_file[int(row.place.removeprefix("line ")) - 1]
        if record.order in chosen:
            rows.append(row._replace(place=f"line {line}"))
            ids.append(table.own_ids[index] if table.own_ids else str(unparsed_before[record.order] + index + 1))
    total = count - len(kept) + len(table.rows)
    note(f"{path}: sampled {len(rows):,} of its {total:,} rows")
    return replace(table, rows=rows, ids_in_file=ids, rows_in_file=total)


def _draw(records: Iterator[_Record], size: int, rng: random.Random) -> tuple[list[_Record], list[_Record], int]:
    """The sample, the other records that the reader must see to count the rows, and the number of all records.

    Those others are the top, where the header is, and the doubtful ones. Each of these brings the next along, since
    it matters whether a row of totals is the last.
    """
    others: list[_Record] = []
    count, follows_a_doubt = 0, False

    def lot(record: _Record) -> float:
        nonlocal count, follows_a_doubt
        is_wanted = record.is_doubtful and len(others) < size + HEADER_WITHIN
        if count < HEADER_WITHIN or is_wanted or follows_a_doubt:
            others.append(record)
        count, follows_a_doubt = count + 1, is_wanted
        return rng.random()

    return heapq.nsmallest(size, records, key=lot), others, count


def _parse(path: Path, text: str, line_numbers: list[int], options: DataOptions) -> Table:
    """The table in some of a file's lines. Errors and warnings name a line by its number in the file."""

    def placed(message: str) -> str:
        name = str(path) if message.startswith(str(path)) else ""  # It may hold "line 2" as well.
        rest = message.removeprefix(name)
        return name + re.sub(r"\bline (\d+)", lambda at: f"line {line_numbers[int(at[1]) - 1]}", rest, count=1)

    try:
        with noting_warnings(), console.capture():
            table = formats.text_table(path, text, header_names(ALL_HEADERS, options), options)
            held_back = warnings_so_far()
    except FeintError as error:
        raise FeintError(placed(str(error))) from error
    for message in held_back:
        warn(placed(message))
    return replace(table, format=placed(table.format))


def _records(path: Path, file: TextIO, options: DataOptions) -> Iterator[_Record]:
    """The records that hold anything, with a header only once. There are none in a file whose rows are not lines."""
    lines = iter(partial(file.readline, LONGEST_LINE), "")
    opening, length = [], 0
    for line in lines:
        opening.append(line)
        if (length := length + len(line)) > formats.SAMPLE and opening[1:]:
            break
    head = "".join(opening).removeprefix("\ufeff")
    is_json = formats.is_json(path, head)
    if formats.OPENS_AS_MARKUP.match(head) or head.startswith("```") or (is_json and not formats.is_json_lines(head)):
        return
    layout = None if is_json else formats.layout_of(path, head, header_names(ALL_HEADERS, options), options)
    delimiter, header_line = layout or ("", 0)
    header = LINE_BREAK.split(head)[header_line - 1] if header_line else ""
    header = header if delimiter in header.strip(delimiter) else ""  # A lone name that recurs is read as data.
    # A spreadsheet saves its empty rows as empty cells, and may save far more of those than of real rows.
    is_empty = re.compile(rf'(?:[\s{delimiter}]|""(?!"))*+' if delimiter else r"\s*+").fullmatch
    every_line = chain(opening, lines)
    order, number = 0, 1
    for group in _quoted(every_line, delimiter) if delimiter else ([line] for line in every_line):
        if len(group[0]) >= LONGEST_LINE:
            raise FeintError(f"{path}, line {number}: is longer than the limit of {LONGEST_LINE:,} characters")
        if not is_empty(group[0]) and (number <= header_line or group[0].rstrip("\r\n") != header):
            is_doubtful = _MAY_BE_TOTALS.match(group[0]) or (delimiter == "\t" and _STRAY_QUOTE.search(group[0]))
            yield _Record(order, number, group, bool(is_doubtful))
            order += 1
        number += len(group)


def _quoted(lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    """The lines of each record, of which a quoted cell may take several. A stray quotation mark joins none."""
    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_TEXT))
    for line in lines:
        if '"' not in line:
            yield [line]
            continue
        group = [line]
        taken = chain([line], (group.append(more) or more for more in lines))  # type: ignore[func-returns-value]
        try:
            next(csv.reader(taken, delimiter=delimiter, skipinitialspace=True, strict=True))
            yield group
        except csv.Error:
            yield from ([one] for one in group)
