"""`refit`: add varied copies of the training rows, and an attack's successes, and fit again.

It needs no gradients, so it is the method for scikit-learn pipelines. `feint fix` refits in the same way.

    feint harden pipeline.skops train.csv --dev dev.csv --out models/hard
"""

import copy
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from feint.attacks.referee import seeded_rng
from feint.data.examples import Dataset, Example
from feint.data.splits import sample
from feint.errors import FeintError
from feint.fingerprints import derive_seed
from feint.languages.language import ENGLISH, Language
from feint.models.loading import is_refittable, load_classifier
from feint.models.protocols import Classifier, Refittable
from feint.options import catalogue as option
from feint.options.catalogue import TrainingOptions
from feint.options.checks import refuse
from feint.progress import note, progress
from feint.storage import read_json, write_json
from feint.tasks.classification.task import innermost
from feint.text.edits import apply
from feint.training.check import CLEAN_DROP, Change
from feint.training.curriculum import DRAWS, SPELLING, SYNONYMS, Curriculum
from feint.training.hardening import QUICK_JOBS, Hardening, VariationMethod
from feint.training.job import History, Processes, Schedule, TrainingRequest, worth
from feint.training.splits import as_many_as, gold_of, learnable
from feint.user_code import seeded_globally

ATTACKED_ROWS = 10_000  # At most so many training rows are attacked in a round.
# These attacks are slow. Among several, each takes only a share of the rows in a round, or the fewest.
MIX_SHARES, FEWEST_ROWS = {SYNONYMS: 0.25, SPELLING: 0.05}, 300
SEARCH_SHARE = 0.6  # Attacking may take this much of a round's time, and fitting the rest.
# A neutral text has from one to so many remarks, and a class has at most so many of them.
MOST_REMARKS, MOST_NEUTRAL_TEXTS = 12, 2000
# A row of a class of this size gets two varied copies. A smaller class's get more, and a larger one's down to one.
USUAL_CLASS, MOST_COPIES, MOST_VARIED_ROWS = 20, 8, 2500
MOST_SMALL_WORDS, LARGE_CLASS = 4, 100  # A large class has met the small words already.
# Any message may hold a function word. But these English ones ask or compare, and so may tell a class.
_TELLING = re.compile(r"wh\w+|how|but|l\w+|m(ore|ost|any|uch)")
SAME_FIT = 0.05  # Two fits to the same rows give logits that differ by no more than this share of their spread.
COMPARED_ROWS = 256
FINEST_TOLERANCE = 1e-4  # Single precision cannot meet a finer one.


