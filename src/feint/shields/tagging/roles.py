"""The roles that a token of a passage can have for a question, and the tagger's chances of each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# A token belongs to a sentence with the answer, to a distractor, to an instruction aimed at the model, or to none.
ROLES = ("other", "answer", "distractor", "instruction")
OTHER, ANSWER, DISTRACTOR, INSTRUCTION = range(len(ROLES))


class Tags(NamedTuple):
    """What the tagger finds in one passage."""

    starts: NDArray[np.int64]  # Where each token begins in the passage.
    chances: NDArray[np.float32]  # Each token has a row, with the probability of each role.
