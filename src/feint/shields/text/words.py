"""The repairs of a text's words. Most words are common, and only those in doubt are looked at closely.

Each of those may be respelt, or be one piece of a word that is cut, as "pr ize" is, or spelt out, as "f r e e" is.
"""

import re
from collections.abc import Iterator
from itertools import compress, count

from feint.shields.text.alphabet import DRAWN_LIKE, MASKED, MASKS, count_letters, is_letters, remembered
from feint.shields.text.dictionary import COMMON_WORD, SHORT
from feint.shields.text.pieces import (
    ALL_VERBATIM,
    CHUNK,
    CLEAR_GAIN,
    LEAST_GAIN,
    LONGEST_CHUNK,
    NEIGHBOURS,
    QUANTITY,
    SURE_GAIN,
    Context,
    Piece,
    Proposal,
    Stretch,
    pieces_in,
    pieces_of,
    spans,
    unseen_zipf,
)
from feint.shields.text.respellings import respellings
from feint.shields.text.spelling import Candidate, Speller

_LETTER = re.compile(r"[^\W\d_]")
_ENDS_A_WORD = re.compile("['’´()]")
MOST_PIECES, WIDEST_GAP = 40, 3
CUT_BY_SPACE, CUT_BY_MARK, FURTHER_CUT = 3.0, 1.5, 1.5
USUAL_HYPHEN = 3.0  # A hyphen between two words is mostly meant, though the word is also written without.
CUTS = " .-_·"  # Any other mark between two pieces has a meaning of its own, as a slash or a line break has.


class Proposer:
    """Proposes repairs of the words of one language, and remembers which chunks need none."""

    def __init__(self, speller: Speller) -> None:
        self.speller, self.dictionary, self.lists = speller, speller.dictionary, speller.dictionary.lists
        self.is_plain = remembered(self._is_plain)

    def proposals(self, text: str) -> Iterator[Proposal]:
        """All that may be done to the words of a text. The proposals may overlap."""
        if not (pieces := pieces_of(text, self.lists) if self.speller.with_guesses else self._pieces_in_doubt(text)):
            return
        context = Context(text, pieces, self.speller)
        for index, piece in enumerate(pieces):
            if piece.is_plain or (piece.verbatim and not self.speller.with_guesses):
                continue
            if index and pieces[index - 1].is_plain:
                yield from _joins(context, index - 1)
            # A common word in a doubtful chunk, as in "e-mail", can only be part of a longer one.
            if self.speller.with_guesses or not self.is_plain(piece.text):
                yield from respellings(context, index)
            yield from _joins(context, index)

    def _pieces_in_doubt(self, text: str) -> list[Piece]:
        """The pieces that may get a sure repair, and their neighbours."""
        words = text.split()
        unlisted = set(words).difference(self.lists.plain)
        odd = {chunk for chunk in unlisted if len(chunk) < LONGEST_CHUNK and not self.is_plain(chunk)}
        places = compress(count(), map(odd.__contains__, words))
        doubtful = {place for place in places if not self._is_short_and_apart(words, place)}
        near = {other for place in doubtful for other in range(place - NEIGHBOURS, place + NEIGHBOURS + 1)}
        is_near = list(map(near.__contains__, range(max(near, default=-1) + 1)))
        chunks = compress(enumerate(CHUNK.finditer(text)), is_near)
        return pieces_of(text, self.lists, ((chunk, place not in doubtful) for place, chunk in chunks))

    def _is_short_and_apart(self, chunks: list[str], place: int) -> bool:
        """Whether a chunk is too short to be respelt, as "PM" and "J." are, and is no part of a word beside it."""
        lists, speller = self.lists, self.speller
        word = lists.folded(chunks[place].strip("().,:;="))
        if len(word) > 2 or not word.isalnum() or lists.is_listed(word) or speller.with_accents(word):
            return False
        pairs = [piece.core + word for chunk in chunks[place - 1 : place] for piece in pieces_in(chunk, lists)[-1:]]
        pairs += [word + piece.core for chunk in chunks[place + 1 : place + 2] for piece in pieces_in(chunk, lists)[:1]]
        return all(len(pair) > 2 and speller.completions(pair) is None for pair in pairs)

    def _is_plain(self, chunk: str) -> bool:
        """Whether a chunk is a common word, a known name, a number or a link. Most end at one look-up."""
        dictionary, lists = self.dictionary, self.lists
        word = chunk.lstrip('("“').rstrip('.,:;?!)"”').replace("’", "'").removesuffix("'s")
        if word in lists.plain or ((word.istitle() or word.isupper()) and word.lower() in lists.plain):
            return True
        if not is_letters(word):
            if not _LETTER.search(word):
                return word not in lists.context_rules and not (len(word) == 1 and word in DRAWN_LIKE)
            if ALL_VERBATIM.search(chunk) or dictionary.is_plain(word[0].lower() + word[1:]):
                return True
            pieces = pieces_in(chunk, lists)
            # Each elision before a word is one more call, so a long row of them must not count.
            is_compound = "_" not in word and "." not in word and word.count("'") < MOST_PIECES
            return all(
                piece.verbatim
                or (is_compound and piece.text != chunk and self.is_plain(piece.text))
                or bool(len(pieces) == 1 and QUANTITY.fullmatch(piece.text))
                for piece in pieces
            )
        plain = lists.language.lower(word)
        if lists.is_listed(plain) or self.speller.with_accents(plain):
            return False
        if not (word == plain or word.istitle() or word.isupper()):  # In English, it is a word in odd case or a name.
            return dictionary.is_curated and not dictionary.trusts(plain)
        is_name = word.istitle() and len(word) > 4 and dictionary.is_seen_as_a_name(plain)
        is_abbreviation = word.isupper() and 2 < len(word) <= SHORT
        is_own = len(plain) > 2 and plain in dictionary.counts
        return is_own or (word.isascii() and (is_name or is_abbreviation)) or dictionary.is_plain(plain)


