"""The trial: every candidate is judged on some rows, and the winner is proved on others.

A candidate is a combination of remedies, and the empty one is the model as it was. A candidate that does harm is out.
Of the rest, the steadiest wins: the one whose right answers are the most and stay right under variations, and that
most often gives a real message the same answer as its tidied form.
"""

import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from math import sqrt
from pathlib import Path
from statistics import median
from typing import Any, Literal

from feint.data.examples import Example
from feint.data.metrics import paired_test
from feint.errors import FeintError
from feint.fingerprints import digest, own_code
from feint.fixing.folder import Fix, copy_of
from feint.options.catalogue import DataOptions, ModelOptions, TrainingOptions
from feint.progress import note, warnings_so_far
from feint.storage import naming_faults, read_json, write_json
from feint.training.check import CLEAN, CONTRAST, NEGATIONS, Check, Outcomes, Right, compared, listed, losses_in
from feint.training.job import Result, TrainingRequest

Candidate = tuple[str, ...]
Part = Literal["choice", "proof"]
SHIELD, TRAFFIC = "shield", "real messages that agree with their tidied form"
CLEAN_DROP = 0.005  # A candidate may lose this much clean accuracy, and no more.
MANY_ROWS = 500  # On so many rows, a further loss of one standard error is no longer put down to chance.
TRIAL_SHARE = 0.5  # No new model is trained once this much of a time limit is spent.
TIMED_TEXTS, WEAK_CLASSES = 9, 3


@dataclass
class Scorecard:
    right: Outcomes
    milliseconds: float  # The time for one message.

    @cached_property
    def variations(self) -> list[Right]:
        return [own for title, own in self.right.items() if title not in (CLEAN, NEGATIONS, CONTRAST, TRAFFIC)]

    @cached_property
    def marks(self) -> list[tuple[bool, int]]:
        """For each row and real message, whether it is right, and if so a point off for each form that is not."""
        flips = Counter(row for own in self.variations for row, is_right in own.items() if not is_right)
        rows = [(is_right, -flips[row] if is_right else 0) for row, is_right in self.right[CLEAN].items()]
        return rows + [(True, 0 if agrees else -1) for agrees in self.right[TRAFFIC].values()]

    @property
    def steadiness(self) -> float:
        """The share of checks that pass. A row's own answer counts twice, so that steadiness is not bought with it."""
        failed = sum(-mark if is_right else 2 for is_right, mark in self.marks)
        return 1 - failed / (len(self.right[CLEAN]) * (len(self.variations) + 2) + len(self.right[TRAFFIC]))

    def beats(self, other: "Scorecard") -> bool:
        """Whether it is steadier beyond chance. A row's forms are not independent, so each row has one vote."""
        pairs = list(zip(self.marks, other.marks, strict=True))
        test = paired_test([own < theirs for own, theirs in pairs], [own > theirs for own, theirs in pairs])
        return test.change > 0 and test.is_significant


