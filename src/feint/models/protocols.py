"""A model is a batch function. Further abilities are small protocols beside it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import torch

Floats = NDArray[np.float64]
Batch = dict[str, "torch.Tensor"]


@runtime_checkable
class Classifier(Protocol):
    name: str
    labels: list[str]

    @property
    def fingerprint(self) -> str:
        """Changes when the model does, so that a run is never resumed against another."""

    def logits(self, texts: Sequence[str]) -> Floats:
        """One row a text, one column a label."""


@runtime_checkable
class Windowed(Protocol):
    window: int  # in tokens

    def visible(self, text: str) -> int:
        """How many leading characters of a text the model reads."""


class Rewrites(Protocol):
    """A batch of texts with some words swapped, in two forms. A model takes whichever is cheaper."""

    @property
    def words(self) -> torch.Tensor:
        """One row a text, as indices into a word list in which 0 pads."""

    def texts(self) -> list[str]: ...


@runtime_checkable
class Trainable(Classifier, Protocol):
    """A classifier with weights that Feint can update and save."""

    fresh: bool  # its classification head has never been trained
    learning_rate: float
    batch_size: int
    epochs: int

    @property
    def module(self) -> torch.nn.Module: ...

    def encode(self, texts: Sequence[str]) -> Batch: ...

    def rewrite_encoder(self, words: Sequence[str]) -> Callable[[Rewrites], Batch]:
        """A function that encodes rewrites made from this word list."""

    def forward(self, batch: Batch) -> torch.Tensor:
        """Logits, with gradients."""

    def knows(self, word: str) -> bool:
        """Whether the model reads this word as anything but its unknown-word token."""

    def save(self, folder: Path) -> None: ...
