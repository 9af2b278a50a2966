"""WordNet's relations between words, from the table that `scripts/build_lexicon.py` compiles.

A synset is a set of words that share one meaning, and a sense of a word is one of the synsets that it is in. A lemma
is a word's dictionary form, and `pos` is its part of speech. For "dog", a hypernym is more general ("canine"), a
hyponym is more specific ("puppy"), and a neighbour has the same hypernym ("wolf").
"""

import gzip
import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from feint.start_up import loading
from feint.text.grammar import lemmas

PARTS_OF_SPEECH = ("NOUN", "VERB", "ADJ", "ADV")
RELATIONS = ("hypernym", "hyponym", "synonym", "neighbour")


class Synset(NamedTuple):
    words: list[str]  # Only common single words are kept.
    hypernyms: list[int]
    similar: list[int]  # WordNet calls these synsets "similar to" an adjective's.


class Sense(NamedTuple):
    synset: int
    uses: int  # The word has this sense so many times in WordNet's tagged corpus.


class Lexicon:
    def __init__(self) -> None:
        table = json.loads(gzip.decompress((files("feint") / "resources/wordnet.json.gz").read_bytes()))
        self.synsets = [Synset(*row) for row in table["synsets"]]
        self._senses: dict[str, dict[str, list[list[int]]]] = table["senses"]
        self._antonyms: dict[str, dict[str, list[str]]] = table["antonyms"]
        self._hyponyms: dict[int, list[int]] = defaultdict(list)
        for index, synset in enumerate(self.synsets):
            for parent in synset.hypernyms:
                self._hyponyms[parent].append(index)

    def senses(self, lemma: str, pos: str) -> list[Sense]:
        """The senses of a dictionary form, commonest first."""
        return [Sense(*row) for row in self._senses[pos].get(lemma, ())]

    def antonyms(self, lemma: str, pos: str) -> list[str]:
        return self._antonyms[pos].get(lemma, [])

    def opposites(self, lemma: str, pos: str) -> list[str]:
        """Its antonyms and then, for an adjective, those of similar ones: "huge" is like "large", so "small"."""
        similar = (synset for sense in self.senses(lemma, pos)[:2] for synset in self.synsets[sense.synset].similar)
        alike = (word for synset in similar for word in self.synsets[synset].words[:1])
        found = (other for word in (lemma, *alike) for other in self.antonyms(word, pos))
        return [other for other in dict.fromkeys(found) if other != lemma]

    def linked(self, synset: int, relation: str) -> list[int]:
        """The synsets that stand in one of `RELATIONS` to this one."""
        parents = self.synsets[synset].hypernyms
        match relation:
            case "synonym":
                return [synset]
            case "hypernym":
                return parents
            case "hyponym":
                return self._hyponyms.get(synset, [])
            case "neighbour":
                return [child for parent in parents for child in self._hyponyms[parent] if child != synset]
        raise ValueError(f"unknown relation {relation!r}")

    def related(self, word: str) -> dict[str, set[str]]:
        """For each relation, the words so related to any sense of a word, inflected or not."""
        readings = list(self._readings(word))
        synsets = [sense.synset for lemma, pos in readings for sense in self.senses(lemma, pos)]
        same_word = {word} | {lemma for lemma, _ in readings}
        return {
            relation: {
                other
                for synset in synsets
                for linked in self.linked(synset, relation)
                for other in self.synsets[linked].words
            }
            - same_word
            for relation in RELATIONS
        }

    def synsets_of(self, word: str) -> list[Synset]:
        """The synsets of every sense of a word, inflected or not."""
        return [self.synsets[sense.synset] for lemma, pos in self._readings(word) for sense in self.senses(lemma, pos)]

    def _readings(self, word: str) -> Iterator[tuple[str, str]]:
        """Each lemma and part of speech of which a word may be a form."""
        for pos in PARTS_OF_SPEECH:
            for lemma in dict.fromkeys((word, *lemmas(word, pos))):
                if lemma in self._senses[pos]:
                    yield lemma, pos


@cache
@loading()
def wordnet() -> Lexicon:
    """The one lexicon of this process, which is read at its first use."""
    return Lexicon()
