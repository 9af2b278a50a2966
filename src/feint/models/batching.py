"""Grouping inputs of like length, so that little of a batch is padding."""

from collections.abc import Iterator, Sequence

TOKEN_BUDGET = 1024
MAX_PADDING = 0.1


def by_length(lengths: Sequence[int], budget: int = TOKEN_BUDGET) -> Iterator[list[int]]:
    """Indices in batches of at most `budget` padded tokens, cut early where padding would be waste."""
    batch: list[int] = []
    real = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        padded = (len(batch) + 1) * lengths[index]
        waste = padded - real - lengths[index]
        if batch and (padded > budget or waste > MAX_PADDING * budget / 2):
            yield batch
            batch, real = [], 0
        batch.append(index)
        real += lengths[index]
    if batch:
        yield batch
