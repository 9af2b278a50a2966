"""The anchor: a loss that keeps a classifier's answers on long, mixed texts while it is hardened on short ones.

A net that learns not to lean on any one word also stops noticing the few words that turn a long review around. The
anchor ties it to a frozen copy of itself from before hardening. Use it for a CNN that will meet such long texts. A
transformer has it whenever it trains on a mix of variations.
`LongTexts` has the same aim, and uses the labels instead of a copy.

    feint harden models/cnn train.csv --anchor --out models/hard
"""

import copy
import random
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import torch

from feint.data.examples import Dataset
from feint.models.protocols import Trainable
from feint.text.words import tokenize
from feint.training.method import divergence
from feint.training.targets import Targets


class Documents(NamedTuple):
    """How many long texts a step trains on, and about how long they are."""

    per_step: int
    tokens: int


DOCUMENTS = Documents(4, 280)


def frozen_copy(model: Trainable) -> Trainable:
    original = copy.deepcopy(model)
    original.module.eval()
    return original


class Anchor:
    def __init__(
        self, model: Trainable, texts: Sequence[str], rare: Collection[str], size: Documents = DOCUMENTS
    ) -> None:
        """The `rare` words are left out: what the model first made of those is mostly noise, and free to change."""
        self.model = model
        self.original = frozen_copy(model)
        self.texts = texts
        self.rare = set(rare)
        self.size = size

    def loss(self, rng: random.Random) -> torch.Tensor:
        """How far the model has moved from the original, on training texts of any label joined together."""
        documents = [self._document(rng) for _ in range(self.size.per_step)]
        with torch.no_grad():
            before = self.original.forward(self.original.encode(documents))
        return divergence(before, self.model.forward(self.model.encode(documents)))

    def _document(self, rng: random.Random) -> str:
        tokens: list[str] = []
        while len(tokens) < self.size.tokens:
            tokens += [token.text for token in tokenize(rng.choice(self.texts))] or ["."]
        return " ".join(token for token in tokens if token.lower() not in self.rare)


class LongTexts:
    """A loss on training texts that are joined into documents, most of each from one class, which is its label."""

    main_share = 0.7

    def __init__(self, model: Trainable, data: Dataset, targets: Targets, size: Documents) -> None:
        self.size = size
        self.model = model
        self.texts = data.texts
        self.targets = targets
        self.labels = [example.label for example in data.examples]
        self.rows_by_label: dict[str | None, list[int]] = defaultdict(list)
        for row, label in enumerate(self.labels):
            self.rows_by_label[label].append(row)

    def loss(self, rng: random.Random) -> torch.Tensor:
        rows = rng.choices(range(len(self.texts)), k=self.size.per_step)
        length = rng.randint(self.size.tokens // 4, self.size.tokens)
        documents = [self._document(row, length, rng) for row in rows]
        return self.targets.loss(self.model.forward(self.model.encode(documents)), rows)

    def _document(self, row: int, length: int, rng: random.Random) -> str:
        alike = self.rows_by_label[self.labels[row]]
        parts = [self.texts[row]]
        while sum(len(part.split()) + 1 for part in parts) < length:
            parts.append(self.texts[rng.choice(alike)] if rng.random() < self.main_share else rng.choice(self.texts))
        return " ".join(rng.sample(parts, len(parts)))
