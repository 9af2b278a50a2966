"""A run is a folder: a manifest, append-only records in `results.jsonl`, and the model's stored replies."""

import hashlib
import json
import os
import shutil
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from feint.attacks.engine.records import Record
from feint.data.splits import Groups
from feint.errors import FeintError
from feint.models.endpoint.settings import Usage
from feint.storage import LOCK, naming_faults, read_json, read_versioned, replacing, write_json, write_text
from feint.tasks.manifest import Job, Manifest
from feint.tasks.reading import TASKS
from feint.tasks.summary import GateResult, Summary
from feint.tasks.task import Task

MANIFEST, RESULTS = "manifest.json", "results.jsonl"
REPLIES = "scores.jsonl"
SUMMARY = "summary.json"  # It is written last, and so marks a run as finished.
GROUPS = "groups.json"
TO_LABEL = "to-label.csv"
GROUP_COUNTS = ("examples", "fooled", "held", "wrong", "skipped", "errors", "coverage", "mean_queries")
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
        """The finished records."""
        return (self._parse(number, line) for number, line in self.lines(RESULTS))

    def lines(self, name: str) -> Iterator[tuple[int, bytes]]:
        """The numbered lines of one of its files. A last line that a kill cut short is not one."""
        if not (self.path / name).exists():
            return
        with (self.path / name).open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if line.endswith(b"\n") and line.strip():
                    yield number, line

    def _parse(self, number: int, line: bytes) -> Record:
        try:
            return Record.from_json(json.loads(line))
        except (ValueError, KeyError, TypeError, msgspec.ValidationError):
            raise FeintError(
                f"{self.path / RESULTS}, line {number}: damaged; delete that line and run the attack again"
            ) from None

    def replies(self) -> dict[str, dict[str, Any]]:
        """The model's stored replies, by their `key_of`. A damaged line only costs its queries again."""
        replies = {}
        for _, line in self.lines(REPLIES):
            with suppress(ValueError):
                replies.update(msgspec.convert(json.loads(line), dict[str, dict[str, Any]]))
        return replies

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
        usage = msgspec.convert(stored.get("usage"), Usage | None)
        if groups := self.groups:
            by_group = groups.split(self.records(), lambda record: record.id)
            by = {name: self._figures(records) for name, records in by_group.items()}
            summary = replace(summary, by_column=groups.column, by=by)
        if len(codes := summary.by_language) > 1:
            by = {code: self._figures(one for one in self.records() if one.language == code) for code in codes}
            summary = replace(summary, by_language=by)
        return replace(summary, seconds=self.stored_seconds, usage=usage, gate=gate)

    def _figures(self, records: Iterable[Record]) -> dict[str, Any]:
        """The counts, shares and intervals of some of the records, under the keys that the whole run's have."""
        figures = asdict(self.task.summariser(self.manifest).summarise(records))
        return {
            key: value
            for key, value in figures.items()
            if key.endswith("_interval") or f"{key}_interval" in figures or key in GROUP_COUNTS
        }

    @property
    def groups(self) -> Groups | None:
        """The group of each row, if the last command on this folder had `--by`."""
        if not (self.path / GROUPS).exists():
            return None
        try:
            return msgspec.convert(read_json(self.path / GROUPS), Groups)
        except msgspec.ValidationError as error:
            raise FeintError(f"{self.path / GROUPS}: damaged ({error})") from error

    def store_groups(self, groups: Groups | None) -> None:
        if groups:
            write_json(self.path / GROUPS, asdict(groups), indent=None)
        else:
            (self.path / GROUPS).unlink(missing_ok=True)

    @property
    def stored_seconds(self) -> float:
        return read_json(self.path / SUMMARY).get("seconds", 0.0) if (self.path / SUMMARY).exists() else 0.0

    def start(self, manifest: Manifest[Job]) -> None:
        """Begin the run. What an earlier start has found is kept beside it, and no longer counts."""
        names = ((self.path / f"results.earlier-{n}.jsonl", self.path / f"earlier-{n}") for n in count(1))
        records, whole = next(paths for paths in names if not any(map(Path.exists, paths)))
        if (self.path / SUMMARY).exists() and self.manifest.code != manifest.code:
            # This code cannot make that result again, so all of it is kept, as a run of its own.
            shutil.copytree(self.path, whole, ignore=shutil.ignore_patterns("*earlier-*", LOCK))
        (self.path / SUMMARY).unlink(missing_ok=True)
        (self.path / REPLIES).unlink(missing_ok=True)
        if (self.path / RESULTS).exists():
            (self.path / RESULTS).rename(records)
        exported = self.manifest.exported if self.exists else None
        write_json(self.path / MANIFEST, replace(manifest, exported=exported).to_json())

    def amend(self, **findings: Any) -> None:
        """Add to the manifest what has been found out since the run began."""
        if (amended := replace(earlier := self.manifest, **findings)) != earlier:
            write_json(self.path / MANIFEST, amended.to_json())

    def drop_errors(self) -> None:
        """Take out the records and replies that ended in an error, so that those are asked for again."""
        if (self.path / REPLIES).exists():
            kept = {key: reply for key, reply in self.replies().items() if "error" not in reply}
            write_text(self.path / REPLIES, json_line(kept).decode())
        if self.has_errors:
            (self.path / SUMMARY).unlink(missing_ok=True)
            self.write_records(record for record in self.records() if record.status != "error")

    def write_records(self, records: Iterable[Record]) -> None:
        """Replace all records at once."""
        with replacing(self.path / RESULTS) as scratch, scratch.open("wb") as lines:
            lines.writelines(json_line(record.to_json()) for record in records)

    @contextmanager
    def appending(self, name: str) -> Iterator[Callable[[bytes], None]]:
        """Yield a function that adds lines to one of its files. A line that a kill cut short is removed first."""
        with (self.path / name).open("a+b") as file:
            file.seek(0)
            file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))

            def append(lines: bytes) -> None:
                with naming_faults(self.path / name):
                    while lines:
                        lines = lines[os.write(file.fileno(), lines) :]

            yield append


class Replies:
    """A run's stored replies, open for more. Several threads may add to them."""

    def __init__(self, run: RunFolder, append: Callable[[bytes], None]) -> None:
        self.known = run.replies()
        self._append = append
        self._lock = threading.Lock()

    def add(self, replies: dict[str, dict[str, Any]]) -> None:
        """Store them as one line, since a line for each would take a quick model's own time again."""
        line = json_line(replies)
        with self._lock:
            self._append(line)
            # What is read back from the file has lists for tuples, and a new reply must be no different.
            self.known.update(json.loads(line))


def key_of(*question: Hashable) -> str:
    """The key of a reply. That of the model's whole output is made from its input alone."""
    parts = [str(part).encode(errors="surrogatepass") for part in question]
    return hashlib.blake2b(b"\xff".join(parts), digest_size=10).hexdigest()  # UTF-8 never has that byte.


def json_line(value: object) -> bytes:
    return _ENCODER.encode(value).encode() + b"\n"


def _plain(value: Any) -> Any:
    """A user's own attack may put NumPy's numbers, or any other object, into its edits and details."""
    return value.tolist() if hasattr(value, "tolist") else repr(value)


_ENCODER = json.JSONEncoder(default=_plain)
