"""The variations that write the very same words in other characters: without their accents, or in another script.

Each is a habit of a writer or of a keyboard, and so holds throughout a text. English has none of them.
"""

import random
import unicodedata
from collections.abc import Callable, Collection, Iterator
from functools import cache, lru_cache, partial

from feint.attacks.protocols import Change, Offer, Variation, offer
from feint.languages.language import Language
from feint.text.words import outside_code

LEFT_OUT, WRITTEN_OUT, DECOMPOSED = "left out", "written out", "decomposed"
# Without its accents, a word is another one if that form is at least so frequent beside its own: "schön" and "schon".
# A short word has many more such twins, and less in it to go by.
OTHER_WORD, OTHER_SHORT_WORD, SHORT = 0.25, 0.02, 4


class Accents(Variation):
    """Leaves accents out, writes them out as in "ae", or stores each apart from its letter, as some systems do."""

    name = "accents"
    needs = "a language with accents"
    variants = (LEFT_OUT, WRITTEN_OUT, DECOMPOSED)
    reads_whole_text = True
    example = ("Meine Karte ist ungültig.", "Meine Karte ist ungueltig.")

    def variants_in(self, language: Language) -> Collection[str] | None:
        if language.is_english or not language.spaced:
            return None
        return Accents.variants if WRITTEN_OUT in language.tables["accents"] else (LEFT_OUT, DECOMPOSED)

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        if not text.isascii():
            yield [offer(variant, [self._changes(text, variant)]) for variant in self.variants]

    def _changes(self, text: str, variant: str) -> Iterator[Change]:
        for start, end, word in self.language.words(text):
            if not word.isascii() and (other := _respelt(word, variant, self.language)) != word:
                yield start, end, other


@lru_cache(maxsize=100_000)
def _respelt(word: str, variant: str, language: Language) -> str:
    if variant == DECOMPOSED:
        return unicodedata.normalize("NFD", word)
    composed = unicodedata.normalize("NFC", word)
    usual = _translated(composed, language.tables["optional-marks"], language) if variant == LEFT_OUT else composed
    plain = _translated(usual, language.tables["accents"][variant], language)
    plain = "".join(map(_bare, plain)) if variant == LEFT_OUT else plain
    # The frequencies do not tell "ß" from "ss", nor need they: whoever writes one for the other means the same.
    is_another = plain.casefold() != usual.casefold() and language.is_word(plain)
    share = OTHER_SHORT_WORD if len(composed) <= SHORT and variant == LEFT_OUT else OTHER_WORD
    return word if is_another and language.frequency(plain) >= share * language.frequency(word) else plain


def _translated(word: str, table: dict[str, str], language: Language) -> str:
    """A capital follows its small letter, unless the table has it too."""

    def written(letter: str) -> str:
        if letter in table or (lower := language.lower(letter)) not in table:
            return table.get(letter, letter)
        return table[lower].capitalize()

    other = "".join(map(written, word))
    return other.upper() if word.isupper() else other


def _bare(letter: str) -> str:
    """In other scripts, what Unicode takes for an accent makes a letter of its own, as in the Russian "й"."""
    has_accent = unicodedata.name(letter, "").startswith(("LATIN", "GREEK"))
    return unicodedata.normalize("NFD", letter)[0] if has_accent else letter


WIDTHS = ("full-width letters and digits", "half-width letters and digits")
KANA = ("hiragana for katakana", "half-width katakana")
HAN = ("traditional characters", "simplified characters")
VARIANTS_BY_SCRIPT = {"Jpan": (*KANA, *WIDTHS), "Hans": (*HAN, *WIDTHS), "Hant": (*HAN, *WIDTHS)}


class Scripts(Variation):
    """Writes hiragana for katakana, another width, or traditional Chinese characters for simplified ones."""

    name = "script"
    needs = "Japanese or Chinese"
    variants = (*KANA, *HAN, *WIDTHS)
    reads_whole_text = True
    example = ("カードが届きません。", "かーどが届きません。")

    def variants_in(self, language: Language) -> Collection[str] | None:
        return None if language.spaced else VARIANTS_BY_SCRIPT.get(language.script)

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        yield [offer(variant, [_converted(text, variant)]) for variant in self.variants]


def _converted(text: str, variant: str) -> Iterator[Change]:
    for start, end, piece in outside_code(text):
        if (other := _converter(variant)(piece)) != piece:
            yield start, end, other


@cache
def _converter(variant: str) -> Callable[[str], str]:
    if variant in HAN:
        from opencc import OpenCC

        convert: Callable[[str], str] = OpenCC("s2tw" if variant == HAN[0] else "t2s").convert
        return convert
    import jaconv

    if variant in KANA:
        return jaconv.kata2hira if variant == KANA[0] else jaconv.z2h
    return partial(jaconv.h2z if variant == WIDTHS[0] else jaconv.z2h, kana=False, ascii=True, digit=True)
