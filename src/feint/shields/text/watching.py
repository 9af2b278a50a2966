"""A watched label's worst score over the readings of a text: the raw text, its repairs, and windows of each.

The worst of many scores is higher than one score, for harmless texts too. So a penalty is taken from the scores of
whole texts, and another from those of windows. Labelled rows decide both, and the size of the windows: of the
settings that keep the model's rate of false alarms, the one wins that catches most, with and without padding.
"""

from __future__ import annotations

import random
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from feint.languages import sentences
from feint.models.protocols import Floats, Scorer, Text
from feint.text.edits import Edit

if TYPE_CHECKING:  # The dictionaries are slow to import.
    from feint.shields.text.repairs import Draft, Repaired, Repairer

_WORD = re.compile(r"\w{1,30}(?:['’]\w{1,3})?")
_SPOKEN = re.compile(r"\S{1,30}")
_CLAUSE_BREAK = re.compile(r"(?<=[.,;:!?])\s+|\n|(?<=[。！？，])")
_TOKEN = re.compile(r"\w{1,12}|\S")
_INNER_STOP = re.compile(r"[.!?:…。\n]\W{0,9}\w")
FEWEST_WITH_SENTENCES = 8
_FLOOD = re.compile(r"\W{12,}")  # So many marks in a row could push the words out of a model's window.

# Most real words are one slip from a bad one, and to try them all would flag harmless texts.
LEAST_GAIN_ON_A_WORD = -0.7
EXCERPT = 120  # A guess is judged with so many characters on each side.

ALLOWANCE = 0.0025  # The share of harmless rows that may become false alarms.
RUN_SIZES = (24, 12, 8, 5, 3, 2, 1)
# Each of these is a share of the false alarms on whole texts that stay. The rest makes room for those of windows.
SHARES_KEPT = (1.0, 0.8, 0.6, 0.4, 0.2, 0.0)
CLAUSES_KEPT = 0.7  # An attacker can shift where clauses are cut, which calibration's padding does not try.
# A disguise can make up a second piece that waters the worst one down. So the worst is paired with so many more.
STAND_INS = 2
LEAST_BENEFIT = 1.01  # A later, less plain setting must catch so many times as much.
TAIL_FACTOR, FEWEST_FOR_A_TAIL = 5, 200
PADDING_ROWS = 8
PADDED_WEIGHT = 0.9  # A message that padding can free is hardly caught, so its padded copy decides the most.
ABOVE = 1e-6  # A penalty is this much more than the score that it must silence, so that the two never tie.
# Calibration reads at most so many words of harmless rows, and of rows with a watched label.
HARMLESS_WORDS, FLAGGED_WORDS = 60_000, 12_000
SHARE_IF_SPARING = 0.5

Penalty = Annotated[float, Meta(ge=0, le=sys.float_info.max)]  # These bounds refuse NaN and infinity.


