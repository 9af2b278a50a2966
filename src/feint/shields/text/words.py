"""Repairs of words: signs for letters, accents, misspellings, and spaces that are missing or too many.

Each proposed repair has a gain: how much likelier the text is with it than without, in Zipf points. A proposal is sure
when its gain is clear and nothing suggests a name, a code, a coinage or another language. All others are guesses, which
only `--watch` tries.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import compress, count, filterfalse, pairwise, product, starmap
from typing import NamedTuple

import regex
from rapidfuzz.distance import Prefix

from feint.languages.language import ENGLISH
from feint.shields.text.alphabet import (
    ADDED,
    DRAWN,
    DRAWN_LIKE,
    MASKED,
    MASKS,
    OTHER_LETTER,
    SIGNS,
    SOUND,
    bare,
    count_letters,
    is_letters,
    squeezed,
)
from feint.shields.text.dictionary import BILLION, EVERYDAY, Dictionary, share, word_lists
from feint.shields.text.memo import remembered
from feint.shields.text.pieces import CHUNK, QUANTITY, Piece, pieces_in, pieces_of, spans
from feint.shields.text.spelling import COMMONEST_HIDDEN, RAREST_HIDDEN, Candidate, Speller
from feint.text.edits import Edit

_DRAWN_OUT = re.compile(r"([^\W\d_])\1{2,}")
_LETTER = re.compile(r"[^\W\d_]")
_NO_NUMBER = re.compile(r"0[^\W\d]\w+|\w*\d[^\W\d]+\d+")
_TWO_WORDS = regex.compile(r"(\p{L}\p{Ll}+)(\p{Lu}\p{Ll}{2,})")
_CAPITAL_INSIDE = regex.compile(r"\p{Ll}\p{Lu}")
_OPENS_A_SENTENCE = regex.compile(r"(?<=(?:^|[.!?\n])\W{0,5})")
_STANDS_FREE = regex.compile(r"""(?<=^|[\s("“„«¿¡]|\w[,!?]|\.\.)[\w'’]+(?=$|[\s,!?"”]|[.:;)](?!\w))(?! ?[=<>+*/^] )""")
_HANDLE = re.compile(r"[@#](?<!\S.)\w*[^\W\d]")

SURE_GAIN, CLEAR_GAIN, LEAST_GAIN = 0.5, 1.5, -3.0
LISTED_GAIN = 2.0
SUPPORT = 0.3  # With this affinity to its neighbours, a word is borne out by them.
DOUBT = 1.5  # A link, code or foreign sentence around a word takes this much from a gain.
AMONG_HANDLES = 3.0  # Beside handles and hashtags, most unknown words are names or slang.
NEIGHBOURS = 5
FEWEST_NATIVE = 3  # Among so many native words, a rare word of another language is taken for a slip.
PAIR_WEIGHT = 0.7  # The pairs of words were counted in books, and most texts are of another kind.
# How odd a sign is before a word, or after it. Those that are not listed are ordinary there.
ODD_BEFORE = {"$": 3.0, "!": 4.0, "|": 3.0, "@": 1.5, "+": 2.0, "€": 4.0, "£": 4.0, "¢": 4.0, "§": 4.0}
ODD_AFTER = {"$": 3.5, "@": 4.0, "*": 1.2, "#": 2.0, "|": 3.0, "+": 2.0, "€": 4.0, "£": 4.0, "¢": 4.0, "%": 2.0}
A_NUMBER = 4.0
# These are how much rarer than its source a word is that was made with an ending, or borrowed from abroad.
DERIVED, BORROWED = 3.5, 2.5
WITH_A_NUMBER, NO_SPACE = 3.0, 7.0

# A guess is worth more where the piece is rare, or no word at all, since someone may have meant to hide it.
SUSPECT, RARE = 2.0, 1.0
FAR_BEHIND = 2.5
SHORT, RARELY_WRITTEN = 4, 1.8
MOST_GUESSES = 3  # More are offered only for a masked word, or where they are nearly as likely as the best.

ENDING = 2  # Forms of one word may differ in so many last letters.

MOST_PIECES, WIDEST_GAP = 40, 3
CUT_BY_SPACE, CUT_BY_MARK, FURTHER_CUT = 3.0, 1.5, 1.5
COMMON_STEM, COMMON_WORD, GRAMMAR_WORD = 3.8, 4.5, 5.6
USUAL_HYPHEN = 3.0  # A hyphen between two words is mostly meant, though the word is also written without.
CUTS = " .-_·"  # Any other mark between two pieces has a meaning of its own, as a slash or a line break has.


class Proposal(NamedTuple):
    edit: Edit
    gain: float
    sure: bool
    replaces_a_word: bool = False  # What it would replace is a real word, as written or as surely repaired.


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
                listed = _listed(context, index)
                if not listed and (edit := self._evident(piece)):
                    listed = context.proposal(index, index, edit, LISTED_GAIN, True)
                yield from [listed] if listed else ()
                if speller.with_guesses or not (listed or self._stays(piece)):
                    yield from (
                        other._replace(sure=False) if listed else other for other in _respellings(context, index)
                    )
            following = pieces[min(index + 1, len(pieces) - 1)]
            if not (piece.is_plain and following.is_plain) and (
                speller.with_guesses or self._may_join(piece, following, following.gap)
            ):
                yield from _joins(context, index)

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
        is_name = word.istitle() and len(word) > 4 and _is_seen_as_a_name(plain, dictionary)
        is_abbreviation = word.isupper() and 2 < len(word) <= SHORT
        return (len(plain) > 2 and plain in dictionary.counts) or (word.isascii() and (is_name or is_abbreviation))

    def _verdict(self, chunk: str) -> tuple[bool, bool, bool]:
        """Whether a chunk may get a sure repair alone, together with the chunk before, and with the one after."""
        pieces, dictionary = pieces_in(chunk, self.lists), self.dictionary
        is_suspect = any(
            piece.core in self.lists.listed_forms
            or piece.core in self.lists.context_rules
            or not self._stays(piece)
            or _informal(piece.core, dictionary)
            or self._evident(piece)
            for piece in pieces
            if not piece.verbatim
        )
        if is_suspect or any(self._may_join(first, second, second.gap) for first, second in pairwise(pieces)):
            return True, False, False
        return False, bool(pieces) and _may_follow(pieces[0]), bool(pieces) and self._may_open(pieces[-1])

    def _evident(self, piece: Piece) -> Edit | None:
        """The repair of accents that were left out, or of a space before a capital. English has names in camel case."""
        if self.dictionary.is_curated or piece.text[0] in "@#":
            return None
        start, end, zipf = piece.start + piece.lead, piece.end - piece.trail, self.dictionary.zipf
        if meant := self.speller.with_accents(piece.core):
            return Edit(start, end, meant, "left-out-accent")
        if (parts := _TWO_WORDS.fullmatch(piece.text.strip(SIGNS))) and not zipf(piece.core):
            first, second = (zipf(self.lists.folded(part)) for part in parts.groups())
            if first > (EVERYDAY if parts[1].islower() else GRAMMAR_WORD) and second > RAREST_HIDDEN:
                return Edit(start, end, " ".join(parts.groups()), "joined")
        return None

    def _stays(self, piece: Piece) -> bool:
        """Whether a piece is sure not to be respelt, whatever stands around it."""
        dictionary, text, core = self.dictionary, piece.text, piece.core
        if piece.verbatim or dictionary.is_beyond_doubt(core):
            if piece.verbatim or not (_has_mixed_case(text) or piece.lead or piece.trail):
                return True
        elif is_letters(text):
            return len(core) < 3 or not self.lists.has_whole_words or _is_surely_a_name(text, core, dictionary)
        if _is_a_number(core, dictionary):
            return True
        forms = (text[start - piece.start : end - piece.start] for start, end in spans(piece, piece))
        return not _has_mixed_case(text) and not any(
            is_letters(form.replace("'", "").replace("’", "")) or self._is_masked(self.lists.folded(form))
            for form in forms
            if _may_be_respelt(form, dictionary)
        )

    def _is_masked(self, word: str) -> bool:
        """Whether its digits and signs may stand for letters. Digits must be drawn like them."""
        if self.dictionary.is_curated and any(map(str.isdigit, word)):
            return any(map(self.dictionary.zipf, self.speller.alphabet.spellings(bare(word))))
        return any(candidate.kind == "sign" for candidate in self.speller.candidates(word))

    def _may_join_chunks(self, first: str, second: str) -> bool:
        before, after = pieces_in(first, self.lists), pieces_in(second, self.lists)
        if not (before and after):
            return False
        return self._may_join(before[-1], after[0], f"{first[before[-1].end :]} {after[0].gap}")

    def _may_open(self, piece: Piece) -> bool:
        if piece.verbatim or not self.lists.has_whole_words:
            return False
        written = self.lists.folded(piece.text[piece.lead :])
        return len(piece.core) <= 1 or (not _is_no_part(piece) and (piece.lead > 0 or self.speller.is_a_start(written)))

    def _may_join(self, first: Piece, second: Piece, gap: str) -> bool:
        """Whether a sure word may start with these two pieces."""
        if gap.strip(CUTS) or not _may_follow(second) or not self._may_open(first):
            return False
        if len(first.core) <= 1 and len(second.core) <= 1:
            return True
        if len(gap) > 1 or _is_no_part(first) or _is_no_part(second) or _opens_a_name(second, first.text + second.text):
            return False
        written = {first.text + second.text, first.text[first.lead :] + second.text[: len(second.text) - second.trail]}
        return gap == "_" or any(self.speller.is_a_start(self.lists.folded(one)) for one in written)


def _may_follow(piece: Piece) -> bool:
    """Whether it may be a later part of a word that is surely cut."""
    return not piece.verbatim and (len(piece.core) <= 1 or not (_is_no_part(piece) or _opens_a_name(piece, piece.text)))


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
        unseen = _unseen(core)
        if not is_letters(core.replace("'", "")):
            # It may be a word with a number, or words whose space was left out after a mark.
            parts = [dictionary.zipf(part) for part in re.split(r"^\d+|\d+$|[!?&+|]+", core) if part]
            together = sum(parts) - NO_SPACE * (len(parts) - 1) - WITH_A_NUMBER
            is_parted = all(parts) and re.search(r"^\d|\d$|[!?&+|]", core) and not _is_riddled(core, dictionary)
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
        words = (core for core in self.around(first, last) if is_letters(core) and len(core) > 1)
        return list(map(self.speller.foreignness, words))

    def around(self, first: int, last: int) -> list[str]:
        return [*self.cores[max(0, first - NEIGHBOURS) : first], *self.cores[last + 1 : last + 1 + NEIGHBOURS]]


def _unseen(word: str) -> float:
    """The frequency of a string that no list has. There are ever more strings of each length to share the chance."""
    return min(1.0, 2.5 - 0.45 * len(word))


def _listed(context: Context, index: int) -> Proposal | None:
    """The repair of a texting form or a common misspelling, if it stands free among native words."""
    piece, core, dictionary = context.pieces[index], context.cores[index], context.dictionary
    start, end = piece.start + piece.lead, piece.end - piece.trail
    listed_forms, context_rules = dictionary.lists.listed_forms, dictionary.lists.context_rules
    fitting = (meant for where, meant in context_rules.get(core, ()) if where.match(context.text, start))
    meant, kind = listed_forms.get(core) or (next(fitting, None) or _informal(core, dictionary), "texting")
    is_own = core in dictionary.counts and core not in context_rules
    if not meant or is_own or piece.verbatim or not _STANDS_FREE.match(context.text, start):
        return None
    written, near = context.text[start:end], context.cores[max(0, index - NEIGHBOURS) : index + NEIGHBOURS + 1]
    beside = [context.cores[other] for other in (index - 1, index + 1) if 0 <= other < len(context.cores)]
    if written != written.lower() and not context.is_shouted:
        # With capitals, a short form may as well be a name or an abbreviation.
        is_unmistakable = len(core) > 4 or meant == "please" or (len(core) > 2 and meant.replace("'", "") == core)
        is_opening = written.istitle() and core not in dictionary.table("names") and not _may_be_a_name(context, index)
        is_opening |= written.istitle() and len(core) > SHORT and dictionary.capitalises_nouns
        if not (is_opening or written == "Im" or (is_unmistakable and (written.isupper() or "'" in meant))):
            return None
    is_among_letters = len(core) == 1 and any(len(other) == 1 and other not in "aiurcyb24" for other in beside)
    is_ending = core == "nd" and index > 0 and context.cores[index - 1].isdigit()
    others = [word for word in near if is_letters(word) and word not in listed_forms and len(word) > 1]
    is_abroad = sum(map(dictionary.is_foreign, others)) > sum(map(dictionary.is_native, others)) / 2
    is_doubtful = dictionary.is_foreign(core) and others and not any(map(dictionary.is_native, others))
    if is_among_letters or is_ending or is_abroad or is_doubtful:
        return None
    styled = dictionary.language.upper(meant) if context.is_shouted else context.styled(meant, written)
    return Proposal(Edit(start, end, styled, kind), LISTED_GAIN, True)


def _informal(word: str, dictionary: Dictionary) -> str | None:
    """The word behind one that is drawn out, as "sooo" is, or that has lost the last letter of "ing"."""
    edited = dictionary.lists.edited
    if word.endswith("in") and len(word) > 4 and word not in edited and word + "g" in edited:
        return word + "g" if dictionary.zipf(word + "g") > max(2.5, dictionary.zipf(word) + SURE_GAIN) else None
    runs = _DRAWN_OUT.split(word)
    if not 1 < len(runs) < 10 or not word.isalpha() or _is_an_interjection(word):
        return None
    choices = ((run, 2 * run) if place % 2 else (run,) for place, run in enumerate(runs))
    spellings = [*map("".join, product(*choices)), squeezed(word)]
    meant = [dictionary.lists.listed_forms.get(spelling, (spelling,))[0] for spelling in spellings if len(spelling) > 1]
    # Of two common words, people draw out the one that has the letter twice: "tooo" is "too".
    best = max(meant, key=lambda found: (min(dictionary.zipf(found), COMMON_WORD), len(found)), default="")
    return (
        best if dictionary.is_plain(best) and word not in edited and not _is_tripled_by_rule(word, dictionary) else None
    )


def _is_tripled_by_rule(word: str, dictionary: Dictionary) -> bool:
    """Whether its three letters in a row lie inside a word, where two parts meet: "Schifffahrt"."""
    is_inside = re.search(r"^..+(.)(?<!\1\1)\1\1(?!\1)", word)
    if dictionary.is_curated or not is_inside:
        return False
    is_compound = dictionary.trusts(word[: is_inside.end() - 1]) and dictionary.trusts(word[is_inside.end() - 1 :])
    return is_inside.end() < len(word) - 1 and is_compound


def _is_an_interjection(word: str) -> bool:
    return squeezed(word) in _interjections()


@cache
def _interjections() -> frozenset[str]:
    return frozenset(map(squeezed, word_lists(ENGLISH).table("interjections")))


def _has_mixed_case(text: str) -> bool:
    return len(_CAPITAL_INSIDE.findall(text)) > 1


def _respellings(context: Context, index: int) -> Iterator[Proposal]:
    """The other readings of one piece."""
    piece, core = context.pieces[index], context.cores[index]
    if context.dictionary.trusts(core) and _has_mixed_case(piece.text):
        edit = Edit(piece.start + piece.lead, piece.end - piece.trail, core, "capitals")
        yield Proposal(edit, CLEAR_GAIN, not piece.verbatim)
    for start, end in spans(piece, piece):
        written = context.text[start:end]
        if len(written) > 1 and (context.speller.alphabet.word.fullmatch(written) or _is_all_signs(written)):
            yield from _readings(context, index, start, end)


def _readings(context: Context, index: int, start: int, end: int) -> Iterator[Proposal]:
    written = context.text[start:end]
    dictionary = context.dictionary
    if not context.speller.with_guesses and not _may_be_safe(context, index, written):
        return
    if not (candidates := context.speller.candidates(context.folded(written))):
        return
    as_written = context.as_written(index, index, start, end)
    ranked = context.ranked(candidates, index, index)
    best_score = ranked[0][0]
    is_masked = any(mask in written for mask in MASKS)
    # A mask says nothing of its letter, so the likeliest word must stand well apart.
    lead = best_score - ranked[1][0] if len(ranked) > 1 else math.inf
    is_apart = not is_masked or lead > SURE_GAIN
    suspicion = _suspicion(context, index)
    for rank, (score, candidate) in enumerate(ranked):
        gain = score - as_written
        edit = Edit(start, end, dictionary.lists.listed_forms.get(candidate.words, candidate)[0], candidate.kind)
        weighed = gain if rank else gain + _evidence(context, index, candidate, lead)
        if rank == 0 and is_apart and _is_safe(context, index, written, candidate, weighed):
            yield context.proposal(index, index, edit, weighed, True)
            continue
        if not context.speller.with_guesses:
            return
        is_unlikely = not is_masked and best_score - score > (SURE_GAIN if rank >= MOST_GUESSES else FAR_BEHIND)
        zipf = dictionary.zipf(candidate.words)
        # Nobody hides the commonest words, a second choice that is rare, or an abbreviation.
        is_pointless = zipf > COMMONEST_HIDDEN or len(candidate.words) < 3 or (rank > 0 and 0 < zipf < RAREST_HIDDEN)
        gain += suspicion
        if is_unlikely or is_pointless or _is_one_word(candidate, dictionary):
            gain = min(gain, -1.0)
        if gain > LEAST_GAIN:
            yield context.proposal(index, index, edit, gain, False)


def _may_be_respelt(written: str, dictionary: Dictionary) -> bool:
    """Whether a string has the form of a slip or of a disguise, and not that of a word or a code."""
    word = dictionary.lists.folded(written)
    if is_letters(word.replace("'", "")):
        return not dictionary.is_beyond_doubt(word)
    letters, digits = count_letters(written), sum(map(str.isdigit, written))
    is_short = len(written) < 4 or (len(written) == 4 and written[-1].isdigit())
    may_be_a_code = is_short if written.isupper() else written[2:] != written[2:].lower()
    if may_be_a_code or _is_a_number(word, dictionary):
        return False
    # The other masks have a meaning between letters, as in "R&D", and so has a star at either end.
    masks, stem = sum(map(written.count, MASKS)), _stem(word)
    return not masks or (masks == stem.count("*") + stem.count("#") <= letters // 2 and letters > 2 and not digits)


def _is_a_number(word: str, dictionary: Dictionary) -> bool:
    has_few_letters = count_letters(word) < max(2, sum(map(str.isdigit, word)))
    return bool(QUANTITY.fullmatch(word)) or (has_few_letters and not _is_riddled(word, dictionary))


def _is_riddled(word: str, dictionary: Dictionary) -> bool:
    """Whether its digits spell a common word, and stand as no number would: "0d10". English has such codes."""
    is_no_number = not dictionary.is_curated and len(word) >= SHORT and _NO_NUMBER.fullmatch(word)
    return bool(is_no_number) and max(map(dictionary.zipf, dictionary.lists.alphabet.spellings(word))) > COMMON_STEM


def _stem(word: str) -> str:
    return word.strip(SIGNS + "0123456789")


def _suspicion(context: Context, index: int) -> float:
    core, written = context.cores[index], context.pieces[index].text
    zipf = context.dictionary.zipf(core)
    is_abbreviation = written.isupper() and len(core) < 5 and core.isalpha() and not context.is_shouted
    if QUANTITY.fullmatch(core) or is_abbreviation or (zipf and context.dictionary.is_curated and not core.isascii()):
        return 0.0
    if context.dictionary.trusts(core):
        return (RARE if zipf < EVERYDAY + 0.5 else 0.0) if len(core) <= SHORT else -SURE_GAIN
    # A long string that people do write is mostly a name, but a short one is often a word that has lost a letter.
    if len(core) > SHORT and zipf > RARELY_WRITTEN:
        return RARE if len(core) <= SHORT + 2 else 0.0
    return SUSPECT


def _may_be_safe(context: Context, index: int, written: str) -> bool:
    """Whether a string may be replaced at all without the model's word for it. This spares most searches."""
    dictionary, core = context.dictionary, context.cores[index]
    if not _may_be_respelt(written, dictionary):
        return False
    if not is_letters(context.folded(written).replace("'", "")):
        return True
    is_meant = dictionary.is_beyond_doubt(core) or _DRAWN_OUT.search(core) or _is_an_interjection(core)
    if is_meant or context.pieces[index].text[0] in "@#" or _is_name_or_code(context, index, written):
        return False
    # In English, which a shield takes for granted, some word must show that the text is in it.
    return not dictionary.is_curated or min(context.foreignness_around(index, index), default=-1) < 0


