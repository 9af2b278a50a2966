"""The command to run after a scan."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from feint.models.sources import is_name
from feint.options.checks import flag
from feint.options.groups import Options
from feint.options.scanning import ScanOptions
from feint.runs.scan.summary import ScanSummary

READING_OPTIONS = ("labels", "text_column", "label_column", "encoding", "revision", "allow_pickle")
TRAINING_OPTIONS = (*READING_OPTIONS, "threshold", "only_label", "field")
SCORING_OPTIONS = (
    *TRAINING_OPTIONS,
    "output",
    "no_labels",
    "pipeline",
    "prompt",
    "match",
    "judge",
)
SHIELD_OPTIONS = ("shield", "watch", "vocabulary", "selector", "vote", "prune")
# A classifier's shield repairs the surface of a text, and can do nothing about other words.
REPAIRED_KINDS = ("misspelling", "typo", "spacing", "markup", "greeting", "sign-off", "signature", "pairs")
READER_DEFENCES = {"distractor": "--shield", "instruction": "--shield", "poison": "--vote"}


@dataclass(frozen=True)
class Advisor:
    """It knows how the scan was called. What was no file's name stands in a command as a word in capitals."""

    model: Any
    data: Any
    scan: ScanOptions
    options: Options
    folder: Path
    can_be_hardened: bool

    def advice(self, summary: ScanSummary) -> tuple[str, str]:
        """The next command, and what it is for."""
        data = _named(self.data, "DATA")
        attack = self._command("attack", data, (*SCORING_OPTIONS, *SHIELD_OPTIONS))
        if not summary.findings and summary.faults:
            scan = self._command("scan", data, (*SCORING_OPTIONS, *SHIELD_OPTIONS))
            return (
                scan,
                "This scan shows too little to call the model sound. Mend what its warnings name, and scan again",
            )
        if not summary.findings:
            return attack, "No honest variation broke the model. See what a determined attacker can do"
        kind = summary.findings[0].kind
        if self.can_be_hardened and not self.options.given(*SHIELD_OPTIONS):
            harden = self._command("harden", _named(self.scan.train, "TRAINING_DATA"), TRAINING_OPTIONS)
            folder = _named(self.options.out and self.folder, "SCAN_FOLDER")
            return f"{harden} --against {folder} --out models/hardened", "Train the model against these findings"
        defence = ("--shield" if kind in REPAIRED_KINDS else None) if summary.has_classes else READER_DEFENCES.get(kind)
        if defence and not self.options.given(*SHIELD_OPTIONS):
            scan = self._command(
                "scan", data, SCORING_OPTIONS, skip=self.scan.skip, budget=self.scan.budget, pairs=self.scan.pairs
            )
            return f"{scan} {defence}", "See how much of this a shield stops, which needs no retraining"
        if summary.has_classes and kind != "pairs":
            augment = f"feint augment {_named(self.scan.train, 'TRAINING_DATA')} --attack {kind} --out augmented.csv"
            return augment, "Write training rows with the first finding's variation, and train your model on them too"
        if kind in READER_DEFENCES:
            return f"{attack} --attack {kind}", "Search every question for the worst that the first finding can do"
        return attack, "See what a determined attacker can do"

    def _command(self, name: str, data: str, passed_on: tuple[str, ...], **others: Any) -> str:
        words = ["feint", name, _named(self.model, "MODEL"), data]
        given = {option: value for option, value in others.items() if value is not None}
        for option, value in (self.options.given(*passed_on) | given).items():
            if isinstance(value, list | tuple) and option != "pairs":
                value = ",".join(map(str, value))
            shown = str(value) if isinstance(value, int | float) else _named(value, option.upper())
            words += [flag(option)] if value is True else [flag(option), shown]
        return " ".join(words)


def _named(value: object, placeholder: str) -> str:
    return shlex.quote(str(value)) if is_name(value) else placeholder
