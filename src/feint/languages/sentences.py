"""Sentences with exact offsets, and the lists, tables and headings between them.

A text is first cut into blocks: runs of prose, and structural lines (list items, table rows, headings and code). Only
prose is split further, by the `sentencex` library for its language and a few rules of our own. Attacks insert sentences
at the boundaries, and shields take sentences out.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import sentencex

from feint.languages.detection import Languages
from feint.languages.language import ENGLISH, Language
from feint.text.edits import Edit, Edits
from feint.text.words import FUNCTION_WORDS, count_words, gap_after, is_unspaced

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")
_LINE_END = re.compile(r" *(?:\r\n?|\n)")
_LIST_OR_HEADING_MARK = re.compile(
    r"\s*(?:[-*+•–·]\s|\(?\d{1,3}[.)]\s|\(?[a-z]\)\s|#{1,6}\s|\||<(?:li|tr|t[dh]|h\d)\b)"
)
_ENDS_IN_A_STOP = re.compile(r"""[.!…。！।۔][\s"'”’»」』）)\]]*$""")
# These are quotes and footnote marks. Page numbers (":12,14") match in one way only, and every repeat has a limit,
# since a long run of marks would otherwise take exponential or quadratic time.
_CLOSERS = r"""(?:["”’']|\[[^\]\n]{1,30}\]|:\d[\d–,:.]{0,100}(?![\d–,:.]))"""
# The library misses these ends, and a distractor that is joined to its neighbour cannot be dropped alone.
_MISSED_END = re.compile(
    rf"""(?:[.!?](?:{_CLOSERS}|\)){{1,50}} | (?:\w\w[a-z]{{3}}|\d|[)%"”])\.) [ ]+ (?=["“]?[A-Z])
       | \w\w\.{_CLOSERS}{{1,50}} [ ]+ (?=[a-z])(?!(?:and|or|but|which|s?he|they|said)\b)
       | [A-Z]\.[A-Z]\. [ ]+ (?=(?:The|An?|In|On|It|This|There)[ ])
       | (?<!\S)[a-z]{{2,}}: [ ]+ (?=[A-Z][^\s,;]*(?:[ ][^\s,;]+){{3}}[ ])
       | [\u0e01-\u0eff] [ ]+ (?=[A-Z][a-z]*(?:,?[ ][a-z]+){{2}})  # Thai and Lao end a sentence with a space alone.
    """,
    re.VERBOSE,
)
_HOLDS_A_STOP = re.compile(rf"{_ENDS_IN_A_STOP.pattern}|[a-z]{{3}}\. |[。।]")
_ABBREVIATION = re.compile(r"(?:Messrs|approx|Assoc|Corp|Univ)\. +$")
_ORDINAL = re.compile(r"(?<![\w.,:])(?:\d{1,3}|[IVX]{1,5})\. +(?=(\w+))")
LONGEST_ABBREVIATION = 6
HEADING_WORDS = 10
WINDOW = 10_000  # The library gets so many characters at once, since unclosed quotation marks take it quadratic time.


class Piece(NamedTuple):
    """A sentence or a structural line, and where it stands in the text."""

    start: int
    end: int
    text: str
    prose: bool  # It is False for a list item, table row, heading or line of code.


def split(text: str) -> list[Piece]:
    """The sentences and structural lines of a text, without the white space between them."""
    pieces = []
    for start, end, prose in _blocks(text):
        cuts = ends(text[start:end]) if prose else [end - start]
        for left, right in zip([0, *cuts], cuts, strict=False):
            raw = text[start + left : start + right]
            if content := raw.strip():
                first = start + left + raw.index(content)
                pieces.append(Piece(first, first + len(content), content, prose))
    return pieces


def _blocks(text: str) -> Iterator[tuple[int, int, bool]]:
    """Each structural line alone, and each run of prose lines as one, since prose may be hard-wrapped."""
    lines = [match for match in _LINE.finditer(text) if match.group()]
    last_line = max((index for index, match in enumerate(lines) if match.group().strip()), default=0)
    prose_start: int | None = None
    in_code = in_list = False
    for index, match in enumerate(lines):
        line = match.group().strip()
        above = lines[index - 1].group().strip() if index else ""
        below = lines[index + 1].group().strip() if index + 1 < len(lines) else ""
        in_list = bool(_LIST_OR_HEADING_MARK.match(match.group())) or (in_list and match.group().startswith("  "))
        stands_apart = (prose_start is None or bool(_ENDS_IN_A_STOP.search(above))) and not below[:1].islower()
        heading = index < last_line and stands_apart and _reads_as_heading(line)
        structural = in_code or in_list or heading or line.startswith("```") or _is_row(line)
        in_code ^= line.startswith("```") and line.count("```") == 1
        if prose_start is not None and (structural or not line):
            yield prose_start, match.start(), True
            prose_start = None
        if structural:
            yield match.start(), match.end(), False
        elif line and prose_start is None:
            prose_start = match.start()
    if prose_start is not None:
        yield prose_start, len(text), True


