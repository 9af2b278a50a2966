"""A Python function as a classifier, whatever form its output takes."""

import copy
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from feint.data.labels import label_key
from feint.errors import FeintError, ModelUnavailable
from feint.models.output_forms import Form, decide_form, sums_to_one, to_logits
from feint.models.protocols import Classifier, Floats, Text
from feint.models.sources import ModelFunction
from feint.progress import note, warn
from feint.seeds import digest

_NUMBERED = re.compile(r"(?:LABEL_)?(\d+)")
# These are scored at the start, to learn the output's form and to fingerprint what the function does.
PROBES = (
    "A wonderful, excellent and very good piece of work; I loved it.",
    "A terrible, boring and very bad piece of work; I hated it.",
    "Where is the order that I placed on Monday?",
    "Click here now to win free money!",
)


class FunctionClassifier(Classifier):
    """Accepts logits, probabilities, one probability, label → score mappings, or bare labels."""

    def __init__(
        self,
        model: ModelFunction,
        labels: Sequence[str] | None,
        data_labels: Sequence[str] = (),
        pairs: bool = False,
        output: str | None = None,
    ) -> None:
        """Without `labels`, the function's results name the classes; where they cannot, `data_labels` help.

        `output` is the option of that name. Without it, the results for `PROBES` decide the form.
        """
        self.function = model.function
        self.name = model.name
        self.checksum = model.checksum
        self.weights_are_hidden = model.weights_are_hidden
        self.may_change_unseen = model.may_change_unseen
        self.max_total_queries = model.endpoint.max_total_queries if model.endpoint else None
        self.concurrency = model.endpoint.concurrency if model.endpoint else 1
        self.form: Form | None = None
        self._stated_output = output
        self._has_threshold = False
        self._has_warned_of_sum = False
        probes = list(pairwise((*PROBES, PROBES[0]))) if pairs else PROBES
        rows, failure = self._probe(probes)
        if not rows and not labels:
            raise FeintError(f"{self.name}: failed as a classifier on every sample text: {failure!r}")
        self._name_classes(rows, labels, data_labels)
        first = self._stacked(self._read(rows))
        second = self._stacked(self._read(self._probe(probes)[0]))
        self.steady = first.shape == second.shape and np.allclose(first, second, atol=1e-4, equal_nan=True)
        # A remote model's replies drift, and a run must still resume.
        repeats = self.steady and model.endpoint is None
        self._fingerprint = digest(model.source, (first.round(2) + 0.0).tolist() if repeats else None)
        if not rows:
            warn(f"{self.name}: failed on every sample text: {failure!r}")

    def _name_classes(self, rows: list[Any], labels: Sequence[str] | None, data_labels: Sequence[str]) -> None:
        output_names = _named_classes(rows)
        self.labels = list(labels or _infer_labels(rows, output_names, data_labels))
        # Names in an output come in no order, so that an index in the data cannot be matched to them.
        self.ordered = bool(labels) or all(map(_NUMBERED.fullmatch, output_names))
        if len(self.labels) < 2:
            raise FeintError(
                f"{self.name}: its output does not show all its classes; name them with --labels. "
                "If it is a reader, pass it with the questions, or have it return {'answer': ...}"
            )
        # Where --labels shares no name with the output, it renames the output's classes in their order.
        renamed = len(output_names) == len(self.labels) and not _keys(self.labels) & _keys(output_names)
        self._index_by_name = {name: index for index, name in enumerate(output_names if renamed else self.labels)}
        self._index_by_key = {label_key(name): index for name, index in self._index_by_name.items()}

    @property
    def fingerprint(self) -> str:
        return self._fingerprint

    def with_thresholds(self, several_labels: bool) -> "FunctionClassifier":
        """As a multi-label model, if the rows have several labels or its probabilities do not sum to 1."""
        model = copy.copy(self)
        model.multi_label |= several_labels or self.form in (Form.SEPARATE_PROBABILITIES, Form.SMALL_SCORES)
        model._has_threshold = True
        return model

    def logits(self, texts: Sequence[Text]) -> Floats:
        return self._stacked(self.outputs(texts))

    def outputs(self, texts: Sequence[Text]) -> list[Floats | Exception]:
        """As `logits`, but a result that is an exception, or cannot be read, spoils only its own row."""
        return self._read(self._call(texts))

    def _call(self, texts: Sequence[Text]) -> list[Any]:
        output = self.function(list(texts))
        rows = output.tolist() if hasattr(output, "tolist") else output
        if isinstance(rows, str | Mapping) or not hasattr(rows, "__iter__"):
            raise FeintError(f"{self.name}: must return one result for each text, not {rows!r:.80}")
        rows = [row.tolist() if hasattr(row, "tolist") else row for row in rows]
        if len(rows) != len(texts):
            raise FeintError(f"{self.name}: returned {len(rows)} results for {len(texts)} texts")
        return [_simplified(row) for row in rows]

    def _probe(self, texts: Sequence[Text]) -> tuple[list[Any], BaseException | None]:
        """The results for the sample texts on which the function works, and its last failure."""
        rows, failure = [], None
        for text in texts:
            try:
                (row,) = self._call([text])
                if isinstance(row, Exception):
                    raise row
                rows.append(row)
            except ModelUnavailable:
                raise
            except (Exception, SystemExit) as error:
                failure = error
        return rows, failure

    def _stacked(self, rows: list[Floats | Exception]) -> Floats:
        """The rows as one array. The first error among them is raised."""
        for row in rows:
            if isinstance(row, Exception):
                raise row
        return np.array(rows, dtype=np.float64).reshape(-1, len(self.labels))

    def _read(self, rows: list[Any]) -> list[Floats | Exception]:
        """The function's results as logits. The first that hold numbers settle the form for good."""
        scores = [self._scores(row) for row in rows]
        if self.form is None:
            readable = self._stacked([row for row in scores if not isinstance(row, Exception)])
            self.form = decide_form(readable, self._stated_output)
            if self.form:
                self._show_form("labels" if rows and all(isinstance(r, str | int) for r in rows) else self.form.value)
        return [row if isinstance(row, Exception) else self._logits_of(row) for row in scores]

    def _show_form(self, description: str) -> None:
        advice = "" if self._stated_output or description == "labels" else "; --output can say otherwise"
        note(f"{self.name}: its output is read as {description}{advice}")

    def _logits_of(self, scores: Floats) -> Floats | Exception:
        if self.form is None or np.isnan(scores).any():
            return scores  # The caller reports numbers that are not finite.
        logits = to_logits(scores, self.form, self.multi_label)
        if logits is None:
            return FeintError(
                f"{self.name}: returned {scores.tolist()!r:.80}, which cannot be probabilities; "
                "if it returns logits, say so with --output logits"
            )
        if self.form is Form.PROBABILITIES and not self.multi_label and not sums_to_one(scores):
            # Rescaling keeps the order of the classes, but could carry one across a threshold.
            fault = f"{self.name}: returned probabilities that sum to {scores.sum():.3g}"
            if self._has_threshold:
                return FeintError(f"{fault}, so --threshold cannot be applied to them")
            if not self._has_warned_of_sum:
                warn(f"{fault}; such rows are scaled to sum to 1")
                self._has_warned_of_sum = True
        return logits

    def _scores(self, row: Any) -> Floats | Exception:
        """One result of the function as a number for each label, or the reason why it is none."""
        try:
            return row if isinstance(row, Exception) else np.array(self._numbers(row), dtype=np.float64)
        except FeintError as error:
            return error
        except (TypeError, ValueError):
            return self._unreadable(row)

    def _numbers(self, row: Any) -> list[float]:
        count = len(self.labels)
        if isinstance(row, list) and len(row) == count:
            return [float(value) for value in row]
        if isinstance(row, Mapping):
            given = {self._position(label): float(score) for label, score in row.items()}
            share = 0.0 if self.multi_label else max(0.0, 1 - sum(given.values())) / max(1, count - len(given))
            # A label that was left out must rank below all that were given, and not tie with them.
            lowest = min(given.values())
            left_out = min(share, lowest - 1e-9 * abs(lowest))
            return [given.get(index, left_out) for index in range(count)]
        if isinstance(row, float | int) and count == 2 and self._stated_output == "logits":
            return [0.0, row]
        if isinstance(row, float) and count == 2 and not (row < 0 or row > 1):
            return [1 - row, row]
        if isinstance(row, str | int):
            position = self._position(row)
            return [float(index == position) for index in range(count)]
        raise self._unreadable(row)

    def _unreadable(self, row: Any) -> FeintError:
        return FeintError(
            f"{self.name}: returned {row!r:.80} for the labels {', '.join(self.labels):.300}. Expected a score for "
            "each label, a label, or for two labels the second's probability (return a logit z as [0, z], or "
            "pass --output logits)"
        )

    def _position(self, label: object) -> int:
        """The index of the class that the function means: by its exact name, its name loosely, or its number."""
        if str(label) in self._index_by_name:
            return self._index_by_name[str(label)]
        key = label_key(label)
        if key in self._index_by_key:
            return self._index_by_key[key]
        number = int(label) if isinstance(label, int) else key.removeprefix("label ")
        if str(number).isdecimal() and int(number) < len(self.labels):
            return int(number)
        raise FeintError(
            f"{self.name}: returned the label {label!r:.80}, which is none of {', '.join(self.labels):.300}; "
            "name all its classes with --labels"
        )


