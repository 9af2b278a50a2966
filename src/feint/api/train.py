"""`feint.train`."""

from functools import partial
from typing import Any

from feint.api import options
from feint.api.classifiers import Loading, Model
from feint.api.fitting import Schedule, fit
from feint.api.reader_training import ReaderJob
from feint.api.selectors import SelectorDesign, train_selector
from feint.api.shield import minimal_context
from feint.api.tasks import CLASSIFIERS, READERS, read_data
from feint.api.training_data import classifier_and_splits
from feint.data.examples import Data
from feint.data.questions import Questions
from feint.errors import FeintError
from feint.storage import PathLike
from feint.training.plain import Plain


def train(
    model: Model,
    data: Data,
    *,
    out: PathLike,
    dev: Data | None = None,
    epochs: int | None = None,
    patience: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    precision: str = "fp32",
    max_minutes: float | None = None,
    vectors: PathLike | None = None,
    size: int | None = None,
    limit: int | None = None,
    seed: int = 0,
    kind: str | None = None,
    base: str | None = None,
    word_match: bool = False,
    keep: int | None = None,
    confidence: float | None = None,
    labels: options.Names | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """Train `"cnn"`, `"lstm"`, `"bidaf"`, a `"selector"`, or a model by its name or folder, into the folder `out`.

    The same call resumes. Returns the dev figures of the epoch that was kept, and the learning curves
    as `history`; for a selector, also `recall`, `accuracy` and `confusion` on the dev questions.
    """
    schedule = Schedule(epochs, patience, batch_size, learning_rate, limit, seed, precision, max_minutes)
    examples = read_data(data, text_column, label_column, encoding)
    held = None if dev is None else read_data(dev, text_column, label_column, encoding)
    selecting = {"kind": kind, "base": base, "word_match": word_match, "keep": keep, "confidence": confidence}
    if isinstance(examples, Questions):
        if model != "selector":
            options.require_unset(READERS, labels=labels, **selecting)
            return ReaderJob(examples, held, out, schedule, device).train(model, vectors, size)
        options.require_unset("a selector", labels=labels, vectors=vectors, size=size)
        design = SelectorDesign(kind or "cross-encoder", base, word_match)
        return train_selector(design, examples, held, out, schedule, minimal_context(keep, confidence), device)
    if model in ("selector", "bidaf"):
        raise FeintError(f"{examples.source}: `feint train {model}` takes questions, and these are labelled texts")
    options.require_unset(CLASSIFIERS, size=size, **selecting)
    load = partial(Loading(labels, device).trainable, model, new_head=True, vectors=vectors)
    loaded, rows, held, recipe = classifier_and_splits(load, examples, held, labels, schedule)
    settings = schedule.resolve(loaded, len(rows.examples))
    return fit(out, {**recipe, "method": "plain"}, lambda: Plain(loaded, rows, held, settings), settings, seed)
