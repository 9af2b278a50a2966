"""Training a reader: plainly, or against generated distractors.

A reader answers a question with a span of its passage, and learns by cross-entropy on the span's first and last token.
It reads a long passage in overlapping windows, and each window is one training example. A window that lacks the answer
is labelled with the null position, which means "no answer".

    feint train bidaf questions.json --out models/reader
    feint harden distilbert/distilbert-base-cased-distilled-squad questions.json --out models/hard
"""

import copy
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

import torch
from torch import nn

from feint.attacks.distractors import harvest
from feint.attacks.planting import DistractorAttack
from feint.attacks.protocols import Attack
from feint.attacks.referee import seeded_rng
from feint.data.metrics import f1
from feint.data.questions import Question, Questions
from feint.errors import FeintError
from feint.models.loading import load_reader
from feint.models.protocols import query_for
from feint.models.span_reader import SpanReader
from feint.models.torch_modules import pick_device, seeded
from feint.options import catalogue as option
from feint.options.catalogue import AttackOptions, DataOptions, GoalOptions, ModelOptions, ShieldOptions
from feint.options.checks import refuse
from feint.progress import note, warn
from feint.registry import MODELS
from feint.runs.attack import Driver
from feint.tasks.answering.task import Answering, rewritten
from feint.training.check import CLEAN, Check, compared, judged
from feint.training.job import Figures, Result, Schedule, TrainingRequest, schedule_for
from feint.training.loop import Phase, Update, adam, fit, run_loop, step_rng
from feint.training.splits import question_splits

ATTACKED_SHARE = 0.8  # In retraining, so many of the training questions get a distractor.
DEV_QUESTIONS, CHECK_TRIES = 100, 2


def train_reader(request: TrainingRequest) -> Result:
    options = request.options
    refuse({**options.given("kind", "base", "word_match"), **request.shield.given("keep", "confidence")}, "a reader")
    if isinstance(request.model, str) and request.model == "bidaf":
        refuse(request.model_options.given("revision"), "a new bidaf")
        bidaf = MODELS.find("bidaf")
        train, dev, recipe = question_splits(request, bidaf.dev_questions)
        texts = dict.fromkeys(text for question in train for text in (question.text, *question.passages))
        with seeded(request.seed):
            reader: SpanReader = bidaf.new(texts, options.vectors, options.size)
        reader.module.to(pick_device(request.model_options.device))
    elif options.given("vectors", "size"):
        raise FeintError("--vectors and --size are for a new reader: name bidaf as the model")
    else:
        reader = copy.deepcopy(_trainable_reader(request))  # The reader may be the caller's own object.
        train, dev, recipe = question_splits(request, reader.dev_questions)
    schedule = schedule_for(reader, len(train), options, stops_early=False)
    recipe |= {"method": "plain", "model": reader.fingerprint}
    return fit(request, recipe, partial(ReaderTraining, reader, train, dev, schedule), schedule)


def _trainable_reader(request: TrainingRequest) -> SpanReader:
    reader = load_reader(request.model, request.model_options)
    if not isinstance(reader, SpanReader):
        raise FeintError(f"{reader.name}: has no weights to train; put a shield before it instead (--shield)")
    return reader


class ReaderTraining:
    def __init__(
        self,
        reader: SpanReader,
        train: Sequence[Question],
        dev: Sequence[Question],
        schedule: Schedule,
        attacked_dev: Sequence[Question] = (),
    ) -> None:
        """With `attacked_dev`, it is a retraining. That takes whole windows, since a part might lack the distractor."""
        self.reader, self.crops = reader, not attacked_dev
        self.dev = {"dev_f1": dev} | ({"dev_attacked_f1": attacked_dev} if attacked_dev else {})
        queries = [query_for(question) for question in train]
        self.examples = [
            (window, window.positions(gold) or (window.null, window.null))
            for window in reader.windows(queries)
            if (gold := queries[window.query].gold)
        ]
        if not self.examples:
            raise FeintError("no training question has an answer that stands in its passage")
        self.dev_reader = reader.abstaining(any(not question.answers for question in dev))
        self.lengths = [min(len(one), reader.crop_tokens) if self.crops else len(one) for one, _ in self.examples]
        self.modules = reader.module
        self.optimizers = {"reader": adam(reader.module, schedule.learning_rate)}
        self.phases = [Phase("train" if self.crops else "retrain", schedule.epochs, schedule.patience, decay=True)]

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        examples = [self.examples[row] for row in rows]
        if self.crops:
            rng = step_rng()
            examples = [self.reader.crop(window, ends, rng) for window, ends in examples]
        windows, ends = zip(*examples, strict=True)
        logits = self.reader.forward(windows)
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), torch.tensor(ends, device=logits.device).flatten())
        update("reader", loss)
        return {"loss": loss.item()}

    def dev_score(self, phase: str) -> Figures:
        """F1, as a share."""
        figures = {}
        for name, questions in self.dev.items():
            answers = self.dev_reader.read([query_for(question) for question in questions])
            pairs = zip(answers, questions, strict=True)
            figures[name] = fmean(f1(answer.text, question.answers or ()) / 100 for answer, question in pairs)
        return figures

    def save(self, folder: Path) -> None:
        self.reader.save(folder)


@dataclass
class RetrainingMethod:
    """`retrain`: adversarial retraining on generated distractors (after Wang and Bansal 2018).

    Use it when you own the reader's weights and cannot afford a shield's time at inference. Distractors go to random
    places and plant varied answers, or the reader would learn to skip the last sentence.
    """

    against: option.Against | None = None  # The user's own attack, in the place of distractors.

    def harden(self, request: TrainingRequest) -> Result:
        options, seed = request.options, request.seed
        refuse([*options.given("vectors"), *(["contrast"] if request.contrast else [])], Answering.subject)
        train, dev, recipe = question_splits(request, min(DEV_QUESTIONS, options.check_rows))
        before = _trainable_reader(request)
        reader = copy.deepcopy(before)  # The reader may be the caller's own object.
        schedule = schedule_for(reader, len(train), options)
        task = Answering(Questions("dev", dev), DataOptions())
        own = None if self.against is None else task.attack(self.against, AttackOptions())
        if own and own.edits_question:
            raise FeintError(f"--against {own.name}: varies the question, and a reader is retrained on edited passages")
        recipe |= {"method": "retrain", "model": reader.fingerprint, "against": own and {own.name: own.config()}}

        def build() -> ReaderTraining:
            # Names from the training set keep the reader from learning the built-in ones by heart.
            attacked = _rewritten(train, own or DistractorAttack(extra=harvest(train)), seed, ATTACKED_SHARE)
            return ReaderTraining(reader, attacked, dev, schedule, _rewritten(dev, own or DistractorAttack(), seed, 1))

        def check() -> Check:
            title, attack = (own.name, own) if own else ("distractors", DistractorAttack(tries=CHECK_TRIES))
            note(f"checking both models against {title}")
            outcomes = []
            for model in (before, reader):
                loaded = task.load(model, ModelOptions(), ShieldOptions(), GoalOptions())
                records = list(Driver(loaded, attack, attack.max_queries, seed + 1).records())
                clean = {record.id: record.was_right for record in records}
                outcomes.append({CLEAN: clean, title: {record.id: record.status == "held" for record in records}})
            return judged(compared(outcomes[0], outcomes[1]))

        return request.deliver(recipe | asdict(schedule), partial(run_loop, build, schedule, seed), check)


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