def _keys(labels: Sequence[object]) -> set[str]:
    return set(map(label_key, labels))


def _named_classes(rows: list[Any]) -> list[str]:
    """The class names in an output: LABEL_2 before LABEL_10, and others alphabetically."""
    names = {str(n) for row in rows if isinstance(row, str | Mapping) for n in ([row] if isinstance(row, str) else row)}
    return sorted(names, key=lambda name: (int(found[1]) if (found := _NUMBERED.fullmatch(name)) else -1, name))


def _infer_labels(rows: list[Any], output_names: list[str], data_labels: Sequence[str]) -> list[str]:
    """The classes, where the user has not named them."""
    first = rows[0]
    if isinstance(first, list | float):
        return [str(index) for index in range(len(first) if isinstance(first, list) else 2)]
    if isinstance(first, Mapping) and len(first) > 1:
        return output_names
    # Bare labels show only the classes that the samples happened to get; the data may know the others.
    if len(data_labels) > 1 and _keys(output_names or rows) <= _keys(data_labels):
        return list(data_labels)
    return output_names or [str(index) for index in range(max(2, len(data_labels), max(rows) + 1))]


def _simplified(row: Any) -> Any:
    """Unwrap one-element rows, and turn a transformers pipeline's label-and-score pairs into a mapping."""
    if isinstance(row, Mapping) and "label" in row:
        return {row["label"]: row["score"]} if "score" in row else row["label"]
    if isinstance(row, list | tuple):
        if row and isinstance(row[0], Mapping):
            return {pair["label"]: pair["score"] for pair in row}
        return row[0] if len(row) == 1 else list(row)
    return row
