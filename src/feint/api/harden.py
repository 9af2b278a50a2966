"""`feint.harden`."""

import copy
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from feint.api import options
from feint.api.check import before_and_after
from feint.api.classifiers import Loading, Model, require_single_label
from feint.api.defence_methods import MethodOptions
from feint.api.fitting import Schedule, fit
from feint.api.hardening import Hardening
from feint.api.readers import load_reader
from feint.api.tasks import READERS, read_data
from feint.api.training_data import classifier_and_splits, question_splits
from feint.data.examples import Data, Dataset
from feint.data.questions import Questions, to_row
from feint.errors import FeintError
from feint.models.estimator import EstimatorClassifier, is_estimator
from feint.models.estimator_files import estimator_file
from feint.models.protocols import Classifier
from feint.storage import PathLike

DEV_QUESTIONS, CHECK_TRIES = 100, 2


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
    given = MethodOptions(against, asides, strength, rounds, actions, warm_up_epochs, fit_context, skip_easy)
    examples = read_data(data, text_column, label_column, encoding)
    held = None if dev is None else read_data(dev, text_column, label_column, encoding)
    if isinstance(examples, Questions):
        options.require_choice("method", method or "retrain", ["retrain"])
        options.require_unset(READERS, **vars(given), labels=labels, vectors=vectors)
        return _retrain(model, examples, held, out, schedule, check_rows, device)

    loading = Loading(labels, device, allow_pickle)
    load: Callable[[Dataset], Classifier]
    if _is_pipeline(model):
        options.require_choice("method", method or "refit", ["refit"])
        unused = {name: getattr(schedule, name) for name in ("epochs", "patience", "batch_size", "learning_rate")}
        options.require_unset("a scikit-learn model", **unused, vectors=vectors)
        defence, load = given.resolve("refit"), partial(_pipeline, loading, model)
    else:
        defence, load = given.resolve(method or options.METHOD), partial(loading.trainable, model, vectors=vectors)
    return Hardening(classifier_and_splits(load, examples, held, labels, schedule), defence, schedule, check_rows).run(
        out
    )


def _is_pipeline(model: Model) -> bool:
    if isinstance(model, str | os.PathLike):
        return estimator_file(Path(model)) is not None
    return is_estimator(model) or isinstance(model, EstimatorClassifier)


def _pipeline(loading: Loading, model: Model, data: Dataset) -> Classifier:
    loaded = loading.classifier(model, data)
    require_single_label(loaded)
    return loaded


def _retrain(
    model: Model,
    data: Questions,
    dev: Dataset | Questions | None,
    out: PathLike,
    schedule: Schedule,
    check_rows: int,
    device: str,
) -> dict[str, Any]:
    from feint.defences.retraining import Retraining  # these two take seconds to import
    from feint.models.transformer_reader import TransformerReader

    seed = schedule.seed
    train, held, recipe = question_splits(data, dev, schedule.limit, min(DEV_QUESTIONS, check_rows), seed)
    loaded = load_reader(model, device)
    if not isinstance(loaded, TransformerReader):
        raise FeintError(f"{loaded.name}: has no weights to train; put a shield before it instead (--shield)")
    reader = copy.deepcopy(loaded)  # it may be the caller's own
    settings = schedule.resolve(reader, len(train))
    recipe |= {"method": "retrain", "model": reader.fingerprint}
    attacks = {"distractors": {"tries": CHECK_TRIES, "seed": seed + 1}}
    check = partial(before_and_after, [loaded, reader], [*map(to_row, held)], attacks)
    return fit(out, recipe, lambda: Retraining(reader, train, held, settings, seed), settings, seed, check)
