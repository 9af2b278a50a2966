"""Time and peak memory of an attack on 10,000 and on 100,000 rows, and how soon each report opens.

The model only counts words, so that what is measured is Feint itself.
"""

import json
import shutil
import subprocess
import sys
import time
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from common import cell, labelled_rows, parser, peak_mb, print_table
from playwright.sync_api import sync_playwright

SIZES = (10_000, 100_000)
MODEL = """
def predict(texts):
    return [[0.5, sum(word in text for word in ("film", "movie", "good", "story", "funny"))] for text in texts]
"""
FEINT = """
import atexit, runpy, shutil
atexit.register(shutil.copyfile, "/proc/self/status", "status")
runpy.run_module("feint", run_name="__main__")
"""


def measure(texts: list[str], rows: int) -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "model.py").write_text(MODEL)
        lines = (json.dumps({"text": f"{text} {n}"}) + "\n" for n, text in zip(range(rows), cycle(texts)))
        (folder / "rows.jsonl").write_text("".join(lines))
        command = "attack model.py:predict rows.jsonl --attack deepwordbug --max-queries 20 --out run"
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-c", FEINT, *command.split()], cwd=folder, stdout=subprocess.DEVNULL, check=True
        )
        whole = time.perf_counter() - started
        summary = json.loads((folder / "run/summary.json").read_bytes())
        return {
            **{key: summary[key] for key in ("examples", "fooled", "seconds")},
            "whole_seconds": whole,
            "peak_mb": peak_mb(folder / "status"),
            "report_mb": (folder / "run/report.html").stat().st_size / 2**20,
            "report_seconds": opening_time(folder / "run/report.html"),
        }


def opening_time(report: Path) -> float:
    """Until the first pairs are on the screen."""
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        started = time.perf_counter()
        page.goto(report.as_uri())
        page.wait_for_selector("#pairs li")
        return time.perf_counter() - started


def main() -> None:
    given = parser(__doc__).parse_args()
    texts = [text for text, _ in labelled_rows(given.data / "sst2/train.txt")]
    runs = [cell(given.results / "scale", str(rows), partial(measure, texts, rows)) for rows in SIZES]
    keys = ("examples", "fooled", "seconds", "whole_seconds", "peak_mb", "report_mb")
    print_table(
        ["Rows", "Fooled", "Attack, s", "Whole command, s", "Peak memory, MB", "Report, MB", "It opens in, s"],
        ([*(run[key] for key in keys), f"{run['report_seconds']:.2f}"] for run in runs),
    )


if __name__ == "__main__":
    main()
