"""Exact match and F1 from 0 to 100, as SQuAD's official evaluation defines them."""

import re
import string
from collections import Counter
from collections.abc import Sequence

RIGHT = 50.0  # An answer counts as right from this F1 upwards.
_INSIDE_A_NUMBER = re.compile(r"(?<=\d)\.(?=\d)|(?<![^\s(])-(?=\d)")
# An article opens a phrase, and has a capital only at the start of a sentence or in a title.
_LETTER_A = re.compile(r"(?<![\w.])[Aa](?=\W*$)|(?<=[a-z] )A(?=[,;)]|\.\s| [a-z])")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def answer_words(answer: str) -> list[str]:
    """The words that are compared: no letter case, ASCII punctuation or articles."""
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
