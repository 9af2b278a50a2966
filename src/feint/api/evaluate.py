"""`feint.evaluate`."""

from functools import partial
from pathlib import Path
from typing import Any

from feint.api import options
from feint.api.classifiers import Loading, Model, require_single_label
from feint.api.tasks import CLASSIFIERS, READERS, Defence, Matched, match_classifier, may_abstain, read_data, sampled
from feint.data.examples import Data
from feint.data.questions import Questions
from feint.data.writing import require_not_input
from feint.errors import FeintError
from feint.models.protocols import Text, Windowed
from feint.models.readers import Reader, query_for
from feint.runs import scoring
from feint.runs.classification import checked_logits
from feint.runs.reading import reading_figures
from feint.storage import PathLike, write_json


def evaluate(
    model: Model,
    data: Data,
    *,
    predictions: PathLike | None = None,
    limit: int | None = None,
    seed: int = 0,
    shield: bool = False,
    selector: PathLike | None = None,
    keep: int | None = None,
    confidence: float | None = None,
    abstain: bool | None = None,
    labels: options.Names | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    device: str = "auto",
    allow_pickle: bool = False,
) -> dict[str, Any]:
    """The model's figures on the data as they are. `predictions` names a JSON file for id → answer."""
    options.require_positive(limit=limit)
    if predictions is not None:
        require_not_input(Path(predictions), data)
    examples = read_data(data, text_column, label_column, encoding)
    defence = Defence(shield, selector, keep, confidence)
    if isinstance(examples, Questions):
        options.require_unset(READERS, labels=labels)
        questions = sampled(examples, limit, seed)
        if not questions.labelled:
            raise FeintError(f"{examples.source}: has no answers to score against; `feint attack` needs none")
        abstain = may_abstain(examples, abstain)
        figures, said = _reader(defence.around(model, abstain, device), questions)
        figures["abstain"] = abstain
    else:
        options.require_unset(CLASSIFIERS, **vars(defence), abstain=abstain)
        if all(example.label is None for example in examples.examples):
            raise FeintError(f"{examples.source}: no labels found; name their column with --label-column")
        classifier = Loading(labels, device, allow_pickle).classifier(model, examples)
        require_single_label(classifier)
        figures, said = _classifier(match_classifier(classifier, examples, limit, seed))
    if predictions is not None:
        write_json(Path(predictions), said)
    return {**figures, "data": examples.source}


def _classifier(matched: Matched) -> tuple[dict[str, Any], dict[str, Any]]:
    classifier, texts = matched.model, matched.data.inputs
    ids = [example.id for example in matched.data.examples]
    outputs = scoring.outputs(texts, partial(checked_logits, classifier))
    said = [None if isinstance(row, Exception) else classifier.labels[row.argmax()] for row in outputs]
    figures = scoring.accuracy_figures(matched.data, said, classifier.labels)
    cut = sum(_is_cut(classifier, text) for text in texts) if isinstance(classifier, Windowed) else 0
    return {
        "task": "classification",
        "model": classifier.name,
        **figures,
        "truncated": cut,
        "label_mapping": matched.label_mapping,
        "warnings": [*matched.warnings, *figures["warnings"], *scoring.error_warnings(ids, outputs)],
    }, dict(zip(ids, said, strict=True))


def _is_cut(model: Windowed, text: Text) -> bool:
    parts = [text] if isinstance(text, str) else text
    return any(model.visible(text, side) < len(part) for side, part in enumerate(parts))


def _reader(reader: Reader, data: Questions) -> tuple[dict[str, Any], dict[str, Any]]:
    ids = [question.id for question in data.questions]
    answers = scoring.outputs([query_for(question) for question in data.questions], reader.outputs)
    figures = {"task": "reading", "model": reader.name, **reading_figures(data.questions, answers)}
    said = ("" if isinstance(answer, Exception) else answer.text for answer in answers)
    return {**figures, "warnings": scoring.error_warnings(ids, answers)}, dict(zip(ids, said, strict=True))
