"""Another name in the place of one that a question holds: "Lake Brandt" for "Lake Erie", "Cubans" for "Greeks"."""

import re
import string
from itertools import groupby

from feint.attacks.passages import nouns
from feint.attacks.passages.fillers import Fillers, built_in, kind_of
from feint.attacks.passages.parsing import Parse, Word, word_after, word_before
from feint.text import grammar
from feint.text.words import FUNCTION_WORDS

LISTED_KINDS = tuple(
    "first city country region nationality faith month day numeral continent planet bloc religion".split()
)
UNITED = {"States": "Kingdom", "Kingdom": "States"}
ERAS = ("BC", "BCE", "AD", "CE")


def names_in(parse: Parse) -> list[list[int]]:
    """For each name in the question, the indices of its words."""
    runs = groupby(range(len(parse.words)), lambda index: parse.words[index].tag == "NNP")
    return [list(indices) for is_name, indices in runs if is_name]


def other_name(words: list[Word], indices: list[int], fillers: Fillers) -> dict[int, str]:
    """Replace what identifies a name, and keep the words that only say what kind of thing it is."""
    bare = {i: re.sub(r"['’]s$", "", words[i].text) for i in indices}
    if len(indices) == 2 and bare[indices[0]] == "United" and (last := bare[indices[1]]) in UNITED:
        return {indices[1]: words[indices[1]].text.replace(last, UNITED[last])}
    specific = [
        i
        for i, name in bare.items()
        if kind_of(name) != "generic"
        and name not in ERAS
        and name.lower() not in FUNCTION_WORDS
        and name.isalnum()
        and len(name) > 1
    ]
    rare = [i for i in specific if kind_of(bare[i]) or not grammar.is_common(bare[i].lower())]
    # An ordinary word alone behind "the", as in "the Church", may be called something else in the passage.
    if not rare and len(indices) == 1 and word_before(words, indices[0]).tag in ("DT", "IN", "PRP$", "JJ"):
        return {}
    if not rare and _is_a_description(words, indices):
        return {}
    change = {}
    for index in rare or specific[:1]:
        if (other := _name_like(bare[index], words, index, fillers)) is None or not fillers.is_new(other):
            return {}
        fillers.reserve(other)
        change[index] = other + words[index].text[len(bare[index]) :]
        if (mark := word_after(words, index)).text in ("'", "’") and bare[index][-1].lower() == "s" != other[-1]:
            change[index + 1] = f"{mark.text}s"  # "Roberts'" becomes "Novak's".
    return change


def _name_like(name: str, words: list[Word], index: int, fillers: Fillers) -> str | None:
    """Another name of the same kind, as far as a list, the name's ending or its neighbours tell the kind."""
    kind, before, after = kind_of(name), word_before(words, index), word_after(words, index)
    if after.text.startswith("City"):
        return fillers.pick("name")
    if kind == "nationality" and before.lower == "the" and not after.tag.startswith(("NN", "JJ")):  # "the French"
        return _people(kind, fillers)
    if name.endswith("s") and kind_of(name[:-1]) in ("nationality", "faith"):
        return _people(str(kind_of(name[:-1])), fillers)
    if kind in LISTED_KINDS:
        return fillers.pick(str(kind))
    if any(map(str.isdigit, name)):
        return fillers.number_like(name)
    if name.isupper():
        return "".join(fillers.rng.sample(string.ascii_uppercase, min(len(name), 4)))
    if name.endswith("ism"):
        return fillers.pick("religion")
    names_a_group = nouns.is_plural(name.lower()) and nouns.is_a(name.lower(), ("person",))
    is_a_people = names_a_group or (before.lower == "the" and after.tag != "NN")
    if name.endswith("s") and is_a_people and after.tag != "NNP":  # As in "the Mongols".
        return (family := fillers.pick("last")) and family.removesuffix("s") + "s"
    if (
        re.search(r"(?:[ie]an|ish|ese|ic)$", words[index].text)
        and after.tag.startswith(("NN", "JJ"))
        and before.tag != "NNP"
    ):
        return fillers.pick("nationality")
    is_place = before.lower in ("in", "near", "from", "at") and after.tag != "NNP"
    return fillers.pick("name" if is_place else "last")


def _is_a_description(words: list[Word], indices: list[int]) -> bool:
    """Whether ordinary words in capitals are an office or a title, such as "Vice Minister" or "Book of Healing"."""
    is_an_office = len(indices) > 1 and nouns.is_a(words[indices[-1]].lower, ("leader",))
    has_a_function_word = any(words[index].lower in FUNCTION_WORDS for index in indices)
    return is_an_office or has_a_function_word or word_after(words, indices[-1]).lower in ("of", "for")


def _people(kind: str, fillers: Fillers) -> str | None:
    """The members of another nation or faith, such as "Cubans" or "Baptists"."""
    return fillers.choose(f"{word}s" for word in built_in()[kind] if not word.endswith(("h", "ese", "ss")))
