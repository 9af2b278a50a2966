"""A word-level net with its vocabulary, as a trainable classifier."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from feint.models import folders, weights
from feint.models.batching import by_length
from feint.models.devices import device_of, pick_device, scoring, token_budget
from feint.models.nets import NETS, SIZE
from feint.models.protocols import Batch, Floats, Rewrites, Text, Trainable
from feint.models.vectors import read_vectors
from feint.models.vocabulary import PAD, UNKNOWN, Vocabulary, padded
from feint.seeds import digest
from feint.storage import read_json, write_json
from feint.text.words import tokenize

WEIGHTS = "net.safetensors"
WINDOW = 1000  # The net reads this many tokens of a text.
SEPARATOR = "<then>"  # A net reads a pair as one text, with this token between the two.
VECTOR_SPREAD = 0.3  # Pretrained vectors are scaled to this standard deviation, whatever their source.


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
        self.module: torch.nn.Module = NETS[kind](len(vocabulary), len(labels), size, vector_size)
        self.fresh = True

    @classmethod
    def new(cls, kind: str, texts: Sequence[Text], labels: Sequence[str], source: Any, device: str) -> "WordClassifier":
        """An untrained net that knows the words of these texts, and any that have a pretrained vector in `source`."""
        words = Vocabulary.from_texts(map(_joined, texts))
        if source is None:
            model = cls(kind, words, labels, SIZE, SIZE)
        else:
            model = cls._with_vectors(kind, words, labels, read_vectors(source, words.words[UNKNOWN + 1 :]))
        model.reads_pairs = not all(isinstance(text, str) for text in texts)
        model.module.to(pick_device(device))
        return model

    @classmethod
    def _with_vectors(
        cls, kind: str, words: Vocabulary, labels: Sequence[str], vectors: Mapping[str, torch.Tensor]
    ) -> "WordClassifier":
        vocabulary = Vocabulary(list(dict.fromkeys([*words.words, *vectors])))
        table = torch.stack([*vectors.values()])
        model = cls(kind, vocabulary, labels, SIZE, table.shape[1])
        table -= table.mean(0)
        weight = model.embedding.weight.data
        weight[[*map(vocabulary.index, vectors)]] = table * VECTOR_SPREAD / table.std().clamp(min=1e-9)
        weight[: UNKNOWN + 1] = 0
        return model

    def learn_words(self, sources: Mapping[str, Sequence[str]]) -> None:
        """Add words to the vocabulary. Each starts at the mean of its sources' vectors."""
        weight = self.embedding.weight.data
        rows = [weight[[*map(self.vocabulary.index, known)]].mean(0, keepdim=True) for known in sources.values()]
        # The table is sparse, since a dense gradient of so large a table would take a quarter of each step.
        self.module.embedding = torch.nn.Embedding.from_pretrained(torch.cat([weight, *rows]), False, PAD, sparse=True)
        self.vocabulary = Vocabulary([*self.vocabulary.words, *sources])

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "WordClassifier":
        stored = read_json(folder / folders.NET)
        vocabulary = Vocabulary(stored["words"])
        model = cls(stored["kind"], vocabulary, stored["labels"], stored["size"], stored["vector_size"])
        weights.load_weights(model.module.to(device), folder / WEIGHTS)
        model.name = str(folder)
        model.fresh = False
        model.reads_pairs = stored.get("pairs", False)
        model.multi_label = stored.get("multi_label", False)
        return model

    def save(self, folder: Path) -> None:
        design = {"kind": self.kind, "size": self.size, "vector_size": self.embedding.embedding_dim}
        design |= {"pairs": self.reads_pairs, "multi_label": self.multi_label}
        write_json(folder / folders.NET, {**design, "labels": self.labels, "words": self.vocabulary.words})
        weights.save_weights(self.module, folder / WEIGHTS)

    @property
    def fingerprint(self) -> str:
        return digest(weights.fingerprint(self.module), self.vocabulary.words)

    def logits(self, texts: Sequence[Text]) -> Floats:
        rows = [self.vocabulary.encode(_joined(text)) for text in texts]
        result = np.empty((len(rows), len(self.labels)))
        with scoring(self.module):
            for batch in by_length([len(row) for row in rows], 2 * token_budget(self.module)):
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
            return [(token.start, token.end) for token in tokenize(text)[:WINDOW]]
        edited, other = self.spans(text[side]), [(0, 0)] * (len(tokenize(text[1 - side])) + 1)
        return (other + edited if side else edited + other)[:WINDOW]

    def pieces(self, word: str) -> list[int]:
        return self.vocabulary.encode(word)

    def encode(self, texts: Sequence[Text]) -> Batch:
        return {"words": padded([self.vocabulary.encode(_joined(text)) for text in texts])}

    def rewrite_encoder(self, words: Sequence[str]) -> Callable[[Rewrites], Batch]:
        net_indices = torch.tensor([PAD, UNKNOWN, *map(self.vocabulary.index, words[UNKNOWN + 1 :])])
        return lambda rewrites: {"words": net_indices[rewrites.words]}

    def forward(self, batch: Batch) -> torch.Tensor:
        return self.module(batch["words"][:, :WINDOW].to(device_of(self.module)))

    def knows(self, word: str) -> bool:
        return self.vocabulary.index(word) != UNKNOWN


def _joined(text: Text) -> str:
    return text if isinstance(text, str) else f" {SEPARATOR} ".join(text)
