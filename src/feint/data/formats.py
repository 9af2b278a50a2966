"""A file or a Python value to a table: JSON, plain lines, workbooks, Parquet, frames and lists.

A file's format follows from its name and its content. CSV and TSV are in `delimited`.
"""

import json
import os
import re
import warnings
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import accumulate, takewhile
from pathlib import Path
from typing import Any

from feint.data import delimited, tables
from feint.data.delimited import Layout, header_names
from feint.data.tables import NAMES, Row, Table, column_key, keyed, lines, plain_value, reading, require_size, suffix
from feint.errors import FeintError, needs_extra
from feint.options.catalogue import DataOptions
from feint.progress import warn
from feint.storage import PathLike
from feint.text.words import FUNCTION_WORDS

Data = PathLike | Table | Iterable[str | Sequence[Any] | Mapping[str, Any]]

PYTHON_LIST = "a list"
SUFFIXES = NAMES["suffixes"]
LINE_FREE_SUFFIXES = (*SUFFIXES["unread"], *SUFFIXES["workbook"], *SUFFIXES["parquet"])
SAMPLE = 100_000  # This many characters show how a file is written.
MAX_NESTING = 100  # The levels of lists and objects in JSON.
MAX_LABEL_WORDS = 200  # Lines that open with more different words than this are plain texts.
MAX_RATING = 10  # Ratings up to this may have gaps, as where the middle ones were left out.

_OPENS_AS_JSON = re.compile(r'\s*+(?:\[\{|\[?\s*+\{\s*+")')
OPENS_AS_MARKUP = re.compile(r"\s*+(?:<\?xml|<!doctype|\{\\rtf|%PDF-|%YAML)", re.IGNORECASE)
_CODE_FENCE = re.compile(r"```\w*+([\r\n].*[\r\n])```\s*+", re.DOTALL)
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.?)*+"?|([\[\]{}])', re.DOTALL)
_SMALL_NUMBER = re.compile(r"[+-]?\d{1,3}(\.0)?")
_FASTTEXT = re.compile(r"(?<!\S)__label__(\S+)\s*")
_PLURAL = re.compile(r"[a-z]+[^\Wisu]s\W*")
_BARE_LABEL = re.compile(r"[+-]?\w[\w.-]*")
# A formula that sums up a column: its group is the range's column, or None for a column of an Excel table.
_TOTAL = re.compile(
    r"=(?:SUM|SUBTOTAL|AVERAGE|COUNTA?)\((?:\d+, ?)?(?:\$?([A-Z]+)\$?\d+:\$?\1\$?\d+|\w*\[[^@\[\]]+\])\)", re.IGNORECASE
)


def as_table(data: Data, headers: Iterable[str], options: DataOptions) -> Table:
    """The rows of a file, a data frame, or a Python list of texts, (text, label) pairs or mappings.

    A file's header is the row that holds one of `headers`, or a name that the options give.
    """
    if options.no_labels and options.label_column is not None:
        raise FeintError(f"--label-column {options.label_column} and --no-labels contradict each other")
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        table = _file_table(Path(data), header_names(headers, options), options)
    elif options.encoding is not None:
        raise FeintError(f"--encoding {options.encoding}: applies to text files only, and the data are not a file")
    else:
        table = _frame_table(data) if is_frame(data) else _list_table(data)
    if not table.rows:
        raise FeintError(f"{table.source}: holds no rows")
    return table


def _file_table(path: Path, headers: set[str], options: DataOptions) -> Table:
    name, _, sheet = path.name.partition(":")  # A sheet is named as in `reviews.xlsx:Test`.
    path, sheet = (path.with_name(name), sheet) if suffix(Path(name)) in SUFFIXES["workbook"] else (path, "")
    if suffix(path) not in (*SUFFIXES["workbook"], *SUFFIXES["parquet"]):
        return text_table(path, read_text_format(path, options.encoding), headers, options)
    if options.encoding is not None:
        raise FeintError(f"--encoding {options.encoding}: applies to text files only, and {path} is not one")
    if suffix(path) in SUFFIXES["parquet"]:
        return _parquet_table(path)
    return _workbook_table(path, sheet, headers, options)


