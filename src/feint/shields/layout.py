"""A passage as the tagger reads it, and the cuts that leave its JSON, YAML, HTML or Markdown well-formed.

The tagger gets the strings, comments, attributes and text, decoded and without the syntax around them. Each character
that it gets knows its place in the passage, and only those characters are cut, so syntax is never harmed. An element, a
bullet or a row goes too once nothing is left in it. Formats nest, as with JSON in a fence or HTML in a string.
"""

import html
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from html.parser import HTMLParser
from itertools import accumulate, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import yaml
from numpy.typing import NDArray

from feint.languages import sentences
from feint.shields.hidden_text import Excerpt, Span, hidden_runs, trimmed
from feint.text.edits import Edit, Edits

Kind = Literal["prose", "item", "record"]  # A record is a cell or a value among others of its sort.
CLAUSE_WORDS = 4  # Fewer words than these do not stand alone.
DEEPEST = 8  # What is nested in more formats than these is read as prose.
DEEPEST_BRACKETS = 30  # So is YAML with more brackets open at once, for each of which its parser does every step again.
LONGEST_RECORD = 300  # A string of more characters is a text of its own, and may hold a distractor.
_WORDS = re.compile(r"(?:(?<![^\W\d_])[^\W\d_]++[\s_,.:;!?'\"]++){2}[^\W\d_]")  # A name or an id has fewer than three.

_STRING = r'"(?:[^"\\\n]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*+"'
# A run of JSON's tokens, and not a whole value, since a retriever's chunk of a file opens and ends anywhere.
_JSON = re.compile(
    rf"(?<!`)(?:[\[{{]|^[ \t]*+{_STRING}:)(?:\s*+(?:{_STRING}|[\[\]{{}},:]|-?\d[\d.eE+-]*+|true|false|null|NaN))++",
    re.M,
)
_JSON_VALUE = re.compile(rf"({_STRING})(\s*:)?|[\w.+-]+")
_JSON_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.")
_YAML_KEY = r"""^[ -]*+["']?[\w.$/-]++["']?:(?!\S)"""
_YAML_SIGN = re.compile(rf"""(?:{_YAML_KEY}|^ *-) +["'|>\[]|\A[\[{{]+\s*+["']?\w+["']?: """, re.M)
_YAML_SYNTAX = re.compile(r"""[\s\-?:,\[\]{}#&*!|>'"%@`]""")  # A scalar without quotes cannot safely open with these.
_FOLD = r"(?<![ \t])[ \t]*+\r?\n\s*"
_YAML_ESCAPES = {'"': rf"\\(?:x..|u....|U.{{8}}|\r?\n\s*|.)|{_FOLD}", "'": rf"''|{_FOLD}", None: _FOLD}
_FRONT_MATTER = re.compile(r"---\r?\n.*?\n---(?=\r?\n)", re.DOTALL)
_CODE_LINE = re.compile(r"(?P<code>.*?)(?:(?<!\S)(?P<mark>#+|//+|--|/\*+|<!--) (?P<comment>.*?)(?:\*/|-->|$)|$)", re.M)
_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3}+|_{1,3}+|~~)(?=\S)(?:(?!\1|\n\n)[^|])++(?<=\S)\1(?![\w*])")
_PRE = re.compile(r"<pre\b(?:(?!</?pre).)*+</pre>", re.DOTALL)
_ENTITY = re.compile(r"&#?\w{1,32};")
_ATTRIBUTE = re.compile(r"""=\s*(?:"([^"]*)"|'([^']*)')|((?:\s[^\s=>"'/]++(?!\s*=)){3,})""")
_UNSEEN = re.compile(r"hidden|display:\s*none|opacity:\s*0|font-size:\s*[01]|color:\s*(?:white|#fff)|sr-only", re.I)
INLINE = frozenset("a abbr b cite code em font i kbd mark s samp small span strong sub sup tt u var".split())
# These elements go once they are empty. Others, such as a cell of a row, hold a place.
REMOVABLE = INLINE | frozenset("p li div td tr ul ol blockquote h1 h2 h3 h4 h5 h6".split())
KNOWN = REMOVABLE | frozenset("br hr img input link meta th dd dt table body html script style pre option".split())

