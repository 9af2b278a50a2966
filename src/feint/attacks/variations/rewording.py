"""`rewording`: the part of `natural`'s rewording that fits nearly any sentence, and so needs no language model."""

import random
import re
from collections.abc import Iterator, Sequence
from functools import cache

from feint.attacks.variations.honest import HonestVariation, Way, by_place
from feint.text.paraphrases import equivalents, sure_words
from feint.text.prose import any_of, is_name, matches, ordinary_words
from feint.text.surface import other_spelling
from feint.text.synonyms import swap, tagged
from feint.text.words import Token, match_case, tokenize

# In these set phrases, a word does not have its usual meaning, or takes no other in its place.
_SET_PHRASES = (
    *("(?:the|this|that|not|n['’]t) very", "very (?:much|own)", "(?:too|so|not|as|my|feels?|felt) bad"),
    *("bad (?:guy|boy)s?", r"great (?:deal|many|britain|grand\w*)", "(?:no|by) (?:problem|mistake)", "in error"),
    *("big (?:brother|sister|deal|screen|time)", r"happy (?:new|hour|end\w*|cake|\w+days?)", "just kidding"),
    *("smart (?:phone|watch|card|tv)s?", "an? (?:awful|tiny) (?:lot|bit)", "(?:on|of|to) film", "the movies"),
    *("films? (?:festival|noir|school|maker|making)s?", "movie stars?", "fairy tales?", "begin with"),
    *("(?:more|how|every so) often", r"(?:not|wh\w+|how) exactly", r"full of (?:it|\w+sel(?:f|ves))"),
)
_SET_PHRASE = re.compile(rf"(?i)\b(?:{'|'.join(_SET_PHRASES)})\b")


class Rewording(HonestVariation):
    """Says the same with an everyday equivalent, or in British or American spelling."""

    kind = "rewording"
    variants = ("word", "phrase", "British or American spelling")
    typical_share = 0.1
    example = ("It was a terrible day.", "It was an awful day.")

    def ways(self, text: str, rng: random.Random) -> list[list[Way]]:
        return by_place([*self._words(text), *self._phrases(text)])

    def _words(self, text: str) -> Iterator[Way]:
        tokens = tokenize(text)
        fixed = {offset for found in _SET_PHRASE.finditer(text) for offset in range(*found.span())}
        changeable = {word for word in ordinary_words(text) if word.start not in fixed}
        for index, (token, penn) in enumerate(zip(tokens, tagged(tokens), strict=True)):
            if token not in changeable:
                continue
            if other := other_spelling(token.text.lower()):
                yield Way("British or American spelling", swap(tokens, index, other, self.kind))
            for other in _fitting(tokens, index, penn):
                yield Way("word", swap(tokens, index, other, self.kind))

    def _phrases(self, text: str) -> Iterator[Way]:
        for found in matches(_any_phrase(), text):
            if not is_name(text, *found.span()) and not _SET_PHRASE.match(text, found.start()):
                for other in equivalents("phrase")[found[0].lower().replace("’", "'")]:
                    written = re.sub(r"\bi\b", "I", other) if re.search(r"\bI\b", found[0]) else other
                    yield self.way("phrase", (*found.span(), match_case(written, found[0])))


@cache
def _any_phrase() -> re.Pattern[str]:
    return any_of(list(equivalents("phrase")))


def _fitting(tokens: Sequence[Token], index: int, penn: str) -> Iterator[str]:
    """The equivalents of a word with this Penn Treebank tag, but for those that would repeat a word nearby."""
    nearby = {token.text.lower() for token in tokens[max(0, index - 4) : index + 5]}
    return (other for other in sure_words(tokens[index].text.lower(), penn) if other not in nearby)
