"""In which language a shield reads a text."""

from functools import cache

import regex

from feint.languages.detection import UNKNOWN, Languages, guess
from feint.languages.language import ENGLISH, Language, language
from feint.shields.text.alphabet import remembered
from feint.shields.text.dictionary import EVERYDAY, Dictionary

# A word with a digit, a sign or a dot inside may be disguised, and says nothing.
_WORD = regex.compile(r"(?<!\S)\p{P}*(?:\p{L}{1,2}['’])?([\p{L}\p{M}]{2,})\p{P}*(?!\S)")
_CONTRACTION = regex.compile(r"(\p{L}+['’](?:t|s|m|re|ve|ll))\b")
_OTHER_SCRIPT = regex.compile(
    r"[^\P{L}\p{Latin}\p{Common}\p{Cyrillic}\p{Greek}]|^\p{P}*[\p{Cyrillic}\p{Greek}]{2,}\p{P}*$"
)
_WORD_OR_SCRIPT = regex.compile(rf"{_WORD.pattern}|(\p{{Lo}}+)")
OPENING, READ = 200, 2000  # So many characters are read at first, and at most.
LIKELY, MOSTLY = 0.15, 0.6  # These are the detector's chances.
LEAST_LEAD = 0.2


def language_of(text: str, languages: Languages) -> Language:
    """One of the shield's languages, or else the one that is detected. That is `UNKNOWN` if it is in doubt.

    English is safe for any text: its repairs look at the words around each one, and stop among foreign words.
    """
    if languages.all:
        found = languages.of_text(text)
        return found if found in languages.all or ENGLISH not in languages.all else ENGLISH
    if not (_seems_foreign(text[:OPENING]) and _seems_foreign(text[:READ])):
        return ENGLISH
    words = ["".join(found) for found in _WORD_OR_SCRIPT.findall(text[:READ].lower())]
    guessed, english = guess(" ".join(words)), _english()
    if guessed.best == ENGLISH.code and guessed.chances[guessed.best] > MOSTLY:
        return ENGLISH
    # The detector is seldom sure of a short text, but the words can bear its guess out.
    likely = [Dictionary(language(code), {}) for code, chance in guessed.chances.items() if chance > LIKELY]
    best = max(likely, key=lambda dictionary: sum(map(dictionary.zipf, words)), default=english)
    common = sum(best.zipf(word) > max(EVERYDAY, english.zipf(word) + 0.5) for word in words)
    if guessed.is_sure or common >= max(1 + guessed.is_latin, len(words) / 2) or not best.language.spaced:
        return best.language
    return ENGLISH if guessed.best == ENGLISH.code or any(map(english.is_native, words)) else language(UNKNOWN)


def _seems_foreign(text: str) -> bool:
    """The parts of English words that were cut up are often words abroad, but they are few among the others."""
    chunks = text.split()
    lead = sum(map(_foreignness, chunks))
    return lead > 0 and lead > LEAST_LEAD * sum(len(chunk) > 1 for chunk in chunks)


@remembered
def _foreignness(chunk: str) -> int:
    """1 for a foreign word, -1 for an English one, and 0 for what says nothing."""
    if not chunk.isascii() and _OTHER_SCRIPT.search(chunk):
        return 1
    found = _CONTRACTION.match(chunk) or _WORD.match(chunk)
    word = found[1].lower().replace("’", "'") if found else ""
    return 1 if _english().is_foreign(word) else -_english().is_native(word)


@cache
def _english() -> Dictionary:
    return Dictionary(ENGLISH, {})
