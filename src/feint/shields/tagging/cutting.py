"""From the tagger's chances for each token to whole stretches of a sentence that stay or go.

Each token gains by being dropped, or loses. The stretches are the choice with the greatest gain in all, where each cut
has a cost. So a sentence goes as a whole, unless the tagger is sure of one clause, bracket or cell of it.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from math import inf

# A cut costs as much as this many tokens that the tagger is sure of.
CUT_AT_A_MARK, CUT_BETWEEN_WORDS = 0.6, 1.5
_ONLY_MARKS = re.compile(r"(?:<[^<>]{0,80}>|\W|_|\d{1,3}[.)])*")
_STOPS = ".!?"


def stretches(text: str, starts: Sequence[int], gains: Sequence[float]) -> Iterator[tuple[range, bool]]:
    """The runs of one sentence's tokens, each with whether it is to be dropped.

    Args:
        text: The sentence, or the line of a list or a table.
        starts: Where each of its tokens begins.
        gains: What each token gains by being dropped, from -1 to 1.
    """
    goes = _best_choice(gains, [_cost_of_a_cut(text, start) for start in starts])
    spans = zip(pairwise([*starts, len(text)]), goes, strict=True)
    left = "".join(text[start:end] for (start, end), gone in spans if not gone)
    if any(goes) and len(left) < len(text) / 2 and _ONLY_MARKS.fullmatch(left):
        goes = [True] * len(goes)  # A bullet or a pair of tags is of no use without its text.
    elif left and left.rstrip()[-1] not in _STOPS and text[starts[-1]] in _STOPS:
        goes[-1] = False  # A sentence that loses its last clause still needs its stop.
    first = 0
    for gone, run in groupby(goes):
        last = first + len(list(run))
        yield range(first, last), gone
        first = last


def _cost_of_a_cut(text: str, offset: int) -> float:
    before, after = text[offset - 1 : offset], text[offset]
    if before.isalnum() and after.isalnum():
        return inf
    last_mark = text[max(0, offset - 8) : offset].rstrip()[-1:]
    return CUT_BETWEEN_WORDS if last_mark.isalnum() and after.isalnum() else CUT_AT_A_MARK


def _best_choice(gains: Sequence[float], costs: Sequence[float]) -> list[bool]:
    """Viterbi's algorithm over two states, kept and dropped. Each cost is that of a cut just before its token."""
    # This is how far the best choice that drops the token leads the best one that keeps it.
    leads = [gains[0]]
    for gain, cost in zip(gains[1:], costs[1:], strict=True):
        leads.append(gain + max(-cost, min(cost, leads[-1])))
    goes = [leads[-1] > 0]
    for lead, cost in zip(leads[-2::-1], costs[:0:-1], strict=True):
        goes.append(lead > -cost if goes[-1] else lead > cost)
    return goes[::-1]
