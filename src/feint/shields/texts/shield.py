"""From a shield's options to a classifier behind it."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import scipy

from feint.data.class_options import named_classes
from feint.data.examples import Dataset
from feint.data.labels import match_labels, match_several
from feint.data.splits import sample
from feint.errors import FeintError
from feint.models.protocols import Classifier, Text
from feint.progress import note, warn
from feint.shields.texts.calibration import WINDOW_SIZES, Calibrator, Penalties
from feint.shields.texts.classifier import ShieldedClassifier, Watch
from feint.shields.texts.repair import Repairer
from feint.shields.texts.vocabulary import Vocabulary
from feint.shields.texts.watching import SPARING, THOROUGH, Effort, Scores, Watched, worst_readings
from feint.shields.texts.windows import Windows

# Calibration reads at most so many words of harmless rows, and of rows with a watched label.
HARMLESS_WORDS, FLAGGED_WORDS, HARMLESS_WORDS_IF_SLOW = 60_000, 12_000, 15_000
FEW_ROWS = 500
# A linear model scores a text in a fiftieth of this time, and a transformer takes at least twice as long.
SLOW_SECONDS = 0.002
TIMED_TEXTS = [f"The parcel with order number {number} came on time, and all is well." for number in range(8)]


@dataclass(frozen=True)
class Fitted:
    """The thresholds that labelled rows gave for one model."""

    model: str  # Its fingerprint.
    labels: list[str]  # The watched classes.
    thorough: bool
    penalties: Penalties


@dataclass
class TextShield:
    watch: object  # The label or labels as the user named them, or None.
    vocabulary: Vocabulary
    threshold: float | None = None  # The probability from which a watched label is on, if that is not the top one.
    fitted: Fitted | None = None

    @cached_property
    def repairer(self) -> Repairer:
        return Repairer(self.vocabulary.counts, watching=self.watch is not None)

    def wrap(self, model: Classifier, mapping: Mapping[str, str] | None = None) -> ShieldedClassifier:
        """`mapping` leads from the labels of the data at hand, by which `watch` may name a class, to the model's."""
        if isinstance(model, ShieldedClassifier):
            raise FeintError(f"{model.name}: is behind a shield already")
        if self.watch is None:
            return ShieldedClassifier(model, self.repairer, None)
        rows, row_mapping = self._matched_rows(model)
        is_fitted = self.fitted is not None and (self.fitted.model == model.fingerprint or rows is None)
        # Once the rows are gone, only the stored classes say what a label of the data meant.
        names = self.fitted.labels if self.fitted and is_fitted else self.watch
        labels = named_classes("watch", names, model.labels, {} if is_fitted else {**row_mapping, **(mapping or {})})
        if not labels or (not model.multi_label and len(set(labels)) == len(model.labels)):
            raise FeintError(f"--watch {self.watch}: name some, but not all, of {', '.join(model.labels):.300}")
        watched = Watched(sorted(map(model.labels.index, set(labels))), model.multi_label)
        if rows is not None and not is_fitted:
            self.fitted = self._fit(model, labels, watched, rows)
        if self.fitted is None:
            effort = THOROUGH if _is_quick(model) else SPARING
            return ShieldedClassifier(model, self.repairer, Watch(watched, effort, Penalties(effort.windows)))
        if self.fitted.model != model.fingerprint:
            warn(f"the shield's thresholds were set for another model than {model.name}; false alarms may differ")
        effort = THOROUGH if self.fitted.thorough else SPARING
        return ShieldedClassifier(model, self.repairer, Watch(watched, effort, self.fitted.penalties))

    def _matched_rows(self, model: Classifier) -> tuple[Dataset | None, dict[str, str]]:
        """The vocabulary's labelled rows under the model's class names, and the mapping that leads there."""
        rows = self.vocabulary.rows
        if rows is None:
            return None, {}
        try:
            if model.multi_label:
                return match_several(rows, model.labels)
            rows.require_single_labels()
            return match_labels(rows, model.labels, ordered=model.ordered)
        except FeintError as error:
            warn(f"--vocabulary: only its words are used, so false alarms may rise. {error}")
            return None, {}

    def _fit(self, model: Classifier, labels: list[str], watched: Watched, rows: Dataset) -> Fitted | None:
        labelled = [row for row in rows.examples if row.label is not None]
        harmless = rows.having(row for row in labelled if set(labels).isdisjoint(row.several)).inputs
        flagged = rows.having(row for row in labelled if not set(labels).isdisjoint(row.several)).inputs
        if not harmless:
            warn(f"--vocabulary: every row of {rows.source} has a watched label, so false alarms may rise")
            return None
        effort: Effort = THOROUGH if _is_quick(model) else SPARING
        if effort is THOROUGH:
            harmless, flagged = _within(harmless, HARMLESS_WORDS), _within(flagged, FLAGGED_WORDS)
            choices = [Windows(size) for size in WINDOW_SIZES]
        else:
            harmless, flagged = _within(harmless, HARMLESS_WORDS_IF_SLOW), []
            choices = [effort.windows]
        note(f"shield: setting its thresholds on {len(harmless)} harmless row(s) of {rows.source}")
        scores = Scores(model, {})
        read = partial(worst_readings, repairer=self.repairer, watched=watched, effort=effort, scores=scores)
        cut = 0.0 if self.threshold is None else float(scipy.special.logit(self.threshold))
        penalties, before, after = Calibrator(read, scores, watched, cut).calibrate(harmless, flagged, choices)
        note(
            f"shield: {after} false alarm(s) there, and {before} without it; windows of {penalties.windows.words} words"
            + ("; so few rows give a rough threshold" if len(harmless) < FEW_ROWS else "")
        )
        return Fitted(model.fingerprint, labels, effort is THOROUGH, penalties)


def _within(texts: Sequence[Text], words: int) -> list[Text]:
    """A seeded sample of the texts that has about so many words."""
    total = sum(len(str(text).split()) for text in texts)
    return sample(texts, max(1, len(texts) * words // max(1, total)), 0)


def _is_quick(model: Classifier) -> bool:
    """Whether many readings of a text cost little. Only a function, which may hold any kind of model, is timed."""
    if model.fast or model.window is not None or model.max_total_queries is not None:
        return model.fast
    for _ in range(3):  # A busy machine can make a model seem slower than it is, but never faster.
        started = time.perf_counter()
        try:
            model.outputs(TIMED_TEXTS)
        except Exception:  # It may read only pairs, which get no windows.
            return False
        if time.perf_counter() - started < SLOW_SECONDS * len(TIMED_TEXTS):
            return True
    return False
