"""What the benchmark scripts share: arguments, and raw results that are saved as each one finishes."""

import argparse
import json
import os
import subprocess
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from feint.data.examples import read_examples
from feint.data.labels import class_names
from feint.data.splits import sample
from feint.storage import write_json

HERE = Path(__file__).parent
SST2_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    arguments.add_argument("data", type=Path, help="the folder of data sets (see docs/results.md)")
    arguments.add_argument("--work", type=Path, default=HERE / "work", help="where models and runs go")
    arguments.add_argument("--results", type=Path, default=HERE / "results", help="where raw results go")
    return arguments


def precision() -> str:
    return "bf16" if torch.is_autocast_enabled("cpu") else "fp32"


@cache
def commit(root: Path = HERE.parent) -> str | None:
    """The commit that is checked out, with "-dirty" if the code differs from it. Outside a clone, there is none.

    Results and pages do not count as changes, since a benchmark writes them as it goes.
    """

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True, check=True).stdout.strip()

    try:
        changes = git("status", "--porcelain", "--", "src", "pyproject.toml", "benchmarks", ":!benchmarks/results")
        return git("rev-parse", "HEAD") + ("-dirty" if changes else "")
    except (OSError, subprocess.CalledProcessError):
        return None


def cell(folder: Path, name: str, measure: Callable[[], dict[str, Any]], subject: str | None = None) -> dict[str, Any]:
    """A saved result, measured first if there is none for this `subject`. Delete its file to measure again."""
    path = folder / f"{name}.json"
    if not path.exists() or json.loads(path.read_bytes()).get("subject") != subject:
        made_by = commit()  # It is read first, since the tree may change during a long measurement.
        figures = measure()
        machine = {
            "cores": os.cpu_count(),
            "threads": torch.get_num_threads(),
            "cpu": torch.backends.cpu.get_cpu_capability(),
            "torch": torch.__version__,
            "precision": precision(),
            **({"gpu": torch.cuda.get_device_name()} if torch.cuda.is_initialized() else {}),
        }
        write_json(path, {**figures, "subject": subject, "machine": machine, "commit": made_by})
    return json.loads(path.read_bytes())


def peak_mb(status: Path = Path("/proc/self/status")) -> float:
    """A process's own peak memory, on Linux. `getrusage` would count that of its parent too."""
    return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024


def without_paths(summary: dict[str, Any]) -> dict[str, Any]:
    """A summary without what depends on where it was run, or repeats its records."""
    return {key: value for key, value in summary.items() if key not in ("model", "data", "out", "budget_curve")}


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(
        "| " + " | ".join(f"{value:.1f}" if isinstance(value, float) else str(value) for value in row) + " |"
        for row in (headings, ["---"] * len(headings), *rows)
    )


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(table(headings, rows), end="\n\n")


def labelled_rows(path: Path, limit: int | None = None, seed: int = 0) -> list[tuple[str, int]]:
    """A seeded sample of a file's texts, each with the number of its class."""
    data = read_examples(path)
    classes = class_names(data)
    return [(row.text, classes.index(str(row.label))) for row in sample(data.examples, limit, seed)]


def tfidf(rows: Sequence[tuple[str, int]]) -> Any:
    return make_pipeline(TfidfVectorizer(), LogisticRegression(C=4, max_iter=1000)).fit(*zip(*rows, strict=True))
