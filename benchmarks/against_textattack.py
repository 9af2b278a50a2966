"""Feint and TextAttack, one after the other, on the same test rows: SST-2's sentences, and short Yelp reviews.

Each is timed without its start-up, and as a whole command with warm caches. The cells are named after the CPU's kind.
On a newer CPU, these variables keep both tools to AVX2:

    ATEN_CPU_CAPABILITY=avx2 ONEDNN_MAX_CPU_ISA=AVX2 MKL_ENABLE_INSTRUCTIONS=AVX2
"""

import json
import subprocess
import sys
import time
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import skops.io
import torch
from common import SST2_MODEL, cell, labelled_rows, print_table, saved, tfidf
from peer import Rows, peer_parser, textattack

from feint.data.splits import sample

ROWS, REVIEWS, REVIEW_WORDS = 100, 40, range(25, 50)
SENTIMENT_OF_STARS = {0: 0, 1: 0, 3: 1, 4: 1}  # Class 0 is one star.
# Each model and set of texts, with Feint's searches that are set against TextAttack's run.
CONTESTS = {
    ("distilbert", "sst2"): ["frugal"],
    ("distilbert", "reviews"): ["frugal"],
    ("tfidf", "sst2"): ["published", "frugal"],
}


def test_rows(data: Path, texts: str) -> Rows:
    if texts == "sst2":
        return labelled_rows(data / "sst2/test.txt", ROWS)
    short = [row for row in labelled_rows(data / "yelp/test.jsonl.gz") if len(row[0].split()) in REVIEW_WORDS]
    return sample([(text, SENTIMENT_OF_STARS[stars]) for text, stars in short if stars != 2], REVIEWS, 0)


def ours(model: str, rows: Rows, train: Rows, search: str) -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        if model == "tfidf":
            skops.io.dump(tfidf(train), model := f"{folder}/model.skops")
        Path(folder, "rows.json").write_text(json.dumps([{"text": text, "label": label} for text, label in rows]))
        command = [sys.executable, "-m", "feint", "attack", model, "rows.json", "--attack", "pwws", "--json"]
        command += ["--search", search, "--device", "cpu"]
        # A run with hardly any queries warms the caches.
        subprocess.run([*command, "--max-queries", "2", "--limit", "20"], cwd=folder, check=True, capture_output=True)
        started = time.perf_counter()
        summary = json.loads(subprocess.check_output(command, cwd=folder))
        whole_seconds = time.perf_counter() - started
    kept = ("examples", "seconds", "success_rate", "mean_queries", "backend")
    return {**{key: summary[key] for key in kept}, "whole_seconds": whole_seconds}


def theirs(*arguments: Any, **victim: Any) -> dict[str, Any]:
    started = time.perf_counter()
    figures = textattack(*arguments, **victim)
    del figures["successes"]
    return {**figures, "whole_seconds": time.perf_counter() - started}


def line(subject: str, tool: str, run: dict[str, Any], peer: dict[str, Any]) -> list[object]:
    speeds = (peer[key] / run[key] for key in ("seconds", "whole_seconds"))
    return [subject, tool, f"{run['success_rate']:.1%}", run["mean_queries"], run["seconds"], *speeds]


def main() -> None:
    given = peer_parser(__doc__).parse_args()
    folder, train = given.results / "textattack", labelled_rows(given.data / "sst2/train.txt")
    own_cpu = torch.backends.cpu.get_cpu_capability()
    for (victim, texts), searches in CONTESTS.items():
        name, rows = f"{own_cpu}-{victim}-{texts}", test_rows(given.data, texts)
        model = SST2_MODEL if victim == "distilbert" else victim
        cell(folder, f"{name}-theirs", partial(theirs, given.peer_python, "pwws", model, rows, train=train))
        for search in searches:
            cell(folder, f"{name}-{search}", partial(ours, model, rows, train, search))
    table = []
    for cpu, ((victim, texts), searches) in product(("AVX512", "AVX2"), CONTESTS.items()):
        if peer := saved(folder, f"{cpu}-{victim}-{texts}-theirs"):
            table.append(line(f"{cpu}, {victim}, {texts}", "TextAttack", peer, peer))
            runs = {search: saved(folder, f"{cpu}-{victim}-{texts}-{search}") for search in searches}
            table += [line("", f"Feint, `{search}`", run, peer) for search, run in runs.items()]
    headings = ["CPU, model and texts", "Tool", "Success", "Texts scored", "Seconds", "Times as fast", "As a command"]
    print_table(headings, table, "textattack")


if __name__ == "__main__":
    main()
