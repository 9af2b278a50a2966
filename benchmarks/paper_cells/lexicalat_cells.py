"""The experiments of the LexicalAT paper (Xu et al. 2019)."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch
from common import peak_mb, without_paths
from trained import Net

import feint
from feint.data.splits import sample
from feint.papers.lexicalat import ACTIONS
from paper_cells import Cells, Result

NETS, CORPORA, SEEDS = ("lstm", "cnn"), ("sst2", "sst5", "rt"), (0, 1, 2)
REPEATED, BASELINES = ("plain", "lexicalat"), ("synda", "conda", "vat")
EXAMPLES, TABLE_8_SEED = 6, 1


def scored(net: Net, training: dict[str, Any]) -> Result:
    test = feint.evaluate(training["out"], net.split("test"))["accuracy"]
    return {**without_paths(training), "trained_in": net.precision, "test": test}


def accuracy(net: Net, method: str, name: str | None = None, **options: Any) -> Result:
    return scored(net, net.training(method, name, **options))


def rewrites(net: Net, split: str) -> list[dict[str, Any]]:
    """One of each row, by the generator that was trained together with this net."""
    return feint.augment(net.split(split), attack=f"policy:{net.model('lexicalat')}")


def attack_set(net: Net) -> Result:
    rows = [(row["text"], row["label"]) for row in rewrites(net, "test")]
    return {
        f"{kind}-{method}": feint.evaluate(replace(net, kind=kind).model(method), rows)["accuracy"]
        for kind in NETS
        for method in ("plain", "lexicalat")
    }


def augmented(net: Net, policy: str) -> Result:
    """A new net, on each training text and its rewrite by a frozen generator."""
    rows = [
        (row[key], row["label"]) for row in rewrites(replace(net, kind=policy), "train") for key in ("original", "text")
    ]
    return scored(net, feint.train(net.kind, rows, **net.options(f"policy-{policy}")))


def examples(net: Net) -> Result:
    """A seeded few of the short rewrites that turn a right answer of the plain net into a wrong one."""
    rows = [row for row in rewrites(net, "test") if len(row["original"].split()) <= 12]
    before, after = (feint.predict(net.model("plain"), [row[key] for row in rows]) for key in ("original", "text"))
    flipped = [
        {**row, "said": second["label"]}
        for row, first, second in zip(rows, before, after, strict=True)
        if first["label"] == str(row["label"]) != second["label"]
    ]
    return {"examples": sample(flipped, EXAMPLES, 0)}


def yelp(net: Net, method: str) -> Result:
    """In a process of its own, so that the peak memory is this run's."""
    if torch.cuda.is_available():
        torch.cuda.init()  # The saved result then names the GPU that the other process used.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_yelp, net, method).result()


def _yelp(net: Net, method: str) -> Result:
    return {**accuracy(net, method), "peak_mb": peak_mb()}


def cells(data: Path, work: Path, precision: str) -> Cells:
    found: Cells = {}
    net = partial(Net, data, work, precision=precision)

    def add(corpus: str, kinds: tuple[str, ...], methods: tuple[str, ...], seed: int = 0) -> None:
        for kind in kinds:
            for method in methods:
                found[f"{corpus}-{kind}-{method}-{seed}"] = partial(accuracy, net(corpus, kind, seed), method)

    def add_attack_sets(corpus: str) -> None:
        found.update({f"{corpus}-{kind}-attack-set": partial(attack_set, net(corpus, kind)) for kind in NETS})

    add("sst2", NETS, REPEATED + BASELINES)
    for seed in SEEDS[1:]:
        add("sst2", NETS, REPEATED, seed)
    add_attack_sets("sst2")
    for kind in NETS:
        found |= {f"sst2-{kind}-policy-{p}": partial(augmented, net("sst2", kind, TABLE_8_SEED), p) for p in NETS}
    for corpus in CORPORA[1:]:
        add(corpus, NETS, ("plain", "lexicalat"))
        add_attack_sets(corpus)
    found["sst5-lstm-examples"] = partial(examples, net("sst5", "lstm"))
    found |= {f"yelp-cnn-{method}-0": partial(yelp, net("yelp", "cnn"), method) for method in ("plain", "lexicalat")}
    add("sst2", ("distilbert",), ("plain", "lexicalat"))
    for left in ACTIONS[1:]:
        name, others = f"without-{left}", [action for action in ACTIONS if action != left]
        found[f"sst2-cnn-{name}"] = partial(accuracy, net("sst2", "cnn"), "lexicalat", name, actions=others)
    return found


def rest_of_table_5(data: Path, work: Path, precision: str) -> Cells:
    """Every net, method and corpus. Those that `cells` lacks take hours or a GPU, and run only when named."""
    return {
        f"{corpus}-{kind}-{method}-0": partial(
            yelp if corpus == "yelp" else accuracy, Net(data, work, corpus, kind, precision=precision), method
        )
        for corpus in (*CORPORA, "yelp")
        for kind in (*NETS, "bert-large")
        for method in ("plain", "lexicalat", *BASELINES * (kind in NETS))
    }