def read_text_format(path: Path, encoding: str | None) -> str:
    """A file's text, unless its name or its opening shows a format that Feint would misread."""
    advice = "save it as CSV or JSON"
    if suffix(path) in LINE_FREE_SUFFIXES:
        raise FeintError(f"{path}: {suffix(path)} files are not read; {advice}")
    text = tables.read_text(path, encoding)
    if found := OPENS_AS_MARKUP.match(text):
        raise FeintError(f"{path}: opens with {found[0].strip()!r}, and such files are not read; {advice}")
    fenced = _CODE_FENCE.fullmatch(text)  # Rows that were copied from a chat come in one.
    return fenced[1] if fenced else text


def text_table(path: Path, text: str, headers: set[str], options: DataOptions) -> Table:
    """Where the name does not tell the format, the content does: JSON, columns, or else plain lines."""
    if is_json(path, text):
        return _json_table(path, text, headers)
    if layout := layout_of(path, text, headers, options):
        return delimited.read_table(path, text, layout, headers)
    return _plain_table(path, text, options)


def layout_of(path: Path, text: str, headers: set[str], options: DataOptions) -> Layout | None:
    """How the lines part into columns, or None if they are plain."""
    sample = [line.strip() for line in delimited.opening(text).values()]
    is_table = suffix(path) in (".csv", ".tsv")
    opens_with_labels = _mostly_numbers(line.split(" ")[0] for line in sample) or _most(map(_FASTTEXT.match, sample))
    if (is_table or not opens_with_labels) and (layout := delimited.find_header(path, text, headers, options)):
        return layout
    if not is_table and (delimiter := _column_delimiter(text, sample, options.no_labels)):
        return Layout(delimiter)
    # Only a table could have another column of labels.
    if is_table or column_key(options.label_column or "1") not in ("1", "label"):
        return Layout(delimited.commonest_delimiter(path, text))
    return None


def _column_delimiter(text: str, sample: list[str], no_labels: bool) -> str | None:
    """What parts these lines into columns, if they are a table without a header."""
    if _most(map(_FASTTEXT.search, sample)):
        return None
    if _most("\t" in line for line in sample):
        return None if _is_label_tab_text(text, sample) else "\t"
    if no_labels or len(sample) < 2:
        return None
    for mark in ";|,":
        rows = [line.split(mark) for line in sample]
        if all(cells[1:] for cells in rows):
            # A label is one word at the same end of every line. Prose puts a space behind the mark.
            is_last = all(_BARE_LABEL.fullmatch(cells[-1]) for cells in rows)
            if is_last or all(_BARE_LABEL.fullmatch(cells[0]) and not cells[1].startswith(" ") for cells in rows):
                return mark
    return None


def _is_label_tab_text(text: str, sample: list[str]) -> bool:
    """Whether lines with tabs are just a label and a text, which need no table's quoting rules."""
    rows = [line.split("\t") for line in sample]
    if not all(len(cells[0].split()) == 1 for cells in rows) or _most(cells[2:] for cells in rows):
        return False
    # A spreadsheet shows itself by a quoted label, a doubled quotation mark, or a quoted text that spans lines.
    quoted = delimited.QUOTED_CELL.findall(text[:SAMPLE])
    if text.lstrip().startswith('"') or any('""' in cell or ("\n" in cell and "\t" not in cell) for cell in quoted):
        return False
    return _may_be_labels([cells[0] for cells in rows]) and not _mostly_numbers(cells[-1] for cells in rows)


def _most(signs: Iterable[object]) -> bool:
    return sum(1 if sign else -1 for sign in signs) > 0


def _mostly_numbers(words: Iterable[str]) -> bool:
    """Whether most are small numbers, with which few sentences open."""
    return _most(map(_SMALL_NUMBER.fullmatch, words))


