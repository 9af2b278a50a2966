"""The rows that `train` and `harden` learn from, and the model matched to them.

The dev rows are kept out of training, to pick the best checkpoint. Without `--dev`, they are held out of the data. The
recipe is all that decides a job's result, and the fingerprints of both splits are part of it.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Generic, NamedTuple, TypeVar

from feint.data.examples import Dataset
from feint.data.labels import class_names, match_labels, match_several
from feint.data.questions import Question, Questions
from feint.data.splits import hold_out, hold_out_articles, sample, text_key
from feint.errors import FeintError
from feint.models.devices import seeded
from feint.models.protocols import Classifier
from feint.options.checks import Names, split_names
from feint.progress import note, warn
from feint.training.own_answers import has_labels
from feint.training.request import TrainingRequest

Loaded = TypeVar("Loaded", bound=Classifier)


Answer = Callable[[Classifier, Dataset], Dataset]


class Labelling(NamedTuple):
    mapping: dict[str, str]  # It leads from the data's labels to the model's.
    is_given: bool  # The dev rows' labels are the user's, and not the model's own answers.


class Splits(NamedTuple, Generic[Loaded]):
    """A model, its training and dev rows under its own class names, and their part of the recipe."""

    model: Loaded
    train: Dataset
    dev: Dataset
    recipe: dict[str, Any]
    labelling: Labelling


def question_splits(request: TrainingRequest, dev_limit: int) -> tuple[list[Question], list[Question], dict[str, Any]]:
    """Training and dev questions that have gold answers, and their part of the recipe."""
    data, dev, seed = request.data, request.dev, request.options.seed
    splits = (data, dev) if dev else hold_out_articles(data, seed)
    train, held_out = (
        Questions(part.source, sample([q for q in part.questions if q.answers is not None], limit, seed))
        for part, limit in zip(splits, (request.options.limit, dev_limit), strict=True)
    )
    if not train.questions:
        raise FeintError(f"{data.source}: has no answers to train on")
    if not held_out.questions:
        raise FeintError(f"{held_out.source}: too few articles to hold any out; add some, or name a --dev file")
    if not dev:
        note(f"no --dev: holding out a tenth of the articles, with seed {seed}")
    return train.questions, held_out.questions, {"data": train.fingerprint, "dev": held_out.fingerprint}


def classifier_and_splits(
    load: Callable[[Dataset], Loaded], request: TrainingRequest, answer: Answer | None = None
) -> Splits[Loaded]:
    """Split the data, get the model from `load`, which is given the training rows, and match labels to its classes.

    With `answer`, rows need no labels: it is given the model and such rows, and labels them.
    """
    options, seed = request.options, request.options.seed
    data = request.data.for_classes(split_names("labels", options.labels) or ()).editing(options.field)
    dev = request.dev and request.dev.editing(options.field)
    if dev and len(dev.fields) != len(data.fields):
        raise FeintError(f"{dev.source} and {data.source}: one holds pairs and the other does not; see --text-column")
    loaded = None
    if answer and not has_labels(data):
        with seeded(seed):
            loaded = load(data)
        data = answer(loaded, data.having(sample(data.examples, options.limit, seed)))
    else:
        data = data.with_labels_only()
        data = data.having(sample(data.examples, options.limit, seed))
    if len({example.label for example in data.examples}) < 2 or len(class_names(data)) < 2:
        cause = "the model gives every row the same answer" if loaded else "every row has the same label"
        raise FeintError(f"{data.source}: {cause}; training needs two classes")
    train, held_out = (data, dev) if dev else _held_out(data, seed)
    _warn_of_overlap(train, held_out)

    is_labelled = has_labels(held_out) if dev else not loaded
    if loaded is None:
        with seeded(seed):
            loaded = load(_with_listed_labels(train, options.labels))
        if not dev and not loaded.fresh:
            warn(f"if {loaded.name} was trained on the held-out rows, they flatter it; name other rows with --dev")
    train, mapping = matched_rows(train, loaded)
    if dev and answer and not is_labelled:
        held_out, _ = matched_rows(answer(loaded, dev), loaded)
    else:
        labelled = dev.for_classes(class_names(data)).with_labels_only() if dev else held_out
        held_out, dev_mapping = matched_rows(labelled, loaded, mapping if has_labels(request.data) else ())
        mapping = mapping if has_labels(request.data) else dev_mapping
    if any(name != label for name, label in mapping.items()):
        note("labels: " + ", ".join(f"{name} → {label}" for name, label in mapping.items()))
    recipe = {
        "model": loaded.fingerprint,
        "labels": loaded.labels,
        "data": train.fingerprint,
        "dev": held_out.fingerprint,
        **({"checksum": loaded.checksum} if loaded.checksum else {}),
    }
    return Splits(loaded, train, held_out, recipe, Labelling(mapping, is_labelled))


def matched_rows(data: Dataset, model: Classifier, also: Iterable[str] = ()) -> tuple[Dataset, dict[str, str]]:
    """Labelled rows under the model's class names, and the mapping. `also` are the labels of a sister file."""
    if model.multi_label:
        return match_several(data, model.labels, also)
    data.require_single_labels()
    if unclassed := next((example for example in data.examples if example.no_class_applies), None):
        raise FeintError(f"{data.source}, {unclassed.place}: has no label set, but {model.name} always gives one")
    return match_labels(data, model.labels, also)


def _held_out(data: Dataset, seed: int) -> tuple[Dataset, Dataset]:
    # Many pairs may share one text, so a pair is a copy of another only if both of its texts are.
    joined = [replace(row, text=f"{row.other} {row.text}") if row.other else row for row in data.examples]
    dev_ids = {example.id for example in hold_out(data.having(joined), seed)[1].examples}
    train = data.having(example for example in data.examples if example.id not in dev_ids)
    held_out = data.having(example for example in data.examples if example.id in dev_ids)
    if not held_out.examples:
        raise FeintError(f"{data.source}: too few rows to hold any out; add rows, or name a --dev file")
    note(f"no --dev: holding out {len(held_out.examples)} of {len(data.examples)} rows, by class, with seed {seed}")
    return train, held_out


def _warn_of_overlap(train: Dataset, dev: Dataset) -> None:
    def keys(data: Dataset) -> list[tuple[str, str]]:
        return [(text_key(example.text), text_key(example.other or "")) for example in data.examples]

    seen = set(keys(train))
    if overlap := sum(key in seen for key in keys(dev)):
        warn(f"{overlap} text(s) of {dev.source} are in {train.source} too, which flatters the dev figures")


def _with_listed_labels(data: Dataset, classes: Names | None) -> Dataset:
    """The data as multi-label, if a cell such as "joy, love" lists labels that also stand alone or are `classes`."""
    alone = {example.label for example in data.examples if not example.several[1:]}
    alone |= set(split_names("labels", classes) or ())
    lists = [example for example in data.examples if example.several[1:]]
    if data.several_at or 2 * sum(alone.issuperset(example.several) for example in lists) <= len(lists):
        return data
    return replace(data, several_at=lists[0].place)
