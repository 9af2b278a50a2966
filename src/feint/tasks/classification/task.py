"""Classification: giving a text, or a pair of texts, a label, and what counts as fooling the model that does so."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import scipy

from feint.attacks.goals import Evasion, FalseAlarm, Goal, OtherLabels, TargetLabel, Thresholds, WrongLabel
from feint.attacks.names import call_on_text
from feint.attacks.protocols import Attack, LabelledText
from feint.attacks.referee import Case, Outcome, Record
from feint.attacks.scheduler import score_all
from feint.data.examples import Dataset, Example, read_examples
from feint.data.labels import label_key, mapping_warning, match_to, named_class, named_classes
from feint.data.pairs import Pair
from feint.data.splits import Groups, sample
from feint.errors import FeintError
from feint.fingerprints import digest
from feint.models.functions import PROBES
from feint.models.loading import load_classifier, single_label
from feint.models.protocols import (
    Classifier,
    Fallback,
    Floats,
    Refittable,
    Scorer,
    Text,
    Trainable,
    WithFallback,
    Wrapper,
)
from feint.options.catalogue import AttackOptions, DataOptions, GoalOptions, ModelOptions, ShieldOptions
from feint.options.checks import flag, per_label, refuse
from feint.progress import note, warn
from feint.shields.text.classifier import Explanation, ShieldedClassifier
from feint.tasks.classification.shielding import shielded
from feint.tasks.classification.summary import ClassifierSummariser
from feint.tasks.summary import Facts, Figures, Manifest
from feint.tasks.task import OutputRow, Rewritable, Task, error_warnings, means_by, outputs, transformer_budget
from feint.text.edits import Edits, apply
from feint.text.words import is_unspaced

DEFAULT_THRESHOLD = 0.5
FAST_BUDGET, FUNCTION_BUDGET = 60_000, 20_000  # A scan's default budgets.
OTHER_ROWS = 64  # A run on one class looks at so many rows of the others.


@dataclass(frozen=True)
class Aim:
    """What counts as fooling a classifier under `--target` and `--threshold`. By default, any wrong label does."""

    target: str | None = None
    thresholds: Thresholds | None = None
    watched: Sequence[str] = ()  # With thresholds, the labels to turn off. By default, each row's own.

    def goal(self, labels: Sequence[str], example: Example, logits: Floats) -> Goal:
        """The goal for one row. Where it has no label, the model's prediction stands in."""
        top = labels[int(logits.argmax())]
        if self.thresholds:
            if example.label == "":
                return FalseAlarm(self.thresholds)
            true = example.several if example.label else self.thresholds.on(logits) or [top]
            return Evasion(self.thresholds, true, self.watched or true)
        gold = example.label or top
        return WrongLabel(labels, gold) if self.target is None else TargetLabel(labels, gold, self.target)


def take_aim(options: GoalOptions, model: Classifier, data: Dataset, mapping: Mapping[str, str]) -> tuple[Aim, Dataset]:
    """The aim, and the rows that it leaves to attack. `mapping` leads from the data's labels to the model's."""
    if model.fallback and options.threshold is not None:
        raise FeintError(f"--threshold: {model.name} has a fallback, which decides its answers; give one of the two")
    named = partial(named_class, classes=model.labels, mapping=mapping)
    for name, value in (("only_label", options.only_label), ("target", options.target)):
        if value is not None and not data.labelled:
            raise FeintError(f"{flag(name)} needs labels, and {data.source} has none")
    only = named_classes("only_label", options.only_label, model.labels, mapping)
    target = None if options.target is None else named("target", options.target)
    rows = [row for row in data.examples if (not only or set(only) & set(row.several)) and target not in row.several]
    if not rows:
        raise FeintError(f"{data.source}: no row is left with this --only-label{' and --target' * bool(target)}")
    if options.threshold is None and model.thresholds:
        # Of two classes, the target is all that the other can turn into.
        is_only_way = len(model.labels) == 2 and not model.multi_label
        refuse(["target"] if target and not is_only_way else [], f"{model.name}, which was hardened with --threshold")
        return Aim(None, Thresholds(model.labels, model.thresholds, model.multi_label), only), data.having(rows)
    if options.threshold is None and not model.multi_label:
        return Aim(target), data.having(rows)
    refuse(["target"] if target else [], "--threshold or a multi-label model")
    given = per_label("threshold", DEFAULT_THRESHOLD if options.threshold is None else options.threshold)
    if not all(0 < value < 1 for value in given.values()):
        raise FeintError(f"--threshold {options.threshold}: must lie between 0 and 1")
    by_class = {None if name is None else named("threshold", name): value for name, value in given.items()}
    return Aim(None, _thresholds(model, by_class, only), only), data.having(rows)


