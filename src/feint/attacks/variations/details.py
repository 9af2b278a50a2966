"""The variations that change a detail which should not matter, as CheckList's tests do (Ribeiro et al. 2020)."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from feint.attacks.protocols import Change, Offer, Variation, offer
from feint.attacks.variations import before_apostrophe
from feint.languages.en import grammar
from feint.languages.en.grammar import first_names, is_english_word
from feint.languages.en.wordnet import swap
from feint.languages.language import listed, word_lists
from feint.text.words import (
    FUNCTION_WORDS,
    NUMBERS_IN_ORDER,
    Phrases,
    Token,
    is_content_word,
    is_name,
    match_case,
    matches_outside_code,
    prose_words,
    tokenize,
)

NAMES_TRIED = 12  # So many other names are offered for a person or a place.
NAME_LISTS = {"a woman's name": "women", "a man's name": "men"}


class Detail(Variation):
    """A detail is told by English's grammar and lists, and is changed wherever it stands."""

    any_language = False
    may_change_label = reads_whole_text = True


class Names(Detail):
    """Gives a person another first name, of the same gender, wherever the name stands."""

    name = "name"
    variants = tuple(NAME_LISTS)
    may_change_label = False
    typical_share = 1.0

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        words = prose_words(text)
        present = {before_apostrophe(word.text.lower()) for word in words}
        for variant, title in NAME_LISTS.items() if present & first_names() else ():
            names = word_lists("names")[title]
            unused = [name for name in names if name.lower() not in present]
            for old in (_cased_like(name, text) for name in names if name.lower() in present):
                if starts := [word.start for word in words if re.fullmatch(f"{old}(?:['’][sS])?", word.text)]:
                    others = (_cased_like(other, old) for other in rng.sample(unused, min(len(unused), NAMES_TRIED)))
                    yield [offer(variant, [[(start, start + len(old), new) for start in starts] for new in others])]


# After these words, a place is where something happens, and no part of a title or of a team's name.
_PREPOSITION = re.compile(rf"(?i)\b(?:{'|'.join(listed('before-a-place'))}) $")
_PLACES = [place for places in word_lists("places").values() for place in places]
_ANY_PLACE = Phrases(_PLACES)
_NAME_GOES_ON = re.compile(r",? [A-Z][a-z]|(?i: city| times| state)\b")


class Places(Detail):
    """Names another city or country."""

    name = "place"
    variants = ("city", "country")

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        mentions = list(_ANY_PLACE.matches(text))
        # Two places may depend on each other, as a city does on its country.
        if len({found[0].lower() for found in mentions}) != 1:
            return
        first = mentions[0]
        is_a_setting = _PREPOSITION.search(text, max(0, first.start() - 10), first.start())
        if not is_a_setting or _NAME_GOES_ON.match(text, first.end()):
            return
        for variant, places in word_lists("places").items():
            if first[0].title() in places:
                others = rng.sample(places, NAMES_TRIED)
                ways = [[(*old.span(), _cased_like(new, old[0])) for old in mentions] for new in others]
                yield [offer(variant, ways)]


def _cased_like(name: str, old: str) -> str:
    return name.lower() if old.islower() else name.upper() if old.isupper() else name


NUMBER_WORDS = NUMBERS_IN_ORDER[2:11]
SHARES = (0.05, 0.1, 0.2, 0.25)  # A number moves up or down by these shares of itself, and by at least 1.
_NUMBER = re.compile(rf"\d+(?:\.\d{{2}})?|\b(?ai:{'|'.join(NUMBER_WORDS)})\b")
_MONEY = r"(?<=[$£€])[1-9][0-9]{0,5}|(?<!\S)[1-9][0-9]{0,5}(?= ?(?:[$£€]|USD|EUR|GBP))"
# A number in words often counts what the text goes on to name, so it changes only as a measure.
_IN_WORDS = rf"(?ai:{'|'.join(NUMBER_WORDS)})(?= (?:{'|'.join(listed('units'))})\b)"
_COUNT = rf"(?<!\S)(?:[1-9][0-9]{{0,2}}|{_IN_WORDS})(?= (?P<noun>[a-z]+)\b)"
_REFERENCE = "|".join(rf"(?<=\b(?ai:{word}) )[1-9][0-9]{{1,11}}" for word in listed("numbered-things"))
_AMOUNT = re.compile(rf"(?:{_MONEY}|{_REFERENCE}|{_COUNT})(?![\w/%-]|[,:]\d|\.\d{{3}})")


