"""Forward passes that do less work on a CPU than a transformer's own: no padding, and shared prefixes."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention

from feint.models.protocols import Batch, Features
from feint.models.torch_modules import padded_size

Linear = Callable[[Tensor], Tensor]
MakeLinear = Callable[[Tensor, Tensor], Linear]  # It makes a layer from its weight and its bias.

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
