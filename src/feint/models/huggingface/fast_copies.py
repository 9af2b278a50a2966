"""Faster ways to run a transformer: without padding, with shared prefixes, in lower precision, or in ONNX Runtime.

A search runs on such a copy, and the model itself confirms whatever it finds. A back end is chosen by the processor's
features, never by a timing, and no copy is used before it has been checked.
"""

from __future__ import annotations

import copy
import inspect
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from filelock import FileLock
from huggingface_hub import cached_assets_path
from torch import Tensor, nn
from torch.nn.functional import linear, pad, scaled_dot_product_attention

from feint.errors import FeintError, needs_extra
from feint.models.huggingface import hub
from feint.models.onnx_graphs import Session, import_runtime
from feint.models.protocols import Batch, Features, Floats, Runner, Text
from feint.models.torch_modules import (
    MAX_PADDING,
    device_of,
    has_avx,
    has_fast_bf16,
    padded_size,
    run_module,
    scoring,
    token_budget,
)
from feint.progress import note
from feint.storage import replacing

if TYPE_CHECKING:
    from feint.models.huggingface.classifier import TransformerClassifier

Linear = Callable[[Tensor], Tensor]
MakeLinear = Callable[[Tensor, Tensor], Linear]  # It makes a layer from its weight and its bias.

SAMPLE_TOKENS = 700  # A copy is checked on about this many.
# These limit a copy's `drift`. A search compares small differences, and on SST-2 dev a drift of 3% cost it three
# points of success. So `auto` allows far less than a back end that the user names.
AUTO_DRIFT = 0.025
MAX_DRIFT = 0.25
REMEMBERED_LOGITS = 200_000  # A copy forgets what it has scored beyond so many, which bounds its memory.
DOUBT = 4  # A margin that is nearer to zero than so many of the copy's mean errors may have either sign.
EXPORT_ROWS = 100  # On fewer rows, an export to ONNX takes longer than it saves.

ENCODERS = ("bert", "roberta", "xlm-roberta", "camembert", "electra", "distilbert")
# These decoders take a token's position from its `position_ids` alone, and what it may see from the mask alone.
DECODERS = ("gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3")
# Where each part of an encoder's layer lies: in DistilBERT, and in the others.
PARTS = {
    "query": ("attention.q_lin", "attention.self.query"),
    "key": ("attention.k_lin", "attention.self.key"),
    "value": ("attention.v_lin", "attention.self.value"),
    "attention_dropout": ("attention.dropout", "attention.self.dropout"),
    "mixing": ("attention.out_lin", "attention.output.dense"),
    "mixing_dropout": (None, "attention.output.dropout"),
    "attention_norm": ("sa_layer_norm", "attention.output.LayerNorm"),
    "widening": ("ffn.lin1", "intermediate.dense"),
    "activation": ("ffn.activation", "intermediate.intermediate_act_fn"),
    "narrowing": ("ffn.lin2", "output.dense"),
    "output_dropout": ("ffn.dropout", "output.dropout"),
    "output_norm": ("output_layer_norm", "output.LayerNorm"),
}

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


def can_be_packed(module: Any) -> bool:
    config = module.config
    has_plain_positions = getattr(config, "position_embedding_type", "absolute") == "absolute"
    is_encoder = config.model_type in ENCODERS and not getattr(config, "is_decoder", False)
    # A class from elsewhere may compute anything, whatever design its configuration names.
    return is_encoder and has_plain_positions and type(module).__module__.startswith("transformers.")


class PackedLayer:
    """One layer of a `PackedEncoder`."""

    def __init__(self, layer: nn.Module, config: Any, make_linear: MakeLinear | None, is_last: bool) -> None:
        def joined(*parts: Any) -> Linear:
            if make_linear is None:
                return lambda states: torch.cat([part(states) for part in parts], 1) if parts[1:] else parts[0](states)
            weight, bias = torch.cat([part.weight for part in parts]), torch.cat([part.bias for part in parts])
            return make_linear(weight.detach(), bias.detach())

        paths = {name: places[config.model_type != "distilbert"] for name, places in PARTS.items()}
        found = {name: attrgetter(path)(layer) if path else nn.Identity() for name, path in paths.items()}
        self.own = own = SimpleNamespace(**found)
        self.heads = config.num_attention_heads
        # The last layer needs a query for each text's first token only, and the others for every token.
        self.first_query = joined(own.query) if is_last else None
        self.projection = joined(own.key, own.value) if is_last else joined(own.query, own.key, own.value)
        self.mixing, self.widening, self.narrowing = map(joined, (own.mixing, own.widening, own.narrowing))

    def __call__(self, states: Tensor, lengths: Tensor) -> Tensor:
        """`states` has a row for each token of each text. The last layer returns one for each text."""
        own, query_lengths = self.own, lengths
        *queries, keys, values = self.projection(states).to(states.dtype).split(states.shape[1], dim=1)
        if self.first_query:
            states, query_lengths = states[lengths.cumsum(0) - lengths], torch.ones_like(lengths)
            queries = [self.first_query(states).to(states.dtype)]
        attended = self._attend(queries[0], keys, values, query_lengths, lengths)
        states = own.attention_norm(_added(states, own.mixing_dropout(self.mixing(attended))))
        change = self.narrowing(own.activation(self.widening(states)))
        return own.output_norm(_added(states, own.output_dropout(change)))

    def _attend(self, queries: Tensor, keys: Tensor, values: Tensor, query_lengths: Tensor, lengths: Tensor) -> Tensor:
        """Neighbouring texts of one length attend together, with no mask."""
        counts = lengths.unique_consecutive(return_counts=True)[1]

        def by_length(rows: Tensor, rows_per_text: Tensor) -> Iterator[Tensor]:
            """The axes are text, head, token and width."""
            parts = rows.split((counts * rows_per_text[counts.cumsum(0) - 1]).tolist())
            for part, texts in zip(parts, counts.tolist(), strict=True):
                yield part.unflatten(0, (texts, -1)).unflatten(2, (self.heads, -1)).transpose(1, 2)

        groups = by_length(queries, query_lengths), by_length(keys, lengths), by_length(values, lengths)
        dropout = self.own.attention_dropout.p if self.own.attention_dropout.training else 0.0
        # Attention meets a new shape with nearly every text, and in bf16 a CPU would keep a kernel for each.
        with torch.autocast("cpu", enabled=False):
            by_head = [scaled_dot_product_attention(*group, dropout_p=dropout) for group in zip(*groups, strict=True)]
            return torch.cat([part.transpose(1, 2).flatten(2).flatten(0, 1) for part in by_head])


