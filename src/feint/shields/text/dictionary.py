"""How common a word is: in its language, in the user's own texts, and abroad.

Frequencies are on the Zipf scale, the base-10 logarithm of a word's count in a billion words: "the" has 7.7, and a
rare word 2. The lists come with `wordfreq` and `symspellpy`, and nothing is downloaded.

English is `curated`: it has a spelling dictionary, and counts of pairs of words. Any other language has only the
frequencies of what people write, which lack many right forms and compounds.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from importlib.resources import files
from itertools import chain, islice, product, takewhile

import numpy as np
import regex
import wordfreq
from numpy.typing import NDArray
from wordfreq.language_info import get_language_info

from feint.languages.en import grammar
from feint.languages.language import ENGLISH, Language
from feint.shields.text.alphabet import Alphabet, bare, is_letters, remembered, squeezed
from feint.storage import shipped

THRICE = re.compile(r"([^\W\d_])\1{2,}")
_DRAWN_OUT = re.compile(r"(.)\1\1|\d")
_NO_NUMBER = re.compile(r"0[^\W\d]\w+|\w*\d[^\W\d]+\d+")

BILLION = 9.0  # A Zipf frequency less this is the logarithm of a probability.
EVERYDAY = 3.3  # A word that is this common is meant as written, though no dictionary has it: "lol", "reddit".
RARELY_WRITTEN, COMMON_STEM, COMMON_WORD, GRAMMAR_WORD = 1.8, 3.8, 4.5, 5.6
SHORT = 4  # A word of so many letters is near to many others.
# Without a spelling dictionary, a word is trusted from this frequency on. Short strings are often written by chance.
TRUSTED, TRUSTED_BY_LENGTH = 2.0, {1: EVERYDAY, 2: EVERYDAY, 3: EVERYDAY, 4: 3.0, 5: 2.5}
# No rarer word is offered as a repair. One that a spelling dictionary has may be rarer than any other.
RAREST_TARGET, RAREST_EDITED_TARGET = 2.3, 1.8
COMMON_ABROAD, RAREST_BORROWED = 4.0, 2.6
COMMONEST_NAME, COMMONEST_SURNAME = 5.4, 4.0  # The second is for a word that is also a noun.
LATIN_LANGUAGES = "ca cs da de es fi fil fr hu id is it lt lv ms nb nl pl pt ro sh sk sl sv tr vi".split()
# These two keep a small vocabulary, or one stray typo in a large one, from making a word look common.
PRIOR_WORDS, DISCOUNT = 100_000, 0.7
WORDS_MODELLED, SMOOTHING = 60_000, 3
TABLES = files("feint") / "resources/text-shield/en"
ENGLISH_WORDS = "text-shield/en/words.toml"
# The other English tables serve every language, whose mail has English names, titles and footers too.
ONLY_ENGLISH = ("prefixes", "suffixes", "grammar-words", "sentence-words", "alike", "texting", "misspelling")


def share(zipf: float) -> float:
    return 10 ** (zipf - BILLION)


class Dictionary:
    """A language, with the words of the user's own texts. All words are `folded`."""

    def __init__(self, language: Language, counts: Mapping[str, int]) -> None:
        self.language = language
        self.counts = counts
        self.is_curated = language.is_english
        self.lists = word_lists(language)
        self.table = self.lists.table
        self.capitalises_nouns = bool(language.shield.get("capitalised-nouns"))
        self.zipf = remembered(self._zipf)
        self.behind_informal = remembered(self._behind_informal)
        self._total = sum(counts.values()) + PRIOR_WORDS

    def _zipf(self, word: str) -> float:
        """The word's frequency, or 0 if it has never been seen."""
        found = self.lists.share(word)
        if word in self.counts:
            found = max(found, (self.counts[word] - DISCOUNT) / self._total / 2)
        return math.log10(found) + BILLION if found else float(word in self.lists.edited)

    def trusts(self, word: str) -> bool:
        """Whether a word is taken to be spelt as it was meant."""
        if word in self.lists.edited or word in self.counts:
            return True
        least = EVERYDAY if self.is_curated else TRUSTED_BY_LENGTH.get(len(word), TRUSTED)
        return self.lists.share(word) >= share(least)

    def may_be_spelt_out(self, word: str) -> bool:
        """Whether letters that are all given, if with digits or gaps, may be meant. Long right words are often rare."""
        is_long = len(word) >= (5 if self.zipf(word) else 8) and is_letters(word)
        return self.trusts(word) or (is_long and not self.is_curated)

    def stands_alone(self, word: str) -> bool:
        """Whether it is a word of its own. Almost any one or two letters are some abbreviation, and do not count."""
        least = ({1: 7, 2: 5} if self.is_curated else {1: 6, 2: 5, 3: 4 * (word not in self.counts)}).get(len(word), 0)
        is_common = not least or self.lists.share(word) >= share(least)
        return self.trusts(word) and (is_common or (len(word) > 2 and self.zipf_abroad(word) > COMMON_ABROAD))

    def is_plain(self, word: str) -> bool:
        """Whether it needs no second look."""
        if self.lists.is_listed(word) or not self.stands_alone(word):
            return False
        if self.is_curated:
            return word in self.lists.edited or not (_DRAWN_OUT.search(word) or word.endswith("in"))
        return len(word) > 1 and self.is_beyond_doubt(word) and not _DRAWN_OUT.search(word)

    def is_beyond_doubt(self, word: str) -> bool:
        """Whether it is never taken for a slip. A rare word may be listed only because people often slip so."""
        return self.trusts(word) if self.is_curated else word in self.counts or self.zipf(word) >= EVERYDAY

    def _behind_informal(self, word: str) -> str | None:
        """The word behind one that is drawn out, as "sooo" is, or that has lost the last letter of "ing"."""
        lists, zipf = self.lists, self.zipf
        if word in lists.edited:
            return None
        if word.endswith("in") and len(word) > 4 and word + "g" in lists.edited:
            return word + "g" if zipf(word + "g") > max(2.5, zipf(word) + 0.5) else None
        runs = THRICE.split(word)
        if not 1 < len(runs) < 10 or not word.isalpha() or squeezed(word) in lists.interjections:
            return None
        choices = ((run, 2 * run) if place % 2 else (run,) for place, run in enumerate(runs))
        spellings = [*map("".join, product(*choices)), squeezed(word)]
        meant = [lists.listed_forms.get(spelling, (spelling,))[0] for spelling in spellings if len(spelling) > 1]
        # Of two common words, people draw out the one that has the letter twice: "tooo" is "too".
        best = max(meant, key=lambda found: (min(zipf(found), COMMON_WORD), len(found)), default="")
        # Other languages have three by rule: in a compound such as "Schifffahrt", or in a common form such as "copiii".
        cuts = (run.end() - 1 for run in THRICE.finditer(word) if len(run[0]) == 3 and run.end() < len(word) - 1)
        is_right = (
            any(self.trusts(word[:cut]) and self.trusts(word[cut:]) for cut in cuts) or zipf(word) > zipf(best) - 1
        )
        return best if self.is_plain(best) and (self.is_curated or not is_right) else None

    def is_riddled(self, word: str) -> bool:
        """Whether its digits spell a common word, and stand as no number would: "0d10". English has such codes."""
        is_no_number = not self.is_curated and len(word) >= SHORT and _NO_NUMBER.fullmatch(word)
        return bool(is_no_number) and max(map(self.zipf, self.lists.alphabet.spellings(word))) > COMMON_STEM

    def is_coined(self, word: str) -> bool:
        """Whether it is made of two words, or of one and an affix, as "backout" and "prerender" are."""

        def is_part(part: str) -> bool:
            return len(part) > 2 and self.trusts(part) and self.zipf(part) > (COMMON_WORD if len(part) < 4 else 2)

        return any(
            (is_part(word[cut:]) and (word[:cut] in self.table("prefixes") or is_part(word[:cut])))
            or (word[cut:] in self.table("suffixes") and (is_part(word[:cut]) or is_part(word[:cut] + "e")))
            for cut in range(2, len(word))
        )

    def is_seen_as_a_name(self, word: str) -> bool:
        """Whether a word that is written with a capital is listed, and so is meant as it stands."""
        return self.zipf(word) > RARELY_WRITTEN * self.capitalises_nouns

    def may_be_a_name(self, word: str) -> bool:
        """Whether it is no ordinary word, here or abroad."""
        if not self.is_curated:
            # Names travel, so English has them nearly as often.
            travels = self.zipf(word) < self.zipf_abroad(word) + 1.5 and not self.is_foreign(word)
            return (travels or self.zipf(word) < EVERYDAY) and not self.is_ordinary(word)
        is_foreign = len(word) > 3 and self.is_foreign(word)  # Any three letters are a word somewhere.
        return not self.is_ordinary(word) and not is_foreign and self.zipf(word) < COMMONEST_NAME

    def is_borrowed(self, word: str) -> bool:
        """Whether the language often has it, though only as a name: "Jaime", but not "Bitte"."""
        return not self.is_ordinary(word) and RAREST_BORROWED < self.zipf(word) < COMMONEST_SURNAME

    def is_ordinary(self, word: str) -> bool:
        return bool(_parts_of_speech(word)) or word in self.table("no-names") or word in self.lists.listed_forms

    def is_noun(self, word: str) -> bool:
        """Whether it may be a noun, and is no word of praise or blame."""
        parts = _parts_of_speech(word)
        return "NOUN" in parts and "ADV" not in parts and word not in grammar.compiled("polarities")

    def is_rare_noun(self, word: str) -> bool:
        return _parts_of_speech(word) == {"NOUN"} and self.is_noun(word) and self.zipf(word) < COMMONEST_SURNAME

    def affinity(self, first: str, second: str) -> float:
        """How much likelier two words are to follow each other than by chance, as a base-10 logarithm."""
        if not self.is_curated or "'" in first + second:
            return 0.0
        first_zipf, second_zipf = self.zipf(first), self.zipf(second)
        if not first_zipf or not second_zipf:
            return 0.0
        pairs, offset, rarest = _pairs()
        by_chance = first_zipf + second_zipf - BILLION - offset
        if together := pairs.get(f"{first} {second}"):
            return max(-1.0, min(2.0, math.log10(together) - by_chance))
        # The list ends at some frequency, so a missing pair tells only against two common words.
        return max(-1.0, min(0.0, math.log10(rarest) - 0.5 - by_chance))

    def is_foreign(self, word: str) -> bool:
        """Whether it is a common word of another language, and far rarer in this one."""
        return (abroad := self.zipf_abroad(word)) > COMMON_ABROAD and abroad > self.zipf(word) + 1

    def is_native(self, word: str) -> bool:
        """Whether it is a common word here, and less so abroad."""
        return self.zipf(word) > max(EVERYDAY, self.zipf_abroad(word))

    def zipf_abroad(self, word: str) -> float:
        """Its frequency in English. For English, the highest in another language, or 0 if it is common in none."""
        if self.is_curated:
            return _abroad()[0].get(word, 0.0)
        return math.log10(found) + BILLION if (found := ENGLISH.frequencies.get(word)) else 0.0

    def is_known_abroad(self, word: str) -> bool:
        """Whether another language has it, if only as a rare word."""
        if not self.is_curated:
            return self.zipf_abroad(word) > max(RAREST_BORROWED, self.zipf(word))
        hashes = _abroad()[1]
        return bool(hashes[hashes.searchsorted(hash(word)) % len(hashes)] == hash(word))