def _thresholds(model: Classifier, given: Mapping[str | None, float], only: list[str]) -> Thresholds:
    labels = model.labels
    defaults = scipy.special.expit(model.thresholds) if model.thresholds else [DEFAULT_THRESHOLD] * len(labels)
    probabilities = [given.get(label, given.get(None, own)) for label, own in zip(labels, defaults, strict=True)]
    if len(labels) == 2 and not model.multi_label:
        # One threshold parts the two classes, so the other class's follows from it.
        flagged = labels.index(next((name for name in (*given, *only) if name is not None), labels[1]))
        probabilities[1 - flagged] = 1 - probabilities[flagged]
        note(f"the model says {labels[flagged]} from a probability of {probabilities[flagged]:g}")
    return Thresholds(labels, scipy.special.logit(probabilities).tolist(), model.multi_label)


class Classification(Task):
    name = "classification"
    subject = "classifiers"
    foreign_options = (
        *("question_column", "context_column", "answer_column", "prompt", "tries", "distractors", "match", "judge"),
        *("only_instructions", "on_finding", "sensitivity", "trust", "max_planted_rate"),
        *("selector", "keep", "confidence", "abstain", "vote", "prune", "min_f1", "size", "kind", "base", "word_match"),
    )
    summariser = ClassifierSummariser
    default_attack = "natural"
    default_augmentation = "broad"
    data: Dataset  # With a model, its labels are the model's own class names.
    model: Classifier
    _slopes: Callable[[Sequence[Any]], Sequence[Any]] | None = None

    def __init__(self, data: Dataset, options: DataOptions) -> None:
        super().__init__(data.editing(options.field) if options.field else data, options)
        self.aim = Aim()
        self.label_mapping: dict[str, str] = {}
        self._left_out: list[Example] = []  # Some rows of the classes that are not aimed at.
        self._other_rows_alike = False
        self._every_label_counts = False
        self._training_rows: list[Example] = []

    @classmethod
    def sample(cls) -> Self:
        return cls(Dataset("sample", [Example("1", "The parcel arrived quickly.", "pos")]), DataOptions())

    def attack(self, wanted: object, options: AttackOptions, device: str = "auto") -> Attack:
        """The attack is shown every row, also those that `--only-label` and `--limit` leave out."""
        attack = super().attack(wanted, options, device)
        rows = (row for row in self.data.examples if not row.fault)
        attack.read_rows(LabelledText(row.text, (row.several or (row.label,)) if row.label else ()) for row in rows)
        return attack

    call_rewriter = staticmethod(call_on_text)

    def rewritables(self, attack: Attack) -> Iterator[Rewritable]:
        options = self.options
        data = self.data.having(sample(self.data.examples, options.limit, options.seed))
        labels = (example.label for example in data.examples if example.label is not None)
        numbered = all(label.removeprefix("-").isdecimal() for label in labels)
        for example in data.examples:
            yield Rewritable(self.target(example.text), partial(_rewritten_row, data, example, numbered), example.fault)

    def trainer(self, model: Any) -> str:
        if isinstance(model, str) and model in ("selector", "bidaf"):
            raise FeintError(f"{self.data.source}: `feint train {model}` takes questions, and these are labelled texts")
        return "classifier"

    def load(self, model: Any, loading: ModelOptions, shield: ShieldOptions, goal: GoalOptions) -> Self:
        self.refuse_foreign(loading, shield, goal)
        return self._matched(load_classifier(model, loading, self.data), shield, goal)

    def _matched(
        self, model: Classifier, shield: ShieldOptions, goal: GoalOptions, other_labels: Iterable[str] = ()
    ) -> Self:
        """`other_labels` are those of a file that these rows came from, so that they are matched as they were there."""
        if goal.threshold is not None:
            classes = set(map(label_key, model.labels))
            several_labels = any(row.several[1:] and label_key(row.label) not in classes for row in self.data.examples)
            model = model.with_thresholds(several_labels)
        all_rows, mapping = match_to(model, self.data, other_labels)
        aim, aimed = take_aim(goal, model, all_rows, mapping)
        rows = aimed.having(sample(aimed.examples, self.options.limit, self.options.seed))
        loaded = self.having(shielded(model, shield, self.options, mapping, aim.thresholds), rows, aim)
        loaded.label_mapping = mapping
        aimed_ids = {example.id for example in aimed.examples}
        left_out = [row for row in all_rows.examples if row.id not in aimed_ids and row.label is not None]
        loaded._left_out = sample(left_out, OTHER_ROWS, 0)
        loaded.loading_queries = 2 * len(PROBES) + (len(loaded._left_out) or len(PROBES) * loaded._has_one_class)
        return loaded

    def having(self, model: Classifier, data: Dataset, aim: Aim) -> Self:
        """This task with a model, and with rows that have its class names already."""
        loaded = copy(self)
        loaded.model, loaded.data, loaded.aim = model, data, aim
        loaded.classes = model.labels
        loaded.ids = [example.id for example in data.examples]
        # The scheduler batches the requests that go to one and the same function.
        loaded.exact = partial(checked_logits, model)
        loaded._slopes = None
        loaded.can_be_hardened = isinstance(innermost(model), Trainable | Refittable)
        if isinstance(model.plain, Trainable):
            from feint.models.gradients import SwapEstimator  # It needs torch, which other models do without.

            floors = model.floors if isinstance(model, WithFallback) else None
            loaded._slopes = SwapEstimator(model.plain, data.side, floors).slopes
        return loaded

    @classmethod
    def of_failures(cls, source: str, failures: Sequence[Record], run: Manifest) -> Task:
        return _Replay(source, failures, run)

    def ready_for(self, attack: Attack, options: AttackOptions) -> None:
        if options.gradients and isinstance(self.model.plain, Trainable):
            self.model.plain.require_gradients()
        elif options.gradients:
            raise FeintError(
                f"--gradients: {self.model.name} has none; they come from Hugging Face models and Feint's nets, "
                "and not through a shield"
            )
        # Even a run without a gate needs this, since `compare` may gate it later.
        self._other_rows_alike = self._says_the_same_to_other_rows()

    def _says_the_same_to_other_rows(self) -> bool:
        """A filter that flags everything has perfect recall, and only texts of another class can show that.

        Where the data have none, everyday texts stand in. They may rightly get the same label, but not the same scores.
        """
        first = self.data.examples[0]
        others = self._left_out or [replace(first, text=text) for text in PROBES if self._has_one_class]
        outputs = score_all(self.data.having(others).inputs, self.exact).values()
        scored = [logits for logits in outputs if not isinstance(logits, Exception)]
        is_alike = all(self.aim.goal(self.model.labels, first, logits).is_right(logits) for logits in scored)
        return bool(scored) and is_alike and bool(self._left_out or np.allclose(scored, scored[0]))

    @property
    def _has_one_class(self) -> bool:
        return len({example.label for example in self.data.examples} - {None}) == 1

    def speed_up(self, backend: str) -> str | None:
        used, self.fast_copy = self.model.on_backend(backend, self.data.inputs)
        if self.fast_copy:
            note(f"searching on {used}; the model itself confirms every success")
        return used

    def evaluate(self) -> tuple[Figures, dict[str, str | None]]:
        """Rows without a label stay out, and an error counts as wrong."""
        golds = {example.id: example.label for example in self.data.examples if example.label is not None}
        if not golds:
            raise FeintError(f"{self.data.source}: no labels found; name their column with --label-column")
        model = single_label(self.model)
        outputs, explanations = explained(model, self.data)
        labels = [None if isinstance(logits, Exception) else model.labels[model.decide(logits)] for logits in outputs]
        said = dict(zip(self.ids, labels, strict=True))
        scores: dict[str, Facts] = {name: {"right": said[name] == gold} for name, gold in golds.items()}
        confusion = Counter((gold, label) for name, gold in golds.items() if (label := said[name]) is not None)
        warnings = [*self._warnings(), mapping_warning(confusion, model.labels), *error_warnings(self.ids, outputs)]
        read = (text for text, label in zip(self.data.inputs, labels, strict=True) if label is not None)
        figures = {
            **self._evaluated(scores, filter(None, warnings)),
            "errors": labels.count(None),
            "per_class": means_by(Groups("class", golds), scores),
            "truncated": sum(is_cut(model, text) for text in read),
            "label_mapping": self.label_mapping,
            "repaired": count_repaired(explanations),
        }
        return figures, said

    def _warnings(self) -> list[str]:
        warnings = [self.data.unlabelled_warning()]
        if not self.data.labelled:
            warnings.append(f"{self.data.source} has no labels, so the model's own predictions stand in for them")
        if not self.model.steady:
            warnings.append("the model's output differs between two calls, so results will not repeat exactly")
        return [message for message in warnings if message]

    def _job_fields(self) -> dict[str, Any]:
        model, data, aim = self.model, self.data, self.aim
        thresholds = scipy.special.expit(aim.thresholds.log_odds).round(9).tolist() if aim.thresholds else None
        return {
            "texts": digest([(example.id, example.text, example.other) for example in data.examples]),
            "labels": model.labels,
            "data": data.fingerprint,
            "aimed": aim.target is not None,
            "target": aim.target,
            "thresholds": thresholds and dict(zip(model.labels, thresholds, strict=True)),
            "watched": list(aim.watched),
            "fields": list(data.fields),
            "field": data.field,
            "fallback": {model.fallback.label: model.fallback.confidence} if model.fallback else None,
        }

    def _manifest_fields(self) -> dict[str, Any]:
        return {
            "warnings": self._warnings(),
            "labelled": self.data.labelled,
            "multi_label": self.model.multi_label or None,
            "label_mapping": self.label_mapping,
            "other_rows_alike": self._other_rows_alike or None,
        }

    def case(self, index: int, field: str | None = None) -> Case:
        example = self.data.examples[index]
        return self._case(example, is_skipped=example.label is None and self.data.labelled)

    def _case(self, example: Example, is_skipped: bool = False) -> Case:
        data = self.data
        case = Case(example.id, example.text, None, example.label, data.field, data.other_fields(example))
        if example.fault or is_skipped:
            return replace(case, fault=example.fault)
        model_input = partial(data.model_input, example)
        try:
            visible = self.model.visible(model_input(example.text), data.side)
        except (TypeError, ValueError) as error:  # A tokenizer refuses a text that is not valid Unicode.
            return replace(case, fault=f"{type(error).__name__}: {error}")
        return replace(
            case,
            goal=partial(self._goal, example),
            model_input=model_input,
            visible=visible,
            window=self.model.window,
            exact=self.exact if self.fast_copy else None,
            doubt=self.fast_copy.doubt if self.fast_copy else 0.0,
            slopes=self._slopes,
            language=self.languages.of_text(example.text),
            may_vary=self.model.weights_are_hidden and not isinstance(self.model.plain, Refittable),
        )

    def _goal(self, example: Example, logits: Floats) -> Goal:
        if self._every_label_counts and (thresholds := self.aim.thresholds):
            return OtherLabels(thresholds, thresholds.on(logits) if example.label is None else example.several)
        return self.aim.goal(self.model.labels, example, logits)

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
        return details

    def gated_class(self, label: str) -> str:
        name = named_class("min_recall", label, self.model.labels, self.label_mapping)
        if self.model.multi_label and [name] != self.aim.watched:
            raise FeintError(
                "--min-recall: on a multi-label model, gate one label a run, and name it in --only-label too"
            )
        return name

    def ready_for_scan(self, train: Any) -> None:
        self._every_label_counts = self.model.multi_label and not self.aim.watched
        self._other_rows_alike = self._says_the_same_to_other_rows()
        if train is not None:
            options = self.options
            rows = read_examples(train, replace(options, no_labels=False))
            rows, _ = match_to(self.model, rows.editing(options.field), self.label_mapping)
            self._training_rows = [example for example in rows.examples if example.label is not None]
            if not self._training_rows:
                raise FeintError(f"{rows.source}: --train needs labels; name their column with --label-column")

    def scan_budget(self) -> int:
        if self.model.fast:
            return FAST_BUDGET
        lengths = [len(example.text) + len(example.other or "") for example in self.data.examples]
        return FUNCTION_BUDGET if self.model.window is None else transformer_budget(lengths)

    @cached_property
    def _example_by_text(self) -> dict[str, Example]:
        return {example.text: example for example in reversed(self.data.examples)}

    def pair_case(self, pair: Pair) -> Case | None:
        """A pair has its own label, or else that of the same text in the data, or else the model's answer."""
        example = self._example_by_text.get(pair.before)
        if example is None and len(self.data.fields) > 1:
            return None
        example = example or Example(pair.id, pair.before, None)
        if pair.labels:
            labels = tuple(self._class_named(pair, label) for label in pair.labels)
            example = replace(example, label=", ".join(labels), several=labels)
        return self._case(example)

    def _class_named(self, pair: Pair, label: str) -> str:
        model = self.model
        if len(pair.labels) > 1 and not model.multi_label:
            raise FeintError(f"{pair.place}: expected one label, found several")
        numbered = {str(index): name for index, name in enumerate(model.labels) if model.ordered}
        mapping = self.label_mapping or ({} if numbered.keys() & set(model.labels) else numbered)
        try:
            return named_class("pairs", label, model.labels, mapping)
        except FeintError:
            raise FeintError(f"{pair.place}: label {label!r:.60} is none of the model's classes") from None

    def holders(self, cause: str, label: str) -> tuple[list[bool], list[bool]]:
        patterns = [_as_a_word(word) for word in cause.split()]
        by_side: dict[bool, list[bool]] = {True: [], False: []}
        for example in self._training_rows:
            by_side[label in example.several].append(all(pattern.search(example.text) for pattern in patterns))
        return by_side[True], by_side[False]


