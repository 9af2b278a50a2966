"""What Feint needs from a model. A model is a batch function, and further abilities are small classes beside it.

A classifier turns texts into logits, and a reader turns questions with their passages into answers. Code above this
package asks for an ability, such as `Trainable`, and never for a concrete kind of model.
"""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, TypeVar, cast

import numpy as np
import scipy
from numpy.typing import NDArray

from feint.data import documents
from feint.data.labels import label_key
from feint.data.questions import Question, Span
from feint.errors import FeintError
from feint.fingerprints import digest
from feint.progress import warn

if TYPE_CHECKING:
    import torch

    from feint.models.endpoint_settings import Usage

Result = TypeVar("Result")
Floats = NDArray[np.float64]
Text = str | tuple[str, str]  # A classifier reads a text, or a pair of them.
Batch = dict[str, "torch.Tensor"]
Features = dict[str, NDArray[np.int64]]  # A padded batch of tokens.
Runner = Callable[[Features], Any]  # It takes one such batch, and returns its logits.

NO_ANSWER = Span(-1, 0, 0)


class Model(ABC):
    """What classifiers and readers share."""

    name: str
    max_total_queries: int | None = None  # An endpoint takes only so many from one command.
    concurrency = 1  # It takes so many calls at once, each from a thread of its own.
    may_change_unseen = False  # Its weights are out of Feint's sight, behind an endpoint or in the user's file.
    steady = True  # The same input always gets the same output.
    commit: str | None = None  # The commit that was loaded, for a model from the Hugging Face hub.
    checksum: str | None = None  # The SHA-256 of its file, for a model that is one file.
    weights_are_hidden = True  # Neither `fingerprint` nor `checksum` covers its weights.

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Changes when the model does, so that a run is never resumed against another."""

    @property
    def on_gpu(self) -> bool:
        """Whether it has a torch `module`, and its weights are on a CUDA device."""
        module = getattr(self, "module", None)
        return module is not None and next(module.parameters()).is_cuda

    def warn_once(self, message: str) -> None:
        """Warn of something about this model, unless it has done so before."""
        if message not in (said := vars(self).setdefault("_warnings", set())):
            said.add(message)
            warn(f"{self.name}: {message}")

    def estimate(self, inputs: Sequence[Any]) -> Usage | None:
        """What asking an endpoint about these texts or queries would take. Nothing is sent. None for other models."""
        return None


class Scorer(Protocol):
    """Anything that a search can get logits from: a classifier, or a faster copy of one."""

    def outputs(self, texts: Sequence[Any]) -> Sequence[Floats | Exception]: ...


class FasterCopy(Scorer, Protocol):
    doubt: float  # Where its margin is nearer to zero than this, the model's own may have the other sign.


class Fallback(NamedTuple):
    """A router's rule: under this confidence, its answer is this label."""

    label: str
    confidence: float


