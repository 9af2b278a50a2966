"""The variations that say the same in other words, with no language model to check them."""

import os
import random
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path

from feint.attacks.protocols import NEEDS_PACK, LazyVariation, Offer, Slot, Variation
from feint.attacks.variations.writing import in_style, ordinary_words, own_mark, own_marks, word_set
from feint.data.lexicons import read_replacements
from feint.languages.en import grammar
from feint.languages.en.paraphrases import contractions, other_spelling, sure_words
from feint.languages.en.wordnet import swap, synonym_slots, tagged
from feint.languages.language import ENGLISH, Language, alternatives, listed
from feint.options.catalogue import Lexicon
from feint.text.words import FUNCTION_WORDS, Token, matches, prose_words, tokenize


class Contractions(LazyVariation):
    """Makes contractions, such as "don't", or writes them out."""

    name = "contraction"
    variants = ("contracted", "written out")
    typical_share = 1.0
    example = ("My card has not arrived.", "My card hasn't arrived.")

    def offers(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        starts = {word.start for word in prose_words(text)}
        for start, end, other, _ in contractions(text):
            if start in starts:
                yield [("contracted" if "'" in other else "written out", ((start, end, other),))]


MOST_INNER_PLACES = 3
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


@cache
def _fillers(language: Language) -> dict[str, dict[str, str]]:
    """For each list of fillers, those in it by their variant."""
    shapes = {"openers": "{} …", "statement-openers": "{} …", "closers": "…, {}", "inner-fillers": "… {} …"}
    return {name: {shape.format(one): one for one in language.lists.get(name, ())} for name, shape in shapes.items()}


class Fillers(LazyVariation):
    """Adds a filler or a hedge, such as "well", "basically" or "I think".

    A variant shows where its filler stands: "Well, …" opens the text, "…, I think" closes it, and "… actually …"
    follows a verb such as "is".
    """

    name = "filler"
    needs = NEEDS_PACK
    reads_whole_text = True
    example = ("My card has not arrived.", "Well, my card has not arrived.")

    def variants_in(self, language: Language) -> Collection[str] | None:
        return {variant: None for fillers in _fillers(language).values() for variant in fillers} or None

    def offers(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        if not (words := self.language.words(text)):
            return
        is_statement = _is_statement(text, self.language)
        ways: list[Offer] = []
        if not text[: words[0].start].strip():
            ways += self._opened(text, words[0], self._wanted(text, "openers", *["statement-openers"] * is_statement))
        if is_statement:
            ways += [*self._closed(text, words[-1].end), *self._inside(text, rng)]
        yield ways

    def _wanted(self, text: str, *names: str) -> list[tuple[str, str]]:
        """The fillers of these lists in the text's style, each after its variant."""
        fillers = (item for name in names for item in _fillers(self.language)[name].items())
        wanted = [(variant, filler) for variant, filler in fillers if variant not in self._left_out]
        return [(variant, in_style(one, text, self.language)) for variant, one in wanted] if text.islower() else wanted

    def _opened(self, text: str, first: Token, openers: Sequence[tuple[str, str]]) -> Iterator[Offer]:
        language, (start, _, word) = self.language, first
        stem = re.split("['’]", language.lower(word))[0]
        # A German noun keeps its capital, so outside English only a function word loses it.
        is_ordinary = language.is_english and first in ordinary_words(text, language)
        is_no_name = (is_ordinary or stem in word_set("function-words", language)) and stem != "i"
        loses_capital = is_no_name and word[0].isupper() and not word[1:].isupper()
        lowered = [(start, start + 1, language.lower(word[0]))] * loses_capital
        for variant, opener in openers:
            if opener.lower().strip(",") != stem:
                yield variant, ((start, start, opener + " " * language.spaced), *lowered)

    def _closed(self, text: str, end: int) -> Iterator[Offer]:
        comma = own_mark(",", self.language) + " " * self.language.spaced
        if text[end:].strip() in ("", *(mark.text for mark in own_marks(text, ".!", self.language)[-1:])):
            yield from ((variant, ((end, end, comma + closer),)) for variant, closer in self._wanted(text, "closers"))

    def _inside(self, text: str, rng: random.Random) -> Iterator[Offer]:
        places = [found.end() for found in matches(_LINKING_VERB, text)] if self.language.is_english else []
        for place in rng.sample(places, min(len(places), MOST_INNER_PLACES)):
            for variant, inner in self._wanted(text, "inner-fillers"):
                yield variant, ((place, place, (", " if inner.endswith(",") else " ") + inner),)


OTHER_SPELLING = "British or American spelling"
TAGGER_REACH = 5  # A word's part of speech is told from so many tokens on either side of it.


@cache
def _set_phrase() -> re.Pattern[str]:
    return re.compile(rf"(?i)\b(?:{'|'.join(listed('set-phrases'))})\b")


@lru_cache(maxsize=100_000)
def _rewordings(word: str) -> tuple[str | None, bool]:
    """A lower-case word's other spelling, and whether it has an equivalent as any part of speech."""
    return other_spelling(word), any(sure_words(word, penn) for penn in "NN NNS VB VBZ VBD VBN VBG JJ RB".split())


class Rewording(LazyVariation):
    """Says the same with an everyday equivalent, or in British or American spelling."""

    name = "rewording"
    variants = ("word", "phrase", OTHER_SPELLING)
    typical_share = 0.1
    example = ("It was a terrible day.", "It was an awful day.")

    def offers(self, text: str, rng: random.Random) -> list[list[Offer]]:
        places: defaultdict[int, list[Offer]] = defaultdict(list)
        for word in ordinary_words(text, ENGLISH):
            if _rewordings(word.text.lower()) != (None, False):
                places[word.start] += self._in_other_words(text, word)
        for change in alternatives("rewording", "phrase").changes(text) if "phrase" in self.variants else ():
            places[change[0]] += [("phrase", (change,))] * (not _set_phrase().match(text, change[0]))
        return [places[start] for start in sorted(places)]

    def _in_other_words(self, text: str, word: Token) -> Iterator[Offer]:
        index, lower = bisect_left(tokenize(text), word), word.text.lower()
        tokens = tokenize(text)[max(0, index - TAGGER_REACH) : index + TAGGER_REACH + 1]
        index = min(index, TAGGER_REACH)
        set_phrases = _set_phrase().finditer(text, tokens[max(0, index - 4)].start, tokens[-1].end)
        if any(found.start() <= word.start < found.end() for found in set_phrases):
            return
        spelling, has_equivalent = _rewordings(lower)
        if spelling:
            yield OTHER_SPELLING, swap(tokens, index, spelling, self.name)
        if has_equivalent and "word" in self.variants:
            nearby = {near.text.lower() for near in tokens[max(0, index - 4) : index + 5]}  # These are not repeated.
            others = (other for other in sure_words(lower, tagged(tokens)[index]) if other not in nearby)
            yield from (("word", swap(tokens, index, other, self.name)) for other in others)


class Synonyms(Variation):
    """Swaps words for WordNet synonyms, or for those in your --lexicon."""

    name = "synonym"

    def __init__(self, lexicon: Lexicon | None = None) -> None:
        source = Path(lexicon) if isinstance(lexicon, str | os.PathLike) else lexicon
        self.replacements = None if source is None else read_replacements(source)
        self.any_language = lexicon is not None

    def slots(self, text: str, rng: random.Random) -> Iterator[Slot]:
        if self.replacements is None:
            yield from synonym_slots(text, len(text))
            return
        # The user's words go in as they are written. Only letter case and a preceding "a" or "an" are fitted.
        language = self.language
        tokens = tokenize(text) if language.spaced else language.words(text)
        for index, token in enumerate(tokens):
            # An article that the lexicon may replace cannot also be fitted, or two edits would overlap.
            fit_article = language.is_english and index > 0 and tokens[index - 1].text.lower() not in self.replacements
            nearby = tokens[index - fit_article : index + 1]
            words = self.replacements.get(token.text.lower(), ())
            yield [swap(nearby, len(nearby) - 1, word, "lexicon") for word in words]
