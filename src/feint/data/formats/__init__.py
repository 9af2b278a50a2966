"""A file to a table, by its name and its content."""

from pathlib import Path

from feint.data.formats.json_files import json_rows
from feint.data.formats.plain_lines import has_coded_labels, plain_rows
from feint.data.formats.separated import delimited, find_header
from feint.data.tables import Table, read_text, suffix
from feint.errors import FeintError


def read_table(path: Path, headers: set[str], encoding: str | None = None) -> Table:
    """Read CSV, TSV, JSON, JSON Lines or "label text" lines. A header row holds one of `headers`."""
    kind = suffix(path)
    if kind in (".xlsx", ".xls", ".parquet", ".zip"):
        raise FeintError(f"{path}: {kind} files are not supported; save it as CSV or JSON Lines")
    text = read_text(path, encoding)
    if kind in (".json", ".jsonl", ".ndjson") or text.lstrip().startswith(('{"', "[{")):
        table = Table(str(path), list(json_rows(path, text)))
    elif kind in (".csv", ".tsv") or (not has_coded_labels(text) and find_header(text, headers)):
        table = delimited(path, text, headers)
    else:
        table = Table(str(path), list(plain_rows(path, text)))
    if not table.rows:
        raise FeintError(f"{path}: holds no rows")
    return table
