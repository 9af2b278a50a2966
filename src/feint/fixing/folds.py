"""The rows that choose a candidate and those that prove it, each with training rows that leave them out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from feint.data.examples import Example
from feint.data.splits import copies_by_class, sample
from feint.training.splits import as_many_as

FOLDS, FEW_ROWS = 5, 2500  # Up to so many rows are cross-validated.
SCREENING_ROWS = 3000  # Candidates are fitted to at most so many rows. The winner is fitted to all.

Rows = list[Example]


class Split(NamedTuple):
    train: Rows
    choice: Rows
    proof: Rows


def with_dev(train: Rows, dev: Rows, most: int, seed: int) -> Split:
    """Half of the dev rows choose, and half prove: at `most` so many of each."""
    return Split(train, *_halves(_interleaved(copies_by_class(dev, seed)), most, seed))


def held_out(rows: Rows, most: int, seed: int, once: bool) -> Iterator[Split]:
    """Cross-validation where the rows are few, and else one split. So too for a model that is trained only `once`."""
    # A class's only text must stay in training.
    groups = _interleaved(own for own in copies_by_class(rows, seed) if own[1:])
    if once or len(groups) > as_many_as(FEW_ROWS, rows):
        folds = [groups[: min(2 * most, len(groups) // 4)]]
    else:
        folds = [groups[fold * len(groups) // FOLDS : (fold + 1) * len(groups) // FOLDS] for fold in range(FOLDS)]
        folds = folds[:: 1 if len(groups) <= FEW_ROWS / 2 else 2]
    for fold in folds:
        left_out = {id(row) for group in fold for row in group}
        yield Split([row for row in rows if id(row) not in left_out], *_halves(fold, max(1, most // len(folds)), seed))


def _halves(groups: Sequence[Rows], most: int, seed: int) -> Iterator[Rows]:
    """Copies of a text are no further evidence, so each text is judged once. Each half has its share of each class."""
    groups = sorted(groups, key=lambda group: str(group[0].label))
    return ([group[0] for group in sample(groups[start::2], most, seed)] for start in (0, 1))


def _interleaved(classes: Iterable[list[Rows]]) -> list[Rows]:
    """The groups of all classes, in an order of which any stretch has its share of each."""
    placed = [((place + 0.5) / len(groups), group) for groups in classes for place, group in enumerate(groups)]
    return [group for _, group in sorted(placed, key=itemgetter(0))]


def thinned(rows: Rows, seed: int) -> Rows:
    """A sample in which every class keeps its share, and at least a few rows. Few rows stay as they are."""
    if len(rows) <= (most := as_many_as(SCREENING_ROWS, rows)):
        return rows
    by_class = defaultdict(list)
    for row in rows:
        by_class[row.label].append(row)
    share = most / len(rows)
    return [row for own in by_class.values() for row in sample(own, max(FOLDS, round(share * len(own))), seed)]
