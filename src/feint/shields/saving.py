"""A shield's folder: `shield.json`, and a copy of its selector if that is a trained one. It holds no code."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from feint.errors import FeintError
from feint.models.sources import is_name
from feint.options.groups import Options
from feint.registry import SELECTORS
from feint.shields.texts.shield import Fitted, TextShield
from feint.shields.texts.vocabulary import Vocabulary
from feint.storage import FORMAT, naming_faults, read_versioned, write_json

DESCRIPTION, SELECTOR_FOLDER = "shield.json", "selector"


@dataclass(frozen=True, kw_only=True)
class Stored:
    format: int = FORMAT
    labels: list[str] | str | None = None
    watch: list[str] | str | None = None
    threshold: float | None = None
    fitted: Fitted | None = None
    selector: str | None = None  # A built-in name, or `SELECTOR_FOLDER`.
    keep: int | None = None
    confidence: float | None = None
    prune: bool = False
    others: dict[str, Any] = field(default_factory=dict)
    vocabulary: Vocabulary


def save_shield(folder: Path, shield: TextShield, options: Options) -> None:
    """Labelled rows are stored only while they are still needed: until a model has been wrapped."""
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir()) and not (folder / DESCRIPTION).is_file()):
        raise FeintError(f"{folder}: already holds other files; choose a new or empty folder")
    selector = None if options.selector is None else str(options.selector)
    is_trained = is_name(options.selector) and selector not in SELECTORS.built_in and Path(str(selector)).is_dir()
    if selector is not None and selector not in SELECTORS.built_in and not is_trained:
        raise FeintError("a shield's folder holds no code, so one with your own selector cannot be saved")
    needs_rows = shield.watch is not None and shield.fitted is None
    stored = Stored(
        labels=_names(options.labels),
        watch=_names(shield.watch),
        threshold=shield.threshold,
        fitted=shield.fitted,
        selector=SELECTOR_FOLDER if is_trained else selector,
        keep=options.keep,
        confidence=options.confidence,
        prune=options.prune,
        others=dict(options.others),
        vocabulary=shield.vocabulary if needs_rows else replace(shield.vocabulary, rows=None),
    )
    with naming_faults(folder):
        if is_trained and Path(str(selector)).resolve() != (folder / SELECTOR_FOLDER).resolve():
            shutil.copytree(str(selector), folder / SELECTOR_FOLDER, dirs_exist_ok=True)
        write_json(folder / DESCRIPTION, msgspec.to_builtins(stored))


def load_shield(folder: Path, device: str) -> tuple[TextShield, Options]:
    path = folder / DESCRIPTION
    if not path.is_file():
        raise FeintError(f"{folder}: is no shield's folder: it holds no {DESCRIPTION}")
    try:
        stored = msgspec.convert(read_versioned(path), Stored)
    except msgspec.ValidationError as error:
        raise FeintError(f"{path}: is damaged ({error})") from error
    if stored.selector not in (None, SELECTOR_FOLDER, *SELECTORS.built_in):
        raise FeintError(f"{path}: is damaged (it names the selector {stored.selector!r:.80})")
    options = Options(
        labels=stored.labels,
        watch=stored.watch,
        threshold=stored.threshold,
        vocabulary=stored.vocabulary.counts or None,
        selector=folder / SELECTOR_FOLDER if stored.selector == SELECTOR_FOLDER else stored.selector,
        keep=stored.keep,
        confidence=stored.confidence,
        prune=stored.prune,
        device=device,
        others=stored.others,
    )
    return TextShield(stored.watch, stored.vocabulary, stored.threshold, stored.fitted), options


def _names(names: object) -> list[str] | str | None:
    if names is None or isinstance(names, str):
        return names
    return [str(name) for name in names] if isinstance(names, Iterable) else str(names)
