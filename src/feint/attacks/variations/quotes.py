"""`quotes`: the typographic characters that phones and word processors put in, or the plain ones for them."""

import random
import re
from collections.abc import Iterator

from feint.attacks.variations.honest import HonestVariation, Way
from feint.text.prose import matches_outside_code

_APOSTROPHE = r"(?<=\w)['’](?=\w)|(?<=\w )['’](?=(?:s|re|ve|ll|d|m)\b)"
# For each variant, the patterns and what takes their place. Tokenised texts have `` and '' for double quotes.
REPLACEMENTS = {
    "smart quotes": {_APOSTROPHE: "’", r"(?<!\S)(?:\"(?=\S)|``(?!`))": "“", r"(?<=\S)\"(?!\w)|(?<= )''(?!\S)": "”"},
    "straight quotes": {"[‘’]": "'", "[“”„]": '"'},
    "accent for apostrophe": {_APOSTROPHE: "´"},
    "backtick for apostrophe": {_APOSTROPHE: "`"},
    "long dashes and ellipses": {r"(?<= )--(?= )": "—", r"(?<=\w )-(?= \w)": "–", r"(?<!\.)\.{3}(?!\.)": "…"},
}


class Quotes(HonestVariation):
    """Uses smart quotes, long dashes or another character for the apostrophe."""

    kind = "quotes"
    variants = tuple(REPLACEMENTS)
    any_language = True
    example = ("My card hasn't arrived.", "My card hasn’t arrived.")

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        yield [self.way(variant, *sorted(_changes(text, table))) for variant, table in REPLACEMENTS.items()]


def _changes(text: str, table: dict[str, str]) -> Iterator[tuple[int, int, str]]:
    for pattern, replacement in table.items():
        yield from ((*found.span(), replacement) for found in matches_outside_code(re.compile(pattern), text))
