"""Parts of the data: seeded samples, held-out rows, and the groups that `--by` makes."""

import random
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

from feint.data.examples import Dataset, Example
from feint.data.questions import Questions
from feint.data.tables import Table, encodable, is_blank
from feint.errors import FeintError
from feint.fingerprints import digest

T = TypeVar("T")
DEV_SHARE = 0.1
BLANK = "(blank)"
MAX_GROUPS = 1000


def sample(items: Sequence[T], limit: int | None, seed: int) -> list[T]:
    """At most `limit` items in their original order. A larger limit keeps all that a smaller one chose."""
    order = list(range(len(items)))
    random.Random(seed).shuffle(order)
    return [items[index] for index in sorted(order[:limit])]


def in_turn(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first item of each group, then the second of each, and so on. Any beginning of that treats them alike.

    No group is asked before its turn.
    """
    waiting = deque(map(iter, groups))
    while waiting:
        group = waiting.popleft()
        for item in islice(group, 1):
            waiting.append(group)
            yield item


def text_key(text: str) -> str:
    """A text without its letter case and spacing, by which copies of it are recognised."""
    return " ".join(text.casefold().split())


def row_key(row: Example) -> tuple[str, str]:
    """Many pairs may share one text, so a pair is a copy of another only if both of its texts are."""
    return text_key(row.text), text_key(row.other or "")


def copies_by_class(rows: Iterable[Example], seed: int) -> list[list[list[Example]]]:
    """For each class, its groups of copies of a row, in a seeded order. Whatever is held out comes from the front."""
    copies, by_class = defaultdict(list), defaultdict(list)
    for row in rows:
        copies[row_key(row)].append(row)
    for group in copies.values():
        by_class[group[-1].label].append(group)
    for groups in by_class.values():
        random.Random(seed).shuffle(groups)
    return list(by_class.values())


def hold_out(data: Dataset, seed: int) -> tuple[Dataset, Dataset]:
    """Training and dev rows: a tenth of each class, with copies of a text on one side.

    A class with a single text stays in training.
    """
    tenths = (own[: max(1, round(len(own) * DEV_SHARE))] for own in copies_by_class(data.examples, seed) if own[1:])
    dev = {id(row) for groups in tenths for group in groups for row in group}
    return (
        data.having(row for row in data.examples if id(row) not in dev),
        data.having(row for row in data.examples if id(row) in dev),
    )


def hold_out_articles(data: Questions, seed: int) -> tuple[Questions, Questions]:
    """Training and dev questions: a tenth of the articles, so that no passage is on both sides."""
    # A single article could not be split, so each of its passages then counts as one.
    if len({question.article for question in data.questions}) == 1:
        data = Questions(data.source, [replace(q, article=digest(q.passages)) for q in data.questions])
    articles = list(dict.fromkeys(question.article for question in data.questions))
    dev_articles = set(sample(articles, max(len(articles) > 1, round(len(articles) * DEV_SHARE)), seed))
    return (
        Questions(data.source, [q for q in data.questions if q.article not in dev_articles]),
        Questions(data.source, [q for q in data.questions if q.article in dev_articles]),
    )


@dataclass(frozen=True)
class Groups:
    column: str
    value_by_id: dict[str, str]

    def split(self, items: Iterable[T], id_of: Callable[[T], str]) -> dict[str, list[T]]:
        """The items of each group, in the order of the groups' names. An item of no row of the data is left out."""
        members = defaultdict(list)
        for item in items:
            if id_of(item) in self.value_by_id:
                members[self.value_by_id[id_of(item)]].append(item)
        return dict(sorted(members.items()))


def to_groups(table: Table, by: object) -> Groups:
    """The value that each row has in one more column, such as its language or channel."""
    column = table.column("--by", str(by))
    values = []
    for row, cell in zip(table.rows, table.cells(column), strict=True):
        if isinstance(cell, list | dict):
            raise FeintError(f"{table.source}, {row.place}: --by needs one value under {column!r}, not {cell!r:.60}")
        values.append(BLANK if is_blank(cell) else encodable(str(cell).strip()))
    if len(set(values)) > MAX_GROUPS:
        raise FeintError(f"{table.source}: --by {by} has {len(set(values))} values, and the most is {MAX_GROUPS}")
    return Groups(column, dict(zip(table.ids, values, strict=True)))
