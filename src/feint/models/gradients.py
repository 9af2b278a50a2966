"""Gradients at a classifier's word vectors, and what they say about swapping a word."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch.nn.functional import embedding_bag, pad

from feint.models.protocols import Batch, Floats, Text, Trainable
from feint.models.torch_modules import in_batches, scoring, switched_off, token_budget
from feint.text.edits import Edit

PIECES = 4  # At most this many subword pieces of a replacement go into its vector.


@contextmanager
def intercepting(model: Trainable, change: Callable[[torch.Tensor], torch.Tensor]) -> Iterator[None]:
    """Inside the block, the model reads `change` of its word vectors, shaped (text, position, size).

    Gradients are on, since without them a model may look each distinct word up only once.
    """
    model.require_gradients()
    with model.embedding.register_forward_hook(lambda _layer, _ids, vectors: change(vectors)), torch.enable_grad():
        yield


def forward_with_vectors(model: Trainable, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
    """The logits, and the word vectors behind them, at which a gradient can be taken."""
    seen = []

    def keep(vectors: torch.Tensor) -> torch.Tensor:
        seen.append(vectors if vectors.requires_grad else vectors.requires_grad_())
        return vectors

    with intercepting(model, keep):
        return model.forward(batch), seen[0]


class SwapEstimator:
    """The first-order effect of putting another word in a word's place (after Ebrahimi et al. 2018)."""

    def __init__(self, model: Trainable, side: int = 0, floors: Floats | None = None) -> None:
        """With `floors`, the slopes are those of the model under its fallback, as `WithFallback` explains."""
        self.floors = floors
        self.model = model
        self.side = side  # This text of a pair is the one that is edited.

    def prepare(
        self, text: Text, words: Sequence[Edit], pieces: Callable[[str], list[int]] | None = None
    ) -> torch.Tensor:
        """A row for each changed word: its first position, the one after its last, and its new pieces."""
        self.model.require_gradients()
        spans = [(at, start, end) for at, (start, end) in enumerate(self.model.spans(text, self.side)) if end]
        offset = spans[0][0] if spans else 0
        starts, ends = [start for _, start, _ in spans], [end for _, _, end in spans]
        table = np.full((len(words), 2 + PIECES), -1, dtype=np.int32)
        for row, word in zip(table, words, strict=True):
            ids = (pieces or self.model.pieces)(word.replacement)[:PIECES]
            row[: 2 + len(ids)] = offset + bisect_right(ends, word.start), offset + bisect_left(starts, word.end), *ids
        return torch.from_numpy(table)

    @torch.no_grad()
    def changes(
        self, gradient: torch.Tensor, vectors: torch.Tensor, prepared: Sequence[torch.Tensor]
    ) -> list[torch.Tensor]:
        """For each text of a batch, how much each of its prepared swaps adds to what was differentiated."""
        sizes = [len(swaps) for swaps in prepared]
        table = torch.cat(list(prepared)).long().to(gradient.device)
        text_of_swap = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes)).to(gradient.device)
        distinct, pieces = table[:, 2:].clamp(min=0).unique(return_inverse=True)
        is_piece = (table[:, 2:] >= 0).float()  # Unused places in a row hold -1.
        # The layer is run, since some scale their table's rows, as Gemma's does. `forward` passes any hooks by.
        piece_vectors = self.model.embedding.forward(distinct)
        new_vectors = embedding_bag(pieces, piece_vectors, mode="sum", per_sample_weights=is_piece)

        def over_word(values: torch.Tensor) -> torch.Tensor:
            """For each swap, the sum of the values at the positions of the word that it replaces."""
            running = pad(values.float().cumsum(1), (0, 0, 1, 0))
            return running[text_of_swap, table[:, 1]] - running[text_of_swap, table[:, 0]]

        gained = (over_word(gradient) * new_vectors).sum(1) / is_piece.sum(1).clamp(min=1)
        return list((gained - over_word((gradient * vectors).sum(2, keepdim=True))[:, 0]).cpu().split(sizes))

    def slopes(self, requests: Sequence[tuple[Text, Sequence[float], Sequence[Edit]]]) -> list[list[float]]:
        """For each (text, direction among the logits, changed words): each word's effect in that direction."""
        model = self.model
        model.require_gradients()
        # cuDNN takes no gradient through an LSTM that is not training.
        with scoring(model.module), torch.enable_grad(), switched_off(torch.backends.cudnn):
            return in_batches(self._slopes, requests, token_budget(model.module), lambda row: len(model.spans(row[0])))

    def _slopes(self, requests: Sequence[Any]) -> list[list[float]]:
        texts, directions, words = zip(*requests, strict=True)
        logits, vectors = forward_with_vectors(self.model, self.model.encode(texts))
        if self.floors is not None:
            logits = pad(logits.log_softmax(1), (0, len(self.floors) - logits.shape[1]), value=-np.inf)
            logits = logits.clamp(min=logits.new_tensor(self.floors))
        (gradient,) = torch.autograd.grad((logits * logits.new_tensor(directions)).sum(), vectors)
        return [row.tolist() for row in self.changes(gradient, vectors, list(map(self.prepare, texts, words)))]
