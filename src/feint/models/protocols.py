"""What Feint needs from a model. A model is a batch function, and further abilities are small classes beside it.

Code above this package asks for an ability, such as `Trainable`, and never for a concrete kind of model.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from feint.errors import FeintError

if TYPE_CHECKING:
    import torch

Floats = NDArray[np.float64]
Text = str | tuple[str, str]  # A classifier reads a text, or a pair of them.
Batch = dict[str, "torch.Tensor"]


class Model(ABC):
    """What classifiers and readers share."""

    name: str
    revision = 1  # A shielded model raises this whenever the shield's choices change.
    max_total_queries: int | None = None  # An endpoint takes only so many from one command.
    concurrency = 1  # It takes so many calls at once, each from a thread of its own.
    may_change_unseen = False  # Its weights are out of Feint's sight, behind an endpoint or in the user's file.
    commit: str | None = None  # The commit that was loaded, for a model from the Hugging Face hub.
    checksum: str | None = None  # The SHA-256 of its file, for a model that is one file.
    weights_are_hidden = True  # Neither `fingerprint` nor `checksum` covers its weights.

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Changes when the model does, so that a run is never resumed against another."""

    @property
    def on_gpu(self) -> bool:
        """Whether its weights are on a CUDA device."""
        return False


class Scorer(Protocol):
    """Anything that a search can get logits from: a classifier, or a faster copy of one."""

    def outputs(self, texts: Sequence[Any]) -> Sequence[Floats | Exception]: ...


class FasterCopy(Scorer, Protocol):
    doubt: float  # Where its margin is nearer to zero than this, the model's own may have the other sign.


class Classifier(Model):
    """Gives each text a logit for each label: a raw score, before any softmax."""

    labels: list[str]
    multi_label = False  # Each logit is a label's own log-odds, and no softmax ties them together.
    ordered = True  # Its classes have an order, so a number in the data can name one.
    steady = True  # The same text always gets the same output.
    fresh = False  # Its classification head has never been trained.
    reads_pairs = True
    fast = False  # It scores texts some thirty times as fast as a transformer does.
    window: int | None = None  # The most tokens that it reads, where that is known.

    @abstractmethod
    def logits(self, texts: Sequence[Any]) -> Floats:
        """One row a text, and one column a label."""

    def outputs(self, texts: Sequence[Any]) -> Sequence[Floats | Exception]:
        """As `logits`, but a model that knows which text failed may put the error in that row's place."""
        return list(self.logits(texts))

    def visible(self, text: Any, side: int = 0) -> int:
        """How many leading characters the model reads of a text. `side` is 0 or 1, and picks one of a pair.

        A model that keeps the end of a long text gives the whole length.
        """
        return len(text if isinstance(text, str) else text[side])

    def with_thresholds(self, several_labels: bool) -> Classifier:
        """This model as it is read under `--threshold`, on rows that may have several labels."""
        return self

    def choose_backend(self, wanted: str, rows: int) -> str:
        """Check the `--backend` option for a run on this many rows. It stays "auto" if timing must decide."""
        if wanted not in ("auto", "torch"):
            raise FeintError(f"--backend {wanted}: is for Hugging Face classifiers, which {self.name} is not")
        return "torch"

    def on_backend(self, backend: str, texts: Sequence[Text]) -> tuple[str | None, FasterCopy | None]:
        """The back end that searches run on, and the faster copy of this model there, if it has one."""
        return None, None

    def untimed_copy(self, texts: Sequence[Text]) -> FasterCopy | None:
        """A faster copy that agrees with the model on these texts, if one is known to be faster without timing it."""
        return None


class Refittable(Classifier):
    """A classifier that learns by being fitted anew, as a scikit-learn pipeline does."""

    @abstractmethod
    def refitted(self, texts: Sequence[str], classes: Sequence[int]) -> Refittable:
        """A new model of the same design, fitted to texts with these indices into `labels`."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the model's files into an existing folder."""


class Rewrites(Protocol):
    """A batch of texts with some words swapped, in two forms. A model takes whichever is cheaper."""

    @property
    def words(self) -> torch.Tensor:
        """One row a text, as indices into a word list in which 0 pads."""

    def texts(self) -> list[str]:
        """The rewritten texts, spelt out."""


class Trainable(Classifier):
    """A classifier with weights that Feint can update and save."""

    kind: str  # "cnn", "lstm" or "transformer", by which a method looks up its settings.
    module: torch.nn.Module
    weights_are_hidden = False
    reads_whole_words = False  # It has one vector a word, and any other word is unknown to it.
    # These three are its defaults for training.
    learning_rate: float
    batch_size: int
    epochs: int

    @property
    def on_gpu(self) -> bool:
        return self.embedding.weight.is_cuda

    def on_backend(self, backend: str, texts: Sequence[Text]) -> tuple[str | None, FasterCopy | None]:
        return "torch", None

    @property
    @abstractmethod
    def embedding(self) -> torch.nn.Embedding:
        """The layer of word vectors. `forward` calls it once, with a row of positions for each text."""

    @abstractmethod
    def encode(self, texts: Sequence[Any]) -> Batch:
        """The texts as padded tensors for `forward`."""

    @abstractmethod
    def forward(self, batch: Batch) -> torch.Tensor:
        """Logits, with gradients."""

    def require_gradients(self) -> None:
        """Refuse, with the cause, if gradients at `embedding` cannot be traced back to the words of a text."""
        return

    @abstractmethod
    def spans(self, text: Any, side: int = 0) -> list[tuple[int, int]]:
        """Where in the text each of its encoded positions lies; (0, 0) for one that is not from there."""

    @abstractmethod
    def pieces(self, word: str) -> list[int]:
        """The rows of `embedding` that spell a word."""

    @abstractmethod
    def rewrite_encoder(self, words: Sequence[str]) -> Callable[[Rewrites], Batch]:
        """A function that encodes rewrites made from this word list."""

    @abstractmethod
    def knows(self, word: str) -> bool:
        """Whether the model reads this word as anything but its unknown-word token."""

    def learn_words(self, sources: Mapping[str, Sequence[str]]) -> None:
        """Give each new word a vector, made from the known words listed for it. A subword model needs none."""
        return

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the model's files into an existing folder."""
