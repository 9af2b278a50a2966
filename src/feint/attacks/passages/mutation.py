"""Changing a question so that it asks about something else: other names, numbers, opposites or things.

This is the first step of Jia and Liang's (2017) AddSent: "When did Curie move to Paris?" becomes "When did Novak move
to Madrid?". The wh-phrase, which is the part that asks ("when", "which city"), keeps its meaning.
"""

import re
from functools import cache
from importlib.resources import files

from feint.attacks.passages import nouns
from feint.attacks.passages.fillers import Fillers, kind_of
from feint.attacks.passages.names import names_in, other_name
from feint.attacks.passages.parsing import Parse, Word, can_be, word_after, word_before
from feint.text import grammar
from feint.text.words import FUNCTION_WORDS

Change = dict[int, str]  # It maps a word's index to its new text, and is empty where no change was found.
# These swaps are safe only behind "the".
AFTER_THE = {"most": "least", "least": "most", "first": "last", "last": "first"}
# These nouns only frame a question. Changing one would leave it asking the same thing.
FRAMING_NOUNS = (
    "name term word example year time place number way amount reason date part thing case order past".split()
)


def mutate(parse: Parse, fillers: Fillers) -> Parse | None:
    """The question with at least one name, number, quality or thing changed; None if it has none."""
    rng, words = fillers.rng, parse.words
    outside = [index for index in range(len(words)) if not parse.start <= index < parse.end]
    names = [change for name in names_in(parse) if (change := other_name(words, name, fillers))]
    numbers = [change for index in outside if (change := _other_number(words, index, fillers))]
    contrasts = [change for index in outside if (change := _contrast(words, index, fillers))]
    # There is one contrast at most, since two opposites can cancel out.
    changes = [*names, *numbers]
    changes += [rng.choice(contrasts)] if contrasts and (not changes or rng.random() < 0.3) else []
    changes = changes or [change for index in outside if (change := _other_thing(words, index, fillers))][:1]
    changes = changes or [change for index in outside if (change := _named_thing(words, index, fillers))][-1:]
    changes = changes or [change for index in outside if (change := _placed_thing(words, index, fillers))]
    if not changes:
        return None
    # One change keeps the sentence closest to the question; more make it surely about something else.
    count = min(rng.choice((1, 1, 2, len(changes))), len(changes))
    changed = {index: text for change in rng.sample(changes, count) for index, text in change.items()}
    if names and all(re.fullmatch(r"\d{4}", text) for text in changed.values()):
        changed |= rng.choice(names)  # Another year is not enough, since a name often settles the event.
    return Parse(
        [word._replace(text=changed.get(i, word.text)) for i, word in enumerate(words)], parse.start, parse.end
    )


def _other_number(words: list[Word], index: int, fillers: Fillers) -> Change:
    """Another number, in figures or spelt out as this one is, or another colour."""
    text, kind = words[index].text, kind_of(words[index].text)
    if text in AFTER_THE:
        return {index: AFTER_THE[text]} if word_before(words, index).tag in ("DT", "PRP$") else {}
    if text == "1" or (kind not in ("ordinal", "count", "colour") and not text[0].isdigit()):
        return {}
    if re.search(r"\d[-–/]\d", text):  # With one end changed, "2009-10" would be no span of years.
        return {}
    other = fillers.pick(kind) if kind else fillers.number_like(text)
    return {index: other} if other else {}


