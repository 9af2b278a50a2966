"""Faster copies of a transformer, for a search to run on. The model itself confirms whatever they find.

A back end is chosen by the processor's features, never by a timing, and no copy is used before it has been checked.
"""

from __future__ import annotations

import copy
import inspect
import logging
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from filelock import FileLock
from huggingface_hub import cached_assets_path

from feint.errors import FeintError, needs_extra
from feint.models.huggingface import hub
from feint.models.huggingface.linear_layers import CALIBRATION_TEXTS, Int8Linear, linear_in, with_layers
from feint.models.huggingface.packed import PackedEncoder, SharedPrefixes, has_prefixes_to_share
from feint.models.onnx_graphs import Session, import_runtime
from feint.models.protocols import Floats, Runner, Text
from feint.models.torch_modules import (
    MAX_PADDING,
    device_of,
    has_avx,
    has_fast_bf16,
    run_module,
    scoring,
    token_budget,
)
from feint.progress import note
from feint.storage import replacing

if TYPE_CHECKING:
    from feint.models.huggingface.classifier import TransformerClassifier

SAMPLE_TOKENS = 700  # A copy is checked on about this many.
# These limit a copy's `drift`. A search compares small differences, and on SST-2 dev a drift of 3% cost it three
# points of success. So `auto` allows far less than a back end that the user names.
AUTO_DRIFT = 0.025
MAX_DRIFT = 0.25
REMEMBERED_LOGITS = 200_000  # A copy forgets what it has scored beyond so many, which bounds its memory.
DOUBT = 4  # A margin that is nearer to zero than so many of the copy's mean errors may have either sign.


class FastCopy:
    """The model's tokenizer with its weights on another back end."""

    def __init__(self, model: TransformerClassifier, backend: str, doubt: float = 0.0) -> None:
        self.model = model
        self.backend = backend
        self.doubt = doubt
        self._remembered: dict[str, Floats] = {}
        with scoring(model.module):
            self.run = RUNNERS[backend](model)

    def __reduce__(self) -> tuple[Any, ...]:
        return FastCopy, (self.model, self.backend, self.doubt)  # A worker builds the copy again.

    def logits(self, texts: Sequence[Text]) -> Floats:
        computes_no_padding = isinstance(self.run, PackedEncoder | SharedPrefixes)
        max_padding = 1.0 if computes_no_padding else MAX_PADDING
        if len(self._remembered) * len(self.model.labels) > REMEMBERED_LOGITS:
            self._remembered = {}
        with scoring(self.model.module):
            return self.model.run_all(texts, self.run, token_budget(self.model.module), max_padding, self._remembered)

    def outputs(self, texts: Sequence[Text]) -> list[Floats]:
        return list(self.logits(texts))


def is_packable_decoder(model: TransformerClassifier) -> bool:
    return (
        device_of(model.module).type == "cpu" and model.padding_side == "right" and has_prefixes_to_share(model.module)
    )


def _packed(model: TransformerClassifier) -> Runner:
    if model.is_packable_encoder:
        return PackedEncoder(model.module, linear_in(torch.float32))
    if is_packable_decoder(model):
        return SharedPrefixes(model.module)
    raise FeintError(
        f"--backend packed: is for BERT, RoBERTa, DistilBERT, ELECTRA and some decoders, on a CPU, not for {model.name}"
    )


def _bf16(model: TransformerClassifier) -> Runner:
    if model.is_packable_encoder:
        return PackedEncoder(model.module, linear_in(torch.bfloat16))
    return partial(run_module, copy.deepcopy(model.module).to(torch.bfloat16).eval())


def _has_integer_kernels(model: TransformerClassifier) -> bool:
    return device_of(model.module).type == "cpu" and hasattr(torch.ops.onednn, "qlinear_pointwise")


def _int8(model: TransformerClassifier) -> Runner:
    if not _has_integer_kernels(model):
        return Session(quantised(model))
    run: Runner
    if model.is_packable_encoder:
        run = PackedEncoder(model.module, Int8Linear)
    else:
        twin = with_layers(model.module, Int8Linear)
        run = SharedPrefixes(twin) if is_packable_decoder(model) else partial(run_module, twin)
    model.run_all(CALIBRATION_TEXTS, run, max_padding=1.0)
    return run


RUNNERS: dict[str, Callable[[TransformerClassifier], Runner]] = {
    "int8": _int8,
    "bf16": _bf16,
    "packed": _packed,
    "onnx": lambda model: Session(exported(model)),
}


