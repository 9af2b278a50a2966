"""Finding the words that are near a string: by one slip, by sound, or around a mask."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from rapidfuzz.distance import OSA
from symspellpy import SymSpell, Verbosity
from symspellpy.abstract_distance_comparer import AbstractDistanceComparer
from symspellpy.editdistance import DistanceAlgorithm, EditDistance

from feint.shields.texts import slips
from feint.shields.texts.dictionary import english_targets

LONGEST_WORD = 24


class _FastDistance(AbstractDistanceComparer):  # type: ignore[misc]
    """SymSpell's own distance is written in Python."""

    def distance(self, string_1: str, string_2: str, max_distance: int) -> int:
        distance = OSA.distance(string_1, string_2, score_cutoff=max_distance)
        return distance if distance <= max_distance else -1


_DISTANCE = EditDistance(DistanceAlgorithm.USER_PROVIDED, _FastDistance())


class Index:
    """A list of words, arranged so that those near a string are found quickly."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = sorted(word for word in words if len(word) <= LONGEST_WORD)
        self.speller = SymSpell(max_dictionary_edit_distance=1, distance_comparer=_DISTANCE)
        self.by_sound = defaultdict(list)
        by_length = defaultdict(list)
        for word in self.words:
            self.speller.create_dictionary_entry(word, 1)
            self.by_sound[slips.sound_key(word)].append(word)
            by_length[len(word)].append(word)
        self.lines_by_length = {length: "\n".join(alike) for length, alike in by_length.items()}

    def following(self, start: str) -> str:
        """The first word from this place in the alphabet on."""
        place = bisect_left(self.words, start)
        return self.words[place] if place < len(self.words) else ""

    def one_slip_from(self, written: str) -> list[str]:
        return [found.term for found in self.speller.lookup(written, Verbosity.ALL)]

    def fitting(self, written: str) -> list[str]:
        """The words that have any letter where the string has a digit or sign."""
        pattern = "".join(letter if letter.isalpha() or letter == "'" else "." for letter in written)
        return re.findall(f"(?m)^{pattern}$", self.lines_by_length.get(len(written), ""))


@cache
def english_index() -> Index:
    return Index(english_targets())
