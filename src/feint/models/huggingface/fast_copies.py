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
from torch import Tensor, nn
from torch.nn.functional import linear

from feint.errors import FeintError, needs_extra
from feint.models.huggingface import hub
from feint.models.huggingface.packed import Linear, MakeLinear, PackedEncoder, SharedPrefixes
from feint.models.onnx_graphs import Session, import_runtime
from feint.models.protocols import Floats, Runner, Text
from feint.models.torch_modules import MAX_PADDING, device_of, has_avx, has_fast_bf16, run_module, scoring, token_budget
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
EXPORT_ROWS = 100  # On fewer rows, an export to ONNX takes longer than it saves.

# Weights keep to 7 bits, because on a CPU without VNNI the sum of two 8-bit products overflows in silence.
WEIGHT_STEPS, ACTIVATION_STEPS, ZERO_POINT = 63, 127, 128
MAX_ERROR = 0.08  # A layer stays in fp32 if integers move its output by more than this share of its size.
ROW_BUCKET = 16  # A kernel is compiled for each number of rows, so that is rounded up to a multiple of this.
TINY = 1e-6
CALIBRATION_TEXTS = (
    "This is a long text, and it is here to show what the layers of the model are usually given.",
    "a dull, lifeless film with one fine scene; I don't recommend it!",
    "Where is my card? It was ordered on 12 May and has NOT arrived.",
    "Great service, thanks :)",
)


