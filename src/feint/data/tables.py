"""Files to rows. Every row remembers its place, so that an error can name it."""

import csv
import gzip
import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final, NamedTuple

import charset_normalizer

from feint.errors import FeintError
from feint.text.words import FUNCTION_WORDS

DELIMITERS = ",\t;|"
HEADER_WITHIN = 12  # rows, so that a title may stand above it
_CODED_LABEL = re.compile(r"__label__\S+|[+-]?\d{1,3}(\.0)?")
_LINE_BREAK = re.compile(r"\r\n?|\n")


class Row(NamedTuple):
    place: str  # "line 7", or "item 3" of a JSON list
    cells: dict[str, Any]


@dataclass(frozen=True)
class Table:
    source: str
    rows: list[Row]
    has_header: bool = True

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row.cells))

    def find(self, role: str, names: tuple[str, ...], chosen: str | None = None) -> str | None:
        """The column that the user chose (by name or number), or else the first of the usual names."""
        columns = self.columns
        if chosen is None:
            return next((name for name in names if name in columns), None)
        if column_key(chosen) in columns:
            return column_key(chosen)
        if chosen.isdigit() and 1 <= int(chosen) <= len(columns):
            return columns[int(chosen) - 1]
        raise FeintError(f"{self.source}: no {role} column {chosen!r}; it has {', '.join(columns)}")


def column_key(name: object) -> str:
    """A header without its letter case and spacing."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, unpacked if its name ends in .gz."""
    try:
        raw = path.read_bytes()
        if path.suffix.lower() == ".gz":
            raw = gzip.decompress(raw)
        if encoding:
            return raw.decode(encoding).removeprefix("\ufeff")
    except (OSError, EOFError, zlib.error, UnicodeError, LookupError) as error:
        raise FeintError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from error
    match = charset_normalizer.from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise FeintError(f"{path}: is not UTF-8, UTF-16 or Windows-1252 text; name its --encoding")
    return str(match)


def lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that hold anything, numbered from 1."""
    return ((n, line) for n, line in enumerate(_LINE_BREAK.split(text), 1) if line.strip())


def read_table(path: Path, headers: set[str], encoding: str | None = None) -> Table:
    """Read CSV, TSV, JSON, JSON Lines or "label text" lines. A header row holds one of `headers`."""
    kind = suffix(path)
    if kind in (".xlsx", ".xls", ".parquet", ".zip"):
        raise FeintError(f"{path}: {kind} files are not supported; save it as CSV or JSON Lines")
    text = read_text(path, encoding)
    if kind in (".json", ".jsonl", ".ndjson") or text.lstrip().startswith(('{"', "[{")):
        table = Table(str(path), list(_json_rows(path, text)))
    elif kind in (".csv", ".tsv") or _find_header(text, headers):
        table = _delimited(path, text, headers)
    else:
        table = Table(str(path), list(_plain_rows(path, text)))
    if not table.rows:
        raise FeintError(f"{path}: holds no rows")
    return table


def _parse_json(path: Path, text: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise FeintError(f"{path}, line {line}, column {error.colno}: broken JSON: {error.msg}") from error
    except RecursionError:
        raise FeintError(f"{path}, line {first_line}: the JSON is nested too deeply") from None


def _json_rows(path: Path, text: str) -> Iterator[Row]:
    numbered = list(lines(text))
    if not numbered:
        return
    if len(numbered) > 1 and re.fullmatch(r"\s*\{.*\}\s*", numbered[0][1]):
        items = [(f"line {n}", _parse_json(path, line, n)) for n, line in numbered]
    else:
        items = [(f"item {n}", item) for n, item in enumerate(_records(_parse_json(path, text)), 1)]
    for place, item in items:
        if isinstance(item, str):
            item = {"text": item}
        if not isinstance(item, dict):
            raise FeintError(f"{path}, {place}: expected an object with named fields, found {item!r:.60}")
        yield Row(place, {column_key(name): value for name, value in item.items()})


def _records(document: Any) -> list[Any]:
    """The rows of a JSON document: a list, a list under one key, columns of values, or a lone row."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    nested = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(nested) == 1 and "question" not in document:
        return nested[0]
    if values and all(isinstance(v, dict) and v.keys() == values[0].keys() for v in values):
        values = [[column[key] for key in values[0]] for column in values]  # as pandas writes it
    if values and all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
        return [dict(zip(document, cells, strict=True)) for cells in zip(*values, strict=True)]
    return [document]


