"""`feint.augment`."""

from pathlib import Path
from typing import Any

from feint.api import options
from feint.api.attacks import classifier_attack
from feint.attacks.protocols import Target
from feint.attacks.referee import seeded_rng
from feint.data.examples import Data, read_examples
from feint.data.splits import sample
from feint.data.writing import check_target, write_rows
from feint.progress import progress
from feint.storage import PathLike
from feint.text.edits import apply


def augment(
    data: Data,
    *,
    attack: str | None = None,
    out: PathLike | None = None,
    limit: int | None = None,
    seed: int = 0,
    max_change: float = options.MAX_CHANGE,
    asides: PathLike | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
) -> list[dict[str, Any]]:
    """One seeded rewrite of each row, made without a model: its `id`, `text`, `label` and `original`.

    A row in which the attack finds nothing to change comes back as it was.
    """
    options.require_positive(limit=limit)
    if out is not None:
        check_target(Path(out), data)
    examples = read_examples(data, text_column, label_column, encoding)
    chosen = classifier_attack(attack or options.ATTACK, max_change, asides)
    picked = sample(examples.examples, limit, seed)
    numbered = all(str(e.label).removeprefix("-").isdecimal() for e in picked if e.label is not None)
    rows = []
    with progress("augment", len(picked)) as advance:
        for example in picked:
            edits = chosen.rewrite(Target(example.text, len(example.text), seeded_rng(seed, example.text, {})))
            label = int(example.label) if numbered and example.label is not None else example.label
            labelled = {"label": label} if examples.labelled else {}
            rows.append({"id": example.id, "text": apply(example.text, edits), **labelled, "original": example.text})
            advance(1)
    if out is not None:
        write_rows(Path(out), rows)
    return rows
