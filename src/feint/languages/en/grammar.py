"""English parts of speech, inflection and articles, from tables that ship with Feint.

A lemma is a word's dictionary form: "build" for "built". `penn` is always a Penn Treebank tag, which gives the
inflection too (NNS is a plural noun, VBD a verb in the past tense, NNP a name). `pos` is the coarse part of speech:
NOUN, VERB, ADJ or ADV.
"""

import gzip
import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from math import fsum
from typing import Any

from feint.languages.language import RESOURCES, table, word_lists
from feint.progress import loading
from feint.text.words import (
    FUNCTION_WORDS,
    NEGATIONS,
    TEXTS_KEPT,
    Token,
    marks,
    match_case,
    prose_words,
    swappable,
    tokenize,
)

BASE_FORMS = {"NN": "NOUN", "VB": "VERB", "VBP": "VERB", "JJ": "ADJ", "RB": "ADV"}
_COARSE = {"NN": "NOUN", "VB": "VERB", "JJ": "ADJ", "RB": "ADV"}
_EDGE = ["STAART"] * 3  # Brill's rules have this for a word or tag beyond the ends of the text.
_ASKS = re.compile(
    r"(?i)(?:wh(?:at|o|om|ose|en|ere|y|ich)|how|can|could|is|are|am|was|were|do|does|did|will|would|should|may|has|have)"
    r"(?:n?['’]\w+)?"
)
_VOWEL_SOUND = re.compile(r"hour|hono|hones|heir|8|(?!eu|ewe|one\b|once|uni(?![mnd])|u[bkrstv][aeiou])[aeiou]")


@cache
@loading()
def compiled(name: str) -> Any:
    """One of the tables that `scripts/build_word_tables.py` compiles. Each is read at its first use."""
    return json.loads(gzip.decompress((RESOURCES / f"english/{name}.json.gz").read_bytes()))


def tag(words: Sequence[str]) -> list[str]:
    """Penn Treebank tags, by Brill's (1992) tagger: a word gets its commonest tag, unless a context rule fits."""
    known, rules = compiled("tags")["words"], compiled("tags")["rules"]
    words = [word.replace("’", "'") for word in words]
    usual = [
        known.get(word) or (not index and known.get(word.lower())) or _guessed_tag(word)
        for index, word in enumerate(words)
    ]
    columns = ([*_EDGE, *words, *_EDGE], [*_EDGE, *usual, *_EDGE])
    for at, old in enumerate(usual, len(_EDGE)):
        for new, conditions in rules[old]:
            if all(value in [columns[column][at + step] for step in steps] for column, steps, value in conditions):
                columns[1][at] = new
                break
    return [
        new if new == old or _can_have_tag(word.lower(), new) else old
        for word, old, new in zip(words, usual, columns[1][len(_EDGE) :], strict=False)
    ]


def _guessed_tag(word: str) -> str:
    if word.istitle():
        return "NNP"
    return next((penn for penn, shape in table("tag-shapes").items() if re.search(shape, word)), "NN")


def _can_have_tag(word: str, penn: str) -> bool:
    """Brill's context rules may give a word any tag; only those it can have are let through."""
    pos = coarse(penn)
    if pos is None:
        return not penn.startswith("NNP") and word in ("that", "'s", "her")
    return any(word in forms(base, penn) for base in lemmas(word, pos))


def coarse(penn: str) -> str | None:
    """NOUN, VERB, ADJ or ADV for a common word's tag; None for names and closed classes."""
    return None if penn.startswith("NNP") else _COARSE.get(penn[:2])


@lru_cache(maxsize=200_000)
def lemmas(word: str, pos: str) -> tuple[str, ...]:
    """The dictionary forms of a lower-case word, when it is read as this part of speech."""
    return _looked_up(word, compiled("lemmas").get(pos, {}))


@lru_cache(maxsize=200_000)
def forms(base: str, penn: str) -> tuple[str, ...]:
    """The attested forms of a lemma for a tag, usual spelling first. None are invented."""
    return _looked_up(base, compiled("forms").get(penn, {}))


