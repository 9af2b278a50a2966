"""How like people's edits the variations are.

misspellings  Our misspellings of a word against those that people made of it (Belinkov and Bisk 2018).
swords        `natural`'s swaps against human raters (Lee et al. 2021), on the half that they were not tuned on.
"""

import gzip
import json
import random
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from common import cells_parser, print_table, some_cells

from feint.attacks.protocols import Target
from feint.attacks.search import without_scheduler
from feint.attacks.swaps import SwapAttack
from feint.data.metrics import interval
from feint.languages.en import grammar
from feint.registry import VARIATIONS
from feint.text.edits import apply

SLIPS = ("misspelling", "typo")
Figures = dict[str, Any]


def json_lines(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def misspellings(data: Path) -> Figures:
    """People's list is far from complete for rare words, so only words with five misspellings or more count."""
    rows = json_lines(data / "human-edits/misspellings.jsonl.gz")
    by_people = {row["right"]: set(row["wrong"]) for row in rows if row["right"].islower() and len(row["wrong"]) >= 5}
    figures: Figures = {"words": len(by_people)}
    for name in SLIPS:
        kind, rng = VARIATIONS.find(name)(), random.Random(0)
        drawn, ours, shared, words_with_one = [], 0, 0, 0
        for word, human in by_people.items():
            offered = {apply(word, edits) for slot in kind.for_target(Target(word, len(word), rng)) for edits in slot}
            ours += len(offered)
            shared += len(offered & human)
            words_with_one += bool(offered & human)
            if way := kind.draw(word, rng):
                drawn.append(apply(word, way.edits) in human)
        figures[name] = {
            "draws_that_people_made": sum(drawn) / len(drawn),
            "ours_that_people_made": shared / ours,
            "peoples_that_we_make": shared / sum(map(len, by_people.values())),
            "words_with_a_shared_one": words_with_one / len(by_people),
        }
    return figures


def swords(data: Path) -> Figures:
    """A stub that flips only when the rated word is replaced falls to any swap of it that passes the checks.

    So one of those is drawn for each word, which spares the checks of all the other words in its context.
    """
    rows = json_lines(data / "human-edits/swords-dev.jsonl.gz")
    random.Random(0).shuffle(rows)
    held_out = rows[len(rows) // 2 :]
    swaps, rng, counts = SwapAttack(), random.Random(0), Counter[str]()
    for row in held_out:
        text, span = row["context"], (row["offset"], row["offset"] + len(row["target"]))
        slots = without_scheduler(swaps.slots(Target(text, len(text), rng)))
        offered = [edits[-1] for slot in slots for edits in slot if edits[-1][:2] == span]
        fitting = (edit for edit in rng.sample(offered, len(offered)) if without_scheduler(swaps.fits(text, edit)))
        if edit := next(fitting, None):
            votes = {lemma.lower(): (yes, no) for lemma, yes, no, _ in row["substitutes"]}
            word = edit.replacement.lower()
            rated = next((votes[lemma] for lemma in (word, *grammar.lemmas(word, row["pos"])) if lemma in votes), None)
            counts["unrated" if rated is None else "accepted" if rated[0] > rated[1] else "rejected"] += 1
    return {
        "words": len(held_out),
        **counts,
        "accepted_of_rated": counts["accepted"] / (counts["accepted"] + counts["rejected"]),
        "words_with_an_accepted_swap": counts["accepted"] / len(held_out),
    }


def main() -> None:
    given = cells_parser(__doc__).parse_args()
    cells = {"misspellings": partial(misspellings, given.data), "swords": partial(swords, given.data)}
    found = some_cells(given.results / "variations", cells, given.cells)
    if slips := found.get("misspellings"):
        keys = ("draws_that_people_made", "ours_that_people_made", "peoples_that_we_make")
        print_table(
            [
                "Kind",
                "Words",
                "Typical draws that people made too",
                "All its offers that people made",
                "People's that it offers",
            ],
            ([f"`{name}`", f"{slips['words']:,}", *(f"{slips[name][key]:.0%}" for key in keys)] for name in SLIPS),
            "misspellings",
        )
    if swaps := found.get("swords"):
        rated = swaps["accepted"] + swaps.get("rejected", 0)
        low, high = interval(swaps["accepted"], rated)
        accepted = f"{swaps['accepted_of_rated']:.0%} ({100 * low:.0f} to {100 * high:.0f})"
        figures = [swaps["words"], rated, accepted, f"{swaps['words_with_an_accepted_swap']:.0%}"]
        print_table(["Words", "Swaps rated", "Accepted", "Words with an accepted swap"], [figures], "swaps")


if __name__ == "__main__":
    main()
