"""A model that answers at random is asked about the unchanged text too, and only what exceeds that floor counts."""

import random

import pytest
from conftest import count_model, review_rows

import feint


def erring(model, rate, seed):
    rng = random.Random(seed)
    return lambda texts: [row[::-1] if rng.random() < rate else row for row in model(texts)]


def ignoring(texts):
    return [[0.0, 2.0] for _ in texts]


def fooled_by_links(texts):
    """Nothing else that is added after a review moves it."""
    rows = count_model([" ".join(text.split()[:5]) for text in texts])
    return [row[::-1] if "example" in text and "this" in text else row for text, row in zip(texts, rows, strict=True)]


@pytest.mark.parametrize(("rate", "seed"), [(0.05, 0), (0.01, 1), (0.2, 2)])
def test_random_slips_are_no_findings(rate, seed):
    report = feint.scan(erring(ignoring, rate, seed), review_rows(), labels="neg,pos", budget=5000)
    assert (report.findings, report.broken) == ([], 0)
    assert report.floor["interval"][0] <= 2 * rate and rate <= report.floor["interval"][1]


def test_a_real_flaw_is_found_above_the_floor_at_its_own_rate():
    job = {"data": review_rows(), "labels": "neg,pos", "kinds": "link,sign-off", "budget": 6000}
    steady, noisy = (
        feint.scan(fooled_by_links, **job),
        feint.scan(erring(fooled_by_links, 0.05, 0), **job, max_rate=0.1),
    )
    assert steady.floor is None
    assert {finding["kind"] for finding in noisy.findings} == {"link"}
    assert noisy.kinds[0]["rate"] == pytest.approx(steady.kinds[0]["rate"], abs=0.12)
    assert not noisy.gate["passed"]


def test_a_group_s_rate_leaves_the_floor_out_as_its_finding_s_does():
    rows = [{"text": text, "label": label, "desk": text.split()[0]} for text, label in review_rows()]
    report = feint.scan(erring(fooled_by_links, 0.15, 0), rows, labels="neg,pos", kinds="link", by="desk")
    finding = report.findings[0]
    assert finding["floor_failures"] > 0 and len(finding["by"]) == 2
    in_groups = sum(group["rate"] * group["rows"] for group in finding["by"].values())
    assert in_groups == pytest.approx(finding["rate"] * finding["rows"])


@pytest.mark.parametrize("name", ["typo", "aside", "synonym"])
def test_random_slips_are_no_successes(name):
    report = feint.attack(erring(ignoring, 0.05, 0), review_rows(), labels="neg,pos", attack=name)
    assert report.success_rate < 0.03
    assert 0.02 < report.floor["rate"] < 0.2


def test_a_search_goes_on_past_a_slip_to_the_real_weakness():
    job = {"data": review_rows(), "labels": "neg,pos", "attack": "typo"}
    steady, noisy = feint.attack(count_model, **job), feint.attack(erring(count_model, 0.05, 0), **job)
    assert steady.floor is None
    assert noisy.success_rate == pytest.approx(steady.success_rate, abs=0.05)
