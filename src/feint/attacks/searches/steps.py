"""Steps that several searches share."""

from collections.abc import Iterable, Sequence
from itertools import chain

from feint.attacks.protocols import Search, Slot, Steps, Target
from feint.text.edits import Edit, Edits, overlap
from feint.text.words import changed_words

Scored = list[tuple[float, Edits]]


def joined(groups: Iterable[Edits]) -> Edits:
    return tuple(chain.from_iterable(groups))


def score(base: Edits, options: Slot) -> Steps[Scored]:
    """The options that fit on top of `base`, each tried there, most harmful first."""
    fitting = [edits for edits in options if not overlap(base, edits)]
    margins = yield [base + edits for edits in fitting]
    return sorted(zip(margins, fitting, strict=False), key=lambda pair: pair[0])


def blankings(target: Target, slots: Sequence[Slot], filler: str = "") -> list[Edits]:
    """For each slot, the edit that takes its word out. It shows how much the word matters, and is no attack."""
    words = changed_words(target.text, [slot[0][-1] for slot in slots])
    return [(Edit(word.start, word.end, filler, "probe"),) for word in words]


def undo_needless(chosen: Sequence[Edits]) -> Search:
    """Of edits that together fool the model, those that it takes. The last is known to be needed."""
    for edits in chosen[-2::-1]:
        rest = [other for other in chosen if other is not edits]
        margins = yield [joined(rest)]
        if margins and margins[0] < 0:
            chosen = rest
    return joined(chosen)
