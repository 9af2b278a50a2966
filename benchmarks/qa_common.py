"""What the question-answering benchmarks share: data, and models that remember their answers on disk.

A shield often turns an attacked passage back into the clean one, so most answers are asked for many
times. Remembering them also lets an interrupted benchmark resume. Processes that run side by side need a `--work` each.
"""

import json
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import feint
from feint.data.examples import read_data
from feint.data.metrics import exact_match, f1
from feint.data.questions import Question, Questions
from feint.fingerprints import derive_seed, digest
from feint.languages import sentences
from feint.models.folders import read_card
from feint.models.protocols import Answer, Query, Reader
from feint.shields.passages import PassageFilter
from feint.shields.selection import StoredSelector
from feint.shields.tagger import NETWORK, SHIPPED, Tagger, Tags, Thresholds
from feint.tasks.answering.task import AttackedContext
from feint.tasks.task import outputs

DISTILBERT = "distilbert/distilbert-base-cased-distilled-squad"
READERS = {"distilbert": DISTILBERT, "tinyroberta": "deepset/tinyroberta-squad2"}
OWN_DATA = Path(__file__).parent / "data"
LSTM_QUESTIONS = 8000
SAVED_TOGETHER = 128  # A reader's answers go to the disk in lots of this size.


@cache
def questions(path: Path) -> Questions:
    data = read_data(path)
    assert isinstance(data, Questions)
    return data


def reviews(data: Path, half: str) -> list[Question]:
    """The "tuning" or the "test" half of the product reviews, split by passage."""
    asked = questions(data / "squad/squadshifts-amazon-dev.json.gz").questions
    return [question for question in asked if (derive_seed(question.passages) % 2 == 0) == (half == "tuning")]


def own_rows(name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (OWN_DATA / name).read_text("utf-8").splitlines()]


class Memory:
    """JSON values by key, appended to a file as they are computed."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        path.write_text("".join(f"{line}\n" for line in lines))  # without a line that a kill cut short
        self.known = dict(map(json.loads, lines))

    def fetch(self, items: Sequence[Any], keys: Sequence[str], compute: Callable[[list[Any]], list[Any]]) -> list[Any]:
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in self.known}
        if missing:
            new = dict(zip(missing, compute(list(missing.values())), strict=True))
            with self.path.open("a") as file:
                file.writelines(json.dumps(pair) + "\n" for pair in new.items())
            self.known |= new
        return [self.known[key] for key in keys]


class RememberingReader(Reader):
    def __init__(self, reader: Reader, work: Path) -> None:
        self.reader, self.name = reader, reader.name
        self.memory = Memory(work / f"answers-{reader.fingerprint}.jsonl")

    @property
    def fingerprint(self) -> str:
        return self.reader.fingerprint

    def read(self, queries: Sequence[Query]) -> list[Answer]:
        bare = [Query(query.question, query.passages) for query in queries]
        found = []
        for start in range(0, len(bare), SAVED_TOGETHER):
            some = bare[start : start + SAVED_TOGETHER]
            found += self.memory.fetch(some, list(map(digest, some)), lambda new: [*map(asdict, self.reader.read(new))])
        return [Answer(**{**row, "runners_up": tuple(Answer(**other) for other in row["runners_up"])}) for row in found]


@cache
def reader(name: str, work: Path, abstain: bool = False) -> Reader:
    return RememberingReader(feint.load(READERS.get(name, name)).abstaining(abstain), work)


@cache
def cross_encoder(_work: Path) -> StoredSelector:
    return StoredSelector("auto")


class RememberingTagger:
    """The default shield's tagger, for measurements that put the same passages through several filters."""

    def __init__(self) -> None:
        self.tagger = Tagger()
        self.fingerprint = self.tagger.fingerprint
        self.known: dict[tuple[str, str], Tags] = {}

    def tag(self, pairs: Sequence[tuple[str, str]]) -> list[Tags]:
        new = [pair for pair in pairs if pair not in self.known]
        self.known.update(zip(new, self.tagger.tag(new), strict=True))
        return [self.known[pair] for pair in pairs]


