"""Rows and stub models for the tests of `scan`."""

import itertools

import feint
from feint.registry import VARIATIONS

TEXTS = [
    f"{ask} {whose} {thing}{ending}"
    for ask, whose, thing, ending in itertools.product(
        ["Can you please check", "I need you to close", "Where is", "How do I open"],
        ["my", "the", "a"],
        ["card", "account", "transfer"],
        ["?", " today?", " for next week."],
    )
]


def only(*kinds):
    """The `skip` that leaves these kinds."""
    return [name for name in VARIATIONS.built_in if name not in kinds]


def scan_of(is_broken, skip, rows=TEXTS, **options):
    def model(texts):
        return [[0.0, 3.0] if is_broken(text) else [3.0, 0.0] for text in texts]

    return feint.scan(model, rows, labels="fine,broken", skip=skip, **{"budget": 2000, **options})
