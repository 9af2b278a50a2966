"""The model's classes that an option such as `--only-label` or `--watch` names."""

from collections.abc import Mapping, Sequence

from feint.data.labels import label_key
from feint.options.checks import require_choice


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