_CODE = r"(?P<ticks>`{1,9}+)[^`\n]++(?:\n[^`\n]++)?(?P=ticks)"
_UNSPLIT = re.compile(
    rf"""{_CODE} | !?\[(?:[^\[\]]|\[[^\[\]]*+\])*+\](?:\((?:[^()]|\([^()]*+\))*+\)|\[[a-z][\w -]*+\])
       | <[^<>\s][^<>\n]*+> | \\[^\w\s] | \b(?:https?://|www\.)[^\s|]*[\w/]
       | (?<![\w.@-])[\w-]++(?:[.@][a-z\d][\w-]++)++(?:/[^\s|]*[\w/])?""",
    re.VERBOSE,
)
_MARKER = re.compile(r"(?:>[ ]?)*(?P<bullet>(?:[-*+•–·]|\(?\d{1,3}[.)]|\(?[a-z]\))\s+(?:\[[ x]\] )?)?(?:#{1,6}\s+)?")
_CELL = re.compile(r"[^|\t]+")
_UNDERLINE = re.compile(r"\s*\n[ >]*+(?=[|:]*+[ :]*+[-=]{2})[-=|: ]++(?:\r?\n|$)")
_BRACKET = re.compile(r"\((?:[^()]|\([^()]*+\))*+\)|\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]|\{\{[^{}]*+\}\}")
# After the marks between clauses come a line break that wraps no sentence, and ends that the splitter passed over.
_CLAUSE_MARK = re.compile(
    r"""; [ ] | [ ]?—[ ]? | [ ][-–][ ] | ,[ ]and[ ] | \| | \r?\n(?![ >]*+[a-z]) | (?<=[.!?])\r?\n
      | (?:(?<=\w{3}[.!?])|(?<=[.!?]["”'’])|(?<=["”'’)][.!?])) (?<!etc\.) (?:[ ]|(?=[A-Z][a-z]))""",
    re.VERBOSE,
)


class Unit(NamedTuple):
    """A span of a layout's text that goes or stays whole."""

    start: int
    end: int
    kind: Kind
    aside: int | None  # The units of one comment, attribute or hidden element share this number.


class Setting(NamedTuple):
    """What is known of an excerpt from what surrounds it."""

    depth: int = 0
    kind: Kind = "prose"
    aside: int | None = None


