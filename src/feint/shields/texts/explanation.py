"""What a shielded classifier tells of its work. Importing this loads no dictionary."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from feint.models.protocols import Classifier, Text


@dataclass(frozen=True)
class Explanation:
    """What a shielded classifier says of one text, and why."""

    label: str  # The label with the highest score.
    logits: list[float]
    read_as: Text  # The reading whose score counted: the raw text, a repaired one, or a window of either.
    changes: list[tuple[str, str, str]]  # For each repair: what stood there, what stands there now, and its kind.


class ExplainingClassifier(Classifier):
    @abstractmethod
    def explanations(self, texts: Sequence[Text]) -> list[Explanation | Exception]:
        """The explanation of each text, or the error with which the model failed on it."""
