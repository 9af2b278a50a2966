"""An answer as it stands in a statement: "in 1911" for "when", and "four ships" for "how many ships".

`statements.py` explains the terms.
"""

import random
import re

from feint.attacks.passages import nouns
from feint.attacks.passages.fillers import kind_of
from feint.attacks.passages.inversion import NotUnderstood
from feint.attacks.passages.parsing import (
    AUXILIARIES,
    BE,
    KIND_NOUNS,
    PART_NOUNS,
    Parse,
    Word,
    word_after,
)
from feint.attacks.passages.verbs import PREPOSITIONS

TIME_NOUNS = {"year", "years", "century", "decade", "month", "date", "day", "period", "periods", "era", "season"}
PLACE_NOUNS = ("city", "town", "village", "state", "province", "island")
TITLED_NOUNS = tuple("film movie album song book novel company band ship game show magazine".split())
# "Where did she go?" is not answered with "in". After the second group, the place is the object.
WHERE_TO = dict.fromkeys("go move travel flee return relocate emigrate migrate retreat".split(), "to") | dict.fromkeys(
    "visit conquer invade reach tour".split(), ""
)


def answer_phrase(parse: Parse, answer: str, has_preposition: bool, rng: random.Random) -> tuple[list[Word], bool]:
    """The answer as it stands in a sentence, and whether it is an adjunct rather than a subject or object."""
    asked = parse.asked
    asked_words = parse.words[parse.start + 1 : parse.end]
    first = answer.split()[0].lower()
    stranded = parse.words[-1].lower in PREPOSITIONS
    needs_no_preposition = has_preposition or stranded or first in (*PREPOSITIONS, "because", "near", "around")
    if parse.wh == "why":
        return _words(answer if needs_no_preposition else f"because of {answer}"), not stranded
    inverted = parse.end < len(parse.words) and parse.words[parse.end].lower in AUXILIARIES
    if parse.wh in ("when", "where") or (parse.wh != "how" and inverted and asked and asked[-1] in TIME_NOUNS):
        on_a_day = parse.wh != "where" and re.search(r"[A-Z]\w+ \d\d?\b|\b\d\d? [A-Z]|day\b", answer)
        preposition = "at" if ":" in answer else "on" if on_a_day else "in"
        if parse.wh == "where":
            preposition = WHERE_TO.get(parse.words[-1].lower, preposition)
        return _words(answer if needs_no_preposition else f"{preposition} {answer}"), not stranded
    if parse.wh == "how":
        if asked[:1] in (["many"], ["much"]):
            if (
                asked[0] == "much"
                and asked[1:2] not in ([], ["of"], ["more"], ["less"])
                and answer[-1] in "0123456789%"
                and answer[0].isdigit()
            ):
                raise NotUnderstood  # "47 water" needs a unit.
            lacks_a_unit = len(answer.split()) == 1 or answer.endswith("illion") or "of" in asked
            return _words(answer) + (asked_words[1:] if lacks_a_unit else []), asked[1:] == ["times"]
        if asked[-1:] == ["ago"]:
            return _words(f"{answer.removesuffix(' ago')} ago"), True
        lasts = asked == ["long"] and not {"last", "take", "took", *BE} & {word.lower for word in parse.words}
        needs_for = (
            lasts and not needs_no_preposition and word_after(parse.words, parse.end - 1).lower not in PREPOSITIONS
        )
        return _words(f"for {answer}" if needs_for else answer), not asked or lasts or asked == ["often"]
    if parse.wh == "whose" and kind_of(answer) == "nationality":
        return _words(answer) + asked_words, False
    if parse.wh == "whose":
        return _words(f"{answer}'" if nouns.is_plural(answer.split()[-1]) else f"{answer}'s") + asked_words, False
    if asked[:1] and asked[0] in PART_NOUNS and answer[0].isdigit():
        return _words(answer) + asked_words[1:], False
    named = answer[0].isupper() and asked and not {"of", "else", "other", *KIND_NOUNS} & set(asked)
    if named and asked_words[-1].tag == "NN" and " and " not in answer and rng.random() < 0.6:
        if asked[-1] in PLACE_NOUNS:
            return _words("the") + asked_words + _words(f"of {answer}"), False
        if asked[-1] in TITLED_NOUNS or nouns.is_a(asked[-1], ("person",)):
            return _words("the") + asked_words + _words(answer), False  # As in "the composer Clara Brandt".
    return _words(answer), False


def _words(text: str) -> list[Word]:
    return [Word(word, "") for word in text.split()]
