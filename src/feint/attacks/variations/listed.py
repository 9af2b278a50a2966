"""Ways that come from a list in `resources/variations`, whose entries are a phrase and what people write for it."""

import re
from collections.abc import Iterator
from functools import cache

from feint.attacks.variations.honest import HonestVariation, Way
from feint.text.prose import any_of, is_name, matches, word_lists
from feint.text.words import match_case


@cache
def replacements(name: str, variant: str) -> dict[str, list[str]]:
    """Each phrase of a list's section, with what people write for it."""
    entries = (entry.split("/") for entry in word_lists(name)[variant])
    return {phrase: others for phrase, *others in entries}


@cache
def _pattern(name: str, variant: str) -> re.Pattern[str]:
    return any_of(list(replacements(name, variant)))


def listed_ways(variation: HonestVariation, text: str) -> Iterator[Way]:
    """The ways in the list that is named after the variation. Each of its sections is a variant."""
    for variant in word_lists(variation.kind):
        for found in matches(_pattern(variation.kind, variant), text):
            if not is_name(text, found.start(), found.end()):
                for other in replacements(variation.kind, variant)[found[0].lower().replace("’", "'")]:
                    yield variation.way(variant, (*found.span(), match_case(other, found[0])))
