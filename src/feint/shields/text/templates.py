"""The user's own boilerplate: lines that recur across rows. A shield knows them by digests, and so stores no text."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from feint.fingerprints import digest
from feint.text.edits import Edit

FEWEST_ROWS, LEAST_SHARE = 5, 0.005
_NUMBER = re.compile(r"\d+")
_LINE = re.compile(r"[^\r\n]+")


def line_key(line: str) -> str:
    """A line without what varies from one copy to the next: spacing, letter case and numbers."""
    return _NUMBER.sub("0", " ".join(line.lower().split()))


def template_digests(texts: Sequence[str]) -> list[str]:
    """The digest of the `line_key` of each line that many different texts have.

    A line that often is a whole text, such as "cancel my order", is a message and does not count.
    """
    beside_others: Counter[str] = Counter()
    alone: Counter[str] = Counter()
    for text in dict.fromkeys(texts):
        keys = [key for key in dict.fromkeys(map(line_key, _LINE.findall(text))) if any(map(str.isalpha, key))]
        (beside_others if len(keys) > 1 else alone).update(keys)
    least = max(FEWEST_ROWS, LEAST_SHARE * len(texts))
    return sorted(digest(key) for key, rows in beside_others.items() if rows >= least and rows > 10 * alone[key])


def template_lines(text: str, digests: Container[str]) -> Iterator[Edit]:
    """Deletions of the lines with these digests, each with its line break. A text that has no other line stays."""
    lines = [line for line in _LINE.finditer(text) if not line[0].isspace()]
    going = {line for line in lines if digest(line_key(line[0])) in digests}
    kept = [line for line in lines if line not in going]
    if not kept:
        return
    for line, following in pairwise(lines[: lines.index(kept[-1]) + 1]):
        if line in going:
            yield Edit(line.start(), following.start(), "", "template")
    if kept[-1] is not lines[-1]:
        yield Edit(kept[-1].end(), len(text), "", "template")
