"""Data, and a model loaded and matched to them. The task follows from the data."""

from collections.abc import Iterable
from dataclasses import dataclass

from feint.api.aims import Aiming
from feint.api.classifiers import Model
from feint.api.readers import load_reader
from feint.api.shield import Shield
from feint.data import columns, questions
from feint.data.examples import Data, Dataset, as_table, to_examples
from feint.data.labels import label_key, match_labels, match_several
from feint.data.questions import Questions
from feint.data.splits import sample
from feint.errors import FeintError
from feint.models.function_classifier import FunctionClassifier
from feint.models.protocols import Classifier
from feint.models.readers import Reader
from feint.runs.classification import Aim
from feint.storage import PathLike

CLASSIFIERS, READERS = "classifiers", "question answering"


def read_data(
    data: Data, text_column: str | None, label_column: str | None, encoding: str | None
) -> Dataset | Questions:
    headers = (*columns.HEADERS, *questions.HEADERS, *columns.chosen_names(text_column, label_column))
    table = as_table(data, headers, encoding)
    if questions.holds_questions(table) and text_column is None:
        return questions.to_questions(table)
    return to_examples(table, text_column, label_column)


def sampled(data: Questions, limit: int | None, seed: int) -> Questions:
    return Questions(data.source, sample(data.questions, limit, seed))


@dataclass(frozen=True)
class Defence:
    """The options that put a shield before a reader."""

    shield: bool
    selector: PathLike | None
    keep: int | None
    confidence: float | None

    def around(self, model: Model, abstain: bool, device: str) -> Reader:
        reader = load_reader(model, device).abstaining(abstain)
        if self.shield or self.selector is not None:
            return Shield(self.selector, keep=self.keep, confidence=self.confidence, device=device).wrap(reader)
        if self.keep is not None or self.confidence is not None:
            raise FeintError("--keep and --confidence go with --selector")
        return reader


def may_abstain(data: Questions, abstain: bool | None) -> bool:
    """Unless told otherwise, a reader must answer when the data say that every question has an answer."""
    return not data.all_answerable if abstain is None else abstain


@dataclass(frozen=True)
class Matched:
    model: Classifier
    data: Dataset  # labelled with the model's class names
    label_mapping: dict[str, str]
    warnings: list[str]
    aim: Aim


def match_classifier(
    classifier: Classifier,
    data: Dataset,
    limit: int | None,
    seed: int,
    aiming: Aiming | None = None,
    also: Iterable[str] = (),
) -> Matched:
    """The rows that the aim leaves out go before the sample is drawn. `also` is as for `match_labels`."""
    aiming = aiming or Aiming()
    if aiming.threshold is not None and isinstance(classifier, FunctionClassifier):
        classes = set(map(label_key, classifier.labels))
        listed = any(e.several[1:] and label_key(e.label) not in classes for e in data.examples)
        classifier = classifier.with_thresholds(listed)
    if getattr(classifier, "multi_label", False):
        data, mapping = match_several(data, classifier.labels, also)
    else:
        data.require_single_labels()
        data, mapping = match_labels(data, classifier.labels, also, ordered=getattr(classifier, "ordered", True))
    aim, data = aiming.resolve(classifier, data, mapping)
    data = data.having(sample(data.examples, limit, seed))
    warnings = [data.unlabelled_warning()]
    if not data.labelled:
        warnings.append(f"{data.source} has no labels, so the model's own predictions stand in for them")
    if not getattr(classifier, "steady", True):
        warnings.append("the model's output differs between two calls, so results will not repeat exactly")
    return Matched(classifier, data, mapping, [message for message in warnings if message], aim)