class FastCopy:
    """The model's tokenizer with its weights on another back end."""

    def __init__(self, model: TransformerClassifier, backend: str, doubt: float = 0.0) -> None:
        self.model = model
        self.backend = backend
        self.doubt = doubt
        self._remembered: dict[str, Floats] = {}
        with scoring(model.module):
            self.run = _runner(model, backend)
            if backend == "int8" and not isinstance(self.run, Session):
                model.run_all(CALIBRATION_TEXTS, self.run, max_padding=1.0)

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

    def check(self, texts: Sequence[Text]) -> float:
        """Compare it with the model on a few texts from all over the data. Sets `doubt`, and returns the drift."""
        some = texts[:: max(1, len(texts) // 64)][:64]
        sizes = np.cumsum([len(ids) for ids in self.model.tokenize(some)["input_ids"]])
        sample = some[: max(4, int((sizes <= SAMPLE_TOKENS).sum()))]
        exact, logits = self.model.logits(sample), self.logits(sample)
        self.doubt = DOUBT * _mean_size(exact - logits)
        return drift(exact, logits)


def drift(exact: Floats, other: Floats) -> float:
    """The mean error in the other logits, as a share of the mean size of the exact ones."""
    return _mean_size(exact - other) / max(_mean_size(exact), 1e-9)


def _mean_size(logits: Floats) -> float:
    """Only the differences within a row count, unless it has just one logit."""
    return float(np.abs(logits - logits.mean(1, keepdims=True) * (logits.shape[1] > 1)).mean())


def fastest_copy(model: TransformerClassifier, texts: Sequence[Text], may_export: bool = False) -> FastCopy | None:
    """The fastest copy for this processor's features that agrees with the model on these texts, if there is one."""
    has_bf16 = has_fast_bf16(device_of(model.module))
    has_exporter = all(map(find_spec, ("onnx", "onnxruntime", "onnxscript")))
    is_packable = model.is_packable_encoder or model.is_packable_decoder
    is_faster = {
        # In any other design, half precision is as fast as integers where the processor has it, and drifts less.
        "int8": _has_integer_kernels(model) and has_avx() and (is_packable or not has_bf16),
        "bf16": has_bf16,
        "packed": is_packable,
        "onnx": model.on_cpu and may_export and len(texts) >= EXPORT_ROWS and has_exporter,
    }
    for backend in filter(is_faster.get, is_faster):
        try:
            fast = FastCopy(model, backend)
            if fast.check(texts) <= AUTO_DRIFT:
                return fast
        except Exception as error:  # Whatever an exporter or a kernel lacks, the model itself still runs.
            note(f"back end {backend} is not used: {error!r:.200}")
    return None


def checked_copy(model: TransformerClassifier, backend: str, texts: Sequence[Text]) -> FastCopy:
    """A copy on the back end that the user named, or a refusal if it strays far from the model."""
    fast = FastCopy(model, backend)
    if not (error := fast.check(texts)) <= MAX_DRIFT:
        raise FeintError(f"--backend {backend}: its logits are {error:.0%} off those of {model.name}; choose another")
    return fast


def _has_integer_kernels(model: TransformerClassifier) -> bool:
    return model.on_cpu and hasattr(torch.ops.onednn, "qlinear_pointwise")


def _runner(model: TransformerClassifier, backend: str) -> Runner:
    if backend == "onnx" or (backend == "int8" and not _has_integer_kernels(model)):
        graph = _cached(f"{hub.fingerprint(model.module, model.tokenizer)}.onnx", partial(export, model))
        return Session(graph if backend == "onnx" else _cached(f"{graph.stem}-int8.onnx", partial(_quantise, graph)))
    if model.is_packable_encoder:
        layers: dict[str, MakeLinear] = {"int8": Int8Linear, "bf16": _bf16_linear}
        return PackedEncoder(model.module, layers.get(backend))
    if backend == "bf16":
        return partial(run_module, copy.deepcopy(model.module).to(torch.bfloat16).eval())
    module = _with_int8_layers(model.module) if backend == "int8" else model.module
    if model.is_packable_decoder:
        return SharedPrefixes(module)
    if backend == "int8":
        return partial(run_module, module)
    raise FeintError(
        f"--backend packed: is for BERT, RoBERTa, DistilBERT, ELECTRA and some decoders, on a CPU, not for {model.name}"
    )


def _bf16_linear(weight: Tensor, bias: Tensor) -> Linear:
    """A layer that multiplies in bf16. What passes between the layers stays in fp32."""
    weight, bias = weight.bfloat16(), bias.bfloat16()
    return lambda states: linear(states.bfloat16(), weight, bias).float()


def _with_int8_layers(module: Any) -> Any:
    """A model of any design with integer layers outside its head. It shares the other weights."""
    twin = copy.deepcopy(module, {id(weight): weight for weight in module.parameters()}).eval()
    for layer in twin.base_model.modules():
        is_transposed = type(layer).__name__ == "Conv1D"  # That is GPT-2's linear layer.
        if is_transposed or type(layer) is nn.Linear:
            weight = (layer.weight.T if is_transposed else layer.weight).detach()
            bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()
            layer.forward = Int8Linear(weight, bias)
    return twin


class Int8Linear:
    """A linear layer in 8-bit integers that still tells nearly equal texts apart. Its first call calibrates it.

    A transformer's activations have a few huge values. With one scale for a whole batch, as quantisers usually have,
    those leave too few steps for the rest, and a text's score depends on its neighbours. So each token gets a scale of
    its own, and the channels that are always large hand part of their size to the weights (SmoothQuant, Xiao et al.
    2023).
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self.weight, self.bias = weight, bias
        self.forward: Linear = self._calibrate

    def __call__(self, states: Tensor) -> Tensor:
        return self.forward(states.flatten(0, -2)).unflatten(0, states.shape[:-1])

    def _calibrate(self, states: Tensor) -> Tensor:
        # A sample this small shows the large channels of a layer's input, but not those of its wider inner part.
        is_inner = self.weight.shape[1] > self.weight.shape[0]
        balance = (states.abs().amax(0).clamp(min=0.5) / self.weight.abs().amax(0).clamp(min=TINY)).sqrt()
        self.smoothing = None if is_inner else 1 / balance
        weight = self.weight if is_inner else self.weight * balance
        self.weight_scales = weight.abs().amax(1).clamp(min=TINY) / WEIGHT_STEPS
        self.weight_zeros = torch.zeros(len(weight), dtype=torch.long)
        integers = (weight / self.weight_scales[:, None]).round_().to(torch.int8)
        self.packed: Any = torch.ops.onednn.qlinear_prepack(integers, None)
        exact = self._in_fp32(states)
        error = float((self._in_int8(states) - exact).abs().mean() / exact.abs().mean())
        self.forward = self._in_int8 if error <= MAX_ERROR else self._in_fp32
        return exact

    def _in_fp32(self, states: Tensor) -> Tensor:
        return linear(states, self.weight, self.bias)

    def _in_int8(self, states: Tensor) -> Tensor:
        rows = len(states)
        smoothed = states if self.smoothing is None else states * self.smoothing
        largest = torch.maximum(smoothed.amax(1, keepdim=True), -smoothed.amin(1, keepdim=True))
        scales = largest.clamp_(min=TINY) / ACTIVATION_STEPS
        integers = torch.empty((rows + -rows % ROW_BUCKET, states.shape[1]), dtype=torch.uint8)
        # The conversion cuts off fractions, so adding a half makes it round.
        integers[:rows] = torch.addcmul(torch.tensor(ZERO_POINT + 0.5), smoothed, 1 / scales)
        weights = (self.packed, self.weight_scales, self.weight_zeros)
        no_bias_and_fp32_output: tuple[Any, ...] = (None, 1.0, 0, torch.float32, "none", [], "")
        products = torch.ops.onednn.qlinear_pointwise(integers, 1.0, ZERO_POINT, *weights, *no_bias_and_fp32_output)
        return torch.addcmul(self.bias, products[:rows], scales, out=products[:rows])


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
