"""The command behind docs/papers.md."""

import json

from conftest import ROOT, review_rows, run_python

SCRIPT = ROOT / "benchmarks/papers.py"


def test_the_page_shows_the_saved_results(tmp_path):
    assert run_python(SCRIPT, tmp_path, "--list", "--page", tmp_path / "page.md").wait() == 0
    assert (tmp_path / "page.md").read_text("utf-8") == (ROOT / "docs/papers.md").read_text("utf-8")


def test_a_named_cell_runs_and_the_others_are_marked(tmp_path):
    (tmp_path / "rt").mkdir()
    lines = [f"{int(label == 'pos')} {text}\n" for text, label in review_rows()]
    for split, own in {"train": lines[:24], "dev": lines[24:32], "test": lines[32:48]}.items():
        (tmp_path / f"rt/{split}.txt").write_text("".join(own))
    places = "--work", tmp_path, "--results", tmp_path, "--page", tmp_path / "page.md"
    assert run_python(SCRIPT, tmp_path, "rt-cnn-plain-*", *places).wait() == 0
    (saved,) = (tmp_path / "papers").iterdir()
    ours = 100 * json.loads(saved.read_bytes())["test"]
    row = f"| CNN, plain | not run (80.62) | not run (40.81) | {ours:.1f} (75.85) | not run (60.77) |"
    assert row in (tmp_path / "page.md").read_text("utf-8")
