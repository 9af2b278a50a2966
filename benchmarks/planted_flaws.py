"""Stub models with one planted flaw each, for `scan.py` and the tests.

A stub says "fine" to every text, unless the text has both its flaw's sign and a common word. That word makes only
some of the rows vulnerable, so that the flaw has a rate to be measured.
"""

import random
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from feint.attacks.names import find_variations
from feint.text.edits import apply

LABELS = ["fine", "broken"]


class Flaw(NamedTuple):
    kind: str  # The kind that should show it.
    sign: str
    word: str

    def strikes(self, text: str) -> bool:
        return bool(re.search(self.sign, text) and re.search(rf"(?i)\b(?:{self.word})\b", text))


FLAWS = {
    "upper case": Flaw("capitals", r"^[^a-z]*$", "my"),
    "any emoji": Flaw("emoji", "[\u2190-\u2bff\U0001f000-\U0001faff]", "the"),
    "one signature": Flaw("signature", r"(?i)\bblackberry\b", "card"),
    "any link": Flaw("link", r"https?://|www\.", "a|an"),
    "any handle": Flaw("handle", r"(?<!\w)@\w", "can"),
    "html tags": Flaw("markup", r"</?[a-z]+[ />]", "to"),
    "a greeting": Flaw("greeting", r"(?i)^howdy", "is"),
    "double spaces": Flaw("spacing", r"(?s)(?:\S  \S.*){3}", "i"),
    "texting": Flaw("texting", r"(?i)\b(?:u|ur)\b", "do|can|i"),
    "a misspelt word": Flaw("misspelling", r"(?i)\b(?!account)(?:ac{1,2}|ak{1,2})(?:ou|ow)n+t\b", "my"),
}


def stub(flaw: Flaw | None) -> Callable[[list[str]], list[list[float]]]:
    return lambda texts: [[0.0, 1.0] if flaw and flaw.strikes(text) else [1.0, 0.0] for text in texts]


def true_rate(flaw: Flaw, finding: dict[str, Any], findings: Sequence[dict[str, Any]], texts: Sequence[str]) -> float:
    """The rate of a finding's variants, from three fresh draws on every text that the stub has right."""
    (variation,) = find_variations(finding["kind"])
    apart = {other["variant"] for other in findings if other["kind"] == finding["kind"]}
    variants = [finding["variant"]] if finding["variant"] else [one for one in variation.variants if one not in apart]
    variation, rng = variation.only(variants), random.Random(1)
    draws = [(text, variation.draw(text, rng)) for text in texts if not flaw.strikes(text) for _ in range(3)]
    return sum(flaw.strikes(apply(text, way.edits)) for text, way in draws if way) / len(draws)
