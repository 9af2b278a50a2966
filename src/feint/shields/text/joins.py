"""Repairs that join pieces into a word: one that is cut, as "pr ize" is, or spelt out, as "f r e e" is."""

from collections.abc import Iterator, Sequence

from feint.shields.text.alphabet import MASKED, MASKS, count_letters, is_letters
from feint.shields.text.context import CLEAR_GAIN, COMMON_WORD, LEAST_GAIN, SURE_GAIN, Context, Proposal, unseen_zipf
from feint.shields.text.pieces import Piece, spans
from feint.shields.text.spelling import Candidate, Speller
from feint.text.edits import Edit

MOST_PIECES, WIDEST_GAP = 40, 3
CUT_BY_SPACE, CUT_BY_MARK, FURTHER_CUT = 3.0, 1.5, 1.5
USUAL_HYPHEN = 3.0  # A hyphen between two words is mostly meant, though the word is also written without.
CUTS = " .-_·"  # Any other mark between two pieces has a meaning of its own, as a slash or a line break has.


def may_open(piece: Piece, speller: Speller) -> bool:
    if piece.verbatim or not speller.dictionary.lists.has_whole_words:
        return False
    written = speller.dictionary.lists.folded(piece.text[piece.lead :])
    return len(piece.core) <= 1 or (not _is_no_part(piece) and (piece.lead > 0 or speller.is_a_start(written)))


def may_join(first: Piece, second: Piece, gap: str, speller: Speller) -> bool:
    """Whether a sure word may start with these two pieces."""
    if gap.strip(CUTS) or second.verbatim:
        return False
    if len(first.core) <= 1 and len(second.core) <= 1:
        return may_open(first, speller)
    if len(gap) > 1 or _is_no_part(first) or _is_no_part(second) or _opens_a_name(second, first.text + second.text):
        return False
    if not may_open(first, speller):
        return False
    written = {first.text + second.text, first.text[first.lead :] + second.text[: len(second.text) - second.trail]}
    return gap == "_" or any(speller.is_a_start(speller.dictionary.lists.folded(one)) for one in written)


def may_follow(piece: Piece) -> bool:
    """Whether it may be a later part of a word that is surely cut."""
    return not piece.verbatim and (len(piece.core) <= 1 or not (_is_no_part(piece) or _opens_a_name(piece, piece.text)))


def joins(context: Context, first: int) -> Iterator[Proposal]:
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
            *([Candidate(joined, zipf or unseen_zipf(joined), 0.0, "sign")] if is_known else []),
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
