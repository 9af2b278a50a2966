"""Fingerprints and seeds that depend on content alone, never on order or process."""

import hashlib
import json


def digest(*parts: object) -> str:
    """A short, stable hash of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def derive_seed(*parts: object) -> int:
    """A 60-bit seed made from JSON values."""
    return int(digest(*parts)[:15], 16)
