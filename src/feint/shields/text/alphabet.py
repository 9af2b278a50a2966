"""A language's letters, and what it costs to write one string of them for another.

A cost is in Zipf points: at a cost of 3, the word that was meant must be a thousand times as common as the string to
explain it.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import accumulate, islice, product

import disarm
import regex
from rapidfuzz.distance import Postfix, Prefix

from feint.languages.language import Language

# The Latin letters that a digit or sign is drawn like, likeliest first.
DRAWN_LIKE = dict(zip("0123456789@$!|¡+€£¢¥§", "o il z e a s gb tl b g ao s il li i t e el c y s".split(), strict=True))
MASKS = "*#%?&^•"  # Each of these hides any letter.
SIGNS = "".join(sign for sign in DRAWN_LIKE if not sign.isdigit()) + MASKS

DRAWN, MASKED, STRAY_SIGN, ANY_SIGN = 0.6, 0.8, 1.5, 2.2
REPEATED, UNDOUBLED, SOUND, SWAPPED, DROPPED_VOWEL, DROPPED = 2.0, 2.0, 2.3, 2.5, 2.5, 2.8
OTHER_VOWEL, NEIGHBOURING_KEY, ADDED_VOWEL, ADDED, OTHER_LETTER = 2.8, 3.2, 3.2, 3.6, 4.4
SILENT_E = 2.3  # Nobody hears whether a word ends in one.
DRAWN_OUT = 0.7  # Three of a letter in a row are no slip, and spell no word.
NO_VOWELS = 1.3  # Whoever leaves out one vowel on purpose leaves out the others.
FIRST_LETTER = 1.0  # People seldom get it wrong, and seldom hide it.

SPARE_AT_THE_END = 2
MOST_SPELLINGS = 16
WORDS_READ, FEWEST_WORDS = 10_000, 8  # A letter is a language's own if so many of its commonest words have it.
SHARE_OF_A_WORD = 3e-5  # A commoner word counts as several, as the French "où" must.

_REPEATED = re.compile(r"(.)(?=\1)")
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
# The marks that people leave out: those of Latin, Greek, Cyrillic, Hebrew and Arabic, and the Indic nukta.
_ACCENTS = re.compile("[\u0300-\u036f\u05b0-\u05c7\u064b-\u0655\u093c\u09bc]")
LATIN = regex.compile(r"\p{Latin}")

remembered = lru_cache(50_000)  # Strangers' texts have ever new words, so a service must not keep them all.


def is_letters(text: str) -> bool:
    """As `str.isalpha`, which does not count the vowel signs of Indic scripts."""
    return text.isalpha() or (not text.isascii() and bool(_LETTERS.fullmatch(text)))


def is_word(text: str) -> bool:
    """Whether it has only letters and apostrophes."""
    return is_letters(text.replace("'", ""))


def count_letters(text: str) -> int:
    return sum(map(str.isalpha if text.isascii() else is_letters, text))


def squeezed(word: str) -> str:
    """The word with no letter twice in a row."""
    return _REPEATED.sub("", word)


@remembered
def _bare_letter(letter: str) -> str:
    letter = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", letter.replace("ς", "σ"))))
    # Unicode does not take "ł" or "ß" apart.
    return disarm.transliterate(letter, errors="preserve").lower() if LATIN.match(letter) else letter


def bare(word: str) -> str:
    """A lower-case word without its accents."""
    return word if word.isascii() else "".join(map(_bare_letter, word))


@cache
def script_of(letter: str) -> str:
    """The first word of a letter's name in Unicode, such as LATIN."""
    return unicodedata.name(letter, "").partition(" ")[0]


