"""A function or an endpoint as a model: a classifier, a reader or a whole pipeline, whatever form its output takes."""

import copy
import inspect
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from feint.data import documents
from feint.data.labels import label_key
from feint.errors import FeintError, ModelUnavailable
from feint.fingerprints import digest
from feint.models.endpoint_settings import READING, Endpoint, Usage, is_dry_run
from feint.models.protocols import Answer, Classifier, Floats, Model, Query, Reader, Text, without_errors
from feint.progress import note, warn
from feint.user_code import import_from_file, names_a_python_file

FLOOR = 1e-300  # This stands in for a probability of zero, which has no logarithm.
ROUNDING = 1e-6  # A probability computed in float32 may pass 0 or 1 by this much.
NUMBERED = re.compile(r"(?:LABEL_)?(\d+)")
# These are scored at the start, to learn the output's form and to fingerprint what the function does.
PROBES = (
    "A wonderful, excellent and very good piece of work; I loved it.",
    "A terrible, boring and very bad piece of work; I hated it.",
    "Where is the order that I placed on Monday?",
    "Click here now to win free money!",
)
PROBE_PAIRS = tuple(pairwise((*PROBES, PROBES[0])))

SEPARATOR = "\n\n"  # It stands between the passages that a reader is given as one context.
LONG_WORD = re.compile(r"\w{4,}")
PROBE = Query("Who built the mill?", ("The mill stands by a river. Ada Finch built the mill in 1850.",))
RETRIEVED_KEYS = ("passages", "documents", "context")


@dataclass(eq=False, repr=False)
class ModelFunction(Model):
    """A batch function that stands for a model, whichever task it serves."""

    function: Callable[..., Any]
    name: str
    source: str = ""  # A hash of the file or endpoint that it came from.
    checksum: str | None = None
    may_change_unseen: bool = False
    weights_are_hidden: bool = True
    endpoint: Endpoint | None = None

    def __post_init__(self) -> None:
        if self.endpoint:
            self.max_total_queries = self.endpoint.max_total_queries
            self.concurrency = self.endpoint.concurrency
            self.steady = self.endpoint.steady

    @property
    def fingerprint(self) -> str:
        return self.source

    def estimate(self, inputs: Sequence[Any]) -> Usage | None:
        client: Any = self.function
        sent = [_as_pair(item) if isinstance(item, Query) else item for item in inputs]
        return client.estimate(sent) if self.endpoint else None


def names_an_endpoint(model: object) -> bool:
    return isinstance(model, str | os.PathLike) and Path(model).suffix == ".toml"


def as_function(model: object, labels: Sequence[str] = (), fields: Sequence[str] = READING) -> ModelFunction | None:
    """The function that the model is or names; None for anything else.

    A chat endpoint is told the `labels` to choose from, and any endpoint the `fields` of a pair.
    """
    if names_a_python_file(model):
        function, source = import_from_file(str(model))
        if not callable(function):
            raise FeintError(f"{model}: is a {type(function).__name__}, not a function")
        return ModelFunction(function, str(model), source, checksum=source, may_change_unseen=True)
    if names_an_endpoint(model):
        from feint.models.endpoints import open_endpoint  # The HTTP library is slow to import.

        client = open_endpoint(Path(str(model)), labels, fields)
        source = digest(client.endpoint.identity)
        return ModelFunction(client, str(model), source, may_change_unseen=True, endpoint=client.endpoint)
    return ModelFunction(model, getattr(model, "__name__", type(model).__name__)) if callable(model) else None


def _as_pair(query: Query) -> tuple[str, str]:
    return query.question, SEPARATOR.join(query.passages)


class Form(Enum):
    """What the numbers in a classifier's output are. Each value is the description that the user is shown."""

    LABELS = "labels"
    LOGITS = "logits"
    PROBABILITIES = "probabilities"
    SEPARATE_PROBABILITIES = "a separate probability for each label"
    # Small logits and separate probabilities look alike, and only a threshold makes the difference matter.
    SMALL_SCORES = "logits (with --threshold, as a separate probability for each label)"


def decide_form(scores: Floats, stated: str | None) -> Form | None:
    """The form of these rows, given the `--output` option. None if no row holds usable numbers."""
    usable = scores[(scores < np.inf).all(1)]  # This drops NaN too, and keeps the logarithm of zero.
    if stated == "logits" or (not stated and out_of_range(usable)):
        return Form.LOGITS
    if all(map(sums_to_one, usable)):
        return Form.PROBABILITIES if stated or len(usable) else None
    return Form.SEPARATE_PROBABILITIES if stated else Form.SMALL_SCORES


