"""The figures: shares with their intervals, the paired test between two models, and the scores of an answer.

Exact match and F1 run from 0 to 100, as SQuAD's official evaluation defines them.
"""

import re
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean, stdev

import scipy

from feint.storage import shipped

Z_95 = 1.959963984540054  # So many standard deviations on each side hold 95% of a normal distribution.
SIGNIFICANT = 0.05  # A p-value below this is taken for a real difference.
RIGHT = 50.0  # An answer counts as right from this F1 upwards.
_INSIDE_A_NUMBER = re.compile(r"(?<=\d)\.(?=\d)|(?<![^\s(])-(?=\d)")
# An article opens a phrase, and has a capital only at the start of a sentence or in a title.
_LETTER_A = re.compile(r"(?<![\w.])[Aa](?=\W*$)|(?<=[a-z] )A(?=[,;)]|\.\s| [a-z])")
_UNSPACED_LETTER = re.compile("[ぁ-ヺー\u3400-\u9fff]")
_WIDE_MARK = re.compile("[、。〈-】・！（），：；？]")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
# A model that writes puts these against a word: a source's number, a possessive, and typographic marks.
_CLINGING = re.compile(r"\[\^?\d[\d, ]*\]|['’]s\b|[“”‘’„«»—–…。，【】]")
_NO_ANSWER = re.compile("|".join(shipped("replies.toml")["no_answer"]), re.IGNORECASE)


@dataclass(frozen=True)
class PairedTest:
    """How the same examples fared under a second model, against the first."""

    change: float  # The change in the share that is right.
    gained: int
    lost: int
    p_value: float

    @property
    def is_significant(self) -> bool:
        return self.p_value < SIGNIFICANT


def share(count: float, total: float) -> float | None:
    return count / total if total else None


def interval(count: float, total: float, z: float = Z_95) -> list[float] | None:
    """Wilson's interval for a share, by default at 95%."""
    if not total:
        return None
    # SciPy has this too, but takes a second to import, which would be most of a small run.
    observed, denominator = count / total, 2 * (total + z**2)
    centre = (2 * total * observed + z**2) / denominator
    reach = z / denominator * sqrt(4 * total * observed * (1 - observed) + z**2)
    return [centre - reach if count else 0.0, centre + reach if count < total else 1.0]


def mean_interval(scores: Sequence[float]) -> list[float] | None:
    """The normal 95% interval for the mean of scores that run from 0 to 100."""
    if len(scores) < 2:
        return None
    reach = 1.96 * stdev(scores) / len(scores) ** 0.5
    return [max(0.0, fmean(scores) - reach), min(100.0, fmean(scores) + reach)]


def paired_test(first: Sequence[bool], second: Sequence[bool]) -> PairedTest:
    """McNemar's exact test on the outcomes of the same examples under two models."""
    gained = sum(after and not before for before, after in zip(first, second, strict=True))
    lost = sum(before and not after for before, after in zip(first, second, strict=True))
    p_value = float(scipy.stats.binomtest(gained, gained + lost).pvalue) if gained + lost else 1.0
    return PairedTest((gained - lost) / len(first), gained, lost, p_value)


def answer_words(answer: str) -> list[str]:
    """The words that are compared: no letter case, ASCII punctuation or articles.

    In Chinese and Japanese each character is one, as MLQA has it (Lewis et al. 2020), and their marks go too.
    """
    if not answer.isascii():
        answer = _UNSPACED_LETTER.sub(r" \g<0> ", _WIDE_MARK.sub(" ", answer))
    return re.sub(r"\b(?:an?|the)\b", " ", answer.lower().translate(_NO_PUNCTUATION)).split()


def _gold_words(answers: Sequence[str]) -> list[list[str]]:
    """The words of each gold answer. Where there is none, only an empty answer is right."""
    return [words for words in map(answer_words, answers) if words] or [[]]


def exact_match(predicted: str, answers: Sequence[str]) -> float:
    """100 if the prediction has the same words as any gold answer, else 0."""
    return 100.0 * (answer_words(predicted) in _gold_words(answers))


def f1(predicted: str, answers: Sequence[str]) -> float:
    """How far the prediction's words overlap with those of the closest gold answer."""
    words = answer_words(predicted)

    def overlap(gold: list[str]) -> float:
        if not words or not gold:
            return 100.0 * (words == gold)
        return 200 * (Counter(words) & Counter(gold)).total() / (len(words) + len(gold))

    return max(map(overlap, _gold_words(answers)))


def phrase_words(text: str, hyphen: str = "") -> list[str]:
    """As `answer_words`, but a number keeps its point and its sign, and "vitamin A" its letter."""
    kept = _INSIDE_A_NUMBER.sub(lambda mark: "·" if mark[0] == "." else "−", _LETTER_A.sub("ₐ", text))
    return answer_words(kept.replace("-", hyphen))


def contains(said: str, answers: Sequence[str]) -> bool:
    """Whether a reply holds any of the answers as whole words, whatever their case and punctuation.

    A hyphen may join words or part them, so "co-operate" holds "cooperate", and "London-based" holds "London".
    """
    for hyphen in ("", " "):
        reply = f" {' '.join(phrase_words(said, hyphen))} "
        if any(f" {' '.join(words)} " in reply for answer in answers if (words := phrase_words(answer, hyphen))):
            return True
    return False


def bare(reply: str) -> str:
    """A written reply without what clings to its words, as in "Rollo's men" and "in 1850[2]"."""
    return _CLINGING.sub(" ", reply)


def declines(reply: str) -> bool:
    """Whether a written reply says, in its own words, that there is no answer."""
    return bool(_NO_ANSWER.search(reply))
