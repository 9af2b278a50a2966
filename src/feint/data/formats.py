"""A file or a Python value to a table: JSON, plain lines, workbooks, Parquet, frames and lists.

A file's format follows from its name and its content. CSV and TSV are in `delimited`.
"""

import json
import math
import os
import re
import warnings
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from feint.data import delimited, tables
from feint.data.tables import NAMES, Row, Table, column_key, keyed, lines, plain_value, reading, require_size, suffix
from feint.errors import FeintError, needs_extra
from feint.options.groups import DataOptions
from feint.storage import PathLike
from feint.text.words import FUNCTION_WORDS

Data = PathLike | Table | Iterable[str | Sequence[Any] | Mapping[str, Any]]

PYTHON_LIST = "a list"
SUFFIXES = NAMES["suffixes"]
LINE_FREE_SUFFIXES = (*SUFFIXES["unread"], *SUFFIXES["workbook"], *SUFFIXES["parquet"])
MAX_NESTING = 100  # The levels of lists and objects in JSON.
MAX_LABEL_WORDS = 200  # Lines that open with more different words than this are plain texts.
FASTTEXT = "__label__"

_OPENS_AS_JSON = re.compile(r'\s*+(?:\[\{|\[?\s*+\{\s*+")')
OPENS_AS_MARKUP = re.compile(r"\s*+(?:<\?xml|<!doctype|\{\\rtf|%PDF-|%YAML)", re.IGNORECASE)
_CODE_FENCE = re.compile(r"```\w*+([\r\n].*[\r\n])```\s*+", re.DOTALL)
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.?)*+"?|([\[\]{}])', re.DOTALL)
_SMALL_NUMBER = re.compile(r"[+-]?\d{1,3}(\.0)?")
_FASTTEXT_LABEL = re.compile(rf"(?<!\S){FASTTEXT}(\S+)\s*")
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
    else:
        _require_no_encoding(options, "the data are not a file")
        table = _frame_table(data) if is_frame(data) else _list_table(data)
    if not table.rows:
        raise FeintError(f"{table.source}: holds no rows")
    return table


def header_names(usual: Iterable[str], options: DataOptions) -> set[str]:
    chosen = [options.text_column, options.label_column]
    chosen += [options.question_column, options.context_column, options.answer_column]
    names = [*usual, *(name for value in chosen if value for name in (value, *value.split(",")))]
    return {column_key(name) for name in names if name and not tables.is_integer(name.strip())}


def _file_table(path: Path, headers: set[str], options: DataOptions) -> Table:
    name, _, sheet = path.name.partition(":")  # A sheet is named as in `reviews.xlsx:Test`.
    if sheet and suffix(Path(name)) in SUFFIXES["workbook"]:
        path = path.with_name(name)
    if suffix(path) in SUFFIXES["workbook"]:
        _require_no_encoding(options, f"{path} is a workbook")
        return _workbook_table(path, sheet if path.name == name else "", headers)
    if suffix(path) in SUFFIXES["parquet"]:
        _require_no_encoding(options, f"{path} is a Parquet file")
        return _parquet_table(path)
    return text_table(path, read_text_format(path, options.encoding), headers, options)


def text_table(path: Path, text: str, headers: set[str], options: DataOptions) -> Table:
    """Where the name does not tell the format, the content does: JSON, a header, columns, or else plain lines."""
    if is_json(path, text):
        return _json_table(path, text, headers)
    has_coded_labels = _mostly_coded([line.strip().split(" ")[0] for _, line in lines(text[: delimited.SAMPLE])])
    if suffix(path) in (".csv", ".tsv") or (not has_coded_labels and delimited.find_header(path, text, headers)):
        return delimited.read_table(path, text, headers)
    if delimiter := _column_delimiter(text, options.no_labels):
        return delimited.read_table(path, text, set(), delimiter=delimiter)
    if column_key(options.label_column or "1") not in ("1", "label"):  # Only a table could have that column.
        return delimited.read_table(path, text, headers)
    return _plain_table(path, text, options)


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