def _looked_up(word: str, entries: dict[str, str]) -> tuple[str, ...]:
    return tuple(match_case(found, word) for found in entries.get(word.lower(), "").split("/") if found)


def lemma(word: str, penn: str) -> str:
    """The dictionary form of a lower-case word that has this tag."""
    return word if penn in BASE_FORMS else next(iter(lemmas(word, coarse(penn) or "NOUN")), word)


def inflect(base: str, penn: str) -> str | None:
    """A lemma's usual form for a tag, or None if it has none."""
    return base if penn in BASE_FORMS else next(iter(forms(base, penn)), None)


@lru_cache(maxsize=200_000)
def is_common(word: str) -> bool:
    """Whether a lower-case word is an ordinary noun, verb, adjective or adverb."""
    return any(word.lower() in words for words in compiled("lemmas").values())


@lru_cache(maxsize=200_000)
def polarity(word: str) -> float:
    """The sentiment of a word, or the mean of those in a phrase: from -1 to 1, and 0 for most."""
    known = compiled("polarities")
    values = [known[part] for part in re.findall(r"[\w'-]+", word.lower()) if part in known]
    return fsum(values) / len(values) if values else 0.0


def article(word: str) -> str:
    """Whichever of "a" and "an" goes before this word."""
    return "an" if _VOWEL_SOUND.match(word.lower()) else "a"


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    """A key under which "built", "builds" and "Building" meet."""
    word = word.lower()
    base = next(iter(lemmas(word, "VERB") or lemmas(word, "NOUN")), word)
    return base[:7] if base.isalpha() else base


def stems(text: str) -> frozenset[str]:
    """Only the start of a run of data is read, or the caches of words would hold on to all of it."""
    return frozenset(map(stem, re.findall(r"(\w{1,64})\w*", text)))


@lru_cache(maxsize=TEXTS_KEPT)
def plain_words(text: str) -> Sequence[Token]:
    """The content words that do not look like a name or an acronym."""
    tokens, prose, is_shouted = tokenize(text), set(prose_words(text)), text.isupper()
    words = []
    for index, token in enumerate(tokens):
        is_acronym = token.text.isupper() and len(token.text) < 5 and not is_shouted
        if token in prose and swappable(tokens, index) and not is_acronym and not _is_in_a_name(tokens, index):
            words.append(token)
    return tuple(words)


def _is_in_a_name(tokens: Sequence[Token], index: int) -> bool:
    """Whether it is a first name, or follows one, as "stone" does in "oliver stone"."""
    return any(token.text.lower() in first_names() for token in tokens[max(0, index - 1) : index + 1])


@cache
def first_names() -> frozenset[str]:
    """The listed first names, in lower case."""
    return frozenset(name.lower() for names in word_lists("names").values() for name in names)


def dropped_marks(text: str, wanted: str) -> Iterator[tuple[int, int, str]]:
    """The changes that take these marks out. Where only its mark makes a sentence a question, the mark stays."""
    clause_start = 0
    asks = False  # A clause of this sentence opens as a question does.
    for mark in marks(text, ".,;:!?"):
        asks = asks or any(map(_ASKS.fullmatch, text[clause_start : mark.start].split(maxsplit=1)[:1]))
        is_needed = "?" in mark.text and not asks
        if not is_needed and not mark.text.strip(wanted):
            yield mark.start - (text[mark.start - 1] == " "), mark.end, ""
        clause_start = mark.end
        asks = asks and not mark.text.strip(",;:")


def is_english_word(word: str) -> bool:
    """Whether a lower-case word means something, by dictionaries that have slang and swear words too."""
    words = _sorted_words()
    is_listed = words[min(bisect_left(words, word), len(words) - 1)] == word
    return is_listed or word in FUNCTION_WORDS or word in NEGATIONS or word in first_names()


@cache
@loading()
def _sorted_words() -> list[str]:
    """Making a set of them would take longer than a short run's look-ups do."""
    return gzip.decompress((RESOURCES / "english/words.txt.gz").read_bytes()).decode().split("\n")
