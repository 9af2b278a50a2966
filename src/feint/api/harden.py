"""`feint.harden`."""

from dataclasses import asdict
from typing import Any

from feint.api import options
from feint.api.fitting import Schedule, classifier_and_splits, fit
from feint.api.load import Model
from feint.attacks.policy import ACTIONS
from feint.data.examples import Data, read_examples
from feint.defences import lexicalat
from feint.errors import FeintError
from feint.storage import PathLike


def harden(
    model: Model,
    data: Data,
    *,
    out: PathLike,
    dev: Data | None = None,
    method: str | None = None,
    actions: options.Names | None = None,
    warm_up_epochs: int = options.WARM_UP_EPOCHS,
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
    """Train a model against attacks, into the folder `out`. The same call resumes.

    An untrained model (`"cnn"`, `"lstm"`, a bare encoder) is first trained plainly. Returns what
    `feint.train` does.
    """
    schedule = Schedule(epochs, patience, batch_size, learning_rate, seed)
    options.require_choice("method", method or options.METHOD, ["lexicalat"])
    own = _lexicalat_settings(actions, warm_up_epochs)
    examples = read_examples(data, text_column, label_column, encoding)
    held = None if dev is None else read_examples(dev, text_column, label_column, encoding)
    loaded, rows, held, recipe = classifier_and_splits(model, examples, held, labels, device, seed, new_head=False)
    settings = schedule.resolve(loaded, len(rows.examples))
    recipe |= {"method": "lexicalat", **asdict(own)}
    return fit(out, recipe, lambda: lexicalat.LexicalAT(loaded, rows, held, settings, own), settings, seed)


def _lexicalat_settings(actions: options.Names | None, warm_up_epochs: int) -> lexicalat.Settings:
    given = options.split_names("actions", actions) or ACTIONS
    names = [name.lower().replace("neighbor", "neighbour") for name in given]
    for name in names:
        options.require_choice("actions", name, ACTIONS)
    if names == ["keep"]:
        raise FeintError("--actions keep: leaves the generator nothing to do; add a replacement")
    if warm_up_epochs < 0:
        raise FeintError(f"--warm-up-epochs must be 0 or more, not {warm_up_epochs}")
    return lexicalat.Settings(tuple(a for a in ACTIONS if a in names), warm_up_epochs)
