"""`feint.load`."""

from typing import Any

from feint.api.classifiers import Loading, Model
from feint.api.options import Names
from feint.api.readers import ReaderSource, load_reader, members
from feint.api.sources import as_function, names_a_reader
from feint.models.estimator import is_estimator
from feint.models.function_classifier import FunctionClassifier
from feint.models.function_reader import FunctionReader, is_reader
from feint.models.readers import Reader


def load(
    model: Model | ReaderSource, *, labels: Names | None = None, device: str = "auto", allow_pickle: bool = False
) -> Any:
    """Load a classifier or a reader once, to pass it to other functions or to call it.

    `model` is a Hugging Face name or folder, a Feint model folder, a model file, or a function. A list
    of readers makes an ensemble. `labels` names a classifier's classes in the order of its output.

    >>> feint.load("models/plain").logits(["a fine film"])
    >>> feint.load("deepset/tinyroberta-squad2")([(question, context)])[0].text
    """
    if isinstance(model, Reader) or members(model) is not None or names_a_reader(model):
        return load_reader(model, device)
    if labels is None and not is_estimator(model) and (found := as_function(model)):
        function, name, source = found
        return FunctionReader(*found) if is_reader(function) else FunctionClassifier(function, name, None, (), source)
    return Loading(labels, device, allow_pickle).classifier(model)