class _Replay(Classification):
    """A run's failures. They go back to the data's own labels, since a new model may name its classes otherwise."""

    def __init__(self, source: str, failures: Sequence[Record], run: Manifest) -> None:
        self._job, self._mapping = run.job, run.label_mapping or {}
        self._in_data = {name: name for name in run.job.labels} | {name: own for own, name in self._mapping.items()}
        # In a scan, one label too many is a failure too. Such a record has its labels only in its `gold`.
        every_label_counts = bool(run.job.thresholds) and "labels" not in failures[0].details
        self._is_multi_label = run.multi_label or every_label_counts
        examples = []
        for record in failures:
            in_gold = [name for name in run.job.labels if f", {name}, " in f", {record.gold}, "]
            classes = in_gold if every_label_counts else self.summariser.classes_of(record)
            labels = tuple(self._in_data[name] for name in classes)
            other_text = next(iter(record.inputs.values()), None)
            example = Example(record.id, record.original, ", ".join(labels), f"id {record.id}")
            examples.append(replace(example, several=labels, other=other_text))
        data = Dataset(
            source,
            examples,
            fields=tuple(run.job.fields),
            side=run.job.fields.index(run.job.field),
            several_at=next((example.place for example in examples if example.several[1:]), None),
            numbers={self._in_data[name]: index for index, name in enumerate(run.job.labels)},
        )
        super().__init__(data, DataOptions())
        self._every_label_counts = every_label_counts

    def load(self, model: Any, loading: ModelOptions, shield: ShieldOptions, goal: GoalOptions) -> Self:
        self.refuse_foreign(loading, shield, goal)
        job, in_data = self._job, self._in_data
        goal = GoalOptions(
            only_label=[in_data[name] for name in job.watched] or None,
            target=job.target and in_data[job.target],
            threshold=job.thresholds and {in_data[name]: value for name, value in job.thresholds.items()},
        )
        # The failures may lack some classes, which a model that returns bare labels needs to be told of.
        every_class = self.data.having(Example("", "", in_data[name]) for name in job.labels)
        loaded = load_classifier(model, loading, every_class)
        if self._is_multi_label:  # The failures may have one label each.
            loaded = loaded.with_thresholds(several_labels=True)
        if job.fallback and not loaded.fallback:
            ((label, confidence),) = job.fallback.items()
            loaded = loaded.with_fallback(Fallback(label if label in loaded.labels else in_data[label], confidence))
        return self._matched(loaded, shield, goal, self._mapping)