def _contrast(words: list[Word], index: int, fillers: Fillers) -> Change:
    word = words[index]
    pos = grammar.coarse(word.tag)
    # A verb before "to" or a particle is part of a phrase: what "begins to grow" cannot "end to grow".
    if pos is None or (pos == "VERB" and word_after(words, index).lower in ("to", "up", "out", "off", "down", "that")):
        return {}
    before, after = word_before(words, index), word_after(words, index)
    in_compound = pos == "NOUN" and (before.tag.startswith("NN") or after.tag in ("NN", "NNS"))
    serves_as_a_noun = pos == "ADJ" and before.tag == "PRP$" and not after.tag.startswith(("NN", "JJ"))  # "their young"
    # Opposite verbs do not take the same things: one can "leave" without an object, and "sell to" but not "buy to".
    needs_its_verb = after.tag in ("VBG", "") or after.lower == "by" or words[0].lower in ("to", "from")
    is_graded = before.lower in AFTER_THE  # With both changed, "most common" would come back as "least rare".
    if in_compound or serves_as_a_noun or is_graded or (pos == "VERB" and needs_its_verb):
        return {}
    return _inflected(words, index, _contrasts().get((pos, grammar.lemma(word.text, word.tag)), []), fillers)


def _other_thing(words: list[Word], index: int, fillers: Fillers) -> Change:
    """Another animal, metal, vehicle or the like. A part of a compound, such as "rock asphalt", stays."""
    word = words[index]
    in_compound = any(other.tag.startswith("NN") for other in (word_before(words, index), word_after(words, index)))
    if grammar.coarse(word.tag) != "NOUN" or in_compound or not nouns.is_a(word.text, nouns.CONCRETE):
        return {}
    return _inflected(words, index, nouns.others_like(word.text), fillers)


def _named_thing(words: list[Word], index: int, fillers: Fillers) -> Change:
    """A name before a noun makes it another thing: "the bells" become "the Halden bells"."""
    word, before = words[index], word_before(words, index)
    opener = word_before(words, index - 1)
    is_described = before.tag in ("JJ", "JJS") and (opener.lower == "the" or opener.tag == "IN")
    is_described = is_described and before.lower not in FUNCTION_WORDS
    opens_a_phrase = before.lower == "the" or is_described or (before.tag == "IN" and word.tag == "NNS")
    is_a_frame = nouns.singular(word.lower) in FRAMING_NOUNS or word_after(words, index).lower in ("of", "for")
    if word.tag not in ("NN", "NNS") or not opens_a_phrase or is_a_frame or word.lower in FUNCTION_WORDS:
        return {}
    name = fillers.pick("name")
    fillers.reserve(name or "")
    if name and is_described:  # A name would split "the lunar calendar", so it comes first, as the owner.
        return {index - 2: f"{name}'s" if opener.lower == "the" else f"{opener.text} {name}'s"}
    return {index: f"{name} {word.text}"} if name else {}


def _placed_thing(words: list[Word], index: int, fillers: Fillers) -> Change:
    """A place narrows a question that ends in "of" or "for" and a noun: "the main use of salt in Halden"."""
    ends_so = index == len(words) - 1 and words[index].tag in ("NN", "NNS") and not can_be(words[index], "VB")
    prepositions = [word.lower for word in words if word.tag in ("IN", "TO")]
    name = fillers.pick("name") if ends_so and prepositions[-1:] in (["of"], ["for"]) else None
    fillers.reserve(name or "")
    return {index: f"{words[index].text} in {name}"} if name else {}


def _inflected(words: list[Word], index: int, lemmas: list[str], fillers: Fillers) -> Change:
    """One of the lemmas, in the form of the word that it replaces. The question must not hold it already."""
    forms = (grammar.inflect(lemma, words[index].tag) for lemma in lemmas)
    new = [form for form in forms if form and all(form != word.lower for word in words)]
    return {index: fillers.rng.choice(new)} if new else {}


@cache
def _contrasts() -> dict[tuple[str, str], list[str]]:
    """For a part of speech and a lemma, the lemmas that can take its place."""
    table: dict[tuple[str, str], list[str]] = {}
    for line in (files("feint") / "resources/contrasts.txt").read_text("utf-8").splitlines()[1:]:
        pos, *group = line.split()
        for lemma in group:
            table.setdefault((pos, lemma), [other for other in group if other != lemma])
    return table
