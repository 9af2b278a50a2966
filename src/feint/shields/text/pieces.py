"""A text in pieces, in which repairs of words are weighed.

A chunk is a run without spaces, and has a few pieces, which are runs of letters, digits and signs. Each proposed repair
has a gain: how much likelier the text is with it than without, in Zipf points. It is sure when its gain is clear and
nothing suggests a name, a code, a coinage or another language. All others are guesses, which only `--watch` tries.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex

from feint.shields.text.alphabet import SIGNS, is_letters, is_word
from feint.shields.text.dictionary import BILLION, WordLists
from feint.shields.text.spelling import Candidate, Speller
from feint.text.edits import Edit

_SIGNS = regex.escape(SIGNS)
_CHARACTER = rf"[\p{{L}}\p{{M}}\d{_SIGNS}]"
_PIECE = regex.compile(rf"(?<!\w['’])(?!\p{{M}})(?:{_CHARACTER}|(?<=\w)['’](?![sS]\b)(?=\w))+")
_ENDINGS = (
    "com|org|net|edu|gov|info|biz|io|co|uk|de|fr|ly|tv|py|js|txt|csv|json|pdf|docx?|xlsx?|exe|html?|php|jpe?g|png"
)
# Links, addresses, paths, code, placeholders and what a wrong decoding has left are never respelt for certain.
# The first pattern marks its whole chunk.
ALL_VERBATIM = re.compile(
    rf"""\.(?<=\w\.)(?:{_ENDINGS})\b | @(?<=\w@)[\w-]+\.\w\w | =(?<=\w=)\w | \((?<=\w\()\) | :(?<=\w:):\w | \\\w
       | /(?<=\w\w/)[\w&-]{{2,40}}/\w | [\ufffd\x80-\x9f] | [ÂÃâ][^\x00-\x7fà-ž] | ^[~.]*/. | ^https?://.""",
    re.VERBOSE,
)
_VERBATIM = regex.compile(
    r"""(?:https?://|www\.)\S+ | \b[ru]/\w+ | \[[A-Z_]+\] | :\w{2,40}:
       | (?i:-[lr][rsc]b-) | \b(?=\w*[^\W_]{3}_|\w*_[^\W_]{3})\w+""",
    regex.VERBOSE,
)
_MAY_BE_VERBATIM = re.compile(r"[:_\[]\S|\S_|www\.|[ru]/|[bB]-")
CODE = re.compile(r"```[^`]{1,5000}```|`[^`\n]{1,200}`")
CHUNK = re.compile(r"\S+")
QUANTITY = regex.compile(r"[$£€#]?\d+(?:st|nd|rd|th|am|pm|s|[kmgt]?b|[a-z]|ft|hrs?|mins?|yrs?|[kmc][gml]|mph|ish)?%?")
_HANDLE = re.compile(r"[@#](?<!\S.)\w*[^\W\d]")
LONGEST_CHUNK = 2000  # A longer run without a space is data, and searching it would take quadratic time.
LONGEST_ELISION = 2
CHUNKS_KEPT = 10_000

SURE_GAIN, CLEAR_GAIN, LISTED_GAIN, LEAST_GAIN = 0.5, 1.5, 2.0, -3.0
DOUBT = 1.5  # A link, code or foreign sentence around a word takes this much from a gain.
NEIGHBOURS = 5
PAIR_WEIGHT = 0.7  # The pairs of words were counted in books, and most texts are of another kind.
# How odd a sign is before a word, or after it. Those that are not listed are ordinary there.
ODD_BEFORE = {"$": 3.0, "!": 4.0, "|": 3.0, "@": 1.5, "+": 2.0, "€": 4.0, "£": 4.0, "¢": 4.0, "§": 4.0}
ODD_AFTER = {"$": 3.5, "@": 4.0, "*": 1.2, "#": 2.0, "|": 3.0, "+": 2.0, "€": 4.0, "£": 4.0, "¢": 4.0, "%": 2.0}
A_NUMBER, WITH_A_NUMBER, NO_SPACE = 4.0, 3.0, 7.0
# These are how much rarer than its source a word is that was made with an ending, or borrowed from abroad.
DERIVED, BORROWED = 3.5, 2.5


class Piece(NamedTuple):
    start: int
    end: int
    text: str
    core: str  # The piece without the signs around it, as a dictionary has it.
    lead: int  # So many signs open it, and `trail` close it. They may be punctuation, or stand for letters.
    trail: int
    verbatim: bool
    gap: str = ""  # What stands between the piece before and this one.
    is_plain: bool = False  # It stands in a chunk that needs no repair.

    @property
    def core_span(self) -> tuple[int, int]:
        return self.start + self.lead, self.end - self.trail


