"""Texts that are nothing but remarks, given to every class alike, so that a pipeline learns that they mean nothing.

Adding a signature to a row teaches a linear model little, since the row's own words already get it right. A text
without any such words can only be fitted by giving the signature's words no weight in sum.
"""

import random
from collections import Counter
from dataclasses import replace

from feint.attacks.protocols import Attack, Target
from feint.data.examples import Dataset, Example

MOST_REMARKS = 12  # A text has from one to so many.
MOST_TEXTS = 2000  # This limits the texts of the largest class.
CARRIER = "Some text."


def neutral_examples(train: Dataset, remarks: Attack, seed: int) -> list[Example]:
    """Each class gets the same texts, and about as many as it has rows, so that its share of the rows stays."""
    rng = random.Random(seed)

    def remark() -> str:
        return " ".join(edit.replacement.strip() for edit in remarks.rewrite(Target(CARRIER, len(CARRIER), rng)))

    sizes = Counter(example.label for example in train.examples)
    count = min(MOST_TEXTS, max(sizes.values()))
    texts = [" ".join(remark() for _ in range(rng.randint(1, MOST_REMARKS))) for _ in range(count)]
    examples = {example.label: example for example in train.examples}
    return [
        replace(examples[label], text=text)
        for label, size in sizes.items()
        for text in texts[: round(count * size / max(sizes.values()))]
    ]
