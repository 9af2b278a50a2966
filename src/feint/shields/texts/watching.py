"""A watched label's worst score over the readings of a text: the raw text, its repairs, and windows of each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from feint.models.protocols import Floats, Scorer, Text
from feint.shields.texts.repair import Draft, Repaired, Repairer
from feint.shields.texts.windows import Windows
from feint.text.edits import Edit, overlap

# Most real words are one slip from a bad one, and to try them all would flag harmless texts.
LEAST_GAIN_ON_A_WORD = -0.7
EXCERPT = 120  # A guess is judged with so many characters on each side.


class Effort(NamedTuple):
    """How many readings a model is asked about."""

    least_gain: float  # A guess that is less likely than this is not tried.
    guesses: int  # The most that are tried in every `2 * EXCERPT` characters.
    blanks: bool  # Whether a guess at a real word is also compared with a blank in its place.
    windows: Windows


# On a slow model, clean short texts must cost little more than they did.
SPARING = Effort(least_gain=0.0, guesses=12, blanks=False, windows=Windows(shortest=64))
THOROUGH = Effort(least_gain=-3.0, guesses=32, blanks=True, windows=Windows())


@dataclass(frozen=True)
class Scores:
    """Remembers the model's outputs for one batch, so that it gets no text twice."""

    model: Scorer
    known: dict[Text, Floats | Exception]

    def ask(self, texts: Iterable[Text]) -> None:
        if new := [text for text in dict.fromkeys(texts) if text not in self.known]:
            self.known.update(zip(new, self.model.outputs(new), strict=True))

    def of(self, texts: Iterable[Text]) -> Floats:
        """The logits of texts that were asked about. An error is raised, since to skip it would let a text through."""
        rows = [self.known[text] for text in texts]
        for row in rows:
            if isinstance(row, Exception):
                raise row
        return np.array(rows)


@dataclass(frozen=True)
class Watched:
    """The watched classes among a model's."""

    indices: list[int]
    multi_label: bool

    def leads(self, logits: Floats) -> Floats:
        """For each row and watched class, its log-odds against the best class that is not watched."""
        if self.multi_label:
            return logits[:, self.indices]
        return logits[:, self.indices] - np.delete(logits, self.indices, axis=1).max(axis=1, keepdims=True)


class Readings(NamedTuple):
    """The whole readings of one input."""

    raw: Text
    sure: Text
    guessed: Text  # This has those guesses as well which make it look worse.
    repairs: list[Repaired]  # They lead from the raw text, or from each of a pair, to the guessed one.

    @property
    def whole(self) -> list[Text]:
        return [self.sure, self.raw, self.guessed]

    def windows(self, windows: Windows) -> list[Text]:
        """A pair has none, since half of it means nothing."""
        texts = (text for text in dict.fromkeys((self.raw, self.guessed)) if isinstance(text, str))
        return [window for text in texts for window in windows.of(text)]


def sure_readings(text: Text, repairer: Repairer) -> Readings:
    if isinstance(text, str):
        repaired = repairer.draft(text).repaired()
        return Readings(text, repaired.text, repaired.text, [repaired])
    first, second = (repairer.draft(part).repaired() for part in text)
    return Readings(tuple(text), (first.text, second.text), (first.text, second.text), [first, second])  # type: ignore[arg-type]


def worst_readings(
    texts: Sequence[Text], repairer: Repairer, watched: Watched, effort: Effort, scores: Scores
) -> list[Readings]:
    """Where a repair is a guess, the model decides: each guess is tried alone, and those that look worse are kept."""
    drafts = {text: repairer.draft(text) for text in texts if isinstance(text, str)}
    trials = {text: _trials(draft, effort) for text, draft in drafts.items()}
    excerpts = (excerpt for tried in trials.values() for trial in tried for excerpt in (trial.guessed, trial.before))
    scores.ask([*drafts, *(draft.text() for draft in drafts.values()), *excerpts])

    def rise(guessed: str, other: str) -> float:
        if any(isinstance(scores.known[excerpt], Exception) for excerpt in (guessed, other)):
            return 0.0
        guessed_lead, other_lead = watched.leads(scores.of([guessed, other])).max(axis=1)
        return guessed_lead - other_lead

    rises = {trial: rise(trial.guessed, trial.before) for tried in trials.values() for trial in tried}
    # To spoil a harmless word also makes a text look worse, so a guess must do more than a blank in its place does.
    scores.ask(trial.blanked for trial in rises if rises[trial] > 0)
    readings = {}
    for text, draft in drafts.items():
        chosen: list[Edit] = []
        for trial in sorted(trials[text], key=lambda trial: -rises[trial]):
            if rises[trial] > 0 and rise(trial.guessed, trial.blanked) > 0 and not overlap(chosen, (trial.guess,)):
                chosen.append(trial.guess)
        repaired = draft.repaired(chosen)
        readings[text] = Readings(text, draft.text(), repaired.text, [repaired])
    return [readings[text] if isinstance(text, str) else sure_readings(text, repairer) for text in texts]


class Trial(NamedTuple):
    """The text around a guess: with it, as it was before, and with nothing in that place."""

    guess: Edit
    guessed: str
    before: str
    blanked: str


def _trials(draft: Draft, effort: Effort) -> list[Trial]:
    most = effort.guesses * (1 + len(draft.cleaned.text) // (2 * EXCERPT))
    trials = []
    for guess in draft.guesses[:most]:
        if guess.gain > max(effort.least_gain, LEAST_GAIN_ON_A_WORD if guess.replaces_a_word else -np.inf):
            guessed, before, blanked = draft.excerpts(guess.edit, EXCERPT)
            trials.append(
                Trial(guess.edit, guessed, before, blanked if effort.blanks and guess.replaces_a_word else before)
            )
    return trials
