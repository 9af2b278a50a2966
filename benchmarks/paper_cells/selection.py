"""BiDAF, and the experiments of the sentence-selection paper."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import qa_common as qa
from common import machine_of, table, without_paths

import feint
from feint.data.questions import to_row
from feint.data.splits import sample
from paper_cells import NO_TABLE, Cells, Result, Results, beside

EPOCHS, ADDSENT_EPOCHS = 3, 5
FURTHER_QUESTIONS, SELECTED_QUESTIONS = 40_000, 2000
READERS = {
    "bidaf": "BiDAF",
    "shield": "With `--selector mix`",
    "cosine": "Behind the cosine selector",
    "two-lstm": "Behind the two-LSTM selector",
    "retrained": "After adversarial retraining",
    "ensemble": "Ensemble of plain and retrained",
    "addsent-by-id": "Trained on AddSent, split by question id",
    "addsent-by-article": "Trained on AddSent, split by article",
    "unanswerable": "Trained with unanswerable questions",
}
SETS = {"addsent": "AddSent", "dev-v2.0": "SQuAD 2.0 dev"}
FIGURES = {"nll": "NLL", "f1": "F1", "exact_match": "EM", "answer_vs_no_answer": "Answer or none"}
PAPER = {  # the shield's are that paper's aim
    "shield-on-addsent": (None, 67.5, 60.1, None),
    "addsent-by-id-on-addsent": (4.11, 58.56, 50.50, 99.86),
    "unanswerable-on-addsent": (12.51, 8.15, 3.83, 33.48),
    "unanswerable-on-dev-v2.0": (3.22, 60.68, 57.18, 67.97),
}


class Experiments:
    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work = data, work

    def file(self, name: str) -> Path:
        return self.data / f"squad/{name}.json.gz"

    def training(self) -> dict[str, Any]:
        return feint.train("bidaf", self.file("train-v1.1"), epochs=EPOCHS, precision="bf16", out=self.work / "bidaf")

    def trained(self) -> Result:
        training = self.training()
        return {**without_paths(training), **without_paths(feint.evaluate(training["out"], self.file("dev-v1.1")))}

    def further(self, command: Callable[..., Any], name: str, data: Any, **options: Any) -> str:
        out = self.work / f"bidaf-{name}"
        return command(self.training()["out"], data, out=out, precision="bf16", **options)["out"]

    def addsent_parts(self, name: str) -> list[list[dict[str, Any]]]:
        """Training, dev and test rows, 60/20/20. An attacked copy has an id of its own, as in the paper."""
        asked, key = qa.questions(self.file("addsent")).questions, attrgetter(name.removeprefix("addsent-by-"))
        units = list(dict.fromkeys(map(key, asked)))
        train, seen = (set(sample(units, round(share * len(units)), 0)) for share in (0.6, 0.8))
        return [[to_row(q) for q in asked if key(q) in part] for part in (train, seen - train, set(units) - seen)]

    def reader(self, name: str) -> str | list[str]:
        if name.startswith("addsent"):
            train, dev, _ = self.addsent_parts(name)
            return self.further(feint.train, name, train, dev=dev, epochs=ADDSENT_EPOCHS)
        if name == "unanswerable":
            return self.further(feint.train, name, self.file("train-v2.0-roundtrip"), limit=FURTHER_QUESTIONS)
        if name == "retrained":
            return self.further(feint.harden, name, self.file("train-v1.1"), limit=FURTHER_QUESTIONS)
        plain = self.training()["out"]
        return [plain, self.reader("retrained")] if name == "ensemble" else plain

    def scored(self, name: str, data: str) -> Result:
        options: dict[str, Any] = {"selector": "mix"} if name == "shield" else {}
        if name in ("cosine", "two-lstm"):
            options |= {
                "selector": name if name == "cosine" else qa.lstm_selector(self.data, self.work, name),
                "keep": 1,
            }
        if data != "addsent" and any(options.values()):  # the selectors take longer than BiDAF does
            options["limit"] = SELECTED_QUESTIONS
        rows = self.addsent_parts(name)[2] if data == "addsent" and name.startswith(data) else self.file(data)
        return without_paths(feint.evaluate(self.reader(name), rows, abstain=True, **options))


def cells(data: Path, work: Path) -> Cells:
    run = Experiments(data, work)
    return {
        "bidaf": run.trained,
        **{f"{name}-on-{own}": partial(run.scored, name, own) for name in READERS for own in SETS},
    }


def tables(results: Results) -> dict[str, str]:
    def figures(cell: str) -> list[str]:
        ours, papers = results.get(cell), PAPER.get(cell, [None] * len(FIGURES))
        shown = (ours and f"{ours[key]:.{2 if key == 'nll' else 1}f}" for key in FIGURES)
        return [f"{ours['examples']:,}" if ours else "", *map(beside, shown, papers)]

    def training(own: Result) -> str:
        minutes = sum(epoch["seconds"] for epoch in own["history"]) / 60
        row = [machine_of(own), len(own["history"]), minutes, own["f1"], own["exact_match"]]
        return table(["Machine", "Epochs", "Minutes", "F1", "EM"], [row])

    return {
        "bidaf": training(results["bidaf"]) if "bidaf" in results else NO_TABLE,
        "selection": table(
            ["Reader", "Scored on", "Questions", *FIGURES.values()],
            (
                [title if own == "addsent" else "", SETS[own], *figures(f"{name}-on-{own}")]
                for name, title in READERS.items()
                for own in SETS
            ),
        ),
    }
