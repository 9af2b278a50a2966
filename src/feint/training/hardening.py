"""A hardening from start to end: the method, plain training where there has been none, dev scoring, and the check.

What needs torch is imported where it is used, since a scikit-learn pipeline does without.
"""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from feint.attacks.protocols import Attack
from feint.attacks.referee import Record
from feint.attacks.scheduler import MAX_JOBS
from feint.data.examples import Dataset
from feint.data.splits import sample
from feint.errors import FeintError, needs_extra
from feint.fingerprints import described
from feint.models.loading import identify, is_refittable
from feint.models.protocols import Classifier, Refittable, Trainable
from feint.options import catalogue as option
from feint.options.catalogue import DataOptions, TrainingOptions
from feint.options.checks import refuse
from feint.progress import note
from feint.registry import METHODS, construct
from feint.runs.attack import Driver
from feint.tasks.classification.task import Classification
from feint.training.check import CLEAN, CONTRAST, NEGATIONS, Check, changed_rows, compared, judged, listed
from feint.training.curriculum import BROAD, Curriculum
from feint.training.job import Figures, History, Result, Schedule, TrainingRequest, schedule_for
from feint.training.splits import Splits, TrainingAim, learnable

if TYPE_CHECKING:
    import torch

    from feint.training.loop import Learner

RETRAIN = "retrain"  # It is the one method for readers.
# Whatever the time limit, so many rows are attacked. With fewer, no gain could be told from chance.
FEWEST_DEV_ROWS, FEWEST_CHECK_ROWS = 8, 64
CLEAN_ROWS = 1000  # The closing check reads so many dev rows as they are, even under a time limit.
# Plain training may take this much of a time limit, and scoring one checkpoint this much.
PRETRAINING_SHARE, DEV_SHARE = 0.3, 0.08
DEV_QUERIES, TRANSFORMER_DEV_QUERIES = 100, 12  # These are for each dev row and attack.
# In the check, a fast model gets so many queries for each row and attack. A transformer's are shared among the attacks.
CHECK_QUERIES, TRANSFORMER_CHECK_QUERIES, FEWEST_QUERIES = 200, 120, 16
QUICK_JOBS = 512  # A call to a pipeline costs as much as fifty texts, so many searches share each.


def harden(request: TrainingRequest, given: Mapping[str, Any]) -> Result:
    """Run the method that the request names, or else the one that suits the model. `given` are the method's options."""
    given = {name: list(value) if isinstance(value, Iterator) else value for name, value in given.items()}
    wanted, is_reader = request.options.method, not isinstance(request.data, Dataset)
    if wanted is None:
        wanted = RETRAIN if is_reader else _default_method(request, given)
    name, used = METHODS.name_of(wanted), set[str]()
    if (wanted == RETRAIN) != is_reader:
        suitable = [key for key in METHODS.built_in if (key == RETRAIN) == is_reader]
        raise FeintError(f"--method {name}: choose from {', '.join(suitable)}")
    with needs_extra("torch", f"--method {name}"):
        found = METHODS.find(wanted)
    method = construct(found, given, used)
    if not (is_reader or isinstance(method, ClassifierMethod)):
        method = construct(LossMethod, {**given, "loss": method}, used)
    method.name = name
    refuse([option for option in given if option not in used], f"--method {name}")
    return method.harden(request)


def _default_method(request: TrainingRequest, given: Mapping[str, Any]) -> str:
    model = request.model
    if is_refittable(model):
        return "refit"
    kind = model.kind if isinstance(model, Trainable) else identify(model, request.model_options.revision).kind
    # `consistency` does little against an attacker's edits or slips of spelling, which are `search`'s.
    if kind == "transformer" and not {"strength", "lexicon"} & given.keys():
        curriculum = Curriculum(given.get("against", BROAD), given.get("asides"))
        if curriculum.is_honest and (curriculum.remarks.kinds or curriculum.styles.kinds):
            return "consistency"
    return "search"


