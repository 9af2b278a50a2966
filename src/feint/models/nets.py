"""The two classifiers of the LexicalAT paper (Xu et al. 2019), with the sizes of its Table 4."""

import torch
from torch import nn

from feint.models.devices import padded_size
from feint.models.vocabulary import PAD, UNKNOWN

SIZE = 300


def word_embedding(words: int, size: int, spread: float = 0.02) -> nn.Embedding:
    """Small random vectors: at torch's default spread of 1, rare words would stay mostly noise."""
    embedding = nn.Embedding(words, size, padding_idx=PAD)
    with torch.no_grad():
        embedding.weight.normal_(std=spread)
        embedding.weight[: UNKNOWN + 1] = 0
    return embedding


class BiLSTM(nn.Module):
    """A bidirectional LSTM that ignores padding without packing, which would lose the fast CPU kernel."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.ahead = nn.LSTM(inputs, hidden, batch_first=True)
        self.back = nn.LSTM(inputs, hidden, batch_first=True)

    def forward(self, vectors: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        steps = torch.arange(mask.shape[1], device=mask.device)
        # These indices reverse each text, and leave its padding at the end.
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - steps, steps).unsqueeze(-1)
        backwards = self.back(vectors.gather(1, mirror.expand_as(vectors)))[0]
        return torch.cat([self.ahead(vectors)[0], backwards.gather(1, mirror.expand_as(backwards))], dim=-1)


class CNN(nn.Module):
    """Filters 2 to 5 words wide, max-pooling, and a two-layer ReLU network."""

    WIDTHS = (2, 3, 4, 5)

    def __init__(self, words: int, classes: int, size: int, vector_size: int) -> None:
        super().__init__()
        self.embedding = word_embedding(words, vector_size)
        self.filters = nn.ModuleList(nn.Linear(width * vector_size, size) for width in self.WIDTHS)
        self.head = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(len(self.WIDTHS) * size, size),
            nn.ReLU(),
            nn.Dropout(0.4),
            nn.Linear(size, classes),
        )

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        # One window starts at each word. As a matrix product over real words only, this skips the
        # padding, and is faster on a CPU than Conv1d.
        rows, starts = (words != PAD).nonzero(as_tuple=True)
        offsets = torch.arange(max(self.WIDTHS), device=words.device)
        table = nn.functional.pad(self.embedding(words), (0, 0, 0, len(offsets)))
        if torch.is_autocast_enabled(words.device.type):
            # Otherwise the windows, which are most of the memory, would be kept in fp32 and again for each filter.
            table = table.to(torch.get_autocast_dtype(words.device.type))
        windows = (rows * table.shape[1] + starts)[:, None] + offsets
        windows = nn.functional.pad(windows, (0, 0, 0, padded_size(len(rows)) - len(rows)))
        vectors = nn.functional.embedding(windows, table.flatten(0, 1))
        filters = zip(self.WIDTHS, self.filters, strict=True)
        features = torch.cat([layer(vectors[:, :width].flatten(1)) for width, layer in filters], dim=1)
        grid = features.new_zeros(*words.shape, features.shape[1]).index_put((rows, starts), features[: len(rows)])
        return self.head(grid.max(dim=1).values.relu())


class LSTM(nn.Module):
    """One LSTM layer, and a linear layer on its last state.

    Beyond the paper, it drops whole words in training. An unknown word is a vector of zeros, which
    the net would otherwise never have seen.
    """

    WORD_DROPOUT = 0.25

    def __init__(self, words: int, classes: int, size: int, vector_size: int) -> None:
        super().__init__()
        self.embedding = word_embedding(words, vector_size, spread=0.03)
        self.dropout = nn.Dropout(0.4)
        self.lstm = nn.LSTM(vector_size, size, batch_first=True)
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(size, classes))

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        vectors = self.embedding(words)
        if self.training:
            vectors = vectors * (torch.rand_like(vectors[..., :1]) > self.WORD_DROPOUT)
        vectors = nn.functional.pad(self.dropout(vectors), (0, 0, 0, padded_size(words.shape[1]) - words.shape[1]))
        states = self.lstm(vectors)[0]
        last = ((words != PAD).sum(1) - 1).clamp(min=0)
        return self.head(states[torch.arange(len(words), device=words.device), last])


NETS = {"cnn": CNN, "lstm": LSTM}
