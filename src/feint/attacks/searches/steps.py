"""Steps that several searches share.

A step is a generator, like a search: it yields the edits to try, and is sent a margin for each, which is negative
when the model is fooled. A slot is one place in the text, with the edits that could go there.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from feint.attacks.protocols import Searching, Slot, Steps, Target
from feint.text.edits import Edit, Edits, overlap
from feint.text.words import changed_words

UNKNOWN_WORD = "\u2370"  # Hardly any vocabulary has this sign.
UNCOUNTED_KINDS = ("aside", "rewrite", "greeting", "sign-off", "signature", "emoji", "link", "handle", "ticket")


class Scored(NamedTuple):
    margin: float
    edits: Edits


def changes_a_word(edits: Edits) -> bool:
    """Whether these edits count against the limit on changed words. An addition and a whole rewrite do not."""
    return edits[-1].kind not in UNCOUNTED_KINDS


def joined(groups: Iterable[Edits]) -> Edits:
    return tuple(chain.from_iterable(groups))


def score(base: Edits, options: Slot) -> Steps[list[Scored]]:
    """The options that fit on top of `base`, each tried there, most harmful first."""
    fitting = [edits for edits in options if not overlap(base, edits)]
    margins = yield [base + edits for edits in fitting]
    return sorted(map(Scored, margins, fitting), key=lambda scored: scored.margin)


def word_probes(target: Target, slots: Sequence[Slot], filler: str = "") -> list[Edits]:
    """For each slot, the edit that takes its word out. It shows how much the word matters, and is no attack."""
    words = changed_words(target.text, [slot[0][-1] for slot in slots])
    return [(Edit(word.start, word.end, filler, "probe"),) for word in words]


def saliencies(target: Target, slots: Sequence[Slot]) -> Steps[list[float]]:
    """How much probability the true label loses when each slot's word becomes an unknown one."""
    probes = word_probes(target, slots, UNKNOWN_WORD)
    margins = yield probes
    return [target.chance(()) - target.chance(edits) for edits in probes[: len(margins)]]


def undo_needless(chosen: Sequence[Edits]) -> Searching:
    """Drop each of these edits without which the model is still fooled. The last is known to be needed."""
    for edits in chosen[-2::-1]:
        rest = [other for other in chosen if other is not edits]
        margins = yield [joined(rest)]
        if margins and margins[0] < 0:
            chosen = rest
    return joined(chosen)