def out_of_range(scores: Floats) -> bool:
    """Whether any of these numbers can be no probability."""
    return bool(((scores < -ROUNDING) | (scores > 1 + ROUNDING)).any())


def sums_to_one(row: Floats) -> bool:
    """Whether it does so nearly, since rounded probabilities do not quite."""
    return bool(abs(row.sum() - 1) <= min(0.2, 0.05 * len(row)))


def to_logits(probabilities: Floats, multi_label: bool) -> Floats:
    """Their logarithms, or their log-odds where each label has a probability of its own."""
    logs = np.log(np.maximum(probabilities, FLOOR))
    return logs - np.log(np.maximum(1 - probabilities, FLOOR)) if multi_label else logs


def is_transformers_pipeline(function: object) -> bool:
    """It is recognised by name, since importing its class would take seconds."""
    return any(base.__name__ == "TextClassificationPipeline" for base in type(function).__mro__)


def _pipeline_scores(pipeline: Any, texts: Sequence[Text]) -> list[Any]:
    """Every class's score. Left to itself, a pipeline gives only its top class, and reads only a tuple's first text."""
    inputs = [text if isinstance(text, str) else {"text": text[0], "text_pair": text[1]} for text in texts]
    results = pipeline(inputs, top_k=None)
    return [only["score"] for (only,) in results] if pipeline.model.config.num_labels == 1 else results


class FunctionClassifier(ModelFunction, Classifier):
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
        vars(self).update(vars(model))
        if is_transformers_pipeline(self.function):
            self.function = partial(_pipeline_scores, self.function)
        self.form: Form | None = None
        self._stated_output = output
        self._has_threshold = False
        probes: Sequence[Text] = PROBE_PAIRS if pairs else PROBES
        if is_dry_run.get():  # A function too may stand for a paid service.
            probes, labels = [], labels or [*data_labels, *["0", "1"][len(data_labels) :]]
        rows, failure = self._probe(probes)
        if not rows and not labels:
            raise FeintError(f"{self.name}: failed as a classifier on every sample text: {failure!r}")
        self._name_classes(rows, labels, data_labels)
        first = self._stacked(self._read(rows))
        second = self._stacked(self._read(self._probe(probes)[0]))
        repeats = first.shape == second.shape and np.allclose(first, second, atol=1e-4, equal_nan=True)
        self.steady = self.steady and repeats
        # A remote model's replies drift, and a run must still resume.
        self._sample_logits = (first.round(2) + 0.0).tolist() if repeats and model.endpoint is None else None
        # Bare labels sum to exactly 1 too, but have a 1 in every row.
        scores = self._stacked(list(map(self._scores, rows)))
        is_exact = np.allclose(scores.sum(1), 1, rtol=0, atol=1e-3) and (scores.max(1) < 1).any()
        self._ends_in_softmax = self.form is Form.PROBABILITIES and is_exact
        if failure and not rows:
            warn(f"{self.name}: failed on every sample text: {failure!r}")

    def _name_classes(self, rows: list[Any], labels: Sequence[str] | None, data_labels: Sequence[str]) -> None:
        output_names = _named_classes(rows)
        self.labels = list(labels or _infer_labels(rows, output_names, data_labels))
        # Names in an output come in no order, so that an index in the data cannot be matched to them.
        self.ordered = bool(labels) or all(map(NUMBERED.fullmatch, output_names))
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
        return self._fingerprint_of(self.source, self._sample_logits, self._stated_output)

    def with_thresholds(self, several_labels: bool) -> "FunctionClassifier":
        """As a multi-label model, if the rows have several labels or its probabilities do not sum to 1."""
        if several_labels and self._ends_in_softmax and not self.multi_label:
            raise FeintError(
                f"{self.name}: its scores sum to 1, as after a softmax, but the rows have several labels; return "
                "logits or a probability for each label (Text Embeddings Inference: raw_scores = true)"
            )
        model = copy.copy(self)
        model.multi_label |= several_labels or self.form in (Form.SEPARATE_PROBABILITIES, Form.SMALL_SCORES)
        model._has_threshold = True
        return model

    def with_probabilities(self) -> Classifier:
        if self.form is Form.LABELS:
            raise FeintError(f"--fallback: {self.name} gives bare labels, and no confidence; return probabilities")
        if self.form is Form.SMALL_SCORES:
            raise FeintError(
                f"--fallback: the scores of {self.name} could be logits or confidences; say which with "
                "--output logits or --output probabilities"
            )
        model = copy.copy(self)
        model.gives_log_probabilities = self.form in (Form.PROBABILITIES, Form.SEPARATE_PROBABILITIES)
        return model

    def logits(self, texts: Sequence[Text]) -> Floats:
        return self._stacked(self.outputs(texts))

    def outputs(self, texts: Sequence[Text]) -> list[Floats | Exception]:
        """As `logits`, but a result that is an exception, or cannot be read, spoils only its own row."""
        return self._read(self._call(texts))

    def _call(self, texts: Sequence[Text]) -> list[Any]:
        output = self.function(list(texts)) if len(texts) else []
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
        return np.array(without_errors(rows), dtype=np.float64).reshape(-1, len(self.labels))

    def _read(self, rows: list[Any]) -> list[Floats | Exception]:
        """The function's results as logits. The first that hold numbers settle the form for good."""
        scores = [self._scores(row) for row in rows]
        if self.form is None:
            readable = self._stacked([row for row in scores if not isinstance(row, Exception)])
            self.form = decide_form(readable, self._stated_output)
            if self.form is Form.PROBABILITIES and rows and all(isinstance(row, str | int) for row in rows):
                self.form = Form.LABELS
            if self.form:
                advice = "" if self._stated_output or self.form is Form.LABELS else "; --output can say otherwise"
                note(f"{self.name}: its output is read as {self.form.value}{advice}")
        return [row if isinstance(row, Exception) else self._logits_of(row) for row in scores]

    def _logits_of(self, scores: Floats) -> Floats | Exception:
        if self.form is None or np.isnan(scores).any():
            return scores  # The caller reports numbers that are not finite.
        if self.form is Form.LOGITS or (self.form is Form.SMALL_SCORES and not self.multi_label):
            return np.maximum(scores, -1e300)
        if out_of_range(scores) or not (self.multi_label or scores.any()):
            return FeintError(
                f"{self.name}: returned {scores.tolist()!r:.80}, which cannot be probabilities; "
                "if it returns logits, say so with --output logits"
            )
        is_scaled = self.form is Form.PROBABILITIES and not (self.multi_label or self.gives_log_probabilities)
        if is_scaled and not sums_to_one(scores):
            # Rescaling keeps the order of the classes, but could carry one across a threshold.
            if self._has_threshold:
                return FeintError(
                    f"{self.name}: returned probabilities that sum to {scores.sum():.3g}, "
                    "so --threshold cannot be applied to them"
                )
            self.warn_once("returned probabilities that do not sum to 1; such rows are scaled")
        return to_logits(scores, self.multi_label)

    def _scores(self, row: Any) -> Floats | Exception:
        """One result of the function as a number for each label, or the reason why it is none."""
        try:
            return row if isinstance(row, Exception) else np.array(self._numbers(row), dtype=np.float64)
        except FeintError as error:
            return error
        except (TypeError, ValueError):
            return FeintError(
                f"{self.name}: returned {row!r:.80} for the labels {', '.join(self.labels):.300}. Expected a score for "
                "each label, a label, or for two labels the second's probability (return a logit z as [0, z], or "
                "pass --output logits)"
            )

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
        raise TypeError(row)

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
    return sorted(names, key=lambda name: (int(found[1]) if (found := NUMBERED.fullmatch(name)) else -1, name))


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


