"""Repairs of Japanese and Chinese, which have no spaces: width, the other script, and characters that sound alike.

A run of characters is cut into its likeliest series of words (Viterbi). Each word may stand as it is written, or at a
cost for another that sounds the same. So no word splitter is needed, and a repair is made only where the text as
written makes far less sense.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import disarm
from wordfreq.language_info import get_language_info

from feint.shields.text.alphabet import remembered
from feint.shields.text.dictionary import BILLION, EVERYDAY, Dictionary
from feint.shields.text.pieces import LISTED_GAIN, Proposal
from feint.text.edits import Edit
from feint.text.words import HAN, HIRAGANA, KATAKANA

GAPS = " \u3000._-"
RUN = re.compile(f"[{HAN}{HIRAGANA}{KATAKANA}](?:(?:[{GAPS}]| {{2,3}})?[{HAN}{HIRAGANA}{KATAKANA}])*")
_HAN, _KATAKANA = re.compile(f"[{HAN}]+"), re.compile(f"[{KATAKANA}]{{3,}}")
_TWO_KANJI = re.compile(f"[{HAN}]{{2}}")
_OTHER_WIDTH = re.compile("[０-９Ａ-Ｚａ-ｚ]+|[｡-ﾟ]+")
_TO_HIRAGANA = {code: code - 0x60 for code in range(ord("ァ"), ord("ヶ") + 1)}

LONGEST_WORD, LONGEST_BLANKED = 12, 5
UNKNOWN_WORD = 1.0  # The frequency of a character, or of a run of katakana, that no list has.
LISTED, OTHER_KANA, UNUSUAL_KANA, SAME_SOUND, OTHER_KANJI, CUT = 0.5, 2.0, 3.0, 3.0, 5.5, 3.0  # These are costs.
WORDS_FOR_A_SPACE = 30
PARTICLE = 6.3
OFTEN = 20  # A word that the vocabulary has less often may be a name, and one kanji from another.
MOSTLY = 10  # A vocabulary is in one script if it has so many times as many characters of that as of the other.


@cache
def _converter(name: str) -> Any:
    import opencc

    return opencc.OpenCC(name)


@remembered
def _simplified(character: str) -> str:
    return _converter("tw2s").convert(character)


@remembered
def _sound(character: str) -> str:
    """What stands for a character's sound: hiragana for katakana, and the syllable for a Chinese one."""
    if _HAN.match(character):
        return f"{disarm.transliterate(character, errors='preserve')} "
    return character.translate(_TO_HIRAGANA)


class Word(NamedTuple):
    start: int
    end: int
    meant: str
    kind: str  # The kind of repair, or "" if it stands as it is written.


