"""What kind of model a name or an object is, and loading it as a classifier or a reader.

torch and transformers take seconds to import, and may not be installed. So each kind imports them only when it is
asked for.
"""

import copy
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from feint.data.examples import Dataset
from feint.data.labels import class_names, label_key
from feint.data.tables import read_text
from feint.errors import FeintError, needs_extra
from feint.models import folders, functions, onnx_graphs, scikit_learn
from feint.models.functions import FunctionClassifier, FunctionReader
from feint.models.protocols import Classifier, Fallback, Model, Reader, Refittable, Trainable
from feint.options.catalogue import ModelOptions
from feint.options.checks import per_label, refuse, split_names
from feint.registry import MODELS
from feint.storage import checksum
from feint.user_code import names_a_python_file

Loaded = TypeVar("Loaded", bound=Classifier)
Kind = (
    Literal["loaded", "ensemble", "function", "estimator", "onnx"]  # These need no torch.
    | Literal["net", "bidaf", "untrained", "transformer", "generative", "headed encoder"]
)
CLASSIFICATION, READING = "classification", "reading"
NEW_NETS = ("cnn", "lstm")


class Source(NamedTuple):
    """What a model is, as far as that shows without running it."""

    kind: Kind
    task: str | None  # A function or an endpoint could serve either task.
    file: Path | None = None  # The file of an estimator or an ONNX graph, which may lie in the folder that was named.


# The first of these files that a folder holds tells its kind.
MARKERS = {
    folders.NET: Source("net", CLASSIFICATION),
    folders.BIDAF: Source("bidaf", READING),
    **dict.fromkeys((folders.HEAD, folders.PICKLED_HEAD, folders.SETFIT), Source("headed encoder", CLASSIFICATION)),
}


def is_name(model: object) -> bool:
    """Whether the model is given as a string or path, and not as an object."""
    return isinstance(model, str | os.PathLike)


def identify(model: Any, revision: str | None = None) -> Source:
    """The kind of model, and its task if that is known. Whatever is no model is refused."""
    if isinstance(model, Reader | Classifier):
        return Source("loaded", READING if isinstance(model, Reader) else CLASSIFICATION)
    if _encoder_and_head(model):
        return Source("headed encoder", CLASSIFICATION)
    if _members(model) is not None:
        return Source("ensemble", READING)
    if scikit_learn.is_estimator(model):
        return Source("estimator", CLASSIFICATION)
    if callable(model) or names_a_python_file(model) or functions.names_an_endpoint(model):
        return Source("function", CLASSIFICATION if functions.is_transformers_pipeline(model) else None)
    if not is_name(model):
        raise FeintError(f"a model is a name, a folder, a function or a fitted estimator, not a {type(model).__name__}")
    return _identify_name(str(model), revision)


def _identify_name(name: str, revision: str | None) -> Source:
    path = Path(name)
    if marker := next((marker for marker in MARKERS if (path / marker).exists()), None):
        return MARKERS[marker]
    graphs = ("model.onnx", "onnx/model.onnx") if path.is_dir() and not any(path.glob("*.safetensors")) else ()
    file = next((path / part for part in (folders.ESTIMATOR, *graphs) if (path / part).is_file()), path)
    if file.suffix.lower() in (".onnx", *scikit_learn.SUFFIXES) and not file.is_dir():
        if not file.exists():
            raise FeintError(f"{file}: no such file")
        return Source("onnx" if file.suffix.lower() == ".onnx" else "estimator", CLASSIFICATION, file)
    if not (path / folders.CONFIG).exists() and not (path / folders.ADAPTER).exists():
        # A fixed folder that holds only a shield says how to put a function or an endpoint behind it.
        _behind_fix(name, None, ModelOptions())
        if name in (*NEW_NETS, "bidaf"):
            return Source("untrained", READING if name == "bidaf" else CLASSIFICATION)
        _require_hub_name(name)
    with needs_extra("torch", name):
        from feint.models.huggingface import hub
    design = hub.design_of(name, revision)
    if design.endswith("decoder"):
        return Source("generative", READING)
    kind: Kind = design if design == "headed encoder" else "transformer"
    return Source(kind, READING if design == "extractive" else CLASSIFICATION)


