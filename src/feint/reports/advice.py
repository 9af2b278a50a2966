"""What to do next. A command is made from the user's own call, so that it runs as it is printed."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Self

from feint.errors import FeintError
from feint.options.catalogue import ShieldOptions
from feint.options.checks import flag
from feint.options.declaring import Group, declared_options
from feint.registry import VARIATIONS
from feint.reports.document import Result, Step
from feint.runs.folder import SUMMARY, TO_LABEL
from feint.shields.text.kinds import KINDS
from feint.storage import read_json, write_json

CALL = "call.json"
COLUMNS = ("text_column", "label_column", "question_column", "context_column", "answer_column", "encoding", "language")
GOAL = ("threshold", "fallback", "only_label", "field")
TRAINING = (*COLUMNS, *GOAL, "labels", "revision", "allow_pickle", "device")
FIXING = (*(option for option in TRAINING if option != "only_label"), "output")
COMPARING = (*COLUMNS, "labels", "output", "fallback", "threshold", "field", "allow_pickle")
DEFENCES = tuple(
    option.name for option in declared_options(ShieldOptions) if option.name not in ("abstain", "language")
)
SCORING = (*TRAINING, *DEFENCES, "output", "no_labels", "pipeline", "prompt", "match", "judge", "abstain")
# The next command has a folder and a purpose of its own. Options that start with min_ or max_ are mostly gates.
NOT_REPEATED = ("model", "data", "out", "marks", "dry_run", "retry_errors", "ray_address", "workers")
LIMITS = ("max_queries", "max_change")
LISTS_OF_NAMES = "labels text_column only_label watch skip kinds attack protect threshold language".split()
LISTS_OF_NAMES += ["shield_skip", "shield_also", "shield_protect"]

# A classifier's shield repairs the surface of a text, and can do nothing about other words.
REPAIRED = (*(kind.variation for kind in KINDS.values() if kind.by_default), "typo", "padding")
BUILT_IN = frozenset(VARIATIONS.built_in)
PLANTED = ("distractor", "instruction", "poison")
REVIEW = Step("Read some failures, and mark as invalid any in which the change altered the right answer.", link="#")
LABEL = Step(
    f"Give the right answers to the messages in {TO_LABEL}, beside this report. They are the ones that the model "
    "is unsteady on, and so make the best new training and test rows."
)
FIX = Step("To try the remedies and keep what helps, give feint fix the model and its training rows.")


@dataclass(frozen=True)
class Call:
    """A run's arguments as a command line spells them. A Python object stands there as a word in capitals."""

    arguments: Mapping[str, str | bool] = field(default_factory=dict)

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """From the arguments of a public function, whether or not they were left at their defaults."""
        spelt = {name: _spelt(name, value) for name, value in arguments.items() if value is not None}
        declared = (option for group in Group.__subclasses__() for option in declared_options(group))
        defaults = {one.name: None if one.default is None else _spelt(one.name, one.default) for one in declared}
        return cls({name: value for name, value in spelt.items() if value != defaults.get(name, False)})

    @classmethod
    def read(cls, folder: Path) -> Self:
        stored = read_json(folder / CALL) if (folder / CALL).is_file() else {}
        if not isinstance(stored, dict) or not all(isinstance(value, str | bool) for value in stored.values()):
            raise FeintError(f"{folder / CALL}: damaged; delete it, or run its command again")
        return cls(stored)

    def write(self, folder: Path) -> None:
        write_json(folder / CALL, {name: value for name, value in self.arguments.items() if name != "ray_address"})

    def has(self, *names: str) -> bool:
        return any(name in self.arguments for name in names)

    def command(self, name: str, passed_on: Iterable[str] = SCORING, second: str = "data", **more: object) -> str:
        """The command of this name on the same model, with the argument named by `second` after that."""
        words = ["feint", name, *(self.arguments.get(key, _placeholder(key)) for key in ("model", second))]
        options: dict[str, object] = {option: self.arguments[option] for option in passed_on if self.has(option)}
        options |= {option: value for option, value in more.items() if value}
        for option, value in options.items():
            words.append(flag(f"no_{option}" if value is False else option))
            words += [] if isinstance(value, bool) else [str(value)]
        return shlex.join(map(str, words))

    def again(self, name: str, **more: object) -> str:
        """The same command with these options too, into a new folder and without its gates."""
        kept = [option for option in self.arguments if option in LIMITS or not option.startswith(("min_", "max_"))]
        return self.command(name, [option for option in kept if option not in NOT_REPEATED], "data", **more)