class HardeningMethod(Protocol):
    """A way to train a classifier against attacks: a function from a batch to its loss, passed as `method=`."""

    def __call__(
        self, model: Callable[[list[str]], torch.Tensor], texts: list[str], labels: torch.Tensor, /
    ) -> torch.Tensor:
        """The loss of one batch. Feint does the rest: the optimiser, dev scoring, checkpoints and the closing check.

        Args:
            model: A function from a list of texts to their logits, with gradients. It may be called several times.
            texts: The batch's training texts.
            labels: The index of each text's class, on the model's device.

        Returns:
            One number to minimise, as a tensor.
        """


class ClassifierMethod:
    """A method says what learns, in `learner`, and overrides the rest where it differs. Its fields are its options."""

    name = ""
    scorings = 1  # How many times a time limit must pay for the dev score.
    dev_passes = 2  # How many passes over the clean dev rows one scoring costs.
    scores_itself = False  # The learner has a dev score of its own, in the place of a fresh search.
    takes_any_rows = False  # It trains on pairs and on several labels a row, and follows `--only-label`.
    needs_wordnet = False  # It makes its own edits, and only in English.
    aim: TrainingAim | None = None  # It is set once the model is loaded.
    own_edits = "synonyms"  # Where it makes its own edits, it is judged by these.

    @cached_property
    def curriculum(self) -> Curriculum:
        """What it trains against or, if it makes its own edits, what it is judged by."""
        return Curriculum(self.own_edits)

    def learner(self, model: Trainable, train: Dataset, dev: Dataset, schedule: Schedule) -> Learner:
        from feint.training.classifiers import PlainTraining

        return PlainTraining(model, train, dev, schedule)

    def load(self, request: TrainingRequest, train: Dataset) -> Any:
        if is_refittable(request.model):
            raise FeintError(f"--method {self.name}: choose from refit, since a scikit-learn model has no gradients")
        with needs_extra("torch", "training a net or a transformer"):
            from feint.training.classifiers import load_to_train
        return load_to_train(request, train)

    def schedule(self, model: Any, train: Dataset, options: TrainingOptions) -> Schedule:
        return schedule_for(model, len(train.examples), options)

    def train(self, job: Hardening, schedule: Schedule, checkpoint: Path) -> tuple[Any, History]:
        """Train `job.model`. Returns what is to be saved, and the learning curves."""
        from feint.training.loop import run_loop

        build = partial(self.learner, job.model, job.train, learnable(job.scored, job.model), schedule)
        dev_score = None if self.scores_itself else lambda phase: job.score(job.model)
        return run_loop(build, schedule, job.seed, checkpoint, dev_score)

    def baseline(self, job: Hardening) -> tuple[Classifier, str | None]:
        """An old model that may know the dev rows, in a form that they do not flatter, and the name of that, if any."""
        return job.before, None

    def harden(self, request: TrainingRequest) -> Result:
        if foreign := [language.name for language in request.languages.all if not language.is_english]:
            if self.needs_wordnet:
                raise FeintError(
                    f"--method {self.name}: needs WordNet, which is English, and {request.data.source} has rows in "
                    f"{listed(foreign)}. Leave --method out, or give --language en if they are English"
                )
            self.own_edits = BROAD
        names: list[str] = [field.name for field in fields(self)] if is_dataclass(self) else []
        recipe = {
            name: described(getattr(self, name)) for name in names if name not in ("against", "asides", "lexicon")
        }
        recipe |= {"method": self.name, "against": self.curriculum.recipe, "check_rows": request.options.check_rows}
        job = Hardening(self, request)
        recipe |= {**job.recipe, **asdict(job.schedule), "field": job.train.field}
        return request.deliver(recipe, job.learn, job.check)


@dataclass
class VariationMethod(ClassifierMethod):
    """A method that takes `--against`."""

    against: option.Against | None = BROAD
    asides: option.Asides | None = None
    lexicon: option.Lexicon | None = None
    takes_any_rows = True
    adds_synonyms: ClassVar[bool] = True  # Its `broad` has synonyms too.

    @cached_property
    def curriculum(self) -> Curriculum:
        against = self.own_edits if self.against is None else self.against
        return Curriculum(against, self.asides, self.lexicon, self.adds_synonyms)