@dataclass
class Refit(VariationMethod):
    rounds: option.Rounds = option.ROUNDS
    char_ngrams: option.CharNgrams = False

    def __post_init__(self) -> None:
        self.scorings = self.rounds
        self._design: Refittable | None = None  # For a pipeline, what is fitted in each round.

    def load(self, request: TrainingRequest, train: Dataset) -> Any:
        if Processes().count > 1:
            raise FeintError("--method refit runs in one process; start it without `accelerate launch`")
        if not is_refittable(request.model):
            refuse(["char_ngrams"] if self.char_ngrams else [], "any model but a scikit-learn pipeline")
            return super().load(request, train)
        unused = request.options.given("epochs", "patience", "batch_size", "learning_rate", "vectors")
        refuse(unused, "a scikit-learn model")
        loaded: Any = innermost(load_classifier(request.model, request.model_options, train))
        loaded.require_storable()
        self._design = loaded.with_char_ngrams() if self.char_ngrams else loaded
        return loaded

    def schedule(self, model: Any, train: Dataset, options: TrainingOptions) -> Schedule:
        if not self._design:
            return super().schedule(model, train, options)
        if missing := lacking_labels(model, train):
            raise FeintError(f"{model.name}: the training rows lack {', '.join(missing)}, which it would forget")
        return Schedule(1, 1, 1, 1, max_minutes=options.max_minutes)

    def train(self, job: Hardening, schedule: Schedule, checkpoint: Path) -> tuple[Any, History]:
        """Each round attacks the model of the round before. The best round's model is the result."""
        deadline = None if schedule.max_minutes is None else time.monotonic() + 60 * schedule.max_minutes
        model, rows, remarks = job.model, job.train, self.curriculum.remarks
        if self._design and remarks.kinds and len(rows.fields) == 1 and not model.multi_label:
            rows = rows.having([*rows.examples, *neutral_examples(rows, self.curriculum, job.seed)])
        history: History = []
        best_worth, best_round, best_rows = -1.0, 1, rows
        for number in range(1, self.rounds + 1):
            started = time.monotonic()
            if deadline and history and started + history[-1]["seconds"] > deadline:
                break
            seconds = deadline and (deadline - started) / (self.rounds - number + 1)
            # A round's additions are saved, so that a restart need not search again.
            if not (path := checkpoint.with_name(f"round-{number}.json")).exists():
                write_json(path, sorted(_rewrites(job, model, number, seconds and SEARCH_SHARE * seconds)), indent=None)
            added = [replace(job.train.examples[row], text=text) for row, text in read_json(path)]
            added += varied_rows(job.train, self.curriculum, derive_seed(job.seed, number), model)
            rows = rows.having([*rows.examples, *added])
            if self._design:
                model = refitted_to(self._design, rows)
            else:  # A net goes on from the weights that it came with.
                model, minutes = copy.deepcopy(job.before), seconds and (1 - SEARCH_SHARE) * seconds / 60
                job.train_plainly(model, rows, replace(schedule, max_minutes=minutes), path.with_suffix(".safetensors"))
            figures = job.score(model)
            shown = (f"{name.replace('_', ' ')} {value:.3f}" for name, value in figures.items())
            note(f"round {number}: {', '.join(shown)}")
            if worth(figures) > best_worth:
                job.model, best_worth, best_round, best_rows = model, worth(figures), number, rows
            spent = time.monotonic() - started
            history.append({"phase": "refit", "epoch": number, "seconds": spent, "added": len(added), **figures})
        history[best_round - 1]["kept"] = True
        if self._design and not job.request.dev:
            # The old pipeline may know the held-out rows, and the one that replaces it must not know less.
            rows = rows.having([*best_rows.examples, *job.dev.examples])
            return refitted_to(self._design, rows), history
        return job.model, history

    def baseline(self, job: Hardening) -> tuple[Classifier, str | None]:
        if not self._design:
            return job.before, None
        refitted = refitted_to(job.before, job.train)
        # A model that fits the training rows far worse than its refit does was fitted to others, and is fair as it is.
        if Change.between(job.aim.right(refitted, job.train), job.aim.right(job.before, job.train)).fell(CLEAN_DROP):
            return job.before, "given"
        rows = job.train.having([*job.train.examples, *job.dev.examples])
        return (refitted, "refitted") if came_from(job.before, rows) else (job.before, None)


def lacking_labels(model: Classifier, data: Dataset) -> list[str]:
    """The model's labels that no row has, and that a new fit would forget."""
    present = {label for row in data.examples for label in row.several}
    return [label for label in model.labels if label not in present]


def refitted_to(model: Refittable, data: Dataset, seed: int = 0, exactly: bool = False) -> Refittable:
    """The model, fitted to these rows. Unless that is done `exactly`, a quicker solver may seek the same optimum."""
    from sklearn.base import clone

    data, fitted = learnable(data, model), copy.copy(model)
    design: Any = getattr(model, "design", None)
    quicker = {} if exactly else _quicker_settings(model)
    if quicker:
        fitted.design = clone(design).set_params(**quicker)  # type: ignore[attr-defined]
    inputs: Any = data.inputs  # A pipeline may read pairs.
    with seeded_globally(random.Random(seed)):
        result: Any = fitted.refitted(inputs, gold_of(model, data))
    if quicker:
        result.estimator.set_params(**{name: design.get_params()[name] for name in quicker})
        # In any other layout or precision, each prediction would first copy the weights.
        result.estimator[-1].coef_ = np.asfortranarray(result.estimator[-1].coef_, np.float64)
    return result


