"""The variations that say the same in other words, with no language model to check them."""

import os
import random
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, lru_cache, partial
from pathlib import Path

from feint.attacks.protocols import NEEDS_PACK, Changes, ListedVariation, Offer, Slot, Variation, offer
from feint.attacks.variations import (
    before_apostrophe,
    in_style,
    is_common,
    ordinary_words,
    own_mark,
    own_marks,
    word_set,
)
from feint.data.lexicons import read_replacements
from feint.languages.en import grammar
from feint.languages.en.paraphrases import contractions, other_spelling, sure_words
from feint.languages.en.wordnet import swap, synonym_slots, tagged
from feint.languages.language import ENGLISH, Language, alternatives, listed
from feint.options.catalogue import Lexicon
from feint.text.words import FUNCTION_WORDS, Token, matches, prose_words, tokenize


class Contractions(Variation):
    """Makes contractions, such as "don't", or writes them out."""

    name = "contraction"
    any_language = False
    variants = ("contracted", "written out")
    typical_share = 1.0

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        starts = {word.start for word in prose_words(text)}
        for start, end, other, _ in contractions(text):
            if start in starts:
                yield [offer("contracted" if "'" in other else "written out", [[(start, end, other)]])]


MOST_INNER_PLACES = 3
SHORTEST_STEM, LONGEST_ENDING = 5, 4
NAME_ABROAD = 1000  # A name is at most so many times rarer in English than at home.
# An inner filler follows "is" or the like, where the next word shows that the clause goes on and asks nothing.
_LINKING_VERB = re.compile(
    r"(?i)\b(?:is|are|was|were|am|it ?['’]s|that ?['’]s|i ?['’]m)(?= (?!(?:n['’]t|i|it|there|just|\w+ly)\b)[a-z])"
)
_QUESTION = re.compile(r"(?i)\?|^\s*(?:wh\w+|how|can|could|is|are|do|does)\b")
_REQUEST = re.compile(r"(?i)\bplease\b|\b(?:i|we)(?: (?:need|want|wonder)|(?: would| ?['’]d) like)\b")
# A sentence gives an order if it opens with a bare verb and then one of these words, as in "Help me" or "Cancel my".
_ORDER = re.compile(r"(?i)(?:^|[.!] )\s*([a-z]+) (?:me|us|my|our|the|an?|this|it|how|what|why)\b")


def _is_statement(text: str, language: Language) -> bool:
    """A word of opinion or of summing up is odd on a question or a request. Without grammar, a full stop tells."""
    if not language.is_english:
        ends_with_a_stop = any(not text[stop.end :].strip() for stop in own_marks(text, ".", language))
        return ends_with_a_stop and not own_marks(text, "?", language)
    if _QUESTION.search(text) or _REQUEST.search(text):
        return False
    openers = (found[1].lower() for found in _ORDER.finditer(text))
    return not any(word not in FUNCTION_WORDS and word in grammar.lemmas(word, "VERB") for word in openers)


def _is_ordinary(text: str, language: Language) -> bool:
    """Whether a text that is not English opens with a word that has a capital only for standing first.

    In German that may be a noun. A name is known in English too, has its capital again, or goes on with another.
    """
    from disarm import transliterate

    first, *others = (word.text for word in language.words(text))
    if not first.istitle() or language.shield.get("capitalised-nouns"):
        return False
    if first in others or (others and others[0].istitle() and not is_common(others[0], language)):
        return False
    # A word list lacks many forms of a word, such as the Turkish "paketim", but has them without their endings.
    stems = (first[:end] for end in range(len(first), max(SHORTEST_STEM, len(first) - LONGEST_ENDING) - 1, -1))
    known = next(filter(language.is_word, [first, *stems]), "")
    abroad = ENGLISH.frequency(transliterate(first))
    return NAME_ABROAD * abroad < language.frequency(known)


@cache
def _fillers(language: Language) -> dict[str, tuple[str, str]]:
    """By its variant, each filler after the name of its list."""
    shapes = {"openers": "{} …", "statement-openers": "{} …", "closers": "…, {}", "inner-fillers": "… {} …"}
    return {shape.format(one): (name, one) for name, shape in shapes.items() for one in language.lists.get(name, ())}


