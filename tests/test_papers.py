"""The benchmark scripts, their raw results, and the command behind docs/papers.md."""

import json
import re
import runpy
import subprocess
from importlib import import_module

import pytest
from conftest import ROOT, review_rows

BENCHMARKS = ROOT / "benchmarks"
SCRIPT = BENCHMARKS / "papers.py"
# `textattack_peer` runs only in TextAttack's own environment.
MODULES = sorted({path.stem for path in BENCHMARKS.glob("*.py")} - {"textattack_peer"})


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return import_module


@pytest.fixture
def run_script(benchmark, monkeypatch):
    def run(*arguments):
        monkeypatch.setattr("sys.argv", [str(SCRIPT), *map(str, arguments)])
        runpy.run_path(str(SCRIPT), run_name="__main__")

    return run


@pytest.mark.parametrize("name", MODULES)
def test_a_script_imports(benchmark, name):
    assert benchmark(name).__file__ == str(BENCHMARKS / f"{name}.py")


def test_every_raw_result_names_a_commit():
    commits = {path: json.loads(path.read_bytes()).get("commit") for path in BENCHMARKS.glob("results/*/*.json")}
    assert commits
    assert [path for path, commit in commits.items() if not re.fullmatch(r"[0-9a-f]{40}(-dirty)?", str(commit))] == []


def test_changed_code_marks_the_commit_and_new_results_do_not(benchmark, tmp_path):
    commit = benchmark("common").commit.__wrapped__
    assert commit(tmp_path) is None
    for command in ("init", "-c user.name=test -c user.email=test@example.com commit --allow-empty -m test"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True)
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=tmp_path, text=True).strip()
    (tmp_path / "benchmarks/results").mkdir(parents=True)
    (tmp_path / "benchmarks/results/new.json").write_text("{}")
    assert commit(tmp_path) == head
    (tmp_path / "benchmarks/new.py").touch()
    assert commit(tmp_path) == f"{head}-dirty"


def test_a_result_keeps_the_commit_that_measured_it(benchmark, tmp_path, monkeypatch):
    common = benchmark("common")
    for checked_out in ("first", "second"):
        monkeypatch.setattr(common, "commit", lambda checked_out=checked_out: checked_out)
        assert common.cell(tmp_path, "name", lambda: {"figure": 1})["commit"] == "first"


def test_the_page_shows_the_saved_results(run_script, tmp_path):
    run_script(tmp_path, "--list", "--page", tmp_path / "page.md")
    assert (tmp_path / "page.md").read_text("utf-8") == (ROOT / "docs/papers.md").read_text("utf-8")


def test_a_named_cell_runs_and_the_others_are_marked(run_script, tmp_path, monkeypatch):
    (tmp_path / "rt").mkdir()
    lines = [f"{int(label == 'pos')} {text}\n" for text, label in review_rows()]
    for split, own in {"train": lines[:24], "dev": lines[24:32], "test": lines[32:48]}.items():
        (tmp_path / f"rt/{split}.txt").write_text("".join(own))
    places = "--work", tmp_path, "--results", tmp_path, "--page", tmp_path / "page.md"
    monkeypatch.setattr("feint.models.nets.WordClassifier.epochs", 2)
    run_script(tmp_path, "rt-cnn-plain-*", *places)
    (saved,) = (tmp_path / "papers").iterdir()
    ours = 100 * json.loads(saved.read_bytes())["test"]
    row = f"| CNN, plain | not run (80.62) | not run (40.81) | {ours:.1f} (75.85) | not run (60.77) |"
    assert row in (tmp_path / "page.md").read_text("utf-8")
