"""The tagger's network: in torch for training, and as the 8-bit ONNX graph that ships.

The graph is written out by hand, with onnxruntime's fused operators. An exporter's graph is slower, and differs from
one version of torch to the next.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from feint.languages.en.grammar import stem
from feint.shields.selection import ROLES, opposite_stems
from feint.shields.selector_models import BASE, load_encoder
from feint.shields.tagger import LEXICON, MARKS_OF_A_SIDE, NETWORK, NO_MARK, TOKENIZER, Tags, Windows, joined

OPPOSITES = 3
EMBEDDINGS = "words.bin"
# Without VNNI, a CPU adds two products of a byte and a weight in 16 bits. They overflow unless weights have 7 bits.
LARGEST_WEIGHT = 63


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.tokenizer = load_encoder(BASE, torch.device("cpu"))
        self.marks = nn.Embedding(NO_MARK + 1, self.encoder.config.hidden_size)
        self.head = nn.Linear(self.encoder.config.hidden_size, len(ROLES))
        with torch.no_grad():  # The marks tell the question from the passage, so they take over the segments' vectors.
            question, passage = self.encoder.embeddings.token_type_embeddings.weight
            self.marks.weight.normal_(std=0.004)
            self.marks.weight[:MARKS_OF_A_SIDE] += passage / 2
            self.marks.weight[MARKS_OF_A_SIDE:] += question / 2

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """The logits of each token of a batch of windows, which is padded with zeros."""
        embeddings, ids = self.encoder.embeddings, tokens[..., 0]
        marks = nn.functional.one_hot(tokens[..., 1:], NO_MARK + 1).sum(2).float() @ self.marks.weight
        states = embeddings.word_embeddings(ids) + marks + embeddings.position_embeddings.weight[: ids.shape[1]]
        states, mask = embeddings.LayerNorm(states), (ids > 0)[:, None, None]
        for layer in self.encoder.encoder.layer:
            own = layer.attention.self
            heads = (
                part(states).unflatten(2, (own.num_attention_heads, -1)) for part in (own.query, own.key, own.value)
            )
            attended = nn.functional.scaled_dot_product_attention(*(head.transpose(1, 2) for head in heads), mask)
            states = layer.attention.output(attended.transpose(1, 2).flatten(2), states)
            states = layer.output(layer.intermediate(states), states)
        return self.head(states)


class TorchTagger:
    """A network as a tagger, for long measurements on a GPU."""

    def __init__(self, network: Network, windows: Windows) -> None:
        self.network, self.windows, self.fingerprint = network.eval(), windows, "torch"

    @torch.inference_mode()
    def tag(self, pairs: Sequence[tuple[str, str]]) -> list[Tags]:
        groups = [list(self.windows(*pair)) for pair in pairs]
        flat = [torch.from_numpy(window.tokens) for group in groups for window in group]
        batches = (pad_sequence(flat[at : at + 128], batch_first=True) for at in range(0, len(flat), 128))
        device = self.network.head.weight.device
        rows = (row for batch in batches for row in self.network(batch.to(device)).softmax(-1).cpu().numpy())
        return [joined(group, [next(rows) for _ in group]) for group in groups]


def save_words(network: Network, folder: Path) -> None:
    """Write the tokenizer, and the table of each token's stem and opposites, which spares the shield WordNet."""
    tokenizer = network.tokenizer.backend_tokenizer
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.save(str(folder / TOKENIZER), pretty=False)
    words = sorted(tokenizer.get_vocab(), key=tokenizer.token_to_id)
    first_with = {stem(word): number for number, word in reversed(list(enumerate(words)))}
    lexicon = np.full((len(words), 1 + OPPOSITES), -1, np.int16)
    for number, word in enumerate(words):
        if not word.startswith("##"):
            opposites = sorted(first_with[key] for key in opposite_stems(word) if key in first_with)[:OPPOSITES]
            lexicon[number, : 1 + len(opposites)] = [first_with[stem(word)], *opposites]
    np.save(folder / LEXICON, lexicon)


class Graph:
    """Collects ONNX nodes. An input is the name of an earlier output, or else a constant."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: object, **attributes: object) -> str:
        domain, _, operator = operator.rpartition(":")
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"n{len(self.nodes)}"], domain=domain, **attributes))
        return self.nodes[-1].output[0]

    def _constant(self, value: object) -> str:
        array = value.detach().cpu().numpy() if isinstance(value, torch.Tensor) else np.array(value, np.int64)
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def linear(self, states: str, *layers: nn.Linear) -> str:
        """These layers side by side, in 8 bits."""
        weights, scales = rounded(torch.cat([layer.weight for layer in layers]), LARGEST_WEIGHT)
        bias = torch.cat([layer.bias for layer in layers])
        return self("com.microsoft:DynamicQuantizeMatMul", states, weights.T.contiguous(), scales[:, 0], "", bias)

    def norm(self, states: str, added: str, norm: nn.LayerNorm) -> str:
        return self("com.microsoft:SkipLayerNormalization", states, added, norm.weight, norm.bias, epsilon=norm.eps)


def rounded(weights: torch.Tensor, largest: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Whole numbers, and a scale for each row."""
    scales = weights.abs().amax(1, keepdim=True).clamp(min=1e-8) / largest
    return (weights / scales).round().to(torch.int8), scales


def export(network: Network, folder: Path) -> None:
    add, embeddings = Graph(), network.encoder.embeddings
    ids = add("Gather", "tokens", 0, axis=1)
    words, scales = rounded(embeddings.word_embeddings.weight, 127)
    words = add("Mul", add("Cast", add("Gather", words, ids), to=TensorProto.FLOAT), add("Gather", scales, ids))
    marks = add("Gather", network.marks.weight, add("Gather", "tokens", [1, 2], axis=1))
    positions = add("Slice", embeddings.position_embeddings.weight[:384], [0], add("Shape", ids))
    others = add("Add", add("ReduceSum", marks, [1], keepdims=0), positions)
    states = add.norm(add("Unsqueeze", words, [0]), add("Unsqueeze", others, [0]), embeddings.LayerNorm)
    for layer in network.encoder.encoder.layer:
        own, output = layer.attention.self, layer.attention.output
        parts = (add.linear(states, part) for part in (own.query, own.key, own.value))
        attended = add("com.microsoft:MultiHeadAttention", *parts, num_heads=own.num_attention_heads)
        states = add.norm(add.linear(attended, output.dense), states, output.LayerNorm)
        inner = add("com.microsoft:Gelu", add.linear(states, layer.intermediate.dense))
        states = add.norm(add.linear(inner, layer.output.dense), states, layer.output.LayerNorm)
    logits = add("Gemm", add("Squeeze", states, [0]), network.head.weight, network.head.bias, transB=1)
    inputs = [helper.make_tensor_value_info("tokens", TensorProto.INT64, ["length", 3])]
    outputs = [helper.make_tensor_value_info(add("Softmax", logits), TensorProto.FLOAT, ["length", len(ROLES)])]
    graph = helper.make_graph(add.nodes, "tagger", inputs, outputs, add.constants)
    versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    (folder / EMBEDDINGS).unlink(missing_ok=True)  # ONNX would append to it.
    model = helper.make_model(graph, opset_imports=versions, ir_version=8)
    onnx.save(model, folder / NETWORK, save_as_external_data=True, location=EMBEDDINGS, size_threshold=2_000_000)
