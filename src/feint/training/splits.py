"""The rows that a model learns from and is judged on, matched to its classes, and what a right answer to a row is.

The dev rows are kept out of training, to pick the best checkpoint. Without `--dev`, they are held out of the data. The
recipe is all that decides a job's result, and the fingerprints of both splits are part of it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from feint.data.examples import Dataset, Example
from feint.data.labels import class_names, label_key, match_to
from feint.data.questions import Question, Questions
from feint.data.splits import hold_out, hold_out_articles, row_key, sample
from feint.errors import FeintError
from feint.fingerprints import digest
from feint.languages.language import ENGLISH
from feint.models import folders
from feint.models.loading import is_name
from feint.models.protocols import Classifier, Floats, Text
from feint.options.catalogue import GoalOptions
from feint.options.checks import split_names
from feint.progress import note, progress, warn
from feint.storage import read_versioned
from feint.tasks.classification.task import take_aim
from feint.training.job import TrainingRequest

SHORT_TEXT = 250  # Characters.
CHUNK = 256  # The progress bar moves after so many rows.


class Splits:
    """A classifier, its training, dev and contrast rows under its own class names, and their part of the recipe."""

    def __init__(
        self,
        request: TrainingRequest,
        load: Callable[[Dataset], Any],
        needs_labels: bool = False,
        holds_out: bool = True,
    ) -> None:
        """`load` is given the training rows, and returns the model.

        Unless it `needs_labels`, as a new model does, rows without any get the model's own answers. Unless it
        `holds_out` rows, the training rows stand in for dev rows that the user has not named.
        """
        self.request, self.seed, options = request, request.seed, request.data_options
        classes = split_names("labels", request.model_options.labels) or []
        data = request.data.for_classes(classes).editing(options.field)
        dev = request.dev and request.dev.editing(options.field)
        if dev and len(dev.fields) != len(data.fields):
            raise FeintError(
                f"{dev.source} and {data.source}: one holds pairs and the other does not; see --text-column"
            )
        # Whether the labels are the user's, and not the model's own answers: in the data, and in the dev rows.
        self.has_labels = needs_labels or _has_labels(data)
        self.is_labelled = needs_labels or _has_labels(dev or data)
        data = data.with_labels_only() if self.has_labels else data
        data = data.having(sample(data.examples, options.limit, self.seed))
        if not self.has_labels:
            self.model = load(data)
            data = _with_own_answers(self.model.deployed, data, request.goal)
        train, held_out = self._split(data, dev, holds_out)
        if self.has_labels:
            self.model = load(_with_listed_labels(train, classes))

        # In a hardening, rows may carry the fallback's label.
        model = self.model if needs_labels else self.model.deployed
        train, mapping = matched_rows(train, model)
        self.train = learnable(train, self.model)
        if dev and self.is_labelled:
            held_out = dev.for_classes(class_names(data)).with_labels_only()
        elif dev:
            held_out = _with_own_answers(model, dev, request.goal)
        self.dev, dev_mapping = matched_rows(held_out, model, mapping if self.has_labels and self.is_labelled else ())
        self.mapping = mapping if self.has_labels else dev_mapping  # It leads from the data's labels to the model's.
        if any(name != label for name, label in self.mapping.items()):
            note("labels: " + ", ".join(f"{name} → {label}" for name, label in self.mapping.items()))

        # Nothing suggests that the model was trained on the dev rows.
        self.is_unseen = bool(dev) or self.model.fresh or _was_kept_from(request.model, self.dev)
        self.recipe = {"model": self.model.fingerprint, "checksum": self.model.checksum, "labels": self.model.labels}
        self.recipe |= {"data": self.train.fingerprint, "dev": self.dev.fingerprint, "dev_is_unseen": self.is_unseen}
        if request.languages.all != (ENGLISH,):
            packs = [digest(one.code, one.own_pack) if one.own_pack else one.code for one in request.languages.all]
            self.recipe["languages"] = packs
        if not needs_labels:
            self.aim = TrainingAim(request.goal, model, self.mapping)
            self.contrast = request.contrast and self._matched_contrast(request.contrast)
            self.recipe |= {**self.aim.recipe, "contrast": self.contrast and self.contrast.fingerprint}

    def _split(self, data: Dataset, dev: Dataset | None, holds_out: bool) -> tuple[Dataset, Dataset]:
        if len({example.label for example in data.examples}) < 2 or len(class_names(data)) < 2:
            cause = "every row has the same label" if self.has_labels else "the model gives every row the same answer"
            raise FeintError(f"{data.source}: {cause}; training needs two classes")
        keys = set(map(row_key, data.examples))
        if dev and (overlap := sum(row_key(row) in keys for row in dev.examples)):
            warn(f"{overlap} text(s) of {dev.source} are in {data.source} too, which flatters the dev figures")
        if dev or not holds_out:
            return data, dev or data
        train, dev = hold_out(data, self.seed)
        if not dev.examples:
            raise FeintError(f"{data.source}: too few rows to hold any out; add rows, or name a --dev file")
        note(f"no --dev: holding out {len(dev.examples)} of {len(data.examples)} rows, by class, with seed {self.seed}")
        return train, dev

    def _matched_contrast(self, data: Dataset) -> Dataset:
        if len(data.fields) != len(self.train.fields):
            raise FeintError(f"--contrast {data.source}: its rows must be pairs just if the training rows are")
        labelled = data.for_classes(self.model.labels).with_labels_only()
        # Such a file often comes from elsewhere, and may name the classes that the training rows only number.
        classes = set(map(label_key, self.model.labels))
        names_classes = all(label_key(name) in classes for name in class_names(labelled))
        return matched_rows(labelled, self.model.deployed, () if names_classes else self.mapping)[0]


class TrainingAim:
    """`--only-label`, `--threshold` and `--fallback`: which rows are attacked, and when an answer is right."""

    def __init__(self, options: GoalOptions, model: Classifier, mapping: Mapping[str, str]) -> None:
        """The model is as it is deployed. `mapping` leads from the data's labels to its own."""
        self.labels = model.labels
        one_row_a_class = Dataset("", [Example(label, "", label, several=(label,)) for label in model.labels])
        self.aim, aimed = take_aim(options, model, one_row_a_class, mapping)
        # The classes whose rows are attacked. Without any, all rows are.
        self.only = [] if options.only_label is None else [row.id for row in aimed.examples]
        self.thresholds = [round(value, 9) for value in self.aim.thresholds.log_odds] if self.aim.thresholds else None
        # From its part of the recipe, `load` reads the thresholds and the fallback.
        fallback = model.fallback and model.fallback._asdict()
        parts = {"only_label": self.only, "thresholds": self.thresholds, "fallback": fallback}
        self.recipe = {name: value for name, value in parts.items() if value}

    def covers(self, example: Example) -> bool:
        return not self.only or any(label in self.only for label in example.several)

    def rows(self, data: Dataset, limit: int | None = None, seed: int = 0) -> Dataset:
        """The rows that are attacked, or a sample of them."""
        return data.having(sample(list(filter(self.covers, data.examples)), limit, seed))

    def answer(self, logits: Floats) -> list[str]:
        """The labels that these logits stand for. Where classes exclude each other, that is exactly one."""
        thresholds = self.aim.thresholds
        if thresholds and thresholds.multi_label:
            return thresholds.on(logits)
        return [self.labels[int((thresholds.leads(logits) if thresholds else logits).argmax())]]

    def right(self, model: Classifier, data: Dataset) -> dict[str, bool]:
        """By each row's id, whether the model gives it just its own labels."""
        answers = map(self.answer, sound_logits(model.deployed, data.inputs) if data.examples else ())
        return {row.id: set(answer) == set(row.several) for answer, row in zip(answers, data.examples, strict=True)}