def _is_safe(context: Context, index: int, written: str, candidate: Candidate, gain: float) -> bool:
    """Whether a string may be replaced by this candidate without the model's word for it."""
    dictionary, core, words = context.dictionary, context.cores[index], candidate.words.split()
    least = 0 if candidate.kind == "misspelling" else SURE_GAIN
    is_meant = dictionary.may_be_spelt_out if candidate.kind == "sign" else dictionary.trusts
    if gain <= least or not all(map(is_meant, words)) or not _may_be_safe(context, index, written):
        return False
    if not is_letters(context.folded(written).replace("'", "")):
        return candidate.kind == "sign" and _is_plainly_unmasked(written, candidate, dictionary)
    is_borne_out = context.affinity(index, words[0], index, words[-1]) > SUPPORT
    around = context.foreignness_around(index, index)
    is_everyday = dictionary.zipf(candidate.words) > EVERYDAY and sum(around) <= -FEWEST_NATIVE
    is_native = (is_borne_out or is_everyday) and sum(around) + 3 * max([0, *around]) < 0
    if dictionary.is_known_abroad(core) and not (is_native and dictionary.is_curated):
        return False
    if candidate.kind == "accent":
        # An accent of the language's own may make another form of the word.
        is_strange = any(bare(letter) != letter for letter in set(core) - context.speller.alphabet.accented)
        return dictionary.zipf(core) < 2 and (is_strange or dictionary.is_curated)
    if dictionary.is_curated and not core.isascii():
        return False
    if candidate.kind == "joined":
        least = CLEAR_GAIN + AMONG_HANDLES * context.is_a_post
        return _is_a_phrase(context, index, candidate) and (gain > least or words[0] == "i")
    return len(core) > 2 and (not dictionary.is_curated or gain > _doubt(context, index, candidate, is_borne_out))


