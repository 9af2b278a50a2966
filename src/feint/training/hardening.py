"""A hardening from start to end: the method, plain training where there has been none, dev scoring, and the check.

What needs torch is imported where it is used, since a scikit-learn pipeline does without.
"""

from __future__ import annotations

import copy
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from functools import cached_property, partial
from itertools import compress
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from feint.attacks.engine.records import Record
from feint.attacks.engine.scheduler import MAX_JOBS
from feint.attacks.protocols import Attack
from feint.data.examples import Dataset
from feint.data.splits import sample
from feint.errors import FeintError, needs_extra
from feint.fingerprints import described
from feint.models.loading import identify, is_refittable
from feint.models.protocols import Classifier, Refittable, Trainable
from feint.options import catalogue as option
from feint.options.checks import refuse
from feint.options.groups import DataOptions, TrainingOptions
from feint.progress import note
from feint.registry import METHODS, construct
from feint.runs.attack import Driver
from feint.tasks.classification.task import Classification
from feint.training.check import CLEAN, CLEAN_DROP, Change, Outcomes, compared, judged, listed, under_attack
from feint.training.curriculum import BROAD, Curriculum
from feint.training.estimators import came_from, refitted_to
from feint.training.job import CHECKPOINT, Figures, History, Result, Schedule, TrainingRequest, schedule_for
from feint.training.splits import TrainingAim, classifier_and_splits, learnable

if TYPE_CHECKING:
    import torch

    from feint.training.loop import Learner

# Whatever the time limit, so many rows are attacked. With fewer, no gain could be told from chance.
FEWEST_DEV_ROWS, FEWEST_CHECK_ROWS = 8, 64
CLEAN_ROWS = 1000  # The closing check reads so many dev rows as they are, even under a time limit.
# Plain training may take this much of a time limit, and scoring one checkpoint this much.
PRETRAINING_SHARE, DEV_SHARE = 0.3, 0.08
DEV_QUERIES, TRANSFORMER_DEV_QUERIES = 100, 12  # These are for each dev row and attack.
# In the check, a fast model gets so many queries for each row and attack. A transformer's are shared among the attacks.
CHECK_QUERIES, TRANSFORMER_CHECK_QUERIES, FEWEST_QUERIES = 200, 120, 16
QUICK_JOBS = 512  # A call to a pipeline costs as much as fifty texts, so many searches share each.


def harden(request: TrainingRequest, task: str, given: Mapping[str, Any]) -> Result:
    """Run the method that the request names, or else the one that suits the model. `given` are the method's options."""
    given = {name: list(value) if isinstance(value, Iterator) else value for name, value in given.items()}
    wanted = request.options.method
    wanted = _default_method(request, task, given) if wanted is None else wanted
    name, used = METHODS.name_of(wanted), set[str]()
    with needs_extra("torch", f"--method {name}"):
        found = METHODS.find(wanted)
        if _task_of(found) != task:
            suitable = [key for key in METHODS.built_in if _task_of(METHODS.find(key)) == task]
            raise FeintError(f"--method {name}: choose from {', '.join(suitable)}")
    found = construct(found, given, used)
    method = found if isinstance(found, Method) else construct(LossMethod, {**given, "loss": found}, used)
    method.name = name
    refuse([option for option in given if option not in used], f"--method {name}")
    return method.harden(request)


def _default_method(request: TrainingRequest, task: str, given: Mapping[str, Any]) -> str:
    model = request.model
    if task != Method.task:
        return "retrain"
    if is_refittable(model):
        return "refit"
    kind = model.kind if isinstance(model, Trainable) else identify(model, request.model_options.revision).kind
    # `consistency` does little against an attacker's edits or slips of spelling, which are `search`'s.
    if kind == "transformer" and not {"strength", "lexicon"} & given.keys():
        curriculum = Curriculum(given.get("against", BROAD), given.get("asides"))
        if curriculum.is_honest and (curriculum.remarks.kinds or curriculum.styles.kinds):
            return "consistency"
    return "search"


def _task_of(found: Any) -> str:
    return found.task if isinstance(found, type) and issubclass(found, Method) else Method.task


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


class Method(ABC):
    """A method that carries out a whole hardening, as those with several models or phases must."""

    name = ""
    task = "classification"

    @abstractmethod
    def harden(self, request: TrainingRequest) -> Result: ...


