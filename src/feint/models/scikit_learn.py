"""A fitted scikit-learn classifier of texts, which is a pipeline or a head on a sentence encoder, and its files.

A skops file holds no code, and a pickle can run any. skops distrusts trees and sparse matrices because compiled code
follows their indices without checking them. Feint loads them, and checks the indices before the model is used.
"""

import copy
import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from types import FunctionType
from typing import Any, Self

import numpy as np
import scipy
from threadpoolctl import threadpool_limits

from feint.errors import FeintError
from feint.fingerprints import digest
from feint.models import folders
from feint.models.functions import FLOOR, PROBE_PAIRS, PROBES, to_logits
from feint.models.protocols import Floats, Refittable, Text
from feint.storage import shipped, write_json

SKOPS = ".skops"
SUFFIXES = (SKOPS, ".pkl", ".pickle", ".joblib", ".sav")
# A search, a stack or another wrapper leaves its `predict` to the estimator under one of these names.
INNER_ESTIMATORS = ("best_estimator_", "final_estimator_", "estimator_")
THRESHOLDS = ("threshold", "best_threshold_")  # An estimator with one of its own has it under such a name.
OVERRULING = ("BaggingClassifier", "NearestCentroid", "NuSVC", "SVC")  # They vote, or measure in another way.
KNOWN_LIBRARIES = ("sklearn", "imblearn", "lightgbm", "xgboost")
LEAST_LEAD = 1e-6  # The class that `predict` gives is at least this far ahead.
NGRAM_LENGTHS = (2, 5)
MOST_NGRAMS = 50_000
CHARACTER_WEIGHT = 2  # A text's unit length is spread over many n-grams, so at 1 a regulariser favours the words.
TORCH_ARRAYS = "sklearn.externals.array_api_compat.torch"
MOST_VECTORS = 100_000  # An encoder remembers those of so many texts.
LEAF = -1  # A leaf of a tree has this in the place of its children.


def is_estimator(model: object) -> bool:
    """Whether this looks like a fitted scikit-learn classifier."""
    return hasattr(model, "predict") and hasattr(model, "classes_")


def is_torch_head(head: object) -> bool:
    """Whether this looks like SetFit's differentiable head."""
    return hasattr(head, "linear") and hasattr(head, "multitarget")


def skops_io() -> Any:
    """`skops.io`, which is slow to import. It walks all of scikit-learn, and one part of that would import torch."""
    if "skops.io" in sys.modules or "torch" in sys.modules:
        return import_module("skops.io")
    sys.modules[TORCH_ARRAYS] = None  # type: ignore[assignment]  # The walk passes over what cannot be imported.
    try:
        return import_module("skops.io")
    finally:
        sys.modules.pop(TORCH_ARRAYS, None)


def fit(estimator: Any, features: Any, targets: Any) -> Any:
    """A solver makes many small BLAS calls. Their threads wait for each other, and on a busy machine for long."""
    with threadpool_limits(1, "blas"):
        return estimator.fit(features, targets)


