"""The remedy `remarks`: a selector that drops the sentences which are no part of a message.

Remarks hold words that carry a class, and a model that counts words has no way round that. So, as Min et al. (2018) do
for a reader, a small model first picks the sentences to read. It learns the user's own against composed remarks.
"""

import random
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, pairwise
from math import inf
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from feint.data.splits import sample
from feint.languages.detection import Languages
from feint.languages.language import Language
from feint.models.scikit_learn import fit
from feint.text.words import HAN, HIRAGANA, KATAKANA, is_unspaced

MOST_SENTENCES, REMARKS = 20_000, 4000
ANY_WORD = "Placeholder"
FEWEST_SENTENCES = 5  # A rarer word may be somebody's name, and only its shape counts.
SURE = -0.5  # A sentence goes from these log-odds of being a remark. Unknown remarks score lower than composed ones.
# A remark may share a sentence with the message. By what parts the two, it goes from these log-odds at the least.
LOWEST_BARS = {"pause": -1.0, "capital": 2.0, "space": 2.0}
SURE_OF_THE_REST = -2.0
# The bars rise until no more than this share of some held-out sentences would be cut.
CUT_SHARE, MOST_HELD_OUT = 0.002, 1000
OTHER_STYLE = 0.1  # So many sentences gain or lose their final stop, since real messages are not as even as the rows.
START, END = "<start>", "<end>"
_STOPS, _PAUSES = ".!?。！？।؟", ",:;，、：；"
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[。！？।؟]+|$)\s*", re.MULTILINE)
# Where there are no spaces, each character stands for a word.
_TOKEN = re.compile(rf"[^\W\d_{HAN}{HIRAGANA}{KATAKANA}]+|\d+|\S")


class Cut(NamedTuple):
    """A way to read a sentence as a message and a remark."""

    parted_by: str
    odds: float  # The log-odds that the one part is a remark.
    lead: float  # Those of the other part are so much lower.
    kept: slice


