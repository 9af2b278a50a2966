"""The settings of the hardening method `search` for each kind of classifier.

Its loss adds a term for texts with edited words, and one for texts with asides, which are remarks that say nothing
about the label. With `--anchor`, and for a transformer under a mix, a third term keeps the model close to what it was
on long texts. The settings were chosen on SST-2 dev.
"""

from dataclasses import asdict, dataclass, replace
from typing import Any

from feint.errors import FeintError
from feint.hardening.anchor import DOCUMENTS, Documents
from feint.models.protocols import Trainable

CHANGE = 0.3  # This share of a text's words is edited.


@dataclass(frozen=True)
class Tuning:
    """How one kind of model is trained, and the weight of each term of its loss."""

    epochs: int
    learning_rate: float | None  # None stands for the model's own.
    word_weight: float
    aside_weight: float
    anchor_weight: float = 0.0
    change: float = CHANGE
    batch_size: int | None = None
    style_weight: float = 1.0  # This is for the honest variations that add no sentence.
    tries: int = 1  # A text gets the most harmful of so many drawn remarks.
    shift_weight: float = 0.0  # If it is given, drawn remarks are judged by how far they move the margin.
    drill_weight: float = 0.0
    drills_per_word: int = 2
    long_weight: float = 0.0
    documents: Documents = DOCUMENTS

    def config(self) -> dict[str, Any]:
        return {
            "epochs": self.epochs,
            "learning_rate": self.learning_rate,
            "word_weight": self.word_weight,
            "aside_weight": self.aside_weight,
            "anchor_weight": self.anchor_weight,
        }


# These are for a mix of honest variations, such as `--against broad`. `benchmarks/broad.py --split dev` measures them.
MIXED = {
    "cnn": Tuning(4, 3e-4, word_weight=1.0, aside_weight=4.0, tries=4, long_weight=1.0),
    "lstm": Tuning(4, 1e-3, word_weight=0.5, aside_weight=6.0, style_weight=0.5, tries=8, long_weight=0.1),
    "transformer": Tuning(
        epochs=1,
        learning_rate=3e-5,
        word_weight=1.0,
        aside_weight=2.0,
        anchor_weight=1.0,
        batch_size=16,
        shift_weight=0.5,
        drill_weight=1.0,
        documents=Documents(per_step=1, tokens=120),
    ),
}


@dataclass(frozen=True)
class Settings:
    strength: float = 1.0  # It scales the weights of edited words and of asides.
    anchor: bool = False
    mixed: bool = False  # It trains on honest variations.
    cnn: Tuning = Tuning(epochs=4, learning_rate=2e-4, word_weight=1.0, aside_weight=2.0)
    anchored_cnn: Tuning = Tuning(epochs=7, learning_rate=4e-4, word_weight=1.25, aside_weight=1.0, anchor_weight=4.0)
    lstm: Tuning = Tuning(epochs=4, learning_rate=1.5e-3, word_weight=2.0, aside_weight=2.0)
    transformer: Tuning = Tuning(epochs=1, learning_rate=None, word_weight=1.0, aside_weight=2.0)
    # At a transformer's own learning rate, the vector of a rare synonym would hardly move in the few times it is seen.
    # So its word vectors learn this many times faster, up to the highest rate.
    vector_speed: float = 75.0
    highest_vector_rate: float = 1.5e-3
    # Each step may choose from only this share of a text's possible edits, so that the same few do not always win.
    open_share: float = 0.8
    aside_share: float = 0.5  # This share of a batch's texts gets asides.
    style_share: float = 0.25  # This share gets another honest variation.

    def tuning(self, model: Trainable) -> Tuning:
        if self.anchor and model.kind != "cnn":
            raise FeintError(f"--anchor is for a cnn, not for this {model.kind}")
        if self.mixed:
            mixed = MIXED[model.kind]
            return replace(mixed, anchor_weight=self.anchored_cnn.anchor_weight) if self.anchor else mixed
        by_kind = {"cnn": self.cnn, "lstm": self.lstm, "transformer": self.transformer}
        return self.anchored_cnn if self.anchor else by_kind[model.kind]

    def config(self) -> dict[str, Any]:
        return {
            "strength": self.strength,
            "anchor": self.anchor,
            "cnn": self.cnn.config(),
            "anchored_cnn": self.anchored_cnn.config(),
            "lstm": self.lstm.config(),
            "transformer": self.transformer.config(),
            "vector_speed": self.vector_speed,
            "highest_vector_rate": self.highest_vector_rate,
            "change": CHANGE,
            "open_share": self.open_share,
            "aside_share": self.aside_share,
            **({"mixed": {kind: asdict(tuning) for kind, tuning in MIXED.items()}} if self.mixed else {}),
        }