class EstimatorClassifier(Refittable):
    """Its classes keep their names. Decision scores are preferred, since probabilities saturate."""

    fast = True

    def __init__(
        self, estimator: Any, name: str | None = None, pairs: bool = False, checksum: str | None = None
    ) -> None:
        """`checksum` is that of the file which the estimator came from, if it did."""
        self.estimator = estimator
        self.design = estimator  # A copy of this is fitted by `refitted`.
        self.name = name or type(estimator).__name__
        self.pairs = pairs
        self.checksum, self.weights_are_hidden = checksum, checksum is None
        self._wants_probabilities = False
        has_model_a_label = np.ndim(estimator.classes_[0]) > 0  # So it is with a chain, or a `MultiOutputClassifier`.
        self.multi_label = has_model_a_label or any(self._of_deciders("multilabel_"))
        self.labels = list(map(str, range(len(estimator.classes_)) if has_model_a_label else estimator.classes_))

    @property
    def fingerprint(self) -> str:
        try:
            samples = (self.logits(PROBE_PAIRS if self.pairs else PROBES).round(2) + 0.0).tolist()
        except Exception:  # A pipeline may take only texts of its own kind, and a row's error will say more.
            samples = None
        return self._fingerprint_of(_settings(self.estimator), list(map(str, self._of_deciders(*THRESHOLDS))), samples)

    def features(self, texts: Sequence[Text]) -> Any:
        """What the estimator is given for these texts."""
        return list(texts)

    def logits(self, texts: Sequence[Text]) -> Floats:
        if not len(texts):
            return np.empty((0, len(self.labels)))
        estimator, features, deciders = self.estimator, self.features(texts), list(_deciders(self.estimator))
        if self._wants_probabilities:
            return self._from_shares(estimator.predict_proba(features))
        if step := next((step for step in deciders if hasattr(step, "response_method")), None):
            return _leads_over_threshold(estimator, step, features)
        if hasattr(estimator, "decision_function") and "ovo" not in self._of_deciders("decision_function_shape"):
            logits = _as_columns(estimator.decision_function(features))
        elif hasattr(estimator, "predict_proba"):
            logits = self._from_shares(estimator.predict_proba(features))
        else:
            return self._from_shares(self._said(features))
        if self.multi_label or not (self._of_deciders(*THRESHOLDS) or any(map(_may_overrule_its_scores, deciders))):
            return logits
        said = self._said(features)
        best_rival = np.where(said, -np.inf, logits).max(1, keepdims=True)
        return np.where(said, np.maximum(logits, best_rival + LEAST_LEAD), logits)

    def _said(self, features: Any) -> Any:
        """For each text and label, whether `predict` gives it."""
        said = np.asarray(self.estimator.predict(features))
        return said if self.multi_label else said.reshape(-1, 1) == np.asarray(self.estimator.classes_)

    def _of_deciders(self, *names: str) -> list[Any]:
        """The values of these attributes, in the estimator and in those to which it hands `predict` on."""
        found = (getattr(step, name, None) for step in _deciders(self.estimator) for name in names)
        return [value for value in found if value is not None]

    def _from_shares(self, shares: Any) -> Floats:
        if self.multi_label and isinstance(shares, list):
            shares = np.stack([label[:, -1] for label in shares], axis=1)
        return to_logits(np.asarray(shares, dtype=np.float64), self.multi_label)

    def with_probabilities(self) -> Self:
        """A softmax of the decision scores gives them only for some models, such as a logistic regression."""
        if self._of_deciders(*THRESHOLDS):
            raise FeintError(f"--fallback: {self.name} has a threshold of its own, which decides its answers")
        if not hasattr(self.estimator, "predict_proba"):
            raise FeintError(
                f"--fallback: {self.name} has no predict_proba, so it gives no confidence; "
                "CalibratedClassifierCV would give it one"
            )
        return self.with_thresholds(False)

    def with_thresholds(self, several_labels: bool) -> Self:
        """A threshold is a probability, so the model's own are used where it has any."""
        model = copy.copy(self)
        model._wants_probabilities = hasattr(self.estimator, "predict_proba")
        return model

    def refitted(self, texts: Sequence[Text], classes: Sequence[Any]) -> Self:
        """For a multi-label model, each row of `classes` has a 0 or a 1 for every label."""
        from sklearn.base import clone

        fitted = copy.copy(self)
        targets = np.array(classes) if self.multi_label else self.estimator.classes_[classes]
        try:
            fitted.estimator = fitted.design = fit(clone(self.design), self.features(texts), targets)
        except (TypeError, ValueError) as error:
            raise FeintError(f"{self.name}: cannot be fitted again: {type(error).__name__}: {error!s:.300}") from error
        if not self.multi_label and len(fitted.estimator.classes_) != len(self.labels):
            raise FeintError(f"{self.name}: cannot be fitted again on rows that lack some of its classes")
        fitted.checksum, fitted.weights_are_hidden = None, True
        return fitted

    def with_char_ngrams(self) -> "EstimatorClassifier":
        """The same model, which gains character n-grams when it is fitted again."""
        extended = copy.copy(self)
        extended.design = with_char_ngrams(self.estimator, self.name)
        return extended

    def require_storable(self) -> None:
        """Refuse, before any work, a model whose folder would never load. A file names functions, and holds none."""
        if any("<" in part.__qualname__ for part in _parts(self.estimator) if isinstance(part, FunctionType)):
            raise FeintError(
                f"{self.name}: holds a lambda or a nested function, which no folder can store; "
                "define it at the top of a module, and load the folder with --allow-pickle"
            )

    def save(self, folder: Path) -> None:
        for part in _parts(self.estimator):
            # With `max_features`, the indices are NumPy's integers, and skops would write a file for each.
            if isinstance(vocabulary := getattr(part, "__dict__", {}).get("vocabulary_"), dict):
                part.vocabulary_ = {term: int(index) for term, index in vocabulary.items()}
        skops_io().dump(self.estimator, folder / folders.ESTIMATOR)


