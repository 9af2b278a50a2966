"""How likely a text is as it stands, and with some of its pieces read as other words.

Each proposed repair has a gain: how much likelier the text is with it than without, in Zipf points. A proposal is sure
when its gain is clear and nothing suggests a name, a code or another language. All others are guesses.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from feint.shields.texts.dictionary import BILLION
from feint.shields.texts.pieces import QUANTITY, folded, pieces_of
from feint.shields.texts.spelling import Candidate, Speller
from feint.text.edits import Edit

SURE_GAIN, CLEAR_GAIN, LEAST_GAIN = 0.5, 1.5, -3.0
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


class Proposal(NamedTuple):
    edit: Edit
    gain: float
    sure: bool
    replaces_a_word: bool = False  # What it would replace is a real word, as written or as surely repaired.


class Context:
    """One text in pieces. `first` and `last` are always indices of pieces, and both count."""

    def __init__(self, text: str, speller: Speller) -> None:
        self.text = text
        self.speller = speller
        self.dictionary = speller.dictionary
        self.pieces = pieces_of(text)
        self.cores = [piece.core for piece in self.pieces]
        self._doubts: dict[tuple[int, int], int] = {}

    def as_written(self, first: int, last: int, start: int, end: int) -> float:
        """The score of these pieces if they are meant as they stand, with the signs between `start` and `end`."""
        score = BILLION + self._affinity(first, self.cores[first], last, self.cores[last])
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
            scored.append((candidate.score + self._affinity(first, words[0], last, words[-1]), candidate))
        return sorted(scored, reverse=True)

    def proposal(self, first: int, last: int, edit: Edit, gain: float, is_sure: bool) -> Proposal:
        """The proposal, in the capitals of what was written, and with the doubts that its surroundings raise."""
        if (first, last) not in self._doubts:
            is_verbatim = any(piece.verbatim for piece in self.pieces[first : last + 1])
            self._doubts[first, last] = is_verbatim + self._is_abroad(first, last)
        doubts = self._doubts[first, last]
        written = folded(self.text[edit.start : edit.end])
        is_a_word = first == last and len(written) > 2 and written.isalpha() and self.dictionary.trusts(written)
        styled = edit._replace(replacement=_styled(edit.replacement, self.text[edit.start : edit.end]))
        return Proposal(styled, gain - DOUBT * doubts, is_sure and not doubts, is_a_word)

    def _zipf_as_written(self, core: str) -> float:
        zipf = self.dictionary.zipf(core)
        if self.dictionary.trusts(core):
            return zipf or 0
        if not core or QUANTITY.fullmatch(core):
            return A_NUMBER
        unseen = min(1.0, 2.5 - 0.45 * len(core))  # There are ever more strings of each length to share the chance.
        if not core.replace("'", "").isalpha():
            # It may be a word with a number, or words whose space was left out after a mark.
            parts = [self.dictionary.zipf(part) for part in re.split(r"^\d+|\d+$|[!?&+|]+", core) if part]
            together = sum(filter(None, parts)) - NO_SPACE * (len(parts) - 1) - WITH_A_NUMBER
            return max(unseen - 1, together) if all(parts) and re.search(r"^\d|\d$|[!?&+|]", core) else unseen - 1
        # A long word that is written often, and that no dictionary has, is likely a common misspelling.
        scores = [unseen] if zipf is None else [unseen, zipf - min(1.5, 0.3 * max(0, len(core) - 3))]
        stems = {re.sub("^(re|un)", "", core), *(re.sub("(ed|ing|ers?|s|ly)$", end, core) for end in ("", "e"))}
        known_stems = (stem for stem in stems if len(stem) > 3 and self.dictionary.trusts(stem))
        scores += [(self.dictionary.zipf(stem) or 0) - DERIVED for stem in known_stems]
        return max(
            *scores, self.dictionary.zipf_abroad(core) - BORROWED if self.dictionary.is_foreign(core) else unseen
        )

    def _affinity(self, first: int, first_word: str, last: int, last_word: str) -> float:
        affinity = 0.0
        if first and self.pieces[first].gap == " ":
            affinity += self.dictionary.affinity(self.cores[first - 1], first_word)
        if last + 1 < len(self.pieces) and self.pieces[last + 1].gap == " ":
            affinity += self.dictionary.affinity(last_word, self.cores[last + 1])
        return PAIR_WEIGHT * affinity

    def _is_abroad(self, first: int, last: int) -> bool:
        """Whether the words around these pieces are more foreign than English."""
        around = [*self.cores[max(0, first - NEIGHBOURS) : first], *self.cores[last + 1 : last + 1 + NEIGHBOURS]]
        return sum(self.speller.foreignness(core) for core in around if core.isalpha() and len(core) > 1) > 0.5


def _styled(words: str, written: str) -> str:
    """The words with the capitals and the apostrophe of what was written."""
    letters = [letter for letter in written if letter.isalpha()]
    words = words.replace("'", "’") if "’" in written else words
    if len(letters) > 1 and all(map(str.isupper, letters)):
        return words.upper()
    return words[0].upper() + words[1:] if written[0].isupper() else words