class Alphabet:
    """The letters of one language, as its commonest words show them. Slips are measured on `bare` strings."""

    def __init__(self, language: Language, alike: Iterable[str], drawn_like: Iterable[str]) -> None:
        """`alike` and `drawn_like` have entries such as "f:ph" and "4:ч": what is written, and what it stands for."""
        used: Counter[str] = Counter()
        for word, share in islice(language.frequencies.items(), WORDS_READ):
            used.update(dict.fromkeys(word, math.ceil(share / SHARE_OF_A_WORD)))
        ranked = [letter for letter, count in used.most_common() if count >= FEWEST_WORDS and is_letters(letter)]
        self.script = script_of(ranked[0]) if ranked else "LATIN"
        self.is_latin = self.script == "LATIN"
        own = [letter for letter in ranked if script_of(letter) == self.script]
        self.letters = sorted({*"".join(map(bare, own)), *("abcdefghijklmnopqrstuvwxyz" if self.is_latin else "")})
        self.accented = frozenset(letter for letter in own if bare(letter) != letter)
        self.word = regex.compile(rf"\P{{L}}*\p{{{self.script}}}[\P{{L}}\p{{{self.script}}}]*")
        self.vowels = {letter for letter in self.letters if not disarm.transliterate(letter).strip("aeiouy")}
        self.neighbours = {letter: bare(language.neighbouring_keys(letter)) for letter in self.letters}
        self.alike: dict[str, list[tuple[str, str]]] = defaultdict(list)  # By the last letter of what is written.
        for written, _, meant in (bare(entry).partition(":") for entry in alike):
            if written and meant and written != meant:
                self.alike[written[-1]].append((written, meant))
        self.drawn_like = DRAWN_LIKE if self.is_latin else self._drawn_like_others()
        self.drawn_like |= {sign: letters for sign, _, letters in (entry.partition(":") for entry in drawn_like)}
        # CLDR knows where there is a custom such as "ae" for "ä". It has Norwegian as "no".
        custom = {"nb": "no"}.get(language.code, language.code)
        has_custom = self.is_latin and custom in disarm.list_langs()
        self.written_out = {ord(one): disarm.transliterate(one, lang=custom) for one in self.accented if has_custom}

    def _drawn_like_others(self) -> dict[str, str]:
        """Greek and Cyrillic letters are replaced as the Latin ones are that they look like, or else sound like."""
        cased = [letter for letter in self.letters if letter.upper() != letter]
        twins = [(read(one), one) for read in (disarm.normalize_confusables, disarm.transliterate) for one in cased]
        found = {sign: [one for twin, one in twins if twin in (sign, latin[0])] for sign, latin in DRAWN_LIKE.items()}
        return {sign: "".join(dict.fromkeys(letters)) for sign, letters in found.items() if letters}

    def spellings(self, written: str) -> list[str]:
        """The string with letters in the place of the digits and signs that are drawn like them, likeliest first."""
        if written.isalpha():
            return [written]
        choices = (self.drawn_like.get(character, character) for character in written)
        return ["".join(letters) for letters in islice(product(*choices), MOST_SPELLINGS)]

    def respellings(self, written: str) -> Iterator[str]:
        """The string with the letters that some of its own sound like, in one place."""
        for end, letter in enumerate(written, 1):
            for spelt, sound in self.alike.get(letter, ()):
                if written.endswith(spelt, 0, end):
                    yield written[: end - len(spelt)] + sound + written[end:]

    def slip_cost(self, written: str, meant: str) -> float:
        """The cheapest series of slips and disguises that leads from `meant` to `written`."""
        # Only the part that differs is aligned, with a letter to spare for the slips that span several.
        start = max(0, Prefix.similarity(written, meant) - 1)
        has_vowels = (
            not written.isalpha() or len(written) < 2 or not self.vowels.isdisjoint(written[1:].replace("y", ""))
        )
        same_end = Postfix.similarity(written[start:], meant[start:]) - SPARE_AT_THE_END
        if same_end > 0:
            written, meant = written[:-same_end], meant[:-same_end]
        drops = [self._dropped(meant, place, has_vowels) for place in range(start, len(meant))]
        # `table[i][j]` is the cost of writing `i` characters for `j` letters, both counted from the start.
        table = [[0.0, *accumulate(drops)]]
        for i, place in enumerate(range(start, len(written))):
            added, above = self._added(written, place), table[i]
            sounds = [
                pair for pair in self.alike.get(written[place], ()) if written.endswith(pair[0], start, place + 1)
            ]
            row = [above[0] + added]
            for j, letter in enumerate(meant[start:]):
                replaced = 0.0 if letter == written[place] else self._replaced(written, place, letter)
                cost = min(above[j + 1] + added, row[j] + drops[j], above[j] + replaced)
                if i and j and written[place - 1] == letter and written[place] == meant[start + j - 1]:
                    cost = min(cost, table[i - 1][j - 1] + SWAPPED)
                for spelt, sound in sounds:
                    if meant.endswith(sound, start, start + j + 1):
                        cost = min(cost, table[i + 1 - len(spelt)][j + 1 - len(sound)] + SOUND)
                row.append(cost)
            table.append(row)
        return table[-1][-1]

    def _added(self, written: str, place: int) -> float:
        character = written[place]
        if character in SIGNS:
            return STRAY_SIGN if written[:place].strip(SIGNS) and written[place:].strip(SIGNS) else ADDED
        if place and written[place - 1] == character:
            return DRAWN_OUT if 3 * character in written[max(0, place - 2) : place + 2] else REPEATED
        if character == "e" and place == len(written) - 1:
            return SILENT_E
        return (ADDED_VOWEL if character in self.vowels else ADDED) + FIRST_LETTER * (place == 0)

    def _dropped(self, meant: str, place: int, has_vowels: bool) -> float:
        if place == 0:
            return DROPPED + FIRST_LETTER
        if meant[place - 1] == meant[place] or meant[place] == "'":
            return UNDOUBLED
        if meant[place] in self.vowels:
            return DROPPED_VOWEL if has_vowels else NO_VOWELS
        return DROPPED

    def _replaced(self, word: str, place: int, meant: str) -> float:
        written, is_first = word[place], place == 0
        if meant in self.drawn_like.get(written, ""):
            return DRAWN
        if written in MASKS:
            return MASKED + FIRST_LETTER * is_first
        if not is_letters(written):
            slip = (ANY_SIGN if meant in self.vowels else OTHER_VOWEL) + DRAWN * written.isdigit()
        elif (written in self.vowels and meant in self.vowels) or 2 * written in word[max(0, place - 1) : place + 2]:
            slip = OTHER_VOWEL  # So it is also when the wrong letter is doubled.
        else:
            slip = NEIGHBOURING_KEY if written in self.neighbours.get(meant, "") else OTHER_LETTER
        return slip + FIRST_LETTER * is_first