def _require_hub_name(name: str) -> None:
    """The name is no model on this machine. Say why, unless it may be one on the Hugging Face hub."""
    path = Path(name)
    if name.startswith(("http://", "https://")):
        raise FeintError('a model behind a URL is named by a file: put url = "..." in, say, model.toml')
    _verify(name)
    if path.with_name(f"{path.name or '_'}.partial").is_dir():
        raise FeintError(f"{name}: its training has not finished; repeat that command to resume it")
    if path.is_file():
        raise FeintError(f"{name}: a model file ends in .onnx, .skops, .joblib, .pkl or .toml; or name its folder")
    if path.is_dir():
        raise FeintError(f"{name}: is no model folder: it holds no {folders.CARD}, config.json or {folders.ADAPTER}")
    if path.is_absolute() or name.startswith(".") or name.count("/") > 1:
        raise FeintError(f"{name}: no such folder")


def _encoder_and_head(model: Any) -> tuple[Any, Any] | None:
    """The two parts of a `SetFitModel`, or of a pair. None for any other model."""
    if hasattr(model, "model_body") and hasattr(model, "model_head"):
        return model, model.model_head
    match model:
        case [encoder, head] if scikit_learn.is_estimator(head) or scikit_learn.is_torch_head(head):
            return encoder, head
    return None


def _members(model: object) -> list[Any] | None:
    """The readers of an ensemble, which is a list or names joined by `+`. None for any other model."""
    if isinstance(model, str) and "+" in model and not Path(model.rpartition(".py:")[0] + ".py").exists():
        return None if Path(model).exists() else model.split("+")
    return list(model) if isinstance(model, list | tuple) else None


def is_refittable(model: object) -> bool:
    """Whether this is or names a model that learns by being fitted anew."""
    if isinstance(model, Classifier):
        return isinstance(model.plain, Refittable)
    try:
        return identify(model).kind in ("estimator", "headed encoder")
    except FeintError:  # Loading it says what is wrong, and knows the revision.
        return False


def load(model: Any, options: ModelOptions, task: str | None = None, data: Dataset | None = None) -> Model:
    """A classifier or a reader. Without a `task` the model decides, and a function is asked a sample question."""
    task = task or _identified(model, options).task
    if task is None and not options.given("labels", "output", "fallback"):
        function = functions.as_function(model)
        assert function
        return FunctionReader(function) if functions.is_reader(function) else FunctionClassifier(function, None)
    return load_reader(model, options) if task == READING else load_classifier(model, options, data)


def load_classifier(model: Any, options: ModelOptions, data: Dataset | None = None) -> Classifier:
    """A trained classifier. The `data` help where a function's output does not name its classes."""
    source = _identified(model, options, CLASSIFICATION)
    names = split_names("labels", options.labels) or []
    data_labels = class_names(data) if data else []
    fields = data.fields if data else ("text",)
    pairs = len(fields) == 2
    loaded: Classifier
    if source.kind == "loaded":
        loaded = model.plain
    elif source.kind == "estimator" and source.file:
        estimator = scikit_learn.load_estimator(source.file, options.allow_pickle)
        loaded = scikit_learn.EstimatorClassifier(estimator, str(model), pairs, checksum(source.file))
        if source.file.name == folders.ESTIMATOR:
            folders.restore_decisions(loaded, source.file.with_name(folders.CARD))
    elif source.kind == "headed encoder":
        loaded = _load_headed_encoder(model, options)
    elif source.kind == "estimator":
        loaded = scikit_learn.EstimatorClassifier(model, pairs=pairs)
    elif source.file:
        loaded = _load_onnx(source.file, names, data_labels, options.output)
    elif function := functions.as_function(model, names or data_labels, fields):
        loaded = FunctionClassifier(function, names, data_labels, pairs, options.output)
    else:
        loaded = _load_torch_classifier(str(model), source, options)
    if loaded.fresh:
        raise FeintError(f"{loaded.name}: has no trained classification head; `feint train` gives it one")
    loaded = _fitted_to(loaded, names, pairs, _fallback(options, model))
    return _behind_fix(model, loaded, options) or loaded.deployed


