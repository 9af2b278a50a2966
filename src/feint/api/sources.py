"""What a model's name stands for: a function, a folder or a hub name."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from feint.errors import FeintError
from feint.models import bidaf, folders
from feint.models.estimator_files import estimator_file
from feint.models.onnx_files import onnx_file
from feint.models.protocols import Classifier
from feint.models.python_file import import_function, names_a_function
from feint.models.remote.client import Client
from feint.models.remote.functions import READING, ChatFunction, JsonFunction
from feint.models.remote.settings import read_endpoint
from feint.seeds import digest


def names_an_endpoint(model: object) -> bool:
    return isinstance(model, str | os.PathLike) and Path(model).suffix == ".toml"


def names_code(model: object) -> bool:
    return isinstance(model, str | os.PathLike) and names_a_function(str(model))


def as_function(
    model: object, labels: Sequence[str] = (), fields: Sequence[str] = READING
) -> tuple[Callable[..., Any], str, str] | None:
    """If the model is a function or names one: that function, its name, and its file's checksum.

    A chat endpoint is told the `labels` to choose from, and any endpoint the `fields` of a pair.
    """
    if names_an_endpoint(model):
        client = Client(read_endpoint(Path(str(model))), str(model))
        fields = fields if len(fields) == 2 else READING
        remote = ChatFunction(client, labels, fields) if client.endpoint.prompt else JsonFunction(client, fields)
        return remote, str(model), digest(client.endpoint.identity)
    if isinstance(model, str | os.PathLike):
        if not names_a_function(str(model)):
            return None
        function, source = import_function(str(model))
        return function, str(model), source
    if isinstance(model, Classifier):
        return None
    if not callable(model):
        raise FeintError(f"a model is a name, a folder, a function or a fitted estimator, not a {type(model).__name__}")
    return model, getattr(model, "__name__", type(model).__name__), ""


def check_folder(name: str) -> None:
    """Refuse what can be no hub name and is no model folder, and verify a folder that Feint wrote."""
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
    elif path.is_dir() and not (path / "config.json").exists():
        raise FeintError(f"{name}: is no model folder: it holds neither {folders.CARD} nor config.json")
    elif not path.exists() and (path.is_absolute() or name.startswith(".") or name.count("/") > 1):
        raise FeintError(f"{name}: no such folder")


def names_a_reader(model: object) -> bool:
    """Whether this is the name or folder of a question-answering model."""
    if not isinstance(model, str | os.PathLike) or names_a_function(str(model)) or names_an_endpoint(model):
        return False
    path = Path(model)
    if path.exists() and not (path / "config.json").exists():
        return (path / bidaf.DESCRIPTION).exists()
    if not path.exists():
        check_folder(str(model))
    from feint.models import hub  # seconds to import

    return any(name.endswith("ForQuestionAnswering") for name in hub.load_config(str(model)).architectures or ())
