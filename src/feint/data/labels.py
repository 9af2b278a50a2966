"""Matching labels to a model's classes: those in a file, and those that options such as `--only-label` name."""

import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from feint.data.examples import Dataset, Example, is_placeholder
from feint.data.examples import label_key as label_key
from feint.data.tables import is_integer, listing
from feint.errors import FeintError
from feint.options.checks import require_choice


def class_names(data: Dataset) -> list[str]:
    """The classes that a new model needs for these data: numbers in order, then names."""
    labelled = [example for example in data.examples if example.label is not None]
    multi_label = data.multi_label
    found = {name for example in labelled for name in (example.several if multi_label else [str(example.label)])}
    spellings: dict[str, str] = {}
    for label in sorted(found):
        spellings.setdefault(label_key(label), label)
    numbers = sorted(filter(is_integer, spellings.values()), key=int)
    return numbers + sorted((name for name in spellings.values() if not is_integer(name)), key=label_key)


class HasClasses(Protocol):
    """What the matching needs to know of a classifier."""

    labels: list[str]
    multi_label: bool
    ordered: bool


def match_to(model: HasClasses, data: Dataset, also: Iterable[str] = ()) -> tuple[Dataset, dict[str, str]]:
    """As `match_labels`. Only a multi-label model takes rows that have several."""
    if model.multi_label:
        return match_several(data, model.labels, also)
    data.require_single_labels()
    return match_labels(data, model.labels, also, model.ordered)


def match_labels(
    data: Dataset, classes: Sequence[str], also: Iterable[str] = (), ordered: bool = True
) -> tuple[Dataset, dict[str, str]]:
    """The data with the model's own class names as labels, and the mapping that was used.

    `also` are the labels of a sister file, so that both are read the same way. Classes that are
    not `ordered` have no index to be matched by.
    """
    data = data.for_classes(classes)
    mapping = _mapping(data, classes, also, ordered)
    names = (None if example.label is None else [mapping[example.label]] for example in data.examples)
    return data.having(map(_with_classes, data.examples, names)), mapping


def match_several(data: Dataset, classes: Sequence[str], also: Iterable[str] = ()) -> tuple[Dataset, dict[str, str]]:
    """As `match_labels`, for rows that may each have several.

    A row to which no class applies gets the label "", which is a label. An unlabelled row keeps None.
    """
    data = data.for_classes(classes)
    known = {name.casefold() for name in classes}
    labels_by_row = [_separate_labels(example, known) for example in data.examples]
    rows = zip(data.examples, labels_by_row, strict=True)
    one_label_a_row = data.having(replace(example, label=label) for example, labels in rows for label in labels or ())
    mapping = _mapping(one_label_a_row, classes, also, ordered=True)
    names = (None if labels is None else [mapping[label] for label in labels] for labels in labels_by_row)
    return data.having(map(_with_classes, data.examples, names)), mapping


def named_class(option: str, name: object, classes: Sequence[str], mapping: Mapping[str, str]) -> str:
    """The model's class, for a label as the data or the model spell it. `mapping` leads from one to the other."""
    if str(name) in classes and str(name) not in mapping:
        return str(name)
    known = {label_key(label): label for label in classes}
    known |= {label_key(label): meant for label, meant in mapping.items()}
    if label_key(name) not in known:
        require_choice(option, str(name), dict.fromkeys([*classes, *mapping]))
    return known[label_key(name)]


def named_classes(option: str, names: object, classes: Sequence[str], mapping: Mapping[str, str]) -> list[str]:
    """The classes for one label, several or None. A string is split at commas unless it is a label as it stands."""
    if isinstance(names, str) and label_key(names) not in map(label_key, [*classes, *mapping]):
        names = names.split(",")
    listed = list(names) if isinstance(names, list | tuple | set) else [] if names is None else [names]
    return [named_class(option, name, classes, mapping) for name in listed]


def mapping_warning(confusion: Mapping[tuple[str, str], int], classes: Sequence[str]) -> str | None:
    """Given counts of (gold, predicted), say so if another order of the classes fits far better."""
    known = set(classes)
    counts = Counter({pair: count for pair, count in confusion.items() if known.issuperset(pair)})
    total = counts.total()
    right = sum(counts[name, name] for name in known)
    if total < 4 or right > total / len(classes) + 0.05 * total:
        return None
    # Pairing the commonest confusions first finds a plain mix-up, and needs no table of all pairs of classes.
    gold_by_predicted: dict[str, str] = {}
    free = dict.fromkeys(classes)
    for (gold, predicted), _ in counts.most_common():
        if gold in free and predicted not in gold_by_predicted:
            gold_by_predicted[predicted] = gold
            del free[gold]
    best = sum(counts[gold, predicted] for predicted, gold in gold_by_predicted.items())
    if best - right < 0.4 * total:
        return None
    spare = iter(free)
    order = [gold_by_predicted[name] if name in gold_by_predicted else next(spare, name) for name in classes]
    return (
        f"accuracy is {right / total:.0%}, no better than chance, so the labels may be mapped wrongly. It "
        f"would be {best / total:.0%} if the model's classes meant, in order: "
        f"{','.join(order)}. Give the data's names in that order with --labels"
    )


