"""The jobs whose results are frozen in `fixtures/released`, and the stub models that they run on.

The fixtures were written by running these jobs at the first release. Only the run of an attack that has a new
revision is ever made again: `python tests/released_jobs.py NAME`.
"""

import inspect
import json
import sys
import zlib
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import torch
from conftest import BAD, DEMO, GOOD, ROOT, THINGS, count_model, fitted_pipeline, review_rows, sorted_records

import feint

FROZEN = ROOT / "tests/fixtures/released"
NET = ROOT / "tests/fixtures/format-1/model"
ROWS = [
    *review_rows()[:24],
    ("I do not think it is an awful film, and the colour is a great, great help.", "pos"),
    ("Many U.S. critics found the long story boring and the sad actors ugly", "neg"),
    ("A funny, clever and beautiful show that I will watch again with my whole family tonight.", "pos"),
    ("der Film ist wirklich good", "pos"),
    ("a dull picture", "pos"),
    ("no label here", None),
]


def touchy_model(texts):
    """Counts words, and takes an apology for a bad sign, so that asides can fool it."""
    return [
        [bad + 3 * ("sorry" in text.lower() and "film" in text), good]
        for text, (bad, good) in zip(texts, count_model(texts), strict=True)
    ]


def pair_model(pairs):
    return count_model([" ".join(pair) for pair in pairs])


def overlap_reader(question, context):
    """Answers with the end of the sentence that shares most words with the question."""
    asked = set(question.lower().split())
    sentence = max(context.split(". "), key=lambda sentence: len(asked & set(sentence.lower().split())))
    return " ".join(sentence.split()[-2:])


class StubMaskedModel:
    """Scores words by checksums, so that every CPU ranks them alike."""

    def __init__(self, device, name):
        self.words = [*GOOD, *BAD, *THINGS, "fine", "nice", "terrible", "tedious", "amusing", "lovely", "smart"]
        self.index = {word: index for index, word in enumerate(self.words)}
        self.vectors = torch.ones(len(self.words), 1)

    def log_probs(self, gaps):
        def scores(sentence, span):
            return [-zlib.crc32(f"{sentence}{span}{word}".encode()) / 2**30 for word in self.words]

        return [torch.tensor([scores(gap.sentence, span) for span in gap.spans]) for gap in gaps]


class StubEntailment:
    def __init__(self, device, name):
        pass

    def chances(self, pairs):
        return [float(zlib.crc32(repr(pair).encode()) % 4 > 0) for pair in pairs]


@contextmanager
def stub_language_models():
    with (
        mock.patch.multiple("feint.models.language_models", MaskedModel=StubMaskedModel, Entailment=StubEntailment),
        mock.patch.multiple("feint.models.language_model_names", MASKED_MODEL="masked", ENTAILMENT_MODEL="entailment"),
    ):
        yield


def unanswered_questions():
    articles = json.loads((DEMO / "questions.json").read_text())["data"]
    paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]]
    return [{"question": qa["question"], "context": p["context"]} for p in paragraphs for qa in p["qas"]][:8]


