"""`feint.augment`."""

from pathlib import Path
from typing import Any

from feint.api import options
from feint.api.attacks import classifier_attack, reader_attack
from feint.api.tasks import CLASSIFIERS, READERS, read_data, sampled
from feint.attacks.distractors.attack import DistractorAttack, rewritten
from feint.attacks.protocols import Attack, Target
from feint.attacks.referee import seeded_rng
from feint.data.examples import Data, Dataset
from feint.data.questions import Questions, to_row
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
    lexicon: PathLike | None = None,
    protect: options.Names | None = None,
    distractors: int | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
) -> list[dict[str, Any]]:
    """One seeded rewrite of each row, made without a model: its `id`, `text`, `label` and `original`.

    A row in which the attack finds nothing to change comes back as it was. Questions come back in
    Hugging Face's SQuAD layout, with distractors in the `context` and the offsets moved along.
    """
    options.require_positive(limit=limit)
    if out is not None:
        check_target(Path(out), data)
    examples = read_data(data, text_column, label_column, encoding)
    if isinstance(examples, Questions):
        options.require_unset(READERS, asides=asides, lexicon=lexicon, protect=protect)
        rows = _question_rows(sampled(examples, limit, seed), reader_attack(attack, None, distractors), seed)
    else:
        options.require_unset(CLASSIFIERS, distractors=distractors)
        picked = examples.having(sample(examples.examples, limit, seed))
        rows = _text_rows(picked, classifier_attack(attack, max_change, asides, lexicon, protect), seed)
    if out is not None:
        write_rows(Path(out), rows)
    return rows


def _text_rows(examples: Dataset, chosen: Attack, seed: int) -> list[dict[str, Any]]:
    picked = examples.examples
    numbered = all(str(e.label).removeprefix("-").isdecimal() for e in picked if e.label is not None)
    rows = []
    with progress("augment", len(picked)) as advance:
        for example in picked:
            edits = chosen.rewrite(Target(example.text, len(example.text), seeded_rng(seed, example.text, {})))
            label = int(example.label) if numbered and example.label is not None else example.label
            labelled = {"label": label} if examples.labelled else {}
            rows.append({"id": example.id, "text": apply(example.text, edits), **labelled, "original": example.text})
            advance(1)
    return rows


def _question_rows(data: Questions, chosen: DistractorAttack, seed: int) -> list[dict[str, Any]]:
    rows = []
    with progress("augment", len(data.questions)) as advance:
        for question in data.questions:
            rows.append({**to_row(rewritten(question, chosen, seed)), "original": to_row(question)["context"]})
            advance(1)
    return rows
