"""WordNet's relations between words: synonyms that fit a sentence, and other things of a noun's kind.

A synset is a set of words that share one meaning, and a sense of a word is one of the synsets that it is in. For "dog",
a hypernym is more general ("canine"), a hyponym is more specific ("puppy"), and a neighbour has the same hypernym
("wolf"). `grammar.py` explains lemmas, `penn` and `pos`. `scripts/build_lexicon.py` compiles the table.
"""

import gzip
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from importlib.resources import files

import msgspec

from feint.languages.en import grammar
from feint.progress import loading
from feint.text.edits import Edit, Edits
from feint.text.words import Token, is_content_word, match_case, starts_sentence, swappable, tokenize

PARTS_OF_SPEECH = ("NOUN", "VERB", "ADJ", "ADV")
RELATIONS = ("hypernym", "hyponym", "synonym", "neighbour")


class Synset(msgspec.Struct, array_like=True, gc=False):
    words: list[str]  # Only common single words are kept.
    hypernyms: list[int]
    similar: list[int]  # WordNet calls these synsets "similar to" an adjective's.


class Sense(msgspec.Struct, array_like=True, gc=False):
    synset: int
    uses: int  # The word has this sense so many times in WordNet's tagged corpus.


class Lexicon(msgspec.Struct, dict=True):
    synsets: list[Synset]
    # Both are by part of speech, and then by lemma.
    all_senses: dict[str, dict[str, list[Sense]]] = msgspec.field(name="senses")
    all_antonyms: dict[str, dict[str, list[str]]] = msgspec.field(name="antonyms")

    @cached_property
    def _hyponyms(self) -> dict[int, list[int]]:
        hyponyms = defaultdict(list)
        for index, synset in enumerate(self.synsets):
            for parent in synset.hypernyms:
                hyponyms[parent].append(index)
        return hyponyms

    def senses(self, lemma: str, pos: str) -> list[Sense]:
        """The senses of a dictionary form, commonest first."""
        return self.all_senses[pos].get(lemma, [])

    def antonyms(self, lemma: str, pos: str) -> list[str]:
        return self.all_antonyms[pos].get(lemma, [])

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
        related = {}
        for relation in RELATIONS:
            linked = (self.synsets[other] for synset in synsets for other in self.linked(synset, relation))
            related[relation] = {other for synset in linked for other in synset.words} - same_word
        return related

    def synsets_of(self, word: str) -> list[Synset]:
        """The synsets of every sense of a word, inflected or not."""
        return [self.synsets[sense.synset] for lemma, pos in self._readings(word) for sense in self.senses(lemma, pos)]

    def _readings(self, word: str) -> Iterator[tuple[str, str]]:
        """Each lemma and part of speech of which a word may be a form."""
        for pos in PARTS_OF_SPEECH:
            for lemma in dict.fromkeys((word, *grammar.lemmas(word, pos))):
                if lemma in self.all_senses[pos]:
                    yield lemma, pos


@cache
@loading()
def wordnet() -> Lexicon:
    """The one lexicon of this process, which is read at its first use."""
    compiled = (files("feint") / "resources/wordnet.json.gz").read_bytes()
    return msgspec.json.decode(gzip.decompress(compiled), type=Lexicon)


SENSES = 6  # Only a word's commonest senses count, since rare ones change the meaning.
SIMILAR_SENSES = 3
MAX_SYNONYMS = 20
_BEFORE_A_VERB = re.compile(r"(?i)(do|does|did|ca|wo|could|would|should)?n['’]t|i|we|they|cannot")


@lru_cache(maxsize=100_000)
def synonyms(word: str, penn: str) -> tuple[str, ...]:
    """Synonyms of a lower-case word, inflected for its Penn Treebank tag, likeliest first."""
    pos = grammar.coarse(penn)
    if pos is None:
        return ()
    lemma = grammar.lemma(word, penn)
    opposites = wordnet().antonyms(lemma, pos)
    inflected = (
        grammar.inflect(other, penn)
        for _, _, other in sorted(_ranked(lemma, pos))
        if other != lemma and other not in opposites and is_content_word(other)
    )
    usable = [form for form in dict.fromkeys(inflected) if form and form != word and not _flips_sentiment(word, form)]
    return tuple(usable[:MAX_SYNONYMS])


