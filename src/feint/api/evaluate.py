"""`feint.evaluate`."""

from functools import partial
from pathlib import Path
from typing import Any

from feint.api import options
from feint.api.load import Model
from feint.api.tasks import match_classifier
from feint.data.examples import Data, read_examples
from feint.data.writing import require_not_input
from feint.errors import FeintError
from feint.models.protocols import Windowed
from feint.runs import scoring
from feint.runs.classification import checked_logits
from feint.storage import PathLike, write_json


def evaluate(
    model: Model,
    data: Data,
    *,
    predictions: PathLike | None = None,
    limit: int | None = None,
    seed: int = 0,
    labels: options.Names | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """The model's figures on the data as they are. `predictions` names a JSON file for id → answer."""
    options.require_positive(limit=limit)
    if predictions is not None:
        require_not_input(Path(predictions), data)
    examples = read_examples(data, text_column, label_column, encoding)
    if all(example.label is None for example in examples.examples):
        raise FeintError(f"{examples.source}: no labels found; name their column with --label-column")
    matched = match_classifier(model, examples, labels, device, limit, seed)
    classifier, texts = matched.model, matched.data.texts
    ids = [example.id for example in matched.data.examples]
    outputs = scoring.outputs(texts, partial(checked_logits, classifier))
    said = [None if isinstance(row, Exception) else classifier.labels[row.argmax()] for row in outputs]
    if predictions is not None:
        write_json(Path(predictions), dict(zip(ids, said, strict=True)))
    figures = scoring.accuracy_figures(matched.data, said, classifier.labels)
    cut = sum(classifier.visible(text) < len(text) for text in texts) if isinstance(classifier, Windowed) else 0
    return {
        "task": "classification",
        "model": classifier.name,
        "data": examples.source,
        **figures,
        "truncated": cut,
        "label_mapping": matched.label_mapping,
        "warnings": [*matched.warnings, *figures["warnings"], *scoring.error_warnings(ids, outputs)],
    }