class Numbers(Detail):
    """Changes a sum of money, a count or an order's number a little.

    Ratings, years and codes stay, and so does a text with two numbers, since it may compare them.
    """

    name = "number"
    variants = ("larger", "smaller")

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        if len(_NUMBER.findall(text)) != 1:
            return
        for found in matches_outside_code(_AMOUNT, text):
            if found["noun"] is None or _is_counted(found["noun"]):
                yield [self.way(variant, (*found.span(), other)) for variant, other in _nearby(found[0])]


def _is_counted(word: str) -> bool:
    is_plural = any(base != word for base in grammar.lemmas(word, "NOUN"))
    return is_plural and is_content_word(word) and word not in listed("ratings")


def _nearby(written: str) -> Iterator[tuple[str, str]]:
    """Numbers close by, written as this one is. None is below 2, since the noun after it is a plural."""
    number = int(written) if written.isdecimal() else NUMBER_WORDS.index(written.lower()) + 2
    for step in sorted({max(1, round(share * number)) for share in SHARES}):
        for variant, other in (("larger", number + step), ("smaller", number - step)):
            if other >= 2 and written.isdecimal():
                yield variant, str(other)
            elif 2 <= other < len(NUMBER_WORDS) + 2:
                yield variant, match_case(NUMBER_WORDS[other - 2], written)


FEMININE = dict(pair.split() for pair in listed("genders")) | {"him": "her", "his": "her", "guy": "woman"}
MASCULINE = dict(pair.split()[::-1] for pair in listed("genders")) | {"her": "him", "hers": "his", "mum": "dad"}
TIED_TO_A_GENDER = re.compile(rf"(?i)\b(?:{'|'.join(listed('tied-to-a-gender'))})")
# No noun can follow where one of these does.
_STANDS_ALONE = re.compile(
    r"\s*(?:$|[.,;:!?)](?!\S*\w))|\s+(?!to do list|(?:in|on|out of) (?:law|screen|line|stage|office)|an? level)"
    rf"(?:{'|'.join(listed('after-a-pronoun'))})(?![\w'’-])"
)
# For each variant: the words that it replaces, those that it must not meet, and the lists of the old and new names.
CHANGES = {"to female": (FEMININE, MASCULINE, "men", "women"), "to male": (MASCULINE, FEMININE, "women", "men")}


class Genders(Detail):
    """Makes "he" a "she", a brother a sister, John a Mary and so on, or the other way round.

    A text stays as it is if it names anyone else, gives a surname or speaks of both genders, since the change could
    then garble it.
    """

    name = "gender"
    variants = ("to female", "to male")

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        words = prose_words(text)
        stems = [before_apostrophe(word.text.lower()) for word in words]
        if all(known.isdisjoint(stems) for known in (FEMININE.keys(), MASCULINE.keys(), first_names())):
            return
        if TIED_TO_A_GENDER.search(text):
            return
        for variant, (table, opposite, old_names, new_names) in CHANGES.items():
            indices = [index for index, stem in enumerate(stems) if stem in table]
            # With no determiner before it, a noun may be an exclamation, as in "oh man".
            are_people = all(
                stems[i] in listed("gendered-pronouns") or {*stems[max(0, i - 2) : i]} & {*listed("determiners")}
                for i in indices
            )
            if not are_people or opposite.keys() & stems:
                continue
            swaps = [change for i in indices if (change := _swapped(text, words[i], stems[i], table))]
            if len(swaps) < len(indices):
                continue
            if not _names_someone(text, words, stems):
                yield [offer(variant, [swaps])]
            elif spans := _sole_first_name(text, words, word_lists("names")[old_names]):
                names = rng.sample(word_lists("names")[new_names], NAMES_TRIED)
                yield [offer(variant, [sorted([*swaps, *((*span, name) for span in spans)]) for name in names])]


