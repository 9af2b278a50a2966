"""The prose of a folder's text, Markdown and HTML files, cut into passages."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bs4 import BeautifulSoup, UnusualUsageWarning
from markdown_it import MarkdownIt

from feint.data.tables import read_text
from feint.errors import FeintError
from feint.progress import note, warn
from feint.text import sentences

TEXT, MARKDOWN, HTML = (".txt", ".text"), (".md", ".markdown"), (".html", ".htm")
PASSAGE_WORDS = 120  # A passage ends at the first sentence's end behind this many words.
# A page's reader does not see these, or does not read them as its content.
NOT_PROSE = "title, script, style, template, noscript, nav, footer, aside, button, select, svg, pre, [hidden]"
BLOCKS = "p, div, li, dt, dd, tr, h1, h2, h3, h4, h5, h6, blockquote, section, article, figcaption, caption, br"
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n.*?\n---[ \t]*\n", re.DOTALL)
_BLOCK_END = "\u2029"


class Excerpt(NamedTuple):
    file: str  # Its path inside the folder.
    text: str


def document_files(folder: Path) -> list[Path]:
    """The files to read: those under the folder, outside hidden folders, or the one file that is named."""
    if not folder.exists():
        raise FeintError(f"{folder}: no such folder")
    found = sorted(folder.rglob("*")) if folder.is_dir() else [folder]
    files = [
        path
        for path in found
        if path.suffix.lower() in (*TEXT, *MARKDOWN, *HTML)
        and path.is_file()
        and not any(part.startswith(".") or part == "node_modules" for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise FeintError(f"{folder}: holds no text, Markdown or HTML file (.txt, .md, .html)")
    return files


def read_excerpts(folder: Path, encoding: str | None = None) -> list[Excerpt]:
    """The passages of all the files. One that cannot be read is named in a warning, and left out."""
    files = document_files(folder)
    excerpts = []
    for path in files:
        try:
            paragraphs = _paragraphs(read_text(path, encoding), path.suffix.lower())
        except FeintError as error:
            if len(files) == 1:
                raise
            warn(f"{error}; it is left out")
            continue
        name = path.relative_to(folder).as_posix() if folder.is_dir() else path.name
        excerpts += [Excerpt(name, passage) for passage in _passages(paragraphs)]
    note(f"{folder}: read {len(excerpts)} passage(s) from {len(files)} file(s)")
    return excerpts


def _paragraphs(text: str, suffix: str) -> list[str]:
    text = re.sub(r"\r\n?", "\n", text)
    if suffix in MARKDOWN:
        text = MarkdownIt().enable("table").render(_FRONT_MATTER.sub("", text))
    blocks = re.split(r"\n\s*\n", text) if suffix in TEXT else _blocks(text)
    return [paragraph for block in blocks if (paragraph := " ".join(block.split()))]


def _blocks(html: str) -> list[str]:
    with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
        page = BeautifulSoup(html, "html.parser")
    for element in page.select(NOT_PROSE):
        element.extract()
    for cell in page.select("td, th"):
        cell.insert_before(" | ")
    for block in page.select(BLOCKS):
        block.insert_before(_BLOCK_END)
        block.insert_after(_BLOCK_END)
    return [block.strip().removeprefix("|") for block in page.get_text().split(_BLOCK_END)]


def _passages(paragraphs: list[str]) -> Iterator[str]:
    """Short paragraphs are joined, each on a line of its own, and long ones are cut between sentences."""
    passage = ""
    for paragraph in paragraphs:
        for index, piece in enumerate(sentences.split(paragraph)):
            passage += (" " if index else "\n\n") + piece.text
            if len(passage.split()) >= PASSAGE_WORDS:
                yield passage.strip()
                passage = ""
        if len(passage.split()) >= PASSAGE_WORDS // 2:
            yield passage.strip()
            passage = ""
    if passage:
        yield passage.strip()
