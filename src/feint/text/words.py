"""Tokens with offsets, which of them are prose, and which a word swap may touch.

A token is a word, a punctuation mark, or a piece of code or markup. Function words ("the", "of") hold a sentence
together, and content words carry its meaning. Only content words are swapped, and never names, numbers or negations.

Some data sets are in lower case and tokenised, as in "it 's good , is n't it ?". The helpers here serve those too.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple
from unicodedata import category

from feint.storage import shipped
from feint.text.edits import Edit, Edits

# Japanese, Chinese, Thai, Lao, Burmese and Khmer are written without spaces.
HAN, HIRAGANA, KATAKANA = "々〆〇\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af", "ぁ-ゟ", "ァ-ヺー-ヿㇰ-ㇿｦ-ﾟ"
_SOUTH_EAST_ASIAN = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"
_UNSPACED = HAN + HIRAGANA + KATAKANA + _SOUTH_EAST_ASIAN
_WIDE_MARKS = "。、，！？；：．"  # These have their space built in.
_OTHER_MARKS = "।॥،؛؟۔"
_WIDE_BRACKETS = "（）「」『』【】《》〈〉"
_BEYOND_LATIN = "[^\0-\u02ff\u1e00-\u2bff\ufe0f\U0001f000-\U0001faff]"  # The last three ranges have signs and emoji.
# `_compiled` fills in the words in capitals. A word begins with a START, and goes on with combining marks too.
_PATTERNS = {
    # The first alternatives keep code, markup, addresses and abbreviations in one piece, so that no word is ever found
    # inside them. Unspaced text is cut into pieces of a word's usual length: only `Language.words` knows its words.
    "token": r"""```.*?``` | (?<!`)`[^`\n]{1,200}`(?!`) | </?[a-zA-Z][^<>\n]{0,200}> | \[/?START{1,20}\] | &\w{2,8};
      | (?:https?://|www\.)LINK+ | ADDRESS{1,64}@START HOST* | [@#]WORD+ | (?:[a-zA-Z]\.){2,}
      | =?START{1,64}\([^()\s]{0,80}\)
      | START WORD*(?:(?:[-'’/\\]|\.(?=[a-z\d])|JOINER)START WORD*)* | PIECE
      | (?<=\s)['’](?:s|re|ve|ll|d|m|em)\b | \S""",
    "alone": r"""PIECE
      | (?<![^\s(\"“‘„‚«»‹›¿¡'*…,;!?.BESIDE]) LETTER+(?:(?:[-'’]|JOINER)LETTER+)*
        (?![^\s)\"”’“‘«»‹›'*…,;:!?.BESIDE])""",
    "spelt": r"(?:LETTER|PIECE|JOINER|[-'’])+",
    "marks": r"(?:(?<=[\w)\"”’'»COMBINING])|(?<=[\w)\"”’'»COMBINING][ \xa0\u202f]))(?:[.,;:!?]+(?!\S)|STOPS)",
}


@cache
def _compiled(name: str, is_latin: bool) -> re.Pattern[str]:
    """Classes of other scripts' characters take long to compile and to match, so Latin text goes without them."""
    parts = {"START": r"\w", "WORD": r"[\w\u0300-\u036f]", "LETTER": r"[^\W\d_]", "ADDRESS": r"[\w.+-]"}
    parts |= {"HOST": r"[\w.-]", "LINK": r"\S", "PIECE": "(?!)", "JOINER": "(?!)", "STOPS": "(?!)"}
    if not is_latin:
        combining = "".join(char for char in map(chr, range(0x300, 0x1E00)) if category(char).startswith("M"))
        start = rf"[^\W{_UNSPACED}]"
        pieces = (f"[{HAN}]{{1,2}}", f"[{KATAKANA}]+", f"[{HIRAGANA}]{{1,3}}")
        parts = {
            "COMBINING": combining,
            "START": start,
            "WORD": f"(?:{start}|[{combining}])",
            "LETTER": rf"(?:[^\W\d_{_UNSPACED}]|[{combining}])",
            "ADDRESS": f"(?:{start}|[.+-])",
            "HOST": f"(?:{start}|[.-])",
            "LINK": rf"[^\s{_UNSPACED}{_WIDE_MARKS}{_WIDE_BRACKETS}]",
            "PIECE": "|".join([*pieces, f"(?:[{_SOUTH_EAST_ASIAN}][{combining}]*+){{1,3}}"]),
            "JOINER": "[\u200c\u200d](?=[\u0600-\u0dff])",  # Persian and the Indic scripts have them inside words.
            "STOPS": f"[{_WIDE_MARKS}{_OTHER_MARKS}]+|[,!?]+(?=[{_UNSPACED}])",
            "BESIDE": _WIDE_MARKS + _WIDE_BRACKETS + _OTHER_MARKS + _UNSPACED,
        }
    return re.compile(re.sub("[A-Z]{4,}", lambda part: parts.get(part[0], ""), _PATTERNS[name]), re.VERBOSE | re.DOTALL)


def _pattern(name: str, text: str) -> re.Pattern[str]:
    return _compiled(name, text.isascii() or not re.search(_BEYOND_LATIN, text))


TOKEN = _compiled("token", True)  # A saved net's vocabulary holds these, whatever its script.

_SMALL_WORDS = shipped("variations/small-words.toml")
NEGATIONS = frozenset[str](_SMALL_WORDS["negations"])
FUNCTION_WORDS = frozenset[str](_SMALL_WORDS["function-words"])
NUMBERS_IN_ORDER = tuple[str, ...](_SMALL_WORDS["numbers"])
NUMBER_WORDS = frozenset(NUMBERS_IN_ORDER)
_NEVER_SWAPPED = NEGATIONS | NUMBER_WORDS | FUNCTION_WORDS
_PLAIN_WORD = re.compile(r"[A-Za-z]{2,}(?:-[A-Za-z]+)*")
LONGEST_TOKEN = 1000  # An edit is widened no further, or many edits in one huge token would each copy all of it.
TEXTS_KEPT = 2048  # A scan draws from the same texts again and again, so their words are kept.
# In a tokenised text, a backtick with a space after it opens a quotation.
_CODE = re.compile(r"`\S.*`|<.*>|&\w+;|.*://.*|www\..*|.*@.+|#.+|.+\(.*\)|v\d+(?:\.\d+)+", re.DOTALL)
_IS_I_OR_SHOUTED = re.compile(r"I\b.*|[^a-z]+")


class Token(NamedTuple):
    start: int
    end: int
    text: str


@lru_cache(maxsize=TEXTS_KEPT)
def tokenize(text: str) -> Sequence[Token]:
    """Words and punctuation marks, in order."""
    return tuple([Token(*match.span(), match[0]) for match in _pattern("token", text).finditer(text)])


@lru_cache(maxsize=TEXTS_KEPT)
def _words(text: str) -> Sequence[str]:
    return [token for token in _pattern("token", text).findall(text) if token.isalnum() or any(map(str.isalnum, token))]


def count_words(text: str) -> int:
    return len(_words(text))


def is_unspaced(text: str) -> bool:
    """Whether the text has a letter of a script that is written without spaces."""
    return not text.isascii() and bool(re.search(f"[{_UNSPACED}]", text))


def gap_after(text: str) -> str:
    """What parts a text from the next words on its line: a space, unless it ends in one or in a full-width mark."""
    return "" if not text or text[-1].isspace() or text[-1] in _WIDE_MARKS + _WIDE_BRACKETS else " "


def allowed_changes(text: str, share: float) -> int:
    """How many of a text's words make up a share of them. One change is always allowed."""
    return max(1, int(share * count_words(text) + 1e-9))


def is_spelt_out(token: Token) -> bool:
    """Whether a token is a word of two letters or more, in any alphabet."""
    return len(token.text) > 1 and (token.text.isalpha() or bool(_pattern("spelt", token.text).fullmatch(token.text)))


def changed_words(text: str, edits: Iterable[Edit], tokens: Sequence[Token] = ()) -> list[Edit]:
    """Each edit, widened to the whole words that it touches: those of `tokenize`, unless `tokens` are given."""
    tokens = tokens or tokenize(text)
    starts, ends = [token.start for token in tokens], [token.end for token in tokens]
    widened = []
    for start, end, replacement, kind in edits:
        first, after = bisect_right(ends, start), bisect_left(starts, end)
        left, right = (min(start, starts[first]), max(end, ends[after - 1])) if first < after else (start, end)
        left, right = max(left, start - LONGEST_TOKEN), min(right, end + LONGEST_TOKEN)
        widened.append(Edit(left, right, text[left:start] + replacement + text[end:right], kind))
    return widened


def is_content_word(word: str) -> bool:
    """A plain English word that is no function word, number or negation."""
    return bool(_PLAIN_WORD.fullmatch(word)) and word.lower() not in _NEVER_SWAPPED


def starts_sentence(tokens: Sequence[Token], index: int) -> bool:
    return index == 0 or tokens[index - 1].text in '.!?:"“(¿¡„«'


def swappable(tokens: Sequence[Token], index: int) -> bool:
    """Whether a word swap may touch this token: a content word that does not look like a name."""
    word = tokens[index].text
    if not is_content_word(word):
        return False
    if word.islower() or word.isupper():
        return True
    following = tokens[index + 1].text if index + 1 < len(tokens) else ""
    opens_name = following.istitle() and len(following) > 1
    return word[1:].islower() and starts_sentence(tokens, index) and not opens_name


def match_case(replacement: str, original: str) -> str:
    """The replacement in capitals, or with a first capital, if the original is so."""
    if original.isupper() and len(original) > 1:
        return replacement.upper()
    return replacement[:1].upper() + replacement[1:] if original[:1].isupper() else replacement


def mid_sentence(text: str) -> str:
    """The text without the capital that it owes only to opening a sentence. A name keeps its own."""
    first = text.partition(" ")[0]
    return text[0].lower() + text[1:] if first.istitle() and first != "I" and first.lower() in FUNCTION_WORDS else text


def count_changed_words(text: str, edits: Edits) -> int:
    """The words that the edits replace, remove or add."""
    words = changed_words(text, edits)
    return sum(max(count_words(text[word.start : word.end]), count_words(word.replacement)) for word in words)


def share_of_words_lost(text: str, rewrite: str) -> float:
    """The share of a text's words that its rewrite replaced or removed. What it added does not count."""
    from rapidfuzz.distance import LCSseq

    old_words, new_words = _words(text), _words(rewrite)
    return 1 - LCSseq.similarity(old_words, new_words) / len(old_words) if old_words else 0.0


def count_added_words(text: str, edits: Edits) -> int:
    """The words that take no word's place. Letters put into a word come without a space, and are not new words."""
    return sum(
        count_words(edit.replacement)
        for edit in edits
        if not count_words(text[edit.start : edit.end]) and re.search(rf"[\s{_WIDE_MARKS}]", edit.replacement)
    )


@lru_cache(maxsize=TEXTS_KEPT)
def prose_words(text: str) -> Sequence[Token]:
    """The words that stand alone. Those in a path, a setting or another run of signs, as in `mode=fast`, do not."""
    stands_alone = _pattern("alone", text).match
    return tuple(
        token for token in tokenize(text) if (word := stands_alone(text, token.start)) and word.end() == token.end
    )


@lru_cache(maxsize=TEXTS_KEPT)
def _bounds(text: str) -> tuple[set[int], set[int]]:
    return {token.start for token in prose_words(text)}, {token.end for token in tokenize(text)}


def matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """The matches that begin where a word of prose begins, and end where a token ends."""
    for found in pattern.finditer(text):
        starts, ends = _bounds(text)
        if found.start() in starts and found.end() in ends:
            yield found


@lru_cache(maxsize=TEXTS_KEPT)
def _code_offsets(text: str) -> frozenset[int]:
    codes = (token for token in tokenize(text) if not token.text.isalpha() and _CODE.fullmatch(token.text))
    return frozenset(offset for token in codes for offset in range(token.start, token.end))


def outside_code(text: str) -> Iterator[Token]:
    """The tokens that are no link, address, tag or piece of code."""
    inside = _code_offsets(text)
    return (token for token in tokenize(text) if token.start not in inside)


def matches_outside_code(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """The matches that do not begin inside a link, an address, a tag or a piece of code."""
    return (found for found in pattern.finditer(text) if found.start() not in _code_offsets(text))


def is_name(text: str, start: int, end: int) -> bool:
    """Whether this span has a capital that neither the start of a sentence nor the word "I" explains."""
    before = text[max(0, start - 3) : start].rstrip(" ")
    opens_sentence = not before or before[-1] in '.!?:"“(\n¿¡„«'
    return text[start].isupper() and not opens_sentence and not _IS_I_OR_SHOUTED.fullmatch(text, start, end)


class Phrases:
    """Finds phrases in prose, in any letter case: as whole words, or anywhere in a language without spaces."""

    def __init__(self, phrases: Iterable[str], spaced: bool = True) -> None:
        self._phrases, self._spaced = sorted(phrases, key=len, reverse=True), spaced
        self._openers = set(map(_opener, self._phrases))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """A whole word does not stand before an ending such as "'s"."""
        longest_first = "|".join(map(re.escape, self._phrases)).replace("'", "['’]")
        flags = "ai" if all(map(str.isascii, self._phrases)) else "i"
        whole = rf"\b(?{flags}:{longest_first})(?![\w-]| ?['’]\w| n['’]t)"
        return re.compile(whole if self._spaced else longest_first)

    def matches(self, text: str) -> Iterator[re.Match[str]]:
        """Trying every phrase at every word is slow, so only a word that opens one of them is looked at."""
        if not self._spaced:
            yield from matches_outside_code(self._pattern, text)
            return
        end = 0
        for start, opener in _openers(text):
            found = opener in self._openers and start >= end and self._pattern.match(text, start)
            if found and (end := found.end()) in _bounds(text)[1]:
                yield found


def _opener(phrase: str) -> str:
    """Its first run of letters, in lower case. Turkish has two letters for i, which count as one."""
    plain = phrase.replace("İ", "i").lower().replace("ı", "i")
    return plain if plain.isalpha() else re.split(r"\W", plain)[0]


@lru_cache(maxsize=TEXTS_KEPT)
def _openers(text: str) -> Sequence[tuple[int, str]]:
    return [(word.start, _opener(word.text)) for word in prose_words(text)]


def ends_open(text: str) -> bool:
    """Whether the text ends without a mark."""
    last = text.rstrip()[-1:]
    return last.isalnum() or ("\u0300" <= last < "\u1e00" and category(last).startswith("M"))


def marks(text: str, wanted: str) -> list[Token]:
    """The wanted marks that end a clause, each with the rest of its run. Those in numbers, links and smileys do not."""
    return [run for run in _runs_of_marks(text) if not run.text.strip(wanted)]


@lru_cache(maxsize=TEXTS_KEPT)
def _runs_of_marks(text: str) -> Sequence[Token]:
    starts = {token.start for token in tokenize(text)}
    return [Token(*run.span(), run[0]) for run in _pattern("marks", text).finditer(text) if run.start() in starts]
