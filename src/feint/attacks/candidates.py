"""What each word attack may put in a word's place."""

import string
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

from feint.attacks.protocols import Slot, Target
from feint.text import misspellings
from feint.text.edits import Edit
from feint.text.lexicon import wordnet
from feint.text.synonyms import swap, synonym_slots
from feint.text.words import FUNCTION_WORDS, Token, match_case, swappable, tokenize

PER_WORD = 8  # typos tried on one word
DISGUISES_PER_WORD = 48
# The words that implementations of the two literature attacks leave alone, after NLTK's stop list.
STOP_WORDS = (FUNCTION_WORDS | set("no not nor too very just only now once further".split())) - set(
    """across along although among another anyone anything around behind could done either else even ever every
    everyone everything least less many may might much must others since someone something though toward towards
    unless upon whatever whether within would yet""".split()
)


def wordnet_synonyms(target: Target) -> Iterator[Slot]:
    return synonym_slots(target.text, target.visible)


def listed_synonyms(table: Mapping[str, Sequence[str]]) -> Callable[[Target], Iterator[Slot]]:
    """The user's own replacements, as written: only letter case and a preceding "a" or "an" are fitted."""

    def candidates(target: Target) -> Iterator[Slot]:
        tokens = _visible_tokens(target)
        for index, token in enumerate(tokens):
            # An article that the table may replace cannot also be mended, or two edits would overlap.
            start = index if index and tokens[index - 1].text.lower() in table else 0
            own = tokens[max(start, index - 1) : index + 1]
            yield [swap(own, len(own) - 1, word, "lexicon") for word in table.get(token.text.lower(), ())]

    return candidates


def typos(target: Target) -> Iterator[Slot]:
    tokens = _visible_tokens(target)
    for index, token in enumerate(tokens):
        if swappable(tokens, index) and len(token.text) > 3:  # a shorter word is lost with one slip
            yield [(edit,) for edit in misspellings.spread(misspellings.typos(token), PER_WORD, target.rng)]


def disguises(target: Target) -> Iterator[Slot]:
    for token in _visible_tokens(target):
        if _is_spelt_out(token):
            edits = misspellings.spread(misspellings.disguises(token), DISGUISES_PER_WORD, target.rng)
            yield [(edit,) for edit in edits]


def pwws(target: Target) -> Iterator[Slot]:
    """Every word that shares a synset with this one, in any sense, and uninflected."""
    for token in _visible_tokens(target):
        if (word := token.text.lower()) not in STOP_WORDS:
            yield [(Edit(token.start, token.end, match_case(w, token.text), "synonym"),) for w in _synset_mates(word)]


@lru_cache(maxsize=100_000)
def _synset_mates(word: str) -> list[str]:
    return sorted({other for synset in wordnet().synsets_of(word) for other in synset.words} - {word})


def deepwordbug(target: Target) -> Iterator[Slot]:
    """The paper's four transformers, each at a random place: swap, substitute, delete, insert."""
    rng = target.rng
    for start, end, word in filter(_is_spelt_out, _visible_tokens(target)):
        if word.lower() not in STOP_WORDS:
            pair, other, gone, added = (rng.randrange(start, stop) for stop in (end - 1, end, end, end))
            edits = (
                Edit(pair, pair + 2, target.text[pair : pair + 2][::-1], "swap"),
                Edit(other, other + 1, rng.choice(string.ascii_letters), "substitution"),
                Edit(gone, gone + 1, "", "deletion"),
                Edit(added, added + 1, rng.choice(string.ascii_letters) + target.text[added], "insertion"),
            )
            yield [(edit,) for edit in edits]


def _is_spelt_out(token: Token) -> bool:
    return len(token.text) > 1 and token.text.translate(dict.fromkeys(map(ord, "-'’"))).isalpha()


def _visible_tokens(target: Target) -> list[Token]:
    return [token for token in tokenize(target.text) if token.end <= target.visible]
