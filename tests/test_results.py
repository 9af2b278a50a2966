"""The tables that benchmarks save, and the page that is filled with them."""

import re
import runpy
from importlib import import_module

import pytest
from conftest import ROOT

BUILDER = runpy.run_path(str(ROOT / "scripts/build_results.py"))
filled = BUILDER["filled"]
COMMIT = "1234567" + "0" * 33
EMPTY = "Method.\n\n<!-- tables: toy* -->\n<!-- end -->\n\nLimits.\n"


@pytest.fixture
def common(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    module = import_module("common")
    monkeypatch.setattr(module, "_read", {})
    return module


def test_the_page_is_up_to_date():
    page = BUILDER["PAGE"].read_text("utf-8")
    assert filled(page) == page, "run scripts/build_results.py"


def test_the_prose_holds_no_measured_figure():
    prose = BUILDER["MARKERS"].sub("", BUILDER["PAGE"].read_text("utf-8"))
    assert re.findall(r"\d+\.\d+ ?(?:%|×|→|±|points|F1)", prose) == []


def test_a_named_table_reaches_the_page_with_the_commit_that_measured_it(common, tmp_path, monkeypatch):
    for checked_out in (COMMIT, "f" * 40):
        monkeypatch.setattr(common, "commit", lambda checked_out=checked_out: checked_out)
        result = common.cell(tmp_path / "toy", "one", lambda: {"share": 12.34})
        common.print_table(["Share"], [[result["share"]]], "toy")
    page = filled(EMPTY, tmp_path / "tables")
    assert "-->\n\n| Share |\n| --- |\n| 12.3 |\n\nMeasured at `1234567` (" in page
    assert filled(page, tmp_path / "tables") == page
    (tmp_path / "tables/toy.md").unlink()
    assert filled(page, tmp_path / "tables") == EMPTY


def test_a_table_names_only_the_commits_of_its_own_cells(common, tmp_path, monkeypatch):
    for name, checked_out in (("left", COMMIT), ("right", "f" * 40)):
        monkeypatch.setattr(common, "commit", lambda checked_out=checked_out: checked_out)
        common.cell(tmp_path / "toy", name, lambda: {"share": 12.34})
    common.print_table(["Share"], [[12.34]], "toy", cells="ri")
    assert re.findall(r"`(\w+)`", (tmp_path / "tables/toy.md").read_text()) == ["fffffff"]


def test_a_table_without_a_place_on_the_page_is_refused(tmp_path):
    (tmp_path / "other.md").write_text("| a |\n")
    with pytest.raises(SystemExit, match=r"other\.md: has no markers"):
        filled(EMPTY, tmp_path)


def test_processes_that_share_a_script_each_see_all_saved_cells(common, tmp_path):
    cells = {name: lambda name=name: {"name": name} for name in ("left", "right")}
    assert list(common.some_cells(tmp_path, cells, ["ri"])) == ["right"]
    assert list(common.some_cells(tmp_path, cells, ["le"])) == ["left", "right"]
    assert common.some_cells(tmp_path, cells, [], subject="another model") == {}
    with pytest.raises(SystemExit, match="No cell begins with middle"):
        common.some_cells(tmp_path, cells, ["middle"])


def test_outside_a_clone_the_commit_comes_from_the_environment(common, tmp_path, monkeypatch):
    monkeypatch.setenv("FEINT_COMMIT", COMMIT)
    assert common.commit.__wrapped__(tmp_path) == COMMIT
