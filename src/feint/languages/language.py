"""A language as data: its letters, its words' frequencies, and the remarks and lists of its pack.

A pack is `resources/languages/CODE.toml`, or a file of the user's. It lies over `any.toml`, and a user's pack lies over
the shipped one of its language too.
"""

import difflib
import graphlib
import math
import os
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache, reduce
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from feint.errors import FeintError
from feint.progress import loading
from feint.storage import PathLike
from feint.text import words
from feint.text.words import TEXTS_KEPT, Phrases, Token, is_name, is_unspaced, match_case

RESOURCES = Path(__file__).parents[1] / "resources"
PLACES = ("before", "after")
LEAST_SHARE = 2e-7  # A rarer entry of wordfreq's is as often a misspelling as a word.
LONGEST_RUN = 1000  # MeCab's time grows with the square of a run of unknown letters.
_KNOWN: dict[tuple[str, str], "Language"] = {}
_DOTLESS_I = ("tr", "az")  # Unicode's SpecialCasing names these two.


class Remark(NamedTuple):
    """Something that people put before or after a text."""

    place: str
    text: str

    def __str__(self) -> str:
        return f"{self.place}: {self.text}"


@dataclass(frozen=True, eq=False)
class Language:
    """One language. Its files are read when they are first needed, and a part that they lack is empty."""

    code: str
    own_pack: str = field(default="", repr=False)  # The text of the user's pack, which so travels with it.

    def __new__(cls, code: str, own_pack: str = "") -> "Language":
        """Equal languages are one object, which reads its files once."""
        return _KNOWN.setdefault((code, own_pack), super().__new__(cls))

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return Language, (self.code, self.own_pack)

    @cached_property
    def is_english(self) -> bool:
        return self.code == "en"

    @cached_property
    def has_pack(self) -> bool:
        return bool(self.own_pack) or (RESOURCES / f"languages/{self.code}.toml").is_file()

    @cached_property
    def _parts(self) -> dict[str, Any]:
        beneath: dict[str, Any] = {"keyboard": _shipped("any")["keyboards"].get(self.code, _shipped("any")["keyboard"])}
        beneath["lists"] = _shipped("any")["lists-by-language"].get(self.code, {})
        if self.is_english:
            beneath["lists"] = {
                "negations": sorted(words.NEGATIONS),
                "function-words": sorted(words.FUNCTION_WORDS),
                "number-words": list(words.NUMBERS_IN_ORDER),
            }
        if not self.spaced:
            beneath["keyboard"] = []
        return reduce(_laid_over, (_shipped("any"), beneath, _shipped(self.code), tomllib.loads(self.own_pack)))

    @cached_property
    def name(self) -> str:
        """Its name in English."""
        return self._parts.get("name") or _registered_names().get(self.code, self.code)

    @cached_property
    def script(self) -> str:
        """The code of its usual script in CLDR, such as "Latn" or "Jpan"."""
        import langcodes

        return langcodes.get(self.code).maximize().script or "" if _is_registered(self.code) else ""

    @property
    def keyboard(self) -> list[str]:
        """The rows of letters, from the top. A language that is typed through an input method has none."""
        return self._parts["keyboard"]

    @property
    def remarks(self) -> Mapping[str, dict[str, Any]]:
        """By the name of their variation, the remarks for each of the `PLACES`."""
        return self._parts["remarks"]

    @property
    def lists(self) -> Mapping[str, list[str]]:
        """Fillers, negations, function words and the like."""
        return self._parts["lists"]

    @property
    def tables(self) -> Mapping[str, dict[str, Any]]:
        """Rules of spelling, look-alike letters and the like."""
        return self._parts["tables"]

    @property
    def patterns(self) -> Mapping[str, list[str]]:
        """The choices from which hardening composes remarks."""
        return self._parts.get("patterns", {})

    @property
    def shield(self) -> Mapping[str, Any]:
        """The shield's own tables."""
        return self._parts.get("shield", {})

    @cached_property
    def alternatives(self) -> Mapping[str, Mapping[str, "Alternatives"]]:
        """By variation and variant, each word or phrase with what people write for it."""
        return {
            name: {variant: Alternatives(groups, self) for variant, groups in variants.items()}
            for name, variants in self._parts.get("alternatives", {}).items()
        }

    def neighbouring_keys(self, letter: str) -> str:
        """The letters that touch this one on the keyboard. For a Korean syllable, those with one part mistyped."""
        parts = unicodedata.normalize("NFD", letter)
        if letter in self._neighbours or not parts.isalpha():
            return self._neighbours.get(letter, "")
        slips = (parts.replace(part, key, 1) for part in parts for key in self._neighbours.get(part, ""))
        return "".join(whole for slip in slips if len(whole := unicodedata.normalize("NFC", slip)) == 1)

    @cached_property
    def _neighbours(self) -> dict[str, str]:
        # Each row starts half a key further right. So the keys beside one are 1 away, those above and below it 1.12,
        # and all others at least 1.8.
        rows = enumerate(self.keyboard)
        places = {key: (row, at + row / 2) for row, keys in rows for at, key in enumerate(keys) if key != " "}
        return {one: "".join(key for key in places if 0 < math.dist(places[key], places[one]) < 1.5) for one in places}

    def lower(self, text: str) -> str:
        return (text.replace("İ", "i").replace("I", "ı") if self.code in _DOTLESS_I else text).lower()

    def upper(self, text: str) -> str:
        """The text in capitals, which may be longer, as with "ß". Greek capitals go without their accents."""
        capitals = (text.replace("i", "İ") if self.code in _DOTLESS_I else text).upper()
        if self.code == "el":
            return unicodedata.normalize("NFC", unicodedata.normalize("NFD", capitals).replace("\u0301", ""))
        return capitals

    def capitalise(self, word: str) -> str:
        """The word with a first capital, and the rest as it is. Dutch takes "ij" as one letter."""
        if self.code == "nl" and word.startswith("ij"):
            return "IJ" + word[2:]
        return ("İ" if self.code in _DOTLESS_I and word.startswith("i") else word[:1].title()) + word[1:]

    def match_case(self, replacement: str, original: str) -> str:
        """The replacement in capitals, or with a first capital, if the original is so."""
        if original.isupper() and len(original) > 1:
            return self.upper(replacement)
        return self.capitalise(replacement) if original[:1].isupper() else replacement

    @cached_property
    def word_list(self) -> str | None:
        """wordfreq's code for it. It has one list for Bosnian, Croatian and Serbian."""
        import wordfreq

        code = "sh" if self.code in ("bs", "hr", "sr") else self.code
        return code if code in wordfreq.available_languages() else None

    @cached_property
    @loading()
    def frequencies(self) -> Mapping[str, float]:
        """Each word's share of running text, by its `folded` form. Empty if wordfreq does not know the language."""
        import wordfreq

        return wordfreq.get_frequency_dict(self.word_list) if self.word_list else {}

    def folded(self, word: str) -> str:
        """A word as `frequencies` has it: in lower case, with "ss" for "ß", without Arabic or Hebrew vowel marks."""
        from wordfreq.preprocess import preprocess_text

        return preprocess_text(word, self.code)

    def frequency(self, word: str) -> float:
        return self.frequencies.get(self.folded(word), 0.0)

    def is_word(self, word: str) -> bool:
        """Whether a word means something. English has dictionaries for that, and other languages their frequencies."""
        if self.is_english:
            from feint.languages.en.grammar import is_english_word

            return is_english_word(word.lower())
        return self.frequency(word) >= LEAST_SHARE

    @cached_property
    def spaced(self) -> bool:
        """Whether it has spaces between its words."""
        return self.code not in _shipped("any")["splitters"]

    @property
    def dots_ordinals(self) -> bool:
        """Whether it writes "3." for "3rd"."""
        return self.code in _shipped("any")["dotted-ordinals"]

    @cached_property
    def has_words(self) -> bool:
        """Whether `words` gives true words. Without spaces that takes a splitter, which comes with the `cjk` extra."""
        libraries = _shipped("any")["splitters"].get(self.code)
        return self.spaced or (bool(libraries) and all(map(find_spec, libraries)))

    def words(self, text: str) -> Sequence[Token]:
        """The words of prose, outside links and code. Unless it `has_words`, these are pieces of a word's length."""
        return words.prose_words(text) if self.spaced or not self.has_words else _split(self.code, text)

    def tokens(self, text: str) -> Sequence[Token]:
        """The words, with the marks and the code between them if it has spaces."""
        return words.tokenize(text) if self.spaced else self.words(text)


