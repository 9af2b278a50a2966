"""A classifier with the rows that it is attacked on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import scipy

from feint.attacks.engine.goals import Evasion, FalseAlarm
from feint.attacks.engine.referee import Case, Outcome
from feint.attacks.engine.scheduler import score_all
from feint.data.examples import Dataset
from feint.data.labels import label_key, match_labels, match_several
from feint.data.splits import sample
from feint.errors import FeintError
from feint.models.protocols import Classifier, FasterCopy, Floats, Scorer, Text, Trainable
from feint.options.groups import GateOptions, Options
from feint.progress import note
from feint.seeds import digest
from feint.tasks.base import Setup
from feint.tasks.classification.aims import Aim, class_named, take_aim
from feint.tasks.classification.shielding import shielded
from feint.tasks.manifest import Job, Manifest
from feint.text.grammar import looks_english

OTHER_ROWS = 64  # A gate on one class looks at so many rows of the others.


@dataclass(frozen=True, kw_only=True)
class ClassificationJob(Job):
    labels: list[str]
    data: str  # The fingerprint of the texts with their labels.
    aimed: bool
    target: str | None
    thresholds: dict[str, float] | None
    watched: list[str]
    fields: list[str]
    field: str
    backend: str

    def resuming(self, earlier: Job) -> Job:
        began_on_the_model = isinstance(earlier, ClassificationJob) and earlier.backend == "torch"
        return replace(self, backend="torch") if self.backend == "auto" and began_on_the_model else self

    def comparable(self) -> dict[str, Any]:
        return {**super().comparable(), "aimed": self.aimed, "field": self.field}


def checked_logits(model: Scorer, texts: Sequence[Text]) -> Sequence[Floats | Exception]:
    """The model's outputs, with an error in the place of each that is not finite."""
    return [checked(row) for row in model.outputs(texts)]


def checked(row: Floats | Exception) -> Floats | Exception:
    if isinstance(row, Exception) or np.isfinite(row).all():
        return row
    return ValueError(f"the model's output is not finite: {row.tolist()!r:.200}")


@dataclass
class ClassifierSetup(Setup):
    model: Classifier
    data: Dataset  # Its labels are the model's own class names.
    aim: Aim = field(default_factory=Aim)
    label_mapping: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    backend: str = "torch"
    other_rows_alike: bool = False
    fast_copy: FasterCopy | None = None  # Searches run on this, and the model itself confirms their successes.

    def __post_init__(self) -> None:
        self.ids = [example.id for example in self.data.examples]
        self._exact = partial(checked_logits, self.model)
        self._slopes = None
        if isinstance(self.model, Trainable):
            from feint.models.gradients import SwapEstimator  # It needs torch, which other models do without.

            self._slopes = SwapEstimator(self.model, self.data.side).slopes

    def manifest(self) -> Manifest[Job]:
        model, data, aim = self.model, self.data, self.aim
        thresholds = None
        if aim.thresholds:
            thresholds = dict(
                zip(model.labels, scipy.special.expit(aim.thresholds.log_odds).round(9).tolist(), strict=True)
            )
        job = ClassificationJob(
            task="classification",
            model=model.fingerprint,
            texts=digest([(example.id, example.text, example.other) for example in data.examples]),
            labels=model.labels,
            data=data.fingerprint,
            aimed=aim.target is not None,
            target=aim.target,
            thresholds=thresholds,
            watched=list(aim.watched),
            fields=list(data.fields),
            field=data.field,
            backend=self.backend,
        )
        return Manifest(
            job=job,
            model=model.name,
            data=data.source,
            rows=len(self.ids),
            warnings=self.warnings,
            labelled=data.labelled,
            label_mapping=self.label_mapping,
            other_rows_alike=self.other_rows_alike or None,
        )

    def start(self, earlier_backend: str | None) -> str | None:
        backend, self.fast_copy = self.model.on_backend(earlier_backend or self.backend, self.data.inputs)
        if self.fast_copy:
            note(f"searching on {backend}; the model itself confirms every success")
        return backend

    def case(self, index: int) -> Case:
        data, example = self.data, self.data.examples[index]
        case = Case(example.id, example.text, None, example.label, data.field, data.other_fields(example))
        if example.fault or (example.label is None and data.labelled):
            return replace(case, fault=example.fault)
        model_input = partial(data.model_input, example)
        try:
            visible = self.model.visible(model_input(example.text), data.side)
        except (TypeError, ValueError) as error:  # A tokenizer refuses a text that is not valid Unicode.
            return replace(case, fault=f"{type(error).__name__}: {error}")
        return replace(
            case,
            goal=partial(self.aim.goal, self.model.labels, example),
            model_input=model_input,
            visible=visible,
            window=self.model.window,
            exact=self._exact if self.fast_copy else None,
            doubt=self.fast_copy.doubt if self.fast_copy else 0.0,
            slopes=self._slopes,
        )

    def score(self, inputs: Sequence[Text]) -> Sequence[Any]:
        return checked_logits(self.fast_copy or self.model, inputs)

    def stored(self, output: Floats) -> Any:
        return output.tolist()

    def restored(self, stored: Any) -> Floats:
        return np.array(stored, dtype=float)

    def details(self, case: Case, outcome: Outcome) -> dict[str, Any]:
        if outcome.goal is None:
            return {}
        details: dict[str, Any] = {"margin": outcome.goal.margin(outcome.before)}
        if isinstance(outcome.goal, Evasion | FalseAlarm):
            details["labels"] = list(outcome.goal.true)
        if outcome.status in ("held", "fooled") and not looks_english(case.text):
            details["english"] = False
        return details

    def gated_class(self, label: str) -> str:
        name = class_named("min_recall", label, self.model, self.label_mapping)
        if self.model.multi_label and [name] != self.aim.watched:
            raise FeintError(
                "--min-recall: on a multi-label model, gate one label a run, and name it in --only-label too"
            )
        return name


