"""The repairs of a text's words. Most words are common, and only those in doubt are looked at closely."""

import re
from collections.abc import Iterator
from itertools import compress, count, filterfalse, pairwise
from typing import NamedTuple

from feint.shields.text.alphabet import DRAWN_LIKE, is_letters
from feint.shields.text.context import NEIGHBOURS, SHORT, Context, Proposal
from feint.shields.text.joins import CUTS, joins, may_follow, may_join, may_open
from feint.shields.text.memo import remembered
from feint.shields.text.pieces import ALL_VERBATIM, CHUNK, QUANTITY, Piece, pieces_in, pieces_of
from feint.shields.text.respellings import (
    evident_repair,
    informal_word,
    is_seen_as_a_name,
    listed_repair,
    respellings,
    stays,
)
from feint.shields.text.spelling import Speller

_LETTER = re.compile(r"[^\W\d_]")
_NAME = re.compile(r"[A-Z][a-z]+(?:[.,:;/]|$)")


class Verdict(NamedTuple):
    """In which ways a chunk may get a sure repair."""

    is_suspect: bool = False  # It may get one alone.
    may_be_a_name: bool = False  # So it may, unless a name follows.
    may_end_a_word: bool = False  # It may get one together with the chunk before.
    may_start_a_word: bool = False


class Proposer:
    """Proposes repairs of the words of one language, and remembers its verdict on each chunk."""

    def __init__(self, speller: Speller) -> None:
        self.speller, self.dictionary, self.lists = speller, speller.dictionary, speller.dictionary.lists
        self.is_plain = remembered(self._is_plain)
        self.verdict = remembered(self._verdict)

    def proposals(self, text: str) -> Iterator[Proposal]:
        """All that may be done to the words of a text. The proposals may overlap."""
        speller = self.speller
        if not (pieces := pieces_of(text, self.lists) if speller.with_guesses else self._pieces_in_doubt(text)):
            return
        context = Context(text, pieces, speller)
        for index, piece in enumerate(pieces):
            if not piece.is_plain:
                listed = listed_repair(context, index)
                if not listed and (edit := evident_repair(piece, speller)):
                    listed = context.evident(index, edit)
                yield from [listed] if listed else ()
                if speller.with_guesses or not (listed or stays(piece, speller)):
                    others = respellings(context, index)
                    yield from (other._replace(sure=False) for other in others) if listed else others
            following = pieces[min(index + 1, len(pieces) - 1)]
            if not (piece.is_plain and following.is_plain) and (
                speller.with_guesses or may_join(piece, following, following.gap, self.speller)
            ):
                yield from joins(context, index)

    def _pieces_in_doubt(self, text: str) -> list[Piece]:
        """The pieces that may get a sure repair, and their neighbours."""
        words = text.split()
        odd = set(filterfalse(self.is_plain, set(words).difference(self.lists.plain)))
        verdicts = {chunk: verdict for chunk in odd if any(verdict := self.verdict(chunk))}
        doubtful = set()
        for place in compress(count(), map(verdicts.__contains__, words)):
            chunk = words[place]
            before, after = words[place - 1] if place else "", words[place + 1] if place + 1 < len(words) else ""
            is_suspect, may_be_a_name, may_end_a_word, may_start_a_word = verdicts[chunk]
            if (
                is_suspect
                or (may_be_a_name and not _NAME.match(after))
                or (may_end_a_word and self._may_join_chunks(before, chunk))
                or (may_start_a_word and self._may_join_chunks(chunk, after))
            ):
                doubtful.add(place)
        near = {other for place in doubtful for other in range(place - NEIGHBOURS, place + NEIGHBOURS + 1)}
        is_near = list(map(near.__contains__, range(max(near, default=-1) + 1)))
        chunks = compress(enumerate(CHUNK.finditer(text)), is_near)
        return pieces_of(text, self.lists, ((chunk, place not in doubtful) for place, chunk in chunks))

    def _is_plain(self, chunk: str) -> bool:
        """Whether a chunk is a common word, a known name, a number or a link. Most end at one look-up."""
        dictionary, lists = self.dictionary, self.lists
        word = chunk.lstrip('("“').rstrip('.,:;?!)"”').removesuffix("'s")
        if word in lists.plain or ((word.istitle() or word.isupper()) and word.lower() in lists.plain):
            return True
        if not is_letters(word):
            if not _LETTER.search(word):
                return word not in lists.context_rules and not (len(word) == 1 and word in DRAWN_LIKE)
            if ALL_VERBATIM.search(chunk) or dictionary.is_plain(word):
                return True
            pieces = pieces_in(chunk, lists)
            is_compound = len(pieces) > 1 and "_" not in word and "." not in word
            return all(
                piece.verbatim
                or (is_compound and self.is_plain(piece.text))
                or bool(len(pieces) == 1 and QUANTITY.fullmatch(piece.text))
                for piece in pieces
            )
        plain = lists.language.lower(word)
        if plain in lists.listed_forms or plain in lists.context_rules:
            return False
        if not (word == plain or word.istitle() or word.isupper()):
            return False
        if lists.alphabet.accented and self.speller.with_accents(plain):
            return False
        is_name = word.istitle() and len(word) > 4 and is_seen_as_a_name(plain, dictionary)
        is_abbreviation = word.isupper() and 2 < len(word) <= SHORT
        is_own = len(plain) > 2 and plain in dictionary.counts
        return is_own or (word.isascii() and (is_name or is_abbreviation)) or dictionary.is_plain(plain)

    def _verdict(self, chunk: str) -> Verdict:
        pieces, dictionary, speller = pieces_in(chunk, self.lists), self.dictionary, self.speller
        if not pieces:
            return Verdict()
        is_listed = any(
            piece.core in self.lists.listed_forms
            or piece.core in self.lists.context_rules
            or informal_word(piece.core, dictionary)
            or evident_repair(piece, speller)
            for piece in pieces
            if not piece.verbatim
        )
        if is_listed or any(may_join(first, second, second.gap, speller) for first, second in pairwise(pieces)):
            return Verdict(is_suspect=True)
        may_be_respelt = not all(stays(piece, speller) for piece in pieces)
        if may_be_respelt and (dictionary.capitalises_nouns or not _NAME.fullmatch(chunk)):
            return Verdict(is_suspect=True)
        first, last = pieces[0], pieces[-1]
        may_end_a_word = not first.gap.strip(CUTS) and may_follow(first)
        may_start_a_word = not chunk[last.end :].strip(CUTS) and may_open(last, speller)
        return Verdict(False, may_be_respelt, may_end_a_word, may_start_a_word)

    def _may_join_chunks(self, first: str, second: str) -> bool:
        if first[-1:] in ",:;" or _NAME.match(second):
            return False
        before, after = pieces_in(first, self.lists), pieces_in(second, self.lists)
        if not (before and after):
            return False
        return may_join(before[-1], after[0], f"{first[before[-1].end :]} {after[0].gap}", self.speller)