def checked_copy(model: TransformerClassifier, backend: str, texts: Sequence[Text]) -> FastCopy:
    """A copy on the back end that the user named, or a refusal if it strays far from the model."""
    sample = _sample(model, texts)
    fast = FastCopy(model, backend)
    if not (error := _measure_error(fast, sample, model.logits(sample))) <= MAX_DRIFT:
        raise FeintError(f"--backend {backend}: its logits are {error:.0%} off those of {model.name}; choose another")
    return fast


def fastest_copy(model: TransformerClassifier, texts: Sequence[Text], may_export: bool = False) -> FastCopy | None:
    """The fastest copy that agrees with the model on some of these texts, if there is one."""
    sample = _sample(model, texts)
    exact = model.logits(sample)
    for backend in _fastest_first(model, may_export):
        try:
            fast = FastCopy(model, backend)
            if _measure_error(fast, sample, exact) <= AUTO_DRIFT:
                return fast
        except Exception as error:  # Whatever an exporter or a kernel lacks, the model itself still runs.
            note(f"back end {backend} is not used: {error!r:.200}")
    return None


def _fastest_first(model: TransformerClassifier, may_export: bool) -> list[str]:
    """The back ends that are faster than the model itself, on a processor with the features of this one."""
    device = device_of(model.module)
    on_cpu = device.type == "cpu"
    has_exporter = all(map(find_spec, ("onnx", "onnxruntime", "onnxscript")))
    is_packable = model.is_packable_encoder or is_packable_decoder(model)
    is_faster = {
        # In any other design, half precision is as fast as integers where the processor has it, and drifts less.
        "int8": _has_integer_kernels(model) and has_avx() and (is_packable or not has_fast_bf16(device)),
        "bf16": has_fast_bf16(device),
        "packed": is_packable,
        "onnx": on_cpu and may_export and has_exporter,
    }
    return [backend for backend in is_faster if is_faster[backend]]


def drift(exact: Floats, other: Floats) -> float:
    """The mean error in the other logits, as a share of the mean size of the exact ones."""
    return _mean_size(exact - other) / max(_mean_size(exact), 1e-9)


def _mean_size(logits: Floats) -> float:
    """Only the differences within a row count, unless it has just one logit."""
    return float(np.abs(logits - logits.mean(1, keepdims=True) * (logits.shape[1] > 1)).mean())


def _measure_error(fast: FastCopy, sample: Sequence[Text], exact: Floats) -> float:
    """Set the copy's `doubt`, and return its drift."""
    logits = fast.logits(sample)
    fast.doubt = DOUBT * _mean_size(exact - logits)
    return drift(exact, logits)


def _sample(model: TransformerClassifier, texts: Sequence[Text]) -> Sequence[Text]:
    """A few texts from all over the data."""
    some = texts[:: max(1, len(texts) // 64)][:64]
    sizes = np.cumsum([len(ids) for ids in model.tokenize(some)["input_ids"]])
    return some[: max(4, int((sizes <= SAMPLE_TOKENS).sum()))]


def exported(model: TransformerClassifier) -> Path:
    """The model as an ONNX graph, which is exported once and kept in the cache."""
    return _cached(f"{hub.fingerprint(model.module, model.tokenizer)}.onnx", partial(export, model))


def quantised(model: TransformerClassifier) -> Path:
    source = exported(model)
    return _cached(f"{source.stem}-int8.onnx", partial(_quantise, source))


def _cached(name: str, write: Callable[[Path], None]) -> Path:
    """The file of that name in the cache, which `write` makes if it is not there yet."""
    path = cached_assets_path("feint", "onnx") / name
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
    with needs_extra("onnx", "--backend"), scoring(model.module), torch.enable_grad():  # It then traces plain layers.
        program = torch.onnx.export(model.module, kwargs=example, dynamic_shapes=shapes, dynamo=True, verbose=False)
    assert program
    program.save(path, external_data=False)


def _quantise(source: Path, path: Path) -> None:
    import_runtime("--backend int8")
    with needs_extra("onnx", "--backend int8"):
        import onnx
        from onnxruntime.quantization import quant_utils, quantize_dynamic
    graph = onnx.load(source)
    del graph.graph.value_info[:]  # The quantiser transposes weights, and trips over their recorded shapes.
    quant_utils.add_pre_process_metadata(graph)  # Unless it is marked as optimised, the quantiser logs a warning.
    # Without reduce_range, a CPU that lacks VNNI overflows, and gets half the labels wrong in silence.
    quantize_dynamic(graph, path, ["MatMul"], per_channel=True, reduce_range=True)