def _require_no_encoding(options: DataOptions, reason: str) -> None:
    if options.encoding is not None:
        raise FeintError(f"--encoding {options.encoding}: applies to text files only, and {reason}")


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
        if isinstance(item, str):
            item = {"text": item}
        if not isinstance(item, dict):
            raise FeintError(f"{path}, {place}: expected an object with named fields, found {item!r:.60}")
        rows.append(Row(place, keyed(item)))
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
    numbered = [(f"line {number}", line.strip()) for number, line in lines(text)]
    if _is_fasttext([line for _, line in numbered]):
        return _fasttext_table(path, numbered)
    has_header = bool(numbered) and numbered[0][1].casefold().split() == ["label", "text"]
    numbered = numbered[has_header:]
    first_words = [line.split()[0] for _, line in numbered]
    # A tab, like a header, shows that the first word is no part of the text, even if no labels are wanted.
    by_looks = not (options.label_column or has_header or all("\t" in line for _, line in numbered))
    if by_looks and (options.no_labels or not _may_be_labels(first_words)):
        return Table(str(path), [Row(place, {"text": line}) for place, line in numbered], format="plain lines")
    coded = _mostly_coded(first_words)
    rows = []
    for (place, line), word in zip(numbered, first_words, strict=True):
        if coded and not _SMALL_NUMBER.fullmatch(word):
            raise FeintError(
                f"{path}, {place}: has no label in front, unlike the other lines; "
                "if their numbers belong to the texts, pass --no-labels"
            )
        rows.append(Row(place, {"label": word, "text": line[len(word) :].lstrip()}))
    if by_looks and not _are_plainly_labels(first_words):
        raise FeintError(
            f"{path}, {rows[0].place}: its first word, {first_words[0]!r:.40}, could be a label or part of the text, "
            "as on the other lines; pass --label-column 1 for labels, or --no-labels for whole lines"
        )
    return Table(str(path), rows, format='lines of "label text"', first_words_are_labels=by_looks)


def _may_be_labels(first_words: list[str]) -> bool:
    """Whether first words are small numbers, or a few words that recur and are mostly not "the" or "what"."""
    half = len(first_words) / 2
    recur = 1 < len(set(first_words)) <= min(half, MAX_LABEL_WORDS)
    return _mostly_coded(first_words) or (recur and sum(word.lower() in FUNCTION_WORDS for word in first_words) <= half)


def _are_plainly_labels(first_words: list[str]) -> bool:
    """Whether they are the usual names of classes, or numbers that count classes. "3 nights" opens with neither."""
    if not _mostly_coded(first_words):
        return all(word.lower() in NAMES["labels"]["first_words"] for word in first_words)
    numbers = {int(float(word)) for word in first_words}
    count_classes = 0 in numbers or numbers == set(range(1, len(numbers) + 1))
    return numbers <= {-1, 0, 1} or (count_classes and len(numbers) < len(first_words))


def _mostly_coded(words: list[str]) -> bool:
    """Whether most are labels that few sentences open with: small numbers, or words with fastText's prefix."""
    return sum(word.startswith(FASTTEXT) or bool(_SMALL_NUMBER.fullmatch(word)) for word in words) > len(words) / 2


def _is_fasttext(sample: list[str]) -> bool:
    return sum(bool(_FASTTEXT_LABEL.search(line)) for line in sample) > len(sample) / 2


def _fasttext_table(path: Path, numbered: list[tuple[str, str]]) -> Table:
    """fastText takes every word with its prefix for a label, wherever in the line it stands."""
    labels_by_line = [_FASTTEXT_LABEL.findall(line) for _, line in numbered]
    several = any(len(labels) > 1 for labels in labels_by_line)
    rows = []
    for (place, line), labels in zip(numbered, labels_by_line, strict=True):
        if not labels:
            raise FeintError(f"{path}, {place}: has no label with {FASTTEXT}, unlike the other lines")
        rows.append(
            Row(place, {"label": labels if several else labels[0], "text": _FASTTEXT_LABEL.sub("", line).strip()})
        )
    return Table(str(path), rows, format="fastText lines")


