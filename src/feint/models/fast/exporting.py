"""A transformer as an ONNX graph, which is exported once and kept in the cache."""

import inspect
import logging
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from filelock import FileLock
from huggingface_hub import cached_assets_path

from feint.errors import needs_extra
from feint.models import hub
from feint.models.devices import device_of, scoring
from feint.models.transformer_classifier import TransformerClassifier
from feint.progress import note
from feint.storage import replacing


def cache_folder(name: str) -> Path:
    return cached_assets_path("feint", name)


def exported(model: TransformerClassifier) -> Path:
    return _cached(f"{model.fingerprint}.onnx", partial(export, model))


def quantised(model: TransformerClassifier) -> Path:
    source = exported(model)
    return _cached(f"{source.stem}-int8.onnx", partial(_quantise, source))


def _cached(name: str, write: Callable[[Path], None]) -> Path:
    """The file of that name in the cache, which `write` makes if it is not there yet."""
    path = cache_folder("onnx") / name
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            note(f"writing {path}, once")
            with replacing(path) as scratch, hub.quietly(), warnings.catch_warnings(action="ignore"):
                write(scratch)
    return path


def export(model: TransformerClassifier, path: Path) -> None:
    taken = inspect.signature(model.module.forward).parameters  # A tokenizer may give token types that it ignores.
    encoded = model.encode(["a b c d", "e"])
    example = {key: value.to(device_of(model.module)) for key, value in encoded.items() if key in taken}
    # The exporter would warn that torchvision is missing.
    logging.getLogger("torch.onnx._internal.exporter._registration").setLevel(logging.ERROR)
    shapes = {key: {0: "texts", 1: "tokens"} for key in example}
    with needs_extra("onnx", "--backend"), scoring(model.module):
        program = torch.onnx.export(model.module, kwargs=example, dynamic_shapes=shapes, dynamo=True, verbose=False)
    assert program
    program.save(path, external_data=False)


def _quantise(source: Path, path: Path) -> None:
    with needs_extra("onnx", "--backend int8"):
        import onnx
        from onnxruntime.quantization import quant_utils, quantize_dynamic
    graph = onnx.load(source)
    del graph.graph.value_info[:]  # The quantiser transposes weights, and trips over their recorded shapes.
    quant_utils.add_pre_process_metadata(graph)  # Unless it is marked as optimised, the quantiser logs a warning.
    # Without reduce_range, a CPU that lacks VNNI overflows, and gets half the labels wrong in silence.
    quantize_dynamic(graph, path, ["MatMul"], per_channel=True, reduce_range=True)
