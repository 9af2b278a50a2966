"""In which language a shield reads a text."""

from functools import cache

import regex

from feint.languages.detection import UNKNOWN, Languages, guess
from feint.languages.language import ENGLISH, Language, language
from feint.shields.text.dictionary import EVERYDAY, Dictionary
from feint.shields.text.memo import remembered

_WORD = regex.compile(r"[\p{L}\p{M}]{2,}")
_WHOLE_WORD = regex.compile(r"(?<![\d@$*])\b[\p{L}\p{M}]{2,}+(?![\d@$*])")
# A Cyrillic or Greek letter inside a Latin word is a disguise, and no sign of another language.
_OTHER_SCRIPT = regex.compile(r"[^\P{L}\p{Latin}\p{Common}\p{Cyrillic}\p{Greek}]|^[\p{Cyrillic}\p{Greek}]+$")
READ = 200  # So many characters at the start of a text are read.
LIKELY, MOSTLY = 0.15, 0.6


def language_of(text: str, languages: Languages) -> Language:
    """One of the shield's languages, or else the one that is detected. That is `UNKNOWN` if it is in doubt."""
    if languages.all:
        return languages.of_text(text)
    # English needs no detector: its repairs look at the words around each one, and stop among foreign words.
    origins = list(map(_origin, text[:READ].split()))
    native, foreign = origins.count(1), origins.count(-1)
    if native >= foreign:
        return ENGLISH
    # The detector is seldom sure of a short text with a disguise in it, but the words can bear its guess out.
    english, words = _english(), _WHOLE_WORD.findall(text[:READ].lower())
    guessed = guess(" ".join(words))
    if guessed.best == ENGLISH.code and guessed.chances[guessed.best] > MOSTLY:
        return ENGLISH
    for code in (code for code, chance in guessed.chances.items() if chance > LIKELY):
        likely = Dictionary(language(code), {})
        common = sum(likely.zipf(word) > max(EVERYDAY, english.zipf(word)) for word in words)
        if (
            guessed.is_sure
            or common >= max(1 + guessed.is_latin, len(words) / 2)
            or not (guessed.is_latin or likely.language.spaced)
        ):
            return likely.language
    return ENGLISH if native or guessed.best == ENGLISH.code else language(UNKNOWN)


@remembered
def _origin(chunk: str) -> int:
    """1 if a chunk's last word is English, -1 if it is foreign, and 0 if it says nothing."""
    english, word = _english(), (_WORD.findall(chunk.lower()) or [""])[-1]
    is_foreign = english.is_foreign(word) or (not word.isascii() and _OTHER_SCRIPT.search(word) is not None)
    return -1 if is_foreign else int(english.is_native(word))


@cache
def _english() -> Dictionary:
    return Dictionary(ENGLISH, {})