def _spelt(name: str, value: Any) -> str | bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, str | int | float | os.PathLike):
        return os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    if name in LISTS_OF_NAMES and isinstance(value, Mapping):
        return ",".join(f"{key}={item}" for key, item in value.items())
    if name in LISTS_OF_NAMES and isinstance(value, list | tuple):
        has_objects = any(callable(item) or isinstance(item, re.Pattern) for item in value)
        return _placeholder(name) if has_objects else ",".join(map(str, value))
    return _placeholder(name)


def _placeholder(name: str) -> str:
    return "TRAINING_DATA" if name == "train" else name.upper()


def _unused(stem: str) -> str:
    """A name for an output that takes the place of nothing."""
    names = (f"{stem}{f'-{number}' * (number > 1)}" for number in count(1))
    return next(name for name in names if not Path(name).exists())


def _defence(call: Call, result: Result, kinds: str, command: str) -> Step | None:
    """The defence that suits these kinds of change and is not yet in use, with the command that measures it."""
    more: dict[str, object] = {"attack": result["attack"]} if command == "attack" and not call.has("attack") else {}
    if result["task"] != "reading":
        if not any(kind in kinds for kind in REPAIRED) or "(shielded)" in result["model"]:
            return None
        again = call.again(command, **more, shield=True, watch=call.arguments.get("only_label"))
        return Step("See how much of this a shield stops, which needs no retraining", again)
    if not any(kind in kinds for kind in PLANTED):
        return None
    # A shield drops what is out of place in a passage. A poison is a whole passage, which only a vote can overrule.
    is_poison = "poison" in kinds
    if call.has("pipeline") or result.get("retrieved_rate") is not None:
        if is_poison:
            return Step("A filter cannot tell a false passage from a true one. Limit who can write passages, and let "
                        "them vote in your function, with feint.Shield().wrap(reader, vote=True).")  # fmt: skip
        if result.get("removed_rate"):
            return Step(
                "Your pipeline has a filter already. See what it let through, and limit who can write passages."
            )
        return Step("Unless your function filters what it retrieves, add feint.Shield().filter(question, documents).")
    if is_poison and "(voting)" not in result["model"]:
        return Step("Let each passage vote, so that no false one decides", call.again(command, **more, vote=True))
    if any(kind in kinds for kind in PLANTED[:2]) and "(shielded)" not in result["model"]:
        again = call.again(command, **more, shield=True)
        return Step("Put a shield before the reader, which drops planted text and needs no training", again)
    return None


def after_attack(run: Result, call: Call, is_doubtful: bool) -> list[Step]:
    if run["attack"] == "replay":  # Its rows come from another run, so no command can name them.
        fresh = Step("Old failures say little about new ones. Search afresh with feint attack.")
        return [REVIEW, fresh] if run["fooled"] else [fresh]
    if is_doubtful:
        return [Step("Mend that, and run it again. Another attack may suit these texts better", "feint list-attacks")]
    if not run["fooled"]:
        return [Step("Try the many other ways in which people vary a text", call.command("scan"))]
    scan = Step("See how often ordinary users would meet such failures, and why", call.command("scan"))
    if defence := _defence(call, run, run["attack"], "attack"):
        return [REVIEW, scan, defence]
    if run["task"] != "reading":
        return [REVIEW, FIX, scan]
    limit = Step("No defence stops everything, so limit who can write passages.")
    return [REVIEW, limit, scan] if any(kind in run["attack"] for kind in PLANTED) else [REVIEW, scan]