def load_trainable(
    model: Any, options: ModelOptions, data: Dataset, vectors: Any = None, new_head: bool = False
) -> Trainable:
    """A model to train, which is never the caller's own object.

    An untrained one takes the classes of the data. With `new_head`, so does a trained one that has other classes.
    It has no fallback in force, but keeps any as its `intended_fallback`.
    """
    names = split_names("labels", options.labels) or []
    classes, fallback = names or class_names(data), _fallback(options, model)
    pairs = len(data.fields) == 2
    if isinstance(model, str) and model in NEW_NETS:
        _refuse_foreign_options(model, Source("untrained", CLASSIFICATION), options, CLASSIFICATION)
        with needs_extra("torch", model):
            from feint.models.nets import WordClassifier
        net = WordClassifier.new(model, data.inputs, classes, vectors, options.device)
        net.multi_label = data.multi_label
        return _fitted_to(net, [], False, fallback)
    if vectors is not None:
        raise FeintError("--vectors is for a new net: name cnn or lstm as the model")
    source = _identified(model, options, CLASSIFICATION)
    if isinstance(model, Classifier) and isinstance(model.plain, Trainable):
        return _fitted_to(copy.deepcopy(model.plain), names, pairs, fallback)
    if source.file or source.kind == "headed encoder":
        raise FeintError(f"{model}: has no weights that Feint can train")
    if source.kind not in ("net", "transformer", "generative"):
        raise FeintError("a function has no weights to train; name a model folder or a Hugging Face model")
    loaded = _load_torch_classifier(str(model), source, options)
    other_classes = {*map(label_key, classes)} != {*map(label_key, loaded.labels)}
    if loaded.fresh or (new_head and (other_classes or (data.multi_label and not loaded.multi_label))):
        loaded = _load_torch_classifier(str(model), source, options, classes, data.multi_label)
    return _fitted_to(loaded, names, pairs, fallback)


def single_label(model: Loaded) -> Loaded:
    """The same model, or a refusal if it can give a text several labels."""
    if model.multi_label:
        raise FeintError(f"{model.name}: is a multi-label model, which only `feint attack`, `train` and `harden` take")
    return model


def load_reader(model: Any, options: ModelOptions) -> Reader:
    """A reader, or an ensemble of readers."""
    if (members := _members(model)) is not None:
        if not members or not all(members):
            raise FeintError(f"{model!r}: an ensemble needs readers, as in first+second")
        return MODELS.find("ensemble")([load_reader(member, options) for member in members])
    source = _identified(model, options, READING)
    if isinstance(model, Reader):
        return model
    if function := functions.as_function(model):
        return FunctionReader(function)
    reader = _load_torch_reader(str(model), source, options)
    return _behind_fix(model, reader, options) or reader


def _behind_fix(name: Any, plain: Model | None, options: ModelOptions) -> Any:
    """The model behind all that `feint fix` put around it, or None if that did not write the folder."""
    is_fixed = is_name(name) and Path(name, folders.FIX).is_file()
    return MODELS.find("fixed")(Path(name), plain, options) if is_fixed else None


def _identified(model: Any, options: ModelOptions, task: str | None = None) -> Source:
    """The source of a model that is about to be loaded, once it has proved to suit the options and the task."""
    if task and is_name(model):
        _verify(model)
    source = identify(model, options.revision)
    name = model if is_name(model) else getattr(model, "name", type(model).__name__)
    # A generative model can be given a classifier's head, and a bare encoder is refused with a closer cause.
    if task == CLASSIFICATION and source.task == READING and source.kind != "generative":
        raise FeintError(f"{name}: answers questions, but the data have no question and context")
    if task == READING and source.task == CLASSIFICATION and source.kind != "transformer":
        raise FeintError(f"{name}: is a classifier, but the data are questions")
    if source.kind == "untrained":
        raise FeintError(f"{name}: is untrained; run `feint train {name}` first, and name its folder")
    _refuse_foreign_options(model, source, options, task or source.task)
    return source


def _refuse_foreign_options(model: Any, source: Source, options: ModelOptions, task: str | None) -> None:
    if source.kind == "ensemble":  # Each of its members is checked.
        return
    is_on_hub = source.kind in ("transformer", "generative", "headed encoder") and is_name(model)
    if options.revision is not None and (not is_on_hub or Path(model).exists()):
        refuse(["revision"], f"{model if is_name(model) else 'this model'}, which is no name on the Hugging Face hub")
    if options.prompt is not None and source.kind != "generative":
        refuse(["prompt"], "any model but a generative one from Hugging Face; an endpoint's file has its own")
    refuse(options.given("fallback", "output") if task == READING else [], "a reader")
    refuse([] if source.kind in ("function", "onnx") else options.given("output"), "a model that is no function")