# JSON and JSON Lines


def is_json(path: Path, text: str) -> bool:
    return suffix(path) in SUFFIXES["json"] or bool(_OPENS_AS_JSON.match(text))


def is_json_lines(text: str) -> bool:
    """Whether the first of several lines is a whole object."""
    return bool(re.match(r"\s*+\{[^\r\n]*\}[^\S\r\n]*+[\r\n]\s*+\S", text))


def parse_json(path: Path, text: str, first_line: int = 1) -> Any:
    """One JSON value. `first_line` is the line of the file on which `text` starts."""
    # Brackets are counted before parsing, because the parser would exhaust the stack.
    if text.count("[") + text.count("{") > MAX_NESTING:
        steps = (1 if mark in "[{" else -1 for found in _STRING_OR_BRACKET.finditer(text) if (mark := found[1]))
        if any(depth > MAX_NESTING for depth in accumulate(steps)):
            raise FeintError(f"{path}, line {first_line}: the JSON is nested deeper than the limit of {MAX_NESTING}")
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise FeintError(f"{path}, line {line}, column {error.colno}: broken JSON: {error.msg}") from error
    except ValueError as error:  # Python refuses a number of thousands of digits.
        raise FeintError(f"{path}, line {first_line}: broken JSON: {error}") from error


def _json_table(path: Path, text: str, headers: set[str]) -> Table:
    """The rows of JSON Lines, or of one JSON document."""
    if not text.strip() or is_json_lines(text):
        items = [(f"line {number}", parse_json(path, line, number)) for number, line in lines(text)]
        layout = "JSON Lines"
    else:
        records = _records(path, parse_json(path, text), headers)
        items = [(f"item {number}", item) for number, item in enumerate(records, 1)]
        layout = "JSON"
    rows = []
    for place, item in items:
        if not isinstance(item, dict | str):
            raise FeintError(f"{path}, {place}: expected an object with named fields, found {item!r:.60}")
        rows.append(Row(place, keyed(item) if isinstance(item, dict) else {"text": item}))
    return Table(str(path), rows, format=layout)