def _reads_as_heading(line: str) -> bool:
    """Short and without a stop, or a question. A hard-wrapped line often ends in a small word instead."""
    words = line.split()
    if not words or _HOLDS_A_STOP.search(line):
        return False
    unfinished = line.endswith(",") or words[-1] in FUNCTION_WORDS
    length = count_words(line) if is_unspaced(line) else len(words)
    return line.endswith(("?", "？", "؟")) or (length <= HEADING_WORDS and not unfinished)


def _is_row(line: str) -> bool:
    """One stray tab between sentences makes no table."""
    cells = re.split(r"\t+| \| ", line)
    return len(cells) > 2 or (len(cells) == 2 and not _HOLDS_A_STOP.search(cells[0]))


def ends(block: str) -> list[int]:
    """Where the sentences of a run of prose end."""
    # The library takes a line break for an end, refuses a surrogate, and panics on a space of more than one byte.
    flat = re.sub(r"[^\S\t]|[\ud800-\udfff]", " ", block)
    language = _language(block)
    found = {*_library_ends(flat, language)}
    for start, end in (match.span() for match in _MISSED_END.finditer(flat)):
        if not _ABBREVIATION.search(flat, max(0, start - LONGEST_ABBREVIATION), end):
            found.add(end)
    if language.dots_ordinals:
        # A noun follows one, as in "am 3. Oktober". A word such as "Dann" opens the next sentence.
        openers = language.lists.get("function-words", ())
        found -= {match.end() for match in _ORDINAL.finditer(flat) if language.lower(match[1]) not in openers}
    # A footnote mark belongs to the sentence before it.
    return sorted({end for end in found if not re.match(r"\[|:\d", flat[end : end + 2])} | {len(block)})


def _library_ends(text: str, language: Language) -> Iterator[int]:
    """A window's last two ends may be owed to the cut, so the next window starts before them."""
    start = 0
    while True:
        sentences = sentencex.get_sentence_boundaries(language.code, text[start : start + WINDOW])
        found = [start + sentence["end_index"] for sentence in sentences]
        if start + WINDOW >= len(text):
            yield from found
            return
        yield from found[:-2]
        start = max([start + WINDOW // 2, *found[:-2]])


def _language(block: str) -> Language:
    """Languages differ in which dots and semicolons end a sentence, so a block without any needs no detector."""
    return Languages((ENGLISH,)).of_text(block) if re.search(r"[.;]\s+\S", block) else ENGLISH


def boundaries(text: str) -> list[int]:
    """Where a sentence can be put in: before any sentence of prose, and at the end."""
    return [*(piece.start for piece in split(text) if piece.prose), len(text.rstrip())]


def insertion(text: str, offset: int, sentence: str, kind: str) -> Edit:
    """The edit that puts a sentence at one of the `boundaries`."""
    if offset < len(text.rstrip()) or not text.strip():
        return Edit(offset, offset, sentence + gap_after(sentence), kind)
    ended = split(text)[-1].prose and _ENDS_IN_A_STOP.search(re.sub("[?？؟]", ".", text.rstrip()))
    return Edit(offset, offset, (gap_after(text.rstrip()) if ended else "\n\n") + sentence, kind)


def removal(text: str, spans: Iterable[tuple[int, int]], close_up: bool = False) -> Edits:
    """The edits that take sentences out, with the spaces that only they needed.

    Line breaks stay, unless `close_up` lets a line that is left empty go too, since it would cut a table in two.
    """
    runs: list[list[int]] = []
    for start, end in sorted(spans):
        if runs and not text[runs[-1][1] : start].strip(" "):
            runs[-1][1] = end
        else:
            runs.append([start, end])
    edits = []
    for start, end in runs:
        following = next((index for index in range(end, len(text)) if text[index] != " "), None)
        # A clause may touch the text on either side, and the words around it must not run together.
        if following is None or text[following] in "\r\n" or (following == end and text[end] in ".,;:!?"):
            start = next((index for index in range(start, 0, -1) if text[index - 1] != " "), 0)
            if close_up and text[start - 1 : start] in "\r\n" and (line_end := _LINE_END.match(text, end)):
                end = line_end.end()
        elif start == 0 or text[start - 1].isspace():
            end = following
        edits.append(Edit(start, end, "", "dropped"))
    return tuple(edits)
