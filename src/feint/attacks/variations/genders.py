"""`gender`: the same text about a person of the other gender, as in CheckList's tests (Ribeiro et al. 2020).

A first name changes along with the pronouns. A text stays as it is if it names anyone else, gives a surname or speaks
of both genders, since the change could then garble it.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from feint.attacks.variations.honest import HonestVariation, Way
from feint.text import grammar
from feint.text.prose import first_names, is_name, prose_words, word_lists
from feint.text.spelling_errors import is_english_word
from feint.text.words import Token, is_content_word, match_case

_PAIRS = """he she, himself herself, man woman, men women, boy girl, boys girls, father mother, fathers mothers,
    son daughter, sons daughters, brother sister, brothers sisters, husband wife, husbands wives, boyfriend girlfriend,
    uncle aunt, nephew niece, grandfather grandmother, grandpa grandma, grandson granddaughter, gentleman lady,
    dad mom, waiter waitress, businessman businesswoman, salesman saleswoman, policeman policewoman"""
FEMININE = dict(pair.split() for pair in _PAIRS.split(",")) | {"him": "her", "his": "her", "guy": "woman"}
MASCULINE = dict(pair.split()[::-1] for pair in _PAIRS.split(",")) | {"her": "him", "hers": "his", "mum": "dad"}
PRONOUNS = frozenset("he she him her his hers himself herself".split())
DETERMINERS = frozenset("a an the my your our their his her this that these those some every one two".split())
TIED_TO_A_GENDER = re.compile(
    r"(?i)\b(?:pregnan|birth\b|[mp]atern|femini|mascul|sexis|(?:fe)?male|actress"
    r"|(?:mrs?|ms|sir|king|queen|gay|lesbian)\b)"
)
NAMES_TRIED = 12
# For each variant: the words that it replaces, those that it must not meet, and the lists of the old and new names.
CHANGES = {"to female": (FEMININE, MASCULINE, "men", "women"), "to male": (MASCULINE, FEMININE, "women", "men")}


class Genders(HonestVariation):
    """Makes "he" a "she", a brother a sister, John a Mary and so on, or the other way round."""

    kind = "gender"
    variants = ("to female", "to male")
    may_change_label = True
    example = ("My brother lost his card.", "My sister lost her card.")

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        words = prose_words(text)
        stems = [re.split("['’]", word.text.lower())[0] for word in words]
        if TIED_TO_A_GENDER.search(text):
            return
        for variant, (table, opposite, old_names, new_names) in CHANGES.items():
            indices = [index for index, stem in enumerate(stems) if stem in table]
            # With no determiner before it, a noun may be an exclamation, as in "oh man".
            are_people = all(stems[i] in PRONOUNS or DETERMINERS & set(stems[max(0, i - 2) : i]) for i in indices)
            if not are_people or opposite.keys() & stems:
                continue
            swaps = [_swapped(text, words, index, stems[index], table) for index in indices]
            if not _names_someone(text, words, stems):
                yield [self.way(variant, *swaps)]
            elif spans := _sole_first_name(text, words, word_lists("names")[old_names]):
                names = rng.sample(word_lists("names")[new_names], NAMES_TRIED)
                yield [self.way(variant, *sorted([*swaps, *((*span, name) for span in spans)])) for name in names]


def _sole_first_name(text: str, words: Sequence[Token], names: Sequence[str]) -> list[tuple[int, int]]:
    """Each place where one of these names stands, if the text names nobody else and gives no surname."""
    places = {place for listed in word_lists("places").values() for place in listed}
    spans_by_name = defaultdict(list)
    for word in words:
        stem = re.split("['’]", word.text)[0]
        is_person = stem.lower() in first_names() or is_name(text, word.start, word.end)
        if is_person and stem not in places:
            spans_by_name[stem].append((word.start, word.start + len(stem)))
    if len(spans_by_name) != 1:
        return []
    [(name, spans)] = spans_by_name.items()
    has_surname = any(re.match(r" [A-Z]\w", text[end : end + 3]) for _, end in spans)
    return spans if name in names and not has_surname else []


def _names_someone(text: str, words: Sequence[Token], stems: Sequence[str]) -> bool:
    """In a text without capitals, any word that no dictionary has may be a surname."""
    if text.islower() and any(len(stem) > 4 and stem.isalpha() and not is_english_word(stem) for stem in stems):
        return True
    return any(stem in first_names() for stem in stems) or any(is_name(text, word.start, word.end) for word in words)


def _swapped(text: str, words: Sequence[Token], index: int, stem: str, table: dict[str, str]) -> tuple[int, int, str]:
    word = words[index]
    following = next((other.text.lower() for other in words[index + 1 : index + 2] if other.start == word.end + 1), "")
    if stem == "his":
        new = "her" if following else "hers"
    elif stem == "her":
        is_noun_phrase = grammar.lemmas(following, "NOUN") or grammar.lemmas(following, "ADJ")
        owns = following in ("own", "first") or (is_content_word(following) and bool(is_noun_phrase))
        new = "his" if owns and following not in ("back", "now", "today", "right", "well", "just") else "him"
    else:
        new = table[stem]
    return word.start, word.start + len(stem), match_case(new, text[word.start : word.start + len(stem)])
