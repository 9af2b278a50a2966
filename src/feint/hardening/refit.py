"""`refit`: attack the training set, add the successes, and fit again, for a few rounds.

It needs no gradients, so it hardens scikit-learn pipelines too.

    feint harden pipeline.skops train.csv --dev dev.csv --out models/hard
"""

import copy
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from feint.attacks.engine.referee import seeded_rng
from feint.attacks.protocols import Target
from feint.data.examples import Dataset
from feint.data.splits import sample
from feint.errors import FeintError
from feint.hardening.classifiers import ClassifierMethod, Hardening
from feint.hardening.mix import REMARKS, SPELLING, STYLES
from feint.hardening.neutral_texts import neutral_examples
from feint.hardening.robust_score import RobustScore, attacked
from feint.hardening.threats import USUAL, Threats
from feint.models.estimator import EstimatorClassifier
from feint.models.loading import is_refittable, load_classifier
from feint.models.protocols import Classifier, Refittable
from feint.options import catalogue as option
from feint.options.checks import refuse
from feint.options.groups import Options
from feint.options.hardening import CharNgrams
from feint.progress import note, progress
from feint.seeds import derive_seed
from feint.storage import read_json, write_json
from feint.tasks.classification.setup import ClassifierSetup
from feint.text.edits import apply
from feint.training.classifiers import PlainTraining
from feint.training.method import History, Schedule, worth
from feint.training.processes import Processes
from feint.training.request import run_loop
from feint.training.targets import targets_of

ATTACKED_ROWS = 10_000  # At most so many training rows are attacked in a round.
# These threats are slow to search. In a mix of several, each round takes only a share of the rows, or the fewest.
MIX_SHARES, FEWEST_ROWS = {"synonyms": 0.25, SPELLING: 0.05, STYLES: 0.05}, 300
SEARCH_SHARE = 0.6  # Attacking may take this much of a round's time, and fitting the rest.


@dataclass
class Refit(ClassifierMethod):
    against: option.Against = USUAL
    asides: option.Asides | None = None
    lexicon: option.Lexicon | None = None
    rounds: option.Rounds = option.ROUNDS
    char_ngrams: CharNgrams = False
    takes_any_rows = True

    def __post_init__(self) -> None:
        self.threats = Threats(self.against, self.asides, self.lexicon)
        self.scorings = self.rounds

    def config(self) -> dict[str, Any]:
        return {"rounds": self.rounds, **({"char_ngrams": True} if self.char_ngrams else {})}

    def load(self, model: Any, options: Options, train: Dataset) -> Any:
        if Processes().count > 1:
            raise FeintError("--method refit runs in one process; start it without `accelerate launch`")
        if not is_refittable(model):
            refuse(["char_ngrams"] if self.char_ngrams else [], "any model but a scikit-learn pipeline")
            return super().load(model, options, train)
        refuse(options.given("epochs", "patience", "batch_size", "learning_rate", "vectors"), "a scikit-learn model")
        loaded = cast(EstimatorClassifier, load_classifier(model, options, train))
        return loaded.with_char_ngrams() if self.char_ngrams else loaded

    def schedule(self, model: Any, train: Dataset, options: Options) -> Schedule:
        if not isinstance(model, Refittable):
            return super().schedule(model, train, options)
        trained_on = {label for example in train.examples for label in example.several}
        if missing := [label for label in model.labels if label not in trained_on]:
            raise FeintError(f"{model.name}: the training rows lack {', '.join(missing)}, which it would forget")
        return Schedule(1, 1, 1, 1, max_minutes=options.max_minutes)

    def train(self, job: Hardening, schedule: Schedule, checkpoints: Path) -> tuple[Any, History]:
        """Each round attacks the model of the round before. The best round's model is the result."""
        deadline = None if schedule.max_minutes is None else time.monotonic() + 60 * schedule.max_minutes
        model, rows = job.model, job.train
        is_simple = len(rows.fields) == 1 and not model.multi_label
        if REMARKS in self.threats.attacks and isinstance(model, Refittable) and is_simple:
            rows = rows.having(
                [*rows.examples, *neutral_examples(rows, self.threats.attacks[REMARKS], job.options.seed)]
            )
        history: History = []
        best_worth, best_round = -1.0, 1
        for number in range(1, self.rounds + 1):
            started = time.monotonic()
            if deadline and history and started + history[-1]["seconds"] > deadline:
                break
            seconds = deadline and (deadline - started) / (self.rounds - number + 1)
            # A round's additions are saved, so that a restart need not search again.
            if not (path := checkpoints / f"round-{number}.json").exists():
                rewrites = _rewrites(model, job.train, job.score, number, seconds and SEARCH_SHARE * seconds)
                write_json(path, sorted(rewrites), indent=None)
            added = [replace(job.train.examples[row], text=text) for row, text in read_json(path)]
            rows = rows.having([*rows.examples, *added])
            minutes = seconds and (1 - SEARCH_SHARE) * seconds / 60
            model = _fitted(job, rows, minutes, checkpoints / f"round-{number}.safetensors")
            figures = job.score(model)
            shown = (f"{name.replace('_', ' ')} {value:.3f}" for name, value in figures.items())
            note(f"round {number}: {', '.join(shown)}")
            if worth(figures) > best_worth:
                job.model, best_worth, best_round = model, worth(figures), number
            spent = time.monotonic() - started
            history.append({"phase": "refit", "epoch": number, "seconds": spent, "added": len(added), **figures})
        history[best_round - 1]["kept"] = True
        return job.model, history


