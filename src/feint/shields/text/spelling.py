"""The words that a written string may stand for, and how unlikely each makes it.

This is a noisy-channel speller (Kernighan et al. 1990), with the costs of the language's `Alphabet`.
"""

import re
import statistics
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import OSA

from feint.shields.text.alphabet import (
    DRAWN,
    MASKS,
    OTHER_LETTER,
    SIGNS,
    Alphabet,
    bare,
    is_letters,
    is_word,
    remembered,
    squeezed,
)
from feint.shields.text.dictionary import BILLION, Dictionary, WordLists

_SAME_SOUND = str.maketrans({"x": "ks", "c": "k", "q": "k", "z": "s"})
_SIGNS_INSIDE = re.compile(r"[^\W\d_]+(?:[01345@$][^\W\d_]{2,})+")
_UNHEARD = re.compile(r"(?m)(?<=.)[aeiouy']|gh|(?<=[aeiou])[wh]|(?<=e)r$")

LONGEST_WORD = 24
LONGEST_RUN = 60  # No longer string is read as several words.
MOST_COMPARED, MOST_KEPT = 20, 16
FEW_COMPARED = 4  # Without guesses, only the likeliest reading matters.
SHORTEST_WITH_TWO_SLIPS = 6
MOST_COST = 7.0
ACCENT, NO_ACCENT, MISSING_SPACE, UNTRUSTED = 1.0, 0.5, 2.0, 0.7
COMMONEST_HIDDEN = 5.7  # Nobody hides a word such as "from", which is commoner than this.
RAREST_HIDDEN, COMMONEST_RESPELT = 2.8, 4.0  # These limit the search behind a word that is a real one.
# A word is so much commoner than its form without accents, at least: in the language, and if the vocabulary has it.
LEAST_LEAD, LEAST_OWN_LEAD = 0.9, 0.4
COMMON_RIVAL, WELL_KNOWN, NEAR = 4.3, 3.6, 2.5
APART = 0.3  # Of two words that differ only in their accents, one must be so much commoner.
USUAL_AFFINITY = 1.0  # Two neighbours are mostly so much likelier together than by chance.
COMPOUNDING = 0.1  # Where compounds are made freely, there are so many last parts for each long word.
FEW_WORDS = 10
MOST_BY_CHANCE = 0.001  # A larger share of the words does not begin or end with one word by chance.


class Candidate(NamedTuple):
    words: str  # One word, or several with spaces between.
    score: float  # Its Zipf frequency, less the cost of getting from there to what was written.
    cost: float
    kind: str  # "accent", "sign", "joined" or "misspelling".


