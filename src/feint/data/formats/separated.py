"""CSV and TSV, as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Final

from feint.data.tables import LINE_BREAK, Row, Table, column_key, lines, suffix
from feint.errors import FeintError

DELIMITERS = ",\t;|"
HEADER_WITHIN = 12  # rows, so that a title may stand above it
_ESCAPED_FORMULA = re.compile(r"^'(?=\s*[=+@-])")  # as spreadsheets, and Feint's own exports, keep text from running


def _split(text: str, delimiter: str, quoted: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Each record that holds anything, with the line it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    quoting: Final = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True
    )
    start = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {start}: a quotation mark is not closed or not doubled ({error})") from error


def _records_of(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """Most TSV files never quote, so there a stray quotation mark must not swallow the lines after it."""
    if delimiter != "\t":
        return list(_split(text, delimiter))
    unquoted = list(_split(text, delimiter, quoted=False))
    with suppress(csv.Error):
        quoted = list(_split(text, delimiter))
        if len(quoted) == len(unquoted) or len({len(cells) for _, cells in unquoted}) > 1:
            return quoted
    return unquoted


def find_header(text: str, headers: set[str]) -> tuple[int, str] | None:
    """The number of the header's line, and its delimiter.

    A line of data may hold a word such as "question" too. It is told from a header by the full rows
    above it, by a sentence or a number beside it, or by the same cell in other lines.
    """
    top = list(islice(lines(text[:100_000]), 200))
    best, found = (0, 0), None
    for delimiter in DELIMITERS:
        rows = [[column_key(cell.strip(' "')) for cell in line.split(delimiter)] for _, line in top]
        widest = 0
        for (number, _), cells in zip(top[:HEADER_WITHIN], rows, strict=False):
            known, filled = headers.intersection(cells), sum(map(bool, cells))
            like_data = any(cell.isdecimal() or cell.count("_") > 3 for cell in cells) or any(
                other != cells and known.intersection(other) for other in rows
            )
            plausible = len(known) > 1 or (known and not like_data and (filled > widest or number == top[0][0]))
            if plausible and (len(known), len(cells)) > best:
                best, found = (len(known), len(cells)), (number, delimiter)
            widest = max(widest, filled)
    return found


def delimited(path: Path, text: str, headers: set[str], ragged: bool = False) -> Table:
    """With `ragged`, rows may be longer than the first; otherwise that is taken for a lost quotation mark."""
    header = find_header(text, headers)
    skipped, delimiter = (header[0] - 1, header[1]) if header else (0, _commonest_delimiter(path, text))
    if skipped:
        text = "\n" * skipped + LINE_BREAK.split(text, maxsplit=skipped)[-1]
    try:
        records = _records_of(text, delimiter)
    except csv.Error as error:
        raise FeintError(f"{path}, {error}") from error
    if not records:
        return Table(str(path), [])
    first = records.pop(0)[1] if header else [""] * len(records[0][1])
    unnamed = [""] * (max((len(cells) for _, cells in records), default=0) - len(first)) if ragged else []
    names = [column_key(name) or str(n) for n, name in enumerate(first + unnamed, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1 and name in headers]:
        raise FeintError(f"{path}, line {skipped + 1}: two columns are called {repeated[0]!r}")
    rows = []
    for number, cells in records:
        if any(cell.strip() for cell in cells[len(names) :]):
            raise FeintError(
                f"{path}, line {number}: {len(cells)} cells under {len(names)} columns; "
                f"put a text that holds {delimiter!r} in double quotes"
            )
        cells = [_ESCAPED_FORMULA.sub("", cell) for cell in cells]
        if cells != first:
            rows.append(Row(f"line {number}", dict(zip(names, cells + [""] * len(names), strict=False))))
    return Table(str(path), rows, has_header=header is not None)


def _commonest_delimiter(path: Path, text: str) -> str:
    """Without a header: the delimiter that stands on most lines. Texts hold commas, so those lose ties."""
    sample = [line for _, line in lines(text[:100_000])]
    order = "\t;|," if suffix(path) != ".tsv" else "\t"
    best = max(order, key=lambda delimiter: sum(delimiter in line for line in sample))
    return best if any(best in line for line in sample) else order[-1]