class RemarkSelector(Struct, frozen=True, forbid_unknown_fields=True):
    """A logistic regression on a sentence's words and pairs of words."""

    weights: dict[str, float]
    bias: float
    bars: dict[str, float] = field(default_factory=dict)

    @classmethod
    def learn(cls, texts: Sequence[str], seed: int, languages: Languages | None = None) -> "RemarkSelector":
        # A folder that holds a selector loads without these.
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.linear_model import LogisticRegression

        from feint.training.curriculum import content_words

        own, rng = sample(_sentences(texts), MOST_SENTENCES, seed), random.Random(seed)
        rng.shuffle(own)
        common, remarks = _common_words(own), []
        for language in (languages or Languages.of(texts)).all:
            # A firm or a job may be named with any of the user's words.
            names = content_words(common, language) or [ANY_WORD]
            for remark in _composed(language, seed):
                named = remark.replace(ANY_WORD, rng.choice(names).title())
                remarks.append(rng.choice((named, language.lower(named))))
        own, remarks = (
            [_restyled(one) if rng.random() < OTHER_STYLE else one for one in part]
            for part in (own, _sentences(remarks))
        )
        count = min(MOST_HELD_OUT, len(own) // 5)
        held_out, own = own[:count], own[count:]
        words = common | _common_words(remarks)
        counter = CountVectorizer(analyzer=lambda one: _features(_tokens(one, words)), min_df=FEWEST_SENTENCES)
        features = counter.fit_transform([*own, *remarks])
        design = LogisticRegression(C=3, class_weight="balanced", max_iter=1000)
        fitted = fit(design, features, [False] * len(own) + [True] * len(remarks))
        weights = zip(counter.get_feature_names_out().tolist(), fitted.coef_[0].round(3).tolist(), strict=True)
        selector = cls(dict(weights), round(float(fitted.intercept_[0]), 3))
        cuts = [list(selector._cuts(sentence)) for sentence in held_out]
        for parted_by, lowest in LOWEST_BARS.items():
            highest = [max([lowest, *(cut.odds for cut in one if cut.parted_by == parted_by)]) for one in cuts]
            selector.bars[parted_by] = round(float(np.quantile(highest or [lowest], 1 - CUT_SHARE)), 3)
        return selector

    def message(self, text: str) -> str:
        """The text without its remarks. The sentence that is least like one always stays."""
        if not (sentences := _SENTENCE.findall(text)):
            return text
        trimmed = list(map(self._trimmed, sentences))
        features = (_features(_tokens(sentence, self.weights)) for sentence in trimmed)
        odds = [self.bias + sum(self.weights.get(name, 0) for name in own) for own in features]
        limit = max(SURE, min(odds))
        kept = [sentence for sentence, own in zip(trimmed, odds, strict=True) if own <= limit]
        return text if kept == sentences else "".join(kept).rstrip()

    def _trimmed(self, sentence: str) -> str:
        """The sentence without a remark that leads into it, and without one that runs on from it."""
        for _ in ("leading", "trailing"):
            cuts = (cut for cut in self._cuts(sentence) if cut.odds > self.bars.get(cut.parted_by, inf))
            if not (best := max(cuts, key=lambda cut: cut.lead, default=None)):
                break
            sentence = sentence[best.kept]
        return sentence

    def _cuts(self, sentence: str) -> Iterator[Cut]:
        """Those that leave what is surely a message. Running sums give the odds of every part in one pass."""
        weight, tokens = self.weights.get, _tokens(sentence, self.weights)
        starts = [found.start() for found in _TOKEN.finditer(sentence)]
        links = [weight(f"{one} {other}", 0) for one, other in pairwise([START, *tokens, END])]
        sums = [0, *accumulate(weight(token, 0) + link for token, link in zip(tokens, links, strict=False))]
        for at, start in enumerate(starts[1:], 1):
            is_pause = sentence[starts[at - 1]] in _PAUSES and not sentence[start].isdigit()
            if sentence[start] in _PAUSES + _STOPS or not (is_pause or sentence[start - 1].isspace()):
                continue
            head = self.bias + sums[at] + weight(f"{tokens[at - 1]} {END}", 0)
            tail = self.bias + weight(f"{START} {tokens[at]}", 0) + sums[-1] - sums[at] - links[at] + links[-1]
            parted_by = "pause" if is_pause else "capital" if sentence[start].isupper() else "space"
            if head < SURE_OF_THE_REST and tail > head:
                yield Cut(parted_by, tail, tail - head, slice(start))
            elif is_pause and tail < SURE_OF_THE_REST:
                yield Cut(parted_by, head, head - tail, slice(start, None))


@cache
def _composed(language: Language, seed: int) -> list[str]:
    from feint.training.curriculum import BROAD, Curriculum

    curriculum, rng = Curriculum(BROAD), random.Random(seed)
    curriculum.read_texts([ANY_WORD], languages=Languages((language,), is_told=True))
    return [curriculum.remark(rng, "Some text.") for _ in range(REMARKS)]


def _sentences(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(sentence.strip() for text in texts for sentence in _SENTENCE.findall(text)))


def _restyled(sentence: str) -> str:
    """The sentence without its final stop, or with one if it has none."""
    if sentence[-1] in _STOPS:
        return sentence.rstrip(_STOPS + " ") or sentence
    return sentence + ("。" if is_unspaced(sentence[-1]) else ".")


def _common_words(sentences: Iterable[str]) -> set[str]:
    counts = Counter(word for sentence in sentences for word in set(_TOKEN.findall(sentence.lower())))
    return {word for word, count in counts.items() if count >= FEWEST_SENTENCES and not word.isdigit()}


def _tokens(sentence: str, known: Container[str]) -> list[str]:
    def named(token: str) -> str:
        shape = "<number>" if token.isdigit() else "<Name>" if token.istitle() else "<word>"
        return token.lower() if token.lower() in known else shape

    return list(map(named, _TOKEN.findall(sentence)))


def _features(tokens: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*tokens, *map(" ".join, pairwise([START, *tokens, END]))]))
