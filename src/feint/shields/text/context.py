"""A text in pieces, in which repairs of words are weighed.

Each proposed repair has a gain: how much likelier the text is with it than without, in Zipf points. A proposal is sure
when its gain is clear and nothing suggests a name, a code, a coinage or another language. All others are guesses, which
only `--watch` tries.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import regex

from feint.shields.text.alphabet import bare, is_letters
from feint.shields.text.dictionary import BILLION, Dictionary
from feint.shields.text.pieces import QUANTITY, Piece
from feint.shields.text.spelling import Candidate, Speller
from feint.text.edits import Edit

_NO_NUMBER = re.compile(r"0[^\W\d]\w+|\w*\d[^\W\d]+\d+")
_LONE_APOSTROPHE = regex.compile(r"(?<!(?<!\w)['‘][^'’]{1,200})['’](?!\w)")
_HANDLE = re.compile(r"[@#](?<!\S.)\w*[^\W\d]")

SURE_GAIN, CLEAR_GAIN, LEAST_GAIN = 0.5, 1.5, -3.0
LISTED_GAIN = 2.0
DOUBT = 1.5  # A link, code or foreign sentence around a word takes this much from a gain.
NEIGHBOURS = 5
PAIR_WEIGHT = 0.7  # The pairs of words were counted in books, and most texts are of another kind.
# How odd a sign is before a word, or after it. Those that are not listed are ordinary there.
ODD_BEFORE = {"$": 3.0, "!": 4.0, "|": 3.0, "@": 1.5, "+": 2.0, "€": 4.0, "£": 4.0, "¢": 4.0, "§": 4.0}
ODD_AFTER = {"$": 3.5, "@": 4.0, "*": 1.2, "#": 2.0, "|": 3.0, "+": 2.0, "€": 4.0, "£": 4.0, "¢": 4.0, "%": 2.0}
A_NUMBER = 4.0
# These are how much rarer than its source a word is that was made with an ending, or borrowed from abroad.
DERIVED, BORROWED = 3.5, 2.5
WITH_A_NUMBER, NO_SPACE = 3.0, 7.0
SHORT, RARELY_WRITTEN = 4, 1.8
COMMON_STEM, COMMON_WORD, GRAMMAR_WORD = 3.8, 4.5, 5.6


class Proposal(NamedTuple):
    edit: Edit
    gain: float
    sure: bool
    replaces_a_word: bool = False  # What it would replace is a real word, as written or as surely repaired.


class Context:
    """One text in pieces. `first` and `last` are always indices of pieces, and both count."""

    def __init__(self, text: str, pieces: Sequence[Piece], speller: Speller) -> None:
        self.text = text
        self.pieces = pieces
        self.cores = [piece.core for piece in pieces]
        self.speller = speller
        self.dictionary = speller.dictionary
        self.folded = speller.dictionary.lists.folded
        self.is_shouted = text.isupper()
        self._abroad: dict[tuple[int, int], bool] = {}

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.cores)

    @cached_property
    def has_accents(self) -> bool:
        return not self.speller.alphabet.accented.isdisjoint(self.text)

    @cached_property
    def has_code(self) -> bool:
        return "`" in self.text or "()" in self.text

    @cached_property
    def is_a_post(self) -> bool:
        return "//t.co/" in self.text or bool(_HANDLE.search(self.text))

    def as_written(self, first: int, last: int, start: int, end: int) -> float:
        """The score of these pieces if they are meant as they stand, with the signs between `start` and `end`."""
        score = BILLION + self.affinity(first, self.cores[first], last, self.cores[last])
        for index in range(first, last + 1):
            piece = self.pieces[index]
            before = self.text[max(start, piece.start) : piece.start + piece.lead]
            after = self.text[piece.end - piece.trail : min(end, piece.end)]
            score += self._zipf_as_written(self.cores[index]) - BILLION
            score -= sum(ODD_BEFORE.get(sign, 0) for sign in before) + sum(ODD_AFTER.get(sign, 0) for sign in after)
            if index > first:
                score += self.dictionary.affinity(self.cores[index - 1], self.cores[index])
        return score

    def ranked(self, found: Sequence[Candidate], first: int, last: int) -> list[tuple[float, Candidate]]:
        """Each candidate with its score in the place of these pieces, best first."""
        scored = []
        for candidate in found:
            words = candidate.words.split()
            scored.append((candidate.score + self.affinity(first, words[0], last, words[-1]), candidate))
        return sorted(scored, reverse=True)

    def proposal(self, first: int, last: int, edit: Edit, gain: float, is_sure: bool) -> Proposal:
        """The proposal, in the capitals of what was written, and with the doubts that its surroundings raise."""
        doubts = any(piece.verbatim for piece in self.pieces[first : last + 1]) + self.is_abroad(first, last)
        written = self.folded(self.text[edit.start : edit.end])
        is_a_word = first == last and len(written) > 2 and is_letters(written) and self.dictionary.trusts(written)
        styled = edit._replace(replacement=self.styled(edit.replacement, self.text[edit.start : edit.end]))
        return Proposal(styled, gain - DOUBT * doubts, is_sure and not doubts, is_a_word)

    def evident(self, index: int, edit: Edit) -> Proposal | None:
        """The proposal of a repair that needs no weighing. An apostrophe that stood for a last accent goes."""
        core, dictionary = self.cores[index], self.dictionary
        # Whoever types accents means a common word that has none, unless the vocabulary says otherwise.
        is_a_word = (
            dictionary.is_beyond_doubt(core) and bare(core) == core and edit.replacement not in dictionary.counts
        )
        if is_a_word and self.has_accents and dictionary.zipf(edit.replacement) < dictionary.zipf(core) + LISTED_GAIN:
            return None
        is_marked = _LONE_APOSTROPHE.match(self.text, edit.end) and not edit.replacement[-1].isascii()
        proposal = self.proposal(index, index, edit._replace(end=edit.end + bool(is_marked)), LISTED_GAIN, True)
        return None if proposal.edit.replacement == self.text[edit.start : edit.end] else proposal

    def styled(self, words: str, written: str) -> str:
        """The words with the capitals and the apostrophe of what was written."""
        language, letters = self.dictionary.language, [letter for letter in written if letter.isalpha()]
        words = self.dictionary.lists.unfolded(words, written)
        if len(letters) > 1 and all(map(str.isupper, letters)):
            return language.upper(words)
        return language.capitalise(words) if written[0].isupper() else words

    def _zipf_as_written(self, core: str) -> float:
        dictionary, zipf = self.dictionary, self.dictionary.zipf(core)
        if dictionary.trusts(core):
            return zipf
        if not core or QUANTITY.fullmatch(core):
            return A_NUMBER
        unseen = unseen_zipf(core)
        if not is_letters(core.replace("'", "")):
            # It may be a word with a number, or words whose space was left out after a mark.
            parts = [dictionary.zipf(part) for part in re.split(r"^\d+|\d+$|[!?&+|]+", core) if part]
            together = sum(parts) - NO_SPACE * (len(parts) - 1) - WITH_A_NUMBER
            is_parted = all(parts) and re.search(r"^\d|\d$|[!?&+|]", core) and not is_riddled(core, dictionary)
            return max(unseen - 1, together) if is_parted else unseen - 1
        # A long word that is written often, and that no dictionary has, is likely a common misspelling.
        scores = [unseen, zipf - min(1.5, 0.3 * max(0, len(core) - 3)) if zipf else unseen]
        if dictionary.is_curated:
            stems = {re.sub("^(re|un)", "", core), *(re.sub("(ed|ing|ers?|s|ly)$", end, core) for end in ("", "e"))}
            scores += [dictionary.zipf(stem) - DERIVED for stem in stems if len(stem) > 3 and dictionary.trusts(stem)]
        return max(*scores, dictionary.zipf_abroad(core) - BORROWED if dictionary.is_foreign(core) else unseen)

    def affinity(self, first: int, first_word: str, last: int, last_word: str) -> float:
        affinity = 0.0
        if first and self.pieces[first].gap == " ":
            affinity += self.dictionary.affinity(self.cores[first - 1], first_word)
        if last + 1 < len(self.pieces) and self.pieces[last + 1].gap == " ":
            affinity += self.dictionary.affinity(last_word, self.cores[last + 1])
        return PAIR_WEIGHT * affinity

    def is_abroad(self, first: int, last: int) -> bool:
        if (first, last) not in self._abroad:
            self._abroad[first, last] = sum(self.foreignness_around(first, last)) > 0.5
        return self._abroad[first, last]

    def foreignness_around(self, first: int, last: int) -> list[float]:
        """For each word near these pieces: from -1 if it is native to 1 if it is foreign."""
        return list(map(self.speller.foreignness, self.words_around(first, last)))

    def words_around(self, first: int, last: int) -> list[str]:
        return [core for core in self.around(first, last) if len(core) > 1 and is_letters(core.replace("'", ""))]

    def around(self, first: int, last: int) -> list[str]:
        return [*self.cores[max(0, first - NEIGHBOURS) : first], *self.cores[last + 1 : last + 1 + NEIGHBOURS]]


def unseen_zipf(word: str) -> float:
    """The frequency of a string that no list has. There are ever more strings of each length to share the chance."""
    return min(1.0, 2.5 - 0.45 * len(word))


def is_riddled(word: str, dictionary: Dictionary) -> bool:
    """Whether its digits spell a common word, and stand as no number would: "0d10". English has such codes."""
    is_no_number = not dictionary.is_curated and len(word) >= SHORT and _NO_NUMBER.fullmatch(word)
    return bool(is_no_number) and max(map(dictionary.zipf, dictionary.lists.alphabet.spellings(word))) > COMMON_STEM