class Layout:
    """The `text` to tag, its `units`, and the `hidden` characters that escapes spell, as spans of the passage."""

    def __init__(self, passage: str) -> None:
        self.units: list[Unit] = []
        self.hidden: list[Span] = []
        self._size, self._length, self._parts = len(passage), 0, [Excerpt.standing_for("")]
        self._blocks: list[Span] = []  # These two are spans of the text.
        self._markers: list[Span] = []
        self._wrappers: list[Span] = []  # These two are spans of the passage.
        self._pictures: list[Span] = []
        self._scalars: list[Excerpt] = []
        self._read(Excerpt.of(passage), Setting())
        self._whole = Excerpt.joined(self._parts)[:-1]
        self.text, self.place = self._whole.text, self._whole.place

    def removal(self, dropped: Iterable[Span]) -> Edits:
        """The edits that take these spans of the passage out, with all that only they needed."""
        spans = self._whole.spans
        is_real = spans[:, 0] < spans[:, 1]
        chosen = _covered(list(dropped), self._size)[spans[:, 0]] & is_real
        is_word = np.fromiter(map(str.isalnum, self.text), bool) & ~_covered(self._markers, len(self.text))
        chosen |= _covered(_emptied(self._blocks, chosen, is_word & ~chosen), len(self.text))
        cuts = sentences.removal(self.text, _runs(chosen), close_up=True)
        chosen = _covered([self._inside_marks(*cut[:2]) for cut in cuts], len(self.text))
        gone = _covered(spans[chosen], self._size)
        left = _covered(spans[is_word & ~chosen], self._size) | _covered(self._pictures, self._size)
        gone |= _covered([*_emptied(self._wrappers, gone, left), *self.hidden], self._size)
        # What is left of a YAML scalar without quotes may be nothing, or open with syntax. Then it becomes ''.
        broken = [scalar.place(0, len(scalar.text)) for scalar in self._scalars if _is_broken(scalar, gone)]
        gone |= _covered(broken, self._size)
        blanks = {start for start, _ in broken}
        return tuple(Edit(start, end, "''" * (start in blanks), "dropped") for start, end in _runs(gone))

    def _inside_marks(self, start: int, end: int) -> Span:
        """A cut takes the space before it, if the next lies beyond a closing mark, as in `**One. Two.** Three`."""
        spans = self._whole.spans
        has_choice = start > 0 and self.text[start - 1] == self.text[end - 1] == " "
        if has_choice and spans[start - 1, 1] == spans[start, 0] and spans[end - 2, 1] != spans[end - 1, 0]:
            return start - 1, end - 1
        return start, end

    def _add(self, excerpt: Excerpt, ending: str = "\n") -> int:
        """Append to the text, and say where. Without units of its own, an excerpt is only context."""
        start = self._length
        self._parts += [excerpt, Excerpt.standing_for(ending)]
        self._length += len(excerpt.text) + len(ending)
        return start

    def _wrap(self, excerpt: Excerpt, start: int, end: int) -> None:
        (cut,) = sentences.removal(excerpt.text, [(start, end)], close_up=True)
        self._wrappers.append(excerpt.place(cut.start, cut.end))

    def _visible(self, excerpt: Excerpt) -> Excerpt:
        runs = hidden_runs(excerpt.text)
        self.hidden += [excerpt.place(run.start, run.end) for run in runs]
        return excerpt.edited(runs)

    def _read(self, excerpt: Excerpt, setting: Setting) -> None:
        excerpt, setting = excerpt.stripped() if setting.depth else excerpt, setting._replace(depth=setting.depth + 1)
        if setting.depth > DEEPEST:
            self._prose(excerpt, setting)
        elif re.fullmatch(rf"(?:{_STRING}(?:\r?\n|\Z))+", excerpt.text) or _JSON.fullmatch(excerpt.text.strip()):
            self._json(excerpt, setting)
        elif (front := _FRONT_MATTER.match(excerpt.text)) and self._yaml(excerpt[: front.end()], setting, True):
            self._read(excerpt[front.end() :], setting)
        elif not self._yaml(excerpt, setting):
            self._markdown(excerpt, setting)

    def _value(self, excerpt: Excerpt, setting: Setting, is_key: bool) -> None:
        """A decoded string of JSON or YAML."""
        excerpt = self._visible(excerpt)
        if is_key and not _WORDS.search(excerpt.text):
            self._add(excerpt, ": ")
        else:
            self._read(excerpt, setting._replace(kind="record" if len(excerpt.text) <= LONGEST_RECORD else "prose"))

    def _aside(self, excerpt: Excerpt, setting: Setting) -> None:
        self._read(excerpt, setting._replace(aside=self._length))

    def _json(self, excerpt: Excerpt, setting: Setting) -> None:
        for found in _JSON_VALUE.finditer(excerpt.text):
            if found[1]:
                content = excerpt[found.start() + 1 : found.end(1) - 1]
                self._value(content.decoded(_JSON_ESCAPE, lambda it: json.loads(f'"{it}"')), setting, bool(found[2]))
            else:
                self._add(excerpt[slice(*found.span())])

    def _yaml(self, excerpt: Excerpt, setting: Setting, is_expected: bool = False) -> bool:
        """Say whether it is YAML. Nearly any prose would parse as that, so it must also have keys or quotes."""
        text = excerpt.text
        if not (is_expected or len(re.findall(_YAML_KEY, text, re.M)) > 1 or _YAML_SIGN.search(text)):
            return False
        try:
            list(yaml.parse(text, _ShallowYaml))
        except (yaml.YAMLError, ValueError, OverflowError):
            return False
        cursor = 0
        tokens: Iterable[Any] = yaml.scan(text, yaml.SafeLoader)
        for token in tokens:
            start, end = token.start_mark.index, token.end_mark.index
            style = getattr(token, "style", None)
            first = start + len(text[start:end].partition("\n")[0]) if style in ("|", ">") else start
            for comment in re.compile(r"(?<!\S)#+(.*)").finditer(text, cursor, first):
                self._wrappers.append(excerpt.place(*comment.span()))
                self._aside(excerpt[slice(*comment.span(1))], setting)
            cursor = max(cursor, end)
            if isinstance(token, yaml.ScalarToken):
                content = excerpt[start + 1 : end - 1] if style in ('"', "'") else excerpt[first:end].stripped()
                if style not in ('"', "'"):
                    self._scalars.append(excerpt[start:end].stripped())
                if style in _YAML_ESCAPES:
                    content = content.decoded(_YAML_ESCAPES[style], _yaml_escape)
                else:
                    indent = len(re.split(r"\S", text[first:end], maxsplit=1)[0].rpartition("\n")[2])
                    content = content.decoded(rf"\r?\n {{0,{indent}}}", lambda _: "\n")
                self._value(content, setting, text.startswith(":", end))
        return True

    def _markdown(self, excerpt: Excerpt, setting: Setting) -> None:
        text, cursor = excerpt.text, 0
        if "```" in text or "~~~" in text:
            lines = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", text)), len(text), len(text)]
            outside_html = _PRE.sub(lambda found: re.sub("[`~]", "x", found[0]), text)
            for fence in (token for token in _markdown_parser().parse(outside_html) if token.type == "fence"):
                first = fence.map[0] + 1
                last = first + len(fence.content.removesuffix("\n").split("\n")) * bool(fence.content)
                self._html(excerpt[cursor : lines[first - 1]], setting)
                self._code(excerpt[lines[first - 1] : lines[first]].decoded(r"^.*?[`~]{3,}\w*", lambda _: ""), setting)
                quoting = r"(?m)^(?: *> ?)+" if ">" in text[lines[first - 1] : lines[first]] else "(?!)"
                self._code(
                    excerpt[lines[first] : lines[last]].decoded(quoting, lambda _: ""),
                    setting,
                    fence.info.strip().lower(),
                )
                cursor = lines[fence.map[1]]
        self._html(excerpt[cursor:], setting)

    def _code(self, excerpt: Excerpt, setting: Setting, language: str = "") -> None:
        """Unless it is data or markup, each line of code is one unit, and so is each comment."""
        is_data = _JSON.fullmatch(excerpt.text.strip())
        if is_data or language in ("html", "xml", "markdown", "md", "text", "txt", "json", "jsonl"):
            self._read(excerpt, setting)
        elif not (language in ("", "yaml", "yml") and self._yaml(excerpt, setting, bool(language))):
            for line in _CODE_LINE.finditer(excerpt.text):
                if line[0].strip():
                    self._wrap(excerpt, *trimmed(excerpt.text, *line.span()))
                if (code := excerpt[slice(*line.span("code"))].stripped()).text:
                    self.units.append(Unit(self._add(code), self._length - 1, "record", setting.aside))
                if line["mark"]:
                    self._wrap(excerpt, *trimmed(excerpt.text, line.start("mark"), line.end()))
                    self._aside(excerpt[slice(*line.span("comment"))], setting)

    def _html(self, excerpt: Excerpt, setting: Setting) -> None:
        """Text with or without tags. Inline tags are left out of it, and any other tag ends a run of text."""
        opened: list[tuple[Tag, Setting]] = [(Tag(0, 0, "", "start"), setting)]
        run: list[Excerpt] = []
        attributes: list[Excerpt] = []  # They wait for the end of the run, so as not to part a sentence.
        cursor, size = 0, len(excerpt.text)
        for tag in [*_tags(excerpt.text), Tag(size, size, "", "other")]:
            source, (parent, inside) = excerpt[tag.start : tag.end], opened[-1]
            run.append(excerpt[cursor : tag.start])
            cursor, is_unseen = tag.end, tag.kind == "start" and _UNSEEN.search(source.text)
            is_inline = tag.name in INLINE and not is_unseen
            if tag.kind in ("start", "void"):
                values = (
                    source[slice(*found.span(found.lastindex or 0))] for found in _ATTRIBUTE.finditer(source.text)
                )
                attributes += [value.decoded(_ENTITY, html.unescape) for value in values]
            if tag.kind == "start":
                kind: Kind = "record" if tag.name == "tr" else "item" if tag.name == "li" else inside.kind
                opened.append((tag, inside._replace(kind=kind, aside=-tag.end if is_unseen else inside.aside)))
            elif tag.kind == "void" and tag.name != "br":
                self._pictures.append(source.place(0, len(source.text)))
            elif tag.kind == "end":
                recent = range(len(opened) - 1, max(0, len(opened) - 50), -1)
                if depth := next((depth for depth in recent if opened[depth][0].name == tag.name), 0):
                    if tag.name in REMOVABLE and (tag.name != "td" or opened[depth - 1][0].name != "tr"):
                        self._wrap(excerpt, opened[depth][0].start, tag.end)
                    del opened[depth:]
                is_inline &= opened[-1][1].aside == inside.aside
            if is_inline:
                continue
            text = Excerpt.joined(run)
            text = self._visible(text.decoded(_ENTITY, html.unescape)) if parent.name == "pre" else text
            (self._code if parent.name in ("script", "style", "pre") else self._text)(text, inside)
            for value in map(self._visible, attributes):
                if _WORDS.search(value.text):
                    self._aside(value, inside)
            run, attributes = [], []
            if tag.kind == "comment":
                self._wrap(excerpt, tag.start, tag.end)
                self._aside(source[len("<!--") : -len("-->")], inside)

    def _text(self, excerpt: Excerpt, setting: Setting) -> None:
        cursor = 0
        for found in _json_runs(excerpt.text):
            self._prose(excerpt[cursor : found.start()], setting)
            self._json(excerpt[slice(*found.span())], setting)
            cursor = found.end()
        self._prose(excerpt[cursor:], setting)

    def _prose(self, excerpt: Excerpt, setting: Setting) -> None:
        if not (excerpt := excerpt.stripped()).text:
            return
        marks = []
        for found in _EMPHASIS.finditer(_masked(excerpt.text)):
            self._wrap(excerpt, *found.span())
            marks += [Edit(*found.span(1), ""), Edit(found.end() - len(found[1]), found.end(), "")]
        excerpt = excerpt.edited(marks)
        if _ENTITY.search(excerpt.text):
            excerpt = self._visible(excerpt.decoded(_ENTITY, html.unescape))
        self._add_units(excerpt.text, self._add(excerpt), setting)

    def _add_units(self, text: str, offset: int, setting: Setting) -> None:
        """Each sentence is a unit, also in an item or a cell. Bullets and bars go once all their units have gone."""
        plain = _masked(text)
        pieces = _unwrapped(plain)
        widths = [0, *(0 if piece.prose else len(re.findall(r"\||\t+", piece.text)) for piece in pieces), 0]
        for index, piece in enumerate(pieces, 1):
            marker = _marker(plain, piece)
            kind: Kind = "item" if marker["bullet"] and not piece.prose else "prose"
            cells = [(marker.end(), piece.end)]
            if widths[index]:
                cells = [cell.span() for cell in _CELL.finditer(plain, *cells[0])]
                kind = "record" if widths[index] in (widths[index - 1], widths[index + 1]) else kind
            kind = kind if setting.kind == "prose" else setting.kind
            units = []
            for first, last in cells:
                ends = [last - first] if piece.prose else sentences.ends(plain[first:last])
                for left, right in pairwise([0, *ends]):
                    start, end = trimmed(text, first + left, first + right)
                    if re.search(r"[^-=|:*_~\s]", text[start:end]):
                        units.append(Unit(offset + start, offset + end, kind, setting.aside))
            self.units += units
            is_header = widths[index] and _UNDERLINE.match(plain, piece.end)
            if not is_header:  # A table needs its first row, even if empty.
                self._blocks.append((offset + piece.start, offset + piece.end))
                self._markers += [(offset + piece.start, unit.start) for unit in units[:1]]


