"""Checking and parsing the values of options. Every error names the option as its flag."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Real
from typing import Any

from feint.errors import FeintError

Names = str | Iterable[object]  # A list, or one string with commas.
PerLabel = float | str | Iterable[str] | Mapping[Any, float]  # 0.5, "toxic=0.3,insult=0.6", or a mapping.


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def require_number(name: str, value: Any, whole: bool) -> None:
    # torch takes a seed of up to 64 bits, and Python an index of up to 63.
    largest = 2**64 - 2 if name == "seed" else 2**63 - 1
    is_number = isinstance(value, Real)
    if not (is_number and -(2**63) <= value <= largest):
        raise FeintError(f"{flag(name)} must be a finite number that fits in 64 bits, not {value!r:.40}")
    if whole and value != int(value):
        raise FeintError(f"{flag(name)} must be a whole number, not {value!r}")


def device_name(name: str, value: object) -> None:
    """torch knows further devices, such as `meta`, on which nothing is really computed."""
    if not re.fullmatch(r"auto|(cpu|cuda|mps|xpu|hpu|npu)(:[0-9]+)?", str(value)):
        raise FeintError(f"{flag(name)} {value}: choose auto, cpu, cuda, cuda:1 or mps")


def positive(name: str, value: float) -> None:
    if not value > 0:
        raise FeintError(f"{flag(name)} must be above 0, not {value}")


def not_negative(name: str, value: float) -> None:
    if not value >= 0:
        raise FeintError(f"{flag(name)} must be 0 or more, not {value}")


def share(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise FeintError(f"{flag(name)} is a share from 0 to 1, not {value}")


def f1_score(name: str, value: float) -> None:
    if not (value == 0 or 1 < value <= 100):
        raise FeintError(f"{flag(name)} {value:g}: F1 runs from 0 to 100, so write 80 and not 0.8")


def one_of(*choices: str) -> Callable[[str, str], None]:
    return lambda name, value: require_choice(name, value, choices)


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise FeintError(f"{flag(name)} {value}: choose from {', '.join(choices)}")


def refuse(names: Iterable[str], subject: str) -> None:
    """Refuse options that were given, and that would have no effect on the subject."""
    for name in names:
        raise FeintError(f"{flag(name)} does not apply to {subject}")


def per_label(name: str, value: PerLabel) -> dict[str | None, float]:
    """A number for each label that is named, and under None the number for all others."""
    if isinstance(value, Mapping):
        pairs = list(value.items())
    else:
        parts = str(value).split(",") if isinstance(value, str | Real | float) else ",".join(value).split(",")
        pairs = [part.rpartition("=")[::2] for part in parts]
    try:
        return {str(label).strip() or None: float(number) for label, number in pairs}
    except (TypeError, ValueError):
        raise FeintError(f"{flag(name)}: expected numbers, as in spam=0.9, not {value!r}") from None


def split_names(name: str, value: Names | None) -> list[str] | None:
    if value is None:
        return None
    names = [str(part).strip() for part in (value.split(",") if isinstance(value, str) else value)]
    if not names or not all(names) or max(Counter(map(str.casefold, names)).values()) > 1:
        raise FeintError(f"{flag(name)}: expected different names with commas between, not {value!r}")
    return names