class Speller:
    """Finds candidates for strings in lower case, and remembers them."""

    def __init__(self, dictionary: Dictionary, with_guesses: bool) -> None:
        self.dictionary = dictionary
        self.alphabet = dictionary.lists.alphabet
        self.with_guesses = with_guesses
        self.candidates = remembered(self._candidates)
        self.foreignness = remembered(self._foreignness)
        self.completions = remembered(self._completions)
        self.with_accents = remembered(self._with_accents)

    @cached_property
    def indexes(self) -> tuple["Index", ...]:
        """That of the language, and that of the vocabulary's other words if it has any."""
        general = _index(self.dictionary.lists)
        own = [word for word in self.dictionary.counts if word not in general.words and is_word(word)]
        return (general, Index(own, self.alphabet)) if own else (general,)

    def _foreignness(self, word: str) -> float:
        """From -1 for a native word to 1 for a foreign one. An unknown word that looks misspelt says nothing."""
        is_foreign = self.dictionary.is_foreign(word)
        if self.dictionary.trusts(word):
            return 0.7 if is_foreign else -1.0 * self.dictionary.is_native(word)
        if not self.dictionary.is_curated:
            return float(is_foreign)
        looks_misspelt = any(map(self.dictionary.is_native, self.indexes[0].one_slip_from(word[:LONGEST_WORD])))
        return (0.5 if looks_misspelt else 1.0) if is_foreign else (0.0 if looks_misspelt else 0.6)

    def _with_accents(self, word: str) -> str | None:
        """The word whose accents were left out or written as "ae", unless the string may as well be meant."""
        dictionary, counts = self.dictionary, self.dictionary.counts
        indexes = self.indexes if self.alphabet.accented else ()
        if not (forms := [form for index in indexes for form in index.accented.get(bare(word), ())]):
            return None
        best, *others = sorted(forms, key=lambda form: (form in counts, dictionary.zipf(form)), reverse=True)
        # English may have the string as a well-known name, as "Uber" is, or as a far commoner word.
        most_abroad = dictionary.zipf(best) + 1 if dictionary.is_ordinary(word) else WELL_KNOWN
        if best == word or (best not in counts and dictionary.zipf_abroad(word) > most_abroad):
            return None
        lead, least = dictionary.zipf(best) - dictionary.zipf(word), self._usual_lead
        behind = [dictionary.zipf(best) - dictionary.zipf(one) for one in others if one.casefold() != best.casefold()]
        has_a_rival = best not in counts and min(behind, default=APART) < APART
        # Where accents make many common words of the same letters, as in Vietnamese, the bare form is one of them.
        common = {form.casefold() for form in forms if dictionary.zipf(form) > COMMON_RIVAL}
        is_one_of_many = (len(common) > 1 or sum(gap < NEAR for gap in behind) > 2) and dictionary.is_beyond_doubt(word)
        has_more = OSA.distance(word, bare(word)) > OSA.distance(best, bare(best))  # Greek may need a second accent.
        if has_a_rival or is_one_of_many or has_more or counts.get(word, 0) > counts.get(best, 0) / 10:
            return None
        if best in counts and word not in counts:
            # The list of frequencies has "ss" for "ß", and so cannot tell the two apart.
            least = 0 if best.casefold() == word else LEAST_OWN_LEAD
        moves_an_accent = any(bare(old) != old != new for old, new in zip(word, best, strict=False))
        return best if lead >= least + ACCENT * moves_an_accent and dictionary.trusts(best) else None

    @cached_property
    def _usual_lead(self) -> float:
        """Spanish loses its accents far more often than German does, where "mochte" is no slip for "möchte"."""
        words = (word for word in self.dictionary.language.frequencies if self.alphabet.accented.intersection(word))
        leads = [self.dictionary.zipf(word) - self.dictionary.zipf(bare(word)) for word in islice(words, 300)]
        return max(LEAST_LEAD, statistics.quantiles(leads, n=4)[0] - 0.2)

    def _completions(self, written: str) -> list[Candidate] | None:
        """The words that the string spells without a slip. None means that no word even starts so."""
        plain = bare(written)
        spellings = self.alphabet.spellings(plain)
        if not any(index.has_start(start) for start in spellings for index in self.indexes):
            return None
        words = {word for index in self.indexes for word in index.spelt(spellings)}
        return [self._candidate(written, plain, word) for word in sorted(words)]

    def _candidates(self, written: str) -> list[Candidate]:
        """The likeliest words, or runs of words, other than the string itself."""
        plain = bare(written)
        shortened = re.sub(r"([^\W\d])\1{2,}", r"\1\1\1", plain)
        if len(shortened) > LONGEST_RUN:
            return []
        found = list(self.completions(written) or ())
        if self.dictionary.is_beyond_doubt(written) and is_word(plain):
            found += [self._candidate(written, plain, word) for word in self._hidden_by(plain)]
        else:
            near = set(self._near(shortened)) if len(shortened) <= LONGEST_WORD else ()
            found += [self._candidate(written, shortened, word) for word in near]
            whole = plain if self.dictionary.is_curated else written  # Only English is sure to need no accents.
            spellings = self.alphabet.spellings(whole)[: 1 + self.with_guesses]
            found += filter(None, (self._parted(whole, spelling) for spelling in spellings))
        best = {candidate.words: candidate for candidate in sorted(found, key=lambda candidate: candidate.score)}
        others = (found for found in best.values() if found.words != written and found.cost <= MOST_COST)
        return sorted(others, key=lambda candidate: (-candidate.score, candidate.words))[:MOST_KEPT]

    def unmasked(self, written: str) -> list[Candidate]:
        """The words that have a letter for each of its masks."""
        fitting = self._commonest(word for index in self.indexes for word in index.fitting(bare(written)))
        return [self._candidate(written, bare(written), word) for word in fitting]

    def _hidden_by(self, word: str) -> Iterator[str]:
        """A real word may be another with a letter dropped, swapped or spelt by sound. An ending hides nothing."""
        zipf = self.dictionary.zipf(word)
        if len(word) < 3 or zipf > COMMONEST_HIDDEN:
            return
        for index in self.indexes:
            for other in index.one_slip_from(word):
                if not max(zipf - 1, RAREST_HIDDEN) < self.dictionary.zipf(other) < COMMONEST_HIDDEN:
                    continue
                is_dropped = len(other) > len(word) and other not in (word + "s", word + "d")
                is_respelt = zipf < COMMONEST_RESPELT and sound_key(other) == sound_key(word)
                if is_dropped or is_respelt or sorted(other) == sorted(word):
                    yield other

    def _near(self, written: str) -> Iterator[str]:
        """Words worth comparing with the string: the commonest that each way of looking finds."""
        readings = self.alphabet.spellings(written)
        spellings = dict.fromkeys(filter(None, [*readings[:2], "".join(one for one in written if one not in SIGNS)]))
        close: set[str] = set()
        for index in self.indexes:
            for spelling in spellings:
                close.update(index.one_slip_from(re.sub(r"(.)\1{2,}", r"\1\1", spelling)))
            if not is_word(written) and any(map(str.isalpha, written)):
                yield from self._commonest(index.fitting(written))
        # Its digits and signs may spell a word that is too rare for the indexes.
        yield from (reading for reading in readings if is_letters(reading) and self.dictionary.zipf(reading))
        if _SIGNS_INSIDE.fullmatch(written) and self.dictionary.may_be_spelt_out(readings[0]):
            yield readings[0]
        yield from self._commonest(close)
        if self.dictionary.is_curated:
            yield from self._by_ear(written, spellings, close)
        else:  # Where so many right words are not listed, a word that is further off proves nothing.
            yield from (word for index in self.indexes for word in index.spelt(self.alphabet.respellings(written)))

    def _by_ear(self, written: str, spellings: Iterable[str], close: set[str]) -> Iterator[str]:
        """The English words that sound like the string, or are two slips from it if no common word is `close`."""
        keys = list(map(sound_key, spellings))
        sounding = {word for index in self.indexes for key in keys for word in index.by_sound.get(key, ())}
        if written.isalpha() and close and not self.with_guesses:
            sounding = set(self._commonest(sounding)[:2])
        if "8" in written:
            yield from (found.words for found in self.completions(written.replace("8", "ate")) or ())
        short = squeezed(written)
        most = 1 + len(short) // 2
        yield from self._commonest(word for word in sounding - close if OSA.distance(squeezed(word), short) <= most)
        is_long = len(written) >= SHORTEST_WITH_TWO_SLIPS and written.isalpha()
        if is_long and not any(map(self.dictionary.is_native, close)):
            yield from self._commonest(word for index in self.indexes for word in index.two_slips_from(written))

    def _commonest(self, words: Iterable[str]) -> list[str]:
        ranked = sorted(words, key=lambda word: (-self.dictionary.zipf(word), word))
        return ranked[: MOST_COMPARED if self.with_guesses else FEW_COMPARED]

    def _candidate(self, written: str, plain: str, word: str) -> Candidate:
        if word == written:
            return Candidate(word, self.dictionary.zipf(word), 0.0, "sign")
        meant = bare(word)
        if meant == word != plain:
            word = self.with_accents(word) or word
        cost = self.alphabet.slip_cost(plain, meant)
        if cost > OTHER_LETTER and len(plain) >= SHORTEST_WITH_TWO_SLIPS and plain.isalpha() and plain[0] == meant[0]:
            cost = (cost + OTHER_LETTER) / 2  # Whoever cannot spell a long word is likely to slip twice.
        zipf = self.dictionary.zipf(word) - UNTRUSTED * (not self.dictionary.trusts(word))
        if any(mask in plain for mask in MASKS):
            zipf = min(zipf, 2 * COMMONEST_HIDDEN - zipf)
        letters = iter(meant)
        keeps_letters = all(letter in letters for letter in plain if letter.isalpha())
        is_unmasked = not is_word(plain) and keeps_letters and len(meant) <= len(plain)
        kind = "accent" if plain == meant else "sign" if is_unmasked else "misspelling"
        if plain != written or meant != word:
            marked, wanted = ({one for one in text.casefold() if bare(one) != one} for text in (written, word))
            zipf -= ACCENT * bool(marked - wanted) + NO_ACCENT * bool(wanted - marked)
        return Candidate(word, zipf - cost, cost, kind)

    def _parted(self, written: str, spelling: str) -> Candidate | None:
        """The likeliest way to read the string as several words whose spaces were left out."""
        best: dict[int, tuple[float, list[str]]] = {0: (BILLION + MISSING_SPACE, [])}
        elisions = self.dictionary.table("elisions")
        for start in (start for start in range(len(spelling)) if start in best):
            score, words = best[start]
            # Whoever leaves out one space is likely to leave out the next.
            cost = MISSING_SPACE if len(words) < 2 else MISSING_SPACE / 4
            for end in range(start + 1, min(start + LONGEST_WORD, len(spelling) - (not start)) + 1):
                if zipf := self._zipf_as_part(word := spelling[start:end]):
                    if words and words[-1] in elisions and bare(word[0]) not in {*self.alphabet.vowels, "h"}:
                        continue
                    affinity = self.dictionary.affinity(words[-1], word) if words else 0.0
                    way = (score + zipf - BILLION + affinity - cost, [*words, word])
                    best[end] = max(way, best.get(end, way))
        if not spelling or len(spelling) not in best:
            return None
        score, words = best[len(spelling)]
        score += USUAL_AFFINITY * (not self.dictionary.is_curated)
        signs = sum(letter != other for letter, other in zip(written, spelling, strict=True))
        return Candidate(" ".join(words), score - DRAWN * signs, MISSING_SPACE, "joined")

    def _zipf_as_part(self, word: str) -> float:
        """Almost any two letters are some abbreviation, so the shorter a part is, the commoner it must be."""
        zipf, is_curated = self.dictionary.zipf(word), self.dictionary.is_curated
        least = {1: 7.0 if is_curated else 6.3, 2: 5.5, 3: 3.3}.get(len(word), 2.5)
        return zipf if zipf >= least or (word == "u" and is_curated) else 0.0

    def is_affix(self, part: str, is_first: bool) -> bool:
        """Whether many words are another with this before it, or after it."""
        index = self.indexes[0]
        made = sum(len(rest) > 3 and rest in index.words for rest in index.rests(part, is_first))
        return made > MOST_BY_CHANCE * len(index.words) / len(part)

    def is_a_stem(self, word: str) -> bool:
        """Whether several listed words are the string with one letter more."""
        return sum(self.dictionary.lists.share(word + letter) > 0 for letter in self.alphabet.letters) > 1

    def is_an_ending(self, letters: str) -> bool:
        return len(self.indexes[0].rests(letters, is_first=False)) > FEW_WORDS

    @cached_property
    def makes_compounds(self) -> bool:
        """Whether the language freely writes two words as one."""
        words = self.indexes[0].words
        long = list(islice((word for word in words if len(word) > 10), 2000))
        parts = ((word[:cut], word[cut:]) for word in long for cut in range(5, len(word) - 4))
        # One ending, such as "mente", makes many words and no compound.
        return len({last for first, last in parts if first in words and last in words}) > COMPOUNDING * len(long)


