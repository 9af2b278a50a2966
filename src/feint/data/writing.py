"""Rows to files that Feint and other tools read."""

import csv
import gzip
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from feint.data.tables import suffix
from feint.errors import FeintError
from feint.storage import replacing

FORMATS = (".jsonl", ".json", ".csv", ".tsv")


def check_target(path: Path, data: object) -> None:
    """Refuse, before any work, a file that rows could not be written to."""
    if suffix(path) not in FORMATS:
        raise FeintError(f"{path}: the name must end in one of {', '.join(FORMATS)}, with or without .gz")
    require_not_input(path, data)


def require_not_input(path: Path, data: object) -> None:
    if path.is_dir():
        raise FeintError(f"{path}: is a folder")
    if isinstance(data, str | Path) and Path(data).resolve() == path.resolve():
        raise FeintError(f"{path}: is also the input; choose another file")


def write_rows(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    kind = suffix(path)
    if kind == ".jsonl":
        text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    elif kind == ".json":
        text = json.dumps(rows, ensure_ascii=False, indent=1) + "\n"
    else:
        buffer = io.StringIO(newline="")
        writer = csv.DictWriter(buffer, list(rows[0]), delimiter="," if kind == ".csv" else "\t")
        writer.writeheader()
        writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
        text = buffer.getvalue()
    raw = text.encode(errors="backslashreplace")
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(raw, mtime=0) if path.suffix.lower() == ".gz" else raw)


def _cell(value: object) -> object:
    """A spreadsheet would run a text that starts like a formula; an apostrophe keeps it text."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@") and not value[1:].isdecimal():
        return "'" + value
    return value