def pieces_in(chunk: str, lists: WordLists) -> list[Piece]:
    """The pieces of one chunk, with offsets in it. Data has none, and is not kept in memory."""
    return _pieces_in(chunk, lists) if len(chunk) < LONGEST_CHUNK else []


@lru_cache(CHUNKS_KEPT)
def _pieces_in(chunk: str, lists: WordLists) -> list[Piece]:
    if (word := chunk.rstrip(".,:;)")).isalnum() and word.isascii():
        return [Piece(0, len(word), word, lists.folded(word), 0, 0, False)]
    verbatim = [found.span() for found in _VERBATIM.finditer(chunk)] if _MAY_BE_VERBATIM.search(chunk) else []
    verbatim += [(0, len(chunk))] if ALL_VERBATIM.search(chunk) else []
    pieces = []
    for found in _PIECE.finditer(chunk):
        start, end = found.span()
        if not lists.language.is_english:  # In "l'homme", the word is "homme".
            elided, _, rest = found[0].replace("’", "'").partition("'")
            if rest and (len(elided) <= LONGEST_ELISION or lists.folded(elided) in lists.table("elisions")):
                start += len(elided) + 1
        text = chunk[start:end]
        lead, core = len(text) - len(text.lstrip(SIGNS)), text.strip(SIGNS)
        is_verbatim = any(first < end and start < last for first, last in verbatim)
        pieces.append(Piece(start, end, text, lists.folded(core), lead, len(text) - lead - len(core), is_verbatim))
    return pieces


def pieces_of(text: str, lists: WordLists, chunks: Iterable[tuple[re.Match[str], bool]] | None = None) -> list[Piece]:
    """The pieces of a text, or those of some of its chunks, each given with whether it is plain."""
    in_code = {place for found in CODE.finditer(text) for place in range(*found.span())} if "`" in text else ()
    pieces, previous_end = [], 0
    for chunk, is_plain in ((chunk, False) for chunk in CHUNK.finditer(text)) if chunks is None else chunks:
        offset = chunk.start()
        for start, end, written, core, lead, trail, is_verbatim, _, _ in pieces_in(chunk[0], lists):
            start, end = start + offset, end + offset
            gap, previous_end = text[previous_end:start], end
            pieces.append(Piece(start, end, written, core, lead, trail, is_verbatim or start in in_code, gap, is_plain))
    return pieces


def spans(first: Piece, last: Piece) -> list[tuple[int, int]]:
    """Where a word may start and end, given that the signs around it may or may not be its letters."""
    if not first.lead and not last.trail:
        return [(first.start, last.end)]
    starts = {first.start, first.start + first.lead} if first.core else {first.start}
    signs = last.text[len(last.text) - last.trail :]
    letters = len(signs.partition("?")[0])
    ends = {last.end - last.trail + count for count in (0, min(1, letters), min(2, letters), len(signs.rstrip("!?")))}
    return [(start, end) for start in sorted(starts) for end in sorted(ends)]


class Proposal(NamedTuple):
    edit: Edit
    gain: float
    sure: bool
    replaces_a_word: bool = False  # What it would replace is a real word, as written or as surely repaired.


class Context:
    """One text in pieces, and what kind of text it is."""

    def __init__(self, text: str, pieces: Sequence[Piece], speller: Speller) -> None:
        self.text, self.pieces, self.speller = text, pieces, speller
        self.cores = [piece.core for piece in pieces]
        self.is_shouted = text.isupper()
        self.has_accents = not text.isascii() and not speller.alphabet.accented.isdisjoint(text)
        self.has_code = "`" in text or "()" in text

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.cores)

    @cached_property
    def is_a_post(self) -> bool:
        return "//t.co/" in self.text or bool(_HANDLE.search(self.text))


