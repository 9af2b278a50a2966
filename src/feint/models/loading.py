"""Loading a classifier or a reader from whatever names it.

torch and transformers take seconds to import, so each kind of model is imported only when it is asked for.
"""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from feint.data.examples import Dataset
from feint.data.labels import class_names, label_key
from feint.data.tables import read_text
from feint.errors import FeintError
from feint.models import folders
from feint.models.estimator import EstimatorClassifier
from feint.models.estimator_files import load_estimator
from feint.models.function_classifier import FunctionClassifier
from feint.models.function_reader import FunctionReader
from feint.models.object_classifier import ClassifierLike, ObjectClassifier
from feint.models.onnx_files import onnx_classifier
from feint.models.protocols import Classifier, Refittable, Trainable
from feint.models.readers import Reader
from feint.models.sources import (
    as_function,
    check_folder,
    estimator_file,
    is_estimator,
    is_name,
    names_a_function,
    names_a_generative_model,
    names_a_reader,
    onnx_file,
)
from feint.options.checks import refuse, split_names
from feint.options.groups import ModelOptions
from feint.storage import checksum

Loaded = TypeVar("Loaded", bound=Classifier)
NEW_NETS = ("cnn", "lstm")
SINGLE_TEXTS = "reads single texts, not pairs; choose one with --text-column"
NOT_A_CLASSIFIER = "answers questions, but the data have no question and context"


def load_classifier(model: Any, options: ModelOptions, data: Dataset | None = None) -> Classifier:
    """A trained classifier. The `data` help where a function's output does not name its classes."""
    names = split_names("labels", options.labels)
    _check_revision(model, options)
    if isinstance(model, Reader) or names_a_reader(model, options.revision):
        raise FeintError(f"{model if is_name(model) else model.name}: {NOT_A_CLASSIFIER}")
    data_labels = class_names(data) if data else []
    fields = data.fields if data else ("text",)
    pairs = len(fields) == 2
    if not _has_unknown_output(model):
        _refuse_output(options, "a model that is no function")
    if isinstance(model, ClassifierLike):
        loaded = model if isinstance(model, Classifier) else ObjectClassifier(model)
    elif is_estimator(model):
        loaded = EstimatorClassifier(model, pairs=pairs)
    elif function := as_function(model, names or data_labels, fields):
        return FunctionClassifier(function, names, data_labels, pairs, options.output)
    else:
        check_folder(str(model))
        if path := estimator_file(Path(model)):
            loaded = EstimatorClassifier(load_estimator(path, options.allow_pickle), str(model), pairs, checksum(path))
        elif path := onnx_file(Path(model)):
            loaded = onnx_classifier(path, names, data_labels, options.output)
        else:
            loaded = _load_torch_classifier(str(model), options)
    if loaded.fresh:
        raise FeintError(f"{loaded.name}: has no trained classification head; `feint train` gives it one")
    if pairs and not loaded.reads_pairs:
        raise FeintError(f"{loaded.name}: {SINGLE_TEXTS}")
    return _renamed(loaded, names) if names else loaded


def is_refittable(model: object) -> bool:
    """Whether this is or names a model that learns by being fitted anew."""
    if is_name(model):
        return estimator_file(Path(str(model))) is not None
    return is_estimator(model) or isinstance(model, Refittable)


def load_trainable(
    model: Any, options: ModelOptions, data: Dataset, vectors: Any = None, new_head: bool = False
) -> Trainable:
    """A model to train, which is never the caller's own object.

    An untrained one takes the classes of the data. With `new_head`, so does a trained one that has other classes.
    """
    names = split_names("labels", options.labels)
    classes = names or class_names(data)
    new_net = isinstance(model, str) and model in NEW_NETS
    if vectors is not None and not new_net:
        raise FeintError("--vectors is for a new net: name cnn or lstm as the model")
    _check_revision(model, options)
    if isinstance(model, Trainable):
        loaded = copy.deepcopy(model)
    elif not is_name(model) or names_a_function(model):
        raise FeintError("a function has no weights to train; name a model folder or a Hugging Face model")
    elif (Path(model) / folders.BIDAF).exists():
        raise FeintError(f"{model}: {NOT_A_CLASSIFIER}")
    elif estimator_file(Path(model)) or onnx_file(Path(model)):
        raise FeintError(f"{model}: has no weights that Feint can train")
    elif new_net:
        from feint.models.word_classifier import WordClassifier

        loaded = WordClassifier.new(model, data.inputs, classes, vectors, options.device)
        loaded.multi_label = data.multi_label
    else:
        check_folder(str(model))
        loaded = _load_torch_classifier(str(model), options)
        other_classes = {*map(label_key, classes)} != {*map(label_key, loaded.labels)}
        if loaded.fresh or (new_head and (other_classes or (data.multi_label and not loaded.multi_label))):
            loaded = _load_torch_classifier(str(model), options, classes, data.multi_label)
    if len(data.fields) == 2 and not loaded.reads_pairs:
        raise FeintError(f"{loaded.name}: {SINGLE_TEXTS}")
    return _renamed(loaded, names) if names else loaded


