"""A fixed folder: a plain model's own files, `fix.json` for what stands around it, and the shield's `shield.json`.

A text passes the shield, then the selector of remarks, and then the model, whose logits are recalibrated before any
fallback or threshold reads them. The folder holds no code, no key and no message.
"""

import copy
import shlex
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import scipy
from msgspec.structs import replace

from feint.errors import FeintError
from feint.fingerprints import digest
from feint.fixing.remarks import RemarkSelector
from feint.models import folders, loading
from feint.models.protocols import Classifier, Fallback, Floats, Model, Reader, Text, Wrapper
from feint.options.catalogue import ModelOptions, ShieldOptions
from feint.shields.defences import shielded_reader
from feint.storage import FORMAT, read_versioned, write_json
from feint.tasks.classification.shielding import TextShield

FEWEST_FLAGGED = 10  # A threshold is matched only where it has so many texts on each side.
REACH = 3  # The log of the scale lies within this.


class Fix(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """The content of `fix.json`."""

    format: int = FORMAT
    shield: bool = False
    vote: bool = False
    remarks: RemarkSelector | None = None
    scale: Annotated[float, msgspec.Meta(gt=0)] = 1.0  # The logits are multiplied by this.
    offsets: list[float] | None = None  # These are then added, one for each label.
    labels: list[str] | None = None  # A reader has none.
    multi_label: bool = False
    thresholds: list[float] | None = None
    fallback: Fallback | None = None


class Adjusted(Wrapper):
    """A classifier that reads a text without its remarks, and whose logits are recalibrated."""

    def __init__(self, model: Classifier, fix: Fix) -> None:
        super().__init__(model)
        self.fix = fix

    @property
    def fingerprint(self) -> str:
        return digest(self.model.fingerprint, msgspec.to_builtins(self.fix))

    def outputs(self, texts: Sequence[Any]) -> list[Floats | Exception]:
        fix = self.fix
        read = [each_part(text, fix.remarks.message) for text in texts] if fix.remarks else texts
        offsets = np.array(fix.offsets or 0.0)
        return [row if isinstance(row, Exception) else fix.scale * row + offsets for row in self.scorer.outputs(read)]

    def with_probabilities(self) -> Classifier:
        return self.around(self.model.with_probabilities())

    def with_thresholds(self, several_labels: bool) -> Classifier:
        return self.around(self.model.with_thresholds(several_labels))

    def with_fallback(self, fallback: Fallback | None) -> Classifier:
        return Classifier.with_fallback(self, fallback)  # The rule reads the recalibrated logits.


def each_part(text: Text, change: Callable[[str], str]) -> Text:
    return change(text) if isinstance(text, str) else (change(text[0]), change(text[1]))


def adjusted(plain: Classifier, fix: Fix) -> Classifier:
    """All that stands behind the shield."""
    model = copy.copy(plain)
    model.thresholds, model.intended_fallback = fix.thresholds, fix.fallback
    model = model.with_thresholds(fix.multi_label) if fix.thresholds else model
    model = Adjusted(model, fix) if fix.remarks or fix.scale != 1 or fix.offsets else model
    return model.with_fallback(fix.fallback)


def recalibrated(fix: Fix, old: Floats, new: Floats) -> Fix:
    """The fix under which a new model is as sure of the same texts as the old one, so a threshold keeps its meaning.

    As many texts as before then fall back, or are flagged. Where no threshold is known, the mean confidence stays.
    """

    def confidence(logits: Floats) -> Floats:
        if fix.multi_label:
            return scipy.special.expit(abs(logits)).mean(axis=1)
        return scipy.special.softmax(logits, axis=1).max(axis=1)

    below = int((confidence(old) < fix.fallback.confidence).sum()) if fix.fallback else 0

    def excess(log_scale: float) -> float:
        sure = np.sort(confidence(np.exp(log_scale) * new))
        if fix.fallback and FEWEST_FLAGGED <= below <= len(old) - FEWEST_FLAGGED:
            return float(sure[below - 1 : below + 1].mean() - fix.fallback.confidence)
        return float(sure.mean() - confidence(old).mean())

    if excess(-REACH) * excess(REACH) < 0:  # Bare labels, say, have no confidence to match.
        fix = replace(fix, scale=round(float(np.exp(scipy.optimize.brentq(excess, -REACH, REACH))), 4))
    return replace(fix, offsets=_offsets(fix, fix.thresholds, old, fix.scale * new)) if fix.thresholds else fix


def _offsets(fix: Fix, thresholds: list[float], old: Floats, new: Floats) -> list[float]:
    """For each label, the least shift with which it is on for as many texts as before."""

    def log_odds(logits: Floats, label: int) -> Floats:
        return logits[:, label] - (0 if fix.multi_label else np.logaddexp.reduce(np.delete(logits, label, 1), axis=1))

    offsets = [0.0] * len(thresholds)
    first = int(len(thresholds) == 2 and not fix.multi_label)  # One threshold parts two classes.
    for label, threshold in list(enumerate(thresholds))[first:]:
        off = int((log_odds(old, label) < threshold).sum())
        if FEWEST_FLAGGED <= off <= len(old) - FEWEST_FLAGGED:
            highest_off, lowest_on = np.sort(log_odds(new, label))[off - 1 : off + 1]
            offsets[label] = float(np.clip(0, threshold - lowest_on + 1e-6, threshold - highest_off - 1e-6))
    return offsets


def save(folder: Path, fix: Fix, model: Model, name: Any) -> bool:
    """Write `fix.json` and the model, which the user gave as `name`. Returns whether a folder can hold that model."""
    write_json(folder / folders.FIX, msgspec.to_builtins(fix), indent=None)
    if hasattr(model, "save"):
        model.save(folder)
        return True
    if graph := loading.identify(name).file:
        shutil.copyfile(graph, folder / "model.onnx")
        # A transformer's graph needs its tokenizer, and a large one has its weights in a file beside it.
        home = next((path for path in graph.parents[:2] if (path / folders.CONFIG).is_file()), None)
        for pattern in ("config.json", "*token*", "vocab.*", "merges.txt") if home else ():
            for path in filter(Path.is_file, Path(str(home)).glob(pattern)):
                shutil.copyfile(path, folder / path.name)
        for path in graph.parent.glob(f"{graph.name}?data"):
            shutil.copyfile(path, folder / path.name)
    return bool(graph)


def copy_of(earlier: Any, unfixed: Fix, folder: Path) -> bool:
    """Keep an earlier fix that nothing has beaten, with the labels and the operating point of `unfixed`.

    Returns False if it was given as an object, which has no files.
    """
    if not loading.is_name(earlier):
        write_json(folder / folders.FIX, msgspec.to_builtins(Fix()))
        return False
    shutil.copytree(earlier, folder, ignore=shutil.ignore_patterns(folders.CARD), dirs_exist_ok=True)
    judged_at = {name: getattr(unfixed, name) for name in ("labels", "multi_label", "thresholds", "fallback")}
    write_json(folder / folders.FIX, msgspec.to_builtins(replace(_read(folder), **judged_at)), indent=None)
    return True


def _read(folder: Path) -> Fix:
    try:
        return msgspec.convert(read_versioned(folder / folders.FIX), Fix)
    except msgspec.ValidationError as error:
        raise FeintError(f"{folder / folders.FIX}: is damaged ({error})") from error


def load(folder: Path, plain: Any, options: ModelOptions) -> Model:
    """The model that was loaded from a fixed folder, behind all that the folder puts around it."""
    fix = _read(folder)
    if plain is None:
        raise FeintError(f"{folder}: cannot hold a function or an endpoint. {how_to_wrap(folder)}")
    if isinstance(plain, Reader):
        defences = ShieldOptions(shield=fix.shield, vote=fix.vote)
        return shielded_reader(plain, ModelOptions(device=options.device), defences, True)
    if any(
        values is not None and len(values) != len(plain.labels) for values in (fix.labels, fix.offsets, fix.thresholds)
    ):
        raise FeintError(f"{folder / folders.FIX}: is for a model with another number of classes")
    if options.labels is None and fix.labels:
        plain.labels = fix.labels
    rule = fix.fallback if options.fallback is None else plain.intended_fallback
    model = adjusted(plain, replace(fix, fallback=rule))
    return TextShield.load(folder).wrap(model) if fix.shield else model


def how_to_wrap(folder: Path) -> str:
    """How a model that the folder cannot hold is put behind its fix."""
    fix = _read(folder)
    if not (fix.shield or fix.vote):
        return "Nothing helped, so use the model as it is"
    if fix.labels is not None:
        # The shield alone is taken from the folder, so the operating point must be named again.
        rule = fix.fallback and f"{fix.fallback.label}={fix.fallback.confidence:g}"
        words = shlex.join(["--shield-folder", str(folder), *(["--fallback", rule] if rule else [])])
        model = f"feint.load(model, labels=LABELS, fallback={rule!r})" if rule else "model"
        return f"Name the model with {words}, or in Python use feint.Shield.load({str(folder)!r}).wrap({model})"
    flags = " ".join(["--shield"] * fix.shield + ["--vote"] * fix.vote)
    return f"Name the reader with {flags}, or in Python use feint.Shield().wrap(reader, vote={fix.vote})"
