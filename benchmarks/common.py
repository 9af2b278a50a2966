"""What the benchmark scripts share: arguments, raw results that are saved as each one finishes, and their tables.

A cell is one measurement, saved as `results/SCRIPT/CELL.json`. A named table is saved as `results/tables/NAME.md`,
from where `scripts/build_results.py` puts it into the manual.
"""

import argparse
import json
import os
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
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
from feint.storage import write_json, write_text

HERE = Path(__file__).parent
SST2_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

Result = dict[str, Any]
Cells = Mapping[str, Callable[[], Result]]

_read: dict[Path, Result] = {}  # These are the cells that this process has read, from which its tables are made.


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    arguments.add_argument("data", type=Path, help="the folder of data sets (see docs/results.md)")
    arguments.add_argument("--work", type=Path, default=HERE / "work", help="where models and runs go")
    arguments.add_argument("--results", type=Path, default=HERE / "results", help="where raw results go")
    return arguments


def cells_parser(description: str | None, default: Sequence[str] = ("",)) -> argparse.ArgumentParser:
    arguments = parser(description)
    help_text = "measure only the cells whose names begin so; with no name, only make the tables of the saved ones"
    arguments.add_argument("--cells", nargs="*", default=default, help=help_text)
    return arguments


@cache
def commit(root: Path = HERE.parent) -> str | None:
    """The commit that is checked out, with "-dirty" if the code differs from it.

    Outside a clone, it is the variable FEINT_COMMIT, if that is set.
    Results and pages do not count as changes, since a benchmark writes them as it goes.
    """

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True, check=True).stdout.strip()

    try:
        changes = git("status", "--porcelain", "--", "src", "pyproject.toml", "benchmarks", ":!benchmarks/results")
        return git("rev-parse", "HEAD") + ("-dirty" if changes else "")
    except (OSError, subprocess.CalledProcessError):
        return os.environ.get("FEINT_COMMIT")


def saved(folder: Path, name: str, subject: str | None = None) -> Result | None:
    """A cell's result, if one is saved for this `subject`."""
    path = folder / f"{name}.json"
    if not path.exists() or (result := json.loads(path.read_bytes())).get("subject") != subject:
        return None
    _read[path] = result
    return result


def cell(folder: Path, name: str, measure: Callable[[], Result], subject: str | None = None) -> Result:
    """A saved result, measured first if there is none for this `subject`. Delete its file to measure again."""
    if result := saved(folder, name, subject):
        return result
    made_by = commit()  # It is read first, since the tree may change during a long measurement.
    figures = measure()
    machine = {
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "cpu": torch.backends.cpu.get_cpu_capability(),
        "torch": torch.__version__,
        **({"gpu": torch.cuda.get_device_name()} if torch.cuda.is_initialized() else {}),
    }
    write_json(folder / f"{name}.json", {**figures, "subject": subject, "machine": machine, "commit": made_by})
    print(f"Saved {folder.name}/{name}", flush=True)
    return cell(folder, name, measure, subject)


def some_cells(
    folder: Path, cells: Cells, wanted: Sequence[str], subject: str | dict[str, str] | None = None
) -> dict[str, Result]:
    """Measure the cells whose names begin with a `wanted` word, and return all that are saved, whoever measured them.

    So several processes can share a script's work, and the last to finish makes whole tables. The `subject` is
    that of all cells, or of each by its name.
    """
    subjects = subject if isinstance(subject, dict) else dict.fromkeys(cells, subject)
    if unknown := [word for word in wanted if not any(name.startswith(word) for name in cells)]:
        raise SystemExit(f"No cell begins with {unknown[0]}. There are {', '.join(cells)}")
    for word in wanted:
        for name, measure in cells.items():
            if name.startswith(word):
                cell(folder, name, measure, subjects[name])
    return {name: result for name in cells if (result := saved(folder, name, subjects[name]))}


def short_commit(result: Result) -> str:
    head, dash, state = (result["commit"] or "unknown").partition("-")
    return head[:7] + dash + state


def machine_of(result: Result) -> str:
    machine = result["machine"]
    threads = f", {count} thread{'s' * (count > 1)}" if (count := machine.get("threads")) else ""
    return machine.get("gpu") or f"{machine.get('cpu', '')} CPU{threads}".strip()


def peak_mb(status: Path = Path("/proc/self/status")) -> float:
    """A process's own peak memory, on Linux. `getrusage` would count that of its parent too."""
    return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024


def without_paths(summary: dict[str, Any]) -> dict[str, Any]:
    """A summary without what depends on where it was run, or repeats its records."""
    left_out = ("model", "data", "out", "next_command", "budget_curve")
    return {key: value for key, value in summary.items() if key not in left_out}


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(
        "| " + " | ".join(f"{value:.1f}" if isinstance(value, float) else str(value) for value in row) + " |"
        for row in (headings, ["---"] * len(headings), *rows)
    )


def print_table(
    headings: Sequence[str],
    rows: Iterable[Sequence[object]],
    name: str | None = None,
    cells: str | tuple[str, ...] = "",
) -> None:
    """With a `name`, it is also saved for the manual, with the commits and machines of its cells.

    Those are the cells read so far whose names begin as `cells` says.
    """
    if not (rows := list(rows)):
        return
    print(text := table(headings, rows), end="\n\n")
    if name:
        own = (result for path, result in _read.items() if path.name.startswith(cells))
        sources = sorted({f"`{short_commit(result)}` ({machine_of(result)})" for result in own})
        results = next(reversed(_read)).parent.parent
        write_text(results / f"tables/{name}.md", f"{text}\n\nMeasured at {'; '.join(sources)}.\n")


def arrow(before: float, after: float) -> str:
    """Two shares, in percent."""
    return f"{100 * before:.1f} → {100 * after:.1f}"


def labelled_rows(path: Path, limit: int | None = None, seed: int = 0) -> list[tuple[str, int]]:
    """A seeded sample of a file's texts, each with the number of its class."""
    data = read_examples(path)
    classes = class_names(data)
    return [(row.text, classes.index(str(row.label))) for row in sample(data.examples, limit, seed)]


def tfidf(rows: Sequence[tuple[str, int]]) -> Any:
    return make_pipeline(TfidfVectorizer(), LogisticRegression(C=4, max_iter=1000)).fit(*zip(*rows, strict=True))