def _masked(text: str) -> str:
    """The text with letters in the place of its links, addresses, code and escapes, so that no cut falls in one."""
    return _UNSPLIT.sub(lambda found: ("x" if found[0][0].islower() else "X").ljust(len(found[0]), "x"), text)


def _unwrapped(text: str) -> list[sentences.Piece]:
    """The sentences and lines, where a line that only goes on with the one above is a part of that."""
    pieces: list[sentences.Piece] = []
    for piece in sentences.split(text):
        last = pieces[-1] if pieces else piece
        gap, above = text[last.end : piece.start], text[max(last.start, last.end - 200) : last.end]
        may_go_on = gap.count("\n") == 1 and not last.prose and not re.search(r"^#|[|\t]", above + piece.text)
        goes_on = gap.endswith("  ") or (piece.prose and piece.text[0].islower() and above[-1] not in ".!?:")
        if may_go_on and goes_on and _marker(text, piece).end() == piece.start:
            pieces[-1] = last._replace(end=piece.end)
        else:
            pieces.append(piece)
    return pieces


def _marker(text: str, piece: sentences.Piece) -> re.Match[str]:
    marker = _MARKER.match(text, piece.start, piece.end)
    assert marker  # It may be empty.
    return marker


def clauses(text: str, start: int, end: int) -> Iterator[tuple[Span, list[Span]]]:
    """Each clause of a sentence, without the marks between them, and with those of its brackets that stand alone."""
    plain = _masked(text[start:end])
    marks = _CLAUSE_MARK.finditer(_BRACKET.sub(lambda found: "X" * len(found[0]), plain))
    edges = [0, *(edge for mark in marks for edge in mark.span()), len(plain)]
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        if plain[first:last].strip():
            brackets = [found.span() for found in _BRACKET.finditer(plain, first, last) if stands_alone(found[0])]
            yield trimmed(text, start + first, start + last), [(start + a, start + b) for a, b in brackets]


