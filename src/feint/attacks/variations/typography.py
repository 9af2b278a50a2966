"""The variations that leave the words as they are, and change their letter case or what stands between them.

Links, addresses and code stay as they are. A change of the whole text is a generator, and is built only if it is drawn.
"""

import random
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import pairwise

from feint.attacks.protocols import Change, Changes, ListedVariation, Offer, Variation, offer
from feint.attacks.variations import (
    adds_no_english,
    dropped_marks,
    is_function_word,
    is_negation,
    ordinary_words,
    own_mark,
    own_marks,
    plain_words,
    respelt,
    word_set,
)
from feint.languages.language import Language
from feint.text.words import Token, ends_open, matches, matches_outside_code, outside_code, tokenize

ALL_MARKS = ".,;:!?"
READ_OTHERWISE = ("US", "IT", "WHO")  # In lower case, these are other words.
_I = re.compile(r"i(?:['’]\w+)?")


class Capitals(Variation):
    """Writes the text in upper case, lower case or with other capitals, or one word in upper case."""

    name = "capitals"
    variants = ("upper case", "lower case", "title case", "sentence case", "one word in upper case")
    reads_whole_text = True

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        language = self.language
        yield [
            offer("upper case", [respelt(outside_code(text), language.upper)]),
            offer("lower case", [_lowered(text, language)]),
            offer("title case", [respelt(self._small_words(text), language.capitalise)]),
            offer("sentence case", [respelt(self._sentence_openers(text), language.capitalise)]),
            offer("one word in upper case", self._shouted_words(text)),
        ]

    def _shouted_words(self, text: str) -> Iterator[Changes]:
        for start, end, word in ordinary_words(text, self.language):
            yield [(start, end, self.language.upper(word))]

    def _small_words(self, text: str) -> Iterator[Token]:
        return (word for word in self.language.words(text) if word.text.islower() and word.text not in ("n't", "n’t"))

    def _sentence_openers(self, text: str) -> Iterator[Token]:
        tokens = tokenize(text)
        starts = {token.start for at, token in enumerate(tokens) if not at or tokens[at - 1].text in ".!?¿¡"}
        is_english = self.language.is_english
        yield from (w for w in self._small_words(text) if w.start in starts or (is_english and _I.fullmatch(w.text)))


def _lowered(text: str, language: Language) -> Iterator[Change]:
    kept = () if text.isupper() else READ_OTHERWISE
    return respelt((one for one in outside_code(text) if not (one.text.islower() or one.text in kept)), language.lower)


# Without their apostrophes, "we're", "I'll" and "she'd" would be other words, so they are not among these.
_NEEDLESS_APOSTROPHE = re.compile(
    r"(?i)\b(?:\w+ ?n['’]t|i ?['’](?:m|ve)|(?:you|they) ?['’](?:re|ve|ll)|(?:that|what|there|it) ?['’]s)\b"
)
_OPENING_MARK = re.compile("[¿¡]")


class Punctuation(Variation):
    """Leaves out punctuation marks, or repeats them."""

    name = "punctuation"
    variants = (
        *("no marks", "no commas", "no final mark", "no apostrophes", "no hyphens", "final full stop"),
        *("repeated marks", "dots", "dashes for commas", "exclamation mark"),
    )
    reads_whole_text = True
    typical_share = 1.0

    def variants_in(self, language: Language) -> Collection[str]:
        return Punctuation.variants if language.is_english else (*Punctuation.variants, "plain marks")

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        language, end = self.language, len(text.rstrip())
        words, stops, commas = language.words(text), own_marks(text, ".", language), own_marks(text, ",", language)
        ends_in_a_word = bool(words) and words[-1].end == end and ends_open(text)
        ends_in_a_stop = bool(stops) and stops[-1].start == end - 1
        yield [
            offer("no marks", [dropped_marks(text, ALL_MARKS, language)]),
            offer("no final mark", [self._no_final_mark(text, end)]),
            offer("final full stop", [[(end, end, own_mark(".", language))]] if ends_in_a_word else []),
            offer("repeated marks", [((at, to, run + 2 * run[-1]) for at, to, run in own_marks(text, "!?", language))]),
            offer("dots", (_replaced(stops, count * ("." if language.spaced else "。")) for count in (2, 3, 4))),
            offer("exclamation mark", [[(end - 1, end, own_mark("!", language))]] if ends_in_a_stop else []),
            offer("plain marks", [self._plain_marks(text)]),
        ]
        if commas:
            dashes = ((at, to, " -" if language.spaced and text[at - 1] != " " else "-") for at, to, _ in commas)
            yield [offer("no commas", [dropped_marks(text, ",", language)]), offer("dashes for commas", [dashes])]
        if "no apostrophes" in self.variants and ("'" in text or "’" in text):
            yield from ([offer("no apostrophes", [[change]])] for change in self._no_apostrophes(text))
        for start, stop, word in words if "-" in text else ():
            if "-" in word and word.islower() and min(map(len, word.split("-"))) > 2:
                yield [offer("no hyphens", [[(start, stop, word.replace("-", " "))]])]

    def _no_final_mark(self, text: str, end: int) -> Iterator[Change]:
        if not ends_open(text):
            yield from (change for change in dropped_marks(text, ALL_MARKS, self.language) if change[1] == end)

    def _plain_marks(self, text: str) -> Iterator[Change]:
        """The marks that any keyboard has, in place of the language's own."""
        plain = str.maketrans({own_mark(mark, self.language): mark for mark in ALL_MARKS})
        changes = respelt(own_marks(text, ALL_MARKS, self.language), lambda run: run.translate(plain))
        yield from sorted([*changes, *((*found.span(), "") for found in _OPENING_MARK.finditer(text))])

    def _no_apostrophes(self, text: str) -> Iterator[Change]:
        if self.language.is_english:
            yield from ((*one.span(), re.sub("['’ ]", "", one[0])) for one in matches(_NEEDLESS_APOSTROPHE, text))
            return
        for start, end, word in self.language.words(text):
            lower, joined = self.language.lower(word), re.sub("['’]", "", word)
            is_clear = not self.language.is_word(joined)
            if joined != word and is_clear and not is_negation(re.sub("(?<=['’]).*", "", lower), self.language):
                yield start, end, joined


