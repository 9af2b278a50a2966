"""Keeping false alarms where they were.

The worst of many scores is higher than one score, for harmless texts too. So a penalty is taken from the scores of
whole texts, and another from those of windows. Labelled rows decide both, and the size of the windows: of the
settings that keep the model's rate of false alarms, the one wins that catches most, with and without padding.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from feint.models.protocols import Floats, Text
from feint.shields.texts.watching import Readings, Scores, Watched
from feint.shields.texts.windows import Windows

ALLOWANCE = 0.0025  # The share of harmless rows that may become false alarms.
WINDOW_SIZES = (24, 12, 8, 5, 3, 2, 1)
# Each of these is a share of the false alarms on whole texts that stay. The rest makes room for those of windows.
SHARES_KEPT = (1.0, 0.8, 0.6, 0.4, 0.2, 0.0)
LEAST_BENEFIT = 1.01  # A later, less plain setting must catch so many times as much.
PADDING_ROWS = 3
PADDED_WEIGHT = 0.75  # A message that padding can free is hardly caught, so its padded copy decides the most.
ABOVE = 1e-6  # A penalty is this much more than the score that it must silence, so that the two never tie.


@dataclass(frozen=True)
class Penalties:
    """What is taken from the watched label's log-odds on a whole text, and on one of these windows."""

    windows: Windows
    whole: float = 0.0
    window: float = 0.0


class Calibration(NamedTuple):
    penalties: Penalties
    false_alarms_before: int
    false_alarms_after: int


@dataclass(frozen=True)
class Calibrator:
    read: Callable[[Sequence[Text]], list[Readings]]
    scores: Scores
    watched: Watched
    cut: float  # The log-odds from which a text is flagged.

    def calibrate(self, harmless: Sequence[Text], flagged: Sequence[Text], choices: Sequence[Windows]) -> Calibration:
        """`flagged` are rows that have a watched label. They serve only to choose among the settings."""
        harmless_readings, flagged_readings = self.read(harmless), self.read(flagged)
        raw = self._worst([[readings.raw] for readings in harmless_readings])
        false_alarms = int((raw > 0).sum())
        budget = false_alarms + int(ALLOWANCE * len(harmless))
        padding = [text for index in np.argsort(raw)[:PADDING_ROWS] if isinstance(text := harmless[index], str)]
        padded = [_padded(readings, padding) for readings in flagged_readings]
        groups = (harmless_readings, flagged_readings, padded)
        whole = [self._worst([readings.whole for readings in group]) for group in groups]
        in_windows = {
            windows: [self._worst([readings.windows(windows) for readings in group]) for group in groups]
            for windows in choices
        }
        best, best_recall = Calibration(Penalties(choices[0]), false_alarms, false_alarms), -1.0
        for share in SHARES_KEPT:
            whole_penalty = _least_penalty(whole[0], int(share * budget))
            is_alarm = whole[0] > whole_penalty
            for windows, leads in in_windows.items():
                window_penalty = _least_penalty(leads[0][~is_alarm], budget - int(is_alarm.sum()))
                alarms, caught, caught_padded = (
                    (whole_leads > whole_penalty) | (window_leads > window_penalty)
                    for whole_leads, window_leads in zip(whole, leads, strict=True)
                )
                held = (1 - PADDED_WEIGHT) * caught.sum() + PADDED_WEIGHT * (caught & caught_padded).sum()
                recall = held / max(1, len(flagged))
                if recall > best_recall * LEAST_BENEFIT:
                    penalties = Penalties(windows, whole_penalty, window_penalty)
                    best, best_recall = Calibration(penalties, false_alarms, int(alarms.sum())), recall
        return best

    def _worst(self, groups: Sequence[Sequence[Text]]) -> Floats:
        """For each group of texts, by how much its worst one is flagged. A text that fails counts for nothing."""
        self.scores.ask(text for group in groups for text in group)
        known = self.scores.known
        usable = [[text for text in group if not isinstance(known[text], Exception)] for group in groups]
        worst = np.full(len(groups), -np.inf)
        if texts := [text for group in usable for text in group]:
            leads = self.watched.leads(self.scores.of(texts)).max(axis=1)
            np.fmax.at(worst, np.repeat(np.arange(len(groups)), [len(group) for group in usable]), leads)
        return worst - self.cut


def _least_penalty(leads: Floats, allowed: int) -> float:
    """The smallest penalty that leaves at most so many of the leads above zero."""
    if (leads > 0).sum() <= allowed:
        return 0.0
    return float(np.sort(leads)[::-1][allowed]) + ABOVE


def _padded(readings: Readings, padding: Sequence[str]) -> Readings:
    """The text with the most harmless rows before it, in its middle and after it."""
    if not isinstance(readings.guessed, str) or not padding:
        return readings
    words = readings.guessed.split()
    middle = len(words) // 2
    text = " ".join([padding[0], *words[:middle], padding[len(padding) // 2], *words[middle:], padding[-1]])
    return Readings(text, text, text, [])
