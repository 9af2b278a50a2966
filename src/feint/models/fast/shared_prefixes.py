"""A decoder that classifies, run so that texts share the work for the tokens that they begin with.

In a decoder, a token's state depends only on the tokens before it. The variants of one text are the same up to their
first edit, so a batch is merged into a tree of tokens. The tree is read as one sequence, under a mask that lets each
token see only its own ancestors.
"""

from typing import Any

import numpy as np
import torch

from feint.models.token_classifier import Features

# These take a token's position from its `position_ids` alone, and what it may see from the mask alone.
DECODERS = ("gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3")


def has_prefixes_to_share(module: Any) -> bool:
    """The tree's mask would override a sliding window, so a model may have none that a text could outgrow."""
    config = module.config
    window = getattr(config, "sliding_window", None)
    return config.model_type in DECODERS and (window is None or window >= config.max_position_embeddings)


class SharedPrefixes:
    """Called on a batch that is padded on the right, it returns the logits."""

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
