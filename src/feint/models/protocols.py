"""A model is a batch function. Further abilities are small protocols beside it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import torch

Floats = NDArray[np.float64]
Text = str | tuple[str, str]  # what a classifier reads: a text, or a pair of them
Batch = dict[str, "torch.Tensor"]


@runtime_checkable
class Classifier(Protocol):
    name: str
    labels: list[str]

    @property
    def fingerprint(self) -> str:
        """Changes when the model does, so that a run is never resumed against another."""

    def logits(self, texts: Sequence[Any]) -> Floats:
        """One row a text, one column a label."""


@runtime_checkable
class Windowed(Protocol):
    window: int  # in tokens

    def visible(self, text: Any, side: int = 0) -> int:
        """How many leading characters the model reads of a text, or of that side of a pair."""


class Rewrites(Protocol):
    """A batch of texts with some words swapped, in two forms. A model takes whichever is cheaper."""

    @property
    def words(self) -> torch.Tensor:
        """One row a text, as indices into a word list in which 0 pads."""

    def texts(self) -> list[str]: ...


@runtime_checkable
class Trainable(Classifier, Windowed, Protocol):
    """A classifier with weights that Feint can update and save."""

    fresh: bool  # its classification head has never been trained
    learning_rate: float
    batch_size: int
    epochs: int

    @property
    def module(self) -> torch.nn.Module: ...

    @property
    def embedding(self) -> torch.nn.Embedding:
        """The layer of word vectors. `forward` calls it once, with a row of positions for each text."""

    def encode(self, texts: Sequence[Any]) -> Batch: ...

    def spans(self, text: Any, side: int = 0) -> list[tuple[int, int]]:
        """Where in the text each of its encoded positions lies; (0, 0) for one that is not from there."""

    def pieces(self, word: str) -> list[int]:
        """The rows of `embedding` that spell a word."""

    def rewrite_encoder(self, words: Sequence[str]) -> Callable[[Rewrites], Batch]:
        """A function that encodes rewrites made from this word list."""

    def forward(self, batch: Batch) -> torch.Tensor:
        """Logits, with gradients."""

    def knows(self, word: str) -> bool:
        """Whether the model reads this word as anything but its unknown-word token."""

    def save(self, folder: Path) -> None: ...