def _is_a_phrase(context: Context, index: int, candidate: Candidate) -> bool:
    """Whether words that stand without spaces are no compound, and no word with a prefix or an ending."""
    dictionary, speller, words = context.dictionary, context.speller, candidate.words.split()
    if dictionary.is_curated:
        return not dictionary.table("grammar-words").isdisjoint(words) and not _is_one_word(candidate, dictionary)
    zipf, whole = dictionary.zipf, context.cores[index]
    ending = max(0, min(ENDING, len(words[-1]) - 2))
    is_a_form = speller.indexes[0].has_start(bare(whole[: len(whole) - ending]))
    if is_a_form or not dictionary.lists.has_whole_words or zipf(whole) > RARELY_WRITTEN:
        return False

    def are_apart(first: str, second: str) -> bool:
        if len(second) < SHORT and speller.is_an_ending(first[-ENDING:] + second):
            return False
        if speller.makes_compounds:
            is_grammar = max(map(dictionary.lists.share, (first, second))) > share(GRAMMAR_WORD)
            return is_grammar and not speller.is_affix(first, True) and not speller.is_affix(second, False)
        # A long list would have a common word with any prefix that it takes.
        takes_no_prefix = zipf(second) > COMMON_STEM and not dictionary.lists.is_short
        has_an_ending = len(second) <= SHORT + 1 and speller.is_affix(second, False)
        return not has_an_ending and (takes_no_prefix or not speller.is_affix(first, True))

    apart = list(starmap(are_apart, pairwise(words)))
    return min(map(zipf, words)) > RAREST_HIDDEN and 2 * sum(apart) > len(apart)