class ClassifierMethod(Method):
    """A method says what learns, in `learner`, and overrides the rest where it differs. Its fields are its options."""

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

    def train(self, job: Hardening, schedule: Schedule, checkpoints: Path) -> tuple[Any, History]:
        """Train `job.model`. Returns what is to be saved, and the learning curves."""
        from feint.training.loop import run_loop

        build = partial(self.learner, job.model, job.train, learnable(job.scored, job.model), schedule)
        dev_score = None if self.scores_itself else lambda phase: job.score(job.model)
        return run_loop(build, schedule, job.request.seed, checkpoints / CHECKPOINT, dev_score)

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
        recipe |= {**job.splits.recipe, **asdict(job.schedule), **job.aim.recipe, "field": job.train.field}
        return request.deliver(recipe | {"contrast": job.contrast and job.contrast.fingerprint}, job.learn, job.check)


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


class Hardening:
    """One hardening of a classifier, from the model as it was to the table that compares it with the result."""

    def __init__(self, method: ClassifierMethod, request: TrainingRequest) -> None:
        self.method, self.request, self.curriculum = method, request, method.curriculum
        self.splits = splits = classifier_and_splits(partial(method.load, request), request, needs_labels=False)
        self.model, self.train, self.dev = splits.model, splits.train, splits.dev
        self.aim = method.aim = TrainingAim.of(request.goal, self.model, splits.mapping)
        self._require_suitable_rows()
        self.contrast = splits.matched_contrast(request.contrast)
        self.schedule = method.schedule(self.model, self.train, request.options)
        self.curriculum.read_texts(self.train.texts, request.seen, request.languages).require_usable()
        self.queries = DEV_QUERIES if self.model.fast else TRANSFORMER_DEV_QUERIES
        # A checkpoint is scored on these dev rows as they are, and on so many of them under attack.
        self.scored, self.attacked_rows = self.dev, request.options.check_rows

    def _require_suitable_rows(self) -> None:
        if not self.method.takes_any_rows:
            subject = f"--method {self.method.name}"
            refuse(self.request.goal.given("only_label", "threshold"), subject)
            if self.model.multi_label or len(self.train.fields) == 2:
                raise FeintError(f"{subject} is for single texts with one label each; choose search or refit")
        for data, role in ((self.train, "training"), (self.dev, "dev")):
            if not self.aim.rows(data).examples:
                raise FeintError(f"{data.source}: no {role} row has a label of --only-label")

    def learn(self, checkpoints: Path) -> tuple[Callable[[Path], None], History]:
        started, minutes = time.monotonic(), self.request.options.max_minutes
        pretraining = []
        if self.model.fresh:
            options = replace(self.request.options, max_minutes=minutes and PRETRAINING_SHARE * minutes)
            schedule = schedule_for(self.model, len(self.train.examples), options)
            pretraining = self.train_plainly(self.model, self.train, schedule, checkpoints / "plain.safetensors")
            self.model.fresh = False
        self.before = copy.deepcopy(self.model)
        if minutes:
            self._score_fewer_rows(minutes)
        if not self.method.scores_itself:
            note(f"dev robust accuracy is under {self.score_title}")
        result, history = self.method.train(self, self.schedule.since(started), checkpoints)

        def save(folder: Path) -> None:
            result.save(folder)
            self.curriculum.save_held_out(folder)

        return save, pretraining + history

    def train_plainly(self, model: Trainable, rows: Dataset, schedule: Schedule, checkpoint: Path) -> History:
        from feint.training.classifiers import PlainTraining
        from feint.training.loop import run_loop

        build = partial(PlainTraining, model, rows, learnable(self.dev, model), schedule)
        return run_loop(build, schedule, self.request.seed, checkpoint)[1]

    def _score_fewer_rows(self, minutes: float) -> None:
        """Leave most of a time limit for training."""
        seed, texts = self.request.seed, affordable_texts(self.model, self.dev, minutes / self.method.scorings)
        affordable_rows = texts // (self.queries * len(self.curriculum.attacks))
        self.attacked_rows = min(self.attacked_rows, max(FEWEST_DEV_ROWS, affordable_rows))
        kept = sample(self.dev.examples, max(self.attacked_rows, texts // self.method.dev_passes), seed)
        # A sample of all the rows might hold few of a rare class that is aimed at.
        aimed = sample(self.aim.rows(self.dev).examples, self.attacked_rows, seed) if self.aim.only else []
        self.scored = self.dev.having(dict.fromkeys([*kept, *aimed]))

    @property
    def score_title(self) -> str:
        """What the robust dev figure is for, in words."""
        titles = list(self.curriculum.attacks)
        mean, rows = (
            " (the mean)" if titles[1:] else "",
            f" on {', '.join(self.aim.only)} rows" if self.aim.only else "",
        )
        return f"{listed(titles)}{mean}{rows}, as trained on, with {self.queries} queries a row"

    def attacked(self, model: Classifier, rows: Dataset, attack: Attack, queries: int, seed: int) -> Iterator[Record]:
        """The records of a fresh attack on these rows, which have the model's own class names."""
        model = model.deployed
        task = Classification(rows, DataOptions()).having(model, rows, self.aim.aim)
        task.fast_copy, task.languages = model.untimed_copy(rows.inputs), self.request.languages
        is_pipeline = model.fast and isinstance(self.model, Refittable)
        return Driver(task, attack, queries, seed, QUICK_JOBS if is_pipeline else MAX_JOBS).records()

    def score(self, model: Classifier) -> Figures:
        """The dev score by which the best checkpoint is kept: accuracy as it is, and under a fresh search."""
        seed, held = self.request.seed, []
        rows = self.dev.having(sample(self.aim.rows(self.scored).examples, self.attacked_rows, seed))
        for title, attack in self.curriculum.attacks.items():
            records = list(self.attacked(model, rows, attack, self.queries, seed))
            errors = [record.details["error"] for record in records if record.status == "error"]
            if errors[1:] and len(errors) >= sum(record.status != "wrong" for record in records):
                raise FeintError(f"--against {title}: every dev row ended in an error; {errors[0]}")
            held += [record.status == "held" for record in records]
        return {"dev_accuracy": fmean(self.aim.right(model, self.scored)), "dev_robust_accuracy": fmean(held)}

    def check(self) -> dict[str, Any]:
        """The old model and the new on the same dev rows: as they are, and under fresh attacks."""
        # Another seed gives other searches than those that chose the checkpoint, and other rows where there are any.
        seed = self.request.seed + 1
        count = min(self.request.options.check_rows, max(self.attacked_rows, FEWEST_CHECK_ROWS))
        attacked = self.dev.having(sample(self.aim.rows(self.dev).examples, count, seed))
        # Each clean row costs only one query, and a class needs many rows for a loss in it to show.
        clean = self.dev.having(sample(self.dev.examples, max(CLEAN_ROWS, len(self.scored.examples)), seed))
        before, baseline = self._baseline()
        models = before, self.model
        outcomes = [
            Outcomes().add(partial(self.aim.right, model), clean, self.curriculum.language_of) for model in models
        ]
        for own, model in zip(outcomes, models, strict=True):
            own.contrast = self.aim.right(model, self.contrast) if self.contrast else []
        check = compared(*outcomes)
        if baseline is None:
            # A row that only the old model knows by heart says nothing about either. A class that is lost still does.
            check.accuracy[CLEAN] = check.accuracy[CLEAN].alone
            check.per_class.update({label: one.alone for label, one in check.per_class.items() if not one.is_lost})
            both_right = map(all, zip(*(self.aim.right(model, attacked) for model in models), strict=True))
            attacked = attacked.having(list(compress(attacked.examples, both_right)) or attacked.examples)
        unseen = self.curriculum.unseen_attacks()
        attacks = self.curriculum.trained_attacks() | unseen
        queries = CHECK_QUERIES if self.model.fast else max(FEWEST_QUERIES, TRANSFORMER_CHECK_QUERIES // len(attacks))
        for title, attack in attacks.items():
            note(f"checking both models against {title}")
            records = (self.attacked(model, attacked, attack, queries, seed) for model in models)
            check.accuracy[title] = under_attack(*records)[1]
        check = replace(check, rows=len(attacked.examples), held_out=list(unseen), baseline=baseline)
        scored_against = None if self.method.scores_itself else self.score_title
        return asdict(judged(replace(check, labelled=self.splits.is_labelled, scored_against=scored_against)))

    def _baseline(self) -> tuple[Classifier, str | None]:
        """The old model in a form that the dev rows do not flatter, and which form that is. None if there is none."""
        if self.splits.is_unseen or not self.splits.is_labelled:
            return self.before, "given"
        if not isinstance(self.before, Refittable):
            return self.before, None
        refitted = refitted_to(self.before, self.train)
        # A model that fits the training rows far worse than its refit does was fitted to others, and is fair as it is.
        fit = Change.between(*(self.aim.right(model, self.train) for model in (refitted, self.before)))
        if fit.fell(CLEAN_DROP):
            return self.before, "given"
        rows = self.train.having([*self.train.examples, *self.dev.examples])
        return (refitted, "refitted") if came_from(self.before, rows) else (self.before, None)


def affordable_texts(model: Classifier, data: Dataset, max_minutes: float) -> int:
    """How many texts one checkpoint can be scored on. It is a power of two, so that a restart seldom finds another."""
    batch = data.inputs[:32]
    model.logits(batch)  # The first call is slower than the rest.
    started = time.monotonic()
    model.logits(batch)
    count = DEV_SHARE * 60 * max_minutes * len(batch) / max(time.monotonic() - started, 1e-6)
    return 2 ** int(math.log2(max(1, count)))
