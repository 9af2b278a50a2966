"""The flags and JSON keys that scripts rely on. Names may be added, and none is renamed or removed."""

import json
import shutil

import pytest
from conftest import DEMO, ROOT

from feint.cli import build_command

RELEASED, STORED = ROOT / "tests/fixtures/released", ROOT / "tests/fixtures/format-1"
FLAGS, KEYS = (json.loads((RELEASED / name).read_text()) for name in ("flags.json", "json-keys.json"))
NET, READER, QUESTIONS = STORED / "model", STORED / "bidaf", DEMO / "questions.json"
REMOVED_FLAGS = {"--anchor", "--no-anchor"}  # Each has its upgrade step in the changelog.
COMMANDS = {
    "attack": ["attack", NET, "reviews.csv", "--attack", "typo", "--min-robust-accuracy", 0, "--out", "a"],
    "attack-reader": ["attack", READER, QUESTIONS, "--limit", 3, "--tries", 1],
    "compare": ["compare", "a", "a", "--max-drop", 0.5],
    "replay": ["replay", STORED / "run", NET],
    "evaluate": ["evaluate", NET, "reviews.csv"],
    "evaluate-reader": ["evaluate", READER, QUESTIONS, "--limit", 3],
    "predict": ["predict", NET, "--text", "a good film"],
    "answer": ["answer", READER, "--question", "Who?", "--context", "Ann came. Bo left for good today.",
               "--selector", STORED / "selector", "--keep", 1],
    "augment": ["augment", "reviews.csv", "--out", "more.jsonl"],
    "train": ["train", NET, "reviews.csv", "--epochs", 1, "--out", "trained"],
    "harden": ["harden", NET, "reviews.csv", "--against", "synonyms,asides", "--epochs", 1, "--check-rows", 4,
               "--out", "hardened"],
}  # fmt: skip


def key_paths(value, prefix=""):
    """Every key of a JSON value, at any depth. Keys that are the user's own words are left out."""
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, prefix)}
    if not isinstance(value, dict) or prefix.endswith(("label_mapping.", "successes_by_kind.", "weak_words.")):
        return set()
    named = {"*" if prefix.endswith("per_class.") and "examples" not in value else k: v for k, v in value.items()}
    return {path for key, item in named.items() for path in {prefix + key, *key_paths(item, f"{prefix}{key}.")}}


@pytest.mark.parametrize("name", FLAGS)
def test_a_command_keeps_its_flags(name):
    parameters = build_command(name).params
    spellings = {spelling for parameter in parameters for spelling in (*parameter.opts, *parameter.secondary_opts)}
    assert {spelling for released, *_ in FLAGS[name].values() for spelling in released} - spellings <= REMOVED_FLAGS


def test_json_output_keeps_its_keys(cli, reviews):
    shutil.copy(reviews, "reviews.csv")
    for name, arguments in COMMANDS.items():
        _, out, errors = cli(*arguments, "--json")
        assert out, errors
        assert set(KEYS[name]) - key_paths(json.loads(out)) == set(), name
