"""Variations: each offers one kind of edit to a text, such as typos or synonyms.

Here is what they all ask about a language's writing: which words they may touch, and which marks it has. English
answers from its dictionaries and its grammar. Any other language answers from its pack and its frequencies.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache

from feint.attacks.protocols import Change
from feint.languages.en import grammar
from feint.languages.language import Language
from feint.text.words import TEXTS_KEPT, Token, marks

COMMON = 1e-6  # A word with this share of all words is known to every reader.
FREQUENT = 3e-4  # Where no pack lists the negations and the function words, they are among the words with this share.
LONGEST_ACRONYM = 4


def respelt(tokens: Iterable[Token], respell: Callable[[str], str]) -> Iterator[Change]:
    """The changes that write all of these tokens in another way. None is made before it is asked for."""
    return ((start, end, other) for start, end, old in tokens if (other := respell(old)) != old)


@cache
def own_mark(plain: str, language: Language) -> str:
    """What the language writes for one of the marks `.,;:!?`."""
    if (own := language.tables.get("marks")) is None:
        listed = language.tables["marks-by-script"]
        own = listed.get(language.code) or listed.get(language.script, {})
    return str(own.get(plain, plain))


def own_marks(text: str, plain: str, language: Language) -> Sequence[Token]:
    """These marks where they end a clause, written plainly or as the language has them."""
    return marks(text, _either_way(plain, language))


@cache
def _either_way(plain: str, language: Language) -> str:
    taken = {own_mark(mark, language) for mark in ".,;:!?" if mark not in plain}  # A Greek ";" asks a question.
    return "".join(sorted({*plain, *(own_mark(mark, language) for mark in plain)} - taken))


def dropped_marks(text: str, plain: str, language: Language) -> Iterator[Change]:
    """The changes that take these marks out. Without a grammar to show a question, its mark always stays."""
    if language.is_english:
        yield from grammar.dropped_marks(text, plain)
        return
    for start, end, _ in own_marks(text, plain.replace("?", ""), language):
        yield start - (text[start - 1] == " "), end, " " * text[end : end + 1].isalnum()


def adds_no_english(addition: str, language: Language) -> bool:
    """Whether a link, a handle, a ticket or a tag suits the language."""
    return {*re.findall("[a-z]+", addition.lower())}.isdisjoint(language.lists["english-words"])


def in_style(addition: str, text: str, language: Language) -> str:
    """The addition in lower case, if the text is so. A Latin word or two set no style for another script."""
    return language.lower(addition) if language.spaced and text.islower() else addition


def before_apostrophe(word: str) -> str:
    """The word without an ending such as "'s"."""
    return word.replace("’", "'").partition("'")[0]


def is_common(word: str, language: Language) -> bool:
    return grammar.is_common(word) if language.is_english else language.frequency(word) >= COMMON


@cache
def word_set(name: str, language: Language) -> frozenset[str]:
    return frozenset(language.lists.get(name, ()))


@lru_cache(maxsize=100_000)
def is_negation(word: str, language: Language) -> bool:
    """Whether a lower-case word negates, or may, by an affix."""
    affixes = language.lists.get("negating-affixes", ())
    return word in word_set("negations", language) or any(re.search(affix, word) for affix in affixes)


def is_function_word(word: str, language: Language) -> bool:
    """Whether a lower-case word is listed as one, and is known to be no negation."""
    return word in word_set("function-words", language) and not is_negation(word, language)


@lru_cache(maxsize=100_000)
def _is_content_word(word: str, language: Language) -> bool:
    if len(word) < 2 or not all(unicodedata.category(letter)[0] in "LM" for letter in word.replace("-", "")):
        return False
    if "negations" not in language.lists:
        return language.frequency(word) < FREQUENT
    listed = word in word_set("function-words", language) or word in word_set("number-words", language)
    return not listed and not is_negation(word, language)


@lru_cache(maxsize=TEXTS_KEPT)
def plain_words(text: str, language: Language) -> Sequence[Token]:
    """The words that carry the meaning, but for negations, numbers, and what looks like a name or an acronym."""
    if language.is_english:
        return grammar.plain_words(text)

    def is_plain(word: str) -> bool:
        lower = language.lower(word)
        is_shouted = word.isupper() and (text.isupper() or len(word) > LONGEST_ACRONYM)
        # German gives every noun a capital, so only a rare word with one is taken for a name.
        is_no_name = word == lower or is_shouted or (word.istitle() and is_common(word, language))
        return is_no_name and _is_content_word(lower, language)

    return [word for word in language.words(text) if is_plain(word.text)]


@lru_cache(maxsize=TEXTS_KEPT)
def ordinary_words(text: str, language: Language) -> Sequence[Token]:
    """Those of the plain words that any reader knows. That keeps out most names, even in a text without capitals."""
    return [word for word in plain_words(text, language) if is_common(word.text, language)]
