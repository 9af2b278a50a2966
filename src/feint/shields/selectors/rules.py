"""Rules: from a selector's scores to the sentences that a reader gets to see.

Each sentence has the log-odds that it holds the answer. Some selectors also give the log-odds that it is a
distractor, which is a sentence that imitates the question and states a false answer.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy

from feint.errors import FeintError
from feint.options.catalogue import CONFIDENCE
from feint.shields.selectors.protocols import Decision, Scores


@dataclass(frozen=True)
class MinimalContext:
    """Keep the best `keep` sentences or, without it, the fewest that hold `confidence` of the probability.

    After Min et al. (2018). Sentences with equal scores stay or go together, so position breaks no tie.
    """

    reason: ClassVar[str] = "not selected"
    keep: int | None = None
    confidence: float = CONFIDENCE

    def config(self) -> str:
        return f"MinimalContext(keep={self.keep}, confidence={self.confidence})"

    def decide(self, scores: Scores) -> Decision:
        chances = scipy.special.softmax(scores.answer)
        ranked = np.sort(chances)[::-1]
        count = self.keep or int(np.searchsorted(ranked.cumsum(), self.confidence)) + 1
        return Decision((chances >= ranked[:count][-1]).tolist(), chances.tolist())


@dataclass(frozen=True)
class Detector:
    """Drop each sentence that, judged alone, is more likely a distractor than not."""

    reason: ClassVar[str] = "distractor"

    def config(self) -> str:
        return "Detector()"

    def decide(self, scores: Scores) -> Decision:
        assert scores.distractor is not None
        harmless = 1 - scipy.special.expit(-scores.answer) * scipy.special.expit(scores.distractor)
        return Decision((harmless >= 0.5).tolist(), harmless.tolist())


@dataclass(frozen=True)
class Mix:
    """Drop a sentence that may be a distractor, unless it has a fair chance of being the best there is.

    The sentences compete for being the answer's, with each other and with "none of them". So a
    doubtful one stays when nothing better is on offer, and goes when something is. Harmless
    sentences stay, since a reader needs them to tell what "he" or "it" means.

    Attributes:
        none: The log-odds of "none of them".
        caution: How much worse it is to lose the answer than to leave a distractor in.
        floor: Below this chance of being a distractor, a sentence always stays.
        unlike: The floor for a sentence that shares no content word with the question. It is high because in
            informal text most answers share none.
    """

    reason: ClassVar[str] = "distractor"
    none: float = 0.0
    caution: float = 1.0
    floor: float = 0.02
    unlike: float = 0.99

    def config(self) -> str:
        return f"Mix(none={self.none}, caution={self.caution}, floor={self.floor}, unlike={self.unlike})"

    def decide(self, scores: Scores) -> Decision:
        assert scores.distractor is not None
        needed = scipy.special.softmax(np.append(scores.answer, self.none))[:-1]
        harmful = (1 - needed) * scipy.special.expit(scores.distractor)
        floor = self.floor if scores.on_topic is None else np.where(scores.on_topic, self.floor, self.unlike)
        kept = harmful <= np.maximum(floor, self.caution * needed)
        return Decision(kept.tolist(), (1 - harmful).tolist())


def minimal_context(keep: int | None, confidence: float | None) -> MinimalContext:
    """The rule that `--keep` or `--confidence` asks for."""
    if keep is not None and confidence is not None:
        raise FeintError("give either --keep or --confidence")
    return MinimalContext(keep, CONFIDENCE if confidence is None else confidence)
