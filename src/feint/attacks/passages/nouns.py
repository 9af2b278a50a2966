"""What kind of thing a noun names, and other things of that kind, by WordNet: "zinc" for "copper".

A synset is a set of words that share one meaning. Its hypernyms are the more general synsets above it.
"""

from functools import lru_cache

from feint.text import grammar
from feint.text.lexicon import wordnet
from feint.text.words import is_content_word

# Among things of these kinds, one can take another's place in almost any sentence.
CONCRETE = tuple(
    "animal tree food metal disease vehicle weapon fabric sport organ fuel drug clothing beverage gas mineral "
    "machine fruit vegetable tool crop wood religion building".split()
)
# A synset with more kinds than this under it is so general that they have little in common.
BROADEST = 60


def is_a(noun: str, kinds: tuple[str, ...]) -> bool:
    """Whether the noun's usual sense is one of these kinds of thing, as a "caliph" is a "person"."""
    wanted = {sense.synset for kind in kinds for sense in wordnet().senses(kind, "NOUN")[:1]}
    return any(wanted & _ancestors(sense) for sense in _usual_sense(noun))


@lru_cache(maxsize=20_000)
def others_like(noun: str, kind: str = "") -> list[str]:
    """Familiar nouns of the same kind. If the noun is a `kind` in one of its senses, that sense is meant."""
    lexicon = wordnet()
    wanted = {sense.synset for sense in lexicon.senses(singular(kind), "NOUN")}
    fitting = [sense.synset for sense in lexicon.senses(singular(noun), "NOUN") if wanted & _ancestors(sense.synset)]
    for synset in fitting[:1] or _usual_sense(noun):
        parents = [synset]
        for _ in range(2):
            above = [above for parent in parents for above in lexicon.linked(parent, "hypernym")]
            parents = ([parent for parent in above if wanted & _ancestors(parent)] or above)[:1]
            below = [child for parent in parents for child in lexicon.linked(parent, "hyponym")]
            found = _familiar([child for child in below if child not in _ancestors(synset)])
            if len(below) <= BROADEST and (found := [word for word in found if word != singular(noun)]):
                return found
    return []


def kinds_of(noun: str) -> list[str]:
    """Familiar nouns that name a kind of this one: "iron" and "zinc" for "metal"."""
    return _familiar([child for synset in _usual_sense(noun) for child in wordnet().linked(synset, "hyponym")])


def singular(noun: str) -> str:
    return next(iter(grammar.lemmas(noun, "NOUN")), noun)


def is_plural(noun: str) -> bool:
    is_a_field = noun.endswith("ics") and bool(wordnet().senses(noun, "NOUN"))  # Such as "physics".
    return noun.islower() and (noun == "people" or (singular(noun) != noun and not is_a_field))


def _usual_sense(noun: str) -> list[int]:
    """The synset that the noun nearly always means, if it has such a one."""
    senses = wordnet().senses(singular(noun), "NOUN")
    return [first.synset for first in senses[:1] if 2 * first.uses >= sum(sense.uses for sense in senses)]


@lru_cache(maxsize=20_000)
def _ancestors(synset: int) -> frozenset[int]:
    """The synset itself, and all those above it."""
    return frozenset([synset]).union(*map(_ancestors, wordnet().linked(synset, "hypernym")))


def _familiar(synsets: list[int]) -> list[str]:
    """The first word of each synset, if that word is in common use and usually has this meaning."""
    lexicon = wordnet()
    named = ((word, synset) for synset in synsets for word in lexicon.synsets[synset].words[:1])
    return sorted(
        {
            word
            for word, synset in named
            if _usual_sense(word) == [synset] and lexicon.senses(word, "NOUN")[0].uses and _is_mainly_a_noun(word)
        }
    )


def _is_mainly_a_noun(word: str) -> bool:
    noun, verb, adjective = (
        sum(sense.uses for sense in wordnet().senses(word, pos)) for pos in ("NOUN", "VERB", "ADJ")
    )
    return noun > verb + adjective and is_content_word(word) and bool(grammar.forms(word, "NNS"))