def _added(states: Tensor, change: Tensor) -> Tensor:
    """The sum, in the type of the states. It overwrites the change, so that a search allocates nothing for it."""
    return change.to(states.dtype).add_(states)


class PackedEncoder:
    """A classifier of the BERT family. Called on a batch that is padded on the right, it returns the logits.

    The texts of a batch are packed end to end, so that no padding is computed. And a classifier reads only the first
    token's last state, so the last layer computes no other. It serves both a faster copy and training.
    """

    def __init__(self, module: Any, make_linear: MakeLinear | None = None) -> None:
        """Without `make_linear`, it calls the module's own layers, which gradients then reach."""
        self.module = module
        base = module.base_model
        layers = (base.transformer if module.config.model_type == "distilbert" else base.encoder).layer
        self.layers = [PackedLayer(layer, module.config, make_linear, layer is layers[-1]) for layer in layers]

    def __call__(self, features: Features) -> Any:
        return self.forward({name: torch.from_numpy(values) for name, values in features.items()}).numpy()

    def forward(self, batch: Batch) -> Tensor:
        inputs = dict(batch)
        is_real = inputs.pop("attention_mask", torch.ones_like(inputs["input_ids"])) > 0
        is_real[:, 0] = True  # An empty text is read as one padding token.
        if self.module.config.model_type == "distilbert":
            inputs.pop("token_type_ids", None)
        states = self.module.base_model.embeddings(**inputs)[is_real]
        if widen := getattr(self.module.base_model, "embeddings_project", None):  # A small ELECTRA has narrow vectors.
            states = widen(states)
        lengths = is_real.sum(1)
        if filler := padded_size(len(states)) - len(states):
            # The filler is one more text, so no other attends to it.
            states, lengths = pad(states, (0, 0, 0, filler)), pad(lengths, (0, 1), value=filler)
        for layer in self.layers:
            states = layer(states, lengths)
        return self._head(states[: len(is_real), None])

    def _head(self, first_states: Tensor) -> Tensor:
        module = self.module
        if module.config.model_type == "distilbert":
            return module.classifier(module.dropout(module.pre_classifier(first_states[:, 0]).relu()))
        if module.config.model_type == "bert":
            return module.classifier(module.dropout(module.base_model.pooler(first_states)))
        return module.classifier(first_states)


def has_prefixes_to_share(module: Any) -> bool:
    """The tree's mask would override a sliding window, so a model may have none that a text could outgrow."""
    config = module.config
    window = getattr(config, "sliding_window", None)
    return config.model_type in DECODERS and (window is None or window >= config.max_position_embeddings)


class SharedPrefixes:
    """A decoder that classifies. Called on a batch that is padded on the right, it returns the logits.

    In a decoder, a token's state depends only on the tokens before it. The variants of one text are the same up to
    their first edit, so a batch is merged into a tree of tokens. The tree is read as one sequence, under a mask that
    lets each token see only its own ancestors.
    """

    def __init__(self, module: Any) -> None:
        self.module = module

    def __call__(self, features: Features) -> Any:
        nodes: dict[tuple[int, int], int] = {}  # From a parent's number and a token to the node's own number.
        last_nodes = []
        for ids in features["input_ids"]:
            # As the model's own head does, this takes the last token that is not padding for the text's end.
            last = np.flatnonzero(ids != self.module.config.get_text_config().pad_token_id).max(initial=0)
            node = -1
            for token in ids[: last + 1].tolist():
                node = nodes.setdefault((node, token), len(nodes))
            last_nodes.append(node)
        sees = np.eye(len(nodes), dtype=bool)
        for (parent, _), node in nodes.items():
            if parent >= 0:
                sees[node] |= sees[parent]
        inputs = {
            "input_ids": torch.tensor([[token for _, token in nodes]]),
            "position_ids": torch.from_numpy(sees.sum(1) - 1)[None],
            "attention_mask": torch.where(torch.from_numpy(sees), 0.0, torch.finfo(torch.float32).min)[None, None],
        }
        states = self.module.base_model(**inputs, use_cache=False).last_hidden_state
        return self.module.score(states[0, last_nodes]).numpy()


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
