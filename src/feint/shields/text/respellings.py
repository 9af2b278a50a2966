"""Repairs of one piece: texting forms, signs for letters, stray accents, slips and missing spaces."""

import math
from collections.abc import Iterator
from itertools import pairwise, starmap

import regex
from rapidfuzz.distance import Prefix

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
    is_word,
    squeezed,
)
from feint.shields.text.dictionary import (
    COMMON_STEM,
    COMMON_WORD,
    EVERYDAY,
    GRAMMAR_WORD,
    RARELY_WRITTEN,
    SHORT,
    THRICE,
    share,
)
from feint.shields.text.pieces import (
    CLEAR_GAIN,
    LEAST_GAIN,
    LISTED_GAIN,
    QUANTITY,
    SURE_GAIN,
    Context,
    Proposal,
    Stretch,
    spans,
)
from feint.shields.text.spelling import COMMONEST_HIDDEN, RAREST_HIDDEN, Candidate
from feint.text.edits import Edit

_CAPITAL_INSIDE = regex.compile(r"\p{Ll}\p{Lu}")
_TWO_WORDS = regex.compile(r"(\p{L}\p{Ll}+)(\p{Lu}\p{Ll}{2,})")
_LONE_APOSTROPHE = regex.compile(r"(?<!(?<!\w)['‘][^'’]{1,200})['’](?!\w)")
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


def respellings(context: Context, index: int) -> Iterator[Proposal]:
    """The other readings of one piece. Beside one that needs no weighing, the rest are guesses."""
    piece = context.pieces[index]
    word = Word(context, index, *piece.core_span)
    known = word.listed() or word.evident()
    if known:
        yield known
    if not context.speller.with_guesses and (known or (len(piece.text) < 3 and piece.text.isalpha())):
        return
    if len(_CAPITAL_INSIDE.findall(piece.text)) > 1 and word.dictionary.trusts(piece.core):
        is_sure = word.dictionary.is_beyond_doubt(piece.core) and not (known or piece.verbatim)
        yield Proposal(Edit(*piece.core_span, piece.core, "capitals"), CLEAR_GAIN, is_sure)
    for span in spans(piece, piece):
        for proposal in (word if span == piece.core_span else Word(context, index, *span)).proposals():
            yield proposal._replace(sure=False) if known else proposal


