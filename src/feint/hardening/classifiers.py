"""What the methods for classifiers share: plain training where there has been none, dev scoring, and the last check."""

import copy
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from feint.data.examples import Dataset
from feint.data.labels import class_names, label_key
from feint.data.splits import sample
from feint.errors import FeintError
from feint.hardening.aiming import TrainingAim
from feint.hardening.closing import ClosingCheck
from feint.hardening.protocols import Method
from feint.hardening.robust_score import RobustScore, affordable_texts
from feint.hardening.threats import Threats
from feint.models.loading import is_refittable, load_trainable
from feint.models.protocols import Classifier, Trainable
from feint.options.checks import refuse
from feint.options.groups import Options
from feint.progress import note
from feint.storage import write_json, write_text
from feint.training.classifiers import PlainTraining
from feint.training.method import History, Learner, Schedule
from feint.training.own_answers import with_own_answers
from feint.training.request import CHECKPOINT, Result, TrainingRequest, run_loop, schedule_for
from feint.training.splits import classifier_and_splits, matched_rows

HELD_OUT_ASIDES, HELD_OUT_VARIANTS = "held-out-asides.txt", "held-out-variants.json"
# Whatever the time limit, so many rows are attacked. With fewer, no gain could be told from chance.
FEWEST_DEV_ROWS, FEWEST_CHECK_ROWS = 8, 64
CLEAN_ROWS = 1000  # The closing check reads so many dev rows as they are, even under a time limit.
PRETRAINING_SHARE = 0.3  # Plain training may take this much of a time limit.
# These are the queries for each dev row and kind of edit.
DEV_QUERIES, TRANSFORMER_DEV_QUERIES = 100, 12


class ClassifierMethod(Method):
    """A method says what learns, in `learner`. It overrides the other members only where it differs."""

    threats = Threats("synonyms")
    scorings = 1  # How many times a time limit must pay for the dev score.
    dev_passes = 2  # How many passes over the clean dev rows one scoring costs.
    scores_itself = False  # The learner has a dev score of its own, in the place of a fresh search.
    takes_any_rows = False  # It trains on pairs and on several labels a row, and follows `--only-label`.
    aim: TrainingAim | None = None  # It is set once the model is loaded.

    def config(self) -> dict[str, Any]:
        """Whatever else decides the result, as JSON values. A job resumes only while this stays the same."""
        return {}

    def learner(self, model: Trainable, train: Dataset, dev: Dataset, schedule: Schedule) -> Learner:
        return PlainTraining(model, train, dev, schedule)

    def load(self, model: Any, options: Options, train: Dataset) -> Any:
        if is_refittable(model):
            raise FeintError(f"--method {self.name}: choose from refit, since a scikit-learn model has no gradients")
        return load_trainable(model, options, train, options.vectors)

    def schedule(self, model: Any, train: Dataset, options: Options) -> Schedule:
        return schedule_for(model, len(train.examples), options)

    def train(self, job: "Hardening", schedule: Schedule, checkpoints: Path) -> tuple[Any, History]:
        """Train `job.model`. Returns what is to be saved, and the learning curves."""
        build = partial(self.learner, job.model, job.train, job.score.dev, schedule)
        dev_score = None if self.scores_itself else lambda phase: job.score(job.model)
        return run_loop(build, schedule, job.options.seed, checkpoints / CHECKPOINT, dev_score)

    def harden(self, request: TrainingRequest) -> Result:
        job = Hardening(self, request)
        options = request.options
        recipe = {**job.data_recipe, "method": self.name, **self.threats.config(), **self.config()}
        recipe |= {**job.schedule.config(), "seed": options.seed, "check_rows": options.check_rows}
        recipe |= job.aim.config() | ({"contrast": job.contrast.fingerprint} if job.contrast else {})
        recipe |= {"field": job.train.field} if job.train.side != len(job.train.fields) - 1 else {}
        return request.deliver(recipe, job.learn, job.check)