def _replaced(spans: Iterable[Sequence[int] | Token], replacement: str) -> Iterator[Change]:
    return ((span[0], span[1], replacement) for span in spans)


class Quotes(ListedVariation):
    """Uses smart quotes, long dashes or another character for the apostrophe."""

    name = "quotes"
    reads_whole_text = True

    def variants_in(self, language: Language) -> Collection[str]:
        return _substitutions("quotes", language)

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        if re.search("""['’‘"`“”„«»「」-]|\\.\\.\\.""", text):
            yield [partial(_substituted, text, _substitutions("quotes", self.language))]


Substitutions = dict[str, tuple[re.Pattern[str], list[str]]]


def _substituted(text: str, table: Substitutions, variants: Collection[str]) -> Iterator[Changes]:
    """A way for each variant, which replaces every match of its patterns."""
    for pattern, replacements in filter(None, map(table.get, variants)):
        yield [(*one.span(), replacements[(one.lastindex or 1) - 1]) for one in matches_outside_code(pattern, text)]


@cache
def _substitutions(name: str, language: Language) -> Substitutions:
    """For each variant, one pattern with a group for each replacement. “ and ” stand for the language's own marks."""
    pairs = language.tables["quotation-marks"].items()
    own = str.maketrans("“”", next((pair for pair, codes in pairs if language.code in codes), "“”"))
    return {
        variant: (
            re.compile("|".join(f"({one.replace('“”', '“”' + '“”'.translate(own))})" for one in rules)),
            [replacement.translate(own) for replacement in rules.values()],
        )
        for variant, rules in language.tables[name].items()
    }


WORDS_PER_LINE = 7


class Spacing(Variation):
    """Doubles or drops spaces, or breaks lines."""

    name = "spacing"
    variants = (
        *("double spaces", "no-break spaces", "line breaks", "space around the text"),
        *("space before marks", "no space after marks", "missing space"),
    )
    typical_share = 0.1
    reads_whole_text = True

    def variants_in(self, language: Language) -> Collection[str]:
        if language.spaced:
            return Spacing.variants
        # Japanese and Chinese may be broken between any two characters. Thai may not, and nothing here knows its words.
        anywhere = ("line breaks", "stray space") if own_mark(".", language) == "。" else ()
        between_words = ("spaces between words",) if language.has_words else ()
        return (*between_words, *anywhere, "space around the text", "space before marks")

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        language = self.language
        words, space = language.words(text), " " * language.spaced
        neighbours = [(left, right) for left, right in pairwise(words) if text[left.end : right.start] == space]
        numbers = word_set("number-words", language) if not space else frozenset()  # "十五" stays in one piece.
        gaps = [(left.end, right.start) for left, right in neighbours if left.text not in numbers]
        fillings = {"double spaces": "  ", "no-break spaces": "\u00a0", "spaces between words": " "}
        yield [
            *(offer(variant, [_replaced(gaps, filling)]) for variant, filling in fillings.items()),
            offer("line breaks", [_replaced(gaps[WORDS_PER_LINE - 1 :: WORDS_PER_LINE], "\n")]),
            offer("space around the text", [[(0, 0, " "), (len(text), len(text), " \n")]]),
        ]
        if marks := own_marks(text, ALL_MARKS, language):
            starts, ends = {word.start for word in words}, {word.end for word in words}
            attached = [mark for mark in marks if mark.start in ends]
            followed = (mark.end for mark in attached if mark.end + 1 in starts and text[mark.end].isspace())
            yield [
                offer("space before marks", [((mark.start, mark.start, " ") for mark in attached)]),
                offer("no space after marks", [((end, end + 1, "") for end in followed)]),
            ]
        # These share one slot, since a text with several of them no longer looks honest.
        joinable = (pair for pair in neighbours if _can_run_together(pair[0].text, pair[1].text, language))
        yield [
            offer("stray space", ([(*gap, rng.choice(" \u3000"))] for gap in gaps)),
            offer("missing space", ([(left.start, right.end, left.text + right.text)] for left, right in joinable)),
        ]


