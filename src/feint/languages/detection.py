"""Which language each text is in, by py3langid's model of 139 languages (after Lui and Baldwin 2012).

One short text says little: "ok" or a brand is any language's. So a file's languages are found first, from all its
texts, and these are then far likelier for each one than any other language is. The model takes a while to load, so
where English is expected, it is not asked about a text whose words are English.
"""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import islice
from statistics import geometric_mean, mode
from typing import Any, TypeVar

from feint.errors import FeintError
from feint.languages.language import ENGLISH, Language, language, same_language
from feint.options import catalogue as option
from feint.progress import loading, warn
from feint.text.words import FUNCTION_WORDS, TEXTS_KEPT

T = TypeVar("T")
READ, SAMPLED = 1000, 2000  # So many characters of a text are read, and so many texts of a file.
GLANCED = 300  # So many texts show that a file is English. A row that is not is still told apart on its own.
SURE = 0.8
ENOUGH_LETTERS = 16  # Fewer may be a name or a borrowed word, however sure the model is.
FEWEST_TEXTS, LEAST_SHARE = 2, 0.03  # A file's further language has so many texts that are surely in it.
PLAINLY_ENGLISH = 0.75  # The share of English words that leaves no doubt.
RULED_OUT = 0.005  # With a smaller chance, a text is not in a language that was expected.
COMMONER = 3  # A row leaves its file's language if its words are so many times as common in another, on average.
UNSEEN = 1e-8  # The share of a word that a word list lacks.
COMMON, RARE = 5, 0.05  # How likely a language is with a pack, and without a word list, against the others.
UNKNOWN = "und"  # The code for a language that the model cannot name.
_NO_PROSE = re.compile(r"(?s)```.*?(?:```|$)|`[^`\n]*`|<[^<>\n]*>|(?:https?://|www\.|@)[!-~]+|[\d\ud800-\udfff]")
_WORD = re.compile(r"[^\W_]{3,}")  # Shorter words are any language's.
_ACCENTED = re.compile("[à-öø-ɏḀ-ỿ]")
_LATIN = re.compile(f"[a-z]+|{_ACCENTED.pattern}")


class Guess:
    """What a text's letters and words say of its language, outside its links and code."""

    def __init__(self, text: str) -> None:
        prose = _NO_PROSE.sub(" ", unicodedata.normalize("NFKC", text))
        self.prose = " ".join(prose.replace("İ", "i").lower().split())[:READ]
        rest = _LATIN.sub("", self.prose)
        latin, others = len(self.prose) - len(rest), sum(map(str.isalpha, rest))
        # Other scripts borrow Latin names and terms, and are seldom borrowed, so their letters count for more.
        self.is_latin = latin >= 3 * others
        self.letters = latin if self.is_latin else 4 * others
        self._read = self.prose if self.is_latin else rest

    @cached_property
    def english_share(self) -> float:
        """The share of its words that are in the English dictionary. A function word counts twice."""
        words = _spread(_WORD.findall(self.prose), 30)
        known = sum(2 if word in FUNCTION_WORDS else ENGLISH.is_word(word) for word in words)
        return known / len(words) if words else 1.0

    def may_be_english(self, among_english: bool = False) -> bool:
        """Among English texts, names and jargon may be half of one, unless it has accents."""
        least = 0.5 if among_english and not _ACCENTED.search(self.prose) else PLAINLY_ENGLISH
        return self.is_latin and (self.letters < ENOUGH_LETTERS or self.english_share >= least)

    @cached_property
    def chances(self) -> Mapping[str, float]:
        """The model's, by code, from the likeliest. They are squared, since it is too timid about short texts."""
        model, priors = _model()
        odds: dict[str, float] = {}
        for label, chance in model.rank(self._read)[:12]:
            code, prior = priors[label]
            odds[code] = odds.get(code, 0) + prior * chance**2
        if "en" in odds and self.letters >= ENOUGH_LETTERS:
            odds["en"] *= min(1, 0.1 + self.english_share)  # The dictionary is a second witness.
        total = sum(odds.values())
        return {code: odds[code] / total for code in sorted(odds, key=odds.__getitem__, reverse=True)}

    @property
    def best(self) -> str:
        return next(iter(self.chances))

    @property
    def is_sure(self) -> bool:
        return self.letters >= ENOUGH_LETTERS and self.best != UNKNOWN and self.chances[self.best] >= SURE

    def rules_out(self, expected: Language) -> bool:
        return self.is_sure and self.chances.get(expected.code, 0) < RULED_OUT and self.is_not_in(expected)

    def is_not_in(self, expected: Language) -> bool:
        """Whether its words bear out the model's guess of another language. One odd spelling can mislead the model."""
        other, words = language(self.best), _spread(re.findall(r"\w+", self.prose), 30)
        if expected.is_english or not words or not all(one.spaced and one.word_list for one in (expected, other)):
            return True
        ratios = ((other.frequency(word) or UNSEEN) / (expected.frequency(word) or UNSEEN) for word in words)
        return geometric_mean(ratios) >= COMMONER


