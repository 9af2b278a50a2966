"""Repairs of one piece: texting forms, signs for letters, stray accents, slips and missing spaces."""

import math
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, product, starmap

import regex
from rapidfuzz.distance import Prefix

from feint.languages.language import ENGLISH
from feint.shields.text.alphabet import (
    ADDED,
    DRAWN,
    DRAWN_LIKE,
    MASKS,
    OTHER_LETTER,
    SIGNS,
    SOUND,
    bare,
    count_letters,
    is_letters,
    squeezed,
)
from feint.shields.text.context import (
    CLEAR_GAIN,
    COMMON_STEM,
    COMMON_WORD,
    GRAMMAR_WORD,
    LEAST_GAIN,
    LISTED_GAIN,
    NEIGHBOURS,
    RARELY_WRITTEN,
    SHORT,
    SURE_GAIN,
    Context,
    Proposal,
    is_riddled,
)
from feint.shields.text.dictionary import EVERYDAY, Dictionary, share, word_lists
from feint.shields.text.pieces import QUANTITY, Piece, spans
from feint.shields.text.spelling import COMMONEST_HIDDEN, RAREST_HIDDEN, Candidate, Speller
from feint.text.edits import Edit

_DRAWN_OUT = re.compile(r"([^\W\d_])\1{2,}")
_CAPITAL_INSIDE = regex.compile(r"\p{Ll}\p{Lu}")
_TWO_WORDS = regex.compile(r"(\p{L}\p{Ll}+)(\p{Lu}\p{Ll}{2,})")
_OPENS_A_SENTENCE = regex.compile(r"(?<=(?:^|[.!?\n])\W{0,5})")
_STANDS_FREE = regex.compile(r"""(?<=^|[\s("“„«¿¡]|\w[,!?]|\.\.)[\w'’]+(?=$|[\s,!?"”]|[.:;)](?!\w))(?! ?[=<>+*/^] )""")

SUPPORT = 0.3  # With this affinity to its neighbours, a word is borne out by them.
AMONG_HANDLES = 3.0  # Beside handles and hashtags, most unknown words are names or slang.
FEWEST_NATIVE = 3  # Among so many native words, a rare word of another language is taken for a slip.
# A guess is worth more where the piece is rare, or no word at all, since someone may have meant to hide it.
SUSPECT, RARE = 2.0, 1.0
FAR_BEHIND = 2.5
MOST_GUESSES = 3  # More are offered only for a masked word, or where they are nearly as likely as the best.
WHOLE_WORDS = 0.8  # This speaks for missing spaces in a string that no list has, and again for each grammar word.
SURELY_GRAMMAR = 6.0
ENDING = 2  # Forms of one word may differ in so many last letters.


def listed_repair(context: Context, index: int) -> Proposal | None:
    """The repair of a texting form or a common misspelling, if it stands free among native words."""
    piece, core, dictionary = context.pieces[index], context.cores[index], context.dictionary
    start, end = piece.start + piece.lead, piece.end - piece.trail
    listed_forms, context_rules = dictionary.lists.listed_forms, dictionary.lists.context_rules
    fitting = (meant for where, meant in context_rules.get(core, ()) if where.match(context.text, start))
    meant, kind = listed_forms.get(core) or (next(fitting, None) or informal_word(core, dictionary), "texting")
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


def informal_word(word: str, dictionary: Dictionary) -> str | None:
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
    if not dictionary.is_plain(best) or word in edited:
        return None
    return best if dictionary.is_curated or not _is_tripled_by_rule(word, best, dictionary) else None


def _is_tripled_by_rule(word: str, shorter: str, dictionary: Dictionary) -> bool:
    """Whether it is nearly as common as its shorter form, as "copiii" is, or a compound such as "Schifffahrt"."""
    runs = (found for found in _DRAWN_OUT.finditer(word) if len(found[0]) == 3 and found.end() < len(word) - 1)
    is_compound = any(all(map(dictionary.trusts, (word[: run.end() - 1], word[run.end() - 1 :]))) for run in runs)
    return is_compound or dictionary.zipf(word) > dictionary.zipf(shorter) - 1


def _is_an_interjection(word: str) -> bool:
    return squeezed(word) in _interjections()


@cache
def _interjections() -> frozenset[str]:
    return frozenset(map(squeezed, word_lists(ENGLISH).table("interjections")))


def evident_repair(piece: Piece, speller: Speller) -> Edit | None:
    """The repair of accents that were left out, or of a space before a capital. English has names in camel case."""
    if speller.dictionary.is_curated or piece.text[0] in "@#":
        return None
    start, end, zipf = piece.start + piece.lead, piece.end - piece.trail, speller.dictionary.zipf
    if meant := speller.with_accents(piece.core):
        return Edit(start, end, meant, "left-out-accent")
    if (parts := _TWO_WORDS.fullmatch(piece.text.strip(SIGNS))) and not zipf(piece.core):
        first, second = (zipf(speller.dictionary.lists.folded(part)) for part in parts.groups())
        if first > (EVERYDAY if parts[1].islower() else GRAMMAR_WORD) and second > RAREST_HIDDEN:
            return Edit(start, end, " ".join(parts.groups()), "joined")
    return None