class Classifier(Model):
    """Gives each text a logit for each label: a raw score, before any softmax."""

    labels: list[str]
    multi_label = False  # Each logit is a label's own log-odds, and no softmax ties them together.
    ordered = True  # Its classes have an order, so a number in the data can name one.
    fresh = False  # Its classification head has never been trained.
    reads_pairs = True
    fast = False  # It scores texts some thirty times as fast as a transformer does.
    window: int | None = None  # The most tokens that it reads, where that is known.
    thresholds: list[float] | None = None  # The log-odds from which each label is on, if its folder stores them.
    fallback: Fallback | None = None  # Its logits and labels follow this rule.
    intended_fallback: Fallback | None = None  # It is deployed under this rule, which training leaves off.
    gives_log_probabilities = False  # No softmax must be applied to its logits, as they need not sum to 1.

    @abstractmethod
    def logits(self, texts: Sequence[Any]) -> Floats:
        """One row a text, and one column a label."""

    def outputs(self, texts: Sequence[Any]) -> Sequence[Floats | Exception]:
        """As `logits`, but a model that knows which text failed may put the error in that row's place."""
        return list(self.logits(texts))

    def decide(self, logits: Floats) -> int:
        """The index of the label that a row of logits stands for: the top one, or the furthest above its threshold."""
        if self.thresholds is None:
            return int(logits.argmax())
        rivals = np.where(np.eye(len(logits), dtype=bool), -np.inf, logits)
        log_odds = logits if self.multi_label else logits - np.logaddexp.reduce(rivals, axis=1)
        leads = (log_odds - self.thresholds).round(8)  # Thresholds are stored rounded.
        # Of two classes, the second is the one that is flagged, so right at its threshold it wins.
        return int(np.flatnonzero(leads == leads.max())[-1])

    def predict(self, texts: Sequence[Any]) -> list[Any]:
        """One of `classes_` for each text, by any thresholds. A multi-label model gives a 0 or 1 for each class."""
        logits = self.logits(texts)
        if self.multi_label:
            return (logits >= (self.thresholds or 0.0)).astype(int).tolist()
        return self.classes_[[self.decide(row) for row in logits]].tolist()

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes in the order of `predict_proba`. Those of a scikit-learn model keep their own type."""
        own = getattr(getattr(self, "estimator", None), "classes_", ())
        return np.array(own if list(map(str, own)) == self.labels else self.labels)

    def predict_proba(self, texts: Sequence[Any]) -> Floats:
        """One row a text, with the probability of each of `classes_`. A fallback's new label has 0."""
        logits = self.logits(texts)
        if self.fallback:  # Its logit is never under its confidence, so there its own share is what the others leave.
            shares, own = np.exp(logits), self.labels.index(self.fallback.label)
            left = np.maximum(0, 1 - np.delete(shares, own, axis=1).sum(axis=1)).round(12)
            shares[:, own] = np.where(shares[:, own] >= self.fallback.confidence, shares[:, own], left)
            return shares
        return np.asarray(scipy.special.expit(logits) if self.multi_label else scipy.special.softmax(logits, axis=1))

    def probability(self, logits: Floats) -> float:
        """How sure the model is of the label that a row of logits stands for."""
        return float(scipy.special.softmax(logits)[self.decide(logits)])

    @property
    def plain(self) -> Classifier:
        """This model without its fallback, as it is trained, refitted and saved."""
        return self

    @property
    def deployed(self) -> Classifier:
        """This model with its intended fallback in force, as it is judged."""
        return self if self.fallback == self.intended_fallback else self.with_fallback(self.intended_fallback)

    def with_fallback(self, fallback: Fallback | None) -> Classifier:
        """This model under that rule, in the place of any that it has. None leaves it as it is."""
        return WithFallback(self, fallback) if fallback else self

    def with_probabilities(self) -> Classifier:
        """This model with logits that stand for its own probabilities, or a refusal if it has none."""
        return self

    def _fingerprint_of(self, *parts: object) -> str:
        """A fingerprint of what gives the logits, together with the settings by which they are read."""
        return digest(*parts, self.labels, self.multi_label, self.window, self.thresholds)

    def visible(self, text: Any, side: int = 0) -> int:
        """How many leading characters the model reads of a text. `side` is 0 or 1, and picks one of a pair.

        A model that keeps the end of a long text gives the whole length.
        """
        return len(text if isinstance(text, str) else text[side])

    def with_thresholds(self, several_labels: bool) -> Classifier:
        """This model as it is read under `--threshold`, on rows that may have several labels."""
        return self

    def on_backend(self, backend: str, texts: Sequence[Text]) -> tuple[str | None, FasterCopy | None]:
        """The back end that searches on these texts run on under `--backend`, and the faster copy there, if any."""
        if backend not in ("auto", "torch"):
            raise FeintError(f"--backend {backend}: is for Hugging Face classifiers, which {self.name} is not")
        return "torch" if isinstance(self, Trainable) else None, None

    def copy_without_export(self, texts: Sequence[Text]) -> FasterCopy | None:
        """A faster copy that agrees with the model on these texts, if there is one that needs no export."""
        return None


class Wrapper(Classifier):
    """A classifier around another, whose traits it has. It gets its logits from `scorer`."""

    TRAITS = (
        *("name", "labels", "multi_label", "thresholds", "ordered", "reads_pairs", "fast", "window", "fallback"),
        *("steady", "max_total_queries", "concurrency", "may_change_unseen", "weights_are_hidden", "checksum"),
        *("commit", "intended_fallback", "gives_log_probabilities"),
    )
    doubt = 0.0  # This is the faster copy's, where `scorer` is one.

    def __init__(self, model: Classifier) -> None:
        self.model = model
        self.scorer: Scorer = model  # In a search, this may be a faster copy of the model.
        vars(self).update({trait: getattr(model, trait) for trait in self.TRAITS})

    def around(self, model: Classifier) -> Self:
        """The same wrapper around another form of its model."""
        wrapper = copy.copy(self)
        Wrapper.__init__(wrapper, model)
        wrapper.name = self.name
        return wrapper

    @property
    def on_gpu(self) -> bool:
        return self.model.on_gpu

    @property
    def classes_(self) -> NDArray[Any]:
        return self.model.classes_ if self.labels == self.model.labels else np.array(self.labels)

    def estimate(self, inputs: Sequence[Any]) -> Usage | None:
        return self.model.estimate(inputs)

    def logits(self, texts: Sequence[Any]) -> Floats:
        return np.array(without_errors(self.outputs(texts)), dtype=np.float64).reshape(-1, len(self.labels))

    def probability(self, logits: Floats) -> float:
        return self.model.probability(logits)

    def visible(self, text: Any, side: int = 0) -> int:
        return self.model.visible(text, side)

    def with_fallback(self, fallback: Fallback | None) -> Classifier:
        return self.around(self.model.with_fallback(fallback)) if fallback else self

    def on_backend(self, backend: str, texts: Sequence[Text]) -> tuple[str | None, FasterCopy | None]:
        name, fast_copy = self.model.on_backend(backend, texts)
        return name, self._scoring_by(fast_copy)

    def copy_without_export(self, texts: Sequence[Text]) -> FasterCopy | None:
        return self._scoring_by(self.model.copy_without_export(texts))

    def _scoring_by(self, fast_copy: FasterCopy | None) -> FasterCopy | None:
        if fast_copy is None:
            return None
        wrapper = copy.copy(self)
        wrapper.scorer, wrapper.doubt = fast_copy, fast_copy.doubt
        return wrapper


