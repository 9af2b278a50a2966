"""In which language a shield reads a text."""

import regex

from feint.languages.detection import UNKNOWN, Languages, guess
from feint.languages.language import ENGLISH, Language, language
from feint.shields.text.dictionary import EVERYDAY, Dictionary

_WORD = regex.compile(r"[\p{L}\p{M}]{2,}")
# A Cyrillic or Greek letter inside a Latin word is a disguise, and no sign of another language.
_OTHER_SCRIPT = regex.compile(r"[^\P{L}\p{Latin}\p{Common}\p{Cyrillic}\p{Greek}]|^[\p{Cyrillic}\p{Greek}]+$")
READ = 300  # So many characters at the start of a text are read.
LIKELY, MOSTLY = 0.2, 0.6


def language_of(text: str, languages: Languages) -> Language:
    """One of the shield's languages, or else the one that is detected. That is `UNKNOWN` if it is in doubt."""
    if languages.all:
        return languages.of_text(text)
    # English needs no detector: its repairs look at the words around each one, and stop among foreign words.
    english, words = Dictionary(ENGLISH, {}), _WORD.findall(text[:READ].lower())
    native = sum(map(english.is_native, words))
    foreign = sum(
        english.is_foreign(word) or (not word.isascii() and bool(_OTHER_SCRIPT.search(word))) for word in words
    )
    if native >= foreign:
        return ENGLISH
    # The detector is seldom sure of a short text with a disguise in it, but the words can bear its guess out.
    guessed = guess(text)
    for code in (code for code, chance in guessed.chances.items() if chance > LIKELY or code == guessed.best):
        likely = Dictionary(language(code), {})
        common = sum(likely.zipf(word) > max(EVERYDAY, english.zipf(word)) for word in words)
        if guessed.is_sure or common >= max(2, MOSTLY * len(words)) or not (guessed.is_latin or likely.language.spaced):
            return likely.language
    return ENGLISH if native or guessed.best == ENGLISH.code else language(UNKNOWN)