class Hardening:
    """One hardening of a classifier, from the model as it was to the table that compares it with the result."""

    def __init__(self, method: ClassifierMethod, request: TrainingRequest) -> None:
        self.method = method
        self.options = request.options
        load = partial(method.load, request.model, self.options)
        self._aim: TrainingAim | None = None
        splits = classifier_and_splits(load, request, self._with_own_answers)
        self.model, self.train, self.dev, self.data_recipe, labelling = splits
        self.is_labelled = labelling.is_given
        self.aim = method.aim = self._aim or TrainingAim.of(self.options, self.model, labelling.mapping)
        self._require_suitable_rows()
        self.contrast = request.contrast and self._matched_contrast(request.contrast, labelling.mapping)
        self.schedule = method.schedule(self.model, self.train, self.options)
        method.threats.read_texts(self.train.texts)

    def _with_own_answers(self, model: Classifier, data: Dataset) -> Dataset:
        if model.fresh:
            raise FeintError(f"{data.source}: no labels found, which an untrained model needs; see --label-column")
        self._aim = self._aim or TrainingAim.of(self.options, model, {})
        return with_own_answers(model, data, self._aim.answer)

    def _require_suitable_rows(self) -> None:
        if not self.method.takes_any_rows:
            subject = f"--method {self.method.name}"
            refuse(self.options.given("only_label", "threshold"), subject)
            if self.model.multi_label or len(self.train.fields) == 2:
                raise FeintError(f"{subject} is for single texts with one label each; choose search or refit")
        for data, role in ((self.train, "training"), (self.dev, "dev")):
            if not self.aim.rows(data).examples:
                raise FeintError(f"{data.source}: no {role} row has a label of --only-label")

    def _matched_contrast(self, data: Dataset, mapping: dict[str, str]) -> Dataset:
        if len(data.fields) != len(self.train.fields):
            raise FeintError(f"--contrast {data.source}: its rows must be pairs just if the training rows are")
        labelled = data.for_classes(self.model.labels).with_labels_only()
        # Such a file often comes from elsewhere, and may name the classes that the training rows only number.
        classes = set(map(label_key, self.model.labels))
        names_classes = all(label_key(name) in classes for name in class_names(labelled))
        return matched_rows(labelled, self.model, () if names_classes else mapping)[0]

    def learn(self, checkpoints: Path) -> tuple[Callable[[Path], None], History]:
        started = time.monotonic()
        pretraining = self._pretrain(checkpoints) if self.model.fresh else []
        self.before = copy.deepcopy(self.model)
        self.score = self._dev_score()
        if not self.method.scores_itself:
            note(f"dev robust accuracy is under {self.score.attack_title}")
        result, history = self.method.train(self, self.schedule.since(started), checkpoints)
        return partial(self._save, result), pretraining + history

    def _pretrain(self, checkpoints: Path) -> History:
        minutes = self.options.max_minutes
        options = replace(self.options, max_minutes=minutes and PRETRAINING_SHARE * minutes)
        schedule = schedule_for(self.model, len(self.train.examples), options)
        build = partial(PlainTraining, self.model, self.train, self.dev, schedule)
        _, history = run_loop(build, schedule, options.seed, checkpoints / "plain.safetensors")
        self.model.fresh = False
        return history

    def _dev_score(self) -> RobustScore:
        """Under a time limit, fewer rows are scored, so that most of the time is left for training."""
        threats, options = self.method.threats, self.options
        queries = DEV_QUERIES if self.model.fast else TRANSFORMER_DEV_QUERIES
        dev, attacked_rows = self.dev, options.check_rows
        if options.max_minutes:
            texts = affordable_texts(self.model, dev.inputs, options.max_minutes / self.method.scorings)
            attacked_rows = min(attacked_rows, max(FEWEST_DEV_ROWS, texts // (queries * len(threats.names))))
            kept = sample(dev.examples, max(attacked_rows, texts // self.method.dev_passes), options.seed)
            # A sample of all the rows might hold few of a rare class that is aimed at.
            aimed = sample(self.aim.rows(dev).examples, attacked_rows, options.seed) if self.aim.only else []
            dev = dev.having(dict.fromkeys([*kept, *aimed]))
        return RobustScore(threats, self.aim, dev, attacked_rows, queries, options.seed)

    def _save(self, result: Any, folder: Path) -> None:
        result.save(folder)
        if held_out := self.method.threats.held_out_asides:
            write_text(folder / HELD_OUT_ASIDES, "".join(f"{aside}\n" for aside in held_out))
        if (mix := self.method.threats.mix) and mix.held_out:
            write_json(folder / HELD_OUT_VARIANTS, {kind.kind: kind.variants for kind in mix.held_out})

    def check(self) -> dict[str, Any]:
        # Another seed gives other searches than those that chose the checkpoint, and other rows where there are any.
        seed = self.options.seed + 1
        count = min(self.options.check_rows, max(self.score.rows, FEWEST_CHECK_ROWS))
        attacked = self.dev.having(sample(self.aim.rows(self.dev).examples, count, seed))
        # Each clean row costs only one query, and a class needs many rows for a loss in it to show.
        clean = self.dev.having(sample(self.dev.examples, max(CLEAN_ROWS, len(self.score.dev.examples)), seed))
        closing = ClosingCheck(self.before, self.model, self.method.threats, self.aim, seed)
        check = closing.measure(clean, attacked, self.contrast, self.is_labelled)
        return asdict(replace(check, scored_against=None if self.method.scores_itself else self.score.attack_title))
