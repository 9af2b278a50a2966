"""`feint.load`."""

from typing import Any

from feint.api.classifiers import Model, load_classifier
from feint.api.options import Names
from feint.api.readers import ReaderSource, load_reader, members
from feint.api.sources import as_function, names_a_reader
from feint.models.estimator import is_estimator
from feint.models.function_reader import FunctionReader, is_reader
from feint.models.readers import Reader


def load(model: Model | ReaderSource, *, labels: Names | None = None, device: str = "auto") -> Any:
    """Load a classifier or a reader once, to pass it to other functions or to call it.

    `model` is a Hugging Face name or folder, a Feint model folder, or a function. A list
    of readers makes an ensemble. `labels` names a classifier's classes in the order of its output.

    >>> feint.load("models/plain").logits(["a fine film"])
    >>> feint.load("deepset/tinyroberta-squad2")([(question, context)])[0].text
    """
    if isinstance(model, Reader) or members(model) is not None or names_a_reader(model):
        return load_reader(model, device)
    if not is_estimator(model) and (found := as_function(model)) and labels is None and is_reader(found[0]):
        return FunctionReader(*found)
    return load_classifier(model, labels, device)
