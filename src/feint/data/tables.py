"""The table that every format is read into, what its cells may hold, and the text of a file.

Each row remembers its place, so that an error can name it.
"""

import ast
import gzip
import json
import re
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from numbers import Number
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import charset_normalizer

from feint.errors import FeintError
from feint.progress import note
from feint.storage import shipped

T = TypeVar("T")
NAMES = shipped("data-files.toml")

# These limits are far above real use, so that a wrong or hostile file is refused at once.
MAX_BYTES = 2**30  # The size of a file, once it is unpacked.
MAX_TEXT = 1_000_000  # The characters in one text.

LINE_BREAK = re.compile(r"\r\n?|\n")
_SURROGATE = re.compile("[\ud800-\udfff]")
_STRING_LITERAL = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
# Python writes commas between the texts of a list or a tuple, and NumPy only spaces.
_TEXTS = rf"\s*+(?:(?:{_STRING_LITERAL})[,\s]*+)++"
_LIST_LITERAL = re.compile(rf"\[{_TEXTS}\]|\((?=\s*+(?:{_STRING_LITERAL}),){_TEXTS}\)")
_OPENS_AS_LITERAL = re.compile(r"""\s*+[\[({]\s*+[\]{"']""")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)*%?")


class NotText(str):
    """A date or an error in a workbook. It may serve as an id, but it is not a text that anyone wrote."""


class Row(NamedTuple):
    """One row's values by column, and its place for messages: "line 7", or "item 3" of a JSON list."""

    place: str
    cells: dict[str, Any]


@dataclass(frozen=True)
class Table:
    """Rows from any source. Without a header, the columns are called "1", "2" and so on."""

    source: str
    rows: list[Row]
    has_header: bool = True
    format: str = "a table"  # What it was read from, in words, such as "CSV".
    classes: Mapping[str, list[str]] = field(default_factory=dict)  # By column, where a data set numbers its classes.
    # Where the rows are a sample, these are their ids in the whole file, and the count of all its rows.
    ids_in_file: list[str] | None = None
    rows_in_file: int | None = None

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row.cells))

    def find(self, names: Iterable[str]) -> str | None:
        """The first of these columns that the table has."""
        return next((name for name in names if name in self.columns), None)

    def cells(self, column: str) -> list[Any]:
        return [row.cells.get(column) for row in self.rows]

    def each(self, read: Callable[[dict[str, Any]], T]) -> list[T]:
        """What `read` makes of each row's cells. Its ValueError is raised with the row's place."""
        results = []
        for row in self.rows:
            try:
                results.append(read(row.cells))
            except ValueError as error:
                raise FeintError(f"{self.source}, {row.place}: {error}") from None
        return results

    def mapped(self, change: Callable[[dict[str, Any]], dict[str, Any]]) -> "Table":
        """The same rows, with other cells."""
        changed = zip(self.rows, self.each(change), strict=True)
        return replace(self, rows=[Row(row.place, cells) for row, cells in changed])

    def filled(self, names: Iterable[str]) -> list[str]:
        """Those of these columns that hold anything."""
        return [name for name in names if name in self.columns and not all(map(is_blank, self.cells(name)))]

    def column(self, flag: str, chosen: str) -> str:
        """The column that the user chose with this flag, by name or number."""
        if column_key(chosen) in self.columns:
            return column_key(chosen)
        if is_integer(chosen) and 1 <= int(chosen) <= len(self.columns):
            return self.columns[int(chosen) - 1]
        raise FeintError(f"{self.source}: no column {chosen!r:.60}; choose {flag} from {listing(self.columns)}")

    def named_columns(self, flag: str, chosen: str | None) -> list[str]:
        """The columns in a value such as "a,b". It is tried whole first, since a header may hold a comma."""
        if chosen is None:
            return []
        names = [chosen] if column_key(chosen) in self.columns else chosen.split(",")
        return [self.column(flag, name.strip()) for name in names]

    def in_doubt(self, first: str, second: str, content: str, advice: str) -> str:
        """The refusal to choose between two columns."""
        return f"{self.source}: either {first!r} or {second!r} could hold {content}; choose with {advice}"

    def unused_columns(self, used: Iterable[str | None]) -> list[str]:
        """The other columns, except those that have neither a name nor any content."""
        taken = set(used)
        return [name for name in self.columns if name not in taken and (not is_integer(name) or self.filled([name]))]

    @cached_property
    def own_ids(self) -> list[str] | None:
        """The ids in the data, if every row has a different one."""
        cells = self.cells("id")
        ids = ["" if cell is None or isinstance(cell, list | dict) else encodable(str(cell).strip()) for cell in cells]
        return ids if all(ids) and len(set(ids)) == len(ids) else None

    @property
    def ids(self) -> list[str]:
        """The data's own ids, or else the rows' numbers."""
        return self.ids_in_file or self.own_ids or [*map(str, range(1, len(self.rows) + 1))]

    def announce(self, **columns_by_role: Iterable[str | None]) -> None:
        """Say in one line what was read. None stands for a column that the table lacks."""
        roles = {role: [*filter(None, names)] for role, names in columns_by_role.items()}
        roles |= {"id": ["id"]} if self.ids == self.own_ids else {}
        if unused := self.unused_columns(name for names in roles.values() for name in names):
            roles["unused"] = unused
        prefix = "" if self.has_header else "column "
        parts = [f"{role}: {listing([prefix + name for name in names]) or 'none'}" for role, names in roles.items()]
        layout = self.format if self.has_header else f"{self.format} without a header"
        note(f"{self.source}: read {len(self.rows)} row(s) from {layout}; {'; '.join(parts)}")


def listing(names: list[str], limit: int = 30) -> str:
    """Names for a message, cut short where they are very many or very long."""
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(name[:40] for name in names[:limit]) + rest