def _flips_sentiment(word: str, other: str) -> bool:
    """WordNet has "awful" as a synonym of "awesome"."""
    return grammar.polarity(word) * grammar.polarity(other) < -0.2


def _ranked(lemma: str, pos: str) -> Iterator[tuple[int, int, str]]:
    """Synonyms behind a sort key: first those whose shared sense is common for both words.

    WordNet files most adjective synonyms ("dull", "lifeless") as similar synsets rather than in one.
    Those count when that is the other word's main sense, and an attested one.
    """
    lexicon = wordnet()
    for rank, sense in enumerate(lexicon.senses(lemma, pos)[:SENSES]):
        similar = lexicon.synsets[sense.synset].similar if rank < SIMILAR_SENSES else []
        for synset in (sense.synset, *similar):
            for other in lexicon.synsets[synset].words:
                for other_rank, other_sense in enumerate(lexicon.senses(other, pos)):
                    if other_sense.synset == synset == sense.synset:
                        yield rank + other_rank, -other_sense.uses, other
                    elif other_sense.synset == synset and other_rank == 0 and other_sense.uses:
                        yield rank + SENSES, -other_sense.uses, other


def synonym_slots(text: str, visible: int | None = None) -> Iterator[list[Edits]]:
    """For each word before `visible` that has synonyms, the edits that put one in its place."""
    tokens = [token for token in tokenize(text) if visible is None or token.end <= visible]
    for index, (token, penn) in enumerate(zip(tokens, tagged(tokens), strict=True)):
        if swappable(tokens, index) and (options := synonyms(token.text.lower(), penn)):
            yield [swap(tokens, index, option, "synonym") for option in options]


def tagged(tokens: Sequence[Token]) -> list[str]:
    """Each token's Penn Treebank tag."""
    tags = grammar.tag([_for_tagger(tokens, index) for index in range(len(tokens))])
    return [_corrected_tag(tokens, tags, index) for index in range(len(tokens))]


def _for_tagger(tokens: Sequence[Token], index: int) -> str:
    """The tagger takes capitals for a name, so shouted words and sentence openers go in without them."""
    word = tokens[index].text
    shouted = word.isupper() and len(word) > 1
    opener = starts_sentence(tokens, index) and swappable(tokens, index)
    return word.lower() if (shouted or opener) and grammar.is_common(word.lower()) else word


def _corrected_tag(tokens: Sequence[Token], tags: Sequence[str], index: int) -> str:
    """The word's tag, with some of the tagger's habits mended."""
    word = tokens[index].text.lower()
    penn = tags[index]
    takes_object = index + 1 < len(tags) and tags[index + 1] in ("DT", "PRP", "PRP$", "RP", "TO", "IN")
    if penn in ("VBG", "VBN") and not takes_object and wordnet().senses(word, "ADJ"):
        return "JJ"  # In "a moving film", the participle is an adjective.
    if penn == "NN" and index and _BEFORE_A_VERB.fullmatch(tokens[index - 1].text) and wordnet().senses(word, "VERB"):
        return "VB"  # In "don't love", the noun is a verb.
    if penn == "NN" and not wordnet().senses(word, "NOUN"):  # The tagger guesses NN for any word that it does not know.
        return next((tag for tag in ("JJ", "RB", "VB") if wordnet().senses(word, grammar.BASE_FORMS[tag])), penn)
    return penn


def swap(tokens: Sequence[Token], index: int, word: str, kind: str) -> Edits:
    """Put a word in a token's place, in its letter case, and mend an "a" or "an" before it."""
    token = tokens[index]
    edit = Edit(token.start, token.end, match_case(word, token.text), kind)
    before = tokens[index - 1]
    if not index or before.text.lower() not in ("a", "an") or before.text.lower() == grammar.article(word):
        return (edit,)
    shouted = before.text.isupper() and token.text.isupper()
    article = grammar.article(word).upper() if shouted else match_case(grammar.article(word), before.text)
    return Edit(before.start, before.end, article, "article"), edit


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
