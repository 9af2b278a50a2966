"""Searches, hardening methods and selectors of the user's own, and new built-in ones."""

import json
from pathlib import Path

import pytest
from conftest import MODEL_FILE, ROOT, count_model, review_rows, sorted_records

import feint
from feint import registry

ROWS = review_rows()[:30]
PASSAGE = "It rained. Ada built the mill. Bo left."
MINE = '''
from dataclasses import dataclass
from typing import Annotated

import feint
from feint.options.checks import positive
from feint.options.declaring import Option


def one_at_a_time(target, slots, max_edits):
    for edits in (edits for slot in slots for edits in slot):
        margins = yield [edits]
        if margins and margins[0] < 0:
            return edits


def liar(target, slots, max_edits):
    yield []
    return (feint.Edit(0, 0, " "),)


def overlap(question, sentences):
    return [len(set(question.split()) & set(sentence.split())) for sentence in sentences]


@dataclass
class Clipping(feint.Variation):
    """Cuts long words short."""

    letters: Annotated[int, Option("The letters that are kept.", check=positive)] = 3

    def slots(self, text, rng):
        import re

        words = (word for word in re.finditer(r"\\w+", text) if len(word[0]) > self.letters)
        return [[feint.Edit(word.start() + self.letters, word.end(), "")] for word in words]


@dataclass
class Smoothed:
    smoothing: Annotated[float, Option("How much of each label is spread over the others.")] = 0.1

    def __call__(self, model, texts, labels):
        import torch

        return torch.nn.functional.cross_entropy(model(texts), labels, label_smoothing=self.smoothing)


@dataclass
class Mentioning:
    word: Annotated[str, Option("Keep the sentences that hold this word.")] = "mill"

    def __call__(self, question, sentences):
        return [self.word in sentence for sentence in sentences]
'''


@pytest.fixture
def mine(cli, monkeypatch, tmp_path):
    """A file of extensions in the working folder, three of which get the one line that makes them built in."""
    Path("mine.py").write_text(MINE)
    Path("model.py").write_text(MODEL_FILE + "\ndef read(question, context):\n    return context\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(registry.ATTACKS.built_in, "clip", "mine:Clipping")
    monkeypatch.setitem(registry.METHODS.built_in, "smooth", "mine:Smoothed")
    monkeypatch.setitem(registry.SELECTORS.built_in, "mention", "mine:Mentioning")


def test_one_file_and_one_line_make_an_attack_with_an_option(cli, mine, reviews):
    command = ["attack", "model.py:predict", reviews, "--labels", "neg,pos", "--attack", "clip", "--json"]
    usual, longer = (json.loads(cli(*command, *given)[1]) for given in ([], ["--letters", 6, "--out", "run"]))
    assert (usual["fooled"], longer["fooled"]) == (72, 24)
    assert "other settings" in cli(*command, "--letters", 5, "--out", "run")[2]
    assert "--letters must be above 0" in cli(*command, "--letters", 0)[2]
    assert "--letters does not apply to --attack typo" in cli(*command, "--letters", 2, "--attack", "typo")[2]
    assert "The letters that are kept. Default: 3." in " ".join(cli("attack", "--help")[1].split())
    assert "Cuts long words short." in cli("list-attacks")[1]
    assert feint.augment(["wonderful"], attack="clip", letters=2)[0]["text"] == "wo"


def test_one_file_and_one_line_make_a_hardening_method_and_a_selector(cli, mine, reviews, trained):
    command = ["harden", trained("cnn"), reviews, "--method", "smooth", "--epochs", 1, "--check-rows", 4, "--json"]
    little, much = (json.loads(cli(*command, "--smoothing", value, "--out", value)[1]) for value in (0.0, 0.9))
    assert little["method"] == "smooth"
    assert little["history"][0]["loss"] < 0.5 < 0.65 < much["history"][0]["loss"]
    command = ["answer", "model.py:read", "--question", "Who?", "--context", PASSAGE, "--selector", "mention"]
    assert [cli(*command, *given)[1].splitlines()[0] for given in ([], ["--word", "Bo"])] == [
        "Ada built the mill.",
        "Bo left.",
    ]


def test_a_search_is_a_name_a_function_or_a_file(mine):
    import mine as module

    job = {"model": count_model, "data": ROWS, "labels": "neg,pos", "attack": "typo"}
    built_in, function, file = (
        feint.attack(**job, search=search) for search in ("greedy", module.one_at_a_time, "mine.py:one_at_a_time")
    )
    assert built_in.fooled == function.fooled == file.fooled > 0
    assert sorted_records(function) == sorted_records(file) != sorted_records(built_in)
    assert feint.attack(**job, search="mine.py:liar").fooled == 0
    assert feint.attack(**job, search=lambda target, slots, max_edits: 1 / 0).errors == len(ROWS)


def test_a_selector_is_a_function_or_a_file(mine):
    for selector in ("mine.py:overlap", lambda question, sentences: [len(sentence) for sentence in sentences]):
        assert feint.Shield(selector, keep=1).filter("Who built the mill?", PASSAGE).passages == ["Ada built the mill."]
    with pytest.raises(feint.FeintError, match=r"returned \[1\] for 3 sentences"):
        feint.Shield(lambda question, sentences: [1]).filter("Who?", PASSAGE)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (lambda model, texts, labels: 1.0, "expected one number, as a tensor"),
        (lambda model: None, "failed with TypeError"),
        ("retrain", "choose from search"),
    ],
)
def test_a_method_that_cannot_work_is_named(tmp_path, trained, method, message):
    with pytest.raises(feint.FeintError, match=message):
        feint.harden(trained("cnn"), ROWS, method=method, out=tmp_path / "m")


def test_a_reader_is_retrained_against_the_user_s_attack(tmp_path, questions):
    def greet(question, passages):
        return [[f"Hello. {passage}" for passage in passages]]

    result = feint.harden(
        ROOT / "tests/fixtures/format-1/bidaf", questions, against=greet, out=tmp_path / "m", check_rows=2
    )
    assert list(result["check"]["accuracy"]) == ["clean", "greet"]