def stays(piece: Piece, speller: Speller) -> bool:
    """Whether a piece is sure not to be respelt, whatever stands around it."""
    dictionary, text, core = speller.dictionary, piece.text, piece.core
    if piece.verbatim or dictionary.is_beyond_doubt(core):
        if piece.verbatim or not (_has_mixed_case(text) or piece.lead or piece.trail):
            return True
    elif is_letters(text):
        return len(core) < 3 or not dictionary.lists.has_whole_words or _is_surely_a_name(text, core, dictionary)
    if _is_a_number(core, dictionary):
        return True
    forms = (text[start - piece.start : end - piece.start] for start, end in spans(piece, piece))
    return not _has_mixed_case(text) and not any(
        is_letters(form.replace("'", "").replace("’", "")) or _is_masked(dictionary.lists.folded(form), speller)
        for form in forms
        if _may_be_respelt(form, dictionary)
    )


def _is_masked(word: str, speller: Speller) -> bool:
    """Whether its digits and signs may stand for letters. Digits must be drawn like them."""
    if speller.dictionary.is_curated and any(map(str.isdigit, word)):
        return any(map(speller.dictionary.zipf, speller.alphabet.spellings(bare(word))))
    return any(candidate.kind == "sign" for candidate in speller.candidates(word))


def _has_mixed_case(text: str) -> bool:
    return len(_CAPITAL_INSIDE.findall(text)) > 1


def respellings(context: Context, index: int) -> Iterator[Proposal]:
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
    return bool(QUANTITY.fullmatch(word)) or (has_few_letters and not is_riddled(word, dictionary))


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
    # In English, which a shield takes for granted, some word must show that the text is in it, or none that it is not.
    words = context.words_around(index, index)
    if not (dictionary.is_curated and words) or any(map(dictionary.is_native, words)):
        return True
    return not any(map(context.speller.foreignness, words)) and not dictionary.is_known_abroad(core)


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
    fewest = (
        1 if _is_slight(core, candidate.words) and dictionary.zipf(candidate.words) > COMMON_STEM else FEWEST_NATIVE
    )
    is_everyday = dictionary.zipf(candidate.words) > EVERYDAY and sum(around) <= -fewest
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
        return (gain > least or words[0] == "i") and _is_a_phrase(context, index, candidate)
    return len(core) > 2 and (not dictionary.is_curated or gain > _doubt(context, index, candidate, is_borne_out))


def _is_a_phrase(context: Context, index: int, candidate: Candidate) -> bool:
    """Whether words that stand without spaces are no compound, and no word with a prefix or an ending."""
    dictionary, speller, words = context.dictionary, context.speller, candidate.words.split()
    zipf, whole = dictionary.zipf, context.cores[index]
    if dictionary.is_curated:
        has_grammar = "'" in whole or not dictionary.table("grammar-words").isdisjoint(words)
        is_a_pair = dictionary.affinity(words[0], words[1]) > SUPPORT
        may_be_a_term = _may_be_a_term(context, whole, RARELY_WRITTEN * is_a_pair) or (
            len(words) == 2 and not is_a_pair and len(words[0]) > 2 and speller.is_affix(words[0], True)  # "homebaked"
        )
        return (has_grammar or not may_be_a_term) and not _is_one_word(candidate, dictionary)
    # A long list has any word that is made of such a prefix and a common word.
    are_common = min(map(zipf, words)) > COMMON_WORD and zipf(words[0]) > SURELY_GRAMMAR
    if (
        are_common
        and len(words) == 2
        and len(words[0]) < SHORT <= len(words[1])
        and not (zipf(whole) or dictionary.lists.is_short)
    ):
        return dictionary.lists.has_whole_words
    ending = max(0, min(ENDING, len(words[-1]) - 2))
    is_a_form = speller.indexes[0].has_start(bare(whole[: len(whole) - ending]))
    if (
        is_a_form
        or not dictionary.lists.has_whole_words
        or zipf(whole) > RARELY_WRITTEN * (not speller.makes_compounds)
    ):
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


def _may_be_a_term(context: Context, word: str, rarest: float) -> bool:
    """A compound that people use is listed above the `rarest` frequency, comes again, or is beside code or handles."""
    return context.dictionary.zipf(word) > rarest or context.counts[word] > 1 or context.has_code or context.is_a_post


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
    return written[0].isupper() and is_seen_as_a_name(core, dictionary)


def is_seen_as_a_name(word: str, dictionary: Dictionary) -> bool:
    return dictionary.zipf(word) > RARELY_WRITTEN * dictionary.capitalises_nouns