class Encoder:
    """A frozen sentence encoder, which remembers the vector of each text, so that a new head costs only its fit.

    This one wraps an object of the user's: a function of texts, or anything with `encode`, as a `SetFitModel` has.
    """

    window: int | None = None
    normalises = False  # SetFit's own setting, which comes after all of the encoder's modules.
    fingerprint = ""  # An object's weights are out of sight.

    def __init__(self, source: Any) -> None:
        if not (hasattr(source, "encode") or callable(source)):
            raise FeintError(
                f"an encoder is a name, a folder, a function or has `encode`; not a {type(source).__name__}"
            )
        self.source = source
        self.name = source if isinstance(source, str) else getattr(source, "__name__", type(source).__name__)
        self.normalises = getattr(source, "normalize_embeddings", False)
        self._known: dict[str, Any] = {}

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Nothing changes it, so all copies of a model share it and its vectors.

    def vectors(self, texts: Sequence[str]) -> Any:
        """One row a text."""
        found = {text: self._known.get(text) for text in texts}
        if new := [text for text, vector in found.items() if vector is None]:
            found.update(zip(new, self._encode(new), strict=True))
            # The first texts are the training rows, which are asked for again, and the last are an attack's.
            self._known.update((text, found[text]) for text in new[: max(0, MOST_VECTORS - len(self._known))])
        return np.array([found[text] for text in texts])

    def _encode(self, texts: list[str]) -> Any:
        vectors = getattr(self.source, "encode", self.source)(texts)
        return vectors.detach().float().cpu().numpy() if hasattr(vectors, "detach") else np.asarray(vectors)

    def visible(self, text: str) -> int:
        """How many leading characters it reads."""
        return len(text)

    def save(self, folder: Path) -> None:
        """Write it in the format of sentence-transformers."""
        body = getattr(self.source, "model_body", self.source)
        if not hasattr(body, "save"):
            raise FeintError(
                f"{self.name}: this encoder cannot be saved; name its folder, or pass a SentenceTransformer"
            )
        body.save(str(folder), create_model_card=False)


class HeadClassifier(EstimatorClassifier):
    """A sentence encoder with a scikit-learn head on its vectors, as SetFit has. Refitting makes a new head."""

    fast = reads_pairs = False

    def __init__(
        self, encoder: Encoder, head: Any, labels: Sequence[str] | None = None, checksum: str | None = None
    ) -> None:
        """As in SetFit, `labels` name the classes of a head that only numbers them."""
        self.encoder = encoder
        self.window = encoder.window
        head = _as_estimator(head) if is_torch_head(head) else head
        if not is_estimator(head):
            raise FeintError(f"{encoder.name}: its head has not been fitted")
        width = encoder.vectors(PROBES).shape[1]
        if getattr(head, "n_features_in_", width) != width:
            raise FeintError(
                f"{encoder.name}: gives vectors of {width} numbers, but its head takes {head.n_features_in_}"
            )
        super().__init__(head, encoder.name, checksum=checksum)
        if labels and all(label.isdecimal() and int(label) < len(labels) for label in self.labels):
            self.labels = [str(labels[int(label)]) for label in self.labels]

    @property
    def fingerprint(self) -> str:
        return digest(super().fingerprint, self.encoder.fingerprint)

    def features(self, texts: Sequence[Any]) -> Any:
        return self.encoder.vectors(texts)

    def visible(self, text: Any, side: int = 0) -> int:
        return self.encoder.visible(text)

    def save(self, folder: Path) -> None:
        """The folder holds no pickle, and sentence-transformers opens its encoder."""
        self.encoder.save(folder)
        skops_io().dump(self.estimator, folder / folders.HEAD)
        numbers = range(len(self.labels)) if self.multi_label else self.estimator.classes_
        names = {int(key): label for key, label in zip(numbers, self.labels, strict=True) if str(key).isdecimal()}
        labels = [names.get(number, str(number)) for number in range(max(names, default=-1) + 1)]
        write_json(folder / folders.SETFIT, {"labels": labels or None, "normalize_embeddings": self.encoder.normalises})