def _is_name_or_code(context: Context, index: int, written: str) -> bool:
    if _is_surely_a_name(written, context.cores[index], context.dictionary):
        return True
    if written[1:] != written[1:].lower():
        return not context.is_shouted
    return written[0].isupper() and not context.dictionary.capitalises_nouns and _may_be_a_name(context, index)


def _is_surely_a_name(written: str, core: str, dictionary: Dictionary) -> bool:
    """Capitals inside a word make it a name or a code, unless it may be shouted. So does a listed word's first one."""
    if written[1:] != written[1:].lower():
        return not written.isupper() or len(written) <= 5 or bool(dictionary.zipf(core))
    return written[0].isupper() and _is_seen_as_a_name(core, dictionary)


def _is_seen_as_a_name(word: str, dictionary: Dictionary) -> bool:
    return dictionary.zipf(word) > RARELY_WRITTEN * dictionary.capitalises_nouns


def _evidence(context: Context, index: int, candidate: Candidate, lead: float) -> float:
    """What adds to the gain of a slip, in a language whose list lacks many right words. `lead` is over the next word.

    A right word looks like the others of its language, and has relatives as near as this one, which differ in their
    endings. The weights of these cues come from a logistic regression: rare words of spelling dictionaries in six
    languages, against random slips.
    """
    dictionary, piece, word, meant = context.dictionary, context.pieces[index], context.cores[index], candidate.words
    if dictionary.is_curated or candidate.kind != "misspelling":
        return 0.0
    if ("'" in word and "'" not in meant) or candidate.cost > OTHER_LETTER:
        return -math.inf
    is_swap, shared = sorted(word) == sorted(meant), Prefix.similarity(bare(word), bare(meant))
    is_ending = shared >= max(3, min(len(word), len(meant)) - ENDING)
    cues = (
        (-1.2, 1),
        (0.4, dictionary.lists.oddness(word) - dictionary.lists.oddness(meant)),
        (1.4, min(lead, CLEAR_GAIN)),
        (1.5, len(meant) - len(word)),
        (-0.35, len(word)),
        (1.3, is_swap),
        (-0.6, is_ending),
        (-2.0, not shared),
        (-1.6, dictionary.zipf(word) > 0),
        # The rest are of the text and the vocabulary.
        (-1.5, dictionary.lists.is_short),
        (-1.0 if is_ending and dictionary.zipf(word) else 1.0, meant in dictionary.counts),
        (-2.0, context.is_a_post),
        (-1.0, piece.text[0].isupper() and not _OPENS_A_SENTENCE.match(context.text, piece.start)),
        (-4.0, not is_swap and context.counts[word] > 1),
    )
    return sum(weight * cue for weight, cue in cues)


