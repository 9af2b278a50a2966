"""`feint.harden`."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from feint.api import options
from feint.api.classifiers import Loading, Model, require_single_label
from feint.api.defence_methods import MethodOptions
from feint.api.fitting import Schedule
from feint.api.hardening import Hardening
from feint.api.reader_training import ReaderJob
from feint.api.tasks import READERS, read_data
from feint.api.training_data import classifier_and_splits
from feint.data.examples import Data, Dataset
from feint.data.questions import Questions
from feint.models.estimator import EstimatorClassifier, is_estimator
from feint.models.estimator_files import estimator_file
from feint.models.protocols import Classifier
from feint.storage import PathLike


def harden(
    model: Model,
    data: Data,
    *,
    out: PathLike,
    dev: Data | None = None,
    method: str | None = None,
    against: options.Names | None = None,
    asides: PathLike | None = None,
    strength: float | None = None,
    anchor: bool = False,
    rounds: int | None = None,
    actions: options.Names | None = None,
    warm_up_epochs: int | None = None,
    fit_context: bool = False,
    skip_easy: bool = False,
    check_rows: int = options.CHECK_ROWS,
    epochs: int | None = None,
    patience: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    precision: str = "fp32",
    max_minutes: float | None = None,
    vectors: PathLike | None = None,
    limit: int | None = None,
    seed: int = 0,
    labels: options.Names | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    device: str = "auto",
    allow_pickle: bool = False,
) -> dict[str, Any]:
    """Train a model against attacks, into the folder `out`. The same call resumes.

    A classifier gets `search`, after plain training if it is untrained (`"cnn"`, `"lstm"`, a bare
    encoder). A scikit-learn pipeline gets `refit`, and a reader is retrained on generated distractors.
    Returns what `feint.train` does, and as `check` both models' figures under fresh attacks.
    """
    options.require_positive(check_rows=check_rows)
    schedule = Schedule(epochs, patience, batch_size, learning_rate, limit, seed, precision, max_minutes)
    given = MethodOptions(against, asides, strength, rounds, actions, warm_up_epochs, fit_context, skip_easy, anchor)
    examples = read_data(data, text_column, label_column, encoding)
    held = None if dev is None else read_data(dev, text_column, label_column, encoding)
    if isinstance(examples, Questions):
        options.require_choice("method", method or "retrain", ["retrain"])
        options.require_unset(READERS, **vars(given), labels=labels, vectors=vectors)
        return ReaderJob(examples, held, out, schedule, device).harden(model, check_rows)

    loading = Loading(labels, device, allow_pickle)
    load: Callable[[Dataset], Classifier]
    if _is_pipeline(model):
        options.require_choice("method", method or "refit", ["refit"])
        unused = {name: getattr(schedule, name) for name in ("epochs", "patience", "batch_size", "learning_rate")}
        options.require_unset("a scikit-learn model", **unused, vectors=vectors)
        defence, load = given.resolve("refit"), partial(_pipeline, loading, model)
    else:
        defence, load = given.resolve(method or options.METHOD), partial(loading.trainable, model, vectors=vectors)
    splits = classifier_and_splits(load, examples, held, labels, schedule)
    return Hardening(splits, defence, schedule, check_rows).run(out)


def _is_pipeline(model: Model) -> bool:
    if isinstance(model, str | os.PathLike):
        return estimator_file(Path(model)) is not None
    return is_estimator(model) or isinstance(model, EstimatorClassifier)


def _pipeline(loading: Loading, model: Model, data: Dataset) -> Classifier:
    loaded = loading.classifier(model, data)
    require_single_label(loaded)
    return loaded
