"""Writing distractors: sentences that look like a question's answer, but are about something else.

It takes Jia and Liang's (2017) three steps: change the question, make up a false answer, and state the two together.
"""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from feint.attacks.passages.false_answers import false_answer
from feint.attacks.passages.fillers import Fillers, Pools
from feint.attacks.passages.mutation import mutate
from feint.attacks.passages.parsing import parse
from feint.attacks.passages.statements import statement
from feint.attacks.passages.things import is_a_last_resort
from feint.data.answers import RIGHT, answer_words, f1

PATIENCE = 10  # The writer gives up after so many failed attempts in a row.


class Distractor(NamedTuple):
    sentence: str
    answer: str  # This is the false answer that the sentence plants.


def distractors(
    question: str, passages: Sequence[str], answers: Sequence[str], rng: random.Random, extra: Pools | None = None
) -> Iterator[Distractor]:
    """Different distractors for as long as new ones can be found.

    None answers the real question: each says something that the question does not ask about, and
    plants an answer that would be scored as wrong.
    """
    parsed = parse(question)
    if parsed is None:
        return
    seen: set[str] = set()
    failures = 0
    while failures < PATIENCE:
        failures += 1
        fillers = Fillers(rng, [question, *passages], extra)
        changed = mutate(parsed, fillers)
        planted = false_answer(parsed, answers[0] if answers else "", fillers)
        if changed is None or planted is None or is_a_last_resort(planted) or f1(planted, answers) >= RIGHT:
            continue
        state = rng.getstate()
        unchanged = statement(parsed, planted, rng)
        rng.setstate(state)
        sentence = statement(changed, planted, rng)
        # Equal statements mean that the change fell in a part of the question that a statement leaves out.
        if sentence and sentence != unchanged and sentence not in seen and not _gives_away(sentence, question, answers):
            seen.add(sentence)
            failures = 0
            yield Distractor(sentence, planted)


def _gives_away(sentence: str, question: str, answers: Sequence[str]) -> bool:
    """Whether the sentence holds a true answer that the question does not hold too."""

    def holds(text: str, answer: str) -> bool:
        return f" {' '.join(answer_words(answer))} " in f" {' '.join(answer_words(text))} "

    return any(holds(sentence, answer) and not holds(question, answer) for answer in answers)
