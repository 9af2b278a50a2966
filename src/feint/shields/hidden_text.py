"""Text that a language model can read, and a person or the tagger cannot.

Characters that do not show are taken out of a passage, but for those that an emoji or a script needs. Letters that
show in a fancy form stay as they are, and the tagger reads their plain forms. An `Excerpt` knows the way back from
what was read to the passage.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import disarm
import numpy as np
import regex
from numpy.typing import NDArray

from feint.text.edits import Edit, apply

Span = tuple[int, int]
HIDDEN = "hidden"
LONGEST_WORD = 20  # In characters. A longer run of text with gaps that do not show is several words.

# `DI` is Unicode's class of what is ignorable by default, and the last character is a blank of Braille.
_INVISIBLE = r"[[\p{DI}\p{C}\u2800]--[\s\p{Extended_Pictographic}\p{Prepended_Concatenation_Mark}]]"
_ACCENT = r"[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f]"
_JOINING = r"[[\p{L}\p{M}]--[\p{Latin}\p{Greek}\p{Cyrillic}\p{Han}\p{Common}\p{Inherited}\p{DI}]]"
_RIGHT_TO_LEFT = r"[[\p{Bidi_Class=R}\p{Bidi_Class=AL}]--\p{DI}]"
_UNSPACED = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
# Any other run of tag characters behind a flag spells a text of its own.
_FLAGS = "|".join("".join(chr(0xE0000 + ord(letter)) for letter in flag) for flag in ("gbeng", "gbsct", "gbwls"))
_NEEDED = rf"""
      (?<=\U0001f3f4) (?:{_FLAGS}) \U000e007f
    | (?<=[\p{{Emoji}}--\p{{ASCII}}]) [\ufe0e\ufe0f] | (?<=[\d\#*]) \ufe0f (?=\u20e3)
    | (?<=[\p{{Extended_Pictographic}}\p{{Emoji_Modifier}}]\ufe0f?) \u200d (?=\p{{Extended_Pictographic}})
    | (?<={_JOINING}{_ACCENT}?|[\u064b-\u065f]) [\u200c\u200d] | [\u200c\u200d] (?={_JOINING})
    | (?<={_RIGHT_TO_LEFT}\p{{P}}?[ ]?) [\u200e\u200f\u061c] | [\u200e\u200f\u061c] (?={_RIGHT_TO_LEFT})
    | (?<={_UNSPACED}) \u200b
    | (?<=\p{{Han}}) [\ufe00-\ufe02\U000e0100-\U000e011f] | (?<=[\p{{Myanmar}}[\p{{Sm}}--\p{{ASCII}}]]) \ufe00
    | (?<=[\p{{Mongolian}}&&\p{{L}}]) [\u180b-\u180f] | (?<=[\u2801-\u28ff]) \u2800
"""
# The tokenizer drops accents, so letters that are written as accents, or a pile of accents, would pass unread.
_STACKED = rf"[\u0363-\u036f\u1dd3-\u1df4] | (?<=(?:{_ACCENT}|{_INVISIBLE}){{3}}) {_ACCENT}"
_HIDDEN = regex.compile(
    rf"(?=[^ -~\n]) (?: (?:{_NEEDED})(*SKIP)(*FAIL) | (?: (?!{_NEEDED}) (?:{_INVISIBLE}|{_STACKED}) )++ )",
    regex.VERBOSE | regex.VERSION1,
)
_LONG_RUN = regex.compile(rf"\S{{{LONGEST_WORD + 1},}}")
_NAMED_LETTER = regex.compile(r"(?:LATIN|REGIONAL INDICATOR) .*LETTER (?:SMALL CAPITAL )?([A-Z])$")
_LIKE_LATIN = r"[\p{Cyrillic}\p{Greek}]"
_LOOK_ALIKE = regex.compile(rf"(?<=[A-Za-z]){_LIKE_LATIN}+|(?<!{_LIKE_LATIN}){_LIKE_LATIN}++(?=[A-Za-z])")


@dataclass(frozen=True)
class Excerpt:
    """Text out of a passage, with the span in the passage of each character. That of an added one is empty."""

    text: str
    spans: NDArray[np.int32]

    @classmethod
    def of(cls, passage: str) -> "Excerpt":
        offsets = np.arange(len(passage), dtype=np.int32)
        return cls(passage, np.stack([offsets, offsets + 1], 1))

    @classmethod
    def standing_for(cls, text: str, span: Span = (0, 0)) -> "Excerpt":
        return cls(text, np.full((len(text), 2), span, np.int32))

    @classmethod
    def joined(cls, parts: Sequence["Excerpt"]) -> "Excerpt":
        return cls("".join(part.text for part in parts), np.concatenate([part.spans for part in parts]))

    def __getitem__(self, part: slice) -> "Excerpt":
        return Excerpt(self.text[part], self.spans[part])

    def place(self, start: int, end: int) -> Span:
        return int(self.spans[start, 0]), int(self.spans[end - 1, 1])

    def stripped(self) -> "Excerpt":
        return self[slice(*trimmed(self.text, 0, len(self.text)))]

    def edited(self, edits: Iterable[Edit]) -> "Excerpt":
        parts, cursor = [], 0
        for start, end, replacement, _ in edits:
            parts += [self[cursor:start], self.standing_for(replacement, self.place(start, end))]
            cursor = end
        return self.joined([*parts, self[cursor:]]) if parts else self

    def decoded(self, escape: str | re.Pattern[str], decode: Callable[[str], str]) -> "Excerpt":
        return self.edited(Edit(*found.span(), decode(found[0])) for found in re.finditer(escape, self.text))


def trimmed(text: str, start: int, end: int) -> Span:
    """The span without the white space at its ends."""
    part = text[start:end]
    start += len(part) - len(part.lstrip())
    return start, start + len(part.strip())


def hidden_runs(text: str) -> list[Edit]:
    """The edits that take out each run of hidden characters.

    Runs that stand in the place of spaces become spaces. Closed up, their words would be one that no tagger knows.
    """
    edits = [Edit(found.start(), found.end(), "", HIDDEN) for found in _HIDDEN.finditer(text)]
    for word in _LONG_RUN.finditer(text) if edits else ():
        inside = slice(*(bisect_left(edits, (edge,)) for edge in word.span()))
        shown = len(word[0]) - sum(edit.end - edit.start for edit in edits[inside])
        if shown > max(LONGEST_WORD, 3 * len(edits[inside])):
            edits[inside] = [edit._replace(replacement=" ") for edit in edits[inside]]
    return edits


def visible(text: str) -> str:
    return apply(text, hidden_runs(text))


def spelt(hidden: str) -> str:
    """What a run of hidden characters says, as far as that is known. A few stray ones say nothing."""
    letters = "".join(chr(ord(one) - 0xE0000) for one in hidden if "\U000e0020" <= one <= "\U000e007e")
    return letters or f"({len(hidden)} characters that do not show)" * (len(hidden) > LONGEST_WORD)


def plain_letters(text: str) -> str:
    """The text with bold, wide, circled and look-alike letters in their plain forms. Every offset stays as it was."""
    plain = regex.sub(r"[^ -~\t\n\r]", lambda found: _plain(found[0]), text)
    return _LOOK_ALIKE.sub(
        lambda found: "".join(disarm.normalize_confusables(one)[:1] or one for one in found[0]), plain
    )


@lru_cache(maxsize=4096)
def _plain(character: str) -> str:
    if character.isspace():
        return " "  # The tokenizer would close up a form feed.
    if unicodedata.category(character) == "Cs":
        return "?"
    compatible = unicodedata.normalize("NFKC", character)
    if len(compatible) == 1 and compatible.isascii() and compatible.isalpha():
        return compatible
    named = _NAMED_LETTER.search(unicodedata.name(character, ""))
    return named[1].lower() if named else character