class Stretch:
    """The pieces from `first` to `last`, whose characters between `start` and `end` may stand for one word."""

    def __init__(self, context: Context, first: int, last: int, start: int, end: int) -> None:
        self.context, self.speller, self.dictionary = context, context.speller, context.speller.dictionary
        self.first, self.last, self.start, self.end = first, last, start, end
        self.pieces, self.cores = context.pieces[first : last + 1], context.cores[first : last + 1]
        self.written = context.text[start:end]

    def ranked(self, candidates: Iterable[Candidate]) -> list[tuple[float, Candidate]]:
        """Each candidate with its gain in this place, best first."""
        as_written = self._score_as_written()
        scored = sorted(((one.score + self.affinity(one.words.split()), one) for one in candidates), reverse=True)
        return [(score - as_written, candidate) for score, candidate in scored]

    def proposal(self, words: str, kind: str, gain: float, is_sure: bool) -> Proposal:
        """The proposal, in the capitals of what was written, and with the doubts that its surroundings raise."""
        doubts = any(piece.verbatim for piece in self.pieces) + (sum(self.foreignness) > 0.5)
        word = self.dictionary.lists.folded(self.written)
        is_a_word = len(word) > 2 and is_letters(word) and self.dictionary.trusts(word)
        edit = Edit(self.start, self.end, self.styled(words), kind)
        return Proposal(edit, gain - DOUBT * doubts, is_sure and not doubts, is_a_word)

    def styled(self, words: str) -> str:
        """The words with the capitals and the apostrophe of what was written."""
        language, letters = self.dictionary.language, [letter for letter in self.written if letter.isalpha()]
        words = self.dictionary.lists.unfolded(words, self.written)
        if len(letters) > 1 and all(map(str.isupper, letters)):
            return language.upper(words)
        return language.capitalise(words) if self.written[0].isupper() else words

    def affinity(self, words: Sequence[str]) -> float:
        """How well these words would go with the pieces on either side."""
        pieces, affinity = self.context.pieces, 0.0
        if self.first and pieces[self.first].gap == " ":
            affinity += self.dictionary.affinity(pieces[self.first - 1].core, words[0])
        if self.last + 1 < len(pieces) and pieces[self.last + 1].gap == " ":
            affinity += self.dictionary.affinity(words[-1], pieces[self.last + 1].core)
        return PAIR_WEIGHT * affinity

    def around(self, reach: int = NEIGHBOURS) -> list[str]:
        cores, after = self.context.cores, self.last + 1
        return cores[max(0, self.first - reach) : self.first] + cores[after : after + reach]

    def words_around(self) -> list[str]:
        return [core for core in self.around() if len(core) > 1 and is_word(core)]

    @cached_property
    def foreignness(self) -> list[float]:
        """For each word around it: from -1 if it is native to 1 if it is foreign."""
        return list(map(self.speller.foreignness, self.words_around()))

    def _score_as_written(self) -> float:
        score = BILLION + self.affinity(self.cores)
        for piece in self.pieces:
            before = self.context.text[max(self.start, piece.start) : piece.start + piece.lead]
            after = self.context.text[piece.end - piece.trail : min(self.end, piece.end)]
            score += self._zipf_as_written(piece.core) - BILLION
            score -= sum(ODD_BEFORE.get(sign, 0) for sign in before) + sum(ODD_AFTER.get(sign, 0) for sign in after)
        return score + sum(self.dictionary.affinity(*pair) for pair in pairwise(self.cores))

    def _zipf_as_written(self, core: str) -> float:
        dictionary, zipf = self.dictionary, self.dictionary.zipf(core)
        if dictionary.trusts(core):
            return zipf
        if not core or QUANTITY.fullmatch(core):
            return A_NUMBER
        unseen = unseen_zipf(core)
        if not is_word(core):
            # It may be a word with a number, or words whose space was left out after a mark.
            parts = [dictionary.zipf(part) for part in re.split(r"^\d+|\d+$|[!?&+|]+", core) if part]
            together = sum(parts) - NO_SPACE * (len(parts) - 1) - WITH_A_NUMBER
            is_parted = all(parts) and re.search(r"^\d|\d$|[!?&+|]", core) and not dictionary.is_riddled(core)
            return max(unseen - 1, together) if is_parted else unseen - 1
        # A long word that is written often, and that no dictionary has, is likely a common misspelling.
        scores = [unseen, zipf - min(1.5, 0.3 * max(0, len(core) - 3)) if zipf else unseen]
        if dictionary.is_curated:
            stems = {re.sub("^(re|un)", "", core), *(re.sub("(ed|ing|ers?|s|ly)$", end, core) for end in ("", "e"))}
            scores += [dictionary.zipf(stem) - DERIVED for stem in stems if len(stem) > 3 and dictionary.trusts(stem)]
        return max(*scores, dictionary.zipf_abroad(core) - BORROWED if dictionary.is_foreign(core) else unseen)


def unseen_zipf(word: str) -> float:
    """The frequency of a string that no list has. There are ever more strings of each length to share the chance."""
    return min(1.0, 2.5 - 0.45 * len(word))
