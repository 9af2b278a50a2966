"""Word-level nets: their vocabulary, their pretrained vectors, and a CNN or LSTM as a trainable classifier.

The two nets are those of the LexicalAT paper (Xu et al. 2019), with the sizes of its Table 4.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import nn

from feint.data.lexicons import read_vector_file
from feint.errors import FeintError
from feint.models import folders
from feint.models.protocols import Batch, Floats, Text, Trainable
from feint.models.torch_modules import (
    by_length,
    device_of,
    fingerprint,
    load_weights,
    padded_size,
    pick_device,
    save_weights,
    scoring,
    token_budget,
)
from feint.storage import PathLike, read_json, write_json
from feint.text.words import TOKEN, is_unspaced

Vectors = dict[str, torch.Tensor]

PAD, UNKNOWN = 0, 1
MAX_WORDS = 50_000
SIZE = 300  # This is the width of a new net's vectors and layers.
WEIGHTS = "net.safetensors"
WINDOW = 1000  # The net reads this many tokens of a text.
SEPARATOR = "<then>"  # A net reads a pair as one text, with this token between the two.
VECTOR_SPREAD = 0.3  # Pretrained vectors are scaled to this standard deviation, whatever their source.


def word_key(token: str) -> str:
    """The form in which a word is looked up."""
    return token.lower().replace("’", "'")


def padded(rows: Sequence[Sequence[int]]) -> torch.Tensor:
    """Rows of unlike length as one tensor, at least one column wide."""
    table = np.zeros((len(rows), max(1, *map(len, rows))), dtype=np.int64)
    for target, row in zip(table, rows, strict=True):
        target[: len(row)] = row
    return torch.from_numpy(table)


class Vocabulary:
    """The word list of a net. Index 0 pads, and index 1 stands for every unknown word."""

    def __init__(self, words: Sequence[str], by_character: bool = True) -> None:
        """With `by_character`, each character of a script without spaces is a word."""
        self.words = list(words)
        self.by_character = by_character
        self._index = {word: index for index, word in enumerate(words) if index > UNKNOWN}

    @classmethod
    def from_texts(cls, texts: Iterable[str], limit: int | None = MAX_WORDS) -> "Vocabulary":
        """The words of these texts, commonest first."""
        counts = Counter(word_key(token) for tokens in map(cls([]).tokens, texts) for token in tokens)
        ranked = sorted(counts, key=lambda word: (-counts[word], word))
        return cls(["<pad>", "<unknown>", *ranked[:limit]])

    def __len__(self) -> int:
        return len(self.words)

    def index(self, token: str) -> int:
        return self._index.get(word_key(token), UNKNOWN)

    def encode(self, text: str) -> list[int]:
        return [self.index(token) for token in self.tokens(text)]

    def tokens(self, text: str) -> list[str]:
        return [text[start:end] for start, end in self.spans(text)] if is_unspaced(text) else TOKEN.findall(text)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where the words of a text are."""
        spans: list[tuple[int, int]] = []
        for found in TOKEN.finditer(text):
            is_split = self.by_character and is_unspaced(found[0])
            spans += pairwise(range(found.start(), found.end() + 1)) if is_split else [found.span()]
        return spans


def read_vectors(source: PathLike | Mapping[str, Any], needed: Sequence[str]) -> Vectors:
    """Vectors for the needed words that the source has, and for its commonest others.

    The source is a mapping, a GloVe or word2vec text file, or a Hugging Face model.
    """
    name = "vectors" if isinstance(source, Mapping) else str(source)
    path = Path(name).expanduser()
    if isinstance(source, Mapping):
        found = _from_mapping(source)
    elif path.is_file():
        # A file has its commonest words first. Far down, only those that are needed are read.
        wanted = set(needed)
        entries = read_vector_file(path, lambda line, word: line <= MAX_WORDS or word_key(word) in wanted)
        found = ((word_key(word), torch.from_numpy(vector)) for word, vector in entries)
    elif {".txt", ".vec", ".gz"} & set(path.suffixes):
        raise FeintError(f"{name}: no such file")
    else:
        found = _from_model(name, needed)
    vectors: Vectors = {}
    for word, vector in found:
        vectors.setdefault(word, vector)  # Of "the" and "The", the commoner stands first and is kept.
    if not vectors.keys() & set(needed):
        raise FeintError(f"{name}: has a vector for no word of the training texts")
    return vectors