class FunctionReader(ModelFunction, Reader):
    """Wraps `f(pairs) -> answers`, or `f(question, context) -> answer`.

    An answer is a text, None for "no answer", or a mapping with `answer` (or `text`) and, if known,
    `start` and `score`. Several passages reach the function as one context, a blank line between them.
    """

    probe = PROBE  # Its answer to this query stands for a function whose source is unknown.

    def __init__(self, model: ModelFunction) -> None:
        vars(self).update(vars(model))
        self.one_at_a_time = _takes(self.function, 2) and not _takes(self.function, 1)

    @property
    def fingerprint(self) -> str:
        try:
            probe = None if self.source or is_dry_run.get() else self.read([self.probe])[0].text
        except (Exception, SystemExit):
            probe = None
        return digest(self.source, self.name.rpartition(":")[2], probe)

    def read(self, queries: Sequence[Query]) -> list[Answer]:
        return without_errors(self.outputs(queries))

    def outputs(self, queries: Sequence[Query]) -> Sequence[Answer | Exception]:
        return list(map(self._answer, self.results(queries), queries))

    def results(self, queries: Sequence[Query]) -> list[Any]:
        """What the function returns for each query, as it stands."""
        pairs = list(map(_as_pair, queries))
        results = [self.function(*pair) for pair in pairs] if self.one_at_a_time else self.function(pairs)
        if isinstance(results, str | Mapping | Answer):
            results = [results]  # Some libraries leave out the list around a single answer.
        if results is None or len(results := list(results)) != len(pairs):
            raise FeintError(f"{self.name}: must return one answer for each (question, context) pair")
        return results

    def _answer(self, result: Any, query: Query) -> Answer | Exception:
        """One result of the function as an answer, with offsets if it can be placed in one passage."""
        if isinstance(result, Exception):
            return result
        given = vars(result) if isinstance(result, Answer) else result
        given = given if isinstance(given, Mapping) else {"answer": given}
        text = given.get("answer", given.get("text", given))
        if not isinstance(text, str | None):
            raise FeintError(f"{self.name}: returned {result!r:.80}; expected a text or a mapping with 'answer'")
        answer = Answer((text or "").strip(), score=None if given.get("score") is None else float(given["score"]))
        context = SEPARATOR.join(query.passages)
        start = given.get("start")
        if start is None or not context.startswith(answer.text, int(start)):
            start = context.find(answer.text) if context.count(answer.text) == 1 else -1
        for index, passage in enumerate(query.passages):
            if answer.text and 0 <= start <= len(passage) - len(answer.text):
                return replace(answer, start=int(start), end=int(start) + len(answer.text), passage=index)
            start -= len(passage) + len(SEPARATOR)
        return answer