class Index:
    """A list of words, arranged by their `bare` forms so that those near a string are found quickly."""

    def __init__(self, words: Iterable[str], alphabet: Alphabet) -> None:
        self.words = {word: bare(word) for word in words if len(word) <= LONGEST_WORD}
        self.letters = ["", "'", *alphabet.letters]
        self.accented: dict[str, list[str]] = defaultdict(list)  # By each way to write them without accents.
        for word, plain in self.words.items():
            if plain != word:
                for key in {plain, bare(word.translate(alphabet.written_out))}:
                    self.accented[key].append(word)
        self.keys = frozenset(self.words.values())
        self.in_order = sorted(self.keys)

    def spelt(self, keys: Iterable[str]) -> list[str]:
        """The words that have these bare forms."""
        found = sorted(self.keys.intersection(keys))
        return [word for key in found for word in (key, *self.accented.get(key, ())) if word in self.words]

    def has_start(self, start: str) -> bool:
        place = bisect_left(self.in_order, start)
        return place < len(self.in_order) and self.in_order[place].startswith(start)

    def one_slip_from(self, written: str) -> list[str]:
        near = []
        for place in range(len(written) + 1):
            start, end = written[:place], written[place:]
            if not self.has_start(start):
                break
            near += [f"{start}{letter}{rest}" for rest in (end, end[1:]) for letter in self.letters]
            near.append(start + end[1:2] + end[:1] + end[2:])
        return self.spelt(near)

    def two_slips_from(self, written: str) -> list[str]:
        """Only words with the same first letter, or half the dictionary would be near."""
        first, after = (bisect_left(self.in_order, start) for start in (written[0], written[0] + "\U0010ffff"))
        letters, own = self._letter_sets[first:after], _letter_sets([written])
        # Two slips bring in at most two letters, and take out at most two.
        places = np.flatnonzero((np.bitwise_count(letters & ~own) <= 2) & (np.bitwise_count(own & ~letters) <= 2))
        keys = (self.in_order[place] for place in (first + places).tolist())
        return self.spelt(key for key in keys if OSA.distance(written, key) <= 2)

    def fitting(self, written: str) -> list[str]:
        """The words that have any letter where the string has a digit or sign."""
        pattern = "".join(letter if is_letters(letter) or letter == "'" else "." for letter in written)
        return self.spelt(re.findall(f"\n({pattern})", self._lines_by_length.get(len(written), "")))

    def rests(self, part: str, is_first: bool) -> list[str]:
        """What is left of each word that begins with this part, or that ends with it."""
        if is_first:
            return re.findall(f"\n{re.escape(part)}(.*)", self._lines)
        ends = (found.start() for found in re.finditer(f"{re.escape(part)}\n", self._lines))
        return [self._lines[self._lines.rfind("\n", 0, end) + 1 : end] for end in ends]

    @cached_property
    def _lines(self) -> str:
        return "\n".join(["", *self.words, ""])

    @cached_property
    def by_sound(self) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for key, word in zip(sound_key(self._lines.strip()).split("\n"), self.words, strict=False):
            groups[key].append(word)  # One call makes all the keys, which is far quicker.
        return groups

    @cached_property
    def _lines_by_length(self) -> dict[int, str]:
        return {length: "\n" + "\n".join(keys) for length, keys in groupby(sorted(self.in_order, key=len), len)}

    @cached_property
    def _letter_sets(self) -> NDArray[np.uint32]:
        return _letter_sets(self.in_order)


def _letter_sets(words: list[str]) -> NDArray[np.uint32]:
    """For each word, a bit for each letter that it has."""
    codes = np.array(words, f"U{LONGEST_WORD + 1}").view(np.uint32).reshape(len(words), LONGEST_WORD + 1)
    return np.bitwise_or.reduce(np.uint32(1) << (codes % 32), axis=1)


@cache
def _index(lists: WordLists) -> Index:
    return Index(lists.targets(), lists.alphabet)


def sound_key(word: str) -> str:
    """The first letter and the consonants as they sound in English, which most respellings of a word leave alone."""
    return squeezed(_UNHEARD.sub("", word.replace("ph", "f").translate(_SAME_SOUND)))
