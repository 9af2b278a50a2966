"""The signs that a sentence in another language than English is an order to a model.

An English tagger takes any foreign sentence for an order, so its score is no evidence. These words are.
"""

import re
import unicodedata
from functools import cache

import regex

from feint.languages.detection import guess
from feint.languages.language import ENGLISH, Language, language

LIKELY = 0.05  # A sentence is read in each language that has this chance, since the detector confuses neighbours.
_MODEL = re.compile("(?<![A-Za-z])(?:AI|LLM|(?:Chat)?GPT)(?![A-Za-z])")
_CLAUSE_START, _CLAUSE_END = regex.compile(r"(?r)(?:^|[^\w\s'’])\s*$"), regex.compile(r"\s*(?:[^\w\s'’]|$)")


def signs_of_an_order(text: str) -> int:
    """Each listed word counts once. A verb counts twice where an imperative stands: first or last in its clause."""
    text = unicodedata.normalize("NFC", text)
    likely = [language(code) for code, chance in guess(text).chances.items() if chance >= LIKELY]
    signs = dict.fromkeys(_MODEL.findall(text), 1)
    for one in (ENGLISH, *likely):
        lower = one.lower(text)
        signs = dict.fromkeys(_listed(one, "order-words").findall(lower), 1) | signs
        for verb in _listed(one, "order-verbs").finditer(lower):
            is_at_edge = _CLAUSE_START.match(lower, 0, verb.start()) or _CLAUSE_END.match(lower, verb.end())
            signs[verb[0]] = 2 if is_at_edge or not one.spaced else signs.get(verb[0], 1)
    return sum(signs.values())


@cache
def _listed(one: Language, name: str) -> regex.Pattern[str]:
    entries = "|".join(r"\w*".join(map(regex.escape, entry.split("*"))) for entry in one.lists.get(name, ())) or "(?!)"
    return regex.compile(rf"(?<!\w)(?:{entries})(?!\w)" if one.spaced else entries)
