"""A classifier on texts as they are, with no attack: its outputs and its predictions."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from feint.data.examples import Dataset
from feint.models.protocols import Classifier, Floats, Scorer, Text
from feint.progress import note, warn
from feint.shields.text.classifier import Explanation, ShieldedClassifier
from feint.tasks.task import Row, error_warnings, outputs


def checked_logits(model: Scorer, texts: Sequence[Text]) -> Sequence[Floats | Exception]:
    """The model's outputs, with an error in the place of each that is not finite."""
    rows = model.outputs(texts)
    logits = [row for row in rows if not isinstance(row, Exception)]
    return rows if not logits or np.isfinite(np.concatenate(logits)).all() else [checked(row) for row in rows]


def checked(row: Floats | Exception) -> Floats | Exception:
    if isinstance(row, Exception) or np.isfinite(row).all():
        return row
    return ValueError(f"the model's output is not finite: {row.tolist()!r:.200}")


def explained(model: Classifier, data: Dataset) -> tuple[list[Floats | Exception], list[Explanation | None]]:
    """The model's output for each row, and a shield's account of it if there is one."""
    faults = [example.fault for example in data.examples]
    if not isinstance(model, ShieldedClassifier):
        return outputs(data.inputs, partial(checked_logits, model), faults), [None] * len(faults)
    found = outputs(data.inputs, model.explanations, faults)
    logits = [item if isinstance(item, Exception) else checked(np.array(item.logits)) for item in found]
    return logits, [None if isinstance(item, Exception) else item for item in found]


def count_repaired(explanations: Sequence[Explanation | None]) -> int:
    kinds_by_text = [{kind for _, _, kind in found.changes} for found in explanations if found and found.changes]
    if kinds_by_text:
        counts = Counter(kind for kinds in kinds_by_text for kind in sorted(kinds))
        listed = ", ".join(f"{kind} {count}" for kind, count in counts.most_common())
        note(f"the shield changed {len(kinds_by_text)} of {len(explanations)} texts ({listed})")
    return len(kinds_by_text)


def is_cut(model: Classifier, text: Text) -> bool:
    parts = [text] if isinstance(text, str) else text
    return any(model.visible(text, side) < len(part) for side, part in enumerate(parts))


def predictions(model: Classifier, data: Dataset) -> list[Row]:
    outputs, explanations = explained(model, data)
    for message in error_warnings([example.id for example in data.examples], outputs):
        warn(message)
    return [
        {
            "id": example.id,
            **data.other_fields(example),
            data.field: example.text,
            **(_shield_fields(explanation) if isinstance(model, ShieldedClassifier) else {}),
            "label": None if isinstance(logits, Exception) else model.labels[model.decide(logits)],
            "probability": None if isinstance(logits, Exception) else model.probability(logits),
        }
        for example, logits, explanation in zip(data.examples, outputs, explanations, strict=True)
    ]


def _shield_fields(explanation: Explanation | None) -> Row:
    """Both are plain text, so that they fit a cell of a table."""
    if explanation is None:
        return {"read_as": "", "changes": ""}
    read_as = explanation.read_as
    return {
        "read_as": read_as if isinstance(read_as, str) else " | ".join(read_as),
        "changes": "; ".join(f"{kind}: {old!r} → {new!r}" for old, new, kind in explanation.changes),
    }
