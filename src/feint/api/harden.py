"""`feint.harden`."""

import copy
from dataclasses import asdict
from typing import Any

from feint.api import options
from feint.api.classifiers import Model
from feint.api.fitting import Schedule, classifier_and_splits, fit, question_splits
from feint.api.readers import load_reader
from feint.api.tasks import READERS, read_data
from feint.attacks.policy import ACTIONS
from feint.data.examples import Data, Dataset
from feint.data.questions import Questions
from feint.defences import lexicalat
from feint.errors import FeintError
from feint.progress import warn
from feint.storage import PathLike

DEV_QUESTIONS = 100


def harden(
    model: Model,
    data: Data,
    *,
    out: PathLike,
    dev: Data | None = None,
    method: str | None = None,
    actions: options.Names | None = None,
    warm_up_epochs: int | None = None,
    epochs: int | None = None,
    patience: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    precision: str = "fp32",
    limit: int | None = None,
    seed: int = 0,
    labels: options.Names | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """Train a model against attacks, into the folder `out`. The same call resumes.

    A classifier gets LexicalAT, after plain training if it is untrained (`"cnn"`, `"lstm"`, a bare
    encoder). A reader is retrained on generated distractors. Returns what `feint.train` does.
    """
    schedule = Schedule(epochs, patience, batch_size, learning_rate, limit, seed, precision)
    examples = read_data(data, text_column, label_column, encoding)
    held = None if dev is None else read_data(dev, text_column, label_column, encoding)
    if isinstance(examples, Questions):
        options.require_choice("method", method or "retrain", ["retrain"])
        options.require_unset(READERS, actions=actions, warm_up_epochs=warm_up_epochs, labels=labels)
        return _retrain(model, examples, held, out, schedule, device)
    options.require_choice("method", method or "lexicalat", ["lexicalat"])
    own = _lexicalat_settings(actions, lexicalat.Settings.warm_up_epochs if warm_up_epochs is None else warm_up_epochs)
    loaded, rows, held, recipe = classifier_and_splits(model, examples, held, labels, device, schedule, new_head=False)
    settings = schedule.resolve(loaded, len(rows.examples))
    recipe |= {"method": "lexicalat", **asdict(own)}
    return fit(out, recipe, lambda: lexicalat.LexicalAT(loaded, rows, held, settings, own), settings, seed)


def _retrain(
    model: Model, data: Questions, dev: Dataset | Questions | None, out: PathLike, schedule: Schedule, device: str
) -> dict[str, Any]:
    from feint.defences.retraining import Retraining  # these two take seconds to import
    from feint.models.transformer_reader import TransformerReader

    train, held, recipe = question_splits(data, dev, schedule.limit, DEV_QUESTIONS, schedule.seed)
    loaded = load_reader(model, device)
    if not isinstance(loaded, TransformerReader):
        raise FeintError(f"{loaded.name}: has no weights to train; put a shield before it instead (--shield)")
    reader = copy.deepcopy(loaded)  # it may be the caller's own
    settings = schedule.resolve(reader, len(train))
    recipe |= {"method": "retrain", "model": reader.fingerprint}
    return fit(out, recipe, lambda: Retraining(reader, train, held, settings, schedule.seed), settings, schedule.seed)


def _lexicalat_settings(actions: options.Names | None, warm_up_epochs: int) -> lexicalat.Settings:
    given = options.split_names("actions", actions) or ACTIONS
    names = [name.lower().replace("neighbor", "neighbour") for name in given]
    for name in names:
        options.require_choice("actions", name, ACTIONS)
    if len(names) < 2:
        raise FeintError(f"--actions {names[0]}: leaves the generator no choice; name two or more, as in keep,synonym")
    if "keep" not in names:
        warn("--actions has no keep, so every word that can be replaced will be")
    if warm_up_epochs < 0:
        raise FeintError(f"--warm-up-epochs must be 0 or more, not {warm_up_epochs}")
    return lexicalat.Settings(tuple(a for a in ACTIONS if a in names), warm_up_epochs)