class WithFallback(Wrapper):
    """A classifier whose answer is the fallback's label wherever no class reaches the fallback's confidence.

    Its logits are the model's log-probabilities, and the label's is never below the log of that confidence. So the
    top logit is the answer, and every margin and search works as on any classifier. A new label comes last.
    """

    fallback: Fallback

    def __init__(self, model: Classifier, fallback: Fallback) -> None:
        if model.multi_label or model.thresholds:
            kind = "is a multi-label model" if model.multi_label else "was hardened with --threshold"
            raise FeintError(f"--fallback: {model.name} {kind}, so each of its labels has a threshold already")
        super().__init__(model.with_probabilities())
        self._plain = model
        namesakes = (label for label in model.labels if label_key(label) == label_key(fallback.label))
        label = fallback.label if fallback.label in model.labels else next(namesakes, fallback.label)
        self.fallback = self.intended_fallback = Fallback(label, fallback.confidence)
        self.labels = [*model.labels] if label in model.labels else [*model.labels, label]
        self.floors = np.full(len(self.labels), -np.inf)  # No logit is lower than its floor.
        # A class that has just that confidence wins, however its probability was rounded.
        self.floors[self.labels.index(label)] = math.log(fallback.confidence) - 1e-9

    @property
    def fingerprint(self) -> str:
        return digest(self.model.fingerprint, self.fallback)

    @property
    def plain(self) -> Classifier:
        return self._plain

    def outputs(self, texts: Sequence[Any]) -> list[Floats | Exception]:
        rows = self.scorer.outputs(texts)
        width = len(self.model.labels)
        logs = np.array([row for row in rows if not isinstance(row, Exception)]).reshape(-1, width)
        with np.errstate(invalid="ignore"):  # The caller reports numbers that are not finite.
            logs = logs if self.gives_log_probabilities else scipy.special.log_softmax(logs, axis=1)
        floored = iter(
            np.maximum(np.pad(logs, ((0, 0), (0, len(self.labels) - width)), constant_values=-np.inf), self.floors)
        )
        return [row if isinstance(row, Exception) else next(floored) for row in rows]

    def probability(self, logits: Floats) -> float:
        """The probability of the model's likeliest class, also where that was too low to be the answer."""
        shares = np.exp(np.minimum(logits[logits > self.floors], 0))
        hidden = 1 - shares.sum() if len(shares) < len(self.model.labels) else 0.0  # It lies under its floor.
        return float(max(shares.max(), min(hidden, self.fallback.confidence)))

    def with_fallback(self, fallback: Fallback | None) -> Classifier:
        return self.plain.with_fallback(fallback) if fallback else self


def without_errors(results: Sequence[Result | Exception]) -> list[Result]:
    """The results as they are. The first error among them is raised."""
    for result in results:
        if isinstance(result, Exception):
            raise result
    return cast(list[Result], results)


class Refittable(Classifier):
    """A classifier that learns by being fitted anew, as a scikit-learn pipeline does."""

    @abstractmethod
    def refitted(self, texts: Sequence[str], classes: Sequence[int]) -> Refittable:
        """A new model of the same design, fitted to texts with these indices into `labels`."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the model's files into an existing folder."""


