"""Find where a text model breaks, then fix it: attack, measure, harden.

The names below are the whole public interface. They load on first use, so importing is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from feint.errors import FeintError

if TYPE_CHECKING:
    from feint.api.answer import answer
    from feint.api.attack import attack
    from feint.api.augment import augment
    from feint.api.compare import compare
    from feint.api.demo import demo
    from feint.api.evaluate import evaluate
    from feint.api.harden import harden
    from feint.api.load import load
    from feint.api.predict import predict
    from feint.api.replay import replay
    from feint.api.report import Report
    from feint.api.shield import Shield
    from feint.api.train import train

__all__ = [
    "FeintError",
    "Report",
    "Shield",
    "answer",
    "attack",
    "augment",
    "compare",
    "demo",
    "evaluate",
    "harden",
    "load",
    "predict",
    "replay",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'feint' has no attribute {name!r}")
    return getattr(import_module(f"feint.api.{name.lower()}"), name)


def __dir__() -> list[str]:
    return __all__