@dataclass(kw_only=True)
class LossMethod(VariationMethod):
    """The user's own loss. It makes its own edits, so `against` names only those that it is judged by."""

    loss: HardeningMethod
    against: option.Against | None = None
    takes_any_rows = False

    def __post_init__(self) -> None:
        if not callable(self.loss):
            raise FeintError(f"--method: expected a function, not a {type(self.loss).__name__}")

    def learner(self, model: Trainable, train: Dataset, dev: Dataset, schedule: Schedule) -> Learner:
        from feint.training.classifiers import LossTraining

        return LossTraining(model, train, dev, schedule, self.loss, self.name)


class Hardening(Splits):
    """One hardening of a classifier, from the model as it was to the table that compares it with the result."""

    def __init__(self, method: ClassifierMethod, request: TrainingRequest) -> None:
        super().__init__(request, partial(method.load, request))
        self.method, self.curriculum, method.aim = method, method.curriculum, self.aim
        if not method.takes_any_rows:
            subject = f"--method {method.name}"
            refuse(request.goal.given("only_label", "threshold"), subject)
            if self.model.multi_label or len(self.train.fields) == 2:
                raise FeintError(f"{subject} is for single texts with one label each; choose search or refit")
        for data, role in ((self.train, "training"), (self.dev, "dev")):
            if not any(map(self.aim.covers, data.examples)):
                raise FeintError(f"{data.source}: no {role} row has a label of --only-label")
        self.schedule = method.schedule(self.model, self.train, request.options)
        self.curriculum.read_texts(self.train.texts, request.seen, request.languages).require_usable()
        self.queries = DEV_QUERIES if self.model.fast else TRANSFORMER_DEV_QUERIES
        # A checkpoint is scored on these dev rows as they are, and on so many of them under attack.
        self.scored, self.attacked_rows = self.dev, request.options.check_rows
        titles = list(self.curriculum.attacks)
        attacks = listed(titles) + (" (the mean)" if titles[1:] else "")
        rows = f" on {', '.join(self.aim.only)} rows" if self.aim.only else ""
        self.scored_against = f"{attacks}{rows}, as trained on, with {self.queries} queries a row"

    def learn(self, checkpoint: Path) -> tuple[Hardening, History]:
        started, minutes = time.monotonic(), self.request.options.max_minutes
        pretraining = []
        if self.model.fresh:
            options = replace(self.request.options, max_minutes=minutes and PRETRAINING_SHARE * minutes)
            schedule = schedule_for(self.model, len(self.train.examples), options)
            pretraining = self.train_plainly(self.model, self.train, schedule, checkpoint.with_stem("plain"))
            self.model.fresh = False
        self.before = copy.deepcopy(self.model)
        if minutes:
            self._score_fewer_rows(minutes)
        if not self.method.scores_itself:
            note(f"dev robust accuracy is under {self.scored_against}")
        self.result, history = self.method.train(self, self.schedule.since(started), checkpoint)
        return self, pretraining + history

    def save(self, folder: Path) -> None:
        self.result.save(folder)
        self.curriculum.save_held_out(folder)

    def train_plainly(self, model: Trainable, rows: Dataset, schedule: Schedule, checkpoint: Path) -> History:
        from feint.training.classifiers import PlainTraining
        from feint.training.loop import run_loop

        build = partial(PlainTraining, model, rows, learnable(self.dev, model), schedule)
        return run_loop(build, schedule, self.seed, checkpoint)[1]

    def _score_fewer_rows(self, minutes: float) -> None:
        """Leave most of a time limit for training."""
        texts = affordable_texts(self.model, self.dev, minutes / self.method.scorings)
        affordable_rows = texts // (self.queries * len(self.curriculum.attacks))
        self.attacked_rows = min(self.attacked_rows, max(FEWEST_DEV_ROWS, affordable_rows))
        kept = sample(self.dev.examples, max(self.attacked_rows, texts // self.method.dev_passes), self.seed)
        # A sample of all the rows might hold few of a rare class that is aimed at.
        aimed = self.aim.rows(self.dev, self.attacked_rows, self.seed).examples if self.aim.only else []
        self.scored = self.dev.having(dict.fromkeys([*kept, *aimed]))

    def attacked(self, model: Classifier, rows: Dataset, attack: Attack, queries: int, seed: int) -> Iterator[Record]:
        """The records of a fresh attack on these rows, which have the model's own class names."""
        model = model.deployed
        task = Classification(rows, DataOptions()).having(model, rows, self.aim.aim)
        task.fast_copy, task.languages = model.copy_without_export(rows.inputs), self.request.languages
        is_pipeline = model.fast and isinstance(self.model, Refittable)
        return Driver(task, attack, queries, seed, QUICK_JOBS if is_pipeline else MAX_JOBS).records()

    def score(self, model: Classifier) -> Figures:
        """The dev score by which the best checkpoint is kept: accuracy as it is, and under a fresh search."""
        rows, held = self.aim.rows(self.scored, self.attacked_rows, self.seed), []
        for title, attack in self.curriculum.attacks.items():
            records = list(self.attacked(model, rows, attack, self.queries, self.seed))
            errors = [record.details["error"] for record in records if record.status == "error"]
            if errors[1:] and len(errors) >= sum(record.status != "wrong" for record in records):
                raise FeintError(f"--against {title}: every dev row ended in an error; {errors[0]}")
            held += [record.status == "held" for record in records]
        return {"dev_accuracy": fmean(self.aim.right(model, self.scored).values()), "dev_robust_accuracy": fmean(held)}

    def check(self) -> Check:
        """The old model and the new on the same dev rows: as they are, with other meanings, and under fresh attacks."""
        # Another seed gives other searches than those that chose the checkpoint, and other rows where there are any.
        seed, is_fair = self.seed + 1, self.is_unseen or not self.is_labelled
        before, baseline = (self.before, "given") if is_fair else self.method.baseline(self)
        # Each clean row costs only one query, and a class needs many rows for a loss in it to show.
        clean = self.dev.having(sample(self.dev.examples, max(CLEAN_ROWS, len(self.scored.examples)), seed))
        forms = {CLEAN: clean, CONTRAST: self.contrast}
        if not self.contrast:
            forms = {CLEAN: clean, NEGATIONS: changed_rows(clean, self.curriculum.negated)}
        models = before, self.model
        old, new = ({title: self.aim.right(model, rows) for title, rows in forms.items()} for model in models)

        count = min(self.request.options.check_rows, max(self.attacked_rows, FEWEST_CHECK_ROWS))
        rows = self.aim.rows(self.dev, count, seed)
        if baseline is None:  # A row that only the old model knows by heart says nothing about either.
            was, now = (self.aim.right(model, rows) for model in models)
            rows = rows.having([row for row in rows.examples if was[row.id] and now[row.id]] or rows.examples)
        unseen = self.curriculum.unseen_attacks()
        attacks = self.curriculum.trained_attacks() | unseen
        queries = CHECK_QUERIES if self.model.fast else max(FEWEST_QUERIES, TRANSFORMER_CHECK_QUERIES // len(attacks))
        for title, attack in attacks.items():
            note(f"checking both models against {title}")
            for model, outcomes in zip(models, (old, new), strict=True):
                records = self.attacked(model, rows, attack, queries, seed)
                outcomes[title] = {record.id: record.status == "held" for record in records}

        check = replace(compared(old, new, clean.examples), rows=len(rows.examples), held_out=list(unseen))
        check.scored_against = None if self.method.scores_itself else self.scored_against
        if baseline is None:  # Only a class that is lost still tells.
            check.accuracy[CLEAN] = check.accuracy[CLEAN].alone
            check.per_class.update({label: one.alone for label, one in check.per_class.items() if not one.is_lost})
        return judged(replace(check, labelled=self.is_labelled, baseline=baseline))


def affordable_texts(model: Classifier, data: Dataset, max_minutes: float) -> int:
    """How many texts one checkpoint can be scored on. It is a power of two, so that a restart seldom finds another."""
    batch = data.inputs[:32]
    model.logits(batch)  # The first call is slower than the rest.
    started = time.monotonic()
    model.logits(batch)
    count = DEV_SHARE * 60 * max_minutes * len(batch) / max(time.monotonic() - started, 1e-6)
    return 2 ** int(math.log2(max(1, count)))
