"""The searches, which combine edits until the model is fooled, and the steps that they share.

A search is a generator: it yields the edits to try, and is sent a margin for each, which is negative when the model is
fooled. A slot is one place in the text, with the edits that could go there. Any search serves any variation.

    feint attack models/plain test.csv --attack synonym --search beam
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from heapq import nlargest
from itertools import chain, takewhile
from math import inf
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from feint.attacks.protocols import (
    CAPPED,
    Consult,
    Request,
    Searching,
    Slopes,
    Slot,
    Start,
    Steps,
    T,
    Target,
    is_attempt,
)
from feint.languages.en import grammar
from feint.text.edits import Edit, Edits, overlap
from feint.text.words import changed_words

Asked = TypeVar("Asked")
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


def undo_needless(chosen: Sequence[Edits]) -> Searching:
    """Drop each of these edits without which the model is still fooled. The last is known to be needed."""
    for edits in chosen[-2::-1]:
        rest = [other for other in chosen if other is not edits]
        margins = yield [joined(rest)]
        if margins and margins[0] < 0:
            chosen = rest
    return joined(chosen)


TRIES_AT_ONCE = 2
FIRST_TRY_SHARE = 0.4  # This share of the budget gives each slot one try.
PRIOR_WEIGHT = 0.02  # A prior of 1 counts as much as moving the margin by this share of it.
PATIENCE = 3  # So many tries halve a slot's priority.
RETRIES = 2  # An edit that helped, but less than another tried with it, is tried again so many times.


@dataclass(eq=False)
class SlotState:
    """What the search has learnt about one slot."""

    untried: list[Edits]  # The most promising come last.
    prior: float
    # If they are not yet in that order, this makes it. Most slots of a long text are never tried.
    in_order: Callable[[list[Edits]], list[Edits]] | None = None
    tries: int = 0
    largest_effect: float = 0.0  # One of its edits moved the margin this far, up or down.
    gain: float = 0.0  # Its best edit lowered the margin by this much.
    best: Edits = ()
    retries: int = 0
    tried_with: list["SlotState"] = field(default_factory=list)  # These were chosen when `best` was last tried.

    def next_edits(self) -> Edits:
        if self.in_order and len(self.untried) > 1:
            self.untried, self.in_order = self.in_order(self.untried), None
        return self.untried.pop()


def frugal(target: Target, slots: Sequence[Slot], max_edits: int, gradients: bool = False) -> Searching:
    """Spend each query where it is likeliest to lower the margin, and stop at the first success.

    Every query tries one edit on top of the best combination so far, so none is spent on measuring alone. Slots whose
    edits have moved the margin get more tries. Until a slot has had one, a prior ranks it: the gradient if there is
    one, and otherwise the length and sentiment of its word.
    """
    states = (gradients and (yield from _by_gradient(slots))) or _by_prior(target, slots)
    unseen = sorted(states, key=lambda state: -state.prior)[: max(1, int(FIRST_TRY_SHARE * target.budget))]
    chosen: dict[SlotState, Edits] = {}
    margin = target.margin

    def priority(state: SlotState) -> float:
        return (state.largest_effect + PRIOR_WEIGHT * target.margin * state.prior) / (1 + state.tries / PATIENCE)

    def chosen_with(state: SlotState, edits: Edits) -> dict[SlotState, Edits]:
        """The chosen edits and these. They replace any that they overlap and, at the limit, the weakest."""
        kept = {other: made for other, made in chosen.items() if other is not state and not overlap(made, edits)}
        counted = [other for other in kept if changes_a_word(kept[other])] if len(kept) >= max_edits else ()
        if len(counted) == max_edits and changes_a_word(edits):
            del kept[min(counted, key=lambda other: (other.gain, other.prior))]
        return {**kept, state: edits}

    while True:
        # A move is its priority, its slot, and whether it tries that slot's best edit again.
        moves = [(inf, state, False) for state in unseen[:TRIES_AT_ONCE]]
        del unseen[:TRIES_AT_ONCE]
        if not moves:
            likeliest = nlargest(TRIES_AT_ONCE, (state for state in states if state.untried), key=priority)
            moves += [(priority(state), state, False) for state in likeliest for _ in state.untried[:TRIES_AT_ONCE]]
            helpful = (state for state in states if state.gain > 0 and state.retries < RETRIES and state not in chosen)
            moves += [(state.gain, state, True) for state in helpful if state.tried_with != list(chosen)]
        trials = []
        for _, state, is_retry in nlargest(TRIES_AT_ONCE, moves, key=itemgetter(0)):
            state.tries += not is_retry
            state.retries += is_retry
            trials.append((state, chosen_with(state, state.best if is_retry else state.next_edits())))
        margins = yield [joined(trial.values()) for _, trial in trials]
        if not margins:
            return ()

        for (state, trial), after in zip(trials, margins, strict=False):
            before = margin + sum(other.gain for other in chosen if other not in trial or other is state)
            if after < inf:  # An infinite margin means that a check rejected the edit.
                state.largest_effect = max(state.largest_effect, abs(before - after))
            if before - after > state.gain or trial[state] is state.best:
                state.gain, state.best, state.tried_with = before - after, trial[state], list(chosen)
        # A tie is taken too, since the margin of a model that returns bare labels stays flat until it is fooled.
        if min(margins) <= margin:
            margin = min(margins)
            _, chosen = trials[margins.index(margin)]
            if margin < 0:
                *earlier, last = chosen
                earlier.sort(key=lambda state: -state.gain)
                return (yield from undo_needless([chosen[state] for state in (*earlier, last)]))


def _by_prior(target: Target, slots: Sequence[Slot]) -> list[SlotState]:
    """Long words and those with strong sentiment first, and of their edits those that change the sentiment most."""

    def by_shift(sentiment: float, slot: list[Edits]) -> list[Edits]:
        words = changed_words(target.text, [edits[-1] for edits in slot])
        shifts = [abs(grammar.polarity(word.replacement.lower()) - sentiment) for word in words]
        return [slot[index] for index in sorted(range(len(slot)), key=shifts.__getitem__)]

    states = []
    for slot, word in zip(slots, changed_words(target.text, [slot[0][-1] for slot in slots]), strict=True):
        old = target.text[word.start : word.end].lower()
        sentiment = grammar.polarity(old)
        prior = abs(sentiment) + min(len(old), 10) / 10
        states.append(SlotState(target.rng.sample(slot, len(slot)), prior, partial(by_shift, sentiment)))
    return states


def _by_gradient(slots: Sequence[Slot]) -> Steps[list[SlotState]]:
    """The slots whose edits the gradient expects to matter most first. Empty if there is no gradient."""
    slopes = yield Slopes([edits for slot in slots for edits in slot])
    steepest = max(map(abs, slopes), default=0.0)
    if not steepest:
        return []
    remaining = iter(slopes)
    states = []
    for slot in slots:
        ranked = sorted(((next(remaining), edits) for edits in slot), reverse=True)
        states.append(SlotState([edits for _, edits in ranked], 2 * max(abs(slope) for slope, _ in ranked) / steepest))
    return states


SCAN_SHARE = 0.6  # This share of the budget tries edits alone, and the rest combines them.
BEST_PER_SLOT = 3  # So many of a slot's best edits are tried again on top of the others.
BEAM_WIDTH = 5


def beam(target: Target, slots: Sequence[Slot], max_edits: int) -> Searching:
    """As `greedy`, but it keeps the best few combinations."""
    return greedy(target, slots, max_edits, BEAM_WIDTH)


def greedy(target: Target, slots: Sequence[Slot], max_edits: int, width: int = 1) -> Searching:
    """Try each edit alone, then combine the most harmful. Use it where thoroughness matters more than queries."""

    def has_room(chosen: list[Edits]) -> bool:
        return sum(map(changes_a_word, chosen)) < max_edits

    free_slots = sum(not changes_a_word(slot[0]) for slot in slots)
    reserve = int(target.budget * (1 - SCAN_SHARE)) if max_edits + free_slots > 1 else 0
    if sum(map(len, slots)) > target.budget - reserve:
        slots = yield from _by_importance(target, slots)

    scanned: list[list[Scored]] = []
    for slot in slots:
        if target.budget < reserve:
            break
        if scored := (yield from score((), slot)):
            if scored[0].margin < 0:
                return scored[0].edits
            scanned.append(scored)

    combinations: list[tuple[float, list[Edits]]] = [(target.margin, [])]
    for scored in sorted(scanned, key=lambda scored: scored[0].margin):
        options = [edits for alone, edits in scored[:BEST_PER_SLOT] if alone <= target.margin]
        extended = []
        for _, chosen in combinations:
            if has_room(chosen) or not changes_a_word(scored[0].edits):
                tried = yield from score(joined(chosen), options)
                if tried and tried[0].margin < 0:
                    return (yield from undo_needless([*chosen, tried[0].edits]))
                extended += [(margin, [*chosen, edits]) for margin, edits in tried]
        # New combinations win ties, since bare labels give a flat margin. A beam keeps none that cannot grow.
        kept = [pair for pair in extended + combinations if width == 1 or has_room(pair[1]) or free_slots]
        combinations = sorted(kept, key=itemgetter(0))[:width]

    unscanned = yield from score((), [edits for slot in slots[len(scanned) :] for edits in slot])
    return unscanned[0].edits if unscanned and unscanned[0].margin < 0 else ()


def _by_importance(target: Target, slots: Sequence[Slot]) -> Steps[list[Slot]]:
    """For long texts: first the slots whose word the model misses most when it is deleted."""
    shuffled = target.rng.sample(slots, len(slots))
    margins = yield word_probes(target, shuffled[: target.budget // 4])
    margins += [target.margin] * (len(slots) - len(margins))
    return [shuffled[index] for index in sorted(range(len(slots)), key=margins.__getitem__)]


def intercepted(steps: Steps[T], answer: Callable[[Request], Generator[Asked, Any, Any]]) -> Generator[Asked, Any, T]:
    """The steps, with each of their requests handled by `answer`."""
    try:
        request = next(steps)
        while True:
            reply = yield from answer(request)
            request = steps.send(reply)
    except StopIteration as finished:
        return finished.value


def capped(start: Start, target: Target, queries: int) -> Searching:
    """A search that may spend only so much of the target's budget."""
    limited = replace(target, budget=min(queries, target.budget))
    reserved = target.budget - limited.budget

    def answer(request: Request) -> Steps[list[Any]]:
        # With nothing reserved for later searches, the referee's own budget does the cutting.
        if isinstance(request, list) and reserved and len(request) > limited.budget:
            request = request[: limited.budget]
            target.details[CAPPED] = True
        reply = yield request
        limited.budget = max(0, target.budget - reserved)
        return reply

    return intercepted(start(limited), answer)


