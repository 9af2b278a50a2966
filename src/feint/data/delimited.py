"""Cells in rows, as people and spreadsheets save them: the header, rows of totals, and CSV's delimiter and quoting."""

import csv
import io
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from itertools import islice, zip_longest
from pathlib import Path
from statistics import median, median_high
from typing import Final, NamedTuple

from feint.data.tables import LINE_BREAK, NAMES, Row, Table, column_key, is_integer, is_number, suffix
from feint.errors import FeintError
from feint.options.catalogue import DataOptions
from feint.progress import warn

Records = list[tuple[int, list[str]]]  # Each record is the number of its first line, and its cells.
DELIMITERS = ",\t;|"
FORMATS = {",": "CSV", "\t": "TSV", ";": "CSV with semicolons", "|": "CSV with bars"}
HEADER_WITHIN = 12  # The header is sought in this many rows, since a title may stand above it.
OPENING = 1000  # This many records are enough to tell a file's layout.
# A cell in quotation marks, between any of the delimiters. Its group is the content.
QUOTED_CELL = re.compile(rf'(?<![^{DELIMITERS}\r\n]) *+"((?:[^"]++|"")*+)"(?![^{DELIMITERS}\r\n])')
_RECORD = re.compile(rf"(?:{QUOTED_CELL.pattern}|[^{DELIMITERS}\r\n]++|[{DELIMITERS}])++")
_HIDDEN = str.maketrans(",;|\t\r\n", "………   ")
TOTALS_CAPTION = re.compile(r"(?:grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)


class Layout(NamedTuple):
    delimiter: str
    header_line: int = 0  # It is 0 if there is no header.


def opening(text: str) -> dict[int, str]:
    """The first records by their offsets, with what is quoted made harmless, so that any delimiter left is real."""
    unquoted = (
        (record.start(), QUOTED_CELL.sub(lambda cell: cell[1].translate(_HIDDEN), record[0]))
        for record in _RECORD.finditer(text)
    )
    filled = ((start, line) for start, line in unquoted if line.strip(DELIMITERS + " ") not in ("", "sep="))
    return dict(islice(filled, OPENING))


def header_names(usual: Iterable[str], options: DataOptions) -> set[str]:
    """The names that a header may hold: the usual ones, and those that the options give."""
    chosen = [options.text_column, options.label_column]
    chosen += [options.question_column, options.context_column, options.answer_column]
    names = [*usual, *(name for value in chosen if value for name in (value, *value.split(",")))]
    return {column_key(name) for name in names if name and not is_integer(name.strip())}


def find_header(path: Path, text: str, headers: set[str], options: DataOptions | None = None) -> Layout | None:
    """The header's line, and its delimiter: the one that splits most known names off, nearest the top."""
    lines = opening(text)
    headers = headers | {name.translate(_HIDDEN) for name in headers}
    fits = []
    # The first delimiter wins if the header is a single name. Outside a CSV file, commas then belong to the texts.
    for delimiter in DELIMITERS if suffix(path) == ".csv" else sorted(DELIMITERS):
        records = [(start, line.split(delimiter)) for start, line in lines.items()]
        if (index := header_row(records, headers)) is not None:
            start, cells = records[index]
            if index and any("\t" in cell.strip() for cell in cells):
                continue  # This is a row of TSV, whose text lists words such as "content, rating".
            rank = (len(headers.intersection(map(column_key, cells))), -start, len(cells))
            fits.append((rank, delimiter, records, index))
    if not fits:
        return None
    _, delimiter, records, index = max(fits, key=lambda fit: fit[0])
    line = len(LINE_BREAK.findall(text, 0, records[index][0])) + 1
    return Layout(delimiter, line) if is_header(f"{path}, line {line}", records, index, headers, options) else None


def commonest_delimiter(path: Path, text: str) -> str:
    """Without a header: the delimiter that stands outside quotation marks on most lines.

    Texts hold punctuation too. So a tie goes to the mark that no space follows, and then against the comma.
    """
    if suffix(path) == ".tsv":
        return "\t"
    lines = opening(text).values()

    def lines_with(mark: str) -> tuple[int, int]:
        unlike_prose = lines if mark == "\t" else [line.replace(mark + " ", "") for line in lines]
        return sum(mark in line for line in lines), sum(mark in line for line in unlike_prose)

    best = max("\t;|,", key=lines_with)
    return best if lines_with(best)[0] > len(lines) / 2 else ","


def header_row(records: Records, headers: set[str]) -> int | None:
    """The index of the first row that looks like the header, if one does. `is_header` has the last word on it."""
    rows = _keys(records)
    return next((index for index in range(min(len(rows), HEADER_WITHIN)) if _has_names(rows, index, headers)), None)


def is_header(place: str, records: Records, index: int, headers: set[str], options: DataOptions | None) -> bool:
    """Whether the row that `header_row` found is the header. If it could be data too, the options must say which.

    A wrong guess would lose this row and all above it. A lexicon has no such options, so its first row is trusted.
    """
    rows = _keys(records)
    cells, columns = rows[index], _columns_below(rows, index)
    text = _longest(columns)
    above = _full_rows_above(rows, index)
    has_one_name = sum(cell in headers for cell in cells) == 1
    has_data_above = any(cell in columns[column] for row in above for column, cell in _beside(row[: len(cells)], text))
    if not ((above and has_one_name) or has_data_above or _has_values(cells, columns, text)):
        return True
    if options is None:
        if index:
            raise FeintError(f"{place}: could be the header or a row of data; put a header on the first line")
        return True
    if header_names((), options).intersection(cells):
        return True
    if options.text_column or options.question_column:
        return False
    raise FeintError(
        f"{place}: could be the header or a row of data. Pass --text-column {records[index][1][text].strip()!r:.60} "
        f"if it is the header, or --text-column {text + 1} if it is data"
    )


def _keys(records: Records) -> list[list[str]]:
    return [[column_key(cell) for cell in cells] for _, cells in records[:200]]


def _has_names(rows: list[list[str]], index: int, headers: set[str]) -> bool:
    """Whether this row names columns. A row of data may hold a word such as "question" too."""
    cells = rows[index]
    known = [column for column, cell in enumerate(cells) if cell in headers]
    below = [row for row in rows[index + 1 :] if row != cells] or [cells]
    # If most rows below do not split, this is not the file's delimiter.
    if not known or (len(cells) > 1 and median(map(len, below)) == 1):
        return False
    columns = _columns_below(rows, index)
    text = _longest(columns)
    above = _full_rows_above(rows, index)
    if len(known) > 1:
        return True
    if text in known:
        return not (above and _has_values(cells, columns, text))
    # One known name beside the text column may be a label in a row of data. Three signs give that away.
    beside_a_sentence = cells[text].count("_") > 1 and index + len(below) > 1
    return not (above or beside_a_sentence or cells[known[0]] in columns[known[0]])


def _columns_below(rows: list[list[str]], index: int) -> list[set[str]]:
    """The values under each of this row's cells."""
    below = [row for row in rows[index + 1 :] if row != rows[index]]
    return [{row[column] for row in below if column < len(row)} for column in range(len(rows[index]))]


def _longest(columns: list[set[str]]) -> int:
    """The index of the column that seems to hold the texts."""
    return max(range(len(columns)), key=lambda column: sum(map(len, columns[column])))


def _full_rows_above(rows: list[list[str]], index: int) -> list[list[str]]:
    """Those that fill as many cells as this row does, which a title seldom does."""
    return [row for row in rows[:index] if sum(map(bool, row)) >= sum(map(bool, rows[index]))]


def _beside(cells: list[str], text: int) -> list[tuple[int, str]]:
    """The filled cells outside the column of texts, each with its index."""
    return [(column, cell) for column, cell in enumerate(cells) if cell and column != text]


def _has_values(cells: list[str], columns: list[set[str]], text: int) -> bool:
    """Whether all that stands beside the text is a number or recurs below, as the label in "question,1" does."""
    beside = _beside(cells, text)
    return bool(beside) and all(
        is_number(cell) or (cell in columns[column] and cell not in NAMES["columns"]["label"])
        for column, cell in beside
    )


def read_table(path: Path, text: str, layout: Layout, headers: set[str], ragged: bool = False) -> Table:
    """The table in CSV or TSV text. `ragged` rows are lists, which may be longer than the first and have no totals."""
    delimiter, header_line = layout
    described = FORMATS[delimiter]
    text = text.removeprefix(f"sep={delimiter}")  # This first line tells Excel the delimiter.
    if header_line > 1:
        # Empty lines take the place of what stands above the header, so that the rows keep their numbers.
        text = "\n" * (header_line - 1) + LINE_BREAK.split(text, maxsplit=header_line - 1)[-1]
        described += f" with its header on line {header_line}"
    records = _read_records(path, text, delimiter)
    if records and not ragged:
        first_width = len(records[0][1])
        width = first_width if header_line else min(first_width, median_high(len(cells) for _, cells in records))
        for number, cells in records:
            if any(cell.strip() for cell in cells[width:]):  # A text has lost its quotation marks.
                raise FeintError(
                    f"{path}, line {number}: {len(cells)} cells under {width} columns; "
                    f"put a text that holds {delimiter!r} in double quotes"
                )
            del cells[first_width:]
    rows = tabulate(path, records, headers, bool(header_line), "line")
    return Table(str(path), rows if ragged else without_totals(path, rows), bool(header_line), described)


def tabulate(path: Path, records: Records, headers: set[str], has_header: bool, unit: str) -> list[Row]:
    """Records as rows under the header's names. `unit` is what messages call a place: "line" or "row"."""
    if not records:
        return []
    header_number, header = records[0] if has_header else (0, [])
    width = max(len(cells) for _, cells in records)
    names = [column_key(name) or str(number) for number, name in zip_longest(range(1, width + 1), header, fillvalue="")]
    if repeated := [name for name, count in Counter(names).items() if count > 1 and name in headers]:
        raise FeintError(f"{path}, {unit} {header_number}: two columns are called {repeated[0]!r}")
    rows = []
    for number, cells in records[has_header:]:
        if cells == header:
            # Files that were joined end to end repeat their header. A lone word, though, may well be somebody's text.
            if sum(map(bool, cells)) > 1:
                continue
            warn(f"{path}, {unit} {number}: is the same as the header, and is read as data")
        rows.append(Row(f"{unit} {number}", dict(zip_longest(names, cells, fillvalue=""))))
    return rows


def without_totals(path: Path, rows: list[Row], summing_places: Container[str] = ()) -> list[Row]:
    """Leave out each row of totals, with a warning. `summing_places` are rows whose formulas add up a column.

    Without a formula, such a row has a caption beside nothing but numbers. If those stand in other rows too, it may
    be the text "Total" with its label. Among the rows it is read so, and under them it could be either.
    """
    captioned = {row.place for row in rows if _has_totals_caption(row)}
    usual = {cell for row in rows if captioned and row.place not in captioned for cell in _numbers(row)}
    kept = []
    for row in rows:
        if row.place in summing_places or (row.place in captioned and not usual.issuperset(_numbers(row))):
            warn(f"{path}, {row.place}: left out, since it is a row of totals")
        elif row.place in captioned and row is rows[-1]:
            raise FeintError(f"{path}, {row.place}: could be a row of totals or of data; delete it, or else move it up")
        else:
            kept.append(row)
    return kept


def _has_totals_caption(row: Row) -> bool:
    entries = [cell.strip() for cell in row.cells.values() if cell.strip()]
    return len(entries) > 1 and bool(TOTALS_CAPTION.fullmatch(entries[0])) and all(map(is_number, entries[1:]))


def _numbers(row: Row) -> list[tuple[str, str]]:
    return [(name, cell) for name, cell in row.cells.items() if is_number(cell)]


def _split(text: str, delimiter: str, quoted: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Each record that holds anything, with the line it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    quoting: Final = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {start}: a quotation mark is not closed or not doubled ({error})") from error


def _read_records(path: Path, text: str, delimiter: str) -> Records:
    """All records, with an error or a warning where stray quotation marks seem to have joined rows.

    CSV always quotes. Most TSV files never do, so there the marks are part of the texts if they cannot be
    quoting, or if they would join lines that are all whole rows.
    """
    try:
        quoted = list(_split(text, delimiter))
    except csv.Error as error:
        if delimiter != "\t":
            raise FeintError(f"{path}, {error}") from error
        return list(_split(text, delimiter, quoted=False))
    width = len(quoted[0][1]) if quoted else 0
    # A cell that holds the delimiter, and also either spans lines or leaves its record short of cells, is suspect.
    suspects = [
        (line, cells)
        for line, cells in quoted
        if any(delimiter in cell and (LINE_BREAK.search(cell) or len(cells) != width) for cell in cells)
    ]
    if not suspects:
        return quoted
    unquoted = list(_split(text, delimiter, quoted=False))
    known = {(column, cell) for _, cells in quoted for column, cell in enumerate(cells)}
    joined = next((line for line, cells in suspects if _holds_a_row(cells, delimiter, len(unquoted[0][1]), known)), 0)
    if not joined:
        return quoted
    if delimiter != "\t":
        warn(f"{path}, line {joined}: a quoted text takes in what look like other rows; check its quotation marks")
        return quoted
    if len({len(cells) for _, cells in unquoted}) > 1:
        raise FeintError(
            f"{path}, line {joined}: a quotation mark here would join several rows or cells into one. If it is "
            "part of the text, give every line all its cells; if it is meant to quote, save the table as CSV"
        )
    return unquoted


def _holds_a_row(cells: list[str], delimiter: str, width: int, known: set[tuple[int, str]]) -> bool:
    """Whether one of a record's lines would be a row like the others, if its quotation marks were just text.

    `known` are the values that each column has anywhere in the file.
    """
    column = next(index for index, cell in enumerate(cells) if delimiter in cell)
    pieces = LINE_BREAK.split(cells[column])
    for index, piece in enumerate(pieces):
        before = cells[:column] if index == 0 else []
        after = cells[column + 1 :] if index == len(pieces) - 1 else []
        row = [*before, *piece.split(delimiter), *after]
        if delimiter not in piece or len(row) != width:
            continue
        if len(cells) < width:
            return True
        # The quoted column holds a text in any case, so only the other columns are evidence.
        beside = ((place, cell) for place, cell in enumerate(row) if place != column)
        if all((place, cell) in known or _shape(cell) == _shape(cells[place]) for place, cell in beside):
            return True
    return False


def _shape(cell: str) -> tuple[bool, bool, bool]:
    """What tells a blank, a number, a phrase and a word apart."""
    return not cell, is_number(cell), " " in cell
