"""Fillers: stand-in names, numbers and things for a distracting sentence, none of which occurs in the text at hand.

A pool is the list of fillers of one kind, such as "city", "first" (first names) or "last" (surnames).
"""

import json
import random
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files

Pools = Mapping[str, Sequence[str]]


@cache
def built_in() -> Pools:
    return json.loads((files("feint") / "resources/fillers.json").read_text("utf-8"))


@cache
def _kinds() -> dict[str, str]:
    return {word: kind for kind, words in built_in().items() for word in words}


def kind_of(word: str) -> str | None:
    """The built-in list that a word is in: "month", "country", "generic" (as "River" is in a name), ..."""
    return _kinds().get(word)


class Fillers:
    def __init__(self, rng: random.Random, taken: Iterable[str], extra: Pools | None = None) -> None:
        """Nothing drawn shares a word with the texts in `taken`. `extra` pools widen the built-in ones."""
        self.rng = rng
        self.extra = extra or {}
        self._taken = {word for text in taken for word in _words(text)}

    def is_new(self, text: str) -> bool:
        return self._taken.isdisjoint(_words(text))

    def reserve(self, text: str) -> None:
        """Keep this text's words from being drawn again."""
        self._taken |= _words(text)

    def pick(self, kind: str) -> str | None:
        """A new filler of this kind, or None if twenty draws find none."""
        for _ in range(20):
            use_extra = self.extra.get(kind) and self.rng.random() < 0.8
            choice = self.rng.choice(self.extra[kind] if use_extra else built_in()[kind])
            if self.is_new(choice):
                return choice
        return None

    def choose(self, options: Iterable[str]) -> str | None:
        """One of the options that is new, or None if none is."""
        new = [option for option in options if self.is_new(option)]
        return self.rng.choice(new) if new else None

    def number_like(self, number: str) -> str | None:
        """Another number of the same shape: a year for a year, "3rd" for "5th"."""
        for _ in range(20):
            other = re.sub(r"(\d+)(st|nd|rd|th|'?s\b)?", self._other_digits, number, count=1)
            if self.is_new(" ".join(re.findall(r"\w*[1-9]\w*", other)[:1])) and other != number:
                return other
        return None

    def _other_digits(self, match: re.Match[str]) -> str:
        digits, ending = match[1], match[2] or ""
        if not digits.strip("0"):
            return match[0] if len(digits) > 1 else str(self.rng.randint(1, 9))
        if len(digits) == 4 and digits[0] in "12":
            value = int(digits) + self.rng.choice((2, 1, *range(-self.rng.choice((4, 40)), 0)))
        elif len(digits) == 2 and ending and int(digits) <= 21:  # It may be a century.
            value = self.rng.randint(10, 20)
        elif len(digits) == 2 and int(digits) <= 31:
            value = self.rng.randint(10, 28)
        else:
            value = self.rng.randrange(max(2, 10 ** (len(digits) - 1)), 10 ** len(digits))
        if ending.endswith("s"):
            return f"{value // 10 * 10}s"
        if ending:
            ending = "th" if value % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(value % 10, "th")
        return f"{value}{ending}"


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower())) - {"a", "an", "the", "of", "by", "with", "to", "through", "over"}
