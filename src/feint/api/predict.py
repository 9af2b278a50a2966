"""`feint.predict`."""

from functools import partial
from pathlib import Path
from typing import Any

from scipy.special import softmax

from feint.api import options
from feint.api.classifiers import Loading, Model, require_single_label
from feint.data.examples import Data, read_examples
from feint.data.writing import check_target, write_rows
from feint.progress import warn
from feint.runs import scoring
from feint.runs.classification import checked_logits
from feint.storage import PathLike


def predict(
    model: Model,
    data: Data,
    *,
    out: PathLike | None = None,
    labels: options.Names | None = None,
    text_column: str | None = None,
    encoding: str | None = None,
    device: str = "auto",
    allow_pickle: bool = False,
) -> list[dict[str, Any]]:
    """The `id`, `text`, predicted `label` and its `probability` for each row of a file or list of texts."""
    if out is not None:
        check_target(Path(out), data)
    examples = read_examples(data, text_column, None, encoding)
    classifier = Loading(labels, device, allow_pickle).classifier(model, examples)
    require_single_label(classifier)
    outputs = scoring.outputs(examples.inputs, partial(checked_logits, classifier))
    for message in scoring.error_warnings([example.id for example in examples.examples], outputs):
        warn(message)
    rows = [
        {
            "id": example.id,
            **examples.other_fields(example),
            examples.field: example.text,
            "label": None if isinstance(logits, Exception) else classifier.labels[logits.argmax()],
            "probability": None if isinstance(logits, Exception) else float(softmax(logits).max()),
        }
        for example, logits in zip(examples.examples, outputs, strict=True)
    ]
    if out is not None:
        write_rows(Path(out), rows)
    return rows
