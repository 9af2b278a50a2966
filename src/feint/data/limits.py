"""Limits far above real use, so that a wrong or hostile file is refused at once."""

from feint.errors import FeintError

MAX_BYTES = 2**30  # of a file, unpacked
MAX_TEXT = 1_000_000  # characters in one text
MAX_NESTING = 100  # levels of JSON


def require_size(path: object, size: int) -> None:
    if size > MAX_BYTES:
        raise FeintError(f"{path}: is larger than the limit of {MAX_BYTES / 2**30:g} GiB, unpacked; split it")


def length_fault(text: str) -> str | None:
    if len(text) > MAX_TEXT:
        return f"a text of {len(text):,} characters is longer than the limit of {MAX_TEXT:,}"
    return None
