"""A fitted scikit-learn classifier of texts, such as a TF-IDF pipeline."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from feint.errors import FeintError, needs_extra
from feint.models import folders
from feint.models.estimator_ngrams import with_char_ngrams
from feint.models.function_classifier import FunctionClassifier
from feint.models.protocols import Refittable, Text
from feint.models.sources import ModelFunction


class EstimatorClassifier(FunctionClassifier, Refittable):
    """Its classes keep their names. Decision scores are preferred, since probabilities saturate."""

    fast = True

    def __init__(
        self, estimator: Any, name: str | None = None, pairs: bool = False, checksum: str | None = None
    ) -> None:
        """`checksum` is that of the file which the estimator came from, if it did."""
        self.estimator = estimator
        self.design = estimator  # A copy of this is fitted by `refitted`.
        self.pairs = pairs
        # With a threshold of its own, or scores for pairs of classes, only `predict` says what the model does.
        last_step = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
        has_threshold = hasattr(last_step, "threshold") or hasattr(last_step, "best_threshold_")
        labels_only = has_threshold or getattr(last_step, "decision_function_shape", None) == "ovo"
        labels = [str(label) for label in estimator.classes_]
        function = estimator.predict if labels_only else self._best_output
        name = name or type(estimator).__name__
        model = ModelFunction(function, name, checksum=checksum, weights_are_hidden=checksum is None)
        gives_logits = not labels_only and hasattr(estimator, "decision_function")
        super().__init__(model, labels, pairs=pairs, output="logits" if gives_logits else None)
        self.multi_label = bool(getattr(last_step, "multilabel_", False))

    def _show_form(self, description: str) -> None:
        """scikit-learn's methods fix the form, so the user has nothing to check."""

    def refitted(self, texts: Sequence[Text], classes: Sequence[Any]) -> "EstimatorClassifier":
        """For a multi-label model, each row of `classes` has a 0 or a 1 for every label."""
        from sklearn.base import clone

        targets = np.array(classes) if self.multi_label else self.estimator.classes_[classes]
        try:
            estimator = clone(self.design).fit(texts, targets)
        except (TypeError, ValueError) as error:
            raise FeintError(f"{self.name}: cannot be fitted again: {type(error).__name__}: {error!s:.300}") from error
        fitted = EstimatorClassifier(estimator, self.name, self.pairs)
        fitted.labels = self.labels
        return fitted

    def with_char_ngrams(self) -> "EstimatorClassifier":
        """The same model, which gains character n-grams when it is fitted again."""
        extended = copy.copy(self)
        extended.design = with_char_ngrams(self.estimator, self.name)
        return extended

    def save(self, folder: Path) -> None:
        with needs_extra("sklearn", "saving a scikit-learn model"):
            from skops import io as skops
        skops.dump(self.estimator, folder / folders.ESTIMATOR)

    def _best_output(self, texts: Sequence[Text]) -> Any:
        """Its decision scores if it has them, else its probabilities, else its labels."""
        estimator = self.estimator
        if not hasattr(estimator, "decision_function"):
            return estimator.predict_proba(texts) if hasattr(estimator, "predict_proba") else estimator.predict(texts)
        margins = np.asarray(estimator.decision_function(texts), dtype=np.float64)
        return margins if margins.ndim == 2 else np.stack([np.zeros_like(margins), margins], axis=1)
