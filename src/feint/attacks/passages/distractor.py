"""`distractor`: add sentences that look like the question, and keep the worst of several (Jia and Liang 2017).

For "When did Curie move to Paris?", a distractor is "Novak moved to Madrid in 1911." It does not change the true
answer, but a reader that only matches words takes the false one that it plants. Use it to see whether a
question-answering model reads or matches. Each try has another form, such as a clause or a list item.

    feint attack READER questions.json --attack distractor
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from feint.attacks.passages.fillers import Pools
from feint.attacks.passages.planting import Attempt, Form, Planter, PlantingAttack, chosen_forms, true_answers
from feint.attacks.passages.writer import distractors
from feint.attacks.protocols import Target
from feint.options import catalogue as option


@dataclass
class DistractorAttack(PlantingAttack):
    """Adds a sentence that looks like the question and states a false answer to another one."""

    distractors: option.Distractors = option.DISTRACTORS
    extra: Pools | None = None  # Further names and things to write about.
    form: Form | None = None
    name = "distractor"
    revision = 2

    def __post_init__(self) -> None:
        self.forms = chosen_forms(self.form)

    def config(self) -> dict[str, Any]:
        forms = {} if self.form is None else {"forms": self.forms}
        return {"tries": self.tries, "distractors": self.distractors, **forms}

    def attempts(self, target: Target) -> Iterator[Attempt]:
        inputs, planter = target.inputs, Planter(target, self.forms, "distractor")
        passages = [target.text, *inputs["other_passages"]]
        stream = distractors(inputs["question"], passages, true_answers(target), target.rng, self.extra)
        while planter.places and (group := list(islice(stream, self.distractors))):
            yield planter.plant([written.sentence for written in group], [written.answer for written in group])
