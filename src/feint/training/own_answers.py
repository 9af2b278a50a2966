"""Rows without labels are hardened towards the model's own answers on them."""

from collections.abc import Callable
from dataclasses import replace

from feint.data.examples import Dataset
from feint.models.protocols import Classifier, Floats
from feint.progress import note, progress, warn

CHUNK = 256  # The progress bar moves after so many rows.


def has_labels(data: Dataset) -> bool:
    return any(example.label is not None or example.no_class_applies for example in data.examples)


def with_own_answers(model: Classifier, data: Dataset, read: Callable[[Floats], list[str]]) -> Dataset:
    """The rows that can be scored, each labelled with what the model says to it now.

    `read` turns one row's logits into its labels.
    """
    note(f"{data.source} has no labels, so the model is held to its own answers on the texts as they are")
    if faulty := [example for example in data.examples if example.fault]:
        warn(f"{data.source}: skipped {len(faulty)} row(s), the first at {faulty[0].place}: {faulty[0].fault}")
    usable = data.having(example for example in data.examples if not example.fault)
    inputs = usable.inputs
    answers: list[list[str]] = []
    with progress("reading the model's answers", len(inputs)) as advance:
        for start in range(0, len(inputs), CHUNK):
            answers += map(read, model.logits(inputs[start : start + CHUNK]))
            advance(len(answers) - start)
    examples = [
        replace(example, label=", ".join(labels), several=tuple(labels), written=None, placeholder=False)
        for example, labels in zip(usable.examples, answers, strict=True)
    ]
    return replace(data, examples=examples, labelled=True)
