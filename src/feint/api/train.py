"""`feint.train`."""

from typing import Any

from feint.api import options
from feint.api.fitting import Schedule, classifier_and_splits, fit
from feint.api.load import Model
from feint.data.examples import Data, read_examples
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
    seed: int = 0,
    labels: options.Names | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """Train `"cnn"`, `"lstm"` or a Hugging Face model into the folder `out`. The same call resumes.

    Returns the dev figures of the epoch that was kept, and the learning curves as `history`.
    """
    schedule = Schedule(epochs, patience, batch_size, learning_rate, seed)
    examples = read_examples(data, text_column, label_column, encoding)
    held = None if dev is None else read_examples(dev, text_column, label_column, encoding)
    loaded, rows, held, recipe = classifier_and_splits(model, examples, held, labels, device, seed, new_head=True)
    settings = schedule.resolve(loaded, len(rows.examples))
    return fit(out, {**recipe, "method": "plain"}, lambda: Plain(loaded, rows, held, settings), settings, seed)