def _evidence(context: Context, index: int, candidate: Candidate, lead: float) -> float:
    """What adds to the gain of missing spaces, and of a slip where the list lacks many right words.

    `lead` is over the next word. A right word looks like the others of its language, and has relatives as near as this
    one, which differ in their endings. The weights of these cues come from a logistic regression: rare words of
    spelling dictionaries in six languages (see NOTICE), against random slips.
    """
    dictionary, piece, word, meant = context.dictionary, context.pieces[index], context.cores[index], candidate.words
    if candidate.kind == "joined" and not _may_be_a_term(context, word, 0):
        return _evidence_of_spaces(meant.split(), dictionary) if len(word) > SHORT + 2 else 0.0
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
        # The weights of the rest are chosen, and not fitted.
        (-1.5, len(word) > SHORT and not (is_ending or is_swap) and context.speller.is_a_stem(word)),
        (-1.0, word.upper() == word and meant not in dictionary.counts),  # Without capitals, a name does not show.
        (-1.5, dictionary.lists.is_short),
        (-1.0 if is_ending and dictionary.zipf(word) else 1.0, meant in dictionary.counts),
        (-2.0, context.is_a_post),
        (-1.0, piece.text[0].isupper() and not _OPENS_A_SENTENCE.match(context.text, piece.start)),
        (-4.0, not is_swap and context.counts[word] > 1),
    )
    return sum(weight * cue for weight, cue in cues)


def _evidence_of_spaces(words: list[str], dictionary: Dictionary) -> float:
    """Few names and terms fall into common words by chance, and fewer still into ones such as "the"."""
    rarest = min(map(dictionary.zipf, words))
    # Without a spelling dictionary, the string may well be a right form, whose stem and ending look like words.
    if rarest <= EVERYDAY or not (dictionary.is_curated or (rarest > COMMON_STEM and len(words[-1]) > SHORT)):
        return 0.0
    return WHOLE_WORDS * (1 + sum(len(word) > 1 and dictionary.zipf(word) > GRAMMAR_WORD for word in words))


def _doubt(context: Context, index: int, candidate: Candidate, is_borne_out: bool) -> float:
    """The gain that it takes to hold a word that no dictionary has for a slip, and for no name, slang or term."""
    dictionary, word, meant = context.dictionary, context.cores[index], candidate.words
    is_common = dictionary.zipf(meant) > COMMON_WORD
    has_its_letters = sorted(word) == sorted(meant) or (squeezed(word) == squeezed(meant) and word[0] != word[1])
    is_slight = _is_slight(word, meant)
    is_plural = word.endswith("s") and dictionary.zipf(word[:-1]) > RARELY_WRITTEN
    is_among_unknown = not all(map(dictionary.trusts, filter(is_letters, context.around(index, index))))
    doubts = (
        (AMONG_HANDLES, context.is_a_post),
        (AMONG_HANDLES, context.is_a_post and not has_its_letters and len(word) <= SHORT + 1),
        (
            3.0,
            not is_common
            and (meant in dictionary.table("names") or (not is_slight and dictionary.may_be_a_name(meant))),
        ),
        (1.0, is_among_unknown),
        (1.0, context.has_code and not has_its_letters),
        (1.0, not context.pieces[index].text.islower()),
        (0.5, not is_borne_out and not is_common),
        (1.0, not is_borne_out and len(word) <= SHORT and not (is_slight and is_common)),
        (1.5, not is_borne_out and not has_its_letters and not word[0] == meant[0] != word[1]),
        (2.0, not is_borne_out and not is_common and candidate.cost > ADDED and len(word) < 7),
        (1.0 if is_common or is_slight else 2.5, not has_its_letters and (is_plural or _is_coined(word, dictionary))),
        (0.7, not is_borne_out and candidate.cost > SOUND and dictionary.zipf(word) > RARELY_WRITTEN),
        (4.0, not has_its_letters and context.counts[word] > 1),
    )
    return sum(weight for weight, applies in doubts if applies)


def _is_slight(word: str, meant: str) -> bool:
    """Whether two letters are swapped or an inner one is left out. Few names and terms are so near to a word."""
    if len(word) == len(meant):
        return sorted(word) == sorted(meant)
    return any(word == meant[:place] + meant[place + 1 :] for place in range(1, len(meant) - 1))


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
    is_tagged &= not is_riddled(dictionary.lists.folded(written), dictionary)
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
    opens = _OPENS_A_SENTENCE.match(context.text, context.pieces[index].start) or context.cores[index][:2] == "i'"
    return not opens or any(
        piece.text.istitle() and piece.text != "I" for piece in context.pieces[index + 1 : index + 2]
    )


def _is_all_signs(written: str) -> bool:
    """Whether it may be a word of signs alone, such as "$@13", and is no number or row of one mark."""
    is_number = QUANTITY.fullmatch(written.rstrip("!+"))
    return len(set(written)) > 1 and set(written) <= set(DRAWN_LIKE) and not is_number
