"""Forward passes that do less work on a CPU than a transformer's own: no padding, and shared prefixes."""

from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention

from feint.models.huggingface.linear_layers import Linear, MakeLinear
from feint.models.protocols import Batch, Features
from feint.models.torch_modules import padded_size

# These decoders take a token's position from its `position_ids` alone, and what it may see from the mask alone.
DECODERS = ("gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3")


class Design(NamedTuple):
    """Where one architecture keeps its parts. The first is a path in the base model, and the others in one layer."""

    layers: str
    query: str
    key: str
    value: str
    attention_output: str
    attention_norm: str
    widening: str
    activation: str
    narrowing: str
    output_norm: str
    attention_dropout: str
    attention_output_dropout: str | None
    output_dropout: str


BERT = Design(
    "encoder.layer",
    *("attention.self.query", "attention.self.key", "attention.self.value"),
    *("attention.output.dense", "attention.output.LayerNorm"),
    *("intermediate.dense", "intermediate.intermediate_act_fn", "output.dense", "output.LayerNorm"),
    *("attention.self.dropout", "attention.output.dropout", "output.dropout"),
)
DISTILBERT = Design(
    "transformer.layer",
    *("attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin", "sa_layer_norm"),
    *("ffn.lin1", "ffn.activation", "ffn.lin2", "output_layer_norm"),
    *("attention.dropout", None, "ffn.dropout"),
)
DESIGNS = dict.fromkeys(("bert", "roberta", "xlm-roberta", "camembert", "electra"), BERT) | {"distilbert": DISTILBERT}


def can_be_packed(module: Any) -> bool:
    config = module.config
    has_plain_positions = getattr(config, "position_embedding_type", "absolute") == "absolute"
    is_encoder = config.model_type in DESIGNS and not getattr(config, "is_decoder", False)
    # A class from elsewhere may compute anything, whatever design its configuration names.
    return is_encoder and has_plain_positions and type(module).__module__.startswith("transformers.")


class PackedLayer:
    def __init__(
        self, layer: nn.Module, design: Design, heads: int, make_linear: MakeLinear | None, is_last: bool
    ) -> None:
        def joined(*paths: str) -> Linear:
            parts = [layer.get_submodule(path) for path in paths]
            if make_linear is None:
                return lambda states: torch.cat([part(states) for part in parts], 1) if parts[1:] else parts[0](states)
            weight, bias = (torch.cat([part.get_parameter(name) for part in parts]) for name in ("weight", "bias"))
            return make_linear(weight.detach(), bias.detach())

        self.heads = heads
        # The last layer needs a query for each text's first token only, and the others for every token.
        self.first_query = joined(design.query) if is_last else None
        self.projection = joined(*([] if is_last else [design.query]), design.key, design.value)
        self.attention_output = joined(design.attention_output)
        self.widening = joined(design.widening)
        self.narrowing = joined(design.narrowing)
        self.attention_norm = layer.get_submodule(design.attention_norm)
        self.activation = attrgetter(design.activation)(layer)
        self.output_norm = layer.get_submodule(design.output_norm)
        self.attention_dropout: Any = layer.get_submodule(design.attention_dropout)
        path = design.attention_output_dropout
        self.attention_output_dropout = layer.get_submodule(path) if path else nn.Identity()
        self.output_dropout = layer.get_submodule(design.output_dropout)

    def __call__(self, states: Tensor, lengths: Tensor) -> Tensor:
        """`states` has a row for each token of each text. The last layer returns one for each text."""
        *queries, keys, values = self.projection(states).to(states.dtype).split(states.shape[1], dim=1)
        query_lengths = lengths
        if self.first_query:
            states = states[lengths.cumsum(0) - lengths]
            queries = [self.first_query(states).to(states.dtype)]
            query_lengths = torch.ones_like(lengths)
        by_length = (
            self._by_length(queries[0], query_lengths, lengths),
            self._by_length(keys, lengths, lengths),
            self._by_length(values, lengths, lengths),
        )
        dropout = self.attention_dropout.p if self.attention_dropout.training else 0.0
        groups = zip(*by_length, strict=True)
        # Attention meets a new shape with nearly every text, and in bf16 a CPU would keep a kernel for each.
        with torch.autocast("cpu", enabled=False):
            attended = torch.cat([_rows(scaled_dot_product_attention(*group, dropout_p=dropout)) for group in groups])
        states = self.attention_norm(_added(states, self.attention_output_dropout(self.attention_output(attended))))
        change = self.narrowing(self.activation(self.widening(states)))
        return self.output_norm(_added(states, self.output_dropout(change)))

    def _by_length(self, rows: Tensor, rows_per_text: Tensor, lengths: Tensor) -> list[Tensor]:
        """Neighbouring texts of one length attend together, with no mask. The axes are text, head, token and width."""
        runs = groupby(zip(lengths.tolist(), rows_per_text.tolist(), strict=True))
        shapes = [(len(list(run)), count) for (_, count), run in runs]
        parts = rows.split([texts * count for texts, count in shapes])
        return [
            part.unflatten(0, shape).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part, shape in zip(parts, shapes, strict=True)
        ]


def _added(states: Tensor, change: Tensor) -> Tensor:
    """The sum, in the type of the states. It overwrites the change, so that a search allocates nothing for it."""
    return change.to(states.dtype).add_(states)


def _rows(by_head: Tensor) -> Tensor:
    return by_head.transpose(1, 2).flatten(2).flatten(0, 1)


class PackedEncoder:
    """A classifier of the BERT family. Called on a batch that is padded on the right, it returns the logits.

    The texts of a batch are packed end to end, so that no padding is computed. And a classifier reads only the first
    token's last state, so the last layer computes no other. It serves both a faster copy and training.
    """

    def __init__(self, module: Any, make_linear: MakeLinear | None = None) -> None:
        """Without `make_linear`, it calls the module's own layers, which gradients then reach."""
        self.module = module
        design, heads = DESIGNS[module.config.model_type], module.config.num_attention_heads
        layers = module.base_model.get_submodule(design.layers)
        self.layers = [PackedLayer(layer, design, heads, make_linear, layer is layers[-1]) for layer in layers]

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