def _column_delimiter(text: str, no_labels: bool) -> str | None:
    """What parts these lines into columns, if they are a table without a header."""
    sample = [line.strip() for line in delimited.unquoted_lines(text[: delimited.SAMPLE])]
    if len(text) > delimited.SAMPLE:
        del sample[-1:]  # It may have been cut short.
    if not sample or _is_fasttext(sample):
        return None
    if sum("\t" in line for line in sample) > len(sample) / 2:
        return None if _is_label_tab_text(text[: delimited.SAMPLE], sample) else "\t"
    if no_labels or len(sample) < 2:
        return None
    return next((mark for mark in ";|," if _parts_off_a_label(mark, sample)), None)


def _is_label_tab_text(text: str, sample: list[str]) -> bool:
    """Whether lines with tabs are just a label and a text, which need no table's quoting rules."""
    rows = [line.split("\t") for line in sample]
    if not all(len(cells[0].split()) == 1 for cells in rows) or sum(len(cells) > 2 for cells in rows) > len(rows) / 2:
        return False
    # A spreadsheet shows itself by a doubled quotation mark, or by a quoted text that goes on in the next line.
    contents = (found[1] for found in delimited.QUOTED_CELL.finditer(text))
    if any('""' in content or ("\n" in content and "\t" not in content) for content in contents):
        return False
    return _may_be_labels([cells[0] for cells in rows]) and not _mostly_coded([cells[-1] for cells in rows])


def _parts_off_a_label(mark: str, sample: list[str]) -> bool:
    """Whether every line starts, or every line ends, with one word behind this mark. Prose puts a space there."""
    rows = [line.split(mark) for line in sample]
    if any(len(cells) < 2 for cells in rows):
        return False
    last = all(_BARE_LABEL.fullmatch(cells[-1]) for cells in rows)
    return last or all(_BARE_LABEL.fullmatch(cells[0]) and not cells[1].startswith(" ") for cells in rows)


# Excel workbooks


def _workbook_table(path: Path, sheet: str, headers: set[str]) -> Table:
    """The sheet that is named, or else the only one with a known header, or with anything at all."""
    sheets = _sheets(path)
    filled = [name for name, (records, _) in sheets.items() if records]
    with_header = [name for name in filled if delimited.header_row(sheets[name][0], headers) is not None]
    chosen = [name for name in sheets if name.casefold() == sheet.casefold()] if sheet else with_header or filled
    if not filled:
        return Table(str(path), [])
    if len(chosen) != 1:
        raise FeintError(f"{path}: has the sheets {', '.join(filled)}; name one, as in {path.name}:{filled[0]}")
    records, summing_places = sheets[chosen[0]]
    header = delimited.header_row(records, headers)
    rows = delimited.tabulate(path, records[header or 0 :], headers, header is not None, "row")
    table = Table(str(path), rows, header is not None, f"the Excel sheet {chosen[0]!r}")
    return delimited.without_totals(table, summing_places)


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
    for number, (row, sources) in enumerate(zip(results.iter_rows(), formulas.values, strict=True), 1):
        cells = [_content(cell, source) for cell, source in zip(row, sources, strict=True)]
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            records.append((number, cells))
        if _adds_up(sources):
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


def _adds_up(sources: Sequence[object]) -> bool:
    """Whether a row has a formula that sums up the column it stands in, and no number that somebody typed."""
    from openpyxl.utils import get_column_letter

    if any(isinstance(source, int | float) for source in sources):
        return False
    totals = ((index, _TOTAL.fullmatch(source)) for index, source in enumerate(sources, 1) if isinstance(source, str))
    return any(found and found[1] in (None, get_column_letter(index)) for index, found in totals)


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
        elif isinstance(item, str):
            cells = {"text": item}
        elif item is None or (isinstance(item, float) and math.isnan(item)):  # A frame's column has it for no text.
            cells = {"text": None}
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
    classes = {name: _class_names(feature) for name, feature in features.items()}
    rows = []
    for number, item in enumerate(items, 1):
        cells = keyed({name: _named(plain_value(value), classes.get(name, [])) for name, value in item.items()})
        if any(value not in (None, "") for value in cells.values()):
            rows.append(Row(f"row {number}", cells))
    return Table(source, rows, format=layout)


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
        return tables.ClassName(classes[value], value) if value >= 0 else None
    return value
