"""A greedy search over slots, each a word with the edits that could replace it."""

from bisect import bisect
from collections.abc import Generator, Iterable, Sequence
from itertools import chain

from feint.attacks.protocols import Search, Target
from feint.text.edits import Edit, Edits
from feint.text.words import tokenize

Slot = Sequence[Edits]
Scored = list[tuple[float, Edits]]
SCAN_SHARE = 0.6  # of the budget, for trying edits alone; the rest is for combining them
SECOND_LOOK = 3  # how many of a slot's best edits are tried again on top of the others


def greedy(target: Target, slots: Sequence[Slot], max_edits: int) -> Search:
    """Try each edit alone, then pile up the most harmful until the model is fooled."""
    reserve = int(target.budget * (1 - SCAN_SHARE)) if max_edits > 1 else 0
    if sum(map(len, slots)) > target.budget - reserve:
        slots = yield from _by_importance(target, slots)

    scanned: list[Scored] = []
    for slot in slots:
        if target.budget < reserve:
            break
        if scored := (yield from _score((), slot)):
            if scored[0][0] < 0:
                return scored[0][1]
            scanned.append(scored)

    chosen: list[Edits] = []
    margin = target.margin
    for scored in sorted(scanned, key=lambda scored: scored[0][0]):
        if len(chosen) == max_edits:
            break
        options = [edits for alone, edits in scored[:SECOND_LOOK] if alone <= target.margin]
        together = yield from _score(_joined(chosen), options)
        # An edit that changes nothing is kept too: a model that returns bare labels shows no slope.
        if together and together[0][0] <= margin:
            margin, best = together[0]
            chosen.append(best)
            if margin < 0:
                return (yield from _undo_needless(chosen))

    rest = yield from _score((), [edits for slot in slots[len(scanned) :] for edits in slot])
    return rest[0][1] if rest and rest[0][0] < 0 else ()


def _score(base: Edits, options: Slot) -> Generator[list[Edits], list[float], Scored]:
    """The options, each tried on top of `base`, most harmful first."""
    margins = yield [base + edits for edits in options]
    return sorted(zip(margins, options, strict=False), key=lambda pair: pair[0])


def _by_importance(target: Target, slots: Sequence[Slot]) -> Generator[list[Edits], list[float], list[Slot]]:
    """For long texts: first the slots whose word the model misses most when it is deleted."""
    shuffled = target.rng.sample(slots, len(slots))
    tokens = tokenize(target.text)
    starts = [token.start for token in tokens]
    probed = [tokens[bisect(starts, slot[0][-1].start) - 1] for slot in shuffled[: target.budget // 4]]
    margins = yield [(Edit(word.start, word.end, "", "deletion"),) for word in probed]
    margins += [target.margin] * (len(slots) - len(margins))
    return [shuffled[index] for index in sorted(range(len(slots)), key=margins.__getitem__)]


def _undo_needless(chosen: list[Edits]) -> Search:
    for edits in chosen[-2::-1]:
        rest = [other for other in chosen if other is not edits]
        margins = yield [_joined(rest)]
        if margins and margins[0] < 0:
            chosen = rest
    return _joined(chosen)


def _joined(groups: Iterable[Edits]) -> Edits:
    return tuple(chain.from_iterable(groups))