def question_splits(request: TrainingRequest, dev_limit: int) -> tuple[list[Question], list[Question], dict[str, Any]]:
    """Training and dev questions that have gold answers, and their part of the recipe."""
    data, dev, seed = request.data, request.dev, request.seed
    splits = (data, dev) if dev else hold_out_articles(data, seed)
    train, held_out = (
        Questions(part.source, sample([q for q in part.questions if q.answers is not None], limit, seed))
        for part, limit in zip(splits, (request.data_options.limit, dev_limit), strict=True)
    )
    if not train.questions:
        raise FeintError(f"{data.source}: has no answers to train on")
    if not held_out.questions:
        raise FeintError(f"{held_out.source}: too few articles to hold any out; add some, or name a --dev file")
    if not dev:
        note(f"no --dev: holding out a tenth of the articles, with seed {seed}")
    return train.questions, held_out.questions, {"data": train.fingerprint, "dev": held_out.fingerprint}


def matched_rows(data: Dataset, model: Classifier, also: Iterable[str] = ()) -> tuple[Dataset, dict[str, str]]:
    """Labelled rows under the model's class names, and the mapping. `also` are the labels of a sister file."""
    unclassed = next((example for example in data.examples if example.no_class_applies), None)
    if unclassed and not (model.multi_label or data.several_at):  # Rows with several labels get a plainer error.
        raise FeintError(f"{data.source}, {unclassed.place}: has no label set, but {model.name} always gives one")
    return match_to(model, data, also)