def _sole_first_name(text: str, words: Sequence[Token], names: Sequence[str]) -> list[tuple[int, int]]:
    """Each place where one of these names stands, if the text names nobody else and gives no surname."""
    spans_by_name = defaultdict(list)
    for word in words:
        stem = before_apostrophe(word.text)
        is_person = stem.lower() in first_names() or is_name(text, word.start, word.end)
        if is_person and stem not in _PLACES:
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


def _swapped(text: str, word: Token, stem: str, table: dict[str, str]) -> Change | None:
    """The change to one word. None if it is a "her" or a "his" that can be read in two ways."""
    new = table[stem]
    if stem in ("her", "his"):
        owns = _owns(text, word)
        if owns is None:
            return None
        new = ("his" if owns else "him") if stem == "her" else ("her" if owns else "hers")
    return word.start, word.start + len(stem), match_case(new, text[word.start : word.start + len(stem)])


def _owns(text: str, word: Token) -> bool | None:
    """Whether "her" or "his" belongs to a noun after it, as in "her card". None unless that is certain."""
    before = "".join(re.findall(r"(\w+)\s+$", text[max(0, word.start - 30) : word.start].lower()))
    rest = text[word.end : word.end + 40].lower()
    if _STANDS_ALONE.match(rest):
        # With nothing before it, it opens a phrase such as "her to do list".
        return False if before and before not in ("and", "or", "but") else None
    following = "".join(re.findall(r"^\s+([a-z]+(?:-[a-z]+)*)", rest))
    if following == "own":
        return True
    is_participle = not following.endswith("s") and any(base != following for base in grammar.lemmas(following, "VERB"))
    is_noun_phrase = is_content_word(following) and any(grammar.lemmas(following, pos) for pos in ("NOUN", "ADJ"))
    is_adverb = following in listed("times-and-places") or (
        following.endswith("ly") and not grammar.lemmas(following, "NOUN")
    )
    if word.text.lower() == "his" and before not in ("of", "is", "was", "are", "were", "be", "s"):
        is_small_word = following in FUNCTION_WORDS or grammar.lemmas(following, "ADV")  # As in "not his anymore".
        return True if is_noun_phrase or not is_small_word else None
    # Most verbs can take a person and then something more: "made her wait", "sent her money", "found her rude".
    verbs = set(grammar.lemmas(before, "VERB")).difference(listed("verbs-with-one-object"))
    is_known = not before or before in FUNCTION_WORDS or grammar.is_common(before)
    may_be_object = word.text.lower() == "her" and (bool(verbs) or not is_known)
    return True if is_noun_phrase and not (is_participle or is_adverb or may_be_object) else None


_NATIONALITY = Phrases(listed("nationalities"))
_PERSON_FOLLOWS = re.compile(rf"(?i) (?:{'|'.join(listed('people'))})s?\b")
_PERSON_IS = re.compile(rf"(?i)\b(?:i|he|she|we|{'|'.join(listed('people'))})(?: am| is| are| was| ?['’](?:m|s|re)) $")
_CLAUSE_ENDS = re.compile(r" ?[.,!?]|\s*$| and\b| but\b")


class Nationalities(Detail):
    """Gives a person another nationality.

    A language, a currency or a cuisine stays, since it may be what the text is about.
    """

    name = "nationality"
    variants = listed("nationalities")
    reads_whole_text = False

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        tokens = tokenize(text)
        for found in filter(_is_of_a_person, _NATIONALITY.matches(text)):
            index = [token.start for token in tokens].index(found.start())
            yield [offer(other, [swap(tokens, index, other.lower(), self.name)]) for other in self.variants]


def _is_of_a_person(found: re.Match[str]) -> bool:
    """As in "a French friend" or "my friend is French"."""
    text, (start, end) = found.string, found.span()
    is_said_of_one = _PERSON_IS.search(text, max(0, start - 20), start) and _CLAUSE_ENDS.match(text, end)
    return bool(is_said_of_one or _PERSON_FOLLOWS.match(text, end))