def vetted(start: Callable[[], Searching], target: Target, fits: Callable[[Edit], Steps[bool]]) -> Searching:
    """A search that never gains from an edit that does not fit its sentence, as `fits` judges that.

    The check is slow, so the search first runs without it, and most texts hold even so. If its success has an edit
    that does not fit, it runs again, and an edit is checked once it is part of the lowest margin so far. The margin
    of whatever holds a failed edit is infinite.
    """
    verdicts: dict[Edit, bool] = {}
    lowest = target.margin

    def is_rejected(edits: Edits) -> bool:
        return not all(verdicts.get(edit, True) for edit in edits)

    def passes(edits: Edits) -> Steps[bool]:
        for edit in edits:
            if edit not in verdicts and not is_rejected(edits):
                verdicts[edit] = yield from fits(edit)
        return not is_rejected(edits)

    def answer(request: Request) -> Steps[list[Any]]:
        nonlocal lowest
        if not isinstance(request, list):
            return (yield request)
        asked = [edits for edits in request if not is_rejected(edits)]
        margins = dict(zip(asked, (yield asked), strict=False))
        for edits in sorted(margins, key=margins.__getitem__):
            is_promising = margins[edits] <= lowest or margins[edits] <= 0
            if is_promising and is_attempt(edits) and (yield from passes(edits)):
                lowest = min(lowest, margins[edits])
                break
        unscored = set(asked) - margins.keys()
        answered = takewhile(lambda edits: edits not in unscored, request)
        return [inf if is_rejected(edits) else margins[edits] for edits in answered]

    random_state = target.rng.getstate()
    found = yield from start()
    if (yield from passes(found)):
        return found
    target.rng.setstate(random_state)  # It then starts with the same texts, which cost no second query.
    return (yield from intercepted(start(), answer))


def without_scheduler(steps: Steps[T]) -> T:
    """Run steps that consult only helpers, such as a language model, and never the model under attack."""
    try:
        request = next(steps)
        while True:
            assert isinstance(request, Consult)
            request = steps.send(list(request.helper(request.inputs)))
    except StopIteration as finished:
        return finished.value
