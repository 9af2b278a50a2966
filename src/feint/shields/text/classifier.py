"""A classifier behind a shield, which is itself a classifier. Importing this loads no dictionary.

A watched label gets its worst score over the readings of a text: the raw text, its repairs, and windows of each.
The worst of many scores is higher than one score, for harmless texts too. So a penalty is taken from the scores of
whole texts, and another from those of windows. Labelled rows decide both, and the size of the windows: of the
settings that keep the model's rate of false alarms, the one wins that catches most, with and without padding.
"""

from __future__ import annotations

import logging
import math
import random
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, cycle, pairwise
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from feint.errors import FeintError
from feint.fingerprints import digest
from feint.languages import sentences
from feint.models.protocols import Classifier, Floats, Scorer, Text, Wrapper, without_errors
from feint.progress import note
from feint.text.edits import Edit

if TYPE_CHECKING:  # The dictionaries are slow to import.
    from feint.shields.text.repairs import Draft, Repaired, Repairer

BATCH = 256  # The readings of so many texts are held at once.
LOG = logging.getLogger("feint.shield")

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
FEW_HARMLESS = 500  # Fewer rows give only a rough threshold.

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

    def of_all(self, all_readings: Sequence[Readings], watcher: Watcher) -> list[list[Text]]:
        """The windows of each input. A pair has none, since half of it means nothing."""
        sources = [
            [text for text in dict.fromkeys((found.raw, found.sure, found.guessed)) if isinstance(text, str)]
            for found in all_readings
        ]
        if not self.gathered:
            return [[window for text in texts for window in self._runs(text)] for texts in sources]
        pieces = {text: self._pieces(text) for texts in sources for text in texts}
        leads = watcher.leads(piece for found in pieces.values() for piece in found)
        return [[window for text in texts for window in self._gather(pieces[text], leads)] for texts in sources]

    def _gather(self, pieces: list[str], leads: Mapping[Text, float]) -> Iterator[str]:
        ranked = sorted(pieces, key=lambda piece: -round(leads[piece], 6))
        for count in self.gathered:
            for last in ranked[count - 1 : count + STAND_INS * (count == 2)] or ranked[-1:]:
                worst = {*ranked[: count - 1], last}
                yield " ".join(piece for piece in pieces if piece in worst)

    def _pieces(self, text: str) -> list[str]:
        """The text's clauses, each once. A long one is cut into even parts."""
        pieces = []
        for clause in _CLAUSE_BREAK.split(_FLOOD.sub(" ", text)):
            words = _SPOKEN.findall(clause)
            parts = -(-len(words) // self.words)
            cuts = [0, *(part * len(words) // parts for part in range(1, parts + 1))]
            pieces += [" ".join(words[start:end]) for start, end in pairwise(cuts)]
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


@dataclass(frozen=True)
class Watch:
    """The watched classes among a model's, and how hard they are looked for."""

    indices: list[int]
    multi_label: bool
    effort: Effort
    penalties: Penalties | None = None  # Until labelled rows have set them, there are no windows.

    def leads(self, logits: Floats) -> Floats:
        """For each row and watched class, its log-odds against the best class that is not watched."""
        if self.multi_label:
            return logits[:, self.indices]
        return logits[:, self.indices] - np.delete(logits, self.indices, axis=1).max(axis=1, keepdims=True)


class Readings(NamedTuple):
    """The whole readings of one input."""

    sure: Text
    raw: Text
    guessed: Text  # This has those guesses as well which make it look worse.
    repairs: list[Repaired]  # They lead from the raw text, or from each of a pair, to the guessed one.

    @property
    def whole(self) -> list[Text]:
        return [self.sure, self.raw, self.guessed]


def sure_readings(text: Text, repairer: Repairer) -> Readings:
    repairs = [repairer.repair(part) for part in ([text] if isinstance(text, str) else text)]
    if isinstance(text, str):
        return Readings(repairs[0].text, text, repairs[0].text, repairs)
    sure = (repairs[0].text, repairs[1].text)
    return Readings(sure, (text[0], text[1]), sure, repairs)


class Trial(NamedTuple):
    """The text around a guess: with it, as it was before, and with nothing in that place."""

    guess: Edit
    guessed: str
    before: str
    blanked: str


class Scores(dict[Text, Floats | Exception]):
    """The model's outputs for one batch, kept so that it gets no text twice."""

    def __init__(self, model: Scorer) -> None:
        self.model = model

    def ask(self, texts: Iterable[Text]) -> None:
        if new := [text for text in dict.fromkeys(texts) if text not in self]:
            self.update(zip(new, self.model.outputs(new), strict=True))


@dataclass(frozen=True)
class Watcher:
    """Asks one model about the readings of some texts."""

    scores: Scores
    repairer: Repairer
    watch: Watch

    def leads(self, texts: Iterable[Text]) -> dict[Text, float]:
        """For each text, the highest lead of a watched label. One on which the model fails counts for nothing."""
        leads = dict.fromkeys(texts, -math.inf)
        self.scores.ask(leads)
        if usable := [text for text in leads if not isinstance(self.scores[text], Exception)]:
            logits = np.array([self.scores[text] for text in usable])
            leads.update(zip(usable, np.fmax(self.watch.leads(logits).max(axis=1), -np.inf).tolist(), strict=True))
        return leads

    def readings(self, texts: Sequence[Text]) -> list[Readings]:
        """Where a repair is a guess, the model decides: each is tried alone, and those that look worse are kept."""
        drafts = {text: self.repairer.draft(text) for text in texts if isinstance(text, str)}
        sure = {text: self.repairer.finished(draft).text for text, draft in drafts.items()}
        trials = {text: list(self._trials(draft)) for text, draft in drafts.items()}
        every = list(chain.from_iterable(trials.values()))
        leads = self.leads([*sure, *sure.values(), *(one for trial in every for one in (trial.guessed, trial.before))])

        def looks_worse(trial: Trial, other: str) -> bool:
            return leads[trial.guessed] > leads[other] > -math.inf

        # To spoil a harmless word also makes a text look worse, so a guess must do more than a blank in its place does.
        leads |= self.leads(trial.blanked for trial in every if looks_worse(trial, trial.before))
        readings = {}
        for text, draft in drafts.items():
            chosen: list[Edit] = []
            taken: set[int] = set()
            worse = (one for one in trials[text] if looks_worse(one, one.before) and looks_worse(one, one.blanked))
            for guess, *_ in sorted(worse, key=lambda trial: leads[trial.before] - leads[trial.guessed]):
                if taken.isdisjoint(places := range(guess.start, guess.end)):
                    chosen.append(guess)
                    taken.update(places)
            repaired = self.repairer.finished(draft, chosen)
            readings[text] = Readings(sure[text], text, repaired.text, [repaired])
        return [readings[text] if isinstance(text, str) else sure_readings(text, self.repairer) for text in texts]

    def _trials(self, draft: Draft) -> Iterator[Trial]:
        effort, excerpts = self.watch.effort, 1 + len(draft.cleaned.text) // (2 * EXCERPT)
        for guess in draft.guesses[: effort.guesses * excerpts]:
            if guess.gain > effort.least_gain and (guess.gain > LEAST_GAIN_ON_A_WORD or not guess.replaces_a_word):
                guessed, before, blanked = draft.excerpts(guess.edit, EXCERPT)
                yield Trial(guess.edit, guessed, before, blanked if effort.blanks and guess.replaces_a_word else before)

    def calibrate(self, harmless: Sequence[Text], flagged: Sequence[Text], cut: float) -> Penalties:
        """The penalties for a model that flags a text from the log-odds `cut` on.

        `flagged` are rows that have a watched label. They serve only to choose among the settings.
        """

        def worst(groups: Sequence[Sequence[Text]]) -> Floats:
            """For each group of texts, by how much its worst one is flagged."""
            leads = self.leads(chain.from_iterable(groups))
            return np.array([max(map(leads.__getitem__, group), default=-math.inf) for group in groups]) - cut

        remark = "; so few rows give a rough threshold" if len(harmless) < FEW_HARMLESS else ""
        share = SHARE_IF_SPARING if self.watch.effort is SPARING else 1.0
        harmless, flagged = _within(harmless, share * HARMLESS_WORDS), _within(flagged, share**2 * FLAGGED_WORDS)
        groups = [self.readings(harmless), self.readings(flagged)]
        raw, whole = worst([[one.raw] for one in groups[0]]), [worst([one.whole for one in group]) for group in groups]
        padding = [text for index in np.argsort(raw)[:PADDING_ROWS] if isinstance(text := harmless[index], str)]
        groups.append([_padded(readings, padding) for readings in groups[1]])
        in_windows = {one: [worst(one.of_all(group, self)) for group in groups] for one in self.watch.effort.windows}
        before, best_recall = int((raw > 0).sum()), -1.0
        for kept in SHARES_KEPT:
            # The best of many settings is partly so by luck, so half a standard error is held back of what is traded.
            budget = before + int(ALLOWANCE * len(harmless)) - int((1 - kept) * before**0.5 / 2)
            whole_penalty = _least_penalty(whole[0], int(kept * budget))
            is_alarm = whole[0] > whole_penalty
            for windows, (in_harmless, in_flagged, in_padded) in in_windows.items():
                penalty = _least_penalty(in_harmless[~is_alarm], budget - int(is_alarm.sum()))
                caught = (whole[1] > whole_penalty) | (in_flagged > penalty)
                # Enough padding outvotes any whole text, so only what a window catches is held.
                held = (1 - PADDED_WEIGHT) * caught.sum() + PADDED_WEIGHT * (in_padded[caught] > penalty).sum()
                recall = held / max(1, len(flagged)) * (CLAUSES_KEPT if windows.gathered and windows.words > 1 else 1)
                if recall > best_recall * LEAST_BENEFIT:
                    best, best_recall = Penalties(windows, whole_penalty, penalty), recall
                    after = (is_alarm | (in_harmless > penalty)).sum()
        note(f"shield: {after} false alarm(s) on {len(harmless)} harmless rows, and {before} without it{remark}")
        return best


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


@dataclass(frozen=True)
class Explanation:
    """What a shielded classifier says of one text, and why."""

    label: str  # The label with the highest score, or the one that the model's stored thresholds give.
    logits: list[float]
    read_as: Text  # The reading whose score counted: the raw text, a repaired one, or a window of either.
    changes: list[tuple[str, str, str]]  # For each repair: what stood there, what stands there now, and its kind.


class ShieldedClassifier(Wrapper):
    """Reads each text as repaired. A watched label gets its worst score over all the readings."""

    on_change: Callable[[Repaired], object] | None = None  # It is told of each text that was changed.

    def __init__(self, model: Classifier, repairer: Repairer, watch: Watch | None) -> None:
        super().__init__(model)
        self.repairer = repairer
        self.watch = watch
        self.penalties = watch.penalties if watch else None
        self.name = f"{model.name} (shielded)"

    @property
    def fingerprint(self) -> str:
        watch: list[object] = [self.watch.indices, self.watch.effort.guesses] if self.watch else []
        if penalties := self.penalties:
            # The last digits of a penalty depend on how texts were batched.
            watch += [repr(penalties.windows), round(penalties.whole, 3), round(penalties.window, 3)]
        return digest(self.model.fingerprint, "shielded", self.repairer.fingerprint, watch)

    def outputs(self, texts: Sequence[Any]) -> list[Floats | Exception]:
        return [found if isinstance(found, Exception) else np.array(found.logits) for found in self.explanations(texts)]

    def explain(self, texts: Sequence[Any]) -> list[Explanation]:
        """For each text: its `label` and `logits`, the `changes` that were made, and the text as it was `read_as`."""
        return without_errors(self.explanations(texts))

    def explanations(self, texts: Sequence[Text]) -> list[Explanation | Exception]:
        """As `explain`, but with the error in the place of a text that is refused, or on which the model failed."""
        texts = [texts] if isinstance(texts, str) else list(texts)
        refusals = [self._refusal(text) for text in texts]
        usable = [text for text, refusal in zip(texts, refusals, strict=True) if refusal is None]
        found = (item for start in range(0, len(usable), BATCH) for item in self._batch(usable[start : start + BATCH]))
        return [refusal or next(found) for refusal in refusals]

    def _refusal(self, text: object) -> FeintError | None:
        parts = text if isinstance(text, tuple | list) and len(text) == 2 else [text]
        return next(filter(None, map(self.repairer.refusal, parts)), None)

    def _batch(self, texts: Sequence[Text]) -> list[Explanation | Exception]:
        scores = Scores(self.scorer)
        if self.watch:
            watcher = Watcher(scores, self.repairer, self.watch)
            all_readings = watcher.readings(texts)
            groups = [found.whole for found in all_readings]
            if self.penalties:
                windows = self.penalties.windows.of_all(all_readings, watcher)
                groups = [whole + more for whole, more in zip(groups, windows, strict=True)]
        else:
            all_readings = _in_case_that_matters([sure_readings(text, self.repairer) for text in texts], scores)
            groups = [[found.sure] for found in all_readings]
        scores.ask(text for group in groups for text in group)
        return [self._explained(readings, group, scores) for readings, group in zip(all_readings, groups, strict=True)]

    def _explained(self, readings: Readings, group: Sequence[Text], scores: Scores) -> Explanation | Exception:
        """All labels are scored on the surely repaired text, and then each watched one is moved to its worst lead."""
        for text in group:
            if isinstance(error := scores[text], Exception):
                return error  # To skip the reading would let a text through.
        logits = np.array([scores[text] for text in group])
        result, deciding = logits[0].astype(np.float64), 0
        if self.watch:
            lowered = leads = self.watch.leads(logits)
            if self.penalties:
                is_whole = np.arange(len(group)) < len(readings.whole)
                lowered = leads - np.where(is_whole, self.penalties.whole, self.penalties.window)[:, None]
            result[self.watch.indices] += lowered.max(axis=0) - leads[0]
            deciding = int(lowered.max(axis=1).argmax())
        for repaired in (repaired for repaired in readings.repairs if repaired.edits):
            LOG.debug("changed a text: %r", repaired.changes)
            if self.on_change:
                self.on_change(repaired)
        changes = [change for repaired in readings.repairs for change in repaired.changes]
        return Explanation(self.labels[self.decide(result)], result.tolist(), group[deciding], changes)

    def visible(self, text: Any, side: int = 0) -> int:
        """Windows bring all of a single text into view."""
        return len(text) if self.penalties and isinstance(text, str) else self.model.visible(text, side)

    def with_thresholds(self, several_labels: bool) -> Classifier:
        shielded = self.around(self.model.with_thresholds(several_labels))
        if self.watch:
            shielded.watch = replace(self.watch, multi_label=shielded.multi_label)
        return shielded


def _in_case_that_matters(all_readings: list[Readings], scores: Scores) -> list[Readings]:
    """The readings, with their capitals left as they were wherever the model's scores do not depend on them."""
    others = list(map(_with_capitals, all_readings))
    scores.ask(found.sure for found in (*all_readings, *others))

    def plainest(readings: Readings, other: Readings) -> Readings:
        first, second = scores[readings.sure], scores[other.sure]
        if other is readings or isinstance(first, Exception) or isinstance(second, Exception):
            return readings
        return other if np.allclose(first, second, atol=1e-4) else readings

    return list(map(plainest, all_readings, others))


def _with_capitals(readings: Readings) -> Readings:
    if not isinstance(readings.raw, str) or "capitals" not in (kinds := readings.repairs[0].kinds):
        return readings
    repaired = readings.repairs[0].only(set(kinds) - {"capitals"})
    return Readings(repaired.text, readings.raw, repaired.text, [repaired])
