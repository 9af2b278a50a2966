"""What `--shield --prune` costs on passages of 2,000 words, which are neighbouring paragraphs of one article.

`--split dev` compares settings on training articles that the tagger never saw, by the answers that they keep.
`speed.py` has the time that it saves.
"""

import random
from collections import defaultdict
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import qa_common as qa
from common import cell, parser, print_table
from tagger import measures

import feint
from feint.data.questions import Question, Span
from feint.data.splits import hold_out_articles, sample
from feint.shields.tagger import Pruning, TaggingFilter

WORDS = 2000
DEV_QUESTIONS, TEST_QUESTIONS = 100, 200


def with_long_passages(asked: list[Question], count: int) -> list[Question]:
    """Each question's paragraph grows by its neighbours, on a random side each time."""
    paragraphs = defaultdict(dict)
    for question in asked:
        paragraphs[question.article][question.passages[0]] = None
    rng, lengthened = random.Random(0), []
    for question in sample([question for question in asked if question.span], count, 0):
        article = list(paragraphs[question.article])
        first = last = own = article.index(question.passages[0])
        while len(" ".join(article[first : last + 1]).split()) < WORDS and last - first + 1 < len(article):
            if last + 1 == len(article) or (first and rng.random() < 0.5):
                first -= 1
            else:
                last += 1
        shift = sum(len(paragraph) + 2 for paragraph in article[first:own])
        span = Span(0, question.span.start + shift, question.span.end + shift)
        lengthened.append(replace(question, passages=("\n\n".join(article[first : last + 1]),), span=span))
    return lengthened


def tuning(data: Path) -> dict[str, Any]:
    held_out = hold_out_articles(qa.questions(data / "squad/train-v1.1.json.gz"), 0)[1].questions
    asked = with_long_passages(held_out, DEV_QUESTIONS)
    settings = [Pruning(share=share) for share in (0.2, 0.3, 0.4)]
    return {
        "grid": [
            asdict(pruning) | measures.clean_cost(TaggingFilter(qa.tagger(), pruning=pruning), asked)
            for pruning in settings
        ]
    }


def against_the_reader(data: Path) -> dict[str, Any]:
    asked = with_long_passages(qa.questions(data / "squad/dev-v1.1.json.gz").questions, TEST_QUESTIONS)
    bare = feint.load(qa.DISTILBERT).abstaining(False)
    scores = {"alone": qa.scores(bare, asked), "pruned": qa.scores(feint.Shield(prune=True).wrap(bare), asked)}
    gains = [pruned - alone for alone, pruned in zip(scores["alone"], scores["pruned"], strict=True)]
    return {
        "questions": len(asked),
        "words": fmean(len(question.passages[0].split()) for question in asked),
        "f1": {name: fmean(found) for name, found in scores.items()},
        "margin": 1.96 * stdev(gains) / len(gains) ** 0.5,
    }


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--split", choices=["dev", "test"], default="test")
    given = arguments.parse_args()
    saved = partial(cell, given.results / "pruning", given.split)
    if given.split == "dev":
        grid = saved(partial(tuning, given.data), qa.shield_version())["grid"]
        keys = ("least_words", "share", "answers_lost", "words_lost")
        print_table(keys, ([f"{row[key]:.3g}" for key in keys] for row in grid))
    else:
        found = saved(partial(against_the_reader, given.data), f"{qa.shield_version()} {Pruning()}")
        figures = [found["questions"], f"{found['words']:,.0f}", *found["f1"].values(), f"± {found['margin']:.1f}"]
        print_table(
            ["Questions", "Words a passage", "F1 alone", "F1 pruned", "Margin of the gap"], [figures], "pruning"
        )


if __name__ == "__main__":
    main()
