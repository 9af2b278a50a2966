"""Find where a text model breaks, then fix it: scan, attack, shield, harden.

The names in `__all__` are the whole public interface. They load on first use, so importing is instant.
"""

import os
from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# These libraries report to their makers unless told otherwise, and read that as they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_XET_TELEMETRY_ENABLED", "0")
os.environ.setdefault("HAYSTACK_TELEMETRY_ENABLED", "False")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")

_MODULES = {
    "scan": "api.scan",
    **dict.fromkeys(("attack", "replay"), "api.attack"),
    "compare": "api.compare",
    **dict.fromkeys(("load", "evaluate", "predict", "answer"), "api.models"),
    **dict.fromkeys(("augment", "list_attacks", "questions"), "api.datasets"),
    **dict.fromkeys(("train", "harden", "fix"), "api.training"),
    **dict.fromkeys(("report", "Report"), "api.reports"),
    "demo": "api.demo",
    **dict.fromkeys(("shield", "Shield", "check"), "api.shield"),
    "FeintError": "errors",
    "Edit": "text.edits",
    **dict.fromkeys(("Variation", "Search"), "attacks.protocols"),
    "HardeningMethod": "training.hardening",
    "Selector": "shields.selection",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'feint' has no attribute {name!r}")
    return getattr(import_module(f"feint.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