def _records(path: Path, document: Any, headers: set[str]) -> list[Any]:
    """The rows of a JSON document: a list, a list under one key, columns of values, or a lone row."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    # A lone row may itself hold a list of objects, which could pass for the rows.
    cells = keyed(document)
    has_text = any(isinstance(cell, str) for name, cell in cells.items() if name in headers)
    if "qas" in cells or (suffix(path) != ".json" and "data" not in cells and (has_text or "vars" in cells)):
        return [document]
    values = list(document.values())
    nested = [key for key, value in document.items() if isinstance(value, list) and value and type(value[0]) is dict]
    if nested and "question" not in document:
        if len(nested) > 1:
            raise FeintError(f"{path}: either {nested[0]!r} or {nested[1]!r} could hold the rows; save one by itself")
        return list(document[nested[0]])
    if values and all(isinstance(v, dict) and v.keys() == values[0].keys() for v in values):
        values = [[column[key] for key in values[0]] for column in values]  # pandas keys each column by row.
    if values and all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


# One example a line, with or without a label


def _plain_table(path: Path, text: str, options: DataOptions) -> Table:
    """Lines of "label text", or else one text a line. Where both would fit, the options must say which."""
    rows = [Row(f"line {number}", {"text": line.strip()}) for number, line in lines(text)]
    has_header = bool(rows) and rows[0].cells["text"].casefold().split() == ["label", "text"]
    whole = Table(str(path), rows[has_header:], format="plain lines")
    texts = whole.cells("text")
    if _most(map(_FASTTEXT.search, texts)):
        several = any(_FASTTEXT.findall(line)[1:] for line in texts)
        return replace(whole.mapped(lambda cells: _fasttext_cells(cells["text"], several)), format="fastText lines")
    first_words = [line.split()[0] for line in texts]
    # A tab, like a header, shows that the first word is no part of the text, even if no labels are wanted.
    by_looks = not (options.label_column or has_header or all("\t" in line for line in texts))
    if by_looks and (options.no_labels or not _may_be_labels(first_words)):
        return whole
    are_numbers = _mostly_numbers(first_words)
    table = whole.mapped(lambda cells: _label_and_text(cells["text"], are_numbers))
    if not by_looks or _are_plainly_labels(first_words):
        return replace(table, format='lines of "label text"')
    _check_first_words(table)
    return replace(table, format='lines of "label text" (--no-labels keeps them whole)')


def _fasttext_cells(line: str, several: bool) -> dict[str, Any]:
    """fastText takes every word with its prefix for a label, wherever in the line it stands."""
    if not (labels := _FASTTEXT.findall(line)):
        raise ValueError("has no label with __label__, unlike the other lines")
    return {"label": labels if several else labels[0], "text": _FASTTEXT.sub("", line).strip()}


def _label_and_text(line: str, needs_a_number: bool) -> dict[str, Any]:
    label = line.split()[0]
    if needs_a_number and not _SMALL_NUMBER.fullmatch(label):
        raise ValueError(
            "has no label in front, unlike the other lines; if their numbers belong to the texts, pass --no-labels"
        )
    return {"label": label, "text": line.removeprefix(label).lstrip()}


def _may_be_labels(first_words: list[str]) -> bool:
    """Whether first words are small numbers, or a few words that recur and are mostly not "the" or "what"."""
    recur = 1 < len(set(first_words)) <= min(len(first_words) / 2, MAX_LABEL_WORDS)
    return _mostly_numbers(first_words) or (recur and not _most(word.lower() in FUNCTION_WORDS for word in first_words))


def _are_plainly_labels(first_words: list[str]) -> bool:
    """Whether they are the usual names of classes, or numbers that count classes from 0."""
    if not _mostly_numbers(first_words):
        return all(word.lower() in NAMES["labels"]["first_words"] for word in first_words)
    numbers = {int(float(word)) for word in first_words}
    return numbers <= {-1, 0, 1} or (numbers == set(range(len(numbers))) and len(numbers) < len(first_words))


def _check_first_words(table: Table) -> None:
    """Other numbers that recur are labels too, as stars are, unless they count things, as in "3 nights"."""
    first_words = table.cells("label")
    doubt = (
        f"{table.source}, {table.rows[0].place}: its first word, {first_words[0]!r:.40}, could be a label or part of "
        "the text, as on the other lines; pass --label-column 1 for labels, or --no-labels for whole lines"
    )
    if not _mostly_numbers(first_words):
        raise FeintError(doubt)
    numbers = {int(float(word)) for word in first_words}
    count_things = _most(_opens_with_a_plural(row.cells["text"]) for row in table.rows if row.cells["label"] != "1")
    count_from_one = numbers == set(range(1, len(numbers) + 1))
    are_ratings = max(numbers) <= MAX_RATING and len(numbers) <= len(first_words) / 2 and not count_things
    if len(numbers) == len(first_words) or not (count_from_one or are_ratings or 0 in numbers):
        raise FeintError(doubt)
    if count_things or not (count_from_one or are_ratings):
        warn(f"{doubt}. It is read as a label")


def _opens_with_a_plural(text: str) -> bool:
    """Whether it does so as "rooms were dirty" and "large pizzas" do, but not "the rooms were dirty"."""
    words = takewhile(lambda word: word not in FUNCTION_WORDS, text.lower().split(maxsplit=2)[:2])
    return any(_PLURAL.fullmatch(word) for word in words)


# Excel workbooks


def _workbook_table(path: Path, name: str, headers: set[str], options: DataOptions) -> Table:
    """The sheet that is named, or else the only one with a known header, or with anything at all."""
    sheets = _sheets(path)
    filled = [title for title, (records, _) in sheets.items() if records]
    header_at = {title: delimited.header_row(sheets[title][0], headers) for title in sheets}
    with_header = [title for title in filled if header_at[title] is not None]
    chosen = [title for title in sheets if title.casefold() == name.casefold()] if name else with_header or filled
    if not filled:
        return Table(str(path), [])
    if len(chosen) != 1:
        raise FeintError(f"{path}: has the sheets {', '.join(filled)}; name one, as in {path.name}:{filled[0]}")
    records, summing_places = sheets[chosen[0]]
    header = header_at[chosen[0]]
    if header is not None:
        place = f"{path}, row {records[header][0]}"
        header = header if delimited.is_header(place, records, header, headers, options) else None
    rows = delimited.tabulate(path, records[header or 0 :], headers, header is not None, "row")
    rows = delimited.without_totals(path, rows, summing_places)
    return Table(str(path), rows, header is not None, f"the Excel sheet {chosen[0]!r}")


def _sheets(path: Path) -> dict[str, tuple[delimited.Records, set[str]]]:
    """The visible sheets. The file is opened twice, since openpyxl gives either formulas or their results."""
    with needs_extra("tables", str(path)):
        from openpyxl import load_workbook
    # openpyxl passes on whatever its zip and XML parsers raise.
    with reading(path, Exception, advice="; it is damaged, locked by a password or no workbook"):
        with zipfile.ZipFile(path) as archive:
            require_size(path, sum(entry.file_size for entry in archive.infolist()))
        with (
            warnings.catch_warnings(action="ignore"),  # They concern styles and other things that are not read.
            closing(load_workbook(path, read_only=True, data_only=True)) as results,
            closing(load_workbook(path, read_only=True)) as formulas,
        ):
            visible = (sheet for sheet in results.worksheets if sheet.sheet_state == "visible")
            return {sheet.title: _sheet(sheet, formulas[sheet.title]) for sheet in visible}


def _sheet(results: Any, formulas: Any) -> tuple[delimited.Records, set[str]]:
    """One sheet's records, and the places of the rows that add up the columns above them."""
    for view in (results, formulas):
        view.reset_dimensions()  # Some programs record a wrong size.
    records, summing_places = [], set()
    for number, (row, sources) in enumerate(zip(results.iter_rows(), formulas.iter_rows(), strict=True), 1):
        cells = [_content(cell, source.value) for cell, source in zip(row, sources, strict=True)]
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            records.append((number, cells))
        # A number that somebody typed makes it a row of data.
        if any(map(_adds_up, sources)) and not any(isinstance(source.value, int | float) for source in sources):
            summing_places.add(f"row {number}")
    return records, summing_places