class Segmenter:
    """Reads the texts of one language that has no spaces."""

    def __init__(self, dictionary: Dictionary) -> None:
        self.dictionary = dictionary
        self.is_chinese = get_language_info(dictionary.language.code)["script"] == "Hans"
        self.zipf = remembered(self._zipf)

    def _zipf(self, word: str) -> float:
        """The list of Chinese has only simplified characters."""
        forms = {word, "".join(map(_simplified, word))} if self.is_chinese else {word}
        is_known = any(form in self.dictionary.language.frequencies or form in self.dictionary.counts for form in forms)
        return max(map(self.dictionary.zipf, forms)) if is_known else 0.0

    def terms(self, text: str) -> Iterator[str]:
        """What a vocabulary counts: words, and pairs of them, which tell apart words that sound alike, and spaces."""
        for run in RUN.findall(unicodedata.normalize("NFKC", text)):
            for part in run.split():
                words = [word.meant for word in self._words(re.sub(f"[{GAPS}]", "", part), set(), repairs=False)]
                yield from (*words, *map("".join, pairwise(words)))
            yield from " " * run.count(" ")

    def usual_characters(self, text: str) -> Iterator[Edit]:
        """Characters of the usual width, and those of the vocabulary's script for traditional or simplified ones."""
        for found in _OTHER_WIDTH.finditer(text):
            yield Edit(*found.span(), unicodedata.normalize("NFKC", found[0]), "script")
        own = self._own_characters
        for found in _HAN.finditer(text) if self._conversion else ():
            converted = _converter(self._conversion).convert(found[0])
            for place, (old, new) in enumerate(zip(found[0], converted, strict=False), found.start()):
                if old != new and MOSTLY * own[old] <= own[new] and len(converted) == len(found[0]):
                    yield Edit(place, place + 1, new, "script")

    @cached_property
    def _own_characters(self) -> Counter[str]:
        return Counter("".join(self.dictionary.counts))

    @cached_property
    def _conversion(self) -> str:
        """OpenCC's name for the way into the vocabulary's script. Without a vocabulary, either script is right."""
        counts = self._own_characters.items() if self.is_chinese else ()
        traditional, simplified = (
            sum(count for character, count in counts if _converter(name).convert(character) != character)
            for name in ("t2s", "s2t")
        )
        return "tw2s" if simplified > MOSTLY * traditional else "s2tw" if traditional > MOSTLY * simplified else ""

    @cached_property
    def _knows_spaces(self) -> bool | None:
        """Whether the vocabulary's texts have enough of them for a model to know them. None if it is too small."""
        counts = self.dictionary.counts
        words, spaces = sum(map(counts.__getitem__, self._own_words)), counts.get(" ", 0)
        return words <= WORDS_FOR_A_SPACE * spaces if words > WORDS_FOR_A_SPACE else None

    def proposals(self, text: str) -> Iterator[Proposal]:
        """The sure repairs of a text's words."""
        for run in RUN.finditer(text):
            places = [place for place in range(*run.span()) if text[place] not in GAPS]
            cuts = {index for index, (before, place) in enumerate(pairwise(places), 1) if place > before + 1}
            words = self._words("".join(text[place] for place in places), cuts, repairs=True)
            edits = [Edit(places[start], places[end - 1] + 1, meant, kind) for start, end, meant, kind in words if kind]
            # Several gaps may part the items of a list, but not if they cut a word, or set off one such as "of".
            is_cut_up = len(cuts) > 1 and any(
                word.kind == "spaced"
                or ((word.start in cuts or not word.start) and word.end in cuts and self.zipf(word.meant) > PARTICLE)
                for word in words
            )
            is_stray = (is_cut_up or len(cuts) == 1) if self._knows_spaces is None else not self._knows_spaces
            for start, end in (
                (places[word.start - 1] + 1, places[word.start]) for word in words if word.start in cuts
            ):
                if is_stray if text[start].isspace() else is_cut_up:
                    edits.append(Edit(start, end, "", "spaced"))
            yield from (Proposal(edit, LISTED_GAIN, True) for edit in edits)

    def _words(self, run: str, cuts: set[int], repairs: bool) -> list[Word]:
        """The likeliest words of a run. A gap stood before each place in `cuts`."""
        best: list[tuple[float, Word]] = [(0.0, Word(0, 0, "", ""))]  # For each end, the score and the last word.
        for end in range(1, len(run) + 1):
            ways = []
            for start in range(max(0, end - LONGEST_WORD), end):
                is_cut = not cuts.isdisjoint(range(start + 1, end))
                for zipf, meant, kind in self._readings(run[start:end], repairs):
                    word = Word(start, end, meant, kind or "spaced" * is_cut)
                    ways.append((best[start][0] + zipf - BILLION - CUT * is_cut, word))
            best.append(max(ways))
        words = [best[-1][1]]
        while words[-1].start:
            words.append(best[words[-1].start][1])
        return words[::-1]

    def _readings(self, written: str, repairs: bool) -> Iterator[tuple[float, str, str]]:
        """Each word that these characters may be: its frequency less the cost, the word, and the kind of repair."""
        counts, listed_forms = self.dictionary.counts, self.dictionary.lists.listed_forms
        if repairs and written in listed_forms and written not in counts and len(written) > 1:
            meant, kind = listed_forms[written]
            yield max(self.zipf(meant), self.zipf(written), EVERYDAY) - LISTED, meant, kind
        elif zipf := self.zipf(written) or UNKNOWN_WORD * bool(len(written) == 1 or _KATAKANA.fullmatch(written)):
            yield zipf, written, ""
        if not repairs or written in counts:
            return
        for key in [written, *self._blanked(written)]:
            for meant in self._by_likeness.get(key, ()):
                yield self.zipf(meant) - (SAME_SOUND if key == written else OTHER_KANJI), meant, "misspelling"
        for meant in self._by_sound.get("".join(map(_sound, written)), ()):
            pairs = zip(written.translate(_TO_HIRAGANA), meant.translate(_TO_HIRAGANA), strict=True)
            if wrong := sum(old != new for old, new in pairs):
                yield self.zipf(meant) - SAME_SOUND * wrong, meant, "misspelling"
            elif meant != written:
                yield self.zipf(meant) - (OTHER_KANA if meant in counts else UNUSUAL_KANA), meant, "script"

    @cached_property
    def _by_sound(self) -> dict[str, list[str]]:
        """What a repair may lead to: the vocabulary's words, and the language's in katakana."""
        words = defaultdict(list)
        loanwords = filter(_KATAKANA.fullmatch, () if self.is_chinese else self.dictionary.language.frequencies)
        own = self._own_words
        for word in dict.fromkeys([*own, *(word for word in loanwords if self.dictionary.zipf(word) > EVERYDAY)]):
            words["".join(map(_sound, word))].append(word)
        return words

    @cached_property
    def _own_words(self) -> list[str]:
        return [word for word in self.dictionary.counts if len(word) > 1 and RUN.fullmatch(word)]

    @cached_property
    def _by_likeness(self) -> dict[str, list[str]]:
        """The vocabulary's words, by their forms with what the pack calls `alike`, and by their `_blanked` ones."""
        words, alike = defaultdict(list), [entry.split(":") for entry in sorted(self.dictionary.table("alike"))]
        for word in self._own_words:
            forms = [word.replace(meant, written, 1) for written, meant in alike if meant in word]
            for key in [*forms, *(self._blanked(word) if self.dictionary.counts[word] >= OFTEN else ())]:
                words[key].append(word)
        return words

    def _blanked(self, word: str) -> list[str]:
        """The word with a blank for one kanji beside another. No list gives their sounds, so any may be a slip."""
        pairs = () if self.is_chinese or len(word) > LONGEST_BLANKED else _TWO_KANJI.finditer(word)
        return [f"{word[:place]}*{word[place + 1 :]}" for pair in pairs for place in range(*pair.span())]