class Trial(ABC):
    """A task says what can be tried, how it is scored, and how it is saved."""

    recipe: dict[str, Any]  # All that decides the result.
    given: Any  # The model to beat, which may be an earlier fix.
    plain: Any  # The model inside that, from which a new fix starts afresh.
    is_bare: bool  # No earlier fix stands around it.
    unfixed = Fix()  # It has no remedy, but only a classifier's labels and operating point.
    labelled = True  # Otherwise a row is right if it gets the answer that the old model gave.
    baseline = "given"  # The old model is "given", "refitted" without the rows, or may have "seen" them.
    refits = False  # Its remedies fit the model anew, and do not train it on.
    has_traffic = False
    work: Path  # This folder holds the checkpoints.

    def __init__(self, request: TrainingRequest) -> None:
        self.request, self.seed, self.started = request, request.seed, time.monotonic()
        self.loading = ModelOptions(device=request.model_options.device)  # These load a model that the trial makes.
        self.rows: dict[Part, list[Example]] = {"choice": [], "proof": []}  # They give the classes, if there are any.
        self.tried: dict[Candidate, Check] = {}
        self.not_tried: dict[str, str] = {}  # The reason for each remedy that was left out.
        self.scorecard = cache(self._scorecard)
        self._examples: list[dict[str, Any]] | None = None

    def prepare(self) -> None:
        """Do the work that a finished folder has no need of."""
        return

    @abstractmethod
    def fronts(self) -> list[Candidate]:
        """The candidates that only stand in front of the model."""

    @abstractmethod
    def trainings(self) -> Iterable[Candidate]:
        """Those that make a new model, with the cheapest first. Each is also tried behind every harmless front."""

    @abstractmethod
    def score(self, candidate: Candidate, part: Part) -> Scorecard: ...

    @abstractmethod
    def save(self, candidate: Candidate, folder: Path) -> bool:
        """Fill the folder, and say whether it holds the model itself."""

    def examples(self, candidate: Candidate) -> Iterable[dict[str, Any]]:
        """Texts whose answer is another than before, each with its `text`, `before`, `after` and `outcome`."""
        return []

    def hardening_of(self, model: Any, train: Any, dev: Any, **options: Any) -> TrainingRequest:
        """The request for a hardening inside this trial, which is left to judge it."""
        minutes = self.request.options.max_minutes
        out = self.work / f"hardening-{own_code()}"  # What another version of Feint left must not be taken for it.
        training = TrainingOptions(max_minutes=minutes and TRIAL_SHARE * minutes, **options)
        rows = DataOptions(seed=self.seed, language=self.request.data_options.language)
        return TrainingRequest(model, train, dev, out, training, self.loading, rows, checks=False)

    def _scorecard(self, candidate: Candidate, part: Part = "choice") -> Scorecard:
        """Each is saved, so that a restart goes on where the trial was."""
        if not (path := self.work / f"trial-{digest(candidate, part)}.json").exists():
            write_json(path, vars(self.score(candidate, part)), indent=None)
        return Scorecard(**read_json(path))

    def _check(self, candidate: Candidate, part: Part) -> Check:
        """The candidate against the model as it was, with each harm that it does among the `failures`."""
        check = compared(self.scorecard((), part).right, self.scorecard(candidate, part).right, self.rows[part])
        check.labelled, clean = self.labelled, check.accuracy[CLEAN]
        check.failures = losses_in(check, CLEAN_DROP)
        allowed = CLEAN_DROP + sqrt(clean.gained + clean.lost) / clean.rows
        if not check.failures and self.labelled and clean.rows >= MANY_ROWS and clean.gain < -allowed:
            check.failures.append(f"clean accuracy fell by {-100 * clean.gain:.1f} points")
        return check

    def try_out(self, candidate: Candidate) -> Check:
        self.tried[candidate] = self._check(candidate, "choice")
        return self.tried[candidate]

    def _try_all(self) -> None:
        self.try_out(())
        harmless = [front for front in self.fronts() if not self.try_out(front).failures]
        minutes = self.request.options.max_minutes
        for remedies in self.trainings():
            if minutes and time.monotonic() - self.started > TRIAL_SHARE * 60 * minutes:
                self.not_tried.setdefault(remedies[-1], "--max-minutes left no time for it")
            if self.not_tried.keys().isdisjoint(remedies):
                note(f"trying {title(remedies)}")
                try:
                    for front in [(), *harmless]:
                        self.try_out((*front, *remedies))
                except FeintError as error:
                    self.not_tried[remedies[-1]] = str(error).removeprefix("--char-ngrams: ")

    def deliver(self) -> tuple[Result, list[dict[str, Any]] | None]:
        """Fill the folder, unless that is done already. Returns the result and, if the trial ran, its examples."""
        recipe = {"method": "fix", **self.recipe, "max_minutes": self.request.options.max_minutes}
        result = self.request.run(recipe, self._run)["fix"]
        return {"out": str(self.request.out), **result, "warnings": warnings_so_far()}, self._examples

    def _run(self, work: Path, folder: Path) -> dict[str, Any]:
        self.work = work
        self.prepare()
        self._try_all()
        # A name with a colon is one part of a remedy, which was tried only to set that remedy up.
        whole = {one: check for one, check in self.tried.items() if ":" not in "".join(one)}
        chosen: Candidate = ()
        proof, refused = None, []
        for finalist in self._finalists(whole):
            note(f"proving {title(finalist)} on other rows")
            check = self._check(finalist, "proof")
            if not check.failures and self.scorecard(finalist, "proof").beats(self.scorecard((), "proof")):
                chosen, proof = finalist, check
                break
            reason = "; ".join(check.failures) or f"its gain on these {check.rows} rows could be chance"
            refused.append(f"The candidate {title(finalist)} did not pass the proof: {reason}.")
        with naming_faults(folder):
            if chosen or self.is_bare:
                holds_model = self.save(chosen, folder)
            else:
                holds_model = copy_of(self.request.model, self.unfixed, folder)
        self._examples = list(self.examples(chosen)) if chosen else []
        result = {
            "outcome": "fixed" if chosen else "unchanged",
            "chosen": list(chosen),
            "verdict": " ".join([*(_gains(chosen, proof) if proof else _no_gain(whole, refused)), *refused]),
            "proof": proof and self._figures(chosen, proof, "proof") | {"per_class": asdict(proof)["per_class"]},
            "candidates": [self._figures(candidate, check, "choice") for candidate, check in self.tried.items()],
            "not_tried": self.not_tried,
            "advice": self._advice(proof or whole[()]),
        }
        return {"fix": result | {"baseline": self.baseline, "labelled": self.labelled, "holds_model": holds_model}}

    def _finalists(self, tried: Mapping[Candidate, Check]) -> list[Candidate]:
        """The winner and, should that fail the proof, the shield alone. Both are named before the proof begins."""
        steadiness = {one: self.scorecard(one).steadiness for one in tried}
        harmless = [one for one in tried if not tried[one].failures and steadiness[one] > steadiness[()]]
        if not harmless:
            return []
        winner = max(harmless, key=lambda one: (steadiness[one], -len(one)))
        if self.refits:
            # Tidy rows cannot rank the best refits, and remedies that each help tend to add up on real messages.
            helpful = {
                remedy
                for one in tried
                for remedy in one
                if steadiness[one] > steadiness.get(tuple(other for other in one if other != remedy), 1)
            }
            best = self.scorecard(winner)
            close = [one for one in harmless if helpful >= set(one) and not best.beats(self.scorecard(one))]
            # Where there are many rows, even a small loss on them counts against that.
            clean = {one: tried[one].accuracy[CLEAN] for one in close}
            close = [one for one in close if one == winner or clean[one].rows < MANY_ROWS or clean[one].gain >= 0]
            winner = max(close or [winner], key=lambda one: (len(one), steadiness[one]))
        return list(dict.fromkeys([winner, *(one for one in harmless if one == (SHIELD,))]))

    def _figures(self, candidate: Candidate, check: Check, part: Part) -> dict[str, Any]:
        old, new = self.scorecard((), part), self.scorecard(candidate, part)
        return {
            "remedies": list(candidate),
            **{key: value for key, value in asdict(check).items() if key in ("rows", "accuracy", "contrast")},
            "steadiness": new.steadiness,
            "harms": check.failures,
            "added_milliseconds": round(new.milliseconds - old.milliseconds, 2),
        }

    def _advice(self, check: Check) -> list[str]:
        """What would help that no remedy can give."""
        errors = {label: round((1 - change.after) * change.rows) for label, change in check.per_class.items()}
        weak = sorted((label for label in errors if errors[label] > 1), key=lambda label: -errors[label])
        untidy = check.accuracy.get(TRAFFIC)
        left = round((1 - untidy.after) * untidy.rows) if untidy else 0
        wanted = {
            f"Scan it with --traffic: {left} untidy real message(s) still get another answer when tidied.": left,
            f"Label more rows of {listed(weak[:WEAK_CLASSES])}, where most of the errors are.": self.labelled and weak,
            "Give labelled rows with --dev, so that accuracy can be judged.": not self.labelled,
            "Name rows that the model never trained on with --dev.": self.labelled and self.baseline == "seen",
            "Give real messages with --traffic; they need no labels.": errors and not self.has_traffic,
        }
        return [advice for advice, applies in wanted.items() if applies]