_remembered_guess = lru_cache(maxsize=4 * TEXTS_KEPT)(Guess)


def guess(text: str) -> Guess:
    """Only the start is read, and so the cache holds no long text."""
    return _remembered_guess(text[: 4 * READ])


@dataclass(frozen=True)
class Languages:
    """The languages of one file or shield. With none, English is expected."""

    all: tuple[Language, ...] = ()  # The commonest first.
    is_told: bool = False  # The user named them, so a text can be in no other.
    is_mistaken: bool = False  # Most texts are in a script that none of them has. Those are in no known language.

    @classmethod
    def of(cls, texts: Iterable[str], told: "option.Language | Languages | None" = None) -> "Languages":
        """The languages that `--language` names, or else those of the texts. Without any words, that is English."""
        if isinstance(told, Languages):
            return told
        if told is not None:
            return cls(_named(told), is_told=True)
        texts = list(texts)
        if _are_english(_guesses(texts, GLANCED)):
            return cls((ENGLISH,))
        sample = _guesses(texts, SAMPLED)
        counts = Counter(guessed.best for guessed in sample if guessed.is_sure)
        unsure = [guessed for guessed in sample if not guessed.is_sure]
        if rest := len(unsure) > counts.total() and _likeliest(_together(unsure)):
            counts[rest] += len(unsure)
        least = max(FEWEST_TEXTS, LEAST_SHARE * counts.total())
        codes = [code for rank, (code, count) in enumerate(counts.most_common()) if not rank or count >= least]
        first = language(codes[0])
        others = Counter(one.best for one in sample if one.is_sure and one.best in codes[1:] and one.is_not_in(first))
        return cls(
            tuple(language(code) for code in codes if code == first.code or others[code] >= least or code == rest)
        )

    def checked(self, texts: Iterable[str]) -> "Languages":
        """These, with a warning if the user named them and most of the texts are surely in another."""
        sample = _guesses(list(texts), 100) if self.is_told else []
        if not sample or (ENGLISH in self.all and 2 * sum(one.may_be_english() for one in sample) >= len(sample)):
            return self
        told = f"--language {','.join(one.code for one in self.all)}"
        if 2 * sum(map(self._lacks_script, sample)) > len(sample):
            warn(
                f"{told}: most rows are in another script, so they do not count as tried; leave it out to detect theirs"
            )
            return replace(self, is_mistaken=True)
        # The model would take a language that it does not know for another.
        if {one.code for one in self.all} <= {code for code, _ in _model()[1].values()}:
            others = [one.best for one in sample if all(map(one.rules_out, self.all))]
            if 2 * len(others) > len(sample):
                warn(f"{told}: most rows seem to be in {language(mode(others)).name}; leave it out to detect theirs")
        return self

    def _lacks_script(self, guessed: Guess) -> bool:
        return bool(guessed.letters) and not any(_may_write(one, guessed) for one in self.all)

    def of_text(self, text: str) -> Language:
        """The likeliest language of a text. That is one of these, unless it is surely in another."""
        own = self.all or (ENGLISH,)
        if self.is_mistaken and self._lacks_script(guess(text)):
            return language(UNKNOWN)
        if self.is_told and len(own) == 1:
            return own[0]
        guessed = guess(text)
        if len(own) == 1 and own[0].is_english and guessed.may_be_english(among_english=bool(self.all)):
            return own[0]
        # An English file may quote Japanese, but a text that is all in another script is never English.
        fitting = [one for one in own if guessed.is_latin or not _is_latin(one)]
        likeliest = max(fitting or own, key=lambda one: guessed.chances.get(one.code, 0) * bool(guessed.letters))
        is_ruled_out = not fitting or guessed.rules_out(likeliest)
        return language(_likeliest(guessed)) if is_ruled_out and not self.is_told else likeliest