def _fitted(job: Hardening, rows: Dataset, max_minutes: float | None, checkpoint: Path) -> Classifier:
    """A pipeline is fitted anew to the rows, and a net goes on from the weights that it came with."""
    if isinstance(job.before, Refittable):
        return job.before.refitted(cast(Any, rows.inputs), targets_of(job.before, rows).gold.tolist())
    model = copy.deepcopy(job.before)
    schedule = replace(job.schedule, max_minutes=max_minutes)
    run_loop(partial(PlainTraining, model, rows, job.dev, schedule), schedule, job.options.seed, checkpoint)
    return model


def _rewrites(
    model: Classifier, train: Dataset, score: RobustScore, number: int, seconds: float | None
) -> Iterator[tuple[int, str]]:
    """Each attacked row's index and success. Where there is none, a random rewrite stands in.

    Without those, the fragile rows alone would gain weight.
    """
    seed = derive_seed(score.seed, number)
    for name, attack in score.threats.attacks.items():
        # Rows of every class get what honest users write, or a signature would become a sign of one class.
        is_honest = name == "asides" or attack in score.threats.drawn
        rows = [row for row, example in enumerate(train.examples) if is_honest or score.aim.covers(example)]
        share = MIX_SHARES.get(name, 1.0) if score.threats.mix and len(score.threats.attacks) > 2 else 1.0
        picked = sample(rows, max(FEWEST_ROWS, int(share * min(len(rows), ATTACKED_ROWS))), seed)
        shuffled = seeded_rng(seed, "", {}).sample(picked, len(picked))  # Time may run out before the last row.
        data = train.having([replace(train.examples[row], id=str(row)) for row in shuffled])
        deadline = seconds and time.monotonic() + seconds / len(score.threats.attacks)
        with progress(f"round {number}, {attack.name}", len(picked)) as advance:
            for record in attacked(ClassifierSetup(model, data, score.aim.aim), attack, score.queries, seed):
                text = record.original
                target = Target(text, record.details.get("cut_at", len(text)), seeded_rng(seed, text, {}))
                if record.status == "fooled":
                    yield int(record.id), str(record.attacked)
                elif record.status != "error":
                    yield int(record.id), apply(text, score.threats.rewrite(attack, target))
                advance(1)
                if deadline and time.monotonic() > deadline:
                    break