def matched(model: Classifier, data: Dataset, options: Options, other_labels: Iterable[str] = ()) -> ClassifierSetup:
    """The model, shielded if they ask for it, with a sample of the rows that the options aim at, under its class names.

    `other_labels` are those of a file that these rows came from, so that they are matched as they were there.
    """
    if options.threshold is not None:
        classes = set(map(label_key, model.labels))
        several_labels = any(row.several[1:] and label_key(row.label) not in classes for row in data.examples)
        model = model.with_thresholds(several_labels)
    if model.multi_label:
        data, mapping = match_several(data, model.labels, other_labels)
    else:
        data.require_single_labels()
        data, mapping = match_labels(data, model.labels, other_labels, ordered=model.ordered)
    all_rows = data
    aim, data = take_aim(options, model, data, mapping)
    model = shielded(model, options, mapping, aim.thresholds)
    # These few queries are spared only where they cost money and no gate needs them.
    may_ask = model.max_total_queries is None or bool(options.given(GateOptions))
    is_alike = may_ask and _gives_other_rows_the_same_label(model, aim, data, all_rows)
    data = data.having(sample(data.examples, options.limit, options.seed))
    warnings = [data.unlabelled_warning()]
    if not data.labelled:
        warnings.append(f"{data.source} has no labels, so the model's own predictions stand in for them")
    if not model.steady:
        warnings.append("the model's output differs between two calls, so results will not repeat exactly")
    return ClassifierSetup(
        model, data, aim, mapping, [message for message in warnings if message], other_rows_alike=is_alike
    )


def _gives_other_rows_the_same_label(model: Classifier, aim: Aim, aimed: Dataset, all_rows: Dataset) -> bool:
    """A filter that flags everything has perfect recall, and only the rows that the aim leaves out can show that."""
    aimed_ids = {example.id for example in aimed.examples}
    left_out = [example for example in all_rows.examples if example.id not in aimed_ids and example.label is not None]
    if not left_out:
        return False
    inputs = all_rows.having([aimed.examples[0], *sample(left_out, OTHER_ROWS, 0)]).inputs
    outputs = score_all(inputs, partial(checked_logits, model)).values()
    scored = [logits for logits in outputs if not isinstance(logits, Exception)]
    return len({aim.goal(model.labels, aimed.examples[0], logits).read(logits) for logits in scored}) == 1