class Fillers(ListedVariation):
    """Adds a filler or a hedge, such as "well", "basically" or "I think".

    A variant shows where its filler stands: "Well, …" opens the text, "…, I think" closes it, and "… actually …"
    follows a verb such as "is".
    """

    name = "filler"
    needs = NEEDS_PACK
    reads_whole_text = True

    def variants_in(self, language: Language) -> Collection[str] | None:
        return _fillers(language) or None

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        if not (words := self.language.words(text)):
            return
        offers: list[Offer] = []
        is_statement = _is_statement(text, self.language)
        if not text[: words[0].start].strip():
            lists = ["openers", "statement-openers"] if is_statement else ["openers"]
            offers += [partial(self._opened, text, words[0], lists)]
        if is_statement:
            offers += [partial(self._closed, text, words[-1].end), partial(self._inside, text, rng)]
        yield offers

    def _listed(self, lists: Collection[str], variants: Collection[str], text: str) -> list[str]:
        """The fillers of these variants that stand in these lists, in the text's style."""
        entries = filter(None, map(_fillers(self.language).get, variants))
        return [in_style(filler, text, self.language) for name, filler in entries if name in lists]

    def _opened(self, text: str, first: Token, lists: Collection[str], variants: Collection[str]) -> list[Changes]:
        if not (openers := self._listed(lists, variants, text)):
            return []
        language, (start, _, word) = self.language, first
        stem = before_apostrophe(language.lower(word))
        is_ordinary = first in ordinary_words(text, language) if language.is_english else _is_ordinary(text, language)
        is_small = stem in word_set("function-words", language) or (
            not language.is_english and stem in word_set("negations", language)
        )
        is_no_name = (is_ordinary or is_small) and not (language.is_english and stem == "i")
        loses_capital = is_no_name and word[0].isupper() and not word[1:].isupper()
        lowered = [(start, start + 1, language.lower(word[0]))] if loses_capital else []
        space = " " * language.spaced
        return [[(start, start, opener + space), *lowered] for opener in openers if opener.lower().strip(",") != stem]

    def _closed(self, text: str, end: int, variants: Collection[str]) -> Iterator[Changes]:
        comma = own_mark(",", self.language) + " " * self.language.spaced
        if text[end:].strip() in ("", *(mark.text for mark in own_marks(text, ".!", self.language)[-1:])):
            yield from ([(end, end, comma + closer)] for closer in self._listed(["closers"], variants, text))

    def _inside(self, text: str, rng: random.Random, variants: Collection[str]) -> Iterator[Changes]:
        fillers = self._listed(["inner-fillers"], variants, text)
        places = [verb.end() for verb in matches(_LINKING_VERB, text)] if fillers and self.language.is_english else []
        for place in rng.sample(places, min(len(places), MOST_INNER_PLACES)):
            yield from ([(place, place, (", " if inner.endswith(",") else " ") + inner)] for inner in fillers)


OTHER_SPELLING = "British or American spelling"
TAGGER_REACH = 5  # A word's part of speech is told from so many tokens on either side of it.


@cache
def _set_phrase() -> re.Pattern[str]:
    return re.compile(rf"(?i)\b(?:{'|'.join(listed('set-phrases'))})\b")


@lru_cache(maxsize=100_000)
def _rewordings(word: str) -> tuple[str | None, bool]:
    """A lower-case word's other spelling, and whether it has an equivalent as any part of speech."""
    return other_spelling(word), any(sure_words(word, penn) for penn in "NN NNS VB VBZ VBD VBN VBG JJ RB".split())


class Rewording(Variation):
    """Says the same with an everyday equivalent, or in British or American spelling."""

    name = "rewording"
    any_language = False
    variants = ("word", "phrase", OTHER_SPELLING)
    typical_share = 0.1

    def slots(self, text: str, rng: random.Random) -> list[list[Offer]]:
        places: defaultdict[int, list[Offer]] = defaultdict(list)
        for word in ordinary_words(text, ENGLISH):
            if _rewordings(word.text.lower()) != (None, False):
                places[word.start].append(partial(self._in_other_words, text, word))
        for change in alternatives("rewording", "phrase").changes(text) if "phrase" in self.variants else ():
            if not _set_phrase().match(text, change[0]):
                places[change[0]].append(offer("phrase", [[change]]))
        return [places[start] for start in sorted(places)]

    def _in_other_words(self, text: str, word: Token, variants: Collection[str]) -> Iterator[Changes]:
        lower = word.text.lower()
        spelling = OTHER_SPELLING in variants and _rewordings(lower)[0]
        has_equivalent = "word" in variants and _rewordings(lower)[1]
        if not spelling and not has_equivalent:
            return
        index = bisect_left(tokenize(text), word)
        tokens = tokenize(text)[max(0, index - TAGGER_REACH) : index + TAGGER_REACH + 1]
        index = min(index, TAGGER_REACH)
        set_phrases = _set_phrase().finditer(text, tokens[max(0, index - 4)].start, tokens[-1].end)
        if any(found.start() <= word.start < found.end() for found in set_phrases):
            return
        if spelling:
            yield swap(tokens, index, spelling, self.name)
        if has_equivalent:
            nearby = {near.text.lower() for near in tokens[max(0, index - 4) : index + 5]}  # These are not repeated.
            others = (other for other in sure_words(lower, tagged(tokens)[index]) if other not in nearby)
            yield from (swap(tokens, index, other, self.name) for other in others)


class Synonyms(Variation):
    """Swaps words for WordNet synonyms, or for those in your --lexicon."""

    name = "synonym"
    any_language = False

    def __init__(self, lexicon: Lexicon | None = None) -> None:
        source = Path(lexicon) if isinstance(lexicon, str | os.PathLike) else lexicon
        self.replacements = None if source is None else read_replacements(source)
        self.any_language = lexicon is not None

    def slots(self, text: str, rng: random.Random) -> Iterator[Slot]:
        if self.replacements is None:
            yield from synonym_slots(text, len(text))
            return
        # The user's words go in as they are written. Only letter case and a preceding "a" or "an" are fitted.
        language, tokens = self.language, self.language.tokens(text)
        for index, token in enumerate(tokens):
            # An article that the lexicon may replace cannot also be fitted, or two edits would overlap.
            fit_article = language.is_english and index > 0 and tokens[index - 1].text.lower() not in self.replacements
            nearby = tokens[index - fit_article : index + 1]
            words = self.replacements.get(token.text.lower(), ())
            yield [swap(nearby, len(nearby) - 1, word, "lexicon") for word in words]
