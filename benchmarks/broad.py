"""What `harden --against broad` gains and costs on SST-2, beside the default. Every attack is run afresh on each model.

It has four stages: the plain nets, the candidate settings with their dev figures, the choice among them, and the test
figures of the plain, the default and the chosen model. The cells of a stage can run side by side (`--jobs`).

DistilBERT trains on as many rows as 15 minutes allow on the CPU that measured `--rates`, so that a GPU can stand in.
With `--small`, a run takes minutes on one core: the nets are 64 wide and hardened half as long, TF-IDF has one round,
and only the shipped settings are tried.
"""

import gzip
import json
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any
from unittest import mock

from common import SST2_MODEL, cell, labelled_rows, parser, print_table, tfidf, without_paths
from hardening import other_lexicon

import feint
from feint.data.examples import read_examples
from feint.data.labels import match_labels
from feint.data.metrics import paired_test
from feint.hardening.anchor import Documents
from feint.hardening.everyday import EverydayWords
from feint.hardening.search import SearchMethod
from feint.hardening.search_settings import MIXED
from feint.hardening.threats import USUAL, Threats
from feint.models import language_models, word_classifier
from feint.options.groups import Options
from feint.training.loop import batches

# Each candidate is a change to the settings that Feint ships.
CANDIDATES: dict[str, dict[str, dict[str, Any]]] = {
    "distilbert": {
        "a": {"drill_weight": 0.0},
        "b": {},
        "c": {"anchor_weight": 1.0, "documents": Documents(1, 120), "aside_weight": 4.0, "drills_per_word": 3},
        "d": {"learning_rate": 1.5e-5, "word_weight": 2.0, "drill_weight": 2.0, "aside_weight": 5.0},
    },
    "cnn": {
        "a": {},
        "b": {"long_weight": 0.2},
        "c": {"long_weight": 0.0, "anchor_weight": 2.0},
        "d": {"long_weight": 0.2, "anchor_weight": 4.0, "tries": 8, "epochs": 5},
    },
    "lstm": {
        "a": {},
        "b": {"long_weight": 0.0},
        "c": {"word_weight": 1.0, "tries": 8},
        "d": {"long_weight": 0.05, "aside_weight": 8.0, "epochs": 5},
    },
    "tfidf": {"a": {}},
}
SHIPPED = {name: next(key for key in options if not options[key]) for name, options in CANDIDATES.items()}
# The share of each attack's successes that is to be removed. A candidate is judged by how near it comes on dev rows.
AIMS = {"misspelling": 0.3, "unseen-asides": 0.8, "like-standard": 0.25, "like-natural": 0.5}
DEV = {"distilbert": ("misspelling", "unseen-asides", "like-standard"), "others": ("like-natural",)}
TEST = {
    "distilbert": ("human-misspellings", "one-human-draw", "unseen-asides", "synonym", "standard", "shielded-standard"),
    "others": ("like-natural", "unseen-asides", "synonym", "other-lexicon", "natural"),
}
ALLOWED_LOSS = {"clean": 0.01, "long": 0.02}
ROWS, STANDARD_ROWS, LONG_ROWS = 400, 250, 600
TRAINING_SECONDS = 0.84 * 15 * 60  # `--max-minutes` keeps the rest for dev scoring.
RATE_SECONDS = 11
SMALL_WIDTH, SMALL_NATURAL_ROWS = 64, 100
# A narrow net needs a higher learning rate.
SMALL_TRAINING = {"learning_rate": 5e-4, "epochs": 7, "patience": 2}
SMALL_HARDENING = {"learning_rate": 2e-3, "epochs": 2}