class WordLists:
    """What a shield knows of one language. Each list is read when it is first needed."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self.table = cache(self._table)
        self.folded = remembered(self._folded)

    def _folded(self, text: str) -> str:
        """A word in lower case, with straight apostrophes."""
        return self.language.lower(text).replace("’", "'")

    def unfolded(self, words: str, written: str) -> str:
        """Listed words as they are spelt: with elisions, a final sigma, and the "ß" or apostrophe that was written."""
        if not self.language.is_english:
            words = re.sub(
                r"(\w+) ", lambda word: f"{word[1]}'" if word[1] in self.table("elisions") else word[0], words
            )
            words = re.sub(r"σ\b", "ς", words.replace("ss", "ß", written.count("ß") * ("ß" not in words)))
        return words.replace("'", "’") if "’" in written else words

    @cached_property
    def has_whole_words(self) -> bool:
        """Whether it has a list of words as they stand between spaces. That of Korean has their parts."""
        return bool(self.language.frequencies) and get_language_info(self.language.code)["tokenizer"] == "regex"

    @cached_property
    def is_short(self) -> bool:
        """Whether its list ends among the everyday words."""
        return min(self.language.frequencies.values(), default=1) > share(RAREST_TARGET)

    def share(self, word: str) -> float:
        """A word's share of what people write, slang, names and common misspellings included."""
        if word.isascii() or self.language.is_english:
            return self.language.frequencies.get(word, 0.0)
        return self.language.frequencies.get(word) or self.language.frequency(word)

    def _table(self, *names: str) -> frozenset[str]:
        """One of the shield's own lists of words and phrases, or several together."""
        return frozenset(chain.from_iterable(map(self._entries, names)))

    def _entries(self, name: str) -> list[str]:
        own = [entry.replace("’", "'") for entry in self.language.shield.get(name, ())]
        if name in ONLY_ENGLISH and not self.language.is_english:
            return own
        if name in ("texting", "misspelling"):
            return [line for line in (TABLES / f"{name}.txt").read_text("utf-8").splitlines() if line[0] != "#"] + own
        return [*(entry.replace("_", " ") for entry in shipped(ENGLISH_WORDS).get(name, "").split()), *own]

    @cached_property
    def alphabet(self) -> Alphabet:
        return Alphabet(self.language, self._entries("alike"), self._entries("drawn-like"))

    @cached_property
    def edited(self) -> frozenset[str]:
        """The words of a spelling dictionary."""
        return frozenset(_symspell_list("frequency_dictionary_en_82_765.txt") if self.language.is_english else ())

    @cached_property
    def plain(self) -> frozenset[str]:
        """Words that need no second look, whatever the vocabulary. One look-up here spares several."""
        return frozenset(word for word in self.edited if len(word) > 2 and not self.is_listed(word))

    @cached_property
    def listed_forms(self) -> dict[str, tuple[str, str]]:
        """Each texting form and common misspelling, with what it stands for and its kind of repair."""
        lines = ((kind, *line.partition(":")) for kind in ("texting", "misspelling") for line in self._entries(kind))
        return {form: (meant, kind) for kind, meant, _, forms in lines for form in forms.split()}

    @cached_property
    def context_rules(self) -> dict[str, list[tuple[regex.Pattern[str], str]]]:
        """For each form that is texting only in some places: patterns that match there, each with what is meant."""
        groups = {name: f"(?:{'|'.join(words.split())})" for name, words in shipped(ENGLISH_WORDS)["groups"].items()}
        rules: dict[str, list[tuple[regex.Pattern[str], str]]] = {}
        for rule in shipped(ENGLISH_WORDS)["rules"] if self.language.is_english else ():
            where = re.sub(r"\{([a-z-]+)\}", lambda name: groups[name[1]], rule["where"])
            for form in rule["forms"].split():
                rules.setdefault(form, []).append((regex.compile(where.replace("_", form), regex.I), rule["meant"]))
        return rules

    def is_listed(self, word: str) -> bool:
        return word in self.listed_forms or word in self.context_rules

    @cached_property
    def interjections(self) -> frozenset[str]:
        """The `squeezed` forms of the words that are drawn out by custom."""
        return frozenset(map(squeezed, self.table("interjections")))

    def targets(self) -> Iterator[str]:
        """The words that a repair may lead to, the commonest first."""
        least, least_edited = share(RAREST_TARGET), share(RAREST_EDITED_TARGET if self.edited else RAREST_TARGET)
        misspelt = {form for form, (_, kind) in self.listed_forms.items() if kind == "misspelling"}
        others = "'" if not self.language.is_english else ""
        is_own = re.compile(f"[{''.join([*self.alphabet.letters, *self.alphabet.accented])}{others}]+(?:'t)?").fullmatch
        for word, found in takewhile(lambda entry: entry[1] >= least_edited, self.language.frequencies.items()):
            if (found >= least or word in self.edited) and is_own(word) and word not in misspelt:
                yield word

    @cached_property
    def _letter_runs(self) -> Counter[str]:
        """How often each run of up to four letters occurs in the commoner words, with a space at either end."""
        text = bare(f" {' '.join(islice(self.language.frequencies, WORDS_MODELLED))} ")
        runs = Counter(text[start : start + 4] for start in range(len(text)))
        for run, count in list(runs.items()):
            for length in range(len(run)):
                runs[run[:length]] += count
        return runs

    def oddness(self, word: str) -> float:
        """How unlike the language's words a string is: the logarithm of the odds against its letters."""
        text, runs, total = f" {bare(word)} ", self._letter_runs, 0.0
        for end in range(1, len(text)):
            chance = 0.01
            for start in range(end, max(end - 4, -1), -1):  # Each longer run refines the shorter one's estimate.
                chance = (runs[text[start : end + 1]] + SMOOTHING * chance) / (runs[text[start:end]] + SMOOTHING)
            total -= math.log10(chance)
        return total


