"""`--vocabulary`: the user's own texts, whose words are rightly spelt and whose labels show what is harmless."""

from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import dataclass, field, replace
from typing import Any

from feint.data.examples import Dataset, read_examples
from feint.data.splits import sample
from feint.errors import FeintError
from feint.options.groups import DataOptions
from feint.shields.texts.pieces import pieces_of

MOST_ROWS = 20_000


@dataclass(frozen=True)
class Vocabulary:
    counts: dict[str, int] = field(default_factory=dict)
    rows: Dataset | None = None  # A sample of the rows, if they have labels.


def read_vocabulary(source: Any, options: DataOptions) -> Vocabulary:
    if source is None:
        return Vocabulary()
    data = _read(source, options)
    usable = [example for example in data.examples if not example.fault]
    chunks = Counter(chunk for row in usable for text in (row.text, row.other or "") for chunk in text.split())
    counts: Counter[str] = Counter()
    for chunk, count in chunks.items():
        for word in [chunk.lower()] if chunk.isalpha() else (piece.core for piece in pieces_of(chunk)):
            counts[word] += count
    # Numbers are never repaired, and those of telephones and accounts should not be saved with a shield.
    words = {word: count for word, count in sorted(counts.items()) if any(map(str.isalpha, word))}
    if not words:
        raise FeintError(f"--vocabulary: {data.source} holds no words")
    labelled = [row for row in usable if row.label is not None or row.no_class_applies] if data.labelled else []
    return Vocabulary(words, replace(data, examples=sample(labelled, MOST_ROWS, 0)) if labelled else None)


def _read(source: Any, options: DataOptions) -> Dataset:
    """The options that name columns are for the command's own data. They apply here too, where they fit."""
    source = list(source) if isinstance(source, Iterator | Set) else source
    try:
        return read_examples(source, options.text_column, options.label_column, options.encoding)
    except FeintError:
        if options.text_column is None and options.label_column is None:
            raise
        return read_examples(source, encoding=options.encoding)
