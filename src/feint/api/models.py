"""The functions that use a model as it is: `load`, `evaluate`, `predict` and `answer`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from feint.data import documents
from feint.data.examples import read_examples
from feint.data.outputs import check_target, require_not_input, write_rows
from feint.data.tables import read_text
from feint.errors import FeintError
from feint.models import loading as loader
from feint.options import catalogue as option
from feint.options.catalogue import DataOptions, GoalOptions, ModelOptions, ShieldOptions
from feint.options.declaring import Arguments, Option, only, public, without
from feint.progress import note
from feint.shields.defences import shielded_reader
from feint.shields.passages import require_question
from feint.storage import PathLike, write_json
from feint.tasks.classification.shielding import shielded
from feint.tasks.classification.task import predictions as predicted_rows
from feint.tasks.task import read_task

Predictions = Annotated[PathLike, Option("Write each id with the model's answer to this JSON file.")]
Text = Annotated[str | Iterable[str], Option("A text, or several, in the place of the data.", repeatable=True)]
Out = Annotated[PathLike, Option("Write the predictions to this .jsonl, .json, .csv or .tsv file.")]
Question = Annotated[str, Option("The question.")]
Context = Annotated[
    Any,
    Option(
        "A passage or a text file, or several. In Python, a Path is read, and a passage is a string, a dict or a "
        "document of LangChain, LlamaIndex or Haystack.",
        repeatable=True,
    ),
]


@public
def load(model: option.Model, *, loading: Annotated[ModelOptions, without("pipeline")]) -> Any:
    """Load a classifier or a reader once, to pass it to other functions or to call it.

    A list of readers, or their names joined by `+`, makes an ensemble.

    Returns:
        A classifier, which has `.labels` and `.logits(texts)`; or a reader, which is called with a list of
        (question, context) pairs and returns an answer with `.text`, `.start`, `.end` and `.score` for each.

    Example:
        >>> feint.load("models/plain").logits(["a fine film"])
    """
    return loader.load(model, loading)


@public
def evaluate(
    model: option.Model,
    data: option.Data,
    *,
    predictions: Predictions | None = None,
    goal: Annotated[GoalOptions, only("match judge")],
    defence: Annotated[ShieldOptions, without("trust")],
    rows: Annotated[DataOptions, without("no_labels field")],
    loading: ModelOptions,
    arguments: Arguments,
    **others: option.Others,
) -> dict[str, Any]:
    """Score a model on the data as they are, with no attack.

    Returns:
        The count of `examples`, with a classifier's `accuracy` or a reader's `exact_match` and `f1`.

    Example:
        >>> feint.evaluate("models/plain", "test.csv")["accuracy"]
    """
    if predictions is not None:
        require_not_input(Path(predictions), [value for name, value in arguments.items() if name != "predictions"])
    task = read_task(data, rows, loading.pipeline).load(model, loading, defence, goal)
    defence.require_all_taken(task.subject)
    figures, answers = task.evaluate()
    if predictions is not None:
        write_json(Path(predictions), answers)
    return figures


@public
def predict(
    model: option.Model,
    data: option.Data | None = None,
    *,
    text: Text | None = None,
    out: Out | None = None,
    defence: Annotated[
        ShieldOptions, only("shield watch vocabulary shield_folder shield_skip shield_also shield_protect language")
    ],
    rows: Annotated[DataOptions, only("text_column no_labels encoding")],
    loading: Annotated[ModelOptions, without("prompt pipeline")],
    arguments: Arguments,
) -> list[dict[str, Any]]:
    """Label each text.

    Returns:
        For each text, its `id`, the `text`, the predicted `label` and that label's `probability`. Behind a shield,
        also the text as it was `read_as`, and the `changes` that were made.

    Example:
        >>> feint.predict("models/plain", text="a fine film")[0]["label"]
    """
    texts = data if text is None else [text] if isinstance(text, str) else text
    if texts is None or (text is not None and data is not None):
        raise FeintError("give either a file of texts or --text")
    if out is not None:
        check_target(Path(out), [value for name, value in arguments.items() if name not in ("out", "text")])
    examples = read_examples(texts, rows)
    classifier = loader.single_label(loader.load_classifier(model, loading, examples))
    labelled = predicted_rows(shielded(classifier, defence, rows), examples)
    if out is not None:
        write_rows(Path(out), labelled)
    return labelled


@public
def answer(
    reader: option.Model,
    *,
    question: Question,
    context: Context,
    abstain: option.Abstain = True,
    encoding: option.Encoding | None = None,
    defence: Annotated[
        ShieldOptions, without("watch vocabulary abstain shield_skip shield_also shield_protect language")
    ],
    loading: Annotated[ModelOptions, only("prompt revision device")],
    **others: option.Others,
) -> dict[str, Any]:
    """Answer one question from one passage or several.

    Returns:
        The `answer` (empty if there is none), its `passage`, `start`, `end` and `score`, and that passage as it
        came in, as `document`. Each piece that a shield `dropped` has its `reason`, and `unjudged` numbers the passages
        with text that it could not judge, which is not English. Under a vote, `support` counts the passages that gave
        the answer, and `rivals` are the other answers.

    Example:
        >>> feint.answer("deepset/tinyroberta-squad2", question="Who led them?", context="Rollo led them.")["answer"]
    """
    require_question(question)
    if not question.strip():
        raise FeintError("the question is empty")
    given = [
        read_text(Path(part), encoding) if isinstance(part, os.PathLike) else part
        for part in documents.as_list(context)
    ]
    passages = documents.texts_of(given)
    (said,) = shielded_reader(reader, loading, defence, abstain)([(question, given)])
    dropped = [
        {**span._asdict(), "text": passages[span.passage][span.start : span.end], "reason": reason}
        for span, reason in zip(said.dropped, said.drop_reasons, strict=True)
    ]
    if said.unjudged:
        note(f"not judged by the shield: passage(s) {', '.join(map(str, said.unjudged))}, counted from 0")
    place = {"passage": said.passage, "start": said.start, "end": said.end, "document": said.document}
    votes = {"support": said.support, "rivals": [rival._asdict() for rival in said.rivals]}
    return {
        "answer": said.text,
        **place,
        "score": said.score,
        "dropped": dropped,
        "unjudged": [*said.unjudged],
        **votes,
    }
