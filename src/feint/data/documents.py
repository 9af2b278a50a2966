"""Passages as users hold them: strings, dicts, the documents of frameworks, and folders of text, Markdown and HTML.

Feint works on their texts, and gives each back as what it was. A document of LangChain, LlamaIndex or Haystack is
known by its attributes, so that no framework has to be installed.
"""

import copy
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from feint.data.tables import read_text
from feint.errors import FeintError
from feint.languages import sentences
from feint.progress import note, warn

Passage = Any  # A string, a dict with one of the `TEXT_KEYS`, or a document.
TEXT_KEYS = ("text", "page_content", "content", "passage", "context", "contents", "snippet", "body")

TEXT, MARKDOWN, HTML = (".txt", ".text"), (".md", ".markdown"), (".html", ".htm")
PASSAGE_WORDS = 120  # A passage ends at the first sentence's end behind this many words.
# A page's reader does not see these, or does not read them as its content.
NOT_PROSE = "title, script, style, template, noscript, nav, footer, aside, button, select, svg, pre, [hidden]"
BLOCKS = "p, div, li, dt, dd, tr, h1, h2, h3, h4, h5, h6, blockquote, section, article, figcaption, caption, br"
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n.*?\n---[ \t]*\n", re.DOTALL)
_BLOCK_END = "\u2029"


def as_list(context: Passage | Iterable[Passage]) -> list[Passage]:
    """One passage or several, as a list. A document may be iterable itself, but it is one passage."""
    is_document = hasattr(context, "get_content") or _text_name(context) is not None
    is_one = is_document or isinstance(context, str | bytes | Mapping) or not isinstance(context, Iterable)
    return [context] if is_one else list(context)


def texts_of(passages: Sequence[Passage]) -> tuple[str, ...]:
    texts = tuple(map(_text_of, passages))
    for number, (passage, text) in enumerate(zip(passages, texts, strict=True), 1):
        if not isinstance(text, str):
            raise FeintError(
                f"passage {number}: expected a text, a document, or a dict with a text under one of "
                f"{', '.join(TEXT_KEYS)}; found the {type(passage).__name__} {passage!r:.60}"
            )
    return texts


def with_texts(passages: Sequence[Passage], texts: Sequence[str]) -> list[Passage]:
    """Each passage with its new text and all else as it was. One that changes is copied, and never altered."""
    return [
        passage if text == _text_of(passage) else _with_text(passage, text)
        for passage, text in zip(passages, texts, strict=True)
    ]


def _text_name(passage: object) -> str | None:
    """The first attribute that it has. Of a dict, the first key that holds a text or, failing that, is there at all."""
    if not isinstance(passage, Mapping):
        return next((name for name in TEXT_KEYS if hasattr(passage, name)), None)
    present = [key for key in TEXT_KEYS if key in passage]
    return min(present, key=lambda key: not isinstance(passage[key], str), default=None)


def _text_of(passage: Passage) -> Any:
    """None if it is no passage. A document without a text, such as an image, has an empty one."""
    if isinstance(passage, str):
        return passage
    if hasattr(passage, "get_content"):  # This is a node of LlamaIndex.
        return passage.get_content()
    if (name := _text_name(passage)) is None:
        return None
    text = passage[name] if isinstance(passage, Mapping) else getattr(passage, name)
    return "" if text is None else text


def _with_text(passage: Passage, text: str) -> Passage:
    if isinstance(passage, str):
        return text
    if isinstance(passage, Mapping):
        changed = copy.copy(passage) if isinstance(passage, dict) else dict(passage)
        changed[_text_name(passage)] = text
        return changed
    if hasattr(passage, "get_content"):
        if hasattr(passage, "node"):  # LlamaIndex wraps a retrieved node together with its score.
            return passage.model_copy(update={"node": _with_text(passage.node, text)})
        node = copy.copy(passage)
        node.set_content(text)
        return node
    name = str(_text_name(passage))
    if hasattr(passage, "model_copy"):  # LangChain's documents are Pydantic models.
        return passage.model_copy(update={name: text})
    if hasattr(passage, "_replace"):
        return passage._replace(**{name: text})
    other = copy.copy(passage)
    object.__setattr__(other, name, text)  # A data class, such as Haystack's, may be frozen.
    return other


# The prose of a folder's files, cut into passages


class Excerpt(NamedTuple):
    file: str  # Its path inside the folder.
    text: str


def files_under(folder: Path) -> list[Path]:
    """The files under the folder, outside hidden folders, or the one file that is named."""
    if not folder.exists():
        raise FeintError(f"{folder}: no such folder")
    return [
        path
        for path in (sorted(folder.rglob("*")) if folder.is_dir() else [folder])
        if not any(part.startswith(".") or part == "node_modules" for part in path.relative_to(folder).parts)
        and path.is_file()
    ]


def document_files(folder: Path) -> list[Path]:
    """Those that hold prose."""
    files = [path for path in files_under(folder) if path.suffix.lower() in (*TEXT, *MARKDOWN, *HTML)]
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
    from markdown_it import MarkdownIt  # The parsers are slow to import, and a shield needs neither.

    text = re.sub(r"\r\n?", "\n", text)
    if suffix in MARKDOWN:
        text = MarkdownIt().enable("table").render(_FRONT_MATTER.sub("", text))
    blocks = re.split(r"\n\s*\n", text) if suffix in TEXT else _blocks(text)
    return [paragraph for block in blocks if (paragraph := " ".join(block.split()))]


def _blocks(html: str) -> list[str]:
    from bs4 import BeautifulSoup, UnusualUsageWarning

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
