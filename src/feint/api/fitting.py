"""What `train` and `harden` share: the split, the recipe, the loop and the model folder."""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

from feint.api.classifiers import Loading, Model
from feint.api.options import Names, require_choice, require_positive, split_names
from feint.data.examples import Dataset
from feint.data.labels import class_names, match_labels
from feint.data.questions import Question, Questions
from feint.data.splits import hold_out, hold_out_articles, sample, text_key
from feint.errors import FeintError
from feint.models.devices import seeded
from feint.models.protocols import Trainable
from feint.progress import note, warn
from feint.reports import pages
from feint.storage import PathLike
from feint.training import plain
from feint.training.job import run_job
from feint.training.loop import Loop
from feint.training.method import Figures, Method

# A new net stays at chance for some 200 steps, which on a small file are many epochs.
PATIENT_EPOCHS, PATIENT_STEPS = 3, 300


class Learner(Method, Protocol):
    def dev_score(self, phase: str) -> Figures: ...

    def save(self, folder: Path) -> None: ...


@dataclass(frozen=True)
class Schedule:
    """Training options as the user gave them. None leaves the choice to the model."""

    epochs: int | None
    patience: int | None
    batch_size: int | None
    learning_rate: float | None
    limit: int | None
    seed: int
    precision: str

    def __post_init__(self) -> None:
        require_positive(**{name: value for name, value in vars(self).items() if name not in ("seed", "precision")})
        require_choice("precision", self.precision, ("fp32", "bf16"))

    def resolve(self, model: Any, rows: int) -> plain.Settings:
        size = self.batch_size or model.batch_size
        patience = self.patience or max(PATIENT_EPOCHS, math.ceil(PATIENT_STEPS * size / rows))
        rate = self.learning_rate or model.learning_rate
        return plain.Settings(self.epochs or model.epochs, patience, size, rate, self.precision)


def fit(
    out: PathLike, recipe: Mapping[str, Any], build: Callable[[], Learner], settings: plain.Settings, seed: int
) -> dict[str, Any]:
    """Train what `build` makes into the folder `out`, unless that is done, and describe the result."""

    def work(checkpoint: Path, folder: Path) -> dict[str, Any]:
        with seeded(seed):
            learner = build()
        history = Loop(learner, learner.dev_score, settings, seed, checkpoint).run()
        learner.save(folder)
        pages.write_training_page(folder / "training.html", Path(out).name, recipe["method"], history)
        return {"history": history}

    history = run_job(Path(out), {**recipe, **asdict(settings), "seed": seed}, work)["history"]
    kept = next((row for row in reversed(history) if row.get("kept")), history[-1])
    dev = {name: value for name, value in kept.items() if name.startswith("dev_")}
    return {"out": str(out), "method": recipe["method"], "epoch": kept["epoch"], **dev, "history": history}


def question_splits(
    data: Questions, dev: Dataset | Questions | None, limit: int | None, dev_limit: int, seed: int
) -> tuple[list[Question], list[Question], dict[str, Any]]:
    """Training and dev questions that have gold answers, and their part of the recipe."""
    if isinstance(dev, Dataset):
        raise FeintError(f"{dev.source}: holds no questions, unlike {data.source}")
    splits = (data, dev) if dev else hold_out_articles(data, seed)
    train, held = (
        Questions(part.source, sample([q for q in part.questions if q.answers is not None], most, seed))
        for part, most in zip(splits, (limit, dev_limit), strict=True)
    )
    if not train.questions:
        raise FeintError(f"{data.source}: has no answers to train on")
    if not held.questions:
        raise FeintError(f"{held.source}: too few articles to hold any out; add some, or name a --dev file")
    if not dev:
        note(f"no --dev: holding out a tenth of the articles, with seed {seed}")
    return train.questions, held.questions, {"data": train.fingerprint, "dev": held.fingerprint}


def classifier_and_splits(
    model: Model,
    data: Dataset,
    dev: Dataset | Questions | None,
    labels: Names | None,
    device: str,
    schedule: Schedule,
    new_head: bool,
) -> tuple[Trainable, Dataset, Dataset, dict[str, Any]]:
    """The model, its training and dev rows under its own class names, and their part of the recipe."""
    if isinstance(dev, Questions):
        raise FeintError(f"{dev.source}: holds questions, unlike {data.source}")
    if len(data.fields) == 2:
        raise FeintError(f"{data.source}: holds pairs, which Feint attacks but does not train on; see --text-column")
    seed = schedule.seed
    classes = split_names("labels", labels) or ()
    data = data.for_classes(classes).with_labels_only()
    data = data.having(sample(data.examples, schedule.limit, seed))
    if len(class_names(data)) < 2:
        raise FeintError(f"{data.source}: every row has the same label; training needs two classes")
    train, held = (data, dev.for_classes(class_names(data)).with_labels_only()) if dev else hold_out(data, seed)
    if not held.examples:
        raise FeintError(f"{data.source}: too few rows to hold any out; add rows, or name a --dev file")
    if not dev:
        note(f"no --dev: holding out {len(held.examples)} of {len(data.examples)} rows, by class, with seed {seed}")
    seen = {text_key(text) for text in train.texts}
    if overlap := sum(text_key(text) in seen for text in held.texts):
        warn(f"{overlap} text(s) of {held.source} are in {train.source} too, which flatters the dev figures")

    with seeded(seed):
        loaded = Loading(labels, device).trainable(model, train, new_head)
    train, mapping = match_labels(train, loaded.labels)
    held, _ = match_labels(held, loaded.labels, mapping)
    if any(name != label for name, label in mapping.items()):
        note("labels: " + ", ".join(f"{name} → {label}" for name, label in mapping.items()))
    recipe = {"model": loaded.fingerprint, "labels": loaded.labels, "data": train.fingerprint, "dev": held.fingerprint}
    return loaded, train, held, recipe
