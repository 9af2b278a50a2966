"""Stand-in names and answers for distracting sentences, collected from a training set.

With only the few built-in ones, a defence could learn them by heart. A pool is the list of stand-ins of one kind.
"""

from collections import defaultdict
from collections.abc import Sequence

from feint.attacks.passages.false_answers import answer_type
from feint.attacks.passages.fillers import Pools
from feint.attacks.passages.parsing import parse
from feint.data.questions import Question

HARVESTED_TYPES = ("organisation", "title", "thing", "city", "reason", "means")


def harvest(questions: Sequence[Question]) -> Pools:
    """The names in the questions, in the pool of surnames, and the answers by type. Small pools are left out."""
    pools: dict[str, dict[str, None]] = defaultdict(dict)
    for question in questions:
        if parsed := parse(question.text):
            names = (word.text for word in parsed.words if word.tag == "NNP")
            pools["last"] |= dict.fromkeys(name for name in names if name.isalpha() and name.istitle())
            for answer in (question.answers or ())[:1]:
                if (kind := answer_type(parsed, answer)) in HARVESTED_TYPES and len(answer.split()) <= 5:
                    pools[kind][answer] = None
    return {kind: list(found) for kind, found in pools.items() if len(found) >= 20}
