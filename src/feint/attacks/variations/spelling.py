"""The variations that spell a word in another way.

`misspelling` is what people write when they do not know a spelling, `typo` is a slip of the finger, and `texting` is
the spelling of chats. `disguise` is made on purpose: it keeps a word readable and hides it from a filter, as in "fr3e".

`accents` and `script` are habits of a writer or of a keyboard, and so hold throughout a text. English has neither.
"""

import random
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import islice

from feint.attacks.protocols import NEEDS_PACK, Change, Changes, ListedVariation, Offer, T, Variation, offer
from feint.attacks.variations import is_common, ordinary_words, plain_words, respelt, word_set
from feint.data.splits import in_turn
from feint.languages.en import grammar
from feint.languages.language import ENGLISH, Language
from feint.text.edits import Edit
from feint.text.words import Token, is_name, is_spelt_out, match_case, outside_code, prose_words

SHORTEST_WORD = 5  # With one error, a shorter word might no longer be recognised.
LONGEST_WORD = 64  # Anything longer is no real word.


def _listed_places(variation: Variation, name: str, text: str) -> defaultdict[int, list[Offer]]:
    """What the list of this name offers, by where it starts. Each of the list's sections is a variant."""
    places: defaultdict[int, list[Offer]] = defaultdict(list)
    language = variation.language
    for variant in language.alternatives.get(name, ()):
        for change in language.alternatives[name][variant].changes(text) if variant in variation.variants else ():
            # An input method gives "変身" for "返信", and a short message has too little around it to show the error.
            if not (variant == "same sound" and change[2][1:] and is_common(change[2], language)):
                places[change[0]].append(offer(variant, [[change]]))
    return places


@lru_cache(maxsize=100_000)
def spelling_errors(word: str, language: Language = ENGLISH) -> list[tuple[str, str]]:
    """The misspellings of a lower-case word, each after its variant. None is another word, which would mislead."""
    variants = {
        word[: found.start()] + (found.expand(choice) if "\\" in choice else choice) + word[found.end() :]: variant
        for variant, pattern, choices in (_rules(language) if SHORTEST_WORD <= len(word) <= LONGEST_WORD else ())
        for found in pattern.finditer(word)
        for choice in choices
    }
    return [(variant, spelt) for spelt, variant in variants.items() if spelt != word and not language.is_word(spelt)]


@cache
def _rules(language: Language) -> list[tuple[str, re.Pattern[str], list[str]]]:
    signs = {"C": "[bcdfghjklmnpqrstvwxz]", "V": "[aeiou]", "END": "(?=(?:s|d|ed|ly|ing)?$)"}
    return [
        (variant, re.compile(re.sub("C|V|END", lambda sign: signs[sign[0]], pattern)), choices.split() or [""])
        for variant, rules in language.tables.get("misspellings", {}).items()
        for pattern, choices in rules.items()
    ]


class Misspellings(ListedVariation):
    """Misspells words as people do: by sound, with a letter doubled or left out, or as a word that sounds alike."""

    name = "misspelling"
    needs = NEEDS_PACK
    typical_share = 0.1

    def variants_in(self, language: Language) -> Collection[str] | None:
        return {**language.tables.get("misspellings", {}), **language.alternatives.get("misspelling", {})} or None

    def slots(self, text: str, rng: random.Random) -> list[list[Offer]]:
        language, places = self.language, _listed_places(self, "misspelling", text)

        def by_rule(word: Token, errors: list[tuple[str, str]], variants: Collection[str]) -> Iterator[Changes]:
            for variant, spelt in errors:
                if variant in variants:
                    yield [(word.start, word.end, language.match_case(spelt, word.text))]

        for word in ordinary_words(text, language):
            if errors := spelling_errors(language.lower(word.text), language):
                places[word.start].append(partial(by_rule, word, errors))
        return [places[start] for start in sorted(places)]


DROPPED_G, STRETCHED = "dropped g", "stretched letters"


