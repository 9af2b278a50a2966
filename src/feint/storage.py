"""Writing files so that a kill loses nothing, and refusing to mix two jobs in one folder."""

import hashlib
import json
import os
import secrets
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from feint.errors import FeintError

FORMAT = 1
LOCK = ".lock"
PathLike = str | os.PathLike[str]


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    """The system's error for a full disk names no file."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, OSError) and type(error).__name__ != "SafetensorError":  # It comes with torch alone.
            raise
        cause = getattr(error, "strerror", None) or error
        raise FeintError(f"{path}: cannot be written: {cause}. What was finished is kept") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once it is completely written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")  # Another process may be writing it too.
    try:
        with naming_faults(path):
            yield scratch
            with scratch.open("rb+") as handle:
                os.fsync(handle.fileno())
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, value: object, indent: int | None = 1) -> None:
    write_text(path, json.dumps(value, indent=indent, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    """Read a JSON file that Feint wrote."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise FeintError(f"{path}: missing or damaged ({error})") from error


def read_versioned(path: Path) -> dict[str, Any]:
    """Read the description of a run or model folder, refusing formats this release does not know."""
    stored = read_json(path)
    if not isinstance(stored, dict) or not isinstance(stored.get("format"), int):
        raise FeintError(f"{path}: not written by Feint (it has no format version)")
    if stored["format"] > FORMAT:
        raise FeintError(f"{path}: format {stored['format']} needs a newer Feint; this one reads {FORMAT}")
    return stored


@cache
def shipped(name: str) -> dict[str, Any]:
    """One of Feint's own TOML files, from `resources`."""
    return tomllib.loads((Path(__file__).parent / "resources" / name).read_text("utf-8"))


def checksum(path: Path) -> str:
    with path.open("rb") as handle:
        return hashlib.file_digest(handle, "sha256").hexdigest()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make `folder` and hold it against other processes. The system frees it if this one dies."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise FeintError(f"{folder}: another Feint process is using this folder") from None
    try:
        yield
    finally:
        lock.release()


def require_unused(folder: Path) -> None:
    """Refuse a path that holds anything but the leftovers of a start that was cut short."""
    if folder.is_file() or (folder.exists() and any(p.name != LOCK and p.suffix != ".tmp" for p in folder.iterdir())):
        raise FeintError(f"{folder}: already holds other files; choose a new or empty folder with --out")


def require_same(folder: Path, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Refuse to continue in `folder` unless it was started with the very same job."""
    if changes := differences(stored, json.loads(json.dumps(wanted))):
        raise FeintError(
            f"{folder}: was made with other settings ({changes}). "
            "Nothing was overwritten: repeat the first command, choose another --out, or delete that folder"
        )


def differences(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> str:
    """In words, how two sets of settings differ; empty if they do not."""
    found = []
    for key in sorted(old.keys() | new.keys()):
        both = before, now = old.get(key), new.get(key)
        if all(isinstance(items, list) and all(isinstance(item, dict) for item in items) for items in both):
            before, now = ({f"part {number}": item for number, item in enumerate(items or (), 1)} for items in both)
        if isinstance(before, dict) and isinstance(now, dict):
            found.append(differences(before, now, f"{prefix}{key} "))
        elif before != now and key.endswith("code") and before and now:
            found.append(f"{prefix}{key}: your own code has changed")
        elif before != now:
            found.append(f"{prefix}{key}: was {str(before)[:80]}, now {str(now)[:80]}")
    return "; ".join(filter(None, found))
