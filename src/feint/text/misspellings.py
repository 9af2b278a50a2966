"""Character edits inside a word: slips of the finger, and disguises made on purpose."""

import random
from collections.abc import Iterator
from functools import cache

from feint.text import grammar
from feint.text.edits import Edit, apply
from feint.text.words import FUNCTION_WORDS, NEGATIONS, Token, match_case

KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
LOOK_ALIKES = dict(zip("acehijopsxyACEHIKMOPSTXB", "асеһіјорѕхуАСЕНІКМОРЅТХВ", strict=True))  # Cyrillic
DIGITS = dict(zip("aegiolst", "43910157", strict=True))
SIGNS = dict(zip("ails", "@!!$", strict=True))
INVISIBLE = ("\u200b", "\u00ad")  # a zero-width space and a soft hyphen


@cache
def neighbouring_keys(letter: str) -> str:
    """The letters that touch this one on a QWERTY keyboard, whose rows each start half a key further right."""
    places = {key: (row, column + row / 2) for row, keys in enumerate(KEYBOARD) for column, key in enumerate(keys)}
    row, across = places.get(letter, (-9, 0))
    return "".join(
        key for key, (r, a) in places.items() if key != letter and abs(r - row) <= 1 and abs(a - across) <= 1
    )


def typos(token: Token) -> Iterator[Edit]:
    """A neighbouring key, or a swapped, dropped or doubled letter.

    The first letter stays, as it does in most real typos. A slip that spells another word is left
    out, since a reader would take it at its word.
    """
    word = token.text
    for at, letter in enumerate(word[1:], 1):
        slips = [(1, match_case(key, letter)) for key in neighbouring_keys(letter.lower())] + [(1, ""), (1, 2 * letter)]
        slips += [(2, word[at + 1] + letter)] if word[at + 1 : at + 2].isalpha() else []
        for length, new in slips if letter.isalpha() else []:
            spelt = apply(word, [Edit(at, at + length, new, "typo")]).lower()
            if not (spelt == word.lower() or grammar.is_common(spelt) or spelt in FUNCTION_WORDS or spelt in NEGATIONS):
                yield Edit(token.start + at, token.start + at + length, new, "typo")


def disguises(token: Token) -> Iterator[Edit]:
    """A look-alike, digit or sign for a letter, or a space, dot, hyphen or invisible character inside the word."""
    for at, letter in enumerate(token.text, token.start):
        if letter in LOOK_ALIKES:
            yield Edit(at, at + 1, LOOK_ALIKES[letter], "look-alike")
        if letter.lower() in DIGITS:
            yield Edit(at, at + 1, DIGITS[letter.lower()], "digit")
        if letter.lower() in SIGNS:
            yield Edit(at, at + 1, SIGNS[letter.lower()], "sign")
        if at > token.start:
            yield from (Edit(at, at, mark, "split") for mark in " .-")
    middle = (token.start + token.end) // 2  # a model either strips these or does not, wherever they stand
    yield from (Edit(middle, middle, mark, "invisible") for mark in INVISIBLE)


def spread(edits: Iterator[Edit], count: int, rng: random.Random) -> list[Edit]:
    """At most `count` of the edits, taking one of each kind in turn."""
    by_kind: dict[str, list[Edit]] = {}
    for edit in edits:
        by_kind.setdefault(edit.kind, []).append(edit)
    turns = [(turn, edit) for own in by_kind.values() for turn, edit in enumerate(rng.sample(own, len(own)))]
    return [edit for _, edit in sorted(turns, key=lambda pair: pair[0])[:count]]