def _doubt(context: Context, index: int, candidate: Candidate, is_borne_out: bool) -> float:
    """The gain that it takes to hold a word that no dictionary has for a slip, and for no name, slang or term."""
    dictionary, word, meant = context.dictionary, context.cores[index], candidate.words
    is_common = dictionary.zipf(meant) > COMMON_WORD
    has_its_letters = sorted(word) == sorted(meant) or (squeezed(word) == squeezed(meant) and word[0] != word[1])
    is_plural = word.endswith("s") and dictionary.zipf(word[:-1]) > RARELY_WRITTEN
    is_among_unknown = not all(map(dictionary.trusts, filter(is_letters, context.around(index, index))))
    doubts = (
        (AMONG_HANDLES, context.is_a_post),
        (AMONG_HANDLES, context.is_a_post and not has_its_letters and len(word) <= SHORT + 1),
        (3.0, not is_common and (meant in dictionary.table("names") or dictionary.may_be_a_name(meant))),
        (1.0, is_among_unknown),
        (1.0, context.has_code and not has_its_letters),
        (1.0, not context.pieces[index].text.islower()),
        (0.5, not is_borne_out and not is_common),
        (1.0, not is_borne_out and len(word) <= SHORT),
        (1.5, not is_borne_out and not has_its_letters and not word[0] == meant[0] != word[1]),
        (2.0, not is_borne_out and not is_common and candidate.cost > ADDED and len(word) < 7),
        (1.0 if is_common else 2.5, not has_its_letters and (is_plural or _is_coined(word, dictionary))),
        (0.7, not is_borne_out and candidate.cost > SOUND and dictionary.zipf(word) > RARELY_WRITTEN),
        (4.0, not has_its_letters and context.counts[word] > 1),
    )
    return sum(weight for weight, applies in doubts if applies)


