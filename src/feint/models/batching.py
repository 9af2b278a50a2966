"""Grouping inputs of like length, so that little of a batch is padding."""

from collections.abc import Iterator, Sequence

TOKEN_BUDGET = 1024
MAX_PADDING = 0.05  # A batch may spend this share of the budget on padding.


def by_length(
    lengths: Sequence[int], budget: int = TOKEN_BUDGET, max_padding: float = MAX_PADDING
) -> Iterator[list[int]]:
    """Indices in batches of at most `budget` padded tokens, cut early where padding would be waste."""
    batch: list[int] = []
    real_tokens = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        padding = len(batch) * lengths[index] - real_tokens
        if batch and ((len(batch) + 1) * lengths[index] > budget or padding > max_padding * budget):
            yield batch
            batch, real_tokens = [], 0
        batch.append(index)
        real_tokens += lengths[index]
    if batch:
        yield batch


def bucket(size: int) -> int:
    """The size, rounded up to one of four steps between two powers of two, and to at least 8."""
    step = max(8, 2 ** (size.bit_length() - 3))
    return size + -size % step
