"""Repairs of one piece: digits and signs for letters, accents, misspellings, and words that were run together."""

import re
from collections.abc import Iterator

from feint.shields.texts import slips
from feint.shields.texts.context import CLEAR_GAIN, LEAST_GAIN, SURE_GAIN, Context, Proposal
from feint.shields.texts.dictionary import EVERYDAY
from feint.shields.texts.pieces import LATIN_WORD, PREFIXES, QUANTITY, folded, spans
from feint.shields.texts.spelling import COMMONEST_HIDDEN, RAREST_HIDDEN, Candidate
from feint.text.edits import Edit

SUFFIXES = frozenset("able ably er ers ful hood ing ish ism ist less like ness or ship wise".split())
# A guess is worth more where the piece is rare, or no word at all, since someone may have meant to hide it.
SUSPECT, RARE = 2.0, 1.0
FAR_BEHIND = 2.5
SHORT, RARELY_WRITTEN = 4, 1.8
MOST_GUESSES = 3  # More are offered only for a masked word, or where they are nearly as likely as the best.


def respellings(context: Context, index: int, with_guesses: bool) -> Iterator[Proposal]:
    piece, core = context.pieces[index], context.cores[index]
    is_trusted = context.dictionary.trusts(core)
    if is_trusted and len(re.findall("[a-z][A-Z]", piece.text)) > 1:
        edit = Edit(piece.start + piece.lead, piece.end - piece.trail, core, "capitals")
        yield Proposal(edit, CLEAR_GAIN, not piece.verbatim)
    if is_trusted and not (with_guesses or piece.lead or piece.trail):
        return
    for start, end in spans(piece, piece):
        written = context.text[start:end]
        if len(written) > 1 and (LATIN_WORD.fullmatch(written) or _is_all_signs(written)):
            yield from _proposals(context, index, start, end)


def _proposals(context: Context, index: int, start: int, end: int) -> Iterator[Proposal]:
    written = context.text[start:end]
    if not (candidates := context.speller.candidates(folded(written))):
        return
    as_written = context.as_written(index, index, start, end)
    ranked = context.ranked(candidates, index, index)
    best_score = ranked[0][0]
    is_masked = any(mask in written for mask in slips.MASKS)
    # A mask says nothing of its letter, so the likeliest word must stand well apart.
    is_apart = not is_masked or len(ranked) == 1 or best_score - ranked[1][0] > SURE_GAIN
    suspicion = _suspicion(context, index)
    for rank, (score, candidate) in enumerate(ranked):
        gain = score - as_written
        edit = Edit(start, end, candidate.words, candidate.kind)
        if rank == 0 and is_apart and gain > SURE_GAIN and _is_safe(context, index, written, candidate, gain):
            yield context.proposal(index, index, edit, gain, True)
            continue
        is_unlikely = not is_masked and best_score - score > (SURE_GAIN if rank >= MOST_GUESSES else FAR_BEHIND)
        zipf = context.dictionary.zipf(candidate.words) or 0
        # Nobody hides the commonest words, a second choice that is rare, or an abbreviation.
        is_pointless = zipf > COMMONEST_HIDDEN or len(candidate.words) < 3 or (rank > 0 and 0 < zipf < RAREST_HIDDEN)
        gain = (
            min(gain + suspicion, -1.0) if is_unlikely or is_pointless or _is_one_word(candidate) else gain + suspicion
        )
        if gain > LEAST_GAIN:
            yield context.proposal(index, index, edit, gain, False)


def _suspicion(context: Context, index: int) -> float:
    core, written = context.cores[index], context.pieces[index].text
    zipf = context.dictionary.zipf(core) or 0
    is_abbreviation = written.isupper() and len(core) < 5 and core.isalpha() and not context.text.isupper()
    if QUANTITY.fullmatch(core) or is_abbreviation or (zipf and not core.isascii()):
        return 0.0
    if context.dictionary.trusts(core):
        return (RARE if zipf < EVERYDAY + 0.5 else 0.0) if len(core) <= SHORT else -SURE_GAIN
    # A long string that people do write is mostly a name, but a short one is often a word that has lost a letter.
    if len(core) > SHORT and zipf > RARELY_WRITTEN:
        return RARE if len(core) <= SHORT + 2 else 0.0
    return SUSPECT


def _is_safe(context: Context, index: int, written: str, candidate: Candidate, gain: float) -> bool:
    """Whether a piece may be replaced without the model's word for it."""
    dictionary, core, words = context.dictionary, context.cores[index], candidate.words.split()
    if not all(map(dictionary.trusts, words)) or QUANTITY.fullmatch(folded(written)):
        return False
    if candidate.kind == "sign":
        return _is_plainly_unmasked(written, candidate, dictionary.trusts(core), gain)
    if dictionary.trusts(core) or any(map(str.isdigit, written)) or context.pieces[index].text[0] in "@#":
        return False
    letters, is_seen = sum(map(str.isalpha, written)), dictionary.zipf(core) is not None
    if written[1:] != written[1:].lower():
        # Capitals inside a word make it a name or an abbreviation, unless the whole text is shouted.
        return context.text.isupper() and letters > 5 and not is_seen
    if written[0].isupper() and (is_seen or _may_be_a_name(context, index)):
        return False
    if candidate.kind == "accent":
        return (dictionary.zipf(core) or 0) < 2
    if candidate.kind == "joined":
        return not _is_one_word(candidate) and (gain > CLEAR_GAIN or words[0] == "i")
    if re.search(r"(.)\1\1", core):
        return slips.squeezed(core) == slips.squeezed(candidate.words) and letters > 3
    if candidate.cost > slips.ADDED and letters < 7:
        return False
    return letters > 2 and (gain > CLEAR_GAIN or (letters > 4 and written.islower()))


def _is_one_word(candidate: Candidate) -> bool:
    """Whether it only parts a word from its prefix or suffix."""
    words = candidate.words.split()
    return len(words) == 2 and (words[0] in PREFIXES or words[1] in SUFFIXES)


def _is_plainly_unmasked(written: str, candidate: Candidate, is_trusted: bool, gain: float) -> bool:
    """Whether its digits and signs can hardly be anything but letters."""
    letters, digits = sum(map(str.isalpha, written)), sum(map(str.isdigit, written))
    masks = sum(map(written.count, slips.MASKS))
    if masks > (0 if is_trusted else letters // 2) or not letters:
        return False
    if not digits:
        return not is_trusted or gain > CLEAR_GAIN
    is_drawn = candidate.cost <= slips.DRAWN * (len(written) - letters) + 0.01
    may_be_a_code = written.isupper() and (len(written) < 4 or (len(written) == 4 and written[-1].isdigit()))
    return is_drawn and letters >= max(2, digits) and not is_trusted and not may_be_a_code


def _may_be_a_name(context: Context, index: int) -> bool:
    """A word with a capital may be one, unless it only opens a sentence."""
    pieces = context.pieces
    opens = index == 0 or bool(re.search(r"[.!?\n]", pieces[index - 1].text[-1] + pieces[index].gap))
    return not opens or any(piece.text.istitle() for piece in pieces[index + 1 : index + 2])


def _is_all_signs(written: str) -> bool:
    """Whether it may be a word of signs alone, such as "$@13", and is no number or row of one mark."""
    is_number = QUANTITY.fullmatch(written.rstrip("!+"))
    return len(set(written)) > 1 and set(written) <= set(slips.DRAWN_LIKE) and not is_number
