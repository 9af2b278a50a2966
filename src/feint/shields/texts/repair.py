"""All the repairs of one text, as edits on the string that came in."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from feint.shields.texts import characters, framing
from feint.shields.texts.context import Context, Proposal
from feint.shields.texts.dictionary import Dictionary
from feint.shields.texts.joins import joins
from feint.shields.texts.spelling import Speller
from feint.shields.texts.words import respellings
from feint.text.edits import Edit, Edits, apply, in_order, overlap

DISGUISED = 0.5  # A word that needed a repair is suspect, which adds this to the gain of its other readings.


@dataclass(frozen=True)
class Repaired:
    """The `text` that a model gets, and the `edits` that lead there from the `original`."""

    original: str
    text: str
    edits: Edits

    @property
    def changes(self) -> list[tuple[str, str, str]]:
        """For each edit: what stood there, what stands there now, and the kind of repair."""
        return [(self.original[edit.start : edit.end], edit.replacement, edit.kind) for edit in self.edits]


@dataclass(frozen=True)
class Draft:
    """A text whose characters and markup are repaired, with what may be done to its words."""

    cleaned: Repaired
    sure: Edits  # These and the guesses are edits on the cleaned text.
    guesses: list[Proposal]  # The likeliest come first.

    def edits_with(self, guesses: Sequence[Edit]) -> Edits:
        """The sure repairs, with some guesses in the place of those that they overlap."""
        return (*guesses, *(edit for edit in self.sure if not overlap(guesses, (edit,))))

    def text(self, guesses: Sequence[Edit] = ()) -> str:
        return apply(self.cleaned.text, self.edits_with(guesses))

    def excerpts(self, guess: Edit, reach: int) -> list[str]:
        """The repaired text around a guess: with it, without it, and with a blank there. A short text is whole."""
        text = self.cleaned.text
        start, end = 0, len(text)
        if len(text) > 2 * reach:
            start, end = max(0, guess.start - reach), guess.end + reach
        first, after = (bisect_left(self.sure, place, key=lambda edit: edit.start) for place in (start, end))
        near = Draft(self.cleaned, tuple(edit for edit in self.sure[first:after] if edit.end <= end), [])
        return [
            apply(text[start:end], (Edit(edit.start - start, edit.end - start, edit.replacement) for edit in edits))
            for edits in (near.edits_with([guess]), near.sure, near.edits_with([guess._replace(replacement="")]))
        ]

    def repaired(self, guesses: Sequence[Edit] = ()) -> Repaired:
        return _followed_by(self.cleaned, self.edits_with(guesses))


class Repairer:
    def __init__(self, word_counts: Mapping[str, int], watching: bool) -> None:
        """A shield that is `watching` makes guesses too, and strips no signature, in which a message could hide."""
        self.speller = Speller(Dictionary(word_counts))
        self.watching = watching
        self.steps: list[Callable[[str], Iterable[Edit]]] = [
            framing.tags,
            framing.entities,
            characters.invisible_characters,
            partial(characters.look_alikes, dictionary=self.speller.dictionary),
            *([] if watching else [framing.markdown, framing.greeting_and_ending]),
        ]
        self.draft("Teh lists are read now, so that the first text does not wait.")

    def draft(self, text: str) -> Draft:
        cleaned = Repaired(text, text, ())
        for step in self.steps:
            cleaned = _followed_by(cleaned, step(cleaned.text))
        context = Context(cleaned.text, self.speller)
        proposals = [
            proposal
            for index in range(len(context.pieces))
            for proposal in (*respellings(context, index, self.watching), *joins(context, index))
        ]
        sure = _best_together([proposal for proposal in proposals if proposal.sure])
        guesses = (proposal for proposal in proposals if self.watching and proposal.edit not in sure)
        return Draft(cleaned, in_order(sure), sorted(_rivals(guesses, sure), key=lambda guess: -guess.gain))


def _best_together(proposals: Sequence[Proposal]) -> dict[Edit, float]:
    """The edits that do not overlap and have the highest total gain, each with its own."""
    proposals = sorted(proposals, key=lambda proposal: proposal.edit.end)
    ends = [proposal.edit.end for proposal in proposals]
    totals = [0.0]  # For each count, the best total of the first so many proposals.
    for proposal in proposals:
        totals.append(max(totals[-1], totals[bisect_right(ends, proposal.edit.start)] + proposal.gain))
    chosen, count = {}, len(proposals)
    while count:
        if totals[count] == totals[count - 1]:
            count -= 1
        else:
            edit, gain, *_ = proposals[count - 1]
            chosen[edit] = gain
            count = bisect_right(ends, edit.start)
    return chosen


def _rivals(guesses: Iterable[Proposal], sure: Mapping[Edit, float]) -> Iterable[Proposal]:
    """Each guess, with its gain counted against the sure repairs that it would undo."""
    edits = in_order(sure)
    ends = [edit.end for edit in edits]
    for guess in guesses:
        place, lost = bisect_right(ends, guess.edit.start), 0.0
        while place < len(edits) and edits[place].start < guess.edit.end:
            lost += sure[edits[place]]
            place += 1
        yield guess._replace(gain=guess.gain - lost + DISGUISED, replaces_a_word=True) if lost else guess


def _followed_by(earlier: Repaired, later: Iterable[Edit]) -> Repaired:
    """One repair after another. The `later` edits count in the earlier's text, and edits that meet become one."""
    later = in_order(later)
    if not later:
        return earlier
    # Each change is a span of the earlier's text, with how much longer that span is than before and after.
    changes, shift = [], 0
    for edit in earlier.edits:
        growth = len(edit.replacement) - (edit.end - edit.start)
        changes.append(_Change(edit.start + shift, edit.end + shift + growth, growth, 0, edit.kind))
        shift += growth
    changes += [_Change(start, end, 0, len(new) - (end - start), kind) for start, end, new, kind in later]
    merged: list[_Change] = []
    for change in sorted(changes, key=lambda change: (change.start, change.end)):
        if merged and change.start < merged[-1].end:
            merged[-1].absorb(change)
        else:
            merged.append(change)
    text = apply(earlier.text, later)
    edits, shift_before, shift_after = [], 0, 0
    for change in merged:
        start, new_start = change.start - shift_before, change.start + shift_after
        shift_before += change.earlier_growth
        shift_after += change.later_growth
        edits.append(Edit(start, change.end - shift_before, text[new_start : change.end + shift_after], change.kind))
    return Repaired(earlier.original, text, tuple(edits))


@dataclass
class _Change:
    start: int
    end: int
    earlier_growth: int
    later_growth: int
    kind: str

    def absorb(self, other: "_Change") -> None:
        self.end = max(self.end, other.end)
        self.earlier_growth += other.earlier_growth
        self.later_growth += other.later_growth
