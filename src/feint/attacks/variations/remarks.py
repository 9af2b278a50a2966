"""The variations that put a remark before or after a text, and leave the text itself alone.

The remarks are data, in `resources/languages`. Those that add a sentence are the distracting sentence of Adversarial
SQuAD (Jia and Liang 2017), carried over to classifiers.
"""

import os
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

from feint.attacks.protocols import NEEDS_PACK, LazyVariation, Offer, Target, Variation, Way
from feint.attacks.variations.writing import adds_no_english, in_style, own_mark
from feint.data.tables import lines, read_text
from feint.errors import FeintError
from feint.languages.language import ENGLISH, PLACES, Language, Remark
from feint.options import catalogue as option
from feint.text.edits import Edit, Edits
from feint.text.words import ends_open


def added(
    text: str, remark: str, before: bool, kind: str, own_line: bool = False, language: Language = ENGLISH
) -> Edit:
    """The edit that puts a remark before or after a text."""
    if before:
        return Edit(0, 0, remark + ("" if text[:1].isspace() else _gap(remark, text, ",", language)), kind)
    gap = "" if text[-1:].isspace() else "\n" if own_line and ends_open(text) else _gap(text, remark, ".", language)
    return Edit(len(text), len(text), gap + remark, kind)


def _gap(left: str, right: str, mark: str, language: Language) -> str:
    """In writing without spaces, a mark parts two words. A link, a handle or a Latin word still needs its space."""
    if language.spaced or (right[:1].isascii() if mark == "." else left[-1:].isascii()):
        return " "
    return own_mark(mark, language) if left[-1:].isalnum() and right[:1].isalnum() else ""


@cache
def _listed_remarks(name: str, language: Language, are_shared: bool) -> dict[str, Remark]:
    """By their variant, which for an aside names its side too. Those that all languages share may hold English."""
    remarks = [Remark(place, text) for place in PLACES for text in language.remarks.get(name, {}).get(place, ())]
    kept = (remark for remark in remarks if not are_shared or adds_no_english(remark.text, language))
    return {str(remark) if name == Asides.name else remark.text: remark for remark in kept}


