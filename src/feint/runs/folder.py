"""A run is a folder: a manifest, and an append-only `results.jsonl` that alone records progress."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from feint.attacks.engine.records import Record
from feint.errors import FeintError
from feint.storage import naming_faults, read_json, read_versioned, replacing, require_same, require_unused, write_json
from feint.tasks.base import Task
from feint.tasks.choosing import TASKS
from feint.tasks.manifest import Job, Manifest
from feint.tasks.summary import GateResult, Summary

MANIFEST, RESULTS = "manifest.json", "results.jsonl"
SUMMARY = "summary.json"  # It is written last, and so marks a run as finished.
SCAN = "scan"  # A scan's manifest has this in the place of an attack's name.


class RunFolder:
    def __init__(self, path: Path | None) -> None:
        """Without a path, the folder is a temporary one that lasts as long as this object."""
        if path is None:
            self._scratch = TemporaryDirectory(prefix="feint-")
        self.path = path or Path(self._scratch.name)

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    @property
    def manifest(self) -> Manifest[Job]:
        stored = read_versioned(self.path / MANIFEST)
        try:
            job_type: Any = TASKS[stored["job"]["task"]].job_type
            return msgspec.convert(stored, Manifest[job_type], strict=False)  # A budget may be stored as 1000.0.
        except (KeyError, TypeError, msgspec.ValidationError) as error:
            raise FeintError(f"{self.path / MANIFEST}: damaged ({error})") from error

    @property
    def is_scan(self) -> bool:
        """A scan's records are its failures, of which one row may have several."""
        return self.exists and self.manifest.job.attack == SCAN and "kinds" in self.manifest.job.attack_options

    @property
    def task(self) -> type[Task]:
        return TASKS[self.manifest.job.task]

    def records(self) -> Iterator[Record]:
        """The finished records. A last line that a kill cut short is not one."""
        if not (self.path / RESULTS).exists():
            return
        with (self.path / RESULTS).open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if line.endswith(b"\n") and line.strip():
                    yield self._parse(number, line)

    def _parse(self, number: int, line: bytes) -> Record:
        try:
            return Record.from_json(json.loads(line))
        except (ValueError, KeyError, TypeError, msgspec.ValidationError):
            raise FeintError(
                f"{self.path / RESULTS}, line {number}: damaged; delete that line and run the attack again"
            ) from None

    def count_records(self) -> int:
        return sum(1 for _ in self.records())

    @property
    def has_every_record(self) -> bool:
        return self.count_records() >= self.manifest.rows

    @property
    def has_errors(self) -> bool:
        return any(record.status == "error" for record in self.records())

    def summary(self) -> Summary:
        """The figures, worked out from the records, with the time and the verdict that were stored."""
        if self.is_scan:
            raise FeintError(f"{self.path}: holds a scan, and this needs a run of `feint attack`")
        summary = self.task.summariser(self.manifest).summarise(self.records())
        stored = read_json(self.path / SUMMARY) if (self.path / SUMMARY).exists() else {}
        gate = msgspec.convert(stored.get("gate"), GateResult | None)
        return replace(summary, seconds=stored.get("seconds", 0.0), gate=gate)

    def earlier_manifest(self, job: Job) -> Manifest[Job] | None:
        """The manifest of an earlier start of this job; None if the folder is new. Any other job is refused."""
        if not self.exists:
            require_unused(self.path)
            return None
        require_same(self.path, asdict(self.manifest.job), asdict(job))
        return self.manifest

    def start(self, manifest: Manifest[Job]) -> None:
        """Begin the run. The records of an earlier start are kept beside the new ones, and no longer count."""
        (self.path / SUMMARY).unlink(missing_ok=True)
        if (self.path / RESULTS).exists():
            names = (self.path / f"results.earlier-{number}.jsonl" for number in count(1))
            (self.path / RESULTS).rename(next(name for name in names if not name.exists()))
        write_json(self.path / MANIFEST, manifest.to_json())

    def amend(self, **findings: Any) -> None:
        """Add to the manifest what a later start has found out."""
        write_json(self.path / MANIFEST, replace(self.manifest, **findings).to_json())

    def drop_errors(self) -> None:
        """Take out the records of the rows that ended in an error, so that those are attacked again."""
        if self.has_errors:
            (self.path / SUMMARY).unlink(missing_ok=True)
            with replacing(self.path / RESULTS) as scratch, scratch.open("wb") as kept:
                kept.writelines(_line(record) for record in self.records() if record.status != "error")

    @contextmanager
    def appending(self) -> Iterator[Callable[[Record], None]]:
        """Yield a function that adds a record. A line that a kill cut short is removed first."""
        with (self.path / RESULTS).open("a+b") as results:
            results.seek(0)
            results.truncate(sum(len(line) for line in results if line.endswith(b"\n")))

            def append(record: Record) -> None:
                line = _line(record)
                with naming_faults(self.path / RESULTS):
                    while line:
                        line = line[os.write(results.fileno(), line) :]

            yield append


def _line(record: Record) -> bytes:
    return json.dumps(record.to_json(), default=_plain).encode() + b"\n"


def _plain(value: Any) -> Any:
    """A user's own attack may put NumPy's numbers, or any other object, into its edits and details."""
    return value.tolist() if hasattr(value, "tolist") else repr(value)