def _as_estimator(head: Any) -> Any:
    """SetFit's torch head as logistic regression with the same weights, which is refitted and saved like any other."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier

    temperature = head.temperature + head.eps
    weights = np.array(head.linear.weight.tolist()) / temperature
    biases = np.array([0.0] * len(weights) if head.linear.bias is None else head.linear.bias.tolist()) / temperature
    if head.multitarget:
        # Fitting it to anything makes a regression for each label, whose weights are then replaced.
        estimator = OneVsRestClassifier(LogisticRegression()).fit(weights, np.eye(len(weights), dtype=int))
        for label, regression in enumerate(estimator.estimators_):
            regression.coef_, regression.intercept_ = weights[[label]], biases[[label]]
        return estimator
    estimator = LogisticRegression()
    estimator.classes_, estimator.n_features_in_ = np.arange(len(weights)), weights.shape[1]
    is_binary = len(weights) == 2
    estimator.coef_, estimator.intercept_ = (np.diff(part, axis=0) if is_binary else part for part in (weights, biases))
    return estimator


def _as_columns(scores: Any) -> Floats:
    """Of two classes, scikit-learn scores only the second."""
    margins = np.asarray(scores, dtype=np.float64)
    return margins if margins.ndim == 2 else np.stack([np.zeros_like(margins), margins], axis=1)


def _leads_over_threshold(estimator: Any, step: Any, features: Any) -> Floats:
    """Logits that change places just where a `FixedThresholdClassifier` or a `TunedThresholdClassifierCV` does."""
    is_tuned = hasattr(step, "best_threshold_")
    threshold = step.best_threshold_ if is_tuned else step.threshold
    positive = step._curve_scorer._get_pos_label() if is_tuned else step.pos_label
    column = 1 if positive is None else list(step.classes_).index(positive)
    if step.response_method != "decision_function" and hasattr(step, "predict_proba"):
        scores, threshold = estimator.predict_proba(features)[:, column], 0.5 if threshold == "auto" else threshold
        log_odds = scipy.special.logit(np.clip(np.append(scores, threshold).astype(np.float64), FLOOR, 1 - 1e-16))
        leads = log_odds[:-1] - log_odds[-1]
    else:
        scores = estimator.decision_function(features) * (2 * column - 1)
        threshold = 0 if threshold == "auto" else threshold
        leads = scores - threshold
    leads = np.where(scores >= threshold, np.maximum(leads, LEAST_LEAD), np.minimum(leads, -LEAST_LEAD))
    return _as_columns(leads if column else -leads)


def _may_overrule_its_scores(step: Any) -> bool:
    """Whether `predict` may give another class than the top score does. It is then asked too, and has the last word."""
    kind = type(step)
    return kind.__name__ in OVERRULING or kind.__module__.partition(".")[0] not in KNOWN_LIBRARIES


def _deciders(estimator: Any) -> Iterator[Any]:
    """The estimator, and each one inside it to which `predict` is handed on."""
    while estimator is not None:
        yield estimator
        inner = [step for _, step in getattr(estimator, "steps", ())[-1:]]
        inner += [getattr(estimator, name) for name in INNER_ESTIMATORS if hasattr(estimator, name)]
        # In a bagging or a boosting, `estimator_` is only the pattern of its members.
        is_ensemble = hasattr(estimator, "estimators_") and not hasattr(estimator, "final_estimator_")
        estimator = inner[0] if inner and not is_ensemble else None


def _settings(estimator: Any) -> dict[str, str]:
    """Its plain parameters at any depth, such as those of its tokenizer."""
    given = estimator.get_params(deep=True) if hasattr(estimator, "get_params") else {}
    return {name: str(value) for name, value in given.items() if _is_plain(value)}


def _is_plain(value: object) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, tuple | list) else isinstance(value, str | int | float)


def with_char_ngrams(estimator: Any, name: str) -> Any:
    """An unfitted copy in which each vectorizer of words has one of characters beside it.

    A misspelt or disguised word keeps most of its character n-grams.
    """
    from sklearn.base import clone
    from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
    from sklearn.pipeline import FeatureUnion

    design = clone(estimator)
    parts = design.get_params(deep=True)
    vectorizers = {key: part for key, part in parts.items() if isinstance(part, CountVectorizer | HashingVectorizer)}
    if not vectorizers:
        raise FeintError(f"--char-ngrams: {name} has no TfidfVectorizer, CountVectorizer or HashingVectorizer")
    if any(words.analyzer in ("char", "char_wb") for words in vectorizers.values()):
        raise FeintError(f"--char-ngrams: {name} reads character n-grams already")
    for key, words in vectorizers.items():
        shared = {setting: getattr(words, setting) for setting in ("lowercase", "preprocessor", "strip_accents")}
        settings = {**shared, "analyzer": "char_wb", "ngram_range": NGRAM_LENGTHS, "max_features": MOST_NGRAMS}
        # Beside raw counts, weights of unit length would be too small to matter.
        gives_counts = isinstance(words, CountVectorizer) and not isinstance(words, TfidfVectorizer)
        characters = CountVectorizer(**settings) if gives_counts else TfidfVectorizer(sublinear_tf=True, **settings)
        weights = None if gives_counts else {"characters": CHARACTER_WEIGHT}
        union = FeatureUnion([("words", words), ("characters", characters)], transformer_weights=weights)
        design.set_params(**{key: union})
    return design


def load_estimator(path: Path, allow_pickle: bool) -> Any:
    """The fitted classifier in the file. Whatever could run code needs `allow_pickle`."""
    if path.suffix.lower() != SKOPS and not allow_pickle:
        raise FeintError(f"{path}: opening a pickle runs the code in it; if you trust this one, add --allow-pickle")
    import joblib

    try:
        estimator = _load_skops(path, allow_pickle) if path.suffix.lower() == SKOPS else joblib.load(path)
    except FeintError:
        raise
    except Exception as error:  # A damaged pickle can raise anything.
        raise FeintError(f"{path}: cannot be loaded: {type(error).__name__}: {error}") from error
    if not (is_estimator(estimator) or (path.name == folders.PICKLED_HEAD and is_torch_head(estimator))):
        raise FeintError(f"{path}: holds a {type(estimator).__name__}, not a fitted classifier of texts")
    return estimator


def _load_skops(path: Path, allow_pickle: bool) -> Any:
    types = skops_io().get_untrusted_types(file=path)
    unsafe = [name for name in types if not is_safe_type(name)]
    if unsafe and not allow_pickle:
        raise FeintError(f"{path}: would run {', '.join(unsafe)}; if you trust that, add --allow-pickle")
    estimator = skops_io().load(path, trusted=types)
    # Some releases of skops trust trees by default, so the indices are checked whatever it has listed.
    check_indices(estimator)
    return estimator


def is_safe_type(name: str) -> bool:
    safe = shipped("skops-types.toml")
    module, _, member = name.rpartition(".")
    if module in safe["modules"]:
        # The module must define it, since a file could also name anything that the module imports.
        return getattr(getattr(import_module(module), member, None), "__module__", None) == module
    return name in safe["types"]


def check_indices(estimator: Any) -> None:
    """Raise a ValueError if predicting would reach outside one of the estimator's arrays."""
    from scipy.sparse import issparse
    from sklearn.ensemble._forest import BaseForest
    from sklearn.ensemble._gb import BaseGradientBoosting

    parts = list(_parts(estimator))
    for part in parts:
        if issparse(part) and part.format in ("csr", "csc"):
            part.check_format(full_check=True)
        elif hasattr(part, "tree_"):
            _check_tree(part.tree_, part.n_features_in_)
    # An ensemble checks the width of its input once, for all its trees.
    for part in parts:
        if isinstance(part, BaseForest | BaseGradientBoosting) and hasattr(part, "estimators_"):
            members = part.estimators_.flat if isinstance(part.estimators_, np.ndarray) else part.estimators_
            if any(member.n_features_in_ != part.n_features_in_ for member in members):
                raise ValueError("its trees take other features than their ensemble does")
        if isinstance(part, BaseGradientBoosting) and hasattr(part, "estimators_"):
            scores = part._raw_predict_init(np.zeros((1, part.n_features_in_), np.float32))
            if scores.shape[1] != part.estimators_.shape[1]:
                raise ValueError("its boosted trees do not match its classes")


def _check_tree(tree: Any, feature_count: int) -> None:
    if not 0 < tree.node_count <= tree.capacity:
        raise ValueError("a tree has a wrong count of nodes")
    branches = np.flatnonzero(tree.children_left != LEAF)
    children = np.stack([tree.children_left[branches], tree.children_right[branches]])
    features = tree.feature[branches]
    # A child always comes after its parent, which also rules out loops.
    if ((children <= branches) | (children >= tree.node_count)).any():
        raise ValueError("a tree points at a node that it does not have")
    if ((features < 0) | (features >= feature_count)).any():
        raise ValueError("a tree points at a feature that it does not have")


def _parts(estimator: Any) -> Iterator[Any]:
    """The estimator and every object inside it, each once."""
    seen = set()
    waiting = [estimator]
    while waiting:
        part = waiting.pop()
        if isinstance(part, str | int | float | type | np.generic) or id(part) in seen:
            continue
        seen.add(id(part))
        yield part
        if isinstance(part, dict):
            waiting.extend(part.values())
        elif isinstance(part, list | tuple | set):
            waiting.extend(part)
        elif isinstance(part, np.ndarray) and part.dtype == object:
            waiting.extend(part.flat)
        waiting.extend(getattr(part, "__dict__", {}).values())
