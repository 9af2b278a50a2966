"""Defaults that the functions and the commands share, and the checks on option values."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from feint.errors import FeintError

ATTACK, AUGMENTATION = "natural", "synonym"
MAX_QUERIES, PUBLISHED_QUERIES = 500, 10_000
MAX_CHANGE = 0.2
TRIES = 8
METHOD, CHECK_ROWS = "search", 200
DEMO_READER = "distilbert/distilbert-base-cased-distilled-squad"
DEMO_FOLDER = "feint-demo"
DEMO_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

Names = str | Iterable[object]  # a list, or one string with commas
PerLabel = float | str | Iterable[str] | Mapping[Any, float]  # 0.5, "toxic=0.3,insult=0.6", or a mapping


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def require_positive(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not value > 0:
            raise FeintError(f"{flag(name)} must be above 0, not {value}")


def require_explicit(attack: str | None) -> None:
    if attack is None:
        raise FeintError("a gate needs an explicit --attack, so that a new default can never move it")


def require_share(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not 0 <= value <= 1:
            raise FeintError(f"{flag(name)} is a share from 0 to 1, not {value}")


def require_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise FeintError(f"{flag(name)} {value}: choose from {', '.join(choices)}")


def require_unset(task: str, **values: object) -> None:
    """Refuse options that would have no effect on this task."""
    for name, value in values.items():
        if value is not None and value is not False:
            raise FeintError(f"{flag(name)} does not apply to {task}")


def per_label(name: str, value: PerLabel) -> dict[str | None, float]:
    """A number for each label named, and under None the one for all others."""
    if isinstance(value, Mapping):
        pairs = list(value.items())
    else:
        parts = str(value).split(",") if isinstance(value, str | float | int) else ",".join(value).split(",")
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