class Alternatives(dict[str, list[str]]):
    """Words and phrases in lower case, each with what may be put in its place."""

    def __init__(self, groups: Iterable[str], language: Language) -> None:
        """In `a/b/c` each can stand for the others. `a>b/c` goes one way only, and so does `a/+b/+c`."""
        for group in groups:
            entries = re.split("[>/]", group)
            for entry in entries[:1] if ">" in group else (entry for entry in entries if not entry.startswith("+")):
                self.setdefault(entry, []).extend(other.removeprefix("+") for other in entries if other != entry)
        self._language, self._phrases = language, Phrases(self, language.spaced)

    def changes(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The start, end and replacement for each that a text offers. Only in English does a capital mark a name."""
        language = self._language
        written = written_like if language.is_english else language.match_case
        for found in self._phrases.matches(text):
            if not (language.is_english and is_name(text, *found.span())):
                for other in self.get(language.lower(found[0]).replace("’", "'"), ()):
                    yield *found.span(), written(other, found[0])


ENGLISH = Language("en")


def language(name: PathLike = "en") -> Language:
    """The language with this code, such as `de` or `pt-BR`, or that of the user's pack in this file."""
    if isinstance(name, os.PathLike) or name.lower().endswith(".toml"):
        return _read_pack(Path(name))
    return ENGLISH if name == "en" else Language(_usual_code(name, "--language"))


def same_language(code: str) -> str:
    """The code under which a language is known here, as `nb` for `no`."""
    return _shipped("any")["codes"].get(code, code)


@cache
def _usual_code(name: str, place: str) -> str:
    code = same_language(re.split("[-_]", name.strip().lower())[0])
    if not re.fullmatch("[a-z]{2,3}", code) or code == "any" or not (_shipped(code) or _is_registered(code)):
        raise FeintError(f"{place} {name:.40}: expected a language's code, such as de or ja, or a pack's FILE.toml")
    return code


def _is_registered(code: str) -> bool:
    import langcodes

    return langcodes.tag_is_valid(code)


@cache
def _registered_names() -> dict[str, str]:
    from langcodes.registry_parser import parse_registry

    entries = (entry for entry in parse_registry() if entry.get("Type") == "language")
    return {entry["Subtag"]: entry["Description"][0].partition(" (")[0].removeprefix("Modern ") for entry in entries}


@cache
def _shipped(code: str) -> dict[str, Any]:
    path = RESOURCES / f"languages/{code}.toml"
    return tomllib.loads(path.read_text("utf-8")) if path.is_file() else {}


def _laid_over(beneath: Any, above: Any) -> Any:
    """Tables are merged key by key. Anything else above takes the place of what is beneath."""
    if isinstance(beneath, dict) and isinstance(above, dict):
        return beneath | {key: _laid_over(beneath.get(key), value) for key, value in above.items()}
    return above


@lru_cache(maxsize=TEXTS_KEPT)
def _split(code: str, text: str) -> Sequence[Token]:
    """The words of Japanese or Chinese. Pieces of prose that touch are joined, and split afresh."""
    runs: list[Token] = []
    for piece in words.prose_words(text):
        last = runs[-1] if runs else Token(0, 0, "")
        if last.end == piece.start and len(last.text) < LONGEST_RUN and all(map(is_unspaced, (last.text, piece.text))):
            runs[-1] = Token(last.start, piece.end, last.text + piece.text)
        else:
            runs.append(piece)
    tokens = []
    for start, _, run in runs:
        for word in _splitter(code)(run) if is_unspaced(run) and len(run) < 2 * LONGEST_RUN else [run]:
            tokens.append(Token(start, start + len(word), word))
            start += len(word)
    return tuple(tokens)


@cache
def _splitter(code: str) -> Callable[[str], list[str]]:
    if code == "zh":
        import rjieba

        return rjieba.cut
    import fugashi
    import ipadic

    tagger = fugashi.GenericTagger(ipadic.MECAB_ARGS)
    return lambda run: [word.surface for word in tagger(run)]


@cache
def listed(name: str) -> tuple[str, ...]:
    """One of English's lists."""
    return tuple(ENGLISH.lists[name])


def table(name: str) -> dict[str, Any]:
    """One of English's tables."""
    return ENGLISH.tables[name]


@cache
def word_lists(name: str) -> dict[str, tuple[str, ...]]:
    """The sections of a file in `resources/variations`. Each starts with `[title]`, and has entries between commas."""
    text = re.sub(r"(?m)^#.*", "", (RESOURCES / f"variations/{name}.txt").read_text("utf-8"))
    sections = re.findall(r"(?m)^\[(.+)\]$([^\[]*)", text)
    return {title: tuple(" ".join(entry.split()) for entry in body.split(",")) for title, body in sections}


@cache
def alternatives(name: str, section: str) -> Alternatives:
    """Those in a section of English's `word_lists`."""
    return Alternatives(word_lists(name).get(section, ()), ENGLISH)


def written_like(phrase: str, old: str) -> str:
    """A lower-case phrase with the capitals of the one that it replaces, that of "I" included."""
    return match_case(re.sub(r"\bi\b", "I", phrase) if re.search(r"\bI\b", old) else phrase, old)


# What a pack may hold, and the check of a user's own. `docs/languages.md` describes each part.

Texts = Annotated[list[str], msgspec.Meta(min_length=1)]
LARGEST_PACK = 2_000_000  # Bytes.
RULE_TABLES = ("misspellings", "quotes", "escapes")  # Their keys are regular expressions.
# Each part's type, and how many tables deep that lies. Its values are checked one by one, so that an error names them.
PARTS: dict[str, tuple[Any, int]] = {
    "code": (str, 0),
    "name": (str, 0),
    "keyboard": (list[str], 0),
    "remarks": (Texts, 2),
    "lists": (list[str], 1),
    "alternatives": (Texts, 2),
    "tables": (str, 3),
    "patterns": (Texts, 1),
    "shield": (Any, 1),
}


def _read_pack(path: Path) -> Language:
    """The language of a pack that is valid. Without `code`, the file's name says which that is."""
    try:
        if path.stat().st_size > LARGEST_PACK:
            raise ValueError(f"a pack may have up to {LARGEST_PACK:,} bytes")
        pack = tomllib.loads(text := path.read_text("utf-8-sig"))
        for fault in faults(pack):
            raise ValueError(fault)
    except UnicodeDecodeError:
        raise FeintError(f"{path}: a pack must be written in UTF-8") from None
    except (OSError, ValueError, RecursionError) as error:
        raise FeintError(f"{path}: {getattr(error, 'strerror', error)}") from None
    return Language(_usual_code(pack.get("code", path.stem), f"{path}: code ="), text)


def faults(pack: dict[str, Any]) -> Iterator[str]:
    """What is wrong with a pack, each with its place. Those after the first may follow from it."""
    for part, value in pack.items():
        if part not in PARTS:
            yield f"{part}: a pack has no such part; choose from {', '.join(PARTS)}"
        yield from _of_type(part, value, *PARTS[part])
    # A name that none of Feint's own packs has is a slip, and would silently do nothing.
    for part in ("remarks", "lists", "alternatives", "tables", "shield"):
        known = {name for path in RESOURCES.glob("languages/*.toml") for name in _shipped(path.stem).get(part, ())}
        for name in sorted(pack.get(part, {}).keys() - known):
            nearest = ", ".join(difflib.get_close_matches(name, known, cutoff=0))
            yield f"{part}.{name}: nothing reads this name; the nearest are {nearest}"
    for kind, places in pack.get("remarks", {}).items():
        for place, remarks in places.items():
            if place not in PLACES or not all(map(str.strip, remarks)):
                yield f"remarks.{kind}.{place}: expected remarks that are not blank, under `before` or `after`"
    for kind, variants in pack.get("alternatives", {}).items():
        for variant, entries in variants.items():
            for entry in entries:
                if not re.fullmatch(r"[^>/]+[>/][^>/]+(?:/[^>/]+)*", entry):
                    yield f'alternatives.{kind}.{variant}: expected "word>form/form", not {entry!r:.60}'
                if (word := re.split("[>/]", entry)[0]) != word.lower():
                    yield f"alternatives.{kind}.{variant}: expected lower case, not {entry!r:.60}"
    for name, entries in pack.get("shield", {}).items():
        yield from _of_type(f"shield.{name}", entries, bool if name == "capitalised-nouns" else list[str], 0)
        for entry in entries if name in ("texting", "misspelling", "alike") else ():
            if entry.count(":") != 1:
                yield f"shield.{name}: expected one colon in {entry!r:.60}"
    for affix in pack.get("lists", {}).get("negating-affixes", ()):
        yield from _of_rule("lists.negating-affixes", affix, "")
    for name in RULE_TABLES:
        for variant, rules in pack.get("tables", {}).get(name, {}).items():
            for pattern, written in rules.items():
                yield from _of_rule(f"tables.{name}.{variant}", pattern, written if name == "misspellings" else "")
    if "patterns" in pack:
        yield from _of_patterns(pack["patterns"])


def _of_type(place: str, value: Any, kind: Any, depth: int) -> Iterator[str]:
    try:
        msgspec.convert(value, dict if depth else kind)
    except msgspec.ValidationError as error:
        yield f"{place}: {error}".replace("`object`", "`table`")
    for key, inner in value.items() if depth else ():
        yield from _of_type(f"{place}.{key}", inner, kind, depth - 1)


def _of_rule(place: str, pattern: str, written: str) -> Iterator[str]:
    try:
        re.sub(pattern, written, "")
    except (re.error, IndexError, OverflowError) as error:
        yield f"{place}: {pattern!r:.60} is no valid rule: {error}"


def _of_patterns(patterns: dict[str, list[str]]) -> Iterator[str]:
    used = {name: set(re.findall(r"\{([^{}]*)\}", " ".join(choices))) for name, choices in patterns.items()}
    for name, needed in {"": set(PLACES), **used}.items():
        for missing in sorted(needed - {"word", *patterns}):
            yield f"patterns.{name}".rstrip(".") + f": needs the list `{missing}`, which is missing"
    try:
        graphlib.TopologicalSorter(used).prepare()
    except graphlib.CycleError as error:
        yield f"patterns: these lists hold each other without end: {', '.join(error.args[1][1:])}"
