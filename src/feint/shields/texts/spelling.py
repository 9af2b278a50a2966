"""The words that a written string may stand for."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple

import disarm
from rapidfuzz.distance import OSA

from feint.shields.texts import slips
from feint.shields.texts.dictionary import BILLION, Dictionary
from feint.shields.texts.index import LONGEST_WORD, Index, english_index

LONGEST_RUN = 60  # No longer string is read as several words.
MOST_COMPARED, MOST_KEPT, MOST_SPELLINGS = 20, 16, 16
MOST_COST = 6.0
ACCENT, MISSING_SPACE, UNTRUSTED = 1.0, 2.0, 0.7
COMMONEST_HIDDEN = 5.7  # Nobody hides a word such as "from", which is commoner than this.
RAREST_HIDDEN, COMMONEST_RESPELT = 2.8, 4.0  # These limit the search behind a word that is a real one.
REMEMBERED = 50_000


class Candidate(NamedTuple):
    words: str  # One word, or several with spaces between.
    score: float  # Its Zipf frequency, less the cost of getting from there to what was written.
    cost: float
    kind: str  # "accent", "sign", "joined" or "misspelling".


class Speller:
    """Finds candidates for strings in lower case, and remembers them."""

    def __init__(self, dictionary: Dictionary) -> None:
        self.dictionary = dictionary
        english = english_index()
        own_words = (word for word in dictionary.counts if word.replace("'", "").isalpha())
        self.indexes = (english, Index(word for word in own_words if english.following(word) != word))
        self.candidates = lru_cache(REMEMBERED)(self._candidates)
        self.foreignness = lru_cache(REMEMBERED)(self._foreignness)
        self.completions = lru_cache(REMEMBERED)(self._completions)

    def __reduce__(self) -> tuple[type["Speller"], tuple[Dictionary]]:
        return Speller, (self.dictionary,)  # A worker builds the indexes again.

    def _foreignness(self, word: str) -> float:
        """From -1 for an English word to 1 for a foreign one. An unknown word that looks misspelt says nothing."""
        is_foreign = self.dictionary.is_foreign(word)
        if self.dictionary.trusts(word):
            return 0.7 if is_foreign else -1.0 * self.dictionary.is_english(word)
        looks_misspelt = any(found.score > 1 and found.cost <= 3 for found in self.candidates(word))
        return (0.5 if looks_misspelt else 1.0) if is_foreign else (0.0 if looks_misspelt else 0.6)

    def _completions(self, written: str) -> list[Candidate] | None:
        """The words that the string spells without a slip. None means that no word even starts so."""
        if written.isascii() and written.isalpha():  # Nearly every two neighbours in a clean text end here.
            following_words = [index.following(written) for index in self.indexes]
            if not any(word.startswith(written) for word in following_words):
                return None
        starts = _spellings(plain := _without_accents(written))
        following = {(start, index.following(start)) for start in starts for index in self.indexes}
        if not any(word.startswith(start) for start, word in following):
            return None
        return [self._candidate(written, plain, word) for start, word in sorted(following) if start == word]

    def _candidates(self, written: str) -> list[Candidate]:
        """The likeliest words, or runs of words, other than the string itself."""
        plain = _without_accents(written)
        shortened = re.sub(r"([^\W\d])\1{2,}", r"\1\1\1", plain)
        if len(shortened) > LONGEST_RUN:
            return []
        found = list(self.completions(written) or ())
        if self.dictionary.trusts(written) and plain.replace("'", "").isalpha():
            found += [self._candidate(written, plain, word) for word in self._hidden_by(plain)]
        else:
            near = set(self._near(shortened)) if len(shortened) <= LONGEST_WORD else ()
            found += [self._candidate(written, shortened, word) for word in near]
            found += filter(None, (self._parted(plain, spelling) for spelling in _spellings(plain)[:2]))
        best = {candidate.words: candidate for candidate in sorted(found, key=lambda candidate: candidate.score)}
        others = (found for found in best.values() if found.words != written and found.cost <= MOST_COST)
        return sorted(others, key=lambda candidate: (-candidate.score, candidate.words))[:MOST_KEPT]

    def _hidden_by(self, word: str) -> Iterator[str]:
        """A real word may be another with a letter dropped, swapped or spelt by sound. An ending hides nothing."""
        zipf = self.dictionary.zipf(word) or 0
        if len(word) < 3 or zipf > COMMONEST_HIDDEN:
            return
        for index in self.indexes:
            for other in index.one_slip_from(word):
                if not max(zipf - 1, RAREST_HIDDEN) < (self.dictionary.zipf(other) or 0) < COMMONEST_HIDDEN:
                    continue
                is_dropped = len(other) > len(word) and other not in (word + "s", word + "d")
                is_respelt = zipf < COMMONEST_RESPELT and slips.sound_key(other) == slips.sound_key(word)
                if is_dropped or is_respelt or sorted(other) == sorted(word):
                    yield other

    def _near(self, written: str) -> Iterator[str]:
        """Words worth comparing with the string: the commonest that each way of looking finds."""
        bare = "".join(letter for letter in written if letter not in slips.SIGNS)
        spellings = dict.fromkeys([*_spellings(written)[:2], bare])
        close: set[str] = set()
        sounding: set[str] = set()
        for index in self.indexes:
            for spelling in filter(None, spellings):
                close.update(index.one_slip_from(re.sub(r"(.)\1{2,}", r"\1\1", spelling)))
                sounding.update(index.by_sound.get(slips.sound_key(spelling), ()))
            if not written.replace("'", "").isalpha() and any(map(str.isalpha, written)):
                yield from self._commonest(index.fitting(written))
        # Its digits and signs may spell a word that is too rare for the indexes.
        yield from (
            spelling for spelling in _spellings(written) if spelling.isalpha() and self.dictionary.zipf(spelling)
        )
        if "8" in written:
            close.update(found.words for found in self.completions(written.replace("8", "ate")) or ())
        yield from self._commonest(close)
        squeezed = slips.squeezed(written)
        most = 1 + len(squeezed) // 2
        yield from self._commonest(
            word for word in sounding - close if OSA.distance(slips.squeezed(word), squeezed) <= most
        )

    def _commonest(self, words: Iterable[str]) -> list[str]:
        return sorted(words, key=lambda word: (-(self.dictionary.zipf(word) or 0), word))[:MOST_COMPARED]

    def _candidate(self, written: str, plain: str, word: str) -> Candidate:
        if word == written:
            return Candidate(word, self.dictionary.zipf(word) or 0, 0.0, "sign")
        cost = slips.cost(plain, word)
        zipf = (self.dictionary.zipf(word) or 0) - UNTRUSTED * (not self.dictionary.trusts(word))
        if any(mask in plain for mask in slips.MASKS):
            zipf = min(zipf, 2 * COMMONEST_HIDDEN - zipf)
        letters = iter(word)
        keeps_letters = all(letter in letters for letter in plain if letter.isalpha())
        is_unmasked = not plain.replace("'", "").isalpha() and keeps_letters and len(word) <= len(plain)
        kind = "accent" if plain == word else "sign" if is_unmasked else "misspelling"
        accents = ACCENT * (not written.isascii() and plain.isascii())
        return Candidate(word, zipf - cost - accents, cost, kind)

    def _parted(self, written: str, spelling: str) -> Candidate | None:
        """The likeliest way to read the string as several words whose spaces were left out."""
        best: dict[int, tuple[float, list[str]]] = {0: (BILLION + MISSING_SPACE, [])}
        for end in range(1, len(spelling) + 1):
            ways = []
            for start in range(max(0, end - LONGEST_WORD), end):
                word = spelling[start:end]
                if start in best and len(word) < len(spelling) and (zipf := self._zipf_as_part(word)):
                    score, words = best[start]
                    # Whoever leaves out one space is likely to leave out the next.
                    cost = MISSING_SPACE if len(words) < 2 else MISSING_SPACE / 4
                    affinity = self.dictionary.affinity(words[-1], word) if words else 0.0
                    ways.append((score + zipf - BILLION + affinity - cost, [*words, word]))
            if ways:
                best[end] = max(ways)
        if not spelling or len(spelling) not in best:
            return None
        score, words = best[len(spelling)]
        signs = sum(letter != other for letter, other in zip(written, spelling, strict=True))
        return Candidate(" ".join(words), score - slips.DRAWN * signs, MISSING_SPACE, "joined")

    def _zipf_as_part(self, word: str) -> float | None:
        """Almost any two letters are some abbreviation, so the shorter a part is, the commoner it must be."""
        zipf = self.dictionary.zipf(word)
        least = {1: 7.0, 2: 5.5, 3: 3.3}.get(len(word), 2.5)
        return zipf if zipf and (zipf >= least or word == "u") else None


def _without_accents(written: str) -> str:
    if written.isascii():
        return written
    letters = (letter if letter in slips.SIGNS else disarm.strip_accents(letter) for letter in written)
    return "".join(disarm.normalize_confusables(letter) if letter.isalpha() else letter for letter in letters).lower()


def _spellings(written: str) -> list[str]:
    """The string with letters in the place of the digits and signs that are drawn like them, likeliest first."""
    choices = (slips.DRAWN_LIKE.get(character, character) for character in written)
    return ["".join(letters) for letters in islice(product(*choices), MOST_SPELLINGS)]
