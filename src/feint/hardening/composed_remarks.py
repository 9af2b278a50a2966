"""Remarks that are composed afresh for every draw, from the patterns in `resources/training-remarks.txt`.

A model learns a list of a hundred remarks by heart, and is then fooled by the next one. These seldom repeat.
"""

import random
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from feint.attacks.variations.asides import PLACES, Aside, Asides
from feint.attacks.variations.honest import HonestVariation, Way
from feint.seeds import digest

_SLOT = re.compile(r"\{(\w*)\}")


class ComposedRemarks(HonestVariation):
    """Adds a courtesy, a signature or a remark on the message itself."""

    kind = "aside"
    variants = ("composed",)
    adds_sentence = True

    def __init__(self, held_out: Collection[str]) -> None:
        """No remark is, or has in it, one of those that are `held_out`. A single word may stand in a longer one."""
        self.held_out = {remark_key(remark) for remark in held_out}
        self.words: Sequence[str] = ("example",)  # These stand where a name or a firm could be any word at all.

    def config(self) -> dict[str, Any]:
        return {"patterns": digest(_patterns())}

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        place = rng.choice(PLACES)
        remark = self._filled(f"{{{place}}}", rng)
        while self._is_held_out(remark_key(remark)):
            remark = self._filled(f"{{{place}}}", rng)
        yield [Way("composed", Asides([]).edits(Aside(place, remark[0].upper() + remark[1:]), text))]

    def _filled(self, pattern: str, rng: random.Random) -> str:
        def choice(slot: re.Match[str]) -> str:
            if slot[1] == "word":
                return rng.choice(self.words).capitalize()
            return slot[1] and self._filled(rng.choice(_patterns()[slot[1]]), rng)

        return _SLOT.sub(choice, pattern)

    def _is_held_out(self, key: str) -> bool:
        return key in self.held_out or any(f" {held} " in f" {key} " for held in self.held_out if " " in held)


def remark_key(remark: str) -> str:
    """A remark without its letter case and punctuation, by which it is recognised in any list."""
    return " ".join(re.findall(r"\w+", remark.casefold()))


@cache
def _patterns() -> dict[str, list[str]]:
    text = re.sub(r"(?m)^#.*", "", (files("feint") / "resources/training-remarks.txt").read_text("utf-8"))
    sections = re.findall(r"(?m)^\[(\w+)\]$([^\[]*)", text)
    return {name: re.split(r" \| |\n", body.strip()) for name, body in sections}
