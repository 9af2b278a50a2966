"""Names, paths and functions to classifiers."""

import copy
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from feint.api.options import Names, split_names
from feint.api.sources import as_function, check_folder, names_a_reader, names_an_endpoint, names_code
from feint.data.examples import Dataset
from feint.data.labels import class_names, label_key
from feint.errors import FeintError
from feint.models import bidaf, word_classifier
from feint.models.devices import pick_device, seeded
from feint.models.estimator import EstimatorClassifier, is_estimator
from feint.models.estimator_files import estimator_file, load_estimator
from feint.models.function_classifier import FunctionClassifier
from feint.models.nets import NETS
from feint.models.onnx_files import onnx_classifier, onnx_file
from feint.models.protocols import Classifier, Trainable
from feint.models.readers import Reader
from feint.models.vectors import read_vectors
from feint.models.vocabulary import UNKNOWN, Vocabulary
from feint.storage import PathLike

Model = PathLike | Callable[..., Any] | Classifier | Sequence[Any]


@dataclass(frozen=True)
class Loading:
    """The options that say how a classifier is loaded."""

    labels: Names | None = None
    device: str = "auto"
    allow_pickle: bool = False

    def classifier(self, model: Model, data: Dataset | None = None) -> Classifier:
        names = split_names("labels", self.labels)
        if isinstance(model, Reader) or names_a_reader(model):
            raise FeintError(
                f"{getattr(model, 'name', model)}: answers questions, but the data have no question and context"
            )
        data_labels, fields = (class_names(data), data.fields) if data else ([], ("text",))
        if isinstance(model, Classifier):
            loaded = model
        elif is_estimator(model):
            loaded = EstimatorClassifier(model, pairs=len(fields) == 2)
        elif found := as_function(model, names or data_labels, fields):
            return FunctionClassifier(found[0], found[1], names, data_labels, found[2], pairs=len(fields) == 2)
        else:
            loaded = self._from_files(str(model), names, data_labels, len(fields) == 2)
        if getattr(loaded, "fresh", False):
            raise FeintError(f"{loaded.name}: has no trained classification head; `feint train` gives it one")
        if len(fields) == 2 and isinstance(loaded, word_classifier.WordClassifier):
            raise FeintError(f"{loaded.name}: reads single texts, not pairs; choose one with --text-column")
        return _renamed(loaded, names) if names else loaded

    def _from_files(self, name: str, names: list[str] | None, data_labels: list[str], pairs: bool) -> Classifier:
        check_folder(name)
        if path := estimator_file(Path(name)):
            return EstimatorClassifier(load_estimator(path, self.allow_pickle), name, pairs)
        if path := onnx_file(Path(name)):
            return onnx_classifier(path, names, data_labels)
        return _stored(name, self.device)

    def trainable(
        self, model: Model, data: Dataset, new_head: bool = False, vectors: PathLike | None = None
    ) -> Trainable:
        """A model to train, never the caller's own object. An untrained one takes the data's classes."""
        names = split_names("labels", self.labels)
        classes = names or class_names(data)
        if vectors is not None and not (isinstance(model, str) and model in NETS):
            raise FeintError("--vectors is for a new net: name cnn or lstm as the model")
        if isinstance(model, Trainable):
            loaded = copy.deepcopy(model)
        elif not isinstance(model, str | os.PathLike) or names_code(model) or names_an_endpoint(model):
            raise FeintError("a function has no weights to train; name a model folder or a Hugging Face model")
        elif (Path(model) / bidaf.DESCRIPTION).exists():
            raise FeintError(f"{model}: answers questions, but the data have no question and context")
        elif estimator_file(Path(model)) or onnx_file(Path(model)):
            raise FeintError(f"{model}: has no weights that Feint can train")
        elif model in NETS:
            words = Vocabulary.from_texts(data.texts)
            pretrained = {} if vectors is None else read_vectors(str(vectors), words.words[UNKNOWN + 1 :])
            loaded = word_classifier.WordClassifier.new(str(model), words, classes, pretrained)
            loaded.module.to(pick_device(self.device))
        else:
            check_folder(str(model))
            loaded = _stored(str(model), self.device)
            other_classes = {*map(label_key, classes)} != {*map(label_key, loaded.labels)}
            if loaded.fresh or (new_head and other_classes):
                loaded = _stored(str(model), self.device, classes)
        require_single_label(loaded)
        return _renamed(loaded, names) if names else loaded


def require_single_label(model: Classifier) -> None:
    if getattr(model, "multi_label", False):
        raise FeintError(f"{model.name}: is a multi-label model, which only `feint attack` takes")


def _stored(name: str, device: str, new_labels: Sequence[str] | None = None) -> Trainable:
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
