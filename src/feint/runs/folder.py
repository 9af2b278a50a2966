"""A run is a folder: a manifest, append-only records in `results.jsonl`, the model's stored replies, and marks.

A failure that a reviewer has marked invalid counts as held, and can be restored.
"""

import hashlib
import json
import os
import shutil
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import msgspec

from feint.attacks.referee import Record
from feint.data.pairs import Marks, read_marks
from feint.data.splits import Groups
from feint.errors import FeintError
from feint.models.endpoint_settings import Usage
from feint.progress import note, warn
from feint.storage import LOCK, naming_faults, read_json, read_versioned, replacing, write_json, write_text
from feint.tasks.summary import MARKED_INVALID, Figures, Manifest
from feint.tasks.task import TASKS, Task

T = TypeVar("T")
MANIFEST, RESULTS = "manifest.json", "results.jsonl"
REPLIES = "scores.jsonl"
SUMMARY = "summary.json"  # It is written last, and so marks a run as finished.
GROUPS = "groups.json"
TO_LABEL = "to-label.csv"
APPLIED_MARKS = "marks.applied.json"  # A page exports these again, so marks made on other runs are not lost.
SCAN = "scan"  # A scan's manifest has this in the place of an attack's name.


@dataclass(frozen=True)
class _Verdict:
    passed: bool
    failures: list[str]


@dataclass(frozen=True)
class _LastCommand:
    seconds: float = 0.0
    usage: Usage | None = None
    gate: _Verdict | None = None


class RunFolder:
    def __init__(self, path: Path | None, marks: Marks | None = None) -> None:
        """Without a path, the folder is a temporary one that lasts as long as this object.

        With `marks`, its records read as they would under those, and the folder stays as it is.
        """
        self._other_marks = marks
        if path is None:
            self._scratch = TemporaryDirectory(prefix="feint-")
        self.path = path or Path(self._scratch.name)

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    @property
    def is_finished(self) -> bool:
        return (self.path / SUMMARY).exists()

    @property
    def manifest(self) -> Manifest:
        return self._converted(MANIFEST, read_versioned(self.path / MANIFEST), Manifest)

    def _converted(self, name: str, stored: object, kind: type[T]) -> T:
        try:
            return msgspec.convert(stored, kind, strict=False)  # A budget may be stored as 1000.0.
        except msgspec.ValidationError as error:
            raise FeintError(f"{self.path / name}: damaged ({error})") from error

    @property
    def is_scan(self) -> bool:
        """A scan's records are its failures, of which one row may have several."""
        return self.exists and self.manifest.job.attack == SCAN and "kinds" in self.manifest.job.attack_options

    @property
    def task(self) -> type[Task]:
        return TASKS[self.manifest.job.task]

    def records(self) -> Iterator[Record]:
        """The finished records."""
        for number, line in self.lines(RESULTS):
            try:
                record = Record.from_json(json.loads(line))
            except (ValueError, KeyError, TypeError, msgspec.ValidationError):
                raise FeintError(
                    f"{self.path / RESULTS}, line {number}: damaged; delete that line and run the attack again"
                ) from None
            yield record if self._other_marks is None else marked(record, self._other_marks)

    def lines(self, name: str) -> Iterator[tuple[int, bytes]]:
        """The numbered lines of one of its files. A last line that a kill cut short is not one."""
        if not (self.path / name).exists():
            return
        with (self.path / name).open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if line.endswith(b"\n") and line.strip():
                    yield number, line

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
    def has_errors(self) -> bool:
        return any(record.status == "error" for record in self.records())

    def summary(self) -> Figures:
        """The figures, worked out from the records, with the time, the usage and the verdict that were stored."""
        if self.is_scan:
            raise FeintError(f"{self.path}: holds a scan, and this needs a run of `feint attack`")
        return self.task.summariser(self.manifest).figures(self.records(), self.groups) | self.last_command()

    def last_command(self) -> Figures:
        """What no record tells: the seconds of all commands so far, and the last one's usage and verdict."""
        stored = read_json(self.path / SUMMARY) if self.is_finished else {}
        return asdict(self._converted(SUMMARY, stored, _LastCommand))

    @property
    def groups(self) -> Groups | None:
        """The group of each row, if the last command on this folder had `--by`."""
        path = self.path / GROUPS
        return self._converted(GROUPS, read_json(path), Groups) if path.exists() else None

    @property
    def marks(self) -> Marks:
        """Those that were last applied to it."""
        path = self.path / APPLIED_MARKS
        return read_marks(path if path.exists() else None)

    def store(self, name: str, value: object) -> None:
        """Write one of its JSON files, or remove it if there is nothing to say."""
        if value:
            write_json(self.path / name, value)
        else:
            (self.path / name).unlink(missing_ok=True)

    def mark(self, given: Marks | None) -> None:
        """Store the records under these marks, or else under those that it has. The caller holds its lock."""
        marks = self.marks if given is None else given
        if any(marked(record, marks).stopped != record.stopped for record in self.records()):
            self.write_records(marked(record, marks) for record in self.records())
        self.store(APPLIED_MARKS, marks.invalid and marks.to_json())
        if invalid := sum(record.stopped == MARKED_INVALID for record in self.records()):
            note(f"--marks: {invalid} failure(s) are marked invalid, and do not count")
        elif given and given.invalid:
            warn(f"--marks: none of the {len(marks.invalid)} marked pair(s) is a failure of this run")

    def start(self, manifest: Manifest) -> None:
        """Begin the run. What an earlier start has found is kept beside it, and no longer counts."""
        names = ((self.path / f"results.earlier-{n}.jsonl", self.path / f"earlier-{n}") for n in count(1))
        records, whole = next(paths for paths in names if not any(map(Path.exists, paths)))
        if self.is_finished and self.manifest.code != manifest.code:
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


def as_invalid(failure: Record) -> Record:
    """The record of a row whose edit is taken back. The failure stays whole in its details."""
    details = {**failure.details, "invalid": failure.to_json()}
    if "after" in details:
        details["after"] = details["before"]
    return replace(
        failure, status="held", after=failure.before, attacked=None, edits=(), stopped=MARKED_INVALID, details=details
    )


def unmarked(record: Record) -> Record:
    """The record as the attack made it."""
    return Record.from_json(record.details["invalid"]) if record.stopped == MARKED_INVALID else record


def marked(record: Record, marks: Marks) -> Record:
    """The record under these marks, whatever others it was under."""
    record = unmarked(record)
    is_invalid = record.status == "fooled" and marks.covers(record.original, record.attacked)
    return as_invalid(record) if is_invalid else record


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
