"""`padding`: harmless text around a message, to outvote it (the good-word attack, Lowd and Meek 2005).

The padding comes from the data's other classes, and the model itself is asked which of those texts it finds harmless.
The message stays whole, so spam is still spam. That holds for filters. Where every class is a topic or an opinion, text
of another class can change the true label, and `aside` is the attack to use.

    feint attack filter.skops sms.csv --attack padding --only-label spam
"""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from feint.attacks.protocols import Attack, LabelledText, Searching, Target
from feint.attacks.variations import own_marks
from feint.errors import FeintError
from feint.fingerprints import digest
from feint.languages.detection import Languages
from feint.languages.language import ENGLISH, Language
from feint.text.edits import Edit, Edits

# A cheap round comes first. Each round asks about so many more texts, and then tries these amounts of the best.
ROUNDS = ((16, (1, 2, 4)), (128, (1, 2, 4, 8, 16, 32)))
LONGEST_PIECE = 300  # A row that is used as padding is cut to so many characters.
SHORTEST_SPLIT = 8  # A message with no mark inside is split in the middle, if it has so many words.
TYPICAL_PIECES = 3


@dataclass
class PaddingAttack(Attack):
    """Buries the message in text from the data's other classes that the model finds harmless."""

    rows: str = field(init=False, default="")  # The digest of those that it draws on.
    name = "padding"
    needs_only_label = True

    def __post_init__(self) -> None:
        self._labels_by_text: dict[str, tuple[str, ...]] = {}
        self._pools: dict[tuple[tuple[str, ...], Language], list[str]] = {}

    def read_rows(self, rows: Iterable[LabelledText]) -> None:
        self._labels_by_text = {row.text: row.labels for row in rows if row.text.strip()}
        self._pools = {}
        self.rows = digest(list(self._labels_by_text.items()))
        classes = set(self._labels_by_text.values())
        if len(classes) == 1 and any(classes):
            raise FeintError("--attack padding draws on the data's other classes, and these rows are all of one class")

    def run(self, target: Target) -> Searching:
        unasked = self._drawn(target, sum(count for count, _ in ROUNDS))
        margins_by_piece: dict[str, float] = {}
        for count, amounts in ROUNDS:
            count = min(count, max(1, target.budget // 2))
            pieces, unasked = unasked[:count], unasked[count:]
            # A piece is harmless if, read alone, it does not get the message's label.
            margins = yield [(Edit(0, len(target.text), piece, "probe"),) for piece in pieces]
            margins_by_piece |= {piece: margin for piece, margin in zip(pieces, margins, strict=False) if margin < 0}
            harmless = sorted(margins_by_piece, key=margins_by_piece.__getitem__)
            for amount in amounts if harmless else ():
                layouts = list(_layouts(target, harmless[:amount]))
                margins = yield layouts
                if min(margins, default=0) < 0:
                    return layouts[margins.index(min(margins))]
        return ()

    def rewrite(self, target: Target) -> Edits:
        pieces = self._drawn(target, TYPICAL_PIECES)
        return target.rng.choice(list(_layouts(target, pieces))) if pieces else ()

    def _drawn(self, target: Target, count: int) -> list[str]:
        """Random rows that share no label with the target. A blank target has no meaning to keep, and gets none."""
        labels = self._labels_by_text.get(target.text, ())
        if (key := (labels, target.language)) not in self._pools:
            own = set(labels)
            others = [text for text, others in self._labels_by_text.items() if own.isdisjoint(others)]
            self._pools[key] = others if target.language.is_english else _in_language(others, target.language)
        pool = self._pools[key] if target.text.strip() else []
        texts = (text for text in target.rng.sample(pool, min(count, len(pool))) if text != target.text)
        return [piece for text in texts if (piece := textwrap.shorten(text, LONGEST_PIECE, placeholder=""))]


def _in_language(texts: Sequence[str], language: Language) -> list[str]:
    """Those that may be in this language or, if the detector does not know it, those that are not English."""
    found = [(text, Languages((language, ENGLISH)).of_text(text)) for text in texts]
    own = [text for text, its in found if its.code == language.code]
    return own or [text for text, its in found if not its.is_english]


def _layouts(target: Target, pieces: Sequence[str]) -> Iterator[Edits]:
    """The pieces after the message, before it, on both sides, inside it, and everywhere."""
    end = len(target.text)
    inside = _inner_places(target.text, target.language)
    for places in ([end], [0], [0, end], inside, [*inside[: max(1, len(pieces) - 2)], 0, end]):
        if read := [place for place in places if place <= target.visible]:
            shares = ((place, " ".join(pieces[index :: len(read)])) for index, place in enumerate(read))
            yield tuple(
                Edit(place, place, f" {share}" if place else f"{share} ", "padding") for place, share in shares if share
            )


def _inner_places(text: str, language: Language) -> list[int]:
    """The ends of sentences and clauses, so that the message can still be read."""
    places = [mark.end for mark in own_marks(text, ".,;:!?", language) if mark.end < len(text.rstrip())]
    gaps = [gap.start() for gap in re.finditer(r"(?<=\S)\s+(?=\S)", text)]
    return places or ([gaps[len(gaps) // 2]] if len(gaps) + 1 >= SHORTEST_SPLIT else [])