def as_many_as(count: int, rows: Sequence[Example]) -> int:
    """How many of these rows take the time of so many short ones. It is at least a fifth of that count."""
    length = sum(len(row.text) for row in rows) / max(1, len(rows))
    return round(count / min(5, max(1, length / SHORT_TEXT)))


def learnable(data: Dataset, model: Classifier) -> Dataset:
    """The matched rows, without those of a fallback's label that is none of the model's own classes."""
    return data.having(row for row in data.examples if not model.intended_fallback or row.label in model.labels)


def gold_of(model: Classifier, data: Dataset) -> list[Any]:
    """For each matched row, the index of its class; or for a multi-label model, a 0 or a 1 for every label."""
    if model.multi_label:
        return [[int(label in row.several) for label in model.labels] for row in data.examples]
    index_of = {label: index for index, label in enumerate(model.labels)}
    return [index_of[str(row.label)] for row in data.examples]


def sound_logits(model: Classifier, inputs: Sequence[Text]) -> Floats:
    """The logits of a model in training, which may have diverged."""
    logits = model.logits(inputs)
    if np.isnan(logits).any():
        raise FeintError(f"training diverged: the output of {model.name} is NaN. No model was saved")
    return logits


def _has_labels(data: Dataset) -> bool:
    return any(example.label is not None or example.no_class_applies for example in data.examples)


def _with_own_answers(model: Classifier, data: Dataset, goal: GoalOptions) -> Dataset:
    """The rows that can be scored, each labelled with what the model says to it now."""
    if model.fresh:
        raise FeintError(f"{data.source}: no labels found, which an untrained model needs; see --label-column")
    read = TrainingAim(goal, model, {}).answer
    note(f"{data.source} has no labels, so the model is held to its own answers on the texts as they are")
    if faulty := [example for example in data.examples if example.fault]:
        warn(f"{data.source}: skipped {len(faulty)} row(s), the first at {faulty[0].place}: {faulty[0].fault}")
    usable = [example for example in data.examples if not example.fault]
    answered = []
    with progress("reading the model's answers", len(usable)) as advance:
        for start in range(0, len(usable), CHUNK):
            rows = usable[start : start + CHUNK]
            for row, labels in zip(rows, map(read, model.logits(data.having(rows).inputs)), strict=True):
                answered.append(replace(row, label=", ".join(labels), several=tuple(labels), written=None))
            advance(len(rows))
    return replace(data, examples=answered, labelled=True)


def _was_kept_from(model: Any, dev: Dataset) -> bool:
    """Whether Feint trained this model, and held these very rows out from the start."""
    card = Path(model) / folders.CARD if is_name(model) else None
    recipe = read_versioned(card).get("recipe", {}) if card and card.exists() else {}
    return bool(recipe.get("dev_is_unseen")) and recipe["dev"] == dev.fingerprint


def _with_listed_labels(data: Dataset, classes: Iterable[str]) -> Dataset:
    """The data as multi-label, if a cell such as "joy, love" lists labels that also stand alone or are `classes`."""
    alone = {example.label for example in data.examples if not example.several[1:]}.union(classes)
    lists = [example for example in data.examples if example.several[1:]]
    if data.several_at or 2 * sum(alone.issuperset(example.several) for example in lists) <= len(lists):
        return data
    return replace(data, several_at=lists[0].place)