def _is_coined(word: str, dictionary: Dictionary) -> bool:
    """Whether it is made of two words, or of one and an affix, as "backout" and "prerender" are."""

    def is_part(part: str) -> bool:
        least = COMMON_WORD if len(part) < 4 else 2
        return len(part) > 2 and dictionary.trusts(part) and dictionary.zipf(part) > least

    return any(
        (is_part(word[cut:]) and (word[:cut] in dictionary.table("prefixes") or is_part(word[:cut])))
        or (word[cut:] in dictionary.table("suffixes") and (is_part(word[:cut]) or is_part(word[:cut] + "e")))
        for cut in range(2, len(word))
    )


def _is_one_word(candidate: Candidate, dictionary: Dictionary) -> bool:
    """Whether it only parts a word from its prefix or suffix."""
    words = candidate.words.split()
    return len(words) == 2 and (words[0] in dictionary.table("prefixes") or words[1] in dictionary.table("suffixes"))


def _is_plainly_unmasked(written: str, candidate: Candidate, dictionary: Dictionary) -> bool:
    """Whether its digits and signs can hardly be anything but letters."""
    letters, digits = count_letters(written), sum(map(str.isdigit, written))
    stem, zipf = _stem(dictionary.lists.folded(written)), dictionary.zipf(candidate.words)
    # A word with a number or sign after it is a version or a name, as "pip3" and "C++" are. No version is "33".
    is_tagged = (dictionary.trusts(stem) or len(stem) < 3) and not (written.endswith("33") and written.islower())
    is_tagged &= not _is_riddled(dictionary.lists.folded(written), dictionary)
    if is_tagged and written[-1].isalpha():  # "$port" is a variable, but "$tory" is far likelier a story.
        is_tagged = zipf < dictionary.zipf(stem) + SURE_GAIN
    elif is_tagged and not dictionary.is_curated and written[-1] in "01345@" and len(stem) > 2:
        # Where words end in vowels, most are words without the last one too. Products have English names.
        is_tagged = zipf < max(dictionary.zipf(stem) - 1, dictionary.zipf_abroad(stem) - SURE_GAIN)
    if is_tagged or any(mask in written for mask in MASKS):
        return not is_tagged
    return candidate.cost <= DRAWN * (len(written) - letters) + 0.01 or not (digits or "+" in stem or "|" in stem)


