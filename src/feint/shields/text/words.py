"""The repairs of a text's words. Most words are common, and only those in doubt are looked at closely."""

import re
from collections.abc import Iterator
from itertools import compress, count, filterfalse, pairwise

from feint.shields.text.alphabet import DRAWN_LIKE, is_letters
from feint.shields.text.context import NEIGHBOURS, SHORT, Context, Proposal
from feint.shields.text.joins import joins, may_follow, may_join, may_open
from feint.shields.text.memo import remembered
from feint.shields.text.pieces import CHUNK, QUANTITY, Piece, pieces_in, pieces_of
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
        doubtful = set()
        for place in compress(count(), map(odd.__contains__, words)):
            is_suspect, may_end_a_word, may_start_a_word = self.verdict(words[place])
            if (
                is_suspect
                or (may_end_a_word and place and self._may_join_chunks(*words[place - 1 : place + 1]))
                or (may_start_a_word and place + 1 < len(words) and self._may_join_chunks(*words[place : place + 2]))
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
        if word in lists.plain or (word.istitle() and word.lower() in lists.plain):
            return True
        plain = lists.folded(word)
        if not is_letters(word):
            if not _LETTER.search(word):
                return word not in lists.context_rules and not (len(word) == 1 and word in DRAWN_LIKE)
            if dictionary.is_plain(word):
                return True
            pieces = pieces_in(chunk, lists)
            is_compound = len(pieces) > 1 and "_" not in word and "." not in word
            return all(
                piece.verbatim
                or (is_compound and self.is_plain(piece.text))
                or bool(len(pieces) == 1 and QUANTITY.fullmatch(piece.text))
                for piece in pieces
            )
        if not (word == plain or word.istitle() or word.isupper()) or self.speller.with_accents(plain):
            return False
        if dictionary.is_plain(plain):
            return True
        if plain in lists.listed_forms or plain in lists.context_rules:
            return False
        is_name = word.istitle() and len(word) > 4 and is_seen_as_a_name(plain, dictionary)
        is_abbreviation = word.isupper() and 2 < len(word) <= SHORT
        return (len(plain) > 2 and plain in dictionary.counts) or (word.isascii() and (is_name or is_abbreviation))

    def _verdict(self, chunk: str) -> tuple[bool, bool, bool]:
        """Whether a chunk may get a sure repair alone, together with the chunk before, and with the one after."""
        pieces, dictionary = pieces_in(chunk, self.lists), self.dictionary
        is_suspect = any(
            piece.core in self.lists.listed_forms
            or piece.core in self.lists.context_rules
            or not stays(piece, self.speller)
            or informal_word(piece.core, dictionary)
            or evident_repair(piece, self.speller)
            for piece in pieces
            if not piece.verbatim
        )
        if is_suspect or any(may_join(first, second, second.gap, self.speller) for first, second in pairwise(pieces)):
            return True, False, False
        return False, bool(pieces) and may_follow(pieces[0]), bool(pieces) and may_open(pieces[-1], self.speller)

    def _may_join_chunks(self, first: str, second: str) -> bool:
        before, after = pieces_in(first, self.lists), pieces_in(second, self.lists)
        if not (before and after):
            return False
        return may_join(before[-1], after[0], f"{first[before[-1].end :]} {after[0].gap}", self.speller)
