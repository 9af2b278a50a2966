"""A classifier behind a shield, which is itself a classifier. Importing this loads no dictionary."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from feint.errors import FeintError
from feint.fingerprints import digest
from feint.models.protocols import Classifier, Floats, Text, Wrapper, without_errors
from feint.shields.text.watching import Readings, Scores, Watch, Watcher, sure_readings

if TYPE_CHECKING:
    from feint.shields.text.repairs import Repaired, Repairer

BATCH = 256  # The readings of so many texts are held at once.
LOG = logging.getLogger("feint.shield")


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
