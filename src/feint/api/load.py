"""Names, paths and functions to models."""

import copy
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from feint.api.options import Names, split_names
from feint.data.examples import Dataset
from feint.data.labels import class_names, label_key
from feint.errors import FeintError
from feint.models import folders, word_classifier
from feint.models.devices import pick_device, seeded
from feint.models.function_classifier import FunctionClassifier
from feint.models.nets import NETS
from feint.models.protocols import Classifier, Trainable
from feint.models.python_file import import_function, names_a_function
from feint.models.vocabulary import Vocabulary
from feint.storage import PathLike

Model = PathLike | Callable[..., Any] | Classifier


def load(model: Model, *, labels: Names | None = None, device: str = "auto") -> Classifier:
    """Load a Hugging Face name or folder, a Feint model folder, or a function (`file.py:name`).

    `labels` names a classifier's classes in the order of its output.
    """
    return load_classifier(model, labels, device)


def load_classifier(model: Model, labels: Names | None, device: str, data: Dataset | None = None) -> Classifier:
    names = split_names("labels", labels)
    if found := as_function(model):
        function, name, source = found
        return FunctionClassifier(function, name, names, class_names(data) if data else (), source)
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
    elif not isinstance(model, str | os.PathLike) or names_a_function(str(model)):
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


def as_function(model: object) -> tuple[Callable[..., Any], str, str] | None:
    """If the model is a function or names one: that function, its name, and its file's checksum."""
    if isinstance(model, str | os.PathLike):
        if not names_a_function(str(model)):
            return None
        function, source = import_function(str(model))
        return function, str(model), source
    if isinstance(model, Classifier):
        return None
    if not callable(model):
        raise FeintError(f"a model is a name, a folder or a function, not a {type(model).__name__}")
    return model, getattr(model, "__name__", type(model).__name__), ""


def check_folder(name: str) -> None:
    """Refuse what can be no hub name and is no model folder, and verify a folder that Feint wrote."""
    path = Path(name)
    if (path / folders.CARD).exists():
        folders.read_card(path)
    elif path.with_name(f"{path.name or '_'}.partial").is_dir():
        raise FeintError(f"{name}: its training has not finished; repeat that command to resume it")
    elif path.is_file():
        raise FeintError(f"{name}: is a file; a model is a folder, a Hugging Face name or file.py:function")
    elif path.is_dir() and not (path / "config.json").exists():
        raise FeintError(f"{name}: is no model folder: it holds neither {folders.CARD} nor config.json")
    elif not path.exists() and (path.is_absolute() or name.startswith(".") or name.count("/") > 1):
        raise FeintError(f"{name}: no such folder")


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