@lru_cache(typed=True)  # Every line of a JSON Lines file repeats the names.
def column_key(name: object) -> str:
    """A header without its letter case and spacing."""
    return re.sub(r"[\s_-]+", "_", encodable(str(name)).strip().casefold())


def keyed(item: Mapping[Any, Any]) -> dict[str, Any]:
    """A mapping's values as a row's cells."""
    return {column_key(name): value for name, value in item.items()}


def plain_value(value: Any) -> Any:
    """A value in JSON's types where it has a counterpart there: arrays, tuples and sets become lists."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple):
        return [plain_value(item) for item in value]
    if isinstance(value, dict):
        return {key: plain_value(item) for key, item in value.items()}
    if isinstance(value, bytes):
        # Bytes that are not UTF-8 become lone surrogates, which `text_fault` then reports.
        return value.decode(errors="surrogateescape")
    # pandas has its own marks for a missing value. They are known by name, so that it need not be installed.
    return None if type(value).__name__ in ("NAType", "NaTType") else value


def is_blank(value: object) -> bool:
    """None, white space, or NaN, which alone differs from itself."""
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def as_text(value: object, problem: str = "expected a text") -> str:
    """A text or a number as text. None and NaN are an empty one.

    Anything else raises a ValueError that opens with `problem`, because a model must never be given a value's `repr`.
    So does a text that is too long. The caller knows its place.
    """
    if value is not None and (isinstance(value, bool) or not isinstance(value, str | Number)):
        raise ValueError(f"{problem}: found the {type(value).__name__} {value!r:.60}")
    text = "" if value is None or value != value else str(value)
    if len(text) > MAX_TEXT:
        raise ValueError(f"found a text of {len(text):,} characters, which is over the limit of {MAX_TEXT:,}")
    return text


def text_fault(*values: object) -> str | None:
    """Why a row with these values cannot be scored although the rest of its file can, or None."""
    for value in values:
        if isinstance(value, NotText):
            return f"the cell holds a date or a spreadsheet's error, not a text: {value}"
        if isinstance(value, str) and (found := _SURROGATE.search(value)):
            return f"the text is not valid Unicode: it holds the lone surrogate {encodable(found[0])}"
    return None


def encodable(text: str) -> str:
    """A text that can be written as UTF-8: a lone surrogate, which is half a character, is spelt out."""
    return text.encode(errors="backslashreplace").decode()


def parsed(cell: object) -> Any:
    """The list or object that JSON, Python or NumPy wrote into a cell. Any other cell stays as it is."""
    if not isinstance(cell, str) or not _OPENS_AS_LITERAL.match(cell):
        return cell
    text = cell.strip()
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    # Python warns of an unknown escape such as "\d", and runs out of memory on very deep brackets.
    failures = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError)
    with suppress(*failures), warnings.catch_warnings(action="ignore"):
        if _LIST_LITERAL.fullmatch(text):
            return [ast.literal_eval(literal) for literal in re.findall(_STRING_LITERAL, text)]
        if len(text) <= MAX_TEXT and re.match(r"\[?\s*+\{", text):
            return ast.literal_eval(text)
    return cell


def listed_texts(cell: object) -> list[str] | None:
    """The texts of a list that was written into one cell, or None if it holds no such list."""
    items = parsed(cell)
    return items if isinstance(items, list) and all(isinstance(item, str) for item in items) else None


def is_number(cell: str) -> bool:
    """Whether a cell holds a number as people write one: 7, -0.5, 1,000 or 40%."""
    return bool(_NUMBER.fullmatch(cell.strip()))


def is_integer(text: str) -> bool:
    """Whether `int` takes this text. It refuses "²", which `isdigit` allows, and thousands of digits."""
    return bool(re.fullmatch(r"[+-]?\d{1,100}", text))


def suffix(path: Path) -> str:
    """The ending that tells a file's format: ".csv" for both a.CSV and a.csv.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def require_size(path: object, size: int) -> None:
    """Refuse a file of more than `MAX_BYTES`."""
    if size > MAX_BYTES:
        raise FeintError(f"{path}: is larger than the limit of {MAX_BYTES / 2**30:g} GiB, unpacked; split it")


@contextmanager
def reading(path: Path, *faults: type[Exception], advice: str = "") -> Iterator[None]:
    """Name the file in an error of the system, of gzip or of a codec, and in the `faults` of a format's parser."""
    faults += (OSError, EOFError, zlib.error, ValueError, LookupError)
    try:
        yield
    except FeintError:
        raise
    except faults as error:
        cause = getattr(error, "strerror", None) or f"{error}{advice}"
        raise FeintError(f"{path}: cannot be read: {cause}") from error


def opener(path: Path) -> Callable[..., Any]:
    """The function that opens a file of this name, which may end in .gz."""
    return gzip.open if path.suffix.lower() == ".gz" else open


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, unpacked if its name ends in .gz."""
    with reading(path), opener(path)(path, "rb") as file:
        require_size(path, path.stat().st_size)
        if isinstance(file, gzip.GzipFile):
            # Seeking measures the unpacked size without holding the content in memory.
            require_size(path, file.seek(MAX_BYTES + 1))
            file.rewind()
        return file.read().decode(encoding).removeprefix("\ufeff") if encoding else decoded(path, file.read())


def decoded(path: Path, raw: bytes) -> str:
    match = charset_normalizer.from_bytes(
        raw, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
    ).best()
    if match is None:
        raise FeintError(f"{path}: is not UTF-8, UTF-16 or Windows-1252 text; name its --encoding")
    return str(match)


def lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that hold anything, numbered from 1."""
    return ((number, line) for number, line in enumerate(LINE_BREAK.split(text), 1) if line.strip())
