"""A seeded sample of a long file's rows, drawn as it streams by, in memory that does not grow with the file.

Only the sampled lines are parsed, by the readers that parse any other file.
"""

import codecs
import csv
import heapq
import os
import random
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from feint.data import formats
from feint.data.delimited import HEADER_WITHIN
from feint.data.examples import ALL_HEADERS, read_table
from feint.data.tables import LINE_BREAK, MAX_TEXT, Table, decoded, opener, reading, suffix
from feint.errors import FeintError
from feint.options.groups import DataOptions
from feint.progress import note

SAMPLED_ROWS = 20_000
LONGEST_LINE = 16 * MAX_TEXT


class _Record(NamedTuple):
    line: int  # The number of its first line.
    lines: list[str]


def read_sample(data: formats.Data, options: DataOptions) -> Table:
    """As `read_table`, but of a longer file of lines only `SAMPLED_ROWS` rows, or `--limit` rows if those are more."""
    is_file = isinstance(data, str | os.PathLike) and os.path.isfile(data)  # noqa: PTH113
    if is_file and suffix(path := Path(str(data))) not in formats.LINE_FREE_SUFFIXES:
        data = _sample(path, max(SAMPLED_ROWS, options.limit or 0), options) or data
    return read_table(data, options)


def _sample(path: Path, size: int, options: DataOptions) -> Table | None:
    """None for a file that is read whole, since it is short or its rows are not lines."""
    with reading(path), opener(path)(path, "rb") as file:
        is_wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    # Latin-1 keeps every byte, so the sample can be decoded as a whole file would be.
    encoding = options.encoding or ("utf-16" if is_wide else None)
    headers = formats.header_names(ALL_HEADERS, options)
    rng, counter = random.Random(options.seed), count()
    with reading(path), opener(path)(path, "rt", encoding=encoding or "latin-1", newline="") as file:
        records = zip(_records(path, file, headers, options), counter, strict=False)
        top = list(islice(records, HEADER_WITHIN))  # The header is among these.
        drawn = heapq.nsmallest(size, chain(top, records), key=lambda _: rng.random())
    if (total := next(counter)) <= size + HEADER_WITHIN:
        return None
    kept = sorted({index: record for record, index in (*top, *drawn)}.values())
    in_file = [record.line + offset for record in kept for offset in range(len(record.lines))]
    text = "".join(line for record in kept for line in record.lines)
    text = text.removeprefix("\ufeff") if encoding else decoded(path, text.encode("latin-1"))

    def placed(message: str) -> str:
        return re.sub(r"\bline (\d+)", lambda found: f"line {in_file[int(found[1]) - 1]}", message, count=1)

    try:
        table = formats.text_table(path, text, headers, options)
    except FeintError as error:
        raise FeintError(placed(str(error))) from error
    rows = [row._replace(place=placed(row.place)) for row in table.rows]
    # So many records are the header and what is above it.
    above = next((index for record, index in top if rows and f"line {record.line}" == rows[0].place), len(top))
    numbers = {f"line {record.line}": index - above + 1 for record, index in drawn}
    rows = [row for row in rows if row.place in numbers]
    note(f"{path}: sampled {len(rows):,} of its {total - above:,} rows")
    return replace(table, rows=rows, numbers=[numbers[row.place] for row in rows], rows_in_file=total - above)


def _records(path: Path, file: TextIO, headers: set[str], options: DataOptions) -> Iterator[_Record]:
    """The records that hold anything, with a header only once. There are none in a file whose rows are not lines."""
    lines = iter(partial(file.readline, LONGEST_LINE), "")
    opening, length = [], 0
    for line in lines:
        opening.append(line)
        if (length := length + len(line)) > formats.SAMPLE and opening[1:]:
            break
    head = "".join(opening).removeprefix("\ufeff").removeprefix(codecs.BOM_UTF8.decode("latin-1"))
    is_json = formats.is_json(path, head)
    if formats.OPENS_AS_MARKUP.match(head) or head.startswith("```") or (is_json and not formats.is_json_lines(head)):
        return
    layout = None if is_json else formats.layout_of(path, head, headers, options)
    delimiter, header_line = layout or ("", 0)
    header = LINE_BREAK.split(head)[header_line - 1] if header_line else None
    # A spreadsheet saves its empty rows as empty cells, and may save far more of those than of real rows.
    is_empty = re.compile(rf'(?:[\s{delimiter}]|""(?!"))*+' if delimiter else r"\s*+").fullmatch
    every_line = chain(opening, lines)
    number = 1
    for group in _quoted(every_line, delimiter) if delimiter else ([line] for line in every_line):
        if len(group[0]) >= LONGEST_LINE:
            raise FeintError(f"{path}, line {number}: is longer than the limit of {LONGEST_LINE:,} characters")
        if not is_empty(group[0]) and (number <= header_line or group[0].rstrip("\r\n") != header):
            yield _Record(number, group)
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
