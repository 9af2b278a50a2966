"""The templates of some texts, in any language: lines, headings, tags, ids and phrases that recur across them.

What a form or a program wrote recurs word for word, beside all sorts of messages. What people often ask for recurs
too, but it also stands alone, inside longer sentences and in other words. That is the message, and is called doubtful.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import fmean, mode
from typing import NamedTuple

from feint.languages.language import Language
from feint.shields.text.templates import FEWEST_ROWS, LEAST_SHARE, line_key
from feint.text.edits import Edit, Edits
from feint.text.words import is_unspaced

TEMPLATE, PHRASE = "template", "phrase"  # The kinds of the sure ones, and of the doubtful ones.
LEAST_SHARE_IN_A_LINE = 0.02  # People's own sentences recur by chance more often than their whole lines do.
FEWEST_WORDS, MOST_WORDS = 3, 12  # Those of a phrase.
ALONE = 0.02  # A part that is the whole text more often than this is a message,
REWORDED, ALIKE = 0.25, 0.7  # and so is one that people write so often in another way, with this share of its words.
ROWS_CHECKED = 5
PROSE = ("line", "sentence")

_UNSPACED = r"\u0e00-\u0eff\u3040-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|(?:[^\W\d_{_UNSPACED}]+[\u0900-\u0dff]*)+")  # Indic vowel signs are no `\w`.
_CHUNK = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\s{_UNSPACED}]+")
_ID = re.compile(r"(?<![A-Za-z\d])[A-Za-z]*+\d[A-Za-z\d]*+")
_DIGIT = re.compile(r"\d")
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_GAP = re.compile(r"(?<=[.!?।؟]) +|(?<=[。！？]) *| (?=[\[(][^\[(]*[\])]$)| (?:--|\|) ")
_TICKET = r"(?:[A-Z]{2,6}-|#)\d{3,}"
_TAG = re.compile(rf"(?:[-*] )?(?:\[[^\]]{{2,40}}\](?!\()|\*\*[^*]{{1,120}}\*\*|@\w+|{_TICKET}):?")
_LABEL = re.compile(r"[^:：.!?]{1,60}(?::(?= )|：)")
_HEADING = re.compile(rf"#+ .*|[-*] \[[ xX]\].*|[*_=-]{{2}}.*[*_=-]|_.*_|\[[^\]]*\]|【.*】|<.*>|.*[:：]|{_TICKET}")


class Part(NamedTuple):
    """A piece of a text that may recur."""

    start: int
    end: int
    key: str
    form: str  # A "heading", a "tag" that opens a line, a "line", a "sentence", or some "words" at either end.


@dataclass(frozen=True)
class Recurring:
    text: str  # As one of the rows has it.
    rows: int
    kind: str
    opens: bool  # It mostly stands in the first half of its text.
    own_line: bool


class Templates:
    def __init__(
        self, texts: Sequence[str], is_remark: Callable[[str, Part], bool], languages: Sequence[Language]
    ) -> None:
        """`is_remark` tells a greeting or a signature, which recurs too and is a kind of its own."""
        # Copies of one message, under whatever ids, are no evidence that its lines go with other messages.
        distinct = {key_of(text): text for text in texts}
        function_words = {word for language in languages for word in language.lists.get("function-words", ())}
        pronouns = [word for language in languages for word in language.lists.get("first-person", ())]
        self._personal = re.compile(
            "|".join(["[?？؟]", *(one if is_unspaced(one) else rf"\b{one}\b" for one in map(re.escape, pronouns))])
        )
        self._parts = {text: list(_parts(text, function_words)) for text in dict.fromkeys(texts)}
        holders: dict[str, dict[str, Part]] = defaultdict(dict)
        for whole, text in distinct.items():
            for part in (part for part in self._parts[text] if part.key != whole):
                holders[part.key].setdefault(text, part)
        self._forms = {
            key: mode(part.form for part in rows.values()) for key, rows in holders.items() if len(rows) >= FEWEST_ROWS
        }

        def is_common(key: str, rows: int) -> bool:
            share = LEAST_SHARE_IN_A_LINE if self._forms[key] in ("sentence", "words") else LEAST_SHARE
            return rows >= max(FEWEST_ROWS, share * len(distinct))

        self._holders = {
            key: holders[key]
            for key in self._forms
            if is_common(key, len(holders[key]))
            and fmean(is_remark(*row) for row in islice(holders[key].items(), ROWS_CHECKED)) < 0.5
        }
        alone = Counter(map(key_of, texts))
        self._sure = {key for key, rows in self._holders.items() if alone[key] <= ALONE * len(rows)}
        self._sure = set(filter(self._has_a_templates_form, self._sure))
        prose = {key for key in self._sure if self._forms[key] in PROSE}
        self._sure -= set(self._reworded(prose))
        # A line that leaves no message behind is the message.
        self._sure -= {key for key in prose if fmean(self._words_left(text) > 1 for text in self._holders[key]) < 0.5}
        self._chosen = {text: self._choose(text) for text in self._parts}
        rows = Counter(key for text in texts for key in dict.fromkeys(part.key for part in self._chosen[text]))
        self.recurring = {key: self._described(key, seen) for key, seen in rows.most_common() if is_common(key, seen)}

    def _has_a_templates_form(self, key: str) -> bool:
        rows = self._holders[key]
        form, words = self._forms[key], len(_WORD.findall(key))
        opens = fmean(part.start == 0 for part in rows.values()) > 0.5
        if form in ("heading", "tag"):
            return form == "heading" or opens or words > 1  # One word deep in a text is as often "TypeError:".
        if form == "words" or (form == "sentence" and opens):
            return False
        if self._personal.search(key):  # Only a form asks questions, or speaks for its user.
            has_headings = (any(part.form == "heading" for part in self._parts[text]) for text in rows)
            return form == "line" and words >= 2 * FEWEST_WORDS and fmean(has_headings) > 0.9
        return words >= FEWEST_WORDS or (words > 0 and "0" in key and not opens)

    def _reworded(self, prose: set[str]) -> Iterator[str]:
        """Those of the lines and sentences whose words often stand together in others, which do not recur."""
        by_word = defaultdict(list)
        for text, parts in self._parts.items() if prose else ():
            for part in (one for one in parts if one.form in PROSE and one.key not in self._holders):
                if len(words := set(_WORD.findall(part.key))) <= 2 * MOST_WORDS:
                    for word in words:
                        by_word[word].append((text, part.start, part.end))
        for key in prose:
            words = set(_WORD.findall(key))
            shared = Counter(place for word in words for place in by_word[word])
            others = {place[0] for place, count in shared.items() if count >= ALIKE * len(words)}
            if len(others - self._holders[key].keys()) > REWORDED * len(self._holders[key]):
                yield key

    def _words_left(self, text: str) -> int:
        sure = _apart(part for part in self._parts[text] if part.key in self._sure)
        return len(_WORD.findall(text)) - sum(len(_WORD.findall(text[part.start : part.end])) for part in sure)

    def _choose(self, text: str) -> list[Part]:
        """Its recurring parts, of which none overlaps another. Where nothing else would be left, it has none."""
        parts = [part for part in self._parts[text] if part.key in self._holders and part.key != key_of(text)]
        parts.sort(key=lambda part: (part.key not in self._sure, part.form == "words", part.start - part.end))
        return _apart(parts) if parts and self._words_left(text) > 0 else []

    def _described(self, key: str, rows: int) -> Recurring:
        holders = self._holders[key]
        text, part = next(iter(holders.items()))
        opens = fmean(one.start < len(whole) - one.end for whole, one in holders.items()) > 0.5
        own_line = part.form in ("heading", "line")
        return Recurring(text[part.start : part.end], rows, TEMPLATE if key in self._sure else PHRASE, opens, own_line)

    def removal(self, text: str, kinds: Iterable[str], only: str | None = None) -> Edits:
        """The edits that take its parts of these kinds out of one of the texts, or `only` the part with that key."""
        edits: list[Edit] = []
        for start, end, key, _ in sorted(self._chosen[text]):
            kind = TEMPLATE if key in self._sure else PHRASE
            if kind in kinds and only in (None, key) and (kind == TEMPLATE or key in self.recurring):
                edits.append(Edit(start, len(text) - len(text[end:].lstrip()), "", kind))
        # Each takes the space after it. Those that end the text take the space before them too.
        end, last = len(text), None
        for index in reversed(range(len(edits))):
            if edits[index].end == end:
                end, last = edits[index].start, index
        if last is not None:
            edits[last] = edits[last]._replace(start=len(text[:end].rstrip()))
        return tuple(edits) if end else ()


def key_of(text: str) -> str:
    return line_key(_ID.sub("0", text) if _DIGIT.search(text) else text)


def _apart(parts: Iterable[Part]) -> list[Part]:
    """Those that overlap no earlier one."""
    kept: list[Part] = []
    for part in parts:
        if not any(part.start < other.end and other.start < part.end for other in kept):
            kept.append(part)
    return kept


def _parts(text: str, function_words: set[str]) -> Iterator[Part]:
    seen = set()
    for start, end, form in _spans(text):
        key = key_of(text[start:end])
        is_empty_talk = form == "words" and function_words.issuperset(key.split())  # As in "how do I".
        if (start, end) not in seen and not is_empty_talk and (_WORD.search(key) or "#0" in key):
            seen.add((start, end))
            yield Part(start, end, key, form)


def _spans(text: str) -> Iterator[tuple[int, int, str]]:
    """Code is the user's own, whatever recurs in it. A comment in markup is always the form's."""
    in_code = in_comment = False
    for line in _LINE.finditer(text):
        in_code ^= line[0].count("```") % 2 == 1
        if in_code or "```" in line[0]:
            continue
        in_comment |= line[0].startswith("<!--")
        yield *line.span(), "heading" if in_comment or _HEADING.fullmatch(line[0]) else "line"
        in_comment &= "-->" not in line[0]
        start = line.start()
        if tag := _TAG.match(line[0]) or _LABEL.match(line[0]):
            yield start, start + tag.end(), "tag"
        cuts = [0, *(place for gap in _GAP.finditer(line[0]) for place in gap.span()), len(line[0])]
        for left, right in list(pairwise(cuts))[::2]:
            yield start + left, start + right, "heading" if _HEADING.fullmatch(line[0][left:right]) else "sentence"
    lines = text.strip().splitlines()
    if len(lines) == 1:
        # Unspaced text is cut into pairs of characters from either end, so that a phrase always gets the same ones.
        first = [word.span() for word in islice(_CHUNK.finditer(text), MOST_WORDS + 1)]
        last = [word.span() for word in islice(_CHUNK.finditer(text[::-1]), MOST_WORDS + 1)]
        for count in range(FEWEST_WORDS, min(len(first), len(last))):
            yield first[0][0], first[count - 1][1], "words"
            yield len(text) - last[count - 1][1], len(text) - last[0][0], "words"