class Texting(ListedVariation):
    """Spells as in a chat: "pls", "u", "wanna", "nothin" or "sooo"."""

    name = "texting"
    needs = NEEDS_PACK

    def variants_in(self, language: Language) -> Collection[str] | None:
        return (*language.alternatives.get("texting", ()), *[DROPPED_G, STRETCHED] * language.is_english) or None

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        places = _listed_places(self, "texting", text)
        for change in _dropped_gs(text) if DROPPED_G in self.variants else ():
            places[change[0]].append(offer(DROPPED_G, [[change]]))
        yield from (places[start] for start in sorted(places))
        if STRETCHED in self.variants:  # The stretched words share one slot, since a text seldom has two.
            yield [offer(STRETCHED, ([change] for change in _stretchings(text)))]


def _dropped_gs(text: str) -> Iterator[Change]:
    for start, end, word in ordinary_words(text, ENGLISH):
        lower = word.lower()
        if lower.endswith("ing") and any(base != lower for base in grammar.lemmas(lower, "VERB")):
            # The apostrophe keeps "robing" from becoming "robin".
            yield start, end, word[:-1] + "'" * grammar.is_english_word(lower[:-1])


def _stretchings(text: str) -> Iterator[Change]:
    """The last letter is stretched or, in a short word, the first vowel, which mostly has the stress there."""
    stressed = word_set("stretched-words", ENGLISH)
    for start, end, word in prose_words(text):
        if (lower := word.lower()) in stressed and not is_name(text, start, end):
            yield start, end, match_case(lower + 2 * lower[-1], word)
            vowels = [found.start() for found in re.finditer(r"[aeiou]+(?!$)", lower)]
            if 1 <= len(vowels) <= 2 and len(lower) <= 7 and (first := vowels[0]):
                yield start, end, match_case(lower[:first] + 2 * lower[first] + lower[first:], word)


# The shortest word for each slip. In a shorter one, a wrong or missing letter leaves too little to go by.
SLIPS = {"neighbouring key": 5, "swapped letters": 4, "dropped letter": 7, "repeated letter": 4}
TYPOS_PER_WORD = 8


class Typos(Variation):
    """Makes slips of the finger: a neighbouring key, or a swapped, dropped or repeated letter."""

    name = "typo"
    needs = "an alphabet, and spaces between words"
    variants = tuple(SLIPS)
    typical_share = 0.1

    def variants_in(self, language: Language) -> Collection[str] | None:
        return SLIPS if language.keyboard else None

    def slots(self, text: str, rng: random.Random) -> list[list[Offer]]:
        return [[partial(self._slips, word, rng)] for word in plain_words(text, self.language)]

    def _slips(self, word: Token, rng: random.Random, variants: Collection[str]) -> list[Changes]:
        # A finger slips in rare words too. An unknown word with a capital is a name that opens its sentence.
        if word.text.istitle() and not is_common(word.text, self.language):
            return []
        wanted = [alike for variant, alike in slips(word.text, self.language).items() if variant in variants]
        chosen = _spread(wanted, TYPOS_PER_WORD, rng)
        return [[(word.start + start, word.start + end, letters)] for start, end, letters in chosen]


@lru_cache(maxsize=20_000)
def slips(word: str, language: Language = ENGLISH) -> dict[str, list[Change]]:
    """The slips in a word, by their variant.

    The first letter stays, as it does in most real typos. A slip that spells another word is left out, since a reader
    would take it at its word.
    """
    readable = {slip for slip in SLIPS if _stays_readable(word, slip, language)}
    # Without a dictionary, even the rarest word that was ever counted is avoided.
    is_word = language.is_word if language.is_english else language.frequency
    found = _any_slips(word, language) if readable and len(word) <= LONGEST_WORD else ()
    by_spelling = {word[: change[0]] + change[2] + word[change[1] :]: (variant, change) for variant, change in found}
    by_variant = defaultdict(list)
    for spelt, (variant, change) in by_spelling.items():
        if spelt != word and variant in readable and not is_word(spelt):
            by_variant[variant].append(change)
    return by_variant