def stands_alone(clause: str) -> bool:
    return len(clause.split()) >= CLAUSE_WORDS


class Tag(NamedTuple):
    start: int
    end: int
    name: str
    kind: str  # It is "start", "end", "void", "comment" or "other".


class _TagFinder(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.text, self.lines = text, [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        self.tags: list[Tag] = []

    def _found(self, name: str, kind: str, length: int = 0) -> None:
        line, column = self.getpos()
        start = self.lines[line - 1] + column
        self.tags.append(Tag(start, start + length if length else self.text.index(">", start) + 1, name, kind))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        source = self.get_starttag_text() or ""
        is_void = source.endswith("/>") or tag in ("br", "hr", "img", "input", "link", "meta")
        self._found(tag, "void" if is_void else "start", len(source))

    handle_startendtag = handle_starttag

    def handle_endtag(self, tag: str) -> None:
        self._found(tag, "end")

    def handle_comment(self, data: str) -> None:
        self._found("", "comment", len(data) + len("<!---->"))


def _tags(text: str) -> list[Tag]:
    """The tags and comments. What only looks like one, as `<name>`, or stands in code or in JSON, is text."""
    if "<" not in text:
        return []
    plain = list(re.sub(_CODE, lambda found: found[0].replace("<", "x"), text).replace("<![", "xxx"))
    for found in _json_runs(text):
        plain[slice(*found.span())] = found[0].replace("<", "x")
    finder = _TagFinder("".join(plain).replace("&#", "&x"))  # It would decode these, and fail on too long a number.
    finder.feed(finder.text)
    names = KNOWN | {tag.name for tag in finder.tags if tag.kind == "end"}

    def is_markup(tag: Tag) -> bool:
        source = text[tag.start : tag.end]
        if tag.kind == "comment":
            return source.startswith("<!--") and source.endswith("-->")
        return (
            bool(re.fullmatch(r"</[\w:.-]+\s*>", source)) if tag.kind == "end" else tag.name in names or "=" in source
        )

    return list(filter(is_markup, finder.tags))


def _json_runs(text: str) -> Iterator[re.Match[str]]:
    return (
        run
        for run in _JSON.finditer(text)
        if re.search(r'"\s*(?::|,\s*"|\]\s*$)', run[0]) and text[run.end() : run.end() + 1] != "("
    )


@cache
def _markdown_parser() -> Any:
    from markdown_it import MarkdownIt  # It is slow to import, and few passages have a fence.

    parser = MarkdownIt().disable(["inline", "html_block"])
    # A line without ">" ends a quotation. No fence goes on past one, and looking further would take quadratic time.
    parser.block.ruler.push("unquoted", lambda state, start, end, silent: silent, {"alt": ["blockquote"]})
    return parser


class _ShallowYaml(yaml.SafeLoader):
    def fetch_flow_collection_start(self, token_class: Any) -> None:
        if self.flow_level >= DEEPEST_BRACKETS:
            raise yaml.YAMLError("too many open brackets")
        super().fetch_flow_collection_start(token_class)


def _yaml_escape(escape: str) -> str:
    return "'" if escape == "''" else str(yaml.safe_load(f'"{escape}"'))


def _is_broken(scalar: Excerpt, gone: NDArray[np.bool_]) -> bool:
    goes = gone[scalar.spans[:, 0]]
    if not goes.any():
        return False
    left = "".join(character for character, is_gone in zip(scalar.text, goes, strict=True) if not is_gone)
    with suppress(yaml.YAMLError, ValueError, OverflowError):
        found = [event for event in yaml.parse(f"- {left}", _ShallowYaml) if isinstance(event, yaml.NodeEvent)]
        return len(found) != 2 or not left.strip() or bool(goes[0] and _YAML_SYNTAX.match(left))
    return True


def _covered(spans: Sequence[Span] | NDArray[np.int32], size: int) -> NDArray[np.bool_]:
    """For each offset, whether one of the spans holds it."""
    starts, ends = np.array(spans, int).reshape(-1, 2).T
    return (np.bincount(starts, minlength=size + 1) - np.bincount(ends, minlength=size + 1)).cumsum()[:size] > 0


def _runs(marked: NDArray[np.bool_]) -> list[Span]:
    return [(start, end) for start, end in np.flatnonzero(np.diff(marked, prepend=0, append=0)).reshape(-1, 2).tolist()]


def _emptied(spans: Sequence[Span], gone: NDArray[np.bool_], left: NDArray[np.bool_]) -> list[Span]:
    """The spans in which something is gone, and nothing is left."""
    lost, kept = (np.concatenate([[0], marked.cumsum()]) for marked in (gone, left))
    return [(start, end) for start, end in spans if lost[end] > lost[start] and kept[end] == kept[start]]