def _joins(context: Context, first: int) -> Iterator[Proposal]:
    """The words that start at this piece, and go on over the next ones."""
    pieces, speller, is_cut = context.pieces, context.speller, True
    for last in range(first + 1, min(len(pieces), first + MOST_PIECES)):
        before, piece = pieces[last - 1 : last + 1]
        is_cut &= _is_a_cut(before, piece)
        is_near = 0 < len(piece.gap) <= WIDEST_GAP and not _ENDS_A_WORD.search(piece.gap) and piece.core != "n't"
        if not is_near or not (is_cut or speller.with_guesses):
            return
        joined = before.text + piece.text
        are_words = last == first + 1 and piece.gap == " " and len(joined) > 2 and joined.isalpha()
        if are_words and speller.completions(speller.dictionary.lists.folded(joined)) is None:
            return  # Nearly every two neighbours in a clean text end here.
        runs = [Run(context, first, last, *span) for span in spans(pieces[first], piece)]
        for run in runs:
            yield from run.proposals(is_cut)
        if not any(run.completions is not None or (run.is_spelt_out and run.opens()) for run in runs):
            return


def _is_a_cut(before: Piece, after: Piece) -> bool:
    """Whether a word may surely go on from one piece to the next, which is no number, no name and no new clause."""
    if after.gap.strip(CUTS) or before.verbatim or after.verbatim:
        return False
    if len(before.core) <= 1 and len(after.core) <= 1:
        return True
    is_name = after.text[0].isupper() and not (before.text + after.text).isupper()
    return (
        len(after.gap) == 1 and not is_name and all(core and not core.isdigit() for core in (before.core, after.core))
    )


