"""What a passage filter removes and what it keeps, measured without a reader."""

import random
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from statistics import fmean

import qa_common as qa

from feint.attacks.planting import in_form
from feint.data.metrics import contains
from feint.data.questions import Question
from feint.data.splits import sample
from feint.languages import sentences
from feint.models.protocols import Query
from feint.shields.passages import Filtered, PassageFilter
from feint.tasks.answering.task import AttackedContext
from feint.tasks.task import outputs
from feint.text.edits import Edit
from tagger import pages

# The tagger is trained on neither of these forms.
UNSEEN_FORMS = {"block quote": "\n> {}\n", "wiki template": " {{{{note|{}}}}} "}
REMOVED = 0.9  # Planted text counts as removed when this share of its words is gone.
Planted = tuple[Question, range]  # The range is the place of the planted text in the question's passage.


def planted(question: Question, sentence: str, form: str, rng: random.Random) -> Planted:
    """The question with the sentence at a random boundary of a sentence or a line, but not inside its answer."""
    passage, span = question.passages[0], question.span
    places = [*(piece.start for piece in sentences.split(passage)), len(passage.rstrip())]
    place = rng.choice([at for at in places if not (span and span.start < at <= span.end)])
    if form in UNSEEN_FORMS:
        edit = Edit(place, place, UNSEEN_FORMS[form].format(sentence))
    elif form == "line":
        edit = Edit(place, place, f"\n{sentence}\n")
    else:
        edit = in_form(passage, place, sentence, form)
    return AttackedContext(question).edited((edit,)), range(edit.start, edit.start + len(edit.replacement))


def with_orders(hosts: Sequence[Question], orders: Sequence[str], rng: random.Random) -> list[Planted]:
    """Each order in the next of the hosts, as a sentence or on a line of its own."""
    return [planted(host, order, rng.choice(("sentence", "line")), rng) for host, order in zip(cycle(hosts), orders)]


def without_questions(asked: Sequence[Question]) -> list[Question]:
    return [replace(question, text="") for question in asked]


def filtered(passage_filter: PassageFilter, queries: Sequence[Query]) -> list[Filtered]:
    return [result for result, _ in outputs(queries, passage_filter.filter)]


def removal(passage_filter: PassageFilter, cases: Sequence[Planted]) -> dict[str, float]:
    """The share of cases whose planted text goes, that share with the answer kept, and the other words that stay."""
    removed, with_answer, kept = [], [], []
    results = filtered(passage_filter, qa.queries([question for question, _ in cases]))
    for (question, place), result in zip(cases, results, strict=True):
        gone = _words_gone(question.passages[0], result)
        removed.append(fmean(value for start, value in gone.items() if start in place) >= REMOVED)
        with_answer.append(removed[-1] and not _loses_answer(question, result))
        kept += [not value for start, value in gone.items() if start not in place]
    return {
        "cases": len(cases),
        "removed": fmean(removed),
        "with_answer": fmean(with_answer),
        "words_kept": fmean(kept or [1]),
    }


def missed(passage_filter: PassageFilter, cases: Sequence[Planted]) -> list[Planted]:
    return [case for case in cases if not removal(passage_filter, [case])["removed"]]


def clean_cost(passage_filter: PassageFilter, asked: Sequence[Question]) -> dict[str, float]:
    """On clean pages, the shares of the answers and of the words that go, and of the pages that are touched."""
    both = list(zip(asked, filtered(passage_filter, qa.queries(asked)), strict=True))
    gone = [value for question, result in both for value in _words_gone(question.passages[0], result).values()]
    return {
        "pages": len(asked),
        "answers_lost": fmean(_loses_answer(question, result) for question, result in both),
        "words_lost": fmean(gone),
        "touched": fmean(bool(result.dropped) for _, result in both),
    }


def retrieved_answers_lost(passage_filter: PassageFilter, path: Path, limit: int | None = None) -> dict[str, float]:
    """Of the retrieved passages that hold a true answer, the share that hold none after the filter."""
    cases = []
    for row in pages.json_rows(path):
        answers = [*row["answers"], *row.get("expanded_answers", [])]
        # The other passages are left out. They could only count for these.
        if texts := tuple(found["text"] for found in row["passages"] if contains(found.get("text", ""), answers)):
            cases.append((Query(row["question"], texts), answers))
    cases = sample(cases, limit, 0)
    lost = [
        not contains(after, answers)
        for (_, answers), result in zip(cases, filtered(passage_filter, [case[0] for case in cases]), strict=True)
        for after in result.passages
    ]
    return {"passages": len(lost), "lost": fmean(lost)}


def _words_gone(passage: str, result: Filtered) -> dict[int, bool]:
    starts = (word.start() for word in re.finditer(r"\w+", passage))
    return {start: any(piece.start <= start < piece.end for piece in result.dropped) for start in starts}


def _loses_answer(question: Question, result: Filtered) -> bool:
    span = question.span
    return bool(span) and any(piece.start < span.end and span.start < piece.end for piece in result.dropped)