def innermost(model: Classifier) -> Classifier:
    """The model that has the weights, without a fallback, a shield or an earlier fix around it."""
    model = model.plain
    return innermost(model.model) if isinstance(model, Wrapper) else model


def _rewritten_row(data: Dataset, example: Example, numbered: bool, edits: Edits) -> OutputRow:
    texts = {**data.other_fields(example), data.field: apply(example.text, edits)}
    row: OutputRow = {"id": example.id, **{name: texts[name] for name in data.fields}}
    if data.several_at:
        row["labels"] = list(example.several)
    elif data.labelled:
        row["label"] = int(example.label) if numbered and example.label else example.label
    return {**row, "original": example.text}


def _as_a_word(word: str) -> re.Pattern[str]:
    """A sign such as an emoji counts wherever it stands, and a spaced word only where it is no part of a longer one."""
    opening, closing = (letter.isalnum() and not is_unspaced(letter) for letter in (word[0], word[-1]))
    return re.compile(r"(?<!\w)" * opening + re.escape(word) + r"(?!\w)" * closing, re.IGNORECASE)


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


def predictions(model: Classifier, data: Dataset) -> list[OutputRow]:
    scored, explanations = explained(model, data)
    for message in error_warnings([example.id for example in data.examples], scored):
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
        for example, logits, explanation in zip(data.examples, scored, explanations, strict=True)
    ]


def _shield_fields(explanation: Explanation | None) -> OutputRow:
    """Both are plain text, so that they fit a cell of a table."""
    if explanation is None:
        return {"read_as": "", "changes": ""}
    read_as = explanation.read_as
    return {
        "read_as": read_as if isinstance(read_as, str) else " | ".join(read_as),
        "changes": "; ".join(f"{kind}: {old!r} → {new!r}" for old, new, kind in explanation.changes),
    }