def _from_mapping(vectors: Mapping[str, Any]) -> Iterator[tuple[str, torch.Tensor]]:
    size = None
    for word, values in vectors.items():
        try:
            vector = torch.tensor([*map(float, values)])
        except (TypeError, ValueError) as error:
            raise FeintError(f"vectors, word {word!r}: expected a list of numbers ({error})") from None
        size = size or len(vector)
        if not size or len(vector) != size or not vector.isfinite().all():
            raise FeintError(f"vectors, word {word!r}: expected {size or 'some'} finite numbers")
        yield word_key(str(word)), vector


def _from_model(name: str, needed: Sequence[str]) -> Iterator[tuple[str, torch.Tensor]]:
    """Vectors from a model's input embeddings. A word in several pieces gets their mean."""
    from feint.models.huggingface import hub  # It takes seconds to import.

    module, tokenizer, _ = hub.load_pretrained("AutoModel", name, torch.device("cpu"))
    table = module.get_input_embeddings().weight.detach()
    tokens = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    spelt = (tokenizer.convert_tokens_to_string([token]).strip() for token in tokens)
    words = [*needed, *[word for word in spelt if word.isalpha() and word.islower()][:MAX_WORDS]]
    encoded = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    for word, pieces in zip(words, encoded, strict=True):
        if pieces and tokenizer.unk_token_id not in pieces:
            yield word, table[pieces].mean(0)


def word_embedding(words: int, size: int, spread: float = 0.02) -> nn.Embedding:
    """Small random vectors: at torch's default spread of 1, rare words would stay mostly noise."""
    embedding = nn.Embedding(words, size, padding_idx=PAD)
    with torch.no_grad():
        embedding.weight.normal_(std=spread)
        embedding.weight[: UNKNOWN + 1] = 0
    return embedding


def lstm_states(lstm: nn.LSTM, vectors: torch.Tensor) -> torch.Tensor:
    """The state at each position. On CUDA it is in fp32: autocast gives cuDNN's LSTM fp16 even when asked for bf16,
    and there small gradients vanish."""
    with torch.autocast("cuda", enabled=False):
        return lstm(vectors.float() if vectors.is_cuda else vectors)[0]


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
        backwards = lstm_states(self.back, vectors.gather(1, mirror.expand_as(vectors)))
        return torch.cat([lstm_states(self.ahead, vectors), backwards.gather(1, mirror.expand_as(backwards))], dim=-1)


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
        pooled = self._pooled_by_position(words) if torch.is_grad_enabled() else self._pooled_by_word(words)
        return self.head(pooled.relu())

    def _pooled_by_word(self, words: torch.Tensor) -> torch.Tensor:
        """A filter is a sum over its words, so each distinct word is multiplied once. Rewrites share most of them."""
        distinct, places = nn.functional.pad(words, (0, max(self.WIDTHS))).unique(return_inverse=True)
        vectors = self.embedding(nn.functional.pad(distinct, (0, padded_size(len(distinct)) - len(distinct))))
        pooled = []
        for width, layer in zip(self.WIDTHS, self.filters, strict=True):
            weight, bias = layer.parameters()
            terms = torch.cat([vectors @ part.T for part in weight.chunk(width, dim=1)])
            windows = places.unfold(1, width, 1)[:, : words.shape[1]] + torch.arange(width).to(places) * len(vectors)
            sums = nn.functional.embedding_bag(windows.flatten(0, 1), terms, mode="sum").unflatten(0, words.shape)
            sums[words == PAD] = -torch.inf
            pooled.append(sums.amax(1) + bias)
        return torch.cat(pooled, dim=1)

    def _pooled_by_position(self, words: torch.Tensor) -> torch.Tensor:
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
        return grid.max(dim=1).values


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
        states = lstm_states(self.lstm, vectors)
        last = ((words != PAD).sum(1) - 1).clamp(min=0)
        return self.head(states[torch.arange(len(words), device=words.device), last])


NETS = {"cnn": CNN, "lstm": LSTM}


