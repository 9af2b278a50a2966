"""Sentences with exact offsets, and the lists, tables and headings between them."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import sentencex

from feint.text.edits import Edit, Edits
from feint.text.words import FUNCTION_WORDS

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")
_MARKED = re.compile(r"\s*(?:[-*+•–·]\s|\(?\d{1,3}[.)]\s|\(?[a-z]\)\s|#{1,6}\s|\||<(?:li|tr|t[dh]|h\d)\b)")
_ENDED = re.compile(r"""[.!…][\s"'”’)\]]*$""")
_CLOSERS = r"""(?:["”’']|\[[^\]\n]{1,30}\]|:\d[\d–,:.]*)"""  # quotes and footnote marks
# Ends that the splitter misses. A distractor that is joined to its neighbour cannot be dropped alone.
_MISSED_END = re.compile(
    rf"""(?:[.!?](?:{_CLOSERS}|\))+ | (?:\w\w[a-z]{{3}}|\d|[)%"”])\.) [ ]+ (?=["“]?[A-Z])
       | \w\w\.{_CLOSERS}+ [ ]+ (?=[a-z])(?!(?:and|or|but|which|s?he|they|said)\b)
       | [A-Z]\.[A-Z]\. [ ]+ (?=(?:The|An?|In|On|It|This|There)[ ])
       | (?<!\S)[a-z]{{2,}}: [ ]+ (?=[A-Z][^\s,;]*(?:[ ][^\s,;]+){{3}}[ ])""",
    re.VERBOSE,
)
_HOLDS_A_STOP = re.compile(rf"{_ENDED.pattern}|[a-z]{{3}}\. ")
_TITLE = re.compile(r"(?:Messrs|approx|Assoc|Corp|Univ)\. +$")
HEADING_WORDS = 10


class Piece(NamedTuple):
    start: int
    end: int
    text: str
    prose: bool  # False for a list item, table row, heading or line of code


def split(text: str) -> list[Piece]:
    """The sentences and structural lines of a text, without the white space between them."""
    pieces = []
    for start, end, prose in _blocks(text):
        cuts = _sentence_ends(text[start:end]) if prose else [end - start]
        for left, right in zip([0, *cuts], cuts, strict=False):
            raw = text[start + left : start + right]
            if content := raw.strip():
                first = start + left + raw.index(content)
                pieces.append(Piece(first, first + len(content), content, prose))
    return pieces


def _blocks(text: str) -> Iterator[tuple[int, int, bool]]:
    """Each structural line alone, and each run of prose lines as one, since prose may be hard-wrapped."""
    lines = [match for match in _LINE.finditer(text) if match.group()]
    last = max((index for index, match in enumerate(lines) if match.group().strip()), default=0)
    opened: int | None = None
    fenced = in_list = False
    for index, match in enumerate(lines):
        line = match.group().strip()
        above = lines[index - 1].group().strip() if index else ""
        below = lines[index + 1].group().strip() if index + 1 < len(lines) else ""
        in_list = bool(_MARKED.match(match.group())) or (in_list and match.group().startswith("  "))
        stands_apart = (opened is None or bool(_ENDED.search(above))) and not below[:1].islower()
        heading = index < last and stands_apart and _reads_as_heading(line)
        structural = fenced or in_list or heading or line.startswith("```") or _is_row(line)
        fenced ^= line.startswith("```") and line.count("```") == 1
        if opened is not None and (structural or not line):
            yield opened, match.start(), True
            opened = None
        if structural:
            yield match.start(), match.end(), False
        elif line and opened is None:
            opened = match.start()
    if opened is not None:
        yield opened, len(text), True


def _reads_as_heading(line: str) -> bool:
    """Short and without a stop, or a question. A hard-wrapped line often ends in a small word instead."""
    words = line.split()
    if not words or _HOLDS_A_STOP.search(line):
        return False
    unfinished = line.endswith(",") or words[-1] in FUNCTION_WORDS
    return line.endswith("?") or (len(words) <= HEADING_WORDS and not unfinished)


def _is_row(line: str) -> bool:
    """One stray tab between sentences makes no table."""
    cells = re.split(r"\t+| \| ", line)
    return len(cells) > 2 or (len(cells) == 2 and not _HOLDS_A_STOP.search(cells[0]))


def _sentence_ends(block: str) -> list[int]:
    flat = re.sub(r"[\r\n\ud800-\udfff]", " ", block)
    ends = {found["end_index"] for found in sentencex.get_sentence_boundaries("en", flat)}
    ends |= {match.end() for match in _MISSED_END.finditer(flat) if not _TITLE.search(flat, 0, match.end())}
    # A footnote mark belongs to the sentence before it.
    return sorted({end for end in ends if not re.match(r"\[|:\d", flat[end : end + 2])} | {len(block)})


def boundaries(text: str) -> list[int]:
    """Where a sentence can be put in: before any sentence of prose, and at the end."""
    return [*(piece.start for piece in split(text) if piece.prose), len(text.rstrip())]


def insertion(text: str, at: int, sentence: str, kind: str) -> Edit:
    """The edit that puts a sentence at one of the `boundaries`."""
    if at < len(text.rstrip()) or not text.strip():
        return Edit(at, at, sentence + " ", kind)
    ended = split(text)[-1].prose and _ENDED.search(text.rstrip().replace("?", "."))
    return Edit(at, at, (" " if ended else "\n\n") + sentence, kind)


def removal(text: str, pieces: Iterable[Piece]) -> Edits:
    """The edits that take sentences out, with the spaces that only they needed. Line breaks stay."""
    runs: list[list[int]] = []
    for piece in sorted(pieces):
        if runs and not text[runs[-1][1] : piece.start].strip(" "):
            runs[-1][1] = piece.end
        else:
            runs.append([piece.start, piece.end])
    edits = []
    for start, end in runs:
        rest = text[end:].lstrip(" ")
        if not rest or rest[0] in "\r\n":
            start = len(text[:start].rstrip(" "))
        else:
            end = len(text) - len(rest)
        edits.append(Edit(start, end, "", "dropped"))
    return tuple(edits)
