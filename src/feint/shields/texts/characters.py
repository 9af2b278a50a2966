"""Invisible characters, and letters of other alphabets or styles that stand in for Latin ones.

Both have honest uses, in emoji and in other scripts, so each is judged by what stands beside it.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

import disarm
import regex

from feint.shields.texts.dictionary import Dictionary
from feint.text.edits import Edit

_UNSEEN = r"\p{Default_Ignorable_Code_Point}\x00-\x08\x0e-\x1f\x7f"
_INVISIBLE = regex.compile(rf"[{_UNSEEN}]+")
_EMOJI = regex.compile(
    r"[#*0-9]\ufe0f?\u20e3|\U0001f3f4[\U000e0020-\U000e007e]{2,8}\U000e007f"
    r"|\p{ExtPict}[\ufe0e\ufe0f\p{Emoji_Modifier}]?(?:\u200d\p{ExtPict}[\ufe0f\p{Emoji_Modifier}]?)*"
)
# Joiners and direction marks are part of the spelling of the other scripts.
_NEEDS_INVISIBLES = regex.compile(r"[^\P{L}\p{Latin}\p{Cyrillic}\p{Greek}\p{Common}\p{Default_Ignorable_Code_Point}]")
_LATIN = regex.compile(r"\p{Latin}")
_BOXED = r"\u24b6-\u24e9\U0001f130-\U0001f149\U0001f150-\U0001f169\U0001f170-\U0001f189"
_ALPHABETS = r"\p{Latin}\p{Cyrillic}\p{Greek}\p{Armenian}\p{Cherokee}\p{Coptic}\p{Lisu}\p{Canadian_Aboriginal}"
_STYLED = regex.compile(rf"[\U0001d400-\U0001d7ff\uff21-\uff3a\uff41-\uff5a\u1d00-\u1d22\ua730\ua731{_BOXED}]")
_WORD = regex.compile(
    rf"(?:[{_ALPHABETS}\u2102\u210a-\u2113\u2115\u2119-\u211d\u2124\u212c-\u2134\d]\p{{M}}*|{_STYLED.pattern})+"
)
_OVERLAID = regex.compile(r"[\u0332-\u0338\u20d0-\u20e2]|(?<=\p{M}{2})\p{M}")
# Unicode's table is for single characters, and leaves out these, which pass for Latin ones inside a word.
_ALSO_ALIKE = dict(zip("ияшцчдѐёїηωμςєɑɡı", "urwuyaeeinwuceagi", strict=True))
NEIGHBOURS = 3
SHORTEST_ALONE = 3


def invisible_characters(text: str) -> Iterator[Edit]:
    """Deletions of the invisible characters that no emoji and no script needs."""
    if text.isascii() and text.isprintable():
        return
    without_emoji = _EMOJI.sub(lambda emoji: "." * len(emoji[0]), text)
    has_other_script = bool(_NEEDS_INVISIBLES.search(text))
    for found in _INVISIBLE.finditer(without_emoji):
        start, end = found.span()
        beside = text[max(0, start - 1) : start] + text[end : end + 1]
        if not has_other_script or len(_LATIN.findall(beside)) == 2:
            yield Edit(start, end, "", "invisible")


def look_alikes(text: str, dictionary: Dictionary) -> Iterator[Edit]:
    """Latin letters in the place of those that imitate them."""
    if text.isascii():
        return
    words = list(_WORD.finditer(text))
    for index, word in enumerate(words):
        if word[0].isascii():
            continue
        plain = "".join(map(_latin, _OVERLAID.sub("", word[0])))
        nearby = [other[0] for other in words[max(0, index - NEIGHBOURS) : index + NEIGHBOURS + 1]]
        if plain != word[0] and _is_latin(plain) and _imitates(word[0], plain, nearby, dictionary):
            yield Edit(word.start(), word.end(), plain, "look-alike")


def _imitates(word: str, plain: str, nearby: Sequence[str], dictionary: Dictionary) -> bool:
    """Whether a word that can be read in Latin letters was meant so, and is no honest word of its own script."""
    if _STYLED.search(word):
        # One such letter alone is a symbol or an emoji.
        return sum(bool(_STYLED.search(other)) for other in nearby) > 1 or len(word) > 1
    if regex.search(r"\p{Greek}", word) and len(word) <= SHORTEST_ALONE:
        # Units and symbols such as that of the micrometre are written so.
        return len(word) > 1 and word[0] not in "μΩΔ" and dictionary.is_english(plain.lower()) and _is_mixed(word)
    has_own_script_nearby = any(
        not _is_latin("".join(map(_strictly_latin, other))) for other in nearby if other != word
    )
    if _is_mixed(word):
        is_strict = plain == "".join(map(_strictly_latin, word))
        return (is_strict and not has_own_script_nearby) or dictionary.trusts(plain.lower())
    if has_own_script_nearby or not _is_latin("".join(map(_strictly_latin, word))):
        return False
    return any(map(_is_mixed, nearby)) and dictionary.trusts(plain.lower())


def _is_mixed(word: str) -> bool:
    return bool(_LATIN.search(word))


def _is_latin(word: str) -> bool:
    return not regex.search(r"[^\p{Latin}\p{M}\d]", word)


def _latin(letter: str) -> str:
    strict = _strictly_latin(letter)
    return strict if _is_latin(strict) else _ALSO_ALIKE.get(letter.lower(), letter)


@lru_cache(maxsize=4096)
def _strictly_latin(letter: str) -> str:
    """The Latin letter that Unicode lists as its twin. An accented Latin letter stays, for the speller to judge."""
    if letter.isascii() or (_is_latin(letter) and not _STYLED.match(letter) and letter not in "ʙɢʜɪʟɴʀʏɡ"):
        return letter
    twin = unicodedata.normalize("NFKC", letter)
    twin = twin if twin.isascii() else disarm.normalize_confusables(twin)
    if not twin.isascii() and _STYLED.match(letter):
        twin = unicodedata.name(letter, letter).rpartition(" ")[2]  # Such a name ends in the letter.
    # A capital I of another alphabet is listed as a small L, which it resembles just as much.
    twin = "I" if twin == "l" and letter.isupper() else twin
    return twin if len(twin) == 1 and twin.isalnum() else letter
