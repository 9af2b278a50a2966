"""Data, and a model loaded and matched to them. The task follows from the data."""

from dataclasses import dataclass

from feint.api.classifiers import Model, load_classifier
from feint.api.options import Names, flag, require_choice
from feint.api.readers import load_reader
from feint.api.shield import Shield
from feint.data import questions
from feint.data.examples import LABEL_COLUMNS, TEXT_COLUMNS, Data, Dataset, as_table, to_examples
from feint.data.labels import label_key, match_labels
from feint.data.questions import Questions
from feint.data.splits import sample
from feint.errors import FeintError
from feint.models.protocols import Classifier
from feint.models.readers import Reader
from feint.storage import PathLike

CLASSIFIERS, READERS = "classifiers", "question answering"


def read_data(
    data: Data, text_column: str | None, label_column: str | None, encoding: str | None
) -> Dataset | Questions:
    headers = (*TEXT_COLUMNS, *LABEL_COLUMNS, *questions.HEADERS, text_column, label_column)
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
    target: str | None


def match_classifier(
    model: Model,
    data: Dataset,
    labels: Names | None,
    device: str,
    limit: int | None,
    seed: int,
    only_label: object = None,
    target: object = None,
) -> Matched:
    """The rows of `only_label` are picked, and those of `target` left out, before the sample is drawn."""
    classifier = load_classifier(model, labels, device, data)
    data, mapping = match_labels(data, classifier.labels, ordered=getattr(classifier, "ordered", True))
    only = _class_named("only_label", only_label, data, classifier, mapping)
    aim = _class_named("target", target, data, classifier, mapping)
    rows = [e for e in data.examples if only in (None, e.label) and (aim is None or e.label != aim)]
    if not rows:
        raise FeintError(f"{data.source}: no row is left to attack with this --only-label and --target")
    data = data.having(sample(rows, limit, seed))
    warnings = [data.unlabelled_warning()]
    if not data.labelled:
        warnings.append(f"{data.source} has no labels, so the model's own predictions stand in for them")
    if not getattr(classifier, "steady", True):
        warnings.append("the model's output differs between two calls, so results will not repeat exactly")
    return Matched(classifier, data, mapping, [message for message in warnings if message], aim)


def _class_named(option: str, name: object, data: Dataset, model: Classifier, mapping: dict[str, str]) -> str | None:
    """The model's class, for a label as the data or the model spell it."""
    if name is None:
        return None
    if not data.labelled:
        raise FeintError(f"{flag(option)} needs labels, and {data.source} has none")
    known = {label_key(own): own for own in model.labels} | {label_key(own): meant for own, meant in mapping.items()}
    require_choice(option, label_key(name), known)
    return known[label_key(name)]
