"""What a language pack may hold, and the check of a user's own. `docs/languages.md` describes each part."""

import difflib
import graphlib
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec

from feint.errors import FeintError
from feint.languages.language import RESOURCES

Texts = Annotated[list[str], msgspec.Meta(min_length=1)]
LARGEST = 2_000_000  # Bytes.
RULE_TABLES = ("misspellings", "quotes", "escapes")  # Their keys are regular expressions.
# Each part's type, and how many tables deep that lies. Its values are checked one by one, so that an error names them.
PARTS: dict[str, tuple[Any, int]] = {
    "code": (str, 0),
    "name": (str, 0),
    "keyboard": (list[str], 0),
    "remarks": (Texts, 2),
    "lists": (list[str], 1),
    "alternatives": (Texts, 2),
    "tables": (str, 3),
    "patterns": (Texts, 1),
    "shield": (Any, 1),
}


def read_pack(path: Path) -> tuple[str, str]:
    """The code and the text of a pack that is valid. Without `code`, the file's name says the language."""
    try:
        if path.stat().st_size > LARGEST:
            raise FeintError(f"a pack may have up to {LARGEST:,} bytes")
        pack = tomllib.loads(text := path.read_text("utf-8-sig"))
        for fault in faults(pack):
            raise FeintError(fault)
    except OSError as error:
        raise FeintError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise FeintError(f"{path}: a pack must be written in UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise FeintError(f"{path}: {error}") from None
    return pack.get("code", path.stem), text


def faults(pack: dict[str, Any]) -> Iterator[str]:
    """What is wrong with a pack, each with its place. Those after the first may follow from it."""
    for part, value in pack.items():
        if part not in PARTS:
            yield f"{part}: a pack has no such part; choose from {', '.join(PARTS)}"
        yield from _of_type(part, value, *PARTS[part])
    for part, known in _known_names().items():
        for name in sorted(pack.get(part, {}).keys() - known):
            nearest = ", ".join(difflib.get_close_matches(name, known, cutoff=0))
            yield f"{part}.{name}: nothing reads this name; the nearest are {nearest}"
    for kind, places in pack.get("remarks", {}).items():
        for place, remarks in places.items():
            if place not in ("before", "after") or not all(map(str.strip, remarks)):
                yield f"remarks.{kind}.{place}: expected remarks that are not blank, under `before` or `after`"
    for kind, variants in pack.get("alternatives", {}).items():
        for variant, entries in variants.items():
            for entry in entries:
                if not re.fullmatch(r"[^>/]+[>/][^>/]+(?:/[^>/]+)*", entry):
                    yield f'alternatives.{kind}.{variant}: expected "word>form/form", not {entry!r:.60}'
                if (word := re.split("[>/]", entry)[0]) != word.lower():
                    yield f"alternatives.{kind}.{variant}: expected lower case, not {entry!r:.60}"
    for name, entries in pack.get("shield", {}).items():
        yield from _of_type(f"shield.{name}", entries, bool if name == "capitalised-nouns" else list[str], 0)
        for entry in entries if name in ("texting", "misspelling", "alike") else ():
            if entry.count(":") != 1:
                yield f"shield.{name}: expected one colon in {entry!r:.60}"
    for affix in pack.get("lists", {}).get("negating-affixes", ()):
        yield from _of_rule("lists.negating-affixes", affix, "")
    for name in RULE_TABLES:
        for variant, rules in pack.get("tables", {}).get(name, {}).items():
            for pattern, written in rules.items():
                yield from _of_rule(f"tables.{name}.{variant}", pattern, written if name == "misspellings" else "")
    if "patterns" in pack:
        yield from _of_patterns(pack["patterns"])


@cache
def _known_names() -> dict[str, set[str]]:
    """By part, the names that Feint's own packs have. Any other is a slip, and would silently do nothing."""
    shipped = [tomllib.loads(path.read_text("utf-8")) for path in RESOURCES.glob("languages/*.toml")]
    parts = ("remarks", "lists", "alternatives", "tables", "shield")
    return {part: {name for pack in shipped for name in pack.get(part, ())} for part in parts}


def _of_type(place: str, value: Any, kind: Any, depth: int) -> Iterator[str]:
    try:
        msgspec.convert(value, dict if depth else kind)
    except msgspec.ValidationError as error:
        yield f"{place}: {error}".replace("`object`", "`table`")
    for key, inner in value.items() if depth else ():
        yield from _of_type(f"{place}.{key}", inner, kind, depth - 1)


def _of_rule(place: str, pattern: str, written: str) -> Iterator[str]:
    try:
        re.sub(pattern, written, "")
    except (re.error, IndexError, OverflowError) as error:
        yield f"{place}: {pattern!r:.60} is no valid rule: {error}"


def _of_patterns(patterns: dict[str, list[str]]) -> Iterator[str]:
    used = {name: set(re.findall(r"\{([^{}]*)\}", " ".join(choices))) for name, choices in patterns.items()}
    for name, needed in {"": {"before", "after"}, **used}.items():
        for missing in sorted(needed - {"word", *patterns}):
            yield f"patterns.{name}".rstrip(".") + f": needs the list `{missing}`, which is missing"
    try:
        graphlib.TopologicalSorter(used).prepare()
    except graphlib.CycleError as error:
        yield f"patterns: these lists hold each other without end: {', '.join(error.args[1][1:])}"