@lru_cache(maxsize=100_000)
def _can_run_together(left: str, right: str, language: Language) -> bool:
    """A reader parts two words at once if one is a small, common one, as in "thecard". A negation stays in sight."""
    small = word_set("function-words", language)
    if not ((left in small and len(left) <= 4) or (right in small and len(right) <= 4)):
        return False
    joined = left + right
    is_plain = joined.isalpha() and joined.islower() and len(left) > 1 and len(right) > 1
    are_words = language.is_word(left) and language.is_word(right) and not language.is_word(joined)
    return is_plain and are_words and not (is_negation(left, language) or is_negation(right, language))


MOST_STRESSED_WORDS = 6
_PARTICLE = re.compile(r"(?i) (?:up|down|out|off|away|back|over)\b")  # Nobody stresses half of "winds up".


class Markup(ListedVariation):
    """Leaves markup in the text: HTML tags and entities, Markdown, short codes, or the marks of a wrong encoding."""

    name = "markup"
    reads_whole_text = True

    def variants_in(self, language: Language) -> Collection[str]:
        return (*_tags("the-text", "…", language), *_tags("a-word", "word", language), *language.tables["escapes"])

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        language = self.language
        yield [partial(_wrapped, [(0, len(text))], _tags("the-text", "…", language))]
        spans = [word[:2] for word in ordinary_words(text, language) if not _PARTICLE.match(text, word.end)]
        stressed = rng.sample(spans, min(len(spans), MOST_STRESSED_WORDS))
        yield [partial(_wrapped, stressed, _tags("a-word", "word", language))]
        yield [partial(_substituted, text, _substitutions("escapes", language))]


def _wrapped(spans: Sequence[tuple[int, int]], tags: dict[str, list[str]], variants: Collection[str]) -> list[Changes]:
    return [
        [(at, at, tag) for at, tag in zip(span, tags[variant], strict=True) if tag]
        for span in spans
        for variant in variants
        if variant in tags
    ]


@cache
def _tags(around: str, placeholder: str, language: Language) -> dict[str, list[str]]:
    """For each variant, what stands before the placeholder and what after it."""
    variants = language.lists[f"markup-around-{around}"]
    return {variant: variant.split(placeholder) for variant in variants if adds_no_english(variant, language)}


MOST_PAUSES = 4
PLAIN, REPEATED = "plain transcript", "with a repeated word"
_SMALL_NUMBER = re.compile(r"(?<!\S)(?:1?[0-9]|20)(?= [a-z])")
_UNINFLECTED_NUMBER = re.compile(r"(?<!\S)(?:[3-9]|1[0-9]|20)(?= [^\W\d])")  # "One" and "two" often have a gender.


class Speech(ListedVariation):
    """Writes the text as transcribed speech: no capitals or marks, and perhaps an "um" or a repeated word."""

    name = "speech"
    reads_whole_text = True

    def variants_in(self, language: Language) -> Collection[str]:
        can_repeat = language.spaced and "function-words" in language.lists
        return (PLAIN, *_sounds(language), *[REPEATED] * can_repeat)

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        language, pauses = self.language, self._pauses(text)
        numbers = language.lists.get("number-words", ())
        figures = matches_outside_code(_SMALL_NUMBER if language.is_english else _UNINFLECTED_NUMBER, text)
        spoken = ((*found.span(), numbers[int(found[0])]) for found in figures if int(found[0]) < len(numbers))
        transcript = sorted([*_lowered(text, language), *spoken, *dropped_marks(text, ALL_MARKS, language)])
        paused = rng.sample(pauses, min(len(pauses), MOST_PAUSES))

        def with_sounds(variant: str) -> Iterator[Changes]:
            for word in paused:
                sound = language.lower(word.text) if variant == REPEATED else rng.choice(_sounds(language)[variant])
                yield sorted([*transcript, (word.end, word.end, " " * language.spaced + sound)])

        yield [offer(variant, [transcript] if variant == PLAIN else with_sounds(variant)) for variant in self.variants]

    def _pauses(self, text: str) -> list[Token]:
        """The words after which a speaker looks for the next one."""
        language, space = self.language, " " * self.language.spaced
        pairs = (pair for pair in pairwise(language.words(text)) if text[pair[0].end : pair[1].start] == space)
        if language.is_english:
            listed = word_set("paused-after", language)
            return [word for word, _ in pairs if word.text.lower() in listed and word.text not in READ_OTHERWISE]
        content = set(plain_words(text, language))
        return [
            word for word, then in pairs if then in content and is_function_word(language.lower(word.text), language)
        ]


def _sounds(language: Language) -> dict[str, list[str]]:
    hesitations = language.lists.get("hesitations")
    return language.tables.get("sounds") or ({"with hesitations": hesitations} if hesitations else {})