CLASSIFYING = {"model": touchy_model, "data": ROWS, "labels": "neg,pos"}
ANSWERING = {"model": overlap_reader, "data": unanswered_questions()}
PAIRS = [{"premise": "the show", "hypothesis": text, "label": label} for text, label in ROWS[:6]]
ATTACKS = {
    "natural": CLASSIFYING,
    **{
        name: {**CLASSIFYING, "attack": name}
        for name in ("standard", "synonym", "typo", "disguise", "aside", "pwws", "deepwordbug")
    },
    "policy": {**CLASSIFYING, "attack": f"policy:{NET}"},
    "greedy": {**CLASSIFYING, "attack": "synonym", "search": "greedy", "max_change": 0.5, "protect": "great"},
    "beam": {**CLASSIFYING, "attack": "typo", "search": "beam", "max_change": 1.0, "max_queries": 12, "seed": 3},
    "lexicon": {**CLASSIFYING, "attack": "synonym", "lexicon": FROZEN / "lexicon.json", "only_label": "pos"},
    "own-asides": {**CLASSIFYING, "attack": "aside", "asides": FROZEN / "asides.txt", "target": "neg", "limit": 9},
    "threshold": {**CLASSIFYING, "attack": "typo", "threshold": 0.7, "min_robust_accuracy": 0.5},
    "pairs": {"model": pair_model, "data": PAIRS, "labels": "neg,pos", "attack": "typo"},
    "distractor": {**ANSWERING, "tries": 3, "distractors": 2},
    "selector": {**ANSWERING, "selector": FROZEN / "selector", "keep": 2},
}
AUGMENTATIONS = {
    **{name: {"data": ROWS[20:], "attack": job.get("attack")} for name, job in list(ATTACKS.items())[:9]},
    "natural": {"data": ROWS[20:], "attack": "natural"},
    "distractor": {"data": unanswered_questions()},
}
QUESTIONS = str(DEMO / "questions.json")
SHORT = {"epochs": 2, "batch_size": 32}
TRAININGS = {
    "plain": ("train", {"model": NET, "data": review_rows(), **SHORT}),
    **{
        name: ("harden", {"model": NET, "data": review_rows(), "method": name, "check_rows": 4, **SHORT})
        for name in ("search", "lexicalat", "synda", "conda", "vat", "refit")
    },
    "pipeline": ("harden", {"model": fitted_pipeline(), "data": review_rows(), "rounds": 2, "check_rows": 4}),
    "reader": ("train", {"model": FROZEN / "bidaf", "data": QUESTIONS, **SHORT}),
    "retrain": ("harden", {"model": FROZEN / "bidaf", "data": QUESTIONS, "check_rows": 2, **SHORT}),
    "selector": ("train", {"model": "selector", "data": QUESTIONS, "kind": "lstm", "word_match": True, **SHORT}),
}


def as_json(value):
    return json.loads(json.dumps(value))


def frozen_run(name, folder):
    """What is kept of one attack: its manifest, its summary and its records."""
    with stub_language_models():
        report = feint.attack(**ATTACKS[name], out=folder)
    manifest = json.loads((folder / "manifest.json").read_text())
    summary = {key: value for key, value in report.summary.items() if key != "seconds"}
    return as_json([{**manifest, "versions": {}}, summary, *sorted_records(report)])


def write_run(name, folder):
    (FROZEN / f"runs/{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in frozen_run(name, folder)))


def parameters_of(function):
    parameters = inspect.signature(function).parameters.values()
    return {p.name: [p.kind.name, None if p.default is p.empty else repr(p.default)] for p in parameters}


def flags_of(command):
    def described(parameter):
        default = parameter.default if isinstance(parameter.default, str | int | float) else None
        spellings = [*parameter.opts, *parameter.secondary_opts]
        return [spellings, parameter.required, parameter.multiple, default]

    return {parameter.name: described(parameter) for parameter in command.params}


COMMANDS = {
    "attack": ["attack", NET, "reviews.csv", "--attack", "typo", "--min-robust-accuracy", 0, "--out", "a"],
    "attack-reader": ["attack", FROZEN / "bidaf", QUESTIONS, "--limit", 3, "--tries", 1],
    "compare": ["compare", "a", "a", "--max-drop", 0.5],
    "replay": ["replay", ROOT / "tests/fixtures/format-1/run", NET],
    "evaluate": ["evaluate", NET, "reviews.csv"],
    "evaluate-reader": ["evaluate", FROZEN / "bidaf", QUESTIONS, "--limit", 3],
    "predict": ["predict", NET, "--text", "a good film"],
    "answer": ["answer", FROZEN / "bidaf", "--question", "Who?", "--context", "Ann came. Bo left for good today.",
               "--selector", FROZEN / "selector", "--keep", 1],
    "augment": ["augment", "reviews.csv", "--out", "more.jsonl"],
    "train": ["train", NET, "reviews.csv", "--epochs", 1, "--out", "trained"],
    "harden": ["harden", NET, "reviews.csv", "--epochs", 1, "--check-rows", 4, "--out", "hardened"],
}  # fmt: skip


def key_paths(value, prefix=""):
    """Every key of a JSON value, at any depth. Keys that are the user's own words are left out."""
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, prefix)}
    if not isinstance(value, dict) or prefix.endswith(("label_mapping.", "successes_by_kind.", "weak_words.")):
        return set()
    named = {"*" if prefix.endswith("per_class.") and "examples" not in value else k: v for k, v in value.items()}
    return {path for key, item in named.items() for path in {prefix + key, *key_paths(item, f"{prefix}{key}.")}}


if __name__ == "__main__":
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as scratch:
        write_run(sys.argv[1], Path(scratch))
