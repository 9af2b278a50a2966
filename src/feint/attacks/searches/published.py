"""The searches of two papers, step for step, so that figures compare with the literature."""

from collections.abc import Sequence

from scipy.special import softmax

from feint.attacks.protocols import Search, Slot, Steps, Target
from feint.attacks.searches.steps import blankings, score
from feint.text.edits import Edits

UNKNOWN_WORD = "\u2370"  # a sign that hardly any vocabulary has
DEEPWORDBUG_EDITS = 30  # the paper's limit on the edit distance


def pwws(target: Target, slots: Sequence[Slot], max_edits: int) -> Search:
    """Probability weighted word saliency (Ren et al., ACL 2019), Algorithm 1."""
    saliency = yield from _saliency(target, slots)  # Eq. 6
    options = [edits for slot in slots for edits in slot]
    scored = set(options[: len((yield options))])
    best = [min(own, key=target.chance) for slot in slots if (own := [e for e in slot if e in scored])]  # Eq. 4
    weights = softmax(saliency) if saliency else ()  # Eq. 8
    harm = [weight * (target.chance(()) - target.chance(edits)) for weight, edits in zip(weights, best, strict=False)]
    made: Edits = ()
    for index in sorted(range(len(harm)), key=lambda index: -harm[index])[:max_edits]:  # by Eq. 7
        made += best[index]
        margins = yield [made]
        if margins and margins[0] < 0:
            return made
    return ()


def deepwordbug(target: Target, slots: Sequence[Slot], max_edits: int) -> Search:
    """DeepWordBug (Gao et al. 2018) with its Replace-1 score: the weightiest words each get their worst edit."""
    saliency = yield from _saliency(target, slots)
    made: Edits = ()
    margin = target.margin
    for index in sorted(range(len(saliency)), key=lambda index: -saliency[index]):
        scored = yield from score(made, slots[index])
        if scored and scored[0][0] <= margin:
            margin, made = scored[0][0], made + scored[0][1]
        if margin < 0 or len(made) >= min(max_edits, DEEPWORDBUG_EDITS):
            break
    return made if margin < 0 else ()


def _saliency(target: Target, slots: Sequence[Slot]) -> Steps[list[float]]:
    """How much probability the true label loses when each word becomes unknown."""
    probes = blankings(target, slots, UNKNOWN_WORD)
    margins = yield probes
    return [target.chance(()) - target.chance(edits) for edits in probes[: len(margins)]]