def _any_slips(word: str, language: Language) -> Iterator[tuple[str, Change]]:
    for at, letter in enumerate(word):
        if at and letter.isalpha():
            for key in filter(str.isalpha, language.neighbouring_keys(language.lower(letter))):
                yield "neighbouring key", (at, at + 1, language.match_case(key, letter))
            if not _is_mark(word[at + 1 : at + 2]):  # A mark, such as a Hindi vowel, must not lose its letter.
                yield "dropped letter", (at, at + 1, "")
            yield "repeated letter", (at, at + 1, 2 * letter)
            if word[at + 1 : at + 2].isalpha() and not _is_mark(word[at + 2 : at + 3]):
                yield "swapped letters", (at, at + 2, word[at + 1] + letter)
        elif _is_vowel_sign(letter):
            for sign in filter(_is_vowel_sign, language.neighbouring_keys(letter)):
                yield "neighbouring key", (at, at + 1, sign)


def _stays_readable(word: str, slip: str, language: Language) -> bool:
    """Outside English a word needs a letter more, as endings take up some, and two in a script without vowels."""
    if language.is_english or slip == "repeated letter":
        return len(word) >= SLIPS[slip]
    # One key types a part of a Korean syllable.
    letters = unicodedata.normalize("NFD", word) if slip == "neighbouring key" else word
    keys = sum(letter.isalpha() or _is_vowel_sign(letter) for letter in letters)
    return keys >= SLIPS[slip] + 1 + _runs_leftwards(word[0])


def _is_vowel_sign(character: str) -> bool:
    """The Indic scripts write most vowels as marks. Each has a key of its own, and is read as a letter is."""
    return _is_mark(character) and "VOWEL SIGN" in unicodedata.name(character, "")


def _is_mark(character: str) -> bool:
    return character > "\x7f" and unicodedata.category(character).startswith("M")


def _spread(sorts: Iterable[Sequence[T]], count: int, rng: random.Random) -> Iterator[T]:
    """At most `count` of the options, taking a random one of each sort in turn."""
    return islice(in_turn(rng.sample(alike, min(count, len(alike))) for alike in sorts), count)


LEFT_OUT, WRITTEN_OUT, DECOMPOSED = "left out", "written out", "decomposed"
# Without its accents, a word is another one if that form is at least so frequent beside its own: "schön" and "schon".
# A short word has many more such twins, and less in it to go by.
OTHER_WORD, OTHER_SHORT_WORD, SHORT = 0.25, 0.02, 4


class Accents(Variation):
    """Leaves accents out, writes them out as in "ae", or stores each apart from its letter, as some systems do."""

    name = "accents"
    needs = "a language with accents"
    variants = (LEFT_OUT, WRITTEN_OUT, DECOMPOSED)
    reads_whole_text = True

    def variants_in(self, language: Language) -> Collection[str] | None:
        if language.is_english or not language.spaced:
            return None
        return Accents.variants if WRITTEN_OUT in language.tables["accents"] else (LEFT_OUT, DECOMPOSED)

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        if not text.isascii():
            words = [word for word in self.language.words(text) if not word.text.isascii()]
            yield [offer(one, [respelt(words, partial(_reaccented, one, self.language))]) for one in self.variants]


@lru_cache(maxsize=100_000)
def _reaccented(variant: str, language: Language, word: str) -> str:
    if variant == DECOMPOSED:
        return unicodedata.normalize("NFD", word)
    composed = unicodedata.normalize("NFC", word)
    usual = _translated(composed, language.tables["optional-marks"], language) if variant == LEFT_OUT else composed
    plain = _translated(usual, language.tables["accents"][variant], language)
    plain = "".join(map(_bare, plain)) if variant == LEFT_OUT else plain
    # The frequencies do not tell "ß" from "ss", nor need they: whoever writes one for the other means the same.
    is_another = plain.casefold() != usual.casefold() and language.is_word(plain)
    share = OTHER_SHORT_WORD if len(composed) <= SHORT and variant == LEFT_OUT else OTHER_WORD
    return word if is_another and language.frequency(plain) >= share * language.frequency(word) else plain


def _translated(word: str, table: dict[str, str], language: Language) -> str:
    """A capital follows its small letter, unless the table has it too."""

    def written(letter: str) -> str:
        if letter in table or (lower := language.lower(letter)) not in table:
            return table.get(letter, letter)
        return table[lower].capitalize()

    other = "".join(map(written, word))
    return other.upper() if word.isupper() else other