def _content(cell: Any, source: object) -> str:
    """A cell as text. One that starts with "=" and was never calculated is the text that it was written as."""
    from openpyxl.utils.escape import unescape

    value = source if cell.value is None and cell.data_type != "str" else cell.value
    if value is None:
        return ""
    if not isinstance(value, str | int | float) or cell.data_type == "e":
        # openpyxl gives an array formula as an object, which has the formula as its `text`.
        return tables.NotText(getattr(value, "text", value))
    # Excel escapes each half of an emoji by itself, and the trip through UTF-16 joins the two again.
    return unescape(str(value)).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _adds_up(cell: Any) -> bool:
    """Whether it has a formula that sums up the column it stands in."""
    found = _TOTAL.fullmatch(str(cell.value))
    return found is not None and found[1] in (None, cell.column_letter)


# Tables whose cells have types: Python lists, data frames, Hugging Face data sets and Parquet files


def _list_table(data: object) -> Table:
    """The rows of a Python list of texts, (text, label) pairs or mappings."""
    if isinstance(data, Mapping | bytes) or not isinstance(data, Iterable):
        raise FeintError(f"data are a file's name, a list of rows or a data frame, not a {type(data).__name__}")
    rows = []
    for number, given in enumerate(data, 1):
        # A set has no order that could tell the text from the label.
        item = given if isinstance(given, set | frozenset) else plain_value(given)
        if isinstance(item, Mapping):
            cells = keyed(plain_value(dict(item)))
        elif isinstance(item, str) or tables.is_blank(item):  # A frame's column has None or NaN for no text.
            cells = {"text": item}
        elif isinstance(item, Sequence) and len(item) == 2:
            cells = {"text": item[0], "label": item[1]}
        else:
            raise FeintError(f"data, item {number}: expected a text, a (text, label) pair or a mapping")
        rows.append(Row(f"item {number}", cells))
    return Table("data", rows, format=PYTHON_LIST)


