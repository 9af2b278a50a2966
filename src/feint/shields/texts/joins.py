"""Repairs of words that were cut into pieces by spaces, dots, hyphens or other marks."""

from collections.abc import Iterator, Sequence

from feint.shields.texts import slips
from feint.shields.texts.context import CLEAR_GAIN, LEAST_GAIN, SURE_GAIN, Context, Proposal
from feint.shields.texts.pieces import LATIN_WORD, PREFIXES, folded, spans
from feint.shields.texts.spelling import Candidate
from feint.text.edits import Edit

MOST_PIECES, WIDEST_GAP = 40, 3
CUT_BY_SPACE, CUT_BY_MARK, FURTHER_CUT = 3.0, 1.5, 1.5
COMMON_WORD = 4.5
USUAL_HYPHEN = 3.0  # A hyphen between two words is mostly meant, though the word is also written without.


def joins(context: Context, first: int) -> Iterator[Proposal]:
    """The words that start at this piece, and go on over the next ones."""
    pieces = context.pieces
    for last in range(first + 1, min(len(pieces), first + MOST_PIECES)):
        gap = pieces[last].gap
        if not 0 < len(gap) <= WIDEST_GAP or any(mark in gap for mark in "'’´()") or context.cores[last] == "n't":
            return
        parts = pieces[first : last + 1]
        may_go_on = _is_spelt_out(context, first, last) and _opens_a_run(context, first)
        for start, end in spans(parts[0], parts[-1]):
            texts = [folded(context.text[max(start, part.start) : min(end, part.end)]) for part in parts]
            found = context.speller.completions("".join(texts))
            may_go_on |= found is not None
            found = [*(found or ()), *_looser(context, first, last, texts, bool(found))]
            if found and LATIN_WORD.fullmatch("".join(texts)):
                yield from _proposals(context, first, last, Edit(start, end, "", "spaced"), found)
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
        return [*context.speller.candidates(joined), *([Candidate(joined, zipf, 0.0, "sign")] if zipf else [])]
    if (
        gap.strip("_-.")
        or not all(context.cores[first : last + 1])
        or (gap == "-" and _are_words(context, first, last))
    ):
        return []
    # The gap may itself stand for letters, as in "fr_e".
    masked = context.speller.candidates(("*" * len(gap)).join(texts))
    return [found._replace(score=found.score + slips.MASKED) for found in masked if found.kind == "sign"]


def _proposals(context: Context, first: int, last: int, place: Edit, found: Sequence[Candidate]) -> Iterator[Proposal]:
    dictionary, cores = context.dictionary, context.cores[first : last + 1]
    gaps = [piece.gap for piece in context.pieces[first + 1 : last + 1]]
    is_spelt_out = _is_spelt_out(context, first, last)
    # One cut is unlikely, but whoever spells a word out cuts it everywhere, and in the same way.
    cost = CUT_BY_SPACE if gaps[0][-1].isspace() else CUT_BY_MARK
    cost += FURTHER_CUT * sum(not is_spelt_out or gap != gaps[0] for gap in gaps[1:])
    cost += USUAL_HYPHEN * (gaps == ["-"] and _are_words(context, first, last))
    as_written = context.as_written(first, last, place.start, place.end)
    may_be_sure = (_is_plainly_spelt_out if is_spelt_out else _is_plainly_cut)(context, first, last, place)
    may_be_a_compound = not is_spelt_out and set(gaps) == {"-"} and all(map(dictionary.trusts, cores))
    least = CLEAR_GAIN if not is_spelt_out and all(map(dictionary.trusts, cores)) else SURE_GAIN
    for rank, (score, candidate) in enumerate(context.ranked(found, first, last)):
        gain = score - cost - as_written
        is_sound = rank == 0 and candidate.kind in ("sign", "accent") and dictionary.trusts(candidate.words)
        # Few neighbours spell a word together, so however unlikely that is, it costs little to ask the model.
        gain = max(gain, LEAST_GAIN + SURE_GAIN) if rank == 0 and len(gaps) == 1 and is_sound else gain
        is_sound &= not may_be_a_compound or (dictionary.zipf(candidate.words) or 0) > COMMON_WORD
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
    is_list = "," in gap or "/" in gap or letters in "abcdefgh xyz"
    return last - first > 1 and not is_abbreviation and not is_list and sum(map(str.isalpha, letters)) > 1


def _is_plainly_cut(context: Context, first: int, last: int, place: Edit) -> bool:
    """Whether the pieces are no compound, no name, and no words of their own."""
    later, cores = context.pieces[first + 1 : last + 1], context.cores[first : last + 1]
    is_compound = later[0].gap == "-" and cores[0] in PREFIXES
    is_name = any(piece.text[0].isupper() for piece in later) and not context.text[place.start : place.end].isupper()
    is_prose = any(len(piece.gap) > 1 or piece.gap in ",/" for piece in later)
    has_no_letters = any(not core or core.isdigit() for core in cores)
    return not (is_compound or is_name or is_prose or has_no_letters or _are_words(context, first, last))


def _are_words(context: Context, first: int, last: int) -> bool:
    """Whether each piece can stand alone. Almost any one or two letters are some abbreviation, and do not count."""
    dictionary = context.dictionary
    return all(
        core in ("u", "r")
        or (dictionary.trusts(core) and (dictionary.zipf(core) or 0) >= {1: 7, 2: 5}.get(len(core), 0))
        for core in context.cores[first : last + 1]
    )


def _is_spelt_out(context: Context, first: int, last: int) -> bool:
    return all(len(core) <= 1 for core in context.cores[first : last + 1])


def _opens_a_run(context: Context, index: int) -> bool:
    """Whether no single letter stands before this one, at the distance of the next."""
    return not index or len(context.cores[index - 1]) > 1 or context.pieces[index].gap != context.pieces[index + 1].gap


def _continues_a_run(context: Context, index: int, gap: str) -> bool:
    return index < len(context.pieces) and len(context.cores[index]) <= 1 and context.pieces[index].gap == gap
