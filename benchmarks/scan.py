"""Whether a default scan finds what is there, how long it takes, and how many of its failures are valid.

    stubs      ten stub models with one planted flaw each, and a flawless one, on Banking77's test messages
    banking    TF-IDF with logistic regression on Banking77
    distilbert DistilBERT on SST-2's test set, timed
    validity   the failures of the last two, judged blind

For `validity`, the failures are shuffled into one sheet, among controls, without their kinds or the model's answers.
Lines that `data/scan-validity-labels.jsonl` lacks are written to the work folder, for a judge to add `keeps_label` and
`acceptable` to, as `data/scan-validity-brief.md` describes.
"""

import json
import random
import re
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage
from typing import Any

from common import SST2_MODEL, cell, parser, print_table
from planted_flaws import FLAWS, LABELS, stub, true_rate
from scan_validity import print_validity
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import feint
from feint.data.examples import read_examples
from feint.data.splits import sample

PARTS = ("stubs", "banking", "distilbert", "validity")
STUB_ROWS = 1000
JUDGED_ROWS, KEPT_OF_A_KIND = 200, 40
PHONE = "Sent from my phone."


def planted(name: str | None, texts: list[str]) -> dict[str, Any]:
    flaw = FLAWS[name] if name else None
    report = feint.scan(stub(flaw), texts, labels=LABELS)
    result = {"findings": len(report.findings), "queries": report.queries}
    if flaw and report.findings:
        first = report.findings[0]
        result |= {key: first[key] for key in ("kind", "title", "rate", "rate_interval", "cause")}
        result["true_rate"] = true_rate(flaw, first, report.findings, texts)
    return result


def kept(summary: dict[str, Any], records: list[dict[str, Any]]) -> dict[str, Any]:
    """The figures and findings, with the failures that may be judged.

    Those are a seeded sample of each kind's, and all that add no sentence in a seeded sample of the searched rows.
    """
    adds_sentence = {finding["kind"]: finding["adds_sentence"] for finding in summary["findings"]}
    by_kind = defaultdict(list)
    for record in records:
        by_kind[record["attack"]].append(record)
    searched = [record for record in records if "further" not in record["details"]]

    def brief(record: dict[str, Any]) -> dict[str, Any]:
        return {"kind": record["attack"], **{key: record[key] for key in ("id", "original", "attacked", "gold")}}

    return {
        **{key: summary[key] for key in ("examples", "right", "queries", "seconds")},
        "findings": [{**finding, "examples": None, "moves": finding["moves"][:3]} for finding in summary["findings"]],
        "failures_by_kind": {kind: len(failures) for kind, failures in by_kind.items()},
        "sampled": [brief(record) for failures in by_kind.values() for record in sample(failures, KEPT_OF_A_KIND, 0)],
        "without_sentence": [brief(record) for record in searched if not adds_sentence[record["attack"]]],
    }


def banking_model(data: Path) -> Any:
    train = read_examples(data / "banking77/train.jsonl.gz")
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(C=20, max_iter=1000))
    return pipeline.fit(train.texts, [example.label for example in train.examples])


def banking(data: Path) -> dict[str, Any]:
    """The whole test set for the findings, and a sample of it for the judge."""
    pipeline, test = banking_model(data), data / "banking77/test.jsonl.gz"
    report = feint.scan(pipeline, test, train=data / "banking77/train.jsonl.gz")
    phone = next(finding for finding in report.findings if finding["variant"] == PHONE)
    rows = read_examples(test)
    right = [row for row, said in zip(rows.examples, pipeline.predict(rows.texts), strict=True) if said == row.label]
    signed = pipeline.predict([f"{row.text} {PHONE}" for row in right])
    small = feint.scan(pipeline, test, limit=JUDGED_ROWS, budget=40 * JUDGED_ROWS)
    return {
        **{key: report.summary[key] for key in ("examples", "queries", "seconds")},
        "first": [{key: one[key] for key in ("title", "rate", "cause")} for one in report.findings[:10]],
        "phone": {**phone, "rank": report.findings.index(phone) + 1, "examples": None, "moves": None},
        "phone_on_every_row": [sum(said != row.label for row, said in zip(right, signed, strict=True)), len(right)],
        "judged": kept(small.summary, list(small.results())),
    }


def distilbert(data: Path, out: Path) -> dict[str, Any]:
    """The command in a process of its own, so that the times include its start."""
    shutil.rmtree(out, ignore_errors=True)
    command = [sys.executable, "-m", "feint", "scan", SST2_MODEL, data / "sst2/test.txt", "--out", out, "--json"]
    started, cpu_before = time.monotonic(), sum(getrusage(RUSAGE_CHILDREN)[:2])
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        notes = [(time.monotonic() - started, line) for line in process.stderr if line.startswith("so far")]
    seconds, line = next((seconds, line) for seconds, line in notes if "breaks" in line)
    records = [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()]
    return {
        "first_seconds": seconds,
        "first_queries": int(re.findall(r"\d+", line)[0]),
        "all_seconds": time.monotonic() - started,
        "cpu_seconds": sum(getrusage(RUSAGE_CHILDREN)[:2]) - cpu_before,
        "judged": kept(json.loads((out / "summary.json").read_text()), records),
    }


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    given = arguments.parse_args()
    saved = partial(cell, given.results / "scan")
    on_banking = partial(saved, "banking77", partial(banking, given.data))
    on_sst2 = partial(saved, "distilbert", partial(distilbert, given.data, given.work / "scan-distilbert"))
    if "stubs" in given.parts:
        texts = read_examples(given.data / "banking77/test.jsonl.gz").texts
        texts = random.Random(0).sample(texts, STUB_ROWS)
        rows = []
        for name in (*FLAWS, None):
            found = saved(f"stub-{name or 'flawless'}".replace(" ", "-"), partial(planted, name, texts))
            rates = (100 * found[key] if key in found else "" for key in ("rate", "true_rate"))
            rows.append([name or "none", found["findings"], found.get("title", ""), *rates, found.get("cause") or ""])
        print_table(["Flaw", "Findings", "First finding", "Its rate", "True rate", "Cause"], rows)
    if "banking" in given.parts:
        print(json.dumps({key: value for key, value in on_banking().items() if key != "judged"}, indent=1))
    if "distilbert" in given.parts:
        timed = on_sst2()
        figures = [timed[key] for key in ("first_seconds", "first_queries", "all_seconds", "cpu_seconds")]
        headings = ["First findings (s)", "Their queries", "All (s)", "CPU seconds", "Queries"]
        print_table(headings, [[*figures, timed["judged"]["queries"]]])
    if "validity" in given.parts:
        print_validity({"SST-2": on_sst2()["judged"], "Banking77": on_banking()["judged"]}, given.work)


if __name__ == "__main__":
    main()
