"""Repairs of words: digits and signs for letters, accents, misspellings, and spaces too many or too few.

Each proposal has a gain: how much likelier the text is with it than without, in Zipf points. A proposal is sure when
its gain is clear and nothing suggests a name, a code or another language. All others are guesses.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from feint.shields.texts import slips
from feint.shields.texts.dictionary import BILLION
from feint.shields.texts.pieces import Piece, folded, pieces_of
from feint.shields.texts.spelling import Candidate, Speller
from feint.text.edits import Edit

SURE_GAIN, CLEAR_GAIN, LEAST_GAIN = 0.5, 1.5, -3.0
DOUBT = 1.0  # Each sign of a name, a code or another language takes this much from a gain.
NEIGHBOURS = 5
MOST_PIECES = 24
# How odd a sign is before a word, or after it. Those that are not listed are ordinary there.
ODD_BEFORE = {"$": 3.0, "!": 4.0, "|": 3.0, "@": 1.5, "*": 1.0, "+": 2.0, "€": 4.0, "£": 4.0, "¢": 4.0, "§": 4.0}
ODD_AFTER = {"$": 3.5, "@": 4.0, "*": 1.5, "#": 2.0, "|": 3.0, "+": 2.0, "€": 4.0, "£": 4.0, "¢": 4.0, "%": 2.0}
_QUANTITY = re.compile(r"[$£€#]?\d+(?:st|nd|rd|th|am|pm|s|[kmgt]?b|[a-z]|ft|hrs?|mins?|yrs?|[kmc][gml]|mph|ish)?%?")
_LATIN_WORD = regex.compile(r"[^\p{L}]*\p{Latin}[\P{L}\p{Latin}]*")
_PREFIXES = frozenset("anti bi co counter de dis e ex inter mid mis multi neo non post pre pro re semi sub un".split())


class Proposal(NamedTuple):
    edit: Edit
    gain: float
    sure: bool


class WordRepairs:
    """The proposals for one text."""

    def __init__(self, text: str, speller: Speller) -> None:
        self.text = text
        self.speller = speller
        self.dictionary = speller.dictionary
        self.pieces = pieces_of(text)
        self.cores = [piece.core for piece in self.pieces]

    def proposals(self, with_guesses: bool) -> Iterator[Proposal]:
        for index in range(len(self.pieces)):
            for proposal in (*self._respellings(index, with_guesses), *self._joins(index)):
                if proposal.sure or (with_guesses and proposal.gain > LEAST_GAIN):
                    yield proposal

    def _respellings(self, index: int, with_guesses: bool) -> Iterator[Proposal]:
        piece, core = self.pieces[index], self.cores[index]
        is_trusted = self.dictionary.trusts(core)
        if is_trusted and len(re.findall("[a-z][A-Z]", piece.text)) > 1:
            edit = Edit(piece.start + piece.lead, piece.end - piece.trail, core, "capitals")
            yield Proposal(edit, CLEAR_GAIN, not piece.verbatim)
        if is_trusted and not (with_guesses or piece.lead or piece.trail):
            return
        for start, end in _spans(piece, piece):
            written = self.text[start:end]
            if len(written) < 2 or not (_LATIN_WORD.fullmatch(written) or _is_all_signs(written)):
                continue
            as_written = self._as_written(index, index, start, end)
            scored = self._in_context(self.speller.candidates(folded(written)), index, index)
            for rank, (score, candidate) in enumerate(scored):
                gain = score - as_written
                if gain <= LEAST_GAIN:
                    continue
                # A mask says nothing of its letter, so the likeliest word must stand well apart.
                is_masked = any(mask in written for mask in slips.MASKS)
                is_apart = not is_masked or len(scored) == 1 or score - scored[1][0] > SURE_GAIN
                is_fit = rank == 0 and is_apart and self._is_safe(index, written, candidate, gain)
                yield self._proposal(index, index, Edit(start, end, candidate.words, candidate.kind), gain, is_fit)

    def _is_safe(self, index: int, written: str, candidate: Candidate, gain: float) -> bool:
        """Whether one piece may be replaced without the model's word for it."""
        core, letters = self.cores[index], sum(map(str.isalpha, written))
        is_trusted = self.dictionary.trusts(core)
        if not all(map(self.dictionary.trusts, candidate.words.split())) or _QUANTITY.fullmatch(folded(written)):
            return False
        digits = sum(map(str.isdigit, written))
        if candidate.kind == "sign":
            is_drawn = candidate.cost <= slips.DRAWN * (len(written) - letters) + 0.01
            if digits and (digits > letters or letters < 2 or is_trusted or not is_drawn):
                return False
            if sum(map(written.count, slips.MASKS)) > (0 if is_trusted else letters // 2):
                return False
            is_code = bool(digits) and written.isupper() and len(written) < 4
            return not is_code and letters > 0 and (not is_trusted or gain > CLEAR_GAIN)
        if is_trusted or digits or self.pieces[index].text[0] in "@#":
            return False
        is_known = self.dictionary.zipf(core) is not None
        if written[1:] != written[1:].lower():
            # Capitals inside a word make it a name or an abbreviation, unless the whole text is shouted.
            return written.isupper() and self.text.isupper() and letters > 4 and not is_known
        if written[0].isupper():
            opens = index == 0 or bool(re.search(r"[.!?\n]", self.pieces[index - 1].text[-1] + self.pieces[index].gap))
            next_is_capital = any(piece.text.istitle() for piece in self.pieces[index + 1 : index + 2])
            return opens and not next_is_capital and not is_known and (gain > CLEAR_GAIN or candidate.words[:2] == "i ")
        if candidate.kind == "accent":
            return (self.dictionary.zipf(core) or 0) < 2
        return letters > 2 and (gain > CLEAR_GAIN or (letters > 4 and candidate.kind != "joined"))

    def _joins(self, first: int) -> Iterator[Proposal]:
        """Words that were cut into pieces, the first of which is this one."""
        pieces = self.pieces
        for last in range(first + 1, min(len(pieces), first + MOST_PIECES)):
            gap = pieces[last].gap
            if not 0 < len(gap) <= 3 or "'" in gap or "’" in gap or self.cores[last] == "n't":
                return
            parts = pieces[first : last + 1]
            is_spelt_out = all(len(part.core) <= 1 for part in parts) and len(parts) > 2
            may_go_on = all(len(part.core) <= 1 for part in parts)
            for start, end in _spans(parts[0], parts[-1]):
                texts = [self.text[max(start, part.start) : min(end, part.end)] for part in parts]
                written = "".join(texts)
                found = self.speller.completions(folded(written))
                may_go_on |= found is not None
                if not _LATIN_WORD.fullmatch(written):
                    continue
                if is_spelt_out and not found and self._is_whole_run(first, last):
                    found = self.speller.candidates(folded(written))
                elif (
                    len(parts) == 2
                    and not gap.strip("_-.")
                    and all(self.cores[first : last + 1])
                    and not all(map(self._is_word, (first, last)))
                ):
                    # The gap may itself stand for letters, as in "fr_e".
                    masked = self.speller.candidates(folded(("*" * len(gap)).join(texts)))
                    found = [*(found or ()), *(candidate for candidate in masked if candidate.kind == "sign")]
                if found:
                    yield from self._joined(first, last, start, end, found)
            if not may_go_on:
                return

    def _joined(self, first: int, last: int, start: int, end: int, found: Sequence[Candidate]) -> Iterator[Proposal]:
        parts, cores = self.pieces[first : last + 1], self.cores[first : last + 1]
        gaps = [part.gap for part in parts[1:]]
        is_spelt_out = all(len(core) <= 1 for core in cores)
        # One cut is unlikely, but whoever spells a word out cuts it everywhere, and in the same way.
        later_cuts = sum(0.0 if is_spelt_out and gap == gaps[0] else 1.5 for gap in gaps[1:])
        cost = (3.0 if gaps[0][-1].isspace() else 1.5) + later_cuts
        as_written = self._as_written(first, last, start, end)
        if is_spelt_out:
            is_abbreviation = len(parts) <= 3 and gaps[0][0] == "." and self.text[end : end + 1] == "."
            is_list = "," in gaps[0] or "".join(cores) in "abcdefgh xyz"
            is_fit = len(parts) > 2 and not is_abbreviation and not is_list and sum(map(str.isalpha, cores)) > 1
            least = SURE_GAIN
        else:
            is_compound = gaps == ["-"] and (cores[0] in _PREFIXES or all(map(self.dictionary.trusts, cores)))
            is_name = any(part.text[0].isupper() for part in parts[1:]) and not self.text[start:end].isupper()
            is_prose = any(len(gap) > 1 or gap == "," for gap in gaps) or any(
                not core or core.isdigit() for core in cores
            )
            are_words = all(self._is_word(index) for index in range(first, last + 1))
            is_fit = not (is_compound or is_name or is_prose or are_words)
            least = CLEAR_GAIN if all(map(self.dictionary.trusts, cores)) else SURE_GAIN
        for rank, (score, candidate) in enumerate(self._in_context(found, first, last)):
            gain = score - cost - as_written
            is_sound = rank == 0 and candidate.kind in ("sign", "accent") and self.dictionary.trusts(candidate.words)
            edit = Edit(start, end, candidate.words, "spaced")
            yield self._proposal(first, last, edit, gain, is_fit and is_sound and gain > least)

    def _is_whole_run(self, first: int, last: int) -> bool:
        """Whether no further single letter follows, or goes before, at the same distance."""
        gap = self.pieces[last].gap
        goes_on = last + 1 < len(self.pieces) and len(self.cores[last + 1]) <= 1 and self.pieces[last + 1].gap == gap
        return not goes_on and not (first and len(self.cores[first - 1]) <= 1 and self.pieces[first].gap == gap)

    def _is_word(self, index: int) -> bool:
        """Whether a piece can stand alone. Almost any one or two letters are some abbreviation, and do not count."""
        core = self.cores[index]
        least = {1: 7.0, 2: 5.0}.get(len(core), 0.0)
        return core in ("u", "r") or (self.dictionary.trusts(core) and (self.dictionary.zipf(core) or 0) >= least)

    def _as_written(self, first: int, last: int, start: int, end: int) -> float:
        """The score of these pieces if they are meant as they stand, with the signs between `start` and `end`."""
        score = BILLION + self._affinity(first, self.cores[first], last, self.cores[last])
        for index in range(first, last + 1):
            piece = self.pieces[index]
            score += self._zipf_as_written(self.cores[index]) - BILLION
            score -= sum(
                ODD_BEFORE.get(sign, 0) for sign in self.text[max(start, piece.start) : piece.start + piece.lead]
            )
            score -= sum(ODD_AFTER.get(sign, 0) for sign in self.text[piece.end - piece.trail : min(end, piece.end)])
            if index > first:
                score += self.dictionary.affinity(self.cores[index - 1], self.cores[index])
        return score

    def _zipf_as_written(self, core: str) -> float:
        zipf = self.dictionary.zipf(core)
        if self.dictionary.trusts(core):
            return zipf or 0
        unseen = min(1.0, 2.5 - 0.45 * len(core))  # There are ever more strings of each length to share the chance.
        if not core or _QUANTITY.fullmatch(core):
            return 4.0
        if not core.replace("'", "").isalpha():
            # It may be a word with a number, or words whose space was left out after a mark.
            parts = [self.dictionary.zipf(part) or 0 for part in re.split(r"^\d+|\d+$|[!?&+|]+", core) if part]
            return max(unseen - 1, sum(parts) - 7.0 * (len(parts) - 1) - 3.0 if all(parts) else unseen - 1)
        # A long word that is written often, and that no dictionary has, is likely a common misspelling.
        seen = unseen if zipf is None else zipf - min(1.5, 0.3 * max(0, len(core) - 3))
        stems = (
            core.removeprefix("re"),
            core.removeprefix("un"),
            *(re.sub("(ed|ing|ers?|s|ly)$", end, core) for end in ("", "e")),
        )
        derived = [
            (self.dictionary.zipf(stem) or 0) - 3.5
            for stem in stems
            if len(stem) > 3 and stem != core and self.dictionary.zipf(stem)
        ]
        abroad = [self.dictionary.zipf_abroad(core) - 2.5] if self.dictionary.is_foreign(core) else []
        return max(unseen, seen, *derived, *abroad)

    def _in_context(self, found: Sequence[Candidate], first: int, last: int) -> list[tuple[float, Candidate]]:
        """Each candidate with its score between the neighbours of these pieces, best first."""
        scored = []
        for candidate in found:
            words = candidate.words.split()
            scored.append((candidate.score + self._affinity(first, words[0], last, words[-1]), candidate))
        return sorted(scored, reverse=True)

    def _affinity(self, first: int, first_word: str, last: int, last_word: str) -> float:
        affinity = 0.0
        if first and self.pieces[first].gap == " ":
            affinity += self.dictionary.affinity(self.cores[first - 1], first_word)
        if last + 1 < len(self.pieces) and self.pieces[last + 1].gap == " ":
            affinity += self.dictionary.affinity(last_word, self.cores[last + 1])
        return 0.7 * affinity  # The pairs were counted in books, and most texts are of another kind.

    def _proposal(self, first: int, last: int, edit: Edit, gain: float, is_fit: bool) -> Proposal:
        is_verbatim = any(piece.verbatim for piece in self.pieces[first : last + 1])
        doubts = is_verbatim + (gain > LEAST_GAIN and self._is_abroad(first, last))
        written = self.text[edit.start : edit.end]
        edit = edit._replace(replacement=_styled(edit.replacement, written))
        return Proposal(edit, gain - DOUBT * doubts, is_fit and gain > SURE_GAIN and not doubts)

    def _is_abroad(self, first: int, last: int) -> bool:
        """Whether the words around these pieces are more often foreign or unknown than English."""
        around = [*self.cores[max(0, first - NEIGHBOURS) : first], *self.cores[last + 1 : last + 1 + NEIGHBOURS]]
        words = [core for core in around if core.isalpha() and len(core) > 1]
        return sum(map(self._foreignness, words)) > 0.5

    def _foreignness(self, word: str) -> float:
        """From -1 for an English word to 1 for a foreign one. An unknown word that looks misspelt says nothing."""
        if self.dictionary.is_foreign(word):
            return 1.0 if len(word) > 2 else 0.6
        if self.dictionary.trusts(word):
            return -1.0 * self.dictionary.is_english(word)
        return 0.0 if any(found.score > 1 and found.cost <= 3 for found in self.speller.candidates(word)) else 0.6


def _spans(first: Piece, last: Piece) -> list[tuple[int, int]]:
    """Where a word may start and end, given that the signs around it may or may not be its letters."""
    starts = {first.start, first.start + first.lead} if first.core else {first.start}
    signs = last.text[len(last.text) - last.trail :]
    letters = len(signs.partition("?")[0])
    ends = {last.end - last.trail + count for count in (0, min(1, letters), min(2, letters), len(signs.rstrip("!?")))}
    return [(start, end) for start in sorted(starts) for end in sorted(ends)]


def _is_all_signs(written: str) -> bool:
    """Such as "@$$", but not a number or a row of marks."""
    return (
        len(set(written)) > 1
        and set(written) <= set(slips.DRAWN_LIKE)
        and not _QUANTITY.fullmatch(written.rstrip("!+"))
    )


def _styled(words: str, written: str) -> str:
    """The words with the capitals and the apostrophe of what was written."""
    letters = [letter for letter in written if letter.isalpha()]
    words = words.replace("'", "’") if "’" in written else words
    if len(letters) > 1 and all(map(str.isupper, letters)):
        return words.upper()
    return words[0].upper() + words[1:] if written[0].isupper() else words