def title(candidate: Sequence[str]) -> str:
    return " + ".join(candidate) or "the model as it was"


def milliseconds(answer: Callable[[list[Any]], object], inputs: Sequence[Any]) -> float:
    """The typical time for one input alone."""
    times = []
    for one in inputs[:TIMED_TEXTS]:
        started = time.perf_counter()
        with suppress(Exception):  # A text on which the model fails is counted where it is scored.
            answer([one])
        times.append(1000 * (time.perf_counter() - started))
    return median(times)


def _gains(chosen: Candidate, proof: Check) -> list[str]:
    clean = proof.accuracy[CLEAN]
    varied = {name: change for name, change in proof.accuracy.items() if name not in (CLEAN, TRAFFIC)}
    better = [f"{name} ({change})" for name, change in varied.items() if change.rose]
    said = [f"Fixed with {listed(chosen)}.", f"On {proof.rows} rows that did not choose it, the model is steadier"]
    said[-1] += f" on {listed(better)}." if better else "."
    if not proof.labelled:
        return [*said, f"The rows have no labels, and {clean.after:.1%} of them keep their answers."]
    if clean.rose or clean.fell():
        return [*said, f"Accuracy on the rows as they are {'rose' if clean.rose else 'fell'} {clean}."]
    return [*said, f"Accuracy on the rows as they are went {clean}, which is within chance."]


def _no_gain(tried: Mapping[Candidate, Check], refused: Sequence[str]) -> list[str]:
    said = ["Nothing helped, so the model is as it was."]
    harms = [f"With {title(one)}, {check.failures[0]}." for one, check in tried.items() if check.failures]
    if not refused:
        said += [f"No {'harmless ' * bool(harms)}candidate was steadier on {tried[()].rows} held-out rows.", *harms[:1]]
    return said
