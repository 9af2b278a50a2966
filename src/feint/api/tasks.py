"""A model and its data, loaded, matched to each other and sampled."""

from dataclasses import dataclass

from feint.api.load import Model, load_classifier
from feint.api.options import Names
from feint.data.examples import Dataset
from feint.data.labels import match_labels
from feint.data.splits import sample
from feint.models.protocols import Classifier


@dataclass(frozen=True)
class Matched:
    model: Classifier
    data: Dataset  # labelled with the model's class names
    label_mapping: dict[str, str]
    warnings: list[str]


def match_classifier(
    model: Model, data: Dataset, labels: Names | None, device: str, limit: int | None, seed: int
) -> Matched:
    classifier = load_classifier(model, labels, device, data)
    data, mapping = match_labels(data, classifier.labels)
    data = data.having(sample(data.examples, limit, seed))
    warnings = [data.unlabelled_warning()]
    if not data.labelled:
        warnings.append(f"{data.source} has no labels, so the model's own predictions stand in for them")
    if not getattr(classifier, "steady", True):
        warnings.append("the model's output differs between two calls, so results will not repeat exactly")
    return Matched(classifier, data, mapping, [message for message in warnings if message])