def after_scan(scan: Result, call: Call, folder: Path) -> Step:
    """The one command that a scan stores and ends with."""
    attack = Step("See what a determined attacker can do", call.command("attack"))
    if not scan["findings"] and scan.get("faults"):
        advice = "This scan shows too little to call the model sound. Mend what its warnings name, and scan again"
        return Step(advice, call.command("scan"))
    # A model that follows a change of meaning is right to, and must not be trained out of it.
    kinds = [finding["kind"] for finding in scan["findings"] if not finding["may_change_label"]]
    observed = scan.get("observed") or {"is_tidy": True}
    today = [] if observed["is_tidy"] else [one["kind"] for one in observed["kinds"] if one["changed"]]
    if not kinds and not today:
        return attack._replace(advice=f"No change that keeps the label broke the model. {attack.advice}")
    if fix := _fix(scan, call, folder if BUILT_IN.intersection(kinds) else None):
        return Step("Try the remedies, such as spelling repairs and retraining, and keep what helps", fix)
    defence = _defence(call, scan, [*today, *kinds][0], "scan")
    if defence and defence.command:
        return defence
    kind = next((one for one in kinds if one not in ("template", "pairs")), None)
    if kind is None or (scan["task"] == "reading" and kind not in PLANTED):
        return attack
    # The user's own kind is found again only under its file's name.
    named = next((one for one in str(call.arguments.get("kinds")).split(",") if one.endswith(f":{kind}")), kind)
    advice = f"{defence.advice} " if defence else ""
    return Step(f"{advice}Search every row for the worst that {kind} can do", call.command("attack", attack=named))


def _fix(scan: Result, call: Call, against: Path | None) -> str | None:
    """The command, unless it lacks rows to train on: the scanned ones are the test, and only the user can name others.

    A model that cannot be trained needs none. From Python, no command runs as it is.
    """
    has_rows = call.has("train") or call.arguments.get("model") == "MODEL"
    needs_none = scan["labelled"] and not scan.get("trainable")
    if scan["task"] == "reading" or call.has(*DEFENCES) or not (has_rows or needs_none):
        return None
    traffic = call.arguments.get("traffic") or (not scan["labelled"] and call.arguments["data"])
    more = {"traffic": traffic, "against": call.has("out") and against, "out": _unused("models/fixed")}
    more["watch"] = call.arguments.get("only_label")
    return call.command("fix", FIXING, "train" if has_rows else "data", **more)


def after_fix(result: Result, call: Call) -> str:
    """The gate for CI. Clean accuracy can be gated only on labelled rows that neither model has trained on."""
    if not (result["holds_model"] and result["labelled"]):
        return ""
    scan = str(call.arguments.get("against", ""))
    scanned = Call.read(Path(scan)) if scan and Path(scan).is_dir() else Call()
    rows = str(scanned.arguments.get("data", ""))
    has_labels = Path(rows).is_file() and read_json(Path(scan, SUMMARY)).get("labelled")
    tested = rows if has_labels else call.arguments.get("dev")
    texts = {"data": tested or call.arguments["data"], "attack": scanned.arguments and scan}
    limits = {"max_drop": 0.02, "max_clean_drop": tested and 0.01}
    return Call({**call.arguments, "out": result["out"]}).command("compare", COMPARING, "out", **texts, **limits)


def after_training(result: Result, call: Call) -> str:
    """A scan of the new model, if there is one to keep and the user has named rows that it did not train on."""
    is_kept = result.get("check", {}).get("outcome") not in ("worse", "unchanged") and "confusion" not in result
    if not is_kept or call.arguments.get("dev", "DEV") == "DEV":
        return ""
    return Call({**call.arguments, "model": result["out"]}).command("scan", (*COLUMNS, *GOAL, "no_labels"), "dev")