def single_label(model: Loaded) -> Loaded:
    """The same model, or a refusal if it can give a text several labels."""
    if model.multi_label:
        raise FeintError(f"{model.name}: is a multi-label model, which only `feint attack`, `train` and `harden` take")
    return model


def load_single_reader(model: Any, options: ModelOptions) -> Reader:
    """A reader that is no ensemble."""
    _check_revision(model, options)
    _refuse_output(options, "a reader")
    if options.prompt is not None and not names_a_generative_model(model, options.revision):
        refuse(["prompt"], "any model but a generative one from Hugging Face; an endpoint's file has its own")
    if isinstance(model, Reader):
        return model
    is_net = is_name(model) and (model in NEW_NETS or (Path(model) / folders.NET).exists())
    if is_net or isinstance(model, ClassifierLike):
        raise FeintError(f"{model if is_net else model.name}: is a classifier, but the data are questions")
    if function := as_function(model):
        return FunctionReader(function)
    check_folder(str(model))
    from feint.models.bidaf import BiDAF
    from feint.models.devices import pick_device, seeded

    # Building a net draws random numbers, and the caller's random state must stay as it is.
    with seeded(0):
        if (Path(model) / folders.BIDAF).exists():
            return BiDAF.load(Path(model), pick_device(options.device))
        if model == "bidaf":
            raise FeintError("bidaf: is untrained; run `feint train bidaf` first, and name its folder")
        from feint.models.generative_reader import GenerativeReader
        from feint.models.transformer_reader import TransformerReader

        if names_a_generative_model(model, options.revision):
            return GenerativeReader(str(model), pick_device(options.device), options.revision, _prompt(options))
        return TransformerReader(str(model), pick_device(options.device), options.revision)


def _prompt(options: ModelOptions) -> str | None:
    """A prompt has slots in braces, and anything else names a file that holds one."""
    prompt = options.prompt
    if prompt is None or (isinstance(prompt, str) and "{" in prompt):
        return prompt
    return read_text(Path(prompt)).replace("\r\n", "\n").strip()


def _check_revision(model: Any, options: ModelOptions) -> None:
    if options.revision is None:
        return
    if not is_name(model) or names_a_function(model) or Path(model).exists() or model in (*NEW_NETS, "bidaf"):
        refuse(["revision"], f"{model if is_name(model) else 'this model'}, which is no name on the Hugging Face hub")


def _refuse_output(options: ModelOptions, subject: str) -> None:
    if options.output is not None:
        refuse(["output"], subject)


def _has_unknown_output(model: Any) -> bool:
    """Whether this is or names a function, an endpoint or an ONNX graph, whose scores could have either form."""
    if is_name(model):
        return names_a_function(model) or onnx_file(Path(model)) is not None
    return not (isinstance(model, ClassifierLike) or is_estimator(model))


def _load_torch_classifier(
    name: str, options: ModelOptions, new_labels: Sequence[str] | None = None, multi_label: bool = False
) -> Trainable:
    """One of Feint's word-level nets, or a Hugging Face classifier."""
    from feint.models.devices import pick_device, seeded
    from feint.models.word_classifier import WordClassifier

    if (Path(name) / folders.NET).exists():
        with seeded(0):
            return WordClassifier.load(Path(name), pick_device(options.device))
    from feint.models.transformer_classifier import TransformerClassifier

    return TransformerClassifier(name, pick_device(options.device), new_labels, options.revision, multi_label)


def _renamed(model: Loaded, names: list[str]) -> Loaded:
    """The model with other names for its classes. Its present names in another order are refused as a mistake."""
    old = [label_key(label) for label in model.labels]
    new = [label_key(name) for name in names]
    anonymous = all(key.removeprefix("label ").isdecimal() for key in old)
    if len(old) != len(new) or (old != new and set(old) == set(new) and not anonymous):
        raise FeintError(
            f"--labels {','.join(names)}: must name the {len(old)} classes of {model.name} in its own "
            f"order, which is {', '.join(model.labels)}"
        )
    renamed = copy.copy(model)
    renamed.labels = names
    return renamed
