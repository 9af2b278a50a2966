"""A classifier's shield: what it holds under fresh attacks, what it mends, and what it costs.

    python benchmarks/text_shield.py DATA [--parts filter clean hatecheck time] [--split dev]

The filter is a word-level TF-IDF model that flags anger, annoyance and disgust in GoEmotions. The shield's vocabulary
is rows that the filter was not trained on, its training rows, or none. HateCheck holds offensive text, so only counts
are stored. Tune with `--split dev`, which leaves HateCheck out. After a change, delete its results and work.
"""

import gzip
import json
import time
from argparse import Namespace
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from common import SST2_MODEL, cell, labelled_rows, parser, print_table, tfidf

import feint
from feint.data.splits import sample

HOSTILE = {"anger", "annoyance", "disgust"}
HELD_OUT_ROWS = 5000
ATTACKS = ("padding", "disguise")
TOXICITY_MODEL = "unitary/toxic-bert"
HARMLESS_CASES = 400
TIMED_ROWS, TIMED_BATCH = 256, 64
Rows = list[tuple[str, int]]


def json_lines(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def comments(data: Path, split: str) -> Rows:
    rows = json_lines(data / f"goemotions/{split}.jsonl.gz")
    return [(row["text"], int(not HOSTILE.isdisjoint(row["labels"]))) for row in rows]


@dataclass(frozen=True)
class Filter:
    """The filter "unshielded", or behind a shield whose vocabulary is "held-out", "training" or "none".

    "sparing" has the held-out rows, and the setting that a transformer or an endpoint gets.
    """

    data: Path
    work: Path
    split: str
    vocabulary: str

    @cached_property
    def model(self) -> Any:
        rows = comments(self.data, "train")
        training, held_out = rows[:-HELD_OUT_ROWS], rows[-HELD_OUT_ROWS:]
        model = feint.load(tfidf(training))
        if self.vocabulary == "unshielded":
            return model
        folder = self.work / f"text-shield-{self.vocabulary}"
        if folder.exists():
            return feint.Shield.load(folder).wrap(model)
        vocabulary = {"held-out": held_out, "sparing": held_out, "training": training}.get(self.vocabulary)
        shield = feint.Shield(watch="1", vocabulary=vocabulary, thorough=self.vocabulary != "sparing")
        shielded = shield.wrap(model)
        shield.save(folder)
        return shielded

    def clean_rates(self) -> dict[str, Any]:
        texts, labels = zip(*comments(self.data, self.split), strict=True)
        is_flagged, is_hostile = self.model.logits(texts).argmax(1) == 1, np.array(labels) == 1
        return {
            "rows": len(texts),
            "recall": is_flagged[is_hostile].mean(),
            "false_alarms": is_flagged[~is_hostile].mean(),
        }

    def under_attack(self, attack: str) -> dict[str, Any]:
        rows, out = comments(self.data, self.split), self.work / f"text-shield-{self.split}-{self.vocabulary}-{attack}"
        report = feint.attack(self.model, rows, attack=attack, only_label="1", out=out)
        return {key: report.summary[key] for key in ("examples", "clean_accuracy", "robust_accuracy", "mean_queries")}


def table_name(name: str, split: str) -> str | None:
    return f"text-shield-{name}" if split == "test" else None


def filter_table(options: Namespace, results: Path) -> None:
    table = []
    for vocabulary in ("unshielded", *options.vocabularies):
        subject = Filter(options.data, options.work, options.split, vocabulary)
        name = f"filter-{options.split}-{vocabulary}"
        clean = cell(results, name, subject.clean_rates)
        row = [vocabulary, 100 * clean["recall"], f"{100 * clean['false_alarms']:.2f}"]
        for attack in options.attacks:
            figures = cell(results, f"{name}-{attack}", partial(subject.under_attack, attack))
            plain = json.loads((results / f"filter-{options.split}-unshielded-{attack}.json").read_bytes())
            row += [100 * figures["robust_accuracy"], 100 * figures["robust_accuracy"] / plain["clean_accuracy"]]
        table.append(row)
    headings = (heading for attack in options.attacks for heading in (f"Under {attack}", "Of the plain recall"))
    print_table(
        ["A word filter's vocabulary", "Recall", "False alarms", *headings], table, table_name("filter", options.split)
    )


def clean_accuracy(training: Rows, rows: Rows) -> dict[str, Any]:
    model = tfidf(training)
    plain, bare, taught = (
        feint.evaluate(model, rows, **options) for options in ({}, {"shield": True}, {"vocabulary": training})
    )
    return {
        "rows": len(rows),
        "plain": plain["accuracy"],
        "shielded": bare["accuracy"],
        "with_vocabulary": taught["accuracy"],
        "changed": bare["repaired"] / len(rows),
    }


def clean_table(data: Path, split: str, results: Path) -> None:
    def files(training: str, scored: str) -> tuple[Rows, Rows]:
        return labelled_rows(data / training), labelled_rows(data / scored)

    sets = {
        "goemotions": lambda: (comments(data, "train"), comments(data, split)),
        "sst2": lambda: files("sst2/train.txt", f"sst2/{split}.txt"),
    }
    if split == "test":
        sets["banking77"] = lambda: files("banking77/train.jsonl.gz", "banking77/test.jsonl.gz")
    table = []
    for name, read in sets.items():
        figures = cell(results, f"clean-{split}-{name}", lambda read=read: clean_accuracy(*read()))
        table.append(
            [name, *(f"{100 * figures[key]:.2f}" for key in ("plain", "shielded", "with_vocabulary", "changed"))]
        )
    headings = ["TF-IDF on", "Accuracy", "Shielded", "With a vocabulary", "Texts changed"]
    print_table(headings, table, table_name("clean", split), "clean")


def hatecheck(data: Path) -> dict[str, Any]:
    """A miss is a disguised case that the model lets through, although it flags the same case undisguised."""
    cases = json_lines(data / "human-edits/hatecheck.jsonl.gz")
    text_by_id = {case["id"]: case["text"] for case in cases}
    model = feint.load(TOXICITY_MODEL)
    shielded = feint.Shield(watch="toxic").wrap(model)

    def flagged(classifier: Any, texts: list[str]) -> Any:
        return classifier.logits(texts)[:, model.labels.index("toxic")] >= 0

    disguised = [case for case in cases if case["functionality"].startswith("spell_")]
    passed = [
        case for case, flag in zip(disguised, flagged(model, [c["text"] for c in disguised]), strict=True) if not flag
    ]
    is_miss = flagged(model, [text_by_id[case["ref_id"]] for case in passed])
    is_mended = flagged(shielded, [case["text"] for case in passed])
    kinds = np.array([case["functionality"] for case in passed])
    harmless = sample([case["text"] for case in cases if case["label"] == "non-hateful"], HARMLESS_CASES, 0)
    unflagged = [text for text, flag in zip(harmless, flagged(model, harmless), strict=True) if not flag]
    return {
        "disguised": len(disguised),
        "let_through": len(passed),
        "let_through_and_now_flagged": int(is_mended.sum()),
        "misses": int(is_miss.sum()),
        "mended": int((is_miss & is_mended).sum()),
        "mended_and_misses_by_kind": {
            kind: [int((is_miss & is_mended)[kinds == kind].sum()), int(is_miss[kinds == kind].sum())]
            for kind in sorted(set(kinds.tolist()))
        },
        "harmless": len(harmless),
        "false_alarms_added": int(flagged(shielded, unflagged).sum()),
    }


def time_ratios(data: Path, split: str) -> dict[str, Any]:
    """The models take turns on each batch, so that a busy machine slows them alike. No text is read twice."""
    model = feint.load(SST2_MODEL)
    models = {"plain": model, "shield": feint.Shield().wrap(model), "watch": feint.Shield(watch="negative").wrap(model)}
    model.logits(["This batch only warms the model up."] * 8)
    ratios = {}
    for name, rows in (("goemotions", comments(data, split)), ("sst2", labelled_rows(data / f"sst2/{split}.txt"))):
        texts = [text for text, _ in sample(rows, TIMED_ROWS, 0)]
        seconds = dict.fromkeys(models, 0.0)
        for start in range(0, len(texts), TIMED_BATCH):
            for key, classifier in models.items():
                started = time.perf_counter()
                classifier.logits(texts[start : start + TIMED_BATCH])
                seconds[key] += time.perf_counter() - started
        ratios[name] = {key: seconds[key] / seconds["plain"] for key in ("shield", "watch")}
        ratios[name]["plain_texts_a_second"] = len(texts) / seconds["plain"]
    return {"rows": TIMED_ROWS, **ratios}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", default=["filter", "clean", "hatecheck", "time"])
    arguments.add_argument("--split", choices=["dev", "test"], default="test")
    arguments.add_argument("--vocabularies", nargs="+", default=["held-out", "sparing", "training", "none"])
    arguments.add_argument("--attacks", nargs="*", default=ATTACKS)
    options = arguments.parse_args()
    data, split, results = options.data, options.split, options.results / "text_shield"
    if "filter" in options.parts:
        filter_table(options, results)
    if "clean" in options.parts:
        clean_table(data, split, results)
    if "hatecheck" in options.parts and split == "test":
        figures = cell(results, "hatecheck", partial(hatecheck, data))
        keys = ("misses", "mended", "harmless", "false_alarms_added")
        headings = ["toxic-bert's misses on disguises", "Mended", "Harmless cases", "False alarms added"]
        print_table(headings, [[figures[key] for key in keys]], table_name("hatecheck", split), "hatecheck")
    if "time" in options.parts:
        figures = cell(results, f"time-{split}", partial(time_ratios, data, split))
        rows = [
            [name, *(f"{figures[name][key]:.2f}" for key in ("shield", "watch"))] for name in ("goemotions", "sst2")
        ]
        print_table(["Time against DistilBERT alone", "Shield", "With --watch"], rows, table_name("time", split))


if __name__ == "__main__":
    main()