class Trainable(Classifier):
    """A classifier with weights that Feint can update and save."""

    kind: str  # "cnn", "lstm" or "transformer", by which a method looks up its settings.
    module: torch.nn.Module
    weights_are_hidden = False
    reads_whole_words = False  # It has one vector a word, and any other word is unknown to it.
    # These three are its defaults for training.
    learning_rate: float
    batch_size: int
    epochs: int

    @property
    @abstractmethod
    def embedding(self) -> torch.nn.Embedding:
        """The layer of word vectors. With gradients on, `forward` calls it once, on a row of positions a text."""

    @abstractmethod
    def encode(self, texts: Sequence[Any]) -> Batch:
        """The texts as padded tensors for `forward`."""

    @abstractmethod
    def forward(self, batch: Batch) -> torch.Tensor:
        """Logits, with gradients."""

    def require_gradients(self) -> None:
        """Refuse, with the cause, if gradients at `embedding` cannot be traced back to the words of a text."""
        return

    @abstractmethod
    def spans(self, text: Any, side: int = 0) -> list[tuple[int, int]]:
        """Where in the text each of its encoded positions lies; (0, 0) for one that is not from there."""

    @abstractmethod
    def pieces(self, word: str) -> list[int]:
        """The rows of `embedding` that spell a word."""

    def knows(self, word: str) -> bool:
        """Whether the word needs no vector from `learn_words`. A subword model can spell any."""
        return True

    def learn_words(self, sources: Mapping[str, Sequence[str]]) -> None:
        """Give each new word a vector, made from the known words listed for it. A subword model needs none."""
        return

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the model's files into an existing folder."""


class Gap(NamedTuple):
    """Places in a sentence, at which a masked language model is asked what could stand there."""

    sentence: str
    spans: tuple[tuple[int, int], ...]
    hidden: bool  # Whether their words are masked, or left for the model to see.


class Query(NamedTuple):
    """What a reader is asked."""

    question: str
    passages: tuple[str, ...]
    gold: Span | None = None  # The right span, or NO_ANSWER, if its log-probability is wanted too.


class Rival(NamedTuple):
    """An answer that lost a vote, and how many passages gave it."""

    text: str
    support: int


@dataclass(frozen=True)
class Answer:
    """An empty `text` means "no answer". Offsets and score are None where a reader gives none."""

    text: str
    start: int | None = None
    end: int | None = None
    score: float | None = None
    passage: int = 0  # The offsets point into this passage.
    dropped: tuple[Span, ...] = ()  # A shield kept these sentences from the reader.
    support: int | None = None  # Under a vote, so many passages gave this answer.
    rivals: tuple[Rival, ...] = ()
    gold_log_prob: float | None = field(default=None, repr=False)  # This is the log-probability of `Query.gold`.
    gold_dropped: bool = field(default=False, repr=False)  # Whether a shield dropped `Query.gold`.
    runners_up: tuple[Answer, ...] = field(default=(), repr=False)
    drop_reasons: tuple[str, ...] = ()  # There is one for each of `dropped`, such as "distractor".
    unjudged: tuple[int, ...] = ()  # The passages with text that a shield could not judge, which is not English.
    document: Any = field(default=None, repr=False, compare=False)  # This passage gave it, as the caller passed it.


class Reader(Model):
    """A question-answering model."""

    @abstractmethod
    def read(self, queries: Sequence[Query]) -> list[Answer]:
        """One answer for each query."""

    def outputs(self, queries: Sequence[Query]) -> Sequence[Answer | Exception]:
        """As `read`, but a reader that knows which query failed may put the error in that answer's place."""
        return self.read(queries)

    def abstaining(self, allowed: bool) -> Reader:
        """This reader with "no answer" allowed or ruled out, if that is in Feint's hands."""
        return self

    def for_one_run(self) -> Reader:
        """This reader as one attack uses it. It may remember its answers for that long."""
        return self

    def __call__(self, pairs: Iterable[tuple[str, Any]]) -> list[Answer]:
        """Answer (question, context) pairs. A context is one passage or several: strings, dicts or documents."""
        if isinstance(pairs, str):
            raise FeintError("a reader takes a list of pairs: reader([(question, context)])")
        given = [(question, documents.as_list(context)) for question, context in pairs]
        answers = self.read([Query(question, documents.texts_of(passages)) for question, passages in given])
        return [_with_document(answer, passages) for answer, (_, passages) in zip(answers, given, strict=True)]


def _with_document(answer: Answer, passages: list[Any]) -> Answer:
    """A reader that gives no offsets does not tell which of several passages it used, unless they voted."""
    is_known = answer.start is not None or answer.support or len(passages) == 1
    return replace(answer, document=passages[answer.passage]) if answer.text and is_known else answer


def query_for(question: Question) -> Query:
    """The query for a row of the data, with its right span where that is known."""
    return Query(question.text, question.passages, NO_ANSWER if question.answers == () else question.span)
