"""A small run imports little, and its time leaves out what it loads."""

import subprocess

import pytest
import skops.io
from conftest import MODEL_FILE, review_rows, run_python
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import feint
from feint.progress import loading, stopwatch

IMPORTED = """
import sys
from feint.cli import main
try:
    main()
finally:
    print(*sys.modules)
"""
HEAVY = "torch transformers sklearn pandas httpx2 wordfreq py3langid regex pydantic loky scipy.stats scipy.special"
OTHER_JOBS = "runs.scan runs.comparison training fixing papers tasks.answering attacks.planting shields.passages"


def printed(*arguments, **options):
    return run_python("-c", *arguments, stdout=subprocess.PIPE, **options).communicate()[0]


def test_a_function_under_typo_needs_no_heavy_library_and_no_code_of_other_jobs(tmp_path, reviews):
    (tmp_path / "model.py").write_text(MODEL_FILE)
    command = ["attack", "model.py:predict", reviews, "--attack", "typo", "--labels", "neg,pos", "--limit", 10]
    output = printed(IMPORTED, *command, cwd=tmp_path)
    assert "10 examples" in output
    unwanted = {*HEAVY.split(), "disarm", "importlib.metadata", *(f"feint.{name}" for name in OTHER_JOBS.split())}
    assert unwanted & {*output.split()} == set()


@pytest.mark.parametrize(("flag", "said"), [("--help", "Search for small changes"), ("--version", feint.__version__)])
def test_the_program_s_own_flags_build_no_command(flag, said):
    output = printed(IMPORTED, flag)
    assert said in output
    assert {*HEAVY.split(), "numpy", "feint.api"} & {*output.split()} == set()


def test_the_attacks_are_listed_without_torch():
    output = printed(IMPORTED, "list-attacks")
    assert "typo (for classifiers)" in output
    assert "torch" not in output.split()


def test_a_run_s_time_leaves_out_loading(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    elapsed = stopwatch()
    now[0] += 1
    with loading():
        now[0] += 10
        with loading():
            now[0] += 100
    assert elapsed() == pytest.approx(1)


def test_a_skops_file_is_opened_without_torch(tmp_path, reviews):
    texts, labels = zip(*review_rows(), strict=True)
    skops.io.dump(make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts, labels), tmp_path / "a.skops")
    output = printed(IMPORTED, "evaluate", tmp_path / "a.skops", reviews, "--json")
    assert '"accuracy": 1.0' in output
    assert "torch" not in output.split()
