"""Folders written in format 1. Every later release must open them as they are: never make them anew."""

import json
import shutil

import pytest
from conftest import ROOT, review_rows

import feint

STORED = ROOT / "tests/fixtures/format-1"
EXPECTED = json.loads((STORED / "expected.json").read_text())


def test_a_stored_model_gives_the_same_logits_and_its_generator_still_rewrites():
    model = feint.load(STORED / "model")
    assert model.labels == ["neg", "pos"]
    assert model.logits(EXPECTED["texts"]).ravel() == pytest.approx(EXPECTED["logits"], abs=1e-5)
    assert any(
        row["text"] != row["original"] for row in feint.augment(review_rows(), attack=f"policy:{STORED / 'model'}")
    )


@pytest.mark.parametrize("name", ["run", "reading-run"])
def test_a_stored_run_gives_its_figures_and_can_be_compared(name, tmp_path):
    report, stored = feint.Report(STORED / name), json.loads((STORED / name / "summary.json").read_text())
    for key in ("examples", "clean_accuracy", "robust_accuracy", "success_rate", "mean_queries", "seconds"):
        assert report.summary[key] == pytest.approx(stored[key])
    assert len(list(report.results())) == report.examples
    assert feint.compare(STORED / name, report.save(tmp_path / "copy"))["robust"]["change"] == 0


def test_a_stored_run_replays():
    assert feint.replay(STORED / "run", STORED / "model").fooled == feint.Report(STORED / "run").fooled > 0


def test_a_later_format_is_refused_by_name(tmp_path):
    folder = shutil.copytree(STORED / "run", tmp_path / "run")
    (folder / "manifest.json").write_text('{"format": 2}')
    with pytest.raises(feint.FeintError, match="format 2 needs a newer Feint"):
        feint.Report(folder)
