"""The language models that attacks consult, and what they are asked. Importing this loads none of them."""

from typing import NamedTuple

MASKED_MODEL = "distilbert/distilbert-base-uncased"
ENTAILMENT_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"


class Gap(NamedTuple):
    """Places in a sentence, at which the model is asked what could stand there."""

    sentence: str
    spans: tuple[tuple[int, int], ...]
    hidden: bool  # Whether their words are masked, or left for the model to see.