def _separate_labels(example: Example, known: set[str]) -> tuple[str, ...] | None:
    """A row's labels, or None if it is unlabelled. `known` are the classes, in lower case."""
    if example.no_class_applies or example.label == "":
        return ()
    if example.label is None:
        return None
    # The comma in a class such as "1,000" or "arts, crafts" parts nothing.
    if len(example.several) > 1 and (example.written or example.label).casefold() in known:
        return (example.written or example.label,)
    if len(example.several) == 1:
        return example.several
    return tuple(label for label in example.several if label.casefold() in known or not is_placeholder(label)) or None


def _with_classes(example: Example, names: list[str] | None) -> Example:
    """A row with the model's names for its labels. How the file spelt them no longer matters."""
    if names is None:
        return replace(example, label=None, several=())
    return replace(example, label=", ".join(names), several=tuple(names), written=None)


def _mapping(data: Dataset, classes: Sequence[str], also: Iterable[str], ordered: bool) -> dict[str, str]:
    """Each label's class: by name, else by the label as an index, else by the index that the data give it."""
    found = sorted({*also, *(example.label for example in data.examples if example.label is not None)})
    if (mapping := _by_name(found, classes)) or not found:
        return mapping
    if ordered and (mapping := _by_number(found, classes)):
        if _may_count_from_one(found, classes):
            raise FeintError(
                f"{data.source}: its labels ({listing(found, 10)}) could count the model's {len(classes)} classes from "
                f"0 or from 1; say which with --labels {_counted(0, classes)} or --labels {_counted(1, classes)}"
            )
        return mapping
    indices = data.numbers or {}
    if ordered and all(indices.get(label, len(classes)) < len(classes) for label in found):
        return {label: classes[indices[label]] for label in found}
    raise FeintError(_mismatch(data, found, classes))


def _may_count_from_one(indices: Sequence[str], classes: Sequence[str]) -> bool:
    """Whether neither end of the range occurs. Two classes count from 0 by custom, and LABEL_1 says its own index."""
    if len(classes) <= 2 or classes[1] == "LABEL_1":
        return False
    return all(0 < int(index) < len(classes) for index in indices)


def _counted(first: int, classes: Sequence[str]) -> str:
    numbers = range(first, first + len(classes))
    return ",".join(map(str, numbers)) if len(numbers) <= 20 else f"$(seq -s, {first} {numbers[-1]})"


def _mismatch(data: Dataset, found: list[str], classes: Sequence[str]) -> str:
    """The message for labels that are not the model's, with a row to look at."""
    known = {label_key(name) for name in classes}
    unmatched = [example for example in data.examples if example.label and label_key(example.label) not in known]
    # The best row to show is one whose label could not be an index either.
    no_index = [example for example in unmatched if not _by_number([str(example.label)], classes)]
    culprit = next(iter(no_index or unmatched), None)
    problem = (
        f", {culprit.place}: label {culprit.label!r:.60} matches none of" if culprit else ": its labels do not fit"
    )
    advice = "If they mean the same, give the data's names in the model's order with --labels"
    extra = [label for label in found if label_key(label) not in known]
    if len(extra) == 1 and len(found) > 2 and not data.multi_label:  # Routers often have one for "out of scope".
        option = f"--fallback {shlex.quote(f'{extra[0][:60]}=0.5')}"
        advice += f". If that label is the answer under some confidence, say so, as in {option}"
    return (
        f"{data.source}{problem} the model's classes.\n"
        f"  in the data: {listing(found, 100)}\n  the model's: {listing(list(classes), 100)}\n{advice}"
    )


def _by_name(found: Sequence[str], classes: Sequence[str]) -> dict[str, str]:
    """Each label's class of the same name, or nothing unless every label has one.

    Classes that differ only in spelling, such as "US" and "us", must be spelt exactly.
    """
    keys = [label_key(name) for name in classes]
    namesakes = Counter(keys)
    by_key = {key: name for key, name in zip(keys, classes, strict=True) if namesakes[key] == 1}
    leading = {key.split(" ")[0]: name for key, name in zip(keys, classes, strict=True)}
    # Classes such as "1 star" and "2 stars" also go by their numbers.
    if len(leading) == len(classes) and all(map(is_integer, leading)):
        by_key |= leading
    exact = set(classes)
    if all(label in exact or label_key(label) in by_key for label in found):
        return {label: label if label in exact else by_key[label_key(label)] for label in found}
    return {}


def _by_number(found: Sequence[str], classes: Sequence[str]) -> dict[str, str]:
    """By index from 0, or from 1 when the highest label is the number of classes, as stars are."""
    booleans = {"false": "0", "true": "1"} if len(classes) == 2 else {}
    keys = [booleans.get(label_key(label), label) for label in found]
    if not keys or not all(map(is_integer, keys)):
        return {}
    numbers = [int(key) for key in keys]
    first = 1 if max(numbers) == len(classes) else 0
    # One stray 2 among 0s and 1s, or a lone 2, is no sign that the file counts from 1.
    if min(numbers) < first or max(numbers) - first >= len(classes) or (first and len(set(numbers)) < 2):
        return {}
    return {label: classes[number - first] for label, number in zip(found, numbers, strict=True)}
