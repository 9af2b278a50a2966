"""The variations that put a remark before or after a text, and leave the text itself alone.

The remarks are data, in `resources/languages`. Those that add a sentence are the distracting sentence of Adversarial
SQuAD (Jia and Liang 2017), carried over to classifiers.
"""

import os
import random
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

from feint.attacks.protocols import NEEDS_NOTHING, NEEDS_PACK, ListedVariation, Offer, Target, Variation, Way
from feint.attacks.variations import adds_no_english, in_style, own_mark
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
def _listed_remarks(name: str, are_sentences: bool, language: Language) -> dict[str, Remark]:
    """By their variant, which for an aside names its side too. Those that need no pack may hold English."""
    remarks = [Remark(place, text) for place in PLACES for text in language.remarks.get(name, {}).get(place, ())]
    kept = (remark for remark in remarks if are_sentences or adds_no_english(remark.text, language))
    return {str(remark) if name == Asides.name else remark.text: remark for remark in kept}


class Addition(ListedVariation):
    """Each remark of the list with its name is a variant. One text gets one of them."""

    reads_whole_text = True
    own_line = False  # After a text with no final mark it starts a new line, or the two would read as one.
    are_users = False  # The user's remarks go into any text as they are written.
    found: tuple[str, ...] = ()  # The variants, of any language, that a scan found to break a model.
    _unlisted: Mapping[str, Remark] = {}

    def __init__(self, name: str, description: str, adds_sentence: bool = False) -> None:
        self.name = self._list_name = name  # It keeps its list, even if it has to take another name.
        self.description, self.needs = description, NEEDS_PACK if adds_sentence else NEEDS_NOTHING
        self.adds_sentence = self.own_line = adds_sentence
        super().__init__()

    def variants_in(self, language: Language) -> Collection[str] | None:
        return _listed_remarks(self._list_name, self.adds_sentence, language) or None

    def with_remarks(self, remarks: Mapping[str, Remark]) -> Self:
        """A copy that also has these remarks in its own language, each under its variant."""
        return self.having(_unlisted=remarks, variants=tuple(dict.fromkeys([*self.variants, *remarks])))

    def remark(self, variant: str) -> Remark:
        listed = _listed_remarks(self._list_name, self.adds_sentence, self.language)
        return self._unlisted.get(variant) or listed[variant]

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        if self.variants:
            yield [lambda variants: [self.adding(variant, text).edits for variant in variants]]

    def typical(
        self, target: Target, max_change: float | None = None, is_allowed: Callable[[Edits], bool] | None = None
    ) -> Way | None:
        """Any remark changes a text that the model reads whole, so the first one that is drawn will do."""
        own, text = self.in_language(target.language), target.text
        if own and own.variants and text.strip() and target.visible >= len(text) and not is_allowed:
            return own.adding(target.rng.choice(own.variants), text)
        return super().typical(target, max_change, is_allowed)

    def adding(self, variant: str, text: str) -> Way:
        place, remark = self.remark(variant)
        remark = remark if self.are_users else in_style(remark, text, self.language)
        # Outside English, word order may not show where a text without a mark ends.
        own_line = self.own_line or (self.adds_sentence and self.language.spaced and not self.language.is_english)
        return Way(variant, (added(text, remark, place == "before", self.name, own_line, self.language),))


class Asides(Addition):
    """Adds one harmless remark, such as an apology, before or after the text."""

    name = _list_name = "aside"
    needs = NEEDS_PACK
    adds_sentence = True
    _others: tuple[Variation, ...] = ()

    def __init__(self, asides: option.Asides | None = None) -> None:
        """The user's remarks may be in any language."""
        self.are_users = asides is not None
        self._unlisted = {} if asides is None else {str(remark): remark for remark in read_remarks(asides)}
        self.variants = tuple(self._unlisted or self._not_taken(ENGLISH))

    def variants_in(self, language: Language) -> Collection[str] | None:
        return self.variants if self.are_users or language == self.language else self._not_taken(language) or None

    def without_those_of(self, others: Iterable[Variation]) -> Self:
        """A built-in remark that one of the others has too is left to that one, or it would be counted twice."""
        if self.are_users:
            return self
        own = self.having(_others=tuple(others))
        left = set(own._not_taken(self.language))
        return own.having(variants=tuple(variant for variant in self.variants if variant in left))

    def _not_taken(self, language: Language) -> list[str]:
        taken = {variant for other in self._others for variant in other.variants_in(language) or ()}
        remarks = _listed_remarks(Asides.name, True, language)
        return [variant for variant, remark in remarks.items() if remark.text not in taken]


EMOJI = Addition("emoji", "Adds an emoji that shows no feeling.")
LINKS = Addition("link", "Adds a link.")
HANDLES = Addition("handle", "Adds an @handle.")
TICKETS = Addition("ticket", "Adds a ticket number or another reference.")
GREETINGS = Addition("greeting", "Opens the message with a greeting.", adds_sentence=True)
SIGN_OFFS = Addition("sign-off", 'Closes the message with a sign-off, such as "Kind regards".', adds_sentence=True)
SIGNATURES = Addition(
    "signature", 'Adds the signature of a phone or of an e-mail, such as "Sent from my phone.".', adds_sentence=True
)


class TemplateLines(Variation):
    """Adds a line that a form puts into real messages, as a scan found it."""

    name = "template"
    adds_sentence = reads_whole_text = True

    def __init__(self, lines: Iterable[str]) -> None:
        self.variants = tuple(lines)

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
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
