"""The remedy `remarks`: a selector that drops the sentences, clauses and tags which are no part of a message.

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
from statistics import fmean
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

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
SURE_OF_THE_REST, PLAINLY_A_MESSAGE = -2.0, -4.0
CUT_COST = 1.0  # Each token that goes counts so much against a cut, which thus spares the end of the message.
# The bars rise until no more than this share of some held-out sentences would be cut. Without enough of those,
# nothing is cut at a mere space.
CUT_SHARE, FEWEST_HELD_OUT, MOST_HELD_OUT = 0.002, 250, 1000
OTHER_STYLE = 0.1  # So many sentences are restyled, since real messages are not written as evenly as the rows.
START, END, UNKNOWN = "<start>", "<end>", "<word>"
_STOPS, _PAUSES = ".!?。！？।؟", ",:;，、：；"
_SENTENCE = re.compile(r"\S.*?(?:(?:(?<!\b[^\W\d])\.|[!?])(?=\s)|[。！？।؟]+|$)\s*", re.MULTILINE)
# Where there are no spaces, each character stands for a word.
_TOKEN = re.compile(rf"[^\W\d_{HAN}{HIRAGANA}{KATAKANA}]+|\d+|\S")
# Where the rows lack these, a model has learnt nothing about them, and its character n-grams would still read them.
_TAGS = {
    "link": r"[<(]?(?:https?://|www\.|(?<![\w@.-])[a-z0-9.-]{1,60}\.[a-z]{2,6}/)[!-~]*",
    "handle": r"(?<![!-~])@[A-Za-z0-9_.]+",
    "bracket": r"[\[(（【][^\])）】\n\d]{0,20}\d[\d/-]{2}[^\])）】\n]{0,12}[\])）】]",
    "reference": r"(?<![!-~])#?[A-Za-z-]{0,4}(?:\d{1,4}[/-])?\d{5,}:?",
    "emoji": "[\u2600-\u27bf\u25b6\U0001f300-\U0001faff][\ufe0f\u200d]*",
    "stop": r"(?:(?<!\b\w)\.|[!?。！？…]){1,9}\s?\Z",
}
RARE_TAG, RARE_STOP = 0.002, 0.02  # One that a larger share of the rows have stays.


class Cut(NamedTuple):
    """A way to read a sentence as a message and a remark."""

    parted_by: str
    odds: float  # The log-odds that the one part is a remark.
    lead: float  # How well it parts the two.
    kept: slice


class RemarkSelector(Struct, frozen=True, forbid_unknown_fields=True):
    """A logistic regression on a sentence's words and pairs of words."""

    weights: dict[str, float]
    bias: float
    bars: dict[str, float] = {}  # By what parts it from the message, the log-odds above which a remark is cut off.
    tags: list[str] = []  # The kinds that go wherever they stand.

    def __post_init__(self) -> None:
        if unknown := set(self.tags) - _TAGS.keys():
            raise ValueError(f"no such tag: {min(unknown)!r:.40}")

    @classmethod
    def learn(
        cls, texts: Sequence[str], seed: int, languages: Languages | None = None, drops_tags: bool = True
    ) -> "RemarkSelector":
        """`drops_tags` is for a model that knows only these texts, and so nothing of an emoji that they lack."""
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
        own = [_restyled(one, rng) for one in own]
        remarks = [_restyled(one, rng) for one in _sentences(remarks)]
        count = min(MOST_HELD_OUT, len(own) // 5)
        held_out, own = own[:count], own[count:]
        words = common | _common_words(remarks)
        counter = CountVectorizer(analyzer=lambda one: _features(_tokens(one, words)), min_df=FEWEST_SENTENCES)
        features = counter.fit_transform([*own, *remarks])
        design = LogisticRegression(C=3, class_weight="balanced", max_iter=1000)
        fitted = fit(design, features, [False] * len(own) + [True] * len(remarks))
        weights = zip(counter.get_feature_names_out().tolist(), fitted.coef_[0].round(3).tolist(), strict=True)
        selector = cls(dict(weights), round(float(fitted.intercept_[0]), 3))
        return replace(selector, bars=selector._bars(held_out), tags=_rare_tags(texts) if drops_tags else [])

    def _bars(self, held_out: Sequence[str]) -> dict[str, float]:
        """A final stop makes the end of a message look like a remark, and people write more of those than rows show."""
        held_out = [sentence if place % 3 else _stopped(sentence) for place, sentence in enumerate(held_out)]
        cuts, bars = [list(self._cuts(sentence)) for sentence in held_out], {}
        for parted_by, lowest in LOWEST_BARS.items():
            highest = [max([lowest, *(cut.odds for cut in own if cut.parted_by == parted_by)]) for own in cuts]
            if parted_by != "space" or len(held_out) >= FEWEST_HELD_OUT:
                bars[parted_by] = round(float(np.quantile(highest or [lowest], 1 - CUT_SHARE)), 3)
        return bars

    def message(self, text: str) -> str:
        """The text without its remarks. The sentence that is least like one always stays."""
        bare = text
        for tag in self.tags:
            bare = bare if tag == "stop" else re.sub(_TAGS[tag], "", bare)  # A stop is first a sign of a remark.
        if not (sentences := _SENTENCE.findall(bare)):
            return text
        trimmed = list(map(self._trimmed, sentences))
        # What a cut leaves of a remark may look like a message, so it speaks for its sentence only if that is plain.
        odds = [
            own if (own := self._odds(part)) < PLAINLY_A_MESSAGE or part is whole else self._odds(whole)
            for part, whole in zip(trimmed, sentences, strict=True)
        ]
        worded = (own for own, sentence in zip(odds, trimmed, strict=True) if any(map(str.isalpha, sentence)))
        limit = max(SURE, min(worded, default=inf))
        kept = [sentence for sentence, own in zip(trimmed, odds, strict=True) if own <= limit]
        message = text if kept == sentences and bare == text else "".join(kept).rstrip()
        return (re.sub(_TAGS["stop"], "", message) or message) if "stop" in self.tags else message

    def _odds(self, sentence: str) -> float:
        return self.bias + sum(self.weights.get(name, 0) for name in _features(_tokens(sentence, self.weights)))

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
            is_pause = sentence[starts[at - 1]] in _PAUSES and sentence[start] not in "/0123456789"
            if sentence[start] in _PAUSES + _STOPS or not (is_pause or sentence[start - 1].isspace()):
                continue
            parted_by = "pause" if is_pause else "capital" if sentence[start].isupper() else "space"
            head = self.bias + sums[at] + weight(f"{tokens[at - 1]} {END}", 0)
            tail = self.bias + weight(f"{START} {tokens[at]}", 0) + sums[-1] - sums[at] - links[at] + links[-1]
            if head < SURE_OF_THE_REST and tail > head:
                yield Cut(parted_by, tail, tail - head - CUT_COST * (len(tokens) - at), slice(start))
            elif is_pause and tail < SURE_OF_THE_REST:
                yield Cut(parted_by, head, head - tail - CUT_COST * at, slice(start, None))


@cache
def _composed(language: Language, seed: int) -> list[str]:
    from feint.training.curriculum import BROAD, Curriculum

    curriculum, rng = Curriculum(BROAD), random.Random(seed)
    curriculum.read_texts([ANY_WORD], languages=Languages((language,), is_told=True))
    return [curriculum.remark(rng, "Some text.") for _ in range(REMARKS)]


def _rare_tags(texts: Sequence[str]) -> list[str]:
    shares = {tag: fmean(bool(re.search(pattern, text)) for text in texts) for tag, pattern in _TAGS.items()}
    return [tag for tag, share in shares.items() if share <= (RARE_STOP if tag == "stop" else RARE_TAG)]


def _sentences(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(sentence.strip() for text in texts for sentence in _SENTENCE.findall(text)))


def _restyled(sentence: str, rng: random.Random) -> str:
    """Now and then, the sentence with capitals if it has none, and with its final stop taken off or put on."""
    sentence = sentence.title() if sentence.islower() and rng.random() < OTHER_STYLE else sentence
    if rng.random() >= OTHER_STYLE:
        return sentence
    return (sentence.rstrip(_STOPS + " ") or sentence) if sentence[-1] in _STOPS else _stopped(sentence)


def _stopped(sentence: str) -> str:
    return sentence if sentence[-1] in _STOPS else sentence + ("。" if is_unspaced(sentence[-1]) else ".")


def _common_words(sentences: Iterable[str]) -> set[str]:
    counts = Counter(word for sentence in sentences for word in set(_TOKEN.findall(sentence.lower())))
    return {word for word, count in counts.items() if count >= FEWEST_SENTENCES and not word.isdigit()}


def _tokens(sentence: str, known: Container[str]) -> list[str]:
    def named(token: str) -> str:
        shape = "<number>" if token.isdigit() else "<Name>" if token.istitle() else UNKNOWN
        return token.lower() if token.lower() in known else shape

    return list(map(named, _TOKEN.findall(sentence)))


def _features(tokens: Sequence[str]) -> list[str]:
    """An unknown word is evidence of nothing: a message has its rare words, and an unseen remark has too."""
    names = dict.fromkeys([*tokens, *map(" ".join, pairwise([START, *tokens, END]))])
    return [name for name in names if UNKNOWN not in name]