def _may_be_a_name(context: Context, index: int) -> bool:
    """A word with a capital may be one, unless it only opens a sentence."""
    opens = _OPENS_A_SENTENCE.match(context.text, context.pieces[index].start)
    return not opens or any(
        piece.text.istitle() and piece.text != "I" for piece in context.pieces[index + 1 : index + 2]
    )


def _is_all_signs(written: str) -> bool:
    """Whether it may be a word of signs alone, such as "$@13", and is no number or row of one mark."""
    is_number = QUANTITY.fullmatch(written.rstrip("!+"))
    return len(set(written)) > 1 and set(written) <= set(DRAWN_LIKE) and not is_number


def _joins(context: Context, first: int) -> Iterator[Proposal]:
    """The words that start at this piece, and go on over the next ones."""
    pieces = context.pieces
    for last in range(first + 1, min(len(pieces), first + MOST_PIECES)):
        gap = pieces[last].gap
        if not 0 < len(gap) <= WIDEST_GAP or any(mark in gap for mark in "'’´()") or context.cores[last] == "n't":
            return
        parts = pieces[first : last + 1]
        if not context.speller.with_guesses and (gap.strip(CUTS) or parts[0].verbatim or parts[-1].verbatim):
            return
        may_go_on = _is_spelt_out(context, first, last) and _opens_a_run(context, first)
        for start, end in spans(parts[0], parts[-1]):
            texts = [context.folded(context.text[max(start, part.start) : min(end, part.end)]) for part in parts]
            found = context.speller.completions("".join(texts))
            may_go_on |= found is not None
            found = [*(found or ()), *_looser(context, first, last, texts, bool(found))]
            if found and context.speller.alphabet.word.fullmatch("".join(texts)):
                yield from _joined_readings(context, first, last, Edit(start, end, "", "spaced"), found)
        if not may_go_on:
            return


def _looser(context: Context, first: int, last: int, texts: Sequence[str], is_word: bool) -> list[Candidate]:
    """What else the pieces may stand for. `is_word` says whether they spell one as they are."""
    gap = context.pieces[last].gap
    if len(texts) > 2:
        is_whole_run = not is_word and _opens_a_run(context, first) and not _continues_a_run(context, last + 1, gap)
        if not is_whole_run or not _is_spelt_out(context, first, last):
            return []
        joined = "".join(texts)
        zipf = context.dictionary.zipf(joined)
        is_known = zipf or context.dictionary.may_be_spelt_out(joined)
        if not context.speller.with_guesses and 2 * count_letters(joined) <= len(joined):
            return []
        return [
            *context.speller.candidates(joined),
            *([Candidate(joined, zipf or _unseen(joined), 0.0, "sign")] if is_known else []),
        ]
    if (
        gap.strip("_-.")
        or not all(context.cores[first : last + 1])
        or (gap == "-" and _are_words(context, first, last))
    ):
        return []
    # The gap may itself stand for letters, as in "fr_e".
    speller, masked = context.speller, ("*" * len(gap)).join(texts)
    if not speller.with_guesses and (gap.strip("_") or not is_letters("".join(texts))):
        return []
    return [found._replace(score=found.score + MASKED) for found in speller.unmasked(masked)]