def is_frame(data: object) -> bool:
    """Frames are known by their attributes, so that none of their libraries has to be imported."""
    return hasattr(data, "columns") or hasattr(data, "column_names")


def _frame_table(frame: Any) -> Table:
    """The rows of a Hugging Face data set, or of a pandas, Arrow or Polars table."""
    if isinstance(frame, Mapping):
        raise FeintError(f"the data have the splits {', '.join(frame)}; pass one of them, as in data['test']")
    if hasattr(frame, "features"):  # Only Hugging Face data sets have features.
        return _typed_table("data", frame.with_format(None), frame.features.to_dict() if frame.features else {})
    if not hasattr(frame, "isna"):  # Only pandas frames have this method.
        return _typed_table("data", frame.to_pylist() if hasattr(frame, "to_pylist") else frame.to_dicts(), {})
    if frame.columns.has_duplicates:
        raise FeintError(f"data: two columns are called {frame.columns[frame.columns.duplicated()][0]!r}")
    frame = frame.reset_index() if frame.index.name not in (None, *frame.columns) else frame
    has_header = list(frame.columns) != list(range(frame.shape[1]))  # Without one, pandas numbers the columns from 0.
    frame = frame if has_header else frame.rename(columns=lambda index: index + 1)
    # pandas makes NaN of a blank cell, and a blank answer means "no answer".
    rows = frame.astype(object).where(frame.notna(), "").to_dict("records")
    return replace(_typed_table("data", rows, {}), has_header=has_header)


def _parquet_table(path: Path) -> Table:
    with needs_extra("tables", str(path)):
        from pyarrow import ArrowException, parquet
    with reading(path, OverflowError, ArrowException), parquet.ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        require_size(path, sum(group.total_byte_size for group in groups))
        rows, size = [], 0
        # Repeated values are stored once, so the rows can swell far past the recorded size.
        for batch in file.iter_batches(256):
            require_size(path, size := size + batch.nbytes)
            rows += batch.to_pylist()
        match json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}")):
            case {"info": {"features": dict(features)}}:
                return _typed_table(str(path), rows, features, "Parquet")
    return _typed_table(str(path), rows, {}, "Parquet")


def _typed_table(source: str, items: Iterable[Any], features: Mapping[str, Any], layout: str = "a data frame") -> Table:
    """Hugging Face keeps a class as a number, and its name among the `features`."""
    classes = keyed({name: _class_names(feature) for name, feature in features.items()})
    rows = []
    for number, item in enumerate(items, 1):
        cells = {name: _named(plain_value(value), classes.get(name, [])) for name, value in keyed(item).items()}
        if any(value not in (None, "") for value in cells.values()):
            rows.append(Row(f"row {number}", cells))
    return Table(source, rows, format=layout, classes=classes)


def _class_names(feature: object) -> list[str]:
    """The classes of a Hugging Face column that holds one, or a list of them. Any other column has none."""
    match feature:
        case {"_type": "ClassLabel", "names": list(names)} | {"feature": {"_type": "ClassLabel", "names": list(names)}}:
            return [str(name) for name in names]
    return []


def _named(value: Any, classes: list[str]) -> Any:
    """A cell with each class's name in place of its number. A negative number means that it has no label."""
    if classes and isinstance(value, list):
        return [_named(item, classes) for item in value]
    if classes and isinstance(value, int) and value < len(classes):
        return classes[value] if value >= 0 else None
    return value
