"""`feint.Report`."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from feint.errors import FeintError
from feint.reports import exports, pages
from feint.runs.folder import MANIFEST, RunFolder
from feint.runs.gate import Gate
from feint.storage import LOCK, PathLike, read_json, require_unused, write_json

SUMMARY = "summary.json"


class Report:
    """The outcome of an attack. `Report(folder)` opens a saved one.

    Every key of `summary` is also an attribute: `report.robust_accuracy`.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self._run = RunFolder(self.folder)
        if not self._run.exists:
            raise FeintError(f"{folder}: is no run folder: it has no {MANIFEST}")
        self.summary: dict[str, Any] = self._run.summary()
        stored = read_json(self.folder / SUMMARY) if (self.folder / SUMMARY).exists() else {}
        self.summary |= {"seconds": stored.get("seconds", 0.0), "gate": stored.get("gate")}

    def __getattr__(self, name: str) -> Any:
        if name in self.__dict__.get("summary", ()):
            return self.summary[name]
        raise AttributeError(name)

    def __repr__(self) -> str:
        shown = ("attack", "examples", "clean_accuracy", "robust_accuracy")
        return f"Report({', '.join(f'{key}={self.summary[key]!r}' for key in shown)})"

    def results(self) -> Iterator[dict[str, Any]]:
        """The lines of `results.jsonl`."""
        yield from self._run.records()

    def save(self, folder: PathLike) -> Path:
        """Copy the run, with its `report.html`, to a new folder."""
        target = Path(folder)
        if target.resolve() != self.folder.resolve():
            require_unused(target)
            shutil.copytree(self.folder, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns(LOCK))
        return target

    def _finish(self, seconds: float, gate: Gate, scratch: TemporaryDirectory[str] | None) -> None:
        """Write what is derived from the records. A scratch folder lives as long as the report."""
        self._scratch = scratch
        self.summary["seconds"] += seconds
        self.summary["gate"] = gate.check(self.summary) if gate else None
        exports.write_attack_summary(self.folder / "summary.md", self.summary, self._run.records())
        exports.write_results(self.folder / "results.csv", self._run.records())
        pages.write_attack_page(self.folder / "report.html", self.summary, self._run.records())
        write_json(self.folder / SUMMARY, self.summary)  # last, since it marks the run as finished