def _quicker_settings(model: Any) -> dict[str, Any]:
    """L-BFGS goes through the weights of every class dozens of times a step. Newton's method is several times faster.

    A regression that stopped before it converged keeps its solver, since another would give another model.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import Pipeline

    if type(getattr(model, "estimator", None)) is not Pipeline or len(model.labels) <= 2:
        return {}
    name, last = model.estimator.steps[-1]
    if type(last) is not LogisticRegression or last.solver != "lbfgs" or last.tol < FINEST_TOLERANCE:
        return {}
    if max(getattr(last, "n_iter_", [last.max_iter])) >= last.max_iter:
        return {}
    doubles = [key for key, value in model.design.get_params().items() if value is np.float64]
    return {f"{name}__solver": "newton-cg"} | dict.fromkeys(doubles, np.float32)


def came_from(model: Refittable, data: Dataset) -> bool:
    """Whether fitting to these rows gives the model again. Only then is a refit on some of them a fair baseline."""
    inputs = sample(data.inputs, COMPARED_ROWS, 0)
    old = model.logits(inputs)
    for exactly in (False, True) if _quicker_settings(model) else (True,):
        again = refitted_to(model, data, exactly=exactly).logits(inputs)
        if (distance := abs(old - again).mean()) <= SAME_FIT * old.std():
            return True
    # A forest differs as much from itself, when it is fitted to the same rows in another order.
    third = refitted_to(model, data.having(reversed(data.examples)), 1, exactly=True).logits(inputs)
    return bool(distance <= 1.25 * abs(again - third).mean())


def varied_rows(train: Dataset, curriculum: Curriculum, seed: int, model: Classifier) -> list[Example]:
    """Copies of the rows, each under one typical draw. Rows of every class get them, or a draw would tell the class.

    A model that counts words takes any word in a few rows for a sign of their class. So in a broad mix, the copies of
    a small class get some of the data's small words at random, and the class gets its own name as a text.
    """
    rng, sizes = random.Random(seed), Counter(row.label for row in train.examples)
    copies = {label: min(MOST_COPIES, max(1, 2 * (USUAL_CLASS / size) ** 0.7)) for label, size in sizes.items()}
    rows = [row for row in train.examples for _ in range(int(copies[row.label] + rng.random()))]
    shares = [(draws, 1.0) for draws in (curriculum.spelling, curriculum.styles, curriculum.remarks) if draws.kinds]
    counts_words = curriculum.is_broad and isinstance(model, Refittable) and model.fast
    small_words = _small_words(train.texts if counts_words else (), curriculum)

    def varied(row: Example) -> str:
        words, own = row.text.split(" "), small_words.get(curriculum.language_of(row.text))
        for _ in range(rng.randint(0, MOST_SMALL_WORDS) if own and sizes[row.label] < LARGE_CLASS else 0):
            words.insert(rng.randint(0, len(words)), rng.choice(own or ()))
        return curriculum.varied(" ".join(words), rng, shares)

    added = [replace(row, text=varied(row)) for row in sample(rows, as_many_as(MOST_VARIED_ROWS, rows), seed) if shares]
    if counts_words and len(train.fields) == 1 and not model.multi_label:
        for label, row in {row.label: row for row in train.examples if copies[row.label] > 1}.items():
            name = " ".join(re.findall(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+", str(label))).lower()
            # Classes often have English names, whatever the rows' language.
            is_foreign = not curriculum.language_of(row.text).is_english and all(map(ENGLISH.is_word, name.split()))
            added += [replace(row, text=name)] * (2 if name and not is_foreign else 0)
    return added


def _small_words(texts: Iterable[str], curriculum: Curriculum) -> dict[Language, list[str]]:
    """For each language that has spaces, the function words of these texts, as often as they stand there."""
    small = {
        language: {word for word in language.lists.get("function-words", ()) if not _TELLING.fullmatch(word)}
        for language in curriculum.languages.all
        if language.spaced
    }
    found: dict[Language, list[str]] = defaultdict(list)
    for text in texts:
        language = curriculum.language_of(text)
        found[language] += [word for word in text.lower().split() if word in small.get(language, ())]
    return found


def neutral_examples(train: Dataset, curriculum: Curriculum, seed: int) -> list[Example]:
    """Texts that are nothing but remarks, from which a pipeline learns that they mean nothing.

    Adding a signature to a row teaches a linear model little, since the row's own words already get it right. A text
    without any such words can only be fitted by giving the signature's words no weight in sum. Each class gets the same
    texts, and about as many as it has rows, so that its share of the rows stays.
    """
    rng = random.Random(seed)
    sizes = Counter(example.label for example in train.examples)
    count = min(MOST_NEUTRAL_TEXTS, max(sizes.values()))
    models = rng.choices(train.texts, k=count)  # Each lends its language.
    texts = [" ".join(curriculum.remark(rng, one) for _ in range(rng.randint(1, MOST_REMARKS))) for one in models]
    examples = {example.label: example for example in train.examples}
    return [
        replace(examples[label], text=text)
        for label, size in sizes.items()
        for text in texts[: round(count * size / max(sizes.values()))]
        if text.strip()
    ]


def _rewrites(job: Hardening, model: Classifier, number: int, seconds: float | None) -> Iterator[tuple[int, str]]:
    """Each attacked row's index and success. Where there is none, a random rewrite stands in.

    Without those, the fragile rows alone would gain weight.
    """
    train, curriculum, seed = job.train, job.curriculum, derive_seed(job.seed, number)
    for title in curriculum.attacks:
        if title == curriculum.styles.name:
            continue  # The varied rows hold these, and a search would be slow.
        # Rows of every class get remarks, or a signature would become a sign of one class.
        is_aimed = title in curriculum.searched
        rows = [row for row, example in enumerate(train.examples) if not is_aimed or job.aim.covers(example)]
        share = MIX_SHARES.get(title, 1.0) if len(curriculum.attacks) > 2 else 1.0
        picked = sample(rows, max(FEWEST_ROWS, int(share * min(len(rows), ATTACKED_ROWS))), seed)
        shuffled = seeded_rng(seed, "", {}).sample(picked, len(picked))  # Time may run out before the last row.
        data = train.having([replace(train.examples[row], id=str(row)) for row in shuffled])
        deadline = seconds and time.monotonic() + seconds / len(curriculum.attacks)
        with progress(f"round {number}, {title}", len(picked)) as advance:
            for row, text in (
                _searched(job, model, data, title, seed) if is_aimed else _remarked(job, model, data, seed)
            ):
                yield int(row), text
                advance(1)
                if deadline and time.monotonic() > deadline:
                    break


def _searched(job: Hardening, model: Classifier, data: Dataset, title: str, seed: int) -> Iterator[tuple[str, str]]:
    attack = job.curriculum.attacks[title]
    for record in job.attacked(model, data, attack, job.queries, seed):
        text = record.original
        if record.status == "fooled":
            yield record.id, str(record.attacked)
        elif record.status != "error":
            target = job.curriculum.target(text, record.details.get("cut_at", len(text)), seed)
            with job.curriculum.forgiving(title, text):
                yield record.id, apply(text, attack.rewrite(target))


def _remarked(job: Hardening, model: Classifier, data: Dataset, seed: int) -> Iterator[tuple[str, str]]:
    """Remarks are drawn for a row until one turns it wrong. That needs no search, so it goes in large batches."""
    rng, size = random.Random(seed), QUICK_JOBS if model.fast else DRAWS
    for start in range(0, len(data.examples), size):
        rows, texts = data.examples[start : start + size], dict[str, str]()
        for _ in range(min(DRAWS, job.queries)):
            varied = [replace(row, text=job.curriculum.remarks.varied(row.text, rng)) for row in rows]
            texts |= {row.id: row.text for row in varied}
            right = job.aim.right(model, data.having(varied))
            rows = [row for row in rows if right[row.id]]
        yield from texts.items()