def _verify(name: str) -> None:
    """Check the files of a folder that Feint wrote."""
    if Path(name, folders.CARD).is_file():
        folders.read_card(Path(name))


def _fallback(options: ModelOptions, model: object) -> Fallback | None:
    """The rule that `--fallback` gives, or else that of a model which is loaded already."""
    if options.fallback is None:
        return model.fallback if isinstance(model, Classifier) else None
    match list(per_label("fallback", options.fallback).items()):
        case [(str(label), confidence)] if 0 < confidence < 1:
            return Fallback(label, confidence)
    raise FeintError(
        f"--fallback {options.fallback}: expected one label and a confidence between 0 and 1, as in other=0.5"
    )


def _load_onnx(path: Path, labels: Sequence[str], data_labels: Sequence[str], output: str | None) -> Classifier:
    """A transformer, or a graph that takes the texts themselves."""
    session = onnx_graphs.Session(path)
    if "input_ids" not in session.inputs:
        return FunctionClassifier(onnx_graphs.text_function(path, session), labels, data_labels, output=output)
    refuse(["output"] if output else [], f"{path}, a transformer, which always gives logits")
    with needs_extra("torch", f"{path}, for its tokenizer"):
        from feint.models.huggingface.classifier import OnnxTransformer
    return OnnxTransformer(path, session)


def _load_headed_encoder(model: Any, options: ModelOptions) -> Classifier:
    """A sentence encoder with a head. One that is an object of the user's needs no torch."""
    encoder, head = _encoder_and_head(model) or (model, None)
    if not is_name(encoder):
        return scikit_learn.HeadClassifier(scikit_learn.Encoder(encoder), head, getattr(encoder, "labels", None))
    with needs_extra("torch", str(encoder)):
        from feint.models.huggingface.sentence_encoder import SentenceEncoder, load_with_head
    if head is None:
        return load_with_head(str(encoder), options)
    return scikit_learn.HeadClassifier(SentenceEncoder(str(encoder), options), head)


def _load_torch_classifier(
    name: str, source: Source, options: ModelOptions, new_labels: Sequence[str] | None = None, multi_label: bool = False
) -> Trainable:
    """One of Feint's word-level nets, or a Hugging Face classifier. With `new_labels`, the latter gets a new head."""
    with needs_extra("torch", name):
        from feint.models.nets import WordClassifier
        from feint.models.torch_modules import pick_device, seeded
    loaded: Trainable
    if source.kind == "net":
        with seeded(0):
            loaded = WordClassifier.load(Path(name), pick_device(options.device))
        folders.restore_decisions(loaded, Path(name, folders.CARD))
        return loaded
    from feint.models.huggingface import hub
    from feint.models.huggingface.classifier import TransformerClassifier

    loaded = TransformerClassifier(name, pick_device(options.device), new_labels, options.revision, multi_label)
    if not loaded.fresh:
        folders.restore_decisions(loaded, hub.find_file(name, loaded.commit, folders.CARD))
    return loaded


def _load_torch_reader(name: str, source: Source, options: ModelOptions) -> Reader:
    with needs_extra("torch", name):
        from feint.models.torch_modules import pick_device, seeded
    device = pick_device(options.device)
    # Building a net draws random numbers, and the caller's random state must stay as it is.
    with seeded(0):
        if source.kind == "bidaf":
            return MODELS.find("bidaf").load(Path(name), device)
        from feint.models.huggingface.readers import GenerativeReader, TransformerReader

        if source.kind != "generative":
            return TransformerReader(name, device, options.revision)
        prompt = options.prompt  # A prompt has slots in braces, and anything else names a file that holds one.
        if prompt is not None and not (isinstance(prompt, str) and "{" in prompt):
            prompt = read_text(Path(prompt)).replace("\r\n", "\n").strip()
        return GenerativeReader(name, device, options.revision, prompt)


def _fitted_to(model: Loaded, names: list[str], pairs: bool, fallback: Fallback | None) -> Loaded:
    """The model under the user's names for its classes, or a refusal if it cannot read the data.

    Its present names in another order are refused as a mistake.
    """
    if pairs and not model.reads_pairs:
        raise FeintError(f"{model.name}: reads single texts, not pairs; choose one with --text-column")
    if fallback and fallback != model.intended_fallback:
        model = copy.copy(model)
        model.intended_fallback = fallback
    if not names or names == model.labels:
        return model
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