class Word(Stretch):
    """One piece, with or without some of the signs around it."""

    def __init__(self, context: Context, index: int, start: int, end: int) -> None:
        super().__init__(context, index, index, start, end)
        self.piece, self.core = context.pieces[index], context.cores[index]
        self.folded = self.dictionary.lists.folded(self.written)

    def listed(self) -> Proposal | None:
        """The repair of a texting form or a common misspelling, if it stands free among native words."""
        context, dictionary, core, written = self.context, self.dictionary, self.core, self.written
        forms, rules = dictionary.lists.listed_forms, dictionary.lists.context_rules
        meant, kind = forms.get(core) or (dictionary.behind_informal(core), "texting")
        if core in rules:
            meant = meant or next((one for where, one in rules[core] if where.match(context.text, self.start)), "")
        is_own = core in dictionary.counts and core not in rules
        if not meant or is_own or self.piece.verbatim or not _STANDS_FREE.match(context.text, self.start):
            return None
        if written != written.lower() and not context.is_shouted:
            # With capitals, a short form may as well be a name or an abbreviation.
            is_unmistakable = len(core) > 4 or meant == "please" or (len(core) > 2 and meant.replace("'", "") == core)
            is_opening = written.istitle() and core not in dictionary.table("names") and not self._may_be_a_name()
            is_opening |= written.istitle() and len(core) > SHORT and dictionary.capitalises_nouns
            if not (is_opening or written == "Im" or (is_unmistakable and (written.isupper() or "'" in meant))):
                return None
        is_among_letters = len(core) == 1 and any(len(one) == 1 and one not in "aiurcyb24" for one in self.around(1))
        is_ending = core == "nd" and self.first > 0 and context.cores[self.first - 1].isdigit()
        others = [word for word in (core, *self.around()) if is_letters(word) and word not in forms and len(word) > 1]
        native = sum(map(dictionary.is_native, others))
        is_abroad = sum(map(dictionary.is_foreign, others)) > native / 2
        if is_among_letters or is_ending or is_abroad or (others and not native and dictionary.is_foreign(core)):
            return None
        styled = dictionary.language.upper(meant) if context.is_shouted else self.styled(meant)
        return Proposal(Edit(self.start, self.end, styled, kind), LISTED_GAIN, True)

    def evident(self) -> Proposal | None:
        """The repair of accents that were left out, or of a space before a capital. English has names in camel case."""
        dictionary, core, zipf = self.dictionary, self.core, self.dictionary.zipf
        if dictionary.is_curated or self.piece.text[0] in "@#":
            return None
        if meant := self.speller.with_accents(core):
            # Whoever types accents means a common word that has none, unless the vocabulary says otherwise.
            is_a_word = dictionary.is_beyond_doubt(core) and bare(core) == core and meant not in dictionary.counts
            if is_a_word and self.context.has_accents and zipf(meant) < zipf(core) + LISTED_GAIN:
                return None
            found = self.proposal(meant, "left-out-accent", LISTED_GAIN, True)
            if not meant[-1].isascii() and _LONE_APOSTROPHE.match(self.context.text, self.end):
                return found._replace(edit=found.edit._replace(end=self.end + 1))  # It stood for the last accent.
            return None if found.edit.replacement == self.written else found
        if not zipf(core) and (parts := _TWO_WORDS.fullmatch(self.written)):
            first, second = (zipf(dictionary.lists.folded(part)) for part in parts.groups())
            if first > (EVERYDAY if parts[1].islower() else GRAMMAR_WORD) and second > RAREST_HIDDEN:
                return self.proposal(" ".join(parts.groups()), "joined", LISTED_GAIN, True)
        return None

    def proposals(self) -> Iterator[Proposal]:
        """The speller's candidates. The best one may be sure."""
        dictionary, speller, written = self.dictionary, self.speller, self.written
        may_be_sure = self._may_be_a_slip() if is_word(self.folded) else self._may_be_a_disguise()
        if len(written) < 2 or not (may_be_sure or speller.with_guesses):
            return
        is_own_script = speller.alphabet.word.fullmatch(written) or _is_all_signs(written)
        if not is_own_script or not (candidates := speller.candidates(self.folded)):
            return
        ranked = self.ranked(candidates)
        best_gain, best = ranked[0]
        lead = best_gain - ranked[1][0] if len(ranked) > 1 else math.inf
        # A mask says nothing of its letter, so the likeliest word must stand well apart.
        is_masked = any(mask in written for mask in MASKS)
        may_be_sure &= not is_masked or lead > SURE_GAIN
        for rank, (gain, candidate) in enumerate(ranked if speller.with_guesses else ranked[:1]):
            meant = dictionary.lists.listed_forms.get(candidate.words, candidate)[0]
            if may_be_sure and not rank and self._is_safe(best, weighed := gain + self._evidence(best, lead)):
                yield self.proposal(meant, candidate.kind, weighed, True)
            elif speller.with_guesses:
                is_unlikely = not is_masked and best_gain - gain > (SURE_GAIN if rank >= MOST_GUESSES else FAR_BEHIND)
                # Nobody hides the commonest words, a second choice that is rare, or an abbreviation.
                zipf = dictionary.zipf(candidate.words)
                is_pointless = (
                    zipf > COMMONEST_HIDDEN or len(candidate.words) < 3 or (rank and 0 < zipf < RAREST_HIDDEN)
                )
                gain += self._suspicion()
                if is_unlikely or is_pointless or self._is_one_word(candidate.words.split()):
                    gain = min(gain, -1.0)
                if gain > LEAST_GAIN:
                    yield self.proposal(meant, candidate.kind, gain, False)

    def _suspicion(self) -> float:
        dictionary, core, zipf = self.dictionary, self.core, self.dictionary.zipf(self.core)
        is_abbreviation = self.piece.text.isupper() and len(core) < 5 and core.isalpha() and not self.context.is_shouted
        if is_abbreviation or (zipf and dictionary.is_curated and not core.isascii()) or QUANTITY.fullmatch(core):
            return 0.0
        if dictionary.trusts(core):
            return (RARE if zipf < EVERYDAY + 0.5 else 0.0) if len(core) <= SHORT else -SURE_GAIN
        # A long string that people do write is mostly a name, but a short one is often a word that has lost a letter.
        if len(core) > SHORT and zipf > RARELY_WRITTEN:
            return RARE if len(core) <= SHORT + 2 else 0.0
        return SUSPECT

    def _may_be_a_slip(self) -> bool:
        """Whether letters may be replaced at all without the model's word for it. This spares most searches."""
        dictionary, core, written = self.dictionary, self.core, self.written
        if dictionary.is_beyond_doubt(core) or self.piece.text[0] in "@#" or not dictionary.lists.has_whole_words:
            return False
        if written[1:] != written[1:].lower():  # Capitals inside a word make it a name or a code, unless it is shouted.
            is_name = not self.context.is_shouted or len(written) <= 5 or bool(dictionary.zipf(core))
        else:
            may_be_one = written[0].isupper() and not dictionary.capitalises_nouns and self._may_be_a_name()
            is_name = may_be_one or (written[0].isupper() and dictionary.is_seen_as_a_name(core))
        if is_name or THRICE.search(core) or squeezed(core) in dictionary.lists.interjections:
            return False
        # A shield takes English for granted, so some word must show that the text is in it, or none that it is not.
        words = self.words_around()
        if not (dictionary.is_curated and words) or any(map(dictionary.is_native, words)):
            return True
        return not any(self.foreignness) and not dictionary.is_known_abroad(core)

    def _may_be_a_name(self) -> bool:
        """A word with a capital may be one, unless it only opens a sentence."""
        opens = _OPENS_A_SENTENCE.match(self.context.text, self.piece.start) or self.core[:2] == "i'"
        following = self.context.pieces[self.last + 1 : self.last + 2]
        return not opens or any(piece.text.istitle() and piece.text != "I" for piece in following)

    def _may_be_a_disguise(self) -> bool:
        """Whether a string with digits or signs has the form of a disguise, and not that of a number or a code."""
        dictionary, written, word = self.dictionary, self.written, self.folded
        letters, digits = count_letters(written), sum(map(str.isdigit, written))
        is_short = len(written) < 4 or (len(written) == 4 and written[-1].isdigit())
        may_be_a_code = is_short if written.isupper() else written[2:] != written[2:].lower()
        if may_be_a_code or QUANTITY.fullmatch(word) or (letters < max(2, digits) and not dictionary.is_riddled(word)):
            return False
        if (
            digits
            and dictionary.is_curated
            and not any(map(dictionary.zipf, self.speller.alphabet.spellings(bare(word))))
        ):
            return False
        # The other masks have a meaning between letters, as in "R&D", and so has a star at either end.
        masks, stem = sum(map(written.count, MASKS)), _stem(word)
        return not masks or (masks == stem.count("*") + stem.count("#") <= letters // 2 and letters > 2 and not digits)

    def _is_safe(self, candidate: Candidate, gain: float) -> bool:
        """Whether it may be replaced by this candidate without the model's word for it."""
        dictionary, core, words = self.dictionary, self.core, candidate.words.split()
        is_meant = dictionary.may_be_spelt_out if candidate.kind == "sign" else dictionary.trusts
        if gain <= (0 if candidate.kind == "misspelling" else SURE_GAIN) or not all(map(is_meant, words)):
            return False
        if not is_word(self.folded):
            return candidate.kind == "sign" and self._is_plainly_unmasked(candidate)
        is_borne_out, zipf = self.affinity(words) > SUPPORT, dictionary.zipf(candidate.words)
        fewest = 1 if _is_slight(core, candidate.words) and zipf > COMMON_STEM else FEWEST_NATIVE
        is_everyday = zipf > EVERYDAY and sum(self.foreignness) <= -fewest
        is_native = (is_borne_out or is_everyday) and sum(self.foreignness) + 3 * max([0, *self.foreignness]) < 0
        if dictionary.is_known_abroad(core) and not (is_native and dictionary.is_curated):
            return False
        if candidate.kind == "accent":
            # An accent of the language's own may make another form of the word.
            is_strange = any(bare(letter) != letter for letter in set(core) - self.speller.alphabet.accented)
            return dictionary.zipf(core) < 2 and (is_strange or dictionary.is_curated)
        if dictionary.is_curated and not core.isascii():
            return False
        if candidate.kind == "joined":
            is_clear = gain > CLEAR_GAIN + AMONG_HANDLES * self.context.is_a_post or words[0] == "i"
            return is_clear and (self._is_an_english_phrase if dictionary.is_curated else self._is_a_phrase)(words)
        return len(core) > 2 and (not dictionary.is_curated or gain > self._doubt(candidate, is_borne_out))

    def _is_plainly_unmasked(self, candidate: Candidate) -> bool:
        """Whether its digits and signs can hardly be anything but letters."""
        dictionary, written = self.dictionary, self.written
        stem, zipf = _stem(self.folded), dictionary.zipf(candidate.words)
        # A word with a number or sign after it is a version or a name, as "pip3" and "C++" are. No version is "33".
        is_tagged = (dictionary.trusts(stem) or len(stem) < 3) and not (written.endswith("33") and written.islower())
        is_tagged &= not dictionary.is_riddled(self.folded)
        if is_tagged and written[-1].isalpha():  # "$port" is a variable, but "$tory" is far likelier a story.
            is_tagged = zipf < dictionary.zipf(stem) + SURE_GAIN
        elif is_tagged and not dictionary.is_curated and written[-1] in "01345@" and len(stem) > 2:
            # Where words end in vowels, most are words without the last one too. Products have English names.
            is_tagged = zipf < max(dictionary.zipf(stem) - 1, dictionary.zipf_abroad(stem) - SURE_GAIN)
        if is_tagged or any(mask in written for mask in MASKS):
            return not is_tagged
        is_drawn = candidate.cost <= DRAWN * (len(written) - count_letters(written)) + 0.01
        return is_drawn or not (any(map(str.isdigit, written)) or "+" in stem or "|" in stem)

    def _is_an_english_phrase(self, words: list[str]) -> bool:
        """Whether words that stand without spaces are no term, and no word with a prefix or an ending."""
        has_grammar = "'" in self.core or not self.dictionary.table("grammar-words").isdisjoint(words)
        is_a_pair = self.dictionary.affinity(words[0], words[1]) > SUPPORT
        may_be_a_term = self._may_be_a_term(RARELY_WRITTEN * is_a_pair) or (
            len(words) == 2 and not is_a_pair and len(words[0]) > 2 and self.speller.is_affix(words[0], True)
        )
        return (has_grammar or not may_be_a_term) and not self._is_one_word(words)

    def _is_a_phrase(self, words: list[str]) -> bool:
        """The same without a spelling dictionary, where the string may as well be a right compound or form."""
        speller, lists, zipf, whole = self.speller, self.dictionary.lists, self.dictionary.zipf, self.core
        # A long list has any word that is made of such a prefix and a common word.
        are_common = len(words) == 2 and zipf(words[0]) > SURELY_GRAMMAR and zipf(words[1]) > COMMON_WORD
        if are_common and len(words[0]) < SHORT <= len(words[1]) and not (zipf(whole) or lists.is_short):
            return True
        ending = max(0, min(ENDING, len(words[-1]) - 2))
        is_a_form = speller.indexes[0].has_start(bare(whole[: len(whole) - ending]))
        if is_a_form or zipf(whole) > RARELY_WRITTEN * (not speller.makes_compounds):
            return False

        def are_apart(first: str, second: str) -> bool:
            if len(second) < SHORT and speller.is_an_ending(first[-ENDING:] + second):
                return False
            if speller.makes_compounds:
                is_grammar = max(map(lists.share, (first, second))) > share(GRAMMAR_WORD)
                return is_grammar and not speller.is_affix(first, True) and not speller.is_affix(second, False)
            # A long list would have a common word with any prefix that it takes.
            takes_no_prefix = zipf(second) > COMMON_STEM and not lists.is_short
            has_an_ending = len(second) <= SHORT + 1 and speller.is_affix(second, False)
            return not has_an_ending and (takes_no_prefix or not speller.is_affix(first, True))

        apart = list(starmap(are_apart, pairwise(words)))
        return min(map(zipf, words)) > RAREST_HIDDEN and 2 * sum(apart) > len(apart)

    def _may_be_a_term(self, rarest: float) -> bool:
        """A compound in use is listed above the `rarest` frequency, comes again, or is beside code or handles."""
        context, core = self.context, self.core
        return self.dictionary.zipf(core) > rarest or context.counts[core] > 1 or context.has_code or context.is_a_post

    def _is_one_word(self, words: list[str]) -> bool:
        """Whether they are only a word and its prefix or suffix."""
        table = self.dictionary.table
        return len(words) == 2 and (words[0] in table("prefixes") or words[1] in table("suffixes"))

    def _evidence(self, candidate: Candidate, lead: float) -> float:
        """What adds to the gain of missing spaces, and of a slip where the list lacks many right words.

        `lead` is over the next word. A right word looks like the others of its language, and has relatives as near as
        this one, which differ in their endings. The weights of these cues come from a logistic regression: rare words
        of spelling dictionaries in six languages (see NOTICE), against random slips.
        """
        dictionary, context, word, meant = self.dictionary, self.context, self.core, candidate.words
        if candidate.kind == "joined" and len(word) > SHORT + 2 and not self._may_be_a_term(0):
            return self._evidence_of_spaces(meant.split())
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
            (-1.5, len(word) > SHORT and not (is_ending or is_swap) and self.speller.is_a_stem(word)),
            (-1.0, word.upper() == word and meant not in dictionary.counts),  # Without capitals, a name does not show.
            (-1.5, dictionary.lists.is_short),
            (-1.0 if is_ending and dictionary.zipf(word) else 1.0, meant in dictionary.counts),
            (-2.0, context.is_a_post),
            (-1.0, self.piece.text[0].isupper() and not _OPENS_A_SENTENCE.match(context.text, self.piece.start)),
            (-4.0, not is_swap and context.counts[word] > 1),
        )
        return sum(weight * cue for weight, cue in cues)

    def _evidence_of_spaces(self, words: list[str]) -> float:
        """Few names and terms fall into common words by chance, and fewer still into ones such as "the"."""
        zipf = self.dictionary.zipf
        rarest = min(map(zipf, words))
        # Without a spelling dictionary, the string may well be a right form, whose stem and ending look like words.
        if rarest <= EVERYDAY or not (self.dictionary.is_curated or (rarest > COMMON_STEM and len(words[-1]) > SHORT)):
            return 0.0
        return WHOLE_WORDS * (1 + sum(len(word) > 1 and zipf(word) > GRAMMAR_WORD for word in words))

    def _doubt(self, candidate: Candidate, is_borne_out: bool) -> float:
        """The gain that it takes to hold a word that no dictionary has for a slip, and for no name, slang or term."""
        dictionary, context, word, meant = self.dictionary, self.context, self.core, candidate.words
        is_common, is_slight = dictionary.zipf(meant) > COMMON_WORD, _is_slight(word, meant)
        has_its_letters = sorted(word) == sorted(meant) or (squeezed(word) == squeezed(meant) and word[0] != word[1])
        is_plural = word.endswith("s") and dictionary.zipf(word[:-1]) > RARELY_WRITTEN
        makes_a_name = meant in dictionary.table("names") or (not is_slight and dictionary.may_be_a_name(meant))
        doubts = (
            (AMONG_HANDLES, context.is_a_post),
            (AMONG_HANDLES, context.is_a_post and not has_its_letters and len(word) <= SHORT + 1),
            (3.0, not is_common and makes_a_name),
            (1.0, not all(map(dictionary.trusts, filter(is_letters, self.around())))),
            (1.0, context.has_code and not has_its_letters),
            (1.0, not self.piece.text.islower()),
            (0.5, not is_borne_out and not is_common),
            (1.0, not is_borne_out and len(word) <= SHORT and not (is_slight and is_common)),
            (1.5, not is_borne_out and not has_its_letters and not word[0] == meant[0] != word[1]),
            (2.0, not is_borne_out and not is_common and candidate.cost > ADDED and len(word) < 7),
            (1.0 if is_common or is_slight else 2.5, not has_its_letters and (is_plural or dictionary.is_coined(word))),
            (0.7, not is_borne_out and candidate.cost > SOUND and dictionary.zipf(word) > RARELY_WRITTEN),
            (4.0, not has_its_letters and context.counts[word] > 1),
        )
        return sum(weight for weight, applies in doubts if applies)


def _is_slight(word: str, meant: str) -> bool:
    """Whether two letters are swapped or an inner one is left out. Few names and terms are so near to a word."""
    if len(word) == len(meant):
        return sorted(word) == sorted(meant)
    return any(word == meant[:place] + meant[place + 1 :] for place in range(1, len(meant) - 1))


def _is_all_signs(written: str) -> bool:
    """Whether it may be a word of signs alone, such as "$@13", and is no number or row of one mark."""
    return len(set(written)) > 1 and set(written) <= set(DRAWN_LIKE) and not QUANTITY.fullmatch(written.rstrip("!+"))


def _stem(word: str) -> str:
    return word.strip(SIGNS + "0123456789")
