"""Each faster copy of a fine-tuned encoder: how far its logits drift, and how fast it is against the model itself.

Encoders without a public classifier are first fine-tuned for an epoch on a part of SST-2. The copies run on
the CPU. The cell `gpu` times an attack on DistilBERT on the GPU, against a plain loop over as many texts.
"""

import time
from functools import partial
from pathlib import Path
from typing import Any

import torch
from common import SST2_MODEL, cells_parser, labelled_rows, print_table, some_cells

import feint
from feint.data.examples import read_examples
from feint.data.splits import sample
from feint.models.huggingface.fast_copies import FastCopy, drift

TEXTS, LOOP_BATCH, ATTACKED_ROWS, TRAINING_ROWS = 200, 32, 1000, 2000
CLASSIFIERS = {"DistilBERT": SST2_MODEL, "DeBERTa-v3-xsmall": "cross-encoder/nli-deberta-v3-xsmall"}
ENCODERS = {"XLM-R": "FacebookAI/xlm-roberta-base", "ModernBERT": "answerdotai/ModernBERT-base"}
BACKENDS = ("torch", "bf16", "int8")


def plain_loop(model: Any, texts: list[Any]) -> Any:
    """What a user would write, with texts of like length in a batch."""
    ordered = sorted(texts, key=lambda text: len(str(text)))
    with torch.inference_mode():
        for start in range(0, len(ordered), LOOP_BATCH):
            batch = model.tokenize(ordered[start : start + LOOP_BATCH], padding=True, return_tensors="pt")
            model.module(**batch.to(model.module.device)).logits.cpu()


def seconds_of(score: Any, texts: list[Any]) -> float:
    """The first batch warms up, and is not asked about again, since a copy remembers what it has scored."""
    score(texts[:LOOP_BATCH])
    started = time.perf_counter()
    score(texts[LOOP_BATCH:])
    return time.perf_counter() - started


def copies(data: Path, work: Path, title: str) -> dict[str, Any]:
    name = CLASSIFIERS.get(title) or work / f"sst2-{title}"
    if title in ENCODERS and not name.exists():
        rows = labelled_rows(data / "sst2/train.txt", TRAINING_ROWS)
        feint.train(ENCODERS[title], rows, dev=data / "sst2/dev.txt", out=name, epochs=1)
    model = feint.load(name, device="cpu")
    file = "snli/sample.jsonl.gz" if "nli" in str(name) else "sst2/test.txt"
    texts = sample(read_examples(data / file).inputs, TEXTS, 0)
    exact, loop = model.logits(texts), seconds_of(partial(plain_loop, model), texts)
    figures: dict[str, Any] = {"auto": model.on_backend("auto", texts[:64])[0]}
    for backend in BACKENDS:
        scorer = model if backend == "torch" else FastCopy(model, backend)
        speed = loop / seconds_of(scorer.logits, texts)
        figures[backend] = {"drift": drift(exact, scorer.logits(texts)), "speed": speed}
    return figures


def on_gpu(data: Path) -> dict[str, Any]:
    model, rows = feint.load(SST2_MODEL, device="cuda"), labelled_rows(data / "sst2/test.txt", ATTACKED_ROWS)
    feint.attack(model, rows[:LOOP_BATCH], attack="pwws", search="frugal")
    report = feint.attack(model, rows, attack="pwws", search="frugal")
    asked = [record["original"] for record in report.results() for _ in range(record["queries"])]
    loop = seconds_of(partial(plain_loop, model), asked)
    kept = ("backend", "seconds", "success_rate")
    return {**{key: getattr(report, key) for key in kept}, "texts": len(asked), "loop_seconds": loop}


def main() -> None:
    given = cells_parser(__doc__, default=[*CLASSIFIERS, *ENCODERS]).parse_args()
    cells = {title: partial(copies, given.data, given.work, title) for title in (*CLASSIFIERS, *ENCODERS)}
    found = some_cells(given.results / "fast-copies", {**cells, "gpu": partial(on_gpu, given.data)}, given.cells)
    gpu = found.pop("gpu", None)
    rows = [
        [title, *(f"{own[name]['speed']:.1f}×, {own[name]['drift']:.1%}" for name in BACKENDS), f"`{own['auto']}`"]
        for title, own in found.items()
    ]
    print_table(["Model", *(f"`{name}`" for name in BACKENDS), "`auto` takes"], rows, "fast-copies", tuple(cells))
    if gpu:
        row = [f"`{gpu['backend']}`", f"{gpu['success_rate']:.1%}", gpu["texts"], gpu["seconds"], gpu["loop_seconds"]]
        print_table(["Back end", "Success", "Texts scored", "Seconds", "A plain loop's"], [row], "gpu", "gpu")


if __name__ == "__main__":
    main()
