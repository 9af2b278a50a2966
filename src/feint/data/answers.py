"""Exact match and F1 from 0 to 100, as SQuAD's official evaluation defines them."""

import re
import string
from collections import Counter
from collections.abc import Sequence

RIGHT = 50.0  # the F1 from which an answer counts as right
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def answer_words(answer: str) -> list[str]:
    """The words that are compared: no letter case, ASCII punctuation or articles."""
    return re.sub(r"\b(?:an?|the)\b", " ", answer.lower().translate(_NO_PUNCTUATION)).split()


def _golds(answers: Sequence[str]) -> list[list[str]]:
    """No answers means that only an empty answer is right."""
    return [words for words in map(answer_words, answers) if words] or [[]]


def exact_match(said: str, answers: Sequence[str]) -> float:
    return 100.0 * (answer_words(said) in _golds(answers))


def f1(said: str, answers: Sequence[str]) -> float:
    words = answer_words(said)

    def against(gold: list[str]) -> float:
        if not words or not gold:
            return 100.0 * (words == gold)
        return 200 * (Counter(words) & Counter(gold)).total() / (len(words) + len(gold))

    return max(map(against, _golds(answers)))