class WordClassifier(Trainable):
    """A CNN or LSTM over whole words."""

    reads_whole_words = fast = True
    reads_pairs = False
    learning_rate, batch_size, epochs = 1e-4, 64, 100
    window = WINDOW

    def __init__(self, kind: str, vocabulary: Vocabulary, labels: Sequence[str], size: int, vector_size: int) -> None:
        self.name = self.kind = kind
        self.vocabulary = vocabulary
        self.labels = list(labels)
        self.size = size
        self.module: torch.nn.Module = NETS[kind](len(vocabulary), len(labels), size, vector_size).eval()
        self.fresh = True

    @classmethod
    def new(cls, kind: str, texts: Sequence[Text], labels: Sequence[str], source: Any, device: str) -> "WordClassifier":
        """An untrained net that knows the words of these texts, and any that have a pretrained vector in `source`."""
        words = Vocabulary.from_texts(map(_joined, texts)).words
        vectors = {} if source is None else read_vectors(source, words[UNKNOWN + 1 :])
        vocabulary = Vocabulary(list(dict.fromkeys([*words, *vectors])))
        model = cls(kind, vocabulary, labels, SIZE, next(map(len, vectors.values()), SIZE))
        if vectors:
            table, weight = torch.stack([*vectors.values()]), model.embedding.weight.data
            table -= table.mean(0)
            weight[[*map(vocabulary.index, vectors)]] = table * VECTOR_SPREAD / table.std().clamp(min=1e-9)
            weight[: UNKNOWN + 1] = 0
        model.reads_pairs = not all(isinstance(text, str) for text in texts)
        model.module.to(pick_device(device))
        return model

    def learn_words(self, sources: Mapping[str, Sequence[str]]) -> None:
        """Add words to the vocabulary. Each starts at the mean of its sources' vectors."""
        weight = self.embedding.weight.data
        rows = [weight[[*map(self.vocabulary.index, known)]].mean(0, keepdim=True) for known in sources.values()]
        # The table is sparse, since a dense gradient of so large a table would take a quarter of each step.
        self.module.embedding = torch.nn.Embedding.from_pretrained(torch.cat([weight, *rows]), False, PAD, sparse=True)
        self.vocabulary = Vocabulary([*self.vocabulary.words, *sources], self.vocabulary.by_character)

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "WordClassifier":
        stored = read_json(folder / folders.NET)
        vocabulary = Vocabulary(stored["words"], stored.get("by_character", False))
        model = cls(stored["kind"], vocabulary, stored["labels"], stored["size"], stored["vector_size"])
        load_weights(model.module.to(device), folder / WEIGHTS)
        model.name = str(folder)
        model.fresh = False
        model.reads_pairs = stored.get("pairs", False)
        model.multi_label = stored.get("multi_label", False)
        return model

    def save(self, folder: Path) -> None:
        design = {"kind": self.kind, "size": self.size, "vector_size": self.embedding.embedding_dim}
        design |= {"pairs": self.reads_pairs, "multi_label": self.multi_label}
        design |= {"by_character": self.vocabulary.by_character}
        write_json(folder / folders.NET, {**design, "labels": self.labels, "words": self.vocabulary.words})
        save_weights(self.module, folder / WEIGHTS)

    @property
    def fingerprint(self) -> str:
        return self._fingerprint_of(fingerprint(self.module), self.vocabulary.words)

    def logits(self, texts: Sequence[Text]) -> Floats:
        rows = [self.vocabulary.encode(_joined(text)) for text in texts]
        result = np.empty((len(rows), len(self.labels)))
        with scoring(self.module):
            for batch in by_length([len(row) for row in rows], 4 * token_budget(self.module)):
                result[batch] = self.forward({"words": padded([rows[i] for i in batch])}).cpu().numpy()
        return result

    def visible(self, text: Text, side: int = 0) -> int:
        spans = self.spans(text, side)
        part = text if isinstance(text, str) else text[side]
        last_read = max((end for _, end in spans), default=0)
        return last_read if len(spans) == WINDOW and part[last_read:].strip() else len(part)

    @property
    def embedding(self) -> torch.nn.Embedding:
        return cast(torch.nn.Embedding, self.module.embedding)

    def spans(self, text: Text, side: int = 0) -> list[tuple[int, int]]:
        if isinstance(text, str):
            return self.vocabulary.spans(text)[:WINDOW]
        edited, other = self.spans(text[side]), [(0, 0)] * (len(self.vocabulary.tokens(text[1 - side])) + 1)
        return (other + edited if side else edited + other)[:WINDOW]

    def pieces(self, word: str) -> list[int]:
        return self.vocabulary.encode(word)

    def encode(self, texts: Sequence[Text]) -> Batch:
        return {"words": padded([self.vocabulary.encode(_joined(text)) for text in texts])}

    def forward(self, batch: Batch) -> torch.Tensor:
        return self.module(batch["words"][:, :WINDOW].to(device_of(self.module)))

    def knows(self, word: str) -> bool:
        return self.vocabulary.index(word) != UNKNOWN


def _joined(text: Text) -> str:
    return text if isinstance(text, str) else f" {SEPARATOR} ".join(text)