class Addition(LazyVariation):
    """Each remark of the list with its name is a variant. One text gets one of them."""

    needs = NEEDS_PACK
    reads_whole_text = True
    own_line = False  # After a text with no final mark it starts a new line, or the two would read as one.
    are_users = False  # The user's remarks go into any text as they are written.

    def __init__(self) -> None:
        self._remarks = self._listed(self.language)
        self.variants = tuple(self._remarks)

    def _listed(self, language: Language) -> dict[str, Remark]:
        return _listed_remarks(type(self).name, language, self.any_language)

    def variants_in(self, language: Language) -> dict[str, Remark] | None:
        return self._remarks if self.are_users or language == self.language else self._listed(language) or None

    def in_language(self, language: Language) -> Self | None:
        own = super().in_language(language)
        return own if own is None or own is self else own.having(_remarks=self.variants_in(language))

    def with_remarks(self, remarks: Mapping[str, Remark]) -> Self:
        """A copy that also has these remarks in its own language, each under its variant."""
        variants = tuple(dict.fromkeys([*self.variants, *remarks]))
        return self.having(_remarks={**self._remarks, **remarks}, variants=variants)

    def remark(self, variant: str) -> Remark:
        return self._remarks[variant]

    def offers(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        yield [self.adding(variant, text) for variant in self.variants]

    def typical(
        self, target: Target, max_change: float | None = None, is_allowed: Callable[[Edits], bool] | None = None
    ) -> Way | None:
        """Any remark changes a text that the model reads whole, so the draw needs no look at the others."""
        text, rng = target.text, target.rng
        if is_allowed or target.visible < len(text) or not text.strip() or not self.variants:
            return super().typical(target, max_change, is_allowed)
        if (own := self.in_language(target.language)) is None:
            return None
        # It draws a variant, a place and a way, as all do, so that a seed gives the same in either case.
        return rng.choice(rng.choice([[own.adding(rng.choice(own.variants), text)]]))

    def adding(self, variant: str, text: str) -> Way:
        place, remark = self._remarks[variant]
        remark = remark if self.are_users else in_style(remark, text, self.language)
        # Outside English, word order may not show where a text without a mark ends.
        own_line = self.own_line or (self.adds_sentence and self.language.spaced and not self.language.is_english)
        return Way(variant, (added(text, remark, place == "before", self.name, own_line, self.language),))


class Emoji(Addition):
    """Adds an emoji that shows no feeling."""

    name = "emoji"
    any_language = True
    example = ("My card has not arrived.", "👋 My card has not arrived.")


class Links(Addition):
    """Adds a link."""

    name = "link"
    any_language = True
    example = ("My card has not arrived.", "My card has not arrived. https://example.com/x7k2p9")


class Handles(Addition):
    """Adds an @handle."""

    name = "handle"
    any_language = True
    example = ("My card has not arrived.", "@alex_92 My card has not arrived.")


class Tickets(Addition):
    """Adds a ticket number or another reference."""

    name = "ticket"
    any_language = True
    example = ("My card has not arrived.", "[Ticket #48213] My card has not arrived.")


class Greetings(Addition):
    """Opens the message with a greeting."""

    name = "greeting"
    adds_sentence = True
    example = ("My card has not arrived.", "Hi there, My card has not arrived.")


class SignOffs(Addition):
    """Closes the message with a sign-off, such as "Kind regards"."""

    name = "sign-off"
    adds_sentence = own_line = True
    example = ("My card has not arrived.", "My card has not arrived. Kind regards, Maria")


class Signatures(Addition):
    """Adds the signature of a phone or of an e-mail, such as "Sent from my phone."."""

    name = "signature"
    adds_sentence = own_line = True
    example = ("My card has not arrived.", "My card has not arrived. Sent from my phone.")


class Asides(Addition):
    """Adds one harmless remark, such as an apology, before or after the text."""

    name = "aside"
    adds_sentence = True
    example = ("My card has not arrived.", "My card has not arrived. Sorry for any typos.")
    _others: tuple[Variation, ...] = ()

    def __init__(self, asides: option.Asides | None = None) -> None:
        """The user's remarks may be in any language."""
        self.any_language = self.are_users = asides is not None
        self._remarks = self._listed(ENGLISH) if asides is None else {str(one): one for one in read_remarks(asides)}
        self.variants = tuple(self._remarks)

    def _listed(self, language: Language) -> dict[str, Remark]:
        taken = {variant for other in self._others for variant in other.variants_in(language) or ()}
        return {variant: one for variant, one in super()._listed(language).items() if one.text not in taken}

    def without_those_of(self, others: Iterable[Variation]) -> Self:
        """A built-in remark that one of the others has too is left to that one, or it would be counted twice."""
        if self.are_users:
            return self
        own = self.having(_others=tuple(others))
        left = own._listed(self.language)
        return own.having(variants=tuple(variant for variant in self.variants if variant in left))


class TemplateLines(Variation):
    """Adds a line that a form puts into real messages, as a scan found it."""

    name = "template"
    adds_sentence = any_language = reads_whole_text = True

    def __init__(self, lines: Iterable[str]) -> None:
        self.variants = tuple(lines)

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        yield [self.way(line, (len(text), len(text), f"\n{line}")) for line in self.variants if line not in text]


def read_remarks(source: option.Asides) -> list[Remark]:
    """The user's remarks. Each goes on both sides unless it starts with `before:` or `after:`."""
    numbered: Iterable[tuple[int, Any]]
    if isinstance(source, str | os.PathLike):
        name, numbered = str(source), lines(read_text(Path(source)))
    else:
        # A set has no order of its own, and a run must not depend on the one that it happens to have.
        items = sorted(source, key=str) if isinstance(source, set | frozenset) else source
        name, numbered = "asides", enumerate(items if isinstance(items, Iterable) else [items], 1)
    remarks = []
    for number, line in numbered:
        if not isinstance(line, str):
            raise FeintError(f"{name}, item {number}: expected a text, not {line!r:.60}")
        place, _, remark = (part.strip() for part in line.partition(":"))
        if place.lower() not in PLACES:
            is_remark = line.strip() and not line.lstrip().startswith("# ")
            remarks += [Remark(side, line.strip()) for side in PLACES if is_remark]
        elif remark:
            remarks.append(Remark(place.lower(), remark))
        else:
            raise FeintError(f"{name}, line {number}: no remark follows {place!r}")
    if not remarks:
        raise FeintError(f"{name}: holds no remarks; write one a line")
    return remarks
