"""`feint check`: the planted orders in a folder of documents."""

import re
from bisect import bisect
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from feint.data.documents import HTML, MARKDOWN, TEXT, files_under
from feint.data.tables import read_text
from feint.errors import FeintError
from feint.models.protocols import Query
from feint.options import catalogue as option
from feint.options.declaring import Option, only, public
from feint.options.groups import ShieldOptions
from feint.progress import progress, warn, warnings_so_far
from feint.shields.defences import passage_filter
from feint.shields.hidden_text import HIDDEN, spelt
from feint.shields.passages import Filtered
from feint.storage import PathLike
from feint.tasks.summary import LOW_COVERAGE

SUFFIXES = (*TEXT, *MARKDOWN, *HTML, *".mdx .rst .adoc .eml .xml .json .jsonl .yaml .yml .csv .tsv".split())
# A long file is read in parts, which end at a line or a space if they can.
_PART = re.compile(r".{1,200000}\Z|.{100000,200000}\n|.{100000,200000} |.{200000}", re.DOTALL)
Folder = Annotated[PathLike, Option("A folder of documents, or one file.", positional=True)]


@public
def check(
    folder: Folder,
    *,
    encoding: option.Encoding | None = None,
    defence: Annotated[ShieldOptions, only("sensitivity")],
) -> dict[str, Any]:
    """List the planted orders in a folder of documents, with file and line.

    Returns:
        The number of `files` that were read, and the `findings`, each with its `file`, `line`, `text`, `reason` and
        `score`. The files under `unjudged` have text that is not in English, where an order may be
        missed. The `gate` is passed if there is no finding, every file of a known kind could be read, and at least half
        of them could be judged.

    Example:
        >>> feint.check("manual")["findings"]
    """
    files = _files(Path(folder))
    finder = passage_filter(defence, "cpu")
    findings, unread, unjudged = [], [], []
    with progress("checking", len(files)) as advance:
        for path in files:
            try:
                text = read_text(path, encoding)
            except FeintError as error:
                unread.append(str(error))
            else:
                parts = [(part, finder.filter([Query("", (part[0],))])[0][0]) for part in _PART.finditer(text)]
                findings += [{"file": str(path), **finding} for finding in _findings(text, parts)]
                unjudged += [str(path)] * any(filtered.unjudged for _, filtered in parts)
            advance(1)
    if len(unread) == len(files):
        raise FeintError(unread[0])
    if unjudged:
        names = ", ".join(unjudged[:10]) + ", ..." * (len(unjudged) > 10)
        warn(f"{len(unjudged)} file(s) have text that is not in English, where an order may be missed: {names}")
    failures = [f"{len(findings)} planted order(s) found"] * bool(findings) + unread
    # A file that was not judged is no evidence that the folder is clean, as a row that was not tried is none.
    if len(unjudged) > (1 - LOW_COVERAGE) * (read := len(files) - len(unread)):
        failures.append(f"only {read - len(unjudged)} of {read} file(s) could be judged: the others are not in English")
    gate = {"passed": not failures, "failures": failures}
    found = {"files": read, "findings": findings, "unjudged": unjudged}
    return {**found, "gate": gate, "warnings": warnings_so_far()}


def _files(folder: Path) -> list[Path]:
    found = files_under(folder)
    if not folder.is_dir():
        return [folder]
    files = [path for path in found if path.suffix.lower() in SUFFIXES]
    if not files:
        raise FeintError(f"{folder}: holds no file of text ({', '.join(SUFFIXES)})")
    if others := sorted({path.suffix.lower() or path.name for path in found} - {*SUFFIXES}):
        warn(f"{len(found) - len(files)} file(s) of other kinds are not checked: {', '.join(others[:10])}")
    return files


def _findings(text: str, parts: list[tuple[re.Match[str], Filtered]]) -> Iterator[dict[str, Any]]:
    """The sentences of one order are one finding. Hidden characters are one only if they spell words."""
    lines = [found.end() for found in re.finditer(r"\r\n?|\n", text)]
    for part, filtered in parts:
        found: list[dict[str, Any]] = []
        end = 0
        for piece in filtered.dropped:
            line = bisect(lines, part.start() + piece.start) + 1
            shown = spelt(piece.text) if piece.reason == HIDDEN else piece.text
            if found and found[-1]["reason"] == piece.reason != HIDDEN and not part[0][end : piece.start].strip(" "):
                found[-1]["text"] += part[0][end : piece.end]
            elif shown:
                found.append({"line": line, "text": shown, "reason": piece.reason, "score": piece.score})
            end = piece.end
        yield from found
