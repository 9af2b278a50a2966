"""A trained selector, loaded from its folder. Feint ships one, which three of the named selectors share.

A selector scores each sentence of a passage against the question. `feint train selector` writes such a folder.
"""

from collections.abc import Sequence
from pathlib import Path

from feint.models import folders
from feint.shields.selectors.protocols import BatchSelector, Choice, Scores
from feint.shields.selectors.rules import Detector, Mix
from feint.storage import read_json

SHIPPED = Path(__file__).parents[2] / "resources/shield"
DESCRIPTION, WEIGHTS = "selector.json", "selector.safetensors"


class StoredSelector(BatchSelector):
    """Keeps the sentences that a trained model finds likeliest to hold the answer."""

    def __init__(self, device: str = "auto", folder: Path | None = None) -> None:
        from feint.models.devices import pick_device, seeded  # They need torch, which takes seconds to import.

        folder = folder or SHIPPED
        folders.read_card(folder)
        description = read_json(folder / DESCRIPTION)
        self.model: BatchSelector
        # Building a net draws random numbers, and the caller's random state must stay as it is.
        with seeded(0):
            if description["kind"] == "lstm":
                from feint.shields.selectors.two_lstm import LSTMSelector

                self.model = LSTMSelector.load(folder, description, pick_device(device))
            else:
                from feint.shields.selectors.cross_encoder import CrossEncoderSelector

                self.model = CrossEncoderSelector.load(folder, description, pick_device(device))

    @property
    def fingerprint(self) -> str:
        return self.model.fingerprint

    def score(self, choices: Sequence[Choice]) -> list[Scores]:
        return self.model.score(choices)


class DetectingSelector(StoredSelector):
    """Drops each sentence that, judged alone, is more likely a distractor than not."""

    rule = Detector()


class MixingSelector(StoredSelector):
    """Drops a likely distractor, unless it has a fair chance of being the best sentence there is."""

    rule = Mix()
