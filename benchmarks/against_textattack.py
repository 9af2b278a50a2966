"""Feint and TextAttack, one after the other, on the same 200 SST-2 test rows. Start-up counts for neither."""

import random
import time
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import Any

import torch
from common import SST2_MODEL, cell, labelled_rows, print_table, tfidf
from peer import Rows, peer_parser, textattack

import feint
from feint.models.fast.backends import RUNNERS
from feint.models.transformer_classifier import TransformerClassifier, run_module

ROWS, LOOP_TEXTS, LOOP_BATCH = 200, 1536, 32
OURS: dict[tuple[str, str], list[dict[str, str]]] = {  # each against the TextAttack run of the same model and attack
    ("distilbert", "pwws"): [
        *({"search": "frugal", **own} for own in ({}, {"backend": "torch"}, {"backend": "int8"})),
        {},
    ],
    ("distilbert", "deepwordbug"): [{}],
    ("tfidf", "pwws"): [{}, {"search": "frugal"}],
}


def ours(model: Any, rows: Rows, attack: str, **options: Any) -> dict[str, Any]:
    report = feint.attack(model, rows, attack=attack, **options)
    records = list(report.results())
    fooled = [record for record in records if record["status"] == "fooled"]
    return {
        **{key: report.summary[key] for key in ("examples", "seconds", "success_rate", "mean_queries", "backend")},
        "queries": sum(record["queries"] for record in records),
        "mean_edits": fmean(len(record["edits"]) for record in fooled),
        "kinds": report.summary["successes_by_kind"],
    }


def bare_loop(model: TransformerClassifier, backend: str, texts: Sequence[str]) -> dict[str, Any]:
    """Texts a second with no attack around the model. Batches are of like lengths, so padding costs nothing."""
    run = partial(run_module, model.module) if backend == "torch" else RUNNERS[backend](model)
    ordered = sorted(texts, key=lambda text: len(model.tokenize([text])["input_ids"][0]))
    with torch.inference_mode():
        started = time.perf_counter()
        for start in range(0, len(ordered), LOOP_BATCH):
            run(dict(model.tokenize(ordered[start : start + LOOP_BATCH], padding=True, return_tensors="np")))
    return {"backend": backend, "per_second": len(texts) / (time.perf_counter() - started)}


def queried_texts(model: TransformerClassifier, rows: Rows) -> list[str]:
    """A sample of what `pwws` sends, since long texts get more queries. A stand-in answers, to save time."""
    seen: list[str] = []
    right = [
        row for row, logits in zip(rows, model.logits([t for t, _ in rows]), strict=True) if logits.argmax() == row[1]
    ]
    feint.attack(lambda texts: seen.extend(texts) or [[2.0, 0.0]] * len(texts), [t for t, _ in right], attack="pwws")
    return random.Random(0).sample(seen, LOOP_TEXTS)


def main() -> None:
    given = peer_parser(__doc__).parse_args()
    saved = partial(cell, given.results / "textattack")
    rows, train = labelled_rows(given.data / "sst2/test.txt", ROWS), labelled_rows(given.data / "sst2/train.txt")
    bert = feint.load(SST2_MODEL, device="cpu")
    table, runs = [], {}
    for (victim, attack), variants in OURS.items():
        name, model = (SST2_MODEL, bert) if victim == "distilbert" else (victim, tfidf(train))
        theirs = saved(
            f"{victim}-{attack}-theirs", partial(textattack, given.peer_python, attack, name, rows, train=train)
        )
        table.append(line(f"{victim}, `{attack}`", "TextAttack", theirs, theirs))
        for options in variants:
            key = "-".join([victim, attack, *options.values()])
            run = runs[key] = saved(key, partial(ours, model, rows, attack, **options))
            title = ", ".join(filter(None, ["Feint", options.get("search", "published"), run["backend"]]))
            table.append(line("", title, run, theirs))
    print_table(["Model and attack", "Tool", "Success", "Texts scored", "Seconds", "Times as fast"], table)

    whole, texts = runs["distilbert-pwws"], queried_texts(bert, rows)
    loops = [saved(f"loop-{name}", partial(bare_loop, bert, name, texts)) for name in (whole["backend"], "torch")]
    rate = whole["queries"] / whole["seconds"]
    print_table(
        ["Bare loop on", "Texts a second", f"A whole `pwws` attack ({rate:.0f} a second) against it"],
        ([loop["backend"], loop["per_second"], f"{rate / loop['per_second']:.2f}×"] for loop in loops),
    )
    disguise = saved("distilbert-disguise", partial(ours, bert, rows, "disguise"))
    print("disguise: fools {success_rate:.1%} with {mean_edits:.2f} edits; kinds: {kinds}".format(**disguise))


def line(subject: str, tool: str, run: dict[str, Any], theirs: dict[str, Any]) -> list[object]:
    speed = theirs["seconds"] / run["seconds"]
    return [subject, tool, f"{run['success_rate']:.1%}", run["mean_queries"], run["seconds"], speed]


if __name__ == "__main__":
    main()