def _guesses(texts: list[str], most: int) -> list[Guess]:
    return [guessed for guessed in map(guess, _spread(texts, most)) if guessed.letters]


def _are_english(sample: list[Guess]) -> bool:
    """Many a foreign text is half English, so half of the least share is reason enough to ask the model."""
    doubtful = sum(not guessed.may_be_english(among_english=True) for guessed in sample)
    whole = _together(sample)
    is_english = whole.is_latin and whole.english_share >= PLAINLY_ENGLISH
    return is_english and doubtful < max(FEWEST_TEXTS, LEAST_SHARE * len(sample) / 2)


def _together(guesses: list[Guess]) -> Guess:
    """One guess for many texts. A word that recurs, as in "item 1", "item 2", says no more."""
    words = (word for guessed in _spread(guesses, 50) for word in guessed.prose.split()[:10])
    return Guess(" ".join(dict.fromkeys(words)))


def _spread(items: list[T], most: int) -> list[T]:
    return items[:: len(items) // most + 1]


def _likeliest(guessed: Guess) -> str:
    """A few Latin letters are English unless the model is sure. Other text that it doubts is in no known language."""
    if guessed.may_be_english() and guessed.chances[guessed.best] < SURE:
        return ENGLISH.code
    return guessed.best if guessed.chances[guessed.best] > 0.3 else UNKNOWN


def _named(told: option.Language) -> tuple[Language, ...]:
    names = [told] if isinstance(told, os.PathLike) else told.split(",") if isinstance(told, str) else told
    listed = list(names) if isinstance(names, Iterable) else []
    if not listed or not all(isinstance(name, str | os.PathLike | Language) for name in listed):
        raise FeintError(f"--language: expected codes such as de, or packs' files, not {told!r:.60}")
    stripped = (name.strip() if isinstance(name, str) else name for name in listed)
    found = (name if isinstance(name, Language) else language(name) for name in stripped)
    return tuple({one.code: one for one in found}.values())


def _is_latin(one: Language) -> bool:
    return one.code != UNKNOWN and one.script == "Latn"


def _may_write(one: Language, guessed: Guess) -> bool:
    """Whether the text is in one of the language's scripts. Without a word list, those are not known for sure."""
    scripts = {"LATIN"} if guessed.is_latin else _scripts_in(guessed.prose) - {"LATIN"}
    return not one.word_list or not scripts.isdisjoint(_own_scripts(one))


@cache
def _own_scripts(one: Language) -> set[str]:
    """Those of its commonest words, of its keyboard, and of the user's pack."""
    commonest = islice(one.frequencies, 20)
    return _scripts_in("".join([*commonest, *one.keyboard, one.own_pack]))


def _scripts_in(text: str) -> set[str]:
    """Unicode's name for a letter opens with its script."""
    return {unicodedata.name(letter, "").partition(" ")[0] for letter in set(text) if letter.isalpha()}


@cache
@loading()
def _model() -> tuple[Any, dict[str, tuple[str, float]]]:
    """With it, the code and the prior of each of its labels."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    model = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    known = {label: Language(same_language(label)) for label in model.labels}
    priors = {one: COMMON if one.has_pack else 1 if one.word_list else RARE for one in known.values()}
    return model, {label: (one.code, priors[one]) for label, one in known.items()}
