"""A small run imports little, and its time leaves out what it loads."""

import subprocess

import pytest
import skops.io
from conftest import MODEL_FILE, review_rows, run_python
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from feint.progress import loading, stopwatch

IMPORTED_BY_A_RUN = """
import sys
from feint.cli import main
try:
    main()
finally:
    heavy = "torch transformers sklearn nltk pandas httpx2 wordfreq scipy.stats scipy.special".split()
    print("imported:", [name for name in heavy if name in sys.modules])
"""


def printed(*arguments, **options):
    return run_python("-c", *arguments, stdout=subprocess.PIPE, **options).communicate()[0]


def test_a_function_under_typo_needs_no_heavy_library(tmp_path, reviews):
    (tmp_path / "model.py").write_text(MODEL_FILE)
    command = ["attack", "model.py:predict", reviews, "--attack", "typo", "--labels", "neg,pos", "--limit", 3, "--json"]
    output = printed(IMPORTED_BY_A_RUN, *command, cwd=tmp_path)
    assert '"examples": 3' in output
    assert "imported: []" in output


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
    output = printed(IMPORTED_BY_A_RUN, "evaluate", tmp_path / "a.skops", reviews, "--json")
    assert '"accuracy": 1.0' in output
    assert "'torch'" not in output
