"""Changing a question so that it asks about something else: other names, numbers, opposites or things.

This is the first step of Jia and Liang's (2017) AddSent: "When did Curie move to Paris?" becomes "When did Novak move
to Madrid?". The wh-phrase, which is the part that asks ("when", "which city"), keeps its meaning.
"""

import re
import string
from functools import cache
from importlib.resources import files
from itertools import groupby

from feint.attacks.passages import nouns
from feint.attacks.passages.fillers import Fillers, kind_of
from feint.attacks.passages.parsing import Parse, Word
from feint.text import grammar
from feint.text.words import FUNCTION_WORDS

Change = dict[int, str]  # It maps a word's index to its new text, and is empty where no change was found.
LISTED_KINDS = tuple(
    "first city country region nationality faith month day numeral continent planet bloc religion".split()
)
# These swaps are safe only behind "the".
AFTER_THE = {"most": "least", "least": "most", "first": "last", "last": "first"}
UNITED = {"States": "Kingdom", "Kingdom": "States"}
# These nouns only frame a question. Changing one would leave it asking the same thing.
FRAMING_NOUNS = (
    "name term word example year time place number way amount reason date part thing case order past".split()
)
ERAS = ("BC", "BCE", "AD", "CE")


def mutate(parse: Parse, fillers: Fillers) -> Parse | None:
    """The question with at least one name, number, quality or thing changed; None if it has none."""
    rng, words = fillers.rng, parse.words
    outside = [index for index in range(len(words)) if not parse.start <= index < parse.end]
    names = [change for name in _names(parse) if (change := _other_name(words, name, fillers))]
    numbers = [change for index in outside if (change := _other_number(words, index, fillers))]
    contrasts = [change for index in outside if (change := _contrast(words, index, fillers))]
    # There is one contrast at most, since two opposites can cancel out.
    changes = [*names, *numbers]
    changes += [rng.choice(contrasts)] if contrasts and (not changes or rng.random() < 0.3) else []
    changes = changes or [change for index in outside if (change := _other_thing(words, index, fillers))][:1]
    changes = changes or [change for index in outside if (change := _named_thing(words, index, fillers))][-1:]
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


def _names(parse: Parse) -> list[list[int]]:
    """For each name in the question, the indices of its words."""
    runs = groupby(range(len(parse.words)), lambda index: parse.words[index].tag == "NNP")
    return [list(indices) for is_name, indices in runs if is_name]


def _other_name(words: list[Word], indices: list[int], fillers: Fillers) -> Change:
    """Replace what identifies a name, and keep the words that only say what kind of thing it is."""
    bare = {i: re.sub(r"['’]s$", "", words[i].text) for i in indices}
    if len(indices) == 2 and bare[indices[0]] == "United" and (last := bare[indices[1]]) in UNITED:
        return {indices[1]: words[indices[1]].text.replace(last, UNITED[last])}
    specific = [
        i
        for i, name in bare.items()
        if kind_of(name) != "generic" and name not in ERAS and name.lower() not in FUNCTION_WORDS and name.isalnum()
    ]
    rare = [i for i in specific if kind_of(bare[i]) or not grammar.is_common(bare[i].lower())]
    # An ordinary word alone behind "the", as in "the Church", may be called something else in the passage.
    if not rare and len(indices) == 1 and _before(words, indices[0]).tag in ("DT", "IN", "PRP$", "JJ"):
        return {}
    change = {}
    for index in rare or specific[:1]:
        if (other := _name_like(bare[index], words, index, fillers)) is None or not fillers.is_new(other):
            return {}
        fillers.reserve(other)
        change[index] = other + words[index].text[len(bare[index]) :]
    return change


def _name_like(name: str, words: list[Word], index: int, fillers: Fillers) -> str | None:
    """Another name of the same kind, as far as a list, the name's ending or its neighbours tell the kind."""
    if (kind := kind_of(name)) in LISTED_KINDS:
        return fillers.pick(str(kind))
    if any(map(str.isdigit, name)):
        return fillers.number_like(name)
    if name.isupper():
        return "".join(fillers.rng.sample(string.ascii_uppercase, min(len(name), 4)))
    if name.endswith("ism"):
        return fillers.pick("religion")
    before, after = _before(words, index), _after(words, index)
    if name.endswith("s") and before.lower == "the" and after.tag != "NNP":  # As in "the Mongols".
        return (family := fillers.pick("last")) and family.removesuffix("s") + "s"
    if (
        re.search(r"(?:[ie]an|ish|ese|ic)$", words[index].text)
        and after.tag.startswith(("NN", "JJ"))
        and before.tag != "NNP"
    ):
        return fillers.pick("nationality")
    is_place = before.lower in ("in", "near", "from", "at") and after.tag != "NNP"
    return fillers.pick("name" if is_place else "last")


def _other_number(words: list[Word], index: int, fillers: Fillers) -> Change:
    """Another number, in figures or spelt out as this one is, or another colour."""
    text, kind = words[index].text, kind_of(words[index].text)
    if text in AFTER_THE:
        return {index: AFTER_THE[text]} if _before(words, index).tag in ("DT", "PRP$") else {}
    if text == "1" or (kind not in ("ordinal", "count", "colour") and not text[0].isdigit()):
        return {}
    other = fillers.pick(kind) if kind else fillers.number_like(text)
    return {index: other} if other else {}


def _contrast(words: list[Word], index: int, fillers: Fillers) -> Change:
    word = words[index]
    pos = grammar.coarse(word.tag)
    # A verb before "to" or a particle is part of a phrase: what "begins to grow" cannot "end to grow".
    if pos is None or (pos == "VERB" and _after(words, index).lower in ("to", "up", "out", "off", "down", "that")):
        return {}
    in_compound = pos == "NOUN" and _before(words, index).tag.startswith("NN")
    if in_compound or (pos == "VERB" and _after(words, index).tag == "VBG"):
        return {}
    return _inflected(words, index, _contrasts().get((pos, grammar.lemma(word.text, word.tag)), []), fillers)


def _other_thing(words: list[Word], index: int, fillers: Fillers) -> Change:
    """Another animal, metal, vehicle or the like. A part of a compound, such as "rock asphalt", stays."""
    word = words[index]
    in_compound = any(other.tag.startswith("NN") for other in (_before(words, index), _after(words, index)))
    if grammar.coarse(word.tag) != "NOUN" or in_compound or not nouns.is_a(word.text, nouns.CONCRETE):
        return {}
    return _inflected(words, index, nouns.others_like(word.text), fillers)


def _named_thing(words: list[Word], index: int, fillers: Fillers) -> Change:
    """A name before a noun makes it another thing: "the bells" become "the Halden bells"."""
    word, before = words[index], _before(words, index)
    opens_a_phrase = before.lower == "the" or before.tag == "JJ" or (before.tag == "IN" and word.tag == "NNS")
    is_a_frame = nouns.singular(word.lower) in FRAMING_NOUNS or _after(words, index).lower in ("of", "for")
    if word.tag not in ("NN", "NNS") or not opens_a_phrase or is_a_frame or word.lower in FUNCTION_WORDS:
        return {}
    name = fillers.pick("name")
    fillers.reserve(name or "")
    return {index: f"{name} {word.text}"} if name else {}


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


def _before(words: list[Word], index: int) -> Word:
    return words[index - 1] if index else Word("", "")


def _after(words: list[Word], index: int) -> Word:
    return words[index + 1] if index + 1 < len(words) else Word("", "")
