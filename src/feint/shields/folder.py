"""A shield's folder: `shield.json`, and copies of a trained selector and the user's packs. No code, and no message."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from feint.data.examples import Dataset
from feint.errors import FeintError
from feint.languages.detection import Languages
from feint.languages.language import language
from feint.options.catalogue import ShieldOptions
from feint.options.checks import refuse
from feint.registry import SELECTORS
from feint.shields.text.classifier import Fitted
from feint.shields.text.kinds import Choice
from feint.storage import read_versioned

DESCRIPTION, SELECTOR_FOLDER = "shield.json", "selector"
FOR_CLASSIFIERS = ("watch", "vocabulary", "shield_skip", "shield_also", "shield_protect")
FOR_READERS = ("selector", "keep", "confidence", "prune", "only_instructions", "on_finding", "sensitivity")


class StoredVocabulary(msgspec.Struct, forbid_unknown_fields=True):
    counts: dict[str, Annotated[int, msgspec.Meta(ge=1)]]
    rows: Dataset | None = None  # Only the folders of earlier releases hold any.
    templates: list[str] = []


class Stored(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """The content of `shield.json`. A key that is missing or misspelt must not switch a defence off."""

    format: int
    feint: str | None = None  # The version that saved it.
    labels: list[str] | str | None
    watch: list[str] | str | None
    threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)] | None
    thorough: bool | None = None
    repairs: Choice = Choice()
    # Each is a code, or the name of the user's pack in this folder. With none, that of each text is detected.
    languages: list[Annotated[str, msgspec.Meta(pattern=r"^[a-z]{2,3}(\.toml)?$")]] = []
    languages_told: bool = False  # They were named, and not learnt from the vocabulary.
    fitted: Fitted | None
    selector: str | None  # A built-in name, or `SELECTOR_FOLDER`.
    keep: int | None
    confidence: Annotated[float, msgspec.Meta(ge=0, le=1)] | None
    prune: bool
    only_instructions: bool = False
    on_finding: Literal["remove", "report", "drop"] = "remove"
    sensitivity: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    others: dict[str, Any]
    vocabulary: StoredVocabulary

    def for_readers(self, folder: Path) -> ShieldOptions:
        selector = folder / SELECTOR_FOLDER if self.selector == SELECTOR_FOLDER else self.selector
        settings = {name: getattr(self, name) for name in FOR_READERS}
        return ShieldOptions(**{**settings, "selector": selector}, others=self.others)

    @property
    def is_for_classifiers(self) -> bool:
        is_fitted = self.labels or self.watch is not None or self.vocabulary.counts or self.languages
        return bool(is_fitted or self.repairs != Choice())

    def read_languages(self, folder: Path) -> Languages:
        names = [folder / name if name.endswith(".toml") else name for name in self.languages]
        try:
            return Languages(tuple(map(language, names)), self.languages_told)
        except FeintError as error:
            raise FeintError(f"{folder / DESCRIPTION}: is damaged ({error})") from error


def read_description(folder: Path) -> Stored:
    path = folder / DESCRIPTION
    if not path.is_file():
        raise FeintError(f"{folder}: is no shield's folder: it holds no {DESCRIPTION}")
    content = read_versioned(path)
    try:
        stored = msgspec.convert(content, Stored)
    except (msgspec.ValidationError, FeintError) as error:
        raise FeintError(f"{path}: is damaged ({error})") from error
    if stored.selector not in (None, SELECTOR_FOLDER, *SELECTORS.built_in):
        raise FeintError(f"{path}: is damaged (it names the selector {stored.selector!r:.80})")
    if stored.fitted and stored.watch is None:
        raise FeintError(f"{path}: is damaged (it has thresholds, but `watch` names no label)")
    return stored


def ready_shield(options: ShieldOptions) -> Any:
    """The `Path` of the saved shield that the options name, or the `feint.Shield` that they hold, or None."""
    found: Any = options.shield_folder
    if found is None and not isinstance(options.shield, int | None):
        found = options.shield
    if found is None:
        return None
    if not isinstance(found, str | os.PathLike) and not hasattr(found, "text_shield"):
        raise FeintError(f"--shield-folder: give a shield's folder or a feint.Shield, not a {type(found).__name__}")
    refuse(options.given(*FOR_CLASSIFIERS, *FOR_READERS), "a saved shield, which has its own settings")
    return Path(found) if isinstance(found, str | os.PathLike) else found