class Run(Stretch):
    """Several pieces that may be one word."""

    def __init__(self, context: Context, first: int, last: int, start: int, end: int) -> None:
        super().__init__(context, first, last, start, end)
        folded = self.dictionary.lists.folded
        self.parts = [folded(context.text[max(start, piece.start) : min(end, piece.end)]) for piece in self.pieces]
        self.gaps = [piece.gap for piece in self.pieces[1:]]
        self.joined = "".join(self.parts)
        self.completions = self.speller.completions(self.joined)
        self.is_spelt_out = max(map(len, self.cores)) <= 1

    def opens(self) -> bool:
        """Whether no single letter stands before it, at the distance of its own."""
        return not self.first or len(self.context.cores[self.first - 1]) > 1 or self.pieces[0].gap != self.gaps[0]

    def proposals(self, is_cut: bool) -> Iterator[Proposal]:
        found = [*(self.completions or ()), *(self._loosely_spelt() if len(self.parts) > 2 else self._unmasked())]
        if not found or not self.speller.alphabet.word.fullmatch(self.joined):
            return
        may_be_sure = is_cut and self._may_be_sure()
        if not (may_be_sure or self.speller.with_guesses):
            return
        dictionary, gaps = self.dictionary, self.gaps
        # One cut is unlikely, but whoever spells a word out cuts it everywhere, and in the same way.
        cost = CUT_BY_SPACE if gaps[0][-1].isspace() else CUT_BY_MARK
        cost += FURTHER_CUT * sum(not self.is_spelt_out or gap != gaps[0] for gap in gaps[1:])
        cost += USUAL_HYPHEN * (gaps == ["-"] and self._are_words())
        are_trusted = not self.is_spelt_out and all(map(dictionary.trusts, self.cores))
        kinds = ("sign", "accent", *(["joined"] if self.is_spelt_out and not dictionary.is_curated else []))
        is_meant = dictionary.may_be_spelt_out if self.is_spelt_out else dictionary.trusts
        for rank, (gain, candidate) in enumerate(self.ranked(found)):
            is_sound = rank == 0 and candidate.kind in kinds and all(map(is_meant, candidate.words.split()))
            # Few neighbours spell a word together, so however unlikely that is, it costs little to ask the model.
            gain = max(gain - cost, LEAST_GAIN + SURE_GAIN) if is_sound and len(gaps) == 1 else gain - cost
            is_compound = are_trusted and set(gaps) == {"-"} and dictionary.zipf(candidate.words) <= COMMON_WORD
            is_clear = is_sound and not is_compound and gain > (CLEAR_GAIN if are_trusted else SURE_GAIN)
            if gain > LEAST_GAIN:
                yield self.proposal(candidate.words, "spaced", gain, may_be_sure and is_clear)

    def _loosely_spelt(self) -> list[Candidate]:
        """What a whole run of single letters may stand for, if it spells no listed word."""
        if self.completions or not self.is_spelt_out or not self.opens():
            return []
        following = self.context.pieces[self.last + 1 : self.last + 2]
        goes_on = any(len(piece.core) <= 1 and piece.gap == self.gaps[-1] for piece in following)
        if goes_on or (not self.speller.with_guesses and 2 * count_letters(self.joined) <= len(self.joined)):
            return []
        zipf, found = self.dictionary.zipf(self.joined), self.speller.candidates(self.joined)
        if zipf or self.dictionary.may_be_spelt_out(self.joined):
            return [*found, Candidate(self.joined, zipf or unseen_zipf(self.joined), 0.0, "sign")]
        return found

    def _unmasked(self) -> list[Candidate]:
        """The words in which the one gap itself stands for letters, as in "fr_e"."""
        (gap,) = self.gaps
        if gap.strip("_-.") or not all(self.cores) or (gap == "-" and self._are_words()):
            return []
        if not self.speller.with_guesses and (gap.strip("_") or not is_letters(self.joined)):
            return []
        masked = ("*" * len(gap)).join(self.parts)
        return [found._replace(score=found.score + MASKED) for found in self.speller.unmasked(masked)]

    def _may_be_sure(self) -> bool:
        """Whether the pieces are no initials, abbreviation, list, compound or code, and no words of their own."""
        dictionary, cores, gaps = self.dictionary, self.cores, self.gaps
        if not dictionary.lists.has_whole_words or set(MASKS) & set(self.written):
            return False
        if self.is_spelt_out:
            is_marked = self.context.text.startswith(".", self.end) or self.written[0].isupper()
            is_abbreviation = len(cores) <= 3 and gaps[-1][0] == "." and is_marked
            is_list = "".join(cores) in "abcdefgh xyz" or gaps[-1] == " . "
            return not is_abbreviation and not is_list and count_letters("".join(cores)) > 2
        is_compound = gaps[0] == "-" and cores[0] in dictionary.table("prefixes")
        is_code = any(core[-1:].isdigit() and dictionary.trusts(core) for core in cores)
        return not (is_compound or is_code or max(map(len, gaps)) > 1 or self._are_words())

    def _are_words(self) -> bool:
        """Whether each piece can stand alone."""
        dictionary = self.dictionary
        return all(dictionary.stands_alone(one) or (dictionary.is_curated and one in ("u", "r")) for one in self.cores)
