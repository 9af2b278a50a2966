"""The command to run after a scan."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from feint.models.sources import is_name
from feint.options.checks import flag
from feint.options.groups import Options
from feint.runs.scan.summary import ScanSummary

READING_OPTIONS = ("labels", "text_column", "label_column", "encoding", "revision", "allow_pickle")
SCORING_OPTIONS = (
    *READING_OPTIONS,
    "output",
    "no_labels",
    "threshold",
    "only_label",
    "field",
    "pipeline",
    "prompt",
    "match",
    "judge",
)
SHIELD_OPTIONS = ("shield", "watch", "vocabulary", "selector", "vote", "prune")
# A classifier's shield repairs the surface of a text, and can do nothing about other words.
REPAIRED_KINDS = ("misspelling", "typo", "capitals", "punctuation", "quotes", "spacing", "markup", "pairs")
READER_DEFENCES = {"distractor": "--shield", "instruction": "--shield", "poison": "--vote"}


@dataclass(frozen=True)
class Advisor:
    """It knows how the scan was called. What was no file's name stands in a command as a word in capitals."""

    model: Any
    data: Any
    train: Any
    options: Options
    folder: Path
    can_be_hardened: bool

    def advice(self, summary: ScanSummary) -> tuple[str, str]:
        """The next command, and what it is for."""
        data = _named(self.data, "DATA")
        attack = self._command("attack", data, (*SCORING_OPTIONS, *SHIELD_OPTIONS))
        if not summary.findings:
            return attack, "No honest variation broke the model. See what a determined attacker can do"
        kind = summary.findings[0].kind
        if self.can_be_hardened and not self.options.given(*SHIELD_OPTIONS):
            harden = self._command("harden", _named(self.train, "TRAINING_DATA"), READING_OPTIONS)
            folder = _named(self.options.out and self.folder, "SCAN_FOLDER")
            return f"{harden} --against {folder} --out models/hardened", "Train the model against these findings"
        defence = ("--shield" if kind in REPAIRED_KINDS else None) if summary.has_classes else READER_DEFENCES.get(kind)
        if defence and not self.options.given(*SHIELD_OPTIONS):
            scan = self._command("scan", data, SCORING_OPTIONS)
            return f"{scan} {defence}", "See how much of this a shield stops, which needs no retraining"
        if summary.has_classes and kind != "pairs":
            augment = f"feint augment {_named(self.train, 'TRAINING_DATA')} --attack {kind} --out augmented.csv"
            return augment, "Write training rows with the first finding's variation, and train your model on them too"
        if kind in READER_DEFENCES:
            return f"{attack} --attack {kind}", "Search every question for the worst that the first finding can do"
        return attack, "See what a determined attacker can do"

    def _command(self, name: str, data: str, passed_on: tuple[str, ...]) -> str:
        words = ["feint", name, _named(self.model, "MODEL"), data]
        for option, value in self.options.given(*passed_on).items():
            if isinstance(value, list | tuple):
                value = ",".join(map(str, value))
            shown = str(value) if isinstance(value, int | float) else _named(value, option.upper())
            words += [flag(option)] if value is True else [flag(option), shown]
        return " ".join(words)


def _named(value: object, placeholder: str) -> str:
    return shlex.quote(str(value)) if is_name(value) else placeholder