def _plain_rows(path: Path, text: str) -> Iterator[Row]:
    """Lines of "label text", or else one text a line.

    First words are labels if most are numbers or start with `__label__`, or if they are a few
    recurring words that do not open sentences the way "the" or "what" do.
    """
    numbered = list(lines(text))
    firsts = [line.split()[0] for _, line in numbered]
    coded = sum(bool(_CODED_LABEL.fullmatch(word)) for word in firsts) > len(firsts) / 2
    names = {word.lower() for word in firsts}
    named = 1 < len(names) <= len(firsts) / 2 and not names & FUNCTION_WORDS
    for (number, line), first in zip(numbered, firsts, strict=True):
        if coded and not _CODED_LABEL.fullmatch(first):
            raise FeintError(f"{path}, line {number}: has no label in front, unlike the other lines")
        cells = {"text": line.strip()}
        if coded or named:
            cells = {"label": first.removeprefix("__label__"), "text": line.strip()[len(first) :].lstrip()}
        yield Row(f"line {number}", cells)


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


def _find_header(text: str, headers: set[str]) -> tuple[int, str] | None:
    """The number of the header's line, and its delimiter."""
    best, found = (0, 0), None
    for _, (number, line) in zip(range(HEADER_WITHIN), lines(text[:100_000]), strict=False):
        for delimiter in DELIMITERS:
            cells = [column_key(cell.strip(' "')) for cell in line.split(delimiter)]
            score = (len(headers.intersection(cells)), len(cells))
            if score[0] > best[0] or (found and found[0] == number and score > best):
                best, found = score, (number, delimiter)
    return found


def _delimited(path: Path, text: str, headers: set[str]) -> Table:
    header = _find_header(text, headers)
    skipped, delimiter = (header[0] - 1, header[1]) if header else (0, _commonest_delimiter(path, text))
    if skipped:
        text = "\n" * skipped + _LINE_BREAK.split(text, maxsplit=skipped)[-1]
    try:
        records = list(_split(text, delimiter))
    except csv.Error as error:
        if delimiter != "\t":
            raise FeintError(f"{path}, {error}") from error
        records = list(_split(text, delimiter, quoted=False))  # most TSV files never quote
    if not records:
        return Table(str(path), [])
    first = records.pop(0)[1] if header else [""] * len(records[0][1])
    names = [column_key(name) or str(n) for n, name in enumerate(first, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1 and name in headers]:
        raise FeintError(f"{path}, line {skipped + 1}: two columns are called {repeated[0]!r}")
    rows = []
    for number, cells in records:
        if any(cell.strip() for cell in cells[len(names) :]):
            raise FeintError(
                f"{path}, line {number}: {len(cells)} cells under {len(names)} columns; "
                f"put a text that holds {delimiter!r} in double quotes"
            )
        if cells != first:
            rows.append(Row(f"line {number}", dict(zip(names, cells + [""] * len(names), strict=False))))
    return Table(str(path), rows, has_header=header is not None)


def _commonest_delimiter(path: Path, text: str) -> str:
    """Without a header: the delimiter that stands on most lines. Texts hold commas, so those lose ties."""
    sample = [line for _, line in lines(text[:100_000])]
    order = "\t;|," if suffix(path) != ".tsv" else "\t"
    best = max(order, key=lambda delimiter: sum(delimiter in line for line in sample))
    return best if any(best in line for line in sample) else order[-1]
