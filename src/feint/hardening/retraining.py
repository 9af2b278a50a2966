"""`retrain`: adversarial retraining of a reader on generated distractors (after Wang and Bansal 2018).

Use it when you own the reader's weights and cannot afford a shield's time at inference. Distractors go to random
places and plant varied answers, or the reader would learn to skip the last sentence.

    feint harden distilbert/distilbert-base-cased-distilled-squad questions.json --out models/reader
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from feint.attacks.building import AttackBuilder
from feint.attacks.engine.referee import seeded_rng
from feint.attacks.passages.distractor import DistractorAttack
from feint.attacks.passages.harvest import harvest
from feint.attacks.protocols import Attack
from feint.data.questions import Question, Questions
from feint.errors import FeintError
from feint.hardening.check import before_and_after
from feint.hardening.protocols import Method
from feint.models.span_reader import Ends, SpanReader, Window
from feint.options import catalogue as option
from feint.options.checks import refuse
from feint.options.groups import Options
from feint.progress import warn
from feint.tasks.answering.context import rewritten
from feint.tasks.answering.task import Answering
from feint.training.method import Schedule
from feint.training.reading import ReaderTraining, load_trainable_reader
from feint.training.request import Result, TrainingRequest, schedule_for
from feint.training.splits import question_splits

ATTACKED_SHARE = 0.8  # So many of the training questions get a distractor.
DEV_QUESTIONS, CHECK_TRIES = 100, 2


@dataclass
class RetrainingMethod(Method):
    against: option.Against | None = None  # The user's own attack, in the place of distractors.
    task = "reading"

    def harden(self, request: TrainingRequest) -> Result:
        options = request.options
        refuse(options.given("vectors"), Answering.subject)
        refuse(["contrast"] if request.contrast else [], Answering.subject)
        train, dev, recipe = question_splits(request, min(DEV_QUESTIONS, options.check_rows))
        before = load_trainable_reader(request)
        reader = copy.deepcopy(before)  # The reader may be the caller's own object.
        schedule = schedule_for(reader, len(train), options)
        recipe |= {"method": "retrain", "model": reader.fingerprint}
        attack = None
        checks = {"distractors": Options(tries=CHECK_TRIES, seed=options.seed + 1)}
        if self.against is not None:
            attack = AttackBuilder(Answering.name, Answering.call_rewriter, {}).build(self.against)
            recipe["attacks"] = {attack.name: attack.config()}
            checks = {attack.name: Options(attack=self.against, seed=options.seed + 1)}
        tasks = {title: Answering(Questions("dev", dev), check) for title, check in checks.items()}
        build = partial(Retraining, reader, train, dev, schedule, options.seed, attack)
        return request.fit(recipe, build, schedule, partial(before_and_after, before, reader, tasks))


class Retraining(ReaderTraining):
    def __init__(
        self,
        reader: SpanReader,
        train: Sequence[Question],
        dev: Sequence[Question],
        schedule: Schedule,
        seed: int,
        attack: Attack | None = None,
    ) -> None:
        # Names from the training set keep the reader from learning the built-in ones by heart.
        attacked = _rewritten(train, attack or DistractorAttack(extra=harvest(train)), seed, ATTACKED_SHARE)
        super().__init__(reader, attacked, dev, schedule)
        self.dev["dev_attacked_f1"] = _rewritten(dev, attack or DistractorAttack(), seed, 1.0)
        self.lengths = [len(window) for window, _ in self.examples]
        self.phases = [replace(self.phases[0], name="retrain")]

    def crops(self, rows: list[int]) -> list[tuple[Window, Ends]]:
        """It trains on whole windows, since a part of one might lack the distractor."""
        return [self.examples[row] for row in rows]


def _rewritten(questions: Sequence[Question], attack: Attack, seed: int, share: float) -> list[Question]:
    """The questions, with that share of them attacked. One on which the attack fails stays as it is."""
    result, errors = list(questions), []
    chosen = [index for index, question in enumerate(questions) if seeded_rng(seed, question.id, {}).random() < share]
    for index in chosen:
        try:
            result[index] = rewritten(questions[index], attack, seed)
        except Exception as error:  # The attack may be the user's own code.
            errors.append(f"id {questions[index].id}: {error!r}")
    if errors:
        message = f"--against {attack.name}: failed on {len(errors)} of {len(chosen)} questions; {errors[0]}"
        if len(errors) == len(chosen):
            raise FeintError(message)
        warn(message)
    return result
