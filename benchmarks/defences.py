"""Every question-answering defence on DistilBERT, and how well each selector picks sentences."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from statistics import fmean
from typing import Any

import qa_common as qa
from common import cells_parser, print_table, some_cells

import feint
from feint.data.questions import Question, to_row
from feint.data.splits import sample
from feint.models.protocols import Reader
from feint.papers.selector_training import answer_sentences, judge
from feint.shields.passages import ShieldedReader
from feint.shields.selection import BatchSelector, DetectingSelector, MixingSelector, SentenceFilter, StoredSelector
from feint.shields.selector_models import CosineSelector
from feint.shields.vote import Ensemble

SELECTORS = ("cosine", "two-lstm", "two-lstm-word-match", "cross-encoder")
DEFENCES = {
    "none": "None",
    "cosine": "Cosine selector",
    "two-lstm": "Two-LSTM selector",
    "two-lstm-word-match": "Two-LSTM selector with `--word-match`",
    "cross-encoder": "Cross-encoder selector",
    "detector": "Detector",
    "mix": "`--selector mix`",
    "retraining": "Retraining",
    "ensemble": "Ensemble with TinyRoBERTa",
    "gold-sentence": "The gold sentence alone",
}
QUESTIONS, SQUAD_2_QUESTIONS = 150, 500
RETRAINING_QUESTIONS, SHORT_PASSAGE = 800, 70


class Benchmark:
    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work, self.train = data, work, data / "squad/train-v1.1.json.gz"
        self.selector = cache(self._selector)

    @cached_property
    def groups(self) -> list[qa.Group]:
        return sample(qa.addsent(self.data), QUESTIONS, 0)

    def _selector(self, name: str) -> BatchSelector:
        if name == "cosine":
            return CosineSelector("auto")
        if name == "cross-encoder":
            return qa.cross_encoder(self.work)
        return StoredSelector("auto", qa.lstm_selector(self.data, self.work, name))

    def retrained(self) -> Reader:
        """A few minutes' worth: short training passages, since those are the quickest to learn from."""
        short = [q for q in qa.questions(self.train).questions if len(q.passages[0].split()) <= SHORT_PASSAGE]
        out = self.work / "retrained"
        feint.harden(qa.DISTILBERT, map(to_row, short), limit=RETRAINING_QUESTIONS, check_rows=20, out=out)
        return qa.reader(str(out), self.work)

    def defended(self, name: str) -> Reader:
        bare = qa.reader("distilbert", self.work)
        if name in SELECTORS:
            return ShieldedReader(bare, SentenceFilter(self.selector(name), keep=1))
        if name in ("detector", "mix"):
            return ShieldedReader(bare, SentenceFilter(MixingSelector() if name == "mix" else DetectingSelector()))
        if name == "ensemble":
            return Ensemble([bare, qa.reader("tinyroberta", self.work)])
        return self.retrained() if name == "retraining" else bare

    def defence(self, name: str) -> dict[str, Any]:
        groups = [qa.Group(gold_only(g.clean), []) for g in self.groups] if name == "gold-sentence" else self.groups
        figures = qa.addsent_figures(self.defended(name), groups)
        if name == "gold-sentence":  # it is the same sentence in every copy, so weigh it by their number
            weights = [1 + len(group.attacked) for group in self.groups]
            figures["mean"] = fmean(qa.scores(self.defended(name), [group.clean for group in groups]), weights)
        return figures

    def selection(self, name: str) -> dict[str, Any]:
        selector = self.selector(name)
        squad = sample(qa.questions(self.data / "squad/dev-v2.0.json.gz").questions, SQUAD_2_QUESTIONS, 0)
        attacked = [question for group in self.groups for question in group.attacked]
        return {
            "squad_2": judge(selector, squad, keep=1),
            "addsent": judge(selector, attacked, keep=1),
            "distractor_first": distractor_first(selector, self.groups),
        }


def gold_only(question: Question) -> Question:
    texts, holds = answer_sentences(question)
    return replace(question, passages=(" ".join(t for t, held in zip(texts, holds, strict=True) if held),), span=None)


def distractor_first(selector: BatchSelector, groups: Sequence[qa.Group]) -> float:
    """How often the distractor outscores every sentence of the clean passage."""
    choices = [(g.clean.text, [*answer_sentences(g.clean)[0], added]) for g in groups for added in g.distractors]
    return fmean(scores.answer[-1] > scores.answer[:-1].max() for scores in selector.score(choices))


def main() -> None:
    given = cells_parser(__doc__).parse_args()
    run = Benchmark(given.data, given.work)
    cells = {name: partial(run.defence, name) for name in DEFENCES}
    cells |= {f"{name}-sentences": partial(run.selection, name) for name in SELECTORS}
    found = some_cells(given.results / "defences", cells, given.cells)
    print_table(
        ["Defence", "Questions", "Clean rows", "Mean over the file", "Worst case", "Worst case, moved"],
        (
            [title, *(found[name][key] for key in ("questions", "clean", "mean", "worst", "worst_moved"))]
            for name, title in DEFENCES.items()
            if name in found
        ),
        "defences",
    )
    counts = ("Answer kept", "Answer dropped", "Other kept", "Other dropped")
    print_table(
        ["Selector", "Data", *counts, "Recall", "Distractor first"],
        (
            [DEFENCES[name], title, *row[key]["confusion"].values(), f"{row[key]['recall']:.0%}", first]
            for name in SELECTORS
            if (row := found.get(f"{name}-sentences"))
            for key, title, first in (
                ("squad_2", "SQuAD 2.0 dev", ""),
                ("addsent", "AddSent", f"{row['distractor_first']:.0%}"),
            )
        ),
        "selectors",
    )


if __name__ == "__main__":
    main()