word_lists = cache(WordLists)


def _parts_of_speech(word: str) -> set[str]:
    return {part for part, words in grammar.compiled("lemmas").items() if word in words}


@cache
def _pairs() -> tuple[dict[str, int], float, int]:
    """The counts of common pairs of words, what makes a count's logarithm a Zipf frequency, and the lowest count."""
    counts = _symspell_list("frequency_bigramdictionary_en_243_342.txt")
    # The listed pairs make up about two thirds of running text.
    return counts, BILLION - math.log10(1.5 * sum(counts.values())), min(counts.values())


def _symspell_list(name: str) -> dict[str, int]:
    lines = (files("symspellpy") / name).read_text(encoding="utf-8-sig").splitlines()
    return {entry: int(count) for entry, _, count in (line.rpartition(" ") for line in lines)}


@cache
def _abroad() -> tuple[dict[str, float], NDArray[np.int64]]:
    """The words of the other languages in Latin letters: each common one's highest frequency, and all their hashes.

    The hashes are sorted, and take a tenth of the memory that the words would.
    """
    highest: dict[str, float] = {}
    hashes = []
    paths = wordfreq.available_languages("small")
    for language in LATIN_LANGUAGES:
        # Each band of a list is a hundredth of a Zipf point rarer than the one before.
        bands = wordfreq.read_cBpack(paths[language])
        hashes.append(np.fromiter(map(hash, chain.from_iterable(bands)), np.int64))
        for index, band in enumerate(bands[: round(100 * (BILLION - COMMON_ABROAD))]):
            zipf = BILLION - index / 100
            highest.update({word: zipf for word in band if highest.get(word, 0.0) < zipf})
    return highest, np.sort(np.concatenate(hashes))
