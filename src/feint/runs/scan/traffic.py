"""What real messages hold that is no part of their meaning, and each one without it. This needs no model."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import fmean

from feint.attacks.protocols import Offer, Variation, offer
from feint.attacks.variations.remarks import Addition
from feint.languages.detection import Languages
from feint.languages.language import Language, Remark
from feint.runs.scan.templates import PHRASE, TEMPLATE, Part, Recurring, Templates, key_of
from feint.shields.text.kinds import KINDS
from feint.shields.text.repairs import Repaired, Repairer
from feint.text.edits import Edit, Edits, apply, in_order

# These are observed unless the user names others. Each has the name of the variation that it undoes.
USUAL_KINDS = (*dict.fromkeys(kind.variation for kind in KINDS.values() if kind.by_default), TEMPLATE)
ALL_KINDS = (*USUAL_KINDS, PHRASE)
REMARKS = {"greeting": "before", "sign-off": "after", "signature": "after"}
SPELLINGS = ("misspelling", "texting")
MOST_VARIANTS, LONGEST_VARIANT = 12, 300
OWN_SPELLINGS = "real spellings"


def undone(text: str, edits: Edits) -> Repaired:
    return Repaired(text, apply(text, edits), edits)


@dataclass(frozen=True)
class Traffic:
    messages: list[Repaired]  # Each edit has the name of the variation that it undoes.
    languages: list[Language]  # That of each message.
    kinds: Sequence[str]  # Those that were looked for.
    templates: Templates

    @cached_property
    def seen(self) -> dict[str, float]:
        """The share of the messages that have each kind."""
        counts = Counter(kind for message in self.messages for kind in message.kinds)
        return {kind: counts[kind] / max(1, len(self.messages)) for kind in self.kinds}

    @cached_property
    def _keys(self) -> list[str]:
        return [key_of(message.original) for message in self.messages]

    def share_holding(self, remark: str) -> float:
        """The share of the messages in which these words stand."""
        key = key_of(remark).rstrip(".,!。、，！")
        return fmean(key in whole for whole in self._keys)

    def recurring(self, kind: str) -> dict[str, Recurring]:
        """The templates, or the doubtful phrases, commonest first."""
        return {key: one for key, one in self.templates.recurring.items() if one.kind == kind}

    @cached_property
    def _changes(self) -> dict[tuple[Language, str], list[tuple[str, str]]]:
        """By language and kind: what was written, and what it was tidied to."""
        changes = defaultdict(list)
        for message, language in zip(self.messages, self.languages, strict=True):
            for old, new, kind in message.changes:
                changes[language, kind].append((old, new))
        return changes

    def with_own_variants(self, variation: Variation) -> Variation:
        """A variation that also offers the remarks or the spellings that the messages in its language hold."""
        changes, lower = self._changes.get((variation.language, variation.name), ()), variation.language.lower
        if variation.name in REMARKS and isinstance(variation, Addition):
            known = set(map(_letters, variation.variants))
            counts = Counter(old.strip() for old, new in changes if not new.strip() and len(old) <= LONGEST_VARIANT)
            own = [text for text, _ in counts.most_common() if _letters(text) not in known][:MOST_VARIANTS]
            return variation.with_remarks(
                {" ".join(text.split()): Remark(REMARKS[variation.name], text) for text in own}
            )
        spellings = defaultdict(list)
        for old, new in dict.fromkeys((lower(old), lower(new)) for old, new in changes):
            if variation.name in SPELLINGS and old != new and old.isalpha() and new.isalpha():
                spellings[new].append(old)
        return _OwnSpellings(variation, spellings) if spellings else variation

    def template_variation(self) -> Variation | None:
        lines = [one for one in self.recurring(TEMPLATE).values() if len(one.text) <= LONGEST_VARIANT]
        return _OwnTemplates(lines[: 2 * MOST_VARIANTS]) if lines else None


def read_traffic(
    texts: Sequence[str],
    kinds: Sequence[str] = USUAL_KINDS,
    vocabulary: Mapping[str, int] | None = None,
    languages: Languages | None = None,
) -> Traffic:
    """Undo in each text what is no part of its meaning: first the templates, and then all that a shield repairs.

    Args:
        texts: Real messages.
        kinds: What to undo, of `ALL_KINDS`.
        vocabulary: The counts of words that are rightly spelt, as in training rows.
        languages: Those of the messages. By default, they are detected.
    """
    languages = languages or Languages.of(texts)
    language_of = {text: languages.of_text(text) for text in texts}
    repairer = Repairer(vocabulary or {}, languages=languages)

    @cache
    def repairs(text: str, language: Language) -> Edits:
        edits = () if repairer.refusal(text) else repairer.repair(text, language).edits
        return tuple(edit._replace(kind=KINDS[edit.kind].variation) for edit in edits)

    def is_remark(text: str, part: Part) -> bool:
        middle = (part.start + part.end) // 2
        return any(
            edit.kind in REMARKS and edit.start <= middle < edit.end for edit in repairs(text, language_of[text])
        )

    def tidied(text: str) -> Repaired:
        cuts = templates.removal(text, kinds)
        later = (edit for edit in repairs(apply(text, cuts), language_of[text]) if edit.kind in kinds)
        message = undone(text, in_order([*cuts, *(piece for edit in later for piece in _around(cuts, edit))]))
        return message if message.text.strip() else undone(text, ())

    templates = Templates(texts, is_remark, languages.all)
    return Traffic([*map(tidied, texts)], [language_of[text] for text in texts], kinds, templates)


def _around(cuts: Edits, edit: Edit) -> Iterator[Edit]:
    """An edit of the text after the cuts, as edits of the text before them. One that bridges a cut comes in pieces."""
    for cut in cuts:
        length = cut.end - cut.start
        if cut.start <= edit.start:
            edit = edit._replace(start=edit.start + length, end=edit.end + length)
        elif cut.start < edit.end:
            yield edit._replace(end=cut.start)
            edit = Edit(cut.end, edit.end + length, "", edit.kind)
    yield edit


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


class _OwnSpellings(Variation):
    """It is made for one language, and meets no other."""

    def __init__(self, usual: Variation, spellings: Mapping[str, list[str]]) -> None:
        self.name, self.description, self.typical_share = usual.name, usual.description, usual.typical_share
        self.usual, self.spellings, self.language = usual, spellings, usual.language
        self.variants = (*usual.variants, OWN_SPELLINGS)

    def slots(self, text: str, rng: random.Random) -> Iterator[Iterable[Edit | Edits | Offer]]:
        language = self.language
        if usual := [variant for variant in self.variants if variant != OWN_SPELLINGS]:
            yield from self.usual.only(usual).slots(text, rng)
        for start, end, word in language.words(text) if OWN_SPELLINGS in self.variants else ():
            if spellings := self.spellings.get(language.lower(word)):
                yield [offer(OWN_SPELLINGS, [[(start, end, language.match_case(spelt, word))] for spelt in spellings])]


class _OwnTemplates(Variation):
    """Puts a template line of your own messages into one that lacks it, to show whether the model goes by that."""

    name = TEMPLATE
    adds_sentence = reads_whole_text = True

    def __init__(self, lines: Sequence[Recurring]) -> None:
        self.lines = lines
        self.variants = tuple(line.text for line in lines)

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        key, ways = key_of(text), []
        for line in (line for line in self.lines if key_of(line.text) not in key):
            gap = "\n" if line.own_line else " "
            change = (0, 0, line.text + gap) if line.opens else (len(text), len(text), gap + line.text)
            ways.append(self.way(line.text, change))
        yield ways