def _bare(letter: str) -> str:
    """In other scripts, what Unicode takes for an accent makes a letter of its own, as in the Russian "й"."""
    has_accent = unicodedata.name(letter, "").startswith(("LATIN", "GREEK"))
    return unicodedata.normalize("NFD", letter)[0] if has_accent else letter


WIDTHS = ("full-width letters and digits", "half-width letters and digits")
KANA = ("hiragana for katakana", "half-width katakana")
HAN = ("traditional characters", "simplified characters")
VARIANTS_BY_SCRIPT = {"Jpan": (*KANA, *WIDTHS), "Hans": (*HAN, *WIDTHS), "Hant": (*HAN, *WIDTHS)}


class Scripts(Variation):
    """Writes hiragana for katakana, another width, or traditional Chinese characters for simplified ones."""

    name = "script"
    needs = "Japanese or Chinese"
    variants = (*KANA, *HAN, *WIDTHS)
    reads_whole_text = True

    def variants_in(self, language: Language) -> Collection[str] | None:
        return None if language.spaced else VARIANTS_BY_SCRIPT.get(language.script)

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        yield [lambda variants: (respelt(outside_code(text), _converter(variant)) for variant in variants)]


@cache
def _converter(variant: str) -> Callable[[str], str]:
    if variant in HAN:
        from opencc import OpenCC

        return OpenCC("s2tw" if variant == HAN[0] else "t2s").convert
    import jaconv

    if variant in KANA:
        return jaconv.kata2hira if variant == KANA[0] else jaconv.z2h
    return partial(jaconv.h2z if variant == WIDTHS[0] else jaconv.z2h, kana=False, ascii=True, digit=True)


INVISIBLE = ("\u200b", "\u00ad")  # These are a zero-width space and a soft hyphen.
DISGUISES_PER_WORD = 48
_IN_COMMON_FONTS = re.compile(r"[^\u1100-\u303f\ua000-\U0010ffff]")


class Disguises(Variation):
    """Hides words from a filter, while people can still read them."""

    name = "disguise"
    typical_share = word_limit = 1.0

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Edit]]:
        for word in filter(is_spelt_out, self.language.tokens(text)):
            by_kind = defaultdict(list)
            for edit in disguises(word, self.language):
                by_kind[edit.kind].append(edit)
            yield list(_spread(by_kind.values(), DISGUISES_PER_WORD, rng))


def disguises(token: Token, language: Language = ENGLISH) -> Iterator[Edit]:
    """A look-alike, digit or sign for a letter, or a space, dot, hyphen or invisible character inside the word."""
    for offset, letter in enumerate(token.text, token.start):
        yield from (Edit(offset, offset + 1, other, kind) for kind, other in _stand_ins(letter, language))
        if offset > token.start and not _is_mark(letter):
            yield from (Edit(offset, offset, mark, "split") for mark in " .-")
    middle = (token.start + token.end) // 2  # A model strips these or does not, wherever they stand.
    while _is_mark(token.text[middle - token.start :][:1]):
        middle += 1
    yield from (Edit(middle, middle, mark, "invisible") for mark in INVISIBLE)


@cache
def _stand_ins(letter: str, language: Language) -> list[tuple[str, str]]:
    """Each after its sort. A letter of another script gets those that Unicode lists as confusable with it."""
    listed = [(kind, others[letter]) for kind, others in language.tables["disguises"].items() if letter in others]
    if listed or letter.isascii() or language.is_english:
        return listed
    from confusable_homoglyphs.confusables import confusables_data

    # It writes a letter that runs from right to left between two marks of direction.
    entries = confusables_data.get(letter) or confusables_data.get(f"\u200e{letter}\u200e", ())
    others = filter(_IN_COMMON_FONTS.fullmatch, (entry["c"].strip("\u200e") for entry in entries))
    same_direction = (one for one in others if one.isalnum() and _runs_leftwards(one) == _runs_leftwards(letter))
    return [("digit" if other.isdigit() else "look-alike", other) for other in sorted(same_direction)[:2]]


def _runs_leftwards(character: str) -> bool:
    return unicodedata.bidirectional(character) in ("R", "AL")
