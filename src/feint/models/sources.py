"""What a model's name stands for: a function, an endpoint, a file, a folder or a name on the Hugging Face hub."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from feint.errors import FeintError
from feint.models import folders
from feint.models.pipeline_function import PipelineFunction
from feint.models.remote.settings import READING, Endpoint, read_endpoint
from feint.seeds import digest
from feint.user_code import import_from_file, names_a_python_file

PICKLES = (".pkl", ".pickle", ".joblib", ".sav")
SKOPS = ".skops"


class ModelFunction(NamedTuple):
    """A batch function that stands for a model, and where it came from."""

    function: Callable[..., Any]
    name: str
    source: str = ""  # A hash of the file or endpoint that it came from, which goes into its fingerprint.
    endpoint: Endpoint | None = None
    may_change_unseen: bool = False
    checksum: str | None = None  # This and the next are explained at `Model`.
    weights_are_hidden: bool = True


def is_name(model: object) -> bool:
    """Whether the model is given as a string or path, and not as an object."""
    return isinstance(model, str | os.PathLike)


def names_a_function(model: object) -> bool:
    """Whether this names a function in a Python file, or an endpoint."""
    return names_a_python_file(model) or (is_name(model) and Path(str(model)).suffix == ".toml")


def as_function(model: object, labels: Sequence[str] = (), fields: Sequence[str] = READING) -> ModelFunction | None:
    """The function that the model is or names; None for any other name.

    A chat endpoint is told the `labels` to choose from, and any endpoint the `fields` of a pair.
    """
    if names_a_python_file(model):
        function, source = import_from_file(str(model))
        if not callable(function):
            raise FeintError(f"{model}: is a {type(function).__name__}, not a function")
        return ModelFunction(_adapted(function, labels), str(model), source, may_change_unseen=True, checksum=source)
    if names_a_function(model):
        # The HTTP library is slow to import, and other models do without it.
        from feint.models.remote.client import Client
        from feint.models.remote.functions import ChatFunction, JsonFunction

        client = Client(endpoint := read_endpoint(Path(str(model))), str(model))
        fields = fields if len(fields) == 2 else READING
        remote = ChatFunction(client, labels, fields) if endpoint.prompt else JsonFunction(client, fields)
        return ModelFunction(remote, str(model), digest(endpoint.identity), endpoint, may_change_unseen=True)
    if is_name(model):
        return None
    if not callable(model):
        raise FeintError(f"a model is a name, a folder, a function or a fitted estimator, not a {type(model).__name__}")
    return ModelFunction(_adapted(model, labels), getattr(model, "__name__", type(model).__name__))


def _adapted(function: Callable[..., Any], labels: Sequence[str]) -> Callable[..., Any]:
    """A transformers pipeline is recognised by name, since importing its class would take seconds."""
    is_pipeline = any(base.__name__ == "TextClassificationPipeline" for base in type(function).__mro__)
    return PipelineFunction(function, labels) if is_pipeline else function


def is_estimator(model: object) -> bool:
    """Whether this looks like a fitted scikit-learn classifier."""
    return hasattr(model, "predict") and hasattr(model, "classes_")


def estimator_file(name: Path) -> Path | None:
    """The scikit-learn file that a name stands for, if it does."""
    if (name / folders.ESTIMATOR).is_file():
        return name / folders.ESTIMATOR
    return name if name.suffix.lower() in (*PICKLES, SKOPS) and not name.is_dir() else None


def onnx_file(name: Path) -> Path | None:
    """The ONNX file itself, or the one in a folder that has no other weights."""
    if name.is_dir() and not any(name.glob("*.safetensors")):
        return next((path for path in (name / "model.onnx", name / "onnx/model.onnx") if path.is_file()), None)
    return name if name.suffix.lower() == ".onnx" else None


def check_folder(name: str) -> None:
    """Refuse a name that is no model file, model folder or hub name. Verify the files of a folder that Feint wrote."""
    path = Path(name)
    if name.startswith(("http://", "https://")):
        raise FeintError('a model behind a URL is named by a file: put url = "..." in, say, model.toml')
    if (path / folders.CARD).exists():
        folders.read_card(path)
    elif path.with_name(f"{path.name or '_'}.partial").is_dir():
        raise FeintError(f"{name}: its training has not finished; repeat that command to resume it")
    elif estimator_file(path) or onnx_file(path):
        if not path.exists():
            raise FeintError(f"{name}: no such file")
    elif path.is_file():
        raise FeintError(f"{name}: a model file ends in .onnx, .skops, .joblib, .pkl or .toml; or name its folder")
    elif path.is_dir() and not _is_hugging_face_folder(path):
        raise FeintError(f"{name}: is no model folder: it holds no {folders.CARD}, config.json or {folders.ADAPTER}")
    elif not path.exists() and (path.is_absolute() or name.startswith(".") or name.count("/") > 1):
        raise FeintError(f"{name}: no such folder")


def _is_hugging_face_folder(path: Path) -> bool:
    return (path / "config.json").exists() or (path / folders.ADAPTER).exists()


def names_a_reader(model: object, revision: str | None = None) -> bool:
    """Whether this is the name or folder of a question-answering model."""
    if not is_name(model) or names_a_function(model):
        return False
    path = Path(str(model))
    if path.exists() and not _is_hugging_face_folder(path):
        return (path / folders.BIDAF).exists()
    if not path.exists():
        check_folder(str(model))
    from feint.models import hub

    return hub.answers_questions(str(model), revision)


def names_a_generative_model(model: object, revision: str | None = None) -> bool:
    """Whether this is the name or folder of a Hugging Face model that writes text."""
    if not is_name(model) or names_a_function(model):
        return False
    path = Path(str(model))
    if path.exists() and not _is_hugging_face_folder(path):
        return False
    check_folder(str(model))
    from feint.models import hub

    return hub.generative_design(str(model), revision) is not None
