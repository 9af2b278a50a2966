"""`--match`: when a reader's reply counts as the right answer.

`f1` suits a reader that points at a few words of the passage. One that answers in sentences never reaches an F1 of 50,
and needs `contains` or a `judge`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from feint.code_fingerprints import code_fingerprint
from feint.data.answers import answer_words, contains, f1
from feint.errors import FeintError
from feint.models.sources import as_function
from feint.options.checks import refuse
from feint.options.groups import Options

Judge = Callable[[str, str, list[str]], Any]  # From the question, the reply and the true answers to True or False.
SENTENCE_WORDS = 6  # Replies are taken for sentences from this many words, where the true answers are far shorter.
# A model that writes puts these against a word: a source's number, a possessive, and typographic marks.
_CLINGING = re.compile(r"\[\^?\d[\d, ]*\]|['’]s\b|[“”‘’„«»—–…。，【】]")


def says(reply: str, answers: Sequence[str]) -> bool:
    """Whether a reply holds any of the answers as whole words, also as in "Rollo's men" and "in 1850[2]"."""
    return contains(reply, answers) or contains(_CLINGING.sub(" ", reply), [_CLINGING.sub(" ", one) for one in answers])


@dataclass
class Match:
    name: str = "f1"
    judge: Judge | None = None
    judge_fingerprint: str = ""
    _verdicts: dict[tuple[str, ...], bool] = field(default_factory=dict)

    @classmethod
    def of(cls, options: Options) -> "Match":
        name = options.match or ("f1" if options.judge is None else "judge")
        if name != "judge":
            refuse(options.given("judge"), f"--match {name}")
            return cls(name)
        found = None if options.judge is None else as_function(options.judge, ["yes", "no"], ["text"])
        if found is None:
            raise FeintError("--match judge: name a function or a chat endpoint with --judge, as in mine.py:is_right")
        judge = _asking(found.function) if found.endpoint else found.function
        return cls(name, judge, found.source or code_fingerprint(judge))

    def config(self) -> str | None:
        """What a run's job says of it. The usual match is left unsaid."""
        return None if self.name == "f1" else f"{self.name} {self.judge_fingerprint}".strip()

    def score(self, question: str, reply: str, answers: Sequence[str]) -> float:
        """From 0 to 100. Without `answers`, only an empty reply is right."""
        if self.name == "f1" or not answers or not reply:
            return f1(reply, answers)
        if self.judge is None:
            return 100.0 * says(reply, answers)
        key = (question, reply, *answers)
        if key not in self._verdicts:
            verdict = self.judge(question, reply, list(answers))
            if verdict not in (True, False):
                raise FeintError(f"--judge: returned {verdict!r:.60}; expected True or False")
            self._verdicts[key] = bool(verdict)
        return 100.0 * self._verdicts[key]


def _asking(endpoint: Callable[[list[str]], list[Any]]) -> Judge:
    """A chat endpoint as a judge. Its prompt gets all three texts as `{text}`, and it says yes or no."""

    def judge(question: str, reply: str, answers: list[str]) -> bool:
        (verdict,) = endpoint([f"Question: {question}\nTrue answer: {' or '.join(answers)}\nReply: {reply}"])
        if isinstance(verdict, Exception):
            raise verdict
        return verdict == "yes"

    return judge


def sentence_warning(match: str, lengths: Sequence[tuple[int, int]]) -> list[str]:
    """A warning if F1 is judging sentences. `lengths` has the words of each reply and of its true answer."""
    if match != "f1" or not lengths:
        return []
    reply_words = median(reply for reply, _ in lengths)
    if reply_words < max(SENTENCE_WORDS, 3 * median(answer for _, answer in lengths)):
        return []
    return ["the reader answers in sentences, which F1 scores as wrong even when they are right; try --match contains"]


def word_counts(reply: str, answer: str) -> tuple[int, int]:
    return len(reply.split()), len(answer_words(answer))