@dataclass(frozen=True)
class Subject:
    """One model: plain, hardened by default, or hardened with a candidate's settings."""

    given: Namespace
    name: str
    version: str

    def split(self, name: str) -> Any:
        return self.given.data / f"sst2/{name}.txt"

    def saved(self, title: str, measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        changes = CANDIDATES[self.name].get(self.version)
        subject = None if changes is None else json.dumps(changes)
        return cell(self.given.results / self.table, f"{self.name}-{self.version}-{title}", measure, subject)

    @property
    def table(self) -> str:
        return "broad-small" if self.given.small else "broad"

    @property
    def against(self) -> str:
        return USUAL if self.version == "default" else "broad"

    def model(self) -> Any:
        if self.version == "plain" and self.name in ("distilbert", "tfidf"):
            return self.given.distilbert if self.name == "distilbert" else tfidf(labelled_rows(self.split("train")))
        folder = self.given.work / self.table / f"{self.name}-{self.version}"
        if not folder.exists():
            options = {"dev": self.split("dev"), "out": folder, "device": self.given.device}
            result = self.harden(**options) if self.version != "plain" else self.train(**options)
            self.saved("training", lambda: without_paths(result))
        return folder

    def train(self, **options: Any) -> dict[str, Any]:
        if not self.given.small:
            return feint.train(self.name, self.split("train"), **options)
        with mock.patch.object(word_classifier, "SIZE", SMALL_WIDTH):
            return feint.train(self.name, self.split("train"), **options, **SMALL_TRAINING)

    def harden(self, **options: Any) -> dict[str, Any]:
        if self.name == "distilbert":
            options["limit"] = self.given.rows or int(TRAINING_SECONDS * self.rows_per_second())
        elif self.given.small:
            options |= {"rounds": 1} if self.name == "tfidf" else SMALL_HARDENING
        plain = replace(self, version="plain").model()
        with self.tuned():
            return feint.harden(plain, self.split("train"), against=self.against, check_rows=64, **options)

    def tuned(self) -> AbstractContextManager[Any]:
        """Inside the block, Feint has this candidate's settings."""
        kind = "transformer" if self.name == "distilbert" else self.name
        changes = CANDIDATES[self.name].get(self.version)
        return mock.patch.dict(MIXED, {kind: replace(MIXED[kind], **changes)} if changes else {})

    def rows_per_second(self) -> float:
        with self.tuned():
            return self.saved("rate", self.rate)["rows_per_second"]

    def rate(self) -> dict[str, Any]:
        """How fast this CPU trains. The first step, which loads the word lists, is not timed."""
        model = feint.load(self.given.distilbert, device="cpu")
        data = match_labels(read_examples(self.split("train")), model.labels)[0]
        method = SearchMethod(self.against)
        schedule = method.schedule(model, data, Options())
        learner = method.learner(model, data, data, schedule)
        learner.modules.train()

        def update(name: str, loss: Any) -> None:
            loss.backward()
            learner.optimizers[name].step()
            learner.optimizers[name].zero_grad()

        plan, words, started = iter(batches(learner.lengths, schedule.batch_size, 0)), 0, 0.0
        while not words or time.monotonic() - started < RATE_SECONDS:
            rows = next(plan)
            learner.step("search", rows, update)
            # A batch holds texts of like length, so a few steps are counted in words, with three more for each text.
            words += sum(learner.lengths[row] + 3 for row in rows) if started else 0
            started = started or time.monotonic()
        rows_per_second = words / (fmean(learner.lengths) + 3) / (time.monotonic() - started)
        return {"rows_per_second": rows_per_second, "tuning": asdict(method.settings.tuning(model))}

    def figure(self, split: str, title: str) -> dict[str, Any]:
        """For each row, whether the model has it right (1), has it right but is fooled (2), or has it wrong (0)."""
        return self.saved(f"{split}-{title}", partial(self._outcomes, split, title))

    def _outcomes(self, split: str, title: str) -> dict[str, Any]:
        model = feint.load(self.model(), device=self.given.device)
        if title in ALLOWED_LOSS:
            rows = labelled_rows(self.split(split)) if title == "clean" else self._long_texts(split)
            answers = model.logits([text for text, _ in rows]).argmax(1)
            return {"rows": "".join(str(int(answer == row[1])) for answer, row in zip(answers, rows, strict=True))}
        options = {"limit": ROWS, "device": self.given.device, "backend": "torch", **self._attack(title)}
        records = sorted(feint.attack(model, self.split(split), **options).results(), key=lambda row: int(row["id"]))
        return {"rows": "".join({"held": "1", "wrong": "0"}.get(record["status"], "2") for record in records)}

    def _long_texts(self, split: str) -> list[tuple[str, int]]:
        """For the test, reviews that people edited to flip their label. For tuning, good or bad Yelp reviews."""
        if split == "test":
            return labelled_rows(self.given.data / "imdb-contrast/contrast.jsonl.gz")
        rows = labelled_rows(self.given.data / "yelp/dev.jsonl.gz")
        by_class = [[(text, good) for text, stars in rows if stars != 2 and (stars > 2) == good] for good in (0, 1)]
        return [row for alike in by_class for row in alike[: LONG_ROWS // 2]]

    def _attack(self, title: str) -> dict[str, Any]:
        """The two attacks that are "like" others stand in for them on dev rows, and need no language model."""
        if title in ("human-misspellings", "one-human-draw"):
            with gzip.open(self.given.data / "human-edits/misspellings.jsonl.gz") as file:
                lexicon = {row["right"]: row["wrong"] for row in map(json.loads, file)}
            if title == "human-misspellings":
                return {"attack": "synonym", "lexicon": lexicon}
            drawn = feint.augment(self.split("test"), attack="synonym", lexicon=lexicon)
            rewrites = {row["original"]: row["text"] for row in drawn}
            return {"attack": lambda text: rewrites[text], "limit": None}
        if title == "other-lexicon":
            return {"attack": "synonym", "lexicon": other_lexicon(self.given.data)}
        shield = {"shield": True, "vocabulary": self.split("train")}
        return {
            "unseen-asides": {"attack": "aside", "asides": list(map(str, Threats("asides").held_out_asides))},
            "like-natural": {"attack": [EverydayWords, "aside"]},
            "like-standard": {"attack": [EverydayWords, "aside", "synonym", "typo"], "limit": STANDARD_ROWS},
            "natural": {"attack": "natural", "limit": SMALL_NATURAL_ROWS if self.given.small else ROWS},
            "standard": {"attack": "standard", "limit": STANDARD_ROWS},
            "shielded-standard": {"attack": "standard", "limit": STANDARD_ROWS, **shield},
        }.get(title, {"attack": title})

    def titles(self, split: str) -> list[str]:
        attacks = (DEV if split == "dev" else TEST)["distilbert" if self.name == "distilbert" else "others"]
        return [title for title in (*ALLOWED_LOSS, *attacks) if title not in self.given.without]

    def both(self, split: str, title: str) -> tuple[str, str]:
        """The outcomes of the plain model, which has no shield, and of this one."""
        plain = replace(self, version="plain").figure(split, title.removeprefix("shielded-"))
        return plain["rows"], self.figure(split, title)["rows"]


def accuracy(outcomes: str) -> float:
    return outcomes.count("1") / len(outcomes)


def removed(before: str, after: str) -> float:
    """The share by which the attack's success rate fell."""
    old, new = (outcomes.count("2") / (len(outcomes) - outcomes.count("0")) for outcomes in (before, after))
    return 1 - new / old


def merit(subject: Subject) -> float:
    """How near it comes to the aims on dev rows. Each point that it loses beyond what is allowed costs a fifth."""
    figures = {title: subject.both("dev", title) for title in subject.titles("dev")}
    gains = [min(1.2, removed(*both) / AIMS[title]) for title, both in figures.items() if title in AIMS]
    losses = [accuracy(figures[title][0]) - accuracy(figures[title][1]) - most for title, most in ALLOWED_LOSS.items()]
    return fmean(gains) - 20 * sum(max(0, loss) for loss in losses)


def subjects(given: Namespace, split: str) -> Iterator[Subject]:
    for name in given.models:
        candidates = [
            Subject(given, name, version) for version in ([SHIPPED[name]] if given.small else CANDIDATES[name])
        ]
        chosen = candidates if split == "dev" or len(candidates) == 1 else [max(candidates, key=merit)]
        yield from (Subject(given, name, "plain"), *chosen)
        if split == "test" and "default" not in given.without:
            yield Subject(given, name, "default")


def run_cell(given: Namespace, names: Sequence[str]) -> object:
    subject = Subject(given, *names[:2])
    return subject.figure(*names[2:]) if names[2:] else subject.model()


def run_cells(given: Namespace, cells: list[tuple[str, ...]]) -> None:
    """With `--jobs`, each cell gets a process of its own."""
    if given.jobs == 1:
        for names in cells:
            run_cell(given, names)
        return

    def run(names: tuple[str, ...]) -> None:
        started = time.monotonic()
        done = subprocess.run(
            [sys.executable, *sys.argv, "--cell", *names], capture_output=True, text=True, check=False
        )
        print(*names, f"{time.monotonic() - started:.0f} s", done.stderr[-800:] if done.returncode else "", flush=True)

    with ThreadPoolExecutor(given.jobs) as pool:
        list(pool.map(run, cells))


def is_missing(subject: Subject, split: str, title: str) -> bool:
    return not (
        subject.given.results / f"{subject.table}/{subject.name}-{subject.version}-{split}-{title}.json"
    ).exists()


def run_stage(given: Namespace, split: str) -> None:
    wanted = [
        (subject, title)
        for subject in subjects(given, split)
        for title in subject.titles(split)
        if is_missing(subject, split, title) and (subject.version, title) != ("plain", "shielded-standard")
    ]
    models = list(dict.fromkeys((subject.name, subject.version) for subject, _ in wanted))
    # The default is trained beside the candidates, so that the test need not wait for it.
    models += [(name, "default") for name, version in models if version == "plain" and "default" not in given.without]
    run_cells(given, [(name, "plain") for name in dict.fromkeys(name for name, _ in models) if name in ("cnn", "lstm")])
    run_cells(given, [model for model in dict.fromkeys(models) if model[1] != "plain"])
    run_cells(given, [(subject.name, subject.version, split, title) for subject, title in wanted])


def table_rows(given: Namespace, split: str) -> Iterator[list[object]]:
    for subject in (subject for subject in subjects(given, split) if subject.version != "plain"):
        for title in (title for title in subject.titles(split) if not is_missing(subject, split, title)):
            before, after = subject.both(split, title)
            p_value = paired_test([row == "1" for row in before], [row == "1" for row in after]).p_value
            gain = "" if title in ALLOWED_LOSS else f"{removed(before, after):.0%}"
            change = f"{100 * accuracy(before):.1f} → {100 * accuracy(after):.1f}"
            yield [subject.name, subject.version, title, change, len(before), gain, f"{p_value:.1g}"]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--models", nargs="*", default=list(CANDIDATES), choices=list(CANDIDATES))
    arguments.add_argument("--splits", nargs="*", default=["dev", "test"], choices=["dev", "test"])
    arguments.add_argument("--without", nargs="*", default=[], help="attacks to leave out, or `default`")
    arguments.add_argument("--distilbert", default=SST2_MODEL, help="its name or folder")
    arguments.add_argument("--language-models", nargs=2, help="folders of the masked and the entailment model")
    arguments.add_argument("--device", default="auto")
    arguments.add_argument("--jobs", type=int, default=1, help="how many cells run at once")
    arguments.add_argument("--small", action="store_true", help="narrow nets, short training, shipped settings")
    arguments.add_argument("--rows", type=int, help="DistilBERT's training rows, in the place of a measured rate")
    arguments.add_argument("--rates", action="store_true", help="only measure how fast this CPU trains DistilBERT")
    arguments.add_argument(
        "--cell", nargs="+", help="only this: a model and a version, and perhaps a split and a title"
    )
    given = arguments.parse_args()
    if given.language_models:
        language_models.MASKED_MODEL, language_models.ENTAILMENT_MODEL = given.language_models
    if given.rates:
        for subject in (Subject(given, "distilbert", version) for version in ("default", *CANDIDATES["distilbert"])):
            print(subject.version, subject.rows_per_second(), "rows a second")
    elif given.cell:
        run_cell(given, given.cell)
    else:
        for split in given.splits:
            run_stage(given, split)
            headings = ["Model", "Settings", f"On {split} rows", "Accuracy", "Rows", "Successes removed", "p"]
            print_table(headings, table_rows(given, split))


if __name__ == "__main__":
    main()