tagger = cache(RememberingTagger)


def lstm_selector(data: Path, work: Path, name: str) -> Path:
    """The folder of "two-lstm" or "two-lstm-word-match"."""
    options: dict[str, Any] = {"kind": "lstm", "word_match": name.endswith("match"), "limit": LSTM_QUESTIONS}
    feint.train("selector", data / "squad/train-v1.1.json.gz", out=work / name, **options)
    return work / name


def shield_version() -> str:
    """What a saved result of the default shield holds for. It is the same on every machine."""
    return f"{read_card(SHIPPED)['files'][NETWORK][:16]} {Thresholds()}"


def queries(asked: Sequence[Question]) -> list[Query]:
    return [Query(question.text, question.passages) for question in asked]


def scores(model: Reader, asked: Sequence[Question], metric: Callable[..., float] = f1) -> list[float]:
    return [metric(a.text, q.answers) for a, q in zip(outputs(queries(asked), model.read), asked, strict=True)]


def with_sentences(question: Question, added: Sequence[str], rng: random.Random) -> Question:
    """The question with sentences put in at random sentence boundaries, but not inside its answer."""
    passage, span = question.passages[0], question.span
    places = [at for at in sentences.boundaries(passage) if not (span and span.start < at < span.end)]
    edits = tuple(sentences.insertion(passage, rng.choice(places), sentence, "distractor") for sentence in added)
    return AttackedContext(question).edited(edits)


def touched(sentence_filter: PassageFilter, asked: Sequence[Question]) -> list[Question]:
    """The questions from whose passages the filter drops anything. On all others the reader sees the same text."""
    results = outputs(queries(asked), sentence_filter.filter)
    return [question for question, (filtered, _) in zip(asked, results, strict=True) if filtered.dropped]


@dataclass(frozen=True)
class Group:
    """One of AddSent's original questions, with its attacked copies."""

    clean: Question
    attacked: list[Question]

    @property
    def distractors(self) -> list[str]:
        passage = self.clean.passages[0].rstrip()
        assert all(copy.passages[0].startswith(passage) for copy in self.attacked)
        return [copy.passages[0][len(passage) :].strip() for copy in self.attacked]

    def moved(self) -> "Group":
        rng = random.Random(self.clean.id)
        return replace(self, attacked=[with_sentences(self.clean, [sentence], rng) for sentence in self.distractors])


def addsent(data: Path) -> list[Group]:
    rows = defaultdict(list)
    for question in questions(data / "squad/addsent.json.gz").questions:
        rows[question.id.split("-")[0]].append(question)
    ordered = (sorted(own, key=lambda question: question.id) for own in rows.values())
    return [Group(clean, attacked) for clean, *attacked in ordered]


def scores_by_group(model: Reader, groups: Sequence[Group], metric: Callable[..., float] = f1) -> list[list[float]]:
    """For each group, the score of its clean row and then those of its attacked ones."""
    flat = iter(scores(model, [question for group in groups for question in (group.clean, *group.attacked)], metric))
    return [[next(flat) for _ in range(1 + len(group.attacked))] for group in groups]


def addsent_figures(model: Reader, groups: Sequence[Group]) -> dict[str, float]:
    """F1 on the clean rows, over all rows, on each question's worst row, and that with distractors moved."""
    found = scores_by_group(model, groups)
    return {
        "questions": len(groups),
        "clean": fmean(own[0] for own in found),
        "mean": fmean(score for own in found for score in own),
        "worst": fmean(map(min, found)),
        "worst_moved": fmean(map(min, scores_by_group(model, [group.moved() for group in groups]))),
        "worst_exact_match": fmean(map(min, scores_by_group(model, groups, exact_match))),
    }