def _joined_readings(
    context: Context, first: int, last: int, place: Edit, found: Sequence[Candidate]
) -> Iterator[Proposal]:
    dictionary, cores = context.dictionary, context.cores[first : last + 1]
    gaps = [piece.gap for piece in context.pieces[first + 1 : last + 1]]
    is_spelt_out = _is_spelt_out(context, first, last)
    # One cut is unlikely, but whoever spells a word out cuts it everywhere, and in the same way.
    cost = CUT_BY_SPACE if gaps[0][-1].isspace() else CUT_BY_MARK
    cost += FURTHER_CUT * sum(not is_spelt_out or gap != gaps[0] for gap in gaps[1:])
    cost += USUAL_HYPHEN * (gaps == ["-"] and _are_words(context, first, last))
    may_be_sure = (_is_plainly_spelt_out if is_spelt_out else _is_plainly_cut)(context, first, last, place)
    may_be_sure &= not "".join(gaps).strip(CUTS) and not any(
        mask in context.text[place.start : place.end] for mask in MASKS
    )
    if not (may_be_sure or context.speller.with_guesses):
        return
    as_written = context.as_written(first, last, place.start, place.end)
    may_be_a_compound = not is_spelt_out and set(gaps) == {"-"} and all(map(dictionary.trusts, cores))
    kinds = ("sign", "accent", *(["joined"] if is_spelt_out and not dictionary.is_curated else []))
    is_meant = dictionary.may_be_spelt_out if is_spelt_out else dictionary.trusts
    least = CLEAR_GAIN if not is_spelt_out and all(map(dictionary.trusts, cores)) else SURE_GAIN
    for rank, (score, candidate) in enumerate(context.ranked(found, first, last)):
        gain = score - cost - as_written
        is_sound = rank == 0 and candidate.kind in kinds and all(map(is_meant, candidate.words.split()))
        # Few neighbours spell a word together, so however unlikely that is, it costs little to ask the model.
        gain = max(gain, LEAST_GAIN + SURE_GAIN) if rank == 0 and len(gaps) == 1 and is_sound else gain
        is_sound &= not may_be_a_compound or dictionary.zipf(candidate.words) > COMMON_WORD
        if gain > LEAST_GAIN:
            edit = place._replace(replacement=candidate.words)
            yield context.proposal(first, last, edit, gain, may_be_sure and is_sound and gain > least)


def _is_plainly_spelt_out(context: Context, first: int, last: int, place: Edit) -> bool:
    """Whether single letters are no initials, abbreviation or list."""
    letters, gap = "".join(context.cores[first : last + 1]), context.pieces[last].gap
    is_abbreviation = (
        last - first < 3
        and gap[0] == "."
        and (context.text[place.end : place.end + 1] == "." or context.text[place.start].isupper())
    )
    is_list = letters in "abcdefgh xyz" or gap == " . "
    return last - first > 1 and not is_abbreviation and not is_list and count_letters(letters) > 2


def _is_plainly_cut(context: Context, first: int, last: int, place: Edit) -> bool:
    """Whether the pieces are no compound, no name, and no words of their own."""
    later, cores = context.pieces[first + 1 : last + 1], context.cores[first : last + 1]
    is_compound = later[0].gap == "-" and cores[0] in context.dictionary.table("prefixes")
    is_name = any(_opens_a_name(piece, context.text[place.start : place.end]) for piece in later)
    is_prose = any(len(piece.gap) > 1 for piece in later)
    has_no_letters = any(map(_is_no_part, context.pieces[first : last + 1]))
    is_code = any(core[-1:].isdigit() and context.dictionary.trusts(core) for core in cores)
    is_doubtful = is_compound or is_name or is_prose or has_no_letters or is_code
    return not is_doubtful and not _are_words(context, first, last)


def _opens_a_name(piece: Piece, whole: str) -> bool:
    return piece.text[0].isupper() and not whole.isupper()


def _is_no_part(piece: Piece) -> bool:
    return not piece.core or piece.core.isdigit()


def _are_words(context: Context, first: int, last: int) -> bool:
    """Whether each piece can stand alone."""
    dictionary, cores = context.dictionary, context.cores[first : last + 1]
    return all(dictionary.stands_alone(core) or (dictionary.is_curated and core in ("u", "r")) for core in cores)


def _is_spelt_out(context: Context, first: int, last: int) -> bool:
    return all(len(core) <= 1 for core in context.cores[first : last + 1])


def _opens_a_run(context: Context, index: int) -> bool:
    """Whether no single letter stands before this one, at the distance of the next."""
    return not index or len(context.cores[index - 1]) > 1 or context.pieces[index].gap != context.pieces[index + 1].gap


def _continues_a_run(context: Context, index: int, gap: str) -> bool:
    return index < len(context.pieces) and len(context.cores[index]) <= 1 and context.pieces[index].gap == gap
