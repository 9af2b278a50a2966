"""Names, paths and functions to classifiers."""

import copy
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from feint.api.options import Names, split_names
from feint.api.sources import as_function, check_folder, names_a_reader, names_an_endpoint
from feint.data.examples import Dataset
from feint.data.labels import class_names, label_key
from feint.errors import FeintError
from feint.models import word_classifier
from feint.models.devices import pick_device, seeded
from feint.models.estimator import estimator_classifier, is_estimator
from feint.models.function_classifier import FunctionClassifier
from feint.models.nets import NETS
from feint.models.protocols import Classifier, Trainable
from feint.models.python_file import names_a_function
from feint.models.readers import Reader
from feint.models.vocabulary import Vocabulary
from feint.storage import PathLike

Model = PathLike | Callable[..., Any] | Classifier | Sequence[Any]


def load_classifier(model: Model, labels: Names | None, device: str, data: Dataset | None = None) -> Classifier:
    names = split_names("labels", labels)
    if isinstance(model, Reader) or names_a_reader(model):
        raise FeintError(
            f"{getattr(model, 'name', model)}: answers questions, but the data have no question and context"
        )
    if is_estimator(model):
        model = estimator_classifier(model)
    data_labels = class_names(data) if data else []
    if found := as_function(model, names or data_labels):
        function, name, source = found
        return FunctionClassifier(function, name, names, data_labels, source)
    loaded = model if isinstance(model, Classifier) else _stored(str(model), device)
    if getattr(loaded, "fresh", False):
        raise FeintError(f"{loaded.name}: has no trained classification head; `feint train` gives it one")
    return _renamed(loaded, names) if names else loaded


def load_trainable(model: Model, data: Dataset, labels: Names | None, device: str, new_head: bool) -> Trainable:
    """A model to train, never the caller's own object. An untrained one takes the data's classes."""
    names = split_names("labels", labels)
    classes = names or class_names(data)
    if isinstance(model, Trainable):
        loaded = copy.deepcopy(model)
    elif not isinstance(model, str | os.PathLike) or names_a_function(str(model)) or names_an_endpoint(model):
        raise FeintError("a function has no weights to train; name a model folder or a Hugging Face model")
    elif model in NETS:
        loaded = word_classifier.WordClassifier(str(model), Vocabulary.from_texts(data.texts), classes)
        loaded.module.to(pick_device(device))
    else:
        loaded = _stored(str(model), device)
        other_classes = {*map(label_key, classes)} != {*map(label_key, loaded.labels)}
        if loaded.fresh or (new_head and other_classes):
            loaded = _stored(str(model), device, classes)
    return _renamed(loaded, names) if names else loaded


def _stored(name: str, device: str, new_labels: Sequence[str] | None = None) -> Trainable:
    check_folder(name)
    if (Path(name) / word_classifier.DESCRIPTION).exists():
        with seeded(0):  # building a net draws random numbers
            return word_classifier.WordClassifier.load(Path(name), pick_device(device))
    from feint.models.transformer_classifier import TransformerClassifier  # seconds to import

    return TransformerClassifier(name, pick_device(device), new_labels)


def _renamed(model: Any, names: list[str]) -> Any:
    old, new = [*map(label_key, model.labels)], [*map(label_key, names)]
    if len(old) != len(new) or (old != new and set(old) == set(new) and not _anonymous(old)):
        raise FeintError(
            f"--labels {','.join(names)}: must name the {len(old)} classes of {model.name} in its own "
            f"order, which is {', '.join(model.labels)}"
        )
    renamed = copy.copy(model)
    renamed.labels = names
    return renamed


def _anonymous(keys: Sequence[str]) -> bool:
    return all(key.removeprefix("label ").isdecimal() for key in keys)
