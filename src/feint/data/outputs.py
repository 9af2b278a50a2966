"""Rows to files that other tools read, and never in the place of something that the command reads."""

import csv
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from feint.data.tables import NAMES, is_number, opener, suffix
from feint.errors import FeintError
from feint.storage import replacing

FORMATS = (".jsonl", ".json", ".csv", ".tsv")
TRANSFORMER_FILES = NAMES["folders"]["transformer"]
FOLDER_FILES = [*TRANSFORMER_FILES, *NAMES["folders"]["other"]]
_FORMULA = re.compile(r"\s*+[=+\-@＝＋－＠].", re.DOTALL)


def check_target(path: Path, arguments: Iterable[object]) -> None:
    """Refuse, before any work, a file that rows could not be written to, or that the other `arguments` name."""
    require_not_input(path, arguments)
    if suffix(path) not in FORMATS:
        raise FeintError(f"{path}: the name must end in one of {', '.join(FORMATS)}, with or without .gz")


def require_not_input(output: Path, arguments: Iterable[object]) -> None:
    """`arguments` are all the other arguments of the command, so that no option that names a file is forgotten."""
    if output.is_dir():
        raise FeintError(f"{output}: is a folder")
    inputs = (file for name in _named_paths(list(arguments)) for file in _files_of(name))
    if output.exists() and any(file.exists() and output.samefile(file) for file in inputs):
        raise FeintError(f"{output}: is also the input; choose another file")


def _named_paths(argument: object) -> Iterator[str]:
    """Every path that an argument may name: `a+b`, `a,b`, `file.py:name`, `book.xlsx:Sheet` and `policy:FOLDER`."""
    if isinstance(argument, list | tuple):
        for item in argument:
            yield from _named_paths(item)
    elif isinstance(argument, str | os.PathLike):
        for name in dict.fromkeys(map(str.strip, [str(argument), *re.split(r"[,+]", str(argument))])):
            yield from (name, name.rpartition(":")[0], os.path.expanduser(name.removeprefix("policy:")))  # noqa: PTH111


def _files_of(name: str) -> list[Path]:
    # Unlike those of `Path`, these tests take a text that is too long for a file's name.
    path = Path(name)
    if os.path.isdir(name):  # noqa: PTH112
        return [file for pattern in FOLDER_FILES for file in path.glob(pattern)]
    if not os.path.isfile(name):  # noqa: PTH113
        return []
    # A Python file may import those beside it, and an ONNX file has its tokenizer there.
    beside = {".py": ["*.py"], ".onnx": TRANSFORMER_FILES}.get(path.suffix.lower(), ())
    return [path, *(file for pattern in beside for file in path.parent.glob(pattern))]


def write_rows(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Rows for programs. In CSV, a space keeps a text such as "@united" from being a formula, and changes no word."""
    if suffix(path) in (".csv", ".tsv"):
        return _write_table(path, list(dict.fromkeys(name for row in rows for name in row)), rows, "utf-8", " ")
    with _writing(path, "utf-8") as file:
        documents, indent = (rows, None) if suffix(path) == ".jsonl" else ([rows], 1)
        file.writelines(json.dumps(document, ensure_ascii=False, indent=indent) + "\n" for document in documents)


def write_csv(path: Path, columns: list[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Rows for a spreadsheet, with the byte order mark by which Excel knows UTF-8."""
    _write_table(path, columns, rows, "utf-8-sig", "'")


def _write_table(path: Path, columns: list[str], rows: Iterable[Mapping[str, Any]], encoding: str, guard: str) -> None:
    """A spreadsheet would run a text that starts like a formula, unless `guard` stands in front."""

    def cell(value: object) -> object:
        if isinstance(value, list | dict):
            return json.dumps(value, ensure_ascii=False)
        is_formula = isinstance(value, str) and _FORMULA.match(value) and not is_number(value)
        return f"{guard}{value}" if is_formula else value

    with _writing(path, encoding) as file:
        writer = csv.DictWriter(file, columns, delimiter="\t" if suffix(path) == ".tsv" else ",")
        writer.writeheader()
        writer.writerows({name: cell(value) for name, value in row.items()} for row in rows)


@contextmanager
def _writing(path: Path, encoding: str) -> Iterator[TextIO]:
    with (
        replacing(path) as scratch,
        opener(path)(scratch, "wt", encoding=encoding, errors="backslashreplace", newline="") as file,
    ):
        yield file