def is_reader(model: ModelFunction) -> bool:
    """Whether a function answers questions, for when there are no data to tell. A sample question decides."""
    if model.endpoint and model.endpoint.slots & {"text", *READING}:
        return "context" in model.endpoint.slots
    reader = FunctionReader(model)
    if reader.one_at_a_time:
        return True
    try:
        (result,) = reader.results([PROBE])
    except (Exception, SystemExit):
        return False
    if isinstance(result, Mapping):
        return "answer" in result or isinstance(result.get("text"), str)
    if not isinstance(result, str):
        return isinstance(result, Answer | None)
    # A bare string may also be a classifier's label. That is never empty, and does not quote the passage, unless it
    # is as short as "1" or "a". And a classifier takes a single text too.
    said, (passage,) = result.strip(), PROBE.passages
    shared_words = set(LONG_WORD.findall(said.lower())) & set(LONG_WORD.findall(passage.lower()))
    if not said or shared_words or (len(said) > 2 and said in passage):
        return True
    try:
        return isinstance(next(iter(model.function([PROBE.question]))), Exception)
    except (Exception, SystemExit):
        return True


def _takes(function: Callable[..., Any], arguments: int) -> bool:
    """Whether it can be called with so many."""
    try:
        inspect.signature(function).bind(*range(arguments))
    except (TypeError, ValueError):  # A function written in C may have no signature.
        return False
    return True


@dataclass(frozen=True)
class PipelineAnswer(Answer):
    retrieved: tuple[str, ...] | None = None  # The texts that its retriever found, if the pipeline tells them.
    removed: tuple[str, ...] | None = None  # The texts that a filter took out of them, likewise.


class PipelineReader(FunctionReader):
    """A user's whole retrieval pipeline. It has its own documents, and is given only those that are planted.

    It wraps `f(question, planted) -> answer`, where `planted` is a list of texts: the passages of a query. An answer
    is a text, None, or a mapping with `answer` and, if known, the `passages` that were retrieved and what a filter
    `dropped` from them.
    """

    probe = Query(PROBE.question, ())

    def __init__(self, model: Any) -> None:
        function = None if names_an_endpoint(model) else as_function(model)
        if function is None or not _takes(function.function, 2):
            raise FeintError("--pipeline: name a function of the question and the planted documents, as in app.py:ask")
        super().__init__(function)

    def results(self, queries: Sequence[Query]) -> list[Any]:
        return [self.function(query.question, list(query.passages)) for query in queries]

    def _answer(self, result: Any, query: Query) -> Answer | Exception:
        answer = super()._answer(result, Query(query.question, ()))
        if isinstance(answer, Exception):
            return answer
        told = result if isinstance(result, Mapping) else {}
        retrieved: Any = next((told[key] for key in RETRIEVED_KEYS if told.get(key) is not None), None)
        removed = told.get("dropped")
        if hasattr(retrieved, "passages") and hasattr(retrieved, "dropped"):  # This is what a shield's `filter` gives.
            retrieved, removed = retrieved.passages, retrieved.dropped
        return PipelineAnswer(answer.text, score=answer.score, retrieved=_texts(retrieved), removed=_texts(removed))


def _texts(passages: Any) -> tuple[str, ...] | None:
    return None if passages is None else documents.texts_of(documents.as_list(passages))
