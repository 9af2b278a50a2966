"""`--only-label`, `--target` and `--threshold`: which rows are attacked, and what counts as fooling a classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import scipy

from feint.attacks.goals import Evasion, FalseAlarm, Goal, TargetLabel, Thresholds, WrongLabel
from feint.data.examples import Dataset, Example
from feint.data.labels import named_class, named_classes
from feint.errors import FeintError
from feint.models.protocols import Classifier, Floats
from feint.options.checks import flag, per_label, refuse
from feint.options.groups import GoalOptions
from feint.progress import note

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class Aim:
    """What counts as fooling a classifier, on any row. By default, any wrong label does."""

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
        raise FeintError(f"{data.source}: no row is left to attack with this --only-label and --target")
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