class Windows(Struct, frozen=True, forbid_unknown_fields=True):
    """Each run of `words` words, and each sentence, of the texts that have more than `shortest` tokens.

    With `gathered`, a text is cut into pieces of at most `words` words instead, and a window is so many of its worst
    pieces together. That finds a message of many weak cues, wherever padding has been put between them. Padding can
    fill up a window that is larger than the message, so several counts hold better than one.
    """

    words: Annotated[int, Meta(ge=1)]
    shortest: Annotated[int, Meta(ge=0)] = 0
    gathered: tuple[Annotated[int, Meta(ge=1)], ...] = ()

    def of_all(self, all_readings: Sequence[Readings], scores: Scores, watched: Watched) -> list[list[Text]]:
        """The windows of each input. A pair has none, since half of it means nothing."""
        sources = [
            [text for text in dict.fromkeys((found.raw, found.sure, found.guessed)) if isinstance(text, str)]
            for found in all_readings
        ]
        if not self.gathered:
            return [[window for text in texts for window in self._runs(text)] for texts in sources]
        pieces = {text: self._pieces(text) for texts in sources for text in texts}
        distinct = list(dict.fromkeys(piece for found in pieces.values() for piece in found))
        leads = dict(zip(distinct, scores.worst([[piece] for piece in distinct], watched), strict=True))

        def gather(text: str) -> Iterator[str]:
            ranked = sorted(pieces[text], key=lambda piece: -round(leads[piece], 6))
            for count in self.gathered:
                stand_ins = STAND_INS if count == 2 else 0
                for last in ranked[count - 1 : count + stand_ins] or ranked[-1:]:
                    worst = {*ranked[: count - 1], last}
                    yield " ".join(piece for piece in pieces[text] if piece in worst)

        return [[window for text in texts for window in gather(text)] for texts in sources]

    def _pieces(self, text: str) -> list[str]:
        """The text's clauses, each once. A long one is cut into even parts."""
        pieces = []
        for clause in _CLAUSE_BREAK.split(_FLOOD.sub(" ", text)):
            words = _SPOKEN.findall(clause)
            parts = -(-len(words) // self.words)
            pieces += [
                " ".join(words[part * len(words) // parts : (part + 1) * len(words) // parts]) for part in range(parts)
            ]
        return list(dict.fromkeys(pieces))

    def _runs(self, text: str) -> list[str]:
        if self.shortest and len(_TOKEN.findall(text)) <= self.shortest:
            return []
        # A few words alone score far higher than a sentence, which their penalty would therefore silence.
        has_sentences = self.words >= FEWEST_WITH_SENTENCES and _INNER_STOP.search(text)
        windows = [piece.text for piece in sentences.split(text)] if has_sentences else []
        spans = [word.span() for word in _WORD.finditer(text)]
        last_start = max(0, len(spans) - self.words)
        # The smaller a window, the more it matters just where it starts.
        step = self.words // 2 if self.words > 16 else max(1, self.words // 4)
        # A text that fits in one window is that window, since the two may have different penalties.
        for first in (*range(0, last_start, step), last_start) if spans else ():
            last = min(first + self.words, len(spans)) - 1
            windows.append(text[spans[first][0] : spans[last][1]] if last_start else text)
        shortened = (_FLOOD.sub(" ", window) for window in windows if _WORD.search(window))
        return list(dict.fromkeys(shortened))


class Effort(NamedTuple):
    """How many readings a model is asked about."""

    least_gain: float  # A guess that is less likely than this is not tried.
    guesses: int  # The most that are tried in every `2 * EXCERPT` characters.
    blanks: bool  # Whether a guess at a real word is also compared with a blank in its place.
    windows: tuple[Windows, ...]  # Calibration chooses among these.


# On a slow model, clean short texts must cost little more than they did.
SPARING = Effort(
    least_gain=0.0,
    guesses=12,
    blanks=False,
    windows=(Windows(6, gathered=(1,)), Windows(1, gathered=(2,)), Windows(1, gathered=(1, 3, 8))),
)
THOROUGH = Effort(
    least_gain=-3.0,
    guesses=32,
    blanks=True,
    windows=(*map(Windows, RUN_SIZES), Windows(1, gathered=(2,)), Windows(1, gathered=(1, 2, 3, 5, 8, 12))),
)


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

    def worst(self, groups: Sequence[Sequence[Text]], watched: Watched) -> Floats:
        """For each group of texts, the highest lead of a watched label. A text that fails counts for nothing."""
        self.ask(text for group in groups for text in group)
        usable = [[text for text in group if not isinstance(self.known[text], Exception)] for group in groups]
        worst = np.full(len(groups), -np.inf)
        if texts := [text for group in usable for text in group]:
            leads = watched.leads(self.of(texts)).max(axis=1)
            np.fmax.at(worst, np.repeat(np.arange(len(groups)), [len(group) for group in usable]), leads)
        return worst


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


def sure_readings(text: Text, repairer: Repairer) -> Readings:
    repairs = [repairer.repair(part) for part in ([text] if isinstance(text, str) else text)]
    if isinstance(text, str):
        return Readings(text, repairs[0].text, repairs[0].text, repairs)
    sure = (repairs[0].text, repairs[1].text)
    return Readings((text[0], text[1]), sure, sure, repairs)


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
        taken: set[int] = set()
        for trial in sorted(trials[text], key=lambda trial: -rises[trial]):
            places = range(trial.guess.start, trial.guess.end)
            if rises[trial] > 0 and rise(trial.guessed, trial.blanked) > 0 and taken.isdisjoint(places):
                chosen.append(trial.guess)
                taken.update(places)
        sure, repaired = (repairer.finished(draft, guesses) for guesses in ((), chosen))
        readings[text] = Readings(text, sure.text, repaired.text, [repaired])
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


class Penalties(Struct, frozen=True, forbid_unknown_fields=True):
    """What is taken from the watched label's log-odds on a whole text, and on one of these windows."""

    windows: Windows
    whole: Penalty
    window: Penalty


class Fitted(Struct, frozen=True, forbid_unknown_fields=True):
    """The thresholds that labelled rows gave for one model."""

    model: str  # Its fingerprint.
    labels: list[str]  # The watched classes.
    thorough: bool
    penalties: Penalties
    # The folders of earlier releases lack these two.
    model_name: str | None = None
    probe: list[list[float]] | None = None  # Its logits for strings of the vocabulary's words, by which it is known.


class Calibration(NamedTuple):
    penalties: Penalties
    harmless: int  # So many harmless rows were read.
    false_alarms_before: int
    false_alarms_after: int


@dataclass(frozen=True)
class Calibrator:
    """Sets the penalties for one model."""

    scores: Scores
    repairer: Repairer
    watched: Watched
    cut: float  # The log-odds from which a text is flagged.

    def calibrate(self, harmless: Sequence[Text], flagged: Sequence[Text], thorough: bool) -> Calibration:
        """`flagged` are rows that have a watched label. They serve only to choose among the settings."""
        effort, share = (THOROUGH, 1.0) if thorough else (SPARING, SHARE_IF_SPARING)
        harmless, flagged = _within(harmless, share * HARMLESS_WORDS), _within(flagged, share**2 * FLAGGED_WORDS)
        harmless_readings, flagged_readings = (
            worst_readings(texts, self.repairer, self.watched, effort, self.scores) for texts in (harmless, flagged)
        )
        raw = self._worst([[readings.raw] for readings in harmless_readings])
        false_alarms = int((raw > 0).sum())
        padding = [text for index in np.argsort(raw)[:PADDING_ROWS] if isinstance(text := harmless[index], str)]
        padded = [_padded(readings, padding) for readings in flagged_readings]
        groups = (harmless_readings, flagged_readings, padded)
        whole = [self._worst([readings.whole for readings in group]) for group in groups[:2]]
        in_windows = {
            windows: [self._worst(windows.of_all(group, self.scores, self.watched)) for group in groups]
            for windows in effort.windows
        }
        best_recall = -1.0
        for kept in SHARES_KEPT:
            # The best of many settings is partly so by luck, so half a standard error is held back of what is traded.
            budget = false_alarms + int(ALLOWANCE * len(harmless)) - int((1 - kept) * false_alarms**0.5 / 2)
            whole_penalty = _least_penalty(whole[0], int(kept * budget))
            is_alarm = whole[0] > whole_penalty
            for windows, leads in in_windows.items():
                window_penalty = _least_penalty(leads[0][~is_alarm], budget - int(is_alarm.sum()))
                alarms, caught = (
                    (whole_leads > whole_penalty) | (window_leads > window_penalty)
                    for whole_leads, window_leads in zip(whole, leads[:2], strict=True)
                )
                # Enough padding outvotes any whole text, so only what a window catches is held.
                held = (1 - PADDED_WEIGHT) * caught.sum() + PADDED_WEIGHT * (leads[2][caught] > window_penalty).sum()
                recall = held / max(1, len(flagged)) * (CLAUSES_KEPT if windows.gathered and windows.words > 1 else 1)
                if recall > best_recall * LEAST_BENEFIT:
                    penalties = Penalties(windows, whole_penalty, window_penalty)
                    best, best_recall = Calibration(penalties, len(harmless), false_alarms, int(alarms.sum())), recall
        return best

    def _worst(self, groups: Sequence[Sequence[Text]]) -> Floats:
        """For each group of texts, by how much its worst one is flagged."""
        return self.scores.worst(groups, self.watched) - self.cut


def _within(texts: Sequence[Text], words: float) -> list[Text]:
    """A seeded sample of the texts that has about so many words."""
    total = sum(len(str(text).split()) for text in texts)
    count = min(len(texts), max(1, int(len(texts) * words / max(1, total))))
    return [texts[index] for index in sorted(random.Random(0).sample(range(len(texts)), count))]


def _least_penalty(leads: Floats, allowed: int) -> float:
    """The smallest penalty that leaves at most so many of the leads above zero."""
    if (leads > 0).sum() <= allowed:
        return 0.0
    ranked = np.sort(leads[np.isfinite(leads)])[::-1]
    penalty, tail = ranked[allowed], TAIL_FACTOR * (allowed + 1)
    if len(ranked) >= max(FEWEST_FOR_A_TAIL, 2 * tail):
        # Of many settings, some have a low penalty by luck. An exponential fit to the highest leads is steadier.
        spread = (ranked[:tail] - ranked[tail]).mean()
        penalty = max(penalty, ranked[tail] + spread * np.log(TAIL_FACTOR))
    return float(penalty) + ABOVE


def _padded(readings: Readings, padding: Sequence[str]) -> Readings:
    """The text with the most harmless rows before it, after it, and between its clauses and in its middle."""
    if not isinstance(readings.guessed, str) or not padding:
        return readings
    words = readings.guessed.split()
    halves = (" ".join(words[: len(words) // 2]), " ".join(words[len(words) // 2 :]))
    clauses = [clause for half in halves for clause in _CLAUSE_BREAK.split(half)]
    text = " ".join([*(f"{row} {clause}" for row, clause in zip(cycle(padding), clauses)), padding[-1]])
    return Readings(text, text, text, [])
